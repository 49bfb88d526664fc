//! Implements `Tester`: scratch copies, processes, and one file for each runner.

mod detect;
mod driver;
mod formats;
mod judge;
mod process;
mod reproduce;
mod runner;
mod runners;
mod scratch;
mod spectrum;
mod suite;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;

use self::runner::{Coverage, Report, Request, Runner};
use self::scratch::Scratch;
pub use self::scratch::confine::AVAILABLE as CAN_CONFINE;
pub use self::scratch::upkeep::{clean, usage};
pub use self::suite::Suite;
use crate::config::Options;
use crate::error::refuse;
use crate::session::{Stage, Verdict};
use crate::world::{FileChange, Goal, Reproduction, Tester};

/// One scratch copy and the runner that works in it.
pub struct Worker {
    // Before the copy, so that its processes end while the copy is still locked.
    runner: Box<dyn Runner>,
    scratch: Scratch,
    suite: Suite,
    /// Which failures to repair.
    patterns: Vec<String>,
    timeout: f64,
    /// How many candidates each test has failed. The deadliest runs first.
    kills: HashMap<String, usize>,
    /// For each passing test that has failed a candidate: whether it passes unpatched when run in
    /// a selection, away from the tests before it.
    stands_alone: HashMap<String, bool>,
    /// The user's own timeout, which nothing shortens.
    least_timeout: f64,
    /// What the command printed before any patch.
    first_log: String,
}

impl Worker {
    /// Once `cancel` is set, any run ends with an error.
    pub fn open(suite: &Suite, options: &Options, cancel: Arc<AtomicBool>) -> Result<Self> {
        let runner = runners::for_suite(suite, options);
        Ok(Worker {
            scratch: Scratch::claim(&suite.root, &suite.folder, options, cancel)?,
            timeout: options.test_timeout.unwrap_or(runner.patience()),
            runner,
            suite: suite.clone(),
            patterns: options.test.clone(),
            kills: HashMap::new(),
            stands_alone: HashMap::new(),
            least_timeout: options.test_timeout.unwrap_or(0.0),
            first_log: String::new(),
        })
    }

    fn run(&mut self, patch: &[FileChange], request: &Request) -> Result<Report> {
        self.scratch.prepare(patch, request.exact)?;
        self.runner.run(&self.scratch, request)
    }

    fn selects_tests(&self) -> bool {
        self.runner.coverage() != Coverage::None
    }

    /// A driver reports what was imported, and a compiler builds what it is given. For any other
    /// command the proof is that ruining the copies of these files changes what it prints.
    pub fn prove_copy_runs(&mut self, files: &BTreeSet<String>) -> Result<()> {
        if self.selects_tests() || self.first_log.trim().is_empty() {
            return Ok(());
        }
        let ruin = |path: &String| {
            Ok(FileChange {
                path: path.clone(),
                before: std::fs::read(self.scratch.root.join(path))?,
                after: b")(\n".into(),
            })
        };
        let patch = files.iter().map(ruin).collect::<Result<Vec<_>>>()?;
        let log = self.run(&patch, &Request { timeout: self.timeout, ..Request::default() })?.log;
        let [ruined, first] = [&log, &self.first_log].map(|log| log.replace(|c: char| c.is_ascii_hexdigit(), ""));
        if ruined == first {
            let cause = format!(
                "the test command does not use aprt's copy of {}, so no patch would change anything",
                files.first().map_or("the code", String::as_str)
            );
            return Err(refuse(
                cause,
                "make the command build and import the code from the current folder, or name the right place with --at",
            ));
        }
        Ok(())
    }
}

impl Tester for Worker {
    fn reproduce(&mut self) -> Result<Reproduction> {
        reproduce::reproduce(self)
    }

    fn judge(&mut self, patch: &[FileChange], goal: &Goal, stage: &mut dyn FnMut(Stage)) -> Result<Verdict> {
        judge::judge(self, patch, goal, stage)
    }
}
