//! The failure, its story and the suspects as places for an editor to jump to.

use super::{diagnosis, scene};
use crate::session::{Frame, RecordingKey, Session, SuspectId};

const MOST_FAILURES: usize = 20;

pub type Place = (Frame, String);

/// The first failure, the way back from it, the best suspects, and then the other failures.
pub fn of_the_story(session: &Session) -> Vec<Place> {
    let mut failures = session.targets().iter().take(MOST_FAILURES).filter_map(|failure| {
        let source = failure.source.as_ref().map(|source| Frame { file: source.file.clone(), line: source.line });
        let message = failure.message.lines().next().unwrap_or_default().to_owned();
        Some((
            failure.frames.last().or(failure.place.as_ref()).cloned().or(source)?,
            format!("{} fails: {message}", failure.id),
        ))
    });
    let mut places = Vec::from_iter(failures.next());
    let is_telling = session.diagnosis.as_ref().is_some_and(|diagnosis| !diagnosis.kind.is_general());
    if let Some(((frame, _), text)) = places.first().zip(diagnosis(session)).filter(|_| is_telling) {
        places.push((frame.clone(), format!("diagnosis: {text}")));
    }
    if let Some(recording) = session.recording(RecordingKey::FIRST) {
        let trace = &recording.trace;
        let words = recording.public(40);
        for told in session.story(recording).into_iter().filter(|told| !trace.routine_of(told.step).test) {
            let frame = Frame { file: trace.routine_of(told.step).file.clone(), line: trace.line(told.step) };
            places.push((frame, format!("{}: {}", scene(&words, recording, told.step), words.beside(told.step))));
        }
    }
    places.into_iter().chain(of_the_suspects(session).into_iter().take(3)).chain(failures).collect()
}

pub fn of_the_suspects(session: &Session) -> Vec<Place> {
    let place = |(rank, id): (usize, SuspectId)| {
        let suspect = &session.suspects[id];
        let frame = Frame { file: suspect.code.file.clone(), line: suspect.hottest_line.unwrap_or(suspect.code.line) };
        (frame, format!("suspect {rank}: {} ({})", suspect.code.title(), suspect.reasons))
    };
    (1..).zip(session.ranked_suspects()).map(place).collect()
}
