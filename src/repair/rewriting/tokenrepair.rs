//! TokenRepair (its Algorithm 1): sample rewrites, vote on their first tokens, fork each at its
//! most suspicious tokens, and rewrite the forks that still fail with their test output.

use std::collections::VecDeque;

use super::dqure::Score;
use super::rewrite::{Rewrite, Written};
use super::uncertainty::{TOP_K, at_random, departure, forks, suspicious, uncertainty, vote};
use crate::config::Part;
use crate::context::{Context, Step};
use crate::repair::brief::Brief;
use crate::repair::brief::hunk::Hunk;
use crate::repair::generator::Generator;
use crate::seed;
use crate::session::token::{text_of, with_offsets};
use crate::session::{CandidateId, Outcome, Token, Way};
use crate::world::Reply;

const SAMPLES: u64 = 2;
/// Forks that are grown together.
const BATCH: usize = TOP_K * TOP_K;
/// Of one rewrite. Without a known hunk there are many more tokens to choose from than the paper has.
const MOST_BATCHES: usize = 2;

enum Task {
    Sample,
    /// Grows a batch of a rewrite's forks, unless it has passed.
    Refine {
        rewrite: Box<Rewrite>,
        candidate: Option<CandidateId>,
        starts: Vec<Vec<Token>>,
    },
    /// Rewrites the best of these forks with its test output. Each has the uncertainty of its first token.
    FeedBack {
        forks: Vec<(CandidateId, f32)>,
    },
}

#[derive(Default)]
pub struct TokenRepair {
    /// Breadth first, each with the hunk that its line of rewrites began at.
    queue: VecDeque<(Option<Hunk>, Task)>,
    sampled: u64,
}

impl Generator for TokenRepair {
    fn step(&mut self, cx: &mut Context, brief: &Brief) -> Reply<Step> {
        if self.queue.is_empty() {
            self.queue.extend(brief.hunks(cx.has(Part::Hunks)).into_iter().map(|hunk| (hunk, Task::Sample)));
        }
        let Some((hunk, task)) = self.queue.front() else { return Ok(Step::Done) };
        let brief = &brief.confined_to(hunk.clone());
        let next = match task {
            Task::Sample => sample(cx, brief, None, self.sampled)?,
            Task::Refine { candidate, .. } if cx.awaits(candidate.as_slice()) => return Ok(Step::Waiting),
            Task::Refine { rewrite, candidate, starts } => refine(cx, brief, rewrite, *candidate, starts)?,
            Task::FeedBack { forks } if forks.iter().any(|(id, _)| cx.awaits(&[*id])) => return Ok(Step::Waiting),
            Task::FeedBack { forks } => match best(cx, forks) {
                Some(fork) => sample(cx, brief, Some(fork), self.sampled)?,
                None => Vec::new(),
            },
        };
        self.sampled += SAMPLES;
        self.queue.pop_front();
        self.queue.extend(next.into_iter().map(|task| (brief.hunk.clone(), task)));
        Ok(Step::Worked)
    }
}

/// Most forks add a second fault to the first, so only the one that got furthest is worth a new prompt.
fn best(cx: &Context, forks: &[(CandidateId, f32)]) -> Option<(CandidateId, f32)> {
    let session = cx.engine.session();
    let failed = forks.iter().filter(|(id, _)| still_fails(cx, Some(*id)));
    let scored = failed.filter_map(|&fork| Some((Score::of(&session, session.candidate(fork.0)?)?, fork)));
    let hopeful = scored.filter(|(score, (id, _))| score.is_no_worse(&session, &session.candidates[*id]));
    hopeful.max_by(|a, b| a.0.as_number().total_cmp(&b.0.as_number())).map(|(_, fork)| fork)
}

fn still_fails(cx: &Context, id: Option<CandidateId>) -> bool {
    id.is_none_or(|id| {
        cx.engine.session().candidate(id).is_some_and(|candidate| !candidate.rejected && !candidate.is(Outcome::Passes))
    })
}

/// `failed` is a fork to improve on, with the uncertainty of its first token.
fn sample(cx: &mut Context, brief: &Brief, failed: Option<(CandidateId, f32)>, sampled: u64) -> Reply<Vec<Task>> {
    cx.working(format!("writing a new version of {}", brief.variables.function));
    let rewrite = Rewrite::new(cx, brief, failed.map(|(id, _)| id), Way::TokenRepair)?;
    let mut patches = rewrite.sample(cx, brief, sampled..sampled + SAMPLES)?;
    // A mere copy has no first token. It is forked all the same, since the model may have hesitated at the fault.
    let first = |patch: &Written| departure(&patch.tokens, &rewrite.old).map(|at| (at, patch.tokens[at].clone()));
    if let Some((_, before)) = failed.filter(|_| cx.has(Part::Quality)) {
        patches.retain(|patch| first(patch).is_some_and(|(_, token)| uncertainty(&token) < before));
    }
    if cx.has(Part::Voting) {
        patches = vote(patches, |patch| first(patch).map(|(at, token)| (at, token.text)));
    }
    // The paper's patches keep all but a hunk, so their forks stay near the faulty code. A rewrite may not.
    if failed.is_none() && sampled == 0 {
        patches.splice(0..0, rewrite.copy(cx, brief)?);
    }
    let mut known = Vec::new();
    patches.retain(|patch| {
        !known.contains(&patch.candidate) && {
            known.push(patch.candidate);
            true
        }
    });
    let refine = |patch: Written| {
        let body = brief.language.syntax(&text_of(&patch.tokens)).body;
        let written = with_offsets(&patch.tokens).position(|(start, _)| start >= body).unwrap_or(0);
        let positions = match cx.has(Part::Uncertainty) {
            true => suspicious(&patch.tokens, written, &rewrite.old),
            false => at_random(&patch.tokens, written, seed::derive(cx.seed, sampled)),
        };
        let mut starts = forks(&patch.tokens, &positions, brief.language);
        starts.truncate(BATCH * MOST_BATCHES);
        Task::Refine { rewrite: Box::new(rewrite.clone()), candidate: patch.candidate, starts }
    };
    Ok(patches.into_iter().map(refine).collect())
}

fn refine(
    cx: &mut Context,
    brief: &Brief,
    rewrite: &Rewrite,
    candidate: Option<CandidateId>,
    starts: &[Vec<Token>],
) -> Reply<Vec<Task>> {
    if !still_fails(cx, candidate) {
        return Ok(Vec::new());
    }
    cx.working(format!("trying other tokens in a new version of {}", brief.variables.function));
    let (batch, rest) = starts.split_at(starts.len().min(BATCH));
    let batch = Vec::from_iter(batch.iter().map(|start| (start.clone(), None)));
    let with_doubt =
        |fork: Written| Some((fork.candidate?, uncertainty(&fork.tokens[departure(&fork.tokens, &rewrite.old)?])));
    let forks = rewrite.under(cx, candidate).complete(cx, &batch)?.into_iter().filter_map(with_doubt).collect();
    let more =
        (!rest.is_empty()).then(|| Task::Refine { rewrite: Box::new(rewrite.clone()), candidate, starts: rest.into() });
    Ok([Task::FeedBack { forks }].into_iter().chain(more).collect())
}
