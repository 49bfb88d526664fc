//! Mutations in an expression: a part too many, one too few, or two in the wrong order.

use tree_sitter::Node;

use super::{Finder, LONGEST, is_binary, is_call, is_member, is_part, is_read};
use crate::code::language::code_children;
use crate::weights::mutations;

const LISTS: [&str; 8] =
    ["argument_list", "arguments", "tuple", "list", "array", "pattern_list", "expression_list", "tuple_expression"];
/// Where a value may count something.
const COUNTS: [&str; 8] = ["subscript", "slice", "index", "array_access", "range", "argument", "comparison", "binary"];

impl Finder<'_> {
    pub(super) fn expression(&mut self, node: Node, parent: Node) {
        let range = node.byte_range();
        let text = self.of(node);
        if !node.is_named() || text.len() > LONGEST {
            return;
        }
        self.rearrange(node);
        self.twins(node, parent);
        if is_part(node, parent, &["condition"]) {
            self.condition(node);
        }
        let matching = self.rewrites.iter().filter(|(pattern, _)| pattern.is_match(text));
        let meant: Vec<String> = matching.map(|(pattern, meant)| pattern.replace(text, *meant).into()).collect();
        let is_value = node.kind() == "identifier" || is_binary(node) || is_call(node) || is_member(node);
        if is_value || !node.kind().contains("statement") && !node.kind().contains("block") {
            meant.into_iter().for_each(|meant| self.add(range.clone(), meant, mutations::IDIOM));
        }
        if !is_read(node, parent) || ["self", "cls", "this"].contains(&text) {
            return;
        }
        let indexed =
            parent.start_byte() == node.start_byte() && !["slice", "range_expression"].contains(&parent.kind());
        if is_value && !indexed && COUNTS.iter().any(|count| parent.kind().contains(count)) {
            ["+", "-"]
                .iter()
                .for_each(|sign| self.add(range.clone(), format!("{text} {sign} 1"), mutations::OFF_BY_ONE));
        }
        if is_value || ["subscript", "index_expression", "array_access"].iter().any(|kind| node.kind().contains(kind)) {
            self.wrap(node, parent);
        }
    }

    /// A wrapper that the function uses elsewhere is the likelier to have been forgotten here.
    fn wrap(&mut self, node: Node, parent: Node) {
        let fits = |wrapper: &&&str| !(is_binary(node) && wrapper.starts_with('$'));
        for wrapper in self.language.idioms.wrappers.iter().filter(fits) {
            let familiar = wrapper.split('$').any(|part| part.len() > 3 && self.text.contains(part));
            let own = if familiar { mutations::WRAP_FAMILIAR } else { mutations::WRAP_UNFAMILIAR };
            let weight = own * if is_member(parent) { mutations::WRAP_RECEIVER } else { 1.0 };
            self.add(node.byte_range(), wrapper.replace('$', self.of(node)), weight);
        }
    }

    fn rearrange(&mut self, node: Node) {
        let kind = node.kind();
        let range = node.byte_range();
        let parts = code_children(node);
        match &parts[..] {
            [left, right] if is_binary(node) => {
                [left, right].iter().for_each(|side| self.add(range.clone(), self.of(**side), mutations::DROP_OPERAND));
                let operator = self.text.get(left.end_byte()..right.start_byte()).unwrap_or_default().trim();
                if ["-", "/", "//", "%", "**", "+", "or", "||"].contains(&operator) {
                    let commutes = ["+", "or", "||"].contains(&operator);
                    self.swap(
                        *left,
                        *right,
                        if commutes { mutations::SWAP_UNLIKELY } else { mutations::SWAP_OPERANDS },
                    );
                }
            }
            [operand] if kind.starts_with("unary_") || kind == "not_operator" => {
                self.add(range, self.of(*operand), mutations::DROP_UNARY)
            }
            [first, .., last] if kind.starts_with("conditional_") || kind.starts_with("ternary_") => {
                // Python has the condition in the middle.
                let taken = node.child_by_field_name("consequence").unwrap_or(*first);
                self.swap(taken, *last, mutations::INVERT);
                [taken, *last].iter().for_each(|side| self.add(range.clone(), self.of(*side), mutations::UNWRAP));
            }
            _ if LISTS.contains(&kind) && parts.len() <= 5 => {
                for pair in parts.windows(2) {
                    self.swap(pair[0], pair[1], mutations::SWAP_ITEMS);
                    self.add(pair[0].start_byte()..pair[1].start_byte(), "", mutations::DROP_ITEM);
                    self.add(pair[0].end_byte()..pair[1].end_byte(), "", mutations::DROP_ITEM);
                }
            }
            _ if is_call(node) => {
                // The call left out: `f(x)` as `x`, and `x.f()` as `x`.

                let callee = node.child_by_field_name("function").unwrap_or(node);
                let receiver = ["object", "value", "operand", "argument"]
                    .into_iter()
                    .find_map(|name| callee.child_by_field_name(name));
                let first = node.child_by_field_name("arguments").and_then(|arguments| arguments.named_child(0));
                for inner in receiver.into_iter().chain(first) {
                    self.add(range.clone(), self.of(inner), mutations::UNWRAP);
                }
                if let (Some(receiver), Some(first)) = (receiver, first) {
                    self.swap(receiver, first, mutations::SWAP_UNLIKELY);
                }
            }
            _ => {}
        }
    }

    /// Negated, guarded, or with a guard for a bare value.
    fn condition(&mut self, node: Node) {
        let idioms = self.language.idioms;
        let bracketed = idioms.conditional.contains("($)") && self.of(node).starts_with('(');
        let node = node.named_child(0).filter(|_| bracketed).unwrap_or(node);
        let range = node.byte_range();
        let text = self.of(node);
        let operand = if is_binary(node) { format!("({text})") } else { text.into() };
        self.add(range.clone(), format!("{}{operand}", idioms.not), mutations::INVERT);
        for guard in self.guards(node) {
            match node.kind() == "identifier" || is_member(node) {
                true => self.add(range.clone(), guard, mutations::EXACT_CONDITION),
                false => {
                    self.add(range.clone(), idioms.both(&guard, text), mutations::GUARD);
                    self.add(range.clone(), [&idioms.negated(&guard), idioms.or, text].concat(), mutations::GUARD);
                }
            }
        }
    }
}
