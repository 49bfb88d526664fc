//! What `aprt explain` and `aprt locate` print.

use super::prose::analysis;
use super::story::{story, wrapped};
use crate::session::{Explanation, Session, Suspect, SuspectId};

fn prose(session: &Session) -> impl Iterator<Item = String> {
    session.analyses.iter().flat_map(|own| analysis(session, own)).map(|text| format!("the model guesses: {text}"))
}

pub fn ranking(session: &Session) -> String {
    let gap = prose(session).next().map(|_| String::new());
    prose(session).chain(gap).chain(suspects(session)).map(|line| line + "\n").collect()
}

pub fn explanation(session: &Session, width: usize) -> String {
    let gap = (!session.suspects.is_empty()).then(String::new);
    let lines = diagnosis(session).into_iter().chain(story(session, width)).chain(gap).chain(blame(session, width));
    lines.map(|line| line + "\n").collect()
}

/// The same without the story.
pub fn conclusion(session: &Session, width: usize) -> String {
    diagnosis(session).into_iter().chain(blame(session, width)).map(|line| line + "\n").collect()
}

fn diagnosis(session: &Session) -> Option<String> {
    let telling = session.diagnosis.as_ref().filter(|diagnosis| !diagnosis.kind.is_general());
    telling.map(|diagnosis| format!("diagnosis: {}\n", diagnosis.text))
}

/// The best suspects, and what a model has said.
fn blame(session: &Session, width: usize) -> Vec<String> {
    let suspect = |(rank, id): (usize, SuspectId)| {
        let Suspect { code, reasons, .. } = &session.suspects[id];
        let reason = reasons.0.first().map(ToString::to_string).unwrap_or_default();
        wrapped(&format!("suspect {}: {}:{}  {}  {reason}", rank + 1, code.file, code.line, code.title()), width, "", 4)
    };
    let suspects = session
        .ranked_suspects()
        .into_iter()
        .take(if session.targets().is_empty() { 0 } else { super::story::LISTED_SUSPECTS })
        .enumerate()
        .flat_map(suspect);
    let said = session.explanations.iter().flat_map(|own| [String::new()].into_iter().chain(explained(own, width)));
    suspects.chain(said).collect()
}

fn explained(Explanation { question, text }: &Explanation, width: usize) -> Vec<String> {
    let asked = question.iter().flat_map(|question| wrapped(question, width, "you asked: ", 4));
    asked.chain(wrapped(text, width, "the model says: ", 4)).collect()
}

/// A line for each, best first.
pub fn suspects(session: &Session) -> impl Iterator<Item = String> {
    let line = |(rank, id): (usize, SuspectId)| {
        let suspect @ Suspect { code, score, reasons, .. } = &session.suspects[id];
        let line = suspect.hottest_line.unwrap_or(code.line);
        format!("{:>2}. {score:.2}  {}:{line}  {}  ({reasons})", rank + 1, code.file, code.title())
    };
    session.ranked_suspects().into_iter().enumerate().map(line)
}
