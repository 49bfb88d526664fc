//! Tells another spelling of a function from another function.

use std::collections::HashMap;
use std::sync::LazyLock;

use parking_lot::Mutex;
use regex::Regex;
use tree_sitter::Node;

use super::language::{Language, text_of, walk};
use super::parts::is_block;

/// The fields of a node in which a name is given a value, in all the grammars.
const BINDING_FIELDS: [&str; 4] = ["left", "name", "declarator", "pattern"];
/// Words in the kinds of such nodes.
const BINDERS: [&str; 5] = ["declarat", "for_", "range_clause", "var_spec", "let_"];
const GROUPS: [&str; 4] = ["pattern_list", "tuple_pattern", "expression_list", "array_pattern"];

impl Language {
    /// The same for functions that differ only in layout, in the names of their local variables, or in the
    /// language's synonyms. It is a guess that saves a test run, and must not decide whether a patch is right.
    pub fn meaning(&self, function: &str) -> String {
        let Some(housed) = self.house(function) else { return function.into() };
        let body = self.sole_function(&housed).map_or(0, |(_, body)| body.start_byte());
        let mut names = HashMap::<&str, String>::new();
        let mut meaning = String::new();
        walk(housed.tree.root_node(), |node, depth| {
            if (self.is_prose)(node) {
                return false;
            }
            if node.is_named() && node.parent().is_some_and(is_block) {
                meaning += &format!("\n{depth} ");
            }
            let text = text_of(node, &housed.text);
            if node.kind() == "identifier" && !is_member(node) {
                let is_local = node.start_byte() >= body && is_bound(node);
                let name = if is_local { format!("local{}", names.len()) } else { text.into() };
                meaning += &format!("{} ", names.entry(text).or_insert(name));
            } else if node.child_count() == 0 || node.kind().contains("string") {
                let in_single_quotes = text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\''));
                meaning += &in_single_quotes.map_or(format!("{text} "), |inside| format!("\"{inside}\" "));
                return false;
            }
            true
        });
        static COMPILED: LazyLock<Mutex<HashMap<&str, Regex>>> = LazyLock::new(Mutex::default);
        let mut compiled = COMPILED.lock();
        self.idioms.synonyms.iter().fold(meaning, |meaning, (pattern, usual)| {
            let pattern = compiled.entry(pattern).or_insert_with(|| Regex::new(pattern).expect("a valid pattern"));
            pattern.replace_all(&meaning, *usual).into()
        })
    }
}

/// An attribute, or the keyword of an argument.
fn is_member(name: Node) -> bool {
    let is_after_a_dot = name.prev_sibling().is_some_and(|before| before.kind() == ".");
    is_after_a_dot || name.prev_sibling().is_none() && name.parent().is_some_and(|it| it.kind() == "keyword_argument")
}

fn is_bound(name: Node) -> bool {
    let target = name.parent().filter(|parent| GROUPS.contains(&parent.kind())).unwrap_or(name);
    target.parent().is_some_and(|parent| {
        // Only Python has a plain `assignment`. Elsewhere one may be to a field or a global.
        (parent.kind() == "assignment" || BINDERS.iter().any(|part| parent.kind().contains(part)))
            && BINDING_FIELDS.iter().any(|field| parent.child_by_field_name(field) == Some(target))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_same(path: &str, code: &str, old: &str, new: &str) -> bool {
        let language = Language::of(path).unwrap();
        assert!(code.contains(old));
        language.meaning(code) == language.meaning(&code.replace(old, new))
    }

    #[test]
    fn local_names_and_synonyms_mean_nothing() {
        let python = "def f(xs):\n    n = 0\n    for idx, y in enumerate(xs):\n        if idx % 2 != 0:\n            n += y\n    return n\n";
        assert!(is_same("a.py", python, "idx", "id") && is_same("a.py", python, "!= 0", "== 1"));
        for (old, new) in
            [("!= 0", "== 0"), ("+= y", "+= idx"), ("    return", "        return"), ("(xs):\n  ", "(ys):\n  ")]
        {
            assert!(!is_same("a.py", python, old, new), "{new}");
        }
        let java = "int f(int[] xs) {\n  int n = 0;\n  for (int idx = 0; idx < 9; idx++) n += xs[idx] % 2 != 0 ? 1 : 0;\n  return n;\n}\n";
        assert!(is_same("A.java", java, "idx", "k") && is_same("A.java", java, "idx++", "++idx"));
        assert!(!is_same("A.java", "void clear() {\n  count = 0;\n}\n", "count", "size"));
        // The remainder of a negative number is negative.
        assert!(!is_same("A.java", java, "!= 0", "== 1"));
    }
}
