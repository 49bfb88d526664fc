//! What Cargo does for either harness: the command, a failed build, and a panic's message.

use std::process::Command;

use anyhow::Result;

use crate::code::cut_middle;
use crate::error::refuse;
use crate::testing::formats::{llvm, suggestions};
use crate::testing::process::{self, BUILD_SECONDS};
use crate::testing::scratch::Scratch;
use crate::world::{Observation, Probe};

pub fn command(scratch: &Scratch, words: &[String], probe: &Probe) -> Result<Command> {
    let mut command = scratch.command(words);
    command.env("RUST_BACKTRACE", if probe.baseline { "1" } else { "0" }).env("CARGO_TERM_QUIET", "false");
    command.env_remove("RUST_TEST_NOCAPTURE");
    // Without a lock file it would ask the registry again, for what the first run has fetched.
    command.envs((!probe.outside).then_some(("CARGO_NET_OFFLINE", "true")));
    if probe.coverage {
        llvm::begin(&mut command, scratch)?;
    }
    Ok(command)
}

/// The report of a run that did not get as far as its tests. `build` is a command that builds the
/// same, and prints the compiler's JSON.
pub fn unbuilt(scratch: &Scratch, probe: &Probe, output: &str, build: &[String]) -> Result<Observation> {
    let error = first_error(output);
    if probe.coverage {
        Ok(Observation::uncovered())
    } else if probe.baseline && !output.contains("could not compile") {
        Err(refuse(
            format!("cargo cannot build the tests:\n{}", cut_middle(error, 2_000)),
            "make that command work first",
        ))
    } else if probe.baseline {
        let json = process::run(command(scratch, build, probe)?, &scratch.cancel, |seconds| seconds > BUILD_SECONDS)?;
        let suggestions = suggestions::of_rustc(&json.output, &|path| scratch.resolve(path));
        Ok(Observation { suggestions, ..Observation::unbuilt(scratch, error, output) })
    } else {
        Ok(Observation::unbuilt(scratch, error, output))
    }
}

pub fn panic_message(text: &str) -> String {
    let after = text
        .split_once("panicked at ")
        .and_then(|(_, rest)| rest.split_once('\n'))
        .map_or(text, |(_, message)| message);
    let lines = after.lines().take_while(|line| {
        !["stack backtrace:", "note: run with"].iter().any(|end| line.trim_start().starts_with(end))
    });
    lines.collect::<Vec<_>>().join("\n").trim().into()
}

/// Warnings come with places too, and those are not where the fault is.
pub fn first_error(output: &str) -> &str {
    let start = if output.starts_with("error") { 0 } else { output.find("\nerror").map_or(0, |at| at + 1) };
    let error = &output[start..];
    if error.contains("-->") { error.split("\n\n").next().unwrap_or(error) } else { error }.trim_end()
}
