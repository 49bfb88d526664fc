//! How each event changes a session.

use std::mem::discriminant;

use super::{
    Baseline, Basis, Body, Candidate, CandidateId, Draft, Event, Failure, Origin, Outcome, Proposal, Record,
    RecordingKey, Session, Status, Stop, Suspect, token,
};

impl Session {
    /// An event that refers to something unknown, as in a damaged log, changes nothing.
    pub fn apply(&mut self, record: &Record) {
        self.seconds = record.at;
        self.fold(record.event.clone());
    }

    fn fold(&mut self, event: Event) -> Option<()> {
        match event {
            Event::Started { root, options, .. } => (self.root, self.hints) = (root, options.hint),
            Event::Looked { tree } => {
                self.tree = Some(tree);
                self.steered += 1;
                self.recordings.clear();
                (self.diagnosis, self.dilemma) = (None, None);
                self.candidates.keys().for_each(|id| self.date_verdict(id));
            }
            Event::BasePatched { base_patch } => {
                if base_patch.patch != self.base_patch.patch {
                    self.retest_passes();
                }
                self.base_patch = base_patch;
            }
            Event::Diagnosed { diagnosis } => self.diagnosis = Some(diagnosis),
            Event::Reproduced { baseline } => self.reproduce(baseline),
            Event::Recorded { key, recording } => {
                self.recordings.retain(|(known, _)| *known != key);
                self.recordings.push((key, recording));
                self.forget_recordings_like(key);
            }
            Event::ModelLoaded { model } => self.model = Some(model),
            Event::Suspected { suspect } => {
                self.suspects.push(Suspect { hottest_line: suspect.find_hottest_line(), ..*suspect })
            }
            Event::Remeasured { suspect, line, heat, targets, passing } => {
                let suspect = self.suspects.get_mut(suspect)?;
                (suspect.code.line, suspect.heat, suspect.targets, suspect.passing) = (line, heat, targets, passing);
                suspect.hottest_line = suspect.find_hottest_line();
            }
            Event::Rescored { suspect, score, reasons } => {
                let suspect = self.suspects.get_mut(suspect)?;
                (suspect.score, suspect.reasons) = (score, reasons);
            }
            Event::Analysed { analysis } => {
                self.analyses.retain(|earlier| earlier.targets != analysis.targets);
                self.analyses.push(analysis);
            }
            Event::Explained { explanation } => self.explanations.push(explanation),
            Event::Documented { suspect, doc } => {
                self.suspects.get_mut(suspect)?.docs.own = doc;
                self.documented.push(suspect);
            }
            Event::Recalled { templates } => self.templates = templates,
            Event::Coloured { candidate, tokens } => self.candidates.get_mut(candidate)?.colours.push(tokens),
            Event::Weighed { candidate, gain } => self.candidates.get_mut(candidate)?.gain = Some(gain),
            Event::Marked { suspect, mark } => {
                self.suspects.get_mut(suspect)?.mark = mark;
                self.steered += 1;
            }
            Event::Read { suspect, exchange, tokens } => {
                let suspect =
                    self.suspects.get_mut(suspect).filter(|suspect| suspect.code.text == token::text_of(&tokens))?;
                (suspect.reading, suspect.read_with) = (tokens, Some(exchange));
                suspect.hottest_line = suspect.find_hottest_line();
            }
            Event::Questioned { index, question } => {
                self.steered += usize::from(question.by_user);
                match index {
                    Some(index) => *self.questions.get_mut(index)? = question,
                    None => self.questions.push(question),
                }
            }
            Event::Hinted { text } => {
                self.hints.push(text);
                self.steered += 1;
            }
            Event::Based { candidate } => {
                self.base = self.candidate(candidate).map(|candidate| candidate.id);
                self.steered += 1;
            }
            Event::Prompted { exchange } => self.exchanges.push(exchange),
            Event::Replied { exchange, text } => self.exchanges.get_mut(exchange)?.replies.push(text),
            Event::Working { on } => self.working = on,
            Event::Proposed { id, proposal, warnings } => {
                let origin = proposal.origin;
                let prior = proposal.prior;
                self.enlist(id, Body::Draft(self.draft(proposal)?), origin, prior, warnings);
            }
            Event::Offered { id, patch, origin, warnings } => {
                self.enlist(id, Body::Patch(patch), origin, 1.0, warnings)
            }
            Event::Testing { candidate, stage } => {
                let candidate = self.candidates.get_mut(candidate)?;
                self.queued += usize::from(stage.is_none());
                candidate.retesting |= candidate.is(Outcome::Passes);
                (candidate.status, candidate.outdated) = (stage.map_or(Status::Queued, Status::Testing), false);
                candidate.assessment = None;
            }
            Event::Judged { candidate: id, verdict, basis } => {
                let candidate = self.candidates.get_mut(id)?;
                (candidate.status, candidate.basis) = (Status::Judged(Box::new(verdict)), basis);
                (candidate.retesting, candidate.assessment) = (false, None);
                self.date_verdict(id);
            }
            Event::Assessed { candidate, assessment } => {
                self.candidates.get_mut(candidate).filter(|own| own.is(Outcome::Passes))?.assessment = assessment
            }
            Event::Posed { dilemma } => self.dilemma = dilemma,
            Event::Answered { answer } => {
                self.answers.push(answer);
                self.dilemma = None;
            }
            Event::Rejected { candidate } => {
                let rejected = self.candidates.get_mut(candidate)?;
                (rejected.rejected, rejected.assessment) = (true, None);
                self.rejected.push(candidate);
                self.base = self.base.filter(|&base| base != candidate);
            }
            Event::Accepted { candidate } => {
                (self.accepted, self.stopped) = (Some(self.candidate(candidate)?.id), Some(Stop::Accepted))
            }
            Event::Undone { earlier, .. } => {
                if !earlier && self.accepted.take().is_some() {
                    self.stopped = Some(Stop::Paused);
                }
            }
            Event::ConsentAsked { outside } => self.outside = Some(outside),
            Event::Computed { tokens } => {
                self.model_tokens.read += tokens.read;
                self.model_tokens.written += tokens.written;
            }
            Event::Spent { model, tests } => {
                self.model_seconds += model;
                self.test_seconds += tests;
            }
            Event::Searching => (self.stopped, self.error) = (None, None),
            Event::Stopped { why } => self.stopped = Some(why),
            Event::Warned { text } if !self.warnings.contains(&text) => self.warnings.push(text),
            Event::Failed { error } => self.error = Some(error),
            Event::Warned { .. }
            | Event::Noted { .. }
            | Event::Growing { .. }
            | Event::Pointed { .. }
            | Event::Redone { .. }
            | Event::Confirming { .. } => {}
        }
        Some(())
    }

    /// A recording can be large, so only the latest few of each kind are kept, and the first.
    fn forget_recordings_like(&mut self, key: RecordingKey) {
        let kept = if matches!(key, RecordingKey::Failure(_)) { 1 } else { 3 };
        let is_like =
            |(other, _): &(RecordingKey, _)| discriminant(other) == discriminant(&key) && *other != RecordingKey::FIRST;
        let mut surplus = self.recordings.iter().filter(|entry| is_like(entry)).count().saturating_sub(kept);
        self.recordings.retain(|entry| !is_like(entry) || surplus.checked_sub(1).map(|left| surplus = left).is_none());
    }

    /// Other tests may fail than before, so those that the session refers to are found again.
    fn reproduce(&mut self, baseline: Baseline) {
        let now = |old: &Failure| baseline.targets.iter().position(|target| target.id == old.id);
        let moved: Vec<Option<usize>> = self.targets().iter().map(now).collect();
        let lists = self.suspects.iter_mut().map(|suspect| &mut suspect.targets);
        for targets in lists.chain(self.analyses.iter_mut().map(|analysis| &mut analysis.targets)) {
            *targets = targets.iter().filter_map(|&old| *moved.get(old)?).collect();
        }
        // Another `--test` or an ignored file can bring a failure that no pass has been asked to fix.
        if moved.iter().flatten().count() < baseline.targets.len() {
            self.retest_passes();
        }
        self.baseline = Some(baseline);
    }

    fn retest_passes(&mut self) {
        for pass in self.candidates.iter_mut().filter(|candidate| candidate.is(Outcome::Passes)) {
            (pass.status, pass.retesting, pass.assessment) = (Status::Queued, true, None);
        }
    }

    fn draft(&self, proposal: Proposal) -> Option<Draft> {
        let site = proposal.site;
        let language = self.suspects.get(site.suspect)?.code.language()?;
        if let Some(parent) = site.parent {
            self.candidate(parent)?;
        }
        let text = proposal.apply(self.text(site))?;
        let fingerprint = language.syntax(&text).fingerprint;
        Some(Draft { site, range: proposal.range, tokens: proposal.tokens, text, fingerprint })
    }

    fn enlist(&mut self, id: CandidateId, body: Body, origin: Origin, prior: f32, warnings: Vec<String>) {
        if id == self.candidates.next_key() {
            self.queued += 1;
            self.candidates.push(Candidate {
                id,
                body,
                origin,
                prior,
                warnings,
                status: Status::Queued,
                basis: Basis::default(),
                outdated: false,
                retesting: false,
                rejected: false,
                colours: Vec::new(),
                gain: None,
                assessment: None,
            });
        }
    }

    /// No order of events leaves a pass standing for another tree than the session's: it goes back
    /// into the queue. Any other such verdict stays, as a hint to the search.
    fn date_verdict(&mut self, id: CandidateId) {
        let candidate = &mut self.candidates[id];
        let Some(outcome) = candidate.verdict().map(|verdict| verdict.outcome) else { return };
        let holds = candidate.basis.tree == self.tree;
        candidate.outdated = !holds && outcome != Outcome::Passes;
        if !holds && outcome == Outcome::Passes {
            (candidate.status, candidate.retesting, candidate.assessment) = (Status::Queued, true, None);
        }
    }
}
