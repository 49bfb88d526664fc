//! What a function's file has that a fix to the function may need.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::LazyLock;

use regex::Regex;

use super::file::File;
use super::function::Function;
use super::names::{Class, Definition, Sort};
use super::{identifiers, in_word, indent_of, name_words};
use crate::weights::mutations::LIKE_FUNCTIONS;

const MOST_MEMBERS: usize = 150;
const MOST_SPARE: usize = 6;
const MOST_SIBLINGS: usize = 60;
/// Bytes. Each is parsed anew for each suspect.
const LONGEST_SIBLING: usize = 6_000;
const MOST_COMPARED: usize = 300;
const MOST_KIN: usize = 2;
const MOST_GUARDS: usize = 8;
/// A guard among these may be about the object alone.
const OPENING_STATEMENTS: usize = 3;
const LONGEST_GUARD: usize = 240;
/// Statements that begin so do nothing themselves.
const INERT: [&str; 7] = ["if", "for", "try", "pass", "continue", "break", "return"];
const RECEIVERS: [&str; 2] = ["self.", "this."];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Nearby {
    /// The fields and methods that the file's classes have or use as their own. Empty if there are too many.
    pub members: Vec<String>,
    /// Those of them that the function's own class assigns to.
    pub fields: Vec<String>,
    /// Imports and private definitions that nothing in the file uses.
    pub spare: Vec<String>,
    /// Early exits of other functions, and their calls of private helpers, of names that this one has too.
    /// Their first line has no indentation.
    pub guards: Vec<String>,
    /// Constants that nothing in the file uses, those named like the function's own words first.
    pub constants: Vec<String>,
    /// Functions of the file that others call as a condition and this one does not, or that only give
    /// a result and that nothing calls. In the same order.
    pub predicates: Vec<String>,
    /// The texts of the functions that are most like it.
    pub kin: Vec<String>,
}

impl Nearby {
    /// A name of the file, as this function has to write it.
    pub fn qualified(&self, name: &str, function: &str) -> String {
        let member = self.members.iter().find(|member| *member == name);
        let receiver = member.and_then(|_| identifiers(function).find(|word| ["self", "cls", "this"].contains(word)));
        receiver.map_or_else(|| name.into(), |receiver| format!("{receiver}.{name}"))
    }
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

        let brings_names = |import: &&String| {
            !import.starts_with('#') && !["__future__", "pub ", "*"].iter().any(|mark| import.contains(mark))
        };
        let imported = self.imports().iter().filter(brings_names);
        let imported = imported.flat_map(|import| import.split(',').filter_map(|part| identifiers(part).last()));
        // Elsewhere an import may be a trait, which is used without being named.
        let imported = imported.filter(|name| self.language.types_are_called || !name.starts_with(char::is_uppercase));
        let private = self.definitions().map(|own| &*own.name).filter(|name| is_private(name));
        let spare = private.chain(imported).filter(|name| self.is_spare(name)).take(MOST_SPARE);
        Nearby {
            members: members.into_iter().flatten().map(String::from).collect(),
            fields: self.fields_beside(function),
            spare: spare.map(String::from).collect(),
            guards: self.guards_for(function),
            constants: self.constants_for(function),
            predicates: self.predicates_for(function),
            kin: self.kin_of(function),
        }
    }

    fn constants_for(&self, function: &Function) -> Vec<String> {
        let is_constant = |own: &&Definition| {
            let is_named_so = !own.name.contains(char::is_lowercase) || own.name.starts_with('_');
            own.sort == Sort::Data && is_named_so && !own.name.ends_with("__") && self.is_spare(&own.name)
        };
        most_related(self.definitions().filter(is_constant).map(|own| &*own.name).collect(), function)
    }

    fn predicates_for(&self, function: &Function) -> Vec<String> {
        static ASKED: LazyLock<Regex> = LazyLock::new(|| {
            Regex::new(r"\b(?:if|elif|and|or|not) (?:self\.|cls\.)?(\w+)\([\w.]*\)(?::| and | or |\n)")
                .expect("a valid pattern")
        });
        let defined = BTreeSet::from_iter(self.functions().iter().map(Function::short_name));
        let mut asked = BTreeSet::from_iter(ASKED.captures_iter(&self.text).map(|found| found.extract::<1>().1[0]));
        asked.retain(|name| defined.contains(name) && !identifiers(&function.text).any(|word| word == *name));
        let only_answers = |other: &&Function| {
            let acts = |statement: Range<usize>| {
                let first = other.text[statement].lines().next().unwrap_or_default().trim();
                let sets_a_variable = first.split_once(" = ").is_some_and(|(name, _)| name.chars().all(in_word));
                !sets_a_variable && !identifiers(first).next().is_some_and(|word| INERT.contains(&word))
            };
            other.text.contains("return ") && !self.language.parts(&other.text).statements.into_iter().any(acts)
        };
        let spare = self.functions().iter().filter(|it| is_private(it.short_name()) && self.is_spare(it.short_name()));
        asked.extend(spare.take(MOST_SIBLINGS).filter(only_answers).map(Function::short_name));
        most_related(asked, function)
    }

    /// By the names that they share, of which the rare ones say more.
    fn kin_of(&self, function: &Function) -> Vec<String> {
        let lexemes = &self.names().lexemes;
        let names = |function: &Function| -> BTreeSet<&str> {
            let start = self.start_of(function.line);
            let later = lexemes[lexemes.partition_point(|lexeme| lexeme.range.start < start)..].iter();
            let inside = later.take_while(|lexeme| lexeme.range.end <= start + function.text.len());
            inside.filter(|lexeme| lexeme.class == Class::Name).map(|lexeme| &self.text[lexeme.range.clone()]).collect()
        };
        let own = names(function);
        let rarity = |name: &&str| (self.mentions(name) as f32 + 2.0).ln().recip();
        let likeness = |other: &Function| {
            let theirs = names(other);
            own.intersection(&theirs).map(rarity).sum::<f32>() / own.union(&theirs).map(rarity).sum::<f32>()
        };
        let others = self.functions().iter().filter(|other| !other.test && *other != function);
        let mut short = Vec::from_iter(others.filter(|it| it.text.len().max(function.text.len()) <= LONGEST_SIBLING));
        short.sort_by_key(|other| other.line.abs_diff(function.line));
        let mut kin = Vec::from_iter(
            short
                .into_iter()
                .take(MOST_COMPARED)
                .map(|other| (likeness(other), other))
                .filter(|it| it.0 >= LIKE_FUNCTIONS),
        );
        kin.sort_by(|a, b| b.0.total_cmp(&a.0));
        kin.into_iter().take(MOST_KIN).map(|(_, other)| other.text.clone()).collect()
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
        let own = BTreeSet::from_iter(identifiers(&function.text));
        let mut guards = Vec::new();
        let may_have_one = |sibling: &&Function| ["if ", " _", "._"].iter().any(|mark| sibling.text.contains(mark));
        for sibling in siblings.into_iter().take(MOST_SIBLINGS).filter(may_have_one) {
            let bound = bound_names(&sibling.text);
            for (index, statement) in self.language.parts(&sibling.text).statements.into_iter().enumerate() {
                let text = &sibling.text[statement];
                let guard = text.replace(&format!("\n{}", &text[..indent_of(text)]), "\n").trim().to_owned();
                let exits = identifiers(&guard).any(|word| ["return", "raise", "throw", "panic"].contains(&word));
                let is_new_helper =
                    |word: &str| word.starts_with('_') && !own.contains(word) && guard.contains(&format!("{word}("));
                let is_shared = |word: &str| bound.contains(word) && !["self", "cls"].contains(&word);
                let is_telling = match guard.starts_with("if") {
                    true => exits && (index < OPENING_STATEMENTS || identifiers(&guard).any(is_shared)),
                    false => !exits && identifiers(&guard).any(is_new_helper) && identifiers(&guard).any(is_shared),
                };
                let is_foreign = |word| !own.contains(word) && bound.contains(word);
                let is_lacking = !function.text.contains(guard.lines().next().unwrap_or_default());
                let fits = is_telling && guard.len() <= LONGEST_GUARD && !identifiers(&guard).any(is_foreign);
                if fits && is_lacking && guards.len() < MOST_GUARDS && !guards.contains(&guard) {
                    guards.push(guard);
                }
            }
        }
        guards
    }
}

fn is_private(name: &str) -> bool {
    name.starts_with('_') && !name.ends_with("__")
}

/// A few of the names, those first that have most words in common with the function.
fn most_related(names: BTreeSet<&str>, function: &Function) -> Vec<String> {
    let own = BTreeSet::from_iter(name_words(&function.text));
    let mut names = Vec::from_iter(names);
    names.sort_by_cached_key(|name| Reverse(name_words(name).iter().filter(|word| own.contains(*word)).count()));
    names.into_iter().take(MOST_SPARE).map(String::from).collect()
}

/// A function's parameters and the variables that it sets, as far as its text shows them at a glance.
fn bound_names(function: &str) -> BTreeSet<&str> {
    let parameters = function.split(')').next().unwrap_or_default();
    let targets = function.lines().filter_map(|line| {
        [" = ", " := ", " in "].iter().find_map(|sign| line.split_once(sign)).map(|(target, _)| target.trim_start())
    });
    let targets = targets.filter(|target| !target.contains(['.', '(', '[']) && !target.starts_with("if "));
    targets.chain([parameters]).flat_map(identifiers).collect()
}
