//! What the runs share that ask something of a Python function while its tests run.

use crate::code::{Region, indent_of};
use crate::wire;
use crate::world::{Probe, TestRun};

/// The runtimes stop well before this.
const EXTRA_SECONDS: f64 = 6.0;
pub const REPLAY: (&str, &str) = ("aprt_replay.py", include_str!("runtime/aprt_replay.py"));

/// A function's text with calls of a runtime, and the files that the runtime needs.
pub struct Watched {
    pub text: String,
    pub probe: Probe,
}

pub fn probe(tests: &[&TestRun], files: &[(&str, &str)]) -> Probe {
    Probe {
        only: Some(tests.iter().map(|test| test.id.clone()).collect()),
        recording: Some(files.iter().map(|&(name, text)| (name.into(), text.into())).collect()),
        timeout: EXTRA_SECONDS + 4.0 * tests.iter().filter_map(|test| test.seconds).sum::<f64>(),
        ..Probe::default()
    }
}

/// An expression for a runtime's `visit`, which needs no import and loads it once.
pub fn runtime(name: &str) -> String {
    let path = format!("__import__('os').environ['APRT_TRACE'] + '/{name}.py'");
    format!("(__import__('sys').__dict__.get('{name}') or __import__('runpy').run_path({path})['visit'])")
}

/// The text with each piece put in at its byte.
pub fn inserted(function: &str, mut pieces: Vec<(usize, String)>) -> String {
    pieces.sort_by_key(|(at, _)| *at);
    let mut text = function.to_owned();
    pieces.iter().rev().for_each(|(at, piece)| text.insert_str(*at, piece));
    text
}

/// The function's text with a first statement that calls a runtime. None in any other language.
pub fn with_visit(function: &Region, name: &str) -> Option<String> {
    let language = function.language().filter(|language| language.name == "python")?;
    let syntax = language.syntax(&function.text);
    let (head, body) = function.text.split_at(syntax.name.map(|_| syntax.body)?);
    let call = format!("{}({})", runtime(name), wire::quoted(function.function.as_ref()?));
    Some(match head.ends_with('\n') {
        true => format!("{head}{}{call}\n{body}", &body[..indent_of(body)]),
        false => format!("{head}{call}; {body}"),
    })
}
