//! Tells the natural fix from a trick that happens to pass, by how the model reads each.

use crate::context::{Context, Step};
use crate::repair::brief::Brief;
use crate::session::{Event, Site, Token};
use crate::world::{ModelError, Reply};

/// Of the best passes, since each takes a reading of the function.
const MOST: usize = 6;

/// Weighs one passing patch, once there is another to rank it against.
pub fn step(cx: &mut Context) -> Reply<Step> {
    let session = cx.engine.session();
    let passing = session.passing();
    let Some(patch) = passing.iter().take(MOST).find(|patch| passing.len() > 1 && patch.gain.is_none()) else {
        return Ok(Step::Done);
    };
    let candidate = patch.id;
    let draft = patch.draft();
    let brief =
        draft.and_then(|draft| Brief::new(&session, Site { parent: None, ..draft.site })).filter(Brief::is_whole);
    let new = draft.map(|draft| draft.text.clone()).unwrap_or_default();
    drop(session);
    let gain = match brief.map(|brief| gain(cx, &brief, &new)) {
        None | Some(Err(ModelError::TooLong(_) | ModelError::CannotScore)) => 0.0,
        Some(gain) => gain?,
    };
    cx.engine.emit(Event::Weighed { candidate, gain });
    Ok(Step::Worked)
}

/// By the mean over tokens, scaled to the old length: by the sum, deleting code would always win.
fn gain(cx: &mut Context, brief: &Brief, new: &str) -> Reply<f32> {
    cx.working("ranking the patches that pass".into());
    let prompt = brief.blind_prompt(cx.prompts)?;
    cx.record(&prompt, &brief.questions);
    let mean =
        |tokens: &[Token]| tokens.iter().map(|token| token.p.max(1e-9).ln()).sum::<f32>() / tokens.len().max(1) as f32;
    let old = brief.omitted.from(&brief.text);
    let new = brief.omitted.from(new);
    let (old, new) = (cx.model.score(&prompt, &old)?, cx.model.score(&prompt, &new)?);
    Ok((mean(&new) - mean(&old)) * old.len() as f32)
}
