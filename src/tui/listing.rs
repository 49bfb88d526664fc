//! Code on screen: syntax colour underneath, doubt over it, and the cursor on top.

use std::ops::Range;

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::look::Look;
use super::text::{annotated, plain, span, wrap};
use super::theme::HIGH_DOUBT;
use crate::code::{Change, indent_of, words};
use crate::session::Token;
use crate::session::token::{self, text_of, with_offsets};
use crate::view;

/// A style for some bytes of a text, and their number if they are a suspicious token.
#[derive(Clone)]
pub struct Paint {
    bytes: Range<usize>,
    style: Style,
    number: Option<usize>,
    /// Worth showing even on a line that a patch leaves alone.
    striking: bool,
}

/// A token without the white space around it, unless that is all there is.
pub fn visible(at: usize, token: &Token) -> Range<usize> {
    match token.text.trim() {
        "" => at..at + token.text.len(),
        text => {
            let start = at + token.text.len() - token.text.trim_start().len();
            start..start + text.len()
        }
    }
}

/// In order of position.
pub fn doubts(look: &Look, tokens: &[Token], cursor: Option<usize>, suspicious: &[usize]) -> Vec<Paint> {
    let paint = |(index, (at, token)): (usize, (usize, &Token))| {
        let number = suspicious.iter().position(|&other| other == index).map(|rank| rank + 1);
        // Doubt about spacing would put blocks of colour where there is nothing to read.
        let mut style = if token.text.trim().is_empty() && number.is_none() {
            Style::default()
        } else {
            look.theme.doubt(token.doubt())
        };
        if cursor == Some(index) {
            style = style.patch(look.theme.get("ui.cursor"));
        }
        let mut bytes = visible(at, token);
        if token.text.starts_with('\n') && token.text.trim().is_empty() {
            bytes.end = at + 1;
        }
        Paint {
            bytes,
            style,
            number,
            striking: cursor == Some(index) || number.is_some() || token.doubt() >= HIGH_DOUBT,
        }
    };
    with_offsets(tokens)
        .enumerate()
        .map(paint)
        .filter(|paint| paint.style != Style::default() || paint.number.is_some())
        .collect()
}

/// How much of a line's indentation is not shown: the function's own, and whatever would push
/// an aligned continuation out of the pane.
pub fn hidden(line: &str, margin: usize) -> usize {
    margin.min(indent_of(line)).max(indent_of(line).saturating_sub(32))
}

/// One line of code, which starts at byte `start` of the text that `paints` refer to.
pub fn code_line(look: &Look, line: &str, start: usize, margin: usize, paints: &[Paint]) -> Vec<Span<'static>> {
    let runs = look.highlighter.line(line);
    let mut spans = Vec::<Span>::new();
    let mut paints = paints[paints.partition_point(|paint| paint.bytes.end <= start)..].iter().peekable();
    // The line break is a cell too, so that the cursor can rest on it.
    for (at, letter) in line.char_indices().chain([(line.len(), ' ')]).skip(hidden(line, margin)) {
        while paints.next_if(|paint| paint.bytes.end <= start + at).is_some() {}
        let paint = paints.peek().filter(|paint| paint.bytes.contains(&(start + at)));
        let syntax = runs
            .get(runs.partition_point(|(end, _)| *end <= at))
            .map_or(Style::default(), |(_, scope)| look.theme.get(scope));
        let cell = span(letter.encode_utf8(&mut [0; 4]), paint.map_or(syntax, |paint| syntax.patch(paint.style)));
        match spans.last_mut().filter(|last| last.style == cell.style) {
            Some(last) => last.content.to_mut().push_str(&cell.content),
            None if at == line.len() && paint.is_none() => {}
            None => spans.push(cell),
        }
    }
    spans
}

/// Which text has a line, and at which index. One that both have goes by the old.
#[derive(Clone, Copy)]
pub enum Side {
    Both(usize),
    Old(usize),
    New(usize),
}

/// A line of a diff. `bytes` is its place in the new text, if it is there.
pub struct Row {
    pub line: Line<'static>,
    pub bytes: Option<Range<usize>>,
    pub side: Side,
    /// The column and the number of each suspicious token.
    numbers: Vec<(usize, usize)>,
}

impl Row {
    /// Wrapped, each part with a row of numbers under it where it has suspicious tokens. Within
    /// the code, a number would read as part of it.
    pub fn lines(self, look: &Look, width: usize, hang: usize) -> Vec<Line<'static>> {
        self.lines_with(look, width, hang, plain(""), false)
    }

    /// The same with values: see `annotated`.
    pub fn lines_with(
        self,
        look: &Look,
        width: usize,
        hang: usize,
        values: Span<'static>,
        matter: bool,
    ) -> Vec<Line<'static>> {
        let mut lines = Vec::new();
        let mut column = 0;
        for line in annotated(wrap(self.line, width, hang), values, width, matter) {
            let indent = if lines.is_empty() { 0 } else { hang.min(width / 2) };
            let columns = column..column + line.width().saturating_sub(indent);
            let mut under = String::new();
            for (at, number) in self.numbers.iter().filter(|(at, _)| columns.contains(at)) {
                let apart = if under.is_empty() { 0 } else { under.len() + 1 };
                under = format!("{under:room$}{number}", room = apart.max(indent + at - column));
            }
            lines.push(line);
            lines.extend((!under.is_empty()).then(|| span(under, look.theme.get("doubt.number")).into()));
            column = columns.end;
        }
        lines
    }
}

pub struct Diff<'a> {
    pub path: &'a str,
    pub first_line: u32,
    pub old: &'a str,
    pub new: &'a [Token],
    pub paints: Vec<Paint>,
    /// For each old line, whether and how much the failing tests run it.
    pub heat: &'a [f32],
}

impl Diff<'_> {
    pub fn gutter(&self) -> usize {
        let lines = text_of(self.new).lines().count().max(self.old.lines().count());
        (self.first_line as usize + lines).to_string().len() + 3
    }

    pub fn rows(&self, look: &Look) -> Vec<Row> {
        let theme = &look.theme;
        let text = text_of(self.new);
        look.highlighter.request(self.path, &text);
        let (old, new): (Vec<&str>, Vec<&str>) =
            (self.old.split_terminator('\n').collect(), text.split_terminator('\n').collect());
        let margin = old.first().map_or(0, |line| indent_of(line));
        let digits = self.gutter() - 3;
        let number =
            |index: usize| span(format!("{:>digits$}", self.first_line as usize + index), theme.get("ui.faint"));
        // Around a change, lesser doubts would draw the eye from it.
        let quiet: Vec<Paint> = self.paints.iter().filter(|paint| paint.striking || old == new).cloned().collect();
        let mut rows = Vec::new();
        let mut start = 0;
        for op in capture_diff_slices(Algorithm::Myers, &old, &new) {
            let same = op.tag() == DiffTag::Equal;
            let counterpart = new.get(op.new_range().start).filter(|_| op.tag() == DiffTag::Replace);
            for index in op.old_range().filter(|_| !same) {
                let code = removed(
                    look,
                    &old[index][hidden(old[index], margin)..],
                    counterpart.filter(|_| op.old_range().len() == 1),
                );
                rows.push(Row {
                    line: Line::from_iter(
                        [number(index), span(" - ", theme.get("diff.removed"))].into_iter().chain(code),
                    )
                    .style(theme.get("line.removed")),
                    bytes: None,
                    side: Side::Old(index),
                    numbers: Vec::new(),
                });
            }
            for (offset, index) in op.new_range().enumerate() {
                let sign = match self.heat.get(op.old_range().start + offset) {
                    _ if !same => span(" + ", theme.get("diff.added")),
                    Some(&heat) if heat > 0.0 => span(if heat > 0.99 { " ● " } else { " · " }, theme.get("ui.faint")),
                    _ => plain("   "),
                };
                let code = code_line(look, new[index], start, margin, if same { &quiet } else { &self.paints });
                let end = start + new[index].len() + 1;
                let column = |paint: &Paint| {
                    let hidden = hidden(new[index], margin);
                    self.gutter() + plain(new[index].get(hidden..paint.bytes.start - start).unwrap_or_default()).width()
                };
                let here = self.paints.iter().filter(|paint| (start..end).contains(&paint.bytes.start));
                let numbers = here.filter_map(|paint| Some((column(paint), paint.number?))).collect();
                rows.push(Row {
                    line: Line::from_iter([number(index), sign].into_iter().chain(code)).style(theme.get(if same {
                        ""
                    } else {
                        "line.added"
                    })),
                    bytes: Some(start..end),
                    side: if same { Side::Both(op.old_range().start + offset) } else { Side::New(index) },
                    numbers,
                });
                start = end;
            }
        }
        rows
    }
}

/// Each change under a heading that starts with `lead`. `colours` may have the tokens of a new text.
pub fn changes(
    look: &Look,
    changes: &[Change],
    colours: &dyn Fn(&str) -> Option<Vec<Token>>,
    lead: &str,
    width: usize,
) -> Vec<Line<'static>> {
    let mut lines = Vec::new();
    let mut last = String::new();
    for change in changes {
        let heading = view::heading(change);
        lines.push(match heading == last {
            true => span(" ⋮", look.theme.get("ui.faint")).into(),
            false => span(format!(" {lead}{heading}"), look.theme.get("ui.title")).into(),
        });
        last = heading;
        let (first_line, old, new) = match change {
            Change::Edit(edit) => (edit.region.line, &*edit.region.text, &*edit.text),
            Change::Add(file) => (1, "", &*file.text),
            Change::Remove(file) => (1, &*file.text, ""),
            Change::Rename { .. } => continue,
        };
        let new = &colours(new).unwrap_or_else(|| token::words(new));
        let diff = Diff { path: change.path(), first_line, old, new, paints: doubts(look, new, None, &[]), heat: &[] };
        lines.extend(diff.rows(look).into_iter().flat_map(|row| row.lines(look, width, diff.gutter() + 4)));
    }
    lines
}

/// A removed line, with the words marked that the line after it lacks.
fn removed(look: &Look, line: &str, counterpart: Option<&&str>) -> Vec<Span<'static>> {
    let style = look.theme.get("diff.removed");
    let Some(counterpart) = counterpart else { return vec![span(line, style)] };
    let (old, new): (Vec<&str>, Vec<&str>) = (words(line).collect(), words(counterpart).collect());
    let part = |op: &similar::DiffOp| {
        let text = old[op.old_range()].concat();
        let kept = op.tag() == DiffTag::Equal || text.trim().is_empty();
        span(text, if kept { style } else { style.patch(look.theme.get("diff.changed")) })
    };
    capture_diff_slices(Algorithm::Myers, &old, &new).iter().map(part).collect()
}
