//! Includes in C and C++.

use crate::code::{Definition, File};
use crate::diagnose::toolkit::{Import, ImportKind, ImportSpec, Imports, Sources, ends_with, folder_of, joined, route};

pub struct C;

impl Imports for C {
    fn patterns(&self) -> &'static [&'static str] {
        &[r#"#\s*include\s*(?P<module>[<"][^>"]+[>"])"#]
    }

    fn library(&self) -> &'static str {
        include_str!("names.txt")
    }

    fn is_textual(&self) -> bool {
        true
    }

    fn resolves_to(&self, user: &str, module: &str, path: &str) -> bool {
        let header = module.trim_matches(['"', '<', '>']);
        ends_with(path, header) || path == joined(folder_of(user), header)
    }

    fn module_name(&self, _: &Sources, user: &str, target: &File, like: Option<&str>) -> Option<String> {
        let path = &*target.path;
        let (up, down) = route(folder_of(user), path);
        let from_root = ["include/", "src/"].iter().find_map(|root| path.split_once(root)).map(|(_, rest)| rest);
        let is_near = up == 0 || like.is_some_and(|like| like.contains("../"));
        let spelt = if is_near { "../".repeat(up) + &down.join("/") } else { from_root.unwrap_or(path).into() };
        Some(if like.is_some_and(|like| like.starts_with('<')) { format!("<{spelt}>") } else { format!("\"{spelt}\"") })
    }

    /// The library has a header's name in C, a bar, and its name in C++.
    fn of_library(&self, file: &File, module: &str, _: bool, _: &str) -> ImportSpec {
        let (in_c, in_cpp) = module.split_once('|').unwrap_or((module, module));
        ImportSpec::new(if file.language.name == "c" { in_c } else { in_cpp }, ImportKind::Whole, "")
    }

    fn of_definition(&self, module: &str, home: &File, _: &Definition) -> Option<ImportSpec> {
        home.path.contains(".h").then(|| ImportSpec::new(module, ImportKind::Whole, ""))
    }

    /// Any two headers that build give the same thing.
    fn are_alike(&self, _: &[&ImportSpec]) -> bool {
        true
    }

    fn render(&self, _: &File, wanted: &ImportSpec) -> Option<String> {
        Some(format!("#include {}", wanted.module))
    }

    /// Not under an `#if`, other than a header's guard.
    fn may_go_beside(&self, file: &File, import: &Import, _: u32) -> bool {
        let above = file.text[..import.range.start].lines();
        let count = |start: &str| above.clone().filter(|line| line.replace(' ', "").starts_with(start)).count();
        let is_guarded = file.path.contains(".h") && !file.text.contains("#pragma once");
        import.indent(file) == 0 && count("#if") <= count("#endif") + usize::from(is_guarded)
    }
}
