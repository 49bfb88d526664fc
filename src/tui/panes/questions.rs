//! Pane 3: the questions, and the user's hints.

use ratatui::text::Line;

use super::canvas::{Canvas, Row};
use crate::tui::app::{App, Pane, Target};
use crate::tui::keymap::Action;
use crate::tui::text::{fit, plain, span, wrap};

pub fn draw(canvas: &mut Canvas, app: &mut App) {
    let session = &app.session;
    let about = app.site().map(|site| &session.suspects[site.suspect]);
    let listed = app.questions();
    canvas.border(
        "3 Questions",
        &about.map(|suspect| format!("about {}", suspect.code.short_title())).unwrap_or_default(),
    );
    let theme = &canvas.look.theme;
    let mut rows = Vec::<Row>::new();
    if let Some(dilemma) = &session.dilemma {
        let key = span(format!(" {} ", canvas.look.keymap.key(Action::Answer)), theme.get("ui.key"));
        let line = Line::from_iter([key, span(dilemma.question(), theme.get("status.warning"))]);
        rows.extend(wrap(line, canvas.width(), 3).into_iter().map(|line| (line, Some(Target::Key(Action::Answer)))));
    }
    for (index, hint) in session.hints.iter().enumerate() {
        rows.push((plain(fit(&format!(" H{} {hint}", index + 1), canvas.width())).into(), None));
    }
    // Where they do not all fit, only the selected one is shown whole, with its answer.
    let roomy = canvas.height() >= 4 * listed.len() + rows.len();
    for id in listed {
        let question = &session.questions[id];
        let selected = id == app.question;
        let number = format!("Q{id} ");
        let mark = if question.relevant { span("on  ", theme.get("ui.key")) } else { canvas.faint("off ") };
        let room = if roomy || selected { usize::MAX } else { canvas.width().saturating_sub(5 + number.len()) };
        let mut spans = vec![mark, canvas.faint(number), plain(fit(&question.text, room))];
        let answer = question.seen.as_ref().filter(|_| roomy || selected);
        spans.extend(answer.map(|seen| span(format!(" {}", seen.answer), theme.get("value"))));
        let target = Some(Target::Item(Pane::Questions, id.into()));
        rows.extend(
            wrap(canvas.item(selected, spans), canvas.width(), 2).into_iter().map(|line| (line, target.clone())),
        );
    }
    if rows.is_empty() && app.has_no_model {
        return canvas.placeholder("A model would ask its questions here. None is in use.");
    }
    if rows.is_empty() {
        return canvas.placeholder(&format!(
            "No questions about this function yet. Press {} to have the model ask some, or {} to add your own.",
            canvas.look.keymap.key(Action::AskAgain),
            canvas.look.keymap.key(Action::Add)
        ));
    }
    canvas.list(app, rows, app.question.into());
}
