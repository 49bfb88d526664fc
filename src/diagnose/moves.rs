//! Follows a definition or a file to where the history shows it has gone.

use crate::code::Ecosystem;

use super::complaint::Complaint;
use super::imports::import_of;
use super::imports::item::{ImportKind, ImportSpec};
use super::imports::modules::{self, resolves_to};
use super::imports::statement::{self, imports};
use super::remedy::{Proof, Remedy};
use super::rename::{self, Renamed, users};
use super::sources::{Sources, Splice, Versions, folder_of, stem_of};
use crate::code::File;
use crate::session::Kind;

/// For a name that is missing where it is asked for.
pub fn of_definition(sources: &Sources, ecosystem: Ecosystem, name: &str) -> Option<Remedy> {
    let defines = |file: &File| file.text.contains(name) && file.definitions().any(|own| own.name == name);
    let homes = sources.definitions(ecosystem, name);
    let (old, (home, definition)) =
        sources.changesets().iter().take_while(|_| !homes.is_empty()).find_map(|changeset| {
            let changes = sources.changes(changeset);
            let left = changes.iter().find(|versions| defines(&versions.old) && !defines(&versions.new))?;
            let has_arrived =
                |path: &str| changes.iter().any(|versions| versions.new.path == path && !defines(&versions.old));
            let arrived = homes
                .iter()
                .filter(|(home, _)| has_arrived(&home.path))
                .min_by_key(|(home, _)| !home.path.contains(".h"))?;
            Some((&left.old, arrived))
        })?;
    let (from, to) = (modules::qualifier(old), modules::qualifier(home));
    let rules = ecosystem.rules().imports;
    if let Some(front) = sources.file(&old.path).filter(|front| rules.is_hidden(old, name, front, to)) {
        let splices = rules.pass_on(&front, &import_of(sources, &front, home, definition, None)?);
        let text = format!("{name} has moved to {}, and {} does not export it any more", home.path, old.path);
        return Some(Remedy::new(Kind::Move, text, splices, Proof::ErrorGone));
    }
    let mut splices = Vec::new();
    for user in sources.mentioning(ecosystem, name).iter().filter(|user| user.path != home.path) {
        let own = imports(user);
        let mut like = None;
        let mut is_wanted = false;
        let is_old = |wanted: &ImportSpec| resolves_to(&user.path, &wanted.module, &old.path);
        for import in &own {
            let index = import.items.iter().position(|(wanted, _)| {
                wanted.form != ImportKind::Whole && wanted.item.split(' ').next() == Some(name) && is_old(wanted)
            });
            if let Some(index) = index {
                let item = &import.items[index].0;
                like = Some(item.clone());
                splices.push(import.without(user, index));
            }
        }
        for at in user.uses(name).filter(|at| !user.names().imports.iter().any(|import| import.contains(&at.start))) {
            let before = &user.text[..at.start];
            match before.strip_suffix('.').or(before.strip_suffix("::")) {
                Some(owner) if owner.rsplit(|c| !crate::code::in_word(c)).next() == Some(from) && from != to => {
                    splices.push(Splice::new(user, owner.len() - from.len()..owner.len(), to));
                }
                Some(_) => {}
                // These saw it with no import, from its own file, package or header.
                None if rules.has_folders_as_modules()
                    && folder_of(&user.path) == folder_of(&old.path)
                    && from != to =>
                {
                    splices.push(Splice::insert(user, at.start, format!("{to}.")));
                }
                None => {
                    is_wanted |= user.path == old.path
                        || rules.has_folders_as_packages()
                            && !definition.is_member
                            && folder_of(&user.path) == folder_of(&old.path)
                }
            }
        }
        let is_near =
            rules.has_folders_as_packages() && !definition.is_member && folder_of(&user.path) == folder_of(&home.path);
        let is_imported = || own.iter().flat_map(|import| &import.items).any(|(wanted, _)| wanted.bound() == name);
        if !is_near && (like.is_some() || is_wanted && !is_imported()) {
            let wanted = import_of(sources, user, home, definition, like.as_ref().map(|like| &*like.module))?;
            let wanted = ImportSpec { item: like.map_or(wanted.item.clone(), |like| like.item), ..wanted };
            splices = with_import(user, splices, &wanted);
        }
    }
    let text = format!(
        "{name} has moved from {} to {}, and {} for it in the old place",
        old.path,
        home.path,
        users(&splices, "still looks", "still look")
    );
    let is_needed = !splices.is_empty();
    splices.extend(rules.export(home, definition).into_iter().filter(|_| !definition.is_member));
    is_needed.then(|| Remedy::new(Kind::Move, text, splices, Proof::ErrorGone))
}

/// A script that imports a name from where it no longer is gets no error, only `undefined`.
pub fn silent(sources: &Sources) -> Vec<Remedy> {
    let changes = sources.changesets().iter().take(4).flat_map(|changeset| sources.changes(changeset));
    let silent = changes.filter(|versions| versions.old.rules().imports.fails_silently());
    let gone = silent.flat_map(|Versions { old, new }| {
        let gone =
            old.definitions().filter(|own| !own.is_member && new.definitions().all(|kept| kept.name != own.name));
        gone.map(|own| (old.language.ecosystem, &own.name))
    });
    gone.take(8).filter_map(|(ecosystem, name)| of_definition(sources, ecosystem, name)).take(2).collect()
}

/// The import's place is found in the file as the other splices leave it.
fn with_import(user: &File, splices: Vec<Splice>, wanted: &ImportSpec) -> Vec<Splice> {
    let (own, mut others): (Vec<_>, Vec<_>) = splices.into_iter().partition(|splice| splice.path == user.path);
    let Some(without) = File::new(&user.path, super::sources::spliced(&user.text, &own)) else { return others };
    let text = super::sources::spliced(&without.text, &statement::add(&without, wanted, 1));
    let (old, new) = crate::code::differing(&user.text, &text);
    others.push(Splice::new(user, old, &text[new]));
    others
}

/// The file that was `gone`, among those that the same revision brought.
fn successor<'a>(changes: &'a [Versions], gone: &File) -> Option<&'a File> {
    let kept = |new: &&File| gone.text.lines().filter(|line| new.text.contains(line)).count();
    let added = changes.iter().filter(|versions| versions.old.text.is_empty()).map(|versions| &versions.new);
    added
        .filter(|new| new.language.name == gone.language.name)
        .max_by_key(kept)
        .filter(|new| 2 * kept(new) > gone.text.lines().count())
}

/// For a module that is not found.
pub fn of_file(sources: &Sources, complaint: &Complaint, module: &str) -> Option<Remedy> {
    let ecosystem = Ecosystem::of(&complaint.at.as_ref()?.file);
    let last =
        module.trim_end_matches(".js").rsplit(['/', '.']).find(|part| part.len() > 3 || !module.contains(".h"))?;
    let mut moved: Vec<(&File, &File)> = Vec::new();
    for changes in sources.changesets().iter().map(|changeset| sources.changes(changeset)) {
        let gone = changes.iter().filter(|versions| versions.new.text.is_empty() && !sources.has(&versions.old.path));
        let gone: Vec<&File> =
            gone.map(|versions| &versions.old).filter(|old| Ecosystem::of(&old.path) == ecosystem).collect();
        if gone.iter().any(|old| old.path.contains(last)) {
            moved = gone
                .into_iter()
                .filter_map(|old| Some((old, successor(changes, old).filter(|new| sources.has(&new.path))?)))
                .collect();
            break;
        }
    }
    let ecosystem = ecosystem?;
    let (first, now) = *moved.iter().find(|(old, _)| old.path.contains(last))?;
    let rules = ecosystem.rules().imports;
    let mut splices = Vec::new();
    for &(old, new) in &moved {
        let (from, to) = (modules::qualifier(old), modules::qualifier(new));
        if rules.has_modules_as_names() {
            let renamed = Renamed { old: from.into(), new: to.into(), path: new.path.clone(), definition: None };
            let is_path = |splice: &Splice| {
                sources.file(&splice.path).is_some_and(|file| {
                    file.text[splice.range.end..].starts_with("::") || file.text[..splice.range.start].ends_with("mod ")
                })
            };
            splices.extend(rename::everywhere(sources, ecosystem, &renamed, true).into_iter().filter(is_path));
            continue;
        }
        for user in sources.mentioning(ecosystem, "") {
            let before = splices.len();
            // A file that has moved spelt its own imports from where it was.
            let origin = moved.iter().find(|(_, new)| new.path == user.path).map_or(&user.path, |(old, _)| &old.path);
            for at in spellings(&user).into_iter().filter(|at| resolves_to(origin, &user.text[at.clone()], &old.path)) {
                let module = modules::name(sources, &user.path, new, Some(&user.text[at.clone()]))?;
                splices.extend(rules.moved(&user, &at, module, from, to).map(|text| Splice::new(&user, at, text)));
            }
            let is_whole = || {
                imports(&user)
                    .iter()
                    .flat_map(|import| &import.items)
                    .any(|(wanted, _)| wanted.item.is_empty() && wanted.bound() == from)
            };
            if splices.len() > before && from != to && !rules.is_textual() && is_whole() {
                splices.extend(
                    user.uses(from)
                        .filter(|at| user.text[at.end..].starts_with('.'))
                        .map(|at| Splice::new(&user, at, to)),
                );
            }
        }
    }
    let text = format!(
        "{} has moved to {}, and {} the old path",
        first.path,
        now.path,
        users(&splices, "still has", "still have")
    );
    (!splices.is_empty()).then(|| Remedy::new(Kind::Move, text, splices, Proof::ErrorGone))
}

/// A file that has moved, and still imports its neighbours as from where it was.
pub fn of_importer(sources: &Sources, complaint: &Complaint, module: &str) -> Option<Remedy> {
    let last = stem_of(module.rsplit(['/', '.']).find(|part| !["js", "mjs", "ts", "h", "hpp"].contains(part))?);
    sources.changesets().iter().map(|changeset| sources.changes(changeset)).find_map(|changes| {
        changes.iter().filter(|versions| versions.new.text.is_empty() && versions.old.text.contains(last)).find_map(
            |Versions { old, .. }| {
                let user = sources.file(&successor(changes, old)?.path).filter(|user| {
                    complaint.at.as_ref().is_none_or(|at| Ecosystem::of(&at.file) == Ecosystem::of(&user.path))
                })?;
                let respelt = |at: std::ops::Range<usize>| {
                    let like = &user.text[at.clone()];
                    let find = |from: &str| {
                        sources
                            .paths()
                            .iter()
                            .find(|path| Ecosystem::of(path) == Ecosystem::of(from) && resolves_to(from, like, path))
                    };
                    let target = sources.file(find(&old.path).filter(|_| find(&user.path).is_none())?)?;
                    Some(Splice::new(&user, at.clone(), modules::name(sources, &user.path, &target, Some(like))?))
                };
                let splices: Vec<Splice> = spellings(&user).into_iter().filter_map(respelt).collect();
                let text = format!(
                    "{} has moved to {}, and its imports are still relative to the old location",
                    old.path, user.path
                );
                (!splices.is_empty()).then(|| Remedy::new(Kind::Move, text, splices, Proof::ErrorGone))
            },
        )
    })
}

/// Where a file names modules.
fn spellings(file: &File) -> Vec<std::ops::Range<usize>> {
    let in_imports = || imports(file).into_iter().map(|import| import.module).collect();
    file.rules().imports.mentions_of_modules(file).unwrap_or_else(in_imports)
}
