//! Runs the test binaries of a schema without `go test`, which would link them anew each time.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::testing::process::{self, BUILD_SECONDS, Finished, START_SECONDS};
use crate::testing::scratch::{Built, Scratch};

#[derive(Default)]
pub struct Binaries {
    by_package: Built<HashMap<String, PathBuf>>,
    /// The program that turns a binary's output into events.
    test2json: Option<String>,
}

pub struct Request<'a> {
    /// `go test` and its flags.
    pub go_test: &'a [String],
    pub package: &'a str,
    pub folder: &'a Path,
    /// The binary's own.
    pub flags: &'a [String],
    /// Seconds for a test.
    pub timeout: f64,
}

impl Binaries {
    /// As `go test -json` would end for one package.
    pub fn test(&mut self, scratch: &Scratch, request: Request) -> Result<Finished> {
        let Request { go_test, package, folder, flags, timeout } = request;
        let go = |first: &[String], rest: &[&str]| {
            let mut command = scratch.command(first);
            command.args(rest);
            process::run(command, &scratch.cancel, |seconds| seconds > BUILD_SECONDS)
        };
        let test2json = match &mut self.test2json {
            Some(path) => path,
            unknown => unknown.insert(go(&go_test[..1], &["tool", "-n", "test2json"])?.output.trim().into()),
        };
        let known = self.by_package.of(scratch);
        if !known.contains_key(package) {
            let binary = scratch.slot.join(format!("tmp/{}.test{}", known.len(), std::env::consts::EXE_SUFFIX));
            let built = go(go_test, &["-vet=off", "-c", "-o", &binary.to_string_lossy(), package])?;
            if !built.succeeded() {
                return Ok(built);
            }
            known.insert(package.into(), binary);
        }
        let mut command = scratch.command(std::slice::from_ref(test2json));
        command.args(["-t", "-p", package]).arg(&known[package]).current_dir(folder).env("PWD", folder);
        command.args(["-test.v=test2json", "-test.paniconexit0"]).args(flags);
        process::watch_from(timeout + START_SECONDS, command, &scratch.cancel, |output| {
            output.contains(r#""Action":"run""#).then_some(timeout)
        })
    }
}
