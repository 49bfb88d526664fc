//! Gives a patch of the repair loop the model's doubt in each token.

use super::reply::Block;
use crate::code::Change;
use crate::context::{Context, EngineHandle};
use crate::repair::brief::Brief;
use crate::session::token::{slice, splice, words};
use crate::session::{CandidateId, Event, Token};
use crate::world::{ModelError, Reply};

/// A text with the doubt that the `reply` had in those of its lines that the blocks wrote.
pub fn from_reply(text: &str, blocks: &[Block], reply: &[Token]) -> Vec<Token> {
    let mut tokens = words(text);
    for block in blocks.iter().filter(|block| block.new.len() == block.bytes.len()) {
        let mut in_reply = block.bytes.start;
        let mut in_text = text.find(&block.new).unwrap_or(0);
        for line in block.new.split_inclusive('\n') {
            if let Some(skipped) = text[in_text..].find(line).filter(|_| !line.trim().is_empty()) {
                let start = in_text + skipped;
                in_text = start + line.len();
                tokens = splice(&tokens, &(start..in_text), &slice(reply, in_reply..in_reply + line.len()));
            }
            in_reply += line.len();
        }
    }
    tokens
}

/// The same for each change of a whole patch.
pub fn of_patch(engine: &dyn EngineHandle, candidate: CandidateId, blocks: &[Block], reply: &[Token]) {
    let patch = engine.session().patch(candidate);
    for change in &patch.changes {
        let tokens = match change {
            Change::Edit(edit) => from_reply(&edit.text, blocks, reply),
            Change::Add(file) => from_reply(&file.text, blocks, reply),
            Change::Remove(_) | Change::Rename { .. } => continue,
        };
        if has_doubt(&tokens) {
            engine.emit(Event::Coloured { candidate, tokens });
        }
    }
}

/// Has a model that can score read the functions of a patch whose reply came without probabilities.
pub fn by_reading(cx: &mut Context, candidate: CandidateId) -> Reply<()> {
    let session = cx.engine.session();
    let plain = session.sites(candidate).into_iter().filter(|&site| !has_doubt(&session.tokens(site)));
    let briefs = Vec::from_iter(plain.filter_map(|site| Brief::new(&session, site)));
    drop(session);
    for brief in briefs {
        cx.working(format!("reading {}", brief.variables.function));
        match brief.read(cx.model, &brief.blind_prompt(cx.prompts)?, brief.window.end) {
            Err(ModelError::CannotScore | ModelError::TooLong(_)) => {}
            tokens => cx.engine.emit(Event::Coloured { candidate, tokens: tokens? }),
        }
    }
    Ok(())
}

fn has_doubt(tokens: &[Token]) -> bool {
    tokens.iter().any(|token| !token.top.is_empty())
}
