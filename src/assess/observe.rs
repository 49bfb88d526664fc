//! What every pass is examined for: how it behaves beside the old code, and what its text shows.

use super::exam::{Changed, Exam};
use super::warnings::literals_of_tests;
use crate::code::{differences, identifiers, line_around, words};
use crate::session::{Evidence, Sign};
use crate::trace::{Behaviour, Sample, clearest, contrast};
use crate::weights::assessment::{ENOUGH_CALLS, ENOUGH_KEPT, ENOUGH_TESTS, MOST_CHANGED};
use crate::world::RunResult;

#[derive(Clone, Default)]
pub struct Observed {
    pub behaviour: Behaviour,
    pub evidence: Vec<Evidence>,
}

pub fn observe(exam: &mut Exam) -> RunResult<Observed> {
    let behaviour = exam.behaviour()?;
    let has_passing = behaviour.0.values().any(|sample| sample.of_passing);
    let before = if has_passing { exam.behaviour_before()? } else { Behaviour::default() };
    let mut evidence =
        Vec::from_iter(beside_the_old(&behaviour, &before).into_iter().chain(exercised(exam, &behaviour)));
    for changed in &exam.subject.changed {
        let copied = literals_of_tests(&changed.old.text, &changed.new.text, changed.language, &exam.subject.failures);
        let literal = |literal: &String| Evidence::new(Sign::Literal, format!("it repeats `{literal}` from the test"));
        evidence.extend(copied.first().map(literal).into_iter().chain(stale(changed)));
    }
    Ok(Observed { behaviour, evidence })
}

/// A fix should leave most of what worked as it was.
fn beside_the_old(now: &Behaviour, before: &Behaviour) -> Option<Evidence> {
    // Where the old code refuses a varied call, that is likely no call that anyone makes.
    let counts = |(now, old): &(&Sample, &Sample)| now.of_passing && !(old.raises && old.is_varied);
    let shared: Vec<_> = now.shared(before).filter(counts).collect();
    let changed: Vec<_> = shared.iter().copied().filter(|(now, old)| now.digest != old.digest).collect();
    let is_meant = |error: &str| now.0.values().any(|own| own.raises && !own.is_varied && own.text == error);
    let example = |wanted: &dyn Fn(&Sample) -> bool| {
        clearest(changed.iter().copied().filter(|(now, _)| wanted(now))).map(|(now, old)| contrast(now, old))
    };
    let (count, total) = (changed.len(), shared.len());
    let (kind, text) = match () {
        () if let Some(example) = example(&|now| !now.is_varied) => {
            (Sign::Disturbs, format!("it changes a call that a passing test makes: {example}"))
        }
        () if let Some(example) = example(&|now| now.raises && !is_meant(&now.text)) => {
            (Sign::Disturbs, format!("near a passing test's call, {example}"))
        }
        () if let Some(example) = example(&|_| true) => (
            if count as f32 > MOST_CHANGED * total as f32 { Sign::Disturbs } else { Sign::Changes },
            format!("it changes {count} of {total} calls near the passing tests': {example}"),
        ),
        () if total >= ENOUGH_KEPT => (Sign::Keeps, format!("{total} calls near the passing tests' end as they did")),
        () => return None,
    };
    Some(Evidence::new(kind, text))
}

fn exercised(exam: &Exam, behaviour: &Behaviour) -> Option<Evidence> {
    let old = &exam.subject.changed.last()?.old;
    let is_own = |sample: &&Sample| !sample.is_varied && sample.call.starts_with(&format!("{}(", old.label()));
    let calls = behaviour.0.values().filter(is_own).count();
    let tests = exam.goal.targets.len() + exam.goal.nearest_passing(old).len();
    let text = match () {
        () if calls >= ENOUGH_CALLS => format!("the tests make {calls} different calls of {}", old.short_label()),
        () if calls == 0 && tests >= ENOUGH_TESTS => format!("at least {tests} tests run {}", old.short_label()),
        () => return None,
    };
    Some(Evidence::new(Sign::Exercised, text))
}

/// A comment that names what the code has lost, or the message of a check whose condition has changed.
pub(super) fn stale(changed: &Changed) -> Option<Evidence> {
    let language = changed.language;
    let old = &*changed.old.text;
    let new = &*changed.new.text;
    let prose = language.syntax(new).prose;
    let changes = differences(words(old), words(new));
    let line = |at: usize| changed.new.line as usize + new[..at].matches('\n').count();
    let places = |word: &str| {
        let offsets = words(new).scan(0, |end, own| Some((std::mem::replace(end, *end + own.len()), own)));
        Vec::from_iter(offsets.filter(|(_, own)| *own == word).map(|(at, _)| at))
    };
    let is_telling = |word: &&str| word.len() > 3 || word.parse::<u32>().is_ok();
    for word in changes.iter().flat_map(|one| words(&old[one.old.clone()])).filter(is_telling) {
        let places = places(word).into_iter().filter(|_| !word.trim().is_empty()).collect::<Vec<_>>();
        if let Some(&at) = places.first().filter(|_| places.iter().all(|at| prose.iter().any(|own| own.contains(at)))) {
            let text = format!("the comment on line {} still says `{word}`, which the code no longer has", line(at));
            return Some(Evidence::new(Sign::Stale, text));
        }
    }
    let is_changed = |condition: &std::ops::Range<usize>| {
        let is_inside = |at| condition.start <= at && at <= condition.end;
        changes.iter().any(|one| is_inside(one.new.start) && is_inside(one.new.end))
    };
    language.parts(new).conditions.into_iter().filter(is_changed).find_map(|condition| {
        let next = line_around(new, line_around(new, condition.end).end + 1);
        let text = &new[next.clone()];
        let complains = identifiers(text).any(|word| ["raise", "throw", "panic", "Err", "Errorf"].contains(&word));
        let said = format!("the message on line {} was written for the old condition", line(next.start));
        (complains && text.contains(['"', '\'']) && old.contains(text)).then(|| Evidence::new(Sign::Stale, said))
    })
}
