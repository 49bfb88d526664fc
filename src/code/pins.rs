//! The comparisons by which code picks out particular values, and how each could let more through.

use std::ops::Range;

use tree_sitter::Node;

use super::file::File;
use super::language::{children, code_children, operation, text_of, walk};
use super::parts::condition;
use super::syntax::is_number;
use super::text::identifiers;

/// Methods that compare their receiver with their argument.
const COMPARERS: [&str; 7] = ["startswith", "endswith", "startsWith", "endsWith", "starts_with", "ends_with", "equals"];
/// A condition on the system, or on a type's name, is about no particular value.
const GENERAL: [&str; 10] =
    ["platform", "os", "system", "arch", "byteorder", "implementation", "version_info", "GOOS", "GOARCH", "typeof"];

pub struct Pin {
    pub bytes: Range<usize>,
    /// For an exact length, the bounds that could stand in its place.
    pub wider: Vec<String>,
}

impl File {
    /// Those without which a condition cannot hold.
    pub fn pins(&self) -> Vec<Pin> {
        let (Some(tree), text, mut found) = (self.language.parse(&self.text), &*self.text, Vec::new()) else {
            return Vec::new();
        };
        walk(tree.root_node(), |node, _| {
            let Some(whole) = condition(node, text) else { return true };
            let mut pending = vec![whole];
            while let Some(part) = pending.pop() {
                match operation(part, text) {
                    Some((left, "and" | "&&", right)) => pending.extend([right, left]),
                    _ if part.kind() == "parenthesized_expression" => pending.extend(code_children(part)),
                    _ if part == whole && is_later_case(node) => {}
                    _ => found.extend(self.pin(part, text_of(node, text))),
                }
            }
            true
        });
        found
    }

    /// `branching` is the text of the whole `if`.
    fn pin(&self, node: Node, branching: &str) -> Option<Pin> {
        let text = &*self.text;
        let mut wider = Vec::new();
        // A key that is looked up next, or a suffix that is cut off, is only being guarded.
        let is_sought = |node: Node| is_particular(node, text) && branching.matches(text_of(node, text)).count() == 1;
        let is_pin = match operation(node, text) {
            Some((left, "==" | "===", right)) if is_length(text_of(left, text)) => {
                wider.extend([">=", "<="].map(|sign| [text_of(left, text), sign, text_of(right, text)].join(" ")));
                let is_beside_a_limit =
                    operation(right, text).is_some() && !text_of(right, text).contains(char::is_lowercase);
                is_beside_a_limit || is_particular(right, text)
            }
            Some((left, "==" | "===", right)) => is_particular(left, text) || is_particular(right, text),
            Some((left, "in", right)) => is_sought(left) || is_particular(right, text),
            _ => node.child_by_field_name("arguments").is_some_and(|arguments| {
                let callee = &text[node.start_byte()..arguments.start_byte()];
                COMPARERS.iter().any(|name| callee.ends_with(name))
                    && code_children(arguments).into_iter().any(is_sought)
            }),
        };
        let is_general = identifiers(text_of(node, text)).any(|word| GENERAL.contains(&word));
        (is_pin && !is_general).then(|| Pin { bytes: node.byte_range(), wider })
    }
}

/// The last case of a dispatch could always do without its condition, as far as tests of the known cases can tell.
fn is_later_case(branching: Node) -> bool {
    branching.kind() == "elif_clause"
        || branching.parent().is_some_and(|parent| ["else_clause", "if_statement"].contains(&parent.kind()))
}

fn is_length(code: &str) -> bool {
    ["len(", "strlen("].iter().any(|start| code.starts_with(start)) && code.ends_with(')')
        || [".length", ".length()", ".len()", ".size()"].iter().any(|end| code.ends_with(end))
}

/// A constant that is written out. Empty text and numbers up to 2 mark real edge cases, and do not count.
fn is_particular(node: Node, text: &str) -> bool {
    let (mut is_telling, mut varies) = (false, false);
    walk(node, |node, _| {
        let kind = node.kind();
        let own = text_of(node, text);
        if kind.contains("string") || kind.starts_with("char") {
            is_telling |= own != r"'\0'" && own.split_once(['"', '\'']).is_some_and(|(_, rest)| rest.len() > 1);
            varies |=
                children(node).iter().any(|part| ["interpolation", "template_substitution"].contains(&part.kind()));
            return false;
        }
        let digits = own.trim_start_matches("0x").split(|letter: char| !letter.is_ascii_digit()).next();
        is_telling |= is_number(kind) && !matches!(digits, Some("0" | "1" | "2"));
        varies |= kind.ends_with("identifier") && own.contains(char::is_lowercase);
        true
    });
    is_telling && !varies
}

#[cfg(test)]
mod tests {
    use super::*;

    fn pins(path: &str, text: &str) -> Vec<String> {
        let file = File::new(path, text.into()).unwrap();
        let sound = |pin: Pin| {
            for wider in &pin.wider {
                let text = [&text[..pin.bytes.start], wider, &text[pin.bytes.end..]].concat();
                assert!(!file.language.parse(&text).unwrap().root_node().has_error(), "{text}");
            }
            text[pin.bytes].to_string()
        };
        file.pins().into_iter().map(sound).collect()
    }

    #[test]
    fn a_particular_value_is_a_pin_and_an_edge_case_a_guard_or_an_exception_is_none() {
        let cases: [(&str, &[&str]); 14] = [
            ("a and (b == 'x' and  # Why.\n  c[1:] == ['*'])", &["b == 'x'", "c[1:] == ['*']"]),
            ("len(a) == MOST + 1", &["len(a) == MOST + 1"]),
            ("a in (7, 9)", &["a in (7, 9)"]),
            ("'x' in a", &["'x' in a"]),
            ("a.startswith('x')", &["a.startswith('x')"]),
            ("a == 0 and b == '' and len(c) == 2", &[]),
            ("a == b['x'] and a == READY and a == f'{b}x'", &[]),
            ("'x' in a and a['x']", &[]),
            ("a != 'x' and b not in (7, 9)", &[]),
            ("a or b == 'x'", &[]),
            ("not a == 'x'", &[]),
            ("a == MOST - 1", &[]),
            ("a.endswith('/') and a.rstrip('/')", &[]),
            ("sys.platform == 'linux'", &[]),
        ];
        for (condition, wanted) in cases {
            assert_eq!(pins("a.py", &format!("if ({condition}):\n    f()\n")), wanted, "{condition}");
        }
    }

    #[test]
    fn a_later_case_a_type_and_a_zero_are_no_pins_and_only_a_length_has_bounds() {
        assert!(pins("a.py", "if a:\n    f()\nelif b == 'x':\n    g()\n").is_empty());
        assert!(pins("a.js", "if (typeof a === 'string') f(); else if (b === 'x') g();").is_empty());
        assert!(pins("a.c", "void f() { if (a == 0u && b == 0x0 && c == '\\0') g(); }").is_empty());
        let file = File::new("a.py", "if a[len(a) - 1] == '/' and len(b) == 7: f()\n".into()).unwrap();
        assert_eq!(Vec::from_iter(file.pins().into_iter().flat_map(|pin| pin.wider)), ["len(b) >= 7", "len(b) <= 7"]);
    }

    #[test]
    fn every_language_has_its_pins_found() {
        let files = [
            ("a.rs", "fn f() { if a && b.len() == 7 { g() } }", "b.len() == 7"),
            ("a.js", "function f() { if (a && b === 'x') g() }", "b === 'x'"),
            ("a.go", "package a\nfunc f() { if a && b == \"x\" { g() } }\n", "b == \"x\""),
            ("A.java", "class A { void f() { if (a && b.equals(\"x\")) g(); } }", "b.equals(\"x\")"),
            ("a.c", "void f() { if (a && b == 'x') g(); }", "b == 'x'"),
            ("a.cpp", "void f() { if (a && b.size() == 7) g(); }", "b.size() == 7"),
        ];
        for (path, text, wanted) in files {
            assert_eq!(pins(path, text), [wanted], "{path}");
        }
    }
}
