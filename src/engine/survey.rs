//! Reproduces and records a failure, reads the code that it touches, and has `locate` rank that.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use super::job::Job;
use super::takes::Plan;
use crate::code::{File, Language};
use crate::error::refuse;
use crate::locate::{self, Evidence, Named, Place};
use crate::repo::{LARGEST_SOURCE, Project};
use crate::reproduce::{Reproduction, reproduce};
use crate::session::{Baseline, Excerpt, Failure, Snapshot, Suspect};
use crate::trace::Recording;
use crate::world::{Goal, Ran, Tester};

/// Without coverage, this much source is searched for the names that the tests call.
const SEARCHED_BYTES: usize = 48 << 20;

/// Failures whose helpers are looked up.
const MOST_DESCRIBED: usize = 30;

pub struct Survey {
    pub baseline: Baseline,
    pub goal: Goal,
    pub warnings: Vec<String>,
    /// Of the first failure.
    pub recording: Option<Arc<Recording>>,
    /// Best first, and never none.
    pub suspects: Result<Vec<Suspect>>,
}

pub fn survey(tester: &mut dyn Tester, job: &Job, snapshot: &Snapshot) -> Ran<Survey> {
    let Job { project, options, .. } = job;
    let Reproduction { mut baseline, goal, warnings } = reproduce(tester, snapshot, &options.test)?;
    let mut named = Named::default();
    let naming = options.at.iter().try_for_each(|at| name(project, at, &mut named));
    let mut files = read(project, baseline.targets.iter().chain(&baseline.others), &goal, &named);
    let scripts = job.scripts(&baseline.command);
    files.iter_mut().for_each(|file| file.script = scripts.contains(&file.path));
    for failure in baseline.targets.iter_mut().chain(&mut baseline.others) {
        failure.source = locate::find_test(failure, &files);
    }
    for (failure, run) in baseline.targets.iter_mut().zip(&goal.targets).take(MOST_DESCRIBED) {
        failure.helpers = locate::find_helpers(failure, &run.lines, &files);
    }
    baseline.commit = project.head();
    let evidence = Evidence { failures: &baseline.targets, goal: &goal, files: &files, recording: None };
    let first = baseline.targets.first().zip(goal.targets.first()).filter(|_| job.records() && naming.is_ok());
    let record = |(failure, run)| {
        let mut guesses = evidence.candidates();
        guesses.sort_by(|a, b| b.score.total_cmp(&a.score));
        let plan =
            Plan::of_failure(failure, &goal, run, named.regions().chain(guesses.iter().map(|guess| &guess.code)));
        plan.record(tester, job, snapshot)
    };
    let recording = first.map(record).transpose()?;
    let suspects =
        naming.and_then(|()| rank(project, &Evidence { recording: recording.as_deref(), ..evidence }, &named));
    Ok(Survey { baseline, goal, warnings, recording, suspects })
}

pub fn find_test(project: &Project, failure: &Failure) -> Option<Excerpt> {
    locate::find_test(failure, &read(project, [failure].into_iter(), &Goal::default(), &Named::default()))
}

fn rank(project: &Project, evidence: &Evidence, named: &Named) -> Result<Vec<Suspect>> {
    let chosen: Vec<Suspect> = named.regions().map(|region| Suspect::new(region.clone(), 1.0, None)).collect();
    let candidates = if chosen.is_empty() { evidence.candidates() } else { chosen };
    let paths: BTreeSet<&str> = candidates.iter().map(|suspect| suspect.code.file.as_str()).collect();
    let past = project.past(paths.into_iter());
    let mut suspects = evidence.rank(candidates, &past);
    if suspects.is_empty() {
        let hint = format!(
            "name the place with --at FILE:LINE, or if the tests import an installed copy, install it editable; aprt reads {}, and leaves test code alone",
            Language::KNOWN
        );
        return Err(refuse("found no function of the project that the failing tests run", hint));
    }
    suspects.iter_mut().for_each(|suspect| named.point(suspect));
    Ok(suspects)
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
    paths.extend(named.regions().map(|region| &region.file));
    let mut files: Vec<File> = paths.iter().filter_map(|path| project.file(path)).collect();
    if goal.targets.iter().any(|test| test.lines.is_empty()) {
        let others =
            project.sources().into_iter().filter(|path| !paths.contains(path)).filter_map(|path| project.file(&path));
        files.extend(others.scan(0, |size, file| {
            *size += file.text.len();
            (*size <= SEARCHED_BYTES).then_some(file)
        }));
    }
    files
}
