//! Screens from a fixed session, and what keys do to it.

use crossterm::event::{Event as Input, KeyCode};
use proptest::prelude::*;
use ratatui::backend::TestBackend;

use super::*;
use crate::session::{Event, Mark, Site, fixture};

struct Screen {
    app: App,
    look: Look,
    terminal: ratatui::Terminal<TestBackend>,
}

impl Screen {
    fn new(width: u16, height: u16) -> Self {
        let (look, mut app) = (Setup::load(&Options::default()).unwrap().look, App::default());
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

#[test]
fn screens() {
    insta::assert_snapshot!("small", Screen::new(80, 24).text());
    insta::assert_snapshot!("large", Screen::new(200, 60).text());
    insta::assert_snapshot!("alternatives", Screen::new(80, 24).press("kkb").text());
    insta::assert_snapshot!("comparison", Screen::new(80, 24).press("mjm").text());
    insta::assert_snapshot!("help", Screen::new(80, 24).press("?").text());
}

#[test]
fn keys_become_commands() {
    let check = |keys: &str, expected: &[Command]| {
        let effects = std::mem::take(&mut Screen::new(80, 24).press(keys).app.effects);
        assert_eq!(effects, expected.iter().cloned().map(Effect::Send).collect::<Vec<_>>(), "{keys}");
    };
    check("a", &[Command::Accept(2)]);
    check("kan", &[]);
    check("kayr", &[Command::Accept(1), Command::Reject(1)]);
    check("2j d", &[Command::Mark(1, Mark::Pinned), Command::Mark(1, Mark::Dismissed)]);
    check("iq or a\r", &[Command::Hint("q or a".into())]);
    let at = fixture::session().suspects[0].function.text.find('+').unwrap();
    check("kkb\r", &[Command::Branch { site: Site { suspect: 0, parent: None }, old: at..at + 1, text: "-".into() }]);
    let question =
        crate::session::Question { relevant: true, by_user: true, ..fixture::session().questions[1].clone() };
    check("3j ", &[Command::Question { index: Some(1), question }]);
}

#[test]
fn nothing_moves_under_the_cursor() {
    let mut screen = Screen::new(80, 24);
    let selected =
        |screen: &mut Screen| screen.text().lines().position(|line| line.contains("▸└ #4") || line.contains("▸├ #4"));
    let row = selected(screen.press("G"));
    let (site, text) = (Site { suspect: 0, parent: Some(1) }, screen.app.session.candidates[0].text.clone());
    for id in 5..30 {
        screen.hear(Event::Proposed {
            id,
            proposal: fixture::proposal(site, &text, "+ 1", &format!("+ {id}")),
            warnings: Vec::new(),
        });
        screen.hear(Event::Judged {
            candidate: id,
            verdict: fixture::verdict(crate::session::Outcome::Passes),
            basis: String::new(),
        });
        assert!(row.is_some() && selected(&mut screen) == row);
    }
}

#[test]
fn control_sequences_stay_inert_and_a_remote_server_is_named() {
    let mut screen = Screen::new(80, 24);
    let text = screen.press("1o/TITLE\r").text();
    assert!(text.contains("␛[2J␛]0;title␇") && !text.contains('\x1b'), "{text}");
    screen.hear(Event::ModelLoaded {
        model: crate::session::ModelInfo {
            name: "big".into(),
            device: "vLLM".into(),
            remote: Some("gpu.example".into()),
        },
    });
    assert!(screen.text().contains("code goes to gpu.example"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, ..crate::seeded() })]
    #[test]
    fn any_keys_work_at_any_size(keys in "[1-4abcdefghijklmnoptyzJKGP?/+ \r\x1b]{0,40}", width in 1u16..130, height in 1u16..40, heard in 0usize..17) {
        let mut screen = Screen::new(width, height);
        screen.app = App::default();
        fixture::records().iter().take(heard).for_each(|record| screen.app.hear(record));
        assert_eq!(screen.press(&keys).text().lines().count(), usize::from(height));
    }
}
