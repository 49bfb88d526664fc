//! The command-line front end: every command but the interface itself.

mod args;
mod demo;
mod doctor;
mod headless;
mod journal;
mod models;
mod output;

use std::io::{IsTerminal, Read};
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use indicatif::DecimalBytes;
use serde_json::json;

use self::args::{Action, Args};
use self::headless::Consent;
use self::output::{Exit, Output, tell};
use crate::code::{self, Patch};
use crate::config::Options;
use crate::engine::log::Log;
use crate::engine::{Job, Mode, may_need_a_model};
use crate::error::{self, OrRefuse, refuse};
use crate::model::{self, Shelf, Source};
use crate::repo::{Project, diff};
use crate::session::{Event, Record, Turn};
use crate::{paths, testing, tui, view};

pub fn main() -> ExitCode {
    error::on_panic(tui::restore_terminal);
    let args = match Args::try_parse() {
        Ok(args) => args,
        Err(error)
            if error.use_stderr()
                && std::env::args_os().take_while(|word| word != "--").any(|word| word == "--json") =>
        {
            let cause = error.to_string().lines().next().unwrap_or_default().trim_start_matches("error: ").to_owned();
            return Output::new(true, false).fail(&refuse(cause, "see `aprt --help`")).into();
        }
        Err(error) => error.exit(),
    };
    let output = Output::new(args.json, args.events);
    run(args, &output).unwrap_or_else(|error| output.fail(&error)).into()
}

fn run(Args { action, options, yes, watch, patch, tests, .. }: Args, output: &Output) -> Result<Exit> {
    let here = || {
        Project::around(
            &std::env::current_dir().or_refuse("cannot open the current folder", "change to your project's folder")?,
        )
    };
    let job = |project: Project, command, mode| {
        let in_catalogue = |name: &str| {
            model::catalogue::entries().is_ok_and(|entries| entries.iter().any(|entry| entry.name == name))
        };
        let options = Options { command, ..options.clone() }.complete(&project.root, in_catalogue)?;
        // SAFETY: no other thread has been started yet.
        unsafe { model::limit_threads(&options) };
        prepare(Job::new(project, options, mode), patch.as_deref())
    };
    if patch.is_some() && !matches!(action, None | Some(Action::Fix { .. } | Action::Resume)) {
        return Err(refuse("--patch is for a search", "run `aprt --patch FILE` or `aprt fix --patch FILE`"));
    }
    if watch && !matches!(action, None | Some(Action::Resume | Action::Demo { headless: false, .. })) {
        return Err(refuse("--watch is for the interface", "run `aprt --watch`, or leave it out"));
    }
    let look_into = |job, no_model| {
        headless::run(if no_model { job } else { with_model(job, yes, false)? }, Consent::default(), output)
    };
    match action {
        None => interface(job(here()?, tests.command, Mode::Interactive)?, None, yes, watch, output),
        Some(Action::Fix { apply, apply_if_strong, update_tests, no_model, tests }) => {
            let job = job(here()?, tests.command, Mode::Fix)?;
            headless::run(
                if no_model { job } else { with_model(job, yes, false)? },
                Consent { apply, apply_if_strong, update_tests },
                output,
            )
        }
        Some(Action::Locate { no_model, tests }) => look_into(job(here()?, tests.command, Mode::Locate)?, no_model),
        Some(Action::Explain { no_model, tests }) => look_into(job(here()?, tests.command, Mode::Explain)?, no_model),
        Some(Action::Demo { headless, language }) => {
            let job = job(
                demo::lay_out(language.as_deref())?,
                Vec::new(),
                if headless { Mode::Fix } else { Mode::Interactive },
            )?;
            if headless {
                headless::run(with_model(job, yes, false)?, Consent::default(), output)
            } else {
                interface(job, None, yes, watch, output)
            }
        }
        Some(Action::Resume) => {
            let project = here()?;
            let (log, records) = Log::latest(&project.root)?;
            let Some(Event::Started { folder, options: saved, .. }) =
                records.first().map(|record| record.event.clone())
            else {
                return Err(refuse("the last session's log has lost its start", "start a new session with `aprt`"));
            };
            let job = Job::new(Project::new(project.root, folder), options.resumed(*saved)?, Mode::Interactive);
            interface(prepare(job, patch.as_deref())?, Some((log, records)), yes, watch, output)
        }
        Some(Action::Undo) => journal::turn(&here()?, Turn::Undo, output),
        Some(Action::Redo) => journal::turn(&here()?, Turn::Redo, output),
        Some(Action::Doctor { tests }) => doctor::run(&job(here()?, tests.command, Mode::Locate)?, output),
        Some(Action::Models(action)) => {
            models::run(action, job(here()?, Vec::new(), Mode::Locate)?.options, yes, output)
        }
        Some(Action::Clean) => {
            let before = testing::usage();
            let (copies, bytes) = (testing::clean(), before.saturating_sub(testing::usage()));
            let _ = [paths::temporary(), paths::docs()].map(std::fs::remove_dir_all);
            output.done(
                &format!("removed {} ({})", view::count(copies, "scratch folder"), DecimalBytes(bytes)),
                json!({"copies": copies, "bytes": bytes}),
            )
        }
        Some(Action::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Args::command(), "aprt", &mut script);
            output::print(&script);
            Ok(Exit::Done)
        }
        Some(Action::Man) => {
            let mut page = Vec::new();
            clap_mangen::Man::new(Args::command()).render(&mut page)?;
            output::print(&page);
            Ok(Exit::Done)
        }
    }
}

/// Mends the project's files if a write was cut short, and reads the user's patch.
fn prepare(job: Job, patch: Option<&Path>) -> Result<Job> {
    let recovery = journal::recover(&job.project)?;
    let read = |path: &Path| -> Result<Patch> {
        // Twice as much, since it may be UTF-16.
        let (mut bytes, most) = (Vec::new(), 2 * diff::LARGEST as u64 + 8);
        let read = std::fs::File::open(path).and_then(|file| file.take(most).read_to_end(&mut bytes));
        read.or_refuse(format!("cannot read {}", path.display()), "give --patch a file")?;
        let patch = error::contain(|| diff::read(&code::decode(bytes))).or_refuse(
            format!("cannot use the patch {}", path.display()),
            "make it with `git diff --no-color`; it may edit, add, remove and rename text files",
        )?;
        let fitted = job.project.changes(&patch).and_then(|changes| {
            anyhow::ensure!(!changes.is_empty(), "it changes nothing");
            Ok(patch)
        });
        let hint = "make it against your files as they are, with paths from the project's root";
        fitted.or_refuse(format!("{} does not apply", path.display()), hint)
    };
    Ok(Job { patch: patch.map(read).transpose()?, recovery, ..job })
}

fn interface(job: Job, saved: Option<(Log, Vec<Record>)>, yes: bool, watch: bool, output: &Output) -> Result<Exit> {
    if !std::io::stdout().is_terminal() || !std::io::stdin().is_terminal() || output.is_for_scripts() {
        return Err(refuse(
            "the interface needs a terminal",
            "use `aprt fix`, which prints the patch (or `aprt demo --headless`)",
        ));
    }
    let setup = tui::Setup::load(&job.options)?;
    let ending = tui::run(with_model(job, yes, watch || saved.is_some())?, saved, setup, watch)?;
    if ending.interrupted {
        return Ok(Exit::Interrupted);
    }
    headless::sum_up(&ending.session)
}

/// Finds the model. Nothing is downloaded unless there is a failure that takes a search.
fn with_model(mut job: Job, yes: bool, even_if_green: bool) -> Result<Job> {
    if let Some(url) = &job.options.server {
        job.model = Some(Source::Server(url.clone()));
        return Ok(job);
    }
    let (wanted, shelf) = (model::wanted(&job.options)?, Shelf::from_environment());
    let mut ready = wanted.ready(&shelf);
    if ready.is_none() {
        tell("the model is not ready yet; first checking that a test fails");
        if even_if_green || may_need_a_model(&job)? {
            ready = Some(model::fetch(wanted, &job.options, &shelf, &mut models::Terminal { yes })?);
        }
    }
    job.model = ready.map(Source::File);
    Ok(job)
}
