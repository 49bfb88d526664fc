//! What keys and clicks do, when no popup is open.

use crossterm::event::{Event as Input, KeyEventKind, MouseButton, MouseEvent, MouseEventKind};

use super::app::{App, Node, Pane, Target, is_stop};
use super::effect::Effect;
use super::keymap::Action;
use super::listing::visible;
use super::look::Look;
use super::popup::{Popup, Purpose};
use super::{pages, panes};
use crate::code::line_around;
use crate::engine::{Command, ModelRequest, Restart};
use crate::session::{CandidateId, Mark, Outcome, Question, Site, Turn};
use crate::view;

const PANES: [Pane; 5] = [Pane::Failure, Pane::Suspects, Pane::Questions, Pane::Patch, Pane::Run];
const PAGE: isize = 10;

impl App {
    pub fn input(&mut self, input: &Input, look: &Look) {
        let action = match input {
            Input::Key(key) if key.kind == KeyEventKind::Release => return,
            Input::Key(key) => {
                self.note = None;
                look.keymap.action(*key)
            }
            Input::Mouse(MouseEvent { kind: MouseEventKind::ScrollDown, .. }) => Some(Action::Down),
            Input::Mouse(MouseEvent { kind: MouseEventKind::ScrollUp, .. }) => Some(Action::Up),
            _ => None,
        };
        match (action, self.popup.take(), input) {
            (Some(action @ (Action::Interrupt | Action::Suspend)), popup, _) => {
                self.popup = popup;
                self.act(action, look);
            }
            (_, Some(popup), _) => self.popup = popup.input(self, input, action),
            (_, _, Input::Mouse(mouse)) => self.mouse(mouse, action, look),
            (Some(action), ..) => self.act(action, look),
            _ => {}
        }
    }

    fn mouse(&mut self, mouse: &MouseEvent, wheel: Option<Action>, look: &Look) {
        let under: Vec<_> = self
            .view
            .targets
            .iter()
            .filter(|(area, _)| area.contains((mouse.column, mouse.row).into()))
            .cloned()
            .collect();
        for (area, target) in
            under.into_iter().filter(|_| wheel.is_some() || mouse.kind == MouseEventKind::Down(MouseButton::Left))
        {
            match (target, wheel) {
                (Target::Pane(pane), _) => self.focus = pane,
                (Target::Code(_) | Target::Patch, Some(wheel)) => {
                    return self.act(if wheel == Action::Down { Action::LineDown } else { Action::LineUp }, look);
                }
                (_, Some(_)) | (Target::Patch, _) => {}
                (Target::Item(pane, index), _) => self.select(pane, index),
                (Target::Node(node), _) => {
                    self.moved = true;
                    self.go_to(node);
                }
                (Target::Code(bytes), _) => {
                    self.moved = true;
                    self.put_cursor((bytes.start + usize::from(mouse.column - area.x)).min(bytes.end - 1));
                }
                (Target::Key(action), _) => self.act(action, look),
            }
        }
        wheel.inspect(|&wheel| self.act(wheel, look));
    }

    fn act(&mut self, action: Action, look: &Look) {
        if matches!(action, Action::Why | Action::Wrong | Action::Evaluate | Action::Expect) && self.focus != Pane::Run
        {
            self.open_run();
        }
        let pane = self.focus;
        let is_possible = !(self.is_read_only && matches!(action, Action::Evaluate | Action::Expect));
        if pane == Pane::Run && is_possible && self.act_in_run(action) {
            return;
        }
        match action {
            _ if let Some(why) = self.why_not(action) => self.note = Some(why.into()),
            Action::Run => self.open_run(),
            Action::PatchedRun => self.open_patched_run(),
            Action::Visit => match self.place() {
                Some(place) => self.effects.push(Effect::Visit(place)),
                None => self.note = Some("no line of your files is on screen".into()),
            },
            Action::Share => self.effects.push(Effect::Share),
            Action::Compare if pane == Pane::Run => match pages::beside_passing(self, look) {
                Some(page) => self.popup = Some(page),
                None => self.note = Some("no passing call of this function is recorded".into()),
            },
            // The patch is not on screen.
            Action::Accept | Action::Reject if pane == Pane::Run => self.focus = Pane::Patch,
            Action::Why | Action::Wrong | Action::Evaluate | Action::Expect => {}
            Action::AskAboutTheRun => {
                self.popup = Some(Popup::ask("Your question about the run", "", Purpose::Explain))
            }
            Action::NextTurn | Action::PreviousTurn => self.open_run(),
            Action::Quit | Action::Interrupt => {
                self.effects.push(Effect::Quit { interrupted: action == Action::Interrupt })
            }
            Action::Suspend => self.effects.push(Effect::Suspend),
            Action::Restart => self.effects.push(Effect::Restart(Restart::TheSame)),
            Action::Help => self.popup = Some(pages::help(look, pane)),
            Action::Failure => self.focus = Pane::Failure,
            Action::Suspects => self.focus = Pane::Suspects,
            Action::Questions => self.focus = Pane::Questions,
            Action::Patch => self.focus = Pane::Patch,
            Action::NextPane | Action::PreviousPane => {
                let by = if action == Action::NextPane { 1 } else { PANES.len() - 1 };
                match PANES[(pane as usize + by) % PANES.len()] {
                    Pane::Run => self.open_run(),
                    next => self.focus = next,
                }
            }
            Action::Zoom => self.zoomed = !self.zoomed,
            Action::Back if pane == Pane::Run => self.focus = Pane::Patch,
            Action::Back => self.zoomed = false,
            Action::Down => self.step(1),
            Action::Up => self.step(-1),
            Action::LineDown | Action::PageDown if pane == Pane::Failure => {
                self.view.failure_scroll += if action == Action::LineDown { 1 } else { 8 }
            }
            Action::LineUp | Action::PageUp if pane == Pane::Failure => {
                self.view.failure_scroll =
                    self.view.failure_scroll.saturating_sub(if action == Action::LineUp { 1 } else { 8 });
            }
            Action::LineDown | Action::LineUp if self.offered.is_some() => {
                let by = if action == Action::LineDown { 1 } else { -1 };
                (self.moved, self.view.code_scroll) = (true, self.view.code_scroll.saturating_add_signed(by));
            }
            Action::PageDown => self.step(PAGE),
            Action::PageUp => self.step(-PAGE),
            Action::First => self.step(isize::MIN),
            Action::Last => self.step(isize::MAX),
            Action::Left | Action::Right | Action::LineDown | Action::LineUp | Action::NextDoubt => {
                if self.move_cursor(action).is_none() {
                    self.leave_function(action);
                }
            }
            Action::Undo => self.send(Command::Turn(Turn::Undo)),
            Action::Redo => self.send(Command::Turn(Turn::Redo)),
            Action::Pause => self.send(if self.session.is_searching() { Command::Pause } else { Command::Resume }),
            Action::Filter => self.show_failed = !self.show_failed,
            Action::Best => self.next_best(),
            Action::Hint => self.popup = Some(Popup::ask("A hint for the model", "", Purpose::Hint)),
            Action::Answer => match self.session.dilemma.clone() {
                Some(dilemma) => self.popup = Some(Popup::Dilemma { dilemma, selected: 0 }),
                None => self.note = Some("aprt has found no call for which the passing patches differ".into()),
            },
            Action::Add => self.popup = Some(Popup::ask("Your question", "", Purpose::Question(None))),
            Action::Find => {
                self.effects.extend(self.functions.is_none().then_some(Effect::ListFunctions));
                self.popup = Some(Popup::finder(self));
            }
            Action::Output | Action::Confirm
                if pane == Pane::Failure || action == Action::Output && self.candidate().is_none() =>
            {
                self.popup = Some(pages::log(self, look))
            }
            Action::Confirm if pane == Pane::Suspects => self.focus = Pane::Patch,
            Action::Toggle | Action::Confirm | Action::Edit if pane == Pane::Questions => self.on_question(action),
            Action::Toggle if pane == Pane::Failure => self.toggle_failure(),
            Action::Toggle if pane == Pane::Patch => {
                self.note = Some(format!(
                    "this key switches questions on and off; press {} to go to them",
                    look.keymap.key(Action::Questions)
                ))
            }
            Action::Prompt => self.popup = Some(pages::prompt(self, look)),
            _ => match (self.site(), self.offered) {
                (Some(site), _) => self.on_code(action, site, look),
                (_, Some(id)) => self.on_candidate(action, id, look),
                _ if self.session.baseline.is_some() => self.note = Some("there is no suspect to work on".into()),
                _ => self.note = Some("the tests are still running".into()),
            },
        }
    }

    fn on_code(&mut self, action: Action, site: Site, look: &Look) {
        let mark = |wanted| {
            Command::Mark(
                site.suspect,
                if self.session.suspects[site.suspect].mark == wanted { Mark::None } else { wanted },
            )
        };
        match (action, site.parent) {
            (Action::Toggle, _) => self.send(mark(Mark::Pinned)),
            (Action::Dismiss, _) => self.send(mark(Mark::Dismissed)),
            (Action::AskAgain, _) => self.send(Command::ModelRequest(ModelRequest::AskAgain(site.suspect))),
            (Action::Edit, _) => self.effects.push(Effect::Edit(site)),
            (Action::Branch | Action::Confirm | Action::Type, _) => {
                (self.moved, self.focus) = (true, Pane::Patch);
                self.popup = Popup::branch(self, action == Action::Type);
            }
            (_, None) => {
                self.note = Some(format!(
                    "this is your unpatched code; choose a candidate with {}/{}",
                    look.keymap.key(Action::Down),
                    look.keymap.key(Action::Up)
                ))
            }
            (_, Some(id)) => self.on_candidate(action, id, look),
        }
    }

    fn on_candidate(&mut self, action: Action, id: CandidateId, look: &Look) {
        match action {
            Action::Accept => self.accept(id),
            Action::Reject => self.send(Command::Reject(id)),
            Action::Continue => {
                self.note = Some(format!("the search continues from #{id}"));
                self.send(Command::ContinueFrom(id));
            }
            Action::Output => self.popup = self.candidate().map(|candidate| pages::output(candidate, look)),
            Action::Copy => self.effects.push(Effect::Copy(id)),
            Action::Export => self.effects.push(Effect::Export(id)),
            Action::Compare => match self.marked.take() {
                Some(other) if other != id => self.popup = Some(pages::compare(&self.session, other, id, look)),
                Some(_) => {}
                None => {
                    (self.marked, self.note) = (
                        Some(id),
                        Some(format!(
                            "#{id} is marked; press {} on another to compare",
                            look.keymap.key(Action::Compare)
                        )),
                    )
                }
            },
            _ => {
                self.note =
                    Some(format!("#{id} is not an edit to one function, so you cannot branch from it or edit it"))
            }
        }
    }

    /// One that is being tested again is applied only if it passes, so it needs no question.
    fn accept(&mut self, id: CandidateId) {
        let candidate = &self.session.candidates[id];
        self.moved = true;
        let question = match () {
            () if candidate.is_refuted() => format!("#{id} is refuted: {}. Apply it anyway?", view::reason(candidate)),
            () if candidate.is(Outcome::Passes) || candidate.retesting && !candidate.rejected => {
                return self.send(Command::Accept(id));
            }
            () => format!("#{id} has not passed the tests ({}). Apply it anyway?", view::status(candidate)),
        };
        self.popup = Some(Popup::Confirm { question, effect: Effect::Send(Command::Force(id)) });
    }

    fn on_question(&mut self, action: Action) {
        let listed = self.session.questions.get(self.question).filter(|_| self.questions().contains(&self.question));
        let (index, Some(question)) = (Some(self.question), listed) else { return };
        match action {
            Action::Edit => self.popup = Some(Popup::ask("The question", &question.text, Purpose::Question(index))),
            _ => self.send(Command::Question {
                index,
                question: Question { relevant: !question.relevant, by_user: true, ..question.clone() },
            }),
        }
    }

    fn toggle_failure(&mut self) {
        let targets = self.session.targets().len();
        let chosen = self.failures().enumerate().filter(|(index, _)| (*index < targets) != (*index == self.failure));
        let ids: Vec<String> = chosen.map(|(_, failure)| failure.id.clone()).collect();
        if ids.is_empty() {
            self.note = Some("that is the only failure left to repair".into());
        } else {
            let question = format!("Start again, to repair {}?", view::count(ids.len(), "failure"));
            self.popup = Some(Popup::Confirm { question, effect: Effect::Restart(Restart::Failures(ids)) });
        }
    }

    fn next_best(&mut self) {
        let ranked: Vec<Node> = self.session.distinct().iter().map(|candidate| Node::Candidate(candidate.id)).collect();
        let next =
            ranked.iter().position(|&node| Some(node) == self.node()).map_or(0, |rank| (rank + 1) % ranked.len());
        (self.focus, self.moved) = (Pane::Patch, next > 0);
        match ranked.get(next) {
            Some(&node) => self.go_to(node),
            None => {
                self.note = Some("no patch has passed the tests".into());
                self.follow();
            }
        }
    }

    fn step(&mut self, by: isize) {
        let moved = |index: usize, length: usize| index.saturating_add_signed(by).min(length.saturating_sub(1));
        match self.focus {
            Pane::Failure => self.select(Pane::Failure, moved(self.failure, self.failures().count())),
            Pane::Questions => {
                let listed = self.questions();
                let at = listed.iter().position(|&id| id == self.question).unwrap_or(0);
                listed.get(moved(at, listed.len())).inspect(|&&id| self.select(Pane::Questions, id.into()));
            }
            Pane::Run => {}
            Pane::Suspects => {
                let order = panes::suspect_order(&self.session);
                let at = order.iter().position(|&id| self.site().is_some_and(|site| site.suspect == id)).unwrap_or(0);
                order.get(moved(at, order.len())).inspect(|&&id| self.select(Pane::Suspects, id.into()));
            }
            Pane::Patch => {
                let tree = self.tree();
                let at = tree.iter().position(|(node, _)| Some(*node) == self.node()).unwrap_or(0);
                (self.moved, self.growing) = (true, None);
                tree.get(moved(at, tree.len())).inspect(|(node, _)| self.go_to(*node));
            }
        }
    }

    fn select(&mut self, pane: Pane, index: usize) {
        match pane {
            Pane::Failure => {
                (self.failure, self.view.failure_scroll) = (index, 0);
                self.leave_recording();
            }
            // The questions are about the function on screen, so that must stay.
            Pane::Questions => (self.question, self.moved) = (index.into(), true),
            Pane::Run => {}
            Pane::Suspects | Pane::Patch => {
                self.moved = true;
                self.go_to(Node::Code(index.into()));
            }
        }
    }

    /// Past either end of a function, the cursor goes to the next one that the patch changes.
    fn leave_function(&mut self, action: Action) -> Option<()> {
        let site = self.site()?;
        let sites = self.session.sites(site.parent?);
        let index = sites.iter().position(|other| *other == site)?;
        let next = match action {
            Action::Right | Action::LineDown => index + 1,
            Action::Left | Action::LineUp => index.checked_sub(1)?,
            _ => return None,
        };
        self.show(*sites.get(next)?);
        Some(())
    }

    fn move_cursor(&mut self, action: Action) -> Option<()> {
        let shown = self.shown.as_mut()?;
        (self.moved, self.focus) = (true, Pane::Patch);
        let tokens = &shown.tokens;
        let cursor = shown.cursor;
        match action {
            Action::Right => shown.cursor = (cursor + 1..tokens.len()).find(|&index| is_stop(&tokens[index]))?,
            Action::Left => shown.cursor = (0..cursor).rfind(|&index| is_stop(&tokens[index]))?,
            Action::NextDoubt => {
                let next = shown.suspicious.iter().position(|&index| index == cursor).map_or(0, |rank| rank + 1);
                shown.cursor = *shown.suspicious.get(next).or(shown.suspicious.first())?;
            }
            _ => {
                let text = self.session.text(shown.site);
                let (bytes, token) = shown.token()?;
                let line = line_around(text, visible(bytes.start, token).start);
                let above = text.get(..line.start)?.trim_end().len();
                if action == Action::LineUp && above == 0 {
                    return None;
                }
                let target = if action == Action::LineDown { line.end + 1 } else { line_around(text, above).start };
                let code = text.get(target..)?.trim_start();
                self.put_cursor(Some(text.len() - code.len()).filter(|_| !code.is_empty())?);
            }
        }
        Some(())
    }
}
