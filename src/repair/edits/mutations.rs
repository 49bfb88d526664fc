//! Undoes the mutations that the syntax tree suggests, in the order of the model's opinion.
//!
//! A fork needs the model to think of the fix. Here it only has to prefer it.

use std::collections::HashSet;
use std::task::Poll;

use super::queue::{Entry, Queue};
use super::sieve::Sieve;
use crate::code::{Mutation, Surroundings};
use crate::config::Part;
use crate::context::{Context, Step};
use crate::repair::brief::Brief;
use crate::repair::generator::Generator;
use crate::session::Way;
use crate::session::token::with_offsets;
use crate::weights::mutations::UNDOUBTED;
use crate::world::Reply;

/// Edits that are sifted, weighed and proposed.
pub struct Mutations {
    way: Way,
    sieve: Sieve,
    queue: Queue,
    /// The queue's weights hold the model's doubts.
    is_read: bool,
}

impl Mutations {
    pub fn new(way: Way, entries: Vec<Entry>) -> Self {
        Mutations { way, sieve: Sieve::new(entries), queue: Queue::default(), is_read: false }
    }
}

impl Generator for Mutations {
    fn prepare(&mut self, cx: &Context, brief: &Brief) {
        self.sieve = Sieve::new(find(cx, brief).into_iter().map(Entry::from).collect());
        self.sieve.begin(cx, brief);
    }

    fn best_offer(&mut self, cx: &Context, brief: &Brief) -> Option<f32> {
        // Only the first batch is sifted ahead of the model, and that of conditions begins here.
        let is_due = self.sieve.is_sifting() || self.way == Way::Conditions && self.queue.best().is_none();
        if is_due && let Poll::Ready(entries) = self.sieve.next(cx, brief) {
            self.queue.extend(if self.is_read { doubted(cx, brief, entries) } else { entries });
        }
        self.queue.best_offer()
    }

    fn offer(&mut self, cx: &Context, brief: &Brief) {
        self.queue.offer(cx, brief, self.way);
    }

    fn step(&mut self, cx: &mut Context, brief: &Brief) -> Reply<Step> {
        if !std::mem::replace(&mut self.is_read, true) {
            self.queue.reweigh(|entries| doubted(cx, brief, entries));
        }
        if self.sieve.best() > self.queue.best() {
            let Poll::Ready(entries) = self.sieve.next(cx, brief) else { return Ok(Step::Waiting) };
            self.queue.extend(doubted(cx, brief, entries));
        }
        Ok(match self.queue.step(cx, brief, self.way)? {
            true => Step::Worked,
            false if self.sieve.best() > self.queue.best() => Step::Worked,
            false if self.queue.best().is_some() => Step::Waiting,
            false => Step::Done,
        })
    }

    /// A mutation costs far less than a fork, so its whole weight counts.
    fn best_left(&self) -> Option<f32> {
        self.queue.best().into_iter().chain(self.sieve.best()).reduce(f32::max)
    }
}

/// Weighted by the kind of slip and the heat of its line.
pub(super) fn find(cx: &Context, brief: &Brief) -> Vec<Mutation> {
    let demanded = brief.demand.error.as_deref();
    let around = Surroundings { nearby: &brief.nearby, error: &brief.failure.message, demanded };
    let mut mutations = match cx.has(Part::Nearby) {
        true => brief.language.mutations_in(&brief.text, brief.window.clone(), around),
        false => brief.language.mutations(&brief.text, brief.window.clone()),
    };
    mutations.iter_mut().for_each(|mutation| mutation.weight *= brief.weight_at(mutation.range.start));
    mutations.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    let mut seen = HashSet::new();
    mutations.retain(|mutation| seen.insert((mutation.range.clone(), mutation.text.clone())));
    mutations
}

/// Weighted by the model's doubt of what stands there.
fn doubted(cx: &Context, brief: &Brief, mut entries: Vec<Entry>) -> Vec<Entry> {
    let tokens = cx.engine.session().tokens(brief.site);
    let doubts: Vec<(usize, f32)> =
        with_offsets(&tokens).map(|(at, token)| (at + token.text.len(), token.doubt())).collect();
    for Entry { mutation, .. } in &mut entries {
        let from = doubts.partition_point(|&(end, _)| end <= mutation.range.start);
        let to = doubts.partition_point(|&(end, _)| end < mutation.range.end);
        let doubt = doubts.iter().take(to + 1).skip(from).map(|&(_, doubt)| doubt).fold(0.0, f32::max);
        mutation.weight *= UNDOUBTED + (1.0 - UNDOUBTED) * doubt;
    }
    entries
}
