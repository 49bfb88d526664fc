//! Brings calls up to date with a signature that the history shows has changed.

use super::complaint::pattern;
use super::parameters::{Parameter, Passing, calls, keyword, parameters};
use super::remedy::{Proof, Remedy};
use super::rename::{replacements, users};
use super::sources::{Changeset, Sources, Splice, Versions};
use crate::code::Ecosystem;
use crate::code::{Definition, File, Function, Sort, identifiers, in_word};
use crate::session::Kind;

/// Revisions in which to look.
const RECENT: usize = 8;

struct Changed<'a> {
    versions: &'a Versions,
    function: &'a Function,
    /// As it is called: a constructor goes by its class.
    name: &'a str,
    old: Vec<Parameter>,
    new: Vec<Parameter>,
}

/// Each with the name of its function. Where an argument has to be guessed there are several.
pub fn stale_calls(sources: &Sources) -> Vec<(String, Remedy)> {
    let mut found = Vec::new();
    for changeset in sources.changesets().iter().take(RECENT) {
        for changed in sources.changes(changeset).iter().flat_map(changed) {
            let mut ways: Vec<Vec<Splice>> = Vec::new();
            for splices in (0..3).filter_map(|guess| changed.update(sources, changeset, guess)) {
                ways.extend((!splices.is_empty() && !ways.contains(&splices)).then_some(splices));
            }
            let [old, new] =
                [&changed.old, &changed.new].map(|all| all.iter().map(|own| &*own.name).collect::<Vec<_>>().join(", "));
            let stricter = changed.new.iter().zip(&changed.old).find(|(new, old)| new.passing != old.passing);
            let what = match stricter.map(|(new, _)| (&new.name, new.passing)) {
                _ if old != new => format!("({new}) instead of ({old})"),
                Some((name, Passing::ByKeyword)) => format!("{name} only by keyword"),
                Some((name, Passing::ByPosition)) => format!("{name} only by position"),
                _ => "other types".into(),
            };
            let is_compiled = changed.versions.new.language.ecosystem.is_compiled;
            found.extend(ways.into_iter().map(|splices| {
                let text = format!(
                    "{} now takes {what}, and {} it the old way",
                    changed.name,
                    users(&splices, "still calls", "still call")
                );
                let proof = if is_compiled { Proof::CleanLine } else { Proof::TestPasses };
                (changed.name.to_owned(), Remedy::new(Kind::Signature, text, splices, proof))
            }));
        }
    }
    found
}

fn changed(versions: &Versions) -> Vec<Changed<'_>> {
    let Versions { old, new } = versions;
    let is_fresh = |function: &&Function| !old.text.contains(&function.text);
    let changed = |function| {
        let function: &Function = function;
        let signatures = |file: &File| {
            let namesakes = file.functions().iter().filter(|other| other.name == function.name);
            namesakes.filter_map(|other| parameters(file, other)).collect::<Vec<_>>()
        };
        // Of overloads, the one that has gone and the one that has come.
        let now = parameters(new, function).filter(|now| !signatures(old).contains(now))?;
        let before = signatures(old).into_iter().find(|before| !signatures(new).contains(before))?;
        let is_constructor = ["__init__", "constructor"].contains(&function.short_name());
        let name = if is_constructor { function.class() } else { function.short_name() };
        Some(Changed { versions, function, name, old: before, new: now })
    };
    if old.text.is_empty() { Vec::new() } else { new.functions().iter().filter(is_fresh).filter_map(changed).collect() }
}

impl Changed<'_> {
    /// The old parameter that a new one stands for.
    fn source(&self, index: usize) -> Option<usize> {
        let has = |all: &[Parameter], name: &str| all.iter().position(|own| own.name == name);
        let is_renamed = self.old.len() == self.new.len() && has(&self.new, &self.old[index].name).is_none();
        has(&self.old, &self.new[index].name).or(is_renamed.then_some(index))
    }

    /// A call is stale if it stood there, word for word, before the signature changed.
    fn update(&self, sources: &Sources, changeset: &Changeset, guess: usize) -> Option<Vec<Splice>> {
        let ecosystem = self.versions.new.language.ecosystem;
        let mut stale = Vec::new();
        let mut fresh = Vec::new();
        for file in sources.mentioning(ecosystem, self.name) {
            let before = sources.repository.text_in(&changeset.base, &file.path).unwrap_or_default();
            for (at, list) in calls(&file, self.name) {
                let arguments: Vec<String> = list.items.iter().map(|item| file.text[item.clone()].into()).collect();
                let least = self.old.iter().filter(|own| !own.has_default).count();
                let fits_only_the_old = arguments.len() == self.old.len()
                    && self.old.len() != self.new.len()
                    && !self.new.iter().any(|own| own.has_default);
                if (before.contains(&file.text[at..=list.inside.end]) || fits_only_the_old)
                    && (least..=self.old.len()).contains(&arguments.len())
                {
                    stale.push((file.clone(), list, arguments));
                } else if arguments.len() == self.new.len() {
                    fresh.push(arguments);
                }
            }
        }
        let mut splices = Vec::new();
        for (file, list, arguments) in stale {
            let added = |index: usize| {
                let values = self.values(&file, list.inside.start, index, &fresh);
                values.get(guess).or(values.last()).cloned()
            };
            let updated = self.arguments(ecosystem, &arguments, guess, &added)?;
            let (Some(first), Some(last)) = (list.items.first(), list.items.last()) else {
                splices.extend((!updated.is_empty()).then(|| Splice::new(&file, list.inside, updated.join(", "))));
                continue;
            };
            let gap =
                list.items.get(1).map(|second| &file.text[first.end..second.start]).filter(|gap| gap.trim() == ",");
            splices.extend(
                (updated != arguments)
                    .then(|| Splice::new(&file, first.start..last.end, updated.join(gap.unwrap_or(", ")))),
            );
        }
        Some(splices)
    }

    fn arguments(
        &self,
        ecosystem: Ecosystem,
        given: &[String],
        guess: usize,
        added: &dyn Fn(usize) -> Option<String>,
    ) -> Option<Vec<String>> {
        let named = |argument| keyword(argument).filter(|_| ecosystem.rules().functions.has_keyword_arguments());
        let mut updated = Vec::new();
        let mut needs_names = false;
        for (index, parameter) in self.new.iter().enumerate() {
            let source = self.source(index);
            let by_name = source.and_then(|old| {
                given.iter().filter_map(|own| named(own)).find(|(name, _)| *name == self.old[old].name)
            });
            let by_place = source.and_then(|old| Some((old, given.get(old).filter(|own| named(own).is_none())?)));
            let value = match (by_name, by_place) {
                (Some((_, value)), _) => {
                    needs_names |= parameter.passing != Passing::ByPosition;
                    value.into()
                }
                (_, Some((old, value))) => converted(value, &self.old[old], parameter, guess),
                _ if parameter.has_default => {
                    needs_names = true;
                    continue;
                }
                _ => added(index)?,
            };
            updated.push(match needs_names || parameter.passing == Passing::ByKeyword {
                true if ecosystem.rules().functions.has_keyword_arguments() => format!("{}={value}", parameter.name),
                true => return None,
                false => value,
            });
        }
        // Names may stand in any order, so those that only differ in that are left alone.
        let is_same = updated.len() == given.len()
            && updated.iter().zip(given).all(|(new, old)| new == old || named(new).is_some() && given.contains(new));
        Some(if is_same { given.into() } else { updated })
    }

    /// What a caller might pass for a new parameter, likeliest first.
    fn values(&self, caller: &File, at: usize, index: usize, fresh: &[Vec<String>]) -> Vec<String> {
        let Parameter { name, rest, .. } = &self.new[index];
        let Versions { old, new } = self.versions;
        let start = caller.function_at(caller.line_of(at)).map_or(at, |function| caller.start_of(function.line));
        let is_at_hand = caller
            .uses(name)
            .any(|used| (start..at).contains(&used.start) && !caller.text[..used.start].ends_with('.'));
        let mut values: Vec<String> = is_at_hand.then(|| name.clone()).into_iter().collect();
        // What the body had where it now has the parameter.
        for (from, to) in replacements(self.versions) {
            if new.text[to.clone()] == *name && self.function.lines().contains(&new.line_of(to.start)) {
                values.push(old.text[from].into());
            }
        }
        let is_plain = |value: &&String| {
            let is_unseen =
                value.starts_with(char::is_uppercase) && value.chars().all(in_word) && !caller.text.contains(*value);
            !value.starts_with(char::is_lowercase)
                && (!is_unseen || ["None", "True", "False", "NULL"].contains(&value.as_str()))
                || ["true", "false", "nil", "null", "nullptr"].contains(&value.as_str())
                || value.ends_with("()")
        };
        values.extend(fresh.iter().map(|arguments| &arguments[index]).filter(is_plain).cloned());
        let literals =
            |file: &File| file.namesake(&self.function.region()).map(|own| literals(file, own)).unwrap_or_default();
        let kept = literals(new);
        values.extend(literals(old).into_iter().filter(|literal| !kept.contains(literal)));
        values.extend((rest == "context.Context").then(|| "context.Background()".into()));
        values.extend(nothing(new, rest).map(String::from));
        // A value that the same change gave a name to goes by that name.
        for value in &mut values {
            let is_its_name = |own: &&Definition| {
                own.sort == Sort::Data
                    && !old.text.contains(&own.name)
                    && new.text[own.range.clone()].trim_end_matches(';').ends_with(&format!("= {value}"))
            };
            if let Some(constant) = new.definitions().find(is_its_name).filter(|_| caller.path == new.path) {
                value.clone_from(&constant.name);
            }
        }
        let mut seen = std::collections::HashSet::new();
        values.retain(|value| seen.insert(value.clone()));
        values
    }
}

/// Its numbers, constants and strings.
fn literals(file: &File, function: &Function) -> Vec<String> {
    let words = file.names().lexemes.iter().filter(|word| function.lines().contains(&file.line_of(word.range.start)));
    let literal = |word: &crate::code::Lexeme| match (word.class, file.spelling(word)) {
        (crate::code::Class::Text, _) => file.text.get(word.range.start.checked_sub(1)?..word.range.end + 1),
        (crate::code::Class::Prose, _) => None,
        (_, text) => text.starts_with(|c: char| c.is_ascii_digit() || c.is_uppercase()).then_some(text),
    };
    words.filter_map(literal).map(String::from).collect()
}

/// The value of a type that asks for nothing.
fn nothing(file: &File, kind: &str) -> Option<&'static str> {
    let is_number = |word: &str| pattern(r"^(u?int\d*(_t)?|s?size_t|long|unsigned|[iu](\d+|size))$").is_match(word);
    let is_plain_number = !kind.contains(['*', '[', '<', '&']) && identifiers(kind).any(is_number);
    let usual = if kind.starts_with("bool") { Some(file.language.truths[0]) } else { is_plain_number.then_some("0") };
    file.rules().functions.empty_value(file, kind).or(usual)
}

/// A value for a parameter that has become, or has ceased to be, a pointer, a reference or optional.
fn converted(value: &str, old: &Parameter, new: &Parameter, guess: usize) -> String {
    match [old, new].map(|parameter| parameter.rest.starts_with("Option<")) {
        [false, true] => return format!("Some({value})"),
        [true, false] if value == "None" => {
            let kind = identifiers(new.rest.split('<').next().unwrap_or_default()).last().unwrap_or("Default");
            return format!("{}{kind}::default()", if new.rest.starts_with('&') { "&" } else { "" });
        }
        [true, false] => {
            return value.strip_prefix("Some(").and_then(|rest| rest.strip_suffix(')')).unwrap_or(value).into();
        }
        _ => {}
    }
    let points = |parameter: &Parameter| parameter.rest.contains('*') || parameter.rest.starts_with('&');
    match (points(old), points(new)) {
        (true, false) => value
            .strip_prefix('&')
            .map_or_else(|| if guess == 0 { format!("*{value}") } else { value.into() }, String::from),
        (false, true) => value.strip_prefix('*').map_or_else(|| format!("&{value}"), String::from),
        _ => value.into(),
    }
}
