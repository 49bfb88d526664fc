//! Finds the change that broke the tests, committed or not, and the least part of it that does.

use super::hunks::{Hunk, hunks};
use super::inquiry::{Findings, Guess, Inquiry, TestOutcome};
use super::sources::{Sources, Splice, Versions};
use crate::code::{File, Language, Patch};
use crate::session::{CommitId, Diagnosis, Kind, Snapshot, Suspect, Way};
use crate::weights::diagnosis::{EACH_GUESS, FIRST_GUESS};
use crate::weights::priors::SMALL_EDIT_WORDS;
use crate::world::{Commit, RunResult};

const MOST_COMMITS: usize = 256;
const MOST_FILES: usize = 100;
/// Hunks that are taken back one at a time, and edits to the guilty ones.
const MOST_HUNKS: usize = 12;
const MOST_MUTATIONS: usize = 24;

pub fn find(inquiry: &mut Inquiry, sources: &Sources) -> RunResult<Findings> {
    let repository = inquiry.repository;
    let snapshot = inquiry.snapshot;
    let commits = repository.commits(MOST_COMMITS);
    let Some(last) = commits.first() else { return Ok(Findings::default()) };
    let uncommitted = since(sources, &last.id, None);
    let all: Vec<Splice> = uncommitted.iter().flat_map(hunks).map(|hunk| hunk.reverted()).collect();
    let is_uncommitted = !all.is_empty()
        && match inquiry.run_tests(snapshot, &sources.with(&all).patch())? {
            // The tests may need what the work has added.
            TestOutcome::Unknown => {
                inquiry.run_tests(&Snapshot::Commit(last.id.clone()), &Patch::default())? == TestOutcome::Passes
            }
            seen => seen == TestOutcome::Passes,
        };
    if is_uncommitted {
        return narrow(inquiry, sources, &uncommitted, None);
    }
    let Some(index) = bisect(inquiry, &commits, !all.is_empty())? else { return Ok(Findings::default()) };
    let changes = since(sources, &commits[index + 1].id, Some(&commits[index].id));
    narrow(inquiry, sources, &changes, Some(&commits[index]))
}

/// The files of code that a change touched, as they were before it and as they are now.
fn since(sources: &Sources, base: &CommitId, to: Option<&CommitId>) -> Vec<Versions> {
    let versions = |path: &String| {
        let old = File::new(path, sources.repository.text_in(base, path)?)?;
        Some(Versions { old, new: File::new(path, sources.text(path)?)? }).filter(|own| !own.new.is_test())
    };
    let paths = sources.repository.changed(base, to);
    paths.iter().filter(|path| Language::of(path).is_some()).take(MOST_FILES).filter_map(versions).collect()
}

/// The commit since which the tests fail, as an index. The steps back double until they pass.
fn bisect(inquiry: &mut Inquiry, commits: &[Commit], is_dirty: bool) -> RunResult<Option<usize>> {
    let repository = inquiry.repository;
    let mut at = |index: usize| inquiry.run_tests(&Snapshot::Commit(commits[index].id.clone()), &Patch::default());
    if commits.len() < 2 || is_dirty && at(0)? != TestOutcome::Fails {
        return Ok(None);
    }
    // A commit that changes only prose cannot be the one, which saves its run.
    let is_prose = |index: usize| {
        let paths = repository.changed(&commits[index + 1].id, Some(&commits[index].id));
        paths.iter().all(|path| [".md", ".rst", ".adoc"].iter().any(|end| path.ends_with(end)))
    };
    let mut bad = 0;
    let mut beyond = commits.len();
    let mut is_good = false;
    let mut stride = 1;
    while beyond - bad > 1 {
        if is_prose(bad) {
            bad += 1;
            continue;
        }
        let next = if beyond == commits.len() { (bad + stride).min(beyond - 1) } else { (bad + beyond) / 2 };
        match at(next)? {
            TestOutcome::Fails | TestOutcome::Helps => (bad, stride) = (next, 2 * stride),
            seen => (beyond, is_good) = (next, seen == TestOutcome::Passes),
        }
    }
    Ok(is_good.then_some(bad))
}

fn holds(suspect: &Suspect, hunk: &Hunk) -> bool {
    suspect.code.file == hunk.versions.new.path && suspect.code.lines().any(|line| hunk.lines.contains(&line))
}

fn narrow(
    inquiry: &mut Inquiry,
    sources: &Sources,
    changes: &[Versions],
    commit: Option<&Commit>,
) -> RunResult<Findings> {
    let suspects = inquiry.suspects;
    let snapshot = inquiry.snapshot;
    let rank = |hunk: &Hunk| suspects.iter().position(|(_, suspect)| holds(suspect, hunk));
    let mut all: Vec<Hunk> = changes.iter().flat_map(hunks).filter(|hunk| hunk.size() > 0).collect();
    all.sort_by_key(|hunk| rank(hunk).unwrap_or(usize::MAX));
    let in_suspects = all.iter().take_while(|hunk| rank(hunk).is_some()).count();
    let to_try: Vec<&Hunk> =
        all.iter().take(if in_suspects == 0 { MOST_HUNKS } else { in_suspects.min(MOST_HUNKS) }).collect();
    let mut guilty = Vec::new();
    for &hunk in &to_try {
        match if to_try.len() == 1 {
            TestOutcome::Passes
        } else {
            inquiry.run_tests(snapshot, &sources.with(&[hunk.reverted()]).patch())?
        } {
            TestOutcome::Passes => {
                guilty = vec![hunk];
                break;
            }
            TestOutcome::Helps => guilty.push(hunk),
            TestOutcome::Unknown | TestOutcome::Fails => {}
        }
    }
    let place = guilty.first().map(|hunk| match hunk.versions.new.function_at(hunk.lines.start) {
        Some(function) => format!(" to {} at {}:{}", function.name, function.file, hunk.lines.start),
        None => format!(" at {}:{}", hunk.versions.new.path, hunk.lines.start),
    });
    let diagnosis = match (commit, place.unwrap_or_default()) {
        (None, at) => {
            Diagnosis::new(Kind::Uncommitted, format!("your uncommitted change{at} breaks tests that pass without it"))
        }
        (Some(Commit { id, subject }), at) => Diagnosis::new(
            Kind::Regression,
            format!("the tests passed until commit {:.7}, \"{subject}\", and its change{at}", id.0),
        ),
    };
    let mut found = Findings { diagnosis: Some(diagnosis), ..Findings::default() };
    let suspected = if guilty.is_empty() { &to_try } else { &guilty };
    let is_suspected = |own: &Suspect| suspected.iter().any(|hunk| holds(own, hunk));
    // A wrong constant that came with the change does no harm once its use is taken back.
    let is_its_data = |own: &Suspect| {
        let mut readers = suspects.iter().filter(|(_, reader)| own.reader() == Some(reader.code.label()));
        readers.any(|(_, reader)| is_suspected(reader)) && all.iter().any(|hunk| holds(own, hunk))
    };
    found.guilty =
        suspects.iter().filter(|(_, own)| is_suspected(own) || is_its_data(own)).map(|(id, _)| *id).collect();

    // A hunk that cannot be taken back alone may be part of code that has moved.
    let others =
        to_try.iter().filter(|hunk| !guilty.iter().any(|own| std::ptr::eq(*own, **hunk)) && !guilty.is_empty());
    let weighted = suspected.iter().map(|hunk| (hunk, 1.0)).chain(others.map(|hunk| (hunk, 0.2)));
    let mut mutations: Vec<(f32, Splice, &Hunk)> = weighted
        .flat_map(|(hunk, share)| {
            hunk.mutations().into_iter().map(move |(weight, mutation)| (share * weight, mutation, *hunk))
        })
        .collect();
    mutations.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (index, (_, mutation, hunk)) in mutations.into_iter().take(MOST_MUTATIONS).enumerate() {
        match inquiry.guess(sources, &mutation, FIRST_GUESS * EACH_GUESS.powi(index as i32)) {
            Some(guess) if hunk.restores(&mutation) => found.guesses.push(Guess { way: Way::Revert, ..guess }),
            Some(guess) => found.guesses.push(guess),
            None if index < 4 => found.offers.push((Way::Mend, sources.with(&[mutation]).patch())),
            None => {}
        }
    }
    if all.iter().map(Hunk::size).sum::<usize>() > SMALL_EDIT_WORDS {
        let is_enough = guilty.len() == 1 && to_try.len() > 1;
        let back: Vec<Splice> =
            if is_enough { vec![guilty[0].reverted()] } else { all.iter().map(Hunk::reverted).collect() };
        found.offers.push((Way::TakeBack, sources.with(&back).patch()));
    }
    Ok(found)
}
