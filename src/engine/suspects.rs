//! Gathers the code that may be at fault, with the files that it takes to rank it.

use std::collections::BTreeSet;

use anyhow::Result;

use super::job::Job;
use crate::code::{File, Language, identifiers};
use crate::error::refuse;
use crate::locate::{self, Named, Ranker};
use crate::repo::Project;
use crate::session::{Failure, Suspect};
use crate::world::{Goal, Repository};

/// Without coverage, this much source is searched for the names that the tests call.
const SEARCHED_BYTES: usize = 48 << 20;

/// Files that are searched for data.
const MOST_SEARCHED: usize = 3_000;

/// Suspects by name, with their files added, if the code that the tests run is not seen, or is generated.
pub fn unseen(
    project: &Project,
    failures: &[Failure],
    goal: &Goal,
    files: &mut Vec<File>,
    warnings: &mut Vec<String>,
) -> Vec<Suspect> {
    let mut seen = Ranker { failures, goal, files, recording: None }.candidates();
    let paths = generated(project, seen.iter());
    let generated: Vec<Suspect> = seen.extract_if(.., |suspect| paths.contains(&suspect.code.file)).collect();
    if !seen.is_empty() && generated.is_empty() && !locate::starts_a_process(failures) {
        return Vec::new();
    }
    if let (Some(path), true) = (paths.first(), seen.is_empty()) {
        warnings.push(format!("{path} is generated, so aprt patches its source; the test command must regenerate it"));
    }
    read_the_rest(project, files);
    let changed = project.head().map(|head| project.changed(&head, None)).unwrap_or_default();
    Ranker { failures, goal, files, recording: None }.unseen(&generated, &changed)
}

fn generated<'a>(project: &Project, suspects: impl Iterator<Item = &'a Suspect>) -> BTreeSet<String> {
    let mut paths: BTreeSet<String> = suspects.map(|suspect| suspect.code.file.clone()).collect();
    paths.retain(|path| project.is_generated(path));
    paths
}

pub fn candidates(project: &Project, ranker: &Ranker, unseen: &[Suspect]) -> Vec<Suspect> {
    let mut all = ranker.candidates();
    let is_new = |other: &&Suspect| !all.iter().any(|known| known.code.overlaps(&other.code));
    all.extend(Vec::from_iter(unseen.iter().filter(is_new).cloned()));
    without_generated(project, all)
}

fn without_generated(project: &Project, mut suspects: Vec<Suspect>) -> Vec<Suspect> {
    let paths = generated(project, suspects.iter());
    suspects.retain(|suspect| !paths.contains(&suspect.code.file));
    suspects
}

pub fn rank(job: &Job, ranker: &Ranker, named: &Named, unseen: &[Suspect]) -> Result<Vec<Suspect>> {
    let project = &job.project;
    let chosen: Vec<Suspect> = named.regions().map(|region| Suspect::new(region.clone(), 1.0, None)).collect();
    let candidates = if chosen.is_empty() { candidates(project, ranker, unseen) } else { chosen };
    let paths: BTreeSet<&str> = candidates.iter().map(|suspect| suspect.code.file.as_str()).collect();
    let past = project.past(paths.into_iter());
    let mut suspects = ranker.rank(candidates, &past);
    if job.diagnoses() && named.regions().next().is_none() {
        suspects.extend(without_generated(project, data(project, ranker, &suspects)));
        suspects.sort_by(|a, b| b.score.total_cmp(&a.score));
    }
    if suspects.is_empty() {
        let hint = format!(
            "name the place with --at FILE:LINE; aprt reads {}, and leaves tests and generated files alone",
            Language::KNOWN
        );
        return Err(refuse("found no function in the project that could be at fault", hint));
    }
    suspects.iter_mut().for_each(|suspect| named.point(suspect));
    Ok(suspects)
}

/// Data may be defined in a file of which no line runs.
fn data(project: &Project, ranker: &Ranker, suspects: &[Suspect]) -> Vec<Suspect> {
    let tests = ranker.failures.iter().take(3).filter_map(|failure| Some(&failure.source.as_ref()?.text));
    let code = suspects.iter().take(locate::MOST_READERS).map(|suspect| &suspect.code.text).chain(tests);
    let is_constant = |word: &&str| word.len() > 2 && word.contains(char::is_uppercase);
    let mut constants: BTreeSet<&str> = code.clone().flat_map(|text| identifiers(text)).filter(is_constant).collect();
    // An attribute may have its value in a base class.
    let members = code.flat_map(|text| ["self.", "cls.", "this."].into_iter().flat_map(|own| text.split(own).skip(1)));
    constants.extend(members.filter_map(|rest| identifiers(rest).next()));
    let unread = project.sources().into_iter().filter(|path| ranker.files.iter().all(|file| file.path != *path));
    let assigns = |line: &str| {
        line.contains(['=', '#'])
            && !line.starts_with("        ")
            && identifiers(line.split('=').next().unwrap_or_default()).any(|word| constants.contains(word))
    };
    let others: Vec<File> = unread
        .take(MOST_SEARCHED)
        .filter_map(|path| project.file(&path))
        .filter(|file| file.text.lines().any(assigns))
        .take(20)
        .collect();
    let holds_a_suspect = |file: &&File| {
        suspects.iter().take(locate::MOST_READERS).any(|suspect| suspect.code.file == file.path)
            || file.text.lines().any(assigns)
    };
    ranker.data(suspects, &ranker.files.iter().filter(holds_a_suspect).take(40).chain(&others).collect::<Vec<_>>())
}

pub fn read_the_rest(project: &Project, files: &mut Vec<File>) {
    let known: BTreeSet<String> = files.iter().map(|file| file.path.clone()).collect();
    let others =
        project.sources().into_iter().filter(|path| !known.contains(path)).filter_map(|path| project.file(&path));
    files.extend(others.scan(0, |size, file| {
        *size += file.text.len();
        (*size <= SEARCHED_BYTES).then_some(file)
    }));
}
