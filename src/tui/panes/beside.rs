//! The values that stand beside a suspect's lines in the patch pane: as it ran, and with a candidate.

use std::collections::BTreeMap;

use crate::session::{RecordingKey, Site};
use crate::trace::{CallId, Recording, StepId, Words};
use crate::tui::app::App;
use crate::tui::listing::Side;

pub struct Runs<'a> {
    before: ShownRun<'a>,
    /// None for the code as it stands, and for a candidate that is not recorded yet.
    after: Option<ShownRun<'a>>,
    is_patched: bool,
}

/// One call of the suspect.
struct ShownRun<'a> {
    recording: &'a Recording,
    words: Words<'a>,
    call: CallId,
    steps: BTreeMap<u32, StepId>,
    first_line: u32,
}

impl<'a> ShownRun<'a> {
    fn new(recording: &'a Recording, step: StepId, first_line: u32, room: usize) -> Self {
        let call = recording.trace.steps[step].call;
        let steps = recording.trace.as_of(step);
        ShownRun { recording, words: recording.on_screen(room), call, steps, first_line }
    }

    fn step(&self, index: usize) -> Option<StepId> {
        self.steps.get(&(self.first_line + index as u32)).copied()
    }
}

impl<'a> Runs<'a> {
    /// `room` is the letters for one value.
    pub fn new(app: &'a App, site: Site, room: usize) -> Option<Self> {
        let session = &app.session;
        let recording = app.recording()?;
        let code = &session.suspects[site.suspect].code;
        let trace = &recording.trace;
        let focus = session.focus(recording, site.suspect)?;
        let after = site.parent.and_then(|id| {
            let patched = session.recording(RecordingKey::Candidate(id, app.failure))?;
            let call = trace.twin(trace.steps[focus].call, &patched.trace)?;
            // The same turn of a loop, as near as the patch allows.
            let steps = &patched.trace.calls[call].steps;
            let step =
                steps.get(trace.steps[focus].nth).filter(|_| trace.beside(focus, 1).is_some()).or(steps.last())?;
            Some(ShownRun::new(patched, *step, session.patch(id).line_after(&code.file, code.line), room))
        });
        Some(Runs {
            before: ShownRun::new(recording, focus, code.line, room),
            after,
            is_patched: site.parent.is_some(),
        })
    }

    /// The values of a line, and whether they are worth a row of their own.
    pub fn beside(&self, side: Side) -> Option<(String, bool)> {
        let (run, index) = match side {
            Side::Both(_) if self.is_patched => return None,
            Side::Both(index) | Side::Old(index) => (&self.before, index),
            Side::New(index) => (self.after.as_ref()?, index),
        };
        let step = run.step(index)?;
        Some((run.words.beside(step), self.is_patched || run.recording.slice.distance(step).is_some()))
    }

    /// The call that the values are of, and what the candidate makes of it.
    pub fn call(&self) -> String {
        let now = self
            .after
            .as_ref()
            .and_then(|after| after.words.ending(after.call))
            .map(|ending| format!(", now {ending}"));
        self.before.words.call(self.before.call) + &now.unwrap_or_default()
    }
}
