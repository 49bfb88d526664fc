//! Has recordings made when they are wanted.

use std::mem::discriminant;

use super::Control;
use crate::engine::job::Mode;
use crate::engine::recording_plan::Plan;
use crate::engine::test_job::TestJob;
use crate::record;
use crate::session::{Event, RecordingKey, TreeId};
use crate::world::Goal;

impl Control {
    /// Of each kind, only the newest request is the one that the user is looking at.
    pub(super) fn want(&mut self, key: RecordingKey) {
        self.recordings.wanted.retain(|other| discriminant(other) != discriminant(&key));
        if self.job.records() && self.session.recording(key).is_none() && !self.recordings.running.contains(&key) {
            self.recordings.wanted.push(key);
        }
    }

    pub(super) fn next_recording(&mut self, tree: &TreeId, goal: &Goal) -> Option<TestJob> {
        while let Some(key) = self.recordings.wanted.pop() {
            match Plan::new(key, &self.session, goal) {
                Some(plan) => {
                    self.recordings.running.push(key);
                    return Some(TestJob::Record { tree: tree.clone(), key, plan: Box::new(plan) });
                }
                None => self.emit(Event::Recorded {
                    key,
                    recording: record::unrecorded("there is nothing to record".into()).into(),
                }),
            }
        }
        None
    }

    /// What follows from the first recording, once the suspects are ranked.
    pub(super) fn follow_recording(&mut self) {
        let session = self.session.clone();
        let Some(recording) = session.recording(RecordingKey::FIRST) else { return };
        let culprit = session.culprit(recording).and_then(|step| session.suspect_at(recording, step));
        if let (Mode::Explain, Some(suspect)) = (self.job.mode, culprit) {
            self.want(RecordingKey::Passing(suspect));
        }
    }
}
