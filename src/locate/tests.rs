use std::collections::HashMap;

use super::*;
use crate::code::File;
use crate::config::Part;
use crate::context::fixture::FakeEngine;
use crate::context::{Context, EngineHandle, Step};
use crate::prompts::Prompts;
use crate::session::fixture::{self, suspect};
use crate::session::{CommitId, Failure, Frame, Prompt, Reason, Session, Snapshot, Suspect, Token};
use crate::world::{Branch, Goal, Growth, Model, Observation, Past, Reply, State, TestResult, TestRun};

const CODE: &str = "def shared():\n    return leaf()\ndef rare():\n    return 1\ndef leaf():\n    return 2\ndef unused():\n    return 3\n";
const TEST: &str = "def helper():\n    return shared()\ndef test_it():\n    assert helper() == rare()\n";

/// The suspects when the failing test, and two passing tests, execute these lines of `CODE`.
fn check(failing: &[u32], passing: &[u32], raised: Option<u32>, committed: &str, expected: &str) {
    let files = [File::new("a.py", CODE.into()).unwrap(), File::new("test_a.py", TEST.into()).unwrap()];
    let run = |lines: &[u32]| {
        let lines = [("a.py".into(), lines.to_vec()), ("test_a.py".into(), vec![2, 4])]
            .into_iter()
            .filter(|_| !lines.is_empty());
        TestRun { lines: std::sync::Arc::new(lines.collect()), ..TestRun::default() }
    };
    let goal = Goal { targets: vec![run(failing)], passing: vec![run(passing), run(passing)], ..Goal::default() };
    let frames = raised.map(|line| Frame { file: "a.py".into(), line }).into_iter().collect();
    let mut failure = Failure { id: "test_a.py::test_it".into(), frames, ..Failure::default() };
    failure.source = find_test(&failure, &files);
    let ranker = Ranker { failures: &[failure], goal: &goal, files: &files, recording: None };
    let past = HashMap::from([("a.py".into(), Past { committed: committed.into(), previous: None })]);
    let suspects = ranker.rank(ranker.candidates(), &past);
    assert_eq!(suspects.iter().map(|suspect| suspect.code.label()).collect::<Vec<_>>().join(" "), expected);
}

#[test]
fn coverage_ranks_what_passing_tests_avoid_first() {
    check(&[2, 4, 6], &[2, 6, 8], None, CODE, "rare shared leaf");
}

#[test]
fn the_stack_and_recent_changes_count() {
    check(&[2, 4, 6], &[2, 4, 6], Some(6), CODE, "leaf shared rare");
    check(&[2, 4, 6], &[2, 6], None, &CODE.replace("return 2", "return 9"), "leaf rare shared");
}

#[test]
fn without_coverage_names_lead_through_test_helpers() {
    check(&[], &[], None, CODE, "rare shared leaf");
}

#[test]
fn places() {
    let file = File::new("a.py", "X = 1\nclass A:\n    def m(self):\n        pass\n".into()).unwrap();
    let names = |at| {
        Place::parse(at)
            .regions(&file)
            .map(|found| found[0].label().to_owned())
            .map_err(|error| crate::error::Refusal::from(&error).hint)
    };
    for at in ["a.py:4", "a.py:4:9", "a.py::m", "a.py::A.m", "a.py::A::m", "a.py"] {
        assert_eq!((Place::parse(at).path, names(at)), ("a.py", Ok("A.m".into())));
    }
    assert_eq!(names("a.py:1"), Ok("<module>".into()));
    assert_eq!(names("a.py::n"), Err("did you mean --at a.py::A.m?".into()));
    assert!(names("a.py:0").is_err() && names("a.py:99").is_err());
}

#[test]
fn places_that_share_code_give_it_once() {
    let code = format!("{}def f(a):\n    b = a\n    return b\n", "X = 1\n".repeat(30));
    let file = File::new("a.py", code).unwrap();
    let named = |places: &[&str]| {
        let mut named = Named::default();
        places.iter().for_each(|at| named.add(&Place::parse(at), &file).unwrap());
        named
    };
    let lines =
        |places: &[&str]| named(places).regions().map(|region| (region.line, region.lines().end)).collect::<Vec<_>>();
    for places in [["a.py:32", "a.py:33"], ["a.py:32", "a.py:32"], ["a.py", "a.py::f"], ["a.py::f", "a.py:33"]] {
        assert_eq!(lines(&places), [(31, 34)], "{places:?}");
    }
    assert_eq!(lines(&["a.py:2", "a.py:3"]), [(1, 10)]);
    assert_eq!(lines(&["a.py:2", "a.py:15"]), [(1, 10), (10, 23)]);
    assert_eq!(lines(&["a.py:15", "a.py:2"]), [(3, 23), (1, 3)]);

    let pointed = |places: &[&str]| {
        let mut suspect = Suspect::new(file.functions()[0].region(), 1.0, None);
        named(places).point(&mut suspect);
        (suspect.pointed, suspect.heat)
    };
    assert_eq!(pointed(&["a.py:32", "a.py:33"]), (None, vec![0.5, 1.0, 1.0]));
    assert_eq!(pointed(&["a.py:32", "a.py:32"]), (Some(1), vec![0.5, 1.0, 0.5]));
}

#[test]
fn the_last_commit_tells_whether_the_uncommitted_work_is_at_fault() {
    let failed = |message: &str| State::Failed(Failure { message: message.into(), ..Failure::default() });
    let seen = |state: Option<State>| Observation {
        results: state.map(|state| TestResult::new("t", state)).into_iter().collect(),
        ..Observation::default()
    };
    for (now, then, score) in [
        (failed("1"), Some(State::Passed), 0.375),
        (failed("1"), Some(failed("1")), 0.175),
        (failed("1"), Some(failed("2")), 0.25),
        (failed("1"), None, 0.25),
        (State::Passed, Some(State::Passed), 0.25),
    ] {
        let mut session = fixture::session();
        session.suspects[suspect(1)].reasons.add(Reason::Uncommitted);
        session.baseline.as_mut().unwrap().commit = Some(CommitId("c".into()));
        session.candidates = vec![session.candidates.raw[0].clone(); 12].into();
        let engine = &FakeEngine::new(session);
        let prompts = &Prompts::load().unwrap();
        let mut history = History::default();
        let cx = Context { model: &mut Rambling, engine, prompts, seed: 0, without: &[], repeatable: true };
        for (snapshot, state) in
            [(Snapshot::Tree(fixture::tree()), Some(now)), (Snapshot::Commit(CommitId("c".into())), then)]
        {
            assert_eq!([history.step(&cx), history.step(&cx)], [Step::Waiting; 2]);
            let (ticket, run) =
                engine.runs.borrow().last_key_value().map(|(ticket, run)| (*ticket, run.clone())).unwrap();
            assert_eq!(run.snapshot, snapshot);
            engine.results.borrow_mut().insert(ticket, seen(state));
        }
        assert_eq!([history.step(&cx), history.step(&cx)], [Step::Done; 2]);
        assert_eq!(engine.session().suspects.iter().map(|suspect| suspect.score).collect::<Vec<_>>(), [0.5, score]);
    }
}

/// Is sure that the bug is in `page_count`, and never ends a sentence.
struct Rambling;

impl Model for Rambling {
    fn score(&mut self, _: &Prompt, _: &str) -> Reply<Vec<Token>> {
        unreachable!()
    }

    fn extend(&mut self, _: &Prompt, branches: &[Branch], sink: &mut dyn FnMut(Growth)) -> Reply<()> {
        for (branch, Branch { limit, .. }) in branches.iter().enumerate() {
            sink(Growth { branch, tokens: &vec![Token::given(" é"); *limit], done: true });
        }
        Ok(())
    }

    fn weigh(&mut self, prompt: &Prompt, answers: &[&str]) -> Reply<Vec<f32>> {
        let favoured = |answer: &str| {
            answer.contains("page_count")
                || (answer == "Yes") == prompt.user.contains("lines of `page_count`") && answer.len() < 4
        };
        Ok(answers.iter().map(|answer| if favoured(answer) { 0.0 } else { -20.0 }).collect())
    }
}

/// The fixture's session after AgentFL, with `page_count` starting at this share of the best score.
fn agent(share: f32, without: &[Part]) -> Session {
    let mut session = fixture::session();
    session.suspects[suspect(1)].score = share * session.suspects[suspect(0)].score;
    session.suspects[suspect(1)].docs.own.clear();
    session.exchanges.clear();
    let engine = FakeEngine::new(session);
    let mut agent = Agent::default();
    let mut cx = Context {
        model: &mut Rambling,
        engine: &engine,
        prompts: &Prompts::load().unwrap(),
        seed: 0,
        without,
        repeatable: true,
    };
    while agent.step(&mut cx).unwrap() == Step::Worked {}
    assert_eq!(Agent::default().step(&mut cx).unwrap() == Step::Done, !engine.session().analyses.is_empty());
    engine.copy()
}

#[test]
fn agentfl_reranks_close_suspects_and_removes_none() {
    let session = agent(0.8, &[]);
    assert_eq!(session.ranked_suspects(), [1, 0].map(suspect));
    assert!(
        session.suspects[suspect(0)].score > 0.3
            && session.suspects[suspect(0)].reasons.to_string().contains("the model finds no bug in it")
    );
    assert!(
        session.suspects[suspect(1)].reasons.to_string().contains("the model suspects it")
            && session.documented.contains(&suspect(1))
    );
    assert!(session.analyses[0].behaviour.starts_with("The test expects é") && session.analyses[0].causes.len() == 2);
    // One class needs no choosing, and each of the two suspects has a review.
    assert_eq!(session.exchanges.len(), 7);
    assert!(session.exchanges.iter().all(|exchange| !exchange.replies.is_empty()));
    assert!(session.exchanges.raw[6].prompt.user.contains(&session.analyses[0].causes[1]));

    assert_eq!(agent(0.5, &[]).ranked_suspects(), [0, 1].map(suspect));
    let bare = agent(0.8, &[Part::Behaviour, Part::Causes, Part::Docs]);
    assert_eq!((bare.exchanges.len(), bare.documented.len(), bare.analyses.len()), (4, 0, 0));
}
