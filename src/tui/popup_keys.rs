//! How popups open, and what keys do in them.

use super::popup::{Popup, Purpose, Viewer};

use crossterm::event::{Event as Input, KeyCode, KeyEvent};
use ratatui::text::Line;
use tui_input::backend::crossterm::EventHandler;
use tui_input::{Input as Field, InputRequest};

use super::app::{App, Node};
use super::effect::Effect;
use super::keymap::Action;
use super::panes::quote;
use crate::code::Function;
use crate::engine::{Command, ModelRequest, Restart};
use crate::session::token::{text_of, with_offsets};
use crate::session::{Answer, Candidate, CandidateId, Choice, Draft, Question, Session, Site, Token};

impl Popup {
    pub fn finder(app: &App) -> Self {
        Popup::Finder {
            field: Field::default(),
            matches: find(app.functions.as_deref().unwrap_or_default(), ""),
            selected: 0,
        }
    }

    /// The alternatives are in the token already, so this needs no model.
    pub fn branch(app: &App, typed: bool) -> Option<Self> {
        let shown = app.shown.as_ref()?;
        let site = shown.site;
        let (old, token) = shown.token()?;
        let choices: Vec<Choice> = other_choices(token).cloned().collect();
        if !typed && !choices.is_empty() {
            return Some(Popup::Alternatives { site, old, choices, selected: 0 });
        }
        let space = if token.text.trim().is_empty() {
            ""
        } else {
            &token.text[..token.text.len() - token.text.trim_start().len()]
        };
        Some(Popup::ask(
            &format!("Your text in place of `{}`", super::text::plain(&token.text[space.len()..])),
            "",
            Purpose::Branch { site, old, space: space.into() },
        ))
    }

    /// Returns the popup that is open afterwards.
    pub fn input(mut self, app: &mut App, input: &Input, action: Option<Action>) -> Option<Self> {
        let key = if let Input::Key(KeyEvent { code, .. }) = input { Some(*code) } else { None };
        // Where text is typed, a letter is not an action.
        let typing = matches!(
            self,
            Popup::Ask { .. } | Popup::Finder { .. } | Popup::Steps { .. } | Popup::Viewer(Viewer { typing: true, .. })
        );
        let action = action.filter(|_| !typing || !matches!(key, Some(KeyCode::Char(_))));
        if matches!(action, Some(Action::Back | Action::Quit))
            && !matches!(self, Popup::Viewer(Viewer { typing: true, .. }))
        {
            return None;
        }
        let step = |selected: &mut usize, last: usize| match action {
            Some(Action::Down) => *selected = last.min(*selected + 1),
            Some(Action::Up) => *selected = selected.saturating_sub(1),
            _ => {}
        };
        let numbered =
            if let Some(KeyCode::Char(digit @ '1'..='9')) = key { Some(digit as usize - '1' as usize) } else { None };
        match self {
            Popup::Dilemma { ref dilemma, ref mut selected } => {
                let sides = dilemma.sides.len();
                step(selected, sides);
                if let Some(row) =
                    numbered.or((action == Some(Action::Confirm)).then_some(*selected)).filter(|&row| row <= sides)
                {
                    app.moved = false;
                    app.send(Command::Answer(Answer { dilemma: dilemma.clone(), side: (row < sides).then_some(row) }));
                    return None;
                }
            }
            Popup::Confirm { effect, .. } if key == Some(KeyCode::Char('y')) => {
                app.effects.push(effect);
                return None;
            }
            Popup::Confirm { .. } if key.is_some() => return None,
            Popup::Confirm { .. } => {}
            Popup::Ask { field, purpose, .. } if action == Some(Action::Confirm) => {
                submit(app, purpose, field.value());
                return None;
            }
            Popup::Ask { ref mut field, .. } => edit(field, input),
            Popup::Alternatives { site, ref old, ref choices, ref mut selected } => {
                step(selected, choices.len());
                let chosen = numbered.or(matches!(action, Some(Action::Confirm | Action::Branch)).then_some(*selected));
                match chosen.and_then(|index| choices.get(index)) {
                    Some(choice) => {
                        submit(app, Purpose::Branch { site, old: old.clone(), space: String::new() }, &choice.text);
                        return None;
                    }
                    None if chosen == Some(choices.len()) || action == Some(Action::Type) => {
                        return Popup::branch(app, true);
                    }
                    None => {}
                }
            }
            Popup::Finder { matches, selected, .. } if action == Some(Action::Confirm) => {
                let code = app.functions.as_ref()?.get(*matches.get(selected)?)?.region();
                let known = app.session.suspects.position(|suspect| suspect.code == code);
                app.moved = true;
                known.inspect(|&suspect| app.go_to(Node::Code(suspect)));
                app.send(Command::Suspect(code));
                return None;
            }
            Popup::Finder { ref matches, ref mut selected, .. }
                if matches!(action, Some(Action::Up | Action::Down)) =>
            {
                step(selected, matches.len().saturating_sub(1))
            }
            Popup::Finder { ref mut field, ref mut matches, ref mut selected } => {
                edit(field, input);
                (*matches, *selected) = (find(app.functions.as_deref().unwrap_or_default(), field.value()), 0);
            }
            Popup::Steps { field, matches, selected } if action == Some(Action::Confirm) => {
                app.go_to_match(*matches.get(selected)?, field.value());
                return None;
            }
            Popup::Steps { ref matches, ref mut selected, .. } if matches!(action, Some(Action::Up | Action::Down)) => {
                step(selected, matches.len().saturating_sub(1))
            }
            Popup::Steps { ref mut field, ref mut matches, ref mut selected } => {
                edit(field, input);
                (*matches, *selected) = (app.stepped()?.on_screen(0).search(field.value()), 0);
            }
            Popup::Viewer(ref mut viewer) => viewer.input(app, input, action),
        }
        Some(self)
    }
}

impl Viewer {
    fn input(&mut self, app: &mut App, input: &Input, action: Option<Action>) {
        let by = match action {
            Some(Action::Back) => return (self.typing, self.search) = Default::default(),
            Some(Action::Confirm) if self.typing => return self.next_match(app, 0),
            _ if self.typing => return edit(&mut self.search, input),
            Some(Action::Find) => return (self.typing, self.search) = (true, Field::default()),
            Some(Action::NextDoubt) => return self.next_match(app, 1),
            Some(Action::Down | Action::Confirm) => 1,
            Some(Action::Up) => -1,
            Some(Action::PageDown | Action::Toggle) => 15,
            Some(Action::PageUp) => -15,
            Some(Action::First | Action::Best) => isize::MIN,
            Some(Action::Last) => isize::MAX,
            _ => 0,
        };
        self.top = self.top.saturating_add_signed(by).min(self.lines.len().saturating_sub(5));
    }

    pub fn matches(&self, line: &Line) -> bool {
        !self.search.value().is_empty() && line.to_string().to_lowercase().contains(&self.search.value().to_lowercase())
    }

    fn next_match(&mut self, app: &mut App, skip: usize) {
        self.typing = false;
        let mut order = (0..self.lines.len()).map(|offset| (self.top + skip + offset) % self.lines.len());
        match order.find(|&index| self.matches(&self.lines[index])) {
            Some(index) => self.top = index,
            None => app.note = Some(format!("no line has `{}`", self.search.value())),
        }
    }
}

fn edit(field: &mut Field, input: &Input) {
    match input {
        Input::Paste(text) => text
            .trim_end()
            .chars()
            .for_each(|c| _ = field.handle(InputRequest::InsertChar(if c.is_control() { ' ' } else { c }))),
        _ => _ = field.handle_event(input),
    }
}

fn submit(app: &mut App, purpose: Purpose, text: &str) {
    match purpose {
        Purpose::Branch { site, old, space } if !text.is_empty() => {
            app.growing = Some(Vec::new());
            app.send(Command::ModelRequest(ModelRequest::Branch { site, old, text: space + text }));
        }
        _ if text.trim().is_empty() => {}
        Purpose::Explain => {
            app.note = Some("asking the model…".into());
            app.send(Command::ModelRequest(ModelRequest::Explain(text.trim().into())));
        }
        Purpose::Evaluate(step) => {
            app.note = Some("running to this line again…".into());
            app.effects.push(Effect::Evaluate((app.failure, step), text.trim().into()));
        }
        Purpose::Expect(mut expectation) => {
            app.note = None;
            expectation.value = text.trim().into();
            app.effects.push(Effect::Restart(Restart::Value(expectation)));
        }
        Purpose::Question(index) => {
            let suspect = index.and_then(|index| app.session.questions.get(index)?.suspect);
            app.question = index.unwrap_or(app.session.questions.next_key());
            app.send(Command::Question {
                index,
                question: Question {
                    text: text.trim().into(),
                    relevant: true,
                    suspect,
                    by_user: true,
                    template: None,
                    seen: None,
                },
            });
        }
        _ => app.send(Command::Hint(text.trim().into())),
    }
}

/// A token's alternatives, less those that differ from a likelier one only in spacing.
pub fn other_choices(token: &Token) -> impl Iterator<Item = &Choice> {
    let mut seen = vec![quote(&token.text)];
    token.alternatives().filter(move |choice| {
        seen.push(quote(&choice.text));
        !seen[..seen.len() - 1].contains(&seen[seen.len() - 1])
    })
}

/// The functions whose name and file hold the letters of `query` in order, tightest match first.
pub fn find(functions: &[Function], query: &str) -> Vec<usize> {
    let query = query.to_lowercase().replace(' ', "");
    let looseness = |function: &Function| {
        let text = format!("{} {}", function.name, function.file).to_lowercase();
        let mut letters = text.chars().enumerate();
        let places = query
            .chars()
            .map(|wanted| letters.find(|&(_, c)| c == wanted).map(|(at, _)| at))
            .collect::<Option<Vec<_>>>()?;
        let span = places.last().zip(places.first()).map_or(0, |(last, first)| last - first);
        Some((!function.name.to_lowercase().contains(&query), span, function.name.len()))
    };
    let mut matches: Vec<_> =
        functions.iter().enumerate().filter_map(|(index, function)| Some((looseness(function)?, index))).collect();
    matches.sort();
    matches.into_iter().take(200).map(|(_, index)| index).collect()
}

/// The candidate that began with this choice at this place, if any has.
pub fn tried(session: &Session, site: Site, at: usize, choice: &str) -> Option<CandidateId> {
    let start = [session.text(site).get(..at)?, choice].concat();
    let forked_here = |draft: &Draft| {
        let written = draft.range.start..draft.range.start + text_of(&draft.tokens).len();
        // Or `>` would count as tried by a candidate with `>=`.
        let is_inside_a_token = with_offsets(&draft.tokens).any(|(offset, token)| {
            (written.start + offset + 1..written.start + offset + token.text.trim_end().len()).contains(&start.len())
        });
        draft.site.suspect == site.suspect
            && draft.text.starts_with(&start)
            && written.contains(&at)
            && !is_inside_a_token
    };
    let fixes = |other: &&Candidate| other.verdict().map(|verdict| verdict.fixed.len());
    session
        .candidates
        .iter()
        .filter(|other| other.draft().is_some_and(forked_here))
        .max_by_key(fixes)
        .map(|other| other.id)
}
