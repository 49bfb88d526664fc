//! C and C++, with GCC or Clang. The runtime is one header, whose definitions are weak.

use std::ops::Range;

use tree_sitter::{Node, Tree};

use crate::code::tree::walk;
use crate::code::{File, WholeFile};
use crate::record::probes::dialect::{Dialect, Frame, Framing, Insert, Setting, Support, root_of};
use crate::record::probes::names::Variable;
use crate::trace::Mark;

pub struct C;

const HEADER: &str = "aprt_record.h";

/// The text with spaces for each conditional directive that lies in `span`, and for all its branches but
/// the last. The grammar loses its way at one in the middle of a statement.
fn without_conditionals(text: &str, span: Range<usize>) -> String {
    let mut bytes = text.as_bytes().to_vec();
    let mut open = Vec::new();
    let mut at = span.start;
    for line in text[span].split_inclusive('\n') {
        let directive = line.trim_start().strip_prefix('#').unwrap_or_default().trim_start();
        let end = at + line.len();
        open.extend(directive.starts_with("if").then_some(at));
        let from = match () {
            () if directive.starts_with("if") => Some(at),
            () if directive.starts_with("el") => open.last().copied(),
            () if directive.starts_with("endif") => open.pop().and(Some(at)),
            () => None,
        };
        bytes[from.unwrap_or(end)..end].iter_mut().filter(|byte| **byte != b'\n').for_each(|byte| *byte = b' ');
        at = end;
    }
    String::from_utf8_lossy(&bytes).into()
}

impl Dialect for C {
    fn parse(&self, file: &File) -> Option<Tree> {
        let tree = file.language.parse(&file.text)?;
        let mut text = file.text.clone();
        walk(tree.root_node(), |node, _| {
            let is_lost = node.kind() == "function_definition" && node.has_error();
            if is_lost {
                text = without_conditionals(&text, node.byte_range());
            }
            node.has_error() && !is_lost
        });
        if text == file.text { Some(tree) } else { file.language.parse(&text) }
    }

    fn functions(&self) -> &'static [&'static str] {
        &["function_definition"]
    }

    fn frame(&self, frame: &Frame, entry: &str) -> Option<Framing> {
        let signature = &frame.file.text[frame.node.start_byte()..frame.body.start_byte()];
        // The grammar takes a class with a macro before its name for a function.
        let is_function = signature.contains('(') && frame.body.kind() == "compound_statement";
        let is_constant = signature.contains("constexpr") || signature.contains("consteval");
        let open = format!("APRT_ENTER({},{});{entry}", frame.number(), self.stream(frame));
        (is_function && !is_constant).then(|| Framing { open, ..Framing::default() })
    }

    fn report(&self, _: &Frame, mark: Mark, place: usize, names: &[String]) -> String {
        let show = |name: &String| match (name.split_once("->"), name.contains('[')) {
            (Some((pointer, _)), _) => format!("APRT_SHOW_IF({pointer},{name});"),
            (_, true) => format!("APRT_SHOW_IF(&{name},{name});"),
            _ => format!("APRT_SHOW({name});"),
        };
        let values: String = names.iter().map(show).collect();
        format!(
            "{{if(aprt_on(aprt_call.stream)){{aprt_begin('{}',aprt_call.number,{place});{values}aprt_send();}}}}",
            mark.letter()
        )
    }

    fn result(&self, frame: &Frame, value: Node) -> Option<(String, String)> {
        let declarator = frame.node.child_by_field_name("declarator").map(|declarator| declarator.kind());
        // That would deduce the reference which the report hands on.
        let is_exact = frame.file.text[frame.node.start_byte()..frame.body.start_byte()].contains("decltype");
        let is_void =
            frame.field("type").is_some_and(|kind| kind == "void") && declarator == Some("function_declarator");
        (!is_void && !is_exact && value.kind() != "initializer_list").then(|| (" APRT_RESULT(".into(), ")".into()))
    }

    /// In an expression, these would no longer be a null pointer, or something to move from.
    fn reports_first(&self, value: Node) -> bool {
        ["identifier", "number_literal", "null"].contains(&value.kind())
    }

    /// Only a raw pointer is followed, and only one step, since that much can be checked.
    fn showable<'a>(&self, name: &'a str, root: Option<&Variable>) -> Option<&'a str> {
        let first = root_of(name);
        let is_pointer = first == "this" || root.is_some_and(|variable| variable.special);
        // A class's fields are declared elsewhere, but most are marked as such.
        let is_field = (first.starts_with('_') || first.ends_with('_') || first.starts_with("m_"))
            && first.contains(char::is_lowercase)
            && !first.starts_with("__");
        let rest = &name[first.len()..];
        match rest.strip_prefix("->") {
            _ if root.is_none() && !is_field && (first != "this" || rest.is_empty()) => None,
            Some(field) if is_pointer => Some(&name[..first.len() + 2 + root_of(field).len()]),
            _ if rest.starts_with('[') => is_pointer.then_some(name),
            _ => name.split("->").next(),
        }
    }

    /// A whole suite may be one program, whose failure lies anywhere in its run.
    fn stream(&self, frame: &Frame) -> usize {
        frame.test.into()
    }

    fn install(&self, file: &File, _: usize, _: Node, Setting { map, .. }: &Setting) -> Vec<Insert> {
        let upwards = "../".repeat(file.path.matches('/').count());
        let include = Insert { at: 0, text: format!("#include \"{upwards}{HEADER}\"\n#line 1\n") };
        map.has_probes(&file.path).then_some(include).into_iter().collect()
    }

    fn support(&self, _: &Setting) -> Support {
        let header =
            WholeFile { path: HEADER.into(), text: include_str!("runtime/record.h").into(), executable: false };
        Support { files: vec![header], ..Support::default() }
    }
}
