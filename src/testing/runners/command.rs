//! Any other command: its exit code is the verdict, and the reports that it writes are read.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::Verbatim;
use crate::code::decode;
use crate::config::Options;
use crate::error::{OrRefuse, refuse};
use crate::session::PROGRAM;
use crate::testing::formats::gist::{crash, gist};
use crate::testing::formats::junit::{self, Case, Outcome};
use crate::testing::formats::{frames, gtest, profile};
use crate::testing::process;
use crate::testing::runner::{COMMAND, Runner};
use crate::testing::scratch::Scratch;
use crate::world::{Coverage, Observation, Probe, State, TestResult};

pub struct Plain {
    command: Verbatim,
    junit: Option<PathBuf>,
    lcov: Option<PathBuf>,
    /// The runner that would serve the command if no reports were named.
    known: Option<&'static str>,
    is_program: bool,
}

impl Plain {
    pub fn new(command: &[String], Options { junit, lcov, .. }: &Options, known: Option<&'static str>) -> Self {
        Plain { command: Verbatim::new(command), junit: junit.clone(), lcov: lcov.clone(), known, is_program: false }
    }

    pub fn program(command: &[String], options: &Options) -> Self {
        Plain { is_program: true, ..Plain::new(command, options, None) }
    }
}

impl Runner for Plain {
    fn name(&self) -> &'static str {
        if self.junit.is_some() { "JUnit XML" } else { "command" }
    }

    fn coverage(&self) -> Coverage {
        Coverage::None
    }

    fn is_program(&self) -> bool {
        self.is_program
    }

    fn advice(&self) -> Option<String> {
        if let Some(known) = self.known {
            return Some(format!("aprt supports {known} directly, and is faster if you leave out --junit and --lcov"));
        }
        let advice = "aprt does not know this command; if it can write reports, name them with --junit and --lcov";
        (!self.is_program && (self.junit.is_none() || self.lcov.is_none())).then(|| advice.into())
    }

    fn patience(&self) -> f64 {
        60.0
    }

    fn run(&mut self, scratch: &Scratch, probe: &Probe) -> Result<Observation> {
        let mut command = self.command.in_copy(scratch)?;
        // Python imports `sitecustomize` from there, and so the recorder starts before a script does.
        if probe.recording.is_some() {
            super::python::extend_python_path(&mut command, [scratch.trace_folder()])?;
        }
        let id = if self.is_program { PROGRAM } else { COMMAND };
        let [junit, lcov] = [&self.junit, &self.lcov]
            .map(|path| path.as_ref().map(|path| scratch.folder.join(scratch.reaim(path.as_os_str()))));
        // A report of an earlier run must not be read as this one's.
        for path in junit.iter().chain(&lcov) {
            let real = path.ancestors().find_map(|above| dunce::canonicalize(above).ok());
            if !real.is_some_and(|real| real.starts_with(&scratch.root)) {
                let hint = "have the command write it to a path within the project, and name that";
                return Err(refuse(format!("the report {} lies outside the project", path.display()), hint));
            }
            reports(path).iter().try_for_each(fs::remove_file)?;
        }
        let finished = process::run(command, &scratch.cancel, |seconds| seconds > probe.timeout)?;
        let output = &finished.output;
        let hung = finished.status.is_none().then_some(probe.timeout);
        let mut report = Observation {
            complete: true,
            log: scratch.tidy(output),
            seconds: finished.seconds,
            ..Observation::default()
        };
        report.results = match junit.as_deref().map(|path| read_junit(scratch, path)) {
            Some(Err(error)) if probe.baseline => return Err(error),
            Some(results) => results.unwrap_or_default(),
            None => gtest::results(scratch, "", output, hung),
        };
        if let (Some(path), true) = (&junit, probe.baseline && report.results.is_empty()) {
            report.advice.push(format!("the command wrote no tests to {}", scratch.tidy(&path.to_string_lossy())));
        }
        let failed = report.failed().count() > 0;
        match finished.status {
            Some(_) if failed => report.built.push(COMMAND.into()),
            Some(status) if status.success() && !report.results.is_empty() => report.built.push(COMMAND.into()),
            Some(status) if status.success() => report.results.push(TestResult::new(id, State::Passed)),
            Some(status) => {
                let crash = crash(output).filter(|_| self.is_program);
                let message = crash.map(|crash| crash.message.into()).or_else(|| gist(&report.log));
                let mut failure = scratch.failure(id, &message.unwrap_or(status.to_string()), output);
                // A compiler's warnings, and whatever else came before, name places too.
                crash.inspect(|crash| failure.frames = scratch.failure(id, "", crash.report).frames);
                report.results.push(TestResult::new(id, State::Failed(failure)))
            }
            None => report.results.push(TestResult::new(id, State::hung(scratch, id, probe.timeout, output))),
        }
        lcov.filter(|_| probe.baseline).inspect(|path| read_lcov(scratch, path, &mut report));

        let in_origin = |path: &str| {
            let inside = Path::new(path).starts_with(&scratch.origin) && !Path::new(path).starts_with(&scratch.slot);
            (inside && !path.contains("site-packages") && !path.contains("node_modules")).then(|| path.to_owned())
        };
        report.leaks = frames::in_output(output, in_origin).into_iter().map(|frame| frame.file).collect();
        Ok(report)
    }
}

/// The file, or the XML files in the folder.
fn reports(path: &Path) -> Vec<PathBuf> {
    let files = ignore::WalkBuilder::new(path).standard_filters(false).sort_by_file_name(Ord::cmp).build().flatten();
    let wanted = |file: &PathBuf| {
        file.is_file() && (file == path || file.extension().is_some_and(|extension| extension == "xml"))
    };
    files.map(ignore::DirEntry::into_path).filter(wanted).collect()
}

fn read_junit(scratch: &Scratch, path: &Path) -> Result<Vec<TestResult>> {
    let mut results = Vec::new();
    let mut seen = HashMap::<String, usize>::new();
    for file in reports(path) {
        let cause = format!("cannot read {} as JUnit XML", scratch.tidy(&file.to_string_lossy()));
        let cases = junit::parse(&decode(fs::read(&file)?))
            .or_refuse(cause, "give --junit the report that the command writes")?;
        for Case { class, name, outcome, seconds, message, text } in cases {
            let id = scratch.tidy(&if class.is_empty() || class == name { name } else { format!("{class}::{name}") });
            let count = *seen.entry(id.clone()).and_modify(|count| *count += 1).or_insert(1);
            let id = if count == 1 { id } else { format!("{id} ({count})") };
            let state = match outcome {
                Outcome::Passed => State::Passed,
                Outcome::Skipped => State::Skipped,
                Outcome::Failed if message.is_empty() => {
                    State::Failed(scratch.failure(&id, &gist(&text).unwrap_or_default(), &text))
                }
                Outcome::Failed => State::Failed(scratch.failure(&id, &message, &text)),
            };
            results.push(TestResult { seconds, ..TestResult::new(&id, state) });
        }
    }
    Ok(results)
}

/// Coverage that names no test is all that the failing tests may have run.
fn read_lcov(scratch: &Scratch, path: &Path, report: &mut Observation) {
    let tests = profile::lcov(&decode(fs::read(path).unwrap_or_default()), |file| scratch.resolve(file));
    if tests.values().all(|lines| lines.is_empty()) {
        report.advice.push(format!("{} holds no coverage of the project", scratch.tidy(&path.to_string_lossy())));
    }
    for (name, lines) in tests {
        let named =
            report.results.iter().filter(|result| result.id == name || result.id.ends_with(&format!("::{name}")));
        let mut ids: Vec<String> = named.map(|result| result.id.clone()).collect();
        if ids.is_empty() {
            ids = report.failed().filter(|result| result.lines.is_empty()).map(|result| result.id.clone()).collect();
        }
        report.cover(&ids, lines);
    }
}
