//! Pane 5: one call of the recorded run, with the values beside its lines.

use ratatui::layout::{Constraint, Layout};
use ratatui::text::Line;

use super::canvas::Canvas;
use crate::code::indent_of;
use crate::session::RecordingKey;
use crate::trace::{CallId, Recording, StepId};
use crate::tui::app::App;
use crate::tui::cursor::Cursor;
use crate::tui::keymap::Action;
use crate::tui::listing::code_line;
use crate::tui::look::Look;
use crate::tui::replay::{Entry, entries};
use crate::tui::text::{annotated, fit, plain, span, wrap};

/// Letters for a value beside its line. The tree below has all of it.
const BESIDE: usize = 44;

pub fn draw(canvas: &mut Canvas, app: &mut App) {
    let (Some(recording), Some(cursor)) = (app.stepped(), &app.replay.cursor) else {
        canvas.border("5 Run", "");
        let notes = app.session.recording(app.stepped_key()).map(|recording| recording.notes.join("; "));
        return canvas.placeholder(&notes.unwrap_or_else(|| match app.session.recording(RecordingKey::FIRST) {
            None if app.session.baseline.is_some() => "The run is not recorded.".into(),
            _ if app.is_read_only => "This run was not recorded before the session was exported.".into(),
            _ if app.failure >= app.session.targets().len() && app.failure > 0 => {
                "This failure is ignored, so it is not recorded.".into()
            }
            _ => "Recording the failing test…".into(),
        }));
    };
    let trace = &recording.trace;
    let words = recording.on_screen(BESIDE);
    let step = &trace.steps[cursor.step];
    let call = trace.steps[cursor.step].call;
    let below = details(canvas, app, recording, cursor);
    let height = (below.len() as u16 + 2).min(canvas.area.height * 2 / 5).max(3);
    let [code, values] = Layout::vertical([Constraint::Fill(1), Constraint::Length(height)]).areas(canvas.area);

    canvas.area = code;
    let namesakes: Vec<CallId> = trace.counterparts(trace, call).collect();
    let nth = 1 + namesakes.iter().take_while(|&&other| other != call).count();
    let of_calls = match namesakes.len() {
        ..=1 => " in this call".into(),
        all => format!(" in call {nth} of {all} to this function"),
    };
    let place = format!("step {} of {}{of_calls}", step.nth + 1, trace.calls[call].steps.len());
    let with = app.replay.patched.map(|id| format!("with #{id}, ")).unwrap_or_default();
    canvas.border("5 Run", &format!("{with}{place}  {}", trace.routine(call).file));
    let callers: Vec<&str> =
        trace.callers(cursor.step).take(8).map(|caller| trace.routine_of(caller).short_title()).collect();
    let heading = Line::from_iter([
        span(format!(" {}", words.whole_call(call)), canvas.look.theme.get("ui.title")),
        canvas.faint(if callers.is_empty() {
            String::new()
        } else {
            format!("  called from {}", callers.join(", from "))
        }),
    ]);
    let (rows, selected) = listing(canvas.look, recording, cursor.step, Some(cursor), canvas.width());
    let mut heading = wrap(heading, canvas.width(), 3);
    heading.truncate(2);
    let room = canvas.height().saturating_sub(heading.len());
    let top = selected.saturating_sub(room * 2 / 3).min(rows.len().saturating_sub(room));
    canvas.text(heading.into_iter().chain(rows.into_iter().skip(top)));

    canvas.area = values;
    let turns = trace.turns(cursor.step);
    let turn = turns.iter().position(|&turn| turn == cursor.step).filter(|_| turns.len() > 1);
    let turn = turn.map(|turn| format!(", iteration {} of {}", turn + 1, turns.len())).unwrap_or_default();
    let line = cursor
        .unrun
        .map_or(format!("{}{turn}", trace.line(cursor.step)), |site| trace.map.sites[site].lines.start.to_string());
    canvas.border("Values", &format!("on line {line}"));
    let selected =
        below.iter().position(|line| line.spans.first().is_some_and(|mark| mark.content == "▸")).unwrap_or(0);
    let top = (selected + 2).saturating_sub(canvas.height()).min(selected);
    canvas.text(below.into_iter().skip(top));
}

/// A call's code as of one step, and the row of the cursor or else of that step. Blank lines and
/// long docs are left out.
pub fn listing(
    look: &Look,
    recording: &Recording,
    step: StepId,
    cursor: Option<&Cursor>,
    width: usize,
) -> (Vec<Line<'static>>, usize) {
    let trace = &recording.trace;
    let words = recording.on_screen(BESIDE);
    let theme = &look.theme;
    let routine = trace.routine_of(step);
    let ran = trace.as_of(step);
    let text = trace.map.files.get(&routine.file).map_or("", String::as_str);
    let lines: Vec<(u32, &str)> =
        (1..).zip(text.lines()).filter(|(number, _)| routine.lines.contains(number)).collect();
    look.highlighter.request(&routine.file, &lines.iter().flat_map(|(_, line)| [*line, "\n"]).collect::<String>());
    let starts: Vec<u32> = routine.sites.iter().map(|&site| trace.map.sites[site].lines.start).collect();
    let docs = routine.lines.start + 4..starts.iter().copied().min().unwrap_or(0);
    let here =
        cursor.and_then(|cursor| cursor.unrun).map_or(trace.line(step), |site| trace.map.sites[site].lines.start);
    let margin = lines.first().map_or(0, |(_, line)| indent_of(line));
    let digits = routine.lines.end.to_string().len();
    let is_whole = trace.calls[trace.steps[step].call].steps.iter().all(|&step| !trace.steps[step].after_gap);
    let mut rows = Vec::new();
    let mut selected = 0;
    for &(number, line) in lines.iter().filter(|(number, line)| !line.trim().is_empty() && !docs.contains(number)) {
        let shown = ran.get(&number).copied();
        let is_unrun = shown.is_none() && starts.contains(&number);
        let mark = match shown {
            Some(shown) if recording.slice.start == Some(shown) && !recording.slice.is_guess => {
                span("✗", theme.get("status.fail"))
            }
            Some(shown) if recording.slice.distance(shown).is_some() => span("◆", theme.get("value")),
            Some(_) => span("·", theme.get("ui.faint")),
            None => plain(" "),
        };
        let gutter = [
            plain(if number == here { "▸" } else { " " }),
            span(format!("{number:>digits$} "), theme.get("ui.faint")),
            mark,
            plain(" "),
        ];
        let mut code = code_line(look, line, 0, margin, &[]);
        code.iter_mut().filter(|_| is_unrun).for_each(|part| part.style = theme.get("ui.faint"));
        let row = Line::from_iter(gutter.into_iter().chain(code));
        let row = if number == here { row.style(theme.get("ui.selection")) } else { row };
        let values = match shown {
            Some(shown) => span(words.beside(shown), theme.get(if shown > step { "value.later" } else { "value" })),
            None if is_unrun && number == here => {
                span(if is_whole { "did not run" } else { "not in the recording" }, theme.get("ui.faint"))
            }
            None => plain(""),
        };
        selected = if number == here { rows.len() } else { selected };
        rows.extend(annotated(wrap(row, width, digits + 8), values, width, true));
    }
    (rows, selected)
}

/// Under the code: the step's values as a tree, the nearest passing call, and what was left out.
fn details(canvas: &Canvas, app: &App, recording: &Recording, cursor: &Cursor) -> Vec<Line<'static>> {
    let trace = &recording.trace;
    let words = recording.on_screen(BESIDE);
    let look = canvas.look;
    let call = trace.steps[cursor.step].call;
    let width = canvas.width().saturating_sub(2);
    let row = |(index, entry): (usize, Entry)| {
        let twig = match (entry.value.children.is_empty(), cursor.open.contains(&entry.path)) {
            (true, _) => "  ",
            (_, true) => "- ",
            (_, false) => "+ ",
        };
        let length = entry
            .value
            .length
            .filter(|&length| length > entry.value.children.len())
            .map(|length| format!("  length {length}"));
        let was = entry.was.map(|was| format!("  was {}", words.value("", &was)));
        let label = format!("{}{twig}{} = ", "  ".repeat(entry.depth), entry.label);
        let remark = length.into_iter().chain(was).collect::<String>();
        // The selected value is shown whole.
        let room =
            if index == cursor.entry { 3 * width } else { width.saturating_sub(label.len() + remark.len() + 1).max(8) };
        let value = span(fit(&entry.value.text, room), look.theme.get("value"));
        let line = canvas.item(index == cursor.entry, [plain(label), value, canvas.faint(remark)]);
        wrap(line, width, 5)
    };
    let mut page: Vec<Line> = match cursor.unrun {
        Some(site) => {
            let why =
                words.why_not(call, site).map_or("what came before it is not in the recording".into(), |(_, why)| why);
            wrap(plain(format!(" It did not run: {why}")).into(), width, 1)
        }
        None => entries(recording, cursor).into_iter().enumerate().flat_map(row).collect(),
    };
    let passing =
        app.session.parting(recording, call).filter(|_| !trace.routine(call).test).map(|(theirs, parting)| {
            let text = words.parting(&theirs.on_screen(BESIDE), &parting);
            Line::from_iter([
                plain(format!(" {text}")),
                canvas.faint(format!("  (press {} to compare)", look.keymap.key(Action::Compare))),
            ])
        });
    let gap = trace.steps[cursor.step].after_gap.then(|| "some steps before this one were not recorded".to_owned());
    let notes = gap
        .iter()
        .chain(&recording.notes)
        .map(|note| span(format!(" {note}"), look.theme.get("status.warning")).into());
    page.extend(passing.into_iter().chain(notes).flat_map(|line| wrap(line, width, 3)));
    page
}
