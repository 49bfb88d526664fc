//! What languages share in making a name visible to other files.

use std::sync::LazyLock;

use regex::Regex;

use super::item::ImportSpec;
use super::statement;
use crate::code::File;
use crate::diagnose::complaint::pattern;
use crate::diagnose::sources::Splice;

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

/// Imports a name, and adds `entry` to the file's list of exports.
pub fn import_and_list(front: &File, wanted: &ImportSpec, entry: &str) -> Vec<Splice> {
    [statement::add(front, wanted, 1), listed(front, &wanted.item, entry).unwrap_or_default()].concat()
}

/// Puts a line after the last statement that matches a pattern, or else at the end.
pub fn after_last(file: &File, statement: &str, line: String) -> Splice {
    let last = pattern(&format!("(?m)^{statement}.*\n")).find_iter(&file.text).last();
    Splice::insert(file, last.map_or(file.text.len(), |last| last.end()), line)
}
