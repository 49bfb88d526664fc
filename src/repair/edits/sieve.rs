//! Rules mutations out unseen, by what each does to the calls that the tests make of the function.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::task::{Poll, ready};

use super::queue::Entry;
use super::witnesses::Watch;
use crate::config::Part;
use crate::context::Context;
use crate::record::{sifted, versions};
use crate::repair::brief::Brief;
use crate::session::Failure;
use crate::trace::{Ending, Sifted};
use crate::weights::sifting as weights;

const BATCH: usize = 600;
/// With fewer than this in a run, testing them one by one is as quick.
const WORTH_A_RUN: usize = 24;
/// The errors of code that makes no sense.
const NONSENSE: [&str; 5] = ["SyntaxError", "NameError", "UnboundLocalError", "AttributeError", "TypeError"];

#[derive(Default)]
pub struct Sieve {
    /// Best first.
    left: Vec<Entry>,
    /// Of the first of those.
    watch: Option<Watch>,
}

impl Sieve {
    pub fn new(mut left: Vec<Entry>) -> Self {
        left.sort_by(|a, b| b.mutation.weight.total_cmp(&a.mutation.weight));
        Sieve { left, watch: None }
    }

    /// What the best of those that are still to come may weigh then.
    pub fn best(&self) -> Option<f32> {
        Some(self.left.first()?.mutation.weight * weights::CHANGES)
    }

    pub fn begin(&mut self, cx: &Context, brief: &Brief) {
        if self.watch.is_none() && self.left.len() >= WORTH_A_RUN && cx.has(Part::Sifting) {
            self.watch = Watch::start(cx, brief, |hooks, function| {
                hooks.sifting(function, &versions(function, self.left.iter().take(BATCH).map(|entry| &entry.mutation)))
            });
        }
    }

    /// Whether the tests have been asked about a batch that has not been taken yet.
    pub fn is_sifting(&self) -> bool {
        self.watch.is_some()
    }

    /// Those of the next batch that may be right. What cannot be sifted comes as it is.
    pub fn next(&mut self, cx: &Context, brief: &Brief) -> Poll<Vec<Entry>> {
        self.begin(cx, brief);
        let Some(watch) = &mut self.watch else { return Poll::Ready(std::mem::take(&mut self.left)) };
        let [failing, passing] = ready!(watch.poll(cx)).map(|logs| sifted(&logs));
        self.watch = None;
        Poll::Ready(self.sort_out(&failing, &passing, &brief.failure))
    }

    /// What there was no time for is left for the next batch.
    fn sort_out(&mut self, calls: &[Sifted], passing: &[Sifted], failure: &Failure) -> Vec<Entry> {
        let batch: Vec<Entry> = self.left.drain(..BATCH.min(self.left.len())).collect();
        let effects: Vec<Effect> = (0..batch.len()).map(|index| effect(calls, index, failure)).collect();
        let count = |wanted: fn(&Effect) -> bool| effects.iter().filter(|effect| wanted(effect)).count();
        let is_slow = count(|effect| *effect != Effect::Unknown) < WORTH_A_RUN;
        let is_blind = (count(|effect| matches!(effect, Effect::Changes { .. })) as f32)
            < weights::BLIND * count(|effect| *effect == Effect::Nothing) as f32;
        let is_whole = calls.iter().all(|call| call.old.is_some());
        let mut entries = Vec::new();
        let mut unknown = Vec::new();
        for (index, (mut entry, effect)) in batch.into_iter().zip(effects).enumerate() {
            entry.matters |= matches!(effect, Effect::Changes { .. } | Effect::Acts);
            let (factor, kind) = match effect {
                Effect::Nonsense => continue,
                Effect::Unknown => {
                    unknown.push(entry);
                    continue;
                }
                Effect::Acts | Effect::Endless => (1.0, None),
                Effect::Nothing if is_blind => (1.0, None),
                Effect::Nothing if is_whole => (weights::CHANGES_NOTHING, None),
                Effect::Nothing => (weights::CHANGES_NOTHING_SEEN, None),
                Effect::Changes { kind, as_expected: true } => (weights::GIVES_THE_EXPECTED, is_whole.then_some(kind)),
                Effect::Changes { kind, as_expected: false } => (weights::CHANGES, is_whole.then_some(kind)),
            };
            let disturbs = endings(passing, index).flatten().any(|(old, new)| old.digest != new.digest);
            entry.mutation.weight *= factor * if disturbs { weights::DISTURBS } else { 1.0 };
            entries.push(Entry { kind: kind.or(entry.kind), ..entry });
        }
        self.left.splice(..0, unknown);
        if is_slow || is_blind {
            entries.append(&mut self.left);
        }
        entries
    }
}

#[derive(Debug, PartialEq)]
enum Effect {
    Unknown,
    Nonsense,
    /// It comes to an effect such as a write, which may be just what is lacking.
    Acts,
    /// Or only slow.
    Endless,
    Nothing,
    Changes {
        kind: u64,
        as_expected: bool,
    },
}

/// For each call that could be repeated, how it ends without an edit and with it.
fn endings(calls: &[Sifted], edit: usize) -> impl Iterator<Item = Option<(&Ending, &Ending)>> {
    calls.iter().filter_map(move |call| Some(Some(call.old.as_ref()?).zip(call.new.get(&edit))))
}

fn effect(calls: &[Sifted], edit: usize, failure: &Failure) -> Effect {
    let message = &failure.message;
    let test = failure.source.as_ref().map_or("", |source| &source.text);
    let changes = || endings(calls, edit).flatten().filter(|(old, new)| old.digest != new.digest);
    let is_nonsense =
        |error: &String| NONSENSE.contains(&&**error) && !test.contains(error) && !message.contains(error);
    if changes().any(|(old, new)| old.error != new.error && new.error.as_ref().is_some_and(is_nonsense)) {
        return Effect::Nonsense;
    }
    for (error, effect) in [("Endless", Effect::Endless), ("Abandoned", Effect::Acts)] {
        if changes().any(|(_, new)| new.error.as_deref() == Some(error)) {
            return effect;
        }
    }
    let Some(all) = endings(calls, edit).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty()) else {
        return Effect::Unknown;
    };
    let mut hasher = DefaultHasher::new();
    all.iter().for_each(|(_, new)| new.digest.hash(&mut hasher));
    let is_compared = |(old, new): (&Ending, &Ending)| {
        let sides = [(&old.text, &new.text), (&new.text, &old.text)];
        let mut comparisons = ["==", "!=", "is"].iter().flat_map(|sign| sides.map(|(a, b)| format!(" {a} {sign} {b}")));
        old.text != new.text && comparisons.any(|text| message.lines().any(|line| line.ends_with(&text)))
    };
    match changes().next() {
        Some(_) => Effect::Changes { kind: hasher.finish(), as_expected: changes().any(is_compared) },
        None => Effect::Nothing,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_is_known_by_what_it_does_to_each_call() {
        let log = r#"[1]
            [1, null, "a", null, "1"]
            [1, 0, "a", null, "1"]
            [1, 1, "", "NameError", ""]
            [1, 2, "a", null, "1"]
            [1, 3, "a", null, "1"]
            [1, 4, "a", null, "1"]
            [1, 5, "a", null, "1"]
            [1, 6, "", "Abandoned", ""]
            [1, 7, "", "Endless", ""]
            [2]
            [2, null, "b", null, "4"]
            [2, 0, "b", null, "4"]
            [2, 2, "c", null, "3"]
            [2, 3, "c", null, "3"]
            [2, 4, "d", null, "30"]
            [2, 5, "#;
        let calls = sifted(&[log.into()]);
        let failure = Failure { message: "assert 4 == 3".into(), ..Failure::default() };
        let [same, broken, right, alike, other, cut] = [0, 1, 2, 3, 4, 5].map(|edit| effect(&calls, edit, &failure));
        assert_eq!([same, broken, cut], [Effect::Nothing, Effect::Nonsense, Effect::Unknown]);
        assert_eq!([6, 7].map(|edit| effect(&calls, edit, &failure)), [Effect::Acts, Effect::Endless]);
        assert!(right == alike && matches!(right, Effect::Changes { as_expected: true, .. }));
        assert!(matches!(other, Effect::Changes { as_expected: false, .. }));
    }
}
