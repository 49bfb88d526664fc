//! What passes between aprt and the runtimes of a recording. It is never stored, so it may change.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock};

use regex::Regex;
use serde::Deserialize;
use serde_json::json;

use crate::code::{Mutation, Region, identifiers};
use crate::secrets::is_secret;
use crate::trace::{
    Assembler, Ending, Map, Mark, Report, Routine, RoutineId, Sample, Shared, Sifted, SiteKind, Trace, Value,
};

pub struct ReadTrace {
    pub trace: Trace,
    /// For each stream of which reports were left out: now and then, how many steps had been
    /// recorded, and how many reports it had counted.
    pub counts: BTreeMap<usize, Vec<(usize, u64)>>,
    /// The functions of which single calls were cut.
    pub long_calls: Vec<String>,
    /// The value of the expression that was asked about, or its error.
    pub answer: Option<Result<Shared, Shared>>,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum View {
    Plain(String),
    Long(String, usize),
    Composite(String, String, usize, Vec<(String, View)>),
    Debug { debug: String },
}

#[derive(Default)]
struct Values {
    by_text: HashMap<(String, Option<usize>), Shared>,
}

impl Values {
    fn keep(&mut self, view: View) -> Shared {
        let value = match view {
            View::Plain(ref text) | View::Long(ref text, _) if let Some(start) = before_probes(text) => {
                Value::plain(format!("{start}…"))
            }
            View::Plain(text) => Value::plain(text),
            View::Long(text, length) => Value { length: text.ends_with('…').then_some(length), ..Value::plain(text) },
            View::Debug { debug } => Value::from_debug(&debug),
            View::Composite(open, close, length, items) => {
                let items = items.into_iter().map(|(label, item)| (label, self.keep(item))).collect();
                Value::composite(&open, &close, length, items)
            }
        };
        self.by_text.entry((value.text.clone(), value.length)).or_insert_with(|| Arc::new(value)).clone()
    }
}

/// The start of a text that quotes code with probes in it, as a function's text or an error may.
pub fn before_probes(text: &str) -> Option<&str> {
    static PROBE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(;const | ?if ?\(| ?try\{)?\b(aprt\d+( ?= ?typeof|\.(on|put|result)\b)|aprt(Record|Result)\d+)")
            .expect("a valid pattern")
    });
    PROBE.find(text).map(|probe| &text[..probe.start()])
}

/// Each log is one process's.
pub fn read_trace(test: &str, map: Map, logs: &[Vec<u8>]) -> ReadTrace {
    let names: Vec<String> = map.routines.iter().map(|routine| routine.name.clone()).collect();
    let mut assembler = Assembler::new(test, map);
    let mut values = Values::default();
    let mut counts = BTreeMap::<_, Vec<_>>::new();
    let mut long_calls = Vec::new();
    let mut answer = None;
    for log in logs {
        assembler.next_process();
        let mut known = HashMap::<&[u8], Option<Shared>>::new();
        let mut last_gap = None;
        for line in log.split(|&byte| byte == b'\n') {
            // On Windows, a file that is not opened as binary has CRLF.
            let line = line.strip_suffix(b"\r").unwrap_or(line);
            let mut fields = line.split(|&byte| byte == b'\t');
            let mut value = |json: &[u8]| Some(values.keep(serde_json::from_str(&String::from_utf8_lossy(json)).ok()?));
            if line.starts_with(b"v\t") && answer.is_none() {
                let is_error = fields.nth(3) == Some(b"1");
                let value = fields.next().and_then(value).unwrap_or_else(|| Value::plain("…").into());
                answer = Some(if is_error { Err(value) } else { Ok(value) });
                continue;
            }
            let Some(mut report) = head(&mut fields) else { continue };
            report.values = fields.map(|json| known.entry(json).or_insert_with(|| value(json)).clone()).collect();
            let gap = (report.mark == Mark::Gap).then_some((report.call, report.place));
            match gap {
                Some((0, stream)) => counts
                    .entry(stream)
                    .or_default()
                    .extend(report.thread.parse().ok().map(|count| (assembler.steps(), count))),
                Some((_, routine)) => long_calls.extend(names.get(routine).cloned()),
                None => {}
            }
            if std::mem::replace(&mut last_gap, gap) != gap || gap.is_none() {
                assembler.add(report);
            }
        }
    }
    ReadTrace { trace: assembler.finish(), counts, long_calls, answer }
}

fn head<'a>(fields: &mut impl Iterator<Item = &'a [u8]>) -> Option<Report> {
    let mut field = || str::from_utf8(fields.next()?).ok();
    let letter = field()?;
    let mark = Mark::ALL.into_iter().find(|mark| letter.chars().eq([mark.letter()]))?;
    Some(Report {
        mark,
        thread: field()?.into(),
        call: field()?.parse().ok()?,
        place: field()?.parse().ok()?,
        values: Vec::new(),
    })
}

#[derive(Deserialize)]
struct Replayed {
    key: String,
    call: String,
    /// Of the parameters.
    names: Vec<String>,
    varies: Option<(String, String)>,
    #[serde(default)]
    documented: bool,
    literal: bool,
    raised: Option<String>,
    #[serde(default)]
    message: String,
    text: String,
    digest: String,
}

/// The calls that a replay has logged, each with its key.
pub fn read_samples(logs: &[Vec<u8>], of_passing: bool) -> impl Iterator<Item = (String, Sample)> {
    let sample = move |Replayed { key, call, names, varies, documented, literal, raised, message, text, digest }| {
        let is_secret = names.iter().chain([&call, &text, &message]).flat_map(|text| identifiers(text)).any(is_secret);
        let raises = raised.is_some();
        let text = raised.unwrap_or(text);
        (
            key,
            Sample {
                call,
                text,
                digest,
                raises,
                message,
                varies,
                is_documented: documented,
                of_passing: of_passing || documented,
                is_literal: literal,
                is_secret,
            },
        )
    };
    let lines = logs.iter().flat_map(|log| log.split(|&byte| byte == b'\n'));
    lines.filter_map(|line| serde_json::from_slice(line).ok()).map(sample)
}

/// For a runtime that finds the sites by their lines.
pub fn map_to_json(map: &Map) -> String {
    let routine = |(id, routine): (RoutineId, &Routine)| {
        let sites = routine.sites.iter().map(|&id| {
            let site = &map.sites[id];
            json!({
                "id": usize::from(id), "first": site.lines.start, "end": site.lines.end,
                "before": site.before, "after": site.after, "closes": site.kind == SiteKind::Enclosure,
            })
        });
        json!({
            "id": usize::from(id), "file": routine.file, "name": routine.short_name(), "line": routine.lines.start,
            "parameters": routine.parameters, "sites": sites.collect::<Vec<_>>(),
        })
    };
    map.routines.iter_enumerated().map(routine).collect::<serde_json::Value>().to_string()
}

pub fn question_to_json(file: &str, line: u32, visit: usize, expression: &str) -> String {
    json!({"file": file, "line": line, "visit": visit, "expression": expression}).to_string()
}

/// A string literal of JSON, and so of JavaScript.
pub fn quoted(text: &str) -> String {
    json!(text).to_string()
}

pub fn versions_to_json<'a>(function: &Region, edits: impl Iterator<Item = &'a Mutation>) -> String {
    let edits: Vec<_> = edits.map(|edit| (edit.range.start, edit.range.end, &edit.text)).collect();
    json!({ "text": function.text, "class": function.class().rsplit('.').next(), "edits": edits }).to_string()
}

/// The calls that `aprt_sift.py` has logged.
pub fn read_sifted(logs: &[Vec<u8>]) -> Vec<Sifted> {
    let mut calls = BTreeMap::<usize, Sifted>::new();
    for line in logs.iter().flat_map(|log| log.split(|&byte| byte == b'\n')) {
        if let Ok([call]) = serde_json::from_slice::<[usize; 1]>(line) {
            calls.entry(call).or_default();
        } else if let Ok((call, edit, digest, error, text)) = serde_json::from_slice(line) {
            let call = calls.entry(call).or_default();
            let ending = Ending { digest, error, text };
            match edit {
                Some(edit) => _ = call.new.insert(edit, ending),
                None => call.old = Some(ending),
            }
        }
    }
    calls.into_values().collect()
}
