//! `Model` on top of what a server can do.

use super::api::{Api, Completion, align};
use super::chat::Chat;
use super::lanes::Lanes;
use crate::model::text::{Owed, Transcript};
use crate::seed;
use crate::session::{Prompt, Token, Tokens};
use crate::world::{Answer, Branch, Growth, Model, ModelError, Reply};

/// It has one of the two, or both.
pub struct Remote {
    pub api: Option<Box<dyn Api>>,
    pub chat: Option<Chat>,
    pub lanes: Lanes,
}

impl Remote {
    fn api(&self) -> Reply<&dyn Api> {
        self.api.as_deref().ok_or(ModelError::CannotScore)
    }
}

impl Model for Remote {
    fn score(&mut self, prompt: &Prompt, text: &str) -> Reply<Vec<Token>> {
        Ok(align(text, self.api()?.score(prompt, text)?))
    }

    /// A server knows no stopping rule but a fixed string, so each branch is grown in runs of
    /// tokens and judged here. The server's own cache makes the next run cheap.
    fn extend(&mut self, prompt: &Prompt, branches: &[Branch], sink: &mut dyn FnMut(Growth)) -> Reply<()> {
        let api = self.api()?;
        let cut: Vec<_> = branches.iter().map(|branch| (!branch.ends_in_choice).then_some(&*branch.prefix)).collect();
        let starts = self.lanes.each(prompt, &cut, |prefix| heal(api, prompt, prefix.unwrap_or_default()))?;
        let mut open: Vec<(usize, Transcript)> = starts.into_iter().enumerate().collect();
        open.retain(|(index, grown)| {
            let branch = &branches[*index];
            let done = !grown.tokens.is_empty() && (branch.limit <= 1 || (branch.until)(&grown.text));
            if done {
                sink(Growth { branch: *index, tokens: &grown.tokens, done });
            }
            !done
        });
        while !open.is_empty() {
            let request = |(index, grown): &(usize, Transcript)| {
                let branch = &branches[*index];
                let count = grown.tokens.len();
                let limit = count.clamp(12, 64).min(branch.limit.saturating_sub(count)).max(1);
                (
                    [&*branch.prefix, &grown.text].concat(),
                    limit,
                    branch.seed.map(|seed| seed::derive(seed, count as u64) >> 33),
                )
            };
            let requests: Vec<_> = open.iter().map(request).collect();
            let mut completions = self
                .lanes
                .each(prompt, &requests, |(reply, limit, seed)| api.complete(prompt, reply, *limit, *seed))?
                .into_iter();
            open.retain_mut(|(index, grown)| {
                let branch = &branches[*index];
                let before = grown.tokens.len();
                let Some(Completion { positions, ended }) = completions.next() else { return false };
                let complete = positions.into_iter().any(|(piece, top)| {
                    grown.push(piece, top);
                    grown.tokens.len() >= branch.limit || (branch.until)(&grown.text)
                });
                grown.drop_partial();
                let done = complete || ended || grown.tokens.len() == before;
                sink(Growth { branch: *index, tokens: &grown.tokens, done });
                !done
            });
        }
        Ok(())
    }

    fn answer(&mut self, prompt: &Prompt, limit: usize, seed: Option<u64>) -> Reply<Answer> {
        match &mut self.chat {
            Some(chat) => chat.answer(prompt, limit, seed),
            None => Answer::grown(self, prompt, limit, seed),
        }
    }

    fn take_tokens(&mut self) -> Tokens {
        self.chat.as_mut().map(|chat| std::mem::take(&mut chat.used)).unwrap_or_default()
    }

    fn weigh(&mut self, prompt: &Prompt, answers: &[&str]) -> Reply<Vec<f32>> {
        match self.api()?.weigh(&self.lanes, prompt, answers) {
            // Answers of one token each can be read from the alternatives to the first token.
            Err(ModelError::CannotScore) => {
                let top = self
                    .api()?
                    .complete(prompt, "", 1, None)?
                    .positions
                    .into_iter()
                    .next()
                    .map(|(_, top)| top)
                    .unwrap_or_default();
                let weight =
                    |answer: &&str| top.iter().find(|piece| piece.bytes == answer.as_bytes()).map(|piece| piece.p.ln());
                answers.iter().map(weight).collect::<Option<_>>().ok_or(ModelError::CannotScore)
            }
            weights => weights,
        }
    }
}

/// What the model adds to the last token of `prefix`, if anything.
fn heal(api: &dyn Api, prompt: &Prompt, prefix: &str) -> Reply<Transcript> {
    let mut start = Transcript::default();
    let mut owed = Owed::at_end_of(prefix);
    while let Some(written) = prefix.get(..prefix.len() - owed.0.len()).filter(|_| !owed.is_paid()) {
        let Some((_, top)) = api.complete(prompt, written, 1, None)?.positions.into_iter().next() else { break };
        let Some(best) = top.iter().find(|piece| owed.admits(&piece.bytes)).cloned() else { break };
        owed.pay(best, top).into_iter().for_each(|(piece, top)| start.push(piece, top));
    }
    Ok(start)
}
