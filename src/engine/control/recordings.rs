//! Has recordings made when they are wanted, and asks the questions that the first one answers.

use std::mem::discriminant;

use super::Control;
use crate::config::Method;
use crate::engine::errand::Errand;
use crate::engine::job::Mode;
use crate::engine::takes::Plan;
use crate::session::{Event, Question, QuestionId, Take, TreeId};
use crate::world::Goal;
use crate::{question, record};

/// Suspects that get questions.
const MOST_QUESTIONED: usize = 6;

impl Control {
    /// Of each kind, only the newest wish is the one that the user is looking at.
    pub(super) fn want(&mut self, take: Take) {
        self.takes.retain(|other| discriminant(other) != discriminant(&take));
        if self.job.records() && self.session.recording(take).is_none() && !self.taking.contains(&take) {
            self.takes.push(take);
        }
    }

    pub(super) fn next_take(&mut self, tree: &TreeId, goal: &Goal) -> Option<Errand> {
        while let Some(take) = self.takes.pop() {
            match Plan::new(take, &self.session, goal) {
                Some(plan) => {
                    self.taking.push(take);
                    return Some(Errand::Record { tree: tree.clone(), take, plan: Box::new(plan) });
                }
                None => self.emit(Event::Recorded {
                    take,
                    recording: record::unrecorded("there is nothing to record".into()).into(),
                }),
            }
        }
        None
    }

    /// What follows from the first recording, once the suspects are ranked.
    pub(super) fn follow_recording(&mut self) {
        let session = self.session.clone();
        let Some(recording) = session.recording(Take::FIRST) else { return };
        let culprit = session.culprit(recording).and_then(|step| session.suspect_at(recording, step));
        if let (Mode::Explain, Some(suspect)) = (self.job.mode, culprit) {
            self.want(Take::Passing(suspect));
        }
        // These ask their own questions. What a server has is known in a moment.
        let may_lead = self.job.options.server.is_some() && session.model.is_none();
        if self.job.method() == Method::Dqure || session.loop_leads(self.job.method()) || may_lead {
            return;
        }
        for suspect in session.ranked_suspects().into_iter().take(MOST_QUESTIONED) {
            // Those of an earlier run make room, unless the user has had a say in them.
            let is_earlier = |old: &Question| old.suspect == Some(suspect) && old.seen.is_some() && !old.by_user;
            let mut earlier = session.questions.keys().filter(|&id| is_earlier(&session.questions[id]));
            for question in question::from_recording(recording, suspect, &session.suspects[suspect].code) {
                if !session.questions.iter().any(|old| old.by_user && old.text == question.text) {
                    self.ask(earlier.next(), question);
                }
            }
            for stale in earlier {
                self.ask(Some(stale), Question { relevant: false, seen: None, ..session.questions[stale].clone() });
            }
        }
    }

    fn ask(&mut self, index: Option<QuestionId>, question: Question) {
        if index.is_none_or(|index| self.session.questions[index] != question) {
            self.emit(Event::Questioned { index, question });
        }
    }
}
