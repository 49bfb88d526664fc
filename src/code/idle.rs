//! What a small edit leaves with nothing to do, such as `+ 0` where one token of `+ 1` was changed.

use std::ops::Range;

use tree_sitter::Node;

use super::language::{Language, code_children, operation, text_of, walk};

/// Words in the kinds of node that bind more tightly than any operator.
const WHOLE: [&str; 9] =
    ["identifier", "call", "invocation", "attribute", "member", "field", "selector", "subscript", "index"];

impl Language {
    /// The function without the first idle operation or brackets that `written` has a part in.
    /// An operation may have converted a type, so the result has to be tested.
    pub fn without_idle(&self, function: &str, written: &[Range<usize>]) -> Option<String> {
        let housed = self.house(function)?;
        let text = &*housed.text;
        let own = housed.own.clone();
        let mut found = None;
        walk(housed.tree.root_node(), |node, _| {
            if let Some((kept, idle)) = idle(node, text)
                && written.iter().any(|new| own.start + new.start < idle.end && idle.start < own.start + new.end)
                && let Some(head) = text.get(own.start..node.start_byte())
                && let Some(tail) = text.get(node.end_byte()..own.end)
            {
                found.get_or_insert([head, text_of(kept, text), tail].concat());
            }
            true
        });
        found
    }
}

/// The part that can stand for the node, and the bytes in which an edit would have made it so.
fn idle<'tree>(node: Node<'tree>, text: &str) -> Option<(Node<'tree>, Range<usize>)> {
    if node.kind() == "parenthesized_expression" {
        // Those of an `if` are no operand.
        operation(node.parent()?, text)?;
        let [inner] = code_children(node)[..] else { return None };
        return WHOLE.iter().any(|word| inner.kind().contains(word)).then(|| (inner, node.byte_range()));
    }
    let (left, sign, right) = operation(node, text)?;
    match (text_of(left, text), sign, text_of(right, text)) {
        (_, "+" | "-", "0") | (_, "*" | "/" | "//" | "**", "1") => Some((left, left.end_byte()..node.end_byte())),
        ("0", "+", _) | ("1", "*", _) => Some((right, node.start_byte()..right.start_byte())),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The new code is between bars.
    fn tidied(path: &str, marked: &str) -> Option<String> {
        let written = marked.find('|').unwrap()..marked.rfind('|').unwrap() - 1;
        Language::of(path).unwrap().without_idle(&marked.replace('|', ""), &[written])
    }

    #[test]
    fn only_what_the_new_code_made_idle_goes() {
        for (code, wanted) in [
            ("a / (len(b) + |0|)", Some("a / (len(b))")),
            ("a / (len(b)||)", Some("a / len(b)")),
            ("a / (b - c||)", None),
            ("|a| / (len(b))", None),
            ("a / (b - c - |0|)", Some("a / (b - c)")),
            ("a[b |*| 1]", Some("a[b]")),
            ("|0| + a", Some("a")),
            ("|0| - a", None),
            ("a + |10|", None),
            ("|b| + 0", None),
        ] {
            let function = |code: &str| format!("def f(a, b, c):\n    return {code}\n");
            assert_eq!(tidied("a.py", &function(code)), wanted.map(function), "{code}");
        }
    }

    #[test]
    fn every_language_has_it_taken_out() {
        for (path, marked, wanted) in [
            ("a.rs", "fn f() -> u8 { a / (b.len()||) }", "fn f() -> u8 { a / b.len() }"),
            ("a.js", "function f() { if (a - |0|) g(); }", "function f() { if (a) g(); }"),
            ("a.js", "function f() { if (|a) g(b * 1|); }", "function f() { if (a) g(b); }"),
            ("a.go", "func f() int { return a * |1| }", "func f() int { return a }"),
            ("A.java", "int f() { return a[b.length - |0|]; }", "int f() { return a[b.length]; }"),
            ("a.c", "int f() { return a / (b->c||); }", "int f() { return a / b->c; }"),
        ] {
            assert_eq!(tidied(path, marked).as_deref(), Some(wanted), "{path}");
        }
    }
}
