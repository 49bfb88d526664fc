//! Draws the open popup.

use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Text};
use ratatui::widgets::{Block, BorderType, Clear, Padding};
use tui_input::Input as Field;

use super::app::App;
use super::look::Look;
use super::panes::{quote, status};
use super::popup::Popup;
use super::popup_keys::tried;
use super::text::{pad, plain, span, wrap};

pub fn draw(frame: &mut Frame, body: Rect, app: &App, look: &Look) {
    let (theme, Some(popup)) = (&look.theme, &app.popup) else { return };
    let width = body.width.min(70);
    // Small popups sit at the bottom right, over the candidates, so the code stays in view.
    let open = |frame: &mut Frame, title: &str, rows: Option<usize>| {
        let height = rows.map_or(body.height, |rows| body.height.min(rows as u16 + 2));
        let area =
            if rows.is_some() { Rect::new(body.right() - width, body.bottom() - height, width, height) } else { body };
        let block = Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(theme.get("ui.border.focus"))
            .padding(Padding::horizontal(1));
        let block = block.title(span(format!(" {title} "), theme.get("ui.title.focus"))).style(theme.get("ui.text"));
        frame.render_widget(Clear, area);
        frame.render_widget(&block, area);
        block.inner(area)
    };
    let row = |selected: bool, spans: Vec<_>| {
        let line = Line::from_iter([plain(if selected { "▸" } else { " " })].into_iter().chain(spans));
        if selected { line.style(theme.get("ui.selection")) } else { line }
    };
    match popup {
        Popup::Confirm { question, .. } => {
            let mut lines = wrap(plain(question).into(), usize::from(width) - 4, 0);
            lines.push(Line::from_iter([
                span("y", theme.get("ui.key")),
                plain(" yes   "),
                span("n", theme.get("ui.key")),
                plain(" no"),
            ]));
            let area = open(frame, "Are you sure?", Some(lines.len()));
            frame.render_widget(Text::from(lines), area);
        }
        Popup::Ask { title, field, .. } => {
            let area = open(frame, title, Some(1));
            typed(frame, area, "", field);
        }
        Popup::Alternatives { site, old, choices, selected } => {
            let choice = |(index, choice): (usize, &crate::session::Choice)| {
                let bar = "█".repeat((choice.p * 10.0).ceil().clamp(0.0, 10.0) as usize);
                let mut spans = vec![
                    span(format!("{} ", index + 1), theme.get("ui.key")),
                    plain(pad(&quote(&choice.text), 20)),
                    plain(format!("{:.2} ", choice.p)),
                    span(pad(&bar, 11), theme.get("ui.faint")),
                ];
                let earlier =
                    tried(&app.session, *site, old.start, &choice.text).and_then(|id| app.session.candidate(id));
                spans.extend(
                    earlier
                        .into_iter()
                        .flat_map(|candidate| [plain(format!("tried: #{} ", candidate.id)), status(candidate, look)]),
                );
                row(index == *selected, spans)
            };
            let own = row(
                *selected == choices.len(),
                vec![span(format!("{} ", choices.len() + 1), theme.get("ui.key")), plain("type your own…")],
            );
            let area = open(
                frame,
                &format!("Branch: in place of {}", quote(&app.session.text(*site)[old.clone()])),
                Some(choices.len() + 1),
            );
            frame.render_widget(Text::from_iter(choices.iter().enumerate().map(choice).chain([own])), area);
        }
        Popup::Dilemma { dilemma, selected } => {
            let mut lines =
                wrap(plain(format!("What should `{}` do?", dilemma.call)).into(), usize::from(width) - 4, 0);
            let sides = dilemma.sides.iter().map(|side| (side.label(), format!("as #{} does: ", side.candidate)));
            for (index, (label, patch)) in sides.chain([("none of these".into(), String::new())]).enumerate() {
                let number = span(format!("{} ", index + 1), theme.get("ui.key"));
                let choice = row(index == *selected, vec![number, span(patch, theme.get("ui.faint")), plain(label)]);
                lines.extend(wrap(choice, usize::from(width) - 4, 3));
            }
            let area = open(frame, "Which is right?", Some(lines.len()));
            frame.render_widget(Text::from(lines), area);
        }
        Popup::Finder { field, matches, selected } => {
            let area =
                open(frame, if app.functions.is_some() { "Pin a function" } else { "Reading the project…" }, Some(12));
            let functions = matches.iter().filter_map(|&index| app.functions.as_ref()?.get(index)).enumerate();
            let rows = functions.skip((selected + 2).saturating_sub(area.height.into())).map(|(index, function)| {
                row(
                    index == *selected,
                    vec![
                        plain(pad(&function.name, 30)),
                        span(format!(" {}:{}", function.file, function.line), theme.get("ui.faint")),
                    ],
                )
            });
            frame.render_widget(Text::from_iter([Line::default()].into_iter().chain(rows)), area);
            typed(frame, area, "/", field);
        }
        Popup::Steps { field, matches, selected } => {
            let title = match field.value().is_empty() {
                true => "Search the run for a value or a name".into(),
                false => crate::view::count(matches.len(), "step"),
            };
            let area = open(frame, &title, None);
            let Some(recording) = app.stepped() else { return };
            let (trace, words) = (&recording.trace, recording.on_screen(40));
            let room = usize::from(area.height.saturating_sub(1) / 2).max(1);
            let shown = matches.iter().enumerate().skip((selected + 1).saturating_sub(room)).take(room);
            let rows = shown.flat_map(|(index, &step)| {
                let place = format!("{}:{}  ", trace.routine_of(step).file, trace.line(step));
                let values = span(format!("     {}", words.beside(step)), theme.get("value"));
                [
                    row(index == *selected, vec![span(place, theme.get("ui.faint")), plain(words.code(step))]),
                    values.into(),
                ]
            });
            frame.render_widget(Text::from_iter([Line::default()].into_iter().chain(rows)), area);
            typed(frame, area, "/", field);
        }
        Popup::Viewer(viewer) => {
            let area = open(
                frame,
                &format!("{}, line {} of {}", viewer.title, viewer.lines.len().min(viewer.top + 1), viewer.lines.len()),
                None,
            );
            let shown = viewer.lines.iter().skip(viewer.top).flat_map(|line| {
                wrap(
                    if viewer.matches(line) {
                        span(line.to_string(), theme.get("ui.match")).into()
                    } else {
                        line.clone()
                    },
                    area.width.into(),
                    2,
                )
            });
            frame.render_widget(
                Text::from_iter(shown.take(usize::from(area.height).saturating_sub(viewer.typing.into()))),
                area,
            );
            if viewer.typing {
                typed(frame, Rect { y: area.bottom() - 1, ..area }, "/", &viewer.search);
            }
        }
    }
}

fn typed(frame: &mut Frame, area: Rect, prefix: &str, field: &Field) {
    let room = usize::from(area.width).saturating_sub(prefix.len() + 1);
    let scroll = field.visual_scroll(room);
    frame.render_widget(plain(prefix), Rect { height: 1, ..area });
    let area = Rect { x: area.x + prefix.len() as u16, width: room as u16 + 1, height: 1, ..area };
    frame.render_widget(ratatui::widgets::Paragraph::new(plain(field.value())).scroll((0, scroll as u16)), area);
    frame.set_cursor_position((area.x + field.visual_cursor().saturating_sub(scroll).min(room) as u16, area.y));
}
