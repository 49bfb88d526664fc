//! The failing run as a short story: what `aprt explain` prints, and what an export holds.

use super::text::count;
use crate::code::indent_of;
use crate::session::{RecordingKey, Session};
use crate::trace::{Recording, Scene, StepId, Words, shorten};

const SCENES: usize = 4;
const LISTED_LINES: usize = 8;
const MESSAGE_LINES: usize = 2;
const VALUE_LETTERS: usize = 40;

/// Where a scene is, and what happened there.
pub fn scene(words: &Words, recording: &Recording, Scene { step, skipped }: Scene) -> String {
    let trace = &recording.trace;
    let slice = &recording.slice;
    let routine = trace.routine_of(step);
    let call = trace.steps[step].call;
    let who = if routine.test { routine.short_name().into() } else { words.signature(call) };
    let what = match &slice.wrong {
        _ if slice.start == Some(step) && slice.is_guess => " is the last to be recorded".into(),
        _ if slice.start == Some(step) => " fails here".into(),
        _ if routine.test => String::new(),
        Some(value) if slice.carriers.last() == Some(&step) => {
            format!(" makes the {}", words.value(routine.short_name(), value))
        }
        _ if slice.carriers.contains(&step) => " passes it on".into(),
        _ => String::new(),
    };
    let gap = if skipped > 0 { format!(" ({} before)", count(skipped, "step")) } else { String::new() };
    format!("{who}{what}{gap}")
}

/// In about a screenful of `width` columns, with secrets hidden.
pub fn story(session: &Session, width: usize) -> Vec<String> {
    let Some(failure) = session.targets().first() else { return Vec::new() };
    let message = failure.message.lines().filter(|line| !line.trim().is_empty()).take(MESSAGE_LINES);
    let mut page = vec![format!("{} fails", failure.id)];
    page.extend(message.map(|line| format!("  {}", line.trim())));
    page.iter_mut().for_each(|line| *line = crate::secrets::hide(line));
    if let Some(recording) = session.recording(RecordingKey::FIRST) {
        let trace = &recording.trace;
        let words = recording.public(VALUE_LETTERS);
        let scenes = session.story(recording, SCENES);
        let culprit = session.culprit(recording);
        page.extend((!scenes.is_empty()).then(String::new));
        for &told in &scenes {
            let step = told.step;
            page.push(format!(
                "{}:{}  {}",
                trace.routine_of(step).file,
                trace.line(step),
                scene(&words, recording, told)
            ));
            let values = if trace.routine_of(step).test { words.inputs(step) } else { words.beside(step) };
            page.push(format!("    {}   {values}", shorten(&words.code(step), width / 2)));
        }
        page.extend(culprit.into_iter().flat_map(|culprit| listing(session, recording, culprit, width)));
        page.extend(recording.notes.iter().map(|note| format!("note: {note}")));
    }
    page.iter().map(|line| cut(line.trim_end(), width)).collect()
}

fn cut(line: &str, width: usize) -> String {
    match line.char_indices().nth(width.saturating_sub(1)) {
        Some((at, _)) if line[at..].chars().count() > 1 => format!("{}…", &line[..at]),
        _ => line.into(),
    }
}

/// The call in which it went wrong: the lines that matter most, each as it last ran.
fn listing(session: &Session, recording: &Recording, culprit: StepId, width: usize) -> Vec<String> {
    let Recording { trace, slice, .. } = recording;
    let words = recording.public(VALUE_LETTERS);
    let call = trace.steps[culprit].call;
    let routine = trace.routine_of(culprit);
    let mut steps: Vec<StepId> = trace.as_of(culprit).into_values().collect();
    steps.sort_by_key(|&step| (step != culprit, slice.distance(step).unwrap_or(u32::MAX)));
    steps.truncate(LISTED_LINES);
    steps.sort_by_key(|&step| trace.line(step));
    let source = |step: StepId| trace.map.line(&routine.file, trace.line(step)).replace('\t', "  ");
    let margin = steps.iter().map(|&step| indent_of(&source(step))).min().unwrap_or(0);
    let code = |step: StepId| {
        shorten(&format!("{:1$}{2}", "", indent_of(&source(step)) - margin, words.code(step)), width / 2)
    };
    let column = steps.iter().map(|&step| code(step).chars().count()).max().unwrap_or(0);
    let row = |&step: &StepId| {
        let turns = trace.turns(step).len();
        let times = if turns > 1 { format!("  (×{turns})") } else { String::new() };
        format!(
            "{} {:>4}  {:column$}   {}{times}",
            if step == culprit { '>' } else { ' ' },
            trace.line(step),
            code(step),
            words.beside(step)
        )
    };
    let passing = session
        .parting(recording, call)
        .map(|(theirs, parting)| format!("passing: {}", words.parting(&theirs.public(VALUE_LETTERS / 2), &parting)));
    [String::new(), format!("{}  {}", routine.file, words.call(call))]
        .into_iter()
        .chain(steps.iter().map(row))
        .chain(passing)
        .collect()
}
