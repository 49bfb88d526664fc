//! Reads the code that a failure touches, and has `locate` rank it.

use std::collections::BTreeSet;

use anyhow::Result;

use super::{Shared, resume};
use crate::code::{File, Function, Language};
use crate::error::refuse;
use crate::locate::{self, Evidence, Place};
use crate::repo::{LARGEST_SOURCE, Project};
use crate::session::{Event, Failure, Outcome, Stop, Suspect, Verdict};
use crate::world::{Goal, Reproduction};

/// Without coverage, this much source is searched for the names that the tests call.
const SEARCHED_BYTES: usize = 48 << 20;

/// Failures whose helpers are looked up.
const MOST_DESCRIBED: usize = 30;

/// Puts the failures and the suspects on the board. Returns None if there is nothing to repair.
pub fn survey(shared: &Shared, Reproduction { mut baseline, goal, warnings }: Reproduction) -> Result<Option<Goal>> {
    let Shared { board, job, .. } = shared;
    warnings.into_iter().for_each(|text| board.emit(Event::Warned { text }));
    let places = job.options.at.iter().map(|at| place(&job.project, at)).collect::<Result<Vec<_>>>()?;
    let mut files =
        read(&job.project, &baseline.targets.iter().chain(&baseline.others).collect::<Vec<_>>(), &goal, &places);
    for word in baseline.command.iter().filter_map(|word| {
        job.project.relative(&dunce::canonicalize(job.project.root.join(&job.project.folder).join(word)).ok()?)
    }) {
        files.iter_mut().filter(|file| file.path == word).for_each(|file| file.script = true);
    }
    for failure in baseline.targets.iter_mut().chain(&mut baseline.others) {
        failure.source = locate::find_test(failure, &files);
    }
    for (failure, run) in baseline.targets.iter_mut().zip(&goal.targets).take(MOST_DESCRIBED) {
        failure.helpers = locate::find_helpers(failure, &run.lines, &files);
    }
    let failures = baseline.targets.clone();
    board.emit(Event::Reproduced { baseline });
    if failures.is_empty() {
        board.emit(Event::Stopped { why: Stop::Green });
        return Ok(None);
    }
    if !board.session().suspects.is_empty() {
        resume::take_up(shared);
        return Ok(Some(goal));
    }

    let evidence = Evidence { failures: &failures, goal: &goal, files: &files };
    let chosen = places.iter().flat_map(|(_, functions)| functions).map(|function| (function.clone(), 1.0, ""));
    let candidates = if places.is_empty() { evidence.candidates() } else { chosen.collect() };
    let paths: BTreeSet<&str> = candidates.iter().map(|(function, ..)| function.file.as_str()).collect();
    let past = job.project.past(paths.into_iter());
    let mut suspects = evidence.rank(candidates, &past);
    if suspects.is_empty() {
        let hint = format!(
            "name the place with --at FILE:LINE, or if the tests import an installed copy, install it editable; aprt reads {}, and leaves test code alone",
            Language::KNOWN
        );
        return Err(refuse("found no function of the project that the failing tests run", hint));
    }
    for suspect in suspects.iter_mut().filter(|_| !places.is_empty()) {
        point(suspect, &places);
    }
    suspects.into_iter().for_each(|suspect| board.emit(Event::Suspected { suspect: Box::new(suspect) }));
    Ok(Some(goal))
}

type Found<'a> = (Place<'a>, Vec<Function>);

/// The path may be relative to the starting folder, or to the root as aprt prints it.
fn place<'a>(project: &Project, at: &'a str) -> Result<Found<'a>> {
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
    let functions = place.functions(
        &project.file(&path).ok_or_else(|| refuse(format!("--at {at}: cannot read {path} as source code"), hint))?,
    )?;
    Ok((place, functions))
}

/// A line that the user names is the hottest of its function.
fn point(suspect: &mut Suspect, places: &[Found]) {
    let lines = places
        .iter()
        .filter(|(_, functions)| functions.contains(&suspect.function))
        .filter_map(|(place, _)| place.line());
    let lines: Vec<u32> = lines.filter(|&line| line != suspect.function.line).collect();
    if !lines.is_empty() {
        suspect.pointed = Some((lines[0] - suspect.function.line) as usize).filter(|_| lines.len() == 1);
        let before = |index: usize| suspect.heat.get(index).copied().unwrap_or(1.0);
        suspect.heat = suspect
            .function
            .lines()
            .enumerate()
            .map(|(index, line)| if lines.contains(&line) { 1.0 } else { 0.5 * before(index) })
            .collect();
    }
    suspect.reason = ["named with --at", &suspect.reason].join("; ").trim_end_matches("; ").into();
}

fn read(project: &Project, failures: &[&Failure], goal: &Goal, places: &[Found]) -> Vec<File> {
    let frames =
        failures.iter().flat_map(|failure| failure.frames.iter().chain(&failure.place)).map(|frame| &frame.file);
    let named = places.iter().flat_map(|(_, functions)| functions).map(|function| &function.file);
    let paths: BTreeSet<&String> =
        goal.targets.iter().flat_map(|test| test.lines.keys()).chain(frames).chain(named).collect();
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

/// Adds the test's source to a failure that a later prompt may show: what remains after a partial
/// fix, and a target that now fails at another line.
pub fn describe(shared: &Shared, verdict: &mut Verdict) {
    let Some(failure) = &mut verdict.failure else { return };
    if verdict.outcome == Outcome::Partial {
        failure.source = locate::find_test(failure, &read(&shared.job.project, &[failure], &Goal::default(), &[]));
    } else {
        let session = shared.board.session();
        let before = session.targets().iter().find(|target| target.id == failure.id && target.frames != failure.frames);
        failure.source = before.and_then(|target| target.source.clone());
    }
}
