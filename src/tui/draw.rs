//! The frame: a header, the panes, a line of status and a line of key hints.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Rect};
use ratatui::text::{Line, Span};
use ratatui::widgets::Block;

use super::app::{App, Pane, Target};
use super::keymap::Action;
use super::look::Look;
use super::popup::Popup;
use super::text::{fit, plain, span, wrap};
use super::{overlay, panes};
use crate::session::{Confidence, Outcome, Stop, Way};
use crate::view;

/// Seconds without a patch, after which the status line says how the user can help.
const LONG_SEARCH: f64 = 60.0;

pub fn draw(frame: &mut Frame, app: &mut App, look: &Look) {
    let area = frame.area();
    app.view.targets.clear();
    app.view.width = area.width.into();
    frame.render_widget(Block::new().style(look.theme.get("ui.text")), area);
    if area.width < 40 || area.height < 10 {
        return frame.render_widget(Line::from("aprt needs 40×10"), area);
    }
    let status = wrap(status(app, look), area.width.into(), 1);
    let diagnosis = view::diagnosis(&app.session).filter(|_| area.height >= 18);
    let diagnosis =
        diagnosis.map(|text| wrap(span(format!(" {text}"), look.theme.get("ui.title")).into(), area.width.into(), 1));
    let heights = [
        Constraint::Length(1),
        Constraint::Length(diagnosis.as_ref().map_or(0, |lines| lines.len().min(2) as u16)),
        Constraint::Fill(1),
        Constraint::Length(status.len().min(3) as u16),
        Constraint::Length(1),
    ];
    let [top, said, body, middle, bottom] = Layout::vertical(heights).areas(area);
    header(frame, top, app, look);
    frame.render_widget(ratatui::text::Text::from(diagnosis.unwrap_or_default()), said);
    // A terminal too small for four panes shows one at a time.
    if app.zoomed || app.focus == Pane::Run || area.width < 72 || area.height < 18 {
        panes::draw(frame, body, app.focus, app, look);
    } else {
        let [left, right] = Layout::horizontal([Constraint::Fill(5), Constraint::Fill(7)]).areas(body);
        let stack = [Pane::Failure, Pane::Suspects, Pane::Questions];
        let areas: [Rect; 3] = Layout::vertical([8, 6, 7].map(Constraint::Fill)).areas(left);
        for (pane, area) in stack.into_iter().zip(areas).chain([(Pane::Patch, right)]) {
            panes::draw(frame, area, pane, app, look);
        }
    }
    frame.render_widget(ratatui::text::Text::from(status), middle);
    hints(frame, bottom, app, look);
    overlay::draw(frame, body, app, look);
}

fn header(frame: &mut Frame, area: Rect, app: &App, look: &Look) {
    let session = &app.session;
    let theme = &look.theme;
    let name = session.root.file_name().unwrap_or_default().to_string_lossy();
    let tests = view::baseline(session).unwrap_or("running the tests…".into());
    let left = Line::from_iter([
        span(" aprt  ", theme.get("ui.title.focus")),
        span(fit(&name, 20), theme.get("ui.title")),
        plain("  "),
        plain(tests),
    ]);
    let seconds = app.clock as u64;
    let tokens = view::tokens(session).map(|tokens| format!("  {tokens}")).unwrap_or_default();
    let progress = plain(format!("{tokens}  {} tested  {}:{:02} ", session.tested(), seconds / 60, seconds % 60));
    let room = usize::from(area.width).saturating_sub(left.width() + progress.width() + 2);
    let model = match &session.model {
        // Never cut short: the user must be able to see that their code leaves the machine.
        Some(crate::session::ModelInfo { remote: Some(host), .. }) => {
            span(format!(" code goes to {host}"), theme.get("status.warning"))
        }
        Some(model) => span(fit(&format!("{}  {}", model.name, model.device), room), theme.get("ui.faint")),
        None => plain(""),
    };
    frame.render_widget(left, area);
    frame.render_widget(Line::from_iter([model, progress]).right_aligned(), area);
}

fn status(app: &App, look: &Look) -> Line<'static> {
    let session = &app.session;
    let key = |action| look.keymap.key(action);
    let (text, scope) = match (&app.note, &session.error, session.accepted, of_a_pass(app, look), session.stopped) {
        (Some(note), ..) => (note.clone(), "status.warning"),
        _ if app.is_read_only => {
            ("an exported session, read-only: the test results are from the sender's machine".into(), "ui.faint")
        }
        (_, Some(error), ..) => (format!("{}; {}", error.cause, error.hint), "status.fail"),
        (_, _, Some(id), ..) => (
            format!(
                "#{id} is applied to your files: press {} to undo, {} to quit",
                key(Action::Undo),
                key(Action::Quit)
            ),
            "status.pass",
        ),
        (.., Some((passing, scope)), None) => (format!("{passing} (still searching)"), scope),
        (.., Some(passing), _) => passing,
        (.., Some(Stop::Green)) if app.watching => {
            ("no test fails; waiting for your files to change".into(), "status.pass")
        }
        (.., Some(Stop::Green)) if app.recording().is_some() && session.candidates.is_empty() => {
            let text = format!(
                "nothing fails: if a value is wrong, select it and press {} to say what it should be",
                key(Action::Expect)
            );
            (text, "status.pass")
        }
        (.., Some(Stop::Green)) => ("no test fails any more".into(), "status.pass"),
        _ if let Some(again) = session.pending().find(|candidate| candidate.retesting) => {
            (format!("testing #{} again, on your files as they are now…", again.id), "status.busy")
        }
        _ if let Some(near) = session.pending().find(|candidate| candidate.awaits_the_suite()) => {
            let progress = if session.is_preview() { session.working.as_str() } else { "" };
            let progress = if progress.is_empty() { "running the whole suite" } else { progress };
            (format!("#{} passes the failing tests; {progress}…", near.id), "status.busy")
        }
        (.., Some(Stop::Diagnosed)) if let Some(update) = session.offer(Way::TestUpdate) => (
            format!(
                "#{} updates the tests: if you meant your change, press {}; if not, press {} to search for a fix",
                update.id,
                key(Action::Accept),
                key(Action::Pause)
            ),
            "status.warning",
        ),
        (.., Some(Stop::Diagnosed)) => (
            format!("the code is not at fault: press {} to search for a fix anyway", key(Action::Pause)),
            "status.warning",
        ),
        (.., Some(Stop::NeedsConsent)) => {
            let why = session
                .unverified()
                .map_or("no patch can be tested".into(), |own| format!("#{} is not verified", own.id));
            (
                format!(
                    "{why}, because the tests do not work in the sandbox: press {} to run them outside it",
                    key(Action::Pause)
                ),
                "status.warning",
            )
        }
        (.., Some(Stop::Exhausted)) if app.has_no_model && app.focus == Pane::Run => {
            (format!("no model is in use: press {} to fix the code yourself", key(Action::Visit)), "ui.faint")
        }
        (.., Some(Stop::Exhausted)) if app.has_no_model => (
            format!(
                "no model is in use: press {} to step through the run, {} to edit the function and test it",
                key(Action::Run),
                key(Action::Edit)
            ),
            "ui.faint",
        ),
        (.., Some(why)) => (
            format!(
                "{}: press {} to continue, {} to give a hint",
                view::stop(why),
                key(Action::Pause),
                key(Action::Hint)
            ),
            "status.warning",
        ),
        _ if (session.baseline.is_none() || session.is_preview()) && !session.working.is_empty() => {
            (format!("{}…", session.working), "status.busy")
        }
        _ if session.baseline.is_none() => ("reproducing the failure in a scratch copy…".into(), "status.busy"),
        _ if app.has_no_model && session.pending().next().is_none() => {
            ("diagnosing the failure…".into(), "status.busy")
        }
        _ if session.model.is_none() && !app.has_no_model => ("loading the model…".into(), "status.busy"),
        _ if session.working.is_empty() => {
            (format!("testing {}…", view::count(session.pending().count(), "candidate")), "status.busy")
        }
        _ if app.clock > LONG_SEARCH => {
            let (hint, edit) = (key(Action::Hint), key(Action::Edit));
            (format!("{}… (no patch yet: {hint} gives a hint, {edit} edits the code)", session.working), "status.busy")
        }
        _ => (format!("{}…", session.working), "status.busy"),
    };
    span(format!(" {text}"), look.theme.get(scope)).into()
}

/// The status line once a patch passes, and its scope.
fn of_a_pass(app: &App, look: &Look) -> Option<(String, &'static str)> {
    let best = app.session.best()?;
    let key = |action| look.keymap.key(action);
    let shown = app.candidate().filter(|shown| shown.is(Outcome::Passes) && !shown.is_refuted());
    let next = match (shown, &app.session.dilemma) {
        (None, _) => format!("press {} to see it", key(Action::Best)),
        (Some(_), Some(_)) => {
            format!(
                "read it; press {} to choose between patches, {} to accept",
                key(Action::Answer),
                key(Action::Accept)
            )
        }
        (Some(shown), None) => match app.session.sites(shown.id).len() {
            0 | 1 => format!("read it, then press {} to accept", key(Action::Accept)),
            places => format!("read its changes in {places} places, then press {} to accept", key(Action::Accept)),
        },
    };
    let pass = shown.unwrap_or(best);
    let scope = if pass.confidence() == Some(Confidence::Strong) { "status.pass" } else { "status.warning" };
    Some((format!("#{} passes the tests: {next}", pass.id), scope))
}

/// As many of the pane's keys as fit, most useful first. Help and quit always do.
fn hints(frame: &mut Frame, area: Rect, app: &mut App, look: &Look) {
    use Action as A;
    let applied = app.session.accepted.is_some();
    let wanted: &[(&[Action], &str)] = match (&app.popup, app.focus) {
        (Some(Popup::Viewer(_)), _) => &[
            (&[A::Down, A::Up], "scroll"),
            (&[A::Find], "search"),
            (&[A::NextDoubt], "next match"),
            (&[A::Back], "close"),
        ],
        (Some(Popup::Alternatives { .. }), _) => {
            &[(&[A::Down, A::Up], "choose"), (&[A::Confirm], "branch"), (&[A::Type], "type"), (&[A::Back], "cancel")]
        }
        (Some(Popup::Dilemma { .. }), _) => {
            &[(&[A::Down, A::Up], "choose"), (&[A::Confirm], "answer"), (&[A::Back], "cancel")]
        }
        (Some(Popup::Confirm { .. }), _) => &[],
        (Some(_), _) => &[(&[A::Confirm], "done"), (&[A::Back], "cancel")],
        (_, Pane::Run) => &[
            (&[A::Down, A::Up], "step"),
            (&[A::Right, A::Left], "in/out"),
            (&[A::Why], "why"),
            (&[A::NextDoubt], "next value"),
            (&[A::Find], "search"),
            (&[A::Expect], "expect"),
            (&[A::Evaluate], "evaluate"),
            (&[A::Back], "back"),
            (&[A::LineDown, A::LineUp], "line"),
            (&[A::PreviousTurn, A::NextTurn], "previous/next iteration"),
            (&[A::Confirm], "open"),
            (&[A::Wrong], "where it went wrong"),
            (&[A::Compare], "compare with a passing call"),
            (&[A::Visit], "open in editor"),
        ],
        (_, Pane::Failure) => &[
            (&[A::Down, A::Up], "failure"),
            (&[A::LineDown, A::LineUp], "scroll"),
            (&[A::Output], "full log"),
            (&[A::Toggle], "include/ignore"),
            (&[A::Zoom], "zoom"),
        ],
        (_, Pane::Suspects) => &[
            (&[A::Down, A::Up], "suspect"),
            (&[A::Toggle], "pin"),
            (&[A::Dismiss], "dismiss"),
            (&[A::Find], "find"),
            (&[A::Patch], "patch"),
            (&[A::Zoom], "zoom"),
        ],
        (_, Pane::Questions) => &[
            (&[A::Toggle], "on/off in the prompt"),
            (&[A::Edit], "edit"),
            (&[A::Add], "add"),
            (&[A::Hint], "hint"),
            (&[A::AskAgain], "ask again"),
            (&[A::Patch], "patch"),
            (&[A::Down, A::Up], "question"),
        ],
        _ if app.candidate().is_none() => &[
            (&[A::Run], "view run"),
            (&[A::Branch], "branch"),
            (&[A::NextDoubt], "next uncertain token"),
            (&[A::Down, A::Up], "candidate"),
            (&[A::Left, A::Right], "token"),
            (&[A::Edit], "edit"),
            (&[A::Best], "best"),
            (&[A::Hint], "hint"),
            (&[A::Pause], "pause"),
            (&[A::Zoom], "zoom"),
        ],
        _ if applied => {
            &[(&[A::Undo], "undo"), (&[A::Copy], "copy"), (&[A::Export], "export"), (&[A::Down, A::Up], "candidate")]
        }
        _ if app.offered.is_some() => &[
            (&[A::Accept], "accept"),
            (&[A::Reject], "reject"),
            (&[A::LineDown, A::LineUp], "scroll"),
            (&[A::Down, A::Up], "candidate"),
            (&[A::Output], "output"),
            (&[A::Zoom], "zoom"),
        ],
        _ if app.session.model.as_ref().is_some_and(|model| model.chat_only) => &[
            (&[A::Accept], "accept"),
            (&[A::Reject], "reject"),
            (&[A::Hint], "hint"),
            (&[A::Run], "view run"),
            (&[A::Down, A::Up], "candidate"),
            (&[A::Edit], "edit"),
            (&[A::Output], "output"),
            (&[A::Zoom], "zoom"),
        ],
        _ => &[
            (&[A::Accept], "accept"),
            (&[A::Reject], "reject"),
            (&[A::Branch], "branch"),
            (&[A::Run], "view run"),
            (&[A::Down, A::Up], "candidate"),
            (&[A::NextDoubt], "next uncertain token"),
            (&[A::Left, A::Right], "token"),
            (&[A::Edit], "edit"),
            (&[A::Undo], "undo"),
            (&[A::Output], "output"),
            (&[A::Filter], "show failed"),
            (&[A::Hint], "hint"),
            (&[A::Pause], "pause"),
            (&[A::Zoom], "zoom"),
        ],
    };
    let always: &[(&[Action], &str)] =
        if app.popup.is_some() { &[] } else { &[(&[A::Help], "help"), (&[A::Quit], "quit")] };
    let hint = |(actions, words): &(&[Action], &str)| {
        let keys: Vec<&str> = actions.iter().map(|&action| look.keymap.key(action)).collect();
        (
            actions[0],
            Line::from_iter([
                Span::raw(" "),
                span(keys.join("/"), look.theme.get("ui.key")),
                plain(format!(" {words} ")),
            ]),
        )
    };
    let mut room = usize::from(area.width).saturating_sub(always.iter().map(|wanted| hint(wanted).1.width()).sum());
    let fitting = wanted
        .iter()
        .filter(|(actions, _)| app.popup.is_some() || app.why_not(actions[0]).is_none())
        .map(hint)
        .take_while(|(_, line)| room.checked_sub(line.width()).inspect(|&left| room = left).is_some());
    let mut x = area.x;
    for (action, line) in Vec::from_iter(fitting.chain(always.iter().map(hint))) {
        let place = Rect { x, width: line.width() as u16, ..area }.intersection(area);
        frame.render_widget(line, place);
        app.view.targets.push((place, Target::Key(action)));
        x = place.right();
    }
}
