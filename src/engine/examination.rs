//! One step in the assessment of a pass, in a form that needs no session.

use super::recording_plan::Plan;
use crate::assess::Recorder;
use std::sync::Arc;
use std::time::Instant;

use super::job::Job;
use crate::assess::{self, Challenged, Changed, Exam, Judge, Observed, Subject};
use crate::code::{File, Function, Region};
use crate::session::{Candidate, RecordingKey, Session, Snapshot, Way};
use crate::trace::Behaviour;
use crate::world::{FileChange, Goal, RunResult, Tester};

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
    /// It is not trimmed, since its author may have meant more than the tests ask for.
    is_left_whole: bool,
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
                was_red: true,
            },
            is_of_drafts: session.lineage(Some(candidate.id)).all(|own| own.draft().is_some()),
            is_left_whole: candidate.origin.way == Way::User || candidate.origin.way.is_of_the_loop(),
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
        let Examination { mut subject, is_of_drafts, is_left_whole, depth } = self;
        subject.file_diffs = FileChange::file_diffs(&job.project.changes(&subject.patch).unwrap_or_default());
        if !is_of_drafts {
            let patched = job.project.supposing(&subject.patch);
            let in_file = |path| Some(Changed::of_files(&job.project.file(path)?, &patched.file(path)?));
            subject.changed = subject.patch.paths().into_iter().filter_map(in_file).flatten().collect();
        }
        examine(&subject, tester, job, judge, on, goal, |exam| {
            Ok(match depth {
                Depth::Trim if is_of_drafts && let Some(text) = assess::trim(exam)? => Examined::Trimmed(text),
                Depth::Trim | Depth::Observe => {
                    let mut observed = assess::observe(exam)?;
                    if is_left_whole && !observed.is_refuted() {
                        observed.evidence.extend(assess::surplus(exam, None)?);
                    }
                    Examined::Observed(observed)
                }
                Depth::Challenge(behaviour) => {
                    let mut challenged = assess::challenge(exam, &behaviour)?;
                    challenged.variants.retain(|_| is_of_drafts);
                    Examined::Challenged(challenged)
                }
            })
        })
    }
}

/// Sets up the test runs that examine a pass, for the search and for `aprt check` alike.
pub fn examine<T>(
    subject: &Subject,
    tester: &mut dyn Tester,
    job: &Job,
    judge: &mut Judge,
    snapshot: &Snapshot,
    goal: &Goal,
    work: impl FnOnce(&mut Exam) -> RunResult<T>,
) -> RunResult<T> {
    let record: &Recorder = &|tester, patch, functions, tests| match job.records() {
        true => Plan::of_functions(goal, tests, patch, functions).record(tester, job, snapshot),
        false => Ok(Arc::default()),
    };
    let start = (!job.in_lockstep()).then(Instant::now);
    work(&mut Exam { subject, tester, judge, snapshot, goal, files: &job.project, record, start })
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
