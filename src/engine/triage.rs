//! The first run of the tests, and all that can be diagnosed or mended from its errors.

use std::time::Instant;

use super::job::{Job, Mode};
use crate::assess;
use crate::code::Patch;
use crate::diagnose::{Clinic, Mended};
use crate::reproduce::{self, Reproduction};
use crate::session::{Diagnosis, Groundwork, Kind, Outcome, Snapshot, Verdict, Way};
use crate::world::{Observation, Probe, Ran, RunError, Tester};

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
    pub groundwork: Groundwork,
    pub diagnosis: Option<Diagnosis>,
    pub proven: Option<Proven>,
    /// No search is needed, or none could help.
    pub is_settled: bool,
}

/// With the run that the rest of the survey goes on from. `thorough` asks for a search in any case.
pub fn triage(tester: &mut dyn Tester, job: &Job, snapshot: &Snapshot, thorough: bool) -> Ran<(Triage, Observation)> {
    let first = reproduce::first_run(tester, snapshot, &job.options.test)?;
    if !job.diagnoses() || first.failed().next().is_none() {
        return Ok((Triage::default(), first));
    }
    let (abilities, start) = (tester.abilities().clone(), Instant::now());
    let probe = Probe { baseline: true, exact: true, timeout: abilities.timeout, ..Probe::default() };
    let clinic = Clinic {
        repository: &job.project,
        run: &mut |patch| match patch.paths().into_iter().find(|path| job.project.is_generated(path)) {
            Some(path) => Err(RunError::Conflict(format!("{path} is generated"))),
            None => tester.run(snapshot, patch, &probe),
        },
        wanted: &|id| reproduce::is_wanted(&first, &job.options.test, id),
        has_time: &|| job.follows_diagnosis() && start.elapsed().as_secs_f64() < job.options.time_limit(),
    };
    let Mended { groundwork, seen, diagnosis, update } = clinic.mend(first.clone())?;
    let proven = |way, patch: Patch, before: &Observation, after: &Observation| {
        let Reproduction { goal, .. } = reproduce::at_a_glance(&abilities, before, &job.options.test);
        let basis = job.project.basis(&groundwork.patch.then(&patch));
        Proven { way, verdict: assess::tally_whole(after, &goal), patch, basis }
    };
    let mended = (!groundwork.patch.changes.is_empty()).then(|| proven(Way::Mend, Patch::default(), &first, &seen));
    let words = match (&groundwork.mends, diagnosis) {
        (Some(mends), Some(next)) => Some(mends.then(next)),
        (mends, next) => mends.clone().or(next),
    };
    let is_green = seen.failed().all(|result| !reproduce::is_wanted(&seen, &job.options.test, &result.id));
    let is_blameless = words.as_ref().is_some_and(|words| matches!(words.kind, Kind::Environment | Kind::OutdatedTest));
    let just_words = Triage { diagnosis: words, ..Triage::default() };
    Ok(match mended {
        _ if !job.follows_diagnosis() || matches!(job.mode, Mode::Locate | Mode::Explain) => (just_words, first),
        Some(mended) if is_green && mended.verdict.outcome == Outcome::Passes => {
            let Reproduction { goal, .. } = reproduce::at_a_glance(&abilities, &first, &job.options.test);
            let verdict = assess::heed_the_command(tester, snapshot, &groundwork.patch, &goal, mended.verdict)?;
            let is_settled = !thorough && verdict.outcome == Outcome::Passes;
            let proven = Some(Proven { patch: groundwork.patch, verdict, ..mended });
            (Triage { proven, is_settled, ..just_words }, first)
        }
        Some(_) if is_green => (Triage::default(), first),
        mended => {
            let update = update.map(|(patch, after)| proven(Way::TestUpdate, patch, &seen, &after));
            let partial = |own: Proven| Proven { verdict: Verdict { outcome: Outcome::Partial, ..own.verdict }, ..own };
            let proven = update.or(mended.filter(|_| groundwork.mends.is_some()).map(partial));
            (Triage { groundwork, proven, is_settled: is_blameless && !thorough, ..just_words }, seen)
        }
    })
}
