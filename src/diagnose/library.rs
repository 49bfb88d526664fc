//! Where the standard libraries, and the usual test frameworks, keep their names.

use crate::code::Ecosystem;
use crate::code::File;

/// The modules that may give a file this name, each with whether it is the module's own name.
pub fn homes(file: &File, name: &str) -> Vec<(&'static str, bool)> {
    let mut found = Vec::new();
    for (module, names) in file.rules().imports.library().lines().filter_map(|line| line.split_once(' ')) {
        if module == "*" {
            found.extend(
                names.split(' ').filter(|own| own.rsplit(['/', ':']).next() == Some(name)).map(|own| (own, true)),
            );
        } else if names.split(' ').any(|own| own == name) {
            found.push((module, false));
        }
    }
    // `datetime` is a module and a class in it.
    let is_called = file.uses(name).any(|at| file.text[at.end..].starts_with('('));
    found.sort_by_key(|&(_, is_whole)| is_whole == is_called);
    found
}

pub fn is_standard(ecosystem: Ecosystem, module: &str) -> bool {
    let root =
        |module: &'_ str| module.trim_start_matches("node:").split(['.', ':']).next().unwrap_or_default().to_owned();
    let lines = ecosystem.rules().imports.library().lines().take_while(|line| *line != "others");
    let mut modules =
        lines.flat_map(|line| line.strip_prefix("* ").unwrap_or(line.split(' ').next().unwrap_or_default()).split(' '));
    let wanted = root(module);
    modules.any(|own| root(own) == wanted)
}
