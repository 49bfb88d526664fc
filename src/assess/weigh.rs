//! From all that is known of the passes to each one's assessment, and to the question that parts them.

use super::challenge::Challenged;
use super::observe::Observed;
use crate::secrets;
use crate::session::{
    Assessment, Bearing, Candidate, CandidateId, Confidence, Dilemma, Evidence, Kind, Session, Side, Sign, Way,
};
use crate::trace::{Likeness, Sample, contrast, obscurity};
use std::collections::HashSet;

const MOST_RIVALS: usize = 2;
const MOST_SIDES: usize = 4;

/// What the exams of one pass have shown.
#[derive(Clone, Default)]
pub struct ExamResults {
    pub observed: Observed,
    pub challenged: Option<Challenged>,
}

impl ExamResults {
    fn evidence(&self) -> impl Iterator<Item = &Evidence> {
        self.observed.evidence.iter().chain(self.challenged.iter().flat_map(|challenged| &challenged.evidence))
    }

    pub fn is_refuted(&self) -> bool {
        self.evidence().any(|one| one.kind.refutes())
    }

    /// For a pass that gets no exam.
    pub fn of(evidence: Evidence) -> Self {
        let observed = Observed { evidence: vec![evidence], ..Observed::default() };
        ExamResults { observed, challenged: Some(Challenged::default()) }
    }

    /// The diagnosis chose its patch among few, and testing variations of an import would say nothing.
    pub fn of_diagnosis(session: &Session) -> Self {
        let kind = session.diagnosis.as_ref().map(|diagnosis| diagnosis.kind);
        ExamResults::of(match kind {
            Some(Kind::Import | Kind::Rename | Kind::Move) => {
                Evidence::new(Sign::Diagnosed, "it only corrects the imports or names that the errors report")
            }
            _ => Evidence::new(Sign::Thin, "it fixes the error, but another edit might too"),
        })
    }
}

pub struct Pass<'a> {
    pub candidate: &'a Candidate,
    pub exam_results: &'a ExamResults,
    /// What the model's own tests of it have shown.
    pub review: Option<&'a Evidence>,
}

impl Pass<'_> {
    pub fn faults(&self) -> usize {
        self.candidate.warnings.len()
            + self.exam_results.observed.evidence.iter().filter(|one| one.kind.is_fault()).count()
    }

    fn is_hollow(&self) -> bool {
        self.exam_results.challenged.iter().flat_map(|it| &it.evidence).any(|one| one.kind.is_hollow())
    }

    fn compare<'a>(&'a self, other: &'a Pass) -> Likeness<'a> {
        self.exam_results.observed.behaviour.compare(&other.exam_results.observed.behaviour)
    }

    fn sample(&self, key: &str) -> Option<&Sample> {
        self.exam_results.observed.behaviour.0.get(key)
    }

    /// Whether it does what the user has said that it must not.
    pub fn is_ruled_out(&self, session: &Session) -> bool {
        session
            .answers
            .iter()
            .any(|answer| self.sample(&answer.dilemma.key).is_some_and(|own| !answer.allows(&own.digest)))
    }
}

/// Keeps the evidence that bears on the verdict, in order, and adds what is lacking for it to be strong.
pub fn conclude(evidence: &mut Vec<Evidence>, is_challenged: bool, observed: &Observed) -> Confidence {
    let has = |evidence: &[Evidence], wanted: &[Sign]| evidence.iter().any(|one| wanted.contains(&one.kind));
    let mut said = HashSet::new();
    evidence.retain(|one| said.insert(one.text.clone()));
    evidence.sort_by_key(|one| {
        (
            one.kind.bearing(),
            !one.kind.refutes(),
            !one.kind.is_trick(),
            !one.kind.is_of_a_review(),
            one.kind.is_open_question(),
        )
    });
    if evidence.iter().any(|one| one.kind.refutes()) {
        evidence.retain(|one| one.kind.is_objection());
        return Confidence::Refuted;
    }
    if has(evidence, &[Sign::Confirmed]) {
        evidence.retain(|one| !one.kind.is_open_question());
    }
    if evidence.iter().any(|one| one.kind.bearing() == Bearing::Against) {
        return Confidence::Weak;
    }
    let lack = match &observed.untested_call {
        _ if has(evidence, &[Sign::Diagnosed, Sign::Confirmed]) => return Confidence::Strong,
        _ if !is_challenged => "another patch ranks higher, so no mutations of this one were tested".into(),
        _ if has(evidence, &[Sign::Answered]) => return Confidence::Strong,
        _ if has(evidence, &[Sign::Generalises]) && !observed.adds_code => return Confidence::Strong,
        _ if has(evidence, &[Sign::Generalises]) => {
            "its new code may handle only some of the inputs that trigger this bug; a test with another kind of input would show that"
                .into()
        }
        Some(call) => format!("no test checks this change in behaviour: {call}"),
        None => {
            "only the failing tests support it; a test of the same bug with other values would add evidence".into()
        }
    };
    evidence.insert(0, Evidence::new(Sign::Thin, lack));
    Confidence::Weak
}

/// The passes that have been observed, best first.
pub struct RankedPasses<'a> {
    session: &'a Session,
    pub passes: Vec<Pass<'a>>,
    /// These are no part of the ranking, and no one's rivals.
    pub refuted: Vec<Pass<'a>>,
}

impl<'a> RankedPasses<'a> {
    pub fn new(session: &'a Session, passes: impl Iterator<Item = Pass<'a>>) -> Self {
        let (refuted, passes): (Vec<_>, Vec<_>) = passes.partition(|pass| pass.exam_results.is_refuted());
        let mut ranked: Vec<_> = passes
            .into_iter()
            .map(|pass| (session.cost(pass.candidate, pass.faults(), pass.is_hollow()), pass))
            .collect();
        ranked.sort_by(|a, b| a.0.total_cmp(&b.0));
        RankedPasses { session, passes: ranked.into_iter().map(|(_, pass)| pass).collect(), refuted }
    }

    fn group(&self, pass: &Pass) -> CandidateId {
        let alike = self.passes.iter().filter(|other| pass.compare(other) == Likeness::Same);
        alike.map(|other| other.candidate.id).fold(pass.candidate.id, CandidateId::min)
    }

    pub fn assess(&self, pass: &Pass) -> Assessment {
        let ExamResults { observed, challenged } = pass.exam_results;
        let warnings = pass.candidate.warnings.iter().map(|warning| Evidence::new(Sign::Warning, warning));
        let found = pass.exam_results.evidence().chain(pass.review);
        let mut evidence: Vec<_> = warnings.chain(self.rivals(pass)).chain(found.cloned()).collect();
        for answer in self.session.answers.iter().filter(|answer| answer.side.is_some()) {
            let Some(own) = pass.sample(&answer.dilemma.key) else { continue };
            let call = format!("`{}`", own.call);
            // The answer rules out a mutation that gives another result for this call.
            evidence.retain(|one| one.kind != Sign::Loose || !one.text.contains(&format!("; then {call} ")));
            evidence.push(Evidence::new(Sign::Answered, format!("{call} {}, as you said", own.outcome())));
        }
        evidence.extend(self.session.base_patch.doubts.iter().map(|doubt| Evidence::new(Sign::Thin, doubt)));
        let is_fitted = self.session.lineage(Some(pass.candidate.id)).any(|step| step.origin.way.is_fitted());
        if is_fitted && evidence.iter().all(|one| one.kind != Sign::Answered) {
            evidence.push(Evidence::new(
                Sign::Thin,
                "it was chosen among many edits because it passes these tests, so it may be overfitted",
            ));
        }
        let confidence = conclude(&mut evidence, challenged.is_some(), observed);
        evidence.iter_mut().for_each(|one| one.text = secrets::hide(&one.text));
        Assessment { confidence, evidence, group: self.group(pass), trimmed_to: None }
    }

    /// A pass with more faults is no rival, nor is a larger one of which nothing else is known.
    fn rivals(&self, pass: &Pass) -> Vec<Evidence> {
        let size = |pass: &Pass| self.session.patch(pass.candidate.id).size();
        let others = self.passes.iter().filter(|other| other.candidate.id != pass.candidate.id);
        let mut groups = Vec::new();
        let rival = |other: &Pass| {
            let how = match other.compare(pass) {
                Likeness::Differs(theirs, own) => format!("and with it {}", contrast(theirs, own)),
                Likeness::Unknown if size(other) <= size(pass) => "with a different change".into(),
                Likeness::Unknown | Likeness::Same => return None,
            };
            let group = Some(self.group(other)).filter(|group| !groups.contains(group))?;
            groups.push(group);
            Some(Evidence::new(Sign::Rival, format!("#{} passes too, {how}", other.candidate.id)))
        };
        let is_unopposed = pass.candidate.origin.way == Way::Mend;
        others
            .filter(|other| !is_unopposed && other.faults() <= pass.faults())
            .filter_map(rival)
            .take(MOST_RIVALS)
            .collect()
    }

    /// Of the calls for which the best pass and its first rival differ, the clearest that parts most others too.
    pub fn dilemma(&self) -> Option<Dilemma> {
        let (best, others) = self.passes.split_first()?;
        let rival = others.iter().find(|other| matches!(other.compare(best), Likeness::Differs(..)))?;
        let dilemma = |(key, own): (&String, &Sample)| {
            let theirs = rival.sample(key).filter(|theirs| theirs.digest != own.digest && theirs.text != own.text)?;
            let mut sides: Vec<Side> = Vec::new();
            for (pass, sample) in self.passes.iter().filter_map(|pass| Some((pass, pass.sample(key)?))) {
                let is_public = |text: &String| secrets::find(text).is_empty();
                if sample.is_secret || !is_public(&sample.call) || !is_public(&sample.text) {
                    return None;
                }
                if sides.len() < MOST_SIDES && sides.iter().all(|side| side.digest != sample.digest) {
                    let Sample { text, raises, digest, is_literal, .. } = sample.clone();
                    sides.push(Side { text, raises, digest, is_literal, candidate: pass.candidate.id });
                }
            }
            let (_, _, raises, is_wordy, length) = obscurity(own, theirs);
            let order = (raises, is_wordy, MOST_SIDES - sides.len(), length);
            Some((order, Dilemma { call: own.call.clone(), key: key.clone(), sides }))
        };
        let all = best.exam_results.observed.behaviour.0.iter().filter_map(dilemma);
        all.min_by_key(|(order, _)| *order).map(|(_, dilemma)| dilemma)
    }
}
