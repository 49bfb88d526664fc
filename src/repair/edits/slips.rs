//! Undoes the slips that the syntax tree suggests, in the order of the model's opinion.
//!
//! A fork needs the model to think of the fix. Here it only has to prefer it.

use std::collections::{BTreeMap, HashSet};

use crate::code::{self, Slip, Surroundings, line_around, shared_start};
use crate::config::Part;
use crate::context::{Context, Step};
use crate::repair::brief::Brief;
use crate::repair::stream::Stream;
use crate::session::token::{with_offsets, words};
use crate::session::{Event, ExchangeId, Origin, Prompt, Proposal, Way};
use crate::weights::priors;
use crate::weights::slips::{HOPELESS_GAIN, MOST_GAIN, OPINION, SPREAD, UNDOUBTED};
use crate::world::{ModelError, Reply};

/// Slips weighed in a step.
const WIDTH: usize = 96;
/// A step proposes as many as can be tested in this many seconds, within these bounds.
const SECONDS: f64 = 3.0;
const BATCH: (usize, usize) = (6, 72);

#[derive(Default)]
pub struct Slips {
    /// Those not weighed yet, best first, each weighted by where it is. None before the first step.
    left: Option<Vec<Slip>>,
    /// Those not proposed yet, weighted by the model's opinion too.
    weighed: Vec<Slip>,
}

impl Stream for Slips {
    fn step(&mut self, cx: &mut Context, brief: &Brief) -> Reply<Step> {
        let (left, text) = (self.left.get_or_insert_with(|| rank(cx, brief)), &brief.text);
        // The next batch, by line, of those that parse.
        let (mut lines, mut taken) = (BTreeMap::<usize, Vec<&Slip>>::new(), 0);
        let parses = |slip: &&Slip| brief.parses(&slip.apply(text));
        let least = left.first().map_or(0.0, |best| best.weight * SPREAD);
        for slip in
            left.iter().take_while(|slip| slip.weight >= least).inspect(|_| taken += 1).filter(parses).take(WIDTH)
        {
            lines.entry(line_around(text, slip.range.start).start).or_default().push(slip);
        }
        if lines.is_empty() && self.weighed.is_empty() {
            return Ok(Step::Done);
        }
        cx.working(format!("trying small edits in {}", brief.variables.function));
        let prompt = brief.blind_prompt(cx.prompts)?;
        let (exchange, mut weighed) = (cx.record(&prompt, &brief.questions), Vec::new());
        for (start, slips) in lines {
            let gains = gains(cx, brief, (&prompt, exchange), start, &slips)?;
            let hopeful = slips.into_iter().zip(gains).filter(|&(_, gain)| gain > HOPELESS_GAIN);
            weighed.extend(hopeful.map(|(slip, gain)| Slip {
                weight: slip.weight * (OPINION * gain.min(MOST_GAIN)).exp(),
                ..slip.clone()
            }));
        }
        left.drain(..taken);
        self.weighed.extend(weighed);
        self.weighed.sort_by(|a, b| a.weight.total_cmp(&b.weight));

        let mut room = cx.tests_in(SECONDS).unwrap_or(BATCH.1 / 3).clamp(BATCH.0, BATCH.1);
        let least = self.weighed.last().map_or(0.0, |best| best.weight * SPREAD);
        while let Some(Slip { range, text, weight }) = self.weighed.pop_if(|slip| room > 0 && slip.weight >= least) {
            let (site, tokens, prior) = (brief.site, words(&text), (priors::EDIT * weight).min(1.0));
            let proposal = Proposal { site, range, tokens, origin: Origin::new(Way::Slips, Some(exchange)), prior };
            room -= usize::from(cx.desk.propose(proposal).is_ok());
        }
        Ok(Step::Worked)
    }

    /// A slip costs far less than a fork, so its whole weight counts.
    fn best_left(&self) -> Option<f32> {
        self.left.as_ref()?.first().into_iter().chain(self.weighed.last()).map(|slip| slip.weight).reduce(f32::max)
    }
}

/// By the kind of slip, the heat of its line, and the model's doubt of what stands there.
fn rank(cx: &Context, brief: &Brief) -> Vec<Slip> {
    let tokens = cx.desk.session().tokens(brief.site);
    let doubts: Vec<(usize, f32)> =
        with_offsets(&tokens).map(|(at, token)| (at + token.text.len(), token.doubt())).collect();
    let around = Surroundings { nearby: &brief.nearby, error: &brief.failure.message };
    let mut slips = match cx.has(Part::Nearby) {
        true => brief.language.slips_in(&brief.text, brief.window.clone(), around),
        false => brief.language.slips(&brief.text, brief.window.clone()),
    };
    for slip in &mut slips {
        let from = doubts.partition_point(|&(end, _)| end <= slip.range.start);
        let to = doubts.partition_point(|&(end, _)| end < slip.range.end);
        let doubt = doubts.iter().take(to + 1).skip(from).map(|&(_, doubt)| doubt).fold(0.0, f32::max);
        slip.weight *= brief.weight_at(slip.range.start) * (UNDOUBTED + (1.0 - UNDOUBTED) * doubt);
    }
    slips.sort_by(|a, b| b.weight.total_cmp(&a.weight));
    let mut seen = HashSet::new();
    slips.retain(|slip| seen.insert((slip.range.clone(), slip.text.clone())));
    slips
}

/// How much likelier the model finds each slip of the line at `start` than the old text, as a
/// logarithm. Each is read only up to the first word after they part, which costs a token or two.
fn gains(
    cx: &mut Context,
    brief: &Brief,
    (prompt, exchange): (&Prompt, ExchangeId),
    start: usize,
    slips: &[&Slip],
) -> Reply<Vec<f32>> {
    let Some(before) = brief.shown_before(start) else { return Ok(vec![0.0; slips.len()]) };
    let (old, opening) = (&brief.text[start..], [&*prompt.opening, &before].concat());
    let pair = |slip: &&Slip| {
        let new = &slip.apply(&brief.text)[start..];
        let depth = if slip.text.contains('\n') { 2 } else { 1 };
        [new, old].map(|text| through_words(text, shared_start(old, new), depth).to_owned())
    };
    let pairs: Vec<[String; 2]> = slips.iter().map(pair).collect();
    let mut answers: Vec<&str> = pairs.iter().flatten().map(String::as_str).collect();
    answers.sort_unstable();
    answers.dedup();
    let weights = match cx.model.weigh(&Prompt { opening, ..prompt.clone() }, &answers) {
        Err(ModelError::CannotScore) => return Ok(vec![0.0; slips.len()]),
        weights => weights?,
    };
    let weight = |answer: &str| answers.binary_search(&answer).ok().and_then(|at| weights.get(at)).unwrap_or(&0.0);
    let gains: Vec<f32> = pairs.iter().map(|[new, old]| weight(new) - weight(old)).collect();
    let told: Vec<String> =
        gains.iter().zip(&pairs).map(|(gain, [new, _])| format!("{gain:+.1} {}", new.trim())).collect();
    cx.desk.emit(Event::Replied { exchange, text: told.join("\n") });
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
