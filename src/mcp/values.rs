//! The replies of `call`, `origin`, `search` and `evaluate`, and the parts of a recording that they share with `explain`.

use anyhow::Result;
use serde_json::{Value as Json, json};

use super::pages::pages;
use super::tools;
use crate::engine::Evaluation;
use crate::error::refuse;
use crate::session::{RecordingKey, Session};
use crate::trace::{CallId, Recording, Shared, StepId};
use crate::view;

/// Letters for a value beside a line, and for one that was asked about.
const BESIDE: usize = 60;
const WHOLE: usize = 300;
const MOST_NAMED: usize = 30;
const MOST_FOUND: usize = 200;

pub fn heading(recording: &Recording, call: CallId) -> Json {
    let routine = recording.trace.routine(call);
    let text = recording.public(BESIDE).whole_call(call);
    json!({"call": usize::from(call), "function": routine.name, "file": routine.file, "line": routine.lines.start, "text": text})
}

pub fn step(recording: &Recording, id: StepId) -> Json {
    let trace = &recording.trace;
    let words = recording.public(BESIDE);
    let mut step = json!({"line": trace.line(id), "code": words.code(id), "values": words.beside(id)});
    if !trace.steps[id].calls.is_empty() {
        step["calls"] = trace.steps[id].calls.iter().take(MOST_NAMED).map(|&call| usize::from(call)).collect();
    }
    if trace.steps[id].after_gap {
        step["after_gap"] = true.into();
    }
    step
}

/// For a list of steps from different calls.
fn placed_step(recording: &Recording, id: StepId) -> Json {
    let routine = recording.trace.routine_of(id);
    let mut told = step(recording, id);
    (told["file"], told["function"]) = (json!(routine.file), json!(routine.name));
    told["call"] = usize::from(recording.trace.steps[id].call).into();
    told
}

pub fn scene(recording: &Recording, step: StepId) -> Json {
    let mut told = placed_step(recording, step);
    told["text"] = view::scene(&recording.public(BESIDE / 2), recording, step).into();
    told
}

pub fn passing(session: &Session, recording: &Recording, call: CallId) -> Option<String> {
    let (theirs, parting) = session.parting(recording, call)?;
    Some(recording.public(BESIDE).parting(&theirs.public(BESIDE), &parting))
}

fn recorded(session: &Session) -> Result<&Recording> {
    match session.recording(RecordingKey::FIRST) {
        Some(recording) if !recording.trace.steps.is_empty() => Ok(recording),
        Some(recording) => Err(refuse(recording.notes.join("; "), "call `explain` to see what is known")),
        None if session.targets().is_empty() => {
            Err(refuse("no test fails, so no run is recorded", "give `explain` the name of a passing `test`"))
        }
        None => Err(refuse("the failing run is not recorded", "call `explain` to see what is known")),
    }
}

/// Those that are meant, nearest to the failure first.
fn calls(session: &Session, recording: &Recording, number: Option<usize>, function: &str) -> Result<Vec<CallId>> {
    let Recording { trace, slice, .. } = recording;
    let is_meant = |&call: &CallId| {
        let own = trace.routine(call);
        number.map_or(["", &own.name, own.short_name()].contains(&function), |number| number == usize::from(call))
    };
    let culprit = session.culprit(recording).map(|step| trace.steps[step].call);
    let mut calls = Vec::from_iter(trace.calls.keys().rev().filter(is_meant));
    calls.sort_by_cached_key(|&call| {
        let distance = trace.calls[call].steps.iter().filter_map(|&step| slice.distance(step)).min();
        (Some(call) != culprit, distance.unwrap_or(u32::MAX))
    });
    match number {
        _ if !calls.is_empty() => Ok(calls),
        Some(number) => {
            Err(refuse(format!("there is no call {number}"), format!("they go from 0 to {}", trace.calls.len() - 1)))
        }
        None => {
            let names = some_of(trace.calls.keys().map(|call| &*trace.routine(call).name));
            Err(refuse(format!("no call of `{function}` is recorded"), format!("these ran: {names}")))
        }
    }
}

fn some_of<'a>(names: impl Iterator<Item = &'a str>) -> String {
    Vec::from_iter(std::collections::BTreeSet::from_iter(names).into_iter().take(MOST_NAMED)).join(", ")
}

pub fn call(session: &Session, which: &tools::Call) -> Result<Vec<Json>> {
    let recording = recorded(session)?;
    let trace = &recording.trace;
    let words = recording.public(WHOLE);
    let id = calls(session, recording, which.call, &which.function)?[0];
    let call = &trace.calls[id];
    let mut reply = heading(recording, id);
    let argument = |(name, value): (&str, &Shared)| json!({"name": name, "value": words.value(name, value)});
    let others = trace.counterparts(trace, id).filter(|&other| other != id);
    reply["arguments"] = trace.arguments(id).map(argument).collect();
    reply["returned"] = json!(call.returned.as_ref().map(|value| words.value(trace.routine(id).short_name(), value)));
    reply["raised"] = json!(call.raised.as_ref().map(|error| words.value("", error)));
    reply["caller"] =
        json!(call.caller.map(|step| json!({"call": usize::from(trace.steps[step].call), "line": trace.line(step)})));
    reply["passing_call"] = json!(passing(session, recording, id));
    reply["steps"] = call.steps.iter().map(|&own| step(recording, own)).collect();
    reply["other_calls"] = others
        .map(|other| json!({"call": usize::from(other), "text": recording.public(BESIDE / 2).call(other)}))
        .collect();
    Ok(pages(reply, &["arguments", "steps", "other_calls"]))
}

pub fn origin(session: &Session, which: &tools::Origin) -> Result<Vec<Json>> {
    let recording @ Recording { trace, slice, .. } = recorded(session)?;
    let name = &*which.name;
    let (value, way) = match &slice.wrong {
        _ if !name.is_empty() => follow(session, recording, which)?,
        Some(value) => (value, slice.carriers.clone()),
        None => {
            return Err(refuse("the failure does not point to a single wrong value", "give the `name` of a variable"));
        }
    };
    let made_at = way.last().map(|&maker| {
        json!({"file": trace.routine_of(maker).file, "line": trace.line(maker), "from": recording.public(BESIDE).inputs(maker)})
    });
    let note = way.is_empty().then_some("it was set before the recording, or by code that is not in it");
    let value = recording.public(WHOLE).value(name, value);
    let way = Vec::from_iter(way.iter().map(|&own| placed_step(recording, own)));
    Ok(pages(json!({"value": value, "made_at": made_at, "note": note, "way": way}), &["way"]))
}

/// A variable's value, and the steps that it came through, latest first.
fn follow<'a>(session: &Session, recording: &'a Recording, which: &tools::Origin) -> Result<(&'a Shared, Vec<StepId>)> {
    let trace = &recording.trace;
    let name = &*which.name;
    let calls = calls(session, recording, which.call, &which.function)?;
    let is_there = |step: &StepId| which.line.is_none_or(|line| trace.site(*step).lines.contains(&line));
    let steps = || calls.iter().flat_map(|&call| trace.calls[call].steps.iter().rev().copied()).filter(is_there);
    let found = steps().find_map(|step| match trace.value_written(step, name) {
        Some(value) if trace.changes(step).any(|write| write.name == name) => Some((value, Some(step))),
        _ => Some((trace.value_read(step, name)?, trace.origin(step, name))),
    });
    let Some((value, from)) = found else {
        let names = some_of(steps().flat_map(|step| trace.values(step)).map(|(name, _)| name));
        let hint = if names.is_empty() {
            "`call` shows the lines that ran".into()
        } else {
            format!("the recorded names are: {names}")
        };
        return Err(refuse(format!("no value of `{name}` is recorded there"), hint));
    };
    Ok((value, from.map(|from| trace.way_of(value, from).steps).unwrap_or_default()))
}

pub fn search(session: &Session, text: &str) -> Result<Vec<Json>> {
    let recording = recorded(session)?;
    let found = recording.public(BESIDE).search(text);
    let steps = Vec::from_iter(found.iter().take(MOST_FOUND).map(|&step| placed_step(recording, step)));
    Ok(pages(json!({"found": found.len(), "steps": steps, "notes": recording.notes}), &["steps", "notes"]))
}

pub fn step_to_evaluate(session: &Session, which: &tools::Evaluate) -> Result<StepId> {
    let recording = recorded(session)?;
    let trace = &recording.trace;
    let calls = calls(session, recording, which.call, &which.function)?;
    let mut steps = calls.iter().flat_map(|&call| trace.calls[call].steps.iter().rev().copied());
    let found = steps.find(|&step| which.line.is_none_or(|line| trace.site(step).lines.contains(&line)));
    found.ok_or_else(|| refuse("no step is recorded there", "`call` shows the lines that ran"))
}

pub fn evaluation(session: &Session, step: StepId, expression: &str, evaluation: &Evaluation) -> Result<Json> {
    let recording = recorded(session)?;
    let shown = |value: &Shared| recording.public(WHOLE).value(expression, value);
    let note = "the step had other values this time, so the run is not the same as the recorded one";
    Ok(json!({
        "value": evaluation.outcome.as_ref().ok().map(shown),
        "raised": evaluation.outcome.as_ref().err().map(shown),
        "call": usize::from(recording.trace.steps[step].call),
        "file": recording.trace.routine_of(step).file,
        "line": evaluation.line,
        "note": evaluation.has_differed.then_some(note),
    }))
}
