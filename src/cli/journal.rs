//! `aprt undo` and `aprt redo`, and the mending of a write that was cut short.

use anyhow::Result;
use serde_json::json;

use super::output::{Exit, Output, tell};
use crate::repo::{Journal, Project, Recovery};
use crate::session::Turn;

/// Every command that works on a project starts with this. Returns what it has told the user.
pub fn recover(project: &Project) -> Result<Option<String>> {
    Ok(Journal::recover(project)?.map(|recovery| recovery.report).inspect(|report| tell(&format!("warning: {report}"))))
}

pub fn turn(project: &Project, turn: Turn, output: &Output) -> Result<Exit> {
    let mut journal = Journal::open(project)?;
    if let Some(Recovery { report, restored }) = journal.recovery.take() {
        tell(&format!("warning: {report}"));
        // That is the patch that the user means, and the one before it is not.
        if let (Turn::Undo, Some(files)) = (turn, restored) {
            return output.done(&format!("restored {}", files.join(", ")), json!({"files": files}));
        }
    }
    let next = journal.next(turn, None)?;
    let files = journal.turn(next.entry, None)?.files;
    match turn {
        Turn::Undo => tell(&format!("undid {}; `aprt redo` applies it again", next.name)),
        Turn::Redo => tell(&format!("applied {} again, without testing it; `aprt undo` undoes it", next.name)),
    }
    let verb = if turn == Turn::Undo { "restored" } else { "patched" };
    output.done(&format!("{verb} {}", files.join(", ")), json!({"files": files}))
}
