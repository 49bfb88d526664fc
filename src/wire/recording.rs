//! A recording in `--json`, and its outline in `--events`. Secrets are hidden in both.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::mirror::{Wire, mirror};
use crate::session::{self, Session};
use crate::trace::{self, CallId, Recording, Shared, StepId};

#[derive(Serialize, Deserialize)]
#[serde(tag = "of", rename_all = "snake_case")]
pub enum RecordingKey {
    Failure { target: usize },
    Passing { suspect: usize },
    Candidate { candidate: usize, target: usize },
}

impl Wire<session::RecordingKey> for RecordingKey {
    fn write(key: session::RecordingKey) -> Self {
        match key {
            session::RecordingKey::Failure(target) => RecordingKey::Failure { target },
            session::RecordingKey::Passing(suspect) => RecordingKey::Passing { suspect: Wire::write(suspect) },
            session::RecordingKey::Candidate(candidate, target) => {
                RecordingKey::Candidate { candidate: Wire::write(candidate), target }
            }
        }
    }

    fn read(self) -> session::RecordingKey {
        match self {
            RecordingKey::Failure { target } => session::RecordingKey::Failure(target),
            RecordingKey::Passing { suspect } => session::RecordingKey::Passing(suspect.read()),
            RecordingKey::Candidate { candidate, target } => session::RecordingKey::Candidate(candidate.read(), target),
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct Outline {
    test: String,
    steps: usize,
    notes: Vec<String>,
    seconds: f64,
    builds: usize,
}

impl Wire<Arc<Recording>> for Outline {
    fn write(recording: Arc<Recording>) -> Self {
        Outline::of(&recording)
    }

    fn read(self) -> Arc<Recording> {
        Arc::new(Recording { notes: self.notes, ..Recording::default() })
    }
}

impl Outline {
    fn of(Recording { trace, notes, seconds, builds, .. }: &Recording) -> Self {
        Outline {
            test: trace.test.clone(),
            steps: trace.steps.len(),
            notes: notes.clone(),
            seconds: (seconds * 1e3).round() / 1e3,
            builds: *builds,
        }
    }
}

mirror! {
    struct Explanation for session::Explanation {
        question: Option<String>,
        text: String,
    }
}

/// The fields that the first failure's recording adds to a result.
#[derive(Default, Serialize)]
pub struct RecordedRun {
    recording: Option<Outline>,
    calls: Vec<Call>,
    story: Vec<Scene>,
    passing_call: Option<Passing>,
    explanations: Vec<Explanation>,
}

#[derive(Serialize)]
struct Call {
    function: String,
    file: String,
    line: u32,
    depth: usize,
    caller: Option<Place>,
    arguments: Named,
    returned: Option<String>,
    raised: Option<String>,
    steps: Vec<Step>,
}

/// An object, in the order in which the code has the names.
struct Named(Vec<(String, String)>);

impl Serialize for Named {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, value)| (name, value)))
    }
}

#[derive(Serialize)]
struct Step {
    line: u32,
    values: Named,
    #[serde(skip_serializing_if = "Option::is_none")]
    held: Option<bool>,
    in_slice: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    after_gap: bool,
}

/// Indices into `calls`, and into that call's `steps`.
#[derive(Serialize)]
struct Place {
    call: usize,
    step: usize,
}

#[derive(Serialize)]
struct Scene {
    #[serde(flatten)]
    place: Place,
    file: String,
    line: u32,
    /// Of a statement of several lines.
    last_line: u32,
    function: String,
    code: String,
    text: String,
}

#[derive(Serialize)]
struct Passing {
    /// The failing call that it is set beside.
    beside: usize,
    parts_at_line: Option<u32>,
    text: String,
    call: Call,
}

impl RecordedRun {
    pub fn of(session: &Session) -> Self {
        let Some(recording @ Recording { trace, .. }) = session.recording(session::RecordingKey::FIRST) else {
            return RecordedRun::default();
        };
        let words = recording.public(80);
        let scene = |step: StepId| Scene {
            place: Place::of(recording, step),
            file: trace.routine_of(step).file.clone(),
            line: trace.line(step),
            last_line: trace
                .site(step)
                .lines
                .end
                .saturating_sub(1)
                .min(trace.line(step).saturating_add(trace::STATEMENT_LINES - 1)),
            function: trace.routine_of(step).name.clone(),
            code: words.code(step),
            text: words.beside(step),
        };
        let passing = |culprit: StepId| {
            let call = trace.steps[culprit].call;
            let (theirs, parting) = session.parting(recording, call)?;
            Some(Passing {
                beside: call.into(),
                parts_at_line: parting.fork.map(|(own, _)| trace.line(own)),
                text: words.parting(&theirs.public(80), &parting),
                call: Call { caller: None, ..Call::of(theirs, parting.other) },
            })
        };
        RecordedRun {
            recording: Some(Outline::of(recording)),
            calls: trace.calls.keys().map(|call| Call::of(recording, call)).collect(),
            story: session.story_steps(recording).into_iter().map(scene).collect(),
            passing_call: session.culprit(recording).and_then(passing),
            explanations: Wire::write(session.explanations.clone()),
        }
    }
}

impl Place {
    fn of(recording: &Recording, step: StepId) -> Self {
        let step = &recording.trace.steps[step];
        Place { call: step.call.into(), step: step.nth }
    }
}

impl Call {
    fn of(recording: &Recording, id: CallId) -> Self {
        let Recording { trace, slice, .. } = recording;
        let routine = recording.trace.routine(id);
        let named = |values: Vec<(&str, &Shared)>| {
            Named(values.into_iter().map(|(name, value)| (name.into(), crate::trace::show(name, value))).collect())
        };
        let step = |&step: &StepId| Step {
            line: trace.line(step),
            values: named(trace.values(step)),
            held: trace.steps[step].held,
            in_slice: slice.distance(step).is_some(),
            after_gap: trace.steps[step].after_gap,
        };
        let call = &trace.calls[id];
        Call {
            function: routine.name.clone(),
            file: routine.file.clone(),
            line: routine.lines.start,
            depth: call.depth,
            caller: call.caller.map(|caller| Place::of(recording, caller)),
            arguments: named(trace.arguments(id).collect()),
            returned: call.returned.as_ref().map(|value| crate::trace::show(routine.short_name(), value)),
            raised: call.raised.as_ref().map(|error| crate::trace::show("", error)),
            steps: call.steps.iter().map(step).collect(),
        }
    }
}
