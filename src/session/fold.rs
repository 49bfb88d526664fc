//! How each event changes a session.

use super::{Candidate, CandidateId, Event, Failure, Record, Session, Status, Stop, Suspect, token};

impl Session {
    /// An event that refers to something unknown, as in a damaged log, changes nothing.
    pub fn apply(&mut self, record: &Record) {
        self.seconds = record.at;
        self.fold(record.event.clone());
    }

    fn fold(&mut self, event: Event) -> Option<()> {
        match event {
            Event::Started { root, options, .. } => (self.root, self.hints) = (root, options.hint),
            Event::Reproduced { baseline } => {
                // A resumed session may find other tests failing.
                let now = |old: &Failure| baseline.targets.iter().position(|target| target.id == old.id);
                let moved: Vec<Option<usize>> = self.targets().iter().map(now).collect();
                let lists = self.suspects.iter_mut().map(|suspect| &mut suspect.targets);
                for targets in lists.chain(self.analyses.iter_mut().map(|analysis| &mut analysis.targets)) {
                    *targets = targets.iter().filter_map(|&old| *moved.get(old)?).collect();
                }
                self.baseline = Some(baseline);
            }
            Event::ModelLoaded { model } => self.model = Some(model),
            Event::Suspected { suspect } => {
                self.suspects.push(Suspect { hottest_line: suspect.find_hottest_line(), ..*suspect })
            }
            Event::Rescored { suspect, score, reason } => {
                let suspect = self.suspects.get_mut(suspect)?;
                (suspect.score, suspect.reason) = (score, reason);
            }
            Event::Analysed { analysis } => {
                self.analyses.retain(|earlier| earlier.targets != analysis.targets);
                self.analyses.push(analysis);
            }
            Event::Documented { suspect, doc } => {
                self.suspects.get_mut(suspect)?.docs.own = doc;
                self.documented.push(suspect);
            }
            Event::Recalled { templates } => self.templates = templates,
            Event::Weighed { candidate, gain } => self.candidate_mut(candidate)?.gain = Some(gain),
            Event::Marked { suspect, mark } => {
                self.suspects.get_mut(suspect)?.mark = mark;
                self.steered += 1;
            }
            Event::Read { suspect, exchange, tokens } => {
                let suspect = self
                    .suspects
                    .get_mut(suspect)
                    .filter(|suspect| suspect.function.text == token::text_of(&tokens))?;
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
                let site = proposal.site;
                let known = id == self.candidates.len() + 1
                    && site.suspect < self.suspects.len()
                    && site.parent.is_none_or(|parent| parent < id);
                let text = known.then(|| proposal.apply(self.text(site)))??;
                let fingerprint = self.suspects[site.suspect].function.language()?.syntax(&text).fingerprint;
                self.candidates.push(Candidate {
                    id,
                    proposal,
                    text,
                    fingerprint,
                    warnings,
                    status: Status::Queued,
                    basis: String::new(),
                    rejected: false,
                    gain: None,
                });
            }
            Event::Testing { candidate, stage } => {
                self.candidate_mut(candidate)?.status = stage.map_or(Status::Queued, Status::Testing)
            }
            Event::Judged { candidate, verdict, basis } => {
                let candidate = self.candidate_mut(candidate)?;
                (candidate.status, candidate.basis) = (Status::Judged(Box::new(verdict)), basis);
            }
            Event::Rejected { candidate } => {
                self.candidate_mut(candidate)?.rejected = true;
                self.base = self.base.filter(|&base| base != candidate);
            }
            Event::Accepted { candidate } => (self.accepted, self.stopped) = (Some(candidate), Some(Stop::Accepted)),
            Event::Undone { .. } => {
                if self.accepted.take().is_some() {
                    self.stopped = Some(Stop::Paused);
                }
            }
            Event::Spent { model, tests } => {
                self.model_seconds += model;
                self.test_seconds += tests;
            }
            Event::Searching => (self.stopped, self.error) = (None, None),
            Event::Stopped { why } => self.stopped = Some(why),
            Event::Warned { text } if !self.warnings.contains(&text) => self.warnings.push(text),
            Event::Failed { error } => self.error = Some(error),
            Event::Warned { .. } | Event::Noted { .. } | Event::Growing { .. } | Event::Pointed { .. } => {}
        }
        Some(())
    }

    fn candidate_mut(&mut self, id: CandidateId) -> Option<&mut Candidate> {
        self.candidates.get_mut(id.checked_sub(1)?)
    }
}
