//! `go test`, read from its stream of JSON events.

mod direct;

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::Deserialize;

use self::direct::{Binaries, Request};
use crate::code::cut_middle;
use crate::error::refuse;
use crate::testing::formats::profile;
use crate::testing::process::{self, Finished};
use crate::testing::runner::{BUILD, Runner};
use crate::testing::scratch::{Scratch, mirror};
use crate::testing::suite::{Suite, has_any, program_name};
use crate::world::{Coverage, Observation, Probe, State, TestResult};

/// Beyond this many, subtests are chosen by their top-level tests.
const MOST_NAMED: usize = 60;
const MOST_OUTPUT: usize = 32 << 20;
const PACKAGE_SECONDS: f64 = 120.0;

pub fn imply(folder: &Path, root: &Path) -> Result<Option<Suite>> {
    // At the root of a workspace, `./...` means only the module that is there, if any.
    let workspace = fs::read_to_string(folder.join("go.work")).unwrap_or_default();
    let lines = workspace.lines().filter(|line| !line.contains("=>"));
    let used = lines.flat_map(|line| line.split("//").next().unwrap_or_default().split([' ', '\t', '"', '(', ')']));
    let is_module =
        |word: &&str| !word.is_empty() && !word.starts_with("..") && has_any(&folder.join(word), &["go.mod"]);
    let mut packages: Vec<String> =
        used.filter(is_module).map(|module| format!("./{}/...", module.trim_start_matches("./"))).collect();
    packages.iter_mut().filter(|pattern| *pattern == "././...").for_each(|pattern| *pattern = "./...".into());
    packages.extend((packages.is_empty() && has_any(folder, &["go.mod"])).then(|| "./...".into()));
    let words: Vec<&str> = ["go", "test"].into_iter().chain(packages.iter().map(String::as_str)).collect();
    Ok((!packages.is_empty()).then(|| Suite::at(root, folder, &words)))
}

struct Go {
    /// Up to `-args`, and from there on.
    command: Vec<String>,
    rest: Vec<String>,
    /// The path of each of the project's modules, and its folder. Longest first.
    modules: Option<Vec<(String, String)>>,
    binaries: Binaries,
}

pub fn recognise(Suite { command, .. }: &Suite) -> Option<Box<dyn Runner>> {
    if program_name(command.first()?) != "go" || command.get(1)? != "test" {
        return None;
    }
    let mut words: Vec<String> =
        command.iter().filter(|word| !matches!(word.as_str(), "-json" | "-failfast")).cloned().collect();
    let rest = words.split_off(words.iter().position(|word| word == "-args").unwrap_or(words.len()));
    Some(Box::new(Go { command: words, rest, modules: None, binaries: Binaries::default() }))
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "PascalCase")]
struct Event {
    action: String,
    package: String,
    test: String,
    output: String,
    elapsed: f64,
}

/// A test, or without a name a package. The action is that of its last event.
#[derive(Debug, Default, PartialEq)]
pub struct Test {
    action: String,
    output: String,
    seconds: f64,
}

/// The tests by package and name, and what the compiler said, which Go 1.24 began to put in events.
pub fn parse(output: &str) -> (BTreeMap<(String, String), Test>, String) {
    let mut tests = BTreeMap::<_, Test>::new();
    let mut compiler = String::new();
    for line in output.split_inclusive('\n') {
        match serde_json::from_str::<Event>(line) {
            Ok(event) if event.action.starts_with("build-") => compiler.push_str(&event.output),
            Ok(event) if event.action == "output" => {
                let is_frame = ["=== ", "--- "].iter().any(|frame| event.output.trim_start().starts_with(frame));
                let test = tests.entry((event.package, event.test)).or_default();
                test.output.push_str(if is_frame { "" } else { &event.output });
            }
            Ok(event) => {
                let test = tests.entry((event.package, event.test)).or_default();
                (test.action, test.seconds) = (event.action, event.elapsed.clamp(0.0, 1e6));
            }
            Err(_) => compiler.push_str(line),
        }
    }
    (tests, compiler)
}

/// The `-run` pattern for these tests, in which a slash leads to a subtest.
fn pattern(names: &BTreeSet<&str>) -> String {
    let depth = if names.len() > MOST_NAMED { 1 } else { usize::MAX };
    let exact = |name: &&str| {
        name.split('/').take(depth).map(|part| format!("^{}$", regex::escape(part))).collect::<Vec<_>>().join("/")
    };
    names.iter().map(exact).collect::<BTreeSet<_>>().into_iter().collect::<Vec<_>>().join("|")
}

/// The packages of the tests that are asked for, and their `-run` pattern. None if all are to run.
fn chosen(probe: &Probe) -> Option<(Vec<&str>, String)> {
    let ids: Vec<_> = probe.only.iter().flatten().map(|id| id.split_once("::")).collect::<Option<_>>()?;
    let (packages, names): (BTreeSet<&str>, BTreeSet<&str>) = ids.into_iter().unzip();
    (!packages.is_empty()).then(|| (packages.into_iter().collect(), pattern(&names)))
}

fn is_pattern(word: &str) -> bool {
    word.ends_with("...") && !word.starts_with('-')
}

/// Up to the stack of a panic, and without the places that `t.Error` puts first.
pub fn message(output: &str) -> String {
    let lines = output.lines().take_while(|line| !line.starts_with("goroutine ")).map(str::trim);
    let lines = lines.filter(|line| !line.starts_with("Error Trace:") && !line.starts_with("Test:"));
    let unplaced = lines.map(|line| {
        line.split_once(".go:").and_then(|(_, rest)| rest.split_once(':')).map_or(line, |(_, rest)| rest.trim())
    });
    unplaced.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

impl Go {
    /// The project's name for a package's folder or file.
    fn path_of(&self, import: &str) -> Option<String> {
        let within = |(module, folder): &(String, String)| {
            let rest = import.strip_prefix(module).filter(|rest| rest.is_empty() || rest.starts_with('/'))?;
            Some([folder, rest.trim_start_matches('/')].concat())
        };
        self.modules.iter().flatten().find_map(within)
    }

    fn command(&self, scratch: &Scratch, probe: &Probe, profile: &Path) -> std::process::Command {
        let mut words = self.command.clone();
        if let Some((packages, pattern)) = chosen(probe) {
            if let Some(at) = words.iter().position(|word| is_pattern(word)) {
                words.retain(|word| !is_pattern(word));
                words.splice(at..at, packages.into_iter().map(String::from));
            }
            words.extend(["-vet=off".into(), format!("-run={pattern}")]);
        } else if let Some(parts) = probe.only.as_ref().filter(|_| probe.by_part) {
            words.push(format!("-run={}", Vec::from_iter(parts.iter().map(|part| regex::escape(part))).join("|")));
        }
        if probe.coverage {
            let all: Vec<String> = self.modules.iter().flatten().map(|(module, _)| format!("{module}/...")).collect();
            words.extend([format!("-coverprofile={}", profile.display()), format!("-coverpkg={}", all.join(","))]);
        }
        scratch.command(&[&words[..], &["-json".into(), "-count=1".into()], &self.rest].concat())
    }

    fn test_directly(
        &mut self,
        scratch: &Scratch,
        probe: &Probe,
        packages: &[&str],
        pattern: &str,
    ) -> Result<Finished> {
        let mut go_test = self.command.clone();
        go_test.retain(|word| !is_pattern(word) && !word.starts_with('.'));
        // The compiler is to go on after ten errors.
        go_test.extend(self.modules.iter().flatten().map(|(module, _)| format!("-gcflags={module}/...=-e")));
        let mut flags = vec![format!("-test.run={pattern}")];
        flags.extend(self.command.iter().any(|word| word == "-short").then(|| "-test.short".into()));
        flags.extend(self.rest.iter().skip(1).cloned());
        let mut all = Finished::default();
        for &package in packages {
            let folder = &scratch.root.join(self.path_of(package).unwrap_or_default());
            let request = Request { go_test: &go_test, package, folder, flags: &flags, timeout: probe.timeout };
            all.add(self.binaries.test(scratch, request)?);
        }
        Ok(all)
    }

    fn test(&self, scratch: &Scratch, probe: &Probe, profile: &Path) -> Result<Finished> {
        // A large suite says more than the usual cap on output would keep.
        let mut stream = String::new();
        let mut running = 0;
        let finished = process::watch(self.command(scratch, probe, profile), &scratch.cancel, |output| {
            let mut moved = false;
            for line in output.split_inclusive('\n') {
                let is =
                    |actions: &[&str]| actions.iter().any(|action| line.contains(&format!(r#""Action":"{action}""#)));
                let change = i32::from(is(&["run"])) - i32::from(is(&["pass", "fail", "skip"]));
                running += if line.contains(r#""Test":"#) { change } else { 0 };
                if change < 0 && probe.watcher.is_listening() {
                    let ended = serde_json::from_str::<Event>(line).ok().filter(|event| !event.test.is_empty());
                    let id = ended.as_ref().map(|event| format!("{}::{}", event.package, event.test));
                    probe.watcher.tell(usize::from(id.is_some()), id.as_deref().filter(|_| is(&["fail"])));
                }
                moved |= change != 0 || is(&["start"]);
                stream.push_str(if change != 0 || stream.len() < MOST_OUTPUT { line } else { "" });
            }
            // While no test runs, Go is building, or a package is setting itself up.
            moved.then_some(probe.timeout + if running > 0 { 0.0 } else { PACKAGE_SECONDS })
        })?;
        Ok(Finished { output: stream, ..finished })
    }
}

fn modules(scratch: &Scratch) -> Vec<(String, String)> {
    let module = |file: &String| {
        let folder = file.replace('\\', "/").strip_suffix("go.mod")?.to_owned();
        let text = fs::read_to_string(scratch.root.join(file)).ok()?;
        let name = text.lines().find_map(|line| line.trim().strip_prefix("module"))?.split_whitespace().next()?;
        Some((name.trim_matches('"').to_owned(), folder))
    };
    let mut modules: Vec<_> = scratch.files().filter_map(module).collect();
    modules.sort_by(|a, b| b.cmp(a));
    modules
}

impl Runner for Go {
    fn name(&self) -> &'static str {
        "go test"
    }

    fn finds_by_part(&self) -> bool {
        true
    }

    fn coverage(&self) -> Coverage {
        Coverage::OfTheRun
    }

    fn run(&mut self, scratch: &Scratch, probe: &Probe) -> Result<Observation> {
        self.modules.get_or_insert_with(|| modules(scratch));
        let file = scratch.slot.join("cover.out");
        mirror::remove(&file)?;
        let finished = match chosen(probe).filter(|_| probe.switch.is_some()) {
            Some((packages, pattern)) => self.test_directly(scratch, probe, &packages, &pattern)?,
            None => self.test(scratch, probe, &file)?,
        };
        let (tests, compiler) = parse(&finished.output);
        let log = scratch.tidy(&tests.values().fold(compiler.clone(), |log, test| log + &test.output));
        let mut report =
            Observation { complete: finished.status.is_some(), seconds: finished.seconds, ..Observation::default() };
        for ((package, name), test) in &tests {
            let open = |test: &Test| !matches!(&*test.action, "pass" | "skip");
            let within =
                tests.range((package.clone(), format!("{name}{}", if name.is_empty() { "\0" } else { "/" }))..);
            let mut within = within.take_while(|((other, inner), _)| {
                other == package && (name.is_empty() || inner.starts_with(&format!("{name}/")))
            });
            // A subtest that fails takes its parents with it, and they add nothing.
            if open(test) && within.any(|(_, inner)| open(inner))
                || name.is_empty() && (!open(test) || test.output.contains(" failed]"))
            {
                report.built.extend(name.is_empty().then(|| package.clone()));
                continue;
            }
            // A subtest's panic is told under its top-level test, or under the package.
            let outer = [name.split('/').next().unwrap_or_default(), ""]
                .map(|outer| tests.get(&(package.clone(), outer.into())));
            let panic = outer.into_iter().flatten().find(|outer| *outer != test && outer.output.contains("goroutine "));
            let output = [&*test.output, panic.map_or("", |outer| &outer.output)].concat();
            let id = if name.is_empty() { package.clone() } else { format!("{package}::{name}") };
            let folder = self.path_of(package).unwrap_or_default();
            let state = match &*test.action {
                "pass" => State::Passed,
                "skip" => State::Skipped,
                "pause" => continue,
                "run" | "cont" | "start" if finished.status.is_none() => {
                    State::hung(scratch, &id, probe.timeout, &output)
                }
                _ => State::Failed(scratch.failure_in(&folder, &id, &message(&output), &output)),
            };
            report.results.push(TestResult { seconds: test.seconds, ..TestResult::new(&id, state) });
        }
        if !finished.succeeded() && compiler.contains(".go:") {
            let errors: Vec<&str> = compiler.lines().filter(|line| line.contains(".go:")).take(5).collect();
            report.results.extend(Observation::unbuilt(scratch, &errors.join("\n"), "").results);
        } else if !finished.succeeded() && report.failed().count() == 0 && probe.baseline && !probe.coverage {
            return Err(refuse(
                format!("go cannot build the tests:\n{}", cut_middle(&log, 2_000)),
                "make `go test` work first",
            ));
        } else {
            report.built.push(BUILD.into());
            report.complete &= finished.succeeded() || report.failed().count() > 0;
        }
        report.lines = profile::go(&fs::read_to_string(file).unwrap_or_default(), |file| self.path_of(file));
        Ok(Observation { log, ..report })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn subtests_are_chosen_exactly() {
        assert_eq!(pattern(&["TestA/1+1", "TestB"].into()), r"^TestA$/^1\+1$|^TestB$");
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_output_is_read(output in r#"(\{"Action":"(output|fail|build-output)","Test":"a","Output":"é"\}|\{|a\.go:|:|\n|\PC){0,40}"#) {
            let (tests, compiler) = parse(&output);
            assert!(tests.len() <= 2 && message(&compiler).len() <= output.len());
        }
    }
}
