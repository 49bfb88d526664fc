//! The diagnoses that take runs of the failing tests: after which test they fail, since which commit,
//! through which part of a change, or through which piece of data.

use std::ops::Range;

use super::hunks::{Hunk, hunks};
use super::sources::{Sources, Splice, Versions};
use super::{data, order};
use crate::code::{File, Language, Patch, differing};
use crate::session::{CommitId, Diagnosis, Failure, Kind, Reason, Snapshot, Suspect, Way};
use crate::weights::priors::SLIP_WORDS;
use crate::world::{Commit, Goal, Observation, Probe, Ran, Repository, RunError, State, Tester};

/// Failing tests in each run.
const MOST_TESTS: usize = 6;
const MOST_COMMITS: usize = 256;
const MOST_SLIPS: usize = 40;
const MOST_VALUES: usize = 16;
/// Of the edits to data, those that cost more are left to the search.
const DEAREST_VALUE: u32 = 4;

pub struct Inquiry<'a> {
    pub repository: &'a dyn Repository,
    pub tester: &'a mut dyn Tester,
    pub snapshot: &'a Snapshot,
    pub goal: &'a Goal,
    pub failures: &'a [Failure],
    /// Best first.
    pub suspects: &'a [Suspect],
    /// Once this is false, no more tests are run.
    pub has_time: &'a dyn Fn() -> bool,
}

#[derive(Default)]
pub struct Findings {
    pub diagnosis: Option<Diagnosis>,
    /// Patches with which some of the failing tests pass, for the judge.
    pub offers: Vec<(Way, Patch)>,
    /// The changed lines that break the tests.
    pub places: Vec<(String, Range<u32>)>,
    /// The code is not at fault.
    pub is_settled: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Seen {
    Passes,
    /// Some of them pass.
    Helps,
    Fails,
    /// They did not run.
    Unknown,
}

impl Inquiry<'_> {
    pub fn investigate(mut self) -> Ran<Findings> {
        let sources = Sources::new(self.repository);
        if let Some((target, before)) = self.goal.leading_up.split_last() {
            return self.order(&sources, target, before);
        }
        let found = self.change(&sources)?;
        if found.offers.iter().any(|(way, _)| *way == Way::Mend) {
            return Ok(found);
        }
        let data = self.data(&sources)?;
        Ok(Findings {
            diagnosis: found.diagnosis.or(data.diagnosis),
            offers: [data.offers, found.offers].concat(),
            ..found
        })
    }

    fn run(&mut self, snapshot: &Snapshot, patch: &Patch, only: Option<Vec<String>>) -> Ran<Option<Observation>> {
        if !(self.has_time)() {
            return Ok(None);
        }
        let abilities = self.tester.abilities();
        let timeout = self.goal.seconds.map_or(3.0, |seconds| 2.0 + 3.0 * seconds).max(abilities.least_timeout);
        match self.tester.run(snapshot, patch, &Probe { only, timeout, ..Probe::default() }) {
            Ok(seen) => Ok(Some(seen)),
            Err(RunError::Moved) => Err(RunError::Moved),
            Err(RunError::Conflict(_) | RunError::Failed(_)) => Ok(None),
        }
    }

    /// What becomes of the failing tests.
    fn see(&mut self, snapshot: &Snapshot, patch: &Patch) -> Ran<Seen> {
        let ids: Vec<String> = self.failures.iter().take(MOST_TESTS).map(|failure| failure.id.clone()).collect();
        let Some(seen) = self.run(snapshot, patch, self.goal.selectable.then(|| ids.clone()))? else {
            return Ok(Seen::Unknown);
        };
        let passed = ids
            .iter()
            .filter(|id| {
                seen.passed().any(|result| result.id == **id) || seen.built.contains(id) && seen.failed().count() == 0
            })
            .count();
        let has_failed =
            seen.failed().any(|result| ids.contains(&result.id) && !matches!(result.state, State::Unbuilt(_)));
        Ok(match (passed, has_failed) {
            (0, false) => Seen::Unknown,
            (0, true) => Seen::Fails,
            (_, true) => Seen::Helps,
            (_, false) => Seen::Passes,
        })
    }

    fn with(&mut self, sources: &Sources, splices: &[Splice]) -> Ran<Seen> {
        self.see(self.snapshot, &sources.with(splices).patch())
    }

    fn order(&mut self, sources: &Sources, target: &String, before: &[String]) -> Ran<Findings> {
        let polluter = order::polluter(before, &mut |tests| {
            let seen =
                self.run(self.snapshot, &Patch::default(), Some([tests, std::slice::from_ref(target)].concat()))?;
            Ok(seen.map(|seen| seen.failed().any(|result| result.id == *target)))
        })?;
        let is_settled = polluter.is_some_and(|test| order::meddles(sources, test));
        let text = match polluter {
            Some(test) if is_settled => {
                format!("{target} passes by itself, and fails after {test}, which leaves shared state changed")
            }
            Some(test) => format!("{target} passes by itself, and fails after {test}"),
            None => format!("{target} passes by itself, and fails after other tests"),
        };
        Ok(Findings { diagnosis: Some(Diagnosis::new(Kind::Order, text)), is_settled, ..Findings::default() })
    }

    /// The files of code that differ from a commit, as they were in it and as they are.
    fn since(&self, sources: &Sources, base: &CommitId, mut paths: Vec<String>) -> Vec<Versions> {
        paths.retain(|path| Language::of(path).is_some());
        let versions = |path: &String| {
            let old = File::new(path, self.repository.text_in(base, path)?)?;
            Some(Versions { old, new: File::new(path, sources.text(path)?)? }).filter(|own| !own.new.is_test())
        };
        paths.iter().take(100).filter_map(versions).collect()
    }

    fn change(&mut self, sources: &Sources) -> Ran<Findings> {
        let commits = self.repository.commits(MOST_COMMITS);
        let Some(last) = commits.first() else { return Ok(Findings::default()) };
        let work = self.since(sources, &last.id, self.repository.changed(&last.id, None));
        let all: Vec<Splice> = work.iter().flat_map(hunks).map(|hunk| hunk.taken_back()).collect();
        let is_work = !all.is_empty()
            && match self.with(sources, &all)? {
                // The tests may need what the work has added.
                Seen::Unknown => self.see(&Snapshot::Commit(last.id.clone()), &Patch::default())? == Seen::Passes,
                seen => seen == Seen::Passes,
            };
        if is_work {
            return self.narrow(sources, &work, None);
        }
        let Some(index) = self.bisect(&commits, !all.is_empty())? else { return Ok(Findings::default()) };
        let (guilty, base) = (&commits[index], &commits[index + 1].id);
        let changes = self.since(sources, base, self.repository.changed(base, Some(&guilty.id)));
        self.narrow(sources, &changes, Some(guilty))
    }

    /// The commit since which the tests fail, as an index. The steps back double until they pass.
    fn bisect(&mut self, commits: &[Commit], is_dirty: bool) -> Ran<Option<usize>> {
        let mut at = |index: usize| self.see(&Snapshot::Commit(commits[index].id.clone()), &Patch::default());
        if commits.len() < 2 || is_dirty && at(0)? != Seen::Fails {
            return Ok(None);
        }
        let (mut bad, mut beyond, mut is_good) = (0, commits.len(), false);
        while beyond - bad > 1 {
            let next = if beyond == commits.len() { (2 * bad + 1).min(beyond - 1) } else { (bad + beyond) / 2 };
            match at(next)? {
                Seen::Fails | Seen::Helps => bad = next,
                seen => (beyond, is_good) = (next, seen == Seen::Passes),
            }
        }
        Ok(is_good.then_some(bad))
    }

    /// The least part of a change that breaks the tests.
    fn narrow<'c>(&mut self, sources: &Sources, changes: &'c [Versions], commit: Option<&Commit>) -> Ran<Findings> {
        let mut all: Vec<Hunk> = changes.iter().flat_map(hunks).filter(|hunk| hunk.size() > 0).collect();
        let holds = |suspect: &Suspect, hunk: &Hunk| {
            suspect.code.file == hunk.versions.new.path && suspect.code.lines().any(|line| hunk.lines.contains(&line))
        };
        all.sort_by_key(|hunk| self.suspects.iter().position(|suspect| holds(suspect, hunk)).unwrap_or(usize::MAX));
        let whole: Vec<Splice> = all.iter().map(Hunk::taken_back).collect();
        // Those that break the tests by themselves, or that cannot be taken back alone.
        let (mut guilty, mut open) = (Vec::new(), Vec::new());
        for hunk in all.iter().take(12) {
            match if all.len() == 1 { Seen::Passes } else { self.with(sources, &[hunk.taken_back()])? } {
                Seen::Passes => {
                    guilty = vec![hunk];
                    break;
                }
                Seen::Helps => guilty.push(hunk),
                Seen::Unknown | Seen::Fails => {
                    open.extend(self.suspects.iter().any(|suspect| holds(suspect, hunk)).then_some(hunk))
                }
            }
        }
        let (is_known, suspected) = (!guilty.is_empty(), if guilty.is_empty() { open } else { guilty });
        let (mut offers, mut place) =
            (Vec::new(), suspected.first().filter(|_| is_known).map(|hunk| (hunk.versions, hunk.lines.start)));
        let is_all_of_it =
            commit.is_none() && all.iter().map(Hunk::size).sum::<usize>() <= SLIP_WORDS && all.len() == 1;
        let spanning = |own: Vec<Hunk<'c>>| Some(own.first()?.through(own.last()?)).filter(|_| own.len() > 1);
        let spans: Vec<Hunk> = changes.iter().map(hunks).filter_map(spanning).collect();
        let mut tried = Vec::new();
        for (hunk, slip) in
            suspected.iter().copied().chain(&spans).flat_map(|hunk| hunk.slips().into_iter().map(move |slip| (hunk, slip))).take(MOST_SLIPS)
        {
            let is_new = !tried.contains(&slip);
 tried.push(slip.clone());
 if is_new && !is_all_of_it && self.with(sources, std::slice::from_ref(&slip))? == Seen::Passes {
                let changed =
                    slip.range.start + differing(&hunk.versions.new.text[slip.range.clone()], &slip.text).0.start;
                place = Some((hunk.versions, hunk.versions.new.line_of(changed)));
                offers.push((Way::Mend, sources.with(&[slip]).patch()));
                break;
            }
        }
        if offers.is_empty() && !is_all_of_it {
            let least: Vec<Splice> = suspected.iter().map(|hunk| hunk.taken_back()).collect();
            offers.push((Way::TakeBack, sources.with(if is_known { &least } else { &whole }).patch()));
        }
        let at = place.map(|(Versions { new, .. }, line)| match new.function_at(line) {
            Some(function) => format!(" to {} at {}:{line}", function.name, new.path),
            None => format!(" at {}:{line}", new.path),
        });
        let diagnosis = match (commit, at.unwrap_or_default()) {
            (None, at) => Diagnosis::new(
                Kind::Uncommitted,
                format!("your uncommitted change{at} breaks tests that pass without it"),
            ),
            (Some(Commit { id, subject }), at) => Diagnosis::new(
                Kind::Regression,
                format!("the tests passed until commit {:.7}, \"{subject}\", and its change{at}", id.0),
            ),
        };
        let places = suspected.iter().map(|hunk| (hunk.versions.new.path.clone(), hunk.lines.clone())).collect();
        Ok(Findings { diagnosis: Some(diagnosis), offers, places, is_settled: false })
    }

    fn data(&mut self, sources: &Sources) -> Ran<Findings> {
        let is_data =
            |suspect: &&Suspect| suspect.reasons.0.iter().any(|reason| matches!(reason, Reason::ReadBy { .. }));
        let mut edits = Vec::new();
        for (rank, Suspect { code, .. }) in self.suspects.iter().filter(is_data).enumerate() {
            let Some(file) = sources.file(&code.file) else { continue };
            let bytes = file.start_of(code.line)..file.start_of(code.lines().end);
            let name =
                file.definitions().find(|own| bytes.contains(&own.at)).map(|own| own.name.clone()).unwrap_or_default();
            let own = data::edits(&file, &bytes, self.failures).into_iter().filter(|(cost, _)| *cost <= DEAREST_VALUE);
            edits.extend(own.map(|(cost, splice)| ((cost, rank), splice, name.clone(), file.clone())));
        }
        edits.sort_by_key(|(order, ..)| *order);
        let (mut found, mut tried) = (Findings::default(), Vec::new());
        for ((cost, _), splice, name, file) in edits {
            if tried.contains(&splice) || tried.len() >= MOST_VALUES {
                continue;
            }
            tried.push(splice.clone());
            let seen = self.with(sources, std::slice::from_ref(&splice))?;
            // A value that mends only some of the tests may do so by chance, unless they name it.
            if seen == Seen::Passes || seen == Seen::Helps && cost <= 1 {
                let (old, line) = (&file.text[splice.range.clone()], file.line_of(splice.range.start));
                let text = format!("{name} has {old} at {}:{line}, where the tests need {}", file.path, splice.text);
                found.diagnosis = Some(Diagnosis::new(Kind::WrongData, text));
                found.offers.push((Way::Mend, sources.with(&[splice]).patch()));
                break;
            }
        }
        Ok(found)
    }
}
