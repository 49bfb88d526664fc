//! `cargo test`, read from libtest's text output.

use std::collections::HashMap;

use anyhow::Result;

use super::detect::program_name;
use super::runner::{Report, Request, Runner, State, TestResult};
use super::scratch::Scratch;
use super::{frames, process};
use crate::code::cut_middle;
use crate::error::refuse;
use crate::session::Failure;

/// Stands for the compiler among the tests.
const BUILD: &str = "the build";
/// Stands for whatever was running when a test binary hung or died.
const RUN: &str = "the test run";
const BUILD_SECONDS: f64 = 3600.0;

pub struct Cargo {
    /// Up to `--`.
    cargo: Vec<String>,
    harness: Vec<String>,
}

impl Cargo {
    pub fn new(command: &[String]) -> Option<Self> {
        let subcommand = command.iter().skip(1).find(|word| !word.starts_with(['+', '-']))?;
        if program_name(command.first()?) != "cargo" || !matches!(subcommand.as_str(), "test" | "t") {
            return None;
        }
        // These would change the output that is read, or be given twice.
        let kept = |word: &&String| {
            !["-q", "--quiet", "--nocapture", "--no-capture", "--no-fail-fast"].contains(&word.as_str())
        };
        let mut words = command.iter().filter(kept).cloned();
        Some(Cargo { cargo: words.by_ref().take_while(|word| word != "--").collect(), harness: words.collect() })
    }

    fn test(&self, scratch: &Scratch, request: &Request, serial: bool) -> Result<process::Finished> {
        let mut command =
            scratch.command(&[&self.cargo[..], &["--no-fail-fast".into(), "--".into()], &self.harness].concat());
        command
            .env("RUST_BACKTRACE", if request.baseline { "1" } else { "0" })
            .env("CARGO_TERM_QUIET", "false")
            .env_remove("RUST_TEST_NOCAPTURE");
        if serial {
            command.env("RUST_TEST_THREADS", "1");
        }
        process::run(command, &scratch.cancel, |seconds| seconds > request.timeout)
    }
}

impl Runner for Cargo {
    fn run(&mut self, scratch: &Scratch, request: &Request) -> Result<Report> {
        let failure = |id: &str, message: String, text: &str| Failure {
            id: id.into(),
            message: cut_middle(&scratch.tidy(&message), 2_000),
            report: cut_middle(&scratch.tidy(text), 16_000),
            frames: frames::in_output(text, |path| scratch.resolve(path)),
            ..Failure::default()
        };
        let build: Vec<String> = self
            .cargo
            .iter()
            .map(|word| if word == "--doc" { "--lib" } else { word })
            .chain(["--no-run"])
            .map(Into::into)
            .collect();
        let built = process::run(scratch.command(&build), &scratch.cancel, |seconds| seconds > BUILD_SECONDS)?;
        if !built.succeeded() {
            let error = first_error(&built.output);
            if request.baseline && !built.output.contains("could not compile") {
                return Err(refuse(
                    format!("cargo cannot build the tests:\n{}", cut_middle(error, 2_000)),
                    "make `cargo test --no-run` work first",
                ));
            }
            let results = vec![TestResult::new(BUILD, State::Unbuilt(failure(BUILD, error.into(), error)))];
            return Ok(Report { results, log: scratch.tidy(&built.output), ..Report::default() });
        }

        let mut finished = self.test(scratch, request, false)?;
        if finished.status.is_none() && request.baseline {
            // Run one at a time, the test that hangs is the last one named.
            finished = self.test(scratch, &Request { timeout: request.timeout.min(10.0), ..request.clone() }, true)?;
        }
        let hung = || format!("Timeout: still running after {:.1} s", finished.seconds);
        let mut results = Vec::new();
        for (id, word, text) in parse(&finished.output) {
            let state = match word.split([',', ' ']).next() {
                Some("ok") => State::Passed,
                Some("ignored") => State::Skipped,
                Some("") if finished.status.is_none() => State::Hung(failure(&id, hung(), "")),
                _ => State::Failed(failure(&id, panic_message(text), text)),
            };
            results.push(TestResult::new(&id, state));
        }
        let mut report = Report {
            results,
            built: vec![BUILD.into()],
            complete: finished.status.is_some(),
            seconds: finished.seconds,
            ..Report::default()
        };
        let summaries = finished.output.lines().filter(|line| line.starts_with("test result: ")).count();
        let binaries = finished
            .output
            .lines()
            .filter(|line| line.starts_with("running ") && (line.ends_with(" tests") || line.ends_with(" test")))
            .count();
        if report.failed().count() == 0 && (!finished.succeeded() || summaries < binaries) {
            let output = &finished.output;
            let state = match finished.status {
                None => State::Hung(failure(RUN, hung(), output)),
                Some(_) => State::Failed(failure(
                    RUN,
                    output.lines().rfind(|line| line.starts_with("thread ")).unwrap_or(first_error(output)).into(),
                    output,
                )),
            };
            report.results.push(TestResult::new(RUN, state));
        } else if report.complete && summaries >= binaries {
            report.built.push(RUN.into());
        }
        report.log = scratch.tidy(&finished.output);
        Ok(report)
    }
}

/// Each test's id, the word for its result, and its captured output.
fn parse(output: &str) -> Vec<(String, &str, &str)> {
    let mut tests = Vec::new();
    let mut seen: HashMap<&str, usize> = HashMap::new();
    for binary in output.split("\nrunning ").skip(1) {
        let (list, details) = binary.split_once("\nfailures:\n").unwrap_or((binary, ""));
        for (name, word) in list.lines().filter_map(|line| line.strip_prefix("test ")?.split_once(" ...")) {
            let name = name.trim_end_matches(" - should panic");
            let section = details.split_once(&format!("---- {name} stdout ----\n")).map_or("", |(_, rest)| rest);
            let end = ["\n---- ", "\nfailures:\n"]
                .iter()
                .filter_map(|next| section.find(next))
                .min()
                .unwrap_or(section.len());
            // A doctest is named by its line, which a patch moves, and binaries can share a name.
            let name = name.split(" (line ").next().unwrap_or(name);
            let count = seen.entry(name).and_modify(|count| *count += 1).or_insert(1);
            tests.push((
                if *count == 1 { name.into() } else { format!("{name} ({count})") },
                word.trim(),
                section[..end].trim(),
            ));
        }
    }
    tests
}

fn panic_message(text: &str) -> String {
    let after = text
        .split_once("panicked at ")
        .and_then(|(_, rest)| rest.split_once('\n'))
        .map_or(text, |(_, message)| message);
    let lines =
        after.lines().take_while(|line| !line.starts_with("stack backtrace:") && !line.starts_with("note: run with"));
    lines.collect::<Vec<_>>().join("\n").trim().into()
}

/// Warnings come with places too, and those are not where the fault is.
fn first_error(output: &str) -> &str {
    let start = if output.starts_with("error") { 0 } else { output.find("\nerror").map_or(0, |at| at + 1) };
    let error = &output[start..];
    if error.contains("-->") { error.split("\n\n").next().unwrap_or(error) } else { error }.trim_end()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_libtest_output() {
        let output = "\nrunning 3 tests\ntest a ... ok\ntest m::b - should panic ... FAILED\ntest c ... ignored, slow\n\nfailures:\n\n\
            ---- m::b stdout ----\ntest fake ... ok\nthread 'm::b' panicked at src/lib.rs:3:5:\nboom\nnote: run with x\n\nfailures:\n    m::b\n\n\
            running 2 tests\ntest src/lib.rs - f (line 3) ... ok\ntest a ... ";
        let tests = parse(output);
        let results: Vec<_> = tests.iter().map(|(id, word, _)| (id.as_str(), *word)).collect();
        assert_eq!(
            results,
            [("a", "ok"), ("m::b", "FAILED"), ("c", "ignored, slow"), ("src/lib.rs - f", "ok"), ("a (2)", "")]
        );
        assert_eq!(panic_message(tests[1].2), "boom");
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_output_is_read(output in r"(\nrunning |\ntest |a| \.\.\. |ok|\nfailures:\n|---- a stdout ----\n|\nerror|-->|\PC){0,60}") {
            assert!(parse(&output).len() <= output.matches("test ").count());
            assert!(output.contains(first_error(&output)));
        }
    }
}
