//! Pane 4: the selected candidate as a diff, or the code as it stands, coloured by doubt.

use ratatui::layout::Rect;
use ratatui::text::Line;

use super::beside::Runs;
use super::canvas::{Canvas, quote, status};
use crate::code::{Edit, indent_of};
use crate::session::token::text_of;
use crate::session::{Bearing, Candidate, CandidateId, Token, Way};
use crate::tui::app::{App, Shown, Target};
use crate::tui::listing::{Diff, changes, doubts, hidden, visible};
use crate::tui::popup_keys::other_choices;
use crate::tui::text::{fit, plain, span, wrap};
use crate::view;

pub fn draw(canvas: &mut Canvas, app: &mut App) {
    if let Some(id) = app.offered {
        return whole_patch(canvas, app, id);
    }
    let Some(shown) = &app.shown else {
        canvas.border("4 Patch", "");
        return canvas.placeholder(
            "Patches appear here as the model proposes them. Your files change only when you accept one.",
        );
    };
    let session = &app.session;
    let look = canvas.look;
    let suspect = &session.suspects[shown.site.suspect];
    let code = &suspect.code;
    let which = shown.site.parent.map_or("unpatched".into(), |id| format!("#{id}"));
    canvas.border("4 Patch", &format!("{which}  {}  {}", code.title(), code.file));

    let paints = doubts(look, &shown.tokens, Some(shown.cursor), &shown.suspicious);
    let diff = Diff {
        path: &code.file,
        first_line: code.line,
        old: &code.text,
        new: &shown.tokens,
        paints,
        heat: &suspect.heat,
    };
    let gutter = diff.gutter();
    let text = session.text(shown.site);
    let at = shown.token().map_or(0, |(bytes, token)| visible(bytes.start, token).start);
    let runs = Runs::new(app, shown.site, (canvas.width() / 3).clamp(16, 40));
    let mut rows = Vec::new();
    let mut cursor = 0..1;
    for row in diff.rows(look) {
        // A click counts from the first column of code, which lacks the function's own indentation.
        let bytes = row
            .bytes
            .clone()
            .map(|bytes| bytes.start + hidden(text.get(bytes.clone()).unwrap_or_default(), indent_of(text))..bytes.end);
        let has_cursor = row.bytes.as_ref().is_some_and(|bytes| bytes.contains(&at));
        let (values, matter) = runs.as_ref().and_then(|runs| runs.beside(row.side)).unwrap_or_default();
        let wrapped = row.lines_with(look, canvas.width(), gutter + 4, span(values, look.theme.get("value")), matter);
        if has_cursor {
            cursor = rows.len()..rows.len() + wrapped.len();
        }
        rows.extend(wrapped.into_iter().enumerate().map(|(index, line)| (line, bytes.clone().filter(|_| index == 0))));
    }
    if let Some(id) = shown.site.parent {
        let mut others = session.whole_patch(id).changes;
        let is_shown = |edit: &Edit| edit.is_of(code) || edit.region == *code;
        others.retain(|change| !change.edit().is_some_and(is_shown));
        let colours = |text: &str| session.lineage(Some(id)).find_map(|own| own.coloured(text)).cloned();
        rows.extend(changes(look, &others, &colours, "and in ", canvas.width()).into_iter().map(|line| (line, None)));
    }

    let mut notes = notes(canvas, app, shown);
    let call = runs.as_ref().map(|runs| span(format!(" {}", runs.call()), look.theme.get("value")));
    notes.splice(1..1, call.into_iter().flat_map(|call| wrap(call.into(), canvas.width(), 3).into_iter().take(2)));
    notes.truncate(canvas.height() / 2);
    let whole = canvas.area;
    let height = canvas.height() - notes.len();
    let margin = (height.saturating_sub(cursor.len()) / 2).min(3);
    let top =
        app.view.code_scroll.max((cursor.end + margin).saturating_sub(height)).min(cursor.start.saturating_sub(margin));
    app.view.code_scroll = top.min(rows.len().saturating_sub(height));
    for (area, (line, bytes)) in whole.rows().take(height).zip(rows.into_iter().skip(app.view.code_scroll)) {
        canvas.frame.render_widget(line, area);
        app.view.targets.extend(
            bytes.map(|bytes| (Rect { x: area.x + gutter as u16, ..area }.intersection(area), Target::Code(bytes))),
        );
    }
    canvas.area = Rect { y: whole.y + height as u16, height: notes.len() as u16, ..whole };
    canvas.text(notes);
}

/// A candidate that changes no function: all its changes, to scroll through.
fn whole_patch(canvas: &mut Canvas, app: &mut App, id: CandidateId) {
    let patch = app.session.whole_patch(id);
    canvas.border("4 Patch", &format!("#{id}  {}", view::count(patch.paths().len(), "file")));
    let rows = changes(
        canvas.look,
        &patch.changes,
        &|text| app.session.candidates[id].coloured(text).cloned(),
        "",
        canvas.width(),
    );
    let mut notes = [vec![rule(canvas)], outcome(canvas, app, &app.session.candidates[id])].concat();
    notes.truncate(canvas.height() / 2);
    let height = canvas.height() - notes.len();
    app.view.code_scroll = app.view.code_scroll.min(rows.len().saturating_sub(height));
    app.view.targets.push((canvas.area, Target::Patch));
    let rows = rows.into_iter().skip(app.view.code_scroll).chain(std::iter::repeat(Line::default()));
    canvas.text(rows.take(height).chain(notes));
}

fn rule(canvas: &Canvas) -> Line<'static> {
    span("─".repeat(canvas.width()), canvas.look.theme.get("ui.border")).into()
}

/// Text that the user typed is given a probability of 1, though it is none of the model's choices.
fn is_typed(app: &App, shown: &Shown, token: &Token) -> bool {
    token.p >= 1.0
        && !token.top.iter().any(|choice| choice.p >= 1.0 && choice.text.starts_with(token.text.as_str()))
        && app.session.lineage(shown.site.parent).any(|own| own.origin.way == Way::User)
}

/// Under the code: the token at the cursor, and what became of the candidate.
fn notes(canvas: &Canvas, app: &App, shown: &Shown) -> Vec<Line<'static>> {
    let theme = &canvas.look.theme;
    let token = match (&app.growing, shown.token()) {
        (Some(grown), _) => {
            span(format!(" branching: {}▍", text_of(grown).trim_start()), theme.get("status.busy")).into()
        }
        (_, Some((_, token))) if !token.top.is_empty() => {
            let others: String = other_choices(token)
                .filter(|choice| choice.p >= 0.005)
                .map(|choice| format!(" {} {:.0}%", quote(&choice.text), 100.0 * choice.p))
                .collect();
            let own = span(quote(&token.text), theme.doubt(token.doubt()).patch(theme.get("ui.title")));
            let room = canvas.width().saturating_sub(own.width() + 26);
            if is_typed(app, shown, token) {
                let others = if others.is_empty() { others } else { format!("; probabilities:{others}") };
                Line::from_iter([canvas.faint(" you typed "), own, canvas.faint(fit(&others, room + 14))])
            } else {
                Line::from_iter([
                    canvas.faint(" token probabilities: "),
                    own,
                    plain(format!(" {:.0}%", 100.0 * token.p)),
                    canvas.faint(fit(&if others.is_empty() { others } else { format!(",{others}") }, room)),
                ])
            }
        }
        _ if app.session.model.as_ref().is_some_and(|model| model.chat_only)
            && shown.site.parent.is_some()
            && shown.tokens.iter().all(|token| token.top.is_empty()) =>
        {
            let text = " token colours need a local model: `aprt models pull` downloads one";
            canvas.faint(fit(text, canvas.width())).into()
        }
        _ if app.has_no_model => Line::default(),
        _ if app.session.suspects[shown.site.suspect].reading.is_empty() && shown.site.parent.is_none() => {
            canvas.faint(" the model has not read this function yet").into()
        }
        _ => canvas.faint(" the model has not scored this token").into(),
    };
    let mut notes = Vec::from_iter([rule(canvas), token].into_iter().filter(|line| line.width() > 0));
    match app.candidate() {
        Some(candidate) => notes.extend(outcome(canvas, app, candidate)),
        None => {
            let tokens = if app.has_no_model { "" } else { "  1 2 3: where the model would edit" };
            notes.push(canvas.faint(fit(&format!(" ●: suspicious line{tokens}"), canvas.width())).into())
        }
    }
    notes
}

/// Its verdict, and the evidence.
fn outcome(canvas: &Canvas, app: &App, candidate: &Candidate) -> Vec<Line<'static>> {
    let line = |(bearing, text)| {
        let scope = if bearing == Bearing::Against { "status.warning" } else { "ui.faint" };
        wrap(span(format!(" {text}"), canvas.look.theme.get(scope)).into(), canvas.width(), 3)
    };
    let cause = view::cause(&app.session, candidate).map(|text| (Bearing::Neither, text));
    let unmet = view::unmet(candidate).map(|text| (Bearing::Against, text));
    let notes = unmet.into_iter().chain(cause).chain(view::evidence(candidate));
    [verdict(canvas, app, candidate)].into_iter().chain(notes.flat_map(line)).collect()
}

fn verdict(canvas: &Canvas, app: &App, candidate: &Candidate) -> Line<'static> {
    let status = status(candidate, canvas.look);
    let way = match candidate.origin.way {
        Way::Branch => "model continuation",
        Way::Guards => "added guard",
        Way::Conditions => "condition search",
        Way::Values => "value search",
        Way::Reread => "model rewrite",
        Way::Mutations => "mutation",
        Way::Revert => "partial revert",
        Way::Expected => "string edit",
        Way::Loop => "model edit",
        Way::TokenRepair | Way::LoopFork => "TokenRepair",
        Way::Dqure => "D-QURE",
        Way::Sample => "model sample",
        Way::Chat => "model chat",
        Way::User => "your edit",
        Way::Mend => "diagnosis",
        Way::TakeBack => "revert",
        Way::TestUpdate => "test update",
        Way::Write => "generated code",
        Way::WithTest => "your answer",
    };
    let exchange = candidate.origin.exchange.and_then(|id| app.session.exchanges.get(id));
    let questions: String =
        exchange.iter().flat_map(|exchange| &exchange.questions).map(|id| format!(" Q{id}")).collect();
    let parent = candidate.parent().map_or(0, CandidateId::number);
    let with = if questions.is_empty() { "" } else { ", with" };
    let base = if parent == 0 { String::new() } else { format!(", based on #{parent}") };
    let source = format!("  via {way}{base}{with}{questions}");
    let failure =
        candidate.verdict().and_then(|verdict| verdict.failure.as_ref()?.message.lines().next()).unwrap_or_default();
    let room = canvas.width().saturating_sub(status.width() + source.len() + 3);
    Line::from_iter([plain(" "), status, canvas.faint(source), plain(format!("  {}", fit(failure, room)))])
}
