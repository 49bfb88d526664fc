//! The statements and conditions of one function, and where two versions of it differ.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};
use tree_sitter::Node;

use super::language::{Language, text_of, walk};
use super::text::{indent_of, line_around};

/// Bytes of the function's text, outer ones first.
#[derive(Default)]
pub struct Parts {
    /// Whole lines, with the last line break.
    pub statements: Vec<Range<usize>>,
    /// Of each `if` and conditional expression, without the brackets that the language asks for.
    pub conditions: Vec<Range<usize>>,
    /// The `if` of each comprehension and `case` guard in Python.
    pub filters: Vec<Range<usize>>,
    /// The comparisons and negations that are returned, for a caller to branch on.
    pub verdicts: Vec<Range<usize>>,
    /// The statements that come right after an exit from their block.
    pub unreachable: Vec<Range<usize>>,
}

pub(super) fn is_block(node: Node) -> bool {
    node.kind().contains("block") || ["compound_statement", "statement_list"].contains(&node.kind())
}

fn follows_exit(statement: Node, text: &str) -> bool {
    let mut earlier = std::iter::successors(statement.prev_named_sibling(), Node::prev_named_sibling);
    let is_exit = |node: Node| {
        let first = text[node.byte_range()].split(|c: char| !c.is_alphanumeric() && c != '_').next();
        first.is_some_and(|word| ["return", "raise", "throw", "break", "continue"].contains(&word))
    };
    statement.kind() != "labeled_statement" && earlier.find(|node| !node.is_extra()).is_some_and(is_exit)
}

impl Language {
    pub fn parts(&self, function: &str) -> Parts {
        let (mut parts, Some(housed)) = (Parts::default(), self.house(function)) else { return Parts::default() };
        let own = |bytes: Range<usize>| {
            let is_inside = housed.own.start <= bytes.start && bytes.end <= housed.own.end;
            is_inside.then(|| bytes.start - housed.own.start..bytes.end - housed.own.start)
        };
        walk(housed.tree.root_node(), |node, _| {
            let text = &*housed.text;
            let is_code = !(self.is_prose)(node);
            let first = line_around(text, node.start_byte());
            let last = line_around(text, node.end_byte().max(1) - 1);
            let starts_line = first.start + indent_of(&text[first.clone()]) == node.start_byte();
            if is_code && node.is_named() && starts_line && !is_block(node) && node.parent().is_some_and(is_block) {
                let lines = own(first.start..last.end + 1);
                parts.unreachable.extend(lines.clone().filter(|_| follows_exit(node, text)));
                parts.statements.extend(lines);
            }
            parts.conditions.extend(condition(node, text).and_then(|condition| own(condition.byte_range())));
            parts.filters.extend(own(node.byte_range()).filter(|_| node.kind() == "if_clause"));
            parts.verdicts.extend(verdict(node).and_then(|verdict| own(verdict.byte_range())));
            is_code
        });
        parts
    }

    /// A condition that is evaluated as before, and then always holds, or never.
    pub fn forced(&self, condition: &str, holds: bool) -> String {
        let [no, yes] = self.truths;
        let (joint, value) = if holds { (self.idioms.or, yes) } else { (self.idioms.and, no) };
        format!("({condition}){joint}{value}")
    }

    /// The function without one of its statements.
    pub fn without(&self, function: &str, statement: &Range<usize>) -> String {
        let head = &function[..statement.start];
        let tail = &function[statement.end..];
        let indent = &function[statement.start..][..indent_of(&function[statement.start..])];
        match [head, tail].concat() {
            bare if self.block_opener == ':' && self.syntax(&bare).errors > 0 => format!("{head}{indent}pass\n{tail}"),
            bare => bare,
        }
    }
}

pub(super) fn condition<'tree>(node: Node<'tree>, text: &str) -> Option<Node<'tree>> {
    let found = match node.kind() {
        "if_statement" | "if_expression" | "elif_clause" | "ternary_expression" => {
            node.child_by_field_name("condition")
        }
        // Python has it in the middle, with no name.
        "conditional_expression" => node.child_by_field_name("condition").or(node.named_child(1)),
        _ => None,
    }?;
    let is_bracketed = ["parenthesized_expression", "condition_clause"].contains(&found.kind());
    let inner = found.named_child(0).filter(|_| is_bracketed).unwrap_or(found);
    (!text_of(inner, text).starts_with("let ")).then_some(inner)
}

fn verdict(node: Node) -> Option<Node> {
    let is_truth = |value: &Node| {
        let operator = value.child_by_field_name("operator").map_or("", |operator| operator.kind());
        ["not_operator", "comparison_operator"].contains(&value.kind())
            || ["!", "==", "!=", "===", "!==", "<", "<=", ">", ">="].contains(&operator)
    };
    node.named_child(0).filter(|value| node.kind() == "return_statement" && is_truth(value))
}

/// Bytes of an old text, and the bytes of a new one that stand in their place.
#[derive(Clone, Debug, PartialEq)]
pub struct Difference {
    pub old: Range<usize>,
    pub new: Range<usize>,
}

/// Each text comes in pieces, such as its lines or its words.
pub fn differences<'a>(old: impl Iterator<Item = &'a str>, new: impl Iterator<Item = &'a str>) -> Vec<Difference> {
    let (old, new): (Vec<&str>, Vec<&str>) = (old.collect(), new.collect());
    let starts = |pieces: &[&str]| {
        let ends = pieces.iter().scan(0, |end, piece| {
            *end += piece.len();
            Some(*end)
        });
        Vec::from_iter([0].into_iter().chain(ends))
    };
    let (in_old, in_new) = (starts(&old), starts(&new));
    // The position that an operation gives for its empty side is not reliable.
    let mut found = Vec::new();
    let mut at = (0, 0);
    for op in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let end = (at.0 + op.old_range().len(), at.1 + op.new_range().len());
        if op.tag() != DiffTag::Equal {
            found.push(Difference { old: in_old[at.0]..in_old[end.0], new: in_new[at.1]..in_new[end.1] });
        }
        at = end;
    }
    found
}

/// The new text with some of the differences, given in their order, taken back.
pub fn taken_back<'a>(old: &str, new: &str, some: impl IntoIterator<Item = &'a Difference>) -> String {
    let mut text = String::new();
    let mut done = 0;
    for difference in some {
        text.extend([&new[done..difference.new.start], &old[difference.old.clone()]]);
        done = difference.new.end;
    }
    text + &new[done..]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::code::words;

    #[test]
    fn every_language_has_its_statements_and_conditions_found() {
        let functions = [
            ("a.py", "def f(a):\n    'Docs.'\n    if a < 1:\n        g(a)\n"),
            ("a.rs", "fn f(a: u8) {\n    if a < 1 {\n        g(a);\n    }\n}\n"),
            ("a.js", "function f(a) {\n  if (a < 1) {\n    g(a);\n  }\n}\n"),
            ("a.go", "func f(a int) {\n\tif a < 1 {\n\t\tg(a)\n\t}\n}\n"),
            ("A.java", "void f(int a) {\n  if (a < 1) {\n    g(a);\n  }\n}\n"),
            ("a.cpp", "void f(int a) {\n  if (a < 1) {\n    g(a);\n  }\n}\n"),
        ];
        for (path, text) in functions {
            let language = Language::of(path).unwrap();
            let Parts { statements, conditions, .. } = language.parts(text);
            assert_eq!(Vec::from_iter(conditions.into_iter().map(|bytes| &text[bytes])), ["a < 1"], "{path}");
            assert_eq!(statements.len(), 2, "{path}");
            let less = language.without(text, &statements[1]);
            assert!(!less.contains("g(a)") && less.contains("if") && language.syntax(&less).errors == 0, "{less}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn taking_back_every_difference_gives_the_old_text(old in "[abé( \n]{0,30}", new in "[abé( \n]{0,30}") {
            prop_assert_eq!(taken_back(&old, &new, &differences(words(&old), words(&new))), old);
        }
    }
}
