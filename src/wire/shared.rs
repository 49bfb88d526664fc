//! A session as one file, with its recordings, for `aprt open`. Secrets are hidden in it.

use std::collections::{BTreeMap, HashMap};
use std::ops::Range;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};

use super::event::Record;
use super::mirror::{Wire, mirror};
use super::recording::RecordingKey;
use crate::secrets;
use crate::session::{self, Event, Session};
use crate::trace::{self, Shared, Slice, Trace};

const FORMAT: &str = "aprt session";
const VERSION: u32 = 1;
/// Of values inside values.
const DEEPEST: usize = 8;

#[derive(Serialize, Deserialize)]
struct Header {
    format: String,
    version: u32,
}

#[derive(Serialize, Deserialize)]
struct File {
    format: String,
    version: u32,
    events: Vec<Record>,
    recordings: Vec<Recording>,
}

/// `records` are those that the session is folded from.
pub fn write(session: &Session, records: &[session::Record]) -> serde_json::Result<Vec<u8>> {
    let disclosed = |record: &session::Record| {
        let mut event = record.event.clone().disclosed();
        // Where it ran, and how, is the sender's own affair.
        if let Event::Started { root, options, .. } = &mut event {
            *root = root.file_name().unwrap_or_default().into();
            **options = crate::config::Options { hint: std::mem::take(&mut options.hint), ..Default::default() };
        }
        session::Record { at: record.at, event }
    };
    let events = records.iter().filter(|record| record.event.is_lasting()).map(disclosed).map(Wire::write).collect();
    let recordings = session.recordings.iter().map(|(key, own)| Recording::of(session, *key, own)).collect();
    secrets::to_json(&File { format: FORMAT.into(), version: VERSION, events, recordings }).map(Into::into)
}

/// The events, with those of the recordings last.
pub fn read(text: &str) -> Result<Vec<session::Record>> {
    let header = serde_json::from_str::<Header>(text).context("it is not an exported session, or it is truncated")?;
    ensure!(header.format == FORMAT, "it is not an exported session");
    ensure!(header.version <= VERSION, "a newer aprt wrote it");
    let File { events, recordings, .. } = serde_json::from_str(text).context("it is damaged")?;
    let mut records: Vec<session::Record> = events.read();
    let at = records.last().map_or(0.0, |record| record.at);
    for recording in recordings {
        records.push(session::Record { at, event: recording.event().context("a recording in it is damaged")? });
    }
    Ok(records)
}

/// Ids are indices from 0.
#[derive(Serialize, Deserialize)]
struct Recording {
    #[serde(rename = "take")]
    key: RecordingKey,
    test: String,
    notes: Vec<String>,
    /// What the slice is made from.
    failure: Option<Failure>,
    files: BTreeMap<String, String>,
    routines: Vec<Routine>,
    sites: Vec<ProbeSite>,
    values: Vec<Value>,
    calls: Vec<Call>,
    steps: Vec<Step>,
}

#[derive(Serialize, Deserialize)]
struct Failure {
    step: usize,
    is_guess: bool,
    message: String,
}

#[derive(Serialize, Deserialize)]
struct Value {
    text: String,
    length: Option<usize>,
    children: Vec<(String, Value)>,
}

#[derive(Serialize, Deserialize)]
struct Call {
    routine: usize,
    caller: Option<usize>,
    depth: usize,
    arguments: Vec<Option<usize>>,
    returned: Option<usize>,
    raised: Option<usize>,
}

#[derive(Serialize, Deserialize)]
struct Step {
    call: usize,
    site: usize,
    before: Vec<Option<usize>>,
    after: Vec<Option<usize>>,
    result: Option<usize>,
    held: Option<bool>,
    calls: Vec<usize>,
    after_gap: bool,
}

mirror! {
    struct Routine for trace::Routine {
        file: String,
        name: String,
        lines: Range<u32>,
        parameters: Vec<String>,
        locals: Vec<String>,
        sites: Vec<usize>,
        test: bool,
        stream: usize,
    }
}

mirror! {
    struct ProbeSite for trace::ProbeSite {
        routine: usize,
        lines: Range<u32>,
        kind: SiteKind,
        text: String,
        guard: Option<Guard>,
        in_handler: bool,
        reads: Vec<String>,
        writes: Vec<Write>,
        before: Vec<String>,
        after: Vec<String>,
        forwards: bool,
    }
}

mirror! {
    enum SiteKind for trace::SiteKind { Plain, Effect, Enclosure, If, Loop, Switch, Return, Jump, }
}

mirror! {
    struct Guard for trace::Guard {
        site: usize,
        arm: Arm,
    }
}

mirror! {
    enum Arm for trace::Arm { Then, Else, Case, }
}

mirror! {
    struct Write for trace::Write {
        name: String,
        kind: WriteKind,
    }
}

mirror! {
    enum WriteKind for trace::WriteKind { Whole, Part, Maybe, }
}

impl Value {
    fn of(name: &str, value: &trace::Value, depth: usize) -> Self {
        let text = trace::show(name, value);
        let is_open = !secrets::is_hidden(&text) && depth < DEEPEST;
        let child = |(name, child): &(String, Shared)| (name.clone(), Value::of(name, child, depth + 1));
        let children = value.children.iter().filter(|_| is_open).map(child).collect();
        Value { text, length: value.length.filter(|_| is_open), children }
    }

    fn shared(self) -> Shared {
        let children = self.children.into_iter().map(|(name, child)| (name, child.shared())).collect();
        Arc::new(trace::Value { text: self.text, length: self.length, children })
    }
}

/// Numbers the values of one recording.
struct Table<'a> {
    /// Whether a value is hidden depends on its name.
    known: HashMap<(*const trace::Value, &'a str), usize>,
    values: Vec<Value>,
}

impl<'a> Table<'a> {
    fn one(&mut self, name: &'a str, value: &Option<Shared>) -> Option<usize> {
        let value = value.as_ref()?;
        Some(*self.known.entry((Arc::as_ptr(value), name)).or_insert_with(|| {
            self.values.push(Value::of(name, value, 0));
            self.values.len() - 1
        }))
    }

    fn all(&mut self, names: &'a [String], values: &[Option<Shared>]) -> Vec<Option<usize>> {
        names.iter().zip(values).map(|(name, value)| self.one(name, value)).collect()
    }
}

impl Recording {
    fn of(session: &Session, key: session::RecordingKey, recording: &trace::Recording) -> Self {
        let trace::Recording { trace, slice, notes, .. } = recording;
        let mut table = Table { known: HashMap::new(), values: Vec::new() };
        let calls = trace.calls.iter_enumerated().map(|(id, call)| Call {
            routine: call.routine.into(),
            caller: call.caller.map(usize::from),
            depth: call.depth,
            arguments: table.all(&trace.routine(id).parameters, &call.arguments),
            returned: table.one(trace.routine(id).short_name(), &call.returned),
            raised: table.one("", &call.raised),
        });
        let calls = calls.collect();
        let steps = trace.steps.iter_enumerated().map(|(id, step)| Step {
            call: step.call.into(),
            site: step.site.into(),
            before: table.all(&trace.site(id).before, &step.before),
            after: table.all(&trace.site(id).after, &step.after),
            result: table.one(trace.routine_of(id).short_name(), &step.result),
            held: step.held,
            calls: step.calls.iter().map(|&call| call.into()).collect(),
            after_gap: step.after_gap,
        });
        let steps = steps.collect();
        let target = if let session::RecordingKey::Failure(index) = key { session.targets().get(index) } else { None };
        let message = target.map(|failure| failure.message.clone()).unwrap_or_default();
        Recording {
            key: Wire::write(key),
            test: trace.test.clone(),
            notes: notes.clone(),
            failure: slice.start.map(|step| Failure { step: step.into(), is_guess: slice.is_guess, message }),
            files: trace.map.files.clone(),
            routines: Wire::write(trace.map.routines.raw.clone()),
            sites: Wire::write(trace.map.sites.raw.clone()),
            values: table.values,
            calls,
            steps,
        }
    }

    fn event(self) -> Option<Event> {
        let values = Vec::from_iter(self.values.into_iter().map(Value::shared));
        let one = |index: Option<usize>| values.get(index?).cloned();
        let all = |indices: Vec<Option<usize>>| indices.into_iter().map(one).collect();
        let call = |call: Call| trace::Call {
            routine: call.routine.into(),
            caller: call.caller.map(Into::into),
            depth: call.depth,
            arguments: all(call.arguments),
            steps: Vec::new(),
            returned: one(call.returned),
            raised: one(call.raised),
        };
        let step = |step: Step| trace::Step {
            call: step.call.into(),
            nth: 0,
            site: step.site.into(),
            before: all(step.before),
            after: all(step.after),
            result: one(step.result),
            held: step.held,
            calls: step.calls.into_iter().map(Into::into).collect(),
            after_gap: step.after_gap,
        };
        let (routines, sites): (Vec<_>, Vec<_>) = (self.routines.read(), self.sites.read());
        let map = trace::Map { files: self.files, routines: routines.into(), sites: sites.into() };
        let calls = self.calls.into_iter().map(call).collect();
        let steps = self.steps.into_iter().map(step).collect();
        let trace = Trace::rebuilt(self.test, map, calls, steps)?;
        let mut slice = Slice::default();
        if let Some(Failure { step, is_guess, message }) = self.failure {
            slice = Slice::new(&trace, (step < trace.steps.len()).then_some(step)?.into(), &message);
            slice.is_guess = is_guess;
        }
        let recording = trace::Recording { trace, slice, notes: self.notes, ..Default::default() };
        Some(Event::Recorded { key: self.key.read(), recording: recording.into() })
    }
}
