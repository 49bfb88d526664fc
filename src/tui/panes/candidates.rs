//! Under the patch: the tree of who branched from whom.

use super::{Canvas, Row, status};
use crate::session::{Outcome, Site};
use crate::tui::app::{App, Target};
use crate::tui::text::{pad, plain};
use crate::view;

const STATUS_WIDTH: usize = 16;

pub fn draw(canvas: &mut Canvas, app: &mut App) {
    let passing = app.session.candidates.iter().filter(|candidate| candidate.is(Outcome::Passes)).count();
    let hidden = if app.hide_failed { ", failed ones hidden" } else { "" };
    canvas.border("Candidates", &format!("{} so far, {passing} passing{hidden}", app.session.candidates.len()));
    let tree = app.tree();
    let selected = tree.iter().position(|(site, _)| Some(*site) == app.site()).unwrap_or(0);
    let top = canvas.scroll(app, app.site(), selected..selected + 1, tree.len());
    let session = &app.session;
    let row = |(index, &(site, depth)): (usize, &(Site, usize))| {
        let name = session.suspects[site.suspect].function.short_name();
        let (label, state) = match site.parent.and_then(|id| session.candidate(id)) {
            None => (format!("#0 {name} as it stands"), canvas.faint(format!("fails {}", session.targets().len()))),
            Some(candidate) => {
                let has_sibling = tree[index + 1..]
                    .iter()
                    .find(|(_, other)| *other <= depth)
                    .is_some_and(|(_, other)| *other == depth);
                let twig = format!("{}{}", "  ".repeat((depth - 1).min(6)), if has_sibling { '├' } else { '└' });
                let (line, change) = view::change(session, candidate);
                let mark = if app.marked == Some(candidate.id) { "*" } else { "" };
                let state = if session.accepted == Some(candidate.id) {
                    crate::tui::text::span("applied", canvas.look.theme.get("status.pass"))
                } else {
                    status(candidate, canvas.look)
                };
                (format!("{twig} #{}{mark} line {line}  {change}", candidate.id), state)
            }
        };
        let label = plain(pad(&label, canvas.width().saturating_sub(STATUS_WIDTH + 2)) + " ");
        (canvas.item(index == selected, [label, state]), Some(Target::Site(site)))
    };
    let rows: Vec<Row> = tree.iter().enumerate().skip(top).take(canvas.height()).map(row).collect();
    canvas.rows(app, rows);
}
