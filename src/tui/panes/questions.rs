//! Pane 3: the questions, and the user's hints.

use super::{Canvas, Row};
use crate::tui::app::{App, Pane, Target};
use crate::tui::keymap::Action;
use crate::tui::text::{fit, plain, span, wrap};

pub fn draw(canvas: &mut Canvas, app: &mut App) {
    let session = &app.session;
    let about = session.questions.get(app.question).and_then(|question| session.suspects.get(question.suspect?));
    canvas
        .border("3 Questions", &about.map(|suspect| format!("on {}", suspect.code.short_label())).unwrap_or_default());
    let (theme, mut rows) = (&canvas.look.theme, Vec::<Row>::new());
    for (index, hint) in session.hints.iter().enumerate() {
        rows.push((plain(fit(&format!(" H{} {hint}", index + 1), canvas.width())).into(), None));
    }
    // Where they do not all fit, only the selected one is shown whole.
    let roomy = canvas.height() >= 3 * session.questions.len() + rows.len();
    for (id, question) in session.questions.iter_enumerated() {
        let (selected, number) = (id == app.question, format!("Q{id} "));
        let mark = if question.relevant { span("[x] ", theme.get("status.pass")) } else { canvas.faint("[ ] ") };
        let hang = 5 + number.len();
        let text = if roomy || selected && canvas.focused {
            question.text.clone()
        } else {
            fit(&question.text, canvas.width().saturating_sub(hang))
        };
        let line = canvas.item(selected, [mark, canvas.faint(number), plain(text)]);
        rows.extend(
            wrap(line, canvas.width(), hang)
                .into_iter()
                .map(|line| (line, Some(Target::Item(Pane::Questions, id.into())))),
        );
    }
    if rows.is_empty() {
        return canvas.placeholder(&format!(
            "The model asks after its first branches. {} adds your own.",
            canvas.look.keymap.key(Action::Add)
        ));
    }
    canvas.list(app, rows, app.question.into());
}
