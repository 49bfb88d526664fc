//! Rust: `cargo test` and `cargo nextest run`.

pub mod common;
mod direct;
pub mod libtest;
pub mod nextest;

use std::path::Path;

use anyhow::Result;

use self::libtest::Cargo;
use self::nextest::Nextest;
use crate::testing::runner::Runner;
use crate::testing::suite::{Suite, has_any, program_name};

pub fn imply(folder: &Path, root: &Path) -> Result<Option<Suite>> {
    let Ok(manifest) = std::fs::read_to_string(folder.join("Cargo.toml")) else { return Ok(None) };
    let nextest = has_any(folder, &[".config/nextest.toml"]) && which::which("cargo-nextest").is_ok();
    let mut words = if nextest { vec!["cargo", "nextest", "run"] } else { vec!["cargo", "test"] };
    let has = |start| manifest.lines().any(|line| line.trim().starts_with(start));
    words.extend((has("[workspace]") && !has("default-members")).then_some("--workspace"));
    Ok(Some(Suite::at(root, folder, &words)))
}

pub fn recognise(Suite { command, .. }: &Suite) -> Option<Box<dyn Runner>> {
    let mut verbs = command.iter().skip(1).filter(|word| !word.starts_with(['+', '-'])).map(String::as_str);
    // These would change the output that is read, or be given twice.
    let dropped = ["-q", "--quiet", "--nocapture", "--no-capture", "--no-fail-fast", "--fail-fast"];
    let mut words = command.iter().filter(|word| !dropped.contains(&word.as_str())).cloned();
    let cargo = words.by_ref().take_while(|word| word != "--").collect();
    let harness = words.collect();
    match (program_name(command.first()?), verbs.next()?, verbs.next()) {
        ("cargo", "test" | "t", _) => Some(Box::new(Cargo::new(cargo, harness))),
        ("cargo", "nextest", Some("run" | "r")) => Some(Box::new(Nextest { cargo, harness })),
        _ => None,
    }
}
