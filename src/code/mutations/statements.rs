//! Mutations of a whole statement: one too many, out of place, unguarded, or a step left out.

use std::collections::BTreeSet;

use tree_sitter::Node;

use super::{Finder, LONGEST};
use crate::code::parts::is_block;
use crate::code::{identifiers, indent_of, line_around};
use crate::weights::mutations;

/// Lines above a block's end whose counters may have needed a step there.
const NEARBY: usize = 6;

impl Finder<'_> {
    pub(super) fn statement(&mut self, node: Node, parent: Node) {
        let in_block = is_block(parent);
        let first = line_around(self.text, node.start_byte());
        let last = line_around(self.text, node.end_byte().saturating_sub(1));
        let indent = &self.text[first.start..first.start + indent_of(&self.text[first.clone()])];
        let starts_line = first.start + indent.len() == node.start_byte();
        if !node.is_named() || !starts_line || !(in_block || node.kind().ends_with("_clause")) {
            return;
        }
        self.add(first.start..last.end + 1, "", mutations::DROP_STATEMENT);
        self.unconditional(node, indent);
        if !in_block || node.byte_range().len() > 4 * LONGEST {
            return;
        }
        let next = std::iter::successors(node.next_named_sibling(), Node::next_named_sibling).find(|n| !n.is_extra());
        match next {
            Some(next) => {
                self.swap(node, next, if first == last { mutations::SWAP_LINES } else { mutations::SWAP_BLOCKS })
            }
            // A statement that ends a block may have been meant to follow it.
            None if first == last && self.language.block_opener == ':' => {
                if let Some(outer) = parent.parent().map(|owner| line_around(self.text, owner.start_byte())) {
                    let indent = &self.text[outer.start..outer.start + indent_of(&self.text[outer])];
                    self.add(first.start..node.start_byte(), indent, mutations::DEDENT);
                }
            }
            None => {}
        }
        if node.kind() == "expression_statement" || node.kind().starts_with("assignment") {
            for guard in self.guards(node) {
                let opener = self.language.idioms.conditional.replace('$', &guard);
                self.add(node.byte_range(), self.language.nest(&opener, self.of(node), indent), mutations::GUARD);
            }
            if next.is_none() {
                self.end_block(node, indent);
            }
        }
    }

    /// An `if` with no `else`, as its body alone.
    fn unconditional(&mut self, node: Node, indent: &str) {
        let field = |name| node.child_by_field_name(name);
        let Some(body) =
            field("consequence").filter(|_| node.kind() == "if_statement" && field("alternative").is_none())
        else {
            return;
        };
        let inner = self.of(body);
        let code = inner.strip_prefix('{').and_then(|rest| rest.strip_suffix('}')).unwrap_or(inner).trim();
        let line = &self.text[line_around(self.text, body.start_byte() + inner.find(code).unwrap_or(0))];
        let deeper = format!("\n{}", &line[..indent_of(line)]);
        self.add(node.byte_range(), code.replace(&deeper, &format!("\n{indent}")), mutations::UNWRAP);
    }

    /// What may be missing after a block's last statement: a jump, or a counter's step.
    fn end_block(&mut self, last: Node, indent: &str) {
        let statement = self.of(last);
        let end = self.language.idioms.terminator;
        let nearby: BTreeSet<&str> =
            self.text[..last.end_byte()].lines().rev().take(NEARBY).flat_map(identifiers).take(60).collect();
        let is_assigned = |name: &&str| {
            [" = ", " += ", " -= ", " := "].iter().any(|sign| self.text.contains(&[*name, sign].concat()))
        };
        let steps =
            nearby.into_iter().filter(is_assigned).flat_map(|name| ["+", "-"].map(|sign| format!("{name} {sign}= 1")));
        for added in ["break", "continue", "return"].map(String::from).into_iter().chain(steps).collect::<Vec<_>>() {
            self.add(last.byte_range(), format!("{statement}\n{indent}{added}{end}"), mutations::ADD_STEP);
        }
    }
}
