//! TokenRepair on an edit that has failed: other tokens where the model was least sure, and the rest written again.

use super::reply::{self, Block, is_end_of_block};
use crate::context::Context;
use crate::repair::rewriting::uncertainty::{TOP_K, departure, suspicious};
use crate::session::token::{slice, text_of};
use crate::session::{Prompt, Token};
use crate::world::{Branch, Reply};

/// Tokens beyond those that the block had.
const SPARE_TOKENS: usize = 40;

/// Whole replies, each with the new lines of the first block forked. There are none without probabilities.
pub fn of(cx: &mut Context, prompt: &Prompt, reply: &[Token]) -> Reply<Vec<Vec<Token>>> {
    let text = text_of(reply);
    let Some(Block { old, bytes, .. }) = reply::parse(&text).blocks.into_iter().next() else { return Ok(Vec::new()) };
    let before = slice(reply, 0..bytes.start);
    let new = slice(reply, bytes.clone());
    let after = slice(reply, bytes.end..text.len());
    let Some(first) = departure(&new, &old) else { return Ok(Vec::new()) };
    let mut starts = Vec::new();
    for index in suspicious(&new, first) {
        // Other spacing would mean the same.
        let others = new[index].alternatives().filter(|other| other.text.trim() != new[index].text.trim());
        starts.extend(others.take(TOP_K).map(|other| [&before, &new[..index], &[new[index].instead(other)]].concat()));
    }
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
