//! Makes sure that the tests run the copy of the code, and not the user's own.

use crate::code::{Patch, Region, cut_middle, says_the_same};
use crate::error::refuse;
use crate::session::Snapshot;
use crate::world::{Probe, RunResult, Tester};

/// Bytes of the command's output that a session keeps.
pub const LONGEST_LOG: usize = 400_000;

/// A driver reports what was imported, and a compiler builds what it is given. For any other
/// command the proof is that ruining the suspects' files changes what it prints from `log`.
pub fn prove_copy_runs(tester: &mut dyn Tester, snapshot: &Snapshot, suspects: &[Region], log: &str) -> RunResult<()> {
    let files = || suspects.iter().map(|region| &*region.file);
    let Some(first) = files().min() else { return Ok(()) };
    if tester.abilities().selects_tests() || log.trim().is_empty() {
        return Ok(());
    }
    // A ruined file does not parse, so none of it runs.
    let probe = Probe { outside: true, timeout: tester.abilities().timeout, ..Probe::default() };
    let ruined = tester.run(snapshot, &Patch::ruining(files()), &probe)?.log;
    if says_the_same(&cut_middle(&ruined, LONGEST_LOG), log) {
        let cause = format!("the test command does not use aprt's copy of {first}, so no patch would change anything");
        let hint =
            "make the command build and import the code from the current folder, or name the right place with --at";
        return Err(refuse(cause, hint).into());
    }
    Ok(())
}
