//! Under the patch: those that pass, and the tree of who branched from whom.

use super::canvas::{Canvas, Row, status};
use crate::session::Outcome;
use crate::tui::app::{App, Node, Target, is_guess};
use crate::tui::keymap::Action;
use crate::tui::text::{pad, plain};
use crate::view;

const STATUS_WIDTH: usize = 14;

pub fn draw(canvas: &mut Canvas, app: &mut App) {
    let passing = app.session.candidates.iter().filter(|candidate| candidate.is(Outcome::Passes)).count();
    let refuted = app.session.refuted().count();
    let alike = app.session.passes().count() - app.session.distinct().len();
    let guesses = alike + app.session.candidates.iter().filter(|candidate| is_guess(candidate)).count();
    let key = canvas.look.keymap.key(Action::Filter);
    let rest = match app.show_failed || guesses == 0 {
        true => format!("{} in total", app.session.candidates.len()),
        false => format!("press {key} for {guesses} more"),
    };
    let counts = if refuted == 0 {
        format!("{passing} passing")
    } else {
        format!("{} passing, {refuted} refuted", passing - refuted)
    };
    canvas.border("Candidates", &format!("{counts}, {rest}"));
    let tree = app.tree();
    let selected = tree.iter().position(|(node, _)| Some(*node) == app.node()).unwrap_or(0);
    let top = canvas.scroll(app, app.node(), selected..selected + 1, tree.len());
    let session = &app.session;
    let row = |(index, &(node, depth)): (usize, &(Node, usize))| {
        let (label, state) = match node {
            Node::Code(suspect) => {
                let name = session.suspects[suspect].code.short_title();
                let failing = view::count(session.targets().len(), "test");
                (format!("{name}, unpatched"), canvas.faint(format!("fails {failing}")))
            }
            Node::Candidate(id) => {
                let candidate = &session.candidates[id];
                let has_sibling = tree[index + 1..]
                    .iter()
                    .find(|(_, other)| *other <= depth)
                    .is_some_and(|(_, other)| *other == depth);
                let twig =
                    |above: usize| format!("{}{} ", "  ".repeat(above.min(6)), if has_sibling { '├' } else { '└' });
                let twig = depth.checked_sub(1).map(twig).unwrap_or_default();
                let change = view::change(session, candidate, |name, line| match depth {
                    0 if session.suspects.len() > 1 => format!("{}:{line}", name.rsplit('.').next().unwrap_or(name)),
                    _ => format!("line {line}"),
                });
                let mark = if app.marked == Some(candidate.id) { "*" } else { "" };
                let state = if session.accepted == Some(candidate.id) {
                    crate::tui::text::span("applied", canvas.look.theme.get("status.pass"))
                } else if candidate.is(Outcome::Fails) && session.headway(candidate) > 0 {
                    crate::tui::text::span("gets further", canvas.look.theme.get("status.warning"))
                } else {
                    status(candidate, canvas.look)
                };
                (format!("{twig}#{id}{mark} {change}"), state)
            }
        };
        let label = plain(pad(&label, canvas.width().saturating_sub(STATUS_WIDTH + 2)) + " ");
        (canvas.item(index == selected, [label, state]), Some(Target::Node(node)))
    };
    let rows: Vec<Row> = tree.iter().enumerate().skip(top).take(canvas.height()).map(row).collect();
    canvas.rows(app, rows);
}
