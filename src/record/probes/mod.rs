//! Rewrites source so that it reports what it does. Each language has a `Dialect` for that.

pub mod dialect;
pub mod names;
mod statements;
mod unprobed;

use std::collections::BTreeMap;
use std::ops::Range;

use tree_sitter::Node;

use self::dialect::{Dialect, Frame, Framing, Insert, Question, Setting, dialect};
use self::names::{Names, Variable, bound};
use self::statements::{BLOCKS, Place, Walker, end_of};
use crate::code::tree::{children, text_of, walk};
use crate::code::{Change, Edit, File, Patch, Region};
use crate::trace::{Map, Mark, Routine, TOP_LEVEL};
use crate::wire;

/// A file to record, and the lines that the test runs in it. Without those, all its functions.
pub struct Subject {
    pub file: File,
    pub lines: Option<Vec<u32>>,
    /// The command runs it directly, so its top level is recorded too.
    pub is_main: bool,
    pub question: Option<Question>,
}

impl Subject {
    pub fn new(file: File, lines: Option<Vec<u32>>) -> Self {
        Subject { file, lines, is_main: false, question: None }
    }
}

/// For each file, how often the compiler has objected to each line. After once, the line reports no
/// values; after twice, its function has no probes.
pub type Refusals = BTreeMap<String, BTreeMap<u32, u8>>;

pub struct Probed {
    pub map: Map,
    pub patch: Patch,
    pub inputs: Vec<(String, String)>,
    /// The files and lines of statements that report nothing, though they run or, without coverage, may.
    pub unprobed: Vec<(String, u32)>,
}

/// `read` gives any other file of the project.
pub fn probe(subjects: &[Subject], refusals: &Refusals, read: &dyn Fn(&str) -> Option<String>) -> Probed {
    let files = subjects.iter().map(|subject| (subject.file.path.clone(), subject.file.text.clone())).collect();
    let mut map = Map { files, ..Map::default() };
    let mut found = Vec::new();
    let mut unprobed = Vec::new();
    for subject in subjects {
        let Some(dialect) = dialect(subject.file.language) else { continue };
        let Some(tree) = dialect.parse(&subject.file) else { continue };
        let number = 1 + map.files.keys().take_while(|path| **path != subject.file.path).count();
        let refused = refusals.get(&subject.file.path).cloned().unwrap_or_default();
        let inserts = functions(subject, dialect, number, tree.root_node(), &refused, &mut map);
        unprobed.extend(unprobed::lines(subject, tree.root_node(), &map).map(|line| (subject.file.path.clone(), line)));
        found.push((&subject.file, dialect, number, tree, inserts));
    }
    let has_script = subjects.iter().any(|subject| subject.is_main);
    let setting = Setting { map: &map, has_script, read };
    let mut patch = Patch::default();
    let mut support = BTreeMap::new();
    for (file, dialect, number, tree, inserts) in found {
        let [start, end] = [true, false].map(|first| {
            dialect
                .install(file, number, tree.root_node(), &setting)
                .into_iter()
                .filter(move |insert| (insert.at == 0) == first)
        });
        let text = spliced(&file.text, start.chain(inserts).chain(end).collect());
        let region = Region { file: file.path.clone(), line: 1, text: file.text.clone(), test: false, function: None };
        patch.changes.extend((text != file.text).then_some(Change::Edit(Edit { region, text })));
        support.entry((dialect.functions(), dialect.is_traced())).or_insert_with(|| dialect.support(&setting));
    }
    let question = subjects.iter().find_map(|subject| Some((&subject.file.path, subject.question.as_ref()?)));
    let mut inputs = Vec::from_iter(question.map(|(file, Question { line, visit, expression, .. })| {
        ("question.json".into(), wire::question_to_json(file, *line, *visit, expression))
    }));
    for support in support.into_values() {
        patch.changes.extend(support.files.into_iter().map(Change::Add));
        inputs.extend(support.inputs);
    }
    Probed { map, patch, inputs, unprobed }
}

/// Inserts at one byte keep their order.
fn spliced(text: &str, mut inserts: Vec<Insert>) -> String {
    inserts.sort_by_key(|insert| insert.at);
    let mut result = String::new();
    let mut done = 0;
    for Insert { at, text: new } in inserts {
        result.extend([&text[done..at], &new]);
        done = at;
    }
    result + &text[done..]
}

fn functions(
    subject: &Subject,
    dialect: &'static dyn Dialect,
    number: usize,
    root: Node,
    refused: &BTreeMap<u32, u8>,
    map: &mut Map,
) -> Vec<Insert> {
    let file = &subject.file;
    let question = subject.question.as_ref();
    let is_refused = &|line| refused.contains_key(&line);
    let mut by_function = Vec::new();
    if subject.is_main && !root.has_error() && refused.values().all(|&times| times < 2) {
        let routine = map.routines.next_key();
        let test = file.is_test() || file.script;
        let frame = Frame { file, test, file_number: number, routine, node: root, body: root, quiet: false, question };
        by_function.push(top_level(dialect, &frame, is_refused, map));
    }
    walk(root, |node, depth| {
        let lines = node.start_position().row as u32 + 1..node.end_position().row as u32 + 2;
        // Coverage cannot tell a function of one line from the statement that defines it.
        let is_unsure = lines.len() == 1 && file.language.name.ends_with("script");
        let is_run = is_unsure || subject.lines.as_ref().is_none_or(|run| run.iter().any(|line| lines.contains(line)));
        let body =
            node.child_by_field_name("body").filter(|_| node.is_named() && dialect.functions().contains(&node.kind()));
        if let Some(body) = body
            .filter(|body| is_run && is_sound(node, *body) && refused.range(lines.clone()).all(|(_, &times)| times < 2))
        {
            let quiet = [node, body].iter().any(|part| refused.contains_key(&(part.start_position().row as u32 + 1)));
            let test = file.is_test() || file.function_at(lines.start).map_or(file.script, |function| function.test);
            let routine = map.routines.next_key();
            let frame = Frame { file, test, file_number: number, routine, node, body, quiet, question };
            by_function.push(function(dialect, &frame, lines, is_refused, map));
        }
        is_run && depth < names::DEEPEST && !dialect.is_sent_elsewhere(node, &file.text)
    });
    // Where a closure ends with the expression around it, its probes close first.
    by_function.into_iter().rev().flatten().collect()
}

/// Its variables are not local, since every function reads them.
fn top_level(dialect: &dyn Dialect, frame: &Frame, refused: &dyn Fn(u32) -> bool, map: &mut Map) -> Vec<Insert> {
    let Frame { file, body, test, .. } = *frame;
    let entry = dialect.report(frame, Mark::Call, frame.number(), &[]);
    let is_preamble =
        |node: &Node| node.is_extra() || node.kind() == "hash_bang_line" || must_come_first(*node, &file.text);
    let statements = Vec::from_iter(children(body).into_iter().skip_while(is_preamble));
    let (Some(Framing { open, .. }), Some(first)) = (dialect.top_level(frame, &entry), statements.first()) else {
        return Vec::new();
    };
    let lines = 1..body.end_position().row as u32 + 2;
    map.routines.push(Routine { file: file.path.clone(), name: TOP_LEVEL.into(), lines, test, ..Routine::default() });
    let mut walker = Walker { dialect, frame, map, refused, scope: Vec::new(), inserts: Vec::new() };
    walker.insert(first.start_byte(), open);
    walker.list(&statements, Place::of_body(false));
    walker.map.routines[frame.routine].locals.clear();
    if dialect.is_traced() { Vec::new() } else { walker.inserts }
}

fn function(
    dialect: &dyn Dialect,
    frame: &Frame,
    lines: Range<u32>,
    refused: &dyn Fn(u32) -> bool,
    map: &mut Map,
) -> Vec<Insert> {
    let Frame { file, node, body, .. } = *frame;
    if dialect.frame(frame, "").is_none() {
        return Vec::new();
    }
    let test = frame.test;
    let stream = dialect.stream(frame);
    map.routines.push(Routine {
        file: file.path.clone(),
        name: name(frame),
        lines,
        test,
        stream,
        ..Routine::default()
    });
    let mut walker =
        Walker { dialect, frame, map, refused, scope: surroundings(node, &file.text), inserts: Vec::new() };
    let parameters = parameters(node, &file.text);
    walker.declare(parameters.clone());
    let parameters = walker.shown(parameters.iter().map(|parameter| &parameter.name));
    let entry = dialect.report(frame, Mark::Call, frame.number(), if frame.quiet { &[] } else { &parameters });
    walker.map.routines[frame.routine].parameters = parameters;
    let Some(framing) = dialect.frame(frame, &entry) else { return Vec::new() };
    walker.inserts = framing.signature;
    if BLOCKS.contains(&body.kind()) {
        let statements = children(body);
        let preamble = statements.iter().rposition(|statement| must_come_first(*statement, &file.text));
        let start = preamble.map_or(body.start_byte() + 1, |last| statements[last].end_byte());
        walker.insert(start, framing.open);
        let is_tail = body.parent().is_some_and(|function| function.kind() == "function_item")
            && frame.field("return_type").is_some();
        let statements = &statements[preamble.map_or(0, |last| last + 1)..];
        let calls_super = |statement: &Node| frame.text(*statement).starts_with("super(");
        let (early, late) = statements.split_at(statements.iter().position(calls_super).map_or(0, |at| at + 1));
        walker.list(early, Place::of_body(false));
        walker.insert(early.last().map_or(start, |last| end_of(*last)), framing.after_super);
        walker.list(late, Place::of_body(is_tail));
        walker.insert(body.end_byte() - 1, framing.close);
    } else {
        walker.insert(body.start_byte(), format!("{{{}{}", framing.open, framing.after_super));
        walker.simple(body, body, Place::of_body(true));
        walker.insert(end_of(body), format!("{}}}", framing.close));
    }
    let mut inserts = walker.inserts;
    if dialect.is_traced() {
        inserts.clear();
        dialect.find_locals(frame, map);
    }
    inserts
}

/// The preprocessor can confuse the grammar in one statement, and leave the others as they are.
fn is_sound(function: Node, body: Node) -> bool {
    let is_closed = body.children(&mut body.walk()).last().is_some_and(|last| last.kind() == "}" && !last.is_missing());
    !function.has_error() || body.kind() == "compound_statement" && is_closed
}

/// Java's call of another constructor, a directive or an inner attribute.
fn must_come_first(statement: Node, text: &str) -> bool {
    let written = text_of(statement, text);
    ["explicit_constructor_invocation", "inner_attribute_item"].contains(&statement.kind())
        || ["'use ", "\"use "].iter().any(|start| written.starts_with(start))
            && statement.parent().is_some_and(|body| ["statement_block", "program"].contains(&body.kind()))
}

fn name(Frame { file, node, .. }: &Frame) -> String {
    let line = node.start_position().row as u32 + 1;
    let given =
        node.parent().filter(|parent| !parent.kind().starts_with("argument") && !parent.kind().ends_with("block"));
    let own = node
        .child_by_field_name("name")
        .or_else(|| ["name", "key", "left"].iter().find_map(|field| given?.child_by_field_name(field)));
    let own = own.map(|own| text_of(own, &file.text).rsplit('.').next().unwrap_or_default());
    match (file.function_at(line), own) {
        (Some(outer), own) if outer.line == line || own == Some(outer.short_name()) => outer.name.clone(),
        (Some(outer), own) => format!("{}.{}", outer.name, own.unwrap_or("<closure>")),
        (None, own) => own.unwrap_or("<closure>").into(),
    }
}

fn parameters(function: Node, text: &str) -> Vec<Variable> {
    // C has them inside the declarator.
    let inward = std::iter::successors(Some(function), |outer| {
        outer
            .child_by_field_name("declarator")
            .or_else(|| outer.named_child(0).filter(|_| outer.kind() == "reference_declarator"))
    });
    let lists =
        inward.flat_map(|part| ["receiver", "parameters", "parameter"].map(|field| part.child_by_field_name(field)));
    lists.flatten().flat_map(|list| bound(list, text)).collect()
}

/// The variables of the file, the classes and the functions around a function.
fn surroundings(function: Node, text: &str) -> Vec<Variable> {
    let mut scope = Vec::new();
    for inner in std::iter::successors(Some(function), Node::parent) {
        let Some(outer) = inner.parent() else { break };
        scope.extend(parameters(outer, text));
        for sibling in children(outer) {
            let kinds = [
                "lexical_declaration",
                "variable_declaration",
                "var_declaration",
                "short_var_declaration",
                "declaration",
            ];
            let is_earlier = kinds.contains(&sibling.kind()) && sibling.end_byte() <= inner.start_byte();
            if is_earlier || sibling.kind() == "field_declaration" {
                scope.extend(Names::of(&[sibling], text).declared);
            }
        }
        let is_in_body = outer.child_by_field_name("body") == Some(inner);
        if is_in_body && outer.kind().starts_with("for_") {
            let head: Vec<Node> = children(outer).into_iter().filter(|part| *part != inner).collect();
            scope.extend(Names::of(&head, text).declared);
            scope.extend(outer.child_by_field_name("left").into_iter().flat_map(|target| bound(target, text)));
        }
    }
    scope
}
