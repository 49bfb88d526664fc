//! What one function's text says when it is parsed by itself.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use tree_sitter::{Node, Tree};

use super::language::{Language, Role, children, text_of, walk};
use super::line_around;

#[derive(Clone, Default)]
pub struct Syntax {
    /// The same for texts that differ only in layout, quotes and comments.
    pub fingerprint: u64,
    pub errors: usize,
    /// The function's name, if the text is one function and nothing else.
    pub name: Option<String>,
    /// The start of the first line of code after the signature and the docstring.
    pub body: usize,
    pub prose: Vec<Range<usize>>,
    /// The text of every string and number.
    pub literals: Vec<String>,
}

/// A function's text inside whatever it needs around it to parse, such as a class.
pub(super) struct Housed {
    pub tree: Tree,
    pub text: String,
    /// Where the function's own text lies.
    pub own: Range<usize>,
}

pub(super) fn is_number(kind: &str) -> bool {
    ["integer", "float", "number", "int_literal", "decimal_"].iter().any(|start| kind.starts_with(start))
        && !kind.ends_with("_type")
}

fn is_string_content(kind: &str) -> bool {
    kind == "string_fragment" || kind.contains("string") && kind.ends_with("_content")
}

impl Language {
    /// In the first of the language's homes that fits it.
    pub(super) fn house(&self, function: &str) -> Option<Housed> {
        let mut tries = self.homes.iter().filter_map(|(before, after)| {
            let text = [before, function, after].concat();
            Some(Housed { tree: self.parse(&text)?, own: before.len()..before.len() + function.len(), text })
        });
        let fits = |housed: &Housed| !housed.tree.root_node().has_error() && self.sole_function(housed).is_some();
        let first = tries.next()?;
        Some(if self.homes.len() == 1 || fits(&first) { first } else { tries.find(fits).unwrap_or(first) })
    }

    /// The name and body of the function that holds all the code of the text's lines.
    pub(super) fn sole_function<'tree>(&self, housed: &'tree Housed) -> Option<(String, Node<'tree>)> {
        let mut functions = Vec::new();
        let mut rows = Vec::new();
        walk(housed.tree.root_node(), |node, _| {
            if let Role::Function { name, body, .. } = (self.role)(node, &housed.text) {
                functions.push((name, body, node.start_position().row..=node.end_position().row));
                return false;
            }
            let is_code = !(self.is_prose)(node);
            if is_code && node.child_count() == 0 && housed.own.contains(&node.start_byte()) {
                rows.push(node.start_position().row);
            }
            is_code
        });
        let (name, body, span) = functions.pop().filter(|_| functions.is_empty())?;
        rows.iter().all(|row| span.contains(row)).then_some((name, body))
    }

    pub fn syntax(&self, function: &str) -> Syntax {
        let Some(housed) = self.house(function) else { return Syntax { errors: 1, ..Syntax::default() } };
        let mut syntax = Syntax::default();
        let mut hasher = DefaultHasher::new();
        let text = &*housed.text;
        let own = |at: usize| at.clamp(housed.own.start, housed.own.end) - housed.own.start;
        walk(housed.tree.root_node(), |node, depth| {
            if (self.is_prose)(node) {
                syntax.prose.push(own(node.start_byte())..own(node.end_byte()));
                return false;
            }
            syntax.errors += usize::from(node.is_error() || node.is_missing() || (self.is_invalid)(node, text));
            let kind = node.kind();
            if !matches!(kind, "string_end" | "\"" | "'") {
                (node.kind_id(), depth).hash(&mut hasher);
            }
            if is_string_content(kind) || is_number(kind) && node.is_named() {
                syntax.literals.push(text_of(node, text).into());
            }
            if node.child_count() == 0 || is_string_content(kind) {
                let quote = matches!(kind, "string_start" | "string_end" | "\"" | "'");
                text_of(node, text).trim_end_matches(|c| quote && matches!(c, '"' | '\'')).hash(&mut hasher);
            }
            true
        });
        syntax.fingerprint = hasher.finish();

        if let Some((name, body)) = self.sole_function(&housed) {
            // An arrow function's body may be a bare expression.
            let is_block =
                body.kind().contains("block") || ["compound_statement", "constructor_body"].contains(&body.kind());
            let first = children(body).into_iter().find(|node| !(self.is_prose)(*node));
            let first =
                own(if is_block { first.map_or(body.end_byte(), |node| node.start_byte()) } else { body.start_byte() });
            let line = line_around(function, first).start;
            syntax.body = if function[line..first].trim().is_empty() { line } else { first };
            syntax.name = Some(name);
        }
        syntax
    }
}
