//! pytest and unittest, through the drivers in `driver/`, whose servers fork a warm process.

pub mod project;

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use crate::testing::driver::{Driven, Driver, program, unpack};
use crate::testing::runner::{Defaults, Runner};
use crate::testing::scratch::Scratch;
use crate::testing::suite::{Suite, program_name};

pub const MODULES: &[(&str, &str)] = program!("aprt_alarm.py" "aprt_coverage.py" "aprt_hotswap.py" "aprt_loader.py" "aprt_locals.py" "aprt_options.py"
    "aprt_plugin.py" "aprt_report.py" "aprt_result.py" "aprt_server.py" "aprt_stack.py"
    "aprt_standby.py" "aprt_traceback.py" "aprt_tree.py" "aprt_unittest.py" "aprt_watch.py" "aprt_worker.py");
/// These may change the environment, so they are always run themselves.
const WRAPPERS: [&str; 10] =
    ["uv", "poetry", "pdm", "pipenv", "pixi", "env", "nice", "timeout", "xvfb-run", "coverage"];

struct Python {
    pytest: bool,
    /// The user's command up to the runner's own arguments, and those.
    launcher: Vec<String>,
    arguments: Vec<String>,
    /// The interpreter and its flags, if the server can stand in for the command.
    python: Option<Vec<String>>,
}

pub fn recognise(Suite { command, .. }: &Suite) -> Option<Box<dyn Runner>> {
    let names_runner = |word: &String| {
        matches!(program_name(word), "pytest" | "py.test" | "-mpytest") || word == "unittest" || word == "-munittest"
    };
    let at = command.iter().position(names_runner)?;
    let pytest = !command[at].ends_with("unittest");
    let before = command[..at].strip_suffix(&["-m".to_owned()]).unwrap_or(&command[..at]);
    let python = match before {
        [] => interpreter_of(&command[0]).map(|python| vec![python]),
        [python, flags @ ..] if is_python(python) => {
            Some(before.to_vec()).filter(|_| !flags.iter().any(|flag| flag == "-m" || flag.ends_with(".py")))
        }
        [wrapper, ..] if WRAPPERS.contains(&program_name(wrapper)) => None,
        _ => return None,
    };
    // unittest's driver takes the place of `-m unittest`, so an interpreter must come just before.
    if !pytest && python.is_none() && !before.last().is_some_and(|word| is_python(word)) {
        return None;
    }
    let launcher = if pytest { &command[..=at] } else { before }.into();
    let python = python.filter(|_| cfg!(unix));
    Some(Driven::boxed(Python { pytest, launcher, arguments: command[at + 1..].into(), python }))
}

impl Python {
    fn command(&self, scratch: &Scratch, launcher: &[String], ours: &[&str]) -> Result<Command> {
        let folder = unpack(MODULES, "", |_| Ok(()))?;
        // `env PYTHONPATH=src pytest` would drop our folder.
        let keep_ours = |word: &str| {
            if word.starts_with("PYTHONPATH=") { format!("{word}:{}", folder.display()) } else { word.into() }
        };
        let words = launcher.iter().map(|word| keep_ours(word)).chain(ours.iter().map(|&word| word.into()));
        let mut command = scratch.command(&words.chain(self.arguments.clone()).collect::<Vec<_>>());
        extend_python_path(&mut command, [folder])?;
        // A test that depends on the order of a set would flake from one process to the next.
        command.envs(self.hash_seed().map(|name| (name, "0")));
        Ok(command)
    }
}

const HASH_SEED: &str = "PYTHONHASHSEED";
const UNITTEST: &str = "import aprt_unittest; aprt_unittest.main()";

impl Driver for Python {
    fn name(&self) -> &'static str {
        if self.pytest { "pytest" } else { "unittest" }
    }

    fn cold(&mut self, scratch: &Scratch) -> Result<Command> {
        // `-p` loads it before any installed plugin, which may be the project itself.
        self.command(
            scratch,
            &self.launcher,
            if self.pytest { &["-p", "aprt_plugin"] } else { &["-c", UNITTEST, "run"] },
        )
    }

    fn warm(&mut self, scratch: &Scratch) -> Result<Option<Command>> {
        let ours: &[&str] =
            if self.pytest { &["-c", "import aprt_worker; aprt_worker.main()"] } else { &["-c", UNITTEST, "serve"] };
        self.python.as_ref().map(|python| self.command(scratch, python, ours)).transpose()
    }

    /// It turns off coverage, reruns and parallel workers.
    fn verbatim(&self) -> Option<Defaults> {
        Some(&[(HASH_SEED, "0")])
    }

    fn finds_by_part(&self) -> bool {
        true
    }

    fn last_failures(&self, suite: &Suite) -> Vec<String> {
        let read = |folder: PathBuf| std::fs::read(folder.join(".pytest_cache/v/cache/lastfailed")).ok();
        let json = [suite.here(), suite.root.clone()].into_iter().filter(|_| self.pytest).find_map(read);
        let failed = serde_json::from_slice::<BTreeMap<String, bool>>(&json.unwrap_or_default());
        failed.unwrap_or_default().into_keys().filter(|id| id.contains("::")).collect()
    }

    fn hash_seed(&self) -> Option<&'static str> {
        std::env::var_os(HASH_SEED).is_none().then_some(HASH_SEED)
    }

    /// 5 says that there were no tests.
    fn verdicts(&self) -> &'static [i32] {
        &[0, 1, 5]
    }
}

pub fn is_python(word: &str) -> bool {
    let name = program_name(word);
    let version = name.strip_prefix("python").or(name.strip_prefix("pypy"));
    let is_version =
        |rest: &str| rest.trim_end_matches(['t', 'd', 'w']).chars().all(|c| c.is_ascii_digit() || c == '.');
    version.is_some_and(is_version) || name == "py"
}

/// The Python that runs a `pytest` script: its first line names it, or else it lies beside it.
fn interpreter_of(script: &str) -> Option<String> {
    let script = which::which(script).ok()?;
    let first = BufReader::new(File::open(&script).ok()?).lines().next()?.ok()?;
    let named = first.strip_prefix("#!").map(str::trim).filter(|named| is_python(named)).map(PathBuf::from);
    named.into_iter().chain([script.with_file_name("python")]).find(|python| python.is_file())?.to_str().map(Into::into)
}

/// The copies of the project's folders that are installed editable in a Python that the command may
/// use. Left alone, that would import the user's tree.
pub fn editable_installs(command: &[String], scratch: &Scratch) -> Vec<PathBuf> {
    const SCRIPT: &str = "import os, sys; sys.path[0] = sys.argv[1]; from aprt_tree import Redirect, Tree; \
        Redirect(*map(Tree, sys.argv[2:])).install(); print(os.environ['PYTHONPATH'])";
    let named = command.iter().find_map(|word| match program_name(word) {
        "pytest" | "py.test" => interpreter_of(word),
        _ => is_python(word).then(|| word.clone()),
    });
    let here = scratch.original(&scratch.folder);
    let is_python_project = named.is_some() || scratch.files().any(|file| file.ends_with(".py"));
    let usual = is_python_project.then(|| project::pythons(&here, &scratch.origin).ok()?.into_iter().next()).flatten();
    let pythons = BTreeSet::from_iter(named.into_iter().chain(usual.map(|python| python.to_string_lossy().into())));
    let ask = |python: String| {
        let mut ask = scratch.command(&[python, "-c".into(), SCRIPT.into()]);
        ask.args([&unpack(MODULES, "", |_| Ok(())).ok()?, &scratch.origin, &scratch.root]).env_remove("PYTHONPATH");
        let listing = String::from_utf8(ask.output().ok()?.stdout).ok()?;
        Some(Vec::from_iter(std::env::split_paths(listing.trim()).filter(|path| path.starts_with(&scratch.root))))
    };
    pythons.into_iter().filter_map(ask).flatten().collect()
}

pub fn extend_python_path(command: &mut Command, folders: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    let reaimed =
        command.get_envs().find(|(name, _)| *name == "PYTHONPATH").and_then(|(_, value)| Some(value?.to_owned()));
    let current = reaimed.or(std::env::var_os("PYTHONPATH")).filter(|path| !path.is_empty());
    command.env("PYTHONPATH", std::env::join_paths(current.iter().flat_map(std::env::split_paths).chain(folders))?);
    Ok(())
}
