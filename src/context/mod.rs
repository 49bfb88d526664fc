//! What every method works with: the model, the session and the prompts. Whatever a method says
//! to the model from here is put on record.

mod engine;
#[cfg(test)]
pub mod fixture;

pub use self::engine::{Awaited, EngineHandle, TestRequest, Ticket};
use crate::code::{Change, Edit, Patch};
use crate::config::Part;
use crate::prompts::Prompts;
use crate::session::token::text_of;
use crate::session::{CandidateId, Event, Exchange, ExchangeId, Prompt, QuestionId, Site, Snapshot};
use crate::world::{Branch, Model, Probe, Reply};

pub struct Context<'a> {
    pub model: &'a mut dyn Model,
    pub engine: &'a dyn EngineHandle,
    pub prompts: &'a Prompts,
    pub seed: u64,
    pub without: &'a [Part],
    /// Nothing may depend on how long anything took.
    pub repeatable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Step {
    Worked,
    /// Nothing can be done before a verdict or a run comes in.
    Waiting,
    Done,
}

impl Context<'_> {
    pub fn has(&self, part: Part) -> bool {
        !self.without.contains(&part)
    }

    /// Puts a prompt on record, once.
    pub fn record(&self, prompt: &Prompt, questions: &[QuestionId]) -> ExchangeId {
        let session = self.engine.session();
        let known = session.exchanges.position(|known| known.prompt == *prompt);
        let next = session.exchanges.next_key();
        drop(session);
        known.unwrap_or_else(|| {
            let exchange = Exchange { prompt: prompt.clone(), questions: questions.into(), replies: Vec::new() };
            self.engine.emit(Event::Prompted { exchange });
            next
        })
    }

    /// How many candidates have been tested in this many seconds, on average.
    pub fn tests_in(&self, seconds: f64) -> Option<usize> {
        let session = self.engine.session();
        (!self.repeatable).then(|| (seconds * (session.tested() + 1) as f64 / session.test_seconds.max(1e-3)) as usize)
    }

    /// Asks for a test run with another text for a site, which is no candidate. That is always isolated,
    /// and so there is none if the failing tests would not work.
    pub fn try_out(&self, site: Site, text: String, probe: Probe) -> Option<Ticket> {
        if self.engine.goal().is_some_and(|goal| goal.outside.is_some()) {
            return None;
        }
        let session = self.engine.session();
        let (region, base) = session.region(site);
        let snapshot = Snapshot::Tree(session.tree.clone()?);
        drop(session);
        let patch = base.then(&Patch { changes: vec![Change::Edit(Edit { region, text })] });
        Some(self.engine.request(TestRequest { snapshot, patch, probe }))
    }

    pub fn working(&self, on: String) {
        self.engine.emit(Event::Working { on });
    }

    pub fn awaits(&self, candidates: &[CandidateId]) -> bool {
        self.engine.session().pending().any(|pending| candidates.contains(&pending.id))
    }

    /// Each branch's whole reply, all grown in one batch.
    pub fn write(&mut self, prompt: &Prompt, branches: &[Branch]) -> Reply<Vec<String>> {
        let mut replies: Vec<String> = branches.iter().map(|branch| branch.prefix.clone()).collect();
        let engine = self.engine;
        let exchange = self.record(prompt, &[]);
        self.model.extend(prompt, branches, &mut |growth| {
            if growth.done {
                replies[growth.branch].push_str(&text_of(growth.tokens));
                engine.emit(Event::Replied { exchange, text: replies[growth.branch].clone() });
            }
        })?;
        Ok(replies)
    }

    /// One sentence from each opener. The model is given its first words, so it cannot stray from
    /// the format, and several openers give several thoughts where a list would repeat itself.
    pub fn sentences(&mut self, prompt: &Prompt, openers: &[&str], limit: usize) -> Reply<Vec<String>> {
        let until = |text: &str| sentence_end(text).is_some();
        let branches: Vec<_> = openers.iter().map(|&opener| Branch::greedy(opener.into(), &until, limit)).collect();
        let cut = |(reply, opener): (String, &&str)| {
            let grown = &reply[opener.len()..];
            let end = sentence_end(&format!("{grown} ")).map(|end| end.min(grown.len()));
            let text = [opener, &grown[..end.unwrap_or(grown.len())]].concat();
            format!("{}{}", text.trim_end_matches([' ', ':', ',']), if end.is_some() { "" } else { "…" })
        };
        Ok(self.write(prompt, &branches)?.into_iter().zip(openers).map(cut).collect())
    }

    /// The probability of each answer, given that the reply is one of them.
    pub fn choose(&mut self, prompt: &Prompt, answers: &[impl AsRef<str>]) -> Reply<Vec<f32>> {
        let answers: Vec<&str> = answers.iter().map(AsRef::as_ref).collect();
        let exchange = self.record(prompt, &[]);
        let weights = self.model.weigh(prompt, &answers)?;
        let most = weights.iter().copied().fold(f32::MIN, f32::max);
        let total: f32 = weights.iter().map(|weight| (weight - most).exp()).sum();
        let shares: Vec<f32> = weights.iter().map(|weight| (weight - most).exp() / total).collect();
        let lines: Vec<String> =
            answers.iter().zip(&shares).map(|(answer, p)| format!("{p:.4} {}", answer.trim())).collect();
        self.engine.emit(Event::Replied { exchange, text: lines.join("\n") });
        Ok(shares)
    }
}

/// A full stop counts only before a space, so `self.size` and `0.5` end nothing.
fn sentence_end(text: &str) -> Option<usize> {
    let line = text.find('\n');
    text[..line.unwrap_or(text.len())].find(". ").map(|stop| stop + 1).or(line)
}
