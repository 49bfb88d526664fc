//! What a function's file has that a fix to the function may need.

use std::collections::BTreeSet;

use super::file::{File, Function};
use super::{identifiers, in_word, indent_of};

const MOST_MEMBERS: usize = 150;
const MOST_SPARE: usize = 6;
const MOST_SIBLINGS: usize = 60;
/// Bytes. Each is parsed anew for each suspect.
const LONGEST_SIBLING: usize = 6_000;
const MOST_GUARDS: usize = 6;
const LONGEST_GUARD: usize = 240;
const RECEIVERS: [&str; 2] = ["self.", "this."];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Nearby {
    /// The fields and methods that the file's classes have or use as their own. Empty if there are too many.
    pub members: Vec<String>,
    /// Those of them that the function's own class assigns to.
    pub fields: Vec<String>,
    /// Imports and private definitions that nothing in the file uses.
    pub spare: Vec<String>,
    /// Early exits of other functions, of names that this one has too. Their first line has no indentation.
    pub guards: Vec<String>,
}

/// The start of a member's name, if the text ends in `self.` or `this.` and that.
pub fn own_member(text: &str) -> Option<&str> {
    let before = text.trim_end_matches(in_word);
    let rest = RECEIVERS.iter().find_map(|receiver| before.strip_suffix(receiver))?;
    (!rest.ends_with(in_word)).then(|| &text[before.len()..])
}

impl File {
    pub fn nearby(&self, function: &Function) -> Nearby {
        let used = RECEIVERS.iter().flat_map(|receiver| self.text.split(receiver).skip(1));
        let used = used.filter_map(|rest| rest.split(|c| !in_word(c)).next()).filter(|name| !name.is_empty());
        let defined = self.definitions().filter(|own| own.is_member).map(|own| &*own.name);
        let members = Some(BTreeSet::from_iter(used.chain(defined))).filter(|all| all.len() <= MOST_MEMBERS);

        let brings_names =
            |import: &&String| !import.starts_with('#') && !import.contains("__future__") && !import.contains("pub ");
        let imported = self.imports().iter().filter(brings_names);
        let imported = imported.flat_map(|import| import.split(',').filter_map(|part| identifiers(part).last()));
        // Only in Python can a type be called, and a trait is used without being named.
        let imported = imported.filter(|name| self.language.name == "python" || !name.starts_with(char::is_uppercase));
        let private =
            self.definitions().map(|own| &*own.name).filter(|name| name.starts_with('_') && !name.ends_with("__"));
        let spare = private.chain(imported).filter(|name| self.is_spare(name)).take(MOST_SPARE);
        Nearby {
            members: members.into_iter().flatten().map(String::from).collect(),
            fields: self.fields_beside(function),
            spare: spare.map(String::from).collect(),
            guards: self.guards_for(function),
        }
    }

    fn fields_beside(&self, function: &Function) -> Vec<String> {
        let methods = self.functions().iter().filter(|other| other.class() == function.class());
        let targets = methods.flat_map(|method| method.text.lines()).filter_map(|line| line.split_once(" = "));
        let fields = targets.filter_map(|(target, _)| own_member(target.split(':').next()?));
        BTreeSet::from_iter(fields).into_iter().take(MOST_MEMBERS).map(String::from).collect()
    }

    fn guards_for(&self, function: &Function) -> Vec<String> {
        let mut siblings: Vec<&Function> =
            self.functions().iter().filter(|other| !other.test && *other != function).collect();
        siblings.retain(|other| other.class() == function.class() && other.text.len() <= LONGEST_SIBLING);
        siblings.sort_by_key(|other| other.line.abs_diff(function.line));
        let (own, mut guards) = (BTreeSet::from_iter(identifiers(&function.text)), Vec::new());
        for sibling in siblings.into_iter().take(MOST_SIBLINGS).filter(|sibling| sibling.text.contains("if ")) {
            let header = &sibling.text[..self.language.syntax(&sibling.text).body];
            let parameters = header.split(')').next().unwrap_or_default();
            for statement in self.language.parts(&sibling.text).statements.into_iter().take(3) {
                let text = &sibling.text[statement];
                let guard = text.replace(&format!("\n{}", &text[..indent_of(text)]), "\n").trim().to_owned();
                let exits = identifiers(&guard).any(|word| ["return", "raise", "throw", "panic"].contains(&word));
                let is_foreign = |word| !own.contains(word) && identifiers(parameters).any(|other| other == word);
                let is_lacking = !function.text.contains(guard.lines().next().unwrap_or_default());
                let fits = guard.starts_with("if")
                    && exits
                    && guard.len() <= LONGEST_GUARD
                    && !identifiers(&guard).any(is_foreign);
                if fits && is_lacking && guards.len() < MOST_GUARDS && !guards.contains(&guard) {
                    guards.push(guard);
                }
            }
        }
        guards
    }
}
