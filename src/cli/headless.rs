//! `aprt fix` and `aprt locate`: the search with progress on standard error.

use std::io::IsTerminal;

use anyhow::Result;
use serde_json::json;

use super::output::{Exit, Output, print, tell};
use crate::code::cut_middle;
use crate::engine::{Command, Engine, Job, Mode};
use crate::error::Refusal;
use crate::runtime;
use crate::session::{Event, Session, Stage, Status, Stop, Suspect};
use crate::view::{self, count, inert};

pub fn run(job: Job, apply: bool, output: &Output) -> Result<Exit> {
    let mode = job.mode;
    let (mut engine, mut session) = (Engine::start(job.clone(), None)?, Session::default());
    let mut patch = None;
    let interrupted = runtime::block_on(async {
        let mut interrupted = std::pin::pin!(runtime::interrupted());
        loop {
            let record = tokio::select! { () = &mut interrupted => return Ok(true), Some(record) = engine.events.recv() => record };
            session.apply(&record);
            output.event(&record);
            report(&session, &record.event, mode);
            // A patch that has come as far as the whole suite gets its verdict, time or no time.
            let confirming = session.best().is_none()
                && session.pending().any(|candidate| candidate.status == Status::Testing(Stage::Suite));
            if session.error.is_some() || session.accepted.is_some() {
                return Ok(false);
            }
            if session.stopped.is_some() && !confirming && patch.is_none() {
                let Some(best) = session.best() else { return Ok(false) };
                patch = Some(job.patch(&session.edits(best.id), false)?);
                if !apply {
                    return Ok(false);
                }
                engine.send(Command::Accept(best.id));
            }
        }
    })?;
    // A verdict that came in after the end does not change the result; the time and a write do.
    for record in
        engine.finish().iter().filter(|record| matches!(record.event, Event::Spent { .. } | Event::Accepted { .. }))
    {
        session.apply(record);
        output.event(record);
    }

    if interrupted {
        let hint = if session.candidates.is_empty() {
            "run it again".into()
        } else {
            format!("{} reopens the session", aprt(&session, "resume"))
        };
        output.failed(&session, &Refusal { cause: "interrupted".into(), hint });
        return Ok(Exit::Interrupted);
    }
    Ok(match (&session.error, session.stopped, patch) {
        (Some(error), ..) => output.failed(&session, error),
        (_, Some(Stop::Green), _) => {
            tell("no test fails, so there is nothing to repair");
            output.result(&session, "green", json!({}));
            Exit::Green
        }
        (.., Some(patch)) => found(&session, &patch, output),
        _ if mode == Mode::Locate => {
            if !output.is_for_scripts() {
                let analyses = session.analyses.iter().flat_map(|analysis| view::analysis(analysis).chain([""]));
                let analyses: String = analyses.map(|line| format!("{line}\n")).collect();
                print(inert(&(analyses + &suspects(&session, usize::MAX))).as_bytes());
            }
            output.result(&session, "not_fixed", json!({}));
            Exit::Done
        }
        (_, why, None) => {
            tell(&format!(
                "no patch passes the tests: {} after {}",
                why.map_or("stopped", view::stop),
                count(session.tested(), "candidate")
            ));
            if let Some(partial) = session.best_partial() {
                tell(&format!(
                    "#{} {} of {}",
                    partial.id,
                    view::status(partial),
                    count(session.targets().len(), "failing test")
                ));
            }
            tell(&format!(
                "hint: name the place with --at, give a --hint, raise --time-limit, or go on by hand with {}",
                aprt(&session, "resume")
            ));
            output.result(&session, "not_fixed", json!({}));
            Exit::NoPatch
        }
    })
}

fn found(session: &Session, patch: &[u8], output: &Output) -> Exit {
    session.best().into_iter().flat_map(|best| &best.warnings).for_each(|warning| tell(&format!("warning: {warning}")));
    let next = if session.accepted.is_some() {
        format!("applied; {} takes it back", aprt(session, "undo"))
    } else {
        format!("your files are unchanged; pipe it to `git apply`, or accept it in {}", aprt(session, "resume"))
    };
    tell(&format!("this patch passes the tests ({} tested, {:.1} s); {next}", session.tested(), session.seconds));
    let text = String::from_utf8_lossy(patch);
    let mut session = session.clone();
    if text.as_bytes() != patch {
        session.warnings.push(
            "the file is not UTF-8, so JSON cannot hold the exact patch; use --apply, or the plain output".into(),
        );
    }
    output.result(&session, "fixed", json!({"patch": text}));
    match (output.is_for_scripts(), std::io::stdout().is_terminal()) {
        (true, _) => {}
        (_, true) => print(inert(&text.replace("\r\n", "\n")).as_bytes()),
        _ => print(patch),
    }
    Exit::Done
}

fn suspects(session: &Session, most: usize) -> String {
    let line = |(rank, id): (usize, usize)| {
        let suspect @ Suspect { function, score, reason, .. } = &session.suspects[id];
        let line = suspect.hottest_line.unwrap_or(function.line);
        format!("{:>2}. {score:.2}  {}:{line}  {}  ({reason})\n", rank + 1, function.file, function.name)
    };
    session.ranked_suspects().into_iter().take(most).enumerate().map(line).collect()
}

fn report(session: &Session, event: &Event, mode: Mode) {
    match event {
        Event::Reproduced { baseline } => {
            tell(&view::baseline(session).unwrap_or_default());
            for failure in baseline.targets.iter().take(5) {
                tell(&format!(
                    "  {}: {}",
                    failure.id,
                    cut_middle(failure.message.lines().next().unwrap_or_default(), 160)
                ));
            }
        }
        Event::ModelLoaded { model } => tell(&format!("model: {} on {}", model.name, model.device)),
        Event::Prompted { .. } if session.exchanges.len() == 1 && mode == Mode::Fix => {
            tell(&format!("suspects:\n{}", suspects(session, 3).trim_end()))
        }
        Event::Judged { candidate, .. } => {
            if let Some(candidate) = session.candidate(*candidate) {
                let ((line, change), function) =
                    (view::change(session, candidate), &session.suspects[candidate.proposal.site.suspect].function);
                let change: String = change.chars().take(60).collect();
                tell(&format!(
                    "{:>5} {:<12} {}:{line}  {change}",
                    format!("#{}", candidate.id),
                    view::status(candidate),
                    function.name
                ));
            }
        }
        Event::Warned { text } => tell(&format!("warning: {text}")),
        Event::Noted { text } => tell(text),
        _ => {}
    }
}

/// A command to suggest. It acts on the current folder's project, which the demo is not.
fn aprt(session: &Session, verb: &str) -> String {
    match dunce::canonicalize(".").is_ok_and(|here| here.starts_with(&session.root)) {
        true => format!("`aprt {verb}`"),
        false => format!("`aprt {verb}` in {}", session.root.display()),
    }
}

/// What stays on the screen once the interface has closed.
pub fn sum_up(session: &Session) -> Result<Exit> {
    match (&session.error, session.accepted) {
        (_, Some(id)) => {
            let mut files: Vec<String> = session.edits(id).into_iter().map(|edit| edit.function.file).collect();
            files.dedup();
            tell(&format!("applied #{id} to {}; {} takes it back", files.join(", "), aprt(session, "undo")));
        }
        (Some(error), _) if session.candidates.is_empty() => return Err(error.clone().into()),
        _ if session.stopped == Some(Stop::Green) => {
            tell(&format!("{}: there is nothing to repair", view::baseline(session).unwrap_or_default()));
            return Ok(Exit::Green);
        }
        _ if session.candidates.is_empty() => {}
        _ => tell(&format!("your files are unchanged; {} reopens this session", aprt(session, "resume"))),
    }
    Ok(Exit::Done)
}
