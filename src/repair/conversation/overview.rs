//! What the model is shown: the failure, what the program did and the best suspects, and then what it asks for.

use crate::code::{Change, Definition, File, Language, Region, cut_middle, line_start};
use crate::prompts::{FailureText, Listing, Overview};
use crate::secrets;
use crate::session::{CandidateId, Excerpt, Failure, Kind, Mark, RecordingKey, Session, SuspectId, Way};
use crate::view;
use crate::world::Repository;

const MOST_FAILURES: usize = 3;
const MOST_SUSPECTS: usize = 8;
/// Failures and suspects that are only named.
const MOST_NAMED: usize = 20;
/// Definitions of one name that are shown when it is asked for.
const MOST_NAMESAKES: usize = 3;
const STORY_COLUMNS: usize = 200;
const VALUE_LETTERS: usize = 80;

/// In about `room` bytes, of which the code has three quarters or more.
pub fn overview(session: &Session, room: usize) -> Overview {
    let (shown, others) = session.targets().split_at(session.targets().len().min(MOST_FAILURES));
    let mut failures: Vec<FailureText> = Vec::new();
    for (index, failure) in shown.iter().enumerate() {
        // The cases of one test have the same code.
        let is_known = shown[..index].iter().any(|earlier| earlier.source == failure.source);
        let own = if index == 0 { room / 8 } else { room / 32 };
        let tests = failure.source.iter().chain(failure.helpers.iter().take(if index == 0 { 2 } else { 0 }));
        let code = tests.filter(|_| !is_known).map(|test| around_the_failure(test, failure, own)).collect();
        failures.push(FailureText { name: failure.id.clone(), error: error(failure, own / 2), code });
    }
    let mut overview = Overview {
        failures,
        more_failures: others.iter().take(MOST_NAMED).map(|failure| failure.id.clone()).collect(),
        diagnosis: session.diagnosis.iter().filter(|own| !own.kind.is_general()).map(|own| own.text.clone()).collect(),
        story: story(session, room / 5),
        is_confined: session.is_confined(),
        take_back: take_back(session, room / 8),
        ..Overview::default()
    };
    let mut left = room * 3 / 4;
    for id in session.ranked_suspects().into_iter().filter(|&id| session.suspects[id].mark != Mark::Dismissed) {
        let mut listing = suspect(session, id, room / 2);
        if overview.code.iter().any(|other| other.context == listing.context) {
            listing.context.clear();
        }
        let size = listing.text.len() + listing.context.len() + listing.committed.len();
        if overview.code.is_empty() || size <= left && overview.code.len() < MOST_SUSPECTS {
            left = left.saturating_sub(size);
            overview.code.push(listing);
        } else if overview.more_code.len() < MOST_NAMED {
            let name = format!("{} in {}", session.suspects[id].code.label(), listing.file);
            overview.more_code.extend((!overview.more_code.contains(&name)).then_some(name));
        }
    }
    overview
}

/// With the place where it was raised, which the message alone does not have.
pub fn error(failure: &Failure, room: usize) -> String {
    let places =
        Vec::from_iter(failure.frames.iter().rev().take(4).map(|at| format!("  at {}:{}\n", at.file, at.line)));
    let is_terse = failure.frames.is_empty() && failure.report.len() > failure.message.len();
    let text = if is_terse { format!("{}\n{}", failure.message, failure.report) } else { failure.message.clone() };
    format!("{}\n{}", cut_middle(text.trim(), room), places.concat()).trim_end().into()
}

/// What a guilty commit replaced. For uncommitted work, each suspect has that beside it.
fn take_back(session: &Session, room: usize) -> String {
    let is_committed = session.diagnosis.as_ref().is_some_and(|diagnosis| diagnosis.kind == Kind::Regression);
    let offer = session.candidates.iter().rfind(|own| own.origin.way == Way::TakeBack && is_committed);
    let diff = offer.map(|offer| diff(session, offer.id)).unwrap_or_default();
    // What marks a secret may be cut off.
    secrets::learn_from(&diff);
    cut_middle(&diff, room)
}

fn story(session: &Session, room: usize) -> String {
    let lines = view::story(session, STORY_COLUMNS);
    // Its first paragraph is the failure again.
    let told = lines.iter().skip_while(|line| !line.is_empty());
    cut_middle(Vec::from_iter(told.map(String::as_str)).join("\n").trim(), room)
}

pub fn suspect(session: &Session, id: SuspectId, room: usize) -> Listing {
    let suspect = &session.suspects[id];
    let call = session.recording(RecordingKey::FIRST).and_then(|recording| {
        let call = recording.trace.steps[session.focus(recording, id)?].call;
        Some(recording.public(VALUE_LETTERS).call(call))
    });
    Listing {
        context: suspect.context.trim_end().into(),
        call: call.unwrap_or_default(),
        committed: suspect.committed.iter().filter(|old| old.len() < room / 4).map(|old| old.trim_end()).collect(),
        ..window(&suspect.code, suspect.hottest_line.unwrap_or(suspect.code.line), room)
    }
}

fn around_the_failure(test: &Excerpt, failure: &Failure, room: usize) -> Listing {
    let code = Region { file: test.file.clone(), line: test.line, text: test.text.clone(), test: true, function: None };
    window(&code, failure.failing_line().filter(|line| code.lines().contains(line)).unwrap_or(test.line), room)
}

/// All of some code if there is room, and else the whole lines around one, most of them before it.
pub fn window(code: &Region, line: u32, room: usize) -> Listing {
    let text = &code.text;
    // What marks a secret may be cut off.
    secrets::learn_from(text);
    let at = line_start(text, line.saturating_sub(code.line) + 1).unwrap_or(0);
    let from = text.floor_char_boundary(at.saturating_sub(room * 2 / 3).min(text.len().saturating_sub(room)));
    let start = text[..from].rfind('\n').map_or(0, |end| end + 1);
    let to = text.floor_char_boundary(from + room);
    let end = text[..to].rfind('\n').filter(|&end| to < text.len() && end > start).unwrap_or(to);
    let rest = if text[end..].trim().is_empty() { "" } else { "\n…" };
    Listing {
        file: code.file.clone(),
        line: code.line + text[..start].matches('\n').count() as u32,
        text: format!("{}{rest}", text[start..end].trim_end()),
        ..Listing::default()
    }
}

/// A file, `path:line`, or the definitions of a name, which may come with its class or its file. Git ignores none of them.
pub fn look_up(session: &Session, repository: &dyn Repository, wanted: &str, room: usize) -> Vec<Listing> {
    let mut paths = repository.paths();
    let parts = Vec::from_iter(wanted.split([':', ' ']).filter(|part| !part.is_empty() && *part != "in"));
    let is_path = |path: &String, part: &str| path == part || path.ends_with(&format!("/{part}"));
    let (files, names): (Vec<&str>, Vec<&str>) =
        parts.iter().partition(|part| paths.iter().any(|path| is_path(path, part)));
    paths.retain(|path| files.iter().all(|part| is_path(path, part)));
    // The files of the failure first.
    paths.sort_by_key(|path| !session.suspects.iter().any(|suspect| suspect.code.file == *path));
    let name = names.join(".");
    let line = name.split('-').next().and_then(|number| number.parse().ok());
    if !files.is_empty() && (name.is_empty() || line.is_some()) {
        let whole = |path: &String| {
            let code =
                Region { file: path.clone(), line: 1, text: repository.text(path)?, test: false, function: None };
            Some(window(&code, line.unwrap_or(1), room))
        };
        return paths.iter().find_map(whole).into_iter().collect();
    }
    let short = name.rsplit('.').next().unwrap_or_default();
    let sources = paths.iter().filter(|path| Language::of(path).is_some() && !short.is_empty());
    let sources =
        sources.filter_map(|path| File::new(path, repository.text(path).filter(|text| text.contains(short))?));
    let mut found = Vec::from_iter(sources.flat_map(|file| definitions(&file, short)).take(10 * MOST_NAMESAKES));
    let is_exact = |code: &Region| name.contains('.') && code.label().contains('.') && name.ends_with(code.label());
    if found.iter().any(is_exact) {
        found.retain(is_exact);
    }
    found.truncate(MOST_NAMESAKES);
    found.iter().map(|code| window(code, code.line, room / found.len())).collect()
}

fn definitions(file: &File, name: &str) -> Vec<Region> {
    let code = |own: &Definition| match file.function_at(file.line_of(own.at)).filter(|it| it.short_name() == name) {
        Some(function) => function.region(),
        None => {
            let line = file.line_of(own.range.start);
            let text = file.text[file.start_of(line)..own.range.end].into();
            Region { file: file.path.clone(), line, text, test: false, function: None }
        }
    };
    file.definitions().filter(|own| own.name == name).map(code).collect()
}

pub fn diff(session: &Session, id: CandidateId) -> String {
    let change = |change: &Change| match change.edit() {
        Some(edit) => {
            let diff = similar::TextDiff::from_lines(&edit.region.text, &edit.text);
            format!("{}\n{}", edit.region.file, diff.unified_diff().context_radius(1))
        }
        None => format!("{}\n", view::heading(change)),
    };
    String::from_iter(session.patch(id).changes.iter().map(change)).trim_end().into()
}
