//! Java. Each file ends in a copy of the runtime, so no file is added and no module has to export one.

use tree_sitter::Node;

use crate::code::File;
use crate::record::probes::dialect::{Dialect, Frame, Framing, Insert, Setting, at_the_end, root_of};
use crate::record::probes::names::Variable;
use crate::trace::Mark;

pub struct Java;

/// The type of a method's result, if it has one that is reported.
fn result_type(frame: &Frame) -> Option<String> {
    frame.field("type").filter(|kind| kind != "void" && !frame.quiet)
}

impl Dialect for Java {
    fn functions(&self) -> &'static [&'static str] {
        &["method_declaration", "constructor_declaration"]
    }

    fn frame(&self, frame: &Frame, entry: &str) -> Option<Framing> {
        let call = frame.number();
        let runtime = format!("AprtRecord{}", frame.file_number);
        let (keep, result) = result_type(frame).map_or_else(Default::default, |kind| {
            let zero = match &*kind {
                "boolean" => "false",
                "byte" | "short" | "char" | "int" | "long" | "float" | "double" => "0",
                _ => "null",
            };
            let report = self.report(frame, Mark::Returned, call, &[format!("aprtResult{call}")]);
            (format!("{kind} aprtResult{call}={zero};"), format!("if(!aprtThrew{call}){report}"))
        });
        let raised = self.report(frame, Mark::Raised, call, &[format!("aprtError{call}")]);
        let end = self.report(frame, Mark::End, call, &[]);
        Some(Framing {
            open: format!("final long aprt{call}={runtime}.next();{entry}{keep}boolean aprtThrew{call}=false;try{{"),
            close: format!(
                "}}catch(final java.lang.Throwable aprtError{call}){{aprtThrew{call}=true;{raised}throw aprtError{call};}}finally{{{result}{end}}}"
            ),
            ..Framing::default()
        })
    }

    fn report(&self, frame: &Frame, mark: Mark, place: usize, names: &[String]) -> String {
        let runtime = format!("AprtRecord{}", frame.file_number);
        let call = frame.number();
        let values = names.join(",");
        format!(
            "{{if({runtime}.on()){runtime}.put('{}',aprt{call},{place},new java.lang.Object[]{{{values}}});}}",
            mark.letter()
        )
    }

    /// An assignment gives the expression the same target type as the `return` did.
    fn result(&self, frame: &Frame, _: Node) -> Option<(String, String)> {
        result_type(frame).map(|_| (format!(" aprtResult{}=", frame.number()), String::new()))
    }

    /// A field of anything but `this` may be one of null.
    fn showable<'a>(&self, name: &'a str, root: Option<&Variable>) -> Option<&'a str> {
        match name.strip_prefix("this.") {
            _ if name.contains('[') => None,
            Some(field) => Some(&name[.."this.".len() + root_of(field).len()]),
            None => root.map(|_| root_of(name)),
        }
    }

    fn stream(&self, frame: &Frame) -> usize {
        frame.file_number
    }

    fn install(&self, file: &File, number: usize, _: Node, Setting { map, .. }: &Setting) -> Vec<Insert> {
        let runtime = include_str!("runtime/AprtRecord.java").replace("AprtRecord", &format!("AprtRecord{number}"));
        let is_probed = map.has_probes(&file.path);
        is_probed
            .then(|| at_the_end(file, runtime.replace("FILE = 0", &format!("FILE = {number}"))))
            .into_iter()
            .collect()
    }
}
