//! Runners that aprt drives from within, through a program of its own in their language.
//!
//! It lies in the runner's `driver` folder, and is unpacked into aprt's cache.
//!
//! A driver handles the request in the JSON file that `APRT_REQUEST` names. As a server, it reads such paths from
//! its input and answers each with an exit code; if it exits, aprt does without it. A request has:
//!
//! - `root`, `origin`, `work`, `report`: the copy, the user's tree, a folder that lasts, and the file for events.
//! - `only`: the tests to run by any shortcut; null means the user's own command. For a driver that `finds_by_part`,
//!   one that begins with `*` is a part of a name.
//! - `coverage`, `stop`, `patient`: measure lines; may stop at a failure; go on after a hang.
//! - `timeout`: seconds for one test.
//!
//! The events, one to a line:
//!
//! - `start`, `test`: a test began; its `outcome`, `seconds`, `file`, `line`, `message`, `text`, `frames`,
//!   `locals`, `lines`, and `cases` and `disabled` as in `TestResult`. A failure with no `start` is one to build or
//!   load, and one with `hung` ran out of time.
//! - `collected`: that step built or loaded.
//! - `advice`, `busy`: a `message` for the user; a sign of life, without which a driver is killed.
//! - `done`: the runner came to its own end; `leaks` are files that ran from the user's tree, and
//!   `verbatim` is `Observation::is_verbatim`.

pub mod events;

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::atomic::Ordering;
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use serde_json::json;

use self::events::{COLLECTION, ROOT};
use crate::paths;
use crate::testing::process::{self, Group};
use crate::testing::runner::{COMMAND, CRASHED, Defaults, Runner};
use crate::testing::scratch::Scratch;
use crate::testing::suite::Suite;
use crate::world::{Coverage, Observation, Probe, TestResult};

/// The files of the folder `driver` beside the caller, as names and texts.
macro_rules! program {
    ($($name:literal)*) => {
        &[$(($name, include_str!(concat!("driver/", $name)))),*]
    };
}
pub(super) use program;

/// Writes a driver's files into the cache, in a folder named by their content. `finish` may add to
/// it. The folder appears whole or not at all, since other processes may want it too.
pub fn unpack(files: &[(&str, &str)], variant: &str, finish: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
    let content: String = files.iter().flat_map(|(name, text)| [*name, *text]).chain([variant]).collect();
    let drivers = paths::drivers();
    let name = paths::digest(content);
    if !drivers.join(&name).is_dir() {
        fs::create_dir_all(&drivers)?;
        let new = tempfile::tempdir_in(&drivers)?;
        for (name, text) in files {
            fs::create_dir_all(new.path().join(name).parent().unwrap_or(new.path()))?;
            fs::write(new.path().join(name), text)?;
        }
        finish(new.path())?;
        let moved = fs::rename(new.path(), drivers.join(&name));
        moved.or_else(|error| if drivers.join(&name).is_dir() { Ok(()) } else { Err(error) })?;
    }
    Ok(drivers.join(name))
}

pub trait Driver: Send {
    fn name(&self) -> &'static str;

    /// See `Runner::checkup`. In a run, a driver gives its advice in its report.
    fn checkup(&self) -> Option<String> {
        None
    }

    /// See `Runner::verbatim`.
    fn verbatim(&self) -> Option<Defaults> {
        None
    }

    /// See `Runner::finds_by_part`.
    fn finds_by_part(&self) -> bool {
        false
    }

    /// See `Runner::last_failures`.
    fn last_failures(&self, _: &Suite) -> Vec<String> {
        Vec::new()
    }

    /// The variable by which it has fixed the order of sets, unless the user has.
    fn hash_seed(&self) -> Option<&'static str> {
        None
    }

    /// Handles the request that `APRT_REQUEST` names.
    fn cold(&mut self, scratch: &Scratch) -> Result<Command>;

    /// The server, if it can stand in for the user's command.
    fn warm(&mut self, scratch: &Scratch) -> Result<Option<Command>>;

    /// The exit codes that are verdicts on tests.
    fn verdicts(&self) -> &'static [i32] {
        &[0, 1]
    }
}

pub struct Driven<D> {
    driver: D,
    /// For isolated runs, and for the others: a process stays where it was started.
    warm: [Warm; 2],
    /// How long the user's command takes apart from its tests.
    overhead: f64,
}

#[derive(Default)]
struct Warm {
    server: Option<Server>,
    /// The server has proved to be of no use.
    cold_only: bool,
}

struct Server {
    group: Group,
    replies: Receiver<String>,
}

impl Server {
    fn start(mut command: Command) -> Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut group = Group::spawn(command)?;
        let (sender, replies) = mpsc::channel();
        if let Some(output) = group.child.stdout.take() {
            std::thread::spawn(move || {
                BufReader::new(output).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
            });
        }
        Ok(Server { group, replies })
    }
}

impl<D: Driver + 'static> Driven<D> {
    pub fn boxed(driver: D) -> Box<dyn Runner> {
        Box::new(Driven { driver, warm: Default::default(), overhead: 3.0 })
    }

    /// The exit code, or None after a timeout. Fails if the server is of no use.
    fn ask_server(
        &mut self,
        scratch: &Scratch,
        side: usize,
        request: &Path,
        mut expired: impl FnMut(f64) -> bool,
    ) -> Result<Option<i32>> {
        let mut server = match self.warm[side].server.take() {
            Some(server) => server,
            None => Server::start(self.driver.warm(scratch)?.ok_or(anyhow::anyhow!("there is no server"))?)?,
        };
        if let Some(input) = &mut server.group.child.stdin {
            input.write_all(&[request.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
        }
        let start = Instant::now();
        loop {
            ensure!(!scratch.cancel.load(Ordering::Relaxed), "cancelled");
            match server.replies.recv_timeout(Duration::from_millis(25)) {
                Err(RecvTimeoutError::Timeout) if expired(start.elapsed().as_secs_f64()) => return Ok(None),
                Err(RecvTimeoutError::Timeout) => {}
                reply => {
                    let code = reply?.parse()?;
                    self.warm[side].server = Some(server);
                    return Ok(Some(code));
                }
            }
        }
    }
}

impl<D: Driver + 'static> Runner for Driven<D> {
    fn name(&self) -> &'static str {
        self.driver.name()
    }

    fn checkup(&self) -> Option<String> {
        self.driver.checkup()
    }

    fn verbatim(&self) -> Option<Defaults> {
        self.driver.verbatim()
    }

    fn finds_by_part(&self) -> bool {
        self.driver.finds_by_part()
    }

    fn last_failures(&self, suite: &Suite) -> Vec<String> {
        self.driver.last_failures(suite)
    }

    fn coverage(&self) -> Coverage {
        Coverage::OfEachTest
    }

    fn run(&mut self, scratch: &Scratch, probe: &Probe) -> Result<Observation> {
        // The two servers share caches, but no file that one of them keeps open or remembers.
        let answers = if probe.outside { "report-outside.jsonl" } else { "report.jsonl" };
        let [asked, answered, work] = ["request.json", answers, "driver"].map(|name| scratch.slot.join(name));
        let root = scratch.root.to_string_lossy();
        let start = Instant::now();
        // A path among a test's parameters would tie its name to one copy.
        let is_a_part = |id: &String| probe.by_part && !id.contains("::");
        let aimed = |id: &String| format!("{}{}", if is_a_part(id) { "*" } else { "" }, id.replace(ROOT, &root));
        let aimed = |ids: &Vec<String>| Vec::from_iter(ids.iter().map(aimed));
        let only = probe.only.as_ref().filter(|ids| !ids.iter().any(|id| id == COLLECTION || id == COMMAND)).map(aimed);
        let request = json!({
            "report": answered.to_string_lossy(), "root": root, "origin": scratch.origin.to_string_lossy(),
            "work": work.to_string_lossy(), "only": only, "coverage": probe.coverage,
            "stop": probe.stop, "patient": probe.baseline, "timeout": probe.timeout, "outside": probe.outside,
        });
        fs::create_dir_all(&work)?;
        fs::write(&asked, request.to_string())?;
        // The driver times each test. This catches what it cannot: an import, or a loop in C.
        let patience = 2.0 * probe.timeout + if probe.baseline { 30.0 } else { 2.0 + 3.0 * self.overhead };
        let silent = || {
            let answered = &answered;
            let mut seen = (0, 0.0);
            let mut line = Vec::new();
            fs::write(answered, "").and_then(|()| File::open(answered)).map(BufReader::new).map(move |mut events| {
                move |seconds: f64| {
                    if probe.watcher.is_listening() {
                        events::follow(&mut events, &mut line, &probe.watcher);
                    }
                    let size = answered.metadata().map_or(0, |file| file.len());
                    seen = if size == seen.0 { seen } else { (size, seconds) };
                    seconds - seen.1 > patience
                }
            })
        };
        let seed = self.driver.hash_seed().zip(probe.hash_seed.map(|seed| seed.to_string()));
        let side = usize::from(probe.outside);
        let warm = match only.is_some() && !self.warm[side].cold_only && seed.is_none() {
            true => {
                let code = self.ask_server(scratch, side, &asked, silent()?);
                code.inspect_err(|_| self.warm[side].cold_only = true).ok()
            }
            false => None,
        };
        let (code, log) = match warm {
            Some(code) => (code, String::new()),
            None => {
                let mut command = self.driver.cold(scratch)?;
                command.env("APRT_REQUEST", &asked).envs(seed);
                let finished = process::run(command, &scratch.cancel, silent()?)?;
                (finished.status.map(|status| status.code().unwrap_or(-1)), scratch.tidy(&finished.output))
            }
        };
        let mut report = events::read(BufReader::new(File::open(&answered)?), code.is_none(), log, scratch);
        // A forked process may die where a fresh one would not, as on macOS when it calls the system's frameworks.
        let has_crashed =
            |seen: &Observation| seen.failed().filter_map(TestResult::failure).any(|own| own.message == CRASHED);
        if warm.is_some() && has_crashed(&report) {
            self.warm[side].cold_only = true;
            let cold = self.run(scratch, probe)?;
            self.warm[side].cold_only = !has_crashed(&cold);
            return Ok(cold);
        }
        report.complete &= code.is_some_and(|code| self.driver.verdicts().contains(&code));
        report.seconds = start.elapsed().as_secs_f64();
        if only.is_none() && report.complete {
            report.heed_exit(scratch, code == Some(0));
            self.overhead = (report.seconds - report.results.iter().map(|result| result.seconds).sum::<f64>()).max(0.0);
        }
        Ok(report)
    }
}
