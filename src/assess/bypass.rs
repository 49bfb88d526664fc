//! Finds a patch that does a function's work beside it, and leaves that function as wrong as it was.

use std::collections::BTreeSet;

use super::exam::{Changed, Exam};
use crate::code::{Call, Change, Edit, Function, Patch, differences, identifiers, words};
use crate::session::{Evidence, Outcome, Sign};
use crate::world::RunResult;

pub fn bypass(exam: &mut Exam) -> RunResult<Option<Evidence>> {
    for changed in &exam.subject.changed {
        let is_lost = |call: &Call| !identifiers(&changed.new.text).any(|word| word == call.name);
        for call in changed.language.calls(&changed.old.text).into_iter().filter(is_lost) {
            let Some(callee) = unchanged_function(exam, changed, &call.name) else { continue };
            if let Some(how) = belongs_in(exam, changed, &call, &callee)? {
                let text = format!("it bypasses {} instead of fixing it, {how}", callee.name);
                return Ok(Some(Evidence::new(Sign::Bypass, text)));
            }
        }
    }
    Ok(None)
}

/// Among the files that the failing tests run, if just one has that name.
fn unchanged_function(exam: &Exam, caller: &Changed, name: &str) -> Option<Function> {
    let run = exam.goal.targets.iter().flat_map(|test| test.lines.keys());
    let files = BTreeSet::from_iter(run.chain([&caller.new.file])).into_iter().filter_map(|path| exam.patched(path));
    let namesakes = files.filter(|file| file.text.contains(name)).flat_map(|file| file.functions().to_vec());
    let [only] = &Vec::from_iter(namesakes.filter(|own| own.short_name() == name && !own.test))[..] else {
        return None;
    };
    exam.files.text(&only.file)?.contains(&only.text).then(|| only.clone())
}

/// What shows that the new code should have gone into the callee.
fn belongs_in(exam: &mut Exam, changed: &Changed, call: &Call, callee: &Function) -> RunResult<Option<&'static str>> {
    let language = changed.language;
    let (old, new) = (&*changed.old.text, &*changed.new.text);
    let hunks = differences(old.split_inclusive('\n'), new.split_inclusive('\n'));
    let Some(hunk) = hunks.iter().find(|hunk| hunk.old.contains(&call.bytes.start) && call.bytes.end <= hunk.old.end)
    else {
        return Ok(None);
    };
    let written = &new[hunk.new.clone()];
    // To call another function, or none, is a fix of the caller.
    let is_other_helper = |own: &Call| {
        own.arguments == call.arguments || !old.contains(&own.name) && is_of_the_project(exam, changed, &own.name)
    };
    if language.calls(new).iter().filter(|own| hunk.new.contains(&own.bytes.start)).any(is_other_helper) {
        return Ok(None);
    }
    let value = written
        .strip_prefix(&old[hunk.old.start..call.bytes.start])
        .and_then(|rest| rest.strip_suffix(&old[call.bytes.end..hunk.old.end]));
    if value.is_some_and(|value| call.arguments.iter().any(|argument| argument == value)) || written.trim().is_empty() {
        return Ok(None);
    }
    let restored = [&new[..hunk.new.start], &old[hunk.old.clone()], &new[hunk.new.end..]].concat();
    if exam.outcome_with(changed, &restored)? == Outcome::Passes {
        return Ok(None);
    }
    let parameters = language.parameters(&callee.text);
    let renamed = |word: &str| {
        let place = call.arguments.iter().position(|argument| argument == word);
        place.and_then(|place| parameters.get(place)).map_or(word.to_owned(), |(name, _)| name.clone())
    };
    if let Some(text) =
        value.and_then(|value| language.returning(&callee.text, &String::from_iter(words(value).map(renamed))))
    {
        let edits = [(changed.new.clone(), restored), (callee.region(), text)];
        let moved = Patch::from_iter(edits.map(|(region, text)| Change::Edit(Edit { region, text })));
        if exam.outcome_of(&exam.subject.patch.then(&moved))? == Outcome::Passes {
            return Ok(Some("though the tests also pass with that change made there"));
        }
    }
    let is_rewritten = written.lines().count() > old[hunk.old.clone()].lines().count();
    Ok((is_rewritten && !is_used(exam, &call.name)).then_some("and nothing calls that function any more"))
}

/// Whether the project has a function of that name, in the caller's file or as `unchanged_function` finds it.
fn is_of_the_project(exam: &Exam, caller: &Changed, name: &str) -> bool {
    let is_beside =
        exam.patched(&caller.new.file).is_some_and(|file| file.functions().iter().any(|own| own.short_name() == name));
    is_beside || unchanged_function(exam, caller, name).is_some()
}

/// Whether the code has the name anywhere but in its definition.
fn is_used(exam: &Exam, name: &str) -> bool {
    let files =
        exam.files.paths().into_iter().filter_map(|path| exam.patched(&path)).filter(|file| file.text.contains(name));
    files.map(|file| identifiers(&file.text).filter(|word| *word == name).count()).sum::<usize>() > 1
}
