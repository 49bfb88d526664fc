//! The code as it stands is candidate zero: read it once, then fork it where the model disagrees.
//!
//! A rewrite spends nearly all its tokens on lines that were right. Reading is several times
//! cheaper than writing, and shows which tokens the model would not have written.

use super::fork::{self, Fork};
use super::splice::Splice;
use crate::code::in_word;
use crate::config::Part;
use crate::context::{Context, Step};
use crate::repair::brief::Brief;
use crate::repair::generator::Generator;
use crate::session::token::text_of;
use crate::session::{Event, ExchangeId, Origin, Prompt, Proposal, Reason, Way};
use crate::weights::{findings, forks};
use crate::world::{Branch, Reply};

/// Forks to a batch.
const WIDTH: usize = 16;
/// Tokens for a line, or for a short block.
const TOKENS: usize = 40;
/// What follows the last line that ran is read only after this many batches.
const BATCHES_BEFORE_THE_REST: usize = 2;

/// A fork's promise, on one scale for all ways of reading.
fn prior(way: Way, fork: &Fork) -> f32 {
    if way == Way::Reread { forks::REREAD * fork.promise.sqrt() } else { fork.promise }
}

fn is_worth_growing(cx: &Context, brief: &Brief, fork: &Fork) -> bool {
    fork.promise > forks::FLOOR && !(cx.has(Part::Nearby) && brief.invents(fork.old.start, &fork.text()))
}

pub struct Branching {
    /// `Branch`, `Reread` or `Conditions`.
    way: Way,
    /// Those not grown yet, best first. None until the code has been read.
    forks: Option<Vec<Fork>>,
    /// Batches that have been grown.
    batches: usize,
}

impl Branching {
    pub fn new(way: Way) -> Self {
        Branching { way, forks: None, batches: 0 }
    }

    /// Grows these, best first, and reads nothing.
    pub fn of_forks(way: Way, forks: Vec<Fork>) -> Self {
        Branching { way, forks: Some(forks), batches: 0 }
    }

    /// The forks before the byte `end`.
    fn read(
        &self,
        cx: &mut Context,
        brief: &Brief,
        (prompt, exchange): (&Prompt, ExchangeId),
        end: usize,
    ) -> Reply<Vec<Fork>> {
        let text = &brief.text;
        let suspect = brief.site.suspect;
        cx.working(format!("reading {}", brief.variables.function));
        let tokens = brief.read(cx.model, prompt, end)?;
        let mut forks = fork::rank(brief, &tokens);
        forks.retain(|fork| is_worth_growing(cx, brief, fork));
        let told = |fork: &Fork| format!("{:.4} {:?} for {:?}", fork.promise, fork.text(), &text[fork.old.clone()]);
        let told = forks.iter().take(WIDTH).map(told).collect::<Vec<_>>().join("\n");
        cx.engine.emit(Event::Replied { exchange, text: told });
        if self.way == Way::Branch && *text == cx.engine.session().suspects[suspect].code.text {
            cx.engine.emit(Event::Read { suspect, exchange, tokens });
            if forks.first().is_some_and(|fork| fork.promise > findings::TELLING_FORK) {
                cx.engine.rescore(suspect, findings::DOUBTED, Some(Reason::Doubted));
            }
        }
        Ok(forks)
    }
}

impl Generator for Branching {
    fn step(&mut self, cx: &mut Context, brief: &Brief) -> Reply<Step> {
        let prompt = match self.way {
            Way::Reread => cx.prompts.render("rewrite", &brief.variables, &brief.opening)?,
            _ => brief.blind_prompt(cx.prompts)?,
        };
        let text = &brief.text;
        let exchange = cx.record(&prompt, &brief.questions);
        let ran = brief.end_of_run();
        let read = match self.forks {
            None => self.read(cx, brief, (&prompt, exchange), ran)?,
            Some(_) if self.way == Way::Branch && self.batches == BATCHES_BEFORE_THE_REST && ran < brief.window.end => {
                let all = self.read(cx, brief, (&prompt, exchange), brief.window.end)?;
                all.into_iter().filter(|fork| fork.old.start >= ran).collect()
            }
            Some(_) => Vec::new(),
        };
        let forks = self.forks.get_or_insert_default();
        forks.extend(read);
        fork::sort(forks);
        let batch = &forks[..forks.len().min(WIDTH)];
        if batch.is_empty() {
            return Ok(Step::Done);
        }

        cx.working(format!("trying other tokens in {}", brief.variables.function));
        let engine = cx.engine;
        let origin = Origin::new(self.way, Some(exchange));
        let offer = |fork: &Fork, (range, tokens, share): Splice| {
            let _ = engine.propose(Proposal {
                site: brief.site,
                range,
                tokens,
                origin,
                prior: share * prior(origin.way, fork),
            });
        };
        // Another token inside a name would make one that nobody wrote.
        let inside = |at: usize| text[..at].ends_with(in_word) && text[at..].starts_with(in_word);
        let whole = batch.iter().filter(|fork| !inside(fork.old.start) && !inside(fork.old.end));
        whole.for_each(|fork| fork.swap().into_iter().for_each(|splice| offer(fork, splice)));
        let complete: Vec<_> =
            batch.iter().map(|fork| |grown: &str| fork.is_complete(text, grown, brief.language)).collect();
        let branch = |(fork, until): (&Fork, _)| {
            Branch::greedy(brief.shown_before(fork.old.start).unwrap_or_default() + &fork.text(), until, TOKENS)
                .after(&fork.new)
        };
        let branches: Vec<Branch> =
            batch.iter().zip(complete.iter().map(|until| until as &dyn Fn(&str) -> bool)).map(branch).collect();
        let mut offshoots = Vec::new();
        cx.model.extend(&prompt, &branches, &mut |growth| {
            if growth.done {
                let fork = &batch[growth.branch];
                engine.emit(Event::Replied { exchange, text: fork.text() + &text_of(growth.tokens) });
                fork.splices(text, growth.tokens, brief.language).into_iter().for_each(|splice| offer(fork, splice));
                offshoots.extend(fork.offshoots(growth.tokens, brief.language));
            }
        })?;
        self.batches += 1;
        forks.drain(..branches.len());
        forks.extend(offshoots.into_iter().filter(|fork| is_worth_growing(cx, brief, fork)));
        fork::sort(forks);
        Ok(Step::Worked)
    }

    fn best_left(&self) -> Option<f32> {
        Some(prior(self.way, self.forks.as_ref()?.first()?))
    }
}
