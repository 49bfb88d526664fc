//! Conditions that a Python function might lack, and the spots where it might lack them.

use std::ops::Range;

use super::language::{Language, text_of, walk};
use super::nearby::Nearby;
use super::text::{identifiers, indent_of};
use crate::weights::conditions as weights;

const MOST_VALUES: usize = 14;
const MOST_CLASSES: usize = 4;
const MOST_WITH_SPARE: usize = 8;
/// `$` is the value, and `#` the constant.
const WITH_A_CONSTANT: [&str; 5] = ["len($) > #", "$ > #", "$ in #", "#.search($)", "isinstance($, #)"];
const TYPES: [&str; 7] = ["str", "bytes", "int", "float", "bool", "(list, tuple)", "dict"];

#[derive(Clone, Debug, PartialEq)]
pub enum Spot {
    /// Whole lines.
    Statement(Range<usize>),
    Condition(Range<usize>),
}

impl Spot {
    pub fn bytes(&self) -> Range<usize> {
        let (Spot::Statement(bytes) | Spot::Condition(bytes)) = self;
        bytes.clone()
    }
}

#[derive(Clone, Debug)]
pub struct Condition {
    pub text: String,
    /// The variable or field that it is about, if any.
    pub value: String,
    /// How often a fix needs one of its kind, from 0 to 1.
    pub weight: f32,
    /// What it is in the case that people forget: `None`, or an empty value.
    pub unusual: bool,
    pub calls_a_helper: bool,
}

impl Language {
    pub fn spots(&self, function: &str) -> Vec<Spot> {
        let parts = self.parts(function);
        let body = self.syntax(function).body;
        let takes_a_guard = |lines: &Range<usize>| {
            let first = identifiers(&function[lines.clone()]).next().unwrap_or_default();
            lines.start >= body && !["case", "global", "nonlocal", "import", "from"].contains(&first)
        };
        let statements = parts.statements.into_iter().filter(takes_a_guard).map(Spot::Statement);
        statements.chain(parts.conditions.into_iter().map(Spot::Condition)).collect()
    }

    /// Of the function's variables and the fields that it could read. Most make no sense at any one spot.
    pub fn conditions(&self, function: &str, nearby: &Nearby) -> Vec<Condition> {
        let (mut values, classes) = self.values(function);
        let is_field = |name: &&String| !name.starts_with("__") && values.iter().any(|value| value == "self");
        let fields: Vec<String> = nearby.fields.iter().filter(is_field).map(|name| format!("self.{name}")).collect();
        values.retain(|value| value != "self" && value != "cls");
        values.truncate(MOST_VALUES);
        let qualified = |names: &[String]| Vec::from_iter(names.iter().map(|name| nearby.qualified(name, function)));
        let (helpers, constants) = (qualified(&nearby.predicates), qualified(&nearby.constants));
        let mut all = Vec::new();
        let mut add = |value: &str, text: String, weight| {
            all.push(Condition { unusual: text != value, text, value: value.into(), weight, calls_a_helper: false })
        };
        for value in &values {
            add(value, format!("{value} is None"), weights::NONE);
            add(value, value.clone(), weights::TRUTH);
            for class in TYPES.iter().copied().chain(classes.iter().take(MOST_CLASSES).map(String::as_str)) {
                let share = if identifiers(function).any(|word| word == class) { 1.0 } else { weights::UNNAMED_TYPE };
                add(value, format!("isinstance({value}, {class})"), weights::TYPE * share);
            }
            ["== 0", "< 0", "> 0"].iter().for_each(|test| add(value, format!("{value} {test}"), weights::SIGN));
            ["== 1", "> 1"].iter().for_each(|test| add(value, format!("len({value}) {test}"), weights::LENGTH));
            for other in values.iter().filter(|other| *other != value) {
                let signs = ["<", "in"].into_iter().chain((value < other).then_some("=="));
                signs.for_each(|sign| add(value, format!("{value} {sign} {other}"), weights::RELATION));
            }
        }
        for value in values.iter().take(MOST_WITH_SPARE) {
            for (constant, form) in constants.iter().flat_map(|name| WITH_A_CONSTANT.map(|form| (name, form))) {
                add(value, form.replace('$', value).replace('#', constant), weights::SPARE);
            }
        }
        for field in fields.iter().filter(|field| !values.contains(field)) {
            add(field, format!("{field} is None"), weights::NONE);
            add(field, field.clone(), weights::TRUTH);
        }
        for value in values.iter().take(MOST_WITH_SPARE).map(String::as_str).chain([""]) {
            all.extend(helpers.iter().map(|helper| Condition {
                text: format!("{helper}({value})"),
                value: value.into(),
                weight: weights::HELPER,
                unusual: true,
                calls_a_helper: true,
            }));
        }
        all
    }

    /// Whether the function has a parameter or a variable of this name. False where a bare name may be a field.
    pub fn binds(&self, function: &str, name: &str) -> bool {
        self.assignment_declares && self.values(function).0.iter().any(|value| value == name)
    }

    /// What a function binds and the fields that it reads, in order; and the classes that it names.
    pub(super) fn values(&self, function: &str) -> (Vec<String>, Vec<String>) {
        let mut values = Vec::new();
        let mut classes = Vec::new();
        let Some(housed) = self.house(function) else { return (values, classes) };
        walk(housed.tree.root_node(), |node, _| {
            let (text, Some(parent)) = (text_of(node, &housed.text), node.parent()) else { return true };
            let is = |field| parent.child_by_field_name(field) == Some(node);
            let is_bound = ["parameter", "pattern"].iter().any(|kind| parent.kind().contains(kind)) && !is("value")
                || is("left") && ["assignment", "for_"].iter().any(|kind| parent.kind().starts_with(kind));
            let is_plain = text.split('.').all(|part| identifiers(part).next() == Some(part));
            let list = match node.kind() {
                "identifier" if is_bound => Some(&mut values),
                "attribute" if is_plain && !is("function") => Some(&mut values),
                "identifier" if text.starts_with(char::is_uppercase) && text.contains(char::is_lowercase) => {
                    Some(&mut classes).filter(|_| !text.ends_with("Error") && !is("attribute"))
                }
                _ => None,
            };
            list.filter(|list| !list.iter().any(|known| known == text))
                .into_iter()
                .for_each(|list| list.push(text.into()));
            !(self.is_prose)(node)
        });
        (values, classes)
    }
}

/// The lines from a statement's first to the end of its block.
pub fn rest_of_block(function: &str, start: usize) -> Range<usize> {
    let indent = indent_of(&function[start..]);
    let mut end = start;
    let mut at = start;
    for line in function[start..].split_inclusive('\n') {
        at += line.len();
        if !line.trim().is_empty() {
            if indent_of(line) < indent {
                break;
            }
            end = at;
        }
    }
    start..end
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn conditions_are_of_what_the_function_binds_or_could_read() {
        let function = "    def f(self, a, b: Span = None):\n        'Docs.'\n        for c in a:\n            \
            if self.size:\n                log(c)\n            print(b)\n\n        return 1\n";
        let [fields, predicates, constants] = ["shut", "_is_odd", "MOST"].map(|name| vec![name.to_owned()]);
        let nearby = Nearby { fields, predicates, members: constants.clone(), constants, ..Nearby::default() };
        let python = Language::of("a.py").unwrap();
        let all: Vec<String> = python.conditions(function, &nearby).into_iter().map(|one| one.text).collect();
        for wanted in [
            "a is None",
            "isinstance(b, Span)",
            "c in a",
            "self.size < 0",
            "self.shut",
            "_is_odd(c)",
            "len(a) > self.MOST",
        ] {
            assert!(all.contains(&wanted.into()), "{wanted} in {all:?}");
        }
        assert!(!all.iter().any(|text| text.contains("log") || text.contains("self ")));
        let spots = python.spots(function);
        assert_eq!(spots.len(), 6);
        assert!(function[rest_of_block(function, spots[1].bytes().start)].ends_with("print(b)\n"));
    }
}
