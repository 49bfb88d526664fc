//! TokenRepair on an edit that has failed: other tokens where the model was least sure, and the rest written again.

use super::reply::{self, Block, is_end_of_block};
use crate::code::Language;
use crate::context::Context;
use crate::repair::rewriting::uncertainty::{self, TOP_K, suspicious};
use crate::session::token::{slice, text_of};
use crate::session::{Prompt, Token};
use crate::world::{Branch, Reply};

/// Tokens beyond those that the block had.
const SPARE_TOKENS: usize = 40;
/// A token that is less likely is not put in another's place, with all the rest kept.
const LEAST_FOR_A_SWAP: f32 = 0.02;

/// Whole replies, each with the new lines of the first block forked. There are none without probabilities.
/// A chat API cannot go on from a token, so there the rest of the lines is kept.
pub fn of(cx: &mut Context, prompt: &Prompt, reply: &[Token]) -> Reply<Vec<Vec<Token>>> {
    let text = text_of(reply);
    let Some(Block { old, bytes, path, .. }) = reply::parse(&text).blocks.into_iter().next() else {
        return Ok(Vec::new());
    };
    let Some(language) = path.as_deref().and_then(Language::of) else { return Ok(Vec::new()) };
    let before = slice(reply, 0..bytes.start);
    let new = slice(reply, bytes.clone());
    let after = slice(reply, bytes.end..text.len());
    let mut starts = uncertainty::forks(&new, &suspicious(&new, 0, &old), language);
    starts.truncate(TOP_K * TOP_K);
    if cx.engine.session().model.as_ref().is_some_and(|model| model.chat_only) {
        starts.retain(|start| start.last().is_some_and(|other| other.p >= LEAST_FOR_A_SWAP));
        return Ok(starts.iter().map(|start| [&before, start, &new[start.len()..], &after].concat()).collect());
    }
    let starts = Vec::from_iter(starts.into_iter().map(|start| [before.clone(), start].concat()));
    let until = |grown: &str| grown.lines().any(is_end_of_block);
    let branch = |start: &Vec<Token>| Branch::greedy(text_of(start), &until, new.len() + SPARE_TOKENS).after(start);
    let mut forks = Vec::new();
    cx.model.extend(prompt, &Vec::from_iter(starts.iter().map(branch)), &mut |growth| {
        if growth.done {
            let tokens = [&starts[growth.branch], growth.tokens].concat();
            let block = reply::parse(&text_of(&tokens)).blocks.into_iter().next();
            forks.extend(block.map(|block| [slice(&tokens, 0..block.bytes.end), after.clone()].concat()));
        }
    })?;
    Ok(forks)
}
