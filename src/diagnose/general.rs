//! What can be said of failures that are of no special kind.

use super::complaint::{Shape, pattern};
use super::messages::shape_of;
use crate::code::{Language, cut_middle};
use crate::session::{Diagnosis, Failure, FailureKind, Kind, Session, Suspect};

pub fn general(failures: &[Failure]) -> Option<Diagnosis> {
    let first = failures.first()?;
    let name = first.id.rsplit("::").next()?.rsplit(" > ").next()?;
    let who = match failures.len() {
        1 => name.to_owned(),
        count => format!("{name}, the first of {count} failures,"),
    };
    let message = cut_middle(first.message.lines().next().unwrap_or_default(), 120);
    let is_code = |file: &str| Language::of(file).is_some_and(|language| !language.is_test_path(file));
    let raised =
        first.frames.last().filter(|frame| is_code(&frame.file) && !pattern("(?i)assert|expected").is_match(&message));
    Some(match (first.kind, raised) {
        (FailureKind::Hung, _) => Diagnosis::new(Kind::Hang, format!("{who} hangs")),
        (FailureKind::Unbuilt, _) if is_raised(&message) => {
            let at = first.frames.last().map(|at| format!(" at {}:{}", at.file, at.line)).unwrap_or_default();
            Diagnosis::new(Kind::Exception, format!("an import fails{at} with {message}"))
        }
        (FailureKind::Unbuilt, _) => Diagnosis::new(Kind::Build, format!("the tests do not start: {message}")),
        (_, Some(at)) => {
            Diagnosis::new(Kind::Exception, format!("{who} fails at {}:{} with {message}", at.file, at.line))
        }
        _ => Diagnosis::new(Kind::WrongValue, format!("{who} gets an unexpected result")),
    })
}

/// Whether an error that comes before any test is of code that ran, and not of a compiler.
pub fn is_raised(message: &str) -> bool {
    pattern(r"^[\w.]+(Error|Exception)\b").is_match(message) && shape_of(message) != Shape::Syntax
}

/// For a suspect in which a patch passes.
pub fn of_data(suspect: &Suspect) -> Option<Diagnosis> {
    let Suspect { code, .. } = suspect;
    let reader = suspect.reader()?;
    Some(Diagnosis::new(
        Kind::WrongData,
        format!("the data at {}:{}, which {reader} reads, is wrong", code.file, code.line),
    ))
}

/// If patches in different places each fix failures of their own.
pub fn several(session: &Session) -> Option<Diagnosis> {
    let parts = session.parts();
    let place = |part: &&crate::session::Candidate| {
        let patch = session.patch(part.id);
        let name = patch.edits().next().map(|edit| edit.region.function.clone().unwrap_or(edit.region.file.clone()));
        format!("{} for {} of them", name.unwrap_or_default(), part.fixed().len())
    };
    let places: Vec<String> = parts.iter().map(place).collect();
    let text = format!(
        "the {} failures have {} causes, each with its own patch: {}",
        session.targets().len(),
        parts.len(),
        places.join(", ")
    );
    (parts.len() > 1).then(|| Diagnosis::new(Kind::Several, text))
}
