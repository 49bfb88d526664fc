//! The code as it stands is candidate zero: read it once, then fork it where the model disagrees.
//!
//! A rewrite spends nearly all its tokens on lines that were right. Reading is several times
//! cheaper than writing, and shows which tokens the model would not have written.

use super::fork::{self, Fork};
use super::guards;
use super::splice::Splice;
use crate::code::in_word;
use crate::context::{Context, Step};
use crate::repair::brief::Brief;
use crate::repair::stream::Stream;
use crate::repair::vet::propose;
use crate::session::token::{text_of, words};
use crate::session::{Event, Origin, Prompt, Proposal};
use crate::world::{Branch, Reply};

/// Forks to a batch.
const WIDTH: usize = 16;
/// Tokens for a line, or for a short block.
const TOKENS: usize = 40;
/// Below this promise a fork is noise.
const FLOOR: f32 = 1e-6;

/// The promise of a fork that counts as evidence against its function.
const TELLING: f32 = 0.9;

#[derive(Clone, Copy, PartialEq)]
pub enum Reading {
    /// The prompt does not show the code.
    Blind,
    /// The prompt shows the code, so the model knows its names and its later lines. It then copies
    /// nearly every token, and the least hesitation is worth a fork.
    Shown,
    /// Blind, with every fork a new `if` or `try`.
    Guards,
}

impl Reading {
    fn prior(self, fork: &Fork) -> f32 {
        if self == Reading::Shown { 0.5 * fork.promise.sqrt() } else { fork.promise }
    }
}

pub struct Branching {
    reading: Reading,
    /// Those not grown yet, best first. None until the code has been read.
    forks: Option<Vec<Fork>>,
}

impl Branching {
    pub fn new(reading: Reading) -> Self {
        Branching { reading, forks: None }
    }

    fn read(&self, cx: &mut Context, brief: &Brief, prompt: &Prompt, exchange: usize) -> Reply<Vec<Fork>> {
        let (text, window, suspect) = (&brief.text, &brief.window, brief.site.suspect);
        cx.working(format!("reading {}", brief.variables.function));
        let read = cx.model.score(prompt, &text[window.clone()])?;
        let tokens = [words(&text[..window.start]), read, words(&text[window.end..])].concat();
        let mut forks =
            if self.reading == Reading::Guards { guards::forks(brief, &tokens) } else { fork::rank(brief, &tokens) };
        forks.retain(|fork| fork.promise > FLOOR);
        let told = |fork: &Fork| format!("{:.4} {:?} for {:?}", fork.promise, fork.text(), &text[fork.old.clone()]);
        let told = forks.iter().take(WIDTH).map(told).collect::<Vec<_>>().join("\n");
        cx.board.emit(Event::Replied { exchange, text: told });
        if self.reading == Reading::Blind && *text == cx.board.session().suspects[suspect].function.text {
            cx.board.emit(Event::Read { suspect, exchange, tokens });
            if forks.first().is_some_and(|fork| fork.promise > TELLING) {
                cx.board.decide(|session| (session.implicated(suspect, 1.1, "the model doubts a token"), ()));
            }
        }
        Ok(forks)
    }
}

impl Stream for Branching {
    fn step(&mut self, cx: &mut Context, brief: &Brief) -> Reply<Step> {
        let shown = (self.reading == Reading::Shown).then(|| brief.without_docstring());
        let (brief, prompt) = match &shown {
            Some(brief) => (brief, cx.prompts.render("rewrite", &brief.variables, &brief.opening)?),
            None => (brief, brief.blind_prompt(cx.prompts)?),
        };
        let (text, exchange) = (&brief.text, cx.record(&prompt, &brief.questions));
        let forks = match self.forks {
            Some(ref mut forks) => forks,
            None => self.forks.insert(self.read(cx, brief, &prompt, exchange)?),
        };
        // The best guards are worth several conditions each before the rest get one.
        let (width, share) = if self.reading == Reading::Guards { (WIDTH * 3 / 4, 0.9) } else { (WIDTH, 0.25) };
        let batch = &forks[..forks.len().min(width)];
        if batch.is_empty() {
            return Ok(Step::Done);
        }

        cx.working(format!("branching in {}", brief.variables.function));
        let (board, reading) = (cx.board, self.reading);
        let offer = |fork: &Fork, (range, tokens, share): Splice| {
            let prior = share * reading.prior(fork);
            let (site, origin, exchange) = (brief.site, Origin::Branch, Some(exchange));
            let _ = propose(board, Proposal { site, range, tokens, origin, prior, exchange });
        };
        // Another token inside a name would make one that nobody wrote.
        let inside = |at: usize| text[..at].ends_with(in_word) && text[at..].starts_with(in_word);
        let whole = batch.iter().filter(|fork| !inside(fork.old.start) && !inside(fork.old.end));
        whole.for_each(|fork| fork.swap().into_iter().for_each(|splice| offer(fork, splice)));
        let complete: Vec<_> =
            batch.iter().map(|fork| |grown: &str| fork.is_complete(text, grown, brief.language)).collect();
        let branch = |(fork, until): (&Fork, _)| {
            Branch::greedy([&text[brief.window.start..fork.old.start], &fork.text()].concat(), until, TOKENS)
        };
        let branches: Vec<Branch> =
            batch.iter().zip(complete.iter().map(|until| until as &dyn Fn(&str) -> bool)).map(branch).collect();
        let mut offshoots = Vec::new();
        cx.model.extend(&prompt, &branches, &mut |growth| {
            if growth.done {
                let fork = &batch[growth.branch];
                board.emit(Event::Replied { exchange, text: fork.text() + &text_of(growth.tokens) });
                fork.splices(text, growth.tokens, brief.language).into_iter().for_each(|splice| offer(fork, splice));
                offshoots.extend(fork.offshoots(growth.tokens, share, brief.language));
            }
        })?;
        forks.drain(..branches.len());
        forks.extend(offshoots.into_iter().filter(|fork| fork.promise > FLOOR));
        fork::sort(forks);
        Ok(Step::Worked)
    }

    fn best_left(&self) -> Option<f32> {
        Some(self.reading.prior(self.forks.as_ref()?.first()?))
    }
}
