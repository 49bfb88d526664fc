//! The loop with no threads: a real project, log and journal, and a scripted tester, model and
//! clock. Work is done, and its result is heard, only when a test says so.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::fs;
use std::rc::Rc;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;

use super::command::Task;
use super::control::{Control, Input, Order, TesterId};
use super::link::Link;
use super::log::Log;
use super::model_worker::ModelWorker;
use super::test_job::{TestJob, TestJobResult, TestWorker};
use super::{Command, Job, Mode};
use crate::code::Patch;
use crate::config::Options;
use crate::context::EngineHandle;
use crate::prompts::Prompts;
use crate::repo::{Project, Tree};
use crate::session::fixture::read;
use crate::session::{Event, Failure, ModelInfo, Prompt, Record, Snapshot, Token};
use crate::world::{
    Abilities, Branch, Clock, Coverage, Growth, Model, ModelError, Observation, Probe, Reply, RunError, RunResult,
    State, TestResult, Tester,
};

pub const BUGGY: &str = "def add(a, b):\n    return a - b\n\n\ndef double(a):\n    return 2 * a\n";
/// A test is a line, and passes if `calc.py` has the text on it.
pub const TESTS: &str = "a + b\n2 * a\n";
/// The fix for `TESTS` breaks the last of these.
pub const STRICTER: &str = "a + b\n2 * a\na - b\n";

/// Each test, and whether it passes.
pub fn oracle(project: &Project, patch: &Patch) -> anyhow::Result<Vec<(String, bool)>> {
    let read = |path| fs::read_to_string(project.root.join(path));
    let patched = project.changes(patch)?.into_iter().find_map(|change| String::from_utf8(change.after?).ok());
    let code = patched.map_or_else(|| read("calc.py"), Ok)?;
    Ok(read("tests.txt")?.lines().map(|test| (test.into(), code.contains(test))).collect())
}

pub struct ScriptedTester(Tree, Abilities);

impl ScriptedTester {
    pub fn new(tree: Tree) -> Self {
        let runner = "scripted";
        let command = Vec::new();
        let coverage = Coverage::OfEachTest;
        ScriptedTester(
            tree,
            Abilities {
                runner,
                command,
                coverage,
                timeout: 1.0,
                least_timeout: 0.0,
                advice: None,
                confined: false,
                is_program: false,
                finds_by_part: false,
                last_failures: Vec::new(),
                has_dropped_driver: false,
            },
        )
    }
}

impl Tester for ScriptedTester {
    fn abilities(&self) -> &Abilities {
        &self.1
    }

    fn run(&mut self, snapshot: &Snapshot, patch: &Patch, probe: &Probe) -> RunResult<Observation> {
        if *snapshot != Snapshot::Tree(self.0.look().id) {
            return Err(RunError::Moved);
        }
        let mut tests = oracle(self.0.project(), patch).map_err(|error| RunError::Conflict(error.to_string()))?;
        tests.retain(|(id, _)| probe.only.as_ref().is_none_or(|only| only.contains(id)));
        let result = |(id, passes): (String, bool)| {
            let state =
                if passes { State::Passed } else { State::Failed(Failure { id: id.clone(), ..Failure::default() }) };
            TestResult { lines: Arc::new([("calc.py".into(), vec![2, 3, 6, 7])].into()), ..TestResult::new(&id, state) }
        };
        Ok(Observation {
            results: tests.into_iter().map(result).collect(),
            complete: true,
            seconds: 1.0,
            ..Observation::default()
        })
    }
}

/// Prefers `+` to `-`. Before each call, anything may happen.
pub struct ScriptedModel<F>(pub F);

impl<F: FnMut() -> Reply<()>> Model for ScriptedModel<F> {
    fn score(&mut self, _: &Prompt, text: &str) -> Reply<Vec<Token>> {
        self.0().map(|()| read(text, &[("-", "+", 0.9), ("2", "3", 0.5), ("b", "a", 0.1)]))
    }

    fn extend(&mut self, _: &Prompt, branches: &[Branch], sink: &mut dyn FnMut(Growth)) -> Reply<()> {
        self.0()?;
        (0..branches.len()).for_each(|branch| sink(Growth { branch, tokens: &read(" b + 0\n", &[]), done: true }));
        Ok(())
    }

    fn weigh(&mut self, _: &Prompt, answers: &[&str]) -> Reply<Vec<f32>> {
        self.0().map(|()| vec![0.0; answers.len()])
    }
}

impl Clock for Mutex<f64> {
    fn now(&self) -> f64 {
        *self.lock()
    }
}

pub fn model_info() -> ModelInfo {
    ModelInfo {
        name: "scripted".into(),
        device: "none".into(),
        served: false,
        remote: None,
        pace: None,
        billions: Some(0.1),
        chat_only: false,
    }
}

/// A project with a red test. Dropping it removes what aprt has kept about it too.
pub struct Red {
    pub job: Job,
    _folder: tempfile::TempDir,
}

impl Red {
    pub fn new(mode: Mode, options: Options) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let project = Project::new(dunce::canonicalize(folder.path()).unwrap(), "".into());
        let red = Red { job: Job::new(project, options, mode), _folder: folder };
        red.write("calc.py", BUGGY);
        red.write("tests.txt", TESTS);
        red
    }

    pub fn write(&self, path: &str, text: &str) {
        fs::write(self.job.project.root.join(path), text).unwrap();
    }

    pub fn code(&self) -> String {
        fs::read_to_string(self.job.project.root.join("calc.py")).unwrap()
    }
}

impl Drop for Red {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(crate::paths::data(&self.job.project.root));
    }
}

pub struct Simulation<'a> {
    pub red: &'a Red,
    pub tree: Tree,
    pub clock: Arc<Mutex<f64>>,
    pub events: Rc<RefCell<Vec<Event>>>,
    control: RefCell<Control>,
    interrupt: Arc<AtomicBool>,
    model_worker: RefCell<ModelWorker>,
    worker: RefCell<TestWorker<'a>>,
    task: Cell<Option<Task>>,
    /// Handed out and not begun; done and not heard of.
    pub test_jobs: RefCell<VecDeque<(TesterId, TestJob)>>,
    pub findings: RefCell<VecDeque<(TesterId, TestJobResult)>>,
}

impl Link for Simulation<'_> {
    fn ask<T>(&self, call: impl FnOnce(&mut Control) -> T) -> T {
        let control = &mut *self.control.borrow_mut();
        let answer = call(control);
        for order in control.orders() {
            match order {
                Order::Interrupt => self.interrupt.store(true, Ordering::SeqCst),
                Order::Think(task) => assert_eq!(self.task.replace(Some(task)), None, "the model has two tasks"),
                Order::Test(tester, test_job) => self.test_jobs.borrow_mut().push_back((tester, test_job)),
            }
        }
        answer
    }
}

impl<'a> Simulation<'a> {
    /// With `resume`, it goes on with the project's last session if there is one.
    pub fn start(red: &'a Red, resume: bool) -> Self {
        let job = &red.job;
        let tree = red.job.tree();
        let saved = resume.then(|| Log::latest(&job.project.root).ok()).flatten();
        let (log, history) = saved.unwrap_or_else(|| (Log::create(&job.project.root), Vec::new()));
        let clock = Arc::new(Mutex::new(0.0));
        let events = Rc::<RefCell<Vec<Event>>>::default();
        let interrupt = Arc::default();
        let (heard, shared) = (events.clone(), tree.clone());
        let front_end = Box::new(move |record: Record| heard.borrow_mut().push(record.event));
        let simulation = Simulation {
            control: Control::new(job.clone(), tree.clone(), log, clock.clone(), front_end).into(),
            model_worker: ModelWorker::new(job.clone(), Prompts::load().unwrap(), Arc::clone(&interrupt)).into(),
            worker: TestWorker::new(job.clone(), move || Ok(Box::new(ScriptedTester::new(shared.clone())))).into(),
            task: Cell::default(),
            test_jobs: RefCell::default(),
            findings: RefCell::default(),
            red,
            tree,
            clock,
            events,
            interrupt,
        };
        simulation.ask(|control| control.begin(history));
        simulation.hear(Input::Loaded(Ok(Some((model_info(), Vec::new())))));
        simulation
    }

    pub fn hear(&self, input: Input) {
        self.ask(|control| control.hear(input));
    }

    pub fn send(&self, command: Command) {
        self.hear(Input::User(command));
    }

    pub fn wait(&self, seconds: f64) {
        *self.clock.lock() += seconds;
        self.ask(|_| {});
    }

    /// Has the model do its task, if it has one. `meanwhile` comes before each of its calls.
    pub fn think(&self, mut meanwhile: impl FnMut()) -> bool {
        let Some(task) = self.task.get() else { return false };
        let mut model = ScriptedModel(|| {
            meanwhile();
            if self.interrupt.load(Ordering::SeqCst) { Err(ModelError::Interrupted) } else { Ok(()) }
        });
        let step = self.model_worker.borrow_mut().carry_out(task, &mut model, self);
        assert!(!matches!(step, Err(ModelError::Failed(_))), "{step:?}");
        self.task.set(None);
        self.hear(Input::Thought(step));
        true
    }

    /// Has a tester do one of the test jobs, but not yet report.
    pub fn test(&self, which: usize) -> bool {
        let Some((tester, test_job)) = key(&self.test_jobs, which) else { return false };
        let (sender, news) = std::sync::mpsc::channel();
        let report: super::test_job::Reporter = Arc::new(move |news| _ = sender.send(news));
        let job_result = self.worker.borrow_mut().carry_out(test_job, &report);
        news.try_iter().for_each(|news| self.hear(Input::News(news)));
        self.findings.borrow_mut().push_back((tester, job_result));
        true
    }

    pub fn report(&self, which: usize) -> bool {
        key(&self.findings, which)
            .map(|(tester, job_result)| self.hear(Input::Found(tester, Box::new(job_result))))
            .is_some()
    }

    /// Does whatever is handed out, testing first, until that holds or nothing is left to do. Each
    /// of the model's tasks takes a second.
    pub fn until(&self, holds: impl Fn(&Self) -> bool) -> bool {
        for _ in 0..10_000 {
            if holds(self) {
                return true;
            }
            if !self.report(0) && !self.test(0) {
                if !self.think(|| {}) {
                    return false;
                }
                self.wait(1.0);
            }
        }
        panic!("the loop never comes to rest");
    }

    pub fn settle(&self) {
        self.until(|_| false);
    }

    pub fn until_a_pass(&self) -> crate::session::CandidateId {
        assert!(self.until(|simulation| simulation.session().best().is_some()));
        self.session().best().unwrap().id
    }
}

fn key<T>(queue: &RefCell<VecDeque<T>>, which: usize) -> Option<T> {
    let queue = &mut *queue.borrow_mut();
    queue.remove(which.checked_rem(queue.len())?)
}
