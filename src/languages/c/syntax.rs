//! The syntax and idioms of C and C++. A header is read as C++, which takes nearly all of C.

use tree_sitter::Node;

use crate::code::tree::text_of;
use crate::code::{Ecosystem, Idioms, Language, Role, identifiers};

/// GoogleTest's, which the grammar reads as functions.
const TEST_MACROS: [&str; 5] = ["TEST", "TEST_F", "TEST_P", "TYPED_TEST", "TYPED_TEST_P"];

pub const C: Language = Language {
    name: "c",
    ecosystem: Ecosystem { name: "c", is_compiled: true },
    stub: "__builtin_trap(); /* not implemented */",
    truths: ["0", "1"],
    switch: Some(&super::switch::SWITCH),
    assignment_declares: false,
    types_are_called: false,
    extensions: &["c"],
    grammar: || tree_sitter_c::LANGUAGE.into(),
    is_embedded: false,
    is_test_name: |name| {
        let stem = name.split('.').next().unwrap_or_default();
        stem.split(['_', '-']).any(|part| matches!(part, "test" | "tests" | "unittest")) || stem.ends_with("Test")
    },
    role,
    homes: &[("", "")],
    definers: &[],
    is_prose: |node| node.kind() == "comment",
    is_invalid: |_, _| false,
    prose_openers: &["//", "/*"],
    block_opener: '{',
    idioms: &IDIOMS,
    checks: &["assert(", "throw ", "abort("],
    swallows: &["catch"],
    accidents: &[],
    escapes: &["exit(", "_Exit(", "NDEBUG", "GTEST_"],
};

pub const CPP: Language = Language {
    name: "cpp",
    stub: "throw \"not implemented\";",
    truths: ["false", "true"],
    extensions: &["cc", "cpp", "cxx", "h", "hh", "hpp", "hxx", "ipp"],
    grammar: || tree_sitter_cpp::LANGUAGE.into(),
    homes: &[("", ""), ("class A {\n", "};")],
    ..C
};

pub const IDIOMS: Idioms = Idioms {
    neighbours: &[
        &["floor", "ceil", "round"],
        &["begin", "end"],
        &["front", "back"],
        &["find", "rfind"],
        &["toupper", "tolower"],
    ],
    wrappers: &["abs($)", "*$", "&$"],
    rewrites: &[],
    guards: &["$", "!$.empty()"],
    conditional: "if ($) {",
    and: " && ",
    or: " || ",
    not: "!",
    terminator: ";",
    synonyms: &[
        (r"; \+\+ (\w+) \)", "; $1 ++ )"),
        (r"; (\w+) \+= 1 \)", "; $1 ++ )"),
        (r"(if|while) \( (\w+) >(=?) (\w+) \)", "$1 ( $4 <$3 $2 )"),
    ],
};

fn role<'tree>(node: Node<'tree>, text: &str) -> Role<'tree> {
    let field = |name| node.child_by_field_name(name);
    match (node.kind(), field("body")) {
        ("function_definition", Some(body)) => {
            // The name lies under any pointers and references of the return type.
            let inner = |outer: &Node<'tree>| outer.child_by_field_name("declarator").or_else(|| outer.named_child(0));
            let mut declarators = std::iter::successors(field("declarator"), inner);
            let Some(signature) =
                declarators.find(|declarator| matches!(declarator.kind(), "function_declarator" | "operator_cast"))
            else {
                return Role::Other;
            };
            let part = |name| signature.child_by_field_name(name).map_or("", |part| text_of(part, text));
            let test = TEST_MACROS.contains(&part("declarator"));
            let name = match signature.kind() {
                _ if test => identifiers(part("parameters")).collect::<Vec<_>>().join("."),
                "operator_cast" => format!("operator {}", part("type")),
                _ => without_templates(part("declarator")).replace("::", "."),
            };
            Role::Function { name, body, test }
        }
        ("class_specifier" | "struct_specifier", Some(_)) => {
            let name = field("name").map(|name| without_templates(text_of(name, text)));
            Role::Scope { name, test: false }
        }
        ("preproc_include" | "using_declaration", _) => Role::Import,
        _ => Role::Other,
    }
}

fn without_templates(name: &str) -> String {
    let (qualifier, operator) = name.split_at(name.find("operator").unwrap_or(name.len()));
    let mut depth = 0;
    let outside = |&c: &char| {
        depth += i32::from(c == '<') - i32::from(c == '>');
        depth == 0 && c != '>'
    };
    qualifier.chars().filter(outside).chain(operator.chars()).collect()
}
