//! `--log`: where a log from elsewhere says that it went wrong, shown in the project's code.

use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::files;
use super::output::{Exit, Output};
use crate::error::refuse;
use crate::repo::Project;
use crate::session::Frame;
use crate::testing::ci_log::{self, CiLog};

/// The innermost so many, of which the last has this many lines on each side.
const MOST_FRAMES: usize = 6;
const LINES_AROUND: u32 = 3;

pub fn read(project: &Project, path: &Path) -> Result<CiLog> {
    project.learn_secrets();
    let log = ci_log::read(&files::log(path)?, &project.sources());
    if log.tests.is_empty() && log.frames.is_empty() {
        let hint = "give the whole log of the job that failed, and run aprt in that job's project";
        return Err(refuse("the log names no failing test, and no line of this project", hint));
    }
    Ok(log)
}

/// `why` says why there are no values.
pub fn account(project: &Project, log: &CiLog, why: &str) -> String {
    let frames = &log.frames[log.frames.len().saturating_sub(MOST_FRAMES)..];
    let shown = |(index, Frame { file: path, line }): (usize, &Frame)| {
        let file = project.file(path)?;
        let around = if index + 1 == frames.len() { LINES_AROUND } else { 0 };
        let function = file.function_at(*line).map(|function| format!("  {}", function.name)).unwrap_or_default();
        let numbers = (line.saturating_sub(around).max(1)..=line.saturating_add(around))
            .filter(|&own| !file.line(own).is_empty());
        let row =
            |own: u32| format!("\n{} {own:>4}  {}", if own == *line { '>' } else { ' ' }, file.line(own).trim_end());
        Some(format!("\n{path}:{line}{function}{}", String::from_iter(numbers.map(row))))
    };
    let code = String::from_iter(frames.iter().enumerate().filter_map(shown));
    let message = log.message.as_deref().unwrap_or("(no message)").replace('\n', "\n  ");
    format!(
        "the log says:\n  {message}\n{code}\n\nnote: {why}, so there are no values; the lines are those of your files as they are now"
    )
}

/// For a log that names no test.
pub fn show(project: &Project, log: &CiLog, output: &Output) -> Result<Exit> {
    let why = "nothing was run, since the log names no test (give the program's command after --)";
    let frames = Vec::from_iter(log.frames.iter().map(|frame| json!({"file": frame.file, "line": frame.line})));
    output.done(&account(project, log, why), json!({"status": "not_run", "message": log.message, "frames": frames}))
}
