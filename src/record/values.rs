//! Finds out what many expressions would give in each hole of a Python function, and tries one out.

use super::python::{REPLAY, Watched, inserted, probe, runtime};
use crate::code::{Form, Hole, Slip};
use crate::wire;
use crate::world::{Probe, TestRun};

pub fn evaluating(function: &str, holes: &[Hole], forms: &[Form], tests: &[&TestRun]) -> Watched {
    let around = |(index, Hole { bytes, .. }): (usize, &Hole)| {
        [(bytes.start, format!("{}({index}, (", runtime("aprt_values"))), (bytes.end, "))".into())]
    };
    let text = inserted(function, holes.iter().enumerate().flat_map(around).collect());
    let list = format!("[{}]", Vec::from_iter(forms.iter().map(|form| wire::quoted(&form.text))).join(","));
    let files = [REPLAY, ("aprt_values.py", include_str!("runtime/aprt_values.py")), ("forms.json", &*list)];
    Watched { text, probe: probe(tests, &files) }
}

/// A trial with another expression in a hole, which fails once the test would remove a file or start a program.
pub fn forcing(function: &str, slip: &Slip, trial: Probe) -> Watched {
    let text = format!("({}() or ({}))", runtime("aprt_trial"), slip.text);
    let files = [("aprt_trial.py".into(), include_str!("runtime/aprt_trial.py").into())];
    let probe = Probe { recording: Some(files.into_iter().collect()), ..trial };
    Watched { text: Slip { text, ..slip.clone() }.apply(function), probe }
}
