//! The user's command as they gave it, aimed at the copy.

use std::path::PathBuf;
use std::process::Command;

use anyhow::Result;

use super::python;
use crate::testing::scratch::Scratch;

pub struct Verbatim {
    words: Vec<String>,
    /// See `python::editable_installs`.
    installed: Option<Vec<PathBuf>>,
}

impl Verbatim {
    pub fn new(words: &[String]) -> Self {
        Verbatim { words: words.into(), installed: None }
    }

    pub fn in_copy(&mut self, scratch: &Scratch) -> Result<Command> {
        let mut command = scratch.command(&self.words);
        let installed = self.installed.get_or_insert_with(|| python::editable_installs(&self.words, scratch));
        if !installed.is_empty() {
            python::extend_python_path(&mut command, installed.clone())?;
        }
        Ok(command)
    }
}
