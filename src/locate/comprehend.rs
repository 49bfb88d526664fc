//! AgentFL's first stage: what the failing tests want, and why they may not get it.

use super::test_group::TestGroup;
use crate::code::cut_middle;
use crate::context::Context;
use crate::prompts::{Variables, test_excerpt};
use crate::session::Event;
use crate::world::Reply;

/// Bytes of further tests, and of helpers.
const ROOM: usize = 500;
const CAUSES: [&str; 2] = ["The code may not", "The cause may be that"];

/// Task 1.
pub fn behaviour(cx: &mut Context, group: &mut TestGroup) -> Reply<()> {
    cx.working("reading the failing tests".into());
    let session = cx.engine.session();
    let failures = || group.analysis.targets.iter().map(|&index| &session.targets()[index]);
    let first = group.variables(&session);
    let excerpts = failures().map(|failure| test_excerpt(failure, session.fit()));
    let tests = within_room(excerpts.filter(|test| *test != first.test));
    let helpers = within_room(failures().flat_map(|failure| &failure.helpers).map(|helper| helper.text.clone()));
    drop(session);
    let prompt = cx.prompts.render("behaviour", &Variables { tests, helpers, ..first }, "")?;
    group.analysis.behaviour = cx.sentences(&prompt, &["The test expects"], 36)?.concat();
    cx.engine.emit(Event::Analysed { analysis: group.analysis.clone() });
    Ok(())
}

/// Task 2.
pub fn causes(cx: &mut Context, group: &mut TestGroup) -> Reply<()> {
    cx.working("listing possible causes".into());
    let prompt = cx.prompts.render("causes", &group.variables(&cx.engine.session()), "")?;
    group.analysis.causes = cx.sentences(&prompt, &CAUSES, 28)?;
    cx.engine.emit(Event::Analysed { analysis: group.analysis.clone() });
    Ok(())
}

/// The different ones, for as long as there is room.
fn within_room(texts: impl Iterator<Item = String>) -> Vec<String> {
    let mut kept: Vec<String> = Vec::new();
    for text in texts.map(|text| cut_middle(text.trim_end(), ROOM / 2)) {
        if !text.is_empty() && !kept.contains(&text) && kept.concat().len() + text.len() <= ROOM + 50 {
            kept.push(text);
        }
    }
    kept
}
