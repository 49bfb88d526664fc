//! Pane 1: the failing tests.

use ratatui::text::Line;

use super::canvas::Canvas;
use crate::code::indent_of;
use crate::session::{Analysis, Failure, RecordingKey};
use crate::tui::app::{App, Pane, Target};
use crate::tui::listing::code_line;
use crate::tui::text::{fit, lines, plain, span, wrap};
use crate::view;

const SCENES: usize = 7;

pub fn draw(canvas: &mut Canvas, app: &mut App) {
    let count = app.failures().count();
    let targets = app.session.targets().len();
    // A failure that never runs the suspect on screen has some other cause.
    let suspect =
        app.site().map(|site| &app.session.suspects[site.suspect]).filter(|suspect| !suspect.targets.is_empty());
    let related = |index: usize| index < targets && suspect.is_none_or(|suspect| suspect.targets.contains(&index));
    let apart = (0..count).filter(|&index| !related(index)).count();
    let detail = match (count, apart) {
        (0 | 1, _) => String::new(),
        (_, 0) => format!("{} of {count}", app.failure + 1),
        _ => format!("{} of {count}, {apart} unrelated", app.failure + 1),
    };
    canvas.border("1 Failure", &detail);
    let Some(failure) = app.failures().nth(app.failure).cloned() else {
        return canvas.placeholder(if app.session.baseline.is_some() {
            "No test fails."
        } else {
            "Running the tests…"
        });
    };
    let whole = canvas.area;
    canvas.area.height = (count as u16).min((whole.height / 3).max(1));
    let row = |(index, failure): (usize, &Failure)| {
        let mark = if count == 1 {
            String::new()
        } else {
            format!("[{}] F{} ", if index < targets { 'x' } else { ' ' }, index + 1)
        };
        // The end of a test's name says the most.
        let room = canvas.width().saturating_sub(mark.len() + 1);
        let name = if failure.id.len() > room {
            failure.id.split_once("::").map_or(&*failure.id, |(_, name)| name)
        } else {
            &failure.id
        };
        let style = canvas.look.theme.get(if related(index) { "ui.title" } else { "ui.faint" });
        (
            canvas.item(index == app.failure, [canvas.faint(mark), span(fit(name, room), style)]),
            Some(Target::Item(Pane::Failure, index)),
        )
    };
    let rows = app.failures().enumerate().map(row).collect();
    canvas.list(app, rows, app.failure);

    (canvas.area.y, canvas.area.height) = (canvas.area.bottom(), whole.height.saturating_sub(canvas.area.height));
    let flaky = app
        .session
        .baseline
        .iter()
        .flat_map(|baseline| &baseline.flaky)
        .map(|id| canvas.faint(format!(" flaky: {id}")).into());
    let analysis = app.session.analyses.iter().find(|analysis| analysis.targets.contains(&app.failure));
    let details: Vec<Line> = details(canvas, app, &failure, analysis)
        .into_iter()
        .chain(flaky)
        .flat_map(|line| wrap(line, canvas.width(), 3))
        .collect();
    app.view.failure_scroll = app.view.failure_scroll.min(details.len().saturating_sub(canvas.height()));
    canvas.text(details.into_iter().skip(app.view.failure_scroll));
}

/// Most telling first: the assertion, expected against actual, the way back from there, the
/// stack, what the model makes of them, the test's source.
fn details(canvas: &Canvas, app: &App, failure: &Failure, analysis: Option<&Analysis>) -> Vec<Line<'static>> {
    let look = canvas.look;
    let red = canvas.look.theme.get("status.fail");
    let failing = failure.failing_line();
    let source: Vec<(u32, &str)> =
        failure.source.iter().flat_map(|source| (source.line..).zip(source.text.lines())).take(300).collect();
    failure.source.as_ref().inspect(|source| look.highlighter.request(&source.file, &source.text));
    let code = |(number, line): &(u32, &str), margin| {
        let mark = if Some(*number) == failing { span(" > ", red) } else { plain("   ") };
        Line::from_iter([mark].into_iter().chain(code_line(look, line, 0, margin, &[])))
    };
    let mut page: Vec<Line> =
        source.iter().filter(|(number, _)| Some(*number) == failing).map(|line| code(line, usize::MAX)).collect();
    let message = lines(&failure.message, red).filter(|line| line.width() > 0);
    let mut message = message.map(|line| Line::from_iter([span(" E ", red)].into_iter().chain(line.spans)));
    page.extend(message.by_ref().take(if app.recording().is_some() { 1 } else { usize::MAX }));
    page.extend(story(canvas, app).into_iter().chain(message));
    for frame in failure.frames.iter().rev() {
        let values =
            failure.locals.iter().filter(|locals| locals.frame == *frame).take(1).flat_map(|locals| &locals.values);
        let values: String = values.map(|(name, value)| format!("  {name}={value}")).collect();
        page.push(canvas.faint(fit(&format!(" at {}:{}{values}", frame.file, frame.line), 2 * canvas.width())).into());
    }
    let thought = |text| Line::from_iter([canvas.faint(" ? "), plain(text)]);
    page.extend(analysis.into_iter().flat_map(|analysis| view::analysis(&app.session, analysis)).map(thought));
    page.push(Line::default());
    let margin = source.first().map_or(0, |(_, line)| indent_of(line));
    page.extend(source.iter().map(|line| code(line, margin)));
    page
}

/// The steps of the project's code that led to the failure, and what is amiss with the recording.
fn story(canvas: &Canvas, app: &App) -> Vec<Line<'static>> {
    let Some(recording) = app.session.recording(RecordingKey::Failure(app.failure)) else { return Vec::new() };
    let trace = &recording.trace;
    let theme = &canvas.look.theme;
    let words = recording.on_screen((canvas.width() / 2).max(28));
    let mut scenes = app.session.story(recording);
    scenes.retain(|scene| !trace.routine_of(scene.step).test);
    let told = scenes.into_iter().take(SCENES).map(|scene| {
        let text = view::scene(&words, recording, scene.step);
        Line::from_iter([
            canvas.faint(" ← "),
            span(text, theme.get("value")),
            canvas.faint(format!(", line {}", trace.line(scene.step))),
        ])
    });
    told.chain(recording.notes.iter().map(|note| span(format!(" ! {note}"), theme.get("status.warning")).into()))
        .collect()
}
