//! Undoes the slips that the syntax tree suggests, in the order of the model's opinion.
//!
//! A fork needs the model to think of the fix. Here it only has to prefer it.

use std::collections::HashSet;
use std::task::Poll;

use super::queue::{Entry, Queue};
use super::sieve::Sieve;
use crate::code::{Slip, Surroundings};
use crate::config::Part;
use crate::context::{Context, Step};
use crate::repair::brief::Brief;
use crate::repair::stream::Stream;
use crate::session::Way;
use crate::session::token::with_offsets;
use crate::weights::slips::UNDOUBTED;
use crate::world::Reply;

#[derive(Default)]
pub struct Slips {
    queue: Queue,
    is_ranked: bool,
    /// The likeliest are tested at once. The rest go through this, from the second step on.
    sieve: Option<Sieve>,
}

impl Stream for Slips {
    fn step(&mut self, cx: &mut Context, brief: &Brief) -> Reply<Step> {
        if !std::mem::replace(&mut self.is_ranked, true) {
            self.queue.extend(rank(cx, brief).into_iter().map(Entry::from));
        }
        match self.sieve.as_mut().map(|sieve| sieve.poll(cx, brief, self.queue.best())) {
            Some(Poll::Pending) => return Ok(Step::Waiting),
            Some(Poll::Ready(entries)) => self.queue.extend(entries),
            None => {}
        }
        let has_worked = self.queue.step(cx, brief, Way::Slips)?;
        if self.sieve.is_none() && cx.has(Part::Sifting) {
            self.sieve = Some(Sieve::new(self.queue.take_unweighed()));
        }
        Ok(match self.best_left() {
            _ if has_worked => Step::Worked,
            Some(_) => Step::Waiting,
            None => Step::Done,
        })
    }

    /// A slip costs far less than a fork, so its whole weight counts.
    fn best_left(&self) -> Option<f32> {
        self.queue.best().into_iter().chain(self.sieve.as_ref().and_then(Sieve::best)).reduce(f32::max)
    }
}

/// By the kind of slip, the heat of its line, and the model's doubt of what stands there.
fn rank(cx: &Context, brief: &Brief) -> Vec<Slip> {
    let tokens = cx.desk.session().tokens(brief.site);
    let doubts: Vec<(usize, f32)> =
        with_offsets(&tokens).map(|(at, token)| (at + token.text.len(), token.doubt())).collect();
    let around = Surroundings { nearby: &brief.nearby, error: &brief.failure.message };
    let mut slips = match cx.has(Part::Nearby) {
        true => brief.language.slips_in(&brief.text, brief.window.clone(), around),
        false => brief.language.slips(&brief.text, brief.window.clone()),
    };
    for slip in &mut slips {
        let from = doubts.partition_point(|&(end, _)| end <= slip.range.start);
        let to = doubts.partition_point(|&(end, _)| end < slip.range.end);
        let doubt = doubts.iter().take(to + 1).skip(from).map(|&(_, doubt)| doubt).fold(0.0, f32::max);
        slip.weight *= brief.weight_at(slip.range.start) * (UNDOUBTED + (1.0 - UNDOUBTED) * doubt);
    }
    slips.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    let mut seen = HashSet::new();
    slips.retain(|slip| seen.insert((slip.range.clone(), slip.text.clone())));
    slips
}
