//! The words that the front ends share.

mod findings;
pub mod places;
mod prose;
pub mod report;
pub mod review;
mod story;
mod text;

pub use self::findings::{conclusion, explanation, ranking, suspects};
pub use self::prose::analysis;
pub use self::story::{scene, story};
pub use self::text::{count, inert};
use crate::code::{Change, Patch, identifiers, line_around};
use crate::session::{
    Bearing, Body, Candidate, Confidence, Draft, Evidence, Outcome, PROGRAM, Session, Sign, Stage, Status, Stop, Way,
};

pub const SMALL_MODEL: &str = "a small model can fix one- or two-line mistakes, but rarely a bug that needs reasoning; \
    for a larger one, give --server the URL of Ollama, LM Studio, llama-server or a hosted API";

pub const ALLOW_OUTSIDE: &str =
    "if a wrong patch cannot damage anything that the tests access, run aprt with --allow-outside";

pub fn baseline(session: &Session) -> Option<String> {
    let baseline = session.baseline.as_ref()?;
    let others =
        if baseline.others.is_empty() { String::new() } else { format!(" (and {} ignored)", baseline.others.len()) };
    Some(match (baseline.runner.as_str(), baseline.targets.len()) {
        (runner, failed) if baseline.is_partial => format!("{runner} {failed} failed so far"),
        ("command", _) if baseline.targets.iter().any(|own| own.id == PROGRAM) => "the program fails".into(),
        ("command", 0) => "the command succeeds".into(),
        ("command", _) => "the test command fails".into(),
        (runner, failed) => format!("{runner} {failed} failed{others}, {} passed", baseline.passed),
    })
}

pub fn diagnosis(session: &Session) -> Option<String> {
    session.diagnosis.as_ref().map(|diagnosis| diagnosis.text.clone())
}

pub fn status(candidate: &Candidate) -> String {
    let words = match &candidate.status {
        _ if candidate.rejected => return "rejected".into(),
        _ if candidate.retesting => "testing again".into(),
        Status::Queued => "waiting".into(),
        Status::Testing(Stage::Targets) => "testing".into(),
        Status::Testing(Stage::Related) => "related tests".into(),
        Status::Testing(Stage::Suite) => "suite pending".into(),
        Status::Judged(verdict) => match verdict.outcome {
            Outcome::Passes => match candidate.confidence() {
                Some(Confidence::Refuted) => "refuted".into(),
                Some(confidence) => format!("passes, {}", self::confidence(confidence)),
                None => format!("passes {0}/{0}", verdict.passed),
            },
            Outcome::Unverified => "not verified".into(),
            Outcome::Partial if candidate.is_base_patch() => "partial fix".into(),
            Outcome::Partial => format!("fixes {}", count(verdict.fixed.len(), "test")),
            Outcome::Fails => format!("fails {}", count(verdict.failed, "test")),
            // Testing may have stopped at the first.
            Outcome::Breaks if verdict.failed == 1 => "breaks a test".into(),
            Outcome::Breaks => format!("breaks {}", count(verdict.failed, "test")),
            Outcome::Hangs => "hangs".into(),
            Outcome::Unbuildable => "won't build".into(),
            Outcome::Conflicts => "conflicts".into(),
        },
    };
    if candidate.outdated { format!("old: {words}") } else { words }
}

pub fn confidence(confidence: Confidence) -> &'static str {
    match confidence {
        Confidence::Strong => "strong",
        Confidence::Weak => "weak",
        Confidence::Refuted => "refuted",
    }
}

/// Why a refuted patch is wrong.
pub fn reason(candidate: &Candidate) -> String {
    candidate.evidence().find(|one| one.kind.refutes()).map(|one| one.text.clone()).unwrap_or_default()
}

/// The same in a sentence that names the patch.
pub fn refutation(session: &Session, candidate: &Candidate) -> String {
    let change = change(session, candidate, |name, line| format!("{name}:{line}"));
    format!(
        "#{} ({}) passes the tests, but is wrong: {}",
        candidate.id,
        crate::trace::shorten(&change, 80),
        reason(candidate)
    )
}

/// What speaks against a pass and for it, each line with its sign. Until that is known, its warnings.
pub fn evidence(candidate: &Candidate) -> Vec<(Bearing, String)> {
    match &candidate.assessment {
        Some(assessment) => signed(&assessment.evidence),
        None => signed(&Vec::from_iter(candidate.warnings.iter().map(|text| Evidence::new(Sign::Warning, text)))),
    }
}

pub fn signed(evidence: &[Evidence]) -> Vec<(Bearing, String)> {
    let line = |one: &Evidence| {
        let mark = match one.kind.bearing() {
            Bearing::Against => '!',
            Bearing::For => '+',
            Bearing::Neither => '·',
        };
        (one.kind.bearing(), format!("{mark} {}", one.text))
    };
    evidence.iter().map(line).collect()
}

pub fn stop(why: Stop) -> &'static str {
    match why {
        Stop::Green => "no test fails",
        Stop::Found => "found a patch",
        Stop::TimeLimit => "the time is up",
        Stop::Budget => "the budget is spent",
        Stop::Exhausted => "nothing is left to try",
        Stop::Diagnosed => "the code is not at fault",
        Stop::NeedsConsent => "the tests do not work in the sandbox",
        Stop::TokenLimit => "the token limit is reached",
        Stop::Paused => "paused",
        Stop::Accepted => "patch applied",
    }
}

/// What a server has read and written, which may cost money.
pub fn tokens(session: &Session) -> Option<String> {
    Some(session.served_tokens()).filter(|&used| used > 0).map(|used| count(used, "token"))
}

/// The model's own account of the bug, for a patch of the repair loop.
pub fn cause(session: &Session, candidate: &Candidate) -> Option<String> {
    let exchange = session.exchanges.get(candidate.origin.exchange.filter(|_| candidate.origin.way == Way::Loop)?)?;
    let mut lines = exchange.replies.last()?.lines().map(|line| line.replace("**", ""));
    let cause = lines.find_map(|line| Some(line.trim().strip_prefix("Cause:")?.trim().to_owned()))?;
    Some(format!("the model says: {}", crate::code::cut_middle(&cause, 600)))
}

/// For a patch that has not met all the tests: which, and why.
pub fn unmet(candidate: &Candidate) -> Option<String> {
    let outside = candidate.unmet()?;
    Some(format!("#{} is not verified, because some tests were not run on it: {}", candidate.id, outside.describe()))
}

/// What a candidate changes, in few words. `place` words a draft's suspect and line.
pub fn change(session: &Session, candidate: &Candidate, place: impl Fn(&str, u32) -> String) -> String {
    match &candidate.body {
        Body::Draft(draft) => {
            let (line, words) = difference(session, draft);
            format!("{}  {words}", place(session.suspects[draft.site.suspect].code.title(), line))
        }
        Body::Patch(_) => {
            let what = match candidate.origin.way {
                Way::Mend => "fixes",
                Way::TakeBack => "reverts the change to",
                Way::TestUpdate => "updates the tests in",
                Way::WithTest => "the fix and a test for your answer, in",
                Way::Loop | Way::LoopFork => "the model's patch to",
                _ => "your patch to",
            };
            format!("{what} {}", files(&session.whole_patch(candidate.id)))
        }
    }
}

pub fn files(patch: &Patch) -> String {
    patch.paths().join(", ")
}

/// As in "calc.py, removed".
pub fn heading(change: &Change) -> String {
    match change {
        Change::Edit(edit) if let Some(name) = &edit.region.function => format!("{name}  {}", edit.region.file),
        Change::Edit(edit) => edit.region.file.clone(),
        Change::Add(file) => format!("{}, new", file.path),
        Change::Remove(file) => format!("{}, removed", file.path),
        Change::Rename { from, to } => format!("{to}, renamed from {from}"),
    }
}

/// The line at which a draft first differs from its parent, and the difference.
fn difference(session: &Session, draft: &Draft) -> (u32, String) {
    fn words(text: &str) -> impl Iterator<Item = &str> {
        text.split_inclusive(char::is_whitespace)
    }
    let old = session.text(draft.site);
    let new = &draft.text;
    let start: usize = words(old).zip(words(new)).take_while(|(old, new)| old == new).map(|(word, _)| word.len()).sum();
    let line = session.suspects[draft.site.suspect].code.line + old[..start].matches('\n').count() as u32;
    // A whole new line reads better than whatever it happens not to share with the next.
    let start = if old.lines().count() == new.lines().count() { start } else { line_around(old, start).start };
    let [old, new] = [old, new].map(|text| words(&text[start..]).collect::<Vec<_>>());
    let tail = old.iter().rev().zip(new.iter().rev()).take_while(|(old, new)| old == new).count();
    let [old, new] =
        [old, new].map(|words| words[..words.len() - tail].concat().split_whitespace().collect::<Vec<_>>().join(" "));
    let text = match (old.is_empty(), new.is_empty()) {
        (true, true) => "indentation".into(),
        (true, false) => format!("add {new}"),
        (false, true) => format!("remove {old}"),
        _ if let Some(added) = new.strip_prefix(&format!("{old} ")) => format!("add {added}"),
        _ if let Some(removed) = old.strip_prefix(&format!("{new} ")) => format!("remove {removed}"),
        _ if identifiers(&old).count() > 3 => format!("→ {new}"),
        _ => format!("{old} → {new}"),
    };
    (line, text)
}
