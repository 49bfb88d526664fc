//! D-QURE: each template gives questions, the relevant ones guide a rewrite, and the scores of the
//! rewrites say which templates the next cycle is bred from.

use super::rewrite::Rewrite;
use crate::config::Part;
use crate::context::{Context, Step};
use crate::prompts::Variables;
use crate::repair::brief::Brief;
use crate::repair::generator::Generator;
use crate::session::{Candidate, CandidateId, Event, Outcome, Question, Session, Site, SuspectId, Way};
use crate::world::Reply;
use crate::{question, seed};

const CYCLES: u64 = 5;
/// Rewrites for a template. In one batch, three cost little more than one.
const WIDTH: u64 = 3;

/// The share of tests passed, then how far the failing one got, then the patch's probability.
#[derive(Clone, Copy, Debug, Default, PartialEq, PartialOrd)]
pub struct Score {
    pub passed: f64,
    pub headway: i64,
    pub prior: f32,
}

impl Score {
    /// The partial-improvement score, over the tests that run the function. A passing test that
    /// was not run again counts as passing still.
    pub fn of(session: &Session, candidate: &Candidate) -> Option<Self> {
        let verdict = candidate.verdict()?;
        let suspect = &session.suspects[candidate.suspect()?];
        let kept = match verdict.outcome {
            Outcome::Unbuildable | Outcome::Hangs | Outcome::Conflicts => 0,
            Outcome::Breaks => suspect.passing.saturating_sub(verdict.failed),
            Outcome::Passes | Outcome::Unverified | Outcome::Partial | Outcome::Fails => suspect.passing,
        };
        let passed = (verdict.fixed.len() + kept) as f64 / (session.targets().len() + suspect.passing) as f64;
        Some(Score { passed, headway: session.headway(candidate), prior: candidate.prior })
    }

    /// Whether the candidate runs, and gets as far as the code does without it.
    pub fn is_no_worse(self, session: &Session, candidate: &Candidate) -> bool {
        let passing = candidate.suspect().map_or(0, |id| session.suspects[id].passing);
        let unpatched = passing as f64 / (session.targets().len() + passing) as f64;
        let runs = !candidate.is(Outcome::Unbuildable) && !candidate.is(Outcome::Hangs);
        runs && (self.passed, self.headway) >= (unpatched, 0)
    }

    pub fn as_number(self) -> f64 {
        self.passed + 1e-5 * self.headway.clamp(-50, 50) as f64 + 1e-6 * f64::from(self.prior)
    }
}

#[derive(Default)]
pub struct Dqure {
    /// Leave the pseudocode out of the first cycle, where it is half the wait for a patch.
    hasty: bool,
    cycle: u64,
    /// This cycle's, and the patches that each has led to so far.
    templates: Vec<String>,
    patches: Vec<Vec<CandidateId>>,
    /// The best patch of earlier cycles, which this one rewrites.
    best: Option<(CandidateId, Score)>,
    /// That patch, unless it is worse than no patch.
    base: Option<CandidateId>,
    pseudocode: Option<String>,
    /// How often the cycles have ended with no patch passing, and begun again.
    restarts: u64,
    rewrites: u64,
}

impl Dqure {
    pub fn new(hasty: bool) -> Self {
        Dqure { hasty, ..Dqure::default() }
    }

    /// Scores the templates, and stops or breeds the next.
    fn end_cycle(&mut self, cx: &mut Context, suspect: SuspectId) -> Reply<()> {
        let session = cx.engine.session();
        let best_of = |patches: &Vec<CandidateId>| {
            let kept = patches.iter().filter_map(|&id| session.candidate(id)).filter(|patch| !patch.rejected);
            let scored = kept.filter_map(|patch| Some((patch.id, Score::of(&session, patch)?)));
            scored.max_by(|a, b| a.1.as_number().total_cmp(&b.1.as_number()))
        };
        let bests: Vec<_> = self.patches.iter().map(best_of).collect();
        let best = best_of(&self.patches.concat());
        let base = best.filter(|&(id, score)| score.is_no_worse(&session, &session.candidates[id])).map(|(id, _)| id);
        let refines = cx.has(Part::Refinement) && !is_steered(&session.questions.raw, suspect);
        drop(session);
        let number = |best: &Option<(_, Score)>| best.map_or(-1.0, |(_, score)| score.as_number());
        let scored: Vec<_> = self.templates.iter().cloned().zip(bests.iter().map(number)).collect();

        let level = |best: Option<(_, Score)>| best.map(|(_, score)| (score.passed, score.headway));
        if self.cycle + 1 == CYCLES || level(best) <= level(self.best) {
            // Time and budget may be left, and other samples give other questions.
            *self = Dqure { restarts: self.restarts + 1, rewrites: self.rewrites, ..Dqure::default() };
            return Ok(());
        }
        if let Some((better, worse)) = question::pair(&scored, cx.has(Part::Closeness)).filter(|_| refines) {
            self.templates = question::refine(cx, better, worse, seed::derive(cx.seed, self.rewrites))?;
        }
        (self.cycle, self.best, self.base, self.pseudocode) = (self.cycle + 1, best, base, None);
        self.patches.clear();
        Ok(())
    }

    /// With the code that this cycle rewrites.
    fn variables(&self, cx: &Context, brief: &Brief) -> Variables {
        let Some(base) = self.base.filter(|_| brief.is_whole()) else { return brief.variables.clone() };
        let code = cx.engine.session().text(Site { parent: Some(base), ..brief.site }).trim_end().into();
        Variables { code, ..brief.variables.clone() }
    }

    /// Switches on the relevant questions of the next template, in place of the last one's.
    fn ask(&mut self, cx: &mut Context, brief: &Brief) -> Reply<()> {
        let suspect = brief.site.suspect;
        let template = self.templates[self.patches.len()].clone();
        let known = cx.engine.session().questions.clone();
        let own = |question: &Question| question.suspect == Some(suspect);
        // The first template is used while the first rewrites are tested, or before that by the interface.
        let is_asked = self.rewrites == WIDTH && known.iter().any(own);
        if is_steered(&known.raw, suspect) || is_asked {
            return Ok(());
        }
        let mut variables = Variables { template, ..self.variables(cx, brief) };
        if self.pseudocode.is_none() && cx.has(Part::Pseudocode) && !(self.hasty && self.cycle == 0) {
            self.pseudocode = Some(question::pseudocode(cx, &variables)?);
        }
        variables.pseudocode = self.pseudocode.clone().unwrap_or_default();
        let seed = (self.restarts > 0).then(|| seed::derive(cx.seed, self.rewrites));
        let mut asked = question::ask(cx, suspect, &variables, seed)?;
        // Only the first set is shown whole, or the list would soon be too long to read.
        asked.retain(|question| question.relevant || !known.iter().any(own));
        for (index, old) in known.iter_enumerated().filter(|(_, old)| own(old)) {
            let again = asked.iter().position(|new| new.text == old.text).map(|at| asked.remove(at));
            let question = again.unwrap_or(Question { relevant: false, ..old.clone() });
            if question != *old {
                cx.engine.emit(Event::Questioned { index: Some(index), question });
            }
        }
        asked.into_iter().for_each(|question| cx.engine.emit(Event::Questioned { index: None, question }));
        Ok(())
    }
}

/// Once the user has chosen among a suspect's questions, or written one, the model asks no others.
fn is_steered(questions: &[Question], suspect: SuspectId) -> bool {
    questions.iter().any(|question| question.by_user && question.suspect.is_none_or(|about| about == suspect))
}

impl Generator for Dqure {
    fn step(&mut self, cx: &mut Context, brief: &Brief) -> Reply<Step> {
        let patches = self.patches.concat();
        if cx.engine.session().passing().iter().any(|patch| patches.contains(&patch.id)) {
            return Ok(Step::Done);
        }
        if !self.templates.is_empty() && self.patches.len() == self.templates.len() {
            if cx.awaits(&patches) {
                return Ok(Step::Waiting);
            }
            self.end_cycle(cx, brief.site.suspect)?;
        }
        if self.templates.is_empty() {
            self.templates = question::first_templates(cx)?;
        }
        // A patch that needs no questions should not wait for them, nor should a hint.
        let is_first = self.rewrites == 0;
        if !is_first {
            self.ask(cx, brief)?;
        }

        // The user's answers may be about any line, and a later cycle rewrites a patch.
        let hunks = brief.hunks(cx.has(Part::Hunks) && self.base.is_none() && !cx.engine.session().answered());
        let hunk = hunks[(self.rewrites / WIDTH) as usize % hunks.len()].clone();
        let unguided = brief;
        let mut brief = brief.confined_to(hunk).with_questions(&cx.engine.session());
        if !is_first {
            brief.variables.questions = question::answered(cx, &self.variables(cx, &brief))?;
        }
        cx.working(format!("writing a new version of {}", brief.variables.function));
        let rewrite = Rewrite::new(cx, &brief, self.base, Way::Dqure)?;
        let attempts = rewrite.attempts(cx, &brief, self.rewrites..self.rewrites + WIDTH)?;
        self.patches.extend((!is_first).then_some(attempts));
        self.rewrites += WIDTH;
        if is_first {
            self.ask(cx, unguided)?;
        }
        Ok(Step::Worked)
    }
}
