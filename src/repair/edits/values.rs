//! Finds a value that would make the failing tests pass, and then the expressions that give it.
//!
//! Thousands are evaluated wherever the tests come. Those that give the same values there are forced
//! in one trial, and only if that passes does the model rank them.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::task::{Poll, ready};

use super::queue::Entry;
use super::slips::Slips;
use super::witnesses::Watch;
use crate::code::{Form, Hole, Slip, identifiers};
use crate::context::{Context, Step, Ticket};
use crate::locate::{has_passed, trial_of};
use crate::record::{Watched, evaluated, evaluating, forcing};
use crate::repair::brief::Brief;
use crate::repair::stream::Stream;
use crate::secrets::is_secret;
use crate::session::{Reason, Way};
use crate::trace::{Evaluation, shorten};
use crate::weights::{findings, values as weights};
use crate::world::{Probe, Reply};

const MOST_HOLES: usize = 10;
/// Of the expressions that give the same values.
const MOST_ALIKE: usize = 10;
/// A step has as many trials as take this many seconds, within these bounds.
const SECONDS: f64 = 3.0;
const TRIALS: (usize, usize) = (6, 48);
const CODE_LETTERS: usize = 40;

#[derive(Default)]
pub enum Values {
    #[default]
    New,
    Watching {
        holes: Vec<Hole>,
        forms: Vec<Form>,
        watch: Watch,
    },
    Forcing(Box<Forcing>),
}

/// The edits of one hole that give it the same other values in the failing tests.
struct Kind {
    /// Best first. Never empty.
    slips: Vec<Slip>,
    /// The other value, if there is only one, and it is plain.
    value: Option<String>,
}

pub struct Forcing {
    probe: Probe,
    /// Best last.
    left: Vec<Kind>,
    running: Vec<(Ticket, Kind)>,
    passed: Vec<Kind>,
    edits: Slips,
}

impl Stream for Values {
    fn step(&mut self, cx: &mut Context, brief: &Brief) -> Reply<Step> {
        if let Values::New = self {
            let mut holes = brief.language.holes(&brief.text);
            holes.retain(|hole| brief.runs_at(hole.bytes.start));
            holes.sort_by(|a, b| place(brief, b).total_cmp(&place(brief, a)));
            holes.truncate(MOST_HOLES);
            let forms = brief.language.forms(&brief.text, &brief.nearby);
            let watch = Watch::start(cx, brief, |function, tests| {
                (!holes.is_empty()).then(|| evaluating(&function.text, &holes, &forms, tests))
            });
            let Some(watch) = watch else { return Ok(Step::Done) };
            *self = Values::Watching { holes, forms, watch };
        }
        if let Values::Watching { holes, forms, watch } = self
            && let Poll::Ready(logs) = watch.poll(cx)
        {
            let visits = logs.map(|logs| evaluated(&logs));
            let of_hole = |(index, hole)| kinds(&brief.text, (index, hole), place(brief, hole), forms, &visits);
            let mut left = Vec::from_iter(holes.iter().enumerate().flat_map(of_hole));
            left.sort_by(|a, b| a.slips[0].weight.total_cmp(&b.slips[0].weight));
            let (probe, edits) = (trial_of(&watch.failing), Slips::new(Way::Values, Vec::new()));
            *self = Values::Forcing(Box::new(Forcing { probe, left, running: Vec::new(), passed: Vec::new(), edits }));
        }
        let Values::Forcing(forcing) = self else { return Ok(Step::Waiting) };
        forcing.step(cx, brief)
    }

    fn best_left(&self) -> Option<f32> {
        let Values::Forcing(forcing) = self else { return None };
        let kinds = forcing.running.iter().map(|(_, kind)| kind).chain(forcing.left.last());
        forcing.edits.best_left().or_else(|| kinds.map(|kind| kind.slips[0].weight).reduce(f32::max))
    }
}

impl Forcing {
    fn step(&mut self, cx: &mut Context, brief: &Brief) -> Reply<Step> {
        if self.edits.best_left().is_none() {
            if self.left.is_empty() && self.running.is_empty() {
                return Ok(Step::Done);
            }
            let Poll::Ready(passed) = self.force(cx, brief) else { return Ok(Step::Waiting) };
            passed.iter().for_each(|kind| tell(cx, brief, kind));
            self.edits = Slips::new(Way::Values, passed.into_iter().flat_map(entries).collect());
        }
        Ok(if self.edits.step(cx, brief)? == Step::Waiting { Step::Waiting } else { Step::Worked })
    }

    /// Those of the next batch with which the failing tests pass, best first.
    fn force(&mut self, cx: &Context, brief: &Brief) -> Poll<Vec<Kind>> {
        if self.running.is_empty() {
            let room = cx.tests_in(SECONDS).unwrap_or(0).clamp(TRIALS.0, TRIALS.1);
            for kind in self.left.split_off(self.left.len().saturating_sub(room)).into_iter().rev() {
                let Watched { text, probe } = forcing(&brief.text, &kind.slips[0], self.probe.clone());
                self.running.extend(cx.try_out(brief.site, text, probe).map(|ticket| (ticket, kind)));
            }
        }
        while let Some(&(ticket, _)) = self.running.first() {
            let ran = ready!(cx.desk.collect(ticket));
            let (_, kind) = self.running.remove(0);
            self.passed.extend(has_passed(&self.probe, &ran).then_some(kind));
        }
        Poll::Ready(std::mem::take(&mut self.passed))
    }
}

fn place(brief: &Brief, hole: &Hole) -> f32 {
    brief.weight_at(hole.bytes.start) * if brief.is_a_lead(&hole.bytes) { weights::LEAD } else { 1.0 }
}

/// Of the forms that make sense at every visit of a hole, and differ from the code at one of a failing test's.
fn kinds(
    text: &str,
    (index, hole): (usize, &Hole),
    place: f32,
    forms: &[Form],
    visits: &[Vec<Evaluation>; 2],
) -> Vec<Kind> {
    let [failing, passing] = visits.each_ref().map(|all| Vec::from_iter(all.iter().filter(|it| it.hole == index)));
    let mut by_classes = BTreeMap::<Vec<usize>, Vec<Slip>>::new();
    for (at, form) in forms.iter().enumerate() {
        let classes = |visits: &[&Evaluation]| -> Option<Vec<usize>> {
            visits.iter().map(|visit| *visit.classes.get(at)?).collect()
        };
        let differs = |classes: &[usize]| classes.iter().any(|&class| class != 0);
        let Some((own, others)) = classes(&failing).filter(|own| differs(own)).zip(classes(&passing)) else { continue };
        let share = match () {
            () if others.is_empty() => weights::UNCHECKED,
            () if differs(&others) => weights::DISTURBS,
            () => 1.0,
        };
        let slip = Slip { range: hole.bytes.clone(), text: hole.fill(text, form), weight: place * form.weight * share };
        by_classes.entry(own).or_default().push(slip);
    }
    let kind = |(classes, mut slips): (Vec<usize>, Vec<Slip>)| {
        slips.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        slips.truncate(MOST_ALIKE);
        let mut texts = failing.iter().zip(classes).filter(|(_, class)| *class != 0).map(|(it, at)| it.texts.get(at));
        let first = texts.next().flatten().filter(|first| !first.is_empty() && texts.all(|text| text == Some(first)));
        Kind { slips, value: first.cloned() }
    };
    by_classes.into_iter().map(kind).collect()
}

/// Notes the first value that a suspect is seen to need.
fn tell(cx: &Context, brief: &Brief, Kind { slips, value }: &Kind) {
    let (session, Slip { range, text, .. }) = (cx.desk.session(), &slips[0]);
    let (suspect, old) = (&session.suspects[brief.site.suspect], &brief.text[range.clone()]);
    let is_told = suspect.reasons.0.iter().any(|reason| matches!(reason, Reason::Needs { .. }));
    // An altered secret would not be recognised.
    let is_public = !session.has_secrets() && !identifiers(&brief.text).chain(identifiers(text)).any(is_secret);
    // The value was seen after the old code had run, and a call may have changed it.
    let is_sure = text.contains(old) || !old.contains('(');
    let Some(value) = value.as_ref().filter(|_| !is_told && is_public && is_sure && brief.text == suspect.code.text)
    else {
        return;
    };
    let reason = Reason::Needs {
        line: suspect.code.line + brief.text[..range.start].matches('\n').count() as u32,
        code: shorten(&Vec::from_iter(old.split_whitespace()).join(" "), CODE_LETTERS),
        value: value.clone(),
    };
    drop(session);
    cx.desk.rescore(brief.site.suspect, findings::FORCED, Some(reason));
}

fn entries(Kind { slips, .. }: Kind) -> impl Iterator<Item = Entry> {
    let mut hasher = DefaultHasher::new();
    (&slips[0].range, &slips[0].text).hash(&mut hasher);
    let kind = Some(hasher.finish());
    let entry =
        move |slip: Slip| Entry { slip: Slip { weight: slip.weight * weights::FORCED, ..slip }, kind, matters: true };
    slips.into_iter().map(entry)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::code::Language;

    #[test]
    fn forms_that_give_the_same_are_one_kind_led_by_one_that_keeps_the_passing_tests_values() {
        let text = "def f(a, b):\n    return a\n";
        let hole = &Language::of("a.py").unwrap().holes(text)[0];
        let forms = ["b", "max($, b)", "$ or b", "$ % b", "$ + b", "$[b:]"];
        let forms = forms.map(|text| Form { text: text.into(), weight: 1.0 });
        let visits =
            [r#"[0, [1, 1, 0, 2, 3], ["", "7", "1", ""]]"#, "[0, [1, 0, 0, null, 2], []]\n[1, [], []]\n[0, [1"];
        let found = kinds(text, (0, hole), 1.0, &forms, &visits.map(|log| evaluated(&[log.into()])));
        let told =
            found.iter().map(|it| (Vec::from_iter(it.slips.iter().map(|slip| &*slip.text)), it.value.as_deref()));
        assert_eq!(Vec::from_iter(told), [(vec!["max(a, b)", "b"], Some("7")), (vec!["a + b"], None)]);
    }
}
