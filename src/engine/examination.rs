//! One step in the assessment of a pass, in a form that needs no session.

use std::time::Instant;

use super::job::Job;
use crate::assess::{self, Challenged, Changed, Exam, Judge, Observed, Subject};
use crate::code::{File, Function, Region};
use crate::session::{Candidate, RecordingKey, Session, Snapshot, Way};
use crate::trace::Behaviour;
use crate::world::{FileChange, Goal, RunResult, Tester};

/// After this long, a step begins no further variation.
const SECONDS: f64 = 6.0;

pub enum Depth {
    Trim,
    Observe,
    Challenge(Behaviour),
}

pub enum Examined {
    /// A text for the candidate's own change that passes too, and is less.
    Trimmed(String),
    Observed(Observed),
    Challenged(Challenged),
}

pub struct Examination {
    subject: Subject,
    /// Each edit of the patch is of one suspect.
    is_of_drafts: bool,
    is_users: bool,
    is_of_the_loop: bool,
    depth: Depth,
}

impl Examination {
    pub fn new(session: &Session, candidate: &Candidate, depth: Depth) -> Self {
        let patch = session.patch(candidate.id);
        let failures = session.targets().iter().take(20).cloned().collect();
        Examination {
            subject: Subject {
                changed: Changed::of_edits(&patch),
                patch,
                entry: entry(session),
                failures,
                file_diffs: Vec::new(),
            },
            is_of_drafts: session.lineage(Some(candidate.id)).all(|own| own.draft().is_some()),
            is_users: candidate.origin.way == Way::User,
            is_of_the_loop: candidate.origin.way.is_of_the_loop(),
            depth,
        }
    }

    pub fn run(
        self,
        tester: &mut dyn Tester,
        job: &Job,
        judge: &mut Judge,
        on: &Snapshot,
        goal: &Goal,
    ) -> RunResult<Examined> {
        let Examination { mut subject, is_of_drafts, is_users, is_of_the_loop, depth } = self;
        if is_of_the_loop || is_users && !is_of_drafts {
            subject.file_diffs = FileChange::file_diffs(&job.project.changes(&subject.patch).unwrap_or_default());
        }
        if !is_of_drafts {
            let patched = job.project.supposing(&subject.patch);
            let in_file = |path| Some(Changed::of_files(&job.project.file(path)?, &patched.file(path)?));
            subject.changed = subject.patch.paths().into_iter().filter_map(in_file).flatten().collect();
        }
        let mut examiner =
            Examiner { subject: &subject, tester, judge, snapshot: on, goal, is_timed: !job.in_lockstep() };
        Ok(match depth {
            Depth::Trim if is_of_drafts && let Some(text) = examiner.step(assess::trim)? => Examined::Trimmed(text),
            Depth::Trim | Depth::Observe => {
                let mut observed = examiner.observe()?;
                observed.evidence.extend(assess::conduct(&subject.file_diffs, &subject.failures));
                Examined::Observed(observed)
            }
            Depth::Challenge(behaviour) => {
                let mut challenged = examiner.challenge(&behaviour)?;
                challenged.variants.retain(|_| is_of_drafts);
                Examined::Challenged(challenged)
            }
        })
    }
}

/// The test runs that examine a pass, for the search and for `aprt check` alike.
pub struct Examiner<'a> {
    pub subject: &'a Subject,
    pub tester: &'a mut dyn Tester,
    pub judge: &'a mut Judge,
    pub snapshot: &'a Snapshot,
    pub goal: &'a Goal,
    /// False in a run that is to be repeatable.
    pub is_timed: bool,
}

impl Examiner<'_> {
    pub fn observe(&mut self) -> RunResult<Observed> {
        let narrow = self.step(assess::narrowness)?;
        self.step(|exam| {
            let surplus = assess::surplus(exam)?;
            let mut observed = assess::observe(exam)?;
            observed.evidence.splice(..0, narrow.into_iter().chain(surplus));
            Ok(observed)
        })
    }

    pub fn challenge(&mut self, behaviour: &Behaviour) -> RunResult<Challenged> {
        self.step(|exam| assess::challenge(exam, behaviour))
    }

    fn step<T>(&mut self, work: impl FnOnce(&mut Exam) -> RunResult<T>) -> RunResult<T> {
        let Examiner { subject, tester, judge, snapshot, goal, is_timed } = self;
        let start = Instant::now();
        let has_time = &|| !*is_timed || start.elapsed().as_secs_f64() < SECONDS;
        work(&mut Exam { subject, tester: *tester, judge, snapshot, goal, has_time })
    }
}

/// The function of the project that the failing test calls on its way to where it went wrong.
fn entry(session: &Session) -> Option<Region> {
    let recording = session.recording(RecordingKey::FIRST)?;
    let trace = &recording.trace;
    let culprit = session.culprit(recording)?;
    let step =
        [culprit].into_iter().chain(trace.callers(culprit)).filter(|&step| !trace.routine_of(step).test).last()?;
    let path = &trace.routine_of(step).file;
    File::new(path, trace.map.files.get(path)?.clone())?.function_at(trace.line(step)).map(Function::region)
}
