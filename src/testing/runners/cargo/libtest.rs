//! `cargo test`, read from libtest's text output.

use std::collections::HashMap;

use anyhow::Result;

use super::common::{command, first_error, panic_message, unbuilt};
use super::direct::Binaries;
use crate::testing::formats::llvm;
use crate::testing::process::{self, Finished};
use crate::testing::runner::{BUILD, Runner};
use crate::testing::scratch::Scratch;
use crate::world::{Coverage, Observation, Probe, State, TestResult};

/// Stands for whatever was running when a test binary died.
const RUN: &str = "the test run";
/// What a doctest is given on top of its time, since it is compiled as it runs.
const DOCTEST_SECONDS: f64 = 15.0;
const HARNESS_SECONDS: f64 = 60.0;
const TARGET_FLAGS: [&str; 6] = ["--lib", "--bin", "--test", "--example", "--doc", "--all-targets"];

pub struct Cargo {
    /// Up to `--`.
    cargo: Vec<String>,
    harness: Vec<String>,
    /// The flags that choose the binary of each test seen so far.
    homes: HashMap<String, Vec<String>>,
    binaries: Binaries,
}

impl Cargo {
    pub fn new(cargo: Vec<String>, harness: Vec<String>) -> Self {
        Cargo { cargo, harness, homes: HashMap::new(), binaries: Binaries::default() }
    }

    /// A test that has not been seen is looked for in every binary.
    fn can_choose(&self, id: &str) -> bool {
        self.homes.contains_key(id) || !id.contains(' ')
    }

    fn test(&mut self, scratch: &Scratch, probe: &Probe, serial: bool) -> Result<Finished> {
        let mut cargo = self.cargo.clone();
        let mut harness = self.harness.clone();
        // A doctest has no exact name, so with one among them all tests run.
        let homes: Option<Vec<_>> = probe.only.iter().flatten().map(|id| self.homes.get(id)).collect();
        if probe.by_part && homes.is_none() {
            harness.extend(probe.only.iter().flatten().cloned());
        } else if probe.only.as_ref().is_some_and(|ids| !ids.is_empty() && ids.iter().all(|id| self.can_choose(id))) {
            let mut homes = homes.unwrap_or_default();
            homes.sort();
            homes.dedup();
            if !cargo.iter().any(|word| TARGET_FLAGS.iter().any(|flag| word.starts_with(flag))) {
                cargo.extend(homes.into_iter().flatten().cloned());
            }
            harness.extend(probe.only.iter().flatten().map(|id| id.split(" (").next().unwrap_or(id).into()));
            harness.extend((!harness.iter().any(|word| word == "--exact")).then(|| "--exact".into()));
            // Namesakes are numbered in Cargo's order of the binaries.
            let is_unique = |id: &String| !id.contains(" (") && !self.homes.contains_key(&format!("{id} (2)"));
            if probe.switch.is_some() && probe.only.iter().flatten().all(is_unique) {
                return self.binaries.test(scratch, probe, &cargo, &harness);
            }
        }
        cargo.extend(probe.coverage.then(|| "--message-format=json".into()));
        let mut command =
            command(scratch, &[cargo, vec!["--no-fail-fast".into(), "--".into()], harness].concat(), probe)?;
        command.envs(serial.then_some(("RUST_TEST_THREADS", "1")));
        let mut extra = 0.0;
        process::watch(command, &scratch.cancel, |output| {
            for (name, word) in output.lines().filter_map(|line| line.strip_prefix("test ")?.split_once(" ... ")) {
                probe.watcher.tell(1, Some(name).filter(|name| word == "FAILED" && !name.contains(' ')));
            }
            extra = if output.contains("Doc-tests ") { DOCTEST_SECONDS } else { extra };
            let last = output.lines().rfind(|line| {
                ["Running ", "running ", "test "].iter().any(|start| line.trim_start().starts_with(start))
            })?;
            // A binary with a harness of its own tells of no tests, so all of them share one limit.
            let is_harness = last.trim_start().starts_with("Running ") || last.starts_with("test result: ");
            Some(probe.timeout + if is_harness { HARNESS_SECONDS } else { extra })
        })
    }
}

impl Runner for Cargo {
    fn name(&self) -> &'static str {
        "cargo test"
    }

    fn coverage(&self) -> Coverage {
        Coverage::OfTheRun
    }

    fn finds_by_part(&self) -> bool {
        true
    }

    fn patience(&self) -> f64 {
        20.0
    }

    fn run(&mut self, scratch: &Scratch, probe: &Probe) -> Result<Observation> {
        let known = |ids: &Vec<String>| ids.iter().any(|id| self.can_choose(id));
        if probe.coverage && !(cfg!(unix) && probe.only.as_ref().is_some_and(known)) {
            return Ok(Observation::default());
        }
        let mut probe = probe.clone();
        probe.only.iter_mut().filter(|_| probe.coverage).for_each(|ids| ids.retain(|id| self.can_choose(id)));
        let mut finished = self.test(scratch, &probe, probe.only.as_ref().is_some_and(|ids| ids.len() < 8))?;
        if finished.status.is_none() && probe.baseline && probe.only.is_none() {
            // Run one at a time, the test that hangs is the last one named.
            let healthy = (finished.seconds - probe.timeout).max(0.0);
            finished =
                self.test(scratch, &Probe { timeout: probe.timeout.min(healthy + 2.0), ..probe.clone() }, true)?;
        }
        let output = &finished.output;
        let binaries = output.lines().filter(|line| line.starts_with("running ") && line.contains(" test")).count();
        if binaries == 0 && !finished.succeeded() {
            let build = [&self.cargo[..], &["--no-run".into(), "--message-format=json".into()]].concat();
            return unbuilt(scratch, &probe, output, &build);
        }
        let mut report = Observation {
            built: vec![BUILD.into()],
            complete: finished.status.is_some(),
            seconds: finished.seconds,
            ..Observation::default()
        };
        for Test { id, word, text, home, seconds } in parse(output) {
            let state = match word.split([',', ' ']).next() {
                Some("ok") => State::Passed,
                Some("ignored") => State::Skipped,
                Some("") if finished.status.is_none() => State::hung(scratch, &id, probe.timeout, ""),
                _ => State::Failed(scratch.failure(&id, &panic_message(text), text)),
            };
            self.homes.extend(home.map(|home| (id.clone(), home)));
            report.results.push(TestResult { seconds, ..TestResult::new(&id, state) });
        }
        let ended = output.lines().filter(|line| line.starts_with("test result: ")).count() >= binaries;
        if report.failed().count() == 0 && !(finished.succeeded() && ended) {
            let said = output.lines().rfind(|line| line.starts_with("thread ")).unwrap_or(first_error(output));
            let state = match finished.status {
                None => State::hung(scratch, RUN, probe.timeout, output),
                Some(_) => State::Failed(scratch.failure(RUN, said, output)),
            };
            report.results.push(TestResult::new(RUN, state));
        } else if report.complete && ended {
            report.built.push(RUN.into());
        }
        if probe.coverage {
            llvm::read(scratch, output, &mut report);
        }
        Ok(Observation { log: scratch.tidy(output), ..report })
    }
}

pub struct Test<'a> {
    id: String,
    word: &'a str,
    /// Its captured output.
    text: &'a str,
    home: Option<Vec<String>>,
    seconds: f64,
}

pub fn parse(output: &str) -> Vec<Test<'_>> {
    let mut tests = Vec::new();
    let mut seen = HashMap::<&str, usize>::new();
    let sections: Vec<&str> = output.split("\nrunning ").collect();
    for (before, binary) in sections.iter().zip(&sections[1..]) {
        let home = before.lines().rfind(|line| !line.is_empty()).and_then(home);
        let (list, details) = binary.split_once("\nfailures:\n").unwrap_or((binary, ""));
        let mut list: Vec<_> = list.lines().filter_map(|line| line.strip_prefix("test ")?.split_once(" ...")).collect();
        let running = list.last().map(|(name, _)| *name).filter(|_| !binary.contains("\ntest result: "));
        // Doctests of one item end in any order.
        list.sort_by_key(|(name, _)| {
            name.split_once(" (line ").and_then(|(_, line)| line.split(')').next()?.parse::<u32>().ok())
        });
        let total =
            binary.rsplit_once("; finished in ").and_then(|(_, time)| time.split('s').next()?.parse::<f64>().ok());
        for &(name, word) in &list {
            let name = name.trim_end_matches(" - should panic");
            // What a test writes past the harness's capture comes between its name and its result.
            let word = match word.trim() {
                word @ ("ok" | "FAILED") => word,
                word if word.starts_with("ignored") => word,
                _ if running.is_some_and(|last| last.starts_with(name)) => "",
                _ if running.is_some() || details.contains(&format!("\n    {name}\n")) => "FAILED",
                _ => "ok",
            };
            let section = details.split_once(&format!("---- {name} stdout ----\n")).map_or("", |(_, rest)| rest);
            let end = ["\n---- ", "\nfailures:\n"].iter().filter_map(|next| section.find(next)).min();
            // A doctest is named by its line, which a patch moves, and binaries can share a name.
            let name = name.split(" (line ").next().unwrap_or(name);
            let count = *seen.entry(name).and_modify(|count| *count += 1).or_insert(1);
            // Only a binary is timed. Any one test may have taken all of that, and the average is cheap.
            let share = if word.contains("FAILED") { 1.0 } else { 1.0 / list.len() as f64 };
            tests.push(Test {
                id: if count == 1 { name.into() } else { format!("{name} ({count})") },
                word,
                text: section[..end.unwrap_or(section.len())].trim(),
                home: home.clone(),
                seconds: total.filter(|total| (0.0..1e6).contains(total)).unwrap_or(0.0) * share,
            });
        }
    }
    // Namesakes keep their numbers only if all of them run.
    let shared =
        |test: &&mut Test| seen.get(test.id.split(" (").next().unwrap_or_default()).is_some_and(|&count| count > 1);
    tests.iter_mut().filter(shared).for_each(|test| test.home = test.home.take().map(|_| vec!["--tests".into()]));
    tests
}

/// From Cargo's line `Running tests/a.rs (target/debug/deps/a-0123)`.
fn home(line: &str) -> Option<Vec<String>> {
    let source = line.trim().strip_prefix("Running ")?.split(" (").next()?.replace('\\', "/");
    let single =
        source.strip_prefix("tests/").and_then(|name| name.strip_suffix(".rs")).filter(|name| !name.contains('/'));
    let binary = line.rsplit(['/', '\\']).next().and_then(|file| Some(file.rsplit_once('-')?.0));
    Some(match single {
        Some(name) if binary == Some(&name.replace('-', "_")) => vec!["--test".into(), name.into()],
        _ if source == "unittests src/lib.rs" => vec!["--lib".into()],
        _ => vec!["--tests".into()],
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_libtest_output() {
        let output = "  Running tests/a-b.rs (target/deps/a_b-01)\n\nrunning 3 tests\ntest a ... ok\ntest m::b - should panic ... FAILED\ntest c ... ignored, slow\n\nfailures:\n\n\
            ---- m::b stdout ----\ntest fake ... ok\nthread 'm::b' panicked at src/lib.rs:3:5:\nboom\nnote: run with x\n\nfailures:\n    m::b\n\n\
            running 2 tests\ntest src/lib.rs - f (line 3) ... ok\ntest a ... ";
        let tests = parse(output);
        let results: Vec<_> = tests.iter().map(|test| (test.id.as_str(), test.word)).collect();
        assert_eq!(
            results,
            [("a", "ok"), ("m::b", "FAILED"), ("c", "ignored, slow"), ("a (2)", ""), ("src/lib.rs - f", "ok")]
        );
        assert_eq!(parse("\nrunning 1 test\ntest a ... noise\nok\n\ntest result: ok.")[0].word, "ok");
        assert_eq!(panic_message(tests[1].text), "boom");
        assert_eq!(
            [0, 1, 4].map(|index| tests[index].home.clone().unwrap_or_default().join(" ")),
            ["--tests", "--test a-b", ""]
        );
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_output_is_read(output in r"(\nrunning |\ntest |Running |a| \.\.\. |ok|\nfailures:\n|---- a stdout ----\n|\nerror|-->|\PC){0,60}") {
            assert!(parse(&output).len() <= output.matches("test ").count());
            assert!(output.contains(first_error(&output)));
        }
    }
}
