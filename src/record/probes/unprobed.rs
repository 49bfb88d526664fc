//! Finds the statements that have no probe, so that the user can be told of them.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::Subject;
use super::names::DEEPEST;
use super::statements::{BLOCKS, is_compound, is_inert};
use crate::code::tree::walk;
use crate::trace::Map;

/// Their first lines, within functions, and only those that the test runs if that is known.
pub fn lines(Subject { file, lines: run, .. }: &Subject, root: Node, map: &Map) -> impl Iterator<Item = u32> + use<> {
    let sites = map.sites.iter().filter(|site| map.routines[site.routine].file == file.path);
    let probed = BTreeSet::from_iter(sites.map(|site| site.lines.start));
    let run = run.as_ref().map(BTreeSet::from_iter);
    let mut found = BTreeSet::new();
    walk(root, |node, depth| {
        let line = node.start_position().row as u32 + 1;
        let is_prose = (file.language.is_prose)(node);
        let core = if node.kind() == "expression_statement" { node.named_child(0).unwrap_or(node) } else { node };
        if node.is_named()
            && !probed.contains(&line)
            && run.as_ref().is_none_or(|run| run.contains(&line))
            && !(is_prose
                || is_inert(node)
                || is_compound(core)
                || ["labeled_statement", "case_statement"].contains(&node.kind()))
            && node.parent().is_some_and(|parent| BLOCKS.contains(&parent.kind()))
            && file.function_at(line).is_some_and(|function| function.line < line)
        {
            found.insert(line);
        }
        !is_prose && depth < DEEPEST
    });
    found.into_iter()
}
