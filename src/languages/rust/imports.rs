//! Imports and exports in Rust.

use crate::code::{Definition, File, indent_of};
use crate::diagnose::toolkit::{
    Import, ImportKind, ImportSpec, Imports, Sources, Splice, after_last, declared, find_manifest, folder_of, join,
    joined, module_stem, name_of,
};

pub struct Rust;

impl Imports for Rust {
    fn patterns(&self) -> &'static [&'static str] {
        &[r"(?:pub\S* )?use (?P<module>[^{]+)::(?:\{(?P<list>[^{}]*)\}|(?P<one>[^:{]+));"]
    }

    /// rustc names the import itself.
    fn library(&self) -> &'static str {
        "* std core alloc"
    }

    fn has_modules_as_names(&self) -> bool {
        true
    }

    fn resolves_to(&self, _: &str, module: &str, path: &str) -> bool {
        name_of(module_stem(path)) == module.rsplit("::").next().unwrap_or_default()
    }

    fn module_name(&self, sources: &Sources, user: &str, target: &File, _: Option<&str>) -> Option<String> {
        let (root, manifest) = find_manifest(sources, &target.path, "Cargo.toml")?;
        let inside = joined(root, "src");
        let own =
            if user.starts_with(&inside) { "crate".into() } else { declared(&manifest, "name")?.replace('-', "_") };
        Some(own + &module_stem(&target.path).strip_prefix(&inside)?.replace('/', "::"))
    }

    fn of_module(&self, module: &str, name: &str, _: &File) -> Option<ImportSpec> {
        Some(ImportSpec::new(
            module.strip_suffix(name).unwrap_or_default().trim_end_matches(':'),
            ImportKind::Named,
            name,
        ))
    }

    fn render(&self, _: &File, ImportSpec { module, item, .. }: &ImportSpec) -> Option<String> {
        Some(format!("use {module}::{item};"))
    }

    /// A test module has imports of its own.
    fn may_go_beside(&self, file: &File, import: &Import, line: u32) -> bool {
        match !file.is_test() && file.is_test_line(line) {
            true => import.indent(file) > 0 && file.function_at(file.line_of(import.range.start)).is_none(),
            false => import.indent(file) == 0 && !file.text[import.range.clone()].starts_with("pub"),
        }
    }

    fn render_list(&self, items: [&str; 2]) -> Option<String> {
        Some(format!("{{{}}}", items.join(", ")))
    }

    fn collapse_list(&self, file: &File, import: &Import, kept: &str) -> Option<Splice> {
        Some(Splice::new(file, import.module.end..import.range.end, format!("::{kept};")))
    }

    fn export(&self, file: &File, definition: &Definition) -> Vec<Splice> {
        let line = file.line_of(definition.at);
        let start = file.start_of(line) + indent_of(file.line(line));
        let head = file.text.get(start..definition.at).unwrap_or_default();
        if head.starts_with("pub ") {
            return Vec::new();
        }
        let narrower = head.strip_prefix("pub").and_then(|_| head.find(") ")).map_or(0, |end| end + 2);
        vec![Splice::new(file, start..start + narrower, "pub ")]
    }

    /// A private module gives its names out through its parent.
    fn is_hidden(&self, old: &File, name: &str, front: &File, module: &str) -> bool {
        let was_public =
            old.definitions().any(|own| own.name == name && old.line(old.line_of(own.at)).starts_with("pub "));
        was_public && front.text.lines().any(|line| line == format!("mod {module};"))
    }

    /// A single name is a crate.
    fn is_asked(&self, module: &str, home: &File, path: &str) -> Option<bool> {
        (!module.contains("::")).then(|| path.ends_with("src/lib.rs") && home.path.starts_with(folder_of(path)))
    }

    fn pass_on(&self, front: &File, ImportSpec { module, item, .. }: &ImportSpec) -> Vec<Splice> {
        let has_whole_paths = front.text.contains("pub use crate::");
        let module = if has_whole_paths { module } else { module.rsplit("::").next().unwrap_or_default() };
        let start = format!("pub use {module}::{{");
        let list = front.text.find(&start).and_then(|at| front.list_at(at + start.len() - 1, false));
        let joined = list.and_then(|list| join(front, &list.items, item));
        let (after, gap) =
            if front.text.contains("\npub use ") { ("pub use [^;]*;", "") } else { (r"(pub\S* )?mod \w+;", "\n") };
        vec![joined.unwrap_or_else(|| after_last(front, after, format!("{gap}pub use {module}::{item};\n")))]
    }
}
