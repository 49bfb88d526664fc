//! Evaluates an expression at a step of a recording, by running to that step again in isolation.

use anyhow::Result;

use super::job::Job;
use super::rebased::Rebased;
use super::recording_plan::Plan;
use crate::error::refuse;
use crate::record::{self, Question};
use crate::session::{RecordingKey, Session, Snapshot};
use crate::trace::{Shared, SiteKind, StepId, Trace};
use crate::world::{RunError, Tester};

pub struct Evaluation {
    /// The value, or the error that the expression raised.
    pub outcome: Result<Shared, Shared>,
    /// It is evaluated just before this line runs.
    pub line: u32,
    /// The step had other values this time, as when the program reads a clock.
    pub has_differed: bool,
}

/// `failure` says which recording the step is of.
pub fn evaluate(
    tester: &mut dyn Tester,
    job: &Job,
    session: &Session,
    (failure, step): (usize, StepId),
    expression: &str,
) -> Result<Evaluation> {
    let (Some(recording), Some(tree)) = (session.recording(RecordingKey::Failure(failure)), &session.tree) else {
        return Err(refuse("the run is not recorded", "run the tests again"));
    };
    let trace = &recording.trace;
    let file = &trace.routine_of(step).file;
    if !record::evaluates(file) {
        return Err(refuse(
            "aprt evaluates only Python, JavaScript and TypeScript",
            "search the recorded values instead",
        ));
    }
    // Of a loop's turn, what can be stopped at is the statement after its head.
    let step = trace.beside(step, 1).filter(|_| trace.site(step).kind == SiteKind::Loop).unwrap_or(step);
    let (line, statement) = (trace.line(step), trace.site(step).text.clone());
    let visits = |trace: &Trace| {
        let is_it = |&own: &StepId| trace.lies_in(own, file, &(line..line + 1)) && trace.site(own).text == statement;
        Vec::from_iter(trace.steps.keys().filter(is_it))
    };
    let visit = visits(trace).into_iter().take_while(|&own| own != step).count();
    let question = Question { line, statement: statement.clone(), visit, expression: expression.trim().into() };
    let plan = Plan::again(tester.abilities(), recording, session.targets().get(failure), (file.clone(), question));
    let base = &session.base_patch.patch;
    let again =
        match plan.record(&mut Rebased::on_patch(tester, job, base), &job.on(base), &Snapshot::Tree(tree.clone())) {
            Ok(again) => again,
            Err(RunError::Failed(error)) => return Err(error),
            Err(_) => return Err(refuse("your files have changed since the recording", "run the tests again")),
        };
    let Some(outcome) = again.answer.clone() else {
        let why = again.notes.first().map(|note| format!(" ({note})")).unwrap_or_default();
        let hint = "it runs in a sandbox, with no access to servers or to files outside the project";
        return Err(refuse(format!("the run did not reach line {line} again{why}"), hint));
    };
    let now = visits(&again.trace).get(visit).map(|&own| &again.trace.steps[own].before);
    Ok(Evaluation { outcome, line, has_differed: now != Some(&trace.steps[step].before) })
}
