//! Makes a definition visible to other files.

use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

use super::statement::{self, is_module};
use crate::code::{Definition, File};
use crate::diagnose::complaint::pattern;
use crate::diagnose::sources::{Family, Splice};

/// Nothing, if it is exported already or its language has no exports.
pub fn export(file: &Rc<File>, definition: &Definition) -> Vec<Splice> {
    let (name, line) = (&*definition.name, file.line_of(definition.at));
    let start = file.start_of(line) + crate::code::indent_of(file.line(line));
    let head = file.text.get(start..definition.at).unwrap_or_default();
    match Family::around(file.language) {
        Family::Rust if !head.starts_with("pub ") => {
            let narrower = head.strip_prefix("pub").and_then(|_| head.find(") ")).map_or(0, |end| end + 2);
            vec![Splice::new(file, start..start + narrower, "pub ")]
        }
        Family::Script if !head.contains("export") => match listed(file, name, name) {
            Some(splices) => splices,
            None if is_module(file) => vec![Splice::insert(file, start, "export ")],
            None if file.text.contains(&format!("exports.{name} "))
                || file.text.contains(&format!("exports = {name}")) =>
            {
                Vec::new()
            }
            None => {
                let owner = if file.text.contains("\nexports.") { "exports" } else { "module.exports" };
                let end = if file.text.contains(";\n") { ";" } else { "" };
                vec![Splice::insert(file, file.text.len(), format!("{owner}.{name} = {name}{end}\n"))]
            }
        },
        _ => Vec::new(),
    }
}

/// Adds `item` to the file's list of exports, unless the name is in it. None if it has no such list.
pub fn listed(file: &File, name: &str, item: &str) -> Option<Vec<Splice>> {
    static LIST: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?m)^(?:module\.exports\s*=\s*\{|export\s*\{|__all__\s*=\s*[\[(])"));
    let lists = LIST.find_iter(&file.text).filter_map(|found| file.list_at(found.end() - 1, false));
    let is_own = |list: &crate::code::List| !file.text[list.inside.end + 1..].trim_start().starts_with("from ");
    let list = lists.filter(is_own).last()?;
    let has_it = crate::code::identifiers(&file.text[list.inside]).any(|word| word == name);
    Some(statement::join(file, &list.items, item).filter(|_| !has_it).into_iter().collect())
}
