//! A run as a short story: what `aprt explain` prints, and what an export holds.

use textwrap::{Options, WordSeparator, WordSplitter};

use super::text::count;
use crate::code::indent_of;
use crate::session::{PROGRAM, RecordingKey, Session};
use crate::trace::{Recording, Scene, SiteKind, StepId, Words};

const MESSAGE_LINES: usize = 2;
/// Rows on screen for one line of a message, and for the values of a step.
const MESSAGE_ROWS: usize = 3;
const VALUE_ROWS: usize = 2;
const VALUE_LETTERS: usize = 48;
/// Of a run that passed.
const MOST_CALLS: usize = 16;
const OUTPUT_LINES: usize = 4;

/// The call that a step is of, and what the step did for the failure.
pub fn scene(words: &Words, recording: &Recording, step: StepId) -> String {
    let Recording { trace, slice, .. } = recording;
    let routine = trace.routine_of(step);
    let site = trace.site(step);
    let call = trace.steps[step].call;
    let wrong = slice.wrong.as_ref().map(|value| words.value(routine.short_name(), value)).unwrap_or_default();
    let probably = if slice.is_wrong_a_guess { "probably " } else { "" };
    let is_last = slice.carriers.last() == Some(&step) && slice.wrong.is_some();
    let what = match () {
        () if slice.start == Some(step) && slice.is_guess => {
            "is the nearest recorded step, and may not be where it failed".into()
        }
        () if slice.start == Some(step) && (!is_last || trace.error_at(step).is_some()) => "fails here".into(),
        () if routine.test => return words.heading(call),
        () if is_last && (site.kind == SiteKind::Jump || trace.error_at(step) == slice.wrong.as_ref()) => {
            format!("raises {wrong}")
        }
        () if is_last && slice.maker(trace).is_some() => format!("{probably}produces the value {wrong}"),
        () if is_last => format!("reads the value {wrong}, which was set outside the recording"),
        () if slice.carriers.contains(&step) => format!("{probably}passes the value on"),
        () if slice.distance(step).is_none() => {
            return format!("{}, a guess: aprt did not trace the failure to it", words.whole_call(call));
        }
        () if slice.start.is_some_and(|start| trace.callers(start).any(|own| trace.steps[own].call == call)) => {
            "is on the stack".into()
        }
        () => return words.whole_call(call),
    };
    format!("{} {what}", words.heading(call))
}

/// Under a story.
pub(super) const LISTED_SUSPECTS: usize = 3;

/// Breaks only at spaces, so no name is cut.
pub(super) fn wrapped(text: &str, width: usize, first: &str, later: usize) -> Vec<String> {
    let later = " ".repeat(later);
    let options = Options::new(width).initial_indent(first).subsequent_indent(&later).break_words(false);
    let options = options.word_separator(WordSeparator::AsciiSpace).word_splitter(WordSplitter::NoHyphenation);
    textwrap::wrap(text, options).into_iter().map(String::from).collect()
}

/// In about a screenful of `width` columns, with secrets hidden.
pub fn story(session: &Session, width: usize) -> Vec<String> {
    let recording = session.recording(RecordingKey::FIRST);
    let mut page = match (session.targets().first(), recording) {
        (Some(failure), _) => {
            let message = crate::secrets::hide(&failure.message);
            let message = message.lines().map(str::trim).filter(|line| !line.is_empty()).take(MESSAGE_LINES);
            let rows = message
                .flat_map(|line| wrapped(&crate::code::cut_middle(line, MESSAGE_ROWS * width / 2), width, "  ", 4));
            let scenes = recording.into_iter().flat_map(|recording| scenes(session, recording, width));
            [crate::secrets::hide(&format!("{} fails", failure.id))].into_iter().chain(rows).chain(scenes).collect()
        }
        (None, Some(recording)) => calls(session, recording, width),
        (None, None) => Vec::new(),
    };
    let notes = recording.iter().flat_map(|recording| &recording.notes);
    page.extend(notes.flat_map(|note| wrapped(note, width, "note: ", 6)));
    page
}

fn scenes(session: &Session, recording: &Recording, width: usize) -> Vec<String> {
    let trace = &recording.trace;
    let words = recording.public(VALUE_LETTERS);
    let culprit = session.culprit(recording);
    let ranked = Vec::from_iter(session.ranked_suspects().into_iter().take(LISTED_SUSPECTS));
    let story = session.story(recording);
    let mut page = Vec::from_iter((!story.is_empty()).then(String::new));
    for told in &story {
        let rank = session.suspect_at(recording, told.step).and_then(|id| ranked.iter().position(|&own| own == id));
        let rank = rank.map(|rank| format!("  (suspect\u{a0}{})", rank + 1)).unwrap_or_default();
        let place = format!("{}:{}", trace.routine_of(told.step).file, trace.line(told.step));
        let heading = format!("{place}  {}{rank}", scene(&words, recording, told.step));
        page.extend(wrapped(&heading, width, "", 10).into_iter().map(|row| row.replace('\u{a0}', " ")));
        page.extend(listing(&words, told, culprit, width));
    }
    let call = culprit.filter(|_| !story.is_empty()).map(|culprit| trace.steps[culprit].call);
    if let Some((theirs, parting)) = call.and_then(|call| session.parting(recording, call)) {
        let text = words.parting(&theirs.public(VALUE_LETTERS / 2), &parting);
        page.extend(wrapped(&text, width, "", 4));
    }
    page
}

/// A scene's lines in the order of the file, each with its values beside it or below it.
fn listing(words: &Words, scene: &Scene, culprit: Option<StepId>, width: usize) -> Vec<String> {
    const GUTTER: usize = 8;
    let trace = words.trace;
    let mut steps = scene.steps.clone();
    steps.sort_by_key(|&step| trace.line(step));
    let indent =
        |step: StepId| indent_of(&trace.map.line(&trace.routine_of(step).file, trace.line(step)).replace('\t', "  "));
    let margin = steps.iter().map(|&step| indent(step)).min().unwrap_or(0);
    let code = |step: StepId| {
        let mark = if Some(step) == culprit { '>' } else { ' ' };
        let indent = (indent(step) - margin).min(width / 4);
        wrapped(
            &words.code(step),
            width,
            &format!("{mark} {:>4}  {:indent$}", trace.line(step), ""),
            GUTTER + indent + 4,
        )
    };
    let letters = |rows: &[String]| rows.last().map_or(0, |row| row.chars().count());
    let column = steps.iter().map(|&step| letters(&code(step))).filter(|&end| end <= width / 2).max().unwrap_or(0);
    let rows = |&step: &StepId| {
        let mut rows = code(step);
        let values = values(words, step, VALUE_ROWS * width.saturating_sub(2 * GUTTER));
        let column = column.max(letters(&rows));
        match rows.last_mut().filter(|_| column + 3 + values.chars().count() <= width) {
            _ if values.is_empty() => {}
            Some(last) => *last = format!("{last:column$}   {values}"),
            None => rows.extend(wrapped(&values, width, &format!("{:1$}: ", "", GUTTER + 4), GUTTER + 6)),
        }
        rows
    };
    steps.iter().flat_map(rows).collect()
}

/// What came of a step and then its variables, for as long as there is room.
fn values(words: &Words, step: StepId, room: usize) -> String {
    let trace = words.trace;
    // No variable holds what these calls return.
    let has_calls = trace.routine_of(step).test || trace.site(step).kind == SiteKind::If;
    let calls = trace.steps[step].calls.iter().rev().take(2).rev().filter(|_| has_calls);
    let turns = trace.turns(step);
    let turn = turns.iter().position(|&turn| turn == step).filter(|_| turns.len() > 1);
    let outcome = words.outcome(step).filter(|_| !trace.routine_of(step).test);
    let parts = outcome.into_iter().chain(calls.map(|&call| words.call(call))).chain(words.variables(step));
    let fitting = parts.scan(0, |used, part| {
        let is_first = *used == 0;
        *used += part.chars().count() + 2;
        (is_first || *used <= room).then_some(part)
    });
    Vec::from_iter(fitting.chain(turn.map(|turn| format!("(iteration {} of {})", turn + 1, turns.len())))).join("  ")
}

/// Of a run that passed: what it printed last, and its outermost calls.
fn calls(session: &Session, recording: &Recording, width: usize) -> Vec<String> {
    let trace = &recording.trace;
    let words = recording.public(VALUE_LETTERS);
    let log = session.baseline.iter().filter(|own| own.runner == "command").map(|own| crate::secrets::hide(&own.log));
    let log = String::from_iter(log);
    let output = Vec::from_iter(log.trim_end().lines().rev().take(OUTPUT_LINES).map(|line| format!("  {line}")));
    let ends = if trace.test == PROGRAM { "exits with 0" } else { "passes" };
    let mut page =
        vec![format!("{} {ends}{}", trace.test, if output.is_empty() { "" } else { ", and its output ends with" })];
    page.extend(output.into_iter().rev().map(|line| crate::code::cut_middle(&line, width)));
    page.push(String::new());
    let mut shown = Vec::from_iter(trace.calls.keys());
    shown.sort_by_key(|&call| trace.calls[call].depth);
    shown.truncate(MOST_CALLS);
    shown.sort();
    let top = shown.iter().map(|&call| trace.calls[call].depth).min().unwrap_or(0);
    for &call in &shown {
        let routine = trace.routine(call);
        let indent = 2 * (trace.calls[call].depth - top);
        let text = format!("{}  {}:{}", words.whole_call(call), routine.file, routine.lines.start);
        page.extend(wrapped(&text, width, &" ".repeat(indent), indent + 4));
    }
    let more = trace.calls.len() - shown.len();
    page.extend((more > 0).then(|| format!("({} not shown)", count(more, "call"))));
    page
}
