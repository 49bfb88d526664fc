//! The object that `aprt check --json` prints.

use serde::Serialize;

use super::assessment::{Confidence, Evidence};
use super::diagnosis::Diagnosis;
use super::mirror::Wire;
use super::result::{ChangedFile, RESULT_VERSION};
use crate::session::{self, Review};
use crate::world::FileChange;

#[derive(Serialize)]
#[serde(rename_all = "snake_case")]
enum Status {
    Passes,
    Fails,
}

#[derive(Serialize)]
pub struct Checked {
    version: u32,
    status: Status,
    confidence: Option<Confidence>,
    flagged: bool,
    evidence: Vec<Evidence>,
    mends: Vec<String>,
    breaks: Vec<Failure>,
    still_failing: Vec<Failure>,
    skips: Vec<String>,
    removes: Vec<String>,
    adds: Vec<String>,
    renames: Vec<Rename>,
    passed: usize,
    objection: Option<String>,
    diagnosis: Option<Diagnosis>,
    files: Vec<ChangedFile>,
    snapshot: Option<String>,
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct Failure {
    test: String,
    message: String,
}

#[derive(Serialize)]
struct Rename {
    from: String,
    to: String,
}

impl Checked {
    pub fn new(review: &Review, changes: &[FileChange]) -> Self {
        let session = &review.session;
        let effect = review.effect.clone();
        let failure = |own: session::Failure| Failure { test: own.id, message: own.message };
        Checked {
            version: RESULT_VERSION,
            status: if review.passes { Status::Passes } else { Status::Fails },
            confidence: Wire::write(review.confidence),
            flagged: review.is_flagged(),
            evidence: Wire::write(review.evidence.clone()),
            mends: effect.mends,
            breaks: effect.breaks.into_iter().map(failure).collect(),
            still_failing: effect.still_failing.into_iter().map(failure).collect(),
            skips: effect.skips,
            removes: effect.removes,
            adds: effect.adds,
            renames: effect.renames.into_iter().map(|(from, to)| Rename { from, to }).collect(),
            passed: effect.passed,
            objection: review.objection.clone(),
            diagnosis: Diagnosis::of(session),
            files: ChangedFile::all(changes),
            snapshot: Wire::write(session.tree.clone()),
            warnings: session.warnings.clone(),
        }
    }
}
