//! Any other command: its exit code is the verdict.

use anyhow::Result;

use super::runner::{Report, Request, Runner, State, TestResult};
use super::scratch::Scratch;
use super::{frames, process, pytest};
use crate::code::cut_middle;
use crate::session::Failure;

const ID: &str = "the test command";

pub struct Plain {
    command: Vec<String>,
}

impl Plain {
    pub fn new(command: &[String]) -> Self {
        Plain { command: command.into() }
    }
}

impl Runner for Plain {
    fn run(&mut self, scratch: &Scratch, request: &Request) -> Result<Report> {
        let mut command = scratch.command(&self.command);
        // An editable install would otherwise import the user's tree.
        pytest::extend_python_path(&mut command, [scratch.root.join("src"), scratch.root.clone()])?;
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
            let inside = std::path::Path::new(path).starts_with(&scratch.origin)
                && !std::path::Path::new(path).starts_with(&scratch.slot);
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
