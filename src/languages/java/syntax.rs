//! The syntax and idioms of Java.

use tree_sitter::Node;

use crate::code::tree::text_of;
use crate::code::{Ecosystem, Idioms, Language, Role};

pub const JAVA: Language = Language {
    name: "java",
    ecosystem: Ecosystem { name: "java", is_compiled: true },
    stub: "throw new UnsupportedOperationException(\"not implemented\");",
    truths: ["false", "true"],
    switch: None,
    extensions: &["java"],
    grammar: || tree_sitter_java::LANGUAGE.into(),
    is_test_name: |name| ["Test.java", "Tests.java", "IT.java"].iter().any(|end| name.ends_with(end)),
    role,
    idioms: &IDIOMS,
    homes: &[("class A {\n", "}")],
    is_prose: |node| matches!(node.kind(), "line_comment" | "block_comment"),
    checks: &["assert ", "throw ", "requireNonNull("],
    swallows: &["catch"],
    escapes: &["System.exit", ".halt(", "junit", "opentest4j"],
    ..crate::languages::c::syntax::C
};

const IDIOMS: Idioms = Idioms {
    neighbours: &[
        &["floor", "ceil", "round"],
        &["anyMatch", "allMatch"],
        &["startsWith", "endsWith"],
        &["indexOf", "lastIndexOf"],
        &["toUpperCase", "toLowerCase"],
        &["equals", "equalsIgnoreCase"],
    ],
    wrappers: &["Math.abs($)", "(double) $", "(long) $", "$.trim()", "$.toLowerCase()"],
    rewrites: &[(r"([\w.]+) == (.+)", "$1.equals($2)"), (r"([\w.]+) != (.+)", "!$1.equals($2)")],
    guards: &["$ != null", "!$.isEmpty()"],
    ..crate::languages::c::syntax::IDIOMS
};

fn role<'tree>(node: Node<'tree>, text: &str) -> Role<'tree> {
    let name = node.child_by_field_name("name");
    let named = || name.map(|name| text_of(name, text).to_owned());
    match (node.kind(), node.child_by_field_name("body")) {
        ("method_declaration" | "constructor_declaration" | "compact_constructor_declaration", Some(body)) => {
            let modifiers = name.and_then(|name| text.get(node.start_byte()..name.start_byte())).unwrap_or_default();
            let test = ["@Test", "@ParameterizedTest", "@RepeatedTest"].iter().any(|mark| modifiers.contains(mark));
            Role::Function { name: named().unwrap_or_default(), body, test }
        }
        ("class_declaration" | "interface_declaration" | "enum_declaration" | "record_declaration", _) => {
            Role::Scope { name: named(), test: false }
        }
        ("import_declaration", _) => Role::Import,
        _ => Role::Other,
    }
}
