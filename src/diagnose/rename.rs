//! Finishes a rename that the history shows was begun.

use crate::code::Ecosystem;
use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::complaint::Complaint;
use super::remedy::{Proof, Remedy};
use super::sources::{Sources, Splice, Versions};
use crate::code::{Class, Definition, File, Lexeme, Sort, edit_size, in_word, name_words};
use crate::session::Kind;

/// Revisions in which to look for a rename that no error names.
const RECENT: usize = 4;

pub struct Renamed {
    pub old: String,
    pub new: String,
    /// The file in which that was done.
    pub path: String,
    /// None for a parameter, a local or a module, or if only uses were renamed.
    pub definition: Option<Definition>,
}

/// The bytes of each word that took the place of another, old and new.
pub fn replacements(Versions { old, new }: &Versions) -> Vec<(Range<usize>, Range<usize>)> {
    let [before, after] = [old, new].map(|file| file.text.split_inclusive('\n').collect::<Vec<_>>());
    let mut found = Vec::new();
    for (tag, ours, theirs) in
        capture_diff_slices(Algorithm::Patience, &before, &after).iter().map(|op| op.as_tag_tuple())
    {
        if tag != DiffTag::Replace || ours.len() + theirs.len() > 400 {
            continue;
        }
        let [ours, theirs] = [(old, ours), (new, theirs)].map(|(file, lines)| {
            let bytes = file.start_of(lines.start as u32 + 1)..file.start_of(lines.end as u32 + 1);
            let words = file
                .names()
                .lexemes
                .iter()
                .filter(|word| bytes.contains(&word.range.start) && word.class != Class::Prose);
            words.map(|word| (file.spelling(word), word.range.clone())).unzip::<_, _, Vec<_>, Vec<_>>()
        });
        for (tag, from, to) in
            capture_diff_slices(Algorithm::Myers, &ours.0, &theirs.0).iter().map(|op| op.as_tag_tuple())
        {
            if tag == DiffTag::Replace && from.len() == to.len() {
                found.extend(from.zip(to).map(|(from, to)| (ours.1[from].clone(), theirs.1[to].clone())));
            }
        }
    }
    found
}

fn renames(versions @ Versions { old, new }: &Versions) -> Vec<Renamed> {
    let count = |file: &File, name: &str| file.definitions().filter(|own| own.name == name).count();
    let renamed = |from: &str, to: &str, definition: Option<&Definition>| Renamed {
        old: from.into(),
        new: to.into(),
        path: new.path.clone(),
        definition: definition.cloned(),
    };
    let mut found = Vec::new();
    for (from, to) in replacements(versions) {
        let name = &old.text[from.clone()];
        let other = &new.text[to.clone()];
        if old.uses(name).any(|at| at == from) && new.uses(other).any(|at| at == to) {
            let definition = new.definitions().find(|own| own.at == to.start && count(new, name) < count(old, name));
            found.extend(
                (definition.is_some() || old.uses(other).next().is_none()).then(|| renamed(name, other, definition)),
            );
        }
    }
    // A definition that has moved within its file, or changed with its name, is known by its text.
    for gone in old.definitions().filter(|own| count(new, &own.name) == 0) {
        let text = &old.text[gone.range.clone()];
        let distance =
            |own: &&Definition| edit_size(&text.replace(&gone.name, &own.name), &new.text[own.range.clone()]);
        let fresh = new.definitions().filter(|own| own.sort == gone.sort && count(old, &own.name) == 0).take(20);
        let nearest = fresh.min_by_key(distance).filter(|own| 3 * distance(own) <= edit_size(text, ""));
        found.extend(nearest.map(|own| renamed(&gone.name, &own.name, Some(own))));
    }
    found.sort_by_key(|renamed| renamed.definition.is_none());
    found
}

/// For a name that is missing. `all` are the complaints of the run.
pub fn finish(sources: &Sources, complaint: &Complaint, name: &str, all: &[&Complaint]) -> Vec<Remedy> {
    let Some(file) = complaint.file(sources) else { return Vec::new() };
    let ecosystem = file.language.ecosystem;
    let count = |file: &File| file.text.matches(name).count();
    for changeset in sources.changesets() {
        let changes =
            sources.changes(changeset).iter().filter(|versions| Ecosystem::of(&versions.new.path) == Some(ecosystem));
        let mut found: Vec<Renamed> =
            changes.filter(|versions| count(&versions.old) != count(&versions.new)).flat_map(renames).collect();
        found.sort_by_key(|renamed| renamed.definition.is_none());
        let is_defined = |name: &str| !sources.definitions(ecosystem, name).is_empty();
        let is_module = |name: &str| {
            ecosystem.rules().imports.has_modules_as_names()
                && !sources.mentioning(ecosystem, &format!("mod {name}")).is_empty()
        };
        for renamed in found {
            let mut ways = Vec::new();
            if renamed.old == name
                && (renamed.definition.is_some() && is_defined(&renamed.new) || is_module(&renamed.new))
            {
                // Another thing of the same name keeps it.
                let everywhere = everywhere(sources, ecosystem, &renamed, false);
                let is_blamed = |splice: &&Splice| is_on_a_blamed_line(sources, splice, all);
                let mut blamed: Vec<Splice> = everywhere.iter().filter(is_blamed).cloned().collect();
                blamed.extend(
                    file.uses(name)
                        .filter(|at| complaint.bytes(&file).contains(&at.start))
                        .map(|at| Splice::new(&file, at, &*renamed.new)),
                );
                ways = if is_defined(name) { vec![blamed, everywhere] } else { vec![everywhere, blamed] };
            } else if renamed.new == name
                && is_defined(&renamed.old)
                && !is_defined(name)
                && 2 * shared_words(&renamed) >= 1
            {
                ways.push(everywhere(sources, ecosystem, &renamed, true));
            } else if renamed.path == file.path
                && !is_defined(&renamed.old)
                && [&renamed.old, &renamed.new].contains(&&name.to_owned())
            {
                let Some(function) = file.function_at(complaint.line()) else { continue };
                let inside = |name| {
                    file.uses(name).filter(|at| {
                        function.lines().contains(&file.line_of(at.start)) && !file.text[..at.start].ends_with('.')
                    })
                };
                if inside(&renamed.new).next().is_some() {
                    ways.push(inside(&renamed.old).map(|at| Splice::new(&file, at, &*renamed.new)).collect());
                }
            }
            ways.retain(|splices| !splices.is_empty());
            if !ways.is_empty() {
                let proof = if renamed.definition.is_some() { Proof::ErrorGone } else { Proof::CleanLine };
                return ways.into_iter().map(|splices| remedy(&renamed, splices, proof)).collect();
            }
        }
    }
    Vec::new()
}

/// A test that calls something new in place of something old may want new code, not a new name.
fn shared_words(Renamed { old, new, path, .. }: &Renamed) -> usize {
    let is_in_code = crate::code::Language::of(path).is_some_and(|language| !language.is_test_path(path));
    name_words(old).iter().filter(|word| name_words(new).contains(word)).count() + usize::from(is_in_code)
}

fn is_on_a_blamed_line(sources: &Sources, splice: &Splice, all: &[&Complaint]) -> bool {
    let line = sources.file(&splice.path).map(|file| file.line_of(splice.range.start));
    all.iter().filter_map(|complaint| complaint.at.as_ref()).any(|at| at.file == splice.path && Some(at.line) == line)
}

/// A script that reads a field by its old name gets no error, only `undefined`.
pub fn silent(sources: &Sources) -> Vec<Remedy> {
    let changes = sources.changesets().iter().take(RECENT).flat_map(|changeset| sources.changes(changeset));
    let stale = |renamed: Renamed| {
        let ecosystem = Ecosystem::of(&renamed.path).filter(|_| renamed.definition.is_some())?;
        let is_done = sources.definitions(ecosystem, &renamed.old).is_empty()
            && !sources.definitions(ecosystem, &renamed.new).is_empty();
        let splices =
            Some(everywhere(sources, ecosystem, &renamed, false)).filter(|splices| is_done && !splices.is_empty())?;
        Some(remedy(&renamed, splices, Proof::TestPasses))
    };
    let lenient =
        changes.filter(|versions| Ecosystem::of(&versions.new.path).is_some_and(|ecosystem| !ecosystem.is_compiled));
    lenient.flat_map(renames).filter_map(stale).take(2).collect()
}

fn remedy(Renamed { old, new, .. }: &Renamed, splices: Vec<Splice>, proof: Proof) -> Remedy {
    let text = format!("{old} was renamed to {new}, and {} the old name", users(&splices, "still has", "still have"));
    Remedy::new(Kind::Rename, text, splices, proof)
}

/// As in "cart.py and 2 more files still have".
pub fn users(splices: &[Splice], one: &str, several: &str) -> String {
    let paths: std::collections::BTreeSet<&str> = splices.iter().map(|splice| &*splice.path).collect();
    match Vec::from_iter(paths)[..] {
        [only] => format!("{only} {one}"),
        [first, second] => format!("{first} and {second} {several}"),
        ref many => format!("{} files {several}", many.len()),
    }
}

/// Each use that can be of the thing that was renamed. With `definitions`, those too.
pub fn everywhere(sources: &Sources, ecosystem: Ecosystem, renamed: &Renamed, definitions: bool) -> Vec<Splice> {
    let (old, new) = (&*renamed.old, &*renamed.new);
    let is_distinctive = name_words(old).len() > 1;
    let mut splices = Vec::new();
    for file in sources.mentioning(ecosystem, old) {
        let is_defined_at = |at: usize| file.definitions().any(|own| own.at == at);
        let uses = file.uses(old).filter(|at| {
            if is_defined_at(at.start) { definitions || overrides(renamed) } else { may_mean(&file, at, renamed) }
        });
        splices.extend(uses.map(|at| Splice::new(&file, at, new)));
        // Examples in docs are run as tests, and Python names things in strings.
        for word in file.names().lexemes.iter().filter(|word| matches!(word.class, Class::Prose | Class::Text)) {
            let text = file.spelling(word);
            for (at, _) in text.match_indices(old) {
                let before = &text[..at];
                let after = &text[at + old.len()..];
                let is_meant = match word.class {
                    Class::Prose => {
                        is_distinctive
                            || after.starts_with('(')
                                && renamed.definition.as_ref().is_some_and(|own| own.sort == Sort::Function)
                    }
                    _ => {
                        file.rules().functions.has_names_in_strings()
                            && after.is_empty()
                            && (is_distinctive && (before.is_empty() || before.ends_with('.'))
                                || before.is_empty() && is_listed(&file, word))
                    }
                };
                if is_meant && !before.ends_with(in_word) && !after.starts_with(in_word) {
                    splices.push(Splice::new(&file, word.range.start + at..word.range.start + at + old.len(), new));
                }
            }
        }
    }
    splices
}

/// A string that is renamed for its spelling alone may be a key of some data, which no test need notice.
pub fn doubt(sources: &Sources, splices: &[Splice]) -> Option<String> {
    splices.iter().find_map(|splice| {
        let file = sources.file(&splice.path)?;
        let is_it = |word: &&Lexeme| word.class == Class::Text && word.range == splice.range;
        let word = file.names().lexemes.iter().find(is_it).filter(|word| !is_listed(&file, word))?;
        let text = file.spelling(word);
        let line = file.line_of(word.range.start);
        Some(format!("it renames the string `{text}` at {}:{line} too, which may be data", file.path))
    })
}

fn is_listed(file: &File, word: &Lexeme) -> bool {
    file.text[..word.range.start].rsplit("\n\n").next().is_some_and(|above| above.contains("__all__"))
}

/// Other classes may implement the same method, and C++ defines one apart from its declaration.
fn overrides(renamed: &Renamed) -> bool {
    renamed.definition.as_ref().is_some_and(|own| {
        own.sort == Sort::Function
            && (own.is_member || Ecosystem::of(&renamed.path).is_some_and(|own| own.rules().imports.is_textual()))
    })
}

fn may_mean(file: &File, at: &Range<usize>, Renamed { old, definition, .. }: &Renamed) -> bool {
    let before = file.text[..at.start].trim_end();
    let after = file.text[at.end..].trim_start();
    let is_qualified = before.ends_with('.') && !before.ends_with("..")
        || before.ends_with("->") && !file.rules().functions.has_arrows_for_results()
        || before.ends_with("::");
    let Some(definition) = definition else { return true };
    let ecosystem = file.language.ecosystem;
    let is_called = after.starts_with('(');
    let function = file.function_at(file.line_of(at.start));
    let is_shadowed = || {
        let Some(function) = function else { return false };
        let is_own = |local: &Definition| {
            local.sort == Sort::Local && local.name == *old && function.lines().contains(&file.line_of(local.at))
        };
        let is_parameter =
            super::parameters::parameters(file, function).is_some_and(|all| all.iter().any(|own| own.name == *old));
        !is_called && (is_parameter || file.names().definitions.iter().any(is_own))
    };
    let is_key = after.starts_with(':') && !after.starts_with("::") && !after.starts_with(":=");
    match (definition.is_member, definition.sort) {
        (true, Sort::Field | Sort::Data) if is_called && is_qualified => false,
        (true, Sort::Function) if ecosystem.is_compiled && !is_called && !before.ends_with("::") => false,
        (true, Sort::Field | Sort::Data) if is_key && file.rules().functions.has_fields_as_keys() => {
            before.ends_with(['{', ',']) && function.is_none_or(|own| own.line != file.line_of(at.start))
        }
        (true, _) if !file.rules().functions.has_bare_members() => {
            is_qualified || name_words(old).len() > 1 && !is_shadowed()
        }
        _ => is_qualified || !is_shadowed(),
    }
}
