//! `aprt fix`, `locate` and `explain`: the search with progress on standard error.

use std::io::IsTerminal;

use anyhow::Result;

use super::output::{Exit, Output, print, tell};
use crate::code::cut_middle;
use crate::engine::{Command, Engine, Job, Mode, World};
use crate::error::Refusal;
use crate::repo::diff;
use crate::runtime;
use crate::session::{
    Candidate, CandidateId, Confidence, Event, Session, Stage, Status, Stop, Suspect, SuspectId, Take, TreeId, Way,
};
use crate::view::{self, count, inert};
use crate::wire::{Group, OtherPatches, Rival, SummaryStatus};
use crate::world::FileChange;

/// What the best patch does to the files of a tree.
struct Chosen {
    id: CandidateId,
    changes: Vec<FileChange>,
    tree: Option<TreeId>,
}

/// A patch that has come as far as the whole suite, or has passed before, gets its verdict, time or
/// no time, and every pass its assessment.
fn is_settled(session: &Session) -> bool {
    let is_near = session.pending().any(|patch| patch.retesting || patch.status == Status::Testing(Stage::Suite));
    let is_assessed = session.fixes().all(|pass| pass.assessment.is_some());
    session.stopped.is_some() && is_assessed && (session.best().is_some() || !is_near)
}

/// What the user has allowed.
#[derive(Default)]
pub struct Consent {
    pub apply: bool,
    pub apply_if_strong: bool,
    pub update_tests: bool,
}

pub fn run(job: Job, Consent { apply, apply_if_strong, update_tests }: Consent, output: &Output) -> Result<Exit> {
    let mode = job.mode;
    let (mut engine, mut session) = (Engine::start(job.clone(), World::real(), None)?, Session::default());
    let mut chosen = None;
    let interrupted = runtime::block_on(async {
        let mut interrupted = std::pin::pin!(runtime::interrupted());
        loop {
            let record = tokio::select! { () = &mut interrupted => return Ok(true), Some(record) = engine.events.recv() => record };
            session.apply(&record);
            output.event(&record);
            report(&session, &record.event, &job);
            if session.error.is_some() || session.accepted.is_some() || session.stopped == Some(Stop::Green) {
                return Ok(false);
            }
            if chosen.is_none() && is_settled(&session) {
                let update = || session.offer(Way::TestUpdate).filter(|_| update_tests);
                let Some(best) = session.best().or_else(update) else { return Ok(false) };
                chosen = Some(Chosen {
                    id: best.id,
                    changes: job.changes(&session.whole_patch(best.id), false)?,
                    tree: session.tree.clone(),
                });
                if !(apply || apply_if_strong && best.confidence() == Some(Confidence::Strong)) {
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
    // It may have been tested again on other files, and merged into those.
    if let (Some(chosen), Some(id)) = (chosen.as_mut().filter(|chosen| chosen.tree != session.tree), session.accepted) {
        chosen.changes = job.changes(&session.whole_patch(id), true).unwrap_or(std::mem::take(&mut chosen.changes));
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
    Ok(match (&session.error, session.stopped, chosen) {
        (Some(error), ..) => output.failed(&session, error),
        (_, Some(Stop::Green), _) => {
            tell("no test fails, so there is nothing to repair");
            output.result(&output.summary(&session, SummaryStatus::Green));
            Exit::Green
        }
        (.., Some(chosen)) => found(&session, &chosen, others(&session, &job), output)?,
        _ if mode != Mode::Fix => {
            if !output.is_for_scripts() {
                print(inert(&if mode == Mode::Explain { explanation(&session) } else { ranking(&session) }).as_bytes());
            }
            output.result(&output.summary(&session, SummaryStatus::NotFixed));
            Exit::Done
        }
        _ => not_found(&session, &job, output),
    })
}

/// The diffs that are not the fix. They are for the files as they were before it.
fn others(session: &Session, job: &Job) -> OtherPatches {
    let text = |candidate: &Candidate| {
        let changes = job.changes(&session.whole_patch(candidate.id), session.accepted.is_some()).ok()?;
        String::from_utf8(diff::write(&changes).ok()?).ok()
    };
    let parts = Some(session.parts()).filter(|parts| parts.len() > 1).unwrap_or_default();
    OtherPatches {
        test_patch: session.offer(Way::TestUpdate).and_then(text),
        take_back_patch: session.offer(Way::TakeBack).and_then(text),
        groups: parts
            .into_iter()
            .filter_map(|part| Some(Group { failures: part.fixed().into(), patch: text(part)? }))
            .collect(),
        rivals: (session.distinct().into_iter().skip(1))
            .filter_map(|rival| Some(Rival { candidate: rival.id.number(), patch: text(rival)? }))
            .collect(),
    }
}

fn not_found(session: &Session, job: &Job, output: &Output) -> Exit {
    let (others, resume) = (others(session, job), aprt(session, "resume"));
    match (session.stopped, &others.test_patch) {
        (Some(Stop::Diagnosed), Some(update)) => tell(&format!(
            "the tests pass with this update:\n{update}hint: if you meant your change, `aprt fix --update-tests --apply` writes it; if not, add `--without diagnosis`"
        )),
        (Some(Stop::Diagnosed), None) => {
            tell("the code is not at fault, so there is no patch\nhint: `--without diagnosis` searches it anyway")
        }
        (why, _) => {
            let (why, tested) = (why.map_or("stopped", view::stop), count(session.tested(), "candidate"));
            tell(&format!("no patch passes the tests: {why} after {tested}"));
            if let Some(partial) = session.best_partial() {
                tell(&format!(
                    "#{} {} of {}",
                    partial.id,
                    view::status(partial),
                    count(session.targets().len(), "failing test")
                ));
            }
            if session.recording(Take::FIRST).is_some_and(|recording| !recording.trace.steps.is_empty()) {
                tell(&format!("\n{}\n", view::story(session, 100).join("\n")));
            }
            if let Some(offer) = session.offer(Way::TakeBack) {
                tell(&format!("as a last resort, #{} takes the change back, and passes", offer.id));
            }
            tell(&format!(
                "hint: name the place with --at, give a --hint, raise --time-limit, or go on by hand with {resume}"
            ));
        }
    }
    output.result(&output.summary(session, SummaryStatus::NotFixed).with_others(others));
    Exit::NoPatch
}

fn found(
    session: &Session,
    Chosen { id, changes, .. }: &Chosen,
    others: OtherPatches,
    output: &Output,
) -> Result<Exit> {
    let patch = diff::write(changes)?;
    let candidate = &session.candidates[*id];
    candidate.warnings.iter().for_each(|warning| tell(&format!("warning: {warning}")));
    if let Some(confidence) = candidate.confidence() {
        tell(&format!("the evidence for #{id} is {}:", view::confidence(confidence)));
        view::evidence(candidate).iter().for_each(|(_, line)| tell(&format!("  {line}")));
    }
    if let Some(dilemma) = session.dilemma.as_ref().filter(|_| session.accepted.is_none()) {
        tell(&format!("to tell the patches apart, answer in {}: {}", aprt(session, "resume"), dilemma.question()));
    }
    let next = if session.accepted.is_some() {
        format!("applied; {} takes it back", aprt(session, "undo"))
    } else {
        format!("your files are unchanged; pipe it to `git apply`, or accept it in {}", aprt(session, "resume"))
    };
    tell(&format!("this patch passes the tests ({} tested, {:.1} s); {next}", session.tested(), session.seconds));
    output.result(&output.summary(session, SummaryStatus::Fixed).with_patch(&patch, changes).with_others(others));
    match (output.is_for_scripts(), std::io::stdout().is_terminal()) {
        (true, _) => {}
        (_, true) => print(inert(&String::from_utf8_lossy(&patch).replace("\r\n", "\n")).as_bytes()),
        _ => print(&patch),
    }
    Ok(Exit::Done)
}

fn prose(session: &Session) -> impl Iterator<Item = String> {
    session
        .analyses
        .iter()
        .flat_map(|analysis| view::analysis(session, analysis))
        .map(|line| session.without_secrets(line))
}

fn ranking(session: &Session) -> String {
    let prose: String = prose(session).map(|line| format!("{line}\n")).collect();
    format!("{prose}{}{}", if prose.is_empty() { "" } else { "\n" }, suspects(session, usize::MAX))
}

fn explanation(session: &Session) -> String {
    let columns = crossterm::terminal::size().ok().filter(|_| std::io::stdout().is_terminal());
    let story = view::story(session, columns.map_or(120, |(columns, _)| usize::from(columns).max(60)));
    let suspect = |(rank, id): (usize, SuspectId)| {
        let Suspect { code, reasons, .. } = &session.suspects[id];
        let reason = reasons.0.first().map(ToString::to_string).unwrap_or_default();
        format!("suspect {}: {}:{}  {}  {reason}", rank + 1, code.file, code.line, code.label())
    };
    let suspects = session.ranked_suspects().into_iter().take(3).enumerate().map(suspect);
    let prose = prose(session).take(2).map(|line| format!("the model: {line}"));
    let is_telling = session.diagnosis.as_ref().is_some_and(|diagnosis| !diagnosis.kind.is_general());
    let diagnosis = view::diagnosis(session).filter(|_| is_telling).map(|text| format!("diagnosis: {text}\n"));
    diagnosis
        .into_iter()
        .chain(story)
        .chain([String::new()])
        .chain(suspects)
        .chain(prose)
        .map(|line| line + "\n")
        .collect()
}

fn suspects(session: &Session, most: usize) -> String {
    let line = |(rank, id): (usize, SuspectId)| {
        let suspect @ Suspect { code, score, reasons, .. } = &session.suspects[id];
        let line = suspect.hottest_line.unwrap_or(code.line);
        format!("{:>2}. {score:.2}  {}:{line}  {}  ({reasons})\n", rank + 1, code.file, code.label())
    };
    session.ranked_suspects().into_iter().take(most).enumerate().map(line).collect()
}

fn report(session: &Session, event: &Event, job: &Job) {
    match event {
        Event::Reproduced { baseline } => {
            tell(&view::baseline(session).unwrap_or_default());
            for failure in baseline.targets.iter().take(if job.mode == Mode::Explain { 0 } else { 5 }) {
                tell(&format!(
                    "  {}: {}",
                    failure.id,
                    cut_middle(failure.message.lines().next().unwrap_or_default(), 160)
                ));
            }
        }
        Event::Diagnosed { diagnosis } if job.mode != Mode::Explain && !diagnosis.kind.is_general() => {
            tell(&format!("diagnosis: {}", view::diagnosis(session).unwrap_or_default()))
        }
        Event::ModelLoaded { model } => tell(&format!("model: {} on {}", model.name, model.device)),
        Event::Prompted { .. } if session.exchanges.len() == 1 && job.mode == Mode::Fix => {
            tell(&format!("suspects:\n{}", suspects(session, 3).trim_end()))
        }
        Event::Judged { candidate, .. } => {
            if let Some(candidate) = session.candidate(*candidate) {
                let change = view::change(session, candidate, |name, line| format!("{name}:{line}"));
                let (number, change) = (format!("#{}", candidate.id), change.chars().take(80).collect::<String>());
                tell(&format!("{number:>5} {:<12} {change}", view::status(candidate)));
            }
        }
        // That was said before anything else could go wrong.
        Event::Warned { text } if job.recovery.as_ref() == Some(text) => {}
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
            tell(&format!(
                "applied #{id} to {}; {} takes it back",
                view::files(&session.whole_patch(id)),
                aprt(session, "undo")
            ));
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
