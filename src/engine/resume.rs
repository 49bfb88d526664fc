//! Squares a saved session with the files as they are now.

use super::Shared;
use crate::code::Function;
use crate::session::{Event, Mark, Status, Stop, Suspect};

/// Tests that were cut short are queued again, and changes are noted.
pub fn take_up(shared: &Shared) {
    let session = shared.board.session().clone();
    for candidate in session.pending().filter(|candidate| candidate.status != Status::Queued) {
        shared.board.emit(Event::Testing { candidate: candidate.id, stage: None });
    }
    for (id, old) in session.suspects.iter().enumerate().filter(|(_, suspect)| suspect.mark != Mark::Dismissed) {
        let file = shared.job.project.file(&old.function.file);
        if file.as_ref().is_some_and(|file| file.text.contains(&old.function.text)) {
            continue;
        }
        let text =
            format!("{} has changed since this session; the search goes on with its new text", old.function.name);
        shared.board.emit(Event::Warned { text });
        shared.board.emit(Event::Marked { suspect: id, mark: Mark::Dismissed });
        if let Some(function) = file.and_then(|file| file.namesake(&old.function).cloned()) {
            shared.board.emit(Event::Suspected {
                suspect: Box::new(Suspect {
                    function,
                    heat: Vec::new(),
                    pointed: None,
                    reading: Vec::new(),
                    ..old.clone()
                }),
            });
        }
    }
    if session.error.is_some() || session.stopped == Some(Stop::Green) {
        shared.board.emit(Event::Searching);
    }
}

/// The patch that a saved session accepted may have been taken back since, by `aprt undo` or git.
pub fn notice_undo(shared: &Shared) {
    let session = shared.board.session();
    let edits = session.accepted.map(|id| session.edits(id)).unwrap_or_default();
    drop(session);
    let restored = |function: &Function| {
        shared.job.project.file(&function.file).is_some_and(|file| file.text.contains(&function.text))
    };
    if !edits.is_empty()
        && edits.iter().all(|edit| {
            restored(&edit.function) && !restored(&Function { text: edit.text.clone(), ..edit.function.clone() })
        })
    {
        shared.board.emit(Event::Undone { files: edits.into_iter().map(|edit| edit.function.file).collect() });
    }
}
