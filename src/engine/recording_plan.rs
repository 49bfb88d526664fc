//! Chooses the tests and the files for each kind of recording, and has `record` make it.

use crate::assess::Changed;
use std::collections::BTreeMap;
use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use super::job::Job;
use crate::code::{Change, File, Language, Patch, Region, Source, identifiers};
use crate::record::{self, Question, Request, Subject, mark_of_needed_files};
use crate::repo::Project;
use crate::session::{Excerpt, Failure, FailureKind, RecordingKey, Session, Snapshot};
use crate::trace::{Recording, TOP_LEVEL, Trace};
use crate::world::{Abilities, Goal, RunError, RunResult, TestResult, TestRun, Tester};

const MOST_FILES: usize = 80;
/// Without coverage, the files of so many suspects are recorded.
const GUESSED_SUSPECTS: usize = 12;

/// What to record, in a form that needs no session.
pub struct Plan {
    tests: Vec<String>,
    selectable: bool,
    seconds: Option<f64>,
    failure: Option<Failure>,
    patch: Patch,
    /// Whether a person wrote the code. None for a candidate that is recorded well enough in isolation.
    is_users_own: Option<bool>,
    /// The lines whose functions get probes, or None for all of a file's.
    files: BTreeMap<String, Option<Vec<u32>>>,
    /// It is of all that the run does, so without coverage any file may be wanted.
    is_whole: bool,
    /// With its file.
    question: Option<(String, Question)>,
}

fn covered(run: &TestRun) -> BTreeMap<String, Option<Vec<u32>>> {
    run.lines.iter().take(MOST_FILES).map(|(path, lines)| (path.clone(), Some(lines.clone()))).collect()
}

impl Plan {
    /// All of the project that a failing test runs. `suspects` stand in for coverage, best first.
    pub fn of_failure<'a>(
        failure: &Failure,
        goal: &Goal,
        run: &TestRun,
        suspects: impl Iterator<Item = &'a Region>,
    ) -> Self {
        let mut files = covered(run);
        if files.is_empty() {
            files.extend(suspects.take(GUESSED_SUSPECTS).map(|code| (code.file.clone(), None)));
        }
        for frame in failure.frames.iter().chain(&failure.place) {
            files.entry(frame.file.clone()).or_default().iter_mut().for_each(|lines| lines.push(frame.line));
        }
        failure.source.iter().for_each(|source| _ = files.entry(source.file.clone()).or_default());
        Plan { failure: Some(failure.clone()), is_whole: true, ..Plan::of_tests(goal.selectable, &[run], files) }
    }

    /// The same for a test that passes, whose `source` may be known.
    pub fn of_pass(goal: &Goal, run: &TestRun, source: Option<Excerpt>) -> Self {
        let mut files = covered(run);
        source.into_iter().for_each(|source| _ = files.entry(source.file).or_default());
        Plan { is_whole: true, ..Plan::of_tests(goal.selectable, &[run], files) }
    }

    /// One file as a patch leaves it, in a test that has just run.
    pub fn of_file(abilities: &Abilities, test: &TestResult, path: &str, patch: &Patch, outside: bool) -> Self {
        let run = TestRun { id: test.id.clone(), seconds: Some(test.seconds), ..TestRun::default() };
        let plan = Plan::of_tests(abilities.selects_tests(), &[&run], [(path.into(), None)].into());
        Plan { patch: patch.clone(), is_users_own: outside.then_some(true), ..plan }
    }

    /// A recording over again, in isolation, to ask about one of its files.
    pub fn again(
        abilities: &Abilities,
        recording: &Recording,
        failure: Option<&Failure>,
        question: (String, Question),
    ) -> Self {
        let Trace { map, test, .. } = &recording.trace;
        let mut files = BTreeMap::from_iter(map.files.keys().map(|path| (path.clone(), Some(Vec::new()))));
        for routine in map.routines.iter().filter(|routine| routine.name != TOP_LEVEL) {
            files.get_mut(&routine.file).into_iter().flatten().for_each(|lines| lines.push(routine.lines.start));
        }
        let run = TestRun { id: test.clone(), seconds: Some(recording.seconds), ..TestRun::default() };
        let plan = Plan::of_tests(abilities.selects_tests(), &[&run], files);
        Plan { failure: failure.cloned(), is_users_own: None, question: Some(question), ..plan }
    }

    /// Some functions as a patch leaves them, in isolation.
    pub fn of_functions(goal: &Goal, runs: &[&TestRun], patch: &Patch, functions: &[Region]) -> Self {
        let mut files = BTreeMap::<_, Option<Vec<u32>>>::new();
        for function in functions {
            files.entry(function.file.clone()).or_default().get_or_insert_default().extend(function.lines());
        }
        Plan { patch: patch.clone(), is_users_own: None, ..Plan::of_tests(goal.selectable, runs, files) }
    }

    fn of_tests(selectable: bool, runs: &[&TestRun], files: BTreeMap<String, Option<Vec<u32>>>) -> Self {
        let tests = runs.iter().map(|run| run.id.clone()).collect();
        let seconds = runs.iter().map(|run| run.seconds).sum();
        Plan {
            tests,
            selectable,
            seconds,
            failure: None,
            patch: Patch::default(),
            is_users_own: Some(true),
            files,
            is_whole: false,
            question: None,
        }
    }

    /// None if there is no such thing to record.
    pub fn new(key: RecordingKey, session: &Session, goal: &Goal) -> Option<Self> {
        match key {
            RecordingKey::Failure(index) => {
                let suspects = session.ranked_suspects().into_iter().map(|id| &session.suspects[id].code);
                Some(Plan::of_failure(session.targets().get(index)?, goal, goal.targets.get(index)?, suspects))
            }
            RecordingKey::Passing(suspect) => {
                let code = &session.suspects.get(suspect)?.code;
                let runs = goal.nearest_passing(code);
                (!runs.is_empty() && goal.selectable).then(|| {
                    Plan::of_tests(goal.selectable, &runs, [(code.file.clone(), Some(code.lines().collect()))].into())
                })
            }
            RecordingKey::Candidate(id, index) => {
                let patch = session.patch(session.candidate(id)?.id);
                let functions = Vec::from_iter(Changed::of_edits(&patch).into_iter().map(|changed| changed.new));
                let is_in_place = patch.changes.iter().all(|change| matches!(change, Change::Edit(_)));
                let is_users_own = goal.outside.as_ref().map(|_| session.is_users_own(id));
                let plan = Plan::of_functions(goal, &[goal.targets.get(index)?], &patch, &functions);
                is_in_place.then_some(Plan { is_users_own, ..plan })
            }
        }
    }

    /// A recording is a help, and whatever keeps it from being made stops nothing else.
    pub fn record(&self, tester: &mut dyn Tester, job: &Job, snapshot: &Snapshot) -> RunResult<Arc<Recording>> {
        if self.failure.as_ref().is_some_and(|failure| failure.kind == FailureKind::Unbuilt) {
            return Ok(Arc::new(record::unrecorded(
                "there is no run to record, since the code does not build or load".into(),
            )));
        }
        let (others, left_out) = self.other_files(job, tester.abilities());
        let subjects = self.subjects(job, tester.abilities(), &others);
        let read = |path: &str| job.project.text(path);
        let Plan { tests, selectable, seconds, failure, patch, .. } = self;
        let request = Request {
            snapshot,
            patch,
            subjects: &subjects,
            read: &read,
            tests,
            outside: self.is_users_own.is_some_and(|is_own| is_own || job.allows_outside()),
            failure: failure.as_ref(),
            selectable: *selectable,
            expectation: job.options.expectation.as_ref(),
            seconds: *seconds,
        };
        match record::record(tester, &request) {
            Err(RunError::Conflict(why)) => Ok(Arc::new(record::unrecorded(format!("the run is not recorded: {why}")))),
            Err(RunError::Failed(why)) => Ok(Arc::new(record::unrecorded(format!("the run is not recorded: {why:#}")))),
            Ok(mut recording) if left_out > 0 => {
                recording.notes.push(format!("the project is large, so {left_out} of its files are not recorded"));
                Ok(Arc::new(recording))
            }
            recording => recording.map(Arc::new),
        }
    }

    /// What a program or a passing command may run beside the planned files, and for how many more there is no room.
    fn other_files(&self, job: &Job, abilities: &Abilities) -> (Vec<String>, usize) {
        if !self.is_whole || !abilities.is_program && !self.files.is_empty() {
            return (Vec::new(), 0);
        }
        let scripts = job.scripts(&abilities.command);
        let ecosystem = |path: &String| Language::of(path).map(|language| language.ecosystem);
        let own = scripts.iter().chain(self.files.keys()).find_map(ecosystem);
        let mut paths = job.project.sources();
        paths.retain(|path| {
            let is_code = !abilities.is_program || !Language::belongs_to_tests(path) || scripts.contains(path);
            is_code && !self.files.contains_key(path) && own.is_none_or(|own| ecosystem(path) == Some(own))
        });
        paths.sort_by_key(|path| (!scripts.contains(path), !path.contains("main."), path.matches('/').count()));
        let left_out = paths.split_off(paths.len().min(MOST_FILES)).len();
        (paths, left_out)
    }

    fn subjects(&self, job: &Job, abilities: &Abilities, others: &[String]) -> Vec<Subject> {
        let project = &job.project;
        let scripts = if abilities.selects_tests() { Vec::new() } else { job.scripts(&abilities.command) };
        let checking = job.checking_scripts(abilities, self.failure.as_ref());
        let patched = project.changes(&self.patch).unwrap_or_default();
        let file = |path: &str| match patched.iter().find(|change| change.path == path) {
            Some(change) => File::new(path, Source::decode(change.after.clone()?).text),
            None => project.file(path),
        };
        let subject = |(path, lines): (&String, &Option<Vec<u32>>)| {
            let mut file = file(path)?;
            file.script = checking.contains(path);
            let question = self.question.clone().filter(|(asked, _)| asked == path).map(|(_, question)| question);
            Some(Subject { file, lines: lines.clone(), is_main: scripts.contains(path), question })
        };
        let others = others.iter().map(|path| (path, &None));
        let mut subjects: Vec<Subject> = self.files.iter().chain(others).filter_map(subject).collect();
        subjects.extend(self.home_of_the_test(project, &subjects).map(|file| Subject::new(file, None)));
        for mark in BTreeSet::from_iter(self.files.keys().filter_map(|path| mark_of_needed_files(path))) {
            let is_other = |path: &String| mark_of_needed_files(path) == Some(mark) && !self.files.contains_key(path);
            let others = project.sources().into_iter().filter(is_other).filter_map(|path| file(&path));
            let needed = others.filter(|file| file.text.contains(mark));
            subjects.extend(needed.map(|file| Subject::new(file, Some(Vec::new()))));
        }
        subjects
    }

    /// A failure in a helper may name the helper's file alone. The test's own is then beside it.
    fn home_of_the_test(&self, project: &Project, subjects: &[Subject]) -> Option<File> {
        let failure = self.failure.as_ref().filter(|failure| failure.place.is_none())?;
        let names: Vec<&str> = identifiers(failure.id.rsplit("::").next()?).collect();
        let has_it = |file: &File| {
            file.functions().iter().any(|function| function.test && names.contains(&function.short_name()))
        };
        let folder = Path::new(&failure.frames.last()?.file).parent();
        if subjects.iter().any(|subject| has_it(&subject.file)) {
            return None;
        }
        let beside = project.sources().into_iter().filter(|path| Path::new(path).parent() == folder);
        beside.filter_map(|path| project.file(&path)).filter(File::is_test).find(has_it)
    }
}
