//! The command-line front end: every command but the interface itself.

mod args;
mod demo;
mod doctor;
mod headless;
mod models;
mod output;

use std::io::IsTerminal;
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser};
use indicatif::DecimalBytes;
use serde_json::json;

use self::args::{Action, Args};
use self::output::{Exit, Output, tell};
use crate::config::Options;
use crate::engine::log::Log;
use crate::engine::{Job, Mode};
use crate::error::{self, OrRefuse, refuse};
use crate::model::{self, Shelf, Source};
use crate::repo::{Journal, Project};
use crate::session::{Event, Record};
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

fn run(Args { action, options, yes, watch, tests, .. }: Args, output: &Output) -> Result<Exit> {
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
        anyhow::Ok(Job { project, options, mode, model: None })
    };
    if watch && !matches!(action, None | Some(Action::Resume | Action::Demo { headless: false, .. })) {
        return Err(refuse("--watch is for the interface", "run `aprt --watch`, or leave it out"));
    }
    match action {
        None => interface(job(here()?, tests.command, Mode::Interactive)?, None, yes, watch, output),
        Some(Action::Fix { apply, tests }) => {
            headless::run(with_model(job(here()?, tests.command, Mode::Fix)?, yes, false)?, apply, output)
        }
        Some(Action::Locate { no_model, tests }) => {
            let job = job(here()?, tests.command, Mode::Locate)?;
            headless::run(if no_model { job } else { with_model(job, yes, false)? }, false, output)
        }
        Some(Action::Demo { headless, language }) => {
            let job = job(
                demo::lay_out(language.as_deref())?,
                Vec::new(),
                if headless { Mode::Fix } else { Mode::Interactive },
            )?;
            if headless {
                headless::run(with_model(job, yes, false)?, false, output)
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
            let job = Job {
                project: Project { folder, ..project },
                options: options.resumed(*saved)?,
                mode: Mode::Interactive,
                model: None,
            };
            interface(job, Some((log, records)), yes, watch, output)
        }
        Some(Action::Undo) => {
            let files = Journal::open(&here()?)?.undo()?;
            output.done(&format!("restored {}", files.join(", ")), json!({"files": files}))
        }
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

/// Finds the model. Nothing is downloaded unless there is a failure to repair.
fn with_model(mut job: Job, yes: bool, even_if_green: bool) -> Result<Job> {
    if let Some(url) = &job.options.server {
        job.model = Some(Source::Server(url.clone()));
        return Ok(job);
    }
    let (wanted, shelf) = (model::wanted(&job.options)?, Shelf::from_environment());
    let mut ready = wanted.ready(&shelf);
    if ready.is_none() {
        tell("the model is not ready yet; first checking that a test fails");
        if even_if_green || job.is_red()? {
            ready = Some(wanted.fetch(&shelf, &mut models::Terminal { yes })?);
        }
    }
    job.model = ready.map(Source::File);
    Ok(job)
}
