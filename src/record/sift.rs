//! Runs many edits of a Python function on the calls that its tests make, all in one test run.

use std::collections::BTreeMap;

use serde_json::json;

use super::python::{REPLAY, Watched, probe, with_visit};
use crate::code::{Region, Slip};
use crate::world::TestRun;

#[derive(Clone, Debug, PartialEq)]
pub struct Ending {
    /// Of the result and the arguments afterwards, or of the error and its message.
    pub digest: String,
    /// Beside Python's own, `Abandoned` for a call that was too slow or would have had an effect.
    pub error: Option<String>,
    /// The result as Python prints it, cut short.
    pub text: String,
}

#[derive(Default)]
pub struct Call {
    /// None if the call could not be repeated.
    pub old: Option<Ending>,
    /// By the edit's index. Those are missing that there was no time for.
    pub new: BTreeMap<usize, Ending>,
}

pub fn sifting<'a>(function: &Region, edits: impl Iterator<Item = &'a Slip>, tests: &[&TestRun]) -> Option<Watched> {
    let text = with_visit(function, "aprt_sift")?;
    let edits: Vec<_> = edits.map(|edit| (edit.range.start, edit.range.end, &edit.text)).collect();
    let class = function.class().rsplit('.').next();
    let plan = json!({ "text": function.text, "class": class, "edits": edits }).to_string();
    let files = [REPLAY, ("aprt_sift.py", include_str!("runtime/aprt_sift.py")), ("versions.json", &plan)];
    Some(Watched { text, probe: probe(tests, &files) })
}

pub fn sifted(logs: &[Vec<u8>]) -> Vec<Call> {
    let mut calls = BTreeMap::<usize, Call>::new();
    for line in logs.iter().flat_map(|log| log.split(|&byte| byte == b'\n')) {
        if let Ok([call]) = serde_json::from_slice::<[usize; 1]>(line) {
            calls.entry(call).or_default();
        } else if let Ok((call, edit, digest, error, text)) = serde_json::from_slice(line) {
            let (call, ending) = (calls.entry(call).or_default(), Ending { digest, error, text });
            match edit {
                Some(edit) => _ = call.new.insert(edit, ending),
                None => call.old = Some(ending),
            }
        }
    }
    calls.into_values().collect()
}
