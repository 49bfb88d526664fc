//! Imports and exports in JavaScript and TypeScript.

use std::ops::Range;

use crate::code::{Class, Definition, File, in_word, indent_of};
use crate::diagnose::toolkit::{
    ImportKind, ImportSpec, Imports, Sources, Splice, after_last, find_manifest, folder_of, import_and_list, imports,
    is_standard, join, joined, listed, module_stem, name_of, route,
};

pub struct JavaScript;

impl Imports for JavaScript {
    fn patterns(&self) -> &'static [&'static str] {
        &[
            r#"import\s*(?P<whole>[^{,]*?)[\s,]*(?:\{(?P<list>[^}]*)\})?\s*from\s*['"](?P<module>[^'"]+)['"]"#,
            r#"[a-z]+\s+(?:\{(?P<list>[^}]*)\}|(?P<whole>\S+))\s*=\s*require\(['"](?P<module>[^'"]+)['"]\);?$"#,
        ]
    }

    fn library(&self) -> &'static str {
        include_str!("names.txt")
    }

    fn fails_silently(&self) -> bool {
        true
    }

    fn resolves_to(&self, user: &str, module: &str, path: &str) -> bool {
        let named = joined(folder_of(user), module);
        module.starts_with('.') && [&*named, module_stem(&named)].contains(&module_stem(path))
    }

    fn module_name(&self, _: &Sources, user: &str, target: &File, like: Option<&str>) -> Option<String> {
        let extension = like.map_or(Some("js"), |like| name_of(like).rsplit_once('.').map(|(_, end)| end));
        let spelt = match extension.filter(|end| end.ends_with("js") || end.ends_with("ts")) {
            Some(end) => format!("{}.{end}", target.path.rsplit_once('.')?.0),
            None => module_stem(&target.path).into(),
        };
        let (up, down) = route(folder_of(user), &spelt);
        Some((if up == 0 { "./".into() } else { "../".repeat(up) }) + &down.join("/"))
    }

    /// With `node:` unless the file has one of Node's modules without.
    fn of_library(&self, file: &File, module: &str, is_whole: bool, name: &str) -> ImportSpec {
        let is_bare = |module: &str| !module.starts_with("node:") && is_standard(file.language.ecosystem, module);
        let has_bare = imports(file).iter().any(|import| is_bare(&file.text[import.module.clone()]));
        let module = if has_bare { module.trim_start_matches("node:") } else { module };
        ImportSpec::new(module, if is_whole { ImportKind::Whole } else { ImportKind::Named }, name)
    }

    fn of_definition(&self, module: &str, home: &File, definition: &Definition) -> Option<ImportSpec> {
        let starts = ["export default ", "export default function ", "export default class ", "module.exports = "];
        let mut defaults = starts.iter().flat_map(|start| home.text.split(start).skip(1));
        let is_default = defaults.any(|rest| rest.split(|c| !in_word(c)).next() == Some(&definition.name));
        Some(ImportSpec::new(module, if is_default { ImportKind::Whole } else { ImportKind::Named }, &definition.name))
    }

    fn of_module(&self, module: &str, name: &str, home: &File) -> Option<ImportSpec> {
        let item = if home.text.contains("export default") { name.into() } else { format!("* as {name}") };
        Some(ImportSpec::new(module, ImportKind::Whole, &item))
    }

    fn may_be_a_package(&self, sources: &Sources, file: &File, name: &str) -> bool {
        find_manifest(sources, &file.path, "package.json")
            .is_some_and(|(_, text)| text.contains(&format!("\"{name}\":")))
    }

    fn render(&self, file: &File, ImportSpec { module, form, item }: &ImportSpec) -> Option<String> {
        let example = file.names().imports.first().map_or(&*file.text, |first| &file.text[first.clone()]);
        let quote = if example.matches('\'').count() > example.matches('"').count() { '\'' } else { '"' };
        let end = if example.lines().any(|line| line.ends_with(';')) { ";" } else { "" };
        let names = if *form == ImportKind::Named { format!("{{ {item} }}") } else { item.clone() };
        if is_module(file) {
            return Some(format!("import {names} from {quote}{module}{quote}{end}"));
        }
        let keyword = if file.text.contains("const ") || !file.text.contains("var ") { "const" } else { "var" };
        Some(format!("{keyword} {} = require({quote}{module}{quote}){end}", names.trim_start_matches("* as ")))
    }

    fn gap(&self) -> &'static str {
        ""
    }

    /// In calls and exports too.
    fn mentions_of_modules(&self, file: &File) -> Option<Vec<Range<usize>>> {
        let strings = file.names().lexemes.iter().filter(|word| word.class == Class::Text);
        Some(strings.filter(|word| file.spelling(word).starts_with('.')).map(|word| word.range.clone()).collect())
    }

    fn export(&self, file: &File, definition: &Definition) -> Vec<Splice> {
        let name = &*definition.name;
        let line = file.line_of(definition.at);
        let start = file.start_of(line) + indent_of(file.line(line));
        if file.text.get(start..definition.at).is_some_and(|head| head.contains("export")) {
            return Vec::new();
        }
        match listed(file, name, name) {
            Some(splices) => splices,
            None if is_module(file) => vec![Splice::insert(file, start, "export ")],
            None if [format!("exports.{name} "), format!("exports = {name}")]
                .iter()
                .any(|it| file.text.contains(it)) =>
            {
                Vec::new()
            }
            None => {
                let owner = if file.text.contains("\nexports.") { "exports" } else { "module.exports" };
                let end = if file.text.contains(";\n") { ";" } else { "" };
                vec![Splice::insert(file, file.text.len(), format!("{owner}.{name} = {name}{end}\n"))]
            }
        }
    }

    fn pass_on(&self, front: &File, wanted: &ImportSpec) -> Vec<Splice> {
        let ImportSpec { module, item, .. } = wanted;
        if !is_module(front) {
            return import_and_list(front, wanted, item);
        }
        let quote = if front.text.contains("from '") { '\'' } else { '"' };
        let from = format!("}} from {quote}{module}{quote}");
        let open = front.text.find(&from).and_then(|close| front.text[..close].rfind('{'));
        let list =
            open.filter(|&open| front.text[..open].ends_with("export ")).and_then(|open| front.list_at(open, false));
        let joined = list.and_then(|list| join(front, &list.items, item));
        vec![joined.unwrap_or_else(|| after_last(front, "export [^;(=]* from ", format!("export {{ {item} {from};\n")))]
    }
}

/// Whether a file has `import` and `export`, rather than `require`.
fn is_module(file: &File) -> bool {
    let has_keywords = file.text.lines().any(|line| line.starts_with("import ") || line.starts_with("export "));
    has_keywords || [".mjs", ".ts", ".tsx"].iter().any(|end| file.path.ends_with(end))
}
