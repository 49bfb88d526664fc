//! The syntax and idioms of Rust.

use tree_sitter::Node;

use crate::code::tree::text_of;
use crate::code::{Ecosystem, Idioms, Language, Role, identifiers};

pub const RUST: Language = Language {
    name: "rust",
    ecosystem: Ecosystem { name: "rust", is_compiled: true },
    stub: "todo!()",
    truths: ["false", "true"],
    switch: Some(&super::switch::SWITCH),
    assignment_declares: false,
    types_are_called: false,
    extensions: &["rs"],
    grammar: || tree_sitter_rust::LANGUAGE.into(),
    is_embedded: false,
    is_test_name: |name| {
        ["test.rs", "tests.rs", "build.rs"].contains(&name) || name.ends_with("_test.rs") || name.ends_with("_tests.rs")
    },
    role,
    homes: &[("", "")],
    definers: &["fn "],
    is_prose,
    is_invalid: |_, _| false,
    prose_openers: &["//", "/*"],
    block_opener: '{',
    idioms: &IDIOMS,
    checks: &["assert!", "assert_eq!", "assert_ne!", "panic!", "Err(", "bail!", "ensure!"],
    swallows: &["catch_unwind", ".ok();", "let _ ="],
    accidents: &[],
    escapes: &["exit(", "cfg!(test)", "cfg(test)"],
};

const IDIOMS: Idioms = Idioms {
    neighbours: &[
        &["floor", "ceil", "round"],
        &["any", "all"],
        &["starts_with", "ends_with"],
        &["find", "rfind"],
        &["first", "last"],
        &["trim", "trim_start", "trim_end"],
        &["to_uppercase", "to_lowercase"],
        &["is_some", "is_none"],
        &["is_ok", "is_err"],
        &["skip", "take"],
    ],
    wrappers: &["$.abs()", "$.trim()", "$.rev()", "$.to_lowercase()", "$.clone()", "&$", "*$"],
    rewrites: &[(r"([\w.()]+) - (\w+)", "$1.saturating_sub($2)"), (r"(.+)\.len\(\)", "$1.chars().count()")],
    guards: &["!$.is_empty()", "$ > 0"],
    conditional: "if $ {",
    ..crate::languages::c::syntax::IDIOMS
};

fn role<'tree>(node: Node<'tree>, text: &str) -> Role<'tree> {
    let field = |name| node.child_by_field_name(name);
    match (node.kind(), field("name"), field("body")) {
        ("function_item", Some(name), Some(body)) => {
            Role::Function { name: text_of(name, text).into(), body, test: is_test(node, text) }
        }
        ("impl_item", ..) => {
            let name = std::iter::successors(field("type"), |outer| outer.child_by_field_name("type")).last();
            let name = name.map(|name| text_of(name, text).into());
            Role::Scope { name, test: is_test(node, text) }
        }
        ("trait_item", name, _) => {
            Role::Scope { name: name.map(|name| text_of(name, text).into()), test: is_test(node, text) }
        }
        ("mod_item", ..) => Role::Scope { name: None, test: is_test(node, text) },
        ("use_declaration", ..) => Role::Import,
        _ => Role::Other,
    }
}

/// Under `#[test]`, `#[tokio::test]`, `#[cfg(test)]` or the like.
fn is_test(item: Node, text: &str) -> bool {
    let above = std::iter::successors(item.prev_named_sibling(), Node::prev_named_sibling);
    above.take_while(|node| node.kind() == "attribute_item" || is_prose(*node)).filter(|node| !is_prose(*node)).any(
        |attribute| {
            let attribute = text_of(attribute, text);
            let conditional = attribute.contains("not(test)") || attribute.contains("cfg_attr");
            !conditional && identifiers(attribute).any(|word| matches!(word, "test" | "rstest" | "test_case" | "bench"))
        },
    )
}

fn is_prose(node: Node) -> bool {
    matches!(node.kind(), "line_comment" | "block_comment")
}
