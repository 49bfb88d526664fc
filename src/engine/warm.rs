//! Keeps the testers and the model from one session to the next.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::{Duration, Instant};

use anyhow::Result;
use parking_lot::{Condvar, Mutex};

use super::job::Job;
use super::threads::World;
use crate::code::{Patch, says_the_same};
use crate::model::Loaded;
use crate::repo::Tree;
use crate::session::{FailureKind, Kind, Prompt, RecordingKey, Session, Snapshot, Token, Tokens};
use crate::testing::Worker;
use crate::world::{Abilities, Answer, Branch, Growth, Model, Observation, Probe, Reply, RunError, RunResult, Tester};

/// The last session's threads have this long to end. After that, what they hold is opened anew.
const WINDING_DOWN: Duration = Duration::from_secs(5);

struct Pool<T> {
    /// What is idle, and how many are out.
    state: Mutex<(Vec<T>, usize)>,
    returned: Condvar,
}

impl<T> Default for Pool<T> {
    fn default() -> Self {
        Pool { state: Mutex::default(), returned: Condvar::new() }
    }
}

impl<T> Pool<T> {
    fn lease(self: &Arc<Self>, open: impl FnOnce() -> Result<T>) -> Result<Lease<T>> {
        let mut state = self.state.lock();
        state.1 += 1;
        let mut lease = Lease { item: state.0.pop(), pool: self.clone(), is_spoilt: false };
        drop(state);
        lease.item = Some(lease.item.take().map_or_else(open, Ok)?);
        Ok(lease)
    }

    fn settle(&self) {
        self.returned.wait_while_for(&mut self.state.lock(), |(_, out)| *out > 0, WINDING_DOWN);
    }
}

struct Lease<T> {
    /// None only while it is opened or dropped.
    item: Option<T>,
    pool: Arc<Pool<T>>,
    is_spoilt: bool,
}

impl<T> Lease<T> {
    fn item(&mut self) -> &mut T {
        self.item.as_mut().expect("a lease has its item")
    }
}

impl<T> Drop for Lease<T> {
    fn drop(&mut self) {
        let item = self.item.take().filter(|_| !self.is_spoilt && !std::thread::panicking());
        let mut state = self.pool.state.lock();
        state.0.extend(item);
        state.1 -= 1;
        self.pool.returned.notify_all();
    }
}

impl Tester for Lease<Worker> {
    fn abilities(&self) -> &Abilities {
        self.item.as_ref().expect("a lease has its item").abilities()
    }

    fn run(&mut self, snapshot: &Snapshot, patch: &Patch, probe: &Probe) -> RunResult<Observation> {
        let seen = self.item().run(snapshot, patch, probe);
        // A run that was cut short may have left its driver in any state.
        self.is_spoilt |= matches!(seen, Err(RunError::Failed(_)));
        seen
    }
}

impl Model for Lease<Loaded> {
    fn score(&mut self, prompt: &Prompt, text: &str) -> Reply<Vec<Token>> {
        self.item().model.score(prompt, text)
    }

    fn extend(&mut self, prompt: &Prompt, branches: &[Branch], sink: &mut dyn FnMut(Growth)) -> Reply<()> {
        self.item().model.extend(prompt, branches, sink)
    }

    fn answer(&mut self, prompt: &Prompt, limit: usize, seed: Option<u64>) -> Reply<Answer> {
        self.item().model.answer(prompt, limit, seed)
    }

    fn weigh(&mut self, prompt: &Prompt, answers: &[&str]) -> Reply<Vec<f32>> {
        self.item().model.weigh(prompt, answers)
    }

    fn take_tokens(&mut self) -> Tokens {
        self.item().model.take_tokens()
    }
}

/// For jobs with one test command, one model and the same options for both. Its clones share all.
#[derive(Clone, Default)]
pub struct Warm {
    workers: Arc<Pool<Worker>>,
    model: Arc<Pool<Loaded>>,
    /// The model keeps the flag that it was loaded with.
    interrupt: Arc<AtomicBool>,
}

impl Warm {
    /// Waits until the last session has given everything back.
    pub fn settle(&self) {
        self.workers.settle();
        self.model.settle();
    }

    pub fn tester(&self, job: &Job, tree: Tree, cancel: Arc<AtomicBool>) -> Result<Box<dyn Tester>> {
        let mut lease = self.workers.lease(|| job.worker(tree.clone(), cancel.clone()))?;
        lease.item().hand_over(tree, cancel);
        Ok(Box::new(lease))
    }

    pub fn world(&self) -> World {
        let warm = self.clone();
        let pool = self.model.clone();
        World {
            open_tester: Arc::new(move |job, tree, cancel| warm.tester(job, tree, cancel)),
            load_model: Box::new(move |job, interrupt| {
                let Some(source) = &job.model else { return Ok(None) };
                let mut lease = pool.lease(|| source.load(&job.options, interrupt))?;
                let (info, notes) = (lease.item().info.clone(), lease.item().notes.clone());
                Ok(Some(Loaded { model: Box::new(lease), info, notes }))
            }),
            interrupt: self.interrupt.clone(),
            clock: Arc::new(Instant::now()),
        }
    }

    /// Whether a session's account is still true. A package or an ignored file may have changed though the
    /// snapshot has not, so its first failure is run once more.
    pub fn bears_out(&self, session: &Session, job: &Job, cancel: Arc<AtomicBool>) -> bool {
        let tree = job.tree();
        let is_outside = session.diagnosis.as_ref().is_some_and(|it| it.kind == Kind::Environment);
        let id = tree.look().id;
        let first = session.targets().first();
        if first.is_none() && session.recording(RecordingKey::FIRST).is_some() {
            return session.tree.as_ref() == Some(&id);
        }
        let Some(old) = first.filter(|_| session.tree.as_ref() == Some(&id) && !is_outside) else { return false };
        let rerun = || {
            let mut tester = self.tester(job, tree, cancel).ok()?;
            let is_alone = tester.abilities().selects_tests() && old.kind == FailureKind::Failed;
            let only = is_alone.then(|| vec![old.id.clone()]);
            let timeout = tester.abilities().timeout;
            let seen = tester
                .run(
                    &Snapshot::Tree(id),
                    &Patch::default(),
                    &Probe { only, timeout, outside: true, ..Probe::default() },
                )
                .ok()?;
            seen.failed().find(|result| result.id == old.id)?.to_failure()
        };
        let headline = |message: &str| message.lines().next().unwrap_or_default().to_owned();
        old.kind == FailureKind::Hung
            || rerun().is_some_and(|now| says_the_same(&headline(&now.message), &headline(&old.message)))
    }
}
