//! What a language's tools say is wrong, and what follows from their words alone.

use crate::code::File;
use crate::diagnose::complaint::{Complaint, Shape};
use crate::diagnose::remedy::Remedy;
use crate::diagnose::sources::Sources;
use crate::session::Diagnosis;

/// Patterns for each `Shape`. `‹N›` stands for the name, `‹O›` for its owner, and `‹M›` for a module. Quotes are all `'`.
#[derive(Default)]
pub struct Messages {
    pub undefined: &'static [&'static str],
    pub no_module: &'static [&'static str],
    pub unused_import: &'static [&'static str],
    pub private: &'static [&'static str],
    pub missing: &'static [&'static str],
    /// Beside the words that most compilers share.
    pub syntax: &'static [&'static str],
}

/// An error, in the file that it is about. `misuse.rs` has the remedies that languages share.
pub struct Case<'a> {
    pub sources: &'a Sources<'a>,
    pub complaint: &'a Complaint,
    pub file: &'a File,
    /// The complaint's, with all quotes as `'`.
    pub text: String,
    /// Of the whole run.
    pub log: &'a str,
}

/// A module that is not found, and is not the project's.
pub struct Package<'a> {
    pub sources: &'a Sources<'a>,
    pub complaint: &'a Complaint,
    /// The file that imports it, or empty.
    pub user: &'a str,
    pub module: &'a str,
}

pub trait Errors: Sync {
    fn messages(&self) -> Messages {
        Messages::default()
    }

    /// Patterns for an error in a build's log, beside the usual `path:line: error: text`.
    /// They have `‹PATH›`, `‹LINE›` and `‹TEXT›`; `‹PATH›` opens a group, which the pattern closes.
    fn build_errors(&self) -> &'static [&'static str] {
        &[]
    }

    /// Where the error's words give the edit. Likeliest first.
    fn misuses(&self, _: &Case) -> Vec<Remedy> {
        Vec::new()
    }

    /// For a type error of the build.
    fn conversions(&self, _: &Case) -> Vec<Remedy> {
        Vec::new()
    }

    /// The module that a complaint finds missing.
    fn missing_module<'a>(&self, complaint: &'a Complaint) -> Option<&'a str> {
        if let Shape::NoModule { module } = &complaint.shape { Some(module) } else { None }
    }

    /// Whether a module that is not found may be this file of the project. None to go by how it is imported.
    fn may_be_own(&self, _module: &str, _path: &str) -> Option<bool> {
        None
    }

    /// The package that is not installed, with the command that installs it if the project declares it.
    fn package(&self, package: &Package) -> Option<(String, Option<String>)> {
        // Most build tools fetch or find what is declared before they compile.
        Some((package.module.into(), None))
    }

    /// From what a build tool printed when it gave up before compiling.
    fn of_build_tool(&self, _output: &str) -> Option<Diagnosis> {
        None
    }
}
