//! Adds a condition that tells the failing run from the passing ones.
//!
//! Hundreds are evaluated wherever the tests come. One fits a spot if it would turn a failing test
//! another way there, and no passing one.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;
use std::task::Poll;

use super::mutations::Mutations;
use super::queue::Entry;
use super::witnesses::Watch;
use crate::code::{Condition, Mutation, Spot, identifiers, indent_of, line_around, rest_of_block};
use crate::context::{Context, Step};
use crate::record::{Visit, visits};
use crate::repair::brief::Brief;
use crate::repair::forking::branch::Branching;
use crate::repair::forking::fork::Fork;
use crate::repair::generator::Generator;
use crate::session::Way;
use crate::session::token::words;
use crate::weights::conditions as weights;
use crate::world::Reply;

const MOST_SPOTS: usize = 40;
const MOST_EXITS: usize = 4;
/// Guards whose body the model writes: in all, and of those that hold at the same visits.
const MOST_GUARDS: usize = 10;
const MOST_ALIKE: usize = 3;

#[derive(Default)]
pub enum Conditions {
    /// The code is not Python's, or its tests cannot be watched.
    #[default]
    Off,
    Watching {
        spots: Vec<Spot>,
        conditions: Vec<Condition>,
        watch: Watch,
    },
    /// The guards have their turn after the first edits.
    Fitted {
        edits: Box<Mutations>,
        guards: Branching,
        steps: usize,
        /// How many conditions had been forced with success by then.
        forced: usize,
    },
}

impl Conditions {
    /// Once the runs that it watches have ended, and anew if forcing shows a place before the model comes to it.
    fn fit(&mut self, cx: &Context, brief: &Brief) {
        if let Conditions::Fitted { steps: 0, forced, .. } = *self
            && cx.engine.session().suspects[brief.site.suspect].reasons.forced().count() > forced
        {
            self.prepare(cx, brief);
        }
        let Conditions::Watching { spots, conditions, watch } = self else { return };
        let Poll::Ready(logs) = watch.poll(cx) else { return };
        let [failing, passing] = &logs.map(|logs| visits(&logs));
        let session = cx.engine.session();
        let suspect = &session.suspects[brief.site.suspect];
        let forced = suspect.reasons.forced().map(|(line, holds)| (line.saturating_sub(suspect.code.line), holds));
        *self = Fitting { brief, conditions, failing, passing, forced: forced.collect() }.all(spots);
    }
}

impl Generator for Conditions {
    fn prepare(&mut self, cx: &Context, brief: &Brief) {
        let mut spots = brief.language.spots(&brief.text);
        spots.retain(|spot| brief.runs_at(spot.bytes().start));
        spots.sort_by(|a, b| brief.weight_at(b.bytes().start).total_cmp(&brief.weight_at(a.bytes().start)));
        spots.truncate(MOST_SPOTS);
        let conditions = brief.language.conditions(&brief.text, &brief.nearby);
        let watch =
            Watch::start(cx, brief, |hooks, function| Some(hooks.watching(&function.text, &spots, &conditions)));
        *self = watch.map_or(Conditions::Off, |watch| Conditions::Watching { spots, conditions, watch });
    }

    fn best_offer(&mut self, cx: &Context, brief: &Brief) -> Option<f32> {
        self.fit(cx, brief);
        let Conditions::Fitted { edits, .. } = self else { return None };
        edits.best_offer(cx, brief)
    }

    fn offer(&mut self, cx: &Context, brief: &Brief) {
        if let Conditions::Fitted { edits, .. } = self {
            edits.offer(cx, brief);
        }
    }

    fn step(&mut self, cx: &mut Context, brief: &Brief) -> Reply<Step> {
        self.fit(cx, brief);
        match self {
            Conditions::Off => Ok(Step::Done),
            Conditions::Watching { .. } => Ok(Step::Waiting),
            Conditions::Fitted { edits, guards, steps, .. } => {
                let is_guards_turn = *steps == 1 && guards.best_left().is_some() || edits.best_left().is_none();
                let step = if is_guards_turn { guards.step(cx, brief)? } else { edits.step(cx, brief)? };
                *steps += usize::from(step == Step::Worked);
                Ok(step)
            }
        }
    }

    fn best_left(&self) -> Option<f32> {
        let Conditions::Fitted { edits, guards, .. } = self else { return None };
        edits.best_left().into_iter().chain(guards.best_left()).reduce(f32::max)
    }
}

struct Fitting<'a> {
    brief: &'a Brief,
    conditions: &'a [Condition],
    failing: &'a [Visit],
    passing: &'a [Visit],
    /// See `Reasons::forced`. The lines are counted from the function's first.
    forced: Vec<(u32, bool)>,
}

/// A condition that holds at some visits of the failing tests, and at none of the passing ones.
struct Fit {
    holds: String,
    negated: String,
    /// See `Condition::value`.
    about: String,
    weight: f32,
    /// The same for those that hold at the same visits.
    visits: Vec<bool>,
}

impl Fitting<'_> {
    fn all(&self, spots: &[Spot]) -> Conditions {
        let mut edits = Vec::new();
        let mut guards = Vec::new();
        for (index, spot) in spots.iter().enumerate() {
            match spot {
                Spot::Condition(bytes) => edits.extend(self.joined(index, bytes)),
                Spot::Statement(lines) => {
                    let fits = self.fits(index, lines, |_| true);
                    let mut seen = HashMap::<_, usize>::new();
                    edits.extend(fits.iter().flat_map(|fit| self.guarded(lines, fit)));
                    let at = lines.start + indent_of(&self.brief.text[lines.start..]);
                    let opener = |fit: &Fit| words(&format!("if {}:", fit.holds));
                    let unlike = fits.iter().filter(|fit| {
                        *seen.entry(&fit.visits).and_modify(|count| *count += 1).or_default() < MOST_ALIKE
                    });
                    guards.extend(unlike.map(|fit| Fork { old: at..at, new: opener(fit), promise: fit.weight }));
                }
            }
        }
        guards.sort_by(|a, b| b.promise.total_cmp(&a.promise));
        guards.truncate(MOST_GUARDS);
        let edits = Box::new(Mutations::new(Way::Conditions, edits));
        Conditions::Fitted {
            edits,
            guards: Branching::of_forks(Way::Conditions, guards),
            steps: 0,
            forced: self.forced.len(),
        }
    }

    /// Best first, by the visits of a spot at which it would matter.
    fn fits(&self, spot: usize, bytes: &Range<usize>, matters: impl Fn(&Visit) -> bool) -> Vec<Fit> {
        let [failing, passing] = [self.failing, self.passing]
            .map(|visits| Vec::from_iter(visits.iter().filter(|visit| visit.spot == spot && matters(visit))));
        let code = &self.brief.text[line_around(&self.brief.text, bytes.start).start..bytes.end];
        let place = self.brief.weight_at(bytes.start)
            * if passing.is_empty() { weights::UNCHECKED } else { 1.0 }
            * if self.brief.is_a_lead(bytes) { weights::LEAD } else { 1.0 };
        let mut fits = Vec::new();
        for ((index, condition), wanted) in
            self.conditions.iter().enumerate().flat_map(|one| [(one, true), (one, false)])
        {
            let holds = |visit: &&Visit| Some((*visit.holds.get(index)?)? == wanted);
            let Some(visits) = failing.iter().map(holds).collect::<Option<Vec<bool>>>() else { continue };
            // Where no passing test comes, one that they all meet elsewhere would only take the code out of action.
            let is_usual = || {
                let mut elsewhere = self.passing.iter().filter_map(|visit| holds(&visit)).peekable();
                elsewhere.peek().is_some() && elsewhere.all(|holds| holds)
            };
            if visits.contains(&true) && passing.iter().all(|visit| holds(visit) == Some(false)) && !is_usual() {
                let mut texts = [condition.text.clone(), self.brief.language.idioms.negated(&condition.text)];
                texts.rotate_left(usize::from(!wanted));
                let is_used = identifiers(&condition.value).all(|name| identifiers(code).any(|word| word == name));
                let is_asked = texts.iter().any(|text| self.brief.text.contains(&format!("if {text}:")));
                let share = if is_used && !is_asked { 1.0 } else { weights::UNUSED };
                let [holds, negated] = texts;
                let share = share * if condition.unusual == wanted { 1.0 } else { weights::USUAL };
                fits.push(Fit {
                    holds,
                    negated,
                    about: condition.value.clone(),
                    weight: place * condition.weight * share,
                    visits,
                });
            }
        }
        fits.sort_by(|a, b| b.weight.total_cmp(&a.weight));
        fits
    }

    /// An old condition that holds less often, or more.
    fn joined(&self, spot: usize, bytes: &Range<usize>) -> Vec<Entry> {
        let idioms = self.brief.language.idioms;
        let old = &self.brief.text[bytes.clone()];
        let line = self.brief.text[..bytes.start].matches('\n').count() as u32;
        let mut entries = Vec::new();
        for to_hold in [false, true] {
            let share = weights::JOINED * if self.forced.contains(&(line, to_hold)) { weights::FORCED } else { 1.0 };
            for fit in self.fits(spot, bytes, |visit| visit.own != Some(to_hold)) {
                let text = if to_hold { [&*fit.holds, old].join(idioms.or) } else { idioms.both(&fit.negated, old) };
                entries.push(entry(Mutation { range: bytes.clone(), text, weight: fit.weight * share }, &fit, to_hold));
            }
        }
        entries
    }

    /// A statement that is skipped, alone or with the rest of its block, or that is never reached.
    fn guarded(&self, lines: &Range<usize>, fit: &Fit) -> Vec<Entry> {
        let text = &*self.brief.text;
        let language = self.brief.language;
        let indent = &text[lines.start..][..indent_of(&text[lines.start..])];
        let rest = rest_of_block(text, lines.start);
        let start = lines.start + indent.len();
        let mut entries = Vec::new();
        for end in [lines.end, rest.end].into_iter().filter(|&end| end >= lines.end) {
            let block = language.nest(&format!("if {}:", fit.negated), text[start..end].trim_end(), indent);
            let block = Vec::from_iter(block.lines().map(str::trim_end)).join("\n") + "\n";
            entries.push(entry(
                Mutation { range: start..end, text: block, weight: fit.weight * weights::AROUND },
                fit,
                end,
            ));
        }
        entries.dedup_by_key(|entry| entry.kind);
        let returns =
            text.lines().map(str::trim).filter(|line| line.starts_with("return ") && !line.contains(['(', '[', '{']));
        let is_in_a_loop = text[..lines.start].lines().any(|line| {
            indent_of(line) < indent.len() && ["for ", "while "].iter().any(|word| line.trim_start().starts_with(word))
        });
        let mut exits = Vec::from_iter(is_in_a_loop.then_some("continue").into_iter().chain(returns).take(MOST_EXITS));
        exits.extend(exits.iter().all(|exit| *exit == "continue").then_some("return"));
        let owner = text[..lines.start].lines().rfind(|line| !line.trim().is_empty() && indent_of(line) < indent.len());
        exits.extend(owner.filter(|line| line.trim_start().starts_with("except")).map(|_| "raise"));
        let demanded = self.brief.hooks.map(|hooks| hooks.exits(&self.brief.demand, &fit.about)).unwrap_or_default();
        let demanded = demanded.iter().map(|exit| (&**exit, weights::DEMANDED_EXIT));
        for (exit, share) in demanded.chain(exits.into_iter().map(|exit| (exit, weights::EARLY_EXIT))) {
            let text = format!("{}\n{indent}", language.nest(&format!("if {}:", fit.holds), exit, indent));
            // The wording of an error makes no other kind.
            let form = exit.split('(').next();
            entries.push(entry(Mutation { range: start..start, text, weight: fit.weight * share }, fit, form));
        }
        entries
    }
}

fn entry(mutation: Mutation, fit: &Fit, form: impl Hash) -> Entry {
    let mut hasher = DefaultHasher::new();
    (mutation.range.start, &fit.visits, form).hash(&mut hasher);
    Entry { mutation, kind: Some(hasher.finish()), matters: true }
}
