//! Runs the test binaries of a schema without Cargo, which takes longer to find nothing to do than most tests take.

use std::collections::HashMap;
use std::path::PathBuf;

use anyhow::Result;
use serde::Deserialize;

use super::common::command;
use crate::testing::process::{self, BUILD_SECONDS, Finished, START_SECONDS};
use crate::testing::scratch::{Built, Scratch};
use crate::world::Probe;

#[derive(Deserialize)]
struct Artifact {
    executable: String,
    manifest_path: PathBuf,
    profile: Profile,
}

#[derive(Deserialize)]
struct Profile {
    test: bool,
}

/// By the command that builds them.
#[derive(Default)]
pub struct Binaries(Built<HashMap<Vec<String>, Vec<Artifact>>>);

impl Binaries {
    /// As `cargo -- harness` would end.
    pub fn test(&mut self, scratch: &Scratch, probe: &Probe, cargo: &[String], harness: &[String]) -> Result<Finished> {
        let known = self.0.of(scratch);
        if !known.contains_key(cargo) {
            let words = [cargo, &["--no-run".into(), "--message-format=json-render-diagnostics".into()]].concat();
            let built = process::run(command(scratch, &words, probe)?, &scratch.cancel, |time| time > BUILD_SECONDS)?;
            let (json, said): (Vec<&str>, Vec<&str>) = built.output.lines().partition(|line| line.starts_with('{'));
            if !built.succeeded() {
                return Ok(Finished { output: said.join("\n"), ..built });
            }
            let artifacts = json.into_iter().filter_map(|line| serde_json::from_str::<Artifact>(line).ok());
            known.insert(cargo.into(), artifacts.filter(|artifact| artifact.profile.test).collect());
        }
        let mut all = Finished::default();
        for Artifact { executable, manifest_path, .. } in &known[cargo] {
            let mut binary = command(scratch, std::slice::from_ref(executable), probe)?;
            let package = manifest_path.parent().unwrap_or(&scratch.folder);
            binary.args(harness).current_dir(package).env("CARGO_MANIFEST_DIR", package).env("RUST_TEST_THREADS", "1");
            all.add(process::watch_from(probe.timeout + START_SECONDS, binary, &scratch.cancel, |output| {
                (output.contains("running ") || output.contains("test ")).then_some(probe.timeout)
            })?);
        }
        Ok(all)
    }
}
