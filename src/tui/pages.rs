//! The texts that open in the viewer.

use ratatui::style::Style;
use ratatui::text::Line;

use super::app::{App, Pane};
use super::listing::{Diff, changes, doubts};
use super::look::Look;
use super::panes;
use super::popup::Popup;
use super::text::{fit, lines, pad, plain, span};
use crate::session::{Candidate, CandidateId, Session, Site, SuspectId};
use crate::trace::{Recording, StepId};
use crate::view;

fn heading(look: &Look, text: &str) -> [Line<'static>; 2] {
    [Line::default(), span(text, look.theme.get("ui.title.focus")).into()]
}

pub fn help(look: &Look, focus: Pane) -> Popup {
    let theme = &look.theme;
    let scale = [("over 50%", 0.5), ("over 80%", 0.8), ("over 95%", 0.95)]
        .map(|(text, doubt)| [plain(" "), span(text, theme.doubt(doubt))]);
    let mut page = vec![
        Line::from_iter(
            [plain("Token colours show the model's uncertainty:")].into_iter().chain(scale.into_iter().flatten()),
        ),
        Line::from_iter([
            span("1 2 3", theme.get("doubt.number")),
            plain(" under the code: the tokens that the model would most like to replace"),
        ]),
        plain("· run by the failing tests   ● most suspicious: fewest passing tests run it").into(),
        plain("In the run:  ◆ the failure depends on this step   ✗ it fails here").into(),
        plain("In brackets is the name under which config.toml can rebind a key").into(),
    ];
    let mut last = "";
    let mut actions = Vec::from_iter(look.keymap.help());
    actions.sort_by_key(|&(section, ..)| focus != Pane::Run || section != "Run");
    for (section, keys, name, help) in actions {
        if std::mem::replace(&mut last, section) != section {
            page.extend(heading(look, section));
        }
        page.push(Line::from_iter([
            span(pad(&keys, 17), theme.get("ui.key")),
            plain(help),
            span(format!("  [{name}]"), theme.get("ui.faint")),
        ]));
    }
    Popup::viewer("Help", page)
}

/// The call under the cursor and the nearest passing one, each as of the step at which they part.
pub fn beside_passing(app: &App, look: &Look) -> Option<Popup> {
    let recording = app.stepped()?;
    let step = app.replay.cursor.as_ref()?.step;
    let call = recording.trace.steps[step].call;
    let (theirs, parting) = app.session.parting(recording, call)?;
    let ends =
        recording.trace.calls[call].steps.last().copied().zip(theirs.trace.calls[parting.other].steps.last().copied());
    let (own, other) = parting.fork.or(ends)?;
    // Side by side where there is room, and else one above the other.
    let room = app.view.width.saturating_sub(8);
    let width = if room >= 120 { room / 2 - 1 } else { room };
    let column = |recording: &Recording, step: StepId, title: &str, scope: &str| {
        let call = recording.on_screen(width / 3).call(recording.trace.steps[step].call);
        let heading = span(fit(&format!("{title}: {call}"), width), look.theme.get(scope));
        [heading.into()]
            .into_iter()
            .chain(panes::call_listing(look, recording, step, None, width).0)
            .collect::<Vec<Line>>()
    };
    let (failing, passing) =
        (column(recording, own, "failing", "status.fail"), column(theirs, other, "passing", "status.pass"));
    let mut page =
        vec![plain(recording.on_screen(30).parting(&theirs.on_screen(30), &parting)).into(), Line::default()];
    if width == room {
        page.extend(failing.into_iter().chain([Line::default()]).chain(passing));
    } else {
        page.extend((0..failing.len().max(passing.len())).map(|row| {
            let [left, right] = [&failing, &passing].map(|column| column.get(row).cloned().unwrap_or_default());
            let gap = plain(" ".repeat((width + 2).saturating_sub(left.width())));
            Line::from_iter(left.spans.into_iter().chain([gap]).chain(right.spans))
        }));
    }
    Some(Popup::viewer("Compared with a passing call", page))
}

/// The selected failure's report, then all that the test command printed.
pub fn log(app: &App, look: &Look) -> Popup {
    let mut page: Vec<Line> =
        app.session.warnings.iter().map(|warning| span(warning, look.theme.get("status.warning")).into()).collect();
    if let Some(failure) = app.failures().nth(app.failure) {
        page.extend(heading(look, &failure.id).into_iter().chain(report(&failure.report, look)));
    }
    if let Some(baseline) = &app.session.baseline {
        page.extend(
            heading(look, &format!("$ {}", baseline.command.join(" "))).into_iter().chain(report(&baseline.log, look)),
        );
    }
    Popup::viewer("Test output", page)
}

fn report<'a>(text: &'a str, look: &'a Look) -> impl Iterator<Item = Line<'static>> {
    let is_error = |line: &str| ["E ", "FAILED", "error"].iter().any(|start| line.starts_with(start));
    text.lines().flat_map(move |line| {
        lines(
            if line.is_empty() { " " } else { line },
            if is_error(line) { look.theme.get("status.fail") } else { Style::default() },
        )
    })
}

pub fn output(candidate: &Candidate, look: &Look) -> Popup {
    let mut page: Vec<Line> =
        candidate.warnings.iter().map(|warning| span(warning, look.theme.get("status.warning")).into()).collect();
    page.extend(
        candidate
            .verdict()
            .iter()
            .flat_map(|verdict| &verdict.fixed)
            .map(|id| span(format!("fixes {id}"), look.theme.get("status.pass")).into()),
    );
    if let Some(failure) = candidate.verdict().and_then(|verdict| verdict.failure.as_ref()) {
        page.extend(
            heading(look, &failure.id)
                .into_iter()
                .chain(report(if failure.report.is_empty() { &failure.message } else { &failure.report }, look)),
        );
    }
    Popup::viewer(format!("#{} {}", candidate.id, view::status(candidate)), page)
}

/// The exchange behind the selected question, candidate or colouring.
pub fn prompt(app: &App, look: &Look) -> Popup {
    let session = &app.session;
    let exchanges = &app.session.exchanges;
    let exchange = match (app.focus, session.questions.get(app.question), app.candidate()) {
        (Pane::Questions, Some(question), _) => exchanges.iter().find(|exchange| {
            exchange.replies.iter().any(|reply| reply.starts_with(question.text.trim_end_matches('?')))
        }),
        (.., Some(candidate)) => candidate.origin.exchange.and_then(|index| exchanges.get(index)),
        _ => app.site().and_then(|site| exchanges.get(session.suspects[site.suspect].read_with?)),
    };
    let Some(exchange) = exchange else {
        return Popup::viewer("Prompt", vec![plain("No prompt was used for this.").into()]);
    };
    let prompt = &exchange.prompt;
    let parts = [("System", &prompt.system)]
        .into_iter()
        .chain(prompt.earlier.iter().flat_map(|(asked, reply)| [("User", asked), ("Reply", reply)]))
        .chain([("User", &prompt.user), ("Start of the reply (prefilled)", &prompt.opening)])
        .chain(exchange.replies.iter().map(|reply| ("Reply", reply)))
        .filter(|(_, text)| !text.is_empty());
    Popup::viewer(
        "Prompt",
        parts.flat_map(|(title, text)| heading(look, title).into_iter().chain(lines(text, Style::default()))).collect(),
    )
}

pub fn compare(session: &Session, old: CandidateId, new: CandidateId, look: &Look) -> Popup {
    let mut suspects: Vec<SuspectId> =
        [old, new].iter().flat_map(|&id| session.lineage(Some(id))).filter_map(Candidate::suspect).collect();
    suspects.sort_unstable();
    suspects.dedup();
    let sides = [("-", "diff.removed", old), ("+", "diff.added", new)].into_iter();
    let side = |(sign, scope, id)| {
        Some(span(format!("{sign} #{id} {}", view::status(session.candidate(id)?)), look.theme.get(scope)).into())
    };
    let mut page: Vec<Line> = sides.filter_map(side).collect();
    let bases =
        [old, new].map(|id| session.lineage(Some(id)).last().filter(|base| base.draft().is_none()).map(|base| base.id));
    for base in bases.into_iter().flatten().filter(|_| bases[0] != bases[1]) {
        page.extend(heading(look, &format!("Only from #{base}")));
        page.extend(changes(look, &session.patch(base).changes, &|_| None, "", usize::MAX));
    }
    for suspect in suspects {
        let code = &session.suspects[suspect].code;
        let tokens = session.tokens(Site { suspect, parent: Some(new) });
        let old = session.text(Site { suspect, parent: Some(old) });
        let diff = Diff {
            path: &code.file,
            first_line: code.line,
            old,
            new: &tokens,
            paints: doubts(look, &tokens, None, &[]),
            heat: &[],
        };
        page.extend(
            heading(look, &format!("{} {}", code.file, code.title()))
                .into_iter()
                .chain(diff.rows(look).into_iter().map(|row| row.line)),
        );
    }
    Popup::viewer(format!("#{old} compared with #{new}"), page)
}
