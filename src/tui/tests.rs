//! Screens from a fixed session, and what keys do to it.

use crossterm::event::{Event as Input, KeyCode};
use proptest::prelude::*;
use ratatui::backend::TestBackend;

use super::*;
use crate::code::{Change, Edit, Patch, WholeFile};
use crate::engine::ModelRequest;
use crate::session::fixture::{self, candidate, site, suspect};
use crate::session::{JournalEntry, Mark, Origin, Outcome, Sign, Stage, TreeId, Turn, Way};

struct Screen {
    app: App,
    look: Look,
    terminal: ratatui::Terminal<TestBackend>,
}

impl Screen {
    fn new(width: u16, height: u16) -> Self {
        let look = Setup::load(&Options::default()).unwrap().look;
        let mut app = App::default();
        fixture::records().iter().for_each(|record| app.hear(record));
        Screen { app, look, terminal: ratatui::Terminal::new(TestBackend::new(width, height)).unwrap() }
    }

    fn press(&mut self, keys: &str) -> &mut Self {
        for key in keys.chars() {
            self.text();
            let code = [('\r', KeyCode::Enter), ('\x1b', KeyCode::Esc)]
                .into_iter()
                .find(|(known, _)| *known == key)
                .map_or(KeyCode::Char(key), |(_, code)| code);
            self.app.input(&Input::Key(code.into()), &self.look);
        }
        self
    }

    fn text(&mut self) -> String {
        self.terminal.draw(|frame| draw::draw(frame, &mut self.app, &self.look)).unwrap();
        self.terminal.backend().to_string()
    }

    fn hear(&mut self, event: Event) {
        self.app.hear(&Record { at: 20.0, event });
    }
}

/// A patch with every kind of change, and no suspect.
fn offer() -> Event {
    let file = |path: &str, text: &str| WholeFile { path: path.into(), text: text.into(), executable: false };
    let region = crate::code::Region {
        file: "blog/size.py".into(),
        line: 9,
        text: "A = 1\nB = 2\n".into(),
        test: false,
        function: None,
    };
    let patch = Patch::from_iter([
        Change::Rename { from: "blog/old.py".into(), to: "blog/size.py".into() },
        Change::Edit(Edit { region, text: "A = 1\nB = 3\n".into() }),
        Change::Add(file("blog/new.py", "C = 4\n")),
        Change::Remove(file("blog/gone.py", "D = 5\n")),
    ]);
    Event::Offered { id: candidate(5), patch, origin: Origin::new(Way::User, None), warnings: Vec::new() }
}

#[test]
fn a_patch_of_several_files_is_shown_whole_and_can_be_accepted() {
    let mut screen = Screen::new(100, 30);
    screen.hear(offer());
    screen.hear(fixture::judged(candidate(5), fixture::verdict(Outcome::Passes)));
    insta::assert_snapshot!("several_files", screen.press("j").text());
    assert_eq!(screen.press("a").app.effects, [Effect::Send(Command::Accept(candidate(5)))]);
}

#[test]
fn no_verdict_on_other_files_is_shown_as_standing() {
    let mut screen = Screen::new(80, 24);
    screen.hear(Event::Looked { tree: TreeId("another".into()) });
    let text = screen.press("f").text();
    assert!(!text.contains("passes") && text.contains("testing again") && text.contains("old: fails 1"), "{text}");
}

#[test]
fn only_a_strong_pass_has_the_colour_of_success() {
    for (sign, words) in
        [(None, "passes 5/5"), (Some(Sign::Rival), "passes, weak"), (Some(Sign::Pinned), "passes, strong")]
    {
        let mut screen = Screen::new(100, 30);
        sign.into_iter().for_each(|sign| screen.hear(fixture::assessed(candidate(2), sign)));
        let text = screen.text();
        let success = screen.look.theme.get("status.pass").fg;
        assert!(text.contains(words) && text.contains("the evidence") == sign.is_some(), "{text}");
        let cells = screen.terminal.backend().buffer().content();
        let is_green = cells
            .windows(2)
            .any(|pair| Some(pair[0].fg) == success && [pair[0].symbol(), pair[1].symbol()] == ["s", "s"]);
        assert_eq!(is_green, sign == Some(Sign::Pinned), "{text}");
    }
}

#[test]
fn an_older_patch_is_undone_only_after_a_yes() {
    let entry = JournalEntry { turn: Turn::Undo, number: 7 };
    for (key, expected) in [("y", vec![Effect::Send(Command::Confirmed(entry))]), ("u", Vec::new())] {
        let mut screen = Screen::new(80, 24);
        screen.hear(Event::Confirming { question: "Take it back?".into(), entry });
        assert!(screen.text().contains("Take it back?"));
        assert_eq!(screen.press(key).app.effects, expected);
    }
}

#[test]
fn screens() {
    insta::assert_snapshot!("small", Screen::new(80, 24).text());
    insta::assert_snapshot!("large", Screen::new(200, 60).text());
    insta::assert_snapshot!("alternatives", Screen::new(80, 24).press("jb").text());
    insta::assert_snapshot!("comparison", Screen::new(80, 24).press("fmjjm").text());
    insta::assert_snapshot!("run", Screen::new(80, 24).press("v").text());
    insta::assert_snapshot!("help", Screen::new(80, 24).press("?").text());
}

#[test]
fn the_help_in_the_run_begins_with_its_keys() {
    let text = Screen::new(80, 24).press("v?").text();
    assert!(text.contains("[why]") && !text.contains("[accept]"), "{text}");
}

#[test]
fn keys_become_commands() {
    let check = |keys: &str, expected: &[Command]| {
        let effects = std::mem::take(&mut Screen::new(80, 24).press(keys).app.effects);
        assert_eq!(effects, expected.iter().cloned().map(Effect::Send).collect::<Vec<_>>(), "{keys}");
    };
    check("a", &[Command::Accept(candidate(2))]);
    check("fjjan", &[]);
    check("fjjayr", &[Command::Force(candidate(1)), Command::Reject(candidate(1))]);
    check("2j d", &[Command::Mark(suspect(1), Mark::Pinned), Command::Mark(suspect(1), Mark::Dismissed)]);
    check("iq or a\r", &[Command::Hint("q or a".into())]);
    let at = fixture::session().suspects[suspect(0)].code.text.find('+').unwrap();
    check(
        "jb\r",
        &[Command::ModelRequest(ModelRequest::Branch { site: site(None), old: at..at + 1, text: "-".into() })],
    );
    let question =
        crate::session::Question { relevant: true, by_user: true, ..fixture::session().questions.raw[1].clone() };
    check("3j ", &[Command::Question { index: Some(1.into()), question }]);
}

#[test]
fn nothing_moves_under_the_cursor() {
    let mut screen = Screen::new(80, 24);
    let selected =
        |screen: &mut Screen| screen.text().lines().position(|line| line.contains("▸└ #4") || line.contains("▸├ #4"));
    let row = selected(screen.press("fG"));
    let (site, text) = (site(Some(1)), screen.app.session.text(site(Some(1))).to_owned());
    for id in 5..30 {
        screen.hear(Event::Proposed {
            id: candidate(id),
            proposal: fixture::proposal(site, &text, "+ 1", &format!("+ {id}")),
            warnings: Vec::new(),
        });
        screen.hear(fixture::judged(candidate(id), fixture::verdict(Outcome::Passes)));
        assert!(row.is_some() && selected(&mut screen) == row);
    }
}

#[test]
fn of_the_candidates_from_a_branch_the_one_that_passes_is_selected() {
    let mut screen = Screen::new(80, 24);
    let text = screen.app.session.text(site(None)).to_owned();
    for (id, exchange) in [(5, 0), (6, 1), (7, 0)] {
        let mut proposal = fixture::proposal(site(None), &text, "return", &format!("return {id} *"));
        proposal.origin = Origin::new(Way::User, Some(exchange.into()));
        screen.hear(Event::Proposed { id: candidate(id), proposal, warnings: Vec::new() });
    }
    screen.app.moved = true;
    screen.app.go_to(app::Node::Candidate(candidate(5)));
    for (id, outcome, selected) in [(5, Outcome::Breaks, 5), (6, Outcome::Passes, 5), (7, Outcome::Passes, 7)] {
        screen.hear(fixture::judged(candidate(id), fixture::verdict(outcome)));
        assert_eq!(screen.app.candidate().map(|own| own.id), Some(candidate(selected)));
    }
}

#[test]
fn a_patch_that_waits_for_the_suite_is_shown_and_is_no_pass_yet() {
    let mut screen = Screen::new(80, 24);
    screen.hear(fixture::judged(candidate(2), fixture::verdict(Outcome::Fails)));
    screen.hear(Event::Testing { candidate: candidate(4), stage: Some(Stage::Suite) });
    let text = screen.text();
    assert!(text.contains("4 Patch #4") && text.contains("#4 passes the failing tests; running the whole"), "{text}");
    let text = screen.press("k").text();
    assert!(text.contains("0 passing") && text.contains("suite pending") && !text.contains("Patch #4"), "{text}");
}

#[test]
fn control_sequences_stay_inert_and_a_remote_server_is_named() {
    let mut screen = Screen::new(80, 24);
    let text = screen.press("1o/TITLE\r").text();
    assert!(text.contains("␛[2J␛]0;title␇") && !text.contains('\x1b'), "{text}");
    screen.hear(Event::ModelLoaded {
        model: crate::session::ModelInfo {
            billions: None,
            chat_only: false,
            pace: None,
            name: "big".into(),
            device: "vLLM".into(),
            served: true,
            remote: Some("gpu.example".into()),
        },
    });
    assert!(screen.text().contains("code goes to gpu.example"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..crate::seeded() })]
    #[test]
    fn any_keys_work_at_any_size(keys in "[1-5abcdefghijklmnoptvwxyzuUAJKGP?/+\\[\\] \r\x1b]{0,40}", width in 1u16..130, height in 1u16..40, heard in 0usize..20) {
        let mut screen = Screen::new(width, height);
        screen.app = App::default();
        fixture::records().into_iter().chain([Record { at: 20.0, event: offer() }]).take(heard).for_each(|record| screen.app.hear(&record));
        assert_eq!(screen.press(&keys).text().lines().count(), usize::from(height));
    }
}
