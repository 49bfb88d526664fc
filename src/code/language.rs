//! What aprt needs to know of a language, and the questions that it answers with that.

use super::schema::switch::Switch;
use std::sync::LazyLock;

use regex::Regex;
use tree_sitter::{Node, Parser, Point, Tree};

use super::idioms::Idioms;

/// What a node of the syntax tree is to the outline of a file.
pub enum Role<'tree> {
    Function {
        name: String,
        body: Node<'tree>,
        test: bool,
    },
    /// A class, impl block or module. A name qualifies the functions inside.
    Scope {
        name: Option<String>,
        test: bool,
    },
    Import,
    Other,
}

/// Languages whose files use each other's names, such as JavaScript and TypeScript.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Ecosystem {
    pub name: &'static str,
    /// A name that is wrong stops the build, so the compiler tells of every use.
    pub is_compiled: bool,
}

impl Ecosystem {
    pub fn of(path: &str) -> Option<Ecosystem> {
        Some(Language::of(path)?.ecosystem)
    }
}

// Each folder of `languages` submits its own.
inventory::collect!(Language);

pub struct Language {
    /// As a Markdown fence has it.
    pub name: &'static str,
    pub ecosystem: Ecosystem,
    pub extensions: &'static [&'static str],
    pub grammar: fn() -> tree_sitter::Language,
    /// A file has its code between `<script>` tags.
    pub is_embedded: bool,
    /// From a file's name: tests, or a runner's configuration.
    pub is_test_name: fn(&str) -> bool,
    pub role: for<'tree> fn(Node<'tree>, &str) -> Role<'tree>,
    /// What may have to stand before and after a function for it to parse.
    pub homes: &'static [(&'static str, &'static str)],
    /// The keywords that come before the name of every function or class, if there are any.
    pub definers: &'static [&'static str],
    /// Comments and docstrings.
    pub is_prose: fn(Node) -> bool,
    /// Nodes that the grammar lets pass and the language does not.
    pub is_invalid: fn(Node, &str) -> bool,
    /// How a comment or docstring begins.
    pub prose_openers: &'static [&'static str],
    /// A line that ends with this opens a block.
    pub block_opener: char,
    /// The statement that stands for code which is still to be written.
    pub stub: &'static str,
    /// False and true.
    pub truths: [&'static str; 2],
    /// A plain assignment makes a local variable. Elsewhere a bare name may be a field.
    pub assignment_declares: bool,
    /// An object is made by calling its type.
    pub types_are_called: bool,
    /// How many candidates go into one build, if they can.
    pub switch: Option<&'static Switch>,
    pub idioms: &'static Idioms,
    /// Text that makes a check, swallows an error, and ends or skips a test run.
    pub checks: &'static [&'static str],
    pub swallows: &'static [&'static str],
    pub escapes: &'static [&'static str],
    /// Words of the errors that only mistaken code causes, and that no function means to raise.
    pub accidents: &'static [&'static str],
}

impl Language {
    /// For messages.
    pub const KNOWN: &str = "Python, Rust, JavaScript, TypeScript, Go, Java, C and C++";

    pub fn of(path: &str) -> Option<&'static Language> {
        let extension = path.rsplit_once('.').filter(|(stem, _)| !stem.ends_with(".min"))?.1;
        inventory::iter::<Language>.into_iter().find(|language| language.extensions.contains(&extension))
    }

    pub fn is_test_path(&self, path: &str) -> bool {
        path.rsplit('/').next().is_some_and(self.is_test_name) || lies_among_tests(path)
    }

    /// The same for any file, such as a test's data or snapshot.
    pub fn belongs_to_tests(path: &str) -> bool {
        let is_data = || lies_among_tests(path) || path.ends_with(".snap");
        Language::of(path).map_or_else(is_data, |language| language.is_test_path(path))
    }

    /// A file that can tell a runner which tests to leave out.
    pub fn is_test_setting(path: &str) -> bool {
        const STARTS: &str = "Makefile justfile pytest.ini .pytest.ini pytest.toml tox.ini noxfile. setup.cfg pyproject.toml \
            package.json .mocharc jest.config vitest.config";
        let name = path.rsplit('/').next().unwrap_or(path);
        STARTS.split(' ').any(|start| name.starts_with(start))
    }

    /// The names that a text seems to define, found without parsing it.
    pub fn definitions<'a>(&self, text: &'a str) -> impl Iterator<Item = &'a str> {
        let announced = self.definers.iter().flat_map(move |keyword| text.split(keyword).skip(1));
        let any = super::identifiers(if self.definers.is_empty() { text } else { "" });
        announced.filter_map(|rest| super::identifiers(rest).next()).chain(any)
    }

    /// A statement that stands at `indent`, inside the block that `opener` begins.
    pub fn nest(&self, opener: &str, statement: &str, indent: &str) -> String {
        let step = match indent.len() {
            _ if indent.starts_with('\t') => "\t",
            width if width % 4 == 2 => "  ",
            _ => "    ",
        };
        let close = if self.block_opener == '{' { format!("\n{indent}}}") } else { String::new() };
        format!("{opener}\n{indent}{step}{}{close}", statement.replace('\n', &format!("\n{step}")))
    }

    pub fn parse(&self, text: &str) -> Option<Tree> {
        let mut parser = Parser::new();
        parser.set_language(&(self.grammar)()).ok()?;
        if self.is_embedded {
            parser.set_included_ranges(&scripts(text)).ok()?;
        }
        parser.parse(text, None)
    }
}

fn lies_among_tests(path: &str) -> bool {
    let mut folders = path.rsplit('/').skip(1);
    folders.any(|folder| matches!(folder, "test" | "tests" | "testdata" | "__tests__" | "__mocks__" | "unittests"))
}

/// None in a function's own text, which is then parsed whole.
fn scripts(text: &str) -> Vec<tree_sitter::Range> {
    static SCRIPT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(?ms)^<script\b(?:[^>"]|"[^"]*")*>(.*?)</script>"#).expect("a valid pattern"));
    let point = |at: usize| Point::new(text[..at].matches('\n').count(), at - super::line_around(text, at).start);
    let range = |code: regex::Match| tree_sitter::Range {
        start_byte: code.start(),
        end_byte: code.end(),
        start_point: point(code.start()),
        end_point: point(code.end()),
    };
    SCRIPT.captures_iter(text).filter_map(|found| found.get(1)).map(range).collect()
}

/// Whether a line says that code is still to be written there.
pub fn is_stub(line: &str) -> bool {
    let line = line.to_lowercase().replace([' ', '_'], "");
    let fails = ["raise", "throw", "panic", "trap", "abort", "assert", "error"].iter().any(|word| line.contains(word));
    let says_so = ["notimplemented", "notyetimplemented", "unimplemented", "todo", "unsupportedoperationexception()"];
    line.contains("todo!(")
        || line.contains("unimplemented!(")
        || fails && says_so.iter().any(|words| line.contains(words))
}

pub fn text_of<'a>(node: Node, text: &'a str) -> &'a str {
    text.get(node.byte_range()).unwrap_or_default()
}

pub fn children(node: Node) -> Vec<Node> {
    node.named_children(&mut node.walk()).collect()
}

/// Without the comments.
pub fn code_children(node: Node) -> Vec<Node> {
    children(node).into_iter().filter(|child| !child.is_extra()).collect()
}

/// The two sides of a binary operation, and its sign.
pub(super) fn operation<'a, 'tree>(node: Node<'tree>, text: &'a str) -> Option<(Node<'tree>, &'a str, Node<'tree>)> {
    let sign = node.child_by_field_name("operator").or(node.child_by_field_name("operators"))?;
    let [left, right] = code_children(node)[..] else { return None };
    Some((left, text_of(sign, text), right))
}

/// Visits nodes in order, and enters those for which `visit` says so. It does not recurse, so
/// any depth of nesting is safe.
pub fn walk<'tree>(root: Node<'tree>, mut visit: impl FnMut(Node<'tree>, usize) -> bool) {
    let mut cursor = root.walk();
    let mut depth = 0;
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
