//! The object that `--json` prints for a search.

use serde::Serialize;

use super::assessment::{Confidence, Dilemma, Evidence};
use super::code::RegionKind;
use super::diagnosis::Diagnosis;
use super::event::Tokens;
use super::mirror::Wire;
use super::recording::RecordedRun;
use super::search::{MethodName, Reasons};
use super::testing::Outside;
use crate::error::Refusal;
use crate::session::{self, Session};
use crate::world::FileChange;

pub const RESULT_VERSION: u32 = 1;

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum SummaryStatus {
    Fixed,
    NotFixed,
    Green,
    Error,
}

#[derive(Serialize)]
pub struct Summary {
    version: u32,
    status: SummaryStatus,
    #[serde(flatten)]
    refusal: Option<Error>,
    diagnosis: Option<Diagnosis>,
    patch: Option<String>,
    outside: Option<Outside>,
    confidence: Option<Confidence>,
    evidence: Vec<Evidence>,
    dilemma: Option<Dilemma>,
    #[serde(flatten)]
    others: OtherPatches,
    files: Vec<ChangedFile>,
    applied: bool,
    snapshot: Option<String>,
    warnings: Vec<String>,
    failures: Vec<String>,
    analyses: Vec<Analysis>,
    method: Option<MethodName>,
    suspects: Vec<Suspect>,
    questions: Vec<Question>,
    tested: usize,
    model: Option<String>,
    tokens: Tokens,
    seconds: Seconds,
    #[serde(flatten)]
    run: RecordedRun,
}

/// Diffs that are not the fix.
#[derive(Default, Serialize)]
pub struct OtherPatches {
    pub test_patch: Option<String>,
    pub take_back_patch: Option<String>,
    pub unverified_patch: Option<String>,
    pub groups: Vec<Group>,
    pub rivals: Vec<Rival>,
    pub refuted: Vec<Refuted>,
}

/// A patch that passes, and is wrong for this reason.
#[derive(Serialize)]
pub struct Refuted {
    pub candidate: usize,
    pub patch: String,
    pub reason: String,
}

/// A patch that passes too, and that is not known to behave as the fix does.
#[derive(Serialize)]
pub struct Rival {
    pub candidate: usize,
    pub patch: String,
}

/// Failures with one cause, and the patch for those alone.
#[derive(Serialize)]
pub struct Group {
    pub failures: Vec<String>,
    pub patch: String,
}

#[derive(Serialize)]
struct Error {
    error: String,
    hint: String,
}

#[derive(Serialize)]
pub struct ChangedFile {
    path: String,
    #[serde(flatten)]
    change: Change,
}

#[derive(Serialize)]
#[serde(tag = "change", rename_all = "snake_case")]
enum Change {
    Modified,
    Added,
    Removed,
    Renamed { from: String },
}

#[derive(Serialize)]
struct Analysis {
    tests: Vec<String>,
    behaviour: String,
    causes: Vec<String>,
}

#[derive(Serialize)]
struct Suspect {
    file: String,
    class: String,
    function: String,
    kind: RegionKind,
    line: u32,
    hottest_line: Option<u32>,
    score: f64,
    #[serde(flatten)]
    reasons: Reasons,
    doc: String,
}

#[derive(Serialize)]
struct Question {
    text: String,
    relevant: bool,
    answer: Option<String>,
}

#[derive(Serialize)]
struct Seconds {
    total: f64,
    model: f64,
    tests: f64,
}

fn round(number: f64) -> f64 {
    (number * 1e3).round() / 1e3
}

impl Summary {
    /// `seconds` is the time since aprt started.
    pub fn new(session: &Session, status: SummaryStatus, seconds: f64) -> Self {
        let best = session.best();
        let assessment = best.and_then(|best| best.assessment.clone());
        let warnings = session.warnings.iter().chain(best.iter().flat_map(|best| &best.warnings));
        let question = |asked: &session::Question| Question {
            text: asked.text.clone(),
            relevant: asked.relevant,
            answer: asked.seen.as_ref().map(|seen| seen.answer.clone()),
        };
        Summary {
            version: RESULT_VERSION,
            status,
            refusal: None,
            diagnosis: Diagnosis::of(session),
            patch: None,
            outside: Wire::write(session.outside.clone()),
            confidence: Wire::write(assessment.as_ref().map(|assessment| assessment.confidence)),
            evidence: Wire::write(assessment.map(|assessment| assessment.evidence).unwrap_or_default()),
            dilemma: Wire::write(session.dilemma.clone()),
            others: OtherPatches::default(),
            files: Vec::new(),
            applied: session.accepted.is_some(),
            snapshot: Wire::write(session.tree.clone()),
            warnings: warnings.cloned().collect(),
            failures: match &session.base_patch.failures[..] {
                [] => session.targets().iter().map(|failure| failure.id.clone()).collect(),
                first => first.into(),
            },
            analyses: session.analyses.iter().map(|analysis| Analysis::of(session, analysis)).collect(),
            method: best.map(|best| Wire::write(best.origin.way)),
            suspects: session.ranked_suspects().into_iter().map(|id| Suspect::of(&session.suspects[id])).collect(),
            questions: session.questions.iter().map(question).collect(),
            tested: session.tested(),
            model: session.model.as_ref().map(|model| model.name.clone()),
            tokens: Wire::write(session.model_tokens),
            seconds: Seconds {
                total: round(seconds),
                model: round(session.model_seconds),
                tests: round(session.test_seconds),
            },
            run: RecordedRun::of(session),
        }
    }

    pub fn with_error(self, Refusal { cause, hint }: Refusal) -> Self {
        Summary { refusal: Some(Error { error: cause, hint }), ..self }
    }

    pub fn with_others(self, others: OtherPatches) -> Self {
        Summary { others, ..self }
    }

    pub fn with_patch(mut self, diff: &[u8], changes: &[FileChange]) -> Self {
        if str::from_utf8(diff).is_err() {
            let advice = "the file is not UTF-8, so JSON cannot hold the exact patch; use --apply, or the plain output";
            self.warnings.push(advice.into());
        }
        Summary { patch: Some(String::from_utf8_lossy(diff).into()), files: ChangedFile::all(changes), ..self }
    }
}

impl ChangedFile {
    pub fn all(changes: &[FileChange]) -> Vec<Self> {
        FileChange::listed(changes).map(|(old, new)| ChangedFile::of(old, new)).collect()
    }

    fn of(old: &FileChange, new: &FileChange) -> Self {
        let change = match (&old.before, &new.after) {
            _ if old.path != new.path => Change::Renamed { from: old.path.clone() },
            (None, _) => Change::Added,
            (_, None) => Change::Removed,
            _ => Change::Modified,
        };
        ChangedFile { path: new.path.clone(), change }
    }
}

impl Analysis {
    fn of(session: &Session, analysis: &session::Analysis) -> Self {
        let tests = analysis.targets.iter().filter_map(|&index| Some(session.targets().get(index)?.id.clone()));
        Analysis { tests: tests.collect(), behaviour: analysis.behaviour.clone(), causes: analysis.causes.clone() }
    }
}

impl Suspect {
    fn of(suspect: &session::Suspect) -> Self {
        Suspect {
            file: suspect.code.file.clone(),
            class: suspect.code.class().into(),
            function: suspect.code.label().into(),
            kind: RegionKind::of(&suspect.code),
            line: suspect.code.line,
            hottest_line: suspect.hottest_line,
            score: round(suspect.score.into()),
            reasons: Wire::write(suspect.reasons.clone()),
            doc: suspect.docs.own.clone(),
        }
    }
}
