//! Has each pass examined, keeps the assessments up to date, and takes in the user's answer.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::Control;
use super::state::Phase;
use crate::assess::{self, Changed, ExamResults, Unfit};
use crate::code::{Patch, differing};
use crate::config::Part;
use crate::engine::examination::{Depth, Examination, Examined};
use crate::session::token::{splice, words};
use crate::session::{Answer, Assessment, Body, CandidateId, Event, Evidence, Origin, Outcome, Proposal, Sign, Way};
use crate::weights::assessment::VARIANT;

const MOST_OBSERVED: usize = 16;

impl Control {
    pub(super) fn next_exam(&mut self) -> Option<(CandidateId, Examination)> {
        // In a run that is to be repeatable, what follows from it must not come amid the model's proposals.
        if self.exams.due.is_empty() || self.job.in_lockstep() && self.is_thinking() {
            return None;
        }
        let id = self.exams.due.remove(0);
        let candidate = &self.session.candidates[id];
        let depth = match self.exams.results.get(&id) {
            Some(exam_results) => Depth::Challenge(exam_results.observed.behaviour.clone()),
            None if candidate.origin.way == Way::User
                || candidate.restores_lines()
                || candidate.origin.way.is_of_the_loop()
                || self.exams.trimmed.contains(&id) =>
            {
                Depth::Observe
            }
            None => Depth::Trim,
        };
        self.exams.running.insert(id);
        Some((id, Examination::new(&self.session, candidate, depth)))
    }

    /// There is no result if the files have changed meanwhile.
    pub(super) fn examined(&mut self, id: CandidateId, result: Option<Examined>) {
        self.exams.running.remove(&id);
        self.exams.is_stale = true;
        match result {
            None => {}
            Some(Examined::Observed(observed)) => {
                _ = self.exams.results.insert(id, ExamResults { observed, challenged: None })
            }
            Some(Examined::Trimmed(text)) => {
                let smaller = self.restate(id, &text, None);
                self.testing.wanted.extend(smaller);
                self.exams.trimmed.extend(smaller.into_iter().chain([id]));
                self.exams.smaller.extend(smaller.map(|smaller| (id, smaller)));
            }
            Some(Examined::Challenged(challenged)) => {
                let way = Some(self.session.candidates[id].origin.way)
                    .filter(|way| way.is_fitted())
                    .unwrap_or(Way::Mutations);
                // A variation of a reasoned edit shows what the tests leave open, and is no rival to it.
                let is_of_the_loop = self.session.candidates[id].origin.way.is_of_the_loop();
                for text in challenged.variants.iter().filter(|_| !is_of_the_loop) {
                    let variant = self.restate(id, text, Some(Origin::new(way, None)));
                    self.testing.wanted.extend(variant.filter(|_| self.session.is_searching()));
                }
                self.exams.results.entry(id).and_modify(|exam_results| exam_results.challenged = Some(challenged));
            }
        }
    }

    /// Proposes a draft again with another text, in which the tokens that stay keep their doubt.
    fn restate(&mut self, id: CandidateId, text: &str, origin: Option<Origin>) -> Option<CandidateId> {
        let session = self.session.clone();
        let source = &session.candidates[id];
        let draft = session.candidates[id].draft()?;
        let (replaced, written) = differing(&draft.text, text);
        let proposal = Proposal {
            site: draft.site,
            range: 0..session.text(draft.site).len(),
            tokens: splice(&session.tokens(source.site()?), &replaced, &words(&text[written])),
            origin: origin.unwrap_or(Origin { moved: false, ..source.origin }),
            prior: source.prior * if origin.is_some() { VARIANT } else { 1.0 },
        };
        match self.propose(proposal.clone()) {
            // Only its layout differs.
            Err(Unfit::Duplicate(duplicate)) if duplicate == id => {
                let id = session.candidates.next_key();
                self.emit(Event::Proposed { id, proposal, warnings: source.warnings.clone() });
                Some(id)
            }
            Ok(id) | Err(Unfit::Duplicate(id)) => Some(id),
            Err(_) => None,
        }
    }

    pub(super) fn reassess(&mut self) {
        if !matches!(self.failures.phase, Phase::Ready(_)) || self.session.accepted.is_some() {
            self.exams.due.clear();
            self.exams.is_stale = true;
        } else if self.exams.is_stale {
            self.excuse_from_exams();
            self.drop_the_ruled_out();
            self.review().into_iter().for_each(|event| self.emit(event));
            self.offer_test();
            self.exams.is_stale = false;
            self.conclude();
        }
    }

    fn excuse_from_exams(&mut self) {
        let session = &self.session;
        let exams = &mut self.exams;
        let observed = exams.results.values().filter(|results| !results.is_refuted()).count();
        for pass in session.passes().filter(|pass| !exams.running.contains(&pass.id)) {
            let exam_results = match () {
                () if exams.results.contains_key(&pass.id) => continue,
                () if pass.origin.way == Way::Mend => ExamResults::of_diagnosis(session),
                () if self.job.options.leaves_out(Part::Assessment) => {
                    ExamResults::of(Evidence::new(Sign::Thin, "it was not assessed, because assessment is turned off"))
                }
                () if observed >= MOST_OBSERVED
                    && pass.origin.way != Way::User
                    && !pass.origin.way.is_of_the_loop() =>
                {
                    let refutation = Changed::of_edits(&session.patch(pass.id)).iter().find_map(assess::at_sight);
                    let text = "it was not assessed, because many other patches pass too";
                    ExamResults::of(refutation.unwrap_or(Evidence::new(Sign::Warning, text)))
                }
                () => continue,
            };
            exams.results.insert(pass.id, exam_results);
        }
    }

    fn drop_the_ruled_out(&mut self) {
        let session = self.session.clone();
        let field = self.exams.field(&session);
        let losers = field.passes.iter().filter(|pass| pass.is_ruled_out(&session)).map(|pass| pass.candidate.id);
        losers.collect::<Vec<_>>().into_iter().for_each(|candidate| self.emit(Event::Rejected { candidate }));
    }

    /// Finds what is due, and gives the events for what has changed. A pass has no assessment while it waits.
    fn review(&mut self) -> Vec<Event> {
        let session = &*self.session;
        let exams = &self.exams;
        let field = exams.field(session);
        let mut assessments: BTreeMap<_, _> =
            field.passes.iter().chain(&field.refuted).map(|pass| (pass.candidate.id, field.assess(pass))).collect();
        // A challenge can only lower a pass, so one that escaped it would come first for that alone.
        let best = field.passes.first().filter(|best| best.exam_results.challenged.is_none());
        best.inspect(|best| _ = assessments.remove(&best.candidate.id));
        let mut due = Vec::new();
        for pass in session.passes() {
            match exams.smaller(session, pass.id) {
                Some(smaller) if smaller.is(Outcome::Passes) => {
                    let mut evidence = vec![Evidence::new(
                        Sign::Thin,
                        format!("#{} is a smaller version of this patch that also passes", smaller.id),
                    )];
                    // What refutes the part refutes the whole.
                    let of_smaller = assessments.get(&smaller.id).into_iter().flat_map(|own| &own.evidence);
                    evidence.extend(of_smaller.filter(|one| one.kind.refutes()).cloned());
                    let confidence = assess::conclude(&mut evidence, true, &Default::default());
                    let trimmed_to = Some(smaller.id);
                    assessments.insert(pass.id, Assessment { confidence, evidence, group: smaller.id, trimmed_to });
                }
                None if !exams.results.contains_key(&pass.id) => due.push(pass.id),
                _ => {}
            }
        }
        due.extend(best.map(|best| best.candidate.id));
        due.retain(|id| !exams.running.contains(id));

        let mut changes: Vec<_> = session.passes().map(|pass| (pass, assessments.remove(&pass.id))).collect();
        changes.retain(|(pass, assessment)| pass.assessment != *assessment);
        // A front end that waits for all assessments must not find them complete in between.
        changes.sort_by_key(|(_, assessment)| assessment.is_some());
        let posed = Some(field.dilemma()).filter(|dilemma| *dilemma != session.dilemma);
        let assessed = changes.into_iter().map(|(pass, assessment)| Event::Assessed { candidate: pass.id, assessment });
        let events = posed.map(|dilemma| Event::Posed { dilemma }).into_iter().chain(assessed).collect();
        self.exams.due = due;
        events
    }

    /// See `EngineHandle::reviewed`.
    pub fn reviewed(&mut self, id: CandidateId, findings: Option<Evidence>, is_last_word: bool) {
        self.exams.reviews.extend(findings.map(|findings| (id, findings)));
        self.exams.answer = is_last_word.then_some(id);
        self.exams.outdate();
    }

    pub(super) fn answer(&mut self, answer: Answer) -> Result<()> {
        self.ensure_unapplied()?;
        ensure!(answer.side.is_none() || answer.chosen().is_some(), "the question has no such answer");
        let text = answer.hint();
        self.emit(Event::Answered { answer });
        self.steer(Event::Hinted { text })
    }

    /// The best patch with the last answer as a test, for the user to take if they like.
    fn offer_test(&mut self) -> Option<()> {
        let session = self.session.clone();
        let answer = session.answers.last()?;
        let test = session.targets().first()?.source.as_ref()?;
        let best = session.best().filter(|best| best.assessment.is_some())?;
        let file = self.job.on(&session.base_patch.patch).project.text(&test.file)?;
        let added = assess::new_test(answer, test, &file)?;
        let patch: Patch = session.patch(best.id).changes.into_iter().chain([added]).collect();
        if !session.candidates.iter().any(|known| matches!(&known.body, Body::Patch(own) if *own == patch)) {
            let id = session.candidates.next_key();
            let origin = Origin::new(Way::WithTest, None);
            self.emit(Event::Offered { id, patch, origin, warnings: Vec::new() });
            self.testing.wanted.insert(id);
        }
        Some(())
    }
}
