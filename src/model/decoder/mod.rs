//! A decoder that scores every position and runs many branches in one forward pass.
//!
//! Callers hand over whole token sequences. What any earlier call computed is found in a tree of
//! cached tokens, so prefixes are shared between branches and between prompts without copying.
//! candle-transformers' models give only the last position's logits, and their cache cannot be forked.
//!
//! A cached token keeps its state from before the last layer's second half, so its probabilities can be
//! read at any time, and one that predicts nothing never pays for that half.

mod backend;
mod cache;
mod feed;
mod matrix;
mod network;
mod predict;
mod rope;
#[cfg(test)]
mod tests;
mod tree;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use candle_core::Tensor;

pub use self::backend::Backend;
use self::backend::check;
use self::cache::Cache;
use self::matrix::Matrix;
use self::network::Network;
pub use self::predict::{Prediction, TOP};
use self::tree::Tree;
use super::kernels::attention::BLOCK;
use super::load::{Gguf, Shape};
use crate::error::contain;
use crate::world::{ModelError, Reply};

impl Backend {
    /// The bytes that a file's weights would take.
    pub fn footprint(&self, file: &Gguf) -> u64 {
        file.tensors().map(|(_, stored)| Matrix::footprint(stored, self)).sum()
    }
}

/// Asks what follows each of the `last` final tokens of a sequence.
pub struct Query<'a> {
    pub tokens: &'a [u32],
    pub last: usize,
}

pub struct Decoder {
    network: Network,
    caches: Vec<Cache>,
    /// Each slot's last state, from which its prediction can be read again at any time.
    states: Vec<Option<Tensor>>,
    tree: Tree,
    context: usize,
    /// Rows to a forward pass. An interruption loses at most one pass.
    chunk: usize,
    interrupt: Arc<AtomicBool>,
    pool: Arc<rayon::ThreadPool>,
    /// Rows that have been through the network.
    pub computed: usize,
    fallback: Option<Box<Fallback>>,
    /// Spoils the logits.
    #[cfg(test)]
    pub fault: Option<fn(Tensor) -> candle_core::Result<Tensor>>,
}

type Fallback = dyn FnOnce(&anyhow::Error) -> Result<Decoder> + Send + Sync;

impl From<candle_core::Error> for ModelError {
    fn from(error: candle_core::Error) -> Self {
        ModelError::Failed(error.into())
    }
}

impl Decoder {
    /// The cache holds `slots` tokens.
    pub fn load(
        file: &Gguf,
        shape: &Shape,
        backend: &Backend,
        slots: usize,
        interrupt: Arc<AtomicBool>,
    ) -> Result<Self> {
        let slots = slots.next_multiple_of(BLOCK);
        file.prefetch();
        let pool = rayon::ThreadPoolBuilder::new().num_threads(backend.threads).build()?;
        Ok(Decoder {
            network: Network::load(file, shape, backend)?,
            caches: (0..shape.layers).map(|_| Cache::new(slots, shape, backend)).collect::<Result<_, _>>()?,
            states: vec![None; slots],
            tree: Tree::new(slots),
            context: shape.context.min(slots),
            chunk: if backend.device.is_cpu() { 128 } else { 512 },
            interrupt,
            pool: Arc::new(pool),
            computed: 0,
            fallback: None,
            #[cfg(test)]
            fault: None,
        })
    }

    /// At its first error it becomes the decoder that `load` gives, and answers again.
    pub fn fall_back_on(&mut self, load: impl FnOnce(&anyhow::Error) -> Result<Decoder> + Send + Sync + 'static) {
        self.fallback = Some(Box::new(load));
    }

    /// The longest sequence that it takes.
    pub fn context(&self) -> usize {
        self.context
    }

    pub fn shape(&self) -> &Shape {
        &self.network.shape
    }

    /// Runs `work` on the decoder's threads.
    pub fn install<T: Send>(&self, work: impl FnOnce() -> T + Send) -> T {
        self.pool.install(work)
    }

    /// Does `work` to its end, whatever the user asks for meanwhile.
    pub fn undisturbed<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let interrupt = std::mem::take(&mut self.interrupt);
        let done = work(self);
        self.interrupt = interrupt;
        done
    }

    pub fn forget_all_but(&mut self, prefix: &[u32]) {
        self.tree.keep_only(prefix);
    }

    pub fn predict(&mut self, queries: &[Query]) -> Reply<Vec<Vec<Prediction>>> {
        self.answer(queries, 0)
    }

    /// What was predicted before each of the `last` final tokens. The very last is not computed,
    /// so alternatives of one token each cost next to nothing.
    pub fn expect(&mut self, queries: &[Query]) -> Reply<Vec<Vec<Prediction>>> {
        self.answer(queries, 1)
    }

    fn answer(&mut self, queries: &[Query], unread: usize) -> Reply<Vec<Vec<Prediction>>> {
        let answer = contain(|| Ok(self.attempt(queries, unread))).map_err(ModelError::Failed).flatten();
        match answer {
            Err(ModelError::Failed(error)) if let Some(load) = self.fallback.take() => {
                let other = load(&error).map_err(ModelError::Failed)?;
                *self = Decoder { computed: self.computed, interrupt: self.interrupt.clone(), ..other };
                self.attempt(queries, unread)
            }
            answer => answer,
        }
    }

    fn attempt(&mut self, queries: &[Query], unread: usize) -> Reply<Vec<Vec<Prediction>>> {
        let shorten = |tokens: &[u32]| tokens.len().saturating_sub(unread);
        let read: Vec<_> =
            queries.iter().map(|query| Query { tokens: &query.tokens[..shorten(query.tokens)], ..*query }).collect();
        in_its_pool(&self.pool.clone(), || {
            let asks = |(query, path): (&Query, Vec<usize>)| -> Vec<(usize, Option<u32>)> {
                let positions = path.len().saturating_sub(query.last)..path.len();
                positions.map(|i| (path[i], query.tokens.get(i + 1).copied())).collect()
            };
            let wanted: Vec<_> = queries.iter().zip(self.compute(&read)?).map(asks).collect();
            let mut distinct = wanted.concat();
            distinct.sort_unstable();
            distinct.dedup();
            let mut predictions = HashMap::new();
            for chunk in distinct.chunks(32) {
                check(&self.interrupt)?;
                let (slots, next): (Vec<usize>, Vec<Option<u32>>) = chunk.iter().copied().unzip();
                predictions.extend(chunk.iter().zip(predict::read(
                    &self.logits(&slots)?,
                    &next,
                    self.network.kernels,
                )?));
            }
            Ok(wanted
                .iter()
                .map(|asks| asks.iter().filter_map(|ask| predictions.get(ask).cloned()).collect())
                .collect())
        })
    }

    /// Runs the tokens that are not cached yet, and returns the slots along each sequence.
    fn compute(&mut self, queries: &[Query]) -> Reply<Vec<Vec<usize>>> {
        let sequences: Vec<&[u32]> = queries.iter().map(|query| query.tokens).collect();
        let longest = sequences.iter().map(|tokens| tokens.len()).max().unwrap_or(0);
        if longest > self.context {
            return Err(ModelError::too_long(longest, self.context));
        }
        let context = self.states.len();
        let (paths, new) = self.tree.insert(&sequences).map_err(|tokens| ModelError::too_long(tokens, context))?;
        for (index, slots) in new.chunks(self.chunk).enumerate() {
            if let Err(error) = self.pass(slots) {
                self.tree.remove(&new[index * self.chunk..]);
                return Err(error);
            }
        }
        Ok(paths)
    }

    fn pass(&mut self, slots: &[usize]) -> Reply<()> {
        let states =
            self.network.forward(&self.tree.batch(slots, self.shape().window), &mut self.caches, &self.interrupt)?;
        for (row, &slot) in slots.iter().enumerate() {
            self.states[slot] = Some(states.narrow(0, row, 1)?);
        }
        self.computed += slots.len();
        Ok(())
    }

    fn logits(&self, slots: &[usize]) -> candle_core::Result<Tensor> {
        let runs = || slots.chunk_by(|a, b| a == b);
        let states: Vec<&Tensor> = runs().filter_map(|run| self.states[run[0]].as_ref()).collect();
        let logits = self.network.logits(&Tensor::cat(&states, 0)?)?;
        #[cfg(test)]
        let logits = self.fault.unwrap_or(Ok)(logits)?;
        // Reading a result back would report only the last command's error.
        logits.device().synchronize()?;
        if states.len() == slots.len() {
            return Ok(logits);
        }
        let rows: Vec<u32> = runs().zip(0..).flat_map(|(run, row)| std::iter::repeat_n(row, run.len())).collect();
        logits.index_select(&Tensor::new(rows, logits.device())?, 0)
    }
}

/// candle drains no autorelease pool, so what Metal makes would stay for as long as the thread does.
fn in_its_pool<T: Send>(pool: &rayon::ThreadPool, work: impl FnOnce() -> T + Send) -> T {
    #[cfg(target_os = "macos")]
    let work = || objc2::rc::autoreleasepool(|_| work());
    pool.install(work)
}
