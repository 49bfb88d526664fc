//! Finds where a name comes from: as the project imports it elsewhere or once did, from the
//! project's own definitions, or from the standard library.

use crate::code::Ecosystem;
use std::rc::Rc;

use super::item::{ImportKind, ImportSpec};
use super::modules::{self, resolves_to};
use super::statement::{self, imports};
use crate::code::{Definition, File};
use crate::diagnose::complaint::Complaint;
use crate::diagnose::library;
use crate::diagnose::remedy::{Proof, Remedy};
use crate::diagnose::sources::{Sources, Splice, folder_of};
use crate::session::Kind;

/// Places to try for one name.
const MOST: usize = 4;

pub fn missing(sources: &Sources, complaint: &Complaint, name: &str, owner: &str) -> Vec<Remedy> {
    let Some(file) = complaint.file(sources) else { return Vec::new() };
    let ecosystem = file.language.ecosystem;
    let rules = file.rules().imports;
    let mut own = sources.definitions(ecosystem, name);
    own.retain(|(home, definition)| {
        home.path != file.path && (!definition.is_member || rules.has_folders_as_packages())
    });
    own.sort_by_key(|(home, _)| {
        (home.is_test(), !home.path.contains(".h"), folder_of(&home.path) != folder_of(&file.path))
    });

    let bound =
        |name: &str| imports(&file).into_iter().flat_map(|import| import.items).find(|(item, _)| item.bound() == name);
    if let Some((through, _)) = bound(name).or_else(|| bound(owner)).filter(|_| !rules.is_textual()) {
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
    let mut found: Vec<(ImportSpec, Vec<Splice>)> =
        precedents(sources, &file, name).into_iter().map(|wanted| (wanted, Vec::new())).collect();
    let usual = found.first().map(|(first, _)| first.clone()).filter(|first| found.iter().all(|(own, _)| own == first));
    for (home, definition) in
        own.iter().filter(|(home, _)| !rules.has_folders_as_modules() && (file.is_test() || !home.is_test()))
    {
        found.extend(
            import_of(sources, &file, home, definition, None).map(|wanted| (wanted, rules.export(home, definition))),
        );
    }
    found.extend(own_modules(sources, &file, name).into_iter().map(|wanted| (wanted, Vec::new())));
    found.extend(
        library::homes(&file, name)
            .into_iter()
            .map(|(module, is_whole)| (rules.of_library(&file, module, is_whole, name), Vec::new())),
    );
    if found.is_empty() && rules.may_be_a_package(sources, &file, name) {
        found.push((rules.of_library(&file, name, true, name), Vec::new()));
    }
    let mut seen: Vec<ImportSpec> =
        imports(&file).into_iter().flat_map(|import| import.items).map(|(item, _)| item).collect();
    found.retain(|(wanted, _)| {
        !seen.contains(wanted) && {
            seen.push(wanted.clone());
            true
        }
    });
    let are_alike = rules.are_alike(&Vec::from_iter(found.iter().map(|(wanted, _)| wanted)));
    let remedy = |(wanted, exports): (ImportSpec, Vec<Splice>)| {
        let text = match wanted.module == name {
            true => format!("{} uses {name} without importing it", file.path),
            false => format!("{} uses {name} without importing it from {}", file.path, wanted.module),
        };
        let splices = [statement::add(&file, &wanted, complaint.line()), exports].concat();
        let is_decided = are_alike || usual.as_ref() == Some(&wanted);
        Remedy { is_decided, ..Remedy::new(Kind::Import, text, splices, Proof::ErrorGone) }
    };
    found.into_iter().take(MOST).map(remedy).collect()
}

/// How the file once imported the name, and how others do.
fn precedents(sources: &Sources, file: &File, name: &str) -> Vec<ImportSpec> {
    let ecosystem = file.language.ecosystem;
    let rules = file.rules().imports;
    if rules.is_textual() {
        return Vec::new();
    }
    let earlier = sources.changesets().iter().take(5).flat_map(|changeset| sources.changes(changeset));
    let earlier: Vec<&File> = earlier.map(|versions| &versions.old).filter(|old| old.path == file.path).collect();
    let mut others = sources.mentioning(ecosystem, name);
    others.sort_by_key(|other| (other.is_test() != file.is_test(), folder_of(&other.path) != folder_of(&file.path)));
    let mut found = Vec::new();
    for other in earlier.into_iter().chain(others.iter().take(50).map(|other| &**other)) {
        let items = imports(other).into_iter().flat_map(|import| import.items).map(|(wanted, _)| wanted);
        for wanted in items.filter(|wanted| wanted.bound() == name) {
            let is_own = || {
                sources.paths().iter().any(|path| {
                    Ecosystem::of(path) == Some(ecosystem) && resolves_to(&other.path, &wanted.module, path)
                })
            };
            // The project's own modules are spelt anew for this file, from where the name is now.
            let holds_here = other.path == file.path && library::is_standard(ecosystem, &wanted.module)
                || !wanted.module.starts_with('.') && (rules.has_folders_as_modules() || !is_own())
                || wanted.form == ImportKind::Whole && folder_of(&other.path) == folder_of(&file.path);
            found.extend(holds_here.then_some(wanted));
        }
    }
    found
}

/// One of the file's imports from the project, to spell another like it.
fn example(sources: &Sources, file: &File) -> Option<String> {
    let is_own = |module: &String| {
        sources
            .paths()
            .iter()
            .any(|path| Ecosystem::of(path) == Ecosystem::of(&file.path) && resolves_to(&file.path, module, path))
    };
    imports(file).into_iter().map(|import| file.text[import.module].to_owned()).rfind(is_own)
}

pub fn import_of(
    sources: &Sources,
    user: &File,
    home: &File,
    definition: &Definition,
    like: Option<&str>,
) -> Option<ImportSpec> {
    let example = example(sources, user);
    let module = modules::name(sources, &user.path, home, like.or(example.as_deref()))?;
    user.rules().imports.of_definition(&module, home, definition)
}

/// The project's modules and packages that go by this name.
fn own_modules(sources: &Sources, file: &File, name: &str) -> Vec<ImportSpec> {
    let ecosystem = file.language.ecosystem;
    let like = example(sources, file);
    let near = sources
        .paths()
        .iter()
        .filter(|path| Ecosystem::of(path) == Some(ecosystem) && path.contains(name) && **path != file.path);
    let wanted = |home: Rc<File>| {
        let module = modules::name(sources, &file.path, &home, like.as_deref())?;
        file.rules().imports.of_module(&module, name, &home)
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
    through: &ImportSpec,
    home: &Rc<File>,
    definition: &Definition,
) -> Option<Remedy> {
    let name = &*definition.name;
    let ecosystem = user.language.ecosystem;
    let rules = user.rules().imports;
    let is_asked = |path: &&String| {
        let is_meant = || Ecosystem::of(path) == Some(ecosystem) && resolves_to(&user.path, &through.module, path);
        rules.is_asked(&through.module, home, path).unwrap_or_else(is_meant)
    };
    let asked = sources.file(sources.paths().iter().find(is_asked)?)?;
    let mut splices = rules.export(home, definition);
    if asked.path != home.path {
        // Only the file that stands for a folder passes on the names of others.
        let is_front = ["__init__", "index", "mod", "lib"].contains(&crate::diagnose::sources::stem_of(&asked.path));
        let like = rules.like_a_neighbour().filter(|_| example(sources, &asked).is_none());
        let wanted = import_of(sources, &asked, home, definition, like).filter(|_| is_front)?;
        splices.extend(rules.pass_on(&asked, &wanted));
    }
    let text = format!("{} does not export {name}", asked.path);
    (!splices.is_empty()).then(|| Remedy::new(Kind::Import, text, splices, Proof::ErrorGone))
}

pub fn unused(sources: &Sources, complaint: &Complaint, module: &str) -> Option<Remedy> {
    let file = complaint.file(sources)?;
    let is_it =
        |(wanted, _): &(ImportSpec, _)| wanted.module == module || module.rsplit("::").next() == Some(wanted.bound());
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
            let splices = front.rules().imports.pass_on(&front, &ImportSpec::new(module, ImportKind::Named, "E"));
            assert_eq!(spliced(&front.text, &splices), [head, line, tail].concat());
        }
    }
}
