//! What each key does in a recording.

use super::cursor::{Cursor, Replay};

use super::app::{App, Node, Pane};
use super::effect::Effect;
use super::keymap::Action;
use super::popup::{Popup, Purpose};
use crate::engine::Command;
use crate::session::{Outcome, RecordingKey};
use crate::trace::{CallId, Recording, Shared, StepId, Trace};
use crate::view;

/// A row of the tree of values.
pub struct Entry {
    pub label: String,
    pub value: Shared,
    /// What it was before the step changed it.
    pub was: Option<Shared>,
    pub depth: usize,
    /// As in `order.lines.0`.
    pub path: String,
    source: Source,
    /// The variable that it is or lies in, which is empty for a result, and the keys that lead from there.
    name: String,
    parts: Vec<String>,
}

#[derive(Clone, Copy, PartialEq)]
enum Source {
    Read,
    Made,
    Call(CallId),
}

/// A step's result, variables and calls, with the children of those that are open.
pub fn entries(recording: &Recording, cursor: &Cursor) -> Vec<Entry> {
    let trace = &recording.trace;
    let step = cursor.step;
    let words = recording.on_screen(20);
    let entry = |label: String, value: &Shared, source| Entry {
        path: label.clone(),
        name: label.clone(),
        parts: Vec::new(),
        label,
        value: value.clone(),
        was: None,
        depth: 0,
        source,
    };
    let result = trace.steps[step]
        .result
        .iter()
        .map(|result| Entry { name: String::new(), ..entry("(result)".into(), result, Source::Made) });
    let variables = trace.values(step).into_iter().map(|(name, value)| match trace.value_read(step, name) {
        Some(read) if read == value => entry(name.into(), value, Source::Read),
        was => Entry { was: was.cloned(), ..entry(name.into(), value, Source::Made) },
    });
    let calls = trace.steps[step].calls.iter().filter_map(|&call| {
        let given = trace.steps_for(step, call).last().and_then(|&last| trace.steps[last].result.as_ref());
        Some(entry(words.signature(call), trace.calls[call].raised.as_ref().or(given)?, Source::Call(call)))
    });
    let mut stack: Vec<Entry> = result.chain(variables).chain(calls).collect();
    stack.reverse();
    let mut rows = Vec::new();
    while let Some(row) = stack.pop() {
        let children = row.value.children.iter().rev().filter(|_| cursor.open.contains(&row.path));
        stack.extend(children.map(|(name, value)| Entry {
            path: format!("{}.{}", row.path, name.trim_matches(['"', '\''])),
            depth: row.depth + 1,
            name: row.name.clone(),
            parts: [&row.parts[..], std::slice::from_ref(name)].concat(),
            ..entry(name.clone(), value, row.source)
        }));
        rows.push(row);
    }
    rows
}

impl App {
    /// Of the selected failure, if it has steps.
    pub fn recording(&self) -> Option<&Recording> {
        self.session
            .recording(RecordingKey::Failure(self.failure))
            .filter(|recording| !recording.trace.steps.is_empty())
    }

    /// What the run's pane is of.
    pub fn stepped_key(&self) -> RecordingKey {
        self.replay.patched.map_or(RecordingKey::Failure(self.failure), |id| RecordingKey::Candidate(id, self.failure))
    }

    pub fn stepped(&self) -> Option<&Recording> {
        self.session.recording(self.stepped_key()).filter(|recording| !recording.trace.steps.is_empty())
    }

    pub fn open_patched_run(&mut self) {
        let Some(id) = self.candidate().filter(|own| own.verdict().is_some()).map(|own| own.id) else {
            self.note = Some("choose a candidate that has been tested".into());
            return;
        };
        (self.replay, self.focus, self.moved) = (Replay { patched: Some(id), ..Replay::default() }, Pane::Run, true);
        self.begin_patched_run();
    }

    /// At the start of the call that went wrong without the candidate, or else of the last.
    pub fn begin_patched_run(&mut self) {
        let start = self.stepped().and_then(|patched| {
            let twin = self.recording().zip(self.site()).and_then(|(before, site)| {
                let focus = self.session.focus(before, site.suspect)?;
                before.trace.twin(before.trace.steps[focus].call, &patched.trace)
            });
            let call = twin.or(patched.trace.steps.last().map(|last| last.call))?;
            patched.trace.calls[call].steps.first().copied()
        });
        self.replay.cursor = start.map(|step| Cursor { step, ..Cursor::default() });
    }

    pub fn ask_for_recordings(&mut self) {
        let wanted = self.wanted_takes();
        let new = wanted.iter().filter(|key| !self.replay.asked.contains(key));
        self.effects.extend(new.map(|&key| Effect::Send(Command::Record(key))));
        self.replay.asked = wanted;
    }

    /// The recording under the cursor is another one now.
    pub fn leave_recording(&mut self) {
        self.replay = Replay::default();
        if self.focus == Pane::Run {
            self.open_run();
        }
    }

    /// The recordings that the screen would show if it had them.
    fn wanted_takes(&self) -> Vec<RecordingKey> {
        let has_run = |id| {
            let outcome = self.session.candidate(id).and_then(|candidate| Some(candidate.verdict()?.outcome));
            matches!(
                outcome,
                Some(Outcome::Passes | Outcome::Unverified | Outcome::Partial | Outcome::Fails | Outcome::Breaks)
            )
        };
        let shown = self.site().and_then(|site| match site.parent {
            _ if self.focus == Pane::Run => Some(RecordingKey::Passing(site.suspect)),
            Some(id) if has_run(id) && self.session.accepted.is_none() => {
                Some(RecordingKey::Candidate(id, self.failure))
            }
            _ => None,
        });
        let shown = self.replay.patched.filter(|_| self.focus == Pane::Run).map(|_| self.stepped_key()).or(shown);
        let is_possible =
            self.session.recording(RecordingKey::FIRST).is_some() && self.failure < self.session.targets().len();
        let keys =
            [RecordingKey::Failure(self.failure)].into_iter().chain(shown.filter(|_| self.recording().is_some()));
        keys.filter(|&key| is_possible && self.session.recording(key).is_none()).collect()
    }

    /// Opens the run at the suspect on screen, unless the cursor is in it already.
    pub fn open_run(&mut self) {
        self.focus = Pane::Run;
        if self.replay.patched.is_some() {
            self.replay = Replay::default();
        }
        let Some(recording) = self.recording() else { return };
        let suspect = self.site().map(|site| site.suspect);
        let is_there =
            |cursor: &Cursor| self.session.suspect_at(recording, cursor.step).is_none_or(|at| Some(at) == suspect);
        let focus = suspect
            .and_then(|suspect| self.session.focus(recording, suspect))
            .or_else(|| self.session.culprit(recording));
        if let (false, Some(step)) = (self.replay.cursor.as_ref().is_some_and(is_there), focus) {
            self.go_to_step(step);
        }
    }

    /// The other panes follow it to its function.
    fn go_to_step(&mut self, step: StepId) {
        let open = self.replay.cursor.take().map(|cursor| cursor.open).unwrap_or_default();
        self.replay.cursor = Some(Cursor { step, open, ..Cursor::default() });
        let unpatched = self.recording().filter(|_| self.replay.patched.is_none());
        let suspect = unpatched.and_then(|recording| self.session.suspect_at(recording, step));
        if let Some(suspect) = suspect.filter(|&suspect| self.site().is_none_or(|site| site.suspect != suspect)) {
            self.moved = true;
            self.go_to(Node::Code(suspect));
        }
    }

    fn jump(&mut self, step: StepId, note: Option<String>) {
        self.replay.trail.extend(self.replay.cursor.clone());
        self.go_to_step(step);
        self.note = note;
    }

    /// False if the action means nothing in a recording.
    pub fn act_in_run(&mut self, action: Action) -> bool {
        let recording = self.session.recordings.iter().find(|(key, _)| *key == self.stepped_key());
        let (Some(recording), Some(cursor)) =
            (recording.map(|(_, recording)| recording.clone()), self.replay.cursor.clone())
        else {
            return false;
        };
        let trace = &recording.trace;
        let step = cursor.step;
        let call = &trace.calls[trace.steps[step].call];
        let rows = entries(&recording, &cursor);
        let turn = |by: isize| {
            let turns = trace.turns(step);
            turns.get(turns.iter().position(|&turn| turn == step)?.checked_add_signed(by)?).copied()
        };
        let stride =
            |by: isize| call.steps.get(trace.steps[step].nth.saturating_add_signed(by)).or(call.steps.last()).copied();
        let (target, otherwise) = match action {
            Action::Down => (
                trace.beside(step, 1).or_else(|| trace.callers(step).find_map(|caller| trace.beside(caller, 1))),
                "the run ends here",
            ),
            Action::Up => (trace.beside(step, -1).or(call.caller), "the recording begins here"),
            Action::Right => {
                let chosen = rows
                    .get(cursor.entry)
                    .and_then(|row| if let Source::Call(call) = row.source { Some(call) } else { None });
                let matters = |&call: &CallId| {
                    trace.steps_for(step, call).last().map(|&last| recording.slice.distance(last).unwrap_or(u32::MAX))
                };
                let inner = chosen.or_else(|| {
                    trace.steps[step].calls.iter().copied().filter(|call| matters(call).is_some()).min_by_key(matters)
                });
                (
                    inner.and_then(|call| trace.steps_for(step, call).first().copied()),
                    "this line calls none of the recorded functions",
                )
            }
            Action::Left => (call.caller, "the caller is not in the recording"),
            Action::NextTurn => (turn(1), "this is the last time that the line runs in this call"),
            Action::PreviousTurn => (turn(-1), "this is the first time that the line runs in this call"),
            Action::PageDown => (stride(10), ""),
            Action::PageUp => (stride(-10), ""),
            Action::First => (call.steps.first().copied(), ""),
            Action::Last => (call.steps.last().copied(), ""),
            _ => return self.act_in_place(action, &recording, cursor, &rows),
        };
        match target {
            Some(step) => self.go_to_step(step),
            None => self.note = Some(otherwise.into()),
        }
        true
    }

    fn act_in_place(&mut self, action: Action, recording: &Recording, mut cursor: Cursor, rows: &[Entry]) -> bool {
        let row = rows.get(cursor.entry).filter(|_| cursor.unrun.is_none());
        match (action, row) {
            (Action::LineDown | Action::LineUp, _) => {
                cursor = to_line(&recording.trace, cursor, action == Action::LineDown)
            }
            (Action::NextDoubt, _) => cursor.entry = (cursor.entry + 1) % rows.len().max(1),
            (Action::Confirm | Action::Toggle, Some(row)) if !row.value.children.is_empty() => {
                if !cursor.open.remove(&row.path) {
                    cursor.open.insert(row.path.clone());
                }
            }
            (Action::Confirm | Action::Toggle, _) => {
                self.note = Some("there is nothing inside this value, or it is too deep to be recorded".into())
            }
            (Action::Why, _) => {
                self.why(recording, &cursor, row);
                return true;
            }
            (Action::Find, _) => {
                self.popup = Some(Popup::Steps { field: Default::default(), matches: Vec::new(), selected: 0 })
            }
            (Action::Evaluate | Action::Expect, _) if self.replay.patched.is_some() => {
                self.note = Some("that works only in the run of your unpatched code, not in a candidate's run".into())
            }
            (Action::Evaluate, _) => {
                let title = format!("Evaluate just before line {}", recording.trace.line(cursor.step));
                self.popup = Some(Popup::ask(&title, "", Purpose::Evaluate(cursor.step)));
            }
            (Action::Expect, Some(row)) => self.expect(&recording.trace, cursor.step, row),
            (Action::Expect, None) => self.note = Some("this line has no value".into()),
            (Action::Wrong, _) => {
                self.session.culprit(recording).into_iter().for_each(|step| self.jump(step, None));
                return true;
            }
            (Action::Back, _) => match self.replay.trail.pop() {
                Some(earlier) => {
                    self.go_to_step(earlier.step);
                    cursor = earlier;
                }
                None => self.focus = Pane::Patch,
            },
            _ => return false,
        }
        self.replay.cursor = Some(cursor);
        true
    }

    /// Asks what the selected value should be.
    fn expect(&mut self, trace: &Trace, step: StepId, row: &Entry) {
        let (step, name) = match row.source {
            Source::Call(call) => (trace.steps_for(step, call).last().copied().unwrap_or(step), ""),
            Source::Made | Source::Read => (step, &*row.name),
        };
        let expectation = trace.expect(step, name, row.parts.clone(), "").filter(|own| trace.look_up(own).is_some());
        match expectation {
            _ if !row.value.is_whole() => {
                self.note =
                    Some("only a part of this value is recorded; open it, and choose the part that is wrong".into())
            }
            None => {
                self.note = Some("this value could not be found again in another run; choose an earlier one".into())
            }
            Some(expectation) => {
                let title =
                    format!("{} is {}. What should it be?", row.label, crate::trace::shorten(&row.value.text, 24));
                self.popup = Some(Popup::ask(&title, "", Purpose::Expect(expectation.into())));
            }
        }
    }

    /// With the value or the name that was searched for selected.
    pub fn go_to_match(&mut self, step: StepId, wanted: &str) {
        self.jump(step, None);
        let rows =
            self.stepped().zip(self.replay.cursor.as_ref()).map(|(recording, cursor)| entries(recording, cursor));
        let entry = rows.into_iter().flatten().position(|row| row.label == wanted || row.value.text.contains(wanted));
        self.replay.cursor.iter_mut().for_each(|cursor| cursor.entry = entry.unwrap_or(0));
    }

    /// Goes to the line that made the selected value, or to what kept the selected line from running.
    fn why(&mut self, recording: &Recording, cursor: &Cursor, row: Option<&Entry>) {
        let trace = &recording.trace;
        let step = cursor.step;
        let words = recording.on_screen(30);
        if let Some(site) = cursor.unrun {
            let line = trace.map.sites[site].lines.start;
            return match words.why_not(trace.steps[step].call, site) {
                Some((blocker, why)) => self.jump(blocker, Some(format!("line {line} did not run: {why}"))),
                None => self.note = Some(format!("what came before line {line} is not in the recording")),
            };
        }
        let Some(row) = row else {
            return match trace.governor(step) {
                Some(governor) => self.jump(governor, Some(words.decision(governor))),
                None => self.note = Some("this line has no values, and no condition around it".into()),
            };
        };
        let from = match row.source {
            Source::Call(call) => trace.steps_for(step, call).last().copied(),
            Source::Made if row.depth == 0 || trace.origin(step, &row.path).is_none() => Some(step),
            Source::Made | Source::Read => trace.origin(step, &row.path),
        };
        let follow =
            |from| if row.depth > 0 { trace.way_of_part(&row.value, from) } else { trace.way_of(&row.value, from) };
        let way = from.map(follow).unwrap_or_default().steps;
        let name = format!("{} = {}", row.label, words.value("", &row.value));
        match way.last() {
            None => self.note = Some(format!("{name} was set before the recording, or by code that is not in it")),
            Some(&maker) if maker == step => {
                let input = entries(recording, cursor)
                    .iter()
                    .position(|entry| entry.source != Source::Made || entry.was.is_some());
                match (&row.was, trace.origin(step, &row.path)) {
                    (Some(was), Some(origin)) => {
                        self.jump(origin, Some(format!("{} = {} was produced here", row.label, words.value("", was))))
                    }
                    _ => {
                        self.replay.cursor = Some(Cursor { entry: input.unwrap_or(cursor.entry), ..cursor.clone() });
                        self.note = Some(format!(
                            "{name} is produced on this line{}",
                            input.map_or("", |_| ", from the values below it")
                        ));
                    }
                }
            }
            Some(&maker) => {
                let through = if way.len() > 1 {
                    format!(", then passed on through {}", view::count(way.len() - 1, "step"))
                } else {
                    String::new()
                };
                self.jump(maker, Some(format!("{name} was produced here{through}")));
            }
        }
    }
}

/// The next statement down or up in the function's text, whether or not it ran.
fn to_line(trace: &Trace, cursor: Cursor, downwards: bool) -> Cursor {
    let here = cursor.unrun.map_or(trace.line(cursor.step), |site| trace.map.sites[site].lines.start);
    let sites = trace.routine_of(cursor.step).sites.iter().map(|&site| (trace.map.sites[site].lines.start, site));
    let next = if downwards {
        sites.filter(|(line, _)| *line > here).min()
    } else {
        sites.filter(|(line, _)| *line < here).max()
    };
    match next.map(|(line, site)| (trace.as_of(cursor.step).remove(&line), site)) {
        Some((Some(step), _)) => Cursor { step, unrun: None, entry: 0, ..cursor },
        Some((None, site)) => Cursor { unrun: Some(site), ..cursor },
        None => cursor,
    }
}
