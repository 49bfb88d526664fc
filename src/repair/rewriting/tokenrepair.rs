//! TokenRepair (its Algorithm 1): sample rewrites, vote on their first tokens, fork each at its
//! most suspicious tokens, and rewrite the forks that still fail with their test output.

use std::collections::VecDeque;

use super::rewrite::{Rewrite, Written};
use super::uncertainty::{TOP_K, at_random, departure, suspicious, uncertainty, vote};
use crate::config::Part;
use crate::context::{Context, Step};
use crate::repair::brief::Brief;
use crate::repair::brief::hunk::Hunk;
use crate::repair::stream::Stream;
use crate::seed;
use crate::session::{CandidateId, Outcome, Way};
use crate::world::Reply;

const SAMPLES: u64 = 2;

enum Task {
    /// `failed` is a refined patch, with the uncertainty of its first token.
    Sample {
        failed: Option<(CandidateId, f32)>,
    },
    Refine {
        rewrite: Box<Rewrite>,
        patch: Written,
        first: usize,
    },
}

#[derive(Default)]
pub struct TokenRepair {
    /// Breadth first, each with the hunk that its line of rewrites began at.
    queue: VecDeque<(Option<Hunk>, Task)>,
    sampled: u64,
}

impl Stream for TokenRepair {
    fn step(&mut self, cx: &mut Context, brief: &Brief) -> Reply<Step> {
        if self.queue.is_empty() {
            self.queue
                .extend(brief.hunks(cx.has(Part::Hunks)).into_iter().map(|hunk| (hunk, Task::Sample { failed: None })));
        }
        let Some((hunk, task)) = self.queue.front() else { return Ok(Step::Done) };
        let brief = &brief.confined_to(hunk.clone());
        let next = match task {
            Task::Sample { failed } if cx.awaits(failed.map(|(id, _)| id).as_slice()) => return Ok(Step::Waiting),
            Task::Refine { patch, .. } if cx.awaits(patch.candidate.as_slice()) => return Ok(Step::Waiting),
            Task::Sample { failed } => sample(cx, brief, *failed, self.sampled)?,
            Task::Refine { rewrite, patch, first } => refine(cx, brief, rewrite, patch, *first)?,
        };
        self.sampled += SAMPLES;
        self.queue.pop_front();
        self.queue.extend(next.into_iter().map(|task| (brief.hunk.clone(), task)));
        Ok(Step::Worked)
    }
}

fn still_fails(cx: &Context, id: Option<CandidateId>) -> bool {
    id.is_none_or(|id| {
        cx.desk.session().candidate(id).is_some_and(|candidate| !candidate.rejected && !candidate.is(Outcome::Passes))
    })
}

fn sample(cx: &mut Context, brief: &Brief, failed: Option<(CandidateId, f32)>, sampled: u64) -> Reply<Vec<Task>> {
    if !still_fails(cx, failed.map(|(id, _)| id)) {
        return Ok(Vec::new());
    }
    cx.working(format!("rewriting {}", brief.variables.function));
    let rewrite = Rewrite::new(cx, brief, failed.map(|(id, _)| id), Way::TokenRepair)?;
    // A mere copy of the old code has no first token. Forking that is the work of `branch`.
    let patches = rewrite
        .sample(cx, brief, sampled..sampled + SAMPLES)?
        .into_iter()
        .filter_map(|patch| Some((departure(&patch.tokens, &rewrite.old)?, patch)));
    let before = failed.map(|(_, before)| before).filter(|_| cx.has(Part::Quality));
    let mut chosen: Vec<_> = patches
        .filter(|(first, patch)| before.is_none_or(|before| uncertainty(&patch.tokens[*first]) < before))
        .collect();
    if cx.has(Part::Voting) {
        chosen = vote(chosen, |(first, patch)| (*first, patch.tokens[*first].text.clone()));
    }
    Ok(chosen
        .into_iter()
        .map(|(first, patch)| Task::Refine { rewrite: Box::new(rewrite.clone()), patch, first })
        .collect())
}

fn refine(cx: &mut Context, brief: &Brief, rewrite: &Rewrite, patch: &Written, first: usize) -> Reply<Vec<Task>> {
    if !still_fails(cx, patch.candidate) {
        return Ok(Vec::new());
    }
    cx.working(format!("branching in a rewrite of {}", brief.variables.function));
    let mut starts = Vec::new();
    let positions = match cx.has(Part::Uncertainty) {
        true => suspicious(&patch.tokens, first),
        false => at_random(
            &patch.tokens,
            first,
            seed::derive(cx.seed, patch.candidate.map_or(0, CandidateId::number) as u64),
        ),
    };
    for index in positions {
        let token = &patch.tokens[index];
        for choice in token.alternatives().take(TOP_K) {
            starts.push(([&patch.tokens[..index], &[token.instead(choice)]].concat(), None));
        }
    }
    let refined = rewrite.under(cx, patch.candidate).complete(cx, &starts)?;
    let task = |refined: Written| {
        let doubt = uncertainty(&refined.tokens[departure(&refined.tokens, &rewrite.old)?]);
        Some(Task::Sample { failed: Some((refined.candidate?, doubt)) })
    };
    Ok(refined.into_iter().filter_map(task).collect())
}
