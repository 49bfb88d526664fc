//! Finds where a name comes from: as the project imports it elsewhere or once did, from the
//! project's own definitions, or from the standard library.

use std::rc::Rc;

use super::exports::{export, listed};
use super::modules::{self, means};
use super::statement::{self, Form, Wanted, imports};
use crate::code::{Definition, File, Sort};
use crate::diagnose::complaint::{Complaint, pattern};
use crate::diagnose::library;
use crate::diagnose::remedy::{Proof, Remedy};
use crate::diagnose::sources::{Family, Sources, Splice, folder_of};
use crate::session::Kind;

/// Places to try for one name.
const MOST: usize = 4;

pub fn missing(sources: &Sources, complaint: &Complaint, name: &str, owner: &str) -> Vec<Remedy> {
    let Some(file) = complaint.file(sources) else { return Vec::new() };
    let (family, line) = (Family::around(file.language), complaint.line());
    let mut own = sources.definitions(family, name);
    own.retain(|(home, definition)| home.path != file.path && (!definition.is_member || family == Family::Java));
    own.sort_by_key(|(home, _)| {
        (home.is_test(), !home.path.contains(".h"), folder_of(&home.path) != folder_of(&file.path))
    });

    let bound =
        |name: &str| imports(&file).into_iter().flat_map(|import| import.items).find(|(item, _)| item.bound() == name);
    if let Some((through, _)) = bound(name).or_else(|| bound(owner)).filter(|_| family != Family::C) {
        return own
            .iter()
            .filter_map(|(home, definition)| exported(sources, &file, &through, home, definition))
            .collect();
    }
    let is_member =
        |at: &std::ops::Range<usize>| file.text[..at.start].ends_with('.') && !file.text[..at.start].ends_with("...");
    if file.uses(name).all(|at| is_member(&at)) {
        return Vec::new();
    }
    let mut found: Vec<(Wanted, Vec<Splice>)> =
        precedents(sources, &file, name).into_iter().map(|wanted| (wanted, Vec::new())).collect();
    let usual = found.first().map(|(first, _)| first.clone()).filter(|first| found.iter().all(|(own, _)| own == first));
    for (home, definition) in own.iter().filter(|(home, _)| family != Family::Go && (file.is_test() || !home.is_test()))
    {
        found
            .extend(import_of(sources, &file, home, definition, None).map(|wanted| (wanted, export(home, definition))));
    }
    found.extend(own_modules(sources, &file, name).into_iter().map(|wanted| (wanted, Vec::new())));
    found.extend(
        library::homes(&file, name)
            .into_iter()
            .map(|(module, is_whole)| (standard(&file, module, is_whole, name), Vec::new())),
    );
    let is_qualifier = file.uses(name).any(|at| file.text[at.end..].starts_with('.'));
    let is_declared = || {
        modules::home(sources, &file.path, "package.json")
            .is_some_and(|(_, text)| text.contains(&format!("\"{name}\":")))
    };
    if found.is_empty() && (family == Family::Python && is_qualifier || family == Family::Script && is_declared()) {
        found.push((standard(&file, name, true, name), Vec::new()));
    }
    let mut seen: Vec<Wanted> =
        imports(&file).into_iter().flat_map(|import| import.items).map(|(item, _)| item).collect();
    found.retain(|(wanted, _)| {
        !seen.contains(wanted) && {
            seen.push(wanted.clone());
            true
        }
    });
    // These give the same things under one name, and so do any two headers that build.
    let is_alias = |wanted: &Wanted| ["typing", "collections", "collections.abc"].contains(&&*wanted.module);
    let are_alike = family == Family::C || found.iter().all(|(wanted, _)| is_alias(wanted));
    let remedy = |(wanted, exports): (Wanted, Vec<Splice>)| {
        let text = match wanted.module == name {
            true => format!("{} uses {name} without importing it", file.path),
            false => format!("{} uses {name} without importing it from {}", file.path, wanted.module),
        };
        let splices = [statement::add(&file, &wanted, line), exports].concat();
        let is_decided = are_alike || usual.as_ref() == Some(&wanted);
        Remedy { is_decided, ..Remedy::new(Kind::Import, text, splices, Proof::ErrorGone) }
    };
    found.into_iter().take(MOST).map(remedy).collect()
}

fn standard(file: &File, module: &str, is_whole: bool, name: &str) -> Wanted {
    match (Family::around(file.language), is_whole) {
        (Family::Script, _) => {
            let is_bare =
                imports(file).iter().any(|import| library::is_bare_builtin(&file.text[import.module.clone()]));
            let module = if is_bare { module.trim_start_matches("node:") } else { module };
            Wanted::new(module, if is_whole { Form::Whole } else { Form::Named }, name)
        }
        (Family::C, _) | (_, true) => Wanted::new(module, Form::Whole, ""),
        (Family::Java, _) if name.starts_with(char::is_lowercase) => Wanted::new(module, Form::Static, name),
        _ => Wanted::new(module, Form::Named, name),
    }
}

/// How the file once imported the name, and how others do.
fn precedents(sources: &Sources, file: &File, name: &str) -> Vec<Wanted> {
    let family = Family::around(file.language);
    let earlier = sources.revisions().iter().take(5).flat_map(|revision| sources.changes(revision));
    let earlier: Vec<&File> = earlier.map(|versions| &versions.old).filter(|old| old.path == file.path).collect();
    let mut others = if family == Family::C { Vec::new() } else { sources.mentioning(family, name) };
    others.sort_by_key(|other| (other.is_test() != file.is_test(), folder_of(&other.path) != folder_of(&file.path)));
    let mut found = Vec::new();
    for other in earlier.into_iter().chain(others.iter().take(50).map(|other| &**other)) {
        let items = imports(other).into_iter().flat_map(|import| import.items).map(|(wanted, _)| wanted);
        for wanted in items.filter(|wanted| wanted.bound() == name && family != Family::C) {
            let is_own = || {
                sources
                    .paths()
                    .iter()
                    .any(|path| Family::of(path) == Some(family) && means(&other.path, &wanted.module, path))
            };
            // The project's own modules are spelt anew for this file, from where the name is now.
            let holds_here = other.path == file.path && library::is_standard(family, &wanted.module)
                || !wanted.module.starts_with('.') && (family == Family::Go || !is_own())
                || wanted.form == Form::Whole && folder_of(&other.path) == folder_of(&file.path);
            found.extend(holds_here.then_some(wanted));
        }
    }
    found
}

/// One of the file's imports from the project, to spell another like it.
fn example(sources: &Sources, file: &File) -> Option<String> {
    let is_own = |module: &String| {
        sources.paths().iter().any(|path| Family::of(path) == Family::of(&file.path) && means(&file.path, module, path))
    };
    imports(file).into_iter().map(|import| file.text[import.module].to_owned()).rfind(is_own)
}

pub fn import_of(
    sources: &Sources,
    user: &File,
    home: &File,
    definition: &Definition,
    like: Option<&str>,
) -> Option<Wanted> {
    let (name, example) = (&*definition.name, example(sources, user));
    let module = modules::name(sources, &user.path, home, like.or(example.as_deref()))?;
    let is_default = ["export default ", "export default function ", "export default class ", "module.exports = "]
        .iter()
        .any(|start| {
            home.text.split(start).skip(1).any(|rest| rest.split(|c| !crate::code::in_word(c)).next() == Some(name))
        });
    Some(match Family::around(user.language) {
        Family::C if !home.path.contains(".h") => return None,
        Family::C | Family::Go => Wanted::new(&module, Form::Whole, ""),
        Family::Java if definition.is_member => {
            let form = if definition.sort == Sort::Type { Form::Named } else { Form::Static };
            Wanted::new(&format!("{module}.{}", modules::qualifier(home)), form, name)
        }
        Family::Script if is_default => Wanted::new(&module, Form::Whole, name),
        _ => Wanted::new(&module, Form::Named, name),
    })
}

/// The project's modules and packages that go by this name.
fn own_modules(sources: &Sources, file: &File, name: &str) -> Vec<Wanted> {
    let (family, like) = (Family::around(file.language), example(sources, file));
    let near = sources
        .paths()
        .iter()
        .filter(|path| Family::of(path) == Some(family) && path.contains(name) && **path != file.path);
    let wanted = |home: Rc<File>| {
        let module = modules::name(sources, &file.path, &home, like.as_deref())?;
        let parent = module.strip_suffix(name).unwrap_or_default();
        Some(match family {
            Family::Go => Wanted::new(&module, Form::Whole, ""),
            Family::Python if parent.is_empty() => Wanted::new(&module, Form::Whole, ""),
            Family::Python if parent.trim_matches('.').is_empty() => Wanted::new(parent, Form::Named, name),
            Family::Python | Family::Rust => Wanted::new(parent.trim_end_matches(['.', ':']), Form::Named, name),
            Family::Script if home.text.contains("export default") => Wanted::new(&module, Form::Whole, name),
            Family::Script => Wanted::new(&module, Form::Whole, &format!("* as {name}")),
            Family::Java | Family::C => return None,
        })
    };
    near.filter_map(|path| sources.file(path))
        .filter(|home| modules::qualifier(home) == name)
        .filter_map(wanted)
        .collect()
}

/// `user` asks a module for a name, which that module does not give out.
fn exported(
    sources: &Sources,
    user: &File,
    through: &Wanted,
    home: &Rc<File>,
    definition: &Definition,
) -> Option<Remedy> {
    let (name, family) = (&*definition.name, Family::around(user.language));
    let is_asked = |path: &&String| match (family, through.module.contains("::")) {
        (Family::Rust, false) => path.ends_with("src/lib.rs") && home.path.starts_with(folder_of(path)),
        _ => Family::of(path) == Some(family) && means(&user.path, &through.module, path),
    };
    let asked = sources.file(sources.paths().iter().find(is_asked)?)?;
    let mut splices = export(home, definition);
    if asked.path != home.path {
        // Only the file that stands for a folder passes on the names of others.
        let is_front = ["__init__", "index", "mod", "lib"].contains(&crate::diagnose::sources::stem_of(&asked.path));
        let like = (family == Family::Python && example(sources, &asked).is_none()).then_some(".");
        let wanted = import_of(sources, &asked, home, definition, like).filter(|_| is_front)?;
        splices.extend(passed_on(&asked, &wanted));
    }
    let text = format!("{} does not export {name}", asked.path);
    (!splices.is_empty()).then(|| Remedy::new(Kind::Import, text, splices, Proof::ErrorGone))
}

/// Has a file give out a name that it takes from another.
pub fn passed_on(front: &File, wanted: &Wanted) -> Vec<Splice> {
    let Wanted { module, item, .. } = wanted;
    let after_last = |statement: &str, line: String| {
        let last = pattern(&format!("(?m)^{statement}.*\n")).find_iter(&front.text).last();
        vec![Splice::insert(front, last.map_or(front.text.len(), |last| last.end()), line)]
    };
    match Family::around(front.language) {
        Family::Rust => {
            let module = if front.text.contains("pub use crate::") {
                module
            } else {
                module.rsplit("::").next().unwrap_or_default()
            };
            let start = format!("pub use {module}::{{");
            let list = front.text.find(&start).and_then(|at| front.list_at(at + start.len() - 1, false));
            let joined = list.and_then(|list| statement::join(front, &list.items, item));
            let (after, gap) =
                if front.text.contains("\npub use ") { ("pub use [^;]*;", "") } else { (r"(pub\S* )?mod \w+;", "\n") };
            joined.map_or_else(|| after_last(after, format!("{gap}pub use {module}::{item};\n")), |joined| vec![joined])
        }
        Family::Script if statement::is_module(front) => {
            let quote = if front.text.contains("from '") { '\'' } else { '"' };
            let from = format!("}} from {quote}{module}{quote}");
            let open = front.text.find(&from).and_then(|close| front.text[..close].rfind('{'));
            let list = open
                .filter(|&open| front.text[..open].ends_with("export "))
                .and_then(|open| front.list_at(open, false));
            let joined = list.and_then(|list| statement::join(front, &list.items, item));
            joined.map_or_else(
                || after_last("export [^;(=]* from ", format!("export {{ {item} {from};\n")),
                |joined| vec![joined],
            )
        }
        family => {
            let quote = if front.text.matches('\'').count() > front.text.matches('"').count() { '\'' } else { '"' };
            let entry = if family == Family::Python { format!("{quote}{item}{quote}") } else { item.clone() };
            [statement::add(front, wanted, 1), listed(front, item, &entry).unwrap_or_default()].concat()
        }
    }
}

pub fn unused(sources: &Sources, complaint: &Complaint, module: &str) -> Option<Remedy> {
    let file = complaint.file(sources)?;
    let is_it =
        |(wanted, _): &(Wanted, _)| wanted.module == module || module.rsplit("::").next() == Some(wanted.bound());
    let splice =
        imports(&file).iter().find_map(|import| Some(import.without(&file, import.items.iter().position(is_it)?)))?;
    Some(Remedy::new(
        Kind::Import,
        format!("{} imports {module} and does not use it", file.path),
        vec![splice],
        Proof::ErrorGone,
    ))
}

/// A compiler puts its import at the top. This puts the same where the file has its others.
pub fn restyled(sources: &Sources, complaint: &Complaint, splices: Vec<Splice>) -> Vec<Splice> {
    let placed = || {
        let ([splice], file) = (&splices[..], complaint.file(sources)?) else { return None };
        let alone = File::new(&file.path, splice.text.trim().to_owned() + "\n").filter(|_| splice.path == file.path)?;
        Some(statement::add(&file, &imports(&alone).first()?.items.first()?.0, complaint.line()))
    };
    placed().unwrap_or(splices)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnose::sources::spliced;

    #[test]
    fn a_name_is_passed_on_beside_its_like_and_never_inside_a_block() {
        for (path, module, head, line, tail) in [
            ("lib.rs", "error", "mod error;\n", "\npub use error::E;\n", "\nmod tests {\n    use super::*;\n}\n"),
            (
                "a.js",
                "./e",
                "export { a } from \"./a\";\n",
                "export { E } from \"./e\";\n",
                "export function f() {\n  a();\n}\n",
            ),
        ] {
            let front = File::new(path, [head, tail].concat()).unwrap();
            let splices = passed_on(&front, &Wanted::new(module, Form::Named, "E"));
            assert_eq!(spliced(&front.text, &splices), [head, line, tail].concat());
        }
    }
}
