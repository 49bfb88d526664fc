//! Has a large model say why the run went as it did, or answer the user's question about it.

use std::sync::LazyLock;

use regex::Regex;

use super::overview::overview;
use crate::code::identifiers;
use crate::context::Context;
use crate::prompts::{AboutTheRun, Variables};
use crate::session::token::text_of;
use crate::session::{Event, Explanation, Prompt, RecordingKey};
use crate::trace::{Recording, StepId, Trace};
use crate::world::{ModelError, Reply};

/// Bytes of the prompt's code and story, and tokens of the reply.
const ROOM: usize = 16_000;
const REPLY: usize = 4_000;
/// Steps that are shown for each word of a question, and in all.
const STEPS_FOR_A_WORD: usize = 12;
const MOST_STEPS: usize = 80;

/// A question always gets an `Event::Explained`, if only to say why there is no answer.
pub fn explain(cx: &mut Context, question: Option<String>) -> Reply<()> {
    let session = cx.engine.session();
    let is_small = session.model.as_ref().is_none_or(|model| model.is_small());
    let recording = session.recording(RecordingKey::FIRST).filter(|own| !own.trace.steps.is_empty());
    let answer = match recording {
        None => Err("no run is recorded".into()),
        Some(_) if is_small => {
            Err("this model is too small to give a reliable answer; give --server a larger one".into())
        }
        Some(recording) => {
            let about = AboutTheRun { steps: steps(recording, question.as_deref()), question: question.clone() };
            let user = [cx.prompts.text("context", &overview(&session, ROOM))?, cx.prompts.text("run", &about)?];
            let system = cx.prompts.text("explainer", &Variables::default())?;
            let prompt = Prompt { system, user: user.join("\n\n"), ..Prompt::default() };
            cx.working("asking the model about the run".into());
            let exchange = cx.record(&prompt, &[]);
            match cx.model.answer(&prompt, REPLY, None) {
                Err(error @ (ModelError::TooLong(_) | ModelError::Failed(_))) => Err(error.to_string()),
                reply => {
                    let text = text_of(&reply?.tokens).trim().to_owned();
                    cx.engine.emit(Event::Replied { exchange, text: text.clone() });
                    checked(text, &recording.trace, question.is_none())
                }
            }
        }
    };
    cx.engine.emit(match (answer, question) {
        (Ok(text), question) => Event::Explained { explanation: Explanation { question, text } },
        (Err(why), None) => Event::Warned { text: format!("the model's explanation is not shown: {why}") },
        (Err(why), question) => {
            Event::Explained { explanation: Explanation { question, text: format!("(no answer: {why})") } }
        }
    });
    Ok(())
}

/// Those that have a name or a value from the question, and the start of a run that has no story.
fn steps(recording: &Recording, question: Option<&str>) -> Vec<String> {
    let trace = &recording.trace;
    let words = recording.public(80);
    let named =
        identifiers(question.unwrap_or_default()).filter(|word| word.len() > 2 || word.starts_with(char::is_numeric));
    let found = named.take(30).flat_map(|word| words.search(word).into_iter().take(STEPS_FOR_A_WORD));
    let first = trace.steps.keys().filter(|_| recording.slice.start.is_none());
    let chosen = std::collections::BTreeSet::from_iter(found.chain(first).take(MOST_STEPS));
    let told = |step: StepId| {
        format!("{}:{}  {}   {}", trace.routine_of(step).file, trace.line(step), words.code(step), words.beside(step))
    };
    chosen.into_iter().map(told).collect()
}

/// The reply, unless it cites code that did not run or, where it `must_cite`, none.
fn checked(text: String, trace: &Trace, must_cite: bool) -> Result<String, String> {
    static PLACE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([\w./-]+\.[A-Za-z]+):(\d+)").expect("a valid pattern"));
    let has_run = |file: &str, line: &str| {
        let mut routines = trace.calls.keys().map(|call| trace.routine(call));
        routines.any(|own| own.file.ends_with(file) && line.parse().is_ok_and(|line| own.lines.contains(&line)))
    };
    let places = Vec::from_iter(PLACE.captures_iter(&text).map(|found| found.extract()));
    match places.iter().find(|(_, [file, line])| !has_run(file, line)) {
        Some((place, _)) => Err(format!("it cites {place}, which is not in the recording")),
        None if text.is_empty() || must_cite && places.is_empty() => Err("it cites no step of the run".into()),
        None => Ok(text),
    }
}
