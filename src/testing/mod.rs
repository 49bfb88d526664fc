//! Implements `Tester`: scratch copies, processes, and one file for each runner.

mod cargo;
mod command;
mod detect;
mod frames;
mod judge;
mod mirror;
mod process;
mod pytest;
mod reproduce;
mod runner;
mod scratch;
#[cfg(test)]
mod tests;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;

pub use self::detect::Suite;
use self::runner::{Report, Request, Runner};
use self::scratch::Scratch;
pub use self::scratch::{clean, usage};
use crate::config::Options;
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
}

impl Worker {
    /// Once `cancel` is set, any run ends with an error.
    pub fn open(suite: &Suite, options: &Options, cancel: Arc<AtomicBool>) -> Result<Self> {
        let runner = suite.runner();
        Ok(Worker {
            scratch: Scratch::claim(&suite.root, &suite.folder, cancel)?,
            timeout: options.test_timeout.unwrap_or(if runner.selects_tests() { 10.0 } else { 60.0 }),
            runner,
            suite: suite.clone(),
            patterns: options.test.clone(),
            kills: HashMap::new(),
        })
    }

    fn run(&mut self, request: &Request) -> Result<Report> {
        self.runner.run(&self.scratch, request)
    }
}

impl Tester for Worker {
    fn reproduce(&mut self) -> Result<Reproduction> {
        reproduce::reproduce(self)
    }

    fn judge(&mut self, patch: &[FileChange], goal: &Goal, stage: &mut dyn FnMut(Stage)) -> Result<Verdict> {
        self.scratch.patch(patch)?;
        judge::judge(self, patch, goal, stage)
    }
}
