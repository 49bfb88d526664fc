//! One file or folder for each runner, with its driver if it has one.

pub mod cargo;
mod command;
pub mod ctest;
pub mod go;
mod java;
mod node;
mod program;
mod python;
#[cfg(test)]
mod tests;
mod verbatim;

use std::path::Path;

use anyhow::Result;

use super::runner::Runner;
use super::suite::Suite;
use crate::config::Options;

/// A runner, and how to tell that a project or a command uses it.
pub struct Kind {
    /// The command for a project whose manifest is in this folder, the second argument being the
    /// root, and the folder to run it in.
    pub imply: fn(&Path, &Path) -> Result<Option<Suite>>,
    /// The runner for a command, if it is of this kind.
    pub recognise: fn(&Suite) -> Option<Box<dyn Runner>>,
}

/// Where a folder has several manifests, the first counts.
pub const KINDS: [Kind; 7] = [
    Kind { imply: python::project::imply_with_tests, recognise: python::recognise },
    Kind { imply: cargo::imply, recognise: cargo::recognise },
    Kind { imply: go::imply, recognise: go::recognise },
    Kind { imply: java::imply, recognise: java::recognise },
    Kind { imply: ctest::imply, recognise: ctest::recognise },
    Kind { imply: node::imply, recognise: node::recognise },
    Kind { imply: python::project::imply, recognise: |_| None },
];

pub use ctest::from_build_folder;
pub use python::project::{imply_anywhere, without_poetry};
pub use verbatim::Verbatim;

pub fn for_suite(suite: &Suite, options: &Options) -> Box<dyn Runner> {
    match KINDS.iter().find_map(|kind| (kind.recognise)(suite)) {
        Some(known) if options.junit.is_none() && options.lcov.is_none() => known,
        None if options.junit.is_none() && suite.is_program() => {
            Box::new(command::Plain::program(&suite.command, options))
        }
        known => Box::new(command::Plain::new(&suite.command, options, known.map(|runner| runner.name()))),
    }
}

/// Judges a command by its exit code alone.
pub fn plain(command: &[String]) -> Box<dyn Runner> {
    Box::new(command::Plain::new(command, &Options::default(), None))
}
