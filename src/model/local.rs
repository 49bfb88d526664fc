//! `Model` on our own decoder.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;

use super::decoder::{Backend, Decoder, Prediction, Query};
use super::draft::propose;
use super::load::{Gguf, Shape};
use super::memory;
use super::text::{Piece, Tokenizer, Transcript};
use crate::error::OrRefuse;
use crate::seed;
use crate::session::{Prompt, Token};
use crate::world::{Branch, Growth, Model, ModelError, Reply};

pub struct Local {
    pub decoder: Decoder,
    pub tokenizer: Tokenizer,
    pub has_template: bool,
}

impl Local {
    pub fn load(path: &Path, backend: &Backend, interrupt: Arc<AtomicBool>) -> Result<Self> {
        let load = || {
            let file = Gguf::open(path)?;
            let shape = Shape::read(&file)?;
            let slots = memory::cache_slots(file.size(), &shape, memory::available(&backend.device))?;
            let tokenizer = Tokenizer::load(&file)?;
            anyhow::Ok(Local {
                decoder: Decoder::load(&file, &shape, backend, slots, interrupt)?,
                tokenizer,
                has_template: file.text("tokenizer.chat_template").is_some(),
            })
        };
        load().or_refuse(
            format!("cannot load the model {}", path.display()),
            "download it again (`aprt models remove NAME`, then `aprt models pull NAME`), or choose another with --model",
        )
    }

    fn top(&self, prediction: &Prediction) -> impl Iterator<Item = Piece> {
        prediction.top.iter().map(|&(id, p)| Piece { bytes: self.tokenizer.bytes(id), p })
    }

    /// For each reply: where its tokens end, and what the model expected at each.
    fn read(&mut self, prompt: &Prompt, replies: &[&str]) -> Reply<Vec<Vec<(usize, Prediction)>>> {
        let frame = self.tokenizer.frame(prompt)?;
        let encoded = replies.iter().map(|reply| frame.with(reply)).collect::<Result<Vec<_>>>()?;
        let queries: Vec<_> =
            encoded.iter().map(|reply| Query { tokens: &reply.ids, last: reply.ends.len() }).collect();
        let predictions = self.decoder.expect(&queries)?;
        Ok(encoded
            .into_iter()
            .zip(predictions)
            .map(|(reply, predictions)| reply.ends.into_iter().zip(predictions).collect())
            .collect())
    }
}

/// A branch while it grows.
struct Shoot<'a> {
    index: usize,
    branch: &'a Branch<'a>,
    ids: Vec<u32>,
    draft: Vec<u32>,
    grown: usize,
    transcript: Transcript,
    done: bool,
}

impl Model for Local {
    fn score(&mut self, prompt: &Prompt, text: &str) -> Reply<Vec<Token>> {
        let mut transcript = Transcript::default();
        for (end, prediction) in self.read(prompt, &[text])?.concat() {
            // By offsets rather than by the tokens' bytes, which a normaliser may have changed.
            match (text.get(transcript.text.len()..end).unwrap_or_default(), transcript.tokens.last_mut()) {
                ("", Some(last)) => last.p *= prediction.next,
                (piece, _) => transcript.push(Piece { bytes: piece.into(), p: prediction.next }, self.top(&prediction)),
            }
        }
        transcript.push_given(text.get(transcript.text.len()..).unwrap_or_default());
        Ok(transcript.tokens)
    }

    fn extend(&mut self, prompt: &Prompt, branches: &[Branch], sink: &mut dyn FnMut(Growth)) -> Reply<()> {
        let (frame, context) = (self.tokenizer.frame(prompt)?, self.decoder.context());
        let mut shoots = Vec::new();
        for (index, branch) in branches.iter().enumerate() {
            let ids = frame.with(&branch.prefix)?.ids;
            if ids.len() + branch.limit > context {
                return Err(ModelError::too_long(ids.len() + branch.limit, context));
            }
            let draft = self.tokenizer.plain(branch.draft.unwrap_or_default())?;
            shoots.push(Shoot { index, branch, ids, draft, grown: 0, transcript: Transcript::default(), done: false });
        }
        while !shoots.is_empty() {
            let guess = |shoot: &Shoot| {
                // The first token goes alone, because someone may be waiting to see it.
                let room = if shoot.grown == 0 { 0 } else { shoot.branch.limit.saturating_sub(shoot.grown + 1) };
                [&shoot.ids, propose(&shoot.ids, &shoot.draft, room)].concat()
            };
            let guesses: Vec<Vec<u32>> = shoots.iter().map(guess).collect();
            let queries = guesses
                .iter()
                .zip(&shoots)
                .map(|(tokens, shoot)| Query { tokens, last: tokens.len() - shoot.ids.len() + 1 });
            let predictions = self.decoder.predict(&queries.collect::<Vec<_>>())?;
            for ((shoot, guess), predictions) in shoots.iter_mut().zip(&guesses).zip(predictions) {
                // Each token is drawn just as it would be without a draft. The predictions after
                // it hold only while the draft guessed that same token.
                shoot.done = predictions.is_empty();
                for prediction in &predictions {
                    let (id, p) =
                        pick(prediction, shoot.branch.seed.map(|seed| seed::uniform(seed, shoot.grown as u64)));
                    let (bytes, guessed) = (self.tokenizer.bytes(id), guess.get(shoot.ids.len()) == Some(&id));
                    let ended = bytes.is_empty();
                    shoot.ids.push(id);
                    shoot.grown += 1;
                    shoot.transcript.push(Piece { bytes, p }, self.top(prediction));
                    shoot.done =
                        ended || shoot.grown >= shoot.branch.limit || (shoot.branch.until)(&shoot.transcript.text);
                    if shoot.done || !guessed {
                        break;
                    }
                }
                sink(Growth { branch: shoot.index, tokens: &shoot.transcript.tokens, done: shoot.done });
            }
            shoots.retain(|shoot| !shoot.done);
        }
        Ok(())
    }

    fn weigh(&mut self, prompt: &Prompt, answers: &[&str]) -> Reply<Vec<f32>> {
        let weight =
            |answer: &Vec<(usize, Prediction)>| answer.iter().map(|(_, at)| at.next.max(f32::MIN_POSITIVE).ln()).sum();
        Ok(self.read(prompt, answers)?.iter().map(weight).collect())
    }
}

/// The likeliest token, or the one at `quantile` of the top tokens' total probability.
fn pick(prediction: &Prediction, quantile: Option<f32>) -> (u32, f32) {
    let mut rest = quantile.unwrap_or(0.0) * prediction.top.iter().map(|(_, p)| p).sum::<f32>();
    let drawn = prediction.top.iter().find(|(_, p)| {
        rest -= p;
        rest < 0.0
    });
    drawn.copied().unwrap_or(prediction.top[0])
}
