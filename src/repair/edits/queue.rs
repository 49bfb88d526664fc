//! Edits on their way to a test: the model weighs them, and of those that behave alike one goes first.

use std::collections::{BTreeMap, HashMap};

use crate::assess::Unfit;
use crate::code::{self, Mutation, line_around, shared_start};
use crate::context::Context;
use crate::repair::brief::Brief;
use crate::session::token::words;
use crate::session::{CandidateId, Event, ExchangeId, Origin, Prompt, Proposal, Session, Way};
use crate::weights::mutations::{HOPELESS_GAIN, MOST_GAIN, OPINION, SPREAD};
use crate::weights::{priors, scouting};
use crate::world::{ModelError, Reply};

/// Words weighed in a step.
const WIDTH: usize = 96;
/// Fitted conditions and values begin alike, so more of each is read.
const FITTED_WORDS: usize = 3;
/// Of those that behave alike, so many are weighed before one has been tested, and so many if it helps.
const ALIKE: (usize, usize) = (3, 10);
/// A step proposes as many as can be tested in this many seconds, within these bounds.
const SECONDS: f64 = 3.0;
const BATCH: (usize, usize) = (6, 72);

pub struct Entry {
    pub mutation: Mutation,
    /// The same for edits that are seen to do the same in the failing tests.
    pub kind: Option<u64>,
    /// It is seen to change something in them.
    pub matters: bool,
}

impl From<Mutation> for Entry {
    fn from(mutation: Mutation) -> Self {
        Entry { mutation, kind: None, matters: false }
    }
}

#[derive(Default)]
pub struct Queue {
    /// Best first.
    unweighed: Vec<Entry>,
    /// Best last.
    weighed: Vec<Entry>,
    /// For each kind, how many have been weighed, and the one that was proposed.
    kinds: HashMap<u64, (usize, Option<CandidateId>)>,
}

impl Queue {
    pub fn extend(&mut self, entries: impl IntoIterator<Item = Entry>) {
        self.unweighed.extend(entries);
        self.unweighed.sort_by(|a, b| b.mutation.weight.total_cmp(&a.mutation.weight));
    }

    pub fn best(&self) -> Option<f32> {
        self.unweighed
            .first()
            .into_iter()
            .chain(self.weighed.last())
            .map(|entry| entry.mutation.weight)
            .reduce(f32::max)
    }

    /// Changes the weights of those that the model has not seen.
    pub fn reweigh(&mut self, change: impl FnOnce(Vec<Entry>) -> Vec<Entry>) {
        let entries = change(std::mem::take(&mut self.unweighed));
        self.extend(entries);
    }

    /// Of those that are seen to make a difference, and are the first of their kind.
    fn next_offer(&self) -> Option<usize> {
        let mut heavy = self.unweighed.iter().take_while(|entry| entry.mutation.weight >= scouting::FLOOR);
        heavy.position(|entry| entry.matters && !self.is_proposed(entry))
    }

    pub fn best_offer(&self) -> Option<f32> {
        Some(self.unweighed[self.next_offer()?].mutation.weight)
    }

    /// Proposes that one unweighed. If it helps, the model gets to weigh the others of its kind.
    pub fn offer(&mut self, cx: &Context, brief: &Brief, way: Way) {
        if let Some(index) = self.next_offer() {
            let mut entry = self.unweighed.remove(index);
            entry.mutation.weight *= scouting::UNWEIGHED;
            self.submit(cx, brief, Origin::new(way, None), entry);
        }
    }

    /// Whether the one of its kind that was proposed fixes a test. None while that is open.
    fn helps(&self, entry: &Entry, session: &Session) -> Option<bool> {
        let (_, first) = self.kinds.get(&entry.kind?)?;
        Some(!session.candidate((*first)?)?.verdict()?.fixed.is_empty())
    }

    fn is_proposed(&self, entry: &Entry) -> bool {
        entry.kind.and_then(|kind| self.kinds.get(&kind)).is_some_and(|(_, first)| first.is_some())
    }

    /// Weighs a batch and proposes the best. False if all that is left waits for a verdict.
    pub fn step(&mut self, cx: &mut Context, brief: &Brief, way: Way) -> Reply<bool> {
        let session = cx.engine.session();
        // One that the user has rejected may never get a verdict.
        self.kinds.values_mut().for_each(|(_, first)| _ = first.take_if(|id| session.candidates[*id].rejected));
        let is_open = |entry: &Entry| self.helps(entry, &session) != Some(false);
        let kept = [&self.unweighed, &self.weighed].map(|list| Vec::from_iter(list.iter().map(is_open)).into_iter());
        for (list, mut kept) in [&mut self.unweighed, &mut self.weighed].into_iter().zip(kept) {
            list.retain(|_| kept.next() == Some(true));
        }
        let batch = self.next_batch(&session, brief, way);
        let waits = |entry: &Entry| self.is_proposed(entry) && self.helps(entry, &session).is_none();
        if batch.is_empty() && self.weighed.iter().all(waits) {
            return Ok(false);
        }
        drop(session);
        cx.working(format!("trying small edits in {}", brief.variables.function));
        let prompt = brief.blind_prompt(cx.prompts)?;
        let exchange = cx.record(&prompt, &brief.questions);
        let mut lines = BTreeMap::<usize, Vec<usize>>::new();
        for index in batch {
            lines
                .entry(line_around(&brief.text, self.unweighed[index].mutation.range.start).start)
                .or_default()
                .push(index);
        }
        let mut opinions = BTreeMap::new();
        for (start, indices) in lines {
            let mutations: Vec<&Mutation> = indices.iter().map(|&index| &self.unweighed[index].mutation).collect();
            opinions.extend(indices.iter().copied().zip(gains(
                cx,
                brief,
                (&prompt, exchange),
                start,
                &mutations,
                way,
            )?));
        }
        for (index, gain) in opinions.into_iter().rev() {
            let mut entry = self.unweighed.remove(index);
            entry.kind.into_iter().for_each(|kind| self.kinds.entry(kind).or_default().0 += 1);
            entry.mutation.weight *= (OPINION * gain.clamp(HOPELESS_GAIN, MOST_GAIN)).exp();
            // What the run speaks for is worth a test whatever the model thinks.
            self.weighed.extend(Some(entry).filter(|entry| gain > HOPELESS_GAIN || entry.kind.is_some()));
        }
        self.weighed.sort_by(|a, b| a.mutation.weight.total_cmp(&b.mutation.weight));
        self.propose(cx, brief, Origin::new(way, Some(exchange)));
        Ok(true)
    }

    /// Indices of the unweighed. Those on the way that do not parse, or are too many of a kind, are dropped.
    fn next_batch(&mut self, session: &Session, brief: &Brief, way: Way) -> Vec<usize> {
        let width = if way.is_fitted() { WIDTH / FITTED_WORDS } else { WIDTH };
        let mut batch = Vec::new();
        let mut counts = HashMap::new();
        let mut index = 0;
        while let Some(entry) = self.unweighed.get(index).filter(|_| batch.len() < width) {
            let least = batch.first().map_or(0.0, |&best: &usize| self.unweighed[best].mutation.weight * SPREAD);
            if entry.mutation.weight < least {
                break;
            }
            let count = entry.kind.map(|kind| counts.entry(kind).or_insert(self.kinds.get(&kind).map_or(0, |it| it.0)));
            let weighed = count.as_deref().copied().unwrap_or(0);
            let helps = self.helps(entry, session) == Some(true);
            if !helps && weighed >= ALIKE.0 && self.is_represented(entry, &batch) {
                index += 1;
            } else if weighed >= ALIKE.1 || !brief.parses(&entry.mutation.apply(&brief.text)) {
                self.unweighed.remove(index);
            } else {
                count.into_iter().for_each(|count| *count += 1);
                batch.push(index);
                index += 1;
            }
        }
        batch
    }

    fn is_represented(&self, entry: &Entry, batch: &[usize]) -> bool {
        let mut ahead = self.weighed.iter().chain(batch.iter().map(|&index| &self.unweighed[index]));
        self.is_proposed(entry) || ahead.any(|other| other.kind == entry.kind)
    }

    fn propose(&mut self, cx: &Context, brief: &Brief, origin: Origin) {
        let mut room = cx.tests_in(SECONDS).unwrap_or(BATCH.1 / 3).clamp(BATCH.0, BATCH.1);
        let mut least = 0.0f32;
        let mut waiting = Vec::new();
        while let Some(entry) = self.weighed.pop_if(|entry| room > 0 && entry.mutation.weight >= least) {
            if self.is_proposed(&entry) && self.helps(&entry, &cx.engine.session()) != Some(true) {
                waiting.push(entry);
                continue;
            }
            least = least.max(entry.mutation.weight * SPREAD);
            room -= usize::from(self.submit(cx, brief, origin, entry));
        }
        self.weighed.extend(waiting.into_iter().rev());
    }

    /// Whether it has become a new candidate.
    fn submit(&mut self, cx: &Context, brief: &Brief, origin: Origin, entry: Entry) -> bool {
        let Mutation { range, text, weight } = entry.mutation;
        let tokens = words(&text);
        let prior = (priors::EDIT * weight).min(1.0);
        let proposed = cx.engine.propose(Proposal { site: brief.site, range, tokens, origin, prior });
        if let (Some(kind), &(Ok(id) | Err(Unfit::Duplicate(id)))) = (entry.kind, &proposed)
            && !cx.engine.session().candidates[id].rejected
        {
            self.kinds.entry(kind).or_default().1.get_or_insert(id);
        }
        proposed.is_ok()
    }
}

/// How much likelier the model finds each mutation of the line at `start` than the old text, as a
/// logarithm. Each is read only up to the first word after they part, which costs a token or two.
fn gains(
    cx: &mut Context,
    brief: &Brief,
    (prompt, exchange): (&Prompt, ExchangeId),
    start: usize,
    mutations: &[&Mutation],
    way: Way,
) -> Reply<Vec<f32>> {
    let Some(before) = brief.shown_before(start) else { return Ok(vec![0.0; mutations.len()]) };
    let old = &brief.text[start..];
    let opening = [&*prompt.opening, &before].concat();
    let pair = |mutation: &&Mutation| {
        let new = &mutation.apply(&brief.text)[start..];
        let depth = if way.is_fitted() { FITTED_WORDS } else { 1 + usize::from(mutation.text.contains('\n')) };
        [new, old].map(|text| through_words(text, shared_start(old, new), depth).to_owned())
    };
    let pairs: Vec<[String; 2]> = mutations.iter().map(pair).collect();
    let mut answers: Vec<&str> = pairs.iter().flatten().map(String::as_str).collect();
    answers.sort_unstable();
    answers.dedup();
    let weights = match cx.model.weigh(&Prompt { opening, ..prompt.clone() }, &answers) {
        Err(ModelError::CannotScore) => return Ok(vec![0.0; mutations.len()]),
        weights => weights?,
    };
    let weight = |answer: &str| answers.binary_search(&answer).ok().and_then(|at| weights.get(at)).unwrap_or(&0.0);
    let gains: Vec<f32> = pairs.iter().map(|[new, old]| weight(new) - weight(old)).collect();
    let told: Vec<String> =
        gains.iter().zip(&pairs).map(|(gain, [new, _])| format!("{gain:+.1} {}", new.trim())).collect();
    cx.engine.emit(Event::Replied { exchange, text: told.join("\n") });
    Ok(gains)
}

/// The text up to the end of the `count`th name or number that ends after the byte `at`.
fn through_words(text: &str, at: usize, count: usize) -> &str {
    let ends = code::words(text).scan(0, |end, word| {
        *end += word.len();
        Some((*end, word))
    });
    let mut later = ends.filter(|(end, word)| *end > at && word.contains(char::is_alphanumeric));
    &text[..later.nth(count - 1).map_or(text.len(), |(end, _)| end)]
}
