//! The session's recordings, and how they bear on its suspects and candidates.

use super::{CandidateId, Session, Suspect, SuspectId};
use crate::trace::{CallId, Lead, Parting, Recording, STORY_LINES, Scene, StepId};
use crate::weights;

/// What a recording is of. Failures are numbered as the targets are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum RecordingKey {
    Failure(usize),
    /// One suspect, in tests that pass.
    Passing(SuspectId),
    /// What a candidate changes, in a failing test.
    Candidate(CandidateId, usize),
}

impl RecordingKey {
    /// The one that is made unasked, and that ranks the suspects.
    pub const FIRST: RecordingKey = RecordingKey::Failure(0);
}

impl Session {
    pub fn recording(&self, key: RecordingKey) -> Option<&Recording> {
        self.recordings.iter().find(|(known, _)| *known == key).map(|(_, recording)| &**recording)
    }

    /// The step of a suspect to look at first.
    pub fn focus(&self, recording: &Recording, suspect: SuspectId) -> Option<StepId> {
        let code = &self.suspects.get(suspect)?.code;
        recording.slice.focus(&recording.trace, &code.file, &code.lines())
    }

    /// Where it went wrong: in the best suspect that ran, or else where the wrong value was made. Of a run that passed, its start.
    pub fn culprit(&self, recording: &Recording) -> Option<StepId> {
        let steps = &recording.trace.steps;
        let in_suspect = self.ranked_suspects().into_iter().find_map(|suspect| self.focus(recording, suspect));
        let end = if self.targets().is_empty() { steps.first_key() } else { steps.last_key() };
        in_suspect.or(recording.slice.carriers.last().copied()).or(end)
    }

    /// It goes into the best suspect that ran, and into the next that the failure depends on.
    pub fn story(&self, recording: &Recording) -> Vec<Scene> {
        let ranked = self.ranked_suspects();
        let best = ranked.iter().map(|&id| self.suspects[id].score).fold(f32::EPSILON, f32::max);
        let lead = |id: SuspectId| {
            let Suspect { code, score, heat, .. } = &self.suspects[id];
            Some(Lead { focus: self.focus(recording, id)?, share: score / best, heat, first_line: code.line })
        };
        let leads = Vec::from_iter(ranked.into_iter().filter_map(lead).take(weights::story::SUSPECTS.len()));
        recording.slice.story(&recording.trace, &leads, STORY_LINES)
    }

    /// Its lines, as one list.
    pub fn story_steps(&self, recording: &Recording) -> Vec<StepId> {
        self.story(recording).into_iter().flat_map(|scene| scene.steps).collect()
    }

    /// The best suspect that has a step's line.
    pub fn suspect_at(&self, recording: &Recording, step: StepId) -> Option<SuspectId> {
        let has = |id: &SuspectId| {
            let code = &self.suspects[*id].code;
            recording.trace.lies_in(step, &code.file, &code.lines())
        };
        self.ranked_suspects().into_iter().find(has)
    }

    /// The nearest call that passed, with its recording: of a passing test, or else an earlier one of
    /// the failing test itself, which it got past.
    pub fn parting<'a>(&'a self, recording: &'a Recording, call: CallId) -> Option<(&'a Recording, Parting)> {
        let Recording { trace, slice, .. } = recording;
        let first = *recording.trace.calls[call].steps.first()?;
        let passing =
            self.suspect_at(recording, first).and_then(|suspect| self.recording(RecordingKey::Passing(suspect)));
        let of_others = passing.and_then(|passing| Some((passing, trace.parting(call, &passing.trace, |_| true)?)));
        let was_checked = |other: CallId| {
            let in_test = |step: StepId| trace.callers(step).find(|&caller| trace.routine_of(caller).test);
            let checked = trace.calls[other].steps.first().and_then(|&step| in_test(step));
            other < call && checked.is_some_and(|checked| slice.distance(checked).is_none())
        };
        of_others.or_else(|| Some((recording, trace.parting(call, trace, was_checked)?)))
    }
}

/// What a large model has said of the recorded run.
#[derive(Clone, Debug, PartialEq)]
pub struct Explanation {
    /// None for its account of the cause.
    pub question: Option<String>,
    pub text: String,
}
