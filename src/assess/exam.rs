//! A patch that has passed, as the further runs that assess it see it.

use crate::trace::shorten;
use std::ops::Range;
use std::sync::Arc;
use std::time::Instant;

use super::judge::Judge;
use super::trial::{Reach, Trial};
use crate::code::{Change, Edit, File, FileDiff, Function, Language, Patch, Region, differences, words};
use crate::record::{Replay, add_calls, hooks};
use crate::session::{Failure, Outcome, Snapshot};
use crate::trace::{Behaviour, Recording};
use crate::world::{Goal, Repository, RunError, RunResult, TestRun, Tester};

/// Failing tests whose calls are replayed.
const MOST_TARGETS: usize = 6;
const CODE_LETTERS: usize = 50;

/// Some code before a patch and after it, each at its own line.
#[derive(Clone)]
pub struct Changed {
    pub language: &'static Language,
    pub old: Region,
    pub new: Region,
}

impl Changed {
    /// For a patch whose edits are of whole functions or suspects.
    pub fn of_edits(patch: &Patch) -> Vec<Changed> {
        let changed = |Edit { region, text }: &Edit| {
            let new =
                Region { line: patch.line_after(&region.file, region.line), text: text.clone(), ..region.clone() };
            Some(Changed { language: region.language()?, old: region.clone(), new })
        };
        patch.edits().filter_map(changed).collect()
    }

    /// The functions of the code that differ between two versions of a file.
    pub fn of_files(old: &File, new: &File) -> Vec<Changed> {
        let changed = |region: Region| {
            let before = old.namesake(&region).filter(|before| before.text != region.text && !before.test)?;
            Some(Changed { language: new.language, old: before.region(), new: region })
        };
        new.functions().iter().map(Function::region).filter_map(changed).collect()
    }

    /// The bytes of the new text that are new. Where code was only removed, they are none.
    pub(super) fn written(&self) -> Vec<Range<usize>> {
        let (old, new) = (&self.old.text, &self.new.text);
        let all = differences(words(old), words(new)).into_iter();
        let is_code = |text: &str| !text.trim().is_empty();
        all.filter(|one| is_code(&old[one.old.clone()]) || is_code(&new[one.new.clone()])).map(|one| one.new).collect()
    }

    /// Whether another text for it parses, and is neither the old code nor the new.
    pub(super) fn is_other(&self, text: &str) -> bool {
        let [old, new, other] = [&*self.old.text, &self.new.text, text].map(|text| self.language.syntax(text));
        other.errors <= new.errors && ![old.fingerprint, new.fingerprint].contains(&other.fingerprint)
    }
}

/// What is to be examined.
pub struct Subject {
    pub patch: Patch,
    /// A draft's own change is the last.
    pub changed: Vec<Changed>,
    /// The function through which the failing test enters the code. Patches to different functions are compared by it.
    pub entry: Option<Region>,
    pub failures: Vec<Failure>,
    pub file_diffs: Vec<FileDiff>,
    /// A test was red before the patch, so there is something to get round. One that brings its own test has no need to.
    pub was_red: bool,
}

pub struct Exam<'a> {
    pub subject: &'a Subject,
    pub tester: &'a mut dyn Tester,
    pub judge: &'a mut Judge,
    pub snapshot: &'a Snapshot,
    pub goal: &'a Goal,
    /// The project without the patch.
    pub files: &'a dyn Repository,
    pub record: &'a Recorder<'a>,
    /// None in a run that is to be repeatable.
    pub start: Option<Instant>,
}

/// Records some functions, as a patch leaves them, in some tests.
pub type Recorder<'a> = dyn Fn(&mut dyn Tester, &Patch, &[Region], &[&TestRun]) -> RunResult<Arc<Recording>> + 'a;

impl Exam<'_> {
    pub(super) fn restart_clock(&mut self) {
        self.start = self.start.map(|_| Instant::now());
    }

    pub(super) fn has_time(&self, seconds: f64) -> bool {
        self.start.is_none_or(|start| start.elapsed().as_secs_f64() < seconds)
    }

    /// A file as the patch leaves it.
    pub(super) fn patched(&self, path: &str) -> Option<File> {
        let changed = self.subject.file_diffs.iter().find(|own| own.path == path);
        File::new(path, changed.map_or_else(|| self.files.text(path), |own| own.new.clone())?)
    }

    /// The patch, with another text for one of the things that it changes.
    fn varied(&self, changed: &Changed, text: &str) -> Patch {
        let edit = Edit { region: changed.new.clone(), text: text.into() };
        self.subject.patch.then(&Patch { changes: vec![Change::Edit(edit)] })
    }

    /// What the failing tests and the related ones say to that.
    pub(super) fn outcome_with(&mut self, changed: &Changed, text: &str) -> RunResult<Outcome> {
        self.outcome_of(&self.varied(changed, text))
    }

    /// A variation is always isolated. If that keeps a test from speaking, it counts as one that could not be tested.
    pub(super) fn outcome_of(&mut self, patch: &Patch) -> RunResult<Outcome> {
        let snapshot = self.snapshot;
        let goal = self.goal;
        let trial =
            &mut Trial { snapshot, goal, tester: &mut *self.tester, patch, reach: Reach::Isolated, stage: &mut |_| {} };
        Ok(match self.judge.screen(trial)?.outcome {
            Outcome::Passes if self.judge.is_blind_to(goal, patch) => Outcome::Conflicts,
            outcome => outcome,
        })
    }

    pub(super) fn behaviour(&mut self) -> RunResult<Behaviour> {
        let functions = self.subject.changed.iter().map(|changed| changed.new.clone()).collect();
        self.replay(&self.subject.patch, functions)
    }

    pub(super) fn behaviour_with(&mut self, varied: &Changed, text: &str) -> RunResult<Behaviour> {
        let function = Region { text: text.into(), ..varied.new.clone() };
        self.replay(&self.varied(varied, text), vec![function])
    }

    pub(super) fn behaviour_before(&mut self) -> RunResult<Behaviour> {
        let functions = Vec::from_iter(self.subject.changed.iter().map(|changed| changed.old.clone()));
        if let Some(known) = self.judge.unpatched(self.snapshot).iter().find(|(own, _)| *own == functions) {
            return Ok(known.1.clone());
        }
        let behaviour = self.replay(&Patch::default(), functions.clone())?;
        self.judge.unpatched(self.snapshot).push((functions, behaviour.clone()));
        Ok(behaviour)
    }

    fn replay(&mut self, patch: &Patch, mut functions: Vec<Region>) -> RunResult<Behaviour> {
        let Subject { changed, entry, .. } = self.subject;
        let goal = self.goal;
        let entry = entry.iter().filter(|entry| changed.iter().all(|changed| !changed.old.overlaps(entry)));
        functions
            .extend(entry.map(|entry| Region { line: patch.line_after(&entry.file, entry.line), ..entry.clone() }));
        let targets = Vec::from_iter(goal.targets.iter().take(MOST_TARGETS));
        let passing: Vec<&TestRun> = changed.last().map(|last| goal.nearest_passing(&last.old)).unwrap_or_default();
        let replay = Replay { snapshot: self.snapshot, patch, functions: &functions };
        let mut behaviour = Behaviour::default();
        for (tests, of_passing) in
            [(targets, false), (passing, true)].iter().filter(|_| goal.selectable && goal.outside.is_none())
        {
            if !tests.is_empty() && functions.first().is_some_and(|function| hooks(function).is_none()) {
                add_calls(
                    &*(self.record)(self.tester, patch, &functions, tests)?,
                    &functions,
                    *of_passing,
                    &mut behaviour,
                );
                continue;
            }
            match replay.run(self.tester, tests, *of_passing, &mut behaviour) {
                Err(RunError::Conflict(_)) => break,
                ran => ran?,
            }
        }
        Ok(behaviour)
    }
}

pub(super) fn quote(code: &str) -> String {
    format!("`{}`", shorten(&code.split_whitespace().collect::<Vec<_>>().join(" "), CODE_LETTERS))
}
