//! Imports in Go.

use crate::code::{Definition, File};
use crate::diagnose::toolkit::{
    Import, ImportKind, ImportSpec, Imports, Sources, declared, ends_with, find_manifest, folder_of, joined,
    module_stem, name_of,
};

pub struct Go;

impl Imports for Go {
    fn patterns(&self) -> &'static [&'static str] {
        &[r#"(?:(?P<whole>\S+)\s+)?['"](?P<module>[^'"]+)['"]"#]
    }

    fn library(&self) -> &'static str {
        include_str!("names.txt")
    }

    fn has_folders_as_modules(&self) -> bool {
        true
    }

    fn resolves_to(&self, _: &str, module: &str, path: &str) -> bool {
        ends_with(module, folder_of(path))
    }

    fn module_name(&self, sources: &Sources, _: &str, target: &File, _: Option<&str>) -> Option<String> {
        let (root, manifest) = find_manifest(sources, &target.path, "go.mod")?;
        Some(joined(declared(&manifest, "module ")?, folder_of(&target.path).strip_prefix(root)?))
    }

    fn qualifier<'a>(&self, file: &'a File) -> &'a str {
        declared(&file.text, "package ").unwrap_or(name_of(module_stem(&file.path)))
    }

    fn of_definition(&self, module: &str, _: &File, _: &Definition) -> Option<ImportSpec> {
        Some(ImportSpec::new(module, ImportKind::Whole, ""))
    }

    fn of_module(&self, module: &str, _: &str, _: &File) -> Option<ImportSpec> {
        Some(ImportSpec::new(module, ImportKind::Whole, ""))
    }

    fn render(&self, _: &File, ImportSpec { module, item, .. }: &ImportSpec) -> Option<String> {
        Some(format!("{item} \"{module}\"").trim_start().into())
    }

    fn render_first(&self, statement: &str, _: &str) -> String {
        format!("import {statement}\n")
    }

    fn may_go_beside(&self, _: &File, _: &Import, _: u32) -> bool {
        true
    }

    fn render_block(
        &self,
        file: &File,
        only: &Import,
        [first, second]: [&str; 2],
        is_one_group: bool,
    ) -> Option<String> {
        let gap = if is_one_group { "" } else { "\n" };
        (only.indent(file) == 0).then(|| format!("(\n\t{first}\n{gap}\t{second}\n)"))
    }
}
