//! Forces a suspect's conditions one at a time. If the failing tests then pass, that is the place.

use std::task::Poll;

use crate::context::{Context, Step, Ticket};
use crate::session::{Mark, Reason, Session, Site, SuspectId};
use crate::weights::findings;
use crate::world::{Observation, Probe, RunResult, TestRun};

/// The likeliest candidates get their turn first.
const TESTED_FIRST: usize = 24;
const MOST_SUSPECTS: usize = 3;
const MOST_CONDITIONS: usize = 4;
const MOST_TESTS: usize = 6;
/// As many trials are asked for at once as take this long.
const SECONDS: f64 = 1.0;

struct Trial {
    suspect: SuspectId,
    text: String,
    reason: Reason,
}

#[derive(Default)]
pub struct Forcing {
    /// Best last. None until it is time.
    left: Option<Vec<Trial>>,
    running: Vec<(Ticket, Trial)>,
}

impl Forcing {
    /// Needs no model, and never waits.
    pub fn step(&mut self, cx: &Context) -> Step {
        let session = cx.engine.session();
        let is_due = session.tested() >= TESTED_FIRST && session.fixes().next().is_none();
        let Some(goal) = cx.engine.goal().filter(|goal| goal.selectable && (is_due || !self.running.is_empty())) else {
            return Step::Done;
        };
        drop(session);
        let left = self.left.get_or_insert_with(|| {
            let (_, swept) = cx.engine.room();
            trials(&cx.engine.session(), &swept)
        });
        let probe = trial_of(&goal.targets);
        self.running.retain(|(ticket, trial)| {
            let Poll::Ready(ran) = cx.engine.collect(*ticket) else { return true };
            if has_passed(&probe, &ran) {
                let is_first = cx.engine.session().suspects[trial.suspect].reasons.forced().next().is_none();
                cx.engine.rescore(
                    trial.suspect,
                    if is_first { findings::FORCED } else { 1.0 },
                    Some(trial.reason.clone()),
                );
            }
            false
        });
        let room = if is_due && self.running.is_empty() { cx.tests_in(SECONDS).unwrap_or(2).max(1) } else { 0 };
        for trial in left.split_off(left.len().saturating_sub(room)).into_iter().rev() {
            let site = Site { suspect: trial.suspect, parent: None };
            self.running.extend(cx.try_out(site, trial.text.clone(), probe.clone()).map(|ticket| (ticket, trial)));
        }
        if self.running.is_empty() { Step::Done } else { Step::Waiting }
    }
}

/// A run of failing tests that ends at the first that still fails.
pub fn trial_of(failing: &[TestRun]) -> Probe {
    let tests = || failing.iter().take(MOST_TESTS);
    let timeout = 1.0 + 8.0 * tests().map(|test| test.seconds.unwrap_or(0.2)).fold(0.0, f64::max);
    Probe { only: Some(tests().map(|test| test.id.clone()).collect()), stop: true, timeout, ..Probe::default() }
}

pub fn has_passed(trial: &Probe, ran: &RunResult<Observation>) -> bool {
    let passes = |id: &String| ran.as_ref().is_ok_and(|seen| seen.passed().any(|result| result.id == *id));
    trial.only.iter().flatten().all(passes)
}

/// For the suspects that are `swept`, a trial takes a build in which a hundred candidates could be tested.
fn trials(session: &Session, swept: &[SuspectId]) -> Vec<Trial> {
    let ranked = session.ranked_suspects().into_iter().filter(|&id| session.suspects[id].mark != Mark::Dismissed);
    let mut trials = Vec::new();
    for id in ranked.take(MOST_SUSPECTS).filter(|id| !swept.contains(id)) {
        let suspect = &session.suspects[id];
        let text = &*session.suspects[id].code.text;
        let Some(language) = suspect.code.language() else { continue };
        let index = |at: usize| text[..at].matches('\n').count();
        let heat = |at: usize| suspect.heat.get(index(at)).copied().unwrap_or(1.0);
        let mut conditions = language.parts(text).conditions;
        conditions.retain(|bytes| heat(bytes.start) > 0.0);
        conditions.sort_by(|a, b| heat(b.start).total_cmp(&heat(a.start)));
        for (bytes, holds) in conditions.iter().take(MOST_CONDITIONS).flat_map(|bytes| [(bytes, false), (bytes, true)])
        {
            let text =
                [&text[..bytes.start], &language.forced(&text[bytes.clone()], holds), &text[bytes.end..]].concat();
            let line = suspect.code.line + index(bytes.start) as u32;
            trials.push(Trial { suspect: id, text, reason: Reason::Forced { line, holds } });
        }
    }
    trials.reverse();
    trials
}
