//! Imports and exports in Python.

use crate::code::File;
use crate::diagnose::toolkit::{
    ImportKind, ImportSpec, Imports, Sources, Splice, ends_with, folder_of, import_and_list, joined, module_stem, route,
};

pub struct Python;

impl Imports for Python {
    fn patterns(&self) -> &'static [&'static str] {
        &[
            r"from\s+(?P<module>\S+)\s+import\s*\(?(?P<list>[^)]*)",
            r"import\s+(?P<module>[^\s,]+)(?:\s+as\s+(?P<whole>\S+))?",
        ]
    }

    fn library(&self) -> &'static str {
        include_str!("names.txt")
    }

    fn resolves_to(&self, user: &str, module: &str, path: &str) -> bool {
        let name = module.trim_start_matches('.').replace('.', "/");
        match module.find(|c| c != '.').unwrap_or(module.len()) {
            0 => ends_with(module_stem(path), &name),
            dots => module_stem(path) == joined(folder_of(user), &("../".repeat(dots - 1) + &name)),
        }
    }

    fn module_name(&self, sources: &Sources, user: &str, target: &File, like: Option<&str>) -> Option<String> {
        let path = &*target.path;
        if like.is_some_and(|like| like.starts_with('.')) {
            let (up, down) = route(folder_of(user), module_stem(path));
            return Some(".".repeat(up + 1) + &down.join("."));
        }
        let is_package = |own: &&str| !own.is_empty() && sources.has(&format!("{own}/__init__.py"));
        let above =
            std::iter::successors(Some(folder_of(path)), |own| Some(folder_of(own))).find(|own| !is_package(own));
        let top = like.and_then(|like| path.find(&format!("{}/", like.split('.').next()?)));
        Some(module_stem(path).get(top.unwrap_or(above?.len())..)?.trim_start_matches('/').replace('/', "."))
    }

    fn of_module(&self, module: &str, name: &str, _: &File) -> Option<ImportSpec> {
        Some(match module.strip_suffix(name).unwrap_or_default() {
            "" => ImportSpec::new(module, ImportKind::Whole, ""),
            dots if dots.trim_matches('.').is_empty() => ImportSpec::new(dots, ImportKind::Named, name),
            parent => ImportSpec::new(parent.trim_end_matches('.'), ImportKind::Named, name),
        })
    }

    fn may_be_a_package(&self, _: &Sources, file: &File, name: &str) -> bool {
        file.uses(name).any(|at| file.text[at.end..].starts_with('.'))
    }

    fn are_alike(&self, imports: &[&ImportSpec]) -> bool {
        imports.iter().all(|wanted| ["typing", "collections", "collections.abc"].contains(&&*wanted.module))
    }

    fn render(&self, _: &File, ImportSpec { module, form, item }: &ImportSpec) -> Option<String> {
        Some(match form {
            ImportKind::Whole if item.is_empty() => format!("import {module}"),
            ImportKind::Whole => format!("import {module} as {item}"),
            ImportKind::Named | ImportKind::Static => format!("from {module} import {item}"),
        })
    }

    fn render_first(&self, statement: &str, below: &str) -> String {
        let is_definition = ["def ", "class ", "async ", "@"].iter().any(|start| below.starts_with(start));
        format!("{statement}\n{}", if is_definition { "\n" } else { "" })
    }

    fn sort_key(&self, wanted: &ImportSpec) -> (bool, String) {
        (wanted.form == ImportKind::Named, format!("{}.", wanted.module))
    }

    fn like_a_neighbour(&self) -> Option<&'static str> {
        Some(".")
    }

    fn pass_on(&self, front: &File, wanted: &ImportSpec) -> Vec<Splice> {
        let quote = if front.text.matches('\'').count() > front.text.matches('"').count() { '\'' } else { '"' };
        import_and_list(front, wanted, &format!("{quote}{}{quote}", wanted.item))
    }
}
