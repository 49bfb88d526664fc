//! Any other command: its exit code is the verdict.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::runner::{Report, Request, Runner, State, TestResult};
use super::scratch::Scratch;
use super::{frames, process, pytest};
use crate::code::cut_middle;
use crate::session::Failure;

const ID: &str = "the test command";

pub struct Plain {
    command: Vec<String>,
    installed: Option<Vec<PathBuf>>,
}

impl Plain {
    pub fn new(command: &[String]) -> Self {
        Plain { command: command.into(), installed: None }
    }
}

impl Runner for Plain {
    fn run(&mut self, scratch: &Scratch, request: &Request) -> Result<Report> {
        let mut command = scratch.command(&self.command);
        let installed = self.installed.get_or_insert_with(|| editable_installs(&self.command, scratch));
        if !installed.is_empty() {
            pytest::extend_python_path(&mut command, installed.clone())?;
        }
        let finished = process::run(command, &scratch.cancel, |seconds| seconds > request.timeout)?;
        let log = scratch.tidy(&finished.output);
        let failure = |message| Failure {
            id: ID.into(),
            message,
            report: cut_middle(&log, 16_000),
            frames: frames::in_output(&finished.output, |path| scratch.resolve(path)),
            ..Failure::default()
        };
        let state = match finished.status {
            Some(status) if status.success() => State::Passed,
            Some(status) => State::Failed(failure(gist(&log).unwrap_or(status.to_string()))),
            None => State::Hung(failure(format!("Timeout: still running after {:.1} s", request.timeout))),
        };
        let in_origin = |path: &str| {
            let inside = Path::new(path).starts_with(&scratch.origin) && !Path::new(path).starts_with(&scratch.slot);
            (inside && !path.contains("site-packages") && !path.contains("node_modules")).then(|| path.to_owned())
        };
        let leaks = frames::in_output(&finished.output, in_origin).into_iter().map(|frame| frame.file).collect();
        Ok(Report {
            results: vec![TestResult::new(ID, state)],
            complete: true,
            leaks,
            log,
            seconds: finished.seconds,
            ..Report::default()
        })
    }
}

/// The copies of the project's folders that are on Python's path. Left alone, an editable install
/// would import the user's tree.
fn editable_installs(command: &[String], scratch: &Scratch) -> Vec<PathBuf> {
    let python = command.iter().find(|word| pytest::is_python(word)).map_or("python3", String::as_str);
    let output = scratch.command(&[python, "-c", "import sys; print(*sys.path, sep='\\n')"].map(Into::into)).output();
    let listing = output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default();
    let own =
        listing.lines().filter(|path| !path.contains("site-packages") && !Path::new(path).starts_with(&scratch.slot));
    own.filter_map(|path| Some(scratch.root.join(Path::new(path).strip_prefix(&scratch.origin).ok()?))).collect()
}

/// The lines that speak of failing, or else the last ones.
fn gist(log: &str) -> Option<String> {
    let lines: Vec<&str> =
        log.lines().map(str::trim_end).filter(|line| line.chars().any(char::is_alphanumeric)).collect();
    let telling = |line: &&str| {
        ["assert", "error", "expected", "fail", "panicked", "left:", "right:"]
            .iter()
            .any(|word| line.to_lowercase().contains(word))
    };
    let mut chosen: Vec<&str> = lines.iter().copied().filter(telling).take(6).collect();
    if chosen.is_empty() {
        chosen = lines[lines.len().saturating_sub(4)..].into();
    }
    (!chosen.is_empty()).then(|| cut_middle(&chosen.join("\n"), 2_000))
}
