//! What the tests said.

use std::sync::LazyLock;

use regex::Regex;

use super::outside::Outside;
use super::snapshot::CommitId;

/// Stands for a program in the place of a test's name.
pub const PROGRAM: &str = "the program";

/// Paths are relative to the project's root, with forward slashes. Lines count from 1.
#[derive(Clone, Debug, PartialEq)]
pub struct Frame {
    pub file: String,
    pub line: u32,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Excerpt {
    pub file: String,
    pub line: u32,
    pub text: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Locals {
    pub frame: Frame,
    /// Names, and values as the language prints them.
    pub values: Vec<(String, String)>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum FailureKind {
    #[default]
    Failed,
    Hung,
    /// Not of a test, but of the compiling or importing that comes before tests.
    Unbuilt,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Failure {
    /// The runner's name for the test.
    pub id: String,
    pub kind: FailureKind,
    /// The assertion or exception, with expected and actual values where the runner gives them.
    pub message: String,
    /// The runner's whole report.
    pub report: String,
    /// Outermost first, and within the project.
    pub frames: Vec<Frame>,
    /// Where the test is defined.
    pub place: Option<Frame>,
    pub source: Option<Excerpt>,
    /// The variables of the frames, where the runner can tell.
    pub locals: Vec<Locals>,
    /// The other test code that it executes or names.
    pub helpers: Vec<Excerpt>,
}

impl Failure {
    /// The line of the test's own file at which it stopped.
    pub fn reached(&self) -> Option<u32> {
        let file = self.place.as_ref().map(|place| &place.file).or(self.source.as_ref().map(|source| &source.file))?;
        self.frames.iter().find(|frame| frame.file == *file).map(|frame| frame.line)
    }

    /// The first line of its message, without what differs from run to run or with probes: addresses, columns,
    /// times and paths, which a runner may have cut anywhere.
    pub fn essence(&self) -> String {
        static NOISE: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r#"depth exceeded.*|[^\s'"]*/[^\s'"]*|0x[0-9a-fA-F]+|@[0-9a-f]{5,}|:\d+:\d+|\d{7,}|\d+\.\d+ ?m?s\b|pytest-\d+|tmp\w{6,}|\(\d+\)|\s"#)
                .expect("a valid pattern")
        });
        NOISE.replace_all(self.message.lines().next().unwrap_or_default(), "").into_owned()
    }

    /// A program has ended with an error that it did not handle.
    pub fn is_crash(&self) -> bool {
        self.id == PROGRAM && self.kind == FailureKind::Failed && !self.frames.is_empty()
    }

    /// The class or file of the test.
    pub fn group(&self) -> &str {
        let name = self.id.split('[').next().unwrap_or_default();
        name.rsplit_once("::").map_or("", |(group, _)| group)
    }

    /// The line of the test's own source at which it failed.
    pub fn failing_line(&self) -> Option<u32> {
        let source = self.source.as_ref()?;
        let lines = source.line..source.line + source.text.lines().count() as u32;
        self.frames
            .iter()
            .rfind(|frame| frame.file == source.file && lines.contains(&frame.line))
            .map(|frame| frame.line)
    }
}

/// The tests before any patch.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Baseline {
    pub runner: String,
    pub command: Vec<String>,
    /// The failures to repair.
    pub targets: Vec<Failure>,
    /// Failures that the user left out.
    pub others: Vec<Failure>,
    pub flaky: Vec<String>,
    pub passed: usize,
    pub log: String,
    /// The last commit, if there is one.
    pub commit: Option<CommitId>,
    /// Only a few tests have run, and the whole suite is still to come.
    pub is_partial: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stage {
    /// The failing tests.
    Targets,
    /// The tests that execute the changed file.
    Related,
    /// The user's own command, in a fresh process.
    Suite,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Outcome {
    Passes,
    /// Passes the tests that can be isolated. It has not met the others, for which it needs the user's consent.
    Unverified,
    /// Fixes some targets and breaks nothing that was run.
    Partial,
    Fails,
    /// Breaks a test that passed.
    Breaks,
    Hangs,
    /// Does not compile or import.
    Unbuildable,
    /// Cannot be written to the file as it is now.
    Conflicts,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Verdict {
    pub outcome: Outcome,
    /// The targets that were seen to pass.
    pub fixed: Vec<String>,
    /// The counts of the last stage that ran.
    pub passed: usize,
    pub failed: usize,
    /// The first thing that went wrong.
    pub failure: Option<Failure>,
    /// Of `Outcome::Unverified`: the tests that it has not met.
    pub unmet: Option<Box<Outside>>,
}

impl Verdict {
    pub fn conflict(message: String) -> Self {
        let failure = Some(Failure { message, ..Failure::default() });
        Verdict { outcome: Outcome::Conflicts, fixed: Vec::new(), passed: 0, failed: 0, failure, unmet: None }
    }

    /// The verdict of the tests that can be isolated, as one of all the tests.
    pub fn without(self, unmet: &Outside) -> Self {
        match self.outcome {
            Outcome::Passes => Verdict { outcome: Outcome::Unverified, unmet: Some(unmet.clone().into()), ..self },
            _ => self,
        }
    }
}
