use std::collections::HashMap;

use super::*;
use crate::code::File;
use crate::config::Part;
use crate::context::{Context, Step};
use crate::prompts::Prompts;
use crate::session::{Board, Failure, Frame, Prompt, Session, Token, fixture};
use crate::world::{Branch, Goal, Growth, Model, Reply, TestRun};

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
    let evidence = Evidence { failures: &[failure], goal: &goal, files: &files };
    let past = HashMap::from([("a.py".into(), Past { committed: committed.into(), previous: None })]);
    let suspects = evidence.rank(evidence.candidates(), &past);
    assert_eq!(suspects.iter().map(|suspect| &*suspect.function.name).collect::<Vec<_>>().join(" "), expected);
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
            .functions(&file)
            .map(|found| found[0].name.clone())
            .map_err(|error| crate::error::Refusal::from(&error).hint)
    };
    for at in ["a.py:4", "a.py:4:9", "a.py::m", "a.py::A.m", "a.py::A::m", "a.py"] {
        assert_eq!((Place::parse(at).path, names(at)), ("a.py", Ok("A.m".into())));
    }
    assert_eq!(names("a.py:1"), Ok("<module>".into()));
    assert_eq!(names("a.py::n"), Err("did you mean --at a.py::A.m?".into()));
    assert!(names("a.py:0").is_err() && names("a.py:99").is_err());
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
    session.suspects[1].score = share * session.suspects[0].score;
    session.suspects[1].docs.own.clear();
    session.exchanges.clear();
    let (board, mut agent) = (Board::new(session, |_| {}), Agent::default());
    let mut cx = Context {
        model: &mut Rambling,
        board: &board,
        prompts: &Prompts::load().unwrap(),
        seed: 0,
        without,
        repeatable: true,
    };
    while agent.step(&mut cx).unwrap() == Step::Worked {}
    assert_eq!(Agent::default().step(&mut cx).unwrap() == Step::Done, !board.session().analyses.is_empty());
    board.session().clone()
}

#[test]
fn agentfl_reranks_close_suspects_and_removes_none() {
    let session = agent(0.8, &[]);
    assert_eq!(session.ranked_suspects(), [1, 0]);
    assert!(session.suspects[0].score > 0.3 && session.suspects[0].reason.contains("the model clears it"));
    assert!(session.suspects[1].reason.contains("the model suspects it") && session.documented.contains(&1));
    assert!(session.analyses[0].behaviour.starts_with("The test expects é") && session.analyses[0].causes.len() == 2);
    // One class needs no choosing, and each of the two suspects has a review.
    assert_eq!(session.exchanges.len(), 7);
    assert!(session.exchanges.iter().all(|exchange| !exchange.replies.is_empty()));
    assert!(session.exchanges[6].prompt.user.contains(&session.analyses[0].causes[1]));

    assert_eq!(agent(0.5, &[]).ranked_suspects(), [0, 1]);
    let bare = agent(0.8, &[Part::Behaviour, Part::Causes, Part::Docs]);
    assert_eq!((bare.exchanges.len(), bare.documented.len(), bare.analyses.len()), (4, 0, 0));
}
