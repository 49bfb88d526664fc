//! Makes sure that the tests run the copy of the code, and not the user's own.

use std::collections::BTreeMap;

use super::LONGEST_LOG;
use crate::code::{Change, Edit, Region, cut_middle};
use crate::error::refuse;
use crate::session::Snapshot;
use crate::world::{Probe, Ran, Tester};

/// A driver reports what was imported, and a compiler builds what it is given. For any other
/// command the proof is that ruining the suspects' files changes what it prints from `log`.
pub fn prove_copy_runs(tester: &mut dyn Tester, snapshot: &Snapshot, suspects: &[Region], log: &str) -> Ran<()> {
    let by_file: BTreeMap<&str, &Region> = suspects.iter().map(|region| (&*region.file, region)).collect();
    let Some(first) = by_file.keys().next() else { return Ok(()) };
    if tester.abilities().selects_tests() || log.trim().is_empty() {
        return Ok(());
    }
    let ruin = |region: &&Region| {
        let top = Region { line: 1, text: String::new(), function: None, ..Region::clone(region) };
        Change::Edit(Edit { region: top, text: ")(\n".into() })
    };
    let probe = Probe { timeout: tester.abilities().timeout, ..Probe::default() };
    let ruined = tester.run(snapshot, &by_file.values().map(ruin).collect(), &probe)?.log;
    // Times and addresses differ from run to run.
    let essence = |log: &str| log.replace(|c: char| c.is_ascii_hexdigit(), "");
    if essence(&cut_middle(&ruined, LONGEST_LOG)) == essence(log) {
        let cause = format!("the test command does not use aprt's copy of {first}, so no patch would change anything");
        let hint =
            "make the command build and import the code from the current folder, or name the right place with --at";
        return Err(refuse(cause, hint).into());
    }
    Ok(())
}
