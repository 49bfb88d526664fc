//! Rules slips out unseen, by what each does to the calls that the tests make of the function.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::task::{Poll, ready};

use super::queue::Entry;
use super::witnesses::{Witnesses, start};
use crate::code::Slip;
use crate::context::{Context, Ticket};
use crate::record::{Call, Ending, sifted, sifting};
use crate::repair::brief::Brief;
use crate::session::Failure;
use crate::weights::sifting as weights;

const BATCH: usize = 600;
/// With fewer than this in a run, testing them one by one is as quick.
const WORTH_A_RUN: usize = 24;
/// The errors of code that makes no sense.
const NONSENSE: [&str; 6] =
    ["SyntaxError", "Abandoned", "NameError", "UnboundLocalError", "AttributeError", "TypeError"];

enum Run {
    OfFailing(Ticket, Vec<Slip>),
    /// With those that change a failing call, and then the others.
    OfPassing(Ticket, Vec<Entry>, Vec<Entry>),
}

pub struct Sieve {
    /// Best first.
    left: Vec<Slip>,
    run: Option<Run>,
}

impl Sieve {
    pub fn new(left: Vec<Slip>) -> Self {
        Sieve { left, run: None }
    }

    /// What the best of those that are still to come may weigh then.
    pub fn best(&self) -> Option<f32> {
        let next = match &self.run {
            Some(Run::OfFailing(_, batch)) => batch.first(),
            Some(Run::OfPassing(_, changed, _)) => changed.first().map(|entry| &entry.slip),
            None => self.left.first(),
        };
        Some(next?.weight * weights::CHANGES)
    }

    /// The next batch, if it may hold one that is better than `at_hand`. What cannot be sifted comes as it is.
    pub fn poll(&mut self, cx: &Context, brief: &Brief, at_hand: Option<f32>) -> Poll<Vec<Entry>> {
        let collect = |ticket| cx.desk.collect(ticket).map(|ran| ran.map_or(Vec::new(), |seen| sifted(&seen.recorded)));
        let calls = match &self.run {
            Some(Run::OfFailing(ticket, _) | Run::OfPassing(ticket, ..)) => ready!(collect(*ticket)),
            None if self.best() <= at_hand => return Poll::Ready(Vec::new()),
            None => Vec::new(),
        };
        let (run, witnesses) = (self.run.take(), Witnesses::of(cx, brief));
        let begin = |slips: Vec<&Slip>, of_passing| {
            let Witnesses { function, failing, passing } = witnesses.as_ref().filter(|_| slips.len() >= WORTH_A_RUN)?;
            let tests = Vec::from_iter(if of_passing { passing } else { failing });
            start(cx, brief, sifting(function, slips.into_iter(), &tests))
        };
        self.run = Some(match run {
            None => match begin(self.left.iter().take(BATCH).collect(), false) {
                Some(ticket) => Run::OfFailing(ticket, self.left.drain(..BATCH.min(self.left.len())).collect()),
                None => return Poll::Ready(self.left.drain(..).map(Entry::from).collect()),
            },
            Some(Run::OfFailing(_, batch)) => {
                let (changed, others) = self.sort_out(batch, &calls, &brief.failure);
                match begin(changed.iter().map(|entry| &entry.slip).collect(), true) {
                    Some(ticket) => Run::OfPassing(ticket, changed, others),
                    None => return Poll::Ready(changed.into_iter().chain(others).collect()),
                }
            }
            Some(Run::OfPassing(_, mut changed, others)) => {
                for (index, entry) in changed.iter_mut().enumerate() {
                    if endings(&calls, index).flatten().any(|(old, new)| old.digest != new.digest) {
                        entry.slip.weight *= weights::DISTURBS;
                    }
                }
                return Poll::Ready(changed.into_iter().chain(others).collect());
            }
        });
        Poll::Pending
    }

    /// Those that change a call, and the others that may still be right. What there was no time for goes back.
    fn sort_out(&mut self, batch: Vec<Slip>, calls: &[Call], failure: &Failure) -> (Vec<Entry>, Vec<Entry>) {
        let effects: Vec<Effect> = (0..batch.len()).map(|index| effect(calls, index, failure)).collect();
        let count = |wanted: fn(&Effect) -> bool| effects.iter().filter(|effect| wanted(effect)).count();
        let is_slow = count(|effect| *effect != Effect::Unknown) < WORTH_A_RUN;
        let is_blind = (count(|effect| matches!(effect, Effect::Changes { .. })) as f32)
            < weights::BLIND * count(|effect| *effect == Effect::Nothing) as f32;
        let is_whole = calls.iter().all(|call| call.old.is_some());
        let (mut changed, mut others, mut unknown) = (Vec::new(), Vec::new(), Vec::new());
        for (slip, effect) in batch.into_iter().zip(effects) {
            let times = |factor: f32, kind| Entry { slip: Slip { weight: slip.weight * factor, ..slip.clone() }, kind };
            match effect {
                Effect::Nonsense => {}
                Effect::Unknown => unknown.push(slip),
                Effect::Nothing if is_blind => others.push(slip.into()),
                Effect::Nothing if is_whole => others.push(times(weights::CHANGES_NOTHING, None)),
                Effect::Nothing => others.push(times(weights::CHANGES_NOTHING_SEEN, None)),
                Effect::Changes { kind, as_expected } => {
                    let factor = if as_expected { weights::GIVES_THE_EXPECTED } else { weights::CHANGES };
                    changed.push(times(factor, is_whole.then_some(kind)));
                }
            }
        }
        self.left.splice(..0, unknown);
        if is_slow || is_blind {
            others.extend(self.left.drain(..).map(Entry::from));
        }
        (changed, others)
    }
}

#[derive(Debug, PartialEq)]
enum Effect {
    Unknown,
    Nonsense,
    Nothing,
    Changes { kind: u64, as_expected: bool },
}

/// For each call that could be repeated, how it ends without an edit and with it.
fn endings(calls: &[Call], edit: usize) -> impl Iterator<Item = Option<(&Ending, &Ending)>> {
    calls.iter().filter_map(move |call| Some(Some(call.old.as_ref()?).zip(call.new.get(&edit))))
}

fn effect(calls: &[Call], edit: usize, failure: &Failure) -> Effect {
    let (message, test) = (&failure.message, failure.source.as_ref().map_or("", |source| &source.text));
    let changes = || endings(calls, edit).flatten().filter(|(old, new)| old.digest != new.digest);
    let is_nonsense =
        |error: &String| NONSENSE.contains(&&**error) && !test.contains(error) && !message.contains(error);
    if changes().any(|(old, new)| old.error != new.error && new.error.as_ref().is_some_and(is_nonsense)) {
        return Effect::Nonsense;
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
            [2]
            [2, null, "b", null, "4"]
            [2, 0, "b", null, "4"]
            [2, 2, "c", null, "3"]
            [2, 3, "c", null, "3"]
            [2, 4, "d", null, "30"]
            [2, 5, "#;
        let (calls, failure) =
            (sifted(&[log.into()]), Failure { message: "assert 4 == 3".into(), ..Failure::default() });
        let [same, broken, right, alike, other, cut] = [0, 1, 2, 3, 4, 5].map(|edit| effect(&calls, edit, &failure));
        assert_eq!([same, broken, cut], [Effect::Nothing, Effect::Nonsense, Effect::Unknown]);
        assert!(right == alike && matches!(right, Effect::Changes { as_expected: true, .. }));
        assert!(matches!(other, Effect::Changes { as_expected: false, .. }));
    }
}
