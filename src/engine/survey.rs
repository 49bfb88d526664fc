//! Reproduces and records a failure, reads the code that it touches, and has `locate` rank that.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use super::job::{Job, Mode};
use super::rebased::Rebased;
use super::recording_plan::Plan;
use super::suspects::{candidates, rank, read_the_rest, unseen};
use super::triage::{Triage, triage};
use crate::code::{File, Language, Patch, is_stub};
use crate::error::refuse;
use crate::locate::{self, Named, Place, Ranker};
use crate::repo::{LARGEST_SOURCE, Project};
use crate::reproduce::{Reproduction, at_a_glance, outside_targets, reproduce};
use crate::session::{Baseline, Excerpt, Failure, Kind, Reason, Snapshot, Suspect};
use crate::trace::Recording;
use crate::world::{Goal, Probe, RunResult, Tester};

/// Failures whose helpers are looked up.
const MOST_DESCRIBED: usize = 30;

pub struct Survey {
    pub triage: Triage,
    pub baseline: Baseline,
    pub goal: Goal,
    pub warnings: Vec<String>,
    /// Of the first failure.
    pub recording: Option<Arc<Recording>>,
    /// Best first, and none only if the triage has settled it.
    pub suspects: Result<Vec<Suspect>>,
    /// Which tests pass is known from a `KeptRun`.
    pub is_recalled: bool,
}

/// `thorough` asks for suspects even if the diagnosis needs none.
pub fn survey(tester: &mut dyn Tester, job: &Job, snapshot: &Snapshot, thorough: bool) -> RunResult<Survey> {
    let (mut triage, seen) = triage(tester, job, snapshot, thorough)?;
    let base_patch = &triage.base_patch.patch.clone();
    let job = &job.on(&triage.base_patch.patch);
    let tester = &mut Rebased::on_patch(tester, job, base_patch);
    let Job { project, options, .. } = job;
    let Reproduction { mut baseline, mut goal, mut warnings, flakiness } = match triage.is_settled {
        true => at_a_glance(tester.abilities(), &seen, &options.test),
        false => reproduce(tester, snapshot, &seen, &options.test)?,
    };
    if triage.is_settled || flakiness.is_some() {
        baseline.targets.iter_mut().take(1).for_each(|failure| failure.source = find_test(project, failure));
        triage.diagnosis = flakiness.or(triage.diagnosis);
        return Ok(Survey {
            triage,
            baseline,
            goal,
            warnings,
            recording: None,
            suspects: Ok(Vec::new()),
            is_recalled: false,
        });
    }
    if baseline.targets.is_empty() {
        let recording = passing_run(tester, job, snapshot, &goal, &mut warnings)?;
        return Ok(Survey {
            triage,
            baseline,
            goal,
            warnings,
            recording,
            suspects: Ok(Vec::new()),
            is_recalled: false,
        });
    }
    goal.outside = outside_targets(tester, snapshot, &seen, &goal)?;
    locate(tester, job, snapshot, triage, Reproduction { baseline, goal, warnings, flakiness: None })
}

/// Records the first failure, and ranks the suspects.
pub fn locate(
    tester: &mut dyn Tester,
    job: &Job,
    snapshot: &Snapshot,
    triage: Triage,
    Reproduction { mut baseline, goal, mut warnings, .. }: Reproduction,
) -> RunResult<Survey> {
    let Job { project, options, .. } = job;
    let mut named = Named::default();
    let naming = options.at.iter().try_for_each(|at| name(project, at, &mut named));
    let mut files = read(project, baseline.targets.iter().chain(&baseline.others), &goal, &named);
    let scripts = job.checking_scripts(tester.abilities(), baseline.targets.first());
    files.iter_mut().for_each(|file| file.script = scripts.contains(&file.path));
    for failure in baseline.targets.iter_mut().chain(&mut baseline.others) {
        failure.source = locate::find_test(failure, &files);
    }
    for (failure, run) in baseline.targets.iter_mut().zip(&goal.targets).take(MOST_DESCRIBED) {
        failure.helpers = locate::find_helpers(failure, &run.lines, &files);
    }
    baseline.targets.iter().chain(&baseline.others).for_each(Failure::learn_secrets);
    baseline.commit = project.head();
    let is_free = named.regions().next().is_none();
    let unseen =
        if is_free { unseen(project, &baseline.targets, &goal, &mut files, &mut warnings) } else { Vec::new() };
    let ranker = Ranker { failures: &baseline.targets, goal: &goal, files: &files, recording: None };
    let first = baseline.targets.first().zip(goal.targets.first()).filter(|_| job.records() && naming.is_ok());
    let record = |(failure, run)| {
        let mut guesses = candidates(project, &ranker, &unseen);
        guesses.sort_by(|a, b| b.score.total_cmp(&a.score));
        let plan =
            Plan::of_failure(failure, &goal, run, named.regions().chain(guesses.iter().map(|guess| &guess.code)));
        plan.record(tester, job, snapshot)
    };
    let recording = first.map(record).transpose()?;
    let mut suspects =
        naming.and_then(|()| rank(job, &Ranker { recording: recording.as_deref(), ..ranker }, &named, &unseen));
    let is_unwritten = triage.diagnosis.as_ref().is_some_and(|diagnosis| diagnosis.kind == Kind::MissingCode)
        || triage.base_patch.patch.edits().any(|edit| edit.text.lines().any(is_stub));
    if let (true, Ok(ranked)) = (is_unwritten && job.follows_diagnosis(), &mut suspects) {
        keep_stubs(ranked);
    }
    suspects.iter().flatten().for_each(|suspect| crate::secrets::learn_from(&suspect.code.text));
    Ok(Survey { triage, baseline, goal, warnings, recording, suspects, is_recalled: false })
}

/// The recording of a command that succeeds, or of the passing test that the user has named.
fn passing_run(
    tester: &mut dyn Tester,
    job: &Job,
    snapshot: &Snapshot,
    goal: &Goal,
    warnings: &mut Vec<String>,
) -> RunResult<Option<Arc<Recording>>> {
    let abilities = tester.abilities().clone();
    let patterns = &job.options.test;
    let is_whole = abilities.is_program || !abilities.selects_tests() && job.mode == Mode::Explain;
    if !job.shows_passes() || patterns.is_empty() && !is_whole {
        return Ok(None);
    }
    let named = goal.passing.iter().filter(|test| is_whole || patterns.iter().any(|own| test.id.contains(own)));
    let Some(mut test) = named.min_by_key(|test| !patterns.iter().any(|own| test.id.ends_with(own))).cloned() else {
        warnings.push("--test matches no test".into());
        return Ok(None);
    };
    let mut source = None;
    if abilities.selects_tests() {
        let only = Some(vec![test.id.clone()]);
        let probe = Probe {
            only,
            coverage: true,
            outside: true,
            baseline: true,
            timeout: abilities.timeout,
            ..Probe::default()
        };
        let seen = tester.run(snapshot, &Patch::default(), &probe)?;
        if seen.failed().any(|result| result.id == test.id) {
            warnings.push(format!("{} passes only after other tests, and is recorded by itself", test.id));
        }
        let own = seen.results.into_iter().find(|result| result.id == test.id && !result.lines.is_empty());
        test.lines = own.map_or(seen.lines.into(), |result| result.lines);
        // Not every runner's coverage has the tests' own files.
        let mut files = Vec::new();
        read_the_rest(&job.project, &mut files);
        files.sort_by_key(|file| !test.id.contains(&file.path));
        source = locate::find_test(&Failure { id: test.id.clone(), ..Failure::default() }, &files);
    }
    Plan::of_pass(goal, &test, source).record(tester, job, snapshot).map(Some)
}

/// The callers of code that is still to be written are left alone.
fn keep_stubs(suspects: &mut Vec<Suspect>) {
    let stub = |suspect: &Suspect| suspect.code.text.lines().position(is_stub);
    if suspects.iter().any(|suspect| stub(suspect).is_some()) {
        suspects.retain(|suspect| stub(suspect).is_some());
        for suspect in suspects {
            let body = suspect.code.language().map_or(0, |language| language.syntax(&suspect.code.text).body);
            let is_all = suspect.code.text[body..].lines().next().is_some_and(is_stub);
            suspect.pointed = stub(suspect).filter(|_| !is_all);
            suspect.reasons.0.insert(0, Reason::Unwritten);
        }
    }
}

pub fn find_test(project: &Project, failure: &Failure) -> Option<Excerpt> {
    locate::find_test(failure, &read(project, [failure].into_iter(), &Goal::default(), &Named::default()))
}

/// The path may be relative to the starting folder, or to the root as aprt prints it.
fn name(project: &Project, at: &str, named: &mut Named) -> Result<()> {
    let place = Place::parse(at);
    let real = [project.root.join(&project.folder), project.root.clone()]
        .iter()
        .find_map(|base| dunce::canonicalize(base.join(place.path)).ok());
    let Some(path) = real.and_then(|path| project.relative(&path)) else {
        return Err(refuse(
            format!("--at {at}: there is no file {} in this project", place.path),
            "give --at FILE:LINE or --at FILE::function",
        ));
    };
    let hint = format!("aprt repairs {} files of up to {} MB", Language::KNOWN, LARGEST_SOURCE >> 20);
    let file =
        project.file(&path).ok_or_else(|| refuse(format!("--at {at}: cannot read {path} as source code"), hint))?;
    named.add(&place, &file)
}

fn read<'a>(project: &Project, failures: impl Iterator<Item = &'a Failure>, goal: &Goal, named: &Named) -> Vec<File> {
    let frames = failures.flat_map(|failure| failure.frames.iter().chain(&failure.place));
    let mut paths: BTreeSet<&String> = goal.targets.iter().flat_map(|test| test.lines.keys()).collect();
    frames.for_each(|frame| _ = paths.insert(&frame.file));
    paths.extend(goal.earlier.keys());
    paths.extend(named.regions().map(|region| &region.file));
    let mut files: Vec<File> = paths.iter().filter_map(|path| project.file(path)).collect();
    if goal.targets.iter().any(|test| test.lines.is_empty()) {
        read_the_rest(project, &mut files);
    }
    files
}
