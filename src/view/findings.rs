//! What `aprt explain` and `aprt locate` print.

use super::prose::analysis;
use super::story::story;
use crate::session::{Session, Suspect, SuspectId};

fn prose(session: &Session) -> impl Iterator<Item = String> {
    session.analyses.iter().flat_map(|own| analysis(session, own)).map(String::from)
}

pub fn ranking(session: &Session) -> String {
    let gap = prose(session).next().map(|_| String::new());
    prose(session).chain(gap).chain(suspects(session)).map(|line| line + "\n").collect()
}

pub fn explanation(session: &Session, width: usize) -> String {
    let suspect = |(rank, id): (usize, SuspectId)| {
        let Suspect { code, reasons, .. } = &session.suspects[id];
        let reason = reasons.0.first().map(ToString::to_string).unwrap_or_default();
        format!("suspect {}: {}:{}  {}  {reason}", rank + 1, code.file, code.line, code.label())
    };
    let suspects = session.ranked_suspects().into_iter().take(3).enumerate().map(suspect);
    let prose = prose(session).take(2).map(|line| format!("the model: {line}"));
    let telling = session.diagnosis.as_ref().filter(|diagnosis| !diagnosis.kind.is_general());
    let diagnosis = telling.map(|diagnosis| format!("diagnosis: {}\n", diagnosis.text));
    let lines = diagnosis.into_iter().chain(story(session, width)).chain([String::new()]).chain(suspects).chain(prose);
    lines.map(|line| line + "\n").collect()
}

/// A line for each, best first.
pub fn suspects(session: &Session) -> impl Iterator<Item = String> {
    let line = |(rank, id): (usize, SuspectId)| {
        let suspect @ Suspect { code, score, reasons, .. } = &session.suspects[id];
        let line = suspect.hottest_line.unwrap_or(code.line);
        format!("{:>2}. {score:.2}  {}:{line}  {}  ({reasons})", rank + 1, code.file, code.label())
    };
    session.ranked_suspects().into_iter().enumerate().map(line)
}
