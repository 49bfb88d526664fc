//! Between a file of the project and the name by which another file imports it.

use crate::code::{Ecosystem, File};
use crate::diagnose::sources::Sources;

/// Whether `module`, as `user` spells it, is the file at `path`, which need not exist any more.
pub fn resolves_to(user: &str, module: &str, path: &str) -> bool {
    Ecosystem::of(user).is_some_and(|ecosystem| ecosystem.rules().imports.resolves_to(user, module, path))
}

/// What `user` calls the module in `target`. It is spelt `like` one that the file imports already.
pub fn name(sources: &Sources, user: &str, target: &File, like: Option<&str>) -> Option<String> {
    Ecosystem::of(user)?.rules().imports.module_name(sources, user, target, like)
}

/// What stands before a name that is used through its module or class.
pub fn qualifier(file: &File) -> &str {
    file.rules().imports.qualifier(file)
}
