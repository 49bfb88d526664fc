//! Finds out how much the tests ask of a patch, by breaking it in small ways.

use super::exam::quote;
use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use super::exam::{Changed, Exam};
use super::refute::lint;
use crate::code::{Mutation, differences, identifiers, indent_of, words};
use crate::session::{Evidence, Outcome, Sign};
use crate::trace::{Behaviour, Likeness, contrast};
use crate::weights::assessment::TELLING_SLIP;
use crate::world::RunResult;

const MOST_CHANGES: usize = 3;
const MOST_CONDITIONS: usize = 2;
const MOST_TERMS: usize = 3;
const MOST_VARIATIONS: usize = 12;
/// Each of these takes a replay.
const MOST_SURVIVORS: usize = 3;
/// After this long no further variation is begun.
const SECONDS: f64 = 12.0;

#[derive(Clone, Default)]
pub struct Challenged {
    pub evidence: Vec<Evidence>,
    /// Other texts for the patch's own change that seem to pass, and may behave differently.
    pub variants: Vec<String>,
}

pub fn challenge(exam: &mut Exam, behaviour: &Behaviour) -> RunResult<Challenged> {
    let all = &exam.subject.changed;
    let mut found = Challenged::default();
    if let Some(error) = lint(exam)? {
        return Ok(Challenged { evidence: vec![error], ..found });
    }
    if let Some(outside) = &exam.goal.outside {
        let text = format!("no mutations of it were tested: {}", outside.describe());
        found.evidence.push(Evidence::new(Sign::Thin, text));
    }
    for (index, changed) in all.iter().rev().take(MOST_CHANGES).enumerate() {
        found.evidence.extend(deletion(exam, changed)?);
        found.evidence.extend(silent_handler(changed));
        found.evidence.extend(untaken(exam, changed)?);
        found.evidence.extend(unchecked_error(exam, changed)?);
        let loose = vary(exam, changed, behaviour)?;
        found.evidence.extend(loose.first().map(|(_, words)| Evidence::new(Sign::Loose, words)));
        // Those of a hollow patch are only more ways to take the code out of action, and would crowd out other passes.
        let is_hollow = found.evidence.iter().any(|one| one.kind.is_hollow());
        found.variants.extend(loose.into_iter().filter(|_| index == 0 && !is_hollow).map(|(text, _)| text));
    }
    Ok(found)
}

fn touches(a: &Range<usize>, b: &Range<usize>) -> bool {
    a.start < b.end && b.start < a.end || b.is_empty() && a.start <= b.start && b.start <= a.end
}

/// Tests that pass without a statement say nothing of what it should be.
fn deletion(exam: &mut Exam, changed: &Changed) -> RunResult<Option<Evidence>> {
    let language = changed.language;
    let new = &*changed.new.text;
    let written = changed.written();
    // A stray argument or operand is a mutation like any other.
    let checks = |text: &str| ["\n", "(", " and ", " or ", " if ", "&&", "||"].map(|mark| text.matches(mark).count());
    let loses_more =
        checks(new) != checks(&changed.old.text) || written.iter().any(|it| new[it.clone()].contains("pass"));
    if loses_more && written.iter().all(|bytes| ["", "pass"].contains(&new[bytes.clone()].trim())) {
        return Ok(Some(Evidence::new(Sign::Deletion, "it only deletes code, and no test depends on that code")));
    }
    let parts = language.parts(new);
    let is_orphan = |name: &&str| {
        let [(uses, writes), (old_uses, old_writes)] = [new, &changed.old.text].map(|text| mentions(text, name));
        language.assignment_declares && uses == writes && old_writes > 0 && old_uses > old_writes
    };
    if let Some(name) = new.lines().filter_map(|line| identifiers(line).next()).find(is_orphan) {
        return Ok(Some(Evidence::new(Sign::Deletion, format!("`{name}` is no longer used, and no test notices"))));
    }
    if let Some(code) = made_constant(changed) {
        let text = format!("it replaces {} with a constant, and no test notices", quote(code));
        return Ok(Some(Evidence::new(Sign::Deletion, text)));
    }
    let holds_it = |statement: &&Range<usize>| {
        written.iter().all(|bytes| statement.start <= bytes.start && bytes.end <= statement.end)
    };
    let Some(statement) = parts.statements.iter().rfind(holds_it) else { return Ok(None) };
    let less = language.without(new, statement);
    let passes = changed.is_other(&less) && exam.outcome_with(changed, &less)? == Outcome::Passes;
    let text = format!("the tests also pass with {} deleted", quote(&new[statement.clone()]));
    Ok(passes.then(|| Evidence::new(Sign::Deletion, text)))
}

/// Code with a variable that gives way to a number, a truth value, or in Python a name from outside the function.
pub(super) fn made_constant(changed: &Changed) -> Option<&str> {
    let language = changed.language;
    let old = &*changed.old.text;
    let new = &*changed.new.text;
    let is_constant =
        |text: &str| text.parse::<f64>().is_ok() || ["true", "false", "none"].contains(&&*text.to_lowercase());
    let is_variable = |name: &str| !is_constant(name) && identifiers(old).filter(|word| *word == name).count() > 1;
    differences(words(old), words(new)).into_iter().find_map(|one| {
        let is_member = old[..one.old.start].ends_with('.');
        let was = old[one.old].trim();
        let is = new[one.new].trim();
        let is_foreign =
            !is_member && identifiers(is).next() == Some(is) && language.binds(old, was) && !language.binds(new, is);
        (is_foreign || is_constant(is) && identifiers(was).any(is_variable)).then_some(was)
    })
}

/// Tests can show that a new handler takes the error that they provoke, but not which others it takes.
pub(super) fn silent_handler(changed: &Changed) -> Option<Evidence> {
    let grows = |wanted: [&str; 2]| {
        let count = |text: &str| identifiers(text).filter(|word| wanted.contains(word)).count();
        count(&changed.new.text) > count(&changed.old.text)
    };
    let text = "its new error handler may also hide errors that no test triggers";
    (grows(["except", "catch"]) && !grows(["raise", "throw"])).then(|| Evidence::new(Sign::Thin, text))
}

/// How often a function mentions a name, and how many of its lines assign to it.
fn mentions(function: &str, name: &str) -> (usize, usize) {
    let assigns = |line: &&str| line.trim_start().strip_prefix(name).is_some_and(|rest| rest.starts_with(" = "));
    (identifiers(function).filter(|word| *word == name).count(), function.lines().filter(assigns).count())
}

/// A condition of the patch that the tests need only one way of.
fn untaken(exam: &mut Exam, changed: &Changed) -> RunResult<Option<Evidence>> {
    let language = changed.language;
    let new = &*changed.new.text;
    let written = changed.written();
    let is_new = |condition: &Range<usize>| written.iter().any(|bytes| touches(condition, bytes));
    let parts = language.parts(new);
    for condition in parts.conditions.into_iter().chain(parts.verdicts).filter(is_new).take(MOST_CONDITIONS) {
        for (holds, when) in [(true, "always"), (false, "never")] {
            let forced = language.forced(&new[condition.clone()], holds);
            let text = [&new[..condition.start], &forced, &new[condition.end..]].concat();
            if exam.outcome_with(changed, &text)? == Outcome::Passes {
                let said = format!("the tests also pass if {} is {when} true", quote(&new[condition]));
                return Ok(Some(Evidence::new(Sign::Untaken, said)));
            }
        }
        // Each part of a new branch's condition keeps some inputs from the fix.
        let terms = Vec::from_iter(new[condition.clone()].split(language.idioms.and));
        let is_new_branch = terms.len() > 1 && terms.iter().all(|term| !changed.old.text.contains(term));
        for (index, term) in terms.iter().enumerate().filter(|_| is_new_branch).take(MOST_TERMS) {
            let others = [&terms[..index], &terms[index + 1..]].concat().join(language.idioms.and);
            let text = [&new[..condition.start], &others, &new[condition.end..]].concat();
            if changed.is_other(&text) && exam.outcome_with(changed, &text)? == Outcome::Passes {
                let said =
                    format!("it only applies if {}, and no test shows what should happen otherwise", quote(term));
                return Ok(Some(Evidence::new(Sign::Loose, said)));
            }
        }
    }
    Ok(None)
}

/// A new error that the tests do not need to be one.
fn unchecked_error(exam: &mut Exam, changed: &Changed) -> RunResult<Option<Evidence>> {
    let language = changed.language;
    let new = &*changed.new.text;
    let is_new_error = |lines: &Range<usize>| {
        let text = new[lines.clone()].trim();
        ["raise ", "throw "].iter().any(|word| text.starts_with(word)) && !changed.old.text.contains(text)
    };
    let Some(lines) = language.parts(new).statements.into_iter().find(is_new_error) else { return Ok(None) };
    let start = lines.start + indent_of(&new[lines.clone()]);
    for exit in ["continue", "return"] {
        let text = format!("{}{exit}{}\n{}", &new[..start], language.idioms.terminator, &new[lines.end..]);
        if exam.outcome_with(changed, &text)? == Outcome::Passes {
            let said = format!("the tests also pass with `{exit}` instead of {}", quote(&new[lines]));
            return Ok(Some(Evidence::new(Sign::Loose, said)));
        }
    }
    Ok(None)
}

/// Each other text that passes too, and the words for that.
fn vary(exam: &mut Exam, changed: &Changed, behaviour: &Behaviour) -> RunResult<Vec<(String, String)>> {
    let new = &*changed.new.text;
    let mut loose = Vec::new();
    let mut survivors = 0;
    exam.restart_clock();
    let written = changed.written();
    for mutation in variations(changed) {
        if survivors == MOST_SURVIVORS || !exam.has_time(SECONDS) {
            break;
        }
        let text = mutation.apply(new);
        if exam.outcome_with(changed, &text)? != Outcome::Passes {
            continue;
        }
        survivors += 1;
        let was = quote(&new[mutation.range.clone()]);
        let theirs = exam.behaviour_with(changed, &text)?;
        let edit = if mutation.text.is_empty() {
            format!("without {was}")
        } else {
            format!("with {} instead of {was}", quote(&mutation.text))
        };
        let then = match theirs.compare(behaviour) {
            Likeness::Differs(theirs, own) => format!("; then {}", contrast(theirs, own)),
            Likeness::Unknown
                if mutation.weight >= TELLING_SLIP && !is_reordering(&new[mutation.range.clone()], &mutation.text) =>
            {
                String::new()
            }
            // Where the patch is one name for another, a third that does as well shows that neither is used.
            _ if written == [mutation.range.clone()] && changed.language.binds(new, &mutation.text) => String::new(),
            Likeness::Unknown | Likeness::Same => continue,
        };
        loose.push((text, format!("the tests also pass {edit}{then}")));
    }
    Ok(loose)
}

/// The order of items often does not matter.
fn is_reordering(old: &str, new: &str) -> bool {
    old.contains(',') && BTreeSet::from_iter(words(old)) == BTreeSet::from_iter(words(new))
}

/// The commonest mutations in the new code. One that adds to it is left out, since any patch has those.
pub(super) fn variations(changed: &Changed) -> Vec<Mutation> {
    let (new, written, mut seen) = (&*changed.new.text, changed.written(), HashSet::new());
    let is_part = |word: &&str| word.contains(|letter: char| letter.is_alphanumeric() || letter == '[');
    let length = |text: &str| words(text).filter(is_part).count();
    let mut mutations = changed.language.mutations(new, 0..new.len());
    mutations.retain(|mutation| {
        let old = &new[mutation.range.clone()];
        let is_at_the_change = written.iter().any(|bytes| touches(&mutation.range, bytes));
        is_at_the_change && !old.contains('\n') && length(&mutation.text) <= length(old)
    });
    mutations.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    let is_new = |mutation: &Mutation| seen.insert(mutation.apply(new)) && changed.is_other(&mutation.apply(new));
    mutations.into_iter().filter(is_new).take(MOST_VARIATIONS).collect()
}
