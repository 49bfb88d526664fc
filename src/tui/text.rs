//! Styled lines that are safe to draw and fit their width.

use ratatui::style::Style;
use ratatui::text::{Line, Span};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use crate::view::inert;

/// Every text from outside goes through this.
pub fn span(text: impl AsRef<str>, style: Style) -> Span<'static> {
    Span::styled(inert(text.as_ref()).replace('\t', "    ").replace('\n', "↵"), style)
}

pub fn plain(text: impl AsRef<str>) -> Span<'static> {
    span(text, Style::default())
}

/// At most `width` columns, with an ellipsis if that cuts it.
pub fn fit(text: &str, width: usize) -> String {
    let text = plain(text).content;
    if text.width() <= width {
        return text.into();
    }
    let mut used = 1;
    let kept = text.chars().take_while(|c| {
        used += c.width().unwrap_or(0);
        used <= width
    });
    kept.chain((width > 0).then_some('…')).collect()
}

/// Exactly `width` columns.
pub fn pad(text: &str, width: usize) -> String {
    let text = fit(text, width);
    format!("{text}{}", " ".repeat(width.saturating_sub(text.width())))
}

/// Breaks a line after a space or a bracket where it can. Later rows are indented by `hang` columns.
pub fn wrap(line: Line<'static>, width: usize, hang: usize) -> Vec<Line<'static>> {
    if line.width() <= width {
        return vec![line];
    }
    let hang = hang.min(width / 2);
    let mut rows = Vec::new();
    let cells: Vec<(char, Style)> =
        line.spans.iter().flat_map(|span| span.content.chars().map(|c| (c, span.style))).collect();
    let mut rest = &cells[..];
    while !rest.is_empty() {
        let indent = if rows.is_empty() { 0 } else { hang };
        let ends = rest.iter().scan(indent, |used, (c, _)| {
            *used += c.width().unwrap_or(0);
            Some(*used)
        });
        let most = ends.take_while(|&used| used <= width).count().max(1);
        let space = rest[..most]
            .iter()
            .rposition(|(c, _)| matches!(c, ' ' | '('))
            .filter(|&space| most < rest.len() && space > most / 2);
        let row;
        (row, rest) = rest.split_at(space.map_or(most, |space| space + 1));
        let spans = row
            .chunk_by(|a, b| a.1 == b.1)
            .map(|run| Span::styled(run.iter().map(|(c, _)| c).collect::<String>(), run[0].1));
        rows.push(Line::from_iter([Span::raw(" ".repeat(indent))].into_iter().chain(spans)).style(line.style));
    }
    rows
}

/// Puts values after a line of code if they fit. If not, they get a row of their own if they `matter`.
pub fn annotated(
    mut rows: Vec<Line<'static>>,
    values: Span<'static>,
    width: usize,
    matter: bool,
) -> Vec<Line<'static>> {
    let Some(last) = rows.last_mut().filter(|_| !values.content.is_empty()) else { return rows };
    let room = width.saturating_sub(last.width() + 2);
    if values.width() <= room || room >= if matter { 40 } else { 10 } {
        let gap = (width * 2 / 5).saturating_sub(last.width()).min(room.saturating_sub(values.width())) + 2;
        last.extend([plain(" ".repeat(gap)), span(fit(&values.content, room), values.style)]);
    } else if matter {
        let indent = width.saturating_sub(values.width()).clamp(4, (width * 2 / 5 + 2).max(4));
        rows.push(Line::from_iter([
            plain(" ".repeat(indent)),
            span(fit(&values.content, width.saturating_sub(indent)), values.style),
        ]));
    }
    rows
}

/// Each line of a text, in one style.
pub fn lines(text: &str, style: Style) -> impl Iterator<Item = Line<'static>> {
    text.lines().map(move |line| span(crate::code::cut_middle(line, 4000), style).into())
}

#[cfg(test)]
mod tests {
    use super::*;

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn wrapping_loses_nothing_and_fits(text in "[a 中\t\x1b\u{301}é]{0,80}", width in 4usize..30) {
            let rows = wrap(plain(&text).into(), width, 0);
            assert!(rows.iter().all(|row| row.width() <= width && !row.to_string().contains(char::is_control)));
            assert_eq!(rows.iter().map(Line::to_string).collect::<String>(), plain(&text).content);
            assert_eq!(pad(&text, width).width(), width);
        }
    }
}
