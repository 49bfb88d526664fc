//! Finds a Python project's environment, and with that its test command.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::error::refuse;
use crate::paths;
use crate::testing::suite::{GIVE_COMMAND, Suite, has_any, program_name};

const MANIFESTS: [&str; 6] = ["pytest.ini", "pyproject.toml", "setup.py", "setup.cfg", "tox.ini", "manage.py"];

/// A manifest alone may only configure a linter, so other languages come before this.
pub fn imply(folder: &Path, root: &Path) -> Result<Option<Suite>> {
    let tests = test_files(folder);
    let is_project = has_any(folder, &MANIFESTS) || folder == root && !tests.is_empty();
    is_project.then(|| suite(folder, root, &tests)).transpose()
}

pub fn imply_with_tests(folder: &Path, root: &Path) -> Result<Option<Suite>> {
    if has_any(folder, &MANIFESTS) { imply_anywhere(folder, root) } else { Ok(None) }
}

pub fn imply_anywhere(folder: &Path, root: &Path) -> Result<Option<Suite>> {
    let tests = test_files(folder);
    (!tests.is_empty()).then(|| suite(folder, root, &tests)).transpose()
}

fn test_files(folder: &Path) -> Vec<PathBuf> {
    let files = ignore::WalkBuilder::new(folder).max_depth(Some(3)).require_git(false).build().flatten().take(20_000);
    let is_test = |name: &str| name.starts_with("test") && name.ends_with(".py") || name.ends_with("_test.py");
    let own = files.filter(|file| !file.path().iter().any(|part| part == "site-packages" || part == "node_modules"));
    let mut tests: Vec<_> =
        own.filter(|file| file.file_name().to_str().is_some_and(is_test)).map(|file| file.into_path()).collect();
    tests.sort();
    tests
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
pub fn without_poetry(command: &[String], folder: &Path) -> Vec<String> {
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

/// The active environment, the project's own, or else every Python on PATH.
pub(super) fn pythons(folder: &Path, root: &Path) -> Result<Vec<PathBuf>> {
    let above = || folder.ancestors().take_while(|folder| folder.starts_with(root));
    let locked = |name: &str| above().find(|folder| folder.join(name).is_file());
    let own = above().flat_map(|folder| [".venv", "venv", "env", ".env"].map(|name| folder.join(name)));
    let named = ["VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT"].into_iter().filter_map(paths::variable);
    let environment = named.chain(own).find_map(|environment| python_in(&environment));
    match environment.or_else(|| locked("poetry.lock").and_then(poetry_python)) {
        Some(python) => Ok(vec![python]),
        None if locked("uv.lock").is_some() => Err(refuse("this uv project has no environment yet", "run `uv sync`")),
        None => Ok(["python", "python3", "py"].iter().filter_map(|name| which::which(name).ok()).collect()),
    }
}

/// pytest where it is installed, since it runs unittest's tests too.
fn suite(folder: &Path, root: &Path, tests: &[PathBuf]) -> Result<Suite> {
    let pythons = pythons(folder, root)?;
    let has = |python: &PathBuf, module: &str| {
        let check = format!("import importlib.util as u, sys; sys.exit(not u.find_spec('{module}'))");
        Command::new(python)
            .args(["-B", "-c", &check])
            .current_dir(folder)
            .output()
            .is_ok_and(|output| output.status.success())
    };
    let with = |module: &str| pythons.iter().find(|python| has(python, module));
    let unittests = tests.iter().find(|file| fs::read_to_string(file).is_ok_and(|text| text.contains("TestCase")));
    let run = |words: &[&str]| Ok(Suite::at(root, folder, words));
    // Django's tests need its settings and a database, which only its own runner or plugin sets up.
    let is_django = has_any(folder, &["manage.py"]) && with("pytest_django").is_none();
    if let Some(python) = is_django.then(|| with("django")).flatten() {
        return run(&[&python.to_string_lossy(), "manage.py", "test"]);
    }
    let pytest = with("pytest");
    let manager = |file, module| (pytest.is_none() && has_any(folder, &[file])).then(|| with(module)).flatten();
    if let Some(python) = manager("tox.ini", "tox") {
        return run(&[&python.to_string_lossy(), "-m", "tox", "-e", "py"]);
    }
    if let Some(python) = manager("noxfile.py", "nox") {
        return run(&[&python.to_string_lossy(), "-m", "nox"]);
    }
    match (pytest, pythons.first(), unittests.and_then(|file| file.parent())) {
        (Some(python), ..) => run(&[&python.to_string_lossy(), "-m", "pytest"]),
        (_, Some(python), Some(tests)) => {
            // Discovery does not enter a folder that is no package.
            let within = tests.ancestors().take_while(|&above| above != folder);
            let start = within.into_iter().find(|above| !above.join("__init__.py").is_file()).unwrap_or(folder);
            match start.strip_prefix(folder).ok().and_then(Path::to_str).unwrap_or_default() {
                "" => run(&[&python.to_string_lossy(), "-m", "unittest"]),
                start => run(&[&python.to_string_lossy(), "-m", "unittest", "discover", "-s", start]),
            }
        }
        _ if which::which("pytest").is_ok() && pythons.iter().all(|python| !python.starts_with(root)) => {
            run(&["pytest"])
        }
        (_, Some(python), _) => {
            Err(refuse(format!("{} has no pytest", python.display()), format!("install it there, or {GIVE_COMMAND}")))
        }
        (_, None, _) => Err(refuse(
            "this is a Python project, and there is no Python on PATH",
            format!("activate its environment, or {GIVE_COMMAND}"),
        )),
    }
}
