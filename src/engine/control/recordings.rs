//! Has recordings made when they are wanted.

use std::mem::discriminant;

use super::Control;
use crate::engine::errand::Errand;
use crate::engine::job::Mode;
use crate::engine::takes::Plan;
use crate::record;
use crate::session::{Event, Take, TreeId};
use crate::world::Goal;

impl Control {
    /// Of each kind, only the newest wish is the one that the user is looking at.
    pub(super) fn want(&mut self, take: Take) {
        self.recordings.wanted.retain(|other| discriminant(other) != discriminant(&take));
        if self.job.records() && self.session.recording(take).is_none() && !self.recordings.running.contains(&take) {
            self.recordings.wanted.push(take);
        }
    }

    pub(super) fn next_take(&mut self, tree: &TreeId, goal: &Goal) -> Option<Errand> {
        while let Some(take) = self.recordings.wanted.pop() {
            match Plan::new(take, &self.session, goal) {
                Some(plan) => {
                    self.recordings.running.push(take);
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
    }
}
