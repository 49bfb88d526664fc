//! Questions about the recorded run, each with what the recording says to it. They need no model.

use crate::code::Region;
use crate::session::{Question, Seen, SuspectId};
use crate::trace::{Recording, SiteKind, StepId, Words, WriteKind, shorten};

const MOST: usize = 4;
const MOST_RELEVANT: usize = 2;
const CODE_LETTERS: usize = 60;

/// Only of steps in the slice, nearest to the failure first: no other answer could change anything.
pub fn from_recording(recording: &Recording, suspect: SuspectId, code: &Region) -> Vec<Question> {
    let (Recording { trace, slice, .. }, words) = (recording, recording.public(30));
    let Some(focus) = slice.focus(trace, &code.file, &code.lines()).filter(|&focus| slice.distance(focus).is_some())
    else {
        return Vec::new();
    };
    let call = trace.steps[focus].call;
    let mut steps: Vec<StepId> =
        trace.calls[call].steps.iter().rev().copied().filter(|&step| slice.distance(step).is_some()).collect();
    steps.sort_by_key(|&step| (step != focus, slice.distance(step)));
    let mut asked: Vec<(String, Seen)> = Vec::new();
    for step in steps {
        let line = trace.line(step);
        if asked.len() < MOST && asked.iter().all(|(_, seen)| seen.line != line) {
            asked.extend(about(&words, step).map(|(text, answer)| (text, Seen { answer, line })));
        }
    }
    let question = |(rank, (text, seen))| Question {
        text,
        relevant: rank < MOST_RELEVANT,
        suspect: Some(suspect),
        by_user: false,
        template: None,
        seen: Some(seen),
    };
    asked.into_iter().enumerate().map(question).collect()
}

/// A question and its answer.
fn about(words: &Words, id: StepId) -> Option<(String, String)> {
    let (trace, inputs) = (words.trace, words.inputs(id));
    let (step, site) = (&trace.steps[id], trace.site(id));
    let (code, call) = (shorten(&words.text(&site.text), CODE_LETTERS), &trace.calls[step.call]);
    let because = |fact: String| if inputs.is_empty() { format!("{fact}.") } else { format!("{fact}: {inputs}.") };
    let error = trace.error_at(id);
    Some(match (site.kind, step.held, error) {
        (.., Some(error)) => (
            format!("Should {} get to `{code}`?", words.signature(step.call)),
            because(format!("There it raises {}", words.value("", error))),
        ),
        (SiteKind::If, Some(held), _) => {
            (format!("Does `{code}` hold?"), because(if held { "Yes" } else { "No" }.into()))
        }
        (SiteKind::Loop, ..) => {
            let turns = trace.turns(id).into_iter().filter(|&turn| trace.steps[turn].held == Some(true)).count();
            let is_whole = call.steps.iter().all(|&step| !trace.steps[step].after_gap);
            (
                format!("How many turns does the loop on line {} take?", site.lines.start),
                because(format!("{}{turns}", if is_whole { "" } else { "Over " })),
            )
        }
        (SiteKind::Return, ..) => {
            let result = words.value(trace.routine_of(id).short_name(), step.result.as_ref()?);
            (format!("Should {} give {result}?", words.signature(step.call)), because(format!("That is `{code}`")))
        }
        _ => {
            let write = trace.changes(id).min_by_key(|write| write.kind != WriteKind::Whole)?;
            let value = words.value(&write.name, trace.value_written(id, &write.name)?);
            (format!("Should `{}` become {value}?", write.name), because(format!("It does by `{code}`")))
        }
    })
}
