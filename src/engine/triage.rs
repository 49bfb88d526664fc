//! The first run of the tests, and all that can be diagnosed or mended from its errors.

use std::time::Instant;

use super::job::{Job, Mode};
use crate::assess::{self, Reach, Trial};
use crate::code::Patch;
use crate::diagnose::{Mended, Mender};
use crate::reproduce::{self, Reproduction};
use crate::session::{BasePatch, Diagnosis, Outcome, Outside, Snapshot, Verdict, Way};
use crate::world::{Observation, Probe, RunError, RunResult, TestResult, Tester, denied, find_outside};

/// A patch that has been through the user's whole command already.
pub struct Proven {
    pub way: Way,
    pub patch: Patch,
    pub verdict: Verdict,
    /// `Basis::patched`.
    pub basis: String,
}

#[derive(Default)]
pub struct Triage {
    pub base_patch: BasePatch,
    pub diagnosis: Option<Diagnosis>,
    pub proven: Vec<Proven>,
    /// What may be the cause, though the run has not proved it.
    pub guess: Option<String>,
    /// No search is needed, or none could help.
    pub is_settled: bool,
}

/// Runs the user's whole command on what the diagnosis would mend, which no person wrote.
struct Remedies<'a> {
    tester: &'a mut dyn Tester,
    job: &'a Job,
    snapshot: &'a Snapshot,
    first: &'a Observation,
    /// The tests that cannot be isolated, once that has been looked into.
    outside: Option<Option<Outside>>,
    /// Those that a remedy has not met for that reason.
    unmet: Option<Outside>,
}

impl Remedies<'_> {
    /// A test that the remedy has not met ends as it did at first.
    fn run(&mut self, patch: &Patch) -> RunResult<Observation> {
        let Remedies { tester, snapshot, first, .. } = self;
        let whole = Probe { baseline: true, exact: true, timeout: tester.abilities().timeout, ..Probe::default() };
        if self.outside.is_none() {
            let run = &mut |probe: &Probe| tester.run(snapshot, &Patch::default(), probe);
            self.outside = Some(find_outside(run, &whole, &Vec::from_iter(&first.results))?);
        }
        let known = self.outside.clone().flatten();
        if known.is_some() && self.job.allows_outside() {
            return tester.run(snapshot, patch, &Probe { outside: true, ..whole });
        }
        let mut seen = tester.run(snapshot, patch, &whole)?;
        // A test that did not build before, or failed sooner, may only now come to what it needs.
        let was_denied = |id: &str| denied(first.failed().filter(|before| before.id == id)).is_some();
        let is_new = |result: &&TestResult| !was_denied(&result.id) && first.passed().all(|own| own.id != result.id);
        let Some(outside) = known.or_else(|| denied(seen.failed().filter(is_new))) else { return Ok(seen) };
        if self.job.allows_outside() {
            self.outside = Some(Some(outside));
            return self.run(patch);
        }
        seen.results.retain(|result| !outside.tests.contains(&result.id));
        seen.results.extend(first.results.iter().filter(|result| outside.tests.contains(&result.id)).cloned());
        self.unmet = Some(outside);
        Ok(seen)
    }
}

/// With the run that the rest of the survey goes on from. `thorough` asks for a search in any case.
pub fn triage(
    tester: &mut dyn Tester,
    job: &Job,
    snapshot: &Snapshot,
    thorough: bool,
) -> RunResult<(Triage, Observation)> {
    job.project.learn_secrets();
    let first = reproduce::first_run(tester, snapshot, &job.options.test, job.shows_passes())?;
    if first.failed().next().is_none() {
        reproduce::expect_green_command(tester, snapshot, &first)?;
    }
    if !job.diagnoses() || first.failed().all(|result| !reproduce::is_wanted(&first, &job.options.test, &result.id)) {
        return Ok((Triage::default(), first));
    }
    let abilities = tester.abilities().clone();
    let start = Instant::now();
    let mut remedies = Remedies { tester, job, snapshot, first: &first, outside: None, unmet: None };
    let mender = Mender {
        repository: &job.project,
        run: &mut |patch| match patch.paths().into_iter().find(|path| job.project.is_generated(path)) {
            Some(path) => Err(RunError::Conflict(format!("{path} is generated"))),
            None => remedies.run(patch),
        },
        wanted: &|id| reproduce::is_wanted(&first, &job.options.test, id),
        has_time: &|| job.follows_diagnosis() && start.elapsed().as_secs_f64() < job.options.time_limit(),
    };
    let Mended { base_patch, seen, diagnosis, is_blameless, guess, offers } = mender.mend(first.clone())?;
    let Remedies { tester, outside, unmet, .. } = remedies;
    let reach = if outside.flatten().is_some() && job.allows_outside() { Reach::Outside } else { job.reach() };
    let proven = |way, patch: Patch, before: &Observation, after: &Observation| {
        let Reproduction { goal, .. } = reproduce::at_a_glance(&abilities, before, &job.options.test);
        let basis = job.project.basis(&base_patch.patch.then(&patch));
        let verdict = assess::tally_whole(after, &goal);
        Proven { way, verdict: unmet.iter().fold(verdict, Verdict::without), patch, basis }
    };
    let mended = (!base_patch.patch.changes.is_empty()).then(|| proven(Way::Mend, Patch::default(), &first, &seen));
    let words = match (&base_patch.mends, diagnosis) {
        (Some(mends), Some(next)) => Some(mends.then(next)),
        (mends, next) => mends.clone().or(next),
    };
    let is_green = seen.failed().all(|result| !reproduce::is_wanted(&seen, &job.options.test, &result.id));
    let just_words = Triage { diagnosis: words, guess, ..Triage::default() };
    let just_doubts = BasePatch { doubts: base_patch.doubts.clone(), ..BasePatch::default() };
    Ok(match mended {
        _ if !job.follows_diagnosis() || matches!(job.mode, Mode::Locate | Mode::Explain) => (just_words, first),
        Some(mended) if is_green && mended.verdict.outcome == Outcome::Passes => {
            let Reproduction { goal, .. } = reproduce::at_a_glance(&abilities, &first, &job.options.test);
            let trial =
                &mut Trial { tester, snapshot, patch: &base_patch.patch, goal: &goal, reach, stage: &mut |_| {} };
            let verdict = trial.heed_the_command(mended.verdict)?;
            let is_settled = !thorough && verdict.outcome == Outcome::Passes;
            let proven = vec![Proven { patch: base_patch.patch, verdict, ..mended }];
            (Triage { base_patch: just_doubts, proven, is_settled, ..just_words }, first)
        }
        Some(mended) if is_green && mended.verdict.outcome == Outcome::Unverified => {
            let proven = vec![Proven { patch: base_patch.patch, ..mended }];
            (Triage { base_patch: just_doubts, proven, ..just_words }, first)
        }
        Some(_) if is_green => (Triage::default(), first),
        mended => {
            let offers = offers.into_iter().map(|(way, patch, after)| proven(way, patch, &seen, &after));
            let mut proven = Vec::from_iter(offers);
            let partial = |own: Proven| Proven { verdict: Verdict { outcome: Outcome::Partial, ..own.verdict }, ..own };
            proven.extend(mended.filter(|_| base_patch.mends.is_some() && proven.is_empty()).map(partial));
            (Triage { base_patch, proven, is_settled: is_blameless && !thorough, ..just_words }, seen)
        }
    })
}
