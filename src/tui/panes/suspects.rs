//! Pane 2: the suspects, as a tree of files, classes and functions.

use ratatui::text::Line;

use super::{Canvas, Row};
use crate::session::{Mark, Session, SuspectId};
use crate::tui::app::{App, Pane, Target};
use crate::tui::text::{fit, pad, span, wrap};

fn place(session: &Session, id: SuspectId) -> (&str, &str) {
    let code = &session.suspects[id].code;
    (&code.file, code.class())
}

/// By first rank, which is the suspect's number. Pinning one moves nothing.
pub fn order(session: &Session) -> Vec<SuspectId> {
    let ids = session.suspects.keys();
    let mut order: Vec<SuspectId> = ids.clone().collect();
    order.sort_by_cached_key(|&id| {
        let here = place(session, id);
        (
            ids.clone().find(|&other| place(session, other).0 == here.0),
            ids.clone().find(|&other| place(session, other) == here),
            id,
        )
    });
    order
}

pub fn draw(canvas: &mut Canvas, app: &mut App) {
    canvas.border("2 Suspects", "");
    let (session, theme, shown) = (&app.session, &canvas.look.theme, app.site().map(|site| site.suspect));
    if session.suspects.is_empty() {
        return canvas.placeholder("They come from the tests' coverage.");
    }
    let best = session.suspects.iter().map(|suspect| suspect.score).fold(1e-6, f32::max);
    let (mut rows, mut last): (Vec<Row>, _) = (Vec::new(), ("", ""));
    for id in order(session) {
        let (suspect, (file, class), selected) = (&session.suspects[id], place(session, id), Some(id) == shown);
        if file != last.0 {
            rows.push((canvas.faint(fit(&format!(" ▾ {file}"), canvas.width())).into(), None));
        }
        if !class.is_empty() && (file, class) != last {
            rows.push((canvas.faint(format!("   ▾ {class}")).into(), None));
        }
        last = (file, class);
        let indent = if class.is_empty() { 2 } else { 4 };
        let (badge, scope) = match suspect.mark {
            Mark::Pinned => ("pinned".into(), "status.warning"),
            Mark::Dismissed => ("dismissed".into(), "ui.faint"),
            Mark::None => ("█".repeat((5.0 * suspect.score / best).round().clamp(1.0, 5.0) as usize), "status.busy"),
        };
        let line = suspect.hottest_line.filter(|_| selected).map(|line| format!(":{line}")).unwrap_or_default();
        let name = pad(
            &format!("{:indent$}{id} {}{line}", "", suspect.code.short_label()),
            canvas.width().saturating_sub(11).min(34),
        );
        let name = span(name + " ", theme.get(if suspect.mark == Mark::Dismissed { "ui.faint" } else { "" }));
        let target = Some(Target::Item(Pane::Suspects, id.into()));
        // Reasons go beside the names where they fit, and else under the selected one.
        let (wide, mut spans) = (canvas.width() >= 90, vec![name, span(pad(&badge, 10), theme.get(scope))]);
        spans.extend(wide.then(|| canvas.faint(suspect.reasons.to_string())));
        rows.push((canvas.item(selected, spans), target.clone()));
        if !wide && selected {
            let reason: Line = canvas.faint(format!("{:indent$}   {}", "", suspect.reasons)).into();
            let room = canvas.height().saturating_sub(4).max(1);
            rows.extend(
                wrap(reason, canvas.width(), indent + 3).into_iter().take(room).map(|line| (line, target.clone())),
            );
        }
    }
    canvas.list(app, rows, shown.unwrap_or_default().into());
}
