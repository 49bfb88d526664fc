//! The baselines `sample` and `chat`, which only rewrite, round after round.

use super::rewrite::Rewrite;
use crate::context::{Context, Step};
use crate::repair::brief::Brief;
use crate::repair::generator::Generator;
use crate::session::{CandidateId, Outcome, Way};
use crate::world::Reply;

/// Rewrites to a round.
const WIDTH: u64 = 3;
/// After this many rounds on one line of attempts, `chat` starts again from the original.
const CYCLES: u64 = 5;

pub struct Baseline {
    way: Way,
    round: u64,
    last: Vec<CandidateId>,
}

impl Baseline {
    pub fn new(way: Way) -> Self {
        Baseline { way, round: 0, last: Vec::new() }
    }

    /// The attempt to improve on: the one that fixed the most tests, and of those the likeliest.
    fn best(&self, cx: &Context) -> Option<CandidateId> {
        let session = cx.engine.session();
        let attempts = self
            .last
            .iter()
            .filter_map(|&id| session.candidate(id))
            .filter(|attempt| !attempt.rejected && !attempt.is(Outcome::Passes));
        let scored =
            attempts.filter_map(|attempt| Some((attempt.verdict()?.fixed.len() as f32 + attempt.prior, attempt.id)));
        scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, id)| id)
    }
}

impl Generator for Baseline {
    fn step(&mut self, cx: &mut Context, brief: &Brief) -> Reply<Step> {
        let afresh = self.way == Way::Sample || self.round.is_multiple_of(CYCLES);
        if !afresh && cx.awaits(&self.last) {
            return Ok(Step::Waiting);
        }
        cx.working(format!("writing a new version of {}", brief.variables.function));
        let rewrite = Rewrite::new(cx, brief, self.best(cx).filter(|_| !afresh), self.way)?;
        self.last = rewrite.attempts(cx, brief, self.round * WIDTH..(self.round + 1) * WIDTH)?;
        self.round += 1;
        Ok(Step::Worked)
    }
}
