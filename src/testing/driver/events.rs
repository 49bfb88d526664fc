//! Reads what a driver reports: one JSON object to a line.

use std::io::BufRead;

use serde::Deserialize;

use crate::code::cut_middle;
use crate::session::{Failure, Frame, Locals};
use crate::testing::runner::CRASHED;
use crate::testing::scratch::Scratch;
use crate::world::{Lines, Observation, State, TestResult, Watcher};

/// Stands for the loading of the tests, when that hangs.
pub const COLLECTION: &str = "collection";
/// Stands for the copy's path in a test's name.
pub const ROOT: &str = "<root>";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Line {
    event: String,
    id: String,
    outcome: String,
    seconds: f64,
    hung: bool,
    cases: Option<usize>,
    disabled: bool,
    file: Option<String>,
    line: Option<u32>,
    message: String,
    text: String,
    frames: Vec<Place>,
    locals: Vec<Place>,
    lines: Lines,
    leaks: Vec<String>,
    verbatim: bool,
}

/// A frame, perhaps with its variables.
#[derive(Deserialize)]
struct Place {
    file: String,
    line: u32,
    #[serde(default)]
    values: Vec<(String, String)>,
}

/// Tells of the tests that have ended since it was last called. `line` keeps one that is half written.
pub fn follow(events: &mut impl BufRead, line: &mut Vec<u8>, watcher: &Watcher) {
    while events.read_until(b'\n', line).is_ok() && line.ends_with(b"\n") {
        if let Some(test) = serde_json::from_slice::<Line>(line).ok().filter(|own| own.event == "test") {
            watcher.tell(1, (test.outcome == "failed" && !test.hung).then_some(&test.id));
        }
        line.clear();
    }
}

pub fn read(events: impl BufRead, killed: bool, log: String, scratch: &Scratch) -> Observation {
    let mut report = Observation::default();
    let mut running = None;
    for line in events.lines().map_while(Result::ok).filter_map(|line| serde_json::from_str::<Line>(&line).ok()) {
        let id = line.id.replace(&*scratch.root.to_string_lossy(), ROOT);
        match line.event.as_str() {
            "start" => running = Some(id),
            "collected" => report.built.push(id),
            "advice" => report.advice.push(line.message),
            "done" => (report.complete, report.leaks, report.is_verbatim) = (true, line.leaks, line.verbatim),
            "test" => {
                let locals = |Place { file, line, values }| {
                    let values = values.into_iter().map(|(name, value)| (name, scratch.tidy(&value))).collect();
                    Locals { frame: Frame { file, line }, values }
                };
                let failure = Failure {
                    id: id.clone(),
                    message: scratch.tidy(&line.message),
                    report: scratch.tidy(&line.text),
                    frames: line.frames.into_iter().map(|Place { file, line, .. }| Frame { file, line }).collect(),
                    place: line.file.zip(line.line).map(|(file, line)| Frame { file, line }),
                    locals: line.locals.into_iter().map(locals).collect(),
                    ..Failure::default()
                };
                let state = match (line.outcome.as_str(), running.take()) {
                    ("passed", _) => State::Passed,
                    ("skipped", _) => State::Skipped,
                    (_, None) => State::Unbuilt(failure),
                    _ if line.hung => State::Hung(failure),
                    _ => State::Failed(failure),
                };
                report.results.push(TestResult {
                    id,
                    state,
                    seconds: line.seconds.clamp(0.0, 1e6),
                    lines: line.lines.into(),
                    cases: line.cases.unwrap_or(1),
                    disabled: line.disabled,
                });
            }
            _ => {}
        }
    }

    let failure = |id: &str, message: &str| Failure {
        id: id.into(),
        message: message.into(),
        report: cut_middle(&log, 16_000),
        ..Failure::default()
    };
    match (running.as_deref(), killed) {
        (Some(id), false) => report.results.push(TestResult::new(id, State::Failed(failure(id, CRASHED)))),
        (id, true) => {
            let id = id.unwrap_or(COLLECTION);
            report.results.push(TestResult::new(id, State::Hung(failure(id, "Timeout: the runner stopped answering"))));
        }
        (None, false) => report.built.push(COLLECTION.into()),
    }
    Observation { log, ..report }
}
