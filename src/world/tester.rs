//! A project's tests, run somewhere that is not the user's tree.

use std::sync::Arc;

use super::file::Version;
use super::observation::Observation;
use crate::code::Patch;
use crate::session::Snapshot;

pub trait Tester: Send {
    fn abilities(&self) -> &Abilities;

    /// The one way to run tests: on exactly these files, with this patch. Tests that fail, hang or
    /// do not build are an observation like any other. The user's files are never written.
    fn run(&mut self, snapshot: &Snapshot, patch: &Patch, probe: &Probe) -> RunResult<Observation>;
}

/// Which tests to run, and what is wanted beside their results.
#[derive(Clone, Debug, Default)]
pub struct Probe {
    /// These tests, in this order, by any shortcut. Without them: the user's own command, in a
    /// fresh process.
    pub only: Option<Vec<String>>,
    /// They may be parts of names. See `Abilities::finds_by_part`.
    pub by_part: bool,
    pub watcher: Watcher,
    /// The patch goes on top of this version of the snapshot.
    pub version: Option<Arc<Version>>,
    /// No test is run, but the project's type checker and linter, on these files.
    pub lint: Option<Vec<String>>,
    /// The run may reach what the user's own tests would, such as a database. That is for code that a person
    /// wrote, and for a candidate that they have allowed it. Any other run is isolated.
    pub outside: bool,
    pub coverage: bool,
    /// The patch has probes. These files, as names and texts, are put in the folder that `APRT_TRACE`
    /// names, and the `.log` files that the run leaves there come back.
    pub recording: Option<Vec<(String, String)>>,
    /// The patch is a `Schema`, and this is the number of the variant to run. A runner may start what it
    /// has built of the same patch by any shortcut.
    pub switch: Option<usize>,
    /// Stop at the first failure.
    pub stop: bool,
    /// The code is as the user left it, so wait out a slow start and go on after a hang.
    pub baseline: bool,
    /// Whatever it costs, the copy is the snapshot to the byte, and the user's tree still is when
    /// the run ends. Other runs may notice a change to a very large tree a few runs late.
    pub exact: bool,
    /// The user's command with nothing of aprt's in it, where a driver changes how it runs. There are
    /// no results, and it is `complete` if it exits with 0, or if there is no such driver.
    pub verbatim: bool,
    /// In place of a program, the tests that the project implies. There are no results if it has none.
    pub suite: bool,
    /// If a driver reports any failure, the user's command is run too, and believed if it passes. A run with
    /// `baseline` does that only for a crash or a failure to build.
    pub cross_check: bool,
    /// Where aprt keeps the order of sets the same from run to run, this number chooses another order.
    pub hash_seed: Option<usize>,
    /// Seconds for a test, or for the run. A build is not counted.
    pub timeout: f64,
}

type Listener = dyn Fn(usize, Option<&str>) + Send + Sync;

/// Hears of tests as they end, from the runners that can tell.
#[derive(Clone, Default)]
pub struct Watcher(Option<Arc<Listener>>);

impl Watcher {
    pub fn new(listener: impl Fn(usize, Option<&str>) + Send + Sync + 'static) -> Self {
        Watcher(Some(Arc::new(listener)))
    }

    pub fn is_listening(&self) -> bool {
        self.0.is_some()
    }

    /// So many more have ended, which may be none, and this one of them has failed.
    pub fn tell(&self, ended: usize, failed: Option<&str>) {
        self.0.iter().for_each(|listener| listener(ended, failed));
    }
}

impl std::fmt::Debug for Watcher {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("Watcher")
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Coverage {
    /// In each result.
    OfEachTest,
    /// In the observation.
    OfTheRun,
    /// It cannot choose tests either, and times the whole run rather than each test.
    None,
}

#[derive(Clone, Debug)]
pub struct Abilities {
    pub runner: &'static str,
    pub command: Vec<String>,
    pub coverage: Coverage,
    /// The seconds after which a test counts as hanging, before anything is known of it.
    pub timeout: f64,
    /// The user's own timeout, which nothing shortens.
    pub least_timeout: f64,
    /// What the user could install or pass to get more from the runner.
    pub advice: Option<String>,
    /// Tests cannot write wherever they like.
    pub confined: bool,
    /// The runner's driver failed tests that the user's command passes, so that command is run as it is.
    pub has_dropped_driver: bool,
    /// The command runs no tests, but the project itself, as `python app.py` does.
    pub is_program: bool,
    /// It can choose tests by a part of their name, with no earlier run.
    pub finds_by_part: bool,
    /// From the runner's own record of the user's last run.
    pub last_failures: Vec<String>,
}

impl Abilities {
    pub fn selects_tests(&self) -> bool {
        self.coverage != Coverage::None
    }
}

#[derive(Debug)]
pub enum RunError {
    /// The user's tree is no longer the snapshot.
    Moved,
    /// The patch does not fit the snapshot's files, or the run is to be isolated and this system cannot do that.
    Conflict(String),
    /// No patch can be tested.
    Failed(anyhow::Error),
}

impl From<anyhow::Error> for RunError {
    fn from(error: anyhow::Error) -> Self {
        RunError::Failed(error)
    }
}

pub type RunResult<T> = Result<T, RunError>;
