//! Works out how a project's tests are run.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use super::cargo::Cargo;
use super::command::Plain;
use super::pytest::Pytest;
use super::runner::Runner;
use crate::error::refuse;
use crate::paths;

const GIVE_COMMAND: &str = "give the test command after --, as in `aprt -- pytest tests/` or `aprt -- cargo test`";

#[derive(Clone, Debug)]
pub struct Suite {
    pub root: PathBuf,
    /// Where the command runs, relative to the root.
    pub folder: PathBuf,
    pub command: Vec<String>,
}

impl Suite {
    /// `command` as the user gave it in `folder`, or else what the nearest manifest implies.
    pub fn detect(root: &Path, folder: &Path, command: &[String]) -> Result<Self> {
        let suite = |folder: &Path, command| Suite { root: root.into(), folder: folder.into(), command };
        if let Some(program) = command.first() {
            let start = root.join(folder);
            if which::which_in(program, std::env::var_os("PATH"), &start).is_err() {
                let quoted = if program.contains(' ') {
                    "write the command without quotes around it"
                } else {
                    "check its spelling, and that it is on PATH"
                };
                return Err(refuse(format!("there is no command `{program}`"), quoted));
            }
            return Ok(suite(folder, without_poetry(command, &start)));
        }
        for folder in folder.ancestors() {
            let here = root.join(folder);
            let has = |names: &[&str]| names.iter().any(|name| here.join(name).is_file());
            let python_tests = has_python_tests(&here);
            if has(&["Cargo.toml"]) && !python_tests {
                return Self::detect(root, folder, &["cargo".into(), "test".into()]);
            }
            if has(&["pytest.ini", "pyproject.toml", "setup.py", "setup.cfg", "tox.ini"])
                || python_tests && folder.as_os_str().is_empty()
            {
                return Ok(suite(folder, pytest_command(root, &here)?));
            }
        }
        if has_python_tests(&root.join(folder)) {
            return Ok(suite(folder, pytest_command(root, &root.join(folder))?));
        }
        Err(refuse(format!("found no tests in {}", root.join(folder).components().as_path().display()), GIVE_COMMAND))
    }

    pub fn runner(&self) -> Box<dyn Runner> {
        match (Pytest::new(&self.command), Cargo::new(&self.command)) {
            (Some(pytest), _) => Box::new(pytest),
            (_, Some(cargo)) => Box::new(cargo),
            _ => Box::new(Plain::new(&self.command)),
        }
    }

    pub fn name(&self) -> &'static str {
        match (Pytest::new(&self.command), Cargo::new(&self.command)) {
            (Some(_), _) => "pytest",
            (_, Some(_)) => "cargo test",
            _ => "command",
        }
    }
}

/// A program's name without its folder or `.exe`.
pub fn program_name(word: &str) -> &str {
    word.rsplit(['/', '\\']).next().unwrap_or(word).trim_end_matches(".exe")
}

fn has_python_tests(folder: &Path) -> bool {
    let files = ignore::WalkBuilder::new(folder).max_depth(Some(3)).require_git(false).build().flatten().take(20_000);
    let is_test = |name: &str| name.starts_with("test_") && name.ends_with(".py") || name.ends_with("_test.py");
    files
        .filter(|file| !file.path().iter().any(|part| part == "site-packages"))
        .any(|file| file.file_name().to_str().is_some_and(is_test))
}

fn python_in(environment: &Path) -> Option<PathBuf> {
    ["bin/python", "Scripts/python.exe", "python.exe"]
        .iter()
        .map(|path| environment.join(path))
        .find(|path| path.is_file())
}

fn poetry_python(folder: &Path) -> Option<PathBuf> {
    let output = Command::new("poetry").args(["env", "info", "--path"]).current_dir(folder).output().ok()?;
    python_in(Path::new(String::from_utf8(output.stdout).ok()?.trim())).filter(|_| output.status.success())
}

/// Poetry names an environment after the project's path, so in a copy it would make an empty one.
fn without_poetry(command: &[String], folder: &Path) -> Vec<String> {
    let direct = match command {
        [poetry, run, program, rest @ ..] if program_name(poetry) == "poetry" && run == "run" => {
            let program =
                poetry_python(folder).and_then(|python| which::which_in(program, python.parent(), folder).ok());
            program.map(|program| [&[program.to_string_lossy().into_owned()], rest].concat())
        }
        _ => None,
    };
    direct.unwrap_or(command.into())
}

/// The active environment, the project's own, or else whichever Python on PATH has pytest.
fn pytest_command(root: &Path, folder: &Path) -> Result<Vec<String>> {
    let above = || folder.ancestors().take_while(|folder| folder.starts_with(root));
    let own = above().flat_map(|folder| [".venv", "venv", "env", ".env"].map(|name| folder.join(name)));
    let environment =
        paths::variable("VIRTUAL_ENV").into_iter().chain(own).find_map(|environment| python_in(&environment));
    let environment =
        environment.or_else(|| above().find(|folder| folder.join("poetry.lock").is_file()).and_then(poetry_python));
    let pythons: Vec<PathBuf> = match environment {
        Some(python) => vec![python],
        None => ["python", "python3", "py"].iter().filter_map(|name| which::which(name).ok()).collect(),
    };
    let has_pytest = |python: &&PathBuf| {
        let check = "import importlib.util as u, sys; sys.exit(not u.find_spec('pytest'))";
        Command::new(python)
            .args(["-B", "-c", check])
            .current_dir(folder)
            .output()
            .is_ok_and(|output| output.status.success())
    };
    match (pythons.iter().find(has_pytest), pythons.first()) {
        (Some(python), _) => Ok(vec![python.to_string_lossy().into(), "-m".into(), "pytest".into()]),
        (None, _) if which::which("pytest").is_ok() && pythons.iter().all(|python| !python.starts_with(root)) => {
            Ok(vec!["pytest".into()])
        }
        (None, Some(python)) => {
            Err(refuse(format!("{} has no pytest", python.display()), format!("install it there, or {GIVE_COMMAND}")))
        }
        (None, None) => Err(refuse(
            "this is a Python project, and there is no Python on PATH",
            format!("activate its environment, or {GIVE_COMMAND}"),
        )),
    }
}
