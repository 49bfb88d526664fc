//! `cargo nextest run`, read from its status lines.

use std::sync::LazyLock;

use anyhow::Result;
use regex::Regex;

use super::common;
use crate::testing::formats::llvm;
use crate::testing::process;
use crate::testing::runner::{BUILD, COMMAND, Runner};
use crate::testing::scratch::Scratch;
use crate::world::{Coverage, Observation, Probe, State, TestResult};

/// As in `FAIL [   0.004s] (2/5) price::orders tests::discount`. Older versions have no count.
static STATUS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?m)^ {0,11}([A-Z][A-Z +-]*) \[ *([0-9.]+)s\] (?:\([^)]*\) )? *(\S+) (\S.*)$")
        .expect("a valid pattern")
});

pub struct Nextest {
    /// Up to `--`.
    pub cargo: Vec<String>,
    pub harness: Vec<String>,
}

/// Each test's id, the word for its result, its seconds, and what it printed.
pub fn parse(output: &str) -> Vec<(String, &str, f64, &str)> {
    let output = output.split("\n     Summary [").next().unwrap_or(output);
    let found: Vec<_> = STATUS.captures_iter(output).collect();
    let ends = found.iter().skip(1).map(|next| next.get_match().start()).chain([output.len()]);
    let test = |(found, end): (&regex::Captures, usize)| {
        let (_, [word, seconds, binary, name]) = found.extract();
        let word = found.get(1).map_or(0..word.len(), |word| word.range());
        (
            format!("{binary} {name}"),
            &output[word],
            seconds.parse().unwrap_or(0.0f64).min(1e6),
            &output[found.get_match().end()..end],
        )
    };
    // A setup script is no test.
    found.iter().zip(ends).map(test).filter(|(_, word, ..)| !word.starts_with("SETUP")).collect()
}

/// For a filter, which a bracket or a comma would end.
fn escape(name: &str) -> String {
    name.replace('\\', r"\\").replace(')', r"\)").replace(',', r"\,")
}

impl Runner for Nextest {
    fn name(&self) -> &'static str {
        "nextest"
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
        let config = scratch.slot.join("nextest.toml");
        let period = (1e3 * probe.timeout).ceil();
        let limit = format!("slow-timeout = {{ period = \"{period}ms\", terminate-after = 1, grace-period = \"0s\" }}");
        std::fs::write(&config, format!("[profile.default]\n{limit}\n"))?;
        let mut words =
            [&self.cargo[..], &["--no-fail-fast".into(), format!("--tool-config-file=aprt:{}", config.display())]]
                .concat();
        let filter = |id: &String| match id.split_once(' ') {
            _ if id == BUILD || id == COMMAND => None,
            Some((binary, name)) => Some(format!("-Ebinary_id(={}) & test(={})", escape(binary), escape(name))),
            None => probe.by_part.then(|| format!("-Etest(~{})", escape(id))),
        };
        words.extend(probe.only.iter().flatten().map(filter).collect::<Option<Vec<_>>>().unwrap_or_default());
        words.extend(probe.coverage.then(|| "--cargo-message-format=json".into()));
        words.extend(["--".into()].into_iter().chain(self.harness.clone()).filter(|_| !self.harness.is_empty()));
        let mut command = common::command(scratch, &words, probe)?;
        command.envs([
            ("NEXTEST_STATUS_LEVEL", "pass"),
            ("NEXTEST_FINAL_STATUS_LEVEL", "none"),
            ("NEXTEST_FAILURE_OUTPUT", "immediate"),
            ("NEXTEST_SUCCESS_OUTPUT", "never"),
            ("NEXTEST_RETRIES", "0"),
        ]);
        // The project's own `slow-timeout` overrules ours.
        let progress = |output: &str| {
            for (id, word, ..) in parse(output) {
                probe.watcher.tell(1, (word == "FAIL").then_some(&id));
            }
            (output.contains(" Starting ") || STATUS.is_match(output)).then_some(probe.timeout + 2.0)
        };
        let finished = process::watch(command, &scratch.cancel, progress)?;
        let output = &finished.output;
        if !output.contains(" Starting ") {
            let build = [&self.cargo[..], &["--no-run".into(), "--cargo-message-format=json".into()]].concat();
            return common::unbuilt(scratch, probe, output, &build);
        }
        let result = |(id, word, seconds, text): (String, &str, f64, &str)| {
            let state = match word {
                "PASS" | "LEAK" | "TIMEOUT-PASS" | "SLOW+TMPASS" => State::Passed,
                "TIMEOUT" => State::hung(scratch, &id, seconds, text),
                _ => State::Failed(scratch.failure(&id, &common::panic_message(text), text)),
            };
            TestResult { seconds, ..TestResult::new(&id, state) }
        };
        let mut report = Observation {
            results: parse(output).into_iter().map(result).collect(),
            built: vec![BUILD.into()],
            complete: output.contains(" Summary ["),
            log: scratch.tidy(output),
            seconds: finished.seconds,
            ..Observation::default()
        };
        match finished.status {
            None => {
                report.results.push(TestResult::new(self.name(), State::hung(scratch, self.name(), probe.timeout, "")))
            }
            Some(status) => {
                report.built.push(self.name().into());
                report.heed_exit(scratch, status.success());
            }
        }
        if probe.coverage {
            llvm::read(scratch, output, &mut report);
        }
        Ok(report)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_status_lines_with_and_without_counts() {
        let tests = parse(
            "        PASS [   0.004s] (1/3) price tests::a\n        SLOW [>  1.000s] price b\n     SIGABRT [   1.500s] cart::orders c\n  boom\n\
             \n     Summary [   2.000s] 3 tests run\n        FAIL [   1.500s] cart::orders c\n",
        );
        assert_eq!(
            tests.iter().map(|test| (&*test.0, test.1, test.2)).collect::<Vec<_>>(),
            [("price tests::a", "PASS", 0.004), ("cart::orders c", "SIGABRT", 1.5)]
        );
        assert_eq!(tests[1].3.trim(), "boom");
        let tests =
            parse("  SETUP PASS [   0.1s] seed: sh seed.sh\n        FAIL [   0.1s] (1/1) cart::data adds (1, 2)\n");
        assert_eq!(Vec::from_iter(tests.iter().map(|test| (&*test.0, test.1))), [("cart::data adds (1, 2)", "FAIL")]);
    }
}
