//! Rust's coverage, read without LLVM's tools.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use llvm_profparser::{CoverageMapping, merge_profiles};

use super::collect;
use crate::error::contain;
use crate::testing::scratch::Scratch;
use crate::testing::scratch::mirror;
use crate::world::{Lines, Observation};

/// A wrapper instruments the workspace's own crates alone, so their dependencies are not rebuilt.
const WRAPPER: &str = "#!/bin/sh\nexec \"$@\" -C instrument-coverage\n";

pub fn begin(cargo: &mut Command, scratch: &Scratch) -> Result<()> {
    let wrapper = scratch.slot.join("rustc-coverage");
    let profiles = scratch.slot.join("profiles");
    mirror::remove(&profiles)?;
    if !wrapper.exists() {
        fs::write(&wrapper, WRAPPER)?;
        #[cfg(unix)]
        fs::set_permissions(&wrapper, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
    }
    cargo.env("RUSTC_WORKSPACE_WRAPPER", wrapper).env("LLVM_PROFILE_FILE", profiles.join("%m.profraw"));
    Ok(())
}

/// `output` holds Cargo's JSON messages, which name the programs.
pub fn read(scratch: &Scratch, output: &str, report: &mut Observation) {
    let messages = output.lines().filter(|line| line.contains(r#""executable":""#));
    let program = |line| Some(serde_json::from_str::<serde_json::Value>(line).ok()?["executable"].as_str()?.into());
    let programs: Vec<PathBuf> = messages.filter_map(program).collect();
    let profiles =
        fs::read_dir(scratch.slot.join("profiles")).into_iter().flatten().flatten().map(|entry| entry.path());
    // A program that was killed leaves an empty profile.
    let profiles: Vec<PathBuf> =
        profiles.filter(|profile| profile.metadata().is_ok_and(|file| file.len() > 0)).collect();
    match contain(|| if profiles.is_empty() { Ok(Lines::new()) } else { lines(&programs, &profiles, scratch) }) {
        Ok(lines) => report.lines = lines,
        Err(error) => {
            report.advice.push(format!("aprt cannot read this compiler's coverage ({error}); a newer aprt may"))
        }
    }
}

fn lines(programs: &[PathBuf], profiles: &[PathBuf], scratch: &Scratch) -> Result<Lines> {
    let own = |path: &Path| scratch.resolve(path.to_str()?);
    let mut executed = Vec::new();
    for (path, file) in CoverageMapping::new(programs, &merge_profiles(profiles)?, true)?.generate_report()?.files {
        let Some(path) = own(&path) else { continue };
        // Regions nest, and the innermost that starts on a line, or else spans it, speaks for it.
        let mut regions: Vec<_> = file.hits.into_iter().collect();
        regions.sort_by_key(|(region, count)| {
            (std::cmp::Reverse(region.line_end.saturating_sub(region.line_start)), *count)
        });
        let mut counts = BTreeMap::new();
        for (region, count) in &regions {
            counts.extend((region.line_start..=region.line_end).take(10_000).map(|line| (line as u32, *count)));
        }
        executed.extend(counts.into_iter().filter(|&(_, count)| count > 0).map(|(line, _)| (path.clone(), line)));
    }
    Ok(collect(executed))
}
