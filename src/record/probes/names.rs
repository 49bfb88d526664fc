//! Which variables a statement reads, writes and declares.
//!
//! The grammars mostly call the same things by the same names, so one set of rules serves them all.

use tree_sitter::Node;

use crate::code::tree::{children, text_of, walk};
use crate::trace::{Write, WriteKind};

/// Generated code may nest deeper than the stack allows.
pub const DEEPEST: usize = 100;

const NAMES: [&str; 6] = [
    "identifier",
    "this",
    "self",
    "shorthand_property_identifier",
    "shorthand_property_identifier_pattern",
    "shorthand_field_identifier",
];
const MEMBERS: [&str; 5] =
    ["attribute", "member_expression", "field_expression", "selector_expression", "field_access"];
const ITEMS: [&str; 4] = ["subscript", "subscript_expression", "index_expression", "array_access"];
pub const CALLS: [&str; 3] = ["call", "call_expression", "method_invocation"];
/// The names that these bind or assign are their own affair.
const CLOSURES: [&str; 10] = [
    "lambda",
    "lambda_expression",
    "closure_expression",
    "arrow_function",
    "function_expression",
    "func_literal",
    "for_in_clause",
    "class_body",
    "match_arm",
    "block",
];
/// Nothing in these is a variable.
const OPAQUE: [&str; 9] = [
    "scoped_identifier",
    "qualified_identifier",
    "type_arguments",
    "type_annotation",
    "type",
    "type_descriptor",
    "template_argument_list",
    "method_reference",
    "statement_block",
];
const WRAPPERS: [&str; 11] = [
    "parenthesized_expression",
    "condition_clause",
    "await",
    "await_expression",
    "try_expression",
    "non_null_expression",
    "expression_list",
    "expression_statement",
    "yield",
    "yield_expression",
    "reference_expression",
];

#[derive(Default)]
pub struct Names {
    pub reads: Vec<String>,
    pub writes: Vec<Write>,
    pub declared: Vec<Variable>,
    /// Items that it reads by a plain index, as in `prices[i]`.
    pub items: Vec<String>,
    /// What it gives a new value is just a name or a call's result.
    pub forwards: bool,
}

#[derive(Clone)]
pub struct Variable {
    pub name: String,
    /// In C a raw pointer or an array, and in Rust anything that can be changed through it.
    pub special: bool,
}

/// An expression without the brackets, `await` and so on around it.
pub fn bare(mut node: Node) -> Node {
    while let (true, [only]) = (WRAPPERS.contains(&node.kind()), &children(node)[..]) {
        node = *only;
    }
    node
}

pub fn forwards(node: Node) -> bool {
    let kind = bare(node).kind();
    NAMES.contains(&kind) || MEMBERS.contains(&kind) || CALLS.contains(&kind)
}

fn field<'tree>(node: Node<'tree>, names: &[&str]) -> Option<Node<'tree>> {
    names.iter().find_map(|name| node.child_by_field_name(name))
}

/// A name, or a chain of fields of one.
fn path(node: Node, text: &str) -> Option<String> {
    let mut root = node;
    while MEMBERS.contains(&root.kind()) {
        root = root.named_child(0)?;
    }
    let written = text_of(node, text).split_whitespace().collect::<String>().replace("?.", ".");
    let is_plain = |letter: char| letter.is_alphanumeric() || "_$.->".contains(letter);
    (NAMES.contains(&root.kind()) && written.chars().all(is_plain)).then_some(written)
}

/// The names that a pattern, a declarator or a list of parameters binds.
pub fn bound(pattern: Node, text: &str) -> Vec<Variable> {
    let mut found = Vec::new();
    walk(pattern, |node, depth| {
        let parent = node.parent().filter(|_| depth > 0);
        let is_aside = |name| parent.and_then(|parent| parent.child_by_field_name(name)) == Some(node);
        let is_nested_list = node.kind() == "parameter_list" && depth > 0;
        if ["type", "value", "right", "default_value", "size", "condition", "key"].into_iter().any(is_aside)
            && parent.is_none_or(|parent| parent.kind() != "pair_pattern" || is_aside("key"))
            || OPAQUE.contains(&node.kind())
            || is_nested_list
            || ["modifiers", "decorator", "attribute_item"].contains(&node.kind())
        {
            return false;
        }
        let name = text_of(node, text);
        if NAMES.contains(&node.kind()) && node.is_named() && name != "_" {
            let is_pointer =
                parent.is_some_and(|parent| ["pointer_declarator", "array_declarator"].contains(&parent.kind()));
            let around = node.parent().map_or("", |parent| text_of(parent, text));
            let is_mutable =
                around.split(['=']).next().is_some_and(|head| head.contains("mut ")) || around.contains("= &mut ");
            found.push(Variable { name: name.into(), special: is_pointer || is_mutable });
        }
        true
    });
    found
}

/// The variables that Java's patterns bind in an expression or a case's label.
pub fn matched(node: Node, text: &str) -> Vec<Variable> {
    let mut found = Vec::new();
    walk(node, |inner, depth| {
        let name = match inner.kind() {
            "instanceof_expression" => inner.child_by_field_name("name"),
            "type_pattern" | "record_pattern_component" => {
                children(inner).pop().filter(|last| last.kind() == "identifier")
            }
            _ => None,
        };
        found.extend(name.map(|name| Variable { name: text_of(name, text).into(), special: false }));
        depth < DEEPEST && !inner.kind().ends_with("block")
    });
    found
}

impl Names {
    pub fn of(nodes: &[Node], text: &str) -> Self {
        let mut reader = Reader { names: Names::default(), text, depth: 0, inside: false };
        nodes.iter().for_each(|&node| reader.expression(node));
        reader.names
    }

    /// Adds the variables of a loop, a case or a handler.
    pub fn bind(&mut self, variables: Vec<Variable>) {
        for variable in variables {
            self.write(variable.name.clone(), WriteKind::Whole);
            self.declared.push(variable);
        }
    }

    fn read(&mut self, name: String) {
        if !self.reads.contains(&name) {
            self.reads.push(name);
        }
    }

    fn write(&mut self, name: String, kind: WriteKind) {
        match self.writes.iter_mut().find(|write| write.name == name) {
            Some(known) if kind != WriteKind::Maybe => known.kind = kind,
            Some(_) => {}
            None => self.writes.push(Write { name, kind }),
        }
    }
}

struct Reader<'a> {
    names: Names,
    text: &'a str,
    depth: usize,
    /// In a closure or a block, of which only the reads count.
    inside: bool,
}

impl Reader<'_> {
    fn expression(&mut self, node: Node) {
        if self.depth < DEEPEST && !OPAQUE.contains(&node.kind()) {
            let outside = self.inside;
            (self.depth, self.inside) = (self.depth + 1, outside || CLOSURES.contains(&node.kind()));
            let known = self.names.reads.len();
            self.dispatch(node);
            let own = field(node, &["parameters", "parameter"])
                .filter(|_| self.inside)
                .map(|list| bound(list, self.text))
                .unwrap_or_default();
            let mut reads = self.names.reads.split_off(known);
            reads.retain(|name| own.iter().all(|parameter| name.split('.').next() != Some(&parameter.name)));
            self.names.reads.extend(reads);
            (self.depth, self.inside) = (self.depth - 1, outside);
        }
    }

    fn each<'tree>(&mut self, nodes: impl IntoIterator<Item = Node<'tree>>) {
        nodes.into_iter().for_each(|node| self.expression(node));
    }

    fn dispatch(&mut self, node: Node) {
        if let Some(path) = path(node, self.text) {
            // Among a macro's tokens, a field looks like any other name.
            if node.prev_sibling().is_none_or(|before| ![".", "::"].contains(&before.kind())) {
                self.names.read(path);
            }
            return;
        }
        let value = field(node, &["right", "value"]);
        match node.kind() {
            kind if MEMBERS.contains(&kind) => self.each(node.named_child(0)),
            kind if CALLS.contains(&kind) => self.call(node),
            kind if ITEMS.contains(&kind) => {
                let written: String = text_of(node, self.text).split_whitespace().collect();
                let is_plain = |part: &str| !part.is_empty() && part.chars().all(|c| c.is_alphanumeric() || c == '_');
                let parts = written.strip_suffix(']').and_then(|written| written.split_once('['));
                if parts.is_some_and(|(array, index)| is_plain(array) && is_plain(index))
                    && !self.names.items.contains(&written)
                {
                    self.names.items.push(written);
                }
                self.each(children(node));
            }
            "keyword_argument" | "field_initializer" => self.each(value),
            "assignment"
            | "assignment_expression"
            | "assignment_statement"
            | "augmented_assignment"
            | "augmented_assignment_expression"
            | "compound_assignment_expr"
            | "named_expression" => {
                let Some(target) = field(node, &["left", "name"]) else { return self.each(children(node)) };
                let between = value.map_or("=", |value| self.text[target.end_byte()..value.start_byte()].trim());
                let is_plain = between == "=" || between.starts_with(':');
                self.each((!is_plain).then_some(target).into_iter().chain(value));
                self.names.forwards = is_plain && value.is_some_and(forwards);
                value.inspect(|_| self.assign(target));
            }
            "update_expression" | "inc_statement" | "dec_statement" => {
                self.each(children(node));
                node.named_child(0).inspect(|&target| self.assign(target));
            }
            "delete_statement" => self.each(children(node)),
            "as_pattern" => {
                self.each(node.named_child(0));
                field(node, &["alias"]).inspect(|&alias| self.assign(alias));
            }
            "range_clause" | "receive_statement" if !text_of(node, self.text).contains(":=") => {
                self.each(value);
                field(node, &["left"]).inspect(|&target| self.assign(target));
            }
            "short_var_declaration"
            | "range_clause"
            | "receive_statement"
            | "let_declaration"
            | "let_condition"
            | "variable_declarator"
            | "init_declarator"
            | "var_spec"
            | "const_spec"
            | "resource" => self.declare(node, value),
            "declaration" => {
                for declarator in node.children_by_field_name("declarator", &mut node.walk()) {
                    match declarator.kind() {
                        "init_declarator" => self.expression(declarator),
                        "function_declarator" => {}
                        _ if self.inside => {}
                        _ => self.names.declared.extend(bound(declarator, self.text)),
                    }
                }
                self.each(value);
            }
            _ => self.each(children(node)),
        }
    }

    fn declare(&mut self, node: Node, value: Option<Node>) {
        self.each(value);
        let targets = ["left", "pattern", "name", "declarator"]
            .into_iter()
            .flat_map(|name| node.children_by_field_name(name, &mut node.walk()).collect::<Vec<_>>());
        let variables: Vec<Variable> = targets.flat_map(|target| bound(target, self.text)).collect();
        match value {
            _ if self.inside => {}
            // Go gives every variable a value.
            None if node.kind() != "var_spec" => self.names.declared.extend(variables),
            _ => {
                self.names.forwards = value.is_some_and(forwards);
                self.names.bind(variables);
            }
        }
    }

    fn call(&mut self, node: Node) {
        let callee = field(node, &["function"]);
        let method = callee.filter(|callee| MEMBERS.contains(&callee.kind()));
        let receiver = field(node, &["object"]).or_else(|| method?.named_child(0));
        self.each(receiver.or(callee.filter(|callee| !NAMES.contains(&callee.kind()))));
        let arguments = field(node, &["arguments"]);
        self.each(arguments);
        let addressed = |argument: Node<'_>| text_of(argument, self.text).starts_with('&');
        let given = arguments.map(children).unwrap_or_default().into_iter().filter_map(|argument| {
            let inner = children(argument).pop().filter(|_| addressed(argument));
            path(inner.unwrap_or(argument), self.text)
        });
        let given: Vec<String> =
            receiver.and_then(|receiver| path(receiver, self.text)).into_iter().chain(given).collect();
        if !self.inside {
            given.into_iter().for_each(|name| self.names.write(name, WriteKind::Maybe));
        }
    }

    fn assign(&mut self, target: Node) {
        if self.inside {
            return;
        }
        walk(target, |node, _| {
            if let Some(path) = path(node, self.text) {
                self.names.write(path, WriteKind::Whole);
                return false;
            }
            let is_part = |node: Node| {
                let kind = node.kind();
                ITEMS.contains(&kind)
                    || MEMBERS.contains(&kind)
                    || ["pointer_expression", "unary_expression"].contains(&kind)
            };
            if !is_part(node) {
                return true;
            }
            self.expression(node);
            let inward =
                std::iter::successors(Some(node), |&part| Some(bare(part.named_child(0).filter(|_| is_part(part))?)));
            if let Some(whole) = inward.filter_map(|part| path(part, self.text)).next() {
                self.names.write(whole, WriteKind::Part);
            }
            false
        });
    }
}
