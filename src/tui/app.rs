//! What is on screen: the session as folded so far, and where the user is in it.

use std::ops::Range;

use ratatui::layout::Rect;

use super::keymap::Action;
use super::listing::visible;
use super::popup::Popup;
use crate::code::{Function, shared_start};
use crate::engine::Command;
use crate::repair::suspicious_tokens;
use crate::session::token::with_offsets;
use crate::session::{Candidate, CandidateId, Event, Failure, Record, Session, Site, Token};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Pane {
    Failure,
    Suspects,
    Questions,
    #[default]
    Patch,
}

/// What the loop around the app is to do.
#[derive(Debug, PartialEq)]
pub enum Effect {
    Send(Command),
    Edit(Site),
    Copy(CandidateId),
    Export(CandidateId),
    ListFunctions,
    /// With these failures as the targets, or else the same ones.
    Restart(Option<Vec<String>>),
    Suspend,
    Quit {
        interrupted: bool,
    },
}

/// What a click on part of the screen means.
#[derive(Clone, Debug)]
pub enum Target {
    Pane(Pane),
    /// An item of a pane's list.
    Item(Pane, usize),
    Site(Site),
    /// Some bytes of the code shown, one to a column.
    Code(Range<usize>),
    Key(Action),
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
    /// Once the user has moved, the selection no longer follows the best candidate.
    pub moved: bool,
    pub failure: usize,
    pub question: usize,
    pub marked: Option<CandidateId>,
    pub hide_failed: bool,
    /// The answer to the last key, until the next.
    pub note: Option<String>,
    /// A branch of the user's that is being written.
    pub growing: Option<Vec<Token>>,
    /// Every function of the project, once asked for.
    pub functions: Option<Vec<Function>>,
    pub watching: bool,
    /// Seconds on the clock, which stands while the search does.
    pub clock: f64,
    pub effects: Vec<Effect>,
    pub view: View,
}

/// What drawing remembers from one frame to the next.
#[derive(Default)]
pub struct View {
    pub targets: Vec<(Rect, Target)>,
    /// The first row shown of the failure and of the code.
    pub failure_scroll: usize,
    pub code_scroll: usize,
    /// For each pane's list: its selected item, that item's row on screen, and its place in the list.
    pub lists: [(Option<Site>, usize, usize); 4],
}

impl App {
    pub fn hear(&mut self, record: &Record) {
        self.session.apply(record);
        match &record.event {
            Event::Noted { text } => (self.note, self.growing) = (Some(text.clone()), None),
            Event::Warned { text } => self.note = Some(text.clone()),
            Event::Undone { files } => self.note = Some(format!("restored {}", files.join(", "))),
            Event::Accepted { .. } => self.note = None,
            Event::Growing { tokens, .. } => self.growing = Some(tokens.clone()),
            // Only if the user is still waiting for it.
            Event::Pointed { candidate } if self.growing.take().is_some() => self.show_candidate(*candidate),
            Event::Read { suspect, .. } => {
                if let Some(shown) = self.shown.take_if(|shown| shown.site.suspect == *suspect) {
                    let at = with_offsets(&shown.tokens).nth(shown.cursor).map(|(at, token)| visible(at, token).start);
                    self.show(shown.site);
                    at.filter(|_| self.moved).inspect(|&at| self.put_cursor(at));
                }
            }
            Event::Suspected { suspect } if suspect.score == 0.0 && self.moved => {
                self.show(Site { suspect: self.session.suspects.len() - 1, parent: None })
            }
            Event::Suspected { .. } | Event::Judged { .. } | Event::Rejected { .. } if !self.moved => self.follow(),
            _ => {}
        }
    }

    pub fn follow(&mut self) {
        let original = || self.session.ranked_suspects().first().map(|&suspect| Site { suspect, parent: None });
        let best = self.session.best().or(self.session.best_partial()).map(Candidate::site).or_else(original);
        if let Some(site) = best.filter(|&site| self.site() != Some(site)) {
            self.show(site);
        }
    }

    pub fn site(&self) -> Option<Site> {
        self.shown.as_ref().map(|shown| shown.site)
    }

    pub fn candidate(&self) -> Option<&Candidate> {
        self.session.candidate(self.site()?.parent?)
    }

    /// The targets, and then the failures that were left out.
    pub fn failures(&self) -> impl Iterator<Item = &Failure> {
        self.session.baseline.iter().flat_map(|baseline| baseline.targets.iter().chain(&baseline.others))
    }

    pub fn show_candidate(&mut self, id: CandidateId) {
        if let Some(site) = self.session.candidate(id).map(Candidate::site) {
            self.show(site);
        }
    }

    /// The cursor starts at the change, or in unchanged code at the most suspicious token.
    pub fn show(&mut self, site: Site) {
        let mut tokens = self.session.tokens(site);
        // The model doubts most words of any comment, and none of them is the bug.
        let language = self.session.suspects[site.suspect].function.language();
        let (prose, mut end) =
            (language.map(|language| language.syntax(self.session.text(site)).prose).unwrap_or_default(), 0);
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
        self.shown = Some(Shown { site, cursor: suspicious.first().copied().unwrap_or(0), tokens, suspicious });
        if let Some(candidate) = self.candidate() {
            let old = self.session.text(candidate.proposal.site);
            let same = shared_start(old, &candidate.text);
            // Where a token only got shorter, the change is that token and not the next.
            let shortened = candidate.text.as_bytes().get(same) == Some(&b' ') && same > candidate.proposal.range.start;
            self.put_cursor(same - usize::from(shortened));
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

    /// The candidate tree, depth first, each with its depth. A suspect's own code is its root.
    pub fn tree(&self) -> Vec<(Site, usize)> {
        let session = &self.session;
        let mut children = vec![Vec::new(); session.candidates.len() + 1];
        let mut roots = vec![Vec::new(); session.suspects.len()];
        for candidate in &session.candidates {
            let Site { suspect, parent } = candidate.proposal.site;
            parent.map_or(&mut roots[suspect], |parent| &mut children[parent]).push(candidate);
        }
        let failed = |candidate: &Candidate| {
            candidate.rejected || candidate.verdict().is_some_and(|verdict| verdict.fixed.is_empty())
        };
        let mut rows = Vec::new();
        for (suspect, top) in roots.iter().enumerate() {
            let root = Site { suspect, parent: None };
            if !top.is_empty() || self.site() == Some(root) || suspect == 0 {
                rows.push((root, 0));
            }
            let mut stack: Vec<(&Candidate, usize)> = top.iter().rev().map(|&candidate| (candidate, 1)).collect();
            while let Some((candidate, depth)) = stack.pop() {
                if !self.hide_failed || !failed(candidate) || self.site() == Some(candidate.site()) {
                    rows.push((candidate.site(), depth));
                }
                stack.extend(children[candidate.id].iter().rev().map(|&child| (child, depth + 1)));
            }
        }
        rows
    }

    pub fn send(&mut self, command: Command) {
        self.effects.push(Effect::Send(command));
    }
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
