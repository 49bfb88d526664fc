//! The command-line front end: every command but the interface itself.

mod args;
mod check;
mod demo;
mod doctor;
mod files;
mod headless;
mod help;
mod journal;
mod log;
mod manual;
mod models;
mod output;
mod quickfix;
mod story;

use std::io::IsTerminal;
use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use clap::FromArgMatches;
use indicatif::DecimalBytes;
use serde_json::json;

use self::args::{Action, Args, Look, Saves};
use self::headless::Delivery;
use self::output::{Exit, Output, tell};
use crate::config::Options;
use crate::engine::log::Log;
use crate::engine::{Job, Mode, may_need_a_model};
use crate::error::{self, OrRefuse, refuse};
use crate::model::{self, ModelStore, Source};
use crate::repo::Project;
use crate::session::{Event, Record, Session, Turn};
use crate::wire::SummaryStatus;
use crate::{mcp, paths, secrets, testing, tui, view};

pub fn main() -> ExitCode {
    error::on_panic(tui::restore_terminal);
    for (name, value) in std::env::vars_os() {
        secrets::learn_variable(&name.to_string_lossy(), &value.to_string_lossy());
    }
    let args = match help::command().try_get_matches().and_then(|matches| Args::from_arg_matches(&matches)) {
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
    run_from_log(args, &output).unwrap_or_else(|error| output.fail(&error)).into()
}

fn here() -> Result<Project> {
    let folder =
        std::env::current_dir().or_refuse("cannot open the current folder", "change to your project's folder")?;
    Project::around(&folder)
}

/// With a log, its failing tests are the ones to repair. Whatever does not fail here is shown as the log has it.
fn run_from_log(mut args: Args, output: &Output) -> Result<Exit> {
    // The interface has no other use for a pipe. A script may leave one open, so the other commands never wait on it unasked.
    let is_piped = args.action.is_none() && std::io::stdout().is_terminal() && is_pipe_or_file();
    let Some(path) = args.log.clone().or(is_piped.then(|| "-".into())) else { return run(args, output) };
    let tests = match &args.action {
        None => &args.tests,
        Some(Action::Fix { tests, .. }) => tests,
        Some(Action::Explain { look, .. } | Action::Locate(look)) => &look.tests,
        _ => {
            return Err(refuse(
                "--log does not work with this command",
                "give it to `aprt`, or to fix, explain or locate",
            ));
        }
    };
    let project = here()?;
    let log = log::read(&project, &path)?;
    if log.tests.is_empty() && tests.command.is_empty() {
        let shown = log::show(&project, &log, output)?;
        return Ok(if matches!(args.action, Some(Action::Fix { .. })) { Exit::NoPatch } else { shown });
    }
    if args.options.test.is_empty() {
        args.options.test.clone_from(&log.tests);
    }
    let exit = run(Args { log: Some(path), ..args }, output).unwrap_or_else(|error| output.fail(&error));
    match exit {
        Exit::Green => tell(&log::account(&project, &log, "that does not fail here")),
        Exit::CannotRun => tell(&log::account(&project, &log, "aprt could not make that fail here")),
        _ => {}
    }
    Ok(exit)
}

#[cfg(unix)]
fn is_pipe_or_file() -> bool {
    use std::os::unix::fs::FileTypeExt;
    std::fs::metadata("/dev/stdin").is_ok_and(|input| input.is_file() || input.file_type().is_fifo())
}

#[cfg(not(unix))]
fn is_pipe_or_file() -> bool {
    !std::io::stdin().is_terminal()
}

fn run(args: Args, output: &Output) -> Result<Exit> {
    let Args { action, options, yes, watch, patch, export, tests, events, no_model: has_no_model, log, .. } = args;
    if !matches!(action, Some(Action::Completions { .. } | Action::Man | Action::Open { .. })) {
        let hint = "check who owns it, or set APRT_HOME to another folder";
        paths::make_private().or_refuse("cannot make aprt's folders private", hint)?;
    }
    let configured = |project: Project, command, mode| {
        let job = Job::configured(project, Options { command, ..options.clone() }, mode)?;
        // SAFETY: no other thread has been started yet.
        unsafe { model::limit_threads(&job.options) };
        anyhow::Ok(job)
    };
    let job = |project, command, mode| prepare(configured(project, command, mode)?, patch.as_deref());
    if patch.is_some() && !matches!(action, None | Some(Action::Fix { .. } | Action::Resume)) {
        return Err(refuse(
            "--patch does not work with this command",
            "run `aprt --patch FILE` or `aprt fix --patch FILE`",
        ));
    }
    if watch && !matches!(action, None | Some(Action::Resume | Action::Demo { headless: false, .. })) {
        return Err(refuse("--watch is for the interface", "run `aprt --watch`, or leave it out"));
    }
    let has_session = matches!(
        action,
        None | Some(
            Action::Fix { .. } | Action::Explain { .. } | Action::Locate(_) | Action::Demo { .. } | Action::Resume
        )
    );
    if export.is_some() && !has_session {
        return Err(refuse(
            "--export does not work with this command",
            "give it to `aprt`, or to fix, explain, locate or resume",
        ));
    }
    if events && matches!(action, Some(Action::Check { .. })) {
        return Err(refuse("check has no events", "use --json"));
    }
    if let Some(
        Action::Fix { saves: Saves { report, save_patch }, .. }
        | Action::Check { saves: Saves { report, save_patch }, .. },
    ) = &action
    {
        report.iter().chain(save_patch).try_for_each(|path| files::expect_place(path))?;
    }
    export.iter().try_for_each(|path| files::expect_place(path))?;
    let search = |job, no_model, delivery: Delivery| {
        let job = if no_model || has_no_model { job } else { with_model(job, yes, delivery.ask.is_some())? };
        headless::run(job, &Delivery { export: export.clone(), ..delivery }, output)
    };
    let look_into = |Look { no_model, quickfix, tests }, mode, ask| {
        search(job(here()?, tests.command, mode)?, no_model, Delivery { quickfix, ask, ..Delivery::default() })
    };
    let interface = |job: Job, saved: Saved| {
        // Keys are read from the terminal itself, so standard input may have been the log.
        let has_a_screen = std::io::stdout().is_terminal() && !output.is_for_scripts();
        if !(has_terminal(output) || log.is_some() && has_a_screen) {
            let hint = "use `aprt fix`, which prints the patch (or `aprt demo --headless`)";
            return Err(refuse("the interface needs a terminal", hint));
        }
        let setup = tui::Setup::load(&job.options)?;
        let job = if has_no_model { job } else { with_model(job, yes, watch || saved.is_some())? };
        let ending = tui::run(job, saved, setup, watch)?;
        files::export(export.as_deref(), &ending.session, &ending.records)?;
        if ending.interrupted { Ok(Exit::Interrupted) } else { headless::sum_up(&ending.session) }
    };
    match action {
        None => interface(job(here()?, tests.command, Mode::Interactive)?, None),
        Some(Action::Fix { apply, apply_if_strong, update_tests, no_model, saves, tests }) => {
            let delivery = Delivery { apply, apply_if_strong, update_tests, saves, ..Delivery::default() };
            search(job(here()?, tests.command, Mode::Fix)?, no_model, delivery)
        }
        Some(Action::Locate(look)) => look_into(look, Mode::Locate, None),
        Some(Action::Explain { look, ask }) => look_into(look, Mode::Explain, ask),
        Some(Action::Check { diff, saves, tests, .. }) => {
            let job = job(here()?, tests.command, Mode::Fix)?;
            let names_a_model = options.model.is_some() || options.server.is_some();
            check::run(if names_a_model { with_model(job, yes, true)? } else { job }, diff.as_deref(), &saves, output)
        }
        // Not even a write that was cut short is mended, since the server never changes the user's files.
        Some(Action::Mcp { tests }) => {
            let project = configured(here()?, tests.command.clone(), Mode::Fix)?.project;
            mcp::serve(project, Options { command: tests.command, ..options.clone() }).map(|()| Exit::Done)
        }
        Some(Action::Open { file }) => open(&file, options.clone(), output),
        Some(Action::Demo { headless, language }) => {
            let mode = if headless { Mode::Fix } else { Mode::Interactive };
            let job = job(demo::lay_out(language.as_deref())?, Vec::new(), mode)?;
            if headless { search(job, false, Delivery::default()) } else { interface(job, None) }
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
            interface(prepare(job, patch.as_deref())?, Some((log, records)))
        }
        Some(Action::Undo) => journal::turn(&here()?, Turn::Undo, output),
        Some(Action::Redo) => journal::turn(&here()?, Turn::Redo, output),
        Some(Action::Doctor { tests }) => doctor::run(&job(here()?, tests.command, Mode::Locate)?, output),
        Some(Action::Models(action)) => {
            models::run(action, job(here()?, Vec::new(), Mode::Locate)?.options, yes, output)
        }
        Some(Action::Clean) => {
            let before = testing::usage();
            let copies = testing::clean();
            let bytes = before.saturating_sub(testing::usage());
            let _ = [paths::temporary(), paths::docs()].map(std::fs::remove_dir_all);
            output.done(
                &format!("removed {} ({})", view::count(copies, "scratch folder"), DecimalBytes(bytes)),
                json!({"copies": copies, "bytes": bytes}),
            )
        }
        Some(Action::Completions { shell }) => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut help::command(), "aprt", &mut script);
            output::print_exact(&script);
            Ok(Exit::Done)
        }
        Some(Action::Man) => {
            output::print_exact(&manual::page()?);
            Ok(Exit::Done)
        }
    }
}

/// Mends the project's files if a write was cut short, and reads the user's patch.
fn prepare(job: Job, patch: Option<&Path>) -> Result<Job> {
    let recovery = journal::recover(&job.project)?;
    let read = |path: &Path| {
        let patch = files::patch(&job.project, path)?;
        job.project.fit(&patch, &files::diff_name(path)).map(|_| patch)
    };
    Ok(Job { patch: patch.map(read).transpose()?, recovery, ..job })
}

fn has_terminal(output: &Output) -> bool {
    std::io::stdout().is_terminal() && std::io::stdin().is_terminal() && !output.is_for_scripts()
}

/// Nothing in the file or in the current folder says how it is shown.
fn open(file: &Path, flags: Options, output: &Output) -> Result<Exit> {
    let records = files::session(file)?;
    if has_terminal(output) {
        let ending = tui::read(&records, tui::Setup::load(&flags.resumed(Options::default())?)?)?;
        return Ok(if ending.interrupted { Exit::Interrupted } else { Exit::Done });
    }
    let mut session = Session::default();
    for record in &records {
        session.apply(record);
        output.event(record);
    }
    if !output.is_for_scripts() {
        output::print(&story::explanation(&session));
    }
    output.result(
        &output
            .summary(&session, if session.best().is_some() { SummaryStatus::Fixed } else { SummaryStatus::NotFixed }),
    );
    Ok(Exit::Done)
}

type Saved = Option<(Log, Vec<Record>)>;

/// Finds the model. Nothing is downloaded unless there is a failure that takes a search.
fn with_model(mut job: Job, yes: bool, even_if_green: bool) -> Result<Job> {
    if let Some(url) = &job.options.server {
        job.model = Some(Source::Server(url.clone()));
        return Ok(job);
    }
    let wanted = model::wanted(&job.options)?;
    let store = ModelStore::from_environment();
    let mut ready = wanted.ready(&store);
    if ready.is_none() {
        tell("the model is not on this machine yet; running the tests first, to see whether it is needed");
        if even_if_green || may_need_a_model(&job)? {
            if job.options.model.is_none() {
                tell(view::SMALL_MODEL);
            }
            ready = Some(model::fetch(wanted, &job.options, &store, &mut models::Terminal { yes })?);
        }
    }
    job.model = ready.map(Source::File);
    Ok(job)
}
