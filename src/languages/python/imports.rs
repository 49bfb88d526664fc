//! Imports and exports in Python.

use crate::code::File;
use crate::diagnose::toolkit::{
    Form, Imports, Sources, Splice, Wanted, bare, ends_with, folder_of, import_and_list, joined, route,
};

pub struct Python;

impl Imports for Python {
    fn forms(&self) -> &'static [&'static str] {
        &[
            r"from\s+(?P<module>\S+)\s+import\s*\(?(?P<list>[^)]*)",
            r"import\s+(?P<module>[^\s,]+)(?:\s+as\s+(?P<whole>\S+))?",
        ]
    }

    fn library(&self) -> &'static str {
        include_str!("names.txt")
    }

    fn means(&self, user: &str, module: &str, path: &str) -> bool {
        let name = module.trim_start_matches('.').replace('.', "/");
        match module.find(|c| c != '.').unwrap_or(module.len()) {
            0 => ends_with(bare(path), &name),
            dots => bare(path) == joined(folder_of(user), &("../".repeat(dots - 1) + &name)),
        }
    }

    fn module_name(&self, sources: &Sources, user: &str, target: &File, like: Option<&str>) -> Option<String> {
        let path = &*target.path;
        if like.is_some_and(|like| like.starts_with('.')) {
            let (up, down) = route(folder_of(user), bare(path));
            return Some(".".repeat(up + 1) + &down.join("."));
        }
        let is_package = |own: &&str| !own.is_empty() && sources.has(&format!("{own}/__init__.py"));
        let above =
            std::iter::successors(Some(folder_of(path)), |own| Some(folder_of(own))).find(|own| !is_package(own));
        let top = like.and_then(|like| path.find(&format!("{}/", like.split('.').next()?)));
        Some(bare(path).get(top.unwrap_or(above?.len())..)?.trim_start_matches('/').replace('/', "."))
    }

    fn of_module(&self, module: &str, name: &str, _: &File) -> Option<Wanted> {
        Some(match module.strip_suffix(name).unwrap_or_default() {
            "" => Wanted::new(module, Form::Whole, ""),
            dots if dots.trim_matches('.').is_empty() => Wanted::new(dots, Form::Named, name),
            parent => Wanted::new(parent.trim_end_matches('.'), Form::Named, name),
        })
    }

    fn may_be_a_package(&self, _: &Sources, file: &File, name: &str) -> bool {
        file.uses(name).any(|at| file.text[at.end..].starts_with('.'))
    }

    fn are_alike(&self, imports: &[&Wanted]) -> bool {
        imports.iter().all(|wanted| ["typing", "collections", "collections.abc"].contains(&&*wanted.module))
    }

    fn render(&self, _: &File, Wanted { module, form, item }: &Wanted) -> Option<String> {
        Some(match form {
            Form::Whole if item.is_empty() => format!("import {module}"),
            Form::Whole => format!("import {module} as {item}"),
            Form::Named | Form::Static => format!("from {module} import {item}"),
        })
    }

    fn as_first(&self, statement: &str, below: &str) -> String {
        let is_definition = ["def ", "class ", "async ", "@"].iter().any(|start| below.starts_with(start));
        format!("{statement}\n{}", if is_definition { "\n" } else { "" })
    }

    fn sort_key(&self, wanted: &Wanted) -> (bool, String) {
        (wanted.form == Form::Named, format!("{}.", wanted.module))
    }

    fn like_a_neighbour(&self) -> Option<&'static str> {
        Some(".")
    }

    fn pass_on(&self, front: &File, wanted: &Wanted) -> Vec<Splice> {
        let quote = if front.text.matches('\'').count() > front.text.matches('"').count() { '\'' } else { '"' };
        import_and_list(front, wanted, &format!("{quote}{}{quote}", wanted.item))
    }
}
