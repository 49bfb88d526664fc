//! Has a test fail for as long as a value in its run is not what the user has said it should be.

use super::job::Job;
use super::recording_plan::Plan;
use crate::code::Patch;
use crate::config::Expectation;
use crate::session::{Failure, Snapshot};
use crate::trace::{TOP_LEVEL, show};
use crate::world::{Abilities, Observation, Probe, RunError, RunResult, State, Tester};

/// Without an expectation in the job's options, it changes nothing.
pub struct Expecting<'a> {
    pub tester: &'a mut dyn Tester,
    pub job: &'a Job,
}

impl Tester for Expecting<'_> {
    fn abilities(&self) -> &Abilities {
        self.tester.abilities()
    }

    /// The test is run once more, with probes in the value's file.
    fn run(&mut self, snapshot: &Snapshot, patch: &Patch, probe: &Probe) -> RunResult<Observation> {
        let Some(expectation) = self.job.options.expectation.as_ref().filter(|_| probe.recording.is_none()) else {
            return self.tester.run(snapshot, patch, probe);
        };
        if matches!(snapshot, Snapshot::Commit(_)) || probe.version.is_some() || probe.switch.is_some() {
            return Err(RunError::Conflict("an expected value can be checked only on your current files".into()));
        }
        let mut seen = self.tester.run(snapshot, patch, probe)?;
        let mut results =
            seen.results.iter_mut().filter(|result| matches!(result.state, State::Passed | State::Failed(_)));
        let Some(result) = results.find(|result| result.id == expectation.test) else { return Ok(seen) };
        let plan = Plan::of_file(self.tester.abilities(), result, &expectation.file, patch, probe.outside);
        let recording = plan.record(self.tester, self.job, snapshot)?;
        let (subject, wanted) = (describe(expectation), &expectation.value);
        let message = match recording.trace.look_up(expectation) {
            Some((_, value)) if value.reads_as(wanted) => return Ok(seen),
            Some((_, value)) => {
                let name = expectation.parts.last().unwrap_or(&expectation.name);
                format!("{subject} is {}, and should be {wanted}", show(name, value))
            }
            None if result.state != State::Passed => return Ok(seen),
            None => format!("{subject} should be {wanted}, but the run does not reach it"),
        };
        result.state =
            State::Failed(Failure { id: result.id.clone(), report: message.clone(), message, ..Failure::default() });
        Ok(seen)
    }
}

fn describe(Expectation { function, file, source, line, name, parts, .. }: &Expectation) -> String {
    let function = if function == TOP_LEVEL { file } else { function };
    let parts = String::from_iter(parts.iter().map(|part| format!("[{part}]")));
    match line.and_then(|line| source.lines().nth(line)) {
        Some(code) if !name.is_empty() => format!("in {function}, at `{}`, {name}{parts}", code.trim()),
        _ => format!("the result{parts} of {function}"),
    }
}
