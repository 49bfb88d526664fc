//! Has a function call one of the runtimes while its tests run.

use crate::code::{Condition, Region, Spot, indent_of};
use crate::record::hooks::{Demand, Hooked, Hooks};
use crate::session::Failure;
use crate::wire;

const REPLAY: (&str, &str) = ("aprt_replay.py", include_str!("runtime/aprt_replay.py"));

pub struct Python;

impl Hooks for Python {
    fn demand(&self, failure: &Failure) -> Option<Demand> {
        super::demand::demand(failure)
    }

    fn exits(&self, demand: &Demand, about: &str) -> Vec<String> {
        super::demand::exits(demand, about)
    }

    fn replaying(&self, function: &Region) -> Option<Hooked> {
        Some(Hooked::new(with_visit(function, "aprt_replay")?, &[REPLAY]))
    }

    fn sifting(&self, function: &Region, versions: &str) -> Option<Hooked> {
        let files = [REPLAY, ("aprt_sift.py", include_str!("runtime/aprt_sift.py")), ("versions.json", versions)];
        Some(Hooked::new(with_visit(function, "aprt_sift")?, &files))
    }

    fn watching(&self, function: &str, spots: &[Spot], conditions: &[Condition]) -> Hooked {
        let mut insertions = Vec::new();
        for (index, spot) in spots.iter().enumerate() {
            let call = format!("{}({index})", runtime("aprt_facts"));
            match spot {
                Spot::Statement(lines) => {
                    let indent = &function[lines.start..][..indent_of(&function[lines.start..])];
                    insertions.push((lines.start, format!("{indent}{call}\n")));
                }
                Spot::Condition(bytes) => {
                    insertions.extend([(bytes.start, format!("{call}((")), (bytes.end, "))".into())])
                }
            }
        }
        let entry = |condition: &Condition| format!("[{},{}]", wire::quoted(&condition.text), condition.calls_a_helper);
        let list = format!("[{}]", Vec::from_iter(conditions.iter().map(entry)).join(","));
        let files = [REPLAY, ("aprt_facts.py", include_str!("runtime/aprt_facts.py")), ("conditions.json", &*list)];
        Hooked::new(inserted(function, insertions), &files)
    }
}

/// An expression for a runtime's `visit`, which needs no import and loads it once.
fn runtime(name: &str) -> String {
    let path = format!("__import__('os').environ['APRT_TRACE'] + '/{name}.py'");
    format!("(__import__('sys').__dict__.get('{name}') or __import__('runpy').run_path({path})['visit'])")
}

/// The text with each piece put in at its byte.
fn inserted(function: &str, mut pieces: Vec<(usize, String)>) -> String {
    pieces.sort_by_key(|(at, _)| *at);
    let mut text = function.to_owned();
    pieces.iter().rev().for_each(|(at, piece)| text.insert_str(*at, piece));
    text
}

/// The function's text with a first statement that calls a runtime.
fn with_visit(function: &Region, name: &str) -> Option<String> {
    let language = function.language()?;
    let syntax = language.syntax(&function.text);
    let (head, body) = function.text.split_at(syntax.name.map(|_| syntax.body)?);
    let call = format!("{}({})", runtime(name), wire::quoted(function.function.as_ref()?));
    Some(match head.ends_with('\n') {
        true => format!("{head}{}{call}\n{body}", &body[..indent_of(body)]),
        false => format!("{head}{call}; {body}"),
    })
}
