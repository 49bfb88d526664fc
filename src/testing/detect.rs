//! Works out how a project's tests are run.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::runners::{self, KINDS};
use super::suite::{GIVE_COMMAND, Suite};
use crate::config::Options;
use crate::error::refuse;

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

    /// The runner's name, and what the user could do to get more from it.
    pub fn describe(&self, options: &Options) -> (&'static str, Option<String>) {
        let runner = runners::for_suite(self, options);
        (runner.name(), runner.checkup())
    }
}
