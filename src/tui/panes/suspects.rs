//! Pane 2: the suspects, best first.

use ratatui::text::Line;

use super::canvas::{Canvas, Row};
use crate::session::{Mark, Session, SuspectId};
use crate::tui::app::{App, Pane, Target};
use crate::tui::text::{fit, pad, span, wrap};

const BAR: usize = 3;

/// By score, so that pinning or dismissing one moves nothing.
pub fn order(session: &Session) -> Vec<SuspectId> {
    let mut order: Vec<SuspectId> = session.suspects.keys().collect();
    order.sort_by(|&a, &b| session.suspects[b].score.total_cmp(&session.suspects[a].score));
    order
}

pub fn draw(canvas: &mut Canvas, app: &mut App) {
    canvas.border("2 Suspects", "most likely first");
    let session = &app.session;
    let theme = &canvas.look.theme;
    let shown = app.site().map(|site| site.suspect);
    if session.suspects.is_empty() {
        return canvas.placeholder("Functions that may contain the bug appear here.");
    }
    let best = session.suspects.iter().map(|suspect| suspect.score).fold(1e-6, f32::max);
    let longest = session.suspects.iter().take(8).map(|suspect| suspect.code.short_title().len()).max().unwrap_or(0);
    let column = (longest + 3).min(canvas.width() * 3 / 5);
    let mut rows: Vec<Row> = Vec::new();
    for (rank, id) in (1..).zip(order(session)) {
        let suspect = &session.suspects[id];
        let selected = Some(id) == shown;
        let (badge, scope) = match suspect.mark {
            Mark::Pinned => ("pinned".into(), "status.warning"),
            Mark::Dismissed => ("dismissed".into(), "ui.faint"),
            Mark::None => (
                pad(&"█".repeat((BAR as f32 * suspect.score / best).round().clamp(1.0, BAR as f32) as usize), BAR),
                "status.busy",
            ),
        };
        let name = pad(&format!("{rank:<2} {}", suspect.code.short_title()), column);
        let name = span(name + " ", theme.get(if suspect.mark == Mark::Dismissed { "ui.faint" } else { "" }));
        let badge = span(badge + " ", theme.get(scope));
        let room = canvas.width().saturating_sub(1 + name.width() + badge.width());
        let mut reasons = suspect.reasons.0.iter().map(ToString::to_string).peekable();
        let target = Some(Target::Item(Pane::Suspects, id.into()));
        // Beside the name goes the first reason, and under the selected one all that is left.
        let first = reasons.next_if(|first| !selected || first.chars().count() <= room).unwrap_or_default();
        rows.push((canvas.item(selected, [name, badge, canvas.faint(fit(&first, room))]), target.clone()));
        if selected {
            let code = &suspect.code;
            let class = Some(code.class())
                .filter(|class| !class.is_empty())
                .map(|class| format!("{class} in "))
                .unwrap_or_default();
            let place = format!("{class}{}:{}", code.file, suspect.hottest_line.unwrap_or(code.line));
            let parts: Vec<String> = if first.is_empty() {
                reasons.chain([place]).collect()
            } else {
                [place].into_iter().chain(reasons).collect()
            };
            let rest: Line = canvas.faint(format!("    {}", parts.join("; "))).into();
            let room = canvas.height().saturating_sub(session.suspects.len().min(4)).max(1);
            rows.extend(wrap(rest, canvas.width(), 4).into_iter().take(room).map(|line| (line, target.clone())));
        }
    }
    canvas.list(app, rows, shown.unwrap_or_default().into());
}
