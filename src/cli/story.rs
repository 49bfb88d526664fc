//! Prints the story: at the end, or while a slow suite is still running.

use std::io::IsTerminal;

use indicatif::{ProgressBar, ProgressFinish};

use super::output::print;
use crate::session::{Event, RecordingKey, Session, SuspectId};
use crate::view;

fn width() -> usize {
    let columns = crossterm::terminal::size().ok().filter(|_| std::io::stdout().is_terminal());
    columns.map_or(120, |(columns, _)| usize::from(columns).max(60))
}

pub fn explanation(session: &Session) -> String {
    view::explanation(session, width())
}

#[derive(Default)]
pub struct Waiting {
    prints_previews: bool,
    /// On a terminal, how far the suite has come.
    progress: Option<ProgressBar>,
    /// The test and the best suspect of the preview that has been printed.
    printed: Option<(String, SuspectId)>,
}

fn subject(session: &Session) -> Option<(String, SuspectId)> {
    Some((session.targets().first()?.id.clone(), *session.ranked_suspects().first()?))
}

impl Waiting {
    pub fn new(prints_previews: bool) -> Self {
        Waiting { prints_previews, ..Waiting::default() }
    }

    pub fn show(&mut self, session: &Session, event: &Event) {
        let is_first_run = session.baseline.is_none() || session.is_preview();
        match event {
            Event::Working { on } if is_first_run && !on.is_empty() => {
                let spinner = || ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
                self.progress.get_or_insert_with(spinner).set_message(on.clone());
            }
            _ => self.progress = None,
        }
        let is_whole = matches!(event, Event::Recorded { key: RecordingKey::FIRST, .. });
        if is_whole && self.prints_previews && session.is_preview() {
            print(&explanation(session));
            self.printed = subject(session);
        }
    }

    /// What is left to print, if a preview has been.
    pub fn beyond_the_preview(&self, session: &Session) -> Option<String> {
        let (what, text) = match self.printed.as_ref()? {
            printed if Some(printed) == subject(session).as_ref() => ("ranking", view::conclusion(session, width())),
            _ => ("explanation", explanation(session)),
        };
        Some(format!("\nthe final {what}, now that the whole suite has run:\n{text}"))
    }
}
