//! The calls and the parameters of one function.

use std::ops::Range;

use tree_sitter::Node;

use super::language::{Language, code_children, text_of, walk};
use super::text::identifiers;

/// In bytes of the function's text.
pub struct Call {
    pub bytes: Range<usize>,
    /// Without its receiver or its module.
    pub name: String,
    pub arguments: Vec<String>,
}

impl Language {
    pub fn calls(&self, function: &str) -> Vec<Call> {
        let Some(housed) = self.house(function) else { return Vec::new() };
        let call = |node: Node| {
            let arguments = code_children(node.child_by_field_name("arguments")?);
            let callee = node.child_by_field_name("function").or(node.child_by_field_name("name"))?;
            let start =
                node.start_byte().checked_sub(housed.own.start).filter(|_| node.end_byte() <= housed.own.end)?;
            Some(Call {
                bytes: start..start + node.byte_range().len(),
                name: identifiers(text_of(callee, &housed.text)).last()?.into(),
                arguments: arguments.into_iter().map(|argument| text_of(argument, &housed.text).into()).collect(),
            })
        };
        let mut calls = Vec::new();
        walk(housed.tree.root_node(), |node, _| {
            calls.extend(call(node));
            true
        });
        calls
    }

    /// Each with its name and its whole declaration. The receiver is none.
    pub fn parameters(&self, function: &str) -> Vec<(String, String)> {
        let Some(housed) = self.house(function) else { return Vec::new() };
        let mut list = None;
        walk(housed.tree.root_node(), |node, _| {
            list = list.or(node.child_by_field_name("parameters"));
            list.is_none()
        });
        let parameter = |node: Node| {
            let named =
                ["name", "pattern", "declarator", "left"].iter().find_map(|field| node.child_by_field_name(field));
            let name = identifiers(text_of(named.unwrap_or(node), &housed.text)).find(|word| *word != "mut")?;
            (!["self", "cls"].contains(&name)).then(|| (name.into(), text_of(node, &housed.text).into()))
        };
        list.into_iter().flat_map(code_children).filter_map(parameter).collect()
    }

    /// The function with a body that only returns this.
    pub fn returning(&self, function: &str, value: &str) -> Option<String> {
        let syntax = self.syntax(function);
        let (head, body) = function.split_at(syntax.name.map(|_| syntax.body)?);
        let indent = &body[..super::indent_of(body)];
        let close = if self.block_opener == '{' { &body[body.rfind('}')?..] } else { "" };
        Some(format!("{head}{indent}return {value}{}\n{close}", self.idioms.terminator))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_language_has_its_calls_and_parameters_found_and_its_body_replaced() {
        for (path, text) in [
            ("a.py", "def f(self, a, b: int = 1):\n    return m.g(a, 2)\n"),
            ("a.rs", "fn f(&self, mut a: u8, b: u8) -> u8 {\n    m.g(a, 2)\n}\n"),
            ("a.js", "function f(a, b = 1) {\n  return m.g(a, 2);\n}\n"),
            ("a.go", "func (s S) f(a int, b int) int {\n\treturn m.g(a, 2)\n}\n"),
            ("A.java", "int f(int a, int b) {\n  return m.g(a, 2);\n}\n"),
            ("a.c", "int f(int a, char *b) { return m.g(a, 2); }\n"),
        ] {
            let language = Language::of(path).unwrap();
            let [Call { bytes, name, arguments }] = &language.calls(text)[..] else { panic!("{path}") };
            assert_eq!((&text[bytes.clone()], &**name, arguments.join(" ")), ("m.g(a, 2)", "g", "a 2".into()));
            assert_eq!(
                Vec::from_iter(language.parameters(text).into_iter().map(|(name, _)| name)),
                ["a", "b"],
                "{path}"
            );
            let other = language.returning(text, "a + 1").unwrap();
            assert!(
                other.contains("return a + 1") && !other.contains("m.g") && language.syntax(&other).errors == 0,
                "{other}"
            );
        }
    }
}
