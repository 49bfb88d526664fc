//! Works out how a project's tests are run.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::runners::{self, KINDS};
use crate::config::Options;
use crate::error::refuse;

pub const GIVE_COMMAND: &str = "give the test command after --, as in `aprt -- pytest tests/` or `aprt -- npm test`";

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
        let start = root.join(folder).components().collect::<PathBuf>();
        let suite = match command {
            [] => Self::imply(root, &start)?,
            _ => Suite { root: root.into(), folder: folder.into(), command: runners::without_poetry(command, &start) },
        };
        let program = &suite.command[0];
        if which::which_in(program, std::env::var_os("PATH"), suite.here()).is_err() {
            let hint = match () {
                () if command.is_empty() => format!("this project's tests need it: install it, or {GIVE_COMMAND}"),
                () if program.contains(' ') => "write the command without quotes around it".into(),
                () => "check its spelling, and that it is on PATH".into(),
            };
            return Err(refuse(format!("there is no command `{program}`"), hint));
        }
        Ok(runners::from_build_folder(suite))
    }

    fn imply(root: &Path, start: &Path) -> Result<Self> {
        for folder in start.ancestors().take_while(|folder| folder.starts_with(root)) {
            if let Some(suite) = KINDS.iter().find_map(|kind| (kind.imply)(folder, root).transpose()) {
                return suite;
            }
        }
        runners::imply_anywhere(start, root)?
            .ok_or_else(|| refuse(format!("found no tests in {}", start.display()), GIVE_COMMAND))
    }

    pub(super) fn at(root: &Path, folder: &Path, words: &[&str]) -> Self {
        let folder = folder.strip_prefix(root).unwrap_or(Path::new("")).into();
        Suite { root: root.into(), folder, command: words.iter().map(|&word| word.into()).collect() }
    }

    /// Where the command runs, in the user's tree.
    pub(super) fn here(&self) -> PathBuf {
        self.root.join(&self.folder).components().collect()
    }

    /// The runner's name, and what the user could do to get more from it.
    pub fn describe(&self, options: &Options) -> (&'static str, Option<String>) {
        let runner = runners::for_suite(self, options);
        (runner.name(), runner.checkup())
    }
}

/// A program's name without its folder or extension.
pub fn program_name(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    [".exe", ".cmd", ".bat"].iter().find_map(|extension| name.strip_suffix(extension)).unwrap_or(name)
}

pub fn has_any(folder: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| folder.join(name).is_file())
}

/// The highest folder of the project, from `folder` up, that has one of these files.
pub fn topmost<'a>(folder: &'a Path, root: &Path, names: &[&str]) -> Option<&'a Path> {
    folder.ancestors().filter(|above| above.starts_with(root) && has_any(above, names)).last()
}
