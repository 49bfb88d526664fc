//! Sends several requests at a time, where the server has room for them.

use std::cell::Cell;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::session::Prompt;
use crate::world::{ModelError, Reply};

/// Requests in flight at once.
const PARALLEL: usize = 16;

pub struct Lanes {
    interrupt: Arc<AtomicBool>,
    /// The bytes of the shortest prompt whose requests fitted only one at a time.
    crowded: Cell<usize>,
}

impl Lanes {
    pub fn new(interrupt: Arc<AtomicBool>) -> Self {
        Lanes { interrupt, crowded: Cell::new(usize::MAX) }
    }

    /// One request for each item. llama.cpp's slots share one cache, each with its own copy of the
    /// prompt, and all fail when it is full; so a request is too long only if it is so alone.
    pub fn each<I: Sync, T: Send>(
        &self,
        prompt: &Prompt,
        mut items: &[I],
        request: impl Fn(&I) -> Reply<T> + Sync,
    ) -> Reply<Vec<T>> {
        let size = prompt.size();
        let mut replies = Vec::new();
        while !items.is_empty() {
            if self.interrupt.load(Ordering::Relaxed) {
                return Err(ModelError::Interrupted);
            }
            let width = if size < self.crowded.get() { PARALLEL } else { 1 };
            let (now, later) = items.split_at(width.min(items.len()));
            for (item, reply) in now.iter().zip(screen(now, &request)) {
                match reply {
                    Err(ModelError::TooLong(_)) if now.len() > 1 => {
                        replies.push(request(item)?);
                        self.crowded.set(size);
                    }
                    reply => replies.push(reply?),
                }
            }
            items = later;
        }
        Ok(replies)
    }
}

fn screen<I: Sync, T: Send>(items: &[I], request: &(impl Fn(&I) -> Reply<T> + Sync)) -> Vec<Reply<T>> {
    std::thread::scope(|scope| {
        let threads: Vec<_> = items.iter().map(|item| scope.spawn(move || request(item))).collect();
        threads
            .into_iter()
            .map(|thread| thread.join().unwrap_or_else(|_| Err(anyhow::anyhow!("a request failed").into())))
            .collect()
    })
}
