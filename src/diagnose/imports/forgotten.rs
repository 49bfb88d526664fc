//! The imports that a patch uses and does not add.

use super::sought::missing;
use crate::code::{Patch, identifiers};
use crate::diagnose::complaint::{Complaint, Shape};
use crate::diagnose::messages::complaints;
use crate::diagnose::sources::Sources;
use crate::session::Failure;
use crate::world::{Observation, Repository};

/// `patched` is the project with the `patch`, and `failure` what the tests made of that. The imports go on top of it.
pub fn forgotten_imports(patched: &dyn Repository, failure: &Failure, patch: &Patch) -> Option<Patch> {
    let sources = Sources::new(patched);
    let seen = Observation { log: format!("{}\n{}", failure.message, failure.report), ..Observation::default() };
    let is_used = |name: &str| patch.edits().any(|edit| identifiers(&edit.text).any(|word| word == name));
    let likeliest = |complaint: &Complaint| {
        let Shape::Missing { name, owner } = &complaint.shape else { return None };
        let remedy = missing(&sources, complaint, name, owner).into_iter().next().filter(|_| is_used(name))?;
        let is_of_code = |path: &str| sources.file(path).is_some_and(|file| !file.is_test());
        remedy.splices.iter().all(|splice| is_of_code(&splice.path)).then_some(remedy.splices)
    };
    let all = complaints(std::slice::from_ref(failure), &seen, &sources);
    let imports = sources.with(&Vec::from_iter(all.iter().filter_map(likeliest).flatten())).patch();
    (!imports.changes.is_empty()).then_some(imports)
}
