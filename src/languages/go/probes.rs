//! Go. The runtime is a package in each module, and a deferred call reports the results.

use std::collections::BTreeSet;

use tree_sitter::Node;

use crate::code::tree::{children, code_children};
use crate::code::{File, WholeFile};
use crate::record::probes::dialect::{Dialect, Frame, Framing, Insert, Setting, Support, as_arguments};
use crate::record::probes::names::{Variable, bound};
use crate::trace::Mark;

pub struct Go;

/// The folder of the module that has a file, with its slash, and the module's path.
fn module(file: &str, setting: &Setting) -> Option<(String, String)> {
    let folders = file.rmatch_indices('/').map(|(slash, _)| &file[..=slash]).chain([""]);
    let (folder, manifest) =
        folders.into_iter().find_map(|folder| Some((folder, (setting.read)(&format!("{folder}go.mod"))?)))?;
    let path = manifest.lines().find_map(|line| line.trim().strip_prefix("module")?.split_whitespace().next())?;
    Some((folder.into(), path.trim_matches('"').into()))
}

/// The names of a function's results, and what gives them those if they have none.
fn results(frame: &Frame) -> (Vec<String>, Vec<Insert>) {
    let Some(result) = frame.node.child_by_field_name("result").filter(|_| !frame.quiet) else {
        return Default::default();
    };
    let is_list = result.kind() == "parameter_list";
    let types: Vec<Node> = if is_list { code_children(result) } else { vec![result] };
    if is_list && types.iter().any(|part| part.child_by_field_name("name").is_some()) {
        return (bound(result, &frame.file.text).into_iter().map(|variable| variable.name).collect(), Vec::new());
    }
    let names: Vec<String> = (0..types.len()).map(|nth| format!("aprtResult{nth}")).collect();
    let (open, close) = if is_list { ("", "") } else { ("(", ")") };
    let naming =
        types.iter().zip(&names).map(|(kind, name)| Insert { at: kind.start_byte(), text: format!("{open}{name} ") });
    let inserts = naming.chain([Insert { at: result.end_byte(), text: close.into() }]).collect();
    (names, inserts)
}

impl Dialect for Go {
    fn functions(&self) -> &'static [&'static str] {
        &["function_declaration", "method_declaration", "func_literal"]
    }

    fn frame(&self, frame: &Frame, entry: &str) -> Option<Framing> {
        let call = frame.number();
        let (names, signature) = results(frame);
        let results: String = names.iter().map(|name| format!(",{name}")).collect();
        let open = format!(
            "aprt{call}:=aprtrecord.Next();{entry}defer func(){{aprtrecord.End(aprt{call},{call}{results})}}();"
        );
        Some(Framing { open, signature, ..Framing::default() })
    }

    fn report(&self, frame: &Frame, mark: Mark, place: usize, names: &[String]) -> String {
        let values: String = names.iter().map(|name| format!(",aprtrecord.At({})", as_arguments(name))).collect();
        format!("if aprtrecord.On(){{aprtrecord.Put('{}',aprt{},{place}{values})}};", mark.letter(), frame.number())
    }

    fn result(&self, _: &Frame, _: Node) -> Option<(String, String)> {
        None
    }

    fn showable<'a>(&self, name: &'a str, root: Option<&Variable>) -> Option<&'a str> {
        root.and(Some(name)).filter(|name| !name.contains('['))
    }

    fn install(&self, file: &File, _: usize, root: Node, setting: &Setting) -> Vec<Insert> {
        let clause = children(root).into_iter().find(|node| node.kind() == "package_clause");
        let is_probed = setting.map.has_probes(&file.path);
        let import = |(clause, (_, path)): (Node, (_, String))| Insert {
            at: clause.end_byte(),
            text: format!(";import \"{path}/aprtrecord\""),
        };
        clause.filter(|_| is_probed).zip(module(&file.path, setting)).map(import).into_iter().collect()
    }

    fn support(&self, setting: &Setting) -> Support {
        let sources = setting.map.files.keys().filter(|path| path.ends_with(".go"));
        let folders: BTreeSet<String> = sources.filter_map(|path| Some(module(path, setting)?.0)).collect();
        let is_parallel = setting.map.files.values().any(|text| text.contains(".Parallel()"));
        let runtime = |folder| WholeFile {
            path: format!("{folder}aprtrecord/record.go"),
            text: include_str!("runtime/record.go")
                .replace("concurrent = false", &format!("concurrent = {is_parallel}")),
            executable: false,
        };
        Support { files: folders.into_iter().map(runtime).collect(), ..Support::default() }
    }
}
