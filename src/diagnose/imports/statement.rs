//! Reads, adds and removes imports, in the style and the place that a file has for them.

use super::item::{Import, ImportKind, ImportSpec};
use crate::code::Ecosystem;
use crate::diagnose::rules;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::code::{Class, File};
use crate::diagnose::complaint::pattern;
use crate::diagnose::library;
use crate::diagnose::sources::Splice;

/// The group of the standard library's imports.
const STANDARD: u8 = 1;

pub fn imports(file: &File) -> Vec<Import> {
    static FORMS: LazyLock<Vec<(Ecosystem, Regex)>> = LazyLock::new(|| {
        let compile = |rules: &'static rules::Rules| {
            rules.imports.patterns().iter().map(|form| (rules.ecosystem, pattern(&format!("^{form}"))))
        };
        rules::all().into_iter().flat_map(compile).collect()
    });
    let ecosystem = file.language.ecosystem;
    let read = |range: &Range<usize>| {
        let text = file.text.get(range.clone())?.trim_end();
        let found = FORMS.iter().filter(|(own, _)| *own == ecosystem).find_map(|(_, form)| form.captures(text))?;
        let part = |name| found.name(name).map(|part| range.start + part.start()..range.start + part.end());
        let module = part("module")?;
        let list = part("list");
        let item =
            |form, at: Range<usize>| (ImportSpec::new(&file.text[module.clone()], form, &file.text[at.clone()]), at);
        let form = if part("static").is_some() { ImportKind::Static } else { ImportKind::Named };
        let mut items: Vec<_> =
            list.iter().flat_map(|list| split(file, list)).chain(part("one")).map(|at| item(form, at)).collect();
        let whole = part("whole").filter(|whole| !whole.is_empty());
        items.extend(
            whole.or(items.is_empty().then_some(range.start..range.start)).map(|at| item(ImportKind::Whole, at)),
        );
        Some(Import { range: range.start..range.start + text.len(), module, items, is_list: list.is_some() })
    };
    file.names().imports.iter().filter_map(read).collect()
}

/// The items between the commas, without comments.
pub fn split(file: &File, list: &Range<usize>) -> Vec<Range<usize>> {
    let inside =
        file.names().lexemes.iter().filter(|word| list.contains(&word.range.start) && word.class != Class::Prose);
    let words: Vec<_> = inside.filter(|word| !file.spelling(word).starts_with('\\')).collect();
    let items = words.split(|word| word.class == Class::Sign && file.spelling(word) == ",");
    items.filter_map(|item| Some(item.first()?.range.start..item.last()?.range.end)).collect()
}

/// Puts an item into a list that has some: in order if they are, and else last.
pub fn join(file: &File, items: &[Range<usize>], item: &str) -> Option<Splice> {
    let texts: Vec<&str> = items.iter().map(|at| &file.text[at.clone()]).collect();
    let keys: [fn(&str) -> String; 2] = [str::to_owned, str::to_lowercase];
    let key = keys.into_iter().find(|key| texts.is_sorted_by_key(|text| key(text)));
    let next = key.and_then(|key| texts.iter().position(|text| key(text) > key(item)));
    let (first, last) = (items.first()?, items.last()?);
    let before = &file.text[file.start_of(file.line_of(first.start))..first.start];
    let gap = if before.trim().is_empty() { format!("\n{before}") } else { " ".into() };
    Some(match next {
        Some(next) => Splice::insert(file, items[next].start, format!("{item},{gap}")),
        None => Splice::insert(file, last.end, format!(",{gap}{item}")),
    })
}

impl Import {
    pub fn without(&self, file: &File, index: usize) -> Splice {
        let own = &self.items[index].1;
        let is_peer = |other: &&(ImportSpec, Range<usize>)| other.0.form == self.items[index].0.form;
        let peer = |at: Option<usize>| self.items.get(at?).filter(is_peer).map(|(_, range)| range);
        let before = peer(index.checked_sub(1));
        let after = peer(Some(index + 1));
        let only = before.xor(after).filter(|_| self.items.len() == 2);
        if let Some(single) =
            only.and_then(|kept| file.rules().imports.collapse_list(file, self, &file.text[kept.clone()]))
        {
            return single;
        }
        match (before, after) {
            (_, Some(next)) => Splice::new(file, own.start..next.start, ""),
            (Some(before), _) => Splice::new(file, before.end..own.end, ""),
            _ if self.items.len() > 1 => Splice::new(file, own.clone(), ""),
            _ => {
                let mut lines = file.lines_around(&self.range);
                let above = &file.text[..lines.start];
                let below = &file.text[lines.end..];
                let opens = above.is_empty() || above.ends_with("\n\n") || above.ends_with("(\n");
                lines.end += usize::from(opens && below.starts_with('\n'));
                lines.start -= usize::from(above.ends_with("\n\n") && below.starts_with(')'));
                Splice::new(file, lines, "")
            }
        }
    }
}

/// `line` is where the name is used.
pub fn add(file: &File, wanted: &ImportSpec, line: u32) -> Vec<Splice> {
    let rules = file.rules().imports;
    let mut own = imports(file);
    own.retain(|import| rules.may_go_beside(file, import, line));
    if let Some(joined) = own.iter().find_map(|import| extend(file, import, wanted)) {
        return vec![joined];
    }
    let Some(statement) = rules.render(file, wanted) else { return Vec::new() };
    let (Some(first), Some(last)) = (own.first(), own.last()) else { return vec![first_import(file, &statement)] };
    let order = |wanted: &ImportSpec| (group(file.language.ecosystem, wanted), rules.sort_key(wanted));
    let ours = order(wanted);
    let of = |import: &Import| import.items.first().map(|(wanted, _)| order(wanted));
    let is_peer = |import: &&Import| of(import).is_some_and(|theirs| theirs.0 == ours.0);
    let is_later = |import: &&Import| of(import).is_some_and(|theirs| theirs > ours);

    let existing = &file.text[first.range.clone()];
    let both = if is_later(&first) { [&statement, existing] } else { [existing, &statement] };
    if let Some(block) = rules.render_block(file, first, both, is_peer(&first)) {
        return vec![Splice::new(file, first.range.clone(), block)];
    }
    let lines = |import: &Import| file.lines_around(&import.range);
    let text = format!("{}{statement}\n", &file.text[lines(first)][..first.indent(file)]);
    let gap = rules.gap();
    // A file's own header comes first.
    let has_headers = rules.is_textual();
    vec![match (own.iter().filter(is_peer).find(is_later), own.iter().rfind(is_peer), own.iter().find(is_later)) {
        (Some(next), ..) if !has_headers || next.range != first.range || ours.0 == STANDARD => {
            Splice::insert(file, lines(next).start, text)
        }
        (_, Some(peer), _) => Splice::insert(file, lines(peer).end, text),
        (.., Some(next)) if !has_headers => Splice::insert(file, lines(next).start, format!("{text}{gap}")),
        _ => Splice::insert(file, lines(last).end, format!("{gap}{text}")),
    }]
}

fn extend(file: &File, import: &Import, wanted: &ImportSpec) -> Option<Splice> {
    let is_peer = |(other, _): &&(ImportSpec, _)| {
        (&other.module, other.form) == (&wanted.module, ImportKind::Named) && other.item != "*"
    };
    let items: Vec<_> = import.items.iter().filter(is_peer).map(|(_, at)| at.clone()).collect();
    let only = items.first().filter(|_| wanted.form == ImportKind::Named)?;
    if import.is_list {
        return join(file, &items, &wanted.item);
    }
    let mut both = [&file.text[only.clone()], &wanted.item];
    both.sort_unstable();
    Some(Splice::new(file, only.clone(), file.rules().imports.render_list(both)?))
}

/// Imports of one group stand together, and groups in this order.
fn group(ecosystem: Ecosystem, ImportSpec { module, form, .. }: &ImportSpec) -> u8 {
    let is_own = [".", "\"", "crate", "super", "self"].iter().any(|start| module.starts_with(start));
    match () {
        () if module == "__future__" || *form == ImportKind::Static => 0,
        () if is_own => 3,
        () if ecosystem.rules().imports.is_textual() || library::is_standard(ecosystem, module) => STANDARD,
        () => 2,
    }
}

/// After what must come first: a licence, a docstring, a package or a guard.
fn first_import(file: &File, statement: &str) -> Splice {
    let openers = ["package ", "#pragma", "#ifndef", "#define", "#!", "//!", "'use strict", "\"use strict"];
    let is_opener = |line: u32| openers.iter().any(|opener| file.line(line).starts_with(opener));
    let mut after = 0;
    for word in &file.names().lexemes {
        let line = file.line_of(word.range.start);
        let last = file.line_of(word.range.end - 1);
        let stands_apart = file.line(last + 1).trim().is_empty() || file.spelling(word).ends_with(['"', '\'']);
        match word.class {
            _ if is_opener(line) && !file.line(line.saturating_sub(1)).starts_with("#define") => after = last,
            Class::Prose if stands_apart && (after == 0 || is_opener(after)) => after = last,
            Class::Prose => {}
            _ => break,
        }
    }
    let lines = file.rules().imports.render_first(statement, file.line(after + 1));
    let above = if after == 0 { "" } else { "\n" };
    let below = if file.line(after + 1).trim().is_empty() { "" } else { "\n" };
    Splice::insert(file, file.start_of(after + 1), format!("{above}{lines}{below}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_takes_the_file_s_style_and_place() {
        let (whole, named) = (
            |module| ImportSpec::new(module, ImportKind::Whole, ""),
            |module, item| ImportSpec::new(module, ImportKind::Named, item),
        );
        for (path, wanted, old, new) in [
            ("a.py", whole("math"), "import json\nimport re\n", "import json\nimport math\nimport re\n"),
            ("a.py", whole("re"), "\"\"\"Doc.\"\"\"\n\nA = 1\n", "\"\"\"Doc.\"\"\"\n\nimport re\n\nA = 1\n"),
            (
                "a.py",
                named(".b", "y"),
                "from .b import (\n    x,\n    z,\n)\n",
                "from .b import (\n    x,\n    y,\n    z,\n)\n",
            ),
            ("a.js", named("./c", "c"), "import b from './b'\n", "import b from './b'\nimport { c } from './c'\n"),
            ("a.go", whole("io"), "package a\n\nimport \"os\"\n", "package a\n\nimport (\n\t\"io\"\n\t\"os\"\n)\n"),
            ("a.rs", named("std::fmt", "Debug"), "use std::fmt::Write;\n", "use std::fmt::{Debug, Write};\n"),
            (
                "A.java",
                named("java.util", "Map"),
                "package a;\n\nclass A {}\n",
                "package a;\n\nimport java.util.Map;\n\nclass A {}\n",
            ),
            ("a.cpp", whole("<map>"), "#include \"a.h\"\n", "#include \"a.h\"\n\n#include <map>\n"),
        ] {
            let file = File::new(path, old.into()).unwrap();
            let mut text = old.to_owned();
            add(&file, &wanted, 1).into_iter().for_each(|splice| text.replace_range(splice.range, &splice.text));
            assert_eq!(text, new);
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn edits_fit_any_file(
            text in r#"(import |from |use |#include |[a-cé]|::|\.|[{}(),;"\n ]){0,40}"#,
            extension in "py|js|rs|go|java|c",
        ) {
            let file = File::new(&format!("a.{extension}"), text).unwrap();
            let mut splices = add(&file, &ImportSpec::new("a", ImportKind::Named, "b"), 1);
            for import in imports(&file) {
                splices.extend((0..import.items.len()).map(|index| import.without(&file, index)));
            }
            assert!(splices.iter().all(|splice| file.text.get(splice.range.clone()).is_some()));
        }
    }
}
