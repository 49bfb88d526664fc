//! The values that a Python function computes, and other expressions that might stand for each.

use std::ops::Range;

use tree_sitter::Node;

use super::language::{Language, text_of, walk};
use super::nearby::Nearby;
use super::text::in_word;
use crate::weights::values as weights;

const MOST_FIELDS: usize = 6;
const MOST_CONSTANTS: usize = 3;
/// Of the function's own values: in all, with their lengths, and in pairs.
const MOST_VALUES: [usize; 3] = [12, 5, 10];
/// `$` is the old expression, and `#` and `@` are terms. None multiplies, which could fill the memory.
const OF_THE_OLD: [&str; 8] = ["$ or 0", "$ or 1", "$ or ''", "$ or []", "$ or {}", "$ or None", "$[1:]", "$[:-1]"];
const WITH_THE_OLD: [&str; 12] = [
    "$ + #",
    "$ - #",
    "$ or #",
    "min($, #)",
    "max($, #)",
    "$ % #",
    "$ // #",
    "$[:#]",
    "$[#:]",
    "# + $",
    "# - $",
    "# and $",
];
const OF_A_TERM: [&str; 5] = ["#", "# + 1", "# - 1", "#[0]", "#[-1]"];
const OF_A_PAIR: [&str; 7] = ["# + @", "# - @", "# // @", "# % @", "#[@]", "min(#, @)", "max(#, @)"];
/// What lies in these runs in a frame of its own, or is no value.
const CLOSED: [&str; 7] = ["lambda", "comprehension", "generator", "string", "parameters", "decorator", "splat"];

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Binding {
    Primary,
    Sum,
    Loose,
}

/// A value that is assigned, returned, passed, compared or used as an index.
#[derive(Clone, Debug)]
pub struct Hole {
    pub bytes: Range<usize>,
    binding: Binding,
    is_compared: bool,
}

#[derive(Clone, Debug)]
pub struct Form {
    /// `$` stands for what the hole has now.
    pub text: String,
    /// How often a fix is of its kind, from 0 to 1.
    pub weight: f32,
}

impl Hole {
    /// The form as it would be written here, with the brackets that it needs.
    pub fn fill(&self, function: &str, form: &Form) -> String {
        let (old, text) = (&function[self.bytes.clone()], &*form.text);
        let is_logical = text.contains(" or ") || text.contains(" and ");
        let loosest = match () {
            () if text.contains("($,") => Binding::Loose,
            () if is_logical || text.starts_with("$ + ") || text.starts_with("$ - ") => Binding::Sum,
            () => Binding::Primary,
        };
        let bracketed = |text: &str, is_needed| if is_needed { format!("({text})") } else { text.into() };
        let is_glued = function[..self.bytes.start].ends_with(in_word);
        bracketed(
            &text.replace('$', &bracketed(old, self.binding > loosest)),
            is_glued || is_logical && self.is_compared,
        )
    }
}

impl Language {
    pub fn holes(&self, function: &str) -> Vec<Hole> {
        let (mut holes, Some(housed)) = (Vec::new(), self.house(function)) else { return Vec::new() };
        walk(housed.tree.root_node(), |node, _| {
            let is_open = CLOSED.iter().all(|kind| !node.kind().contains(kind));
            let Some(parent) = node.parent() else { return true };
            if is_open && node.is_named() && !node.is_extra() && is_a_value(node, parent) {
                let start = node.start_byte().checked_sub(housed.own.start);
                holes.extend(start.map(|start| Hole {
                    bytes: start..start + node.byte_range().len(),
                    binding: binding(node, &housed.text),
                    is_compared: parent.kind() == "comparison_operator",
                }));
            }
            is_open
        });
        holes
    }

    /// Up to two thousand, of the function's variables and of what it could read. Most make no sense in any one hole.
    pub fn forms(&self, function: &str, nearby: &Nearby) -> Vec<Form> {
        let (mut values, _) = self.values(function);
        let is_a_method = values.iter().any(|value| value == "self");
        values.retain(|value| value != "self" && value != "cls");
        values.truncate(MOST_VALUES[0]);
        let lengths = Vec::from_iter(values.iter().take(MOST_VALUES[1]).map(|value| format!("len({value})")));
        let fields = nearby.fields.iter().filter(|_| is_a_method).map(|name| format!("self.{name}"));
        let constants = nearby.constants.iter().take(MOST_CONSTANTS).map(|name| nearby.qualified(name, function));
        let others = Vec::from_iter(fields.filter(|it| !values.contains(it)).take(MOST_FIELDS).chain(constants));

        let mut all = Vec::from_iter(OF_THE_OLD.map(|text| Form { text: text.into(), weight: weights::OF_THE_OLD }));
        let mut add = |forms: &[&str], [first, second]: [&str; 2], weight| {
            all.extend(forms.iter().map(|form| Form { text: form.replace('#', first).replace('@', second), weight }))
        };
        for term in values.iter().chain(&lengths).chain(&others) {
            add(&WITH_THE_OLD, [term, ""], weights::WITH_THE_OLD);
            add(&OF_A_TERM, [term, ""], weights::OF_A_TERM);
        }
        let paired = || values.iter().take(MOST_VALUES[2]).chain(&lengths);
        for (first, second) in paired().flat_map(|first| paired().map(move |second| (first, second))) {
            add(if first == second { &[] } else { &OF_A_PAIR }, [first, second], weights::OF_A_PAIR);
        }
        all
    }
}

fn is_a_value(node: Node, parent: Node) -> bool {
    let is = |field| parent.child_by_field_name(field) == Some(node);
    let is_placed = match parent.kind() {
        "assignment" | "augmented_assignment" => is("right"),
        "keyword_argument" => is("value"),
        "subscript" => is("subscript"),
        "expression_list" => parent.parent().is_some_and(|owner| is_a_value_list(parent, owner)),
        "return_statement" | "argument_list" | "comparison_operator" | "slice" => true,
        _ => false,
    };
    is_placed && !["assignment", "keyword_argument", "expression_list", "slice", "none", "yield"].contains(&node.kind())
}

fn is_a_value_list(list: Node, owner: Node) -> bool {
    owner.kind() == "return_statement" || owner.child_by_field_name("right") == Some(list)
}

fn binding(node: Node, text: &str) -> Binding {
    let operator = node.child_by_field_name("operator").map_or("", |operator| text_of(operator, text));
    match node.kind() {
        "binary_operator" | "unary_operator" if ["+", "-", "*", "/", "//", "%", "**"].contains(&operator) => {
            Binding::Sum
        }
        "await" => Binding::Sum,
        kind if kind.ends_with("_operator") || ["conditional_expression", "named_expression"].contains(&kind) => {
            Binding::Loose
        }
        _ => Binding::Primary,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FUNCTION: &str = "    def f(self, a, b=g(1)):\n        c = a + b\n        if self.n is None:\n            \
        log(*a, key=[h(d) for d in c])\n        return c[b:], a if b else None\n";

    fn python() -> &'static Language {
        Language::of("a.py").unwrap()
    }

    #[test]
    fn a_hole_is_a_value_of_the_functions_own_frame() {
        let holes = Vec::from_iter(python().holes(FUNCTION).into_iter().map(|hole| &FUNCTION[hole.bytes]));
        assert_eq!(holes, ["a + b", "self.n", "c[b:]", "b", "a if b else None"]);
    }

    #[test]
    fn every_form_parses_in_every_hole_and_keeps_its_meaning() {
        let nearby = Nearby { fields: vec!["shut".into()], ..Nearby::default() };
        let (holes, forms) = (python().holes(FUNCTION), python().forms(FUNCTION, &nearby));
        let filled =
            |hole: usize, text| holes[hole].fill(FUNCTION, forms.iter().find(|form| form.text == text).unwrap());
        assert_eq!([filled(0, "$ - len(a)"), filled(0, "$ % b")], ["a + b - len(a)", "(a + b) % b"]);
        assert_eq!([filled(1, "$ or 0"), filled(4, "$ or 0")], ["(self.n or 0)", "(a if b else None) or 0"]);
        assert_eq!(filled(4, "min($, self.shut)"), "min(a if b else None, self.shut)");
        for (hole, form) in holes.iter().flat_map(|hole| forms.iter().map(move |form| (hole, form))) {
            let text =
                [&FUNCTION[..hole.bytes.start], &hole.fill(FUNCTION, form), &FUNCTION[hole.bytes.end..]].concat();
            assert_eq!(python().syntax(&text).errors, 0, "{text}");
        }
    }
}
