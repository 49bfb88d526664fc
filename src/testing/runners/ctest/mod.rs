//! CTest, on a build of aprt's own that has the settings of the user's.

pub mod gcov;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use crate::code::{cut_middle, decode};
use crate::error::refuse;
use crate::testing::formats::gist::gist;
use crate::testing::formats::gtest;
use crate::testing::formats::junit::{self, Case, Outcome};
use crate::testing::process::{self, BUILD_SECONDS, Finished};
use crate::testing::runner::{BUILD, Runner};
use crate::testing::scratch::{Built, Scratch, mirror};
use crate::testing::suite::{Suite, has_any, program_name, topmost};
use crate::world::{Coverage, Observation, Probe, State, TestResult};

const CACHE: &str = "CMakeCache.txt";
/// CMake's regular expressions are limited in size, so a longer selection runs everything.
const LONGEST_PATTERN: usize = 8000;
/// As in `1/3 Test #2: pages .......***Failed    0.01 sec`.
static ENDED: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^ *\d+/\d+ Test +#\d+: (.+?) \.*[ *]+([A-Z]\w+).* sec\r?$").expect("a valid pattern")
});

pub fn imply(folder: &Path, root: &Path) -> Result<Option<Suite>> {
    let top = topmost(folder, root, &["CMakeLists.txt"]).filter(|_| has_any(folder, &["CMakeLists.txt", CACHE]));
    let Some(top) = top else { return Ok(None) };
    let folders = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    let near = folders(top).flat_map(|child| folders(&child).take(100).chain([child.clone()]));
    let latest = near.filter_map(|build| Some((build.join(CACHE).metadata().ok()?.modified().ok()?, build))).max();
    Ok(Some(match latest {
        Some((_, build)) => Suite::at(root, top, &["ctest", "--test-dir", &build.to_string_lossy()]),
        None => Suite::at(root, top, &["ctest"]),
    }))
}

/// A build folder's settings, as name, type and value.
fn cache(build: &Path) -> Vec<[String; 3]> {
    let text = decode(fs::read(build.join(CACHE)).unwrap_or_default());
    let entry = |line: &str| {
        let ((name, kind), value) =
            line.split_once('=').and_then(|(key, value)| Some((key.split_once(':')?, value)))?;
        Some([name, kind, value].map(String::from))
    };
    text.lines().filter(|line| !line.starts_with(['#', '/'])).filter_map(entry).collect()
}

/// The user's build folder, and the command without it.
fn split(suite: &Suite) -> (PathBuf, Vec<String>) {
    let mut command = suite.command.clone();
    let at = command.iter().position(|word| word == "--test-dir").filter(|at| at + 1 < command.len());
    let given = at.and_then(|at| command.drain(at..at + 2).next_back());
    (suite.here().join(given.unwrap_or_default()), command)
}

/// CTest runs in a build folder, which is not copied. The suite is moved to its sources.
pub fn from_build_folder(suite: Suite) -> Suite {
    let (build, command) = split(&suite);
    let build =
        build.ancestors().find(|above| has_any(above, &[CACHE])).filter(|_| program_name(&command[0]) == "ctest");
    let sources = |build: &Path| {
        dunce::canonicalize(&cache(build).iter().find(|[name, ..]| name == "CMAKE_HOME_DIRECTORY")?[2]).ok()
    };
    let moved = build.and_then(|build| {
        let folder = sources(build)?.strip_prefix(&suite.root).ok()?.into();
        let command = [&command[..], &["--test-dir".into(), build.to_str()?.into()]].concat();
        Some(Suite { root: suite.root.clone(), folder, command })
    });
    moved.unwrap_or(suite)
}

struct Ctest {
    command: Vec<String>,
    /// As arguments of `cmake`.
    settings: Vec<String>,
    /// Those that lead to what a package manager put in the user's build folder, which is not copied.
    dependencies: Vec<String>,
    /// The plain build, and the one with coverage.
    configured: [bool; 2],
    /// Programs of tests that the default target does not build.
    left_out: Vec<String>,
    has_looked: bool,
    has_built_the_schema: Built<bool>,
}

pub fn recognise(suite: &Suite) -> Option<Box<dyn Runner>> {
    let (build, command) = split(suite);
    if program_name(command.first()?) != "ctest"
        || !has_any(&suite.here(), &["CMakeLists.txt"])
        || command.iter().any(|word| word.starts_with("--preset"))
    {
        return None;
    }
    let setting = |[name, kind, value]: [String; 3]| match &*kind {
        _ if name == "CMAKE_GENERATOR" => Some(format!("-G{value}")),
        "INTERNAL" | "STATIC" => None,
        _ if value.ends_with("-NOTFOUND") || Path::new(&value).starts_with(&build) => None,
        _ => Some(format!("-D{name}:{kind}={value}")),
    };
    let is_dependency = |[name, _, value]: &[String; 3]| {
        let finds = ["CMAKE_TOOLCHAIN_FILE", "CMAKE_PREFIX_PATH", "CMAKE_MODULE_PATH"].contains(&&**name);
        finds && Path::new(value).starts_with(&build)
    };
    let dependencies =
        cache(&build).into_iter().filter(is_dependency).map(|[name, _, value]| format!("-D{name}={value}")).collect();
    let mut settings: Vec<String> = cache(&build).into_iter().filter_map(setting).collect();
    if settings.is_empty() && which::which("ninja").is_ok() {
        settings.push("-GNinja".into());
    }
    Some(Box::new(Ctest {
        command,
        settings,
        dependencies,
        configured: [false; 2],
        left_out: Vec::new(),
        has_looked: false,
        has_built_the_schema: Built::default(),
    }))
}

/// Beside links to the sources, since a test may look for its data in `..`.
fn build_folder(scratch: &Scratch, coverage: bool) -> Result<PathBuf> {
    const NAME: &str = "aprt-build";
    let parent = scratch.slot.join(if coverage { "cmake-coverage" } else { "cmake" });
    fs::create_dir_all(&parent)?;
    for entry in fs::read_dir(scratch.root.join(&scratch.folder))?.flatten().filter(|entry| entry.file_name() != NAME) {
        mirror::link(&entry.path(), &parent.join(entry.file_name()))?;
    }
    Ok(parent.join(NAME))
}

impl Ctest {
    fn build(&mut self, scratch: &Scratch, folder: &Path, coverage: bool) -> Result<Finished> {
        let run = |command| process::run(command, &scratch.cancel, |seconds| seconds > BUILD_SECONDS);
        let cmake = |words: &[&str]| ["cmake"].iter().chain(words).map(|&word| word.into()).collect::<Vec<String>>();
        let path = folder.to_string_lossy();
        let stamp = folder.join("aprt-settings");
        if !self.configured[usize::from(coverage)] {
            let mut words = [cmake(&["-S", ".", "-B", &path]), self.settings.clone()].concat();
            words.extend(coverage.then(|| gcov::cmake_setting(scratch)).transpose()?);
            let wanted = format!("{words:?} {:?}", scratch.folder);
            if fs::read_to_string(&stamp).ok().as_ref() != Some(&wanted) {
                mirror::remove(folder)?;
            }
            let mut configure = scratch.command(&words);
            configure.args(&self.dependencies);
            let configured = run(configure)?;
            if !configured.succeeded() {
                return Ok(configured);
            }
            fs::write(&stamp, wanted)?;
            self.configured[usize::from(coverage)] = true;
        }
        let jobs = std::thread::available_parallelism().map_or(1, usize::from).to_string();
        let mut words = cmake(&["--build", &path, "--parallel", &jobs]);
        let chosen = self.command.windows(2).find(|pair| pair[0] == "-C" || pair[0] == "--build-config");
        words.extend(chosen.into_iter().flat_map(|pair| ["--config".into(), pair[1].clone()]));
        if !self.left_out.is_empty() {
            let all = if self.settings.iter().any(|it| it.starts_with("-GVisual") || it == "-GXcode") {
                "ALL_BUILD"
            } else {
                "all"
            };
            words.extend(["--target".into(), all.into()].into_iter().chain(self.left_out.iter().cloned()));
        }
        run(scratch.command(&words))
    }
}

impl Runner for Ctest {
    fn name(&self) -> &'static str {
        "ctest"
    }

    fn coverage(&self) -> Coverage {
        Coverage::OfTheRun
    }

    fn finds_by_part(&self) -> bool {
        true
    }

    /// Its lines are as in `2:pages`.
    fn last_failures(&self, suite: &Suite) -> Vec<String> {
        let log = fs::read(split(suite).0.join("Testing/Temporary/LastTestsFailed.log")).unwrap_or_default();
        decode(log).lines().filter_map(|line| Some(line.split_once(':')?.1.into())).collect()
    }

    fn advice(&self) -> Option<String> {
        gcov::advice()
    }

    fn patience(&self) -> f64 {
        20.0
    }

    fn run(&mut self, scratch: &Scratch, probe: &Probe) -> Result<Observation> {
        let folder = build_folder(scratch, probe.coverage)?;
        if probe.coverage && gcov::advice().is_some() {
            return Ok(Observation::default());
        }
        // Once built, a program is no longer missed, and would go stale.
        let list = scratch.slot.join("cmake-left-out");
        self.left_out = fs::read_to_string(&list).unwrap_or_default().lines().map(String::from).collect();
        let is_built = probe.switch.is_some() && *self.has_built_the_schema.of(scratch);
        let mut built = if is_built { Finished::default() } else { self.build(scratch, &folder, probe.coverage)? };
        let is_gone =
            |line: &str| ["unknown target", "No rule to make target"].iter().any(|words| line.contains(words));
        if !built.succeeded() && !self.left_out.is_empty() && built.output.lines().any(is_gone) {
            mirror::remove(&list)?;
            self.left_out.clear();
            built = self.build(scratch, &folder, probe.coverage)?;
        }
        match built.succeeded() {
            true => *self.has_built_the_schema.of(scratch) = probe.switch.is_some(),
            false if probe.coverage => return Ok(Observation::uncovered()),
            false if !self.configured[0] => {
                let cause =
                    format!("cmake cannot configure the project:\n{}", cut_middle(&scratch.tidy(&built.output), 2_000));
                return Err(refuse(cause, "configure a build folder, and name it: `aprt -- ctest --test-dir build`"));
            }
            false => return Ok(Observation::unbuilt(scratch, first_error(&built.output), &built.output)),
        }

        let xml = folder.join("aprt-report.xml");
        let ours = [
            "--test-dir",
            &folder.to_string_lossy(),
            "--output-junit",
            &xml.to_string_lossy(),
            "--timeout",
            &(probe.timeout + if probe.switch.is_some() { 0.05 } else { 0.5 }).to_string(),
            "--test-output-size-passed",
            "4000000",
            "--test-output-size-failed",
            "4000000",
        ]
        .map(String::from);
        let mut command = scratch.command(&[&self.command[..], &ours].concat());
        if let Some(only) = &probe.only {
            let names: Vec<String> =
                only.iter().map(|id| regex::escape(id.split(WITHIN).next().unwrap_or(id))).collect();
            let cases: Vec<&str> = only.iter().filter_map(|id| Some(id.split_once(WITHIN)?.1)).collect();
            if names.concat().len() < LONGEST_PATTERN && !only.iter().any(|id| id == BUILD) {
                let names = names.join("|");
                command.args(["-R", &if probe.by_part { names } else { format!("^({names})$") }]);
                command.envs((cases.len() == only.len()).then(|| ("GTEST_FILTER", cases.join(":"))));
            }
        }
        if probe.coverage {
            gcov::begin(&mut command, &folder, probe.timeout);
        }
        mirror::remove(&xml)?;
        // A test's own TIMEOUT property overrules ours.
        let finished = process::watch(command, &scratch.cancel, |output| {
            for (_, [name, word]) in ENDED.captures_iter(output).map(|found| found.extract()) {
                probe.watcher.tell(1, (word == "Failed").then_some(name));
            }
            (output.contains(" Test ") || output.contains(" Start ")).then_some(2.0 * probe.timeout + 5.0)
        })?;
        let missing = finished.output.lines().filter_map(|line| line.strip_prefix("Could not find executable "));
        let missing =
            BTreeSet::from_iter(missing.filter(|path| Path::new(path).starts_with(&folder)).map(program_name));
        if !missing.is_empty() && !std::mem::replace(&mut self.has_looked, true) {
            fs::write(&list, Vec::from_iter(self.left_out.iter().map(String::as_str).chain(missing)).join("\n"))?;
            *self.has_built_the_schema.of(scratch) = false;
            return self.run(scratch, probe);
        }
        let log = scratch.tidy(&finished.output);
        let cases = fs::read(&xml).ok().and_then(|bytes| junit::parse(&decode(bytes)).ok());
        if cases.is_none() && finished.status.is_some() && probe.baseline {
            return Err(refuse(
                format!("ctest wrote no report:\n{}", cut_middle(&log, 1_000)),
                "aprt needs CMake 3.21 or later",
            ));
        }
        let mut report = Observation {
            complete: cases.is_some(),
            built: vec![BUILD.into()],
            seconds: finished.seconds,
            ..Observation::default()
        };
        // A program that failed outside its tests is known by its own name.
        report.built.extend(
            cases.iter().flatten().filter(|case| case.outcome == Outcome::Passed).map(|case| case.name.clone()),
        );
        report.results = cases.into_iter().flatten().flat_map(|case| results(scratch, case, &log)).collect();
        if finished.status.is_none() {
            let id = log
                .lines()
                .rev()
                .find_map(|line| line.trim_start().strip_prefix("Start ")?.split_once(": "))
                .map_or("ctest", |(_, id)| id);
            report.results.push(TestResult::new(id, State::hung(scratch, id, finished.seconds, "")));
        }
        if probe.coverage {
            report.lines = gcov::read(scratch, &folder)?;
        }
        Ok(Observation { log, ..report })
    }
}

/// Joins the name of a CTest test to that of a GoogleTest test within it.
const WITHIN: &str = " :: ";

fn results(scratch: &Scratch, Case { name, outcome, seconds, text, .. }: Case, log: &str) -> Vec<TestResult> {
    let verdict =
        log.lines().find(|line| line.contains(&format!(": {name} .")) || line.contains(&format!(": {name} *")));
    let verdict = verdict.and_then(|line| line.split_once("***")).map_or("", |(_, verdict)| verdict);
    let hung = verdict.starts_with("Timeout").then_some(seconds);
    // Tests that CMake discovered are single ones already, and have a dot in their names.
    let parts =
        if name.contains('.') { Vec::new() } else { gtest::results(scratch, &[&name, WITHIN].concat(), &text, hung) };
    if !parts.is_empty() && (outcome == Outcome::Failed) == parts.iter().any(|part| part.failure().is_some()) {
        return parts;
    }
    let state = match (outcome, hung) {
        (Outcome::Passed, _) => State::Passed,
        (Outcome::Skipped, _) if !verdict.starts_with("Not Run  ") => State::Skipped,
        (_, Some(seconds)) => State::hung(scratch, &name, seconds, &text),
        (_, None) => {
            let said = gtest::message(&text).map(String::from).or_else(|| gist(&text));
            State::Failed(scratch.failure(
                &name,
                &said.unwrap_or(verdict.split("  ").next().unwrap_or_default().into()),
                &text,
            ))
        }
    };
    [parts, vec![TestResult { seconds, ..TestResult::new(&name, state) }]].concat()
}

/// With the lines of source that the compiler quotes.
pub fn first_error(output: &str) -> &str {
    let is_error =
        |line: &&str| line.contains("error:") || line.contains(": error ") || line.contains("undefined reference");
    let before: usize = output.split_inclusive('\n').take_while(|line| !is_error(line)).map(str::len).sum();
    let error = if before == output.len() { output } else { &output[before..] };
    let quoted =
        error.split_inclusive('\n').enumerate().take_while(|(index, line)| *index == 0 || line.starts_with(' '));
    &error[..quoted.map(|(_, line)| line.len()).sum()]
}
