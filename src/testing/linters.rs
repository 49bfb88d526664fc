//! Runs the type checkers and linters that a project has set up and installed.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use regex::Regex;

use super::process;
use super::scratch::Scratch;

/// A tool that takes longer has said nothing.
const LONGEST_SECONDS: f64 = 60.0;
/// Code that nothing uses, or that has no types, is not wrong for that.
const HARMLESS: [&str; 6] = ["unused", "never used", "never read", "not used", "untyped", "import-not-found"];

struct Linter {
    name: &'static str,
    extensions: &'static [&'static str],
    /// The start of a file's name, and some text in it, by which a project sets it up.
    settings: &'static [(&'static str, &'static str)],
    arguments: &'static str,
    takes_files: bool,
    /// A pattern for a line that tells of an error, and not of a matter of layout.
    error: &'static str,
}

const LINTERS: [Linter; 4] = [
    Linter {
        name: "ruff",
        extensions: &["py"],
        settings: &[("ruff.toml", ""), (".ruff.toml", ""), ("pyproject.toml", "[tool.ruff")],
        arguments: "check --no-cache --no-fix --force-exclude --output-format concise",
        takes_files: true,
        error: r":\d+: (F|B0|PLE|E9)\d",
    },
    Linter {
        name: "mypy",
        extensions: &["py"],
        settings: &[("mypy.ini", ""), (".mypy.ini", ""), ("pyproject.toml", "[tool.mypy"), ("setup.cfg", "[mypy")],
        arguments: "--no-pretty --no-color-output --follow-imports silent",
        takes_files: true,
        error: r": error: ",
    },
    Linter {
        name: "tsc",
        extensions: &["ts", "tsx", "mts", "cts"],
        settings: &[("tsconfig.json", "")],
        arguments: "--noEmit --pretty false",
        takes_files: false,
        error: r": error TS",
    },
    Linter {
        name: "eslint",
        extensions: &["js", "jsx", "mjs", "cjs", "ts", "tsx", "mts", "cts"],
        settings: &[("eslint.config.", ""), (".eslintrc", "")],
        // What it could mend by itself is layout.
        arguments: "--quiet --fix-dry-run --no-color",
        takes_files: true,
        error: r"^\s+\d+:\d+\s+error\s",
    },
];

/// The errors in these files of the copy. `tests` is the test command.
pub fn run(scratch: &Scratch, tests: &[String], paths: &[String]) -> Result<Vec<String>> {
    let mut errors = Vec::new();
    for linter in &LINTERS {
        let is_own =
            |path: &PathBuf| path.extension().is_some_and(|end| linter.extensions.iter().any(|own| end == *own));
        let files = Vec::from_iter(
            paths.iter().map(|path| scratch.root.join(path)).filter(is_own).filter(|file| file.exists()),
        );
        let folders = files.iter().take(1).flat_map(|file| file.ancestors().skip(1));
        let mut folders = folders.take_while(|folder| folder.starts_with(&scratch.root));
        let Some(folder) = folders.find(|folder| linter.is_set_up_in(folder)) else { continue };
        let Some(program) = linter.program(scratch, folder, tests) else { continue };
        let mut command = scratch.command(&[program.to_string_lossy().into()]);
        command.args(linter.arguments.split(' ')).current_dir(folder).env("MYPY_CACHE_DIR", scratch.slot.join("mypy"));
        let named = files.iter().filter(|_| linter.takes_files);
        command.args(named.filter_map(|file| Some(Path::new(".").join(file.strip_prefix(folder).ok()?))));
        let finished = process::run(command, &scratch.cancel, |seconds| seconds > LONGEST_SECONDS)?;
        let pattern = Regex::new(linter.error)?;
        let counts = |line: &&str| pattern.is_match(line) && !HARMLESS.iter().any(|words| line.contains(words));
        let lines = finished.output.lines().filter(counts);
        errors.extend(
            lines.map(|line| format!("{}: {}", linter.name, Vec::from_iter(line.split_whitespace()).join(" "))),
        );
    }
    Ok(errors)
}

impl Linter {
    fn is_set_up_in(&self, folder: &Path) -> bool {
        fs::read_dir(folder).into_iter().flatten().flatten().any(|entry| {
            let says = |mark: &str| fs::read_to_string(entry.path()).is_ok_and(|text| text.contains(mark));
            self.settings
                .iter()
                .any(|(start, mark)| entry.file_name().to_string_lossy().starts_with(start) && says(mark))
        })
    }

    /// The project's own, that beside the test command's program, or the user's.
    fn program(&self, scratch: &Scratch, folder: &Path, tests: &[String]) -> Option<PathBuf> {
        let homes = ["node_modules/.bin", ".venv/bin", ".venv/Scripts", "venv/bin"];
        let own = [folder, &scratch.root].into_iter().flat_map(|folder| homes.map(|home| folder.join(home)));
        let beside = tests.first().and_then(|program| Some(scratch.folder.join(program).parent()?.to_owned()));
        let folders = std::env::join_paths(own.chain(beside)).ok();
        which::which_in(self.name, folders, folder).or_else(|_| which::which(self.name)).ok()
    }
}
