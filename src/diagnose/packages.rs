//! A package that is not installed. Only one that the project declares is to blame, and only that is advised.

use super::complaint::{Complaint, pattern};
use super::environment::{Blame, is_plain, is_staged};
use super::imports::paths::find_manifest;
use super::messages::speaker;
use super::rules;
use super::rules::errors::Package;
use super::sources::Sources;
use crate::code::Ecosystem;
use crate::session::{Diagnosis, Failure, Kind};

pub fn missing(sources: &Sources, failure: &Failure, complaint: &Complaint) -> Option<Blame> {
    let user = complaint.at.as_ref().map_or("", |at| &at.file);
    let ecosystem = Ecosystem::of(user).or_else(|| speaker(&complaint.text))?;
    let rules = ecosystem.rules();
    let module = rules.errors.missing_module(complaint)?;
    let is_own = |path: &String| {
        let is_meant = || Ecosystem::of(path) == Some(ecosystem) && rules.imports.resolves_to(user, module, path);
        rules.errors.may_be_own(module, path).unwrap_or_else(is_meant)
    };
    if sources.paths().iter().any(is_own)
        || module.starts_with(['.', '/', '#', '~'])
        || module.starts_with("@/")
        || !is_plain(module)
        || is_staged(sources, failure, "ImportError|ModuleNotFoundError|sys\\.(modules|path)")
    {
        return None;
    }
    let (name, command) = rules.errors.package(&Package { sources, complaint, user, module })?;
    Some(not_installed(&name, command))
}

impl Package<'_> {
    /// The text of the nearest file with this name above the one that imports it.
    pub fn manifest(&self, name: &str) -> Option<String> {
        find_manifest(self.sources, self.user, name).map(|(_, text)| text)
    }
}

/// With a command if the project declares it.
pub fn not_installed(name: &str, command: Option<String>) -> Blame {
    match command {
        Some(command) => Blame::new(format!("the package {name} is not installed"), Some(command), true),
        None => Blame::new(
            format!("{name} is neither installed nor a declared dependency, so it may be misspelt"),
            None,
            false,
        ),
    }
}

/// From what a build tool printed when it gave up before compiling.
pub fn of_build_tool(output: &str) -> Option<Diagnosis> {
    rules::all().into_iter().find_map(|rules| rules.errors.of_build_tool(output))
}

/// The last group of a pattern in a tool's output, if that is fit for a command.
pub fn package_in(output: &str, regex: &str) -> Option<String> {
    let name = pattern(regex).captures(output)?.iter().flatten().last()?.as_str();
    is_plain(&name.replace(':', "")).then(|| name.into())
}

pub fn needed_by_the_build(output: &str, regex: &str) -> Option<Diagnosis> {
    let name = package_in(output, regex)?;
    Some(Diagnosis::new(Kind::Environment, format!("the build needs the package {name}, which is not installed")))
}
