//! What the panes draw on.

use crate::session::{Candidate, Confidence, Outcome};
use crate::tui::app::{App, Node, Pane, Target};
use crate::tui::look::Look;
use crate::tui::text::{fit, plain, span};
use crate::view;
use ratatui::Frame;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span, Text};
use ratatui::widgets::{Block, BorderType};

pub struct Canvas<'a, 'frame> {
    pub frame: &'a mut Frame<'frame>,
    /// What is left to draw in.
    pub area: Rect,
    pub pane: Pane,
    pub look: &'a Look,
    pub focused: bool,
}

/// A row of a list, and what a click on it selects.
pub type Row = (Line<'static>, Option<Target>);

impl Canvas<'_, '_> {
    /// Draws the border, and moves inside it.
    pub fn border(&mut self, title: &str, detail: &str) {
        let scope = |name: &str| self.look.theme.get(&if self.focused { format!("{name}.focus") } else { name.into() });
        let detail = fit(detail, self.width().saturating_sub(title.len() + 5));
        let title = Line::from_iter([
            span(format!(" {title} "), scope("ui.title")),
            span(if detail.is_empty() { detail } else { detail + " " }, self.look.theme.get("ui.faint")),
        ]);
        let block = Block::bordered()
            .border_type(if self.focused { BorderType::Thick } else { BorderType::Plain })
            .border_style(scope("ui.border"))
            .title(title);
        self.frame.render_widget(&block, self.area);
        self.area = block.inner(self.area);
    }

    pub fn width(&self) -> usize {
        self.area.width.into()
    }

    pub fn height(&self) -> usize {
        self.area.height.into()
    }

    pub fn faint(&self, text: impl AsRef<str>) -> Span<'static> {
        span(text, self.look.theme.get("ui.faint"))
    }

    pub fn text(&mut self, lines: impl IntoIterator<Item = Line<'static>>) {
        self.frame.render_widget(Text::from_iter(lines.into_iter().take(self.height())), self.area);
    }

    pub fn placeholder(&mut self, text: &str) {
        self.text(crate::tui::text::wrap(self.faint(format!(" {text}")).into(), self.width(), 1));
    }

    /// A list's row, marked in a way that needs no colour.
    pub fn item(&self, selected: bool, spans: impl IntoIterator<Item = Span<'static>>) -> Line<'static> {
        let line = Line::from_iter([plain(if selected { "▸" } else { " " })].into_iter().chain(spans));
        if selected && self.focused { line.style(self.look.theme.get("ui.selection")) } else { line }
    }

    /// The first row to show of a list. While `key` stays selected it keeps its place on screen,
    /// whatever is inserted above it, unless the whole list fits.
    pub fn scroll(&self, app: &mut App, key: Option<Node>, selected: std::ops::Range<usize>, length: usize) -> usize {
        let (known, row, index) = app.view.lists[self.pane as usize];
        let steady = key.is_some() && key == known && app.moved && length > self.height();
        let top = if steady {
            selected.start.saturating_sub(row)
        } else {
            index.saturating_sub(row).min(length.saturating_sub(self.height()))
        };
        let top = top.max(selected.end.saturating_sub(self.height())).min(selected.start);
        app.view.lists[self.pane as usize] = (key, selected.start - top, selected.start);
        top
    }

    pub fn rows(&mut self, app: &mut App, rows: impl IntoIterator<Item = Row>) {
        for (area, (line, target)) in self.area.rows().zip(rows) {
            self.frame.render_widget(line, area);
            app.view.targets.extend(target.map(|target| (area, target)));
        }
    }

    /// A list whose rows are all at hand. Those of the item `selected` are kept in view.
    pub fn list(&mut self, app: &mut App, rows: Vec<Row>, selected: usize) {
        let is_selected = |(_, target): &Row| matches!(target, Some(Target::Item(_, index)) if *index == selected);
        let (first, last) =
            (rows.iter().position(is_selected).unwrap_or(0), rows.iter().rposition(is_selected).unwrap_or(0));
        // Headings have no target, and belong to the item under them.
        let heading = rows[..first].iter().rev().take_while(|(_, target)| target.is_none()).count();
        let top = self.scroll(app, None, first - heading.min(self.height().saturating_sub(1))..last + 1, rows.len());
        self.rows(app, rows.into_iter().skip(top));
    }
}

pub fn status(candidate: &Candidate, look: &Look) -> Span<'static> {
    let scope = match candidate.verdict().map(|verdict| verdict.outcome) {
        _ if candidate.rejected || candidate.outdated => "ui.faint",
        _ if candidate.is_refuted() => "status.fail",
        Some(Outcome::Passes) if candidate.confidence() == Some(Confidence::Strong) => "status.pass",
        Some(Outcome::Passes | Outcome::Unverified | Outcome::Partial) => "status.warning",
        Some(_) => "status.fail",
        None if candidate.status == crate::session::Status::Queued => "ui.faint",
        None => "status.busy",
    };
    let warned = if candidate.is(Outcome::Passes) && !candidate.is_refuted() && !candidate.warnings.is_empty() {
        " !"
    } else {
        ""
    };
    span(view::status(candidate) + warned, look.theme.get(scope))
}

/// A token as something to read: white space alone is spelled out.
pub fn quote(token: &str) -> String {
    match (token.trim(), token.rsplit_once('\n')) {
        ("", Some((_, ""))) => "newline".into(),
        ("", Some((_, indent))) => format!("newline (indent {})", indent.len()),
        ("", None) => "space".into(),
        (text, Some(_)) => format!("`{text}` + newline"),
        (text, None) => format!("`{text}`"),
    }
}
