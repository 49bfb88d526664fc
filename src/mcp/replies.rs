//! The replies of `explain`, `locate`, `fix` and `check`. Like `--json`, their fields are a promise.

use anyhow::Result;
use serde_json::{Value as Json, json};

use super::pages::pages;
use super::values;
use crate::engine::Job;
use crate::session::{Failure, RecordingKey, Review, Session, Stop, SuspectId, Way};
use crate::view;
use crate::wire::{self, Checked};
use crate::world::FileChange;

const STEPS: usize = 10;
/// In a reply that is not about them.
const SUSPECTS: usize = 3;

/// What every reply about failing tests begins with.
fn head(session: &Session, status: &str) -> Json {
    match session.stopped {
        Some(Stop::Green) => json!({"status": "green", "tests": view::baseline(session)}),
        _ => json!({
            "status": status,
            "tests": view::baseline(session),
            "diagnosis": wire::Diagnosis::of(session),
            "warnings": session.warnings,
        }),
    }
}

fn failure(failure: &Failure) -> Json {
    let place = failure.frames.last().or(failure.place.as_ref());
    let message = &failure.message;
    json!({"test": failure.id, "message": message, "file": place.map(|own| &own.file), "line": place.map(|own| own.line)})
}

fn suspects(session: &Session, most: usize) -> Json {
    let suspect = |id: SuspectId| {
        let own = &session.suspects[id];
        json!({
            "function": own.code.label(),
            "file": own.code.file,
            "line": own.code.line,
            "hottest_line": own.hottest_line,
            "score": (f64::from(own.score) * 100.0).round() / 100.0,
            "reason": own.reasons.to_string(),
        })
    };
    session.ranked_suspects().into_iter().take(most).map(suspect).collect()
}

pub fn explain(session: &Session) -> Vec<Json> {
    let mut reply = head(session, "failing");
    if let Some((first, others)) = session.targets().split_first() {
        reply["failure"] = failure(first);
        reply["other_failures"] = others.iter().map(failure).collect();
        reply["suspects"] = suspects(session, SUSPECTS);
        if session.is_preview() {
            reply["suite"] = "to save time, only this test has run; `locate` or `fresh` runs them all".into();
        }
    }
    if let Some(recording) = session.recording(RecordingKey::FIRST) {
        reply["notes"] = json!(recording.notes);
        reply["story"] =
            session.story_steps(recording).into_iter().map(|scene| values::scene(recording, scene)).collect();
        if let Some(culprit) = session.culprit(recording) {
            let trace = &recording.trace;
            let call = recording.trace.steps[culprit].call;
            let mut steps = Vec::from_iter(trace.as_of(culprit).into_values());
            steps.sort_by_key(|&step| (step != culprit, recording.slice.distance(step).unwrap_or(u32::MAX)));
            steps.truncate(STEPS);
            steps.sort_by_key(|&step| trace.line(step));
            reply[if session.targets().is_empty() { "first_call" } else { "went_wrong_in" }] =
                values::heading(recording, call);
            reply["steps"] = steps.into_iter().map(|step| values::step(recording, step)).collect();
            reply["passing_call"] = json!(values::passing(session, recording, call));
        }
    }
    pages(reply, &["story", "suspects", "steps", "notes", "warnings", "other_failures"])
}

pub fn locate(session: &Session) -> Vec<Json> {
    let mut reply = head(session, "failing");
    reply["suspects"] = suspects(session, usize::MAX);
    pages(reply, &["suspects", "warnings"])
}

pub fn fix(session: &Session, job: &Job) -> Result<Vec<Json>> {
    let best = session.best();
    let update = session.offer(Way::TestUpdate);
    let unverified = session.unverified().filter(|_| best.is_none());
    let mut reply = head(session, if best.is_some() { "fixed" } else { "not_fixed" });
    for (key, candidate) in [("patch", best), ("test_patch", update), ("unverified_patch", unverified)] {
        let diff = candidate.map(|own| job.diff(&session.whole_patch(own.id), false)).transpose()?;
        reply[key] = json!(diff.as_deref().map(String::from_utf8_lossy));
        if diff.is_some_and(|diff| str::from_utf8(&diff).is_err()) {
            reply["note"] =
                "the file is not UTF-8, so this text is not the exact patch; `aprt resume` can apply it".into();
        }
    }
    if let Some(outside) = session.outside.as_ref().filter(|_| best.is_none()) {
        reply["outside"] =
            format!("{}; only the user can allow that, with `aprt mcp --allow-outside`", outside.describe()).into();
    }
    let assessment = best.and_then(|best| best.assessment.as_ref());
    reply["confidence"] = json!(assessment.map(|own| view::confidence(own.confidence)));
    reply["evidence"] = json!(wire::evidence(assessment.map_or(&[], |own| &own.evidence)));
    reply["refuted"] = session.refuted().map(|own| view::refutation(session, own)).collect();
    reply["question"] = json!(session.dilemma.as_ref().map(|dilemma| dilemma.question()));
    (reply["tested"], reply["stopped"]) = (session.tested().into(), json!(session.stopped.map(view::stop)));
    reply["suspects"] = suspects(session, if best.is_some() { 0 } else { SUSPECTS });
    Ok(pages(reply, &["evidence", "refuted", "patch", "test_patch", "unverified_patch", "suspects", "warnings"]))
}

pub fn check(review: &Review, changes: &[FileChange]) -> Result<Vec<Json>> {
    let mut reply = serde_json::to_value(Checked::new(review, changes))?;
    reply["verdict"] = format!("the patch {}", view::review::verdict(review)).into();
    Ok(pages(
        reply,
        &["evidence", "breaks", "still_failing", "skips", "removes", "mends", "adds", "renames", "warnings", "files"],
    ))
}
