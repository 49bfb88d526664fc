//! The loop, driven through chosen and through seeded orders of events.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::task::Poll;

use proptest::prelude::*;

use super::fixture::{BUGGY, Red, STRICTER, ScriptedModel, ScriptedTester, Simulation, TESTS, model_info, oracle};
use super::link::Link;
use super::test_job::TestJobResult;
use super::*;
use crate::code::Patch;
use crate::config::Options;
use crate::context::{EngineHandle, TestRequest};
use crate::model::Loaded;
use crate::session::fixture::{self, candidate, site, suspect};
use crate::session::{Event, Mark, Outcome, Sign, Snapshot, Status, Stop, Turn};
use crate::world::{Abilities, Observation, Probe, RunError, RunResult, Tester};

/// No method asks for a run of its own, so the first proposal is the first to be tested.
fn red(mode: Mode) -> Red {
    let without = vec!["sifting".into(), "conditions".into()];
    Red::new(mode, Options { jobs: Some(1), time_limit: Some(10.0), without, ..Options::default() })
}

fn fixed() -> String {
    BUGGY.replace("a - b", "a + b")
}

fn is_green(red: &Red, patch: &Patch) -> bool {
    oracle(&red.job.project, patch).is_ok_and(|tests| tests.iter().all(|(_, passes)| *passes))
}

#[test]
fn a_pass_that_arrives_after_an_edit_is_not_applied() {
    let red = red(Mode::Fix);
    let run = Simulation::start(&red, false);
    let is_pass = |(_, job_result): &(_, TestJobResult)| matches!(job_result, TestJobResult::Judged { verdict: Ok((verdict, _)), .. } if verdict.outcome == Outcome::Passes);
    assert!(run.until(|run| run.findings.borrow().iter().any(is_pass)));
    red.write("tests.txt", STRICTER);
    assert!(run.report(0) && run.session().stopped.is_none());
    run.send(Command::Accept(candidate(1)));
    run.settle();
    assert!(run.session().error.as_ref().unwrap().cause.contains("no longer passes"));
    assert_eq!((red.code(), run.session().best().is_none()), (BUGGY.into(), true));
}

#[test]
fn a_pass_is_trimmed_and_assessed_before_the_search_ends() {
    let red = Red::new(Mode::Fix, Options { jobs: Some(1), ..Options::default() });
    let run = Simulation::start(&red, false);
    while run.test(0) && run.report(0) {}
    let wordy = "def add(a, b):\n    c = 1\n    return  abs(a + b)\n";
    let id =
        run.propose(fixture::proposal(site(None), BUGGY, &BUGGY[..BUGGY.find("\n\n").unwrap() + 1], wordy)).unwrap();
    while run.test(0) && run.report(0) {}
    let session = run.session();
    let best = session.best().unwrap();
    assert_eq!(session.candidates[id].assessment.as_ref().unwrap().trimmed_to, Some(best.id));
    assert_eq!(best.draft().unwrap().text, "def add(a, b):\n    return a + b\n");
    assert!(best.assessment.is_some() && session.passing().len() == 1 && session.is_searching());
    drop(session);
    run.wait(15.0);
    assert_eq!(run.session().stopped, Some(Stop::Found));
}

#[test]
fn no_pass_comes_first_by_escaping_the_challenge_that_the_others_failed() {
    let red = red(Mode::Fix);
    red.write("tests.txt", "a + b if\n2 * a\n");
    let run = Simulation::start(&red, false);
    while run.test(0) && run.report(0) {}
    for name in ["c", "d", "e", "f", "g", "h"] {
        run.propose(fixture::proposal(site(None), BUGGY, "a - b", &format!("a + b if {name} else a + b"))).unwrap();
    }
    while run.test(0) && run.report(0) {}
    let session = run.session();
    let evidence = &session.best().unwrap().assessment.as_ref().unwrap().evidence;
    assert!(evidence.iter().any(|one| one.kind == Sign::Untaken), "{evidence:?}");
}

#[test]
fn a_resumed_pass_is_not_applied_for_a_test_that_it_was_not_asked_to_fix() {
    let mut red = red(Mode::Interactive);
    red.write("tests.txt", "a + b\nnever\n");
    red.job.options.test = vec!["a + b".into()];
    let id = Simulation::start(&red, false).until_a_pass();
    red.job.options.test = vec!["never".into()];
    let run = Simulation::start(&red, true);
    run.send(Command::Accept(id));
    run.settle();
    assert_eq!((run.session().candidates[id].is(Outcome::Fails), red.code()), (true, BUGGY.into()));
}

#[test]
fn a_pass_that_survives_an_edit_is_merged_and_applied() {
    let red = red(Mode::Fix);
    let run = Simulation::start(&red, false);
    let id = run.until_a_pass();
    red.write("calc.py", &format!("# Mine.\n{BUGGY}"));
    run.send(Command::Accept(id));
    assert_eq!(run.session().accepted, None);
    run.settle();
    assert_eq!((run.session().accepted, red.code()), (Some(id), format!("# Mine.\n{}", fixed())));
    assert_eq!(run.session().suspects[suspect(0)].code.line, 2);
}

#[test]
fn a_resumed_pass_stands_only_if_no_file_has_changed() {
    let red = red(Mode::Interactive);
    let id = Simulation::start(&red, false).until_a_pass();
    assert!(Simulation::start(&red, true).session().candidates[id].is(Outcome::Passes));
    red.write("tests.txt", STRICTER);
    let run = Simulation::start(&red, true);
    assert!(run.session().best().is_none());
    run.send(Command::Accept(id));
    run.settle();
    assert_eq!((run.session().candidates[id].is(Outcome::Breaks), red.code()), (true, BUGGY.into()));
}

#[test]
fn a_patch_that_failed_on_other_files_gets_another_test() {
    let red = red(Mode::Interactive);
    red.write("tests.txt", STRICTER);
    let run = Simulation::start(&red, false);
    run.settle();
    assert_eq!((run.session().stopped, run.session().best().is_none()), (Some(Stop::TimeLimit), true));
    red.write("tests.txt", TESTS);
    run.send(Command::Resume);
    assert_eq!(run.until_a_pass().number(), 1);
}

#[test]
fn only_this_sessions_patch_is_undone_or_redone_without_a_question() {
    let red = red(Mode::Interactive);
    let first = Simulation::start(&red, false);
    let id = first.until_a_pass();
    first.send(Command::Accept(id));
    for (turn, code, accepted) in [(Turn::Undo, BUGGY.into(), None), (Turn::Redo, fixed(), Some(id))] {
        first.send(Command::Turn(turn));
        assert_eq!((red.code(), first.session().accepted), (code, accepted));
    }
    drop(first);

    for (turn, before, after) in [(Turn::Undo, fixed(), BUGGY.into()), (Turn::Redo, BUGGY.into(), fixed())] {
        let later = Simulation::start(&red, false);
        later.send(Command::Turn(turn));
        let Some(Event::Confirming { question, entry }) = later.events.borrow().last().cloned() else { panic!() };
        assert!(question.contains("the patch to add in calc.py") && red.code() == before, "{question}");
        later.send(Command::Confirmed(entry));
        assert_eq!((red.code(), later.session().accepted), (after, None));
    }
}

#[test]
fn a_run_that_a_method_asks_for_does_not_hold_up_the_model() {
    let red = red(Mode::Interactive);
    let run = Simulation::start(&red, false);
    let id = run.until_a_pass();
    let request = |patch| {
        let snapshot = Snapshot::Tree(run.tree.look().id);
        run.request(TestRequest {
            snapshot,
            patch,
            probe: Probe { only: Some(vec!["a + b".into()]), ..Probe::default() },
        })
    };
    let tickets = [Patch::default(), run.session().patch(id)].map(request);
    assert!(run.think(|| {}) && run.collect(tickets[0]).is_pending());
    while run.test(0) && run.report(0) {}
    let passed = tickets.map(|ticket| run.collect(ticket).map(|seen| seen.unwrap().passed().count()));
    assert_eq!(passed, [Poll::Ready(0), Poll::Ready(1)]);

    let ticket = request(Patch::default());
    red.write("notes", "");
    while run.test(0) && run.report(0) {}
    assert!(matches!(run.collect(ticket), Poll::Ready(Err(RunError::Moved))));
}

#[test]
fn time_runs_only_while_the_search_does() {
    let red = red(Mode::Interactive);
    let run = Simulation::start(&red, false);
    run.wait(100.0);
    while run.test(0) && run.report(0) {}
    run.wait(9.0);
    run.send(Command::Pause);
    run.wait(100.0);
    run.send(Command::Resume);
    run.wait(5.0);
    red.write("notes", "");
    run.send(Command::Edit { site: site(None), text: "def add(a, b):\n    pass".into() });
    assert!(run.test(0) && run.report(0));
    run.wait(100.0);
    run.think(|| {});
    while run.test(0) && run.report(0) {}
    for (seconds, stopped) in [(4.9, None), (0.2, Some(Stop::TimeLimit))] {
        run.wait(seconds);
        assert_eq!(run.session().stopped, stopped);
    }
}

#[test]
fn a_file_that_never_rests_is_named() {
    let red = red(Mode::Fix);
    let run = Simulation::start(&red, false);
    let edits = (0..20).take_while(|edit| {
        red.write("busy.py", &edit.to_string());
        run.test(0) && run.report(0)
    });
    assert_eq!(edits.count(), 6);
    assert!(run.session().error.as_ref().unwrap().cause.starts_with("busy.py kept changing"));
    run.send(Command::Resume);
    run.until_a_pass();
}

fn until(engine: &mut Engine, wanted: fn(&Event) -> bool) -> Event {
    loop {
        match engine.events.blocking_recv().unwrap().event {
            Event::Failed { error } => panic!("{error}"),
            event if wanted(&event) => return event,
            _ => {}
        }
    }
}

/// A tester that shows in the count of an `Arc` for as long as it is open.
struct Counted(ScriptedTester, #[expect(dead_code)] Arc<()>);
impl Tester for Counted {
    fn abilities(&self) -> &Abilities {
        self.0.abilities()
    }

    fn run(&mut self, on: &Snapshot, patch: &Patch, probe: &Probe) -> RunResult<Observation> {
        self.0.run(on, patch, probe)
    }
}

#[test]
fn a_restart_ends_the_old_testers_and_keeps_the_model() {
    let red = red(Mode::Interactive);
    let loads = Arc::new(AtomicUsize::new(0));
    let alive = Arc::new(());
    let loaded = loads.clone();
    let counted = Arc::downgrade(&alive);
    let world = World {
        open_tester: Arc::new(move |_, tree, _| {
            anyhow::ensure!(counted.strong_count() == 1, "an old tester is still open");
            Ok(Box::new(Counted(ScriptedTester::new(tree), counted.upgrade().unwrap())))
        }),
        load_model: Box::new(move |_, _| {
            loaded.fetch_add(1, Ordering::SeqCst);
            Ok(Some(Loaded { model: Box::new(ScriptedModel(|| Ok(()))), info: model_info(), notes: Vec::new() }))
        }),
        ..World::real()
    };
    let mut engine = Engine::start(red.job.clone(), world, None).unwrap();
    engine.send(Command::Hint("kept".into()));
    until(&mut engine, |event| matches!(event, Event::Hinted { .. }));
    for restart in 0..16 {
        let moments: [fn(&Event) -> bool; 3] = [
            |event| matches!(event, Event::Judged { .. }),
            |event| matches!(event, Event::Reproduced { .. }),
            |_| true,
        ];
        until(&mut engine, moments[restart % 3]);
        engine.restart(crate::engine::Restart::TheSame);
        let started = until(&mut engine, |event| matches!(event, Event::Started { .. }));
        assert!(matches!(started, Event::Started { options, .. } if options.hint == ["kept"]));
    }
    until(&mut engine, |event| matches!(event, Event::Judged { verdict, .. } if verdict.outcome == Outcome::Passes));
    assert_eq!((loads.load(Ordering::SeqCst), Arc::strong_count(&alive)), (1, 2));
}

#[test]
fn a_restart_does_not_wait_for_a_model_that_does_not_answer() {
    let red = red(Mode::Interactive);
    let (called, on_call) = std::sync::mpsc::channel();
    let gate = Arc::new(parking_lot::Mutex::new(()));
    let shut = gate.lock();
    let shared = gate.clone();
    let load_model = Box::new(move |_: &Job, _| {
        let (called, gate) = (called.clone(), shared.clone());
        let model = Box::new(ScriptedModel(move || {
            let _ = called.send(());
            drop(gate.lock());
            Ok(())
        }));
        Ok(Some(Loaded { model, info: model_info(), notes: Vec::new() }))
    });
    let open_tester = Arc::new(|_: &Job, tree, _| Ok(Box::new(ScriptedTester::new(tree)) as Box<dyn Tester>));
    let mut engine = Engine::start(red.job.clone(), World { open_tester, load_model, ..World::real() }, None).unwrap();
    on_call.recv().unwrap();
    engine.restart(crate::engine::Restart::TheSame);
    (0..2).for_each(|_| _ = until(&mut engine, |event| matches!(event, Event::Reproduced { .. })));
    drop(shut);
    // What the old task goes on to propose is not heard.
    until(&mut engine, |event| {
        assert!(!matches!(event, Event::Proposed { .. }));
        matches!(event, Event::ModelLoaded { .. })
    });
    until(&mut engine, |event| matches!(event, Event::Judged { .. }));
}

#[derive(Clone, Debug)]
enum Act {
    Test(usize),
    Report(usize),
    Write(&'static str, String),
    /// The best patch, or else any.
    Accept(usize),
    Reject(usize),
    Send(Command),
    Wait(f64),
}

#[derive(Clone, Debug)]
enum Move {
    Act(Act),
    /// One act comes before each of the model's calls.
    Think(Vec<Act>),
    /// So many things are done in the usual order.
    Proceed(usize),
    QuitAndResume,
}

fn act() -> impl Strategy<Value = Act> {
    let codes = [
        BUGGY.into(),
        fixed(),
        format!("# Mine.\n{BUGGY}"),
        BUGGY.replace("    return a", "    pass\n    return a"),
        "X = 1\n".into(),
    ];
    let others =
        [("tests.txt", TESTS), ("tests.txt", STRICTER), ("tests.txt", "2 * a\n"), ("other.py", "1"), ("other.py", "2")];
    let writes = codes.map(|code| ("calc.py", code)).into_iter().chain(others.map(|(path, text)| (path, text.into())));
    let commands = vec![
        Command::Pause,
        Command::Resume,
        Command::Resume,
        Command::Turn(Turn::Undo),
        Command::Turn(Turn::Undo),
        Command::Turn(Turn::Redo),
        Command::Hint("look".into()),
        Command::Mark(suspect(1), Mark::Pinned),
        Command::Edit { site: site(None), text: "def add(a, b):\n    return 0 + a + b\n".into() },
        Command::ModelRequest(ModelRequest::Branch { site: site(None), old: 28..29, text: "*".into() }),
        Command::ModelRequest(ModelRequest::AskAgain(suspect(0))),
    ];
    prop_oneof![
        6 => (0usize..3).prop_map(Act::Test),
        6 => (0usize..3).prop_map(Act::Report),
        3 => proptest::sample::select(writes.collect::<Vec<_>>()).prop_map(|(path, text)| Act::Write(path, text)),
        3 => (0usize..50).prop_map(Act::Accept),
        1 => (0usize..50).prop_map(Act::Reject),
        5 => proptest::sample::select(commands).prop_map(Act::Send),
        1 => (0.0..8.0).prop_map(Act::Wait),
    ]
}

fn moves() -> impl Strategy<Value = Vec<Move>> {
    let one = prop_oneof![
        16 => act().prop_map(Move::Act),
        4 => proptest::collection::vec(act(), 0..4).prop_map(Move::Think),
        5 => (1usize..12).prop_map(Move::Proceed),
        1 => Just(Move::QuitAndResume),
    ];
    proptest::collection::vec(one, 20..80)
}

/// Does one thing, and checks what must hold after any.
fn perform(run: &Simulation, act: &Act) {
    let red = run.red;
    let before = run.red.code();
    let heard = run.events.borrow().len();
    let any = |index: usize| index.checked_rem(run.session().candidates.len()).map(Into::into);
    match act {
        Act::Write(path, text) => return red.write(path, text),
        Act::Test(which) => _ = run.test(*which),
        Act::Report(which) => _ = run.report(*which),
        Act::Accept(index) => {
            let best = run.session().best().map(|best| best.id);
            best.or(any(*index)).into_iter().for_each(|id| run.send(Command::Accept(id)))
        }
        Act::Reject(index) => any(*index).into_iter().for_each(|id| run.send(Command::Reject(id))),
        Act::Send(command) => run.send(command.clone()),
        Act::Wait(seconds) => run.wait(*seconds),
    }
    let has = |wanted: fn(&Event) -> bool| run.events.borrow()[heard..].iter().any(wanted);
    let turned = has(|event| matches!(event, Event::Undone { .. } | Event::Redone { .. }));
    if has(|event| matches!(event, Event::Accepted { .. })) {
        assert!(is_green(red, &Patch::default()), "a patch was applied, and a test fails");
    } else {
        assert!(turned || red.code() == before, "a file was written unasked");
    }
    check_passes(run);
}

fn check_passes(run: &Simulation) {
    let session = run.session();
    let is_current = session.tree == Some(run.tree.look().id);
    for pass in session.passing() {
        assert_eq!(pass.basis.tree, session.tree);
        assert!(!is_current || is_green(run.red, &session.patch(pass.id)), "#{} is said to pass", pass.id);
    }
}

proptest! {
    // Each case is a whole session, with its files.
    #![proptest_config(ProptestConfig { cases: crate::seeded().cases / 4, ..crate::seeded() })]
    #[test]
    fn no_order_of_events_passes_or_applies_a_wrong_patch(moves in moves(), jobs in 1usize..4, budget in proptest::option::of(5usize..40)) {
        let red = Red::new(Mode::Interactive, Options { jobs: Some(jobs), budget, time_limit: Some(10.0), ..Options::default() });
        let mut run = Simulation::start(&red, false);
        for one in &moves {
            match one {
                Move::Act(act) => perform(&run, act),
                Move::Think(acts) => {
                    let mut acts = acts.iter();
                    run.think(|| acts.next().into_iter().for_each(|act| perform(&run, act)));
                }
                Move::Proceed(count) => for _ in 0..*count {
                    [Act::Test(0), Act::Report(0)].iter().for_each(|act| perform(&run, act));
                    run.think(|| {});
                },
                Move::QuitAndResume => {
                    let code = red.code();
                    run.ask(|control| control.close());
                    run.settle();
                    assert!(run.ask(|control| !control.is_testing() && !control.is_thinking()) && red.code() == code);
                    let statuses = |run: &Simulation| run.session().candidates.iter().map(|it| (it.id, it.rejected)).collect::<Vec<_>>();
                    let left = statuses(&run);
                    drop(run);
                    run = Simulation::start(&red, true);
                    assert!(left.is_empty() || statuses(&run) == left);
                    assert!(run.session().accepted.is_some() || run.session().tree == Some(run.tree.look().id));
                    check_passes(&run);
                }
            }
        }
        run.settle();
        check_passes(&run);
        let session = run.session();
        assert!(!session.is_searching(), "nothing is done, and the search has not stopped");
        let is_open = session.accepted.is_none() && session.error.is_none() && session.stopped != Some(Stop::Green);
        assert!(!is_open || session.fixes().all(|pass| pass.assessment.is_some()), "a pass is never assessed");
        assert!(session.candidates.iter().all(|candidate| !matches!(candidate.status, Status::Testing(_))));
    }
}
