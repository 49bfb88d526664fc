//! Runs many edits of a Python function on the calls that its tests make, all in one test run.

use super::python::{REPLAY, Watched, probe, with_visit};
use crate::code::{Region, Slip};
use crate::wire;
use crate::world::TestRun;

pub fn sifting<'a>(function: &Region, edits: impl Iterator<Item = &'a Slip>, tests: &[&TestRun]) -> Option<Watched> {
    let text = with_visit(function, "aprt_sift")?;
    let plan = wire::versions_to_json(function, edits);
    let files = [REPLAY, ("aprt_sift.py", include_str!("runtime/aprt_sift.py")), ("versions.json", &plan)];
    Some(Watched { text, probe: probe(tests, &files) })
}
