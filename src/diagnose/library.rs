//! Where the standard libraries, and the usual test frameworks, keep their names.

use super::sources::Family;
use crate::code::File;

/// Each line is a module, and then the names that are imported from it. A module after `*` is
/// imported whole. Those after the line `others` are not part of the language.
fn table(family: Family) -> &'static str {
    match family {
        Family::Python => include_str!("../../assets/names/python.txt"),
        Family::Script => include_str!("../../assets/names/javascript.txt"),
        Family::Go => include_str!("../../assets/names/go.txt"),
        Family::Java => include_str!("../../assets/names/java.txt"),
        Family::C => include_str!("../../assets/names/c.txt"),
        // rustc names the import itself.
        Family::Rust => "* std core alloc",
    }
}

/// The modules that may give a file this name, each with whether it is the module's own name.
pub fn homes(file: &File, name: &str) -> Vec<(&'static str, bool)> {
    let mut found = Vec::new();
    for (module, names) in table(Family::around(file.language)).lines().filter_map(|line| line.split_once(' ')) {
        if module == "*" {
            found.extend(
                names.split(' ').filter(|own| own.rsplit(['/', ':']).next() == Some(name)).map(|own| (own, true)),
            );
        } else if names.split(' ').any(|own| own == name) {
            // A header has a name in C, and another in C++.
            let mut spellings = module.split('|');
            let module = if file.language.name == "c" { spellings.next() } else { spellings.next_back() };
            found.extend(module.map(|module| (module, false)));
        }
    }
    // `datetime` is a module and a class in it.
    let is_called = file.uses(name).any(|at| file.text[at.end..].starts_with('('));
    found.sort_by_key(|&(_, is_whole)| is_whole == is_called);
    found
}

pub fn is_standard(family: Family, module: &str) -> bool {
    let root =
        |module: &'_ str| module.trim_start_matches("node:").split(['.', ':']).next().unwrap_or_default().to_owned();
    let lines = table(family).lines().take_while(|line| *line != "others");
    let mut modules =
        lines.flat_map(|line| line.strip_prefix("* ").unwrap_or(line.split(' ').next().unwrap_or_default()).split(' '));
    let wanted = root(module);
    modules.any(|own| root(own) == wanted)
}

/// One of Node's modules, without `node:`.
pub fn is_bare_builtin(module: &str) -> bool {
    !module.starts_with("node:") && is_standard(Family::Script, module)
}
