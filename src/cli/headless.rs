//! `aprt fix`, `locate` and `explain`: the search with progress on standard error.

use std::collections::HashSet;
use std::io::IsTerminal;
use std::path::PathBuf;

use anyhow::Result;

use super::args::Saves;
use super::output::{Exit, Output, print, print_exact, tell};
use super::story::{Waiting, explanation};
use super::{files, quickfix};
use crate::code::cut_middle;
use crate::engine::{Command, Engine, Job, Mode, ModelRequest, World};
use crate::error::{Refusal, refuse};
use crate::repo::diff;
use crate::runtime;
use crate::session::{
    Candidate, CandidateId, Confidence, Event, ModelInfo, Record, RecordingKey, Session, Stage, Stop, TreeId, Way,
};
use crate::view::{self, count, inert};
use crate::wire::{Group, OtherPatches, Refuted, Rival, SummaryStatus};
use crate::world::FileChange;

/// What the best patch does to the files of a tree.
struct Chosen {
    id: CandidateId,
    changes: Vec<FileChange>,
    tree: Option<TreeId>,
}

/// What the user wants done with the result.
#[derive(Default)]
pub struct Delivery {
    pub apply: bool,
    pub apply_if_strong: bool,
    pub update_tests: bool,
    pub quickfix: bool,
    /// A question about the run, for the model.
    pub ask: Option<String>,
    pub saves: Saves,
    pub export: Option<PathBuf>,
}

pub fn run(job: Job, delivery: &Delivery, output: &Output) -> Result<Exit> {
    let mode = job.mode;
    if delivery.ask.is_some() && job.model.is_none() {
        return Err(refuse("--ask needs a model", "leave out --no-model"));
    }
    let &Delivery { apply, apply_if_strong, update_tests, .. } = delivery;
    let wants_preview = mode != Mode::Locate && !output.is_for_scripts() && !delivery.quickfix;
    let mut engine = Engine::start(Job { wants_preview, ..job.clone() }, World::real(), None)?;
    let mut waiting = Waiting::new(mode == Mode::Explain);
    let mut session = Session::default();
    let mut chosen = None;
    let mut records = Vec::new();
    let mut diagnoses = HashSet::new();
    // The user has agreed to go on, and the engine has yet to.
    let mut is_going_on = false;
    let mut unasked = delivery.ask.clone();
    let interrupted = runtime::block_on(async {
        let mut interrupted = std::pin::pin!(runtime::interrupted());
        loop {
            let record = tokio::select! { () = &mut interrupted => return Ok(true), Some(record) = engine.events.recv() => record };
            session.apply(&record);
            output.event(&record);
            waiting.show(&session, &record.event);
            // The whole suite may bear out what a preview has found.
            if !matches!(&record.event, Event::Diagnosed { diagnosis } if !diagnoses.insert(diagnosis.text.clone())) {
                report(&session, &record.event, &job);
            }
            let is_asked = matches!(record.event, Event::Stopped { why: Stop::NeedsConsent });
            records.extend(delivery.export.is_some().then_some(record));
            if let Some(question) = unasked.take_if(|_| session.stopped == Some(Stop::Green) || session.is_settled()) {
                engine.send(Command::ModelRequest(ModelRequest::Explain(question)));
            }
            if delivery.ask.is_some()
                && session.error.is_none()
                && session.explanations.iter().all(|own| own.question.is_none())
            {
                continue;
            }
            if session.error.is_some() || session.accepted.is_some() || session.stopped == Some(Stop::Green) {
                return Ok(false);
            }
            if is_asked && agrees(&session) {
                engine.send(Command::AllowOutside);
                is_going_on = true;
            }
            is_going_on &= session.stopped.is_some();
            let update = || session.offer(Way::TestUpdate).filter(|_| update_tests);
            if chosen.is_none() && (session.is_settled() || update().is_some()) && !is_going_on {
                let Some(best) = update().or(session.best()) else { return Ok(false) };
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
        records.push(record.clone());
    }
    // It may have been tested again on other files, and merged into those.
    if let (Some(chosen), Some(id)) = (chosen.as_mut().filter(|chosen| chosen.tree != session.tree), session.accepted) {
        chosen.changes = job.changes(&session.whole_patch(id), true).unwrap_or(std::mem::take(&mut chosen.changes));
    }

    if let Err(error) = save(delivery, &session, chosen.as_ref().filter(|_| session.error.is_none()), &records) {
        let Refusal { cause, hint } = Refusal::from(&error);
        let hint = format!("{hint}; {} reopens the session", aprt(&session, "resume"));
        session.error.get_or_insert(Refusal { cause, hint });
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
            match session.recording(RecordingKey::FIRST) {
                Some(_) if output.is_for_scripts() || delivery.quickfix => {}
                Some(_) => print(&explanation(&session)),
                None => tell("no test fails, so there is nothing to repair"),
            }
            output.result(&output.summary(&session, SummaryStatus::Green));
            Exit::Green
        }
        (.., Some(chosen)) => found(&session, &chosen, others(&session, &job), output)?,
        _ if mode != Mode::Fix => {
            if !output.is_for_scripts() {
                print(
                    &waiting
                        .beyond_the_preview(&session)
                        .unwrap_or_else(|| findings(&session, &job, delivery.quickfix)),
                );
            }
            output.result(&output.summary(&session, SummaryStatus::NotFixed));
            Exit::Done
        }
        _ => not_found(&session, &job, output),
    })
}

/// Asks whether patches may meet the tests that cannot be isolated, if anyone is there to answer.
fn agrees(session: &Session) -> bool {
    let has_terminal = std::io::stdin().is_terminal() && std::io::stderr().is_terminal();
    let Some(outside) = session.outside.as_ref().filter(|_| has_terminal) else { return false };
    tell(&format!("{} [y/N]", outside.question()));
    let mut answer = String::new();
    std::io::stdin().read_line(&mut answer).is_ok() && ["y", "yes"].contains(&&*answer.trim().to_lowercase())
}

fn save(delivery: &Delivery, session: &Session, chosen: Option<&Chosen>, records: &[Record]) -> Result<()> {
    let patch = chosen.map(|chosen| diff::write(&chosen.changes)).transpose()?.unwrap_or_default();
    let report = || match chosen {
        Some(chosen) => {
            view::report::of_a_patch(session, &session.candidates[chosen.id], &String::from_utf8_lossy(&patch))
        }
        None => view::report::of_no_patch(session),
    };
    files::write(delivery.saves.report.as_deref(), || Ok(report().into()))?;
    files::write(delivery.saves.save_patch.as_deref(), || Ok(patch))?;
    files::export(delivery.export.as_deref(), session, records)
}

/// The diffs that are not the fix. They are for the files as they were before it.
fn others(session: &Session, job: &Job) -> OtherPatches {
    let text = |candidate: &Candidate| {
        String::from_utf8(job.diff(&session.whole_patch(candidate.id), session.accepted.is_some()).ok()?).ok()
    };
    let parts = Some(session.parts()).filter(|parts| parts.len() > 1).unwrap_or_default();
    OtherPatches {
        test_patch: session.offer(Way::TestUpdate).and_then(text),
        take_back_patch: session.offer(Way::TakeBack).and_then(text),
        unverified_patch: session.unverified().filter(|_| session.best().is_none()).and_then(text),
        groups: parts
            .into_iter()
            .filter_map(|part| Some(Group { failures: part.fixed().into(), patch: text(part)? }))
            .collect(),
        rivals: (session.distinct().into_iter().skip(1))
            .filter_map(|rival| Some(Rival { candidate: rival.id.number(), patch: text(rival)? }))
            .collect(),
        refuted: (session.refuted())
            .filter_map(|own| {
                Some(Refuted { candidate: own.id.number(), patch: text(own)?, reason: view::reason(own) })
            })
            .collect(),
    }
}

fn not_found(session: &Session, job: &Job, output: &Output) -> Exit {
    let others = others(session, job);
    let resume = aprt(session, "resume");
    match (session.stopped, &others.test_patch) {
        (Some(Stop::NeedsConsent), _) => {
            match session.unverified().and_then(view::unmet) {
                Some(unmet) => tell(&format!("{}{unmet}", others.unverified_patch.as_deref().unwrap_or_default())),
                None => {
                    tell(&format!("no patch was tested: {}", session.outside.clone().unwrap_or_default().describe()))
                }
            }
            tell(&format!("hint: {}", view::ALLOW_OUTSIDE));
        }
        (Some(Stop::Diagnosed), Some(update)) => tell(&format!(
            "the tests pass with this update:\n{update}hint: if you meant your change, `aprt fix --update-tests --apply` writes it; if not, `--without diagnosis` searches for a fix in the code"
        )),
        (Some(Stop::Diagnosed), None) => {
            tell("the code is not at fault, so there is no patch\nhint: `--without diagnosis` searches for one anyway")
        }
        (why, _) => {
            let why = why.map_or("stopped", view::stop);
            let tested = count(session.tested(), "candidate");
            let tokens = view::tokens(session).map(|tokens| format!(" and {tokens}")).unwrap_or_default();
            let result = if others.refuted.is_empty() {
                "no patch passes the tests"
            } else {
                "only wrong patches pass the tests"
            };
            tell(&format!("{result}: {why} after {tested}{tokens}"));
            if session.model.as_ref().is_some_and(ModelInfo::is_small) {
                tell(view::SMALL_MODEL);
            }
            if let Some(partial) = session.best_partial() {
                tell(&format!(
                    "#{} {} of {}",
                    partial.id,
                    view::status(partial),
                    count(session.targets().len(), "failing test")
                ));
            }
            if session.recording(RecordingKey::FIRST).is_some_and(|recording| !recording.trace.steps.is_empty()) {
                tell(&format!("\n{}\n", view::story(session, 100).join("\n")));
            }
            if let Some(offer) = session.offer(Way::TakeBack) {
                tell(&format!("as a last resort, #{} reverts the change, and passes the tests", offer.id));
            }
            tell(&format!(
                "hint: name the place with --at, give a --hint, raise --time-limit, or continue interactively with {resume}"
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
    view::cause(session, candidate).into_iter().for_each(|cause| tell(&cause));
    candidate.warnings.iter().for_each(|warning| tell(&format!("warning: {warning}")));
    if let Some(confidence) = candidate.confidence() {
        tell(&format!("the evidence for #{id} is {}:", view::confidence(confidence)));
        view::evidence(candidate).iter().for_each(|(_, line)| tell(&format!("  {line}")));
    }
    if let Some(dilemma) = session.dilemma.as_ref().filter(|_| session.accepted.is_none()) {
        tell(&format!(
            "to choose between the passing patches, answer this in {}: {}",
            aprt(session, "resume"),
            dilemma.question()
        ));
    }
    let next = if session.accepted.is_some() {
        format!("applied; {} undoes it", aprt(session, "undo"))
    } else {
        format!("your files are unchanged; pipe it to `git apply`, or accept it in {}", aprt(session, "resume"))
    };
    let tokens = view::tokens(session).map(|tokens| format!(", {tokens}")).unwrap_or_default();
    tell(&format!(
        "this patch passes the tests ({} tested, {:.1} s{tokens}); {next}",
        session.tested(),
        session.seconds
    ));
    output.result(&output.summary(session, SummaryStatus::Fixed).with_patch(&patch, changes).with_others(others));
    match (output.is_for_scripts(), std::io::stdout().is_terminal()) {
        (true, _) => {}
        (_, true) => print_exact(inert(&String::from_utf8_lossy(&patch).replace("\r\n", "\n")).as_bytes()),
        _ => print_exact(&patch),
    }
    Ok(Exit::Done)
}

fn findings(session: &Session, job: &Job, for_an_editor: bool) -> String {
    match (job.mode, for_an_editor) {
        (Mode::Explain, true) => quickfix::lines(&job.project, view::places::of_the_story(session)),
        (_, true) => quickfix::lines(&job.project, view::places::of_the_suspects(session)),
        (Mode::Explain, _) => explanation(session),
        _ => view::ranking(session),
    }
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
            tell(&format!("suspects:\n{}", Vec::from_iter(view::suspects(session).take(3)).join("\n")))
        }
        Event::Testing { stage, .. } if *stage != Some(Stage::Suite) || !session.is_preview() => {}
        Event::Judged { candidate, .. } | Event::Testing { candidate, .. } => {
            if let Some(candidate) = session.candidate(*candidate) {
                let change = view::change(session, candidate, |name, line| format!("{name}:{line}"));
                let number = format!("#{}", candidate.id);
                let change = change.chars().take(80).collect::<String>();
                tell(&format!("{number:>5} {:<14} {change}", view::status(candidate)));
                if candidate.verdict().is_none() {
                    tell(&format!("{number} passes the failing tests, and is waiting for the whole suite"));
                }
            }
        }
        Event::Assessed { candidate, .. } => {
            let refuted = session.candidate(*candidate).filter(|own| own.is_refuted());
            refuted.into_iter().for_each(|own| tell(&view::refutation(session, own)));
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
                "applied #{id} to {}; {} undoes it",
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
