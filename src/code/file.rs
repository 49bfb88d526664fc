//! The outline of a source file.

use super::function::Function;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::OnceLock;

use super::docs::{self, Docs};
use super::language::{Language, Role, text_of, walk};
use super::names::{Class, Names, Parsed};
use super::region::Region;
use super::{identifiers, indent_of, line_around};

#[derive(Default)]
struct Outline {
    functions: Vec<Function>,
    /// The line after each, since counting a long one's takes time.
    ends: Vec<u32>,
    /// For each function, the first lines of the scopes around it.
    headers: Vec<String>,
    docs: Vec<Docs>,
    imports: Vec<String>,
    /// The lines of test modules and classes.
    tests: Vec<Range<u32>>,
}

/// Parsed when first asked about.
pub struct File {
    pub path: String,
    pub text: String,
    pub language: &'static Language,
    /// The test command runs it directly, so its top level and its checks are test code.
    pub script: bool,
    outline: OnceLock<Outline>,
    mentions: OnceLock<HashMap<String, usize>>,
    names: OnceLock<Names>,
    /// The byte at which each line starts.
    starts: OnceLock<Vec<usize>>,
}

impl File {
    pub fn new(path: &str, text: String) -> Option<Self> {
        let language = Language::of(path)?;
        let (outline, mentions, names, starts) = Default::default();
        Some(File { path: path.into(), text, language, script: false, outline, mentions, names, starts })
    }

    pub fn names(&self) -> &Names {
        self.names.get_or_init(|| {
            Names::of(&Parsed {
                language: self.language,
                text: &self.text,
                start_of: &|line| self.start_of(line),
                function_at: &|line| self.function_at(line),
            })
        })
    }

    fn starts(&self) -> &[usize] {
        self.starts.get_or_init(|| [0].into_iter().chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect())
    }

    /// The byte at which a line starts, or else the end of the text.
    pub fn start_of(&self, line: u32) -> usize {
        self.starts().get(line.saturating_sub(1) as usize).copied().unwrap_or(self.text.len())
    }

    pub fn line_of(&self, byte: usize) -> u32 {
        self.starts().partition_point(|&start| start <= byte) as u32
    }

    /// With its line break, and empty if there is no such line.
    pub fn line(&self, line: u32) -> &str {
        &self.text[self.start_of(line)..self.start_of(line.saturating_add(1))]
    }

    /// The whole lines that hold these bytes.
    pub fn lines_around(&self, bytes: &Range<usize>) -> Range<usize> {
        let last = self.line_of(bytes.end.saturating_sub(1).max(bytes.start));
        self.start_of(self.line_of(bytes.start))..self.start_of(last + 1)
    }

    /// Whether the line is the tests', even in a file of code.
    pub fn is_test_line(&self, line: u32) -> bool {
        self.is_test() || self.code_at(line).is_some_and(|code| code.test)
    }

    pub fn is_test(&self) -> bool {
        let is_test_program =
            || self.path.rsplit('/').next().is_some_and(|name| name.contains("test.")) && self.text.contains(" main(");
        self.language.is_test_path(&self.path) || is_test_program()
    }

    pub fn functions(&self) -> &[Function] {
        &self.outline().functions
    }

    pub fn function_at(&self, line: u32) -> Option<&Function> {
        let later = self.outline().ends.partition_point(|&end| end <= line);
        self.functions().get(later).filter(|function| function.line <= line)
    }

    /// The function at a line. Outside one, as at a syntax error or a constant, the lines around
    /// it that belong to no function.
    pub fn code_at(&self, line: u32) -> Option<Region> {
        if let Some(function) = self.function_at(line) {
            return Some(function.region());
        }
        let lines: Vec<&str> = self.text.split_inclusive('\n').collect();
        lines.get(line.checked_sub(1)? as usize)?;
        let in_tests = |line: &u32| self.outline().tests.iter().any(|tests| tests.contains(line));
        let test = in_tests(&line);
        let outside = |line: &u32| {
            (1..=lines.len() as u32).contains(line) && self.function_at(*line).is_none() && in_tests(line) == test
        };
        let first = (line.saturating_sub(12)..line).rev().take_while(outside).last().unwrap_or(line);
        let last = (line..line + 8).take_while(outside).last().unwrap_or(line);
        let text = lines[first as usize - 1..last as usize].concat();
        let test = test || self.script || self.is_test();
        Some(Region { file: self.path.clone(), line: first, text, test, function: None })
    }

    fn index_of(&self, function: &Function) -> Option<usize> {
        self.functions().iter().position(|other| other.line == function.line)
    }

    pub fn docs(&self, function: &Function) -> Docs {
        self.index_of(function).map(|index| self.outline().docs[index].clone()).unwrap_or_default()
    }

    /// The first lines of the scopes around one of its functions.
    pub(super) fn headers(&self, function: &Function) -> Option<&str> {
        self.index_of(function).map(|index| &*self.outline().headers[index])
    }

    pub(super) fn imports(&self) -> &[String] {
        &self.outline().imports
    }

    /// How often a name stands in the file, outside its comments and docstrings.
    pub(super) fn mentions(&self, name: &str) -> usize {
        let counts = self.mentions.get_or_init(|| {
            let mut counts = HashMap::new();
            let code = self.names().lexemes.iter().filter(|lexeme| lexeme.class != Class::Prose);
            code.flat_map(|lexeme| identifiers(&self.text[lexeme.range.clone()]))
                .for_each(|word| *counts.entry(word.to_owned()).or_default() += 1);
            counts
        });
        counts.get(name).copied().unwrap_or(0)
    }

    fn outline(&self) -> &Outline {
        self.outline.get_or_init(|| {
            let text = &self.text;
            let mut outline = Outline::default();
            let Some(tree) = self.language.parse(text) else { return outline };
            struct Scope<'a> {
                depth: usize,
                name: Option<String>,
                header: &'a str,
                doc: String,
                test: bool,
            }
            let mut scopes: Vec<Scope> = Vec::new();
            let module = docs::of_module(self.language, tree.root_node(), text);
            walk(tree.root_node(), |node, depth| {
                scopes.truncate(scopes.partition_point(|scope| scope.depth < depth));
                let first_line = || line_around(text, node.start_byte());
                match (self.language.role)(node, text) {
                    Role::Function { name, test, body } => {
                        let end = (line_around(text, node.end_byte().saturating_sub(1)).end + 1).min(text.len());
                        let names: Vec<&str> =
                            scopes.iter().filter_map(|scope| scope.name.as_deref()).chain([&*name]).collect();
                        let checks = self.script
                            && ["test", "check", "verify", "main"].iter().any(|start| name.starts_with(start));
                        // A package may ship the assertions that its own tests use.
                        let asserts = self.path.contains("testing/")
                            && ["assert", "expect"].iter().any(|word| name.trim_start_matches('_').starts_with(word));
                        let class =
                            scopes.iter().rfind(|scope| scope.name.is_some()).map_or(&module, |scope| &scope.doc);
                        outline
                            .docs
                            .push(Docs { own: docs::of(self.language, node, Some(body), text), class: class.clone() });
                        outline.headers.push(scopes.iter().map(|scope| format!("{}\n", scope.header)).collect());
                        outline.functions.push(Function {
                            file: self.path.clone(),
                            name: names.join("."),
                            line: node.start_position().row as u32 + 1,
                            text: text[first_line().start..end].into(),
                            test: test || self.is_test() || checks || asserts || scopes.iter().any(|scope| scope.test),
                        });
                        outline.ends.extend(outline.functions.last().map(|function| function.lines().end));
                        return false;
                    }
                    Role::Scope { name, test } => {
                        outline.tests.extend(
                            test.then(|| node.start_position().row as u32 + 1..node.end_position().row as u32 + 2),
                        );
                        scopes.push(Scope {
                            depth,
                            name,
                            doc: docs::of(self.language, node, node.child_by_field_name("body"), text),
                            // Annotations may come first.
                            header: &text
                                [line_around(text, node.child_by_field_name("name").unwrap_or(node).start_byte())],
                            test,
                        });
                    }
                    Role::Import if indent_of(&text[first_line()]) == 0 => {
                        outline.imports.push(text_of(node, text).into())
                    }
                    Role::Import | Role::Other => {}
                }
                true
            });
            outline
        })
    }

    /// If the region was a function: the one of that name with the same text, or else the one
    /// nearest to its old line.
    pub fn namesake(&self, region: &Region) -> Option<&Function> {
        let name = region.function.as_ref()?;
        let namesakes = self.functions().iter().filter(|other| other.name == *name);
        namesakes.min_by_key(|other| (other.text != region.text, other.line.abs_diff(region.line)))
    }
}
