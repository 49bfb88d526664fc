//! The threads: one for the loop, one for the model, and one for each tester.

use super::command::Restart;
use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use anyhow::Result;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use super::command::Command;
use super::command::Task;
use super::control::{Control, Input, Order, TesterId};
use super::job::{Job, Mode};
use super::link::Link;
use super::log::Log;
use super::model_worker::ModelWorker;
use super::test_job::{Reporter, TestJob, TestWorker};
use crate::error::contain;
use crate::model::Loaded;
use crate::prompts::Prompts;
use crate::repo::Tree;
use crate::session::Record;
use crate::world::{Clock, Tester};

/// Once set, whatever it was given to ends early.
type Flag = Arc<AtomicBool>;
type OpenTester = dyn Fn(&Job, Tree, Flag) -> Result<Box<dyn Tester>> + Send + Sync;
type LoadModel = dyn Fn(&Job, Flag) -> Result<Option<Loaded>> + Send;

/// All that the engine needs of the world, beside the project's files.
pub struct World {
    pub open_tester: Arc<OpenTester>,
    pub load_model: Box<LoadModel>,
    /// What `load_model` is given.
    pub interrupt: Flag,
    pub clock: Arc<dyn Clock>,
}

impl World {
    pub fn real() -> Self {
        World {
            open_tester: Arc::new(|job, tree, cancel| Ok(Box::new(job.worker(tree, cancel)?))),
            load_model: Box::new(|job, interrupt| {
                let Some(source) = &job.model else { return Ok(None) };
                let loaded = source.load(&job.options, interrupt.clone())?;
                match job.mode {
                    Mode::Interactive => loaded.with_a_local_model(&job.options, interrupt).map(Some),
                    _ => Ok(Some(loaded)),
                }
            }),
            interrupt: Flag::default(),
            clock: Arc::new(Instant::now()),
        }
    }
}

enum Message {
    /// For the session with this number, or else for the one at hand.
    Call(Option<u32>, Box<dyn FnOnce(&mut Control) + Send>),
    Restart(Restart),
    Quit,
}

/// Dropping it ends the search. A write to the user's files that was asked for is made first.
pub struct Engine {
    post: Post,
    thread: Option<JoinHandle<()>>,
    pub events: UnboundedReceiver<Record>,
}

impl Engine {
    /// Returns at once. `saved` is a session to go on with, whose events come first.
    pub fn start(job: Job, world: World, saved: Option<(Log, Vec<Record>)>) -> Result<Self> {
        let World { open_tester, load_model, interrupt, clock } = world;
        let (front_end, events) = unbounded_channel();
        let (post, messages) = channel();
        let (model, requests) = channel();
        let post = Post { sender: post, session: None };
        let prompts = Prompts::load()?;
        let own = job.clone();
        let flag = interrupt.clone();
        thread::spawn(move || {
            let model_worker = ModelWorker::new(own.clone(), prompts, flag.clone());
            think(model_worker, &|| load_model(&own, flag.clone()), &requests);
        });

        let tree = job.tree();
        let testers = BTreeMap::new();
        let cancel = Flag::default();
        let threads =
            Threads { job, tree, clock, front_end, post: post.clone(), model, interrupt, open_tester, testers, cancel };
        Ok(Engine { post, thread: Some(thread::spawn(move || threads.run(&messages, saved))), events })
    }

    pub fn send(&self, command: Command) {
        self.post.input(Input::User(command));
    }

    /// Ends this session's work, and then begins another with the same model and hints. Its first event is `Started`.
    pub fn restart(&self, restart: Restart) {
        let _ = self.post.sender.send(Message::Restart(restart));
    }

    /// Ends the search, and returns the events that have not been read.
    pub fn finish(mut self) -> Vec<Record> {
        self.shut_down();
        std::iter::from_fn(|| self.events.try_recv().ok()).collect()
    }

    fn shut_down(&mut self) {
        let _ = self.post.sender.send(Message::Quit);
        let _ = self.thread.take().map(JoinHandle::join);
    }
}

impl Drop for Engine {
    fn drop(&mut self) {
        self.shut_down();
    }
}

#[derive(Clone)]
struct Post {
    sender: Sender<Message>,
    session: Option<u32>,
}

impl Post {
    fn input(&self, input: Input) {
        self.tell(|control| control.hear(input));
    }
}

impl Link for Post {
    /// Once the loop has ended there is no answer, and the caller's task is unwound.
    fn ask<T: Send + 'static>(&self, call: impl FnOnce(&mut Control) -> T + Send + 'static) -> T {
        let (answer, answered) = channel();
        self.tell(move |control| _ = answer.send(call(control)));
        answered.recv().unwrap_or_else(|_| std::panic::resume_unwind(Box::new("the session has ended")))
    }

    fn tell(&self, call: impl FnOnce(&mut Control) + Send + 'static) {
        let _ = self.sender.send(Message::Call(self.session, Box::new(call)));
    }
}

enum Request {
    /// Loads the model unless that is done, and reports on it.
    Load,
    Think(Task),
}

/// The model's thread, which outlasts every restart.
fn think(
    mut model_worker: ModelWorker,
    load: &dyn Fn() -> Result<Option<Loaded>>,
    requests: &Receiver<(Request, Post)>,
) {
    let mut loaded = None;
    for (request, post) in requests {
        match (request, &mut loaded) {
            (Request::Think(task), Some(Loaded { model, .. })) => {
                post.input(Input::Thought(model_worker.carry_out(task, &mut **model, &post)))
            }
            _ => {
                let loading = if loaded.is_some() { Ok(()) } else { contain(load).map(|model| loaded = model) };
                let about = loaded.as_ref().map(|loaded| (loaded.info.clone(), loaded.notes.clone()));
                post.input(Input::Loaded(loading.map(|()| about)));
            }
        }
    }
}

/// A test that outlives aprt would still hold its copy. But the copying of a large project cannot be cancelled.
fn wait_briefly(testers: &[JoinHandle<()>]) {
    let deadline = Instant::now() + Duration::from_secs(5);
    while !testers.iter().all(JoinHandle::is_finished) && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(1));
    }
}

/// What the loop's thread holds beside the `Control` of the session at hand.
struct Threads {
    job: Job,
    tree: Tree,
    clock: Arc<dyn Clock>,
    front_end: UnboundedSender<Record>,
    /// Leads to the session at hand.
    post: Post,
    model: Sender<(Request, Post)>,
    interrupt: Flag,
    open_tester: Arc<OpenTester>,
    testers: BTreeMap<TesterId, (Sender<TestJob>, JoinHandle<()>)>,
    cancel: Flag,
}

impl Threads {
    fn run(mut self, messages: &Receiver<Message>, mut saved: Option<(Log, Vec<Record>)>) {
        // Sessions whose last task the model has not given up yet, as when a server is slow to answer.
        let mut closed = BTreeMap::new();
        for number in 0.. {
            self.post.session = Some(number);
            let (log, history) = saved.take().unwrap_or_else(|| (Log::create(&self.job.project.root), Vec::new()));
            let _ = self.model.send((Request::Load, self.post.clone()));
            let front_end = self.front_end.clone();
            let front_end = Box::new(move |record| _ = front_end.send(record));
            let mut control = Control::new(self.job.clone(), self.tree.clone(), log, self.clock.clone(), front_end);
            self.call(&mut control, |control| control.begin(history));
            let goes_on = self.serve(&mut control, &mut closed, messages);
            let testers = Vec::from_iter(std::mem::take(&mut self.testers).into_values().map(|(_, thread)| thread));
            if !goes_on {
                return wait_briefly(&testers);
            }
            testers.into_iter().for_each(|thread| _ = thread.join());
            self.job.options.hint = control.session().hints.clone();
            self.job.recovery = None;
            (self.cancel, self.tree) = (Flag::default(), self.job.tree());
            closed.extend(control.is_thinking().then_some((number, control)));
        }
    }

    /// Returns whether another session is to follow. If so, the tests of this one have ended.
    fn serve(
        &mut self,
        control: &mut Control,
        closed: &mut BTreeMap<u32, Control>,
        messages: &Receiver<Message>,
    ) -> bool {
        let mut restarting = false;
        while !restarting || control.is_testing() {
            let left = control.deadline().map(|deadline| (deadline - self.clock.now()).max(0.0));
            match messages.recv_timeout(left.map_or(Duration::MAX, Duration::from_secs_f64)) {
                Ok(Message::Call(Some(number), call)) if Some(number) != self.post.session => {
                    if let Some(mut old) = closed.remove(&number) {
                        self.call(&mut old, call);
                        closed.extend(old.is_thinking().then_some((number, old)));
                    }
                }
                Ok(Message::Call(_, call)) => self.call(control, call),
                Err(RecvTimeoutError::Timeout) => self.call(control, |_| {}),
                Ok(Message::Restart(restart)) => {
                    let options = &mut self.job.options;
                    match restart {
                        Restart::TheSame => self.job.is_fresh = true,
                        Restart::Failures(tests) => options.test = tests,
                        Restart::Value(expectation) => {
                            options.test = vec![expectation.test.clone()];
                            options.expectation = Some(*expectation);
                        }
                    }
                    self.close(control);
                    restarting = true;
                }
                Ok(Message::Quit) | Err(RecvTimeoutError::Disconnected) => {
                    self.close(control);
                    return false;
                }
            }
        }
        true
    }

    fn close(&mut self, control: &mut Control) {
        self.cancel.store(true, Ordering::SeqCst);
        self.call(control, Control::close);
    }

    /// A panic ends the search with a message, and leaves the loop to hear the user out.
    fn call(&mut self, control: &mut Control, call: impl FnOnce(&mut Control)) {
        let orders = contain(|| {
            call(control);
            Ok(control.orders())
        });
        for order in orders.inspect_err(|error| control.fail(error)).unwrap_or_default() {
            match order {
                Order::Interrupt => self.interrupt.store(true, Ordering::SeqCst),
                Order::Think(task) => _ = self.model.send((Request::Think(task), self.post.clone())),
                Order::Test(tester, test_job) => _ = self.tester(tester).send(test_job),
            }
        }
    }

    fn tester(&mut self, id: TesterId) -> &Sender<TestJob> {
        let spawn = || {
            let job = self.job.clone();
            let tree = self.tree.clone();
            let post = self.post.clone();
            let open = self.open_tester.clone();
            let cancel = self.cancel.clone();
            let (sender, test_jobs) = channel();
            let work = move || {
                let mut worker = TestWorker::new(job.clone(), || open(&job, tree.clone(), cancel.clone()));
                let own = post.clone();
                let report: Reporter = Arc::new(move |news| own.input(Input::News(news)));
                for test_job in test_jobs {
                    let job_result = worker.carry_out(test_job, &report);
                    post.input(Input::Found(id, Box::new(job_result)));
                }
            };
            (sender, thread::spawn(work))
        };
        &self.testers.entry(id).or_insert_with(spawn).0
    }
}
