//! Mutations among names that come in pairs, such as `len1` and `len2`, or `prev` and `next`.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::{Finder, is_binary, is_part};
use crate::code::{identifiers, words};
use crate::weights::mutations;

const OPPOSITES: [[&str; 2]; 12] = [
    ["prev", "next"],
    ["first", "last"],
    ["left", "right"],
    ["start", "end"],
    ["begin", "end"],
    ["min", "max"],
    ["low", "high"],
    ["width", "height"],
    ["row", "col"],
    ["old", "new"],
    ["src", "dst"],
    ["head", "tail"],
];
const MOST_MIRRORS: usize = 3;

/// What tells two names apart, in order, if that is one letter or a pair of opposites. Single letters are no twins.
pub(super) fn contrast(a: &str, b: &str) -> Option<[String; 2]> {
    let (a, b) = (a.to_lowercase(), b.to_lowercase());
    let is_it = |[x, y]: &&[&str; 2]| a != b && (a.replacen(x, y, 1) == b || b.replacen(x, y, 1) == a);
    let letters = Vec::from_iter(a.chars().zip(b.chars()).filter(|(x, y)| x != y));
    match letters[..] {
        [(x, y)] if a.len() == b.len() && a.len() > 1 => Some([x.min(y), x.max(y)].map(String::from)),
        _ => OPPOSITES.iter().find(is_it).map(|pair| pair.map(String::from)),
    }
}

impl Finder<'_> {
    /// A check that is made of one twin and not of the other, and arguments with their twins exchanged.
    pub(super) fn twins(&mut self, node: Node, parent: Node) {
        let idioms = self.language.idioms;
        let text = self.of(node);
        let joint = |node: Node| {
            let operator = self.of(node.child_by_field_name("operator").filter(|_| is_binary(node))?);
            [idioms.and, idioms.or].into_iter().find(|joint| joint.trim() == operator)
        };
        let is_condition = |node: Node| node.parent().is_some_and(|outer| is_part(node, outer, &["condition"]));
        let is_bracket = |node: Node| ["parenthesized_expression", "condition_clause"].contains(&node.kind());
        let joints = match joint(parent) {
            _ if node.kind().starts_with("argument") => {
                self.mirrors(text).into_iter().for_each(|new| self.add(node.byte_range(), new, mutations::MIRRORED));
                return;
            }
            _ if joint(node).is_some() || is_bracket(node) => return,
            Some(own) => vec![own],
            None if is_condition(node) || is_bracket(parent) && is_condition(parent) => vec![idioms.and, idioms.or],
            None => return,
        };
        for mirror in self.mirrors(text).into_iter().filter(|mirror| !self.text.contains(mirror)) {
            for joint in &joints {
                self.add(node.byte_range(), [text, joint, &mirror].concat(), mutations::TWINS_CHECK);
            }
        }
    }

    /// For each contrast that the code's names have with others of the function, the code with all those exchanged.
    fn mirrors(&self, code: &str) -> Vec<String> {
        let known = BTreeSet::from_iter(identifiers(self.text));
        let twins = |name| known.iter().filter_map(move |other| Some((contrast(name, other)?, *other)));
        let contrasts = BTreeSet::from_iter(identifiers(code).flat_map(twins).map(|(contrast, _)| contrast));
        let mirror = |wanted: &[String; 2]| {
            let other = |word| twins(word).find(|(own, _)| own == wanted && known.contains(word)).map(|twin| twin.1);
            words(code).map(|word| other(word).unwrap_or(word)).collect()
        };
        contrasts.iter().take(MOST_MIRRORS).map(mirror).collect()
    }
}

#[cfg(test)]
mod tests {
    use crate::code::Language;

    #[test]
    fn what_is_done_for_one_twin_is_offered_for_the_other() {
        let has = |path, code: &str, old, new| {
            let mutations = Language::of(path).unwrap().mutations(code, 0..code.len());
            let wanted = code.replace(old, new);
            assert!(
                mutations.iter().any(|mutation| mutation.apply(code) == wanted && mutation.weight >= 0.3),
                "{wanted}"
            );
        };
        let python = "def area(x1, x2, old_w, new_w):\n    if x1 < 0:\n        return 0\n    return span(x1, 5, x2)\n";
        has("a.py", python, "x1 < 0", "x1 < 0 or x2 < 0");
        has("a.py", python, "x1, 5, x2)\n", "x2, 5, x1)\n");
        let c = "void cut(Node *n, Node *m, int a) {\n    if (a && n->left) m->right->parent = n->data + n->size;\n}\n";
        has("a.c", c, "n->left", "n->left && n->right");
        has("a.c", c, "m->right", "m->left");
        assert_eq!([super::contrast("a", "b"), super::contrast("size", "data")], [None, None]);
    }
}
