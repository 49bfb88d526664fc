//! Mutations of one word: an operator, a number or a name.

use std::ops::Range;

use tree_sitter::Node;

use super::twins::contrast;
use super::{Finder, is_part};
use crate::code::syntax::is_number;
use crate::weights::mutations;

/// Each word may have been meant as any other of its row.
const NEIGHBOURS: [&[&str]; 13] = [
    &["<", "<=", ">", ">=", "==", "!="],
    &["===", "!=="],
    &["+", "-", "*", "/", "%", "//"],
    &["+=", "-=", "*=", "/=", "//=", "="],
    &["++", "--"],
    &["and", "or"],
    &["&&", "||"],
    &["&", "|", "^", "<<", ">>"],
    &["..", "..="],
    &["True", "False"],
    &["true", "false"],
    &["min", "max"],
    &["break", "continue"],
];
/// These are mistaken for each other far more often than for the rest of their row.
const OPPOSITES: [[&str; 2]; 3] = [["+", "-"], ["+=", "-="], ["==", "!="]];
/// Beyond these, a function has too many names to try each in the place of each other.
const MOST_NAMES: usize = 12;

impl Finder<'_> {
    pub(super) fn word(&mut self, node: Node, parent: Node) {
        let word = self.of(node);
        let range = node.byte_range();
        let language = self.language;
        if node.child_count() > 0 || parent.kind().contains("string") {
            return;
        }
        // An `=` that declares a name or passes an argument, and a `<` of a template, are no mutations.
        let structural = ["keyword", "declar", "template", "parameter"].iter().any(|kind| parent.kind().contains(kind));
        let rows = NEIGHBOURS.iter().chain(language.idioms.neighbours);
        for row in rows.filter(|row| row.contains(&word) && (node.is_named() || !structural)) {
            let foreign = |other: &str| language.prose_openers.iter().any(|opener| other.starts_with(opener));
            for other in row.iter().filter(|other| !foreign(other)) {
                let likeness = if word == "=" {
                    mutations::OTHER_ASSIGNMENT
                } else {
                    mutations::OTHER_OPERATOR / row.len() as f32
                };
                let boundary = other.trim_end_matches('=') == word.trim_end_matches('=');
                let is_opposite = OPPOSITES.iter().any(|pair| pair.contains(&word) && pair.contains(other));
                self.add(range.clone(), *other, if boundary || is_opposite { 1.0 } else { likeness });
            }
        }
        if let Some(number) = word.parse::<i32>().ok().filter(|_| is_number(node.kind())).map(i64::from) {
            for (other, weight) in
                [(number - 1, mutations::NEXT_NUMBER), (number + 1, mutations::NEXT_NUMBER), (0, mutations::ZERO)]
            {
                self.add(range.clone(), other.to_string(), weight);
            }
        }
        let is_label = is_part(node, parent, &["function", "macro"])
            || is_part(node, parent, &["name"])
                && !["declarator", "parameter"].iter().any(|kind| parent.kind().contains(kind));
        if is_part(node, parent, &["attribute", "field", "property"]) {
            self.members.push(range);
        } else if node.kind() == "identifier" && !is_label {
            self.names.push(range);
        }
    }

    /// Each use of a variable as another that the function has mentioned by then, the latest
    /// first, and each field or method as any other that it uses.
    pub(super) fn swap_names(&mut self) {
        let text = self.text;
        let mut known = Vec::<&str>::new();
        for range in std::mem::take(&mut self.names) {
            let name = text.get(range.clone()).unwrap_or_default();
            // A first mention declares the name.
            if known.contains(&name) {
                let weight = 1.0 / known.len() as f32;
                known.iter().rev().take(MOST_NAMES).for_each(|other| self.rename(range.clone(), other, weight));
            }
            known.retain(|other| *other != name);
            known.push(name);
        }
        let uses = std::mem::take(&mut self.members);
        let mut members: Vec<&str> = uses.iter().filter_map(|range| text.get(range.clone())).collect();
        members.sort_unstable();
        members.dedup();
        let is_called = |name: &str| text.contains(&format!(".{name}("));
        let (methods, fields): (Vec<&str>, Vec<&str>) = members.into_iter().partition(|name| is_called(name));
        for range in uses {
            let alike =
                if text.get(range.end..).is_some_and(|rest| rest.starts_with('(')) { &methods } else { &fields };
            alike
                .iter()
                .take(MOST_NAMES)
                .for_each(|other| self.rename(range.clone(), other, mutations::OTHER_MEMBER / alike.len() as f32));
        }
    }

    fn rename(&mut self, range: Range<usize>, other: &str, weight: f32) {
        let is_twin = self.text.get(range.clone()).is_some_and(|name| contrast(name, other).is_some());
        self.add(range, other, if is_twin { weight.max(mutations::TWIN) } else { weight });
    }
}
