//! Rust. Each file ends in a copy of the runtime, since a test may be another crate than the code.

use tree_sitter::Node;

use crate::code::File;
use crate::code::tree::{children, text_of, walk};
use crate::record::probes::dialect::{Dialect, Frame, Framing, Insert, Setting, at_the_end};
use crate::record::probes::names::{Variable, bound};
use crate::trace::Mark;

pub struct Rust;

/// A file with this in it is needed whether or not the test runs it: see `muzzle`.
const HAND_WRITTEN_DEBUG: &str = "Debug for ";

/// A hand-written `Debug` is the user's code, and may do anything. The runtime formats with a fill
/// character of its own, at which each such `fmt` returns at once.
fn muzzle(file: &File, root: Node) -> Vec<Insert> {
    let mut inserts = Vec::new();
    walk(root, |node, _| {
        let field = |name| node.child_by_field_name(name);
        let is_debug = node.kind() == "impl_item"
            && field("trait").is_some_and(|name| text_of(name, &file.text).ends_with("Debug"));
        for function in field("body").filter(|_| is_debug).map(children).unwrap_or_default() {
            let formatter =
                function.child_by_field_name("parameters").and_then(|list| bound(list, &file.text).into_iter().nth(1));
            let kind = field("type")
                .map_or("", |kind| text_of(kind, &file.text))
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .next();
            if let (Some(Variable { name, .. }), Some(body), Some(kind)) =
                (formatter, function.child_by_field_name("body"), kind)
            {
                let text = format!("if {name}.fill()=='\\u{{1}}'{{return {name}.write_str(\"{kind} \\u{{2026}}\");}}");
                inserts.push(Insert { at: body.start_byte() + 1, text });
            }
        }
        true
    });
    inserts
}

impl Dialect for Rust {
    fn mark_of_needed_files(&self) -> Option<&'static str> {
        Some(HAND_WRITTEN_DEBUG)
    }

    fn functions(&self) -> &'static [&'static str] {
        &["function_item"]
    }

    fn frame(&self, frame: &Frame, entry: &str) -> Option<Framing> {
        let around = || std::iter::successors(frame.node.parent(), Node::parent);
        let is_const = children(frame.node)
            .iter()
            .any(|part| part.kind() == "function_modifiers" && frame.text(*part).contains("const"));
        let is_debug = around()
            .any(|outer| outer.child_by_field_name("trait").is_some_and(|name| frame.text(name).ends_with("Debug")));
        let outward = "super::".repeat(around().filter(|outer| outer.kind() == "mod_item").count());
        let uses = format!("use self::{outward}aprt_record::{{self as aprt_r,Opaque as _,Shown as _}};");
        let allow = "#[allow(warnings,unused,unused_qualifications,unused_results,missing_docs)] ".into();
        (!is_const && !is_debug).then(|| Framing {
            open: format!("{uses}let aprt_call=aprt_r::Call::new({});{entry}", frame.number()),
            signature: vec![Insert { at: frame.node.start_byte(), text: allow }],
            ..Framing::default()
        })
    }

    fn report(&self, _: &Frame, mark: Mark, place: usize, names: &[String]) -> String {
        let values: Vec<String> = names.iter().map(|name| format!("(&aprt_r::Of(&{name})).aprt_show()")).collect();
        format!("if aprt_r::on(){{aprt_call.put('{}',{place},&[{}]);}};", mark.letter(), values.join(","))
    }

    /// With the function's own type, so that the value is coerced as it was.
    fn result(&self, frame: &Frame, _: Node) -> Option<(String, String)> {
        let kind = frame.field("return_type").filter(|kind| kind != "!")?;
        let kind = if kind.contains("impl ") { String::new() } else { format!(":{kind}") };
        let report = self.report(frame, Mark::Returned, frame.number(), &["aprt_result".into()]);
        Some((format!(" {{let aprt_result{kind}="), format!(";{report}aprt_result}}")))
    }

    fn showable<'a>(&self, name: &'a str, root: Option<&Variable>) -> Option<&'a str> {
        root.and(Some(name)).filter(|name| !name.contains('['))
    }

    /// What cannot be changed may have been moved instead.
    fn survives(&self, root: Option<&Variable>) -> bool {
        root.is_some_and(|variable| variable.special)
    }

    /// In a pattern, `None` and `MAX` look like names that it binds.
    fn is_variable(&self, name: &str) -> bool {
        !name.starts_with(char::is_uppercase)
    }

    fn stream(&self, frame: &Frame) -> usize {
        frame.file_number
    }

    fn install(&self, file: &File, number: usize, root: Node, Setting { map, .. }: &Setting) -> Vec<Insert> {
        let runtime = include_str!("runtime/record.rs").replace("FILE: usize = 0", &format!("FILE: usize = {number}"));
        let module = format!(
            "\n#[allow(warnings,unused,unreachable_pub,missing_debug_implementations,unused_qualifications,unused_results)]\nmod aprt_record {{\n{runtime}}}\n"
        );
        let is_probed = map.has_probes(&file.path);
        muzzle(file, root).into_iter().chain(is_probed.then(|| at_the_end(file, module))).collect()
    }
}
