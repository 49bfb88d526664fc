//! Reads, adds and removes imports, in the style and the place that a file has for them.

use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use crate::code::{Class, File, identifiers, indent_of};
use crate::diagnose::complaint::pattern;
use crate::diagnose::library;
use crate::diagnose::sources::{Family, Splice};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Form {
    /// The module itself, or a script's default export.
    Whole,
    /// One of the module's names.
    Named,
    /// A Java class's member.
    Static,
}

/// One thing that is imported.
#[derive(Clone, Debug, PartialEq)]
pub struct Wanted {
    /// As the importing file spells it. A header keeps its brackets or quotes.
    pub module: String,
    pub form: Form,
    /// As in `a as b`. Empty for a module under its own name.
    pub item: String,
}

impl Wanted {
    pub fn new(module: &str, form: Form, item: &str) -> Self {
        Wanted { module: module.into(), form, item: item.into() }
    }

    /// The name by which the file knows it.
    pub fn bound(&self) -> &str {
        let is_version = |part: &&str| part.strip_prefix('v').is_some_and(|rest| rest.parse::<u8>().is_ok());
        let last = self.module.rsplit('/').find(|part| !is_version(part)).unwrap_or_default();
        identifiers(&self.item).last().or(last.split('.').next()).unwrap_or_default()
    }
}

pub struct Import {
    pub range: Range<usize>,
    pub module: Range<usize>,
    /// Each with its bytes.
    pub items: Vec<(Wanted, Range<usize>)>,
    /// Its names stand in a list that more can join.
    is_list: bool,
}

static FORMS: LazyLock<Vec<(Family, Regex)>> = LazyLock::new(|| {
    let quoted = r#"['"](?P<module>[^'"]+)['"]"#;
    let forms = [
        (Family::Python, r"from\s+(?P<module>\S+)\s+import\s*\(?(?P<list>[^)]*)".into()),
        (Family::Python, r"import\s+(?P<module>[^\s,]+)(?:\s+as\s+(?P<whole>\S+))?".into()),
        (Family::Script, format!(r"import\s*(?P<whole>[^{{,]*?)[\s,]*(?:\{{(?P<list>[^}}]*)\}})?\s*from\s*{quoted}")),
        (Family::Script, format!(r"[a-z]+\s+(?:\{{(?P<list>[^}}]*)\}}|(?P<whole>\S+))\s*=\s*require\({quoted}\);?$")),
        (Family::Rust, r"(?:pub\S* )?use (?P<module>[^{]+)::(?:\{(?P<list>[^{}]*)\}|(?P<one>[^:{]+));".into()),
        (Family::Go, format!(r"(?:(?P<whole>\S+)\s+)?{quoted}")),
        (Family::Java, r"import\s+(?P<static>static\s+)?(?P<module>\S+)\.(?P<one>[^.;]+);".into()),
        (Family::C, r#"#\s*include\s*(?P<module>[<"][^>"]+[>"])"#.to_owned()),
    ];
    forms.into_iter().map(|(family, form)| (family, pattern(&format!("^{form}")))).collect()
});

pub fn imports(file: &File) -> Vec<Import> {
    let family = Family::around(file.language);
    let read = |range: &Range<usize>| {
        let text = file.text.get(range.clone())?.trim_end();
        let found = FORMS.iter().filter(|(own, _)| *own == family).find_map(|(_, form)| form.captures(text))?;
        let part = |name| found.name(name).map(|part| range.start + part.start()..range.start + part.end());
        let (module, list) = (part("module")?, part("list"));
        let item = |form, at: Range<usize>| (Wanted::new(&file.text[module.clone()], form, &file.text[at.clone()]), at);
        let form = if part("static").is_some() { Form::Static } else { Form::Named };
        let mut items: Vec<_> =
            list.iter().flat_map(|list| split(file, list)).chain(part("one")).map(|at| item(form, at)).collect();
        let whole = part("whole").filter(|whole| !whole.is_empty());
        items.extend(whole.or(items.is_empty().then_some(range.start..range.start)).map(|at| item(Form::Whole, at)));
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
        let is_peer = |other: &&(Wanted, Range<usize>)| other.0.form == self.items[index].0.form;
        let peer = |at: Option<usize>| self.items.get(at?).filter(is_peer).map(|(_, range)| range);
        match (peer(index.checked_sub(1)), peer(Some(index + 1))) {
            (Some(kept), None) | (None, Some(kept)) if self.items.len() == 2 && file.language.name == "rust" => {
                Splice::new(file, self.module.end..self.range.end, format!("::{};", &file.text[kept.clone()]))
            }
            (_, Some(next)) => Splice::new(file, own.start..next.start, ""),
            (Some(before), _) => Splice::new(file, before.end..own.end, ""),
            _ if self.items.len() > 1 => Splice::new(file, own.clone(), ""),
            _ => {
                let mut lines = file.lines_around(&self.range);
                let (above, below) = (&file.text[..lines.start], &file.text[lines.end..]);
                let opens = above.is_empty() || above.ends_with("\n\n") || above.ends_with("(\n");
                lines.end += usize::from(opens && below.starts_with('\n'));
                lines.start -= usize::from(above.ends_with("\n\n") && below.starts_with(')'));
                Splice::new(file, lines, "")
            }
        }
    }
}

/// `line` is where the name is used.
pub fn add(file: &File, wanted: &Wanted, line: u32) -> Vec<Splice> {
    let family = Family::around(file.language);
    let indent = |import: &Import| indent_of(file.line(file.line_of(import.range.start)));
    let mut own = imports(file);
    // A Rust test module has imports of its own.
    let is_nested = family == Family::Rust && !file.is_test() && file.is_test_line(line);
    own.retain(|import| match family {
        Family::Go => true,
        _ if is_nested => indent(import) > 0 && file.function_at(file.line_of(import.range.start)).is_none(),
        _ => indent(import) == 0 && !file.text[import.range.clone()].starts_with("pub"),
    });
    if family == Family::C {
        own.retain(|import| !is_conditional(file, import.range.start));
    }
    if let Some(joined) = own.iter().find_map(|import| extend(file, import, wanted)) {
        return vec![joined];
    }
    let statement = render(file, wanted);
    let (Some(first), Some(last)) = (own.first(), own.last()) else { return vec![first_import(file, &statement)] };
    let order = |wanted: &Wanted| {
        let is_from = family == Family::Python && wanted.form == Form::Named;
        (
            group(family, wanted),
            is_from,
            format!("{}.{}", wanted.module, if family == Family::Java { &wanted.item } else { "" }),
        )
    };
    let of = |import: &Import| import.items.first().map(|(wanted, _)| order(wanted));
    let (ours, lines) = (order(wanted), |import: &Import| file.lines_around(&import.range));
    if family == Family::Go && indent(first) == 0 {
        let mut both = [(of(first), &file.text[first.range.clone()]), (Some(ours.clone()), &statement)];
        both.sort();
        let gap = if of(first).is_some_and(|theirs| theirs.0 == ours.0) { "" } else { "\n" };
        return vec![Splice::new(file, first.range.clone(), format!("(\n\t{}\n{gap}\t{}\n)", both[0].1, both[1].1))];
    }
    let text = format!("{}{statement}\n", &file.text[lines(first)][..indent(first)]);
    let peers: Vec<&Import> = own.iter().filter(|import| of(import).is_some_and(|theirs| theirs.0 == ours.0)).collect();
    let is_later = |import: &&Import| of(import).is_some_and(|theirs| theirs > ours);
    let gap = if family == Family::Script { "" } else { "\n" };
    vec![match (peers.iter().copied().find(is_later), peers.last(), own.iter().find(is_later)) {
        (Some(next), ..) if family != Family::C || next.range != first.range || ours.0 == 1 => {
            Splice::insert(file, lines(next).start, text)
        }
        (_, Some(peer), _) => Splice::insert(file, lines(peer).end, text),
        // A C file's own header comes first.
        (.., Some(next)) if family != Family::C => Splice::insert(file, lines(next).start, format!("{text}{gap}")),
        _ => Splice::insert(file, lines(last).end, format!("{gap}{text}")),
    }]
}

/// Whether it stands under an `#if`, other than a header's guard.
fn is_conditional(file: &File, at: usize) -> bool {
    let count = |start: &str| file.text[..at].lines().filter(|line| line.replace(' ', "").starts_with(start)).count();
    let is_guarded = file.path.contains(".h") && !file.text.contains("#pragma once");
    count("#if") > count("#endif") + usize::from(is_guarded)
}

fn extend(file: &File, import: &Import, wanted: &Wanted) -> Option<Splice> {
    let is_peer =
        |(other, _): &&(Wanted, _)| (&other.module, other.form) == (&wanted.module, Form::Named) && other.item != "*";
    let items: Vec<_> = import.items.iter().filter(is_peer).map(|(_, at)| at.clone()).collect();
    let only = items.first().filter(|_| wanted.form == Form::Named)?;
    if import.is_list {
        return join(file, &items, &wanted.item);
    }
    let mut both = [&file.text[only.clone()], &wanted.item];
    both.sort_unstable();
    (file.language.name == "rust").then(|| Splice::new(file, only.clone(), format!("{{{}}}", both.join(", "))))
}

/// Imports of one group stand together, and groups in this order.
fn group(family: Family, Wanted { module, form, .. }: &Wanted) -> u8 {
    let is_own = [".", "\"", "crate", "super", "self"].iter().any(|start| module.starts_with(start));
    match () {
        () if module == "__future__" || *form == Form::Static => 0,
        () if is_own => 3,
        () if family == Family::C || library::is_standard(family, module) => 1,
        () => 2,
    }
}

fn render(file: &File, Wanted { module, form, item }: &Wanted) -> String {
    match (Family::around(file.language), form) {
        (Family::Python, Form::Whole) if item.is_empty() => format!("import {module}"),
        (Family::Python, Form::Whole) => format!("import {module} as {item}"),
        (Family::Python, _) => format!("from {module} import {item}"),
        (Family::Rust, _) => format!("use {module}::{item};"),
        (Family::Go, _) => format!("{item} \"{module}\"").trim_start().into(),
        (Family::Java, Form::Static) => format!("import static {module}.{item};"),
        (Family::Java, _) => format!("import {module}.{item};"),
        (Family::C, _) => format!("#include {module}"),
        (Family::Script, _) => {
            let model = file.names().imports.first().map_or(&*file.text, |first| &file.text[first.clone()]);
            let quote = if model.matches('\'').count() > model.matches('"').count() { '\'' } else { '"' };
            let end = if model.lines().any(|line| line.ends_with(';')) { ";" } else { "" };
            let names = if *form == Form::Named { format!("{{ {item} }}") } else { item.clone() };
            if is_module(file) {
                return format!("import {names} from {quote}{module}{quote}{end}");
            }
            let keyword = if file.text.contains("const ") || !file.text.contains("var ") { "const" } else { "var" };
            format!("{keyword} {} = require({quote}{module}{quote}){end}", names.trim_start_matches("* as "))
        }
    }
}

/// Whether a script has `import` and `export`, rather than `require`.
pub fn is_module(file: &File) -> bool {
    let has_keywords = file.text.lines().any(|line| line.starts_with("import ") || line.starts_with("export "));
    has_keywords || [".mjs", ".ts", ".tsx"].iter().any(|end| file.path.ends_with(end))
}

/// After what must come first: a licence, a docstring, a package or a guard.
fn first_import(file: &File, statement: &str) -> Splice {
    let openers = ["package ", "#pragma", "#ifndef", "#define", "#!", "//!", "'use strict", "\"use strict"];
    let is_opener = |line: u32| openers.iter().any(|opener| file.line(line).starts_with(opener));
    let mut after = 0;
    for word in &file.names().lexemes {
        let (line, last) = (file.line_of(word.range.start), file.line_of(word.range.end - 1));
        let stands_apart = file.line(last + 1).trim().is_empty() || file.spelling(word).ends_with(['"', '\'']);
        match word.class {
            _ if is_opener(line) && !file.line(line.saturating_sub(1)).starts_with("#define") => after = last,
            Class::Prose if stands_apart && (after == 0 || is_opener(after)) => after = last,
            Class::Prose => {}
            _ => break,
        }
    }
    let keyword = if file.language.name == "go" { "import " } else { "" };
    let below = if file.line(after + 1).trim().is_empty() { "" } else { "\n" };
    let is_definition = ["def ", "class ", "async ", "@"].iter().any(|start| file.line(after + 1).starts_with(start));
    let more = if file.language.name == "python" && is_definition { "\n" } else { "" };
    let above = if after == 0 { "" } else { "\n" };
    Splice::insert(file, file.start_of(after + 1), format!("{above}{keyword}{statement}\n{below}{more}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_import_takes_the_file_s_style_and_place() {
        let (whole, named) =
            (|module| Wanted::new(module, Form::Whole, ""), |module, item| Wanted::new(module, Form::Named, item));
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
            let (file, mut text) = (File::new(path, old.into()).unwrap(), old.to_owned());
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
            let mut splices = add(&file, &Wanted::new("a", Form::Named, "b"), 1);
            for import in imports(&file) {
                splices.extend((0..import.items.len()).map(|index| import.without(&file, index)));
            }
            assert!(splices.iter().all(|splice| file.text.get(splice.range.clone()).is_some()));
        }
    }
}
