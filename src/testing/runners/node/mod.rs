//! Vitest, Jest, node:test and Mocha, through the driver in `driver/`.

use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::Value as Json;

use crate::code::Source;
use crate::error::OrRefuse;
use crate::testing::driver::{Driven, Driver, program, unpack};
use crate::testing::runner::{Defaults, Runner};
use crate::testing::scratch::Scratch;
use crate::testing::suite::{Suite, has_any, program_name, topmost};

pub const FILES: &[(&str, &str)] = program!("child.mjs" "command.mjs" "driver.mjs" "environment.mjs" "fault.cjs" "frames.mjs"
    "hook.cjs" "host.cjs" "inspect.cjs" "jest-runner.cjs" "jest-sequencer.cjs" "jest.cjs"
    "kill.cjs" "mocha.cjs" "node-test.cjs" "plan.cjs" "probe.cjs" "report.mjs"
    "session.mjs" "sourcemap.cjs" "vitest-reporter.cjs" "vitest-runner.cjs" "vitest.cjs" "warm.mjs"
    "watchdog.cjs");
const RUNNERS: [&str; 4] = ["vitest", "jest", "node:test", "mocha"];
/// Scripts may name each other in a circle.
const MOST_WORDS: usize = 100;
const LAUNCHERS: [&str; 13] =
    ["npm", "npx", "pnpm", "yarn", "node", "tsx", "vitest", "jest", "mocha", "c8", "nyc", "env", "cross-env"];

pub fn imply(folder: &Path, root: &Path) -> Result<Option<Suite>> {
    let Ok(bytes) = std::fs::read(folder.join("package.json")) else { return Ok(None) };
    let manifest: Json = serde_json::from_str(&Source::decode(bytes).text).or_refuse(
        format!("{} is not JSON", folder.join("package.json").display()),
        "correct it; npm cannot read it either",
    )?;
    let manager = match () {
        () if topmost(folder, root, &["pnpm-lock.yaml", "pnpm-workspace.yaml"]).is_some() => "pnpm",
        () if topmost(folder, root, &["yarn.lock"]).is_some() => "yarn",
        () => "npm",
    };
    let depends =
        |name: &&&str| ["dependencies", "devDependencies"].iter().any(|list| manifest[list].get(**name).is_some());
    // `npm init` writes a test script that only says that there is none.
    let scripted = manifest["scripts"]["test"].as_str().is_some_and(|script| !script.contains("no test specified"));
    let words = match RUNNERS.iter().find(depends) {
        _ if scripted => vec![manager, "test"],
        Some(runner) => vec!["npx", "--no", runner],
        None if has_any(folder, &["pnpm-workspace.yaml"]) => vec!["pnpm", "-r", "test"],
        None if manifest.get("workspaces").is_some() => vec!["npm", "test", "--workspaces", "--if-present"],
        None if folder.join("test").is_dir() => vec!["node", "--test"],
        None => return Ok(None),
    };
    Ok(Some(Suite::at(root, folder, &words)))
}

struct Node {
    name: &'static str,
    /// Node, and the driver.
    launcher: [String; 2],
    command: Vec<String>,
    /// Without the driver, the command would never end.
    watches: bool,
}

/// A script may hide the runner, so the driver is asked.
pub fn recognise(suite: &Suite) -> Option<Box<dyn Runner>> {
    LAUNCHERS.contains(&program_name(suite.command.first()?)).then_some(())?;
    let driver = unpack(FILES, "", |_| Ok(())).ok()?.join("driver.mjs");
    let asked = Command::new("node").arg(&driver).arg("name").args(&suite.command).current_dir(suite.here()).output();
    let name = RUNNERS
        .into_iter()
        .find(|name| asked.as_ref().is_ok_and(|asked| asked.stdout.trim_ascii() == name.as_bytes()))?;
    Some(Driven::boxed(Node {
        name,
        launcher: ["node".into(), driver.to_str()?.into()],
        command: suite.command.clone(),
        watches: watches(suite),
    }))
}

/// Whether the command, or a script that it leads to, asks for a watch mode.
fn watches(suite: &Suite) -> bool {
    let manifest = std::fs::read(suite.here().join("package.json")).unwrap_or_default();
    let manifest: Json = serde_json::from_str(&Source::decode(manifest).text).unwrap_or_default();
    let mut words: Vec<&str> = suite.command.iter().map(String::as_str).collect();
    for index in 0..MOST_WORDS {
        let script = words.get(index).and_then(|word| manifest["scripts"][word].as_str());
        words.extend(script.into_iter().flat_map(str::split_whitespace));
    }
    let asks = |pair: &[&str]| {
        pair[1].starts_with("--watch") && !pair[1].ends_with("=false")
            || RUNNERS.contains(&pair[0]) && ["-w", "watch", "dev"].contains(&pair[1])
    };
    words.windows(2).any(asks)
}

impl Driver for Node {
    fn name(&self) -> &'static str {
        self.name
    }

    /// It keeps a package's failure from ending the command, and turns off instrumentation.
    fn verbatim(&self) -> Option<Defaults> {
        (!self.watches).then_some(&[("CI", "true")])
    }

    fn finds_by_part(&self) -> bool {
        true
    }

    fn cold(&mut self, scratch: &Scratch) -> Result<Command> {
        Ok(scratch.command(&[&self.launcher[..], &["run".into()], &self.command].concat()))
    }

    fn warm(&mut self, scratch: &Scratch) -> Result<Option<Command>> {
        Ok(Some(scratch.command(&[&self.launcher[..], &["serve".into()], &self.command].concat())))
    }
}
