//! The syntax and idioms of Go.

use tree_sitter::Node;

use crate::code::tree::text_of;
use crate::code::{Ecosystem, Idioms, Language, Role, identifiers};

pub const GO: Language = Language {
    name: "go",
    ecosystem: Ecosystem { name: "go", is_compiled: true },
    stub: "panic(\"not implemented\")",
    truths: ["false", "true"],
    switch: Some(&super::switch::SWITCH),
    extensions: &["go"],
    grammar: || tree_sitter_go::LANGUAGE.into(),
    is_test_name: |name| name.ends_with("_test.go"),
    role,
    idioms: &IDIOMS,
    checks: &["panic(", "errors.New(", "fmt.Errorf(", "err != nil"],
    swallows: &["recover()", "_ = err"],
    escapes: &["os.Exit", "Goexit", "testing."],
    ..crate::languages::c::syntax::C
};

const IDIOMS: Idioms = Idioms {
    neighbours: &[
        &["Floor", "Ceil", "Round"],
        &["Min", "Max"],
        &["HasPrefix", "HasSuffix"],
        &["TrimPrefix", "TrimSuffix"],
        &["TrimLeft", "TrimRight"],
        &["Index", "LastIndex"],
        &["ToUpper", "ToLower"],
    ],
    wrappers: &["len($)", "math.Abs($)", "strings.TrimSpace($)", "strings.ToLower($)"],
    guards: &["$ != nil", "len($) > 0"],
    conditional: "if $ {",
    terminator: "",
    ..crate::languages::c::syntax::IDIOMS
};

fn role<'tree>(node: Node<'tree>, text: &str) -> Role<'tree> {
    let field = |name| node.child_by_field_name(name);
    match (node.kind(), field("name"), field("body")) {
        ("function_declaration" | "method_declaration", Some(name), Some(body)) => {
            let receiver = field("receiver").and_then(|list| list.named_child(0)?.child_by_field_name("type"));
            let owner = receiver.and_then(|owner| identifiers(text_of(owner, text)).next());
            let name = owner.into_iter().chain([text_of(name, text)]).collect::<Vec<_>>().join(".");
            Role::Function { name, body, test: false }
        }
        ("var_spec", Some(name), _) => {
            let value =
                field("value").and_then(|values| values.named_child(0)).filter(|value| value.kind() == "func_literal");
            let body = value.and_then(|value| value.child_by_field_name("body"));
            body.map_or(Role::Other, |body| Role::Function { name: text_of(name, text).into(), body, test: false })
        }
        ("import_declaration", ..) => Role::Import,
        _ => Role::Other,
    }
}
