use std::collections::HashMap;

use super::*;
use crate::code::File;
use crate::session::{Failure, Frame};
use crate::world::{Goal, TestRun};

const CODE: &str = "def shared():\n    return leaf()\ndef rare():\n    return 1\ndef leaf():\n    return 2\ndef unused():\n    return 3\n";
const TEST: &str = "def helper():\n    return shared()\ndef test_it():\n    assert helper() == rare()\n";

/// The suspects when the failing test, and two passing tests, execute these lines of `CODE`.
fn check(failing: &[u32], passing: &[u32], raised: Option<u32>, committed: &str, expected: &str) {
    let files = [File::new("a.py", CODE.into()).unwrap(), File::new("test_a.py", TEST.into()).unwrap()];
    let run = |lines: &[u32]| {
        let lines = [("a.py".into(), lines.to_vec()), ("test_a.py".into(), vec![2, 4])]
            .into_iter()
            .filter(|_| !lines.is_empty());
        TestRun { lines: lines.collect(), ..TestRun::default() }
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
