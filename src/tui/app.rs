//! What is on screen: the session as folded so far, and where the user is in it.

use super::effect::Effect;
use std::collections::HashMap;
use std::ops::Range;

use ratatui::layout::Rect;

use super::cursor::Replay;
use super::keymap::Action;
use super::listing::visible;
use super::popup::Popup;
use crate::code::{Function, line_start, shared_start};
use crate::engine::Command;
use crate::repair::suspicious_tokens;
use crate::session::token::with_offsets;
use crate::session::{
    Candidate, CandidateId, Event, Failure, Frame, Outcome, QuestionId, Reason, Record, RecordingKey, Session, Site,
    Stage, Stop, SuspectId, Token, Way,
};

/// Of the candidates that only take a test further, so many are listed.
const MOST_CLOSE: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Pane {
    Failure,
    Suspects,
    Questions,
    #[default]
    Patch,
    /// It takes the place of all the others.
    Run,
}

/// What a click on part of the screen means.
#[derive(Clone, Debug)]
pub enum Target {
    Pane(Pane),
    /// An item of a pane's list.
    Item(Pane, usize),
    Node(Node),
    /// Some bytes of the code shown, one to a column.
    Code(Range<usize>),
    /// A patch that has no tokens.
    Patch,
    Key(Action),
}

/// A row of the candidate tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Node {
    /// A suspect's code as it stands.
    Code(SuspectId),
    Candidate(CandidateId),
}

/// The code in the patch pane.
pub struct Shown {
    pub site: Site,
    pub tokens: Vec<Token>,
    pub suspicious: Vec<usize>,
    pub cursor: usize,
}

#[derive(Default)]
pub struct App {
    pub session: Session,
    pub focus: Pane,
    pub zoomed: bool,
    pub popup: Option<Popup>,
    pub shown: Option<Shown>,
    /// In its place, a candidate that changes no function, and so no tokens to move through.
    pub offered: Option<CandidateId>,
    /// Once the user has moved, the selection no longer follows the best candidate.
    pub moved: bool,
    /// The user has given a hint or a question, so the repair loop's next pass is selected.
    pub has_steered: bool,
    pub failure: usize,
    pub question: QuestionId,
    pub marked: Option<CandidateId>,
    pub show_failed: bool,
    pub replay: Replay,
    /// The answer to the last key, until the next.
    pub note: Option<String>,
    /// A branch of the user's that is being written.
    pub growing: Option<Vec<Token>>,
    /// Every function of the project, once asked for.
    pub functions: Option<Vec<Function>>,
    pub watching: bool,
    /// No model is loaded, or will be.
    pub has_no_model: bool,
    /// The session is an exported one.
    pub is_read_only: bool,
    /// Seconds on the clock, which stands while the search does.
    pub clock: f64,
    pub effects: Vec<Effect>,
    pub view: View,
}

/// What drawing remembers from one frame to the next.
#[derive(Default)]
pub struct View {
    pub targets: Vec<(Rect, Target)>,
    pub width: usize,
    /// The first row shown of the failure and of the code.
    pub failure_scroll: usize,
    pub code_scroll: usize,
    /// For each pane's list: its selected item, that item's row on screen, and its place in the list.
    pub lists: [(Option<Node>, usize, usize); 5],
}

impl App {
    /// For the next session of the same command.
    pub fn anew(&self) -> Self {
        App { watching: self.watching, has_no_model: self.has_no_model, ..App::default() }
    }

    /// Why the action can do nothing in this session and pane.
    pub fn why_not(&self, action: Action) -> Option<&'static str> {
        let branches = action == Action::Confirm && self.focus == Pane::Patch;
        let goes_to_a_token = action == Action::NextDoubt && self.focus != Pane::Run;
        match () {
            () if self.is_read_only && (action.needs_the_project() || branches) => {
                Some("an exported session is read-only")
            }
            () if self.has_no_model && (action.needs_a_model() || branches || goes_to_a_token) => {
                Some("that needs a model, and none is in use")
            }
            () => None,
        }
    }

    pub fn hear(&mut self, record: &Record) {
        self.session.apply(record);
        match &record.event {
            Event::Noted { text } => (self.note, self.growing) = (Some(text.clone()), None),
            Event::Warned { text } => self.note = Some(text.clone()),
            Event::Undone { files, .. } => self.note = Some(format!("restored {}", files.join(", "))),
            Event::Redone { files } => self.note = Some(format!("patched {} again", files.join(", "))),
            Event::Confirming { question, entry } => {
                let effect = Effect::Send(Command::Confirmed(*entry));
                self.popup = Some(Popup::Confirm { question: question.clone(), effect });
            }
            Event::ConsentAsked { outside } if !self.is_read_only => {
                let effect = Effect::Send(Command::AllowOutside);
                self.popup = Some(Popup::Confirm { question: outside.question(), effect });
            }
            Event::Looked { .. } => self.leave_recording(),
            Event::Recorded { key, .. } if *key == RecordingKey::Failure(self.failure) => self.leave_recording(),
            Event::Recorded { key, .. } if *key == self.stepped_key() => self.begin_patched_run(),
            Event::Stopped { why: Stop::Green } if self.session.candidates.is_empty() && self.recording().is_some() => {
                self.open_run()
            }
            Event::Explained { explanation } if !self.is_read_only => {
                let text =
                    explanation.question.iter().chain([&explanation.text]).map(String::as_str).collect::<Vec<_>>();
                let lines = super::text::lines(&text.join("\n\n"), Default::default()).collect();
                (self.popup, self.note) = (Some(Popup::viewer("The model's answer", lines)), None);
            }
            Event::Hinted { .. } => self.has_steered = true,
            Event::Questioned { question, .. } => {
                self.has_steered |= question.by_user;
                self.follow_questions();
            }
            Event::Judged { candidate, .. } if self.is_awaited(*candidate) => {
                self.has_steered = false;
                self.go_to(Node::Candidate(*candidate));
            }
            Event::Accepted { .. } => self.note = None,
            Event::Growing { tokens, .. } => self.growing = Some(tokens.clone()),
            // Only if the user is still waiting for it.
            Event::Pointed { candidate } if self.growing.take().is_some() => self.go_to(Node::Candidate(*candidate)),
            Event::Read { suspect, .. } => self.colour_anew(|site| site.suspect == *suspect),
            Event::Coloured { candidate, .. } => self.colour_anew(|site| site.parent == Some(*candidate)),
            Event::Suspected { suspect } if suspect.reasons.has(&Reason::Chosen) && self.moved => {
                self.session.suspects.last_key().into_iter().for_each(|id| self.go_to(Node::Code(id)))
            }
            Event::Suspected { .. }
            | Event::Offered { .. }
            | Event::Testing { stage: Some(Stage::Suite), .. }
            | Event::Judged { .. }
            | Event::Assessed { .. }
            | Event::Rejected { .. }
            | Event::Rescored { .. }
                if !self.moved && self.focus != Pane::Run =>
            {
                self.follow()
            }
            _ => {}
        }
    }

    /// A pass that answers the user's hint, or that comes of the same branch as the failing candidate on screen.
    fn is_awaited(&self, id: CandidateId) -> bool {
        let Some(pass) = self.session.candidate(id).filter(|own| own.is(Outcome::Passes)) else { return false };
        let is_sibling = |shown: &Candidate| shown.origin == pass.origin && !shown.is(Outcome::Passes);
        let is_answer = match pass.origin.way {
            Way::Loop => self.has_steered,
            Way::User => pass.origin.exchange.is_some() && self.candidate().is_some_and(is_sibling),
            _ => false,
        };
        is_answer && self.focus != Pane::Run && self.popup.is_none()
    }

    /// The cursor stays where the user has put it.
    fn colour_anew(&mut self, has_changed: impl Fn(Site) -> bool) {
        if let Some(shown) = self.shown.take_if(|shown| has_changed(shown.site)) {
            let at = with_offsets(&shown.tokens).nth(shown.cursor).map(|(at, token)| visible(at, token).start);
            self.show(shown.site);
            at.filter(|_| self.moved).inspect(|&at| self.put_cursor(at));
        }
    }

    pub fn follow(&mut self) {
        let session = &self.session;
        let awaited = || session.pending().find(|candidate| candidate.retesting || candidate.draft().is_none());
        let own = || session.candidates.iter().rfind(|own| own.origin.way == Way::User && !own.rejected);
        let best = session
            .best()
            .filter(|best| !session.varies_a_rejected(best))
            .or_else(|| session.offer(Way::TestUpdate))
            .or_else(own)
            .or_else(|| session.pending().find(|candidate| candidate.awaits_the_suite()))
            .or_else(awaited)
            .or_else(|| session.best_partial());
        let original = || session.ranked_suspects().first().map(|&suspect| Node::Code(suspect));
        let node = best.map(|best| Node::Candidate(best.id)).or_else(original);
        node.filter(|&node| self.node() != Some(node)).into_iter().for_each(|node| self.go_to(node));
    }

    pub fn node(&self) -> Option<Node> {
        let of_site = |site: Site| site.parent.map_or(Node::Code(site.suspect), Node::Candidate);
        self.offered.map(Node::Candidate).or(self.site().map(of_site))
    }

    pub fn site(&self) -> Option<Site> {
        self.shown.as_ref().map(|shown| shown.site)
    }

    pub fn candidate(&self) -> Option<&Candidate> {
        self.session.candidate(self.offered.or_else(|| self.site()?.parent)?)
    }

    /// The targets, and then the failures that were left out.
    pub fn failures(&self) -> impl Iterator<Item = &Failure> {
        self.session.baseline.iter().flat_map(|baseline| baseline.targets.iter().chain(&baseline.others))
    }

    pub fn go_to(&mut self, node: Node) {
        match node {
            Node::Code(suspect) => self.show(Site { suspect, parent: None }),
            Node::Candidate(id) => {
                let Some(candidate) = self.session.candidate(id) else { return };
                match candidate.site().or_else(|| self.session.sites(id).first().copied()) {
                    Some(site) => self.show(site),
                    None => (self.shown, self.offered, self.view.code_scroll) = (None, Some(id), 0),
                }
            }
        }
    }

    /// The cursor starts at the change, or in unchanged code at the most suspicious token.
    pub fn show(&mut self, site: Site) {
        let mut tokens = self.session.tokens(site);
        // The model doubts most words of any comment, and none of them is the bug.
        let language = self.session.suspects[site.suspect].code.language();
        let prose = language.map(|language| language.syntax(self.session.text(site)).prose).unwrap_or_default();
        let mut end = 0;
        for token in &mut tokens {
            if prose.iter().any(|prose| prose.contains(&visible(end, token).start)) {
                *token = Token::given(&token.text);
            }
            end += token.text.len();
        }
        let suspicious = suspicious_tokens(&self.session, site, &tokens);
        if self.site().is_none_or(|old| old.suspect != site.suspect) {
            self.view.code_scroll = 0;
        }
        self.offered = None;
        self.shown = Some(Shown { site, cursor: suspicious.first().copied().unwrap_or(0), tokens, suspicious });
        self.follow_questions();
        if let Some(at) = self.start_of_focus(site) {
            self.put_cursor(at);
        }
        if let Some(candidate) = self.candidate() {
            let author = self.session.author(site);
            let old = self.session.text(Site { parent: author.and_then(Candidate::parent), ..site });
            let new = self.session.text(site);
            let same = shared_start(old, new);
            // Where a token only got shorter, the change is that token and not the next.
            let start = candidate.draft().filter(|_| author.is_some()).map_or(same, |draft| draft.range.start);
            let shortened = new.as_bytes().get(same) == Some(&b' ') && same > start;
            self.put_cursor(same - usize::from(shortened));
        }
    }

    /// Until the model has read a function, the byte at which its run went wrong.
    fn start_of_focus(&self, site: Site) -> Option<usize> {
        let recording =
            self.recording().filter(|_| self.shown.as_ref().is_some_and(|shown| shown.suspicious.is_empty()))?;
        let line = recording.trace.line(self.session.focus(recording, site.suspect)?);
        line_start(self.session.text(site), 1 + line.checked_sub(self.session.suspects[site.suspect].code.line)?)
    }

    /// Those about the function on screen, and those that the user has had a say in.
    pub fn questions(&self) -> Vec<QuestionId> {
        let questions = &self.session.questions;
        let suspect = self.site().map(|site| site.suspect);
        questions.keys().filter(|&id| questions[id].by_user || questions[id].suspect == suspect).collect()
    }

    fn follow_questions(&mut self) {
        let listed = self.questions();
        let is_awaited = self.question == self.session.questions.next_key();
        if let Some(&first) = listed.first().filter(|_| !listed.contains(&self.question) && !is_awaited) {
            self.question = first;
        }
    }

    /// On the first token that shows at or after a byte of the code.
    pub fn put_cursor(&mut self, at: usize) {
        if let Some(shown) = &mut self.shown {
            let reaches = |(start, token): (usize, &Token)| visible(start, token).end > at && is_stop(token);
            shown.cursor =
                with_offsets(&shown.tokens).position(reaches).unwrap_or(shown.tokens.len().saturating_sub(1));
        }
    }

    /// The rows of the list of candidates, each with its depth. First come the patches that pass, the best
    /// of each behaviour. Then, as a tree, the patches that have no suspect, and each suspect's own code.
    pub fn tree(&self) -> Vec<(Node, usize)> {
        let session = &self.session;
        let selected = self.node();
        let mut roots = Vec::new();
        let mut children = HashMap::<Node, Vec<Node>>::new();
        for candidate in &session.candidates {
            let above = candidate.parent().map(Node::Candidate).or(candidate.suspect().map(Node::Code));
            above.map_or(&mut roots, |above| children.entry(above).or_default()).push(Node::Candidate(candidate.id));
        }
        roots.extend(session.suspects.keys().map(Node::Code));
        let shown = if session.fixes().next().is_none() { MOST_CLOSE } else { 0 };
        let closest = Vec::from_iter(session.closest().into_iter().take(shown).map(|close| close.id));
        let is_in_tree = |node: Node| {
            let Node::Candidate(id) = node else { return true };
            let candidate = &session.candidates[id];
            !candidate.is(Outcome::Passes)
                && (self.show_failed || selected == Some(node) || !is_guess(candidate) || closest.contains(&id))
        };
        let mut passes: Vec<Node> = session.distinct().iter().map(|pass| Node::Candidate(pass.id)).collect();
        for alike in session.fixes().chain(session.refuted()).map(|pass| Node::Candidate(pass.id)) {
            passes.extend((!passes.contains(&alike) && (self.show_failed || selected == Some(alike))).then_some(alike));
        }
        let mut rows: Vec<_> = passes.into_iter().map(|pass| (pass, 0)).collect();
        let offers = [Way::WithTest, Way::TestUpdate, Way::TakeBack].into_iter().filter_map(|way| session.offer(way));
        rows.extend(offers.map(|offer| (Node::Candidate(offer.id), 0)));
        let mut stack = Vec::from_iter(roots.into_iter().rev().map(|root| (root, 0)));
        while let Some((node, depth)) = stack.pop() {
            let is_shown = is_in_tree(node);
            rows.extend(is_shown.then_some((node, depth)));
            stack.extend(
                children.get(&node).into_iter().flatten().rev().map(|&child| (child, depth + usize::from(is_shown))),
            );
        }
        // A suspect's own code is listed for the sake of the candidates under it.
        let is_bare = |at: usize| {
            let is_needed = rows[at].0 == Node::Code(SuspectId::default()) || selected == Some(rows[at].0);
            matches!(rows[at].0, Node::Code(_)) && !is_needed && rows.get(at + 1).is_none_or(|(_, depth)| *depth == 0)
        };
        (0..rows.len()).filter(|&at| !is_bare(at)).map(|at| rows[at]).collect()
    }

    /// The line of the user's files that the focused pane is about. A candidate's own lines are not in those.
    pub fn place(&self) -> Option<Frame> {
        let in_the_run = || {
            let trace = &self.recording()?.trace;
            let cursor = self.replay.cursor.as_ref().filter(|_| self.replay.patched.is_none())?;
            let line = cursor.unrun.map_or(trace.line(cursor.step), |site| trace.map.sites[site].lines.start);
            Some(Frame { file: trace.routine_of(cursor.step).file.clone(), line })
        };
        let of_the_failure =
            || self.failures().nth(self.failure).and_then(|own| own.frames.last().or(own.place.as_ref()).cloned());
        let in_the_code = || {
            let shown = self.shown.as_ref()?;
            let code = &self.session.suspects[shown.site.suspect].code;
            let (bytes, token) = shown.token()?;
            let text = self.session.text(shown.site).as_bytes();
            let above =
                text.iter().take(visible(bytes.start, token).start).filter(|&&byte| byte == b'\n').count() as u32;
            Some(Frame { file: code.file.clone(), line: (code.line + above).min(code.lines().end.saturating_sub(1)) })
        };
        let in_the_patch = || {
            let patch = self.session.patch(self.offered?);
            patch.edits().next().map(|edit| Frame { file: edit.region.file.clone(), line: edit.region.line })
        };
        let own = match self.focus {
            Pane::Run => in_the_run(),
            Pane::Failure => of_the_failure(),
            _ => None,
        };
        own.or_else(in_the_code).or_else(in_the_patch).or_else(of_the_failure)
    }

    pub fn send(&mut self, command: Command) {
        self.effects.push(Effect::Send(command));
    }
}

/// Nothing speaks for it so far, and the user has not asked for it.
pub fn is_guess(candidate: &Candidate) -> bool {
    let helps = candidate.awaits_the_suite()
        || candidate.verdict().is_some_and(|verdict| !verdict.fixed.is_empty() && verdict.outcome != Outcome::Breaks);
    candidate.rejected
        || !helps && !candidate.is_base_patch() && !candidate.retesting && candidate.origin.way != Way::User
}

/// The cursor passes over mere spaces. It stops at a line's end, where a branch can extend the line.
pub fn is_stop(token: &Token) -> bool {
    !token.text.trim_matches([' ', '\t']).is_empty()
}

impl Shown {
    /// The token under the cursor, and its bytes.
    pub fn token(&self) -> Option<(Range<usize>, &Token)> {
        with_offsets(&self.tokens).nth(self.cursor).map(|(at, token)| (at..at + token.text.len(), token))
    }
}
