//! The methods that only rewrite, round after round: D-QURE, and the baselines `sample` and `chat`.

use super::brief::Brief;
use super::rewrite::Rewrite;
use super::{Context, Step, Stream};
use crate::session::{CandidateId, Origin, Outcome};
use crate::world::Reply;
use crate::{question, seed};

/// Rewrites to a round.
const WIDTH: u64 = 3;
/// After this many rounds on one line of attempts, start again from the original.
const CYCLES: u64 = 5;

pub struct Rounds {
    origin: Origin,
    round: u64,
    last: Vec<CandidateId>,
}

impl Rounds {
    pub fn new(origin: Origin) -> Self {
        Rounds { origin, round: 0, last: Vec::new() }
    }

    /// The attempt to improve on: the one that fixed the most tests, and of those the likeliest.
    fn best(&self, cx: &Context) -> Option<CandidateId> {
        let session = cx.board.session();
        let attempts = self
            .last
            .iter()
            .filter_map(|&id| session.candidate(id))
            .filter(|attempt| !attempt.rejected && !attempt.is(Outcome::Passes));
        let scored = attempts
            .filter_map(|attempt| Some((attempt.verdict()?.fixed.len() as f32 + attempt.proposal.prior, attempt.id)));
        scored.max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, id)| id)
    }
}

impl Stream for Rounds {
    fn step(&mut self, cx: &mut Context, brief: &Brief) -> Reply<Step> {
        let afresh = self.origin == Origin::Sample || self.round.is_multiple_of(CYCLES);
        if !afresh && cx.awaits(&self.last) {
            return Ok(Step::Waiting);
        }
        let mut questioned = None;
        if self.origin == Origin::Dqure {
            let suspect = brief.site.suspect;
            let asked = cx
                .board
                .session()
                .questions
                .iter()
                .any(|question| question.by_user || question.suspect == Some(suspect));
            if self.round == 0 && !asked {
                question::ask(cx.model, cx.board, cx.prompts, suspect, &brief.variables, cx.seed)?;
            }
            let session = cx.board.session();
            questioned = Brief::new(&session, brief.site);
            questioned.iter_mut().for_each(|brief| brief.take_questions(&session));
        }
        let brief = questioned.as_ref().unwrap_or(brief);

        cx.working(format!("rewriting {}", brief.variables.function));
        let rewrite = Rewrite::new(cx, brief, self.best(cx).filter(|_| !afresh), self.origin)?;
        let seed = seed::derive(cx.seed, self.origin as u64);
        let seeds: Vec<_> = (0..WIDTH).map(|index| Some(seed::derive(seed, self.round * WIDTH + index))).collect();
        self.last = rewrite.sample(cx, brief, &seeds)?.into_iter().filter_map(|written| written.candidate).collect();
        self.round += 1;
        Ok(Step::Worked)
    }
}
