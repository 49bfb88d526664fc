//! `Model` on our own decoder.

use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;

use super::decoder::{Backend, Decoder, Query};
use super::growing::GrowingBranch;
use super::load::{Gguf, Shape};
use super::memory;
use super::text::{Piece, Tokenizer, Transcript};
use crate::error::OrRefuse;
use crate::session::{Prompt, Token, Tokens};
use crate::world::{Branch, Growth, Model, ModelError, Reply};

pub struct Local {
    pub decoder: Decoder,
    pub tokenizer: Tokenizer,
    pub has_template: bool,
    pub billions: f32,
    /// Of the tokens that the decoder has computed, those that the model had chosen or drafted.
    written: usize,
}

impl Local {
    pub fn load(path: &Path, backend: &Backend, interrupt: Arc<AtomicBool>) -> Result<Self> {
        let load = || {
            let file = Gguf::open(path)?;
            let shape = Shape::read(&file)?;
            let slots = memory::cache_slots(backend.footprint(&file), &shape, memory::available(&backend.device))?;
            let slots = if backend.device.is_metal() { memory::within_a_power_of_two(slots, &shape) } else { slots };
            let tokenizer = Tokenizer::load(&file)?;
            let sizes = file.tensors().filter_map(|(name, _)| file.size_of(name));
            let weights: usize = sizes.map(|(rows, columns)| rows * columns).sum();
            anyhow::Ok(Local {
                decoder: Decoder::load(&file, &shape, backend, slots, interrupt)?,
                tokenizer,
                has_template: file.text("tokenizer.chat_template").is_some(),
                billions: weights as f32 / 1e9,
                written: 0,
            })
        };
        load().or_refuse(
            format!("cannot load the model {}", path.display()),
            "download it again (`aprt models remove NAME`, then `aprt models pull NAME`), or choose another with --model",
        )
    }
}

impl Model for Local {
    fn score(&mut self, prompt: &Prompt, text: &str) -> Reply<Vec<Token>> {
        let mut reply = self.tokenizer.frame(prompt)?.with(text)?;
        let predictions = self.decoder.expect(&[Query { tokens: &reply.ids, last: reply.ends.len() }])?.concat();
        let mut transcript = Transcript::default();
        for (end, prediction) in reply.ends.into_iter().zip(predictions) {
            // By offsets rather than by the tokens' bytes, which a normaliser may have changed.
            match (text.get(transcript.text.len()..end).unwrap_or_default(), transcript.tokens.last_mut()) {
                ("", Some(last)) => last.p *= prediction.next,
                (own, _) => {
                    let piece = Piece { bytes: [&reply.overlap.0, own.as_bytes()].concat(), p: prediction.next };
                    let beyond = reply.overlap.pay(piece, self.tokenizer.pieces(&prediction.top));
                    beyond.into_iter().for_each(|(piece, top)| transcript.push(piece, top));
                }
            }
        }
        transcript.push_given(text.get(transcript.text.len()..).unwrap_or_default());
        Ok(transcript.tokens)
    }

    fn extend(&mut self, prompt: &Prompt, branches: &[Branch], sink: &mut dyn FnMut(Growth)) -> Reply<()> {
        let frame = self.tokenizer.frame(prompt)?;
        let context = self.decoder.context();
        let mut growing_branches = Vec::new();
        for (index, branch) in branches.iter().enumerate() {
            let ids = frame.with(&branch.prefix)?.ids;
            if ids.len() + branch.limit > context {
                return Err(ModelError::too_long(ids.len() + branch.limit, context));
            }
            growing_branches.push((index, GrowingBranch::new(&self.tokenizer, branch, ids)?));
        }
        let mut is_reading = true;
        while !growing_branches.is_empty() {
            let guesses: Vec<(Vec<u32>, usize)> = growing_branches.iter().map(|(_, growing)| growing.guess()).collect();
            let queries: Vec<Query> = guesses.iter().map(|(tokens, last)| Query { tokens, last: *last }).collect();
            let before = self.decoder.computed;
            let predictions = self.decoder.predict(&queries);
            if !std::mem::take(&mut is_reading) {
                self.written += self.decoder.computed - before;
            }
            for (((index, growing), (guess, _)), predictions) in
                growing_branches.iter_mut().zip(&guesses).zip(predictions?)
            {
                growing.grow(guess, &predictions);
                sink(Growth { branch: *index, tokens: &growing.transcript.tokens, done: growing.done });
            }
            growing_branches.retain(|(_, growing)| !growing.done);
        }
        Ok(())
    }

    fn weigh(&mut self, prompt: &Prompt, answers: &[&str]) -> Reply<Vec<f32>> {
        let frame = self.tokenizer.frame(prompt)?;
        let encoded = answers.iter().map(|answer| frame.with(answer)).collect::<Result<Vec<_>>>()?;
        // Some answers may join the prompt's last token, so all are weighed from before it.
        let shared = encoded.iter().map(|own| own.ids.len() - own.ends.len()).min().unwrap_or(0);
        let queries: Vec<_> =
            encoded.iter().map(|own| Query { tokens: &own.ids, last: own.ids.len() - shared }).collect();
        let answers = self.decoder.expect(&queries)?;
        Ok(answers.iter().map(|answer| answer.iter().map(|at| at.next.max(f32::MIN_POSITIVE).ln()).sum()).collect())
    }

    fn take_tokens(&mut self) -> Tokens {
        let written = std::mem::take(&mut self.written);
        Tokens { read: std::mem::take(&mut self.decoder.computed) - written, written }
    }
}
