//! The slips that people make, undone: small edits that the syntax tree of any language suggests.

mod blocks;
mod borrowed;
mod expressions;
mod kin;
mod statements;
mod twins;
mod words;

use std::ops::Range;

use regex::Regex;
use tree_sitter::Node;

use super::language::{Language, text_of, walk};
use super::nearby::Nearby;

#[derive(Clone, Debug, PartialEq)]
pub struct Mutation {
    pub range: Range<usize>,
    pub text: String,
    /// How common this kind of slip is, from 0 to 1.
    pub weight: f32,
}

impl Mutation {
    pub fn apply(&self, text: &str) -> String {
        [&text[..self.range.start], &self.text, &text[self.range.end..]].concat()
    }
}

/// What is known beside a function's text.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    pub nearby: &'a Nearby,
    /// The failure's message.
    pub error: &'a str,
    /// The class of an error that the test waits for.
    pub demanded: Option<&'a str>,
}

/// A longer expression or statement has its mutations in its parts.
const LONGEST: usize = 400;

struct Finder<'a> {
    language: &'a Language,
    text: &'a str,
    /// Where an edit may start.
    wanted: Range<usize>,
    rewrites: Vec<(Regex, &'static str)>,
    found: Vec<Mutation>,
    /// Uses of variables, and of fields and methods.
    names: Vec<Range<usize>>,
    members: Vec<Range<usize>>,
}

impl Language {
    /// Edits to the body of a function that start `within` these bytes. Not all of them parse.
    pub fn mutations(&self, function: &str, within: Range<usize>) -> Vec<Mutation> {
        self.find_mutations(function, within, None)
    }

    /// The same, and those that draw on what is around it or that change several places.
    pub fn mutations_in(&self, function: &str, within: Range<usize>, around: Surroundings) -> Vec<Mutation> {
        let single = self.find_mutations(function, within.clone(), Some(around));
        let of_kin = around.nearby.kin.iter().flat_map(|other| kin::edits(self, function, other));
        let of_kin = of_kin.filter(|mutation| (within.start..=within.end).contains(&mutation.range.start)).collect();
        [borrowed::at_like_places(function, &single), blocks::with_definitions(self, function, &single), single, of_kin]
            .concat()
    }

    fn find_mutations(&self, function: &str, within: Range<usize>, around: Option<Surroundings>) -> Vec<Mutation> {
        let Some(housed) = self.house(function) else { return Vec::new() };
        let compile = |&(pattern, meant): &(&str, _)| Some((Regex::new(&format!("^{pattern}$")).ok()?, meant));
        let mut finder = Finder {
            language: self,
            text: &housed.text,
            wanted: housed.own.start + within.start..housed.own.start + within.end,
            rewrites: self.idioms.rewrites.iter().filter_map(compile).collect(),
            found: Vec::new(),
            names: Vec::new(),
            members: Vec::new(),
        };
        let mut path: Vec<Node> = Vec::new();
        walk(housed.tree.root_node(), |node, depth| {
            path.truncate(depth);
            let is_code = !(self.is_prose)(node) && !is_type(node);
            let is_wanted = finder.wanted.contains(&node.start_byte());
            if let (true, Some(&parent)) = (is_code && is_wanted, path.last()) {
                finder.word(node, parent);
                finder.expression(node, parent);
                finder.statement(node, parent);
                around.inspect(|&around| finder.borrow(node, parent, around));
                around.inspect(|&around| finder.block(node, around));
            }
            path.push(node);
            is_code && node.start_byte() < finder.wanted.end && node.end_byte() > finder.wanted.start
        });
        finder.swap_names();
        let body = self.sole_function(&housed).map(|(_, body)| body);
        body.zip(around).inspect(|&(body, around)| finder.borrow_statements(body, around));
        let from = body.map_or(housed.own.start, |body| body.start_byte());
        let own = |mutation: Mutation| {
            let inside = (mutation.range.end > from || mutation.range.start == from)
                && mutation.range.start >= housed.own.start
                && mutation.range.end <= housed.own.end;
            inside.then(|| Mutation {
                range: mutation.range.start - housed.own.start..mutation.range.end - housed.own.start,
                ..mutation
            })
        };
        finder.found.into_iter().filter_map(own).collect()
    }
}

impl<'a> Finder<'a> {
    fn of(&self, node: Node) -> &'a str {
        text_of(node, self.text)
    }

    fn add(&mut self, range: Range<usize>, text: impl Into<String>, weight: f32) {
        let text = text.into();
        if self.wanted.contains(&range.start) && self.text.get(range.clone()).is_some_and(|old| old != text) {
            self.found.push(Mutation { range, text, weight });
        }
    }

    fn swap(&mut self, first: Node, second: Node, weight: f32) {
        let between = self.text.get(first.end_byte()..second.start_byte()).unwrap_or_default();
        self.add(first.start_byte()..second.end_byte(), [self.of(second), between, self.of(first)].concat(), weight);
    }

    /// The conditions under which the first few variables that `node` reads are safe to use.
    fn guards(&self, node: Node) -> Vec<String> {
        let mut values = Vec::new();
        let mut path = Vec::<Node>::new();
        walk(node, |inner, depth| {
            path.truncate(depth);
            let is_variable = inner.kind() == "identifier" || is_member(inner);
            // A field that is called may hold no function.
            let is_hook = |parent| is_member(inner) && is_call(parent) && self.of(inner).starts_with("self.");
            if is_variable && path.last().is_none_or(|&parent| is_read(inner, parent) || depth == 2 && is_hook(parent))
            {
                let value = self.of(inner);
                values.extend((!values.contains(&value) && !["self", "cls"].contains(&value)).then_some(value));
            }
            path.push(inner);
            values.len() < 3
        });
        let guards = self.language.idioms.guards;
        values.iter().take(3).flat_map(|value| guards.iter().map(|guard| guard.replace('$', value))).collect()
    }
}

fn is_type(node: Node) -> bool {
    let holds_code = ["typed_", "_expression", "_statement", "_case"].iter().any(|part| node.kind().contains(part));
    node.kind().contains("type") && !holds_code
}

fn is_part(node: Node, parent: Node, fields: &[&str]) -> bool {
    fields.iter().any(|field| parent.child_by_field_name(field) == Some(node))
}

fn is_binary(node: Node) -> bool {
    node.kind().starts_with("binary_") || ["boolean_operator", "comparison_operator"].contains(&node.kind())
}

fn is_call(node: Node) -> bool {
    ["call", "call_expression", "method_invocation"].contains(&node.kind())
}

fn is_member(node: Node) -> bool {
    ["attribute", "member_expression", "field_expression", "field_access", "selector_expression"].contains(&node.kind())
}

/// Whether an expression is evaluated, rather than called, declared or assigned to.
fn is_read(node: Node, parent: Node) -> bool {
    let labels = ["function", "attribute", "field", "property", "macro", "name", "pattern", "declarator"];
    !is_part(node, parent, &labels)
        && (is_binary(parent) || !is_part(node, parent, &["left"]))
        && !["pattern", "parameter", "import", "expression_statement"].iter().any(|kind| parent.kind().contains(kind))
}
