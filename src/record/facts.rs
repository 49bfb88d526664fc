//! Finds out which of many conditions hold at each spot of a Python function, in one test run.

use std::collections::BTreeMap;

use super::python::{REPLAY, Watched, inserted, probe, runtime};
use crate::code::{Condition, Spot, indent_of};
use crate::wire;
use crate::world::TestRun;

/// One time that a test came to a spot.
#[derive(Debug, PartialEq)]
pub struct Visit {
    pub spot: usize,
    /// For each condition. None where it raises an error.
    pub holds: Vec<Option<bool>>,
    /// The same for the spot's own condition, if it is one.
    pub own: Option<bool>,
}

pub fn watching(function: &str, spots: &[Spot], conditions: &[Condition], tests: &[&TestRun]) -> Watched {
    let mut insertions = Vec::new();
    for (index, spot) in spots.iter().enumerate() {
        let call = format!("{}({index})", runtime("aprt_facts"));
        match spot {
            Spot::Statement(lines) => {
                let indent = &function[lines.start..][..indent_of(&function[lines.start..])];
                insertions.push((lines.start, format!("{indent}{call}\n")));
            }
            Spot::Condition(bytes) => insertions.extend([(bytes.start, format!("{call}((")), (bytes.end, "))".into())]),
        }
    }
    let entry = |condition: &Condition| format!("[{},{}]", wire::quoted(&condition.text), condition.calls_a_helper);
    let list = format!("[{}]", Vec::from_iter(conditions.iter().map(entry)).join(","));
    let files = [REPLAY, ("aprt_facts.py", include_str!("runtime/aprt_facts.py")), ("conditions.json", &*list)];
    Watched { text: inserted(function, insertions), probe: probe(tests, &files) }
}

/// Each kind of visit once.
pub fn visits(logs: &[Vec<u8>]) -> Vec<Visit> {
    let mut outcomes = BTreeMap::<(usize, &str), Vec<bool>>::new();
    for line in logs.iter().filter_map(|log| str::from_utf8(log).ok()).flat_map(str::lines) {
        let mut fields = line.split(' ');
        if let (Some(Ok(spot)), Some(letters)) = (fields.next().map(str::parse), fields.next()) {
            outcomes.entry((spot, letters)).or_default().extend(fields.next().map(|own| own == "1"));
        }
    }
    let visits = |((spot, letters), owns): ((usize, &str), Vec<bool>)| {
        let holds: Vec<_> = letters.chars().map(|letter| (letter != 'e').then_some(letter == '1')).collect();
        let owns = if owns.is_empty() { vec![None] } else { owns.into_iter().map(Some).collect() };
        owns.into_iter().map(move |own| Visit { spot, holds: holds.clone(), own })
    };
    outcomes.into_iter().flat_map(visits).collect()
}
