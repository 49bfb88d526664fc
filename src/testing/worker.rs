//! One scratch copy and the runner that works in it.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::RwLock;

use super::formats::suggestions;
use super::runner::{CRASHED, Runner};
use super::runners::{self, Verbatim};
use super::scratch::recording::Folder;
use super::scratch::{Scratch, confine};
use super::suite::Suite;
use super::{linters, process};
use crate::code::Patch;
use crate::config::Options;
use crate::repo::{Look, Tree};
use crate::session::{Failure, Snapshot, TreeId};
use crate::world::{
    Abilities, FileChange, Observation, Probe, RunError, RunResult, State, TestResult, Tester, Version,
};

/// A look at the user's tree that is quicker than this comes before every run.
const QUICK_LOOK: Duration = Duration::from_millis(2);
/// A slower one takes at most one part in so many of the time.
const LOOK_SHARE: u32 = 20;
/// A file that is saved with no change makes a copy doubtful, and so it is made again.
const COPY_TRIES: usize = 3;
const PORT_TAKEN: [&str; 3] = ["ddress already in use", "EADDRINUSE", "Only one usage of each socket address"];
/// With more than so many, it is the fault that makes them hang.
const MOST_SLOW_TESTS: usize = 2;
const SLOW_TEST_SECONDS: f64 = 60.0;
/// A patch that changes tests is run with the new ones, and then with the old.
const MOST_VOUCHED: usize = 2;

/// The projects and commands whose driver has proved wrong. All workers must name the tests alike.
static WRONG_DRIVERS: RwLock<Vec<(PathBuf, Vec<String>)>> = RwLock::new(Vec::new());

/// A tree, the files that differ from it, and whether the run may reach outside the copy.
type Written = (Snapshot, BTreeMap<String, Option<Vec<u8>>>, bool);

pub struct Worker {
    // Before the copy, so that its processes end while the copy is still locked.
    runner: Box<dyn Runner>,
    /// See `Probe::suite`. With it comes the folder that it runs in, from the root.
    suite: Option<(Box<dyn Runner>, PathBuf)>,
    scratch: Scratch,
    verbatim: Verbatim,
    abilities: Abilities,
    tree: Tree,
    /// The tree that the copy was last made equal to, while the user's is not known to differ.
    copied: Option<TreeId>,
    /// Before this, another look would cost too large a share of the time.
    next_look: Instant,
    /// The last patch to that tree, and what it comes to.
    merged: Option<(Patch, Vec<FileChange>)>,
    /// What the last patch changed in the copy.
    written: Option<Written>,
    /// The latest of those for which a driver's run was as good as the user's own command, and passed. Newest first.
    vouched: Vec<Written>,
    shares_a_port: bool,
    has_waited: bool,
}

impl Worker {
    /// Once `cancel` is set, any run ends with an error.
    pub fn open(suite: &Suite, tree: Tree, options: &Options, cancel: Arc<AtomicBool>) -> Result<Self> {
        let runner = runners::for_suite(suite, options);
        let scratch = Scratch::claim(&suite.root, &suite.folder, options, cancel)?;
        let abilities = Abilities {
            runner: runner.name(),
            command: suite.command.clone(),
            coverage: runner.coverage(),
            timeout: options.test_timeout.unwrap_or(runner.patience()),
            least_timeout: options.test_timeout.unwrap_or(0.0),
            advice: runner.advice(),
            confined: scratch.confined && *confine::AVAILABLE,
            has_dropped_driver: false,
            is_program: runner.is_program(),
            finds_by_part: runner.finds_by_part(),
            last_failures: runner.last_failures(suite),
        };
        let implied = runner.is_program().then(|| Suite::detect(&suite.root, &suite.folder, &[]).ok()).flatten();
        let verbatim = Verbatim::new(&suite.command);
        Ok(Worker {
            runner,
            suite: implied.map(|implied| (runners::for_suite(&implied, &Options::default()), implied.folder)),
            scratch,
            verbatim,
            abilities,
            tree,
            copied: None,
            next_look: Instant::now(),
            merged: None,
            written: None,
            vouched: Vec::new(),
            shares_a_port: false,
            has_waited: false,
        })
    }

    /// To another session, which has its own view of the tree.
    pub fn hand_over(&mut self, tree: Tree, cancel: Arc<AtomicBool>) {
        (self.tree, self.scratch.cancel, self.copied, self.merged) = (tree, cancel, None, None);
        self.vouched.clear();
    }

    /// Once a test has found its port taken, no two copies run at once.
    fn observe(&mut self, probe: &Probe) -> Result<Observation> {
        static TURN: RwLock<()> = RwLock::new(());
        if !self.shares_a_port {
            let _beside_others = TURN.read();
            let seen = self.attempt(probe)?;
            let reports = seen.failed().filter_map(|result| result.failure()).map(|failure| &failure.report);
            self.shares_a_port =
                reports.chain([&seen.log]).any(|text| PORT_TAKEN.iter().any(|words| text.contains(words)));
            if !self.shares_a_port {
                return Ok(seen);
            }
        }
        let _alone = TURN.write();
        self.attempt(probe)
    }

    /// Beside a test that fails, one that runs out of time may only be slow. It gets longer, once.
    fn wait_out_slow_tests(&mut self, probe: &Probe, seen: Observation) -> Result<Observation> {
        let count = |seen: &Observation| seen.failed().filter(|result| matches!(result.state, State::Hung(_))).count();
        let is_in_doubt =
            count(&seen) > 0 && seen.failed().count() > count(&seen) && self.abilities.least_timeout == 0.0;
        if std::mem::replace(&mut self.has_waited, true) || !is_in_doubt || count(&seen) > MOST_SLOW_TESTS {
            return Ok(seen);
        }
        let patient = self.observe(&Probe { timeout: SLOW_TEST_SECONDS, ..probe.clone() })?;
        if count(&patient) >= count(&seen) {
            return Ok(seen);
        }
        let slowest = patient.passed().map(|result| result.seconds).fold(0.0, f64::max);
        self.abilities.timeout = self.abilities.timeout.max(2.0 * slowest);
        Ok(patient)
    }

    /// Where the user's command passes what a driver fails, and not by chance, the command is right.
    fn cross_check(&mut self, probe: &Probe, seen: Observation) -> Result<Observation> {
        let is_odd = |result: &TestResult| match &result.state {
            State::Failed(failure) => failure.message.contains(CRASHED),
            state => matches!(state, State::Unbuilt(_)),
        };
        let is_in_doubt = seen.failed().any(|result| probe.cross_check || probe.baseline && is_odd(result));
        if !is_in_doubt || !probe.outside || self.runner.verbatim().is_none() {
            return Ok(seen);
        }
        let verbatim = Probe { verbatim: true, timeout: 120.0 + 10.0 * seen.seconds, ..probe.clone() };
        if !self.observe(&verbatim)?.complete || self.observe(probe)?.failed().next().is_none() {
            return Ok(seen);
        }
        WRONG_DRIVERS.write().push((self.scratch.origin.clone(), self.abilities.command.clone()));
        self.drop_wrong_driver();
        self.observe(&Probe { verbatim: false, ..verbatim })
    }

    fn drop_wrong_driver(&mut self) {
        let is_ours =
            |(root, command): &(PathBuf, _)| *root == self.scratch.origin && *command == self.abilities.command;
        if !self.abilities.has_dropped_driver && WRONG_DRIVERS.read().iter().any(is_ours) {
            self.runner = runners::plain(&self.abilities.command);
            self.abilities = Abilities {
                runner: self.runner.name(),
                coverage: self.runner.coverage(),
                timeout: self.abilities.timeout.max(self.runner.patience()),
                advice: None,
                has_dropped_driver: true,
                ..self.abilities.clone()
            };
        }
    }

    fn attempt(&mut self, probe: &Probe) -> Result<Observation> {
        self.scratch.switch = probe.switch;
        if let Some(paths) = &probe.lint {
            let lint_errors = linters::run(&self.scratch, &self.abilities.command, paths)?;
            return Ok(Observation { lint_errors, ..Observation::default() });
        }
        if probe.suite {
            let Some((runner, folder)) = &mut self.suite else { return Ok(Observation::default()) };
            let folder = self.scratch.root.join(folder).components().collect();
            let own = std::mem::replace(&mut self.scratch.folder, folder);
            let seen = runner.run(&self.scratch, probe);
            self.scratch.folder = own;
            return seen;
        }
        if probe.verbatim {
            let mut command = self.verbatim.in_copy(&self.scratch)?;
            let defaults = self.runner.verbatim().unwrap_or_default().iter().copied();
            command.envs(defaults.filter(|(name, _)| std::env::var_os(name).is_none()));
            let finished = process::run(command, &self.scratch.cancel, |seconds| seconds > probe.timeout)?;
            let log = self.scratch.tidy(&finished.output);
            return Ok(Observation { complete: finished.succeeded(), log, ..Observation::default() });
        }
        let folder =
            probe.recording.as_ref().map(|inputs| Folder::fill(self.scratch.trace_folder(), inputs)).transpose()?;
        let mut observation = self.runner.run(&self.scratch, probe)?;
        if let Some(folder) = folder {
            observation.recorded = folder.logs()?;
        }
        observation.results.iter().filter_map(TestResult::failure).for_each(Failure::learn_secrets);
        if probe.baseline && observation.log.contains("\nfix-it:") {
            observation.suggestions.extend(suggestions::of_c(&observation.log, &|path| self.scratch.resolve(path)));
        }
        Ok(observation)
    }

    fn expect(&mut self, wanted: &TreeId) -> RunResult<Look> {
        let start = Instant::now();
        let look = self.tree.look();
        let trusted = if start.elapsed() < QUICK_LOOK { Duration::ZERO } else { LOOK_SHARE * start.elapsed() };
        self.next_look = Instant::now() + trusted;
        self.copied.take_if(|copied| *copied != look.id);
        if look.id == *wanted { Ok(look) } else { Err(RunError::Moved) }
    }

    fn write(&mut self, snapshot: &Snapshot, patch: &Patch, probe: &Probe, exactly: bool) -> RunResult<()> {
        let project = self.tree.project();
        let version = match snapshot {
            Snapshot::Tree(_) => probe.version.clone(),
            Snapshot::Commit(commit) => Some(self.tree.version_of(commit)?.into()),
        };
        let is_plain = version.is_none();
        let Version { files, special } = &*version.unwrap_or_default();
        let (patch, changes) = match self.merged.take().filter(|(last, _)| is_plain && !exactly && last == patch) {
            Some(same) => same,
            None => {
                let changes = project
                    .changes_on(files.clone(), patch)
                    .map_err(|error| RunError::Conflict(format!("{error:#}")))?;
                (patch.clone(), changes)
            }
        };
        self.scratch.prepare(&changes, exactly)?;
        self.scratch.write_special(special)?;
        let files = || changes.iter().map(|change| (change.path.clone(), change.after.clone())).collect();
        self.written = (probe.only.is_none() && special.is_empty()).then(|| (snapshot.clone(), files(), probe.outside));
        self.merged = is_plain.then_some((patch, changes));
        Ok(())
    }

    /// The copy is of `wanted` if the user's tree was that at a look before the copying, and no file
    /// has been touched between that look and one after it.
    fn write_exactly(&mut self, wanted: &TreeId, patch: &Patch, probe: &Probe) -> RunResult<()> {
        self.copied = None;
        let mut before = self.tree.last_look();
        for _ in 0..COPY_TRIES {
            let written = self.write(&Snapshot::Tree(wanted.clone()), patch, probe, true);
            let after = Some(self.expect(wanted)?);
            if after == before {
                return written.inspect(|()| self.copied = Some(wanted.clone()));
            }
            before = after;
        }
        Err(RunError::Moved)
    }
}

impl Tester for Worker {
    fn abilities(&self) -> &Abilities {
        &self.abilities
    }

    fn run(&mut self, snapshot: &Snapshot, patch: &Patch, probe: &Probe) -> RunResult<Observation> {
        self.drop_wrong_driver();
        if probe.verbatim && self.runner.verbatim().is_none() {
            return Ok(Observation { complete: true, ..Observation::default() });
        }
        match probe.outside {
            true => self.scratch.stop_isolating(),
            false => self.scratch.isolate(probe.exact).map_err(|why| RunError::Conflict(format!("{why:#}")))?,
        }
        let Snapshot::Tree(wanted) = snapshot else {
            self.write(snapshot, patch, probe, true)?;
            return Ok(self.observe(probe)?);
        };
        if probe.exact || self.copied.as_ref() != Some(wanted) {
            self.write_exactly(wanted, patch, probe)?;
        } else {
            if Instant::now() >= self.next_look {
                self.expect(wanted)?;
            }
            self.write(snapshot, patch, probe, false)?;
        }
        if probe.verbatim && self.written.as_ref().is_some_and(|written| self.vouched.contains(written)) {
            return Ok(Observation { complete: true, ..Observation::default() });
        }
        let mut observation = self.observe(probe)?;
        let is_plain = probe.only.is_none() && probe.recording.is_none() && !probe.coverage && !probe.suite;
        if is_plain && observation.is_verbatim && observation.complete && observation.failed().next().is_none() {
            self.vouched.splice(..0, self.written.take().filter(|_| observation.passed().next().is_some()));
            self.vouched.truncate(MOST_VOUCHED);
        }
        if probe.baseline && !probe.suite && probe.only.is_none() && patch.changes.is_empty() {
            observation = self.wait_out_slow_tests(probe, observation)?;
        }
        if probe.only.is_none() && probe.recording.is_none() {
            observation = self.cross_check(probe, observation)?;
        }
        if probe.exact {
            self.expect(wanted)?;
        }
        Ok(observation)
    }
}
