//! The syntax and idioms of JavaScript and TypeScript, whose grammars name their nodes alike.

use tree_sitter::Node;

use crate::code::tree::{children, text_of};
use crate::code::{Ecosystem, Idioms, Language, Role};

pub const JAVASCRIPT: Language = Language {
    name: "javascript",
    ecosystem: Ecosystem { name: "javascript", is_compiled: false },
    stub: "throw new Error(\"not implemented\");",
    truths: ["false", "true"],
    switch: None,
    extensions: &["js", "mjs", "cjs", "jsx"],
    grammar: || tree_sitter_javascript::LANGUAGE.into(),
    is_test_name: |name| {
        name.split(['.', '-', '_']).rev().skip(1).any(|part| matches!(part, "test" | "tests" | "spec"))
            || [".config.", ".setup.", ".mocharc."].iter().any(|mark| name.contains(mark))
    },
    role,
    idioms: &IDIOMS,
    homes: &[("", ""), ("class A {\n", "}"), ("({\n", "})")],
    checks: &["assert(", "assert.", "throw "],
    swallows: &["catch"],
    accidents: &["is not a function", "is not a constructor", "is not defined", "Assignment to constant"],
    escapes: &["process.exit", "process.env", "Object.prototype."],
    ..crate::languages::c::syntax::C
};

pub const TYPESCRIPT: Language = Language {
    name: "typescript",
    extensions: &["ts", "mts", "cts"],
    grammar: || tree_sitter_typescript::LANGUAGE_TYPESCRIPT.into(),
    ..JAVASCRIPT
};

pub const TSX: Language =
    Language { extensions: &["tsx"], grammar: || tree_sitter_typescript::LANGUAGE_TSX.into(), ..TYPESCRIPT };

/// Only a component's scripts are parsed, and those may have types.
pub const COMPONENT: Language =
    Language { name: "javascript", extensions: &["vue", "svelte"], is_embedded: true, ..TYPESCRIPT };

const IDIOMS: Idioms = Idioms {
    neighbours: &[
        &["floor", "ceil", "round"],
        &["some", "every"],
        &["startsWith", "endsWith"],
        &["indexOf", "lastIndexOf"],
        &["toUpperCase", "toLowerCase"],
        &["replace", "replaceAll"],
        &["push", "unshift"],
        &["pop", "shift"],
        &["keys", "values", "entries"],
        &["||", "??"],
        &[".", "?."],
    ],
    wrappers: &[
        "Number($)",
        "String($)",
        "Math.abs($)",
        "Math.floor($)",
        "[...$]",
        "await $",
        "$.trim()",
        "$.toLowerCase()",
        "$.length",
    ],
    rewrites: &[(r"!([\w.]+)", "$1 == null"), (r"(.+)\.sort\(\)", "$1.sort((a, b) => a - b)")],
    guards: &["$", "$ != null"],
    ..crate::languages::c::syntax::IDIOMS
};

fn role<'tree>(node: Node<'tree>, text: &str) -> Role<'tree> {
    let field = |name| node.child_by_field_name(name);
    let named = |name: Option<Node>| {
        let name = text_of(name?, text).trim_matches(['"', '\'', '`']).replace(".prototype.", ".");
        Some(
            ["module.exports.", "exports.", "this."]
                .iter()
                .find_map(|own| name.strip_prefix(own))
                .unwrap_or(&name)
                .into(),
        )
    };
    let (name, body, test) = match node.kind() {
        "function_declaration" | "generator_function_declaration" | "method_definition" => {
            (named(field("name")), field("body"), false)
        }
        "variable_declarator" | "public_field_definition" => (named(field("name")), body_of(field("value")), false),
        "field_definition" => (named(field("property")), body_of(field("value")), false),
        "pair" => (named(field("key")), body_of(field("value")), false),
        "assignment_expression" => {
            let own = field("right").and_then(|value| value.child_by_field_name("name"));
            (named(own.or(field("left"))), body_of(field("right")), false)
        }
        "export_statement" => (Some("default".into()), body_of(field("value")), false),
        "call_expression" if field("function").is_some_and(|callee| declares_test(text_of(callee, text))) => {
            let arguments = field("arguments").map(children).unwrap_or_default();
            (named(arguments.first().copied()), arguments.iter().find_map(|&argument| body_of(Some(argument))), true)
        }
        // A handler such as `app.get("/", (request) => {…})` is named by its route.
        "call_expression"
            if field("function").is_some_and(|callee| {
                callee.kind() == "member_expression" && !text_of(callee, text).starts_with("describe")
            }) =>
        {
            let arguments = field("arguments").map(children).unwrap_or_default();
            let route = named(arguments.first().copied().filter(|first| first.kind() == "string"));
            (route, body_of(arguments.last().copied()), false)
        }
        "class_declaration" | "abstract_class_declaration" | "class" | "internal_module" => {
            return Role::Scope { name: named(field("name")), test: false };
        }
        "import_statement" => return Role::Import,
        _ => return Role::Other,
    };
    let holds_methods = field("right").or(field("value")).is_some_and(|value| value.kind() == "object");
    match (name, body) {
        (Some(name), Some(body)) if !test && is_a_module(body) => Role::Scope { name: Some(name), test: false },
        (Some(name), Some(body)) => Role::Function { name, body, test },
        (Some(name), None) if holds_methods && name != "module.exports" && name != "default" => {
            Role::Scope { name: Some(name.trim_end_matches(".prototype").into()), test: false }
        }
        _ => Role::Other,
    }
}

/// A long body that is mostly functions, as classes were written before there was `class`.
fn is_a_module(body: Node) -> bool {
    const LONG: usize = 80;
    let length = |node: &Node| node.end_position().row - node.start_position().row + 1;
    let is_a_member = |statement: &Node| {
        let assigned = statement.named_child(0).and_then(|assignment| assignment.child_by_field_name("right"));
        statement.kind() == "function_declaration"
            || assigned.is_some_and(|value| value.kind() == "function_expression")
    };
    let members = || children(body).into_iter().filter(is_a_member);
    length(&body) > LONG
        && members().count() > 1
        && 3 * members().map(|own| length(&own)).sum::<usize>() > 2 * length(&body)
}

fn body_of<'tree>(value: Option<Node<'tree>>) -> Option<Node<'tree>> {
    let is_function =
        |value: &Node| matches!(value.kind(), "arrow_function" | "function_expression" | "generator_function");
    // A wrapper such as `memo(…)` takes the function that does the work.
    let wrapped = |call: Node<'tree>| children(call.child_by_field_name("arguments")?).into_iter().find(is_function);
    value.filter(is_function).or_else(|| wrapped(value?))?.child_by_field_name("body")
}

/// `it`, `test.only`, `test.each([…])` and the like.
fn declares_test(callee: &str) -> bool {
    matches!(callee.split(['.', '(', '`']).next(), Some("it" | "test" | "specify"))
}
