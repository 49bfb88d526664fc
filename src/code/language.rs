//! What aprt needs to know of a language, and the questions that it answers with that.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

use tree_sitter::{Node, Parser, Tree};

use super::{python, rust};

/// What a node of the syntax tree is to the outline of a file.
pub enum Role<'tree> {
    Function {
        name: Node<'tree>,
        body: Node<'tree>,
        test: bool,
    },
    /// A class, impl block or module. A name qualifies the functions inside.
    Scope {
        name: Option<Node<'tree>>,
        test: bool,
    },
    Import,
    Other,
}

pub struct Language {
    /// As a Markdown fence has it.
    pub name: &'static str,
    pub extensions: &'static [&'static str],
    pub grammar: fn() -> tree_sitter::Language,
    /// From a file's name: tests, or a runner's configuration.
    pub is_test_name: fn(&str) -> bool,
    pub role: for<'tree> fn(Node<'tree>, &str) -> Role<'tree>,
    /// The keywords that come before the name of a function or class.
    pub definers: &'static [&'static str],
    /// Comments and docstrings.
    pub is_prose: fn(Node) -> bool,
    /// Nodes that the grammar lets pass and the language does not.
    pub is_invalid: fn(Node, &str) -> bool,
    /// How a comment or docstring begins.
    pub prose_openers: &'static [&'static str],
    /// A line that ends with this opens a block.
    pub block_opener: char,
    /// Text that makes a check, swallows an error, and ends or skips a test run.
    pub checks: &'static [&'static str],
    pub swallows: &'static [&'static str],
    pub escapes: &'static [&'static str],
}

/// One function's text, parsed by itself.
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

impl Language {
    pub fn of(path: &str) -> Option<&'static Language> {
        let extension = path.rsplit_once('.')?.1;
        [&python::PYTHON, &rust::RUST].into_iter().find(|language| language.extensions.contains(&extension))
    }

    pub fn is_test_path(&self, path: &str) -> bool {
        let mut parts = path.rsplit('/');
        parts.next().is_some_and(self.is_test_name)
            || parts.any(|folder| matches!(folder, "test" | "tests" | "testdata"))
    }

    /// The names that a text seems to define, found without parsing it.
    pub fn definitions<'a>(&self, text: &'a str) -> impl Iterator<Item = &'a str> {
        self.definers
            .iter()
            .flat_map(move |keyword| text.split(keyword).skip(1))
            .filter_map(|rest| super::identifiers(rest).next())
    }

    pub(super) fn parse(&self, text: &str) -> Option<Tree> {
        let mut parser = Parser::new();
        parser.set_language(&(self.grammar)()).ok()?;
        parser.parse(text, None)
    }

    pub fn syntax(&self, text: &str) -> Syntax {
        let mut syntax =
            Syntax { fingerprint: 0, errors: 0, name: None, body: 0, prose: Vec::new(), literals: Vec::new() };
        let Some(tree) = self.parse(text) else { return Syntax { errors: 1, ..syntax } };
        let mut hasher = DefaultHasher::new();
        walk(tree.root_node(), |node, depth| {
            if (self.is_prose)(node) {
                syntax.prose.push(node.byte_range());
                return false;
            }
            syntax.errors += usize::from(node.is_error() || node.is_missing() || (self.is_invalid)(node, text));
            (node.kind_id(), depth).hash(&mut hasher);
            let kind = node.kind();
            if kind == "string_content" || ["integer", "float"].iter().any(|number| kind.starts_with(number)) {
                syntax.literals.push(text_of(node, text).into());
            }
            if node.child_count() == 0 || kind == "string_content" {
                let quote = matches!(kind, "string_start" | "string_end");
                text_of(node, text).trim_end_matches(|c| quote && matches!(c, '"' | '\'')).hash(&mut hasher);
            }
            true
        });
        syntax.fingerprint = hasher.finish();

        let top: Vec<Node> = children(tree.root_node()).into_iter().filter(|node| !(self.is_prose)(*node)).collect();
        if let [only] = top[..]
            && let Role::Function { name, body, .. } = (self.role)(only, text)
        {
            syntax.name = Some(text_of(name, text).into());
            let first = children(body)
                .into_iter()
                .find(|node| !(self.is_prose)(*node))
                .map_or(body.end_byte(), |node| node.start_byte());
            let line = super::line_around(text, first).start;
            syntax.body = if text[line..first].trim().is_empty() { line } else { first };
        }
        syntax
    }
}

pub fn text_of<'a>(node: Node, text: &'a str) -> &'a str {
    text.get(node.byte_range()).unwrap_or_default()
}

pub fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

/// Visits nodes in order, and enters those for which `visit` says so. It does not recurse, so
/// any depth of nesting is safe.
pub fn walk<'tree>(root: Node<'tree>, mut visit: impl FnMut(Node<'tree>, usize) -> bool) {
    let (mut cursor, mut depth) = (root.walk(), 0);
    loop {
        if visit(cursor.node(), depth) && cursor.goto_first_child() {
            depth += 1;
            continue;
        }
        while !cursor.goto_next_sibling() {
            if !cursor.goto_parent() {
                return;
            }
            depth -= 1;
        }
    }
}
