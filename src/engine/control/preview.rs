//! Shows what is known while the first run of a slow suite goes on.

use super::state::{Phase, TesterId};
use super::{Control, Order, suspects};
use crate::engine::preview::Progress;
use crate::engine::survey::Survey;
use crate::engine::test_job::TestJob;
use crate::session::{Event, RecordingKey, TreeId};

const RUNNING: &str = "running the whole suite";

impl Control {
    fn is_surveying(&self, tree: &TreeId) -> bool {
        !self.closed && matches!(self.failures.phase, Phase::Surveying) && self.session.tree.as_ref() == Some(tree)
    }

    pub(super) fn progressed(&mut self, tree: &TreeId, Progress { ended, red }: Progress) {
        if self.is_surveying(tree) {
            self.failures.red = red;
            self.emit(Event::Working { on: format!("{RUNNING}: {ended} so far") });
        }
    }

    /// The survey's tester is busy, so this is one more.
    pub(super) fn preview_tester(&self) -> TesterId {
        TesterId(self.job.options.jobs())
    }

    pub(super) fn order_preview(&mut self) -> Option<Order> {
        let tree = self.session.tree.clone().filter(|tree| self.is_surveying(tree) && self.job.previews())?;
        let test =
            self.failures.red.take().filter(|_| self.session.baseline.is_none() && !self.failures.is_previewed)?;
        let tester = self.preview_tester();
        self.failures.is_previewed = true;
        self.testing.busy.insert(tester, self.clock.now());
        Some(Order::Test(tester, TestJob::Preview { tree, test }))
    }

    pub(super) fn previewed(&mut self, tree: &TreeId, Survey { baseline, goal, recording, suspects, .. }: Survey) {
        if !self.is_surveying(tree) || self.session.baseline.is_some() {
            return;
        }
        self.emit(Event::Reproduced { baseline });
        let events = suspects::square(&self.session, suspects.unwrap_or_default(), &self.job);
        events.into_iter().for_each(|event| self.emit(event));
        // Front ends take this as the sign that the preview is whole.
        recording.into_iter().for_each(|recording| self.emit(Event::Recorded { key: RecordingKey::FIRST, recording }));
        self.emit(Event::Working { on: RUNNING.into() });
        self.begin_early_search(goal);
    }
}
