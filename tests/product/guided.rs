//! The search where the run points: forced conditions, conditions that fit, and slips that are sifted.

use serde_json::Value as Json;

use crate::project::Project;

/// The candidate that passes first, and all events.
fn search(code: &str, tests: &str, without: &str) -> (Json, Vec<Json>) {
    let project = Project::new(&[("shop.py", code), ("test_shop.py", &format!("from shop import *\n{tests}"))]);
    project.configure("");
    let run = project.run(&format!("fix --events --time-limit 90 --without assessment,rereading,agentfl,{without}"));
    let events: Vec<Json> = run.expect(0).out.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    let passed = events.iter().find(|event| event["verdict"]["outcome"] == "passes").unwrap();
    let proposed = events.iter().find(|event| event["event"] == "proposed" && event["id"] == passed["candidate"]);
    (proposed.unwrap().clone(), events)
}

#[test]
fn a_condition_that_only_the_failing_run_meets_is_added() {
    let code = "class Till:\n    def __init__(self, zq):\n        self.zq = zq\n\n    def fee(self, count):\n        \
        if count > 2:\n            return 17\n        return 4\n";
    let tests = "def test_few(): assert Till(None).fee(1) == 4\ndef test_many(): assert Till(None).fee(3) == 17\n\
        def test_more(): assert Till(None).fee(9) == 17\ndef test_waived(): assert Till('x').fee(3) == 4\n";
    let (proposed, events) = search(code, tests, "slips");
    assert!(proposed.to_string().contains("\"conditions\"") && proposed.to_string().contains("zq"), "{proposed}");
    let fitted =
        events.iter().filter(|event| event["event"] == "proposed" && event.to_string().contains("\"conditions\""));
    assert!(fitted.count() < 60);
}

#[test]
fn a_guard_is_made_of_a_spare_helper_and_the_error_that_the_test_waits_for() {
    let code = "def _is_zq(code):\n    return code.endswith('!')\n\n\ndef _zq_wipe(code):\n    \
        return open('wiped', 'w').write(code)\n\n\ndef price(code):\n    return len(code) * 7\n";
    let tests = "import os, pytest\ndef test_plain(): assert price('ab') == 14 and not os.path.exists('wiped')\n\
        def test_long(): assert price('abcde') == 35\n\
        def test_refused():\n    with pytest.raises(LookupError, match='withdrawn'):\n        price('ab!')\n";
    let (proposed, events) = search(code, tests, "slips");
    let text = |event: &Json| -> String {
        event["proposal"]["tokens"].as_array().into_iter().flatten().filter_map(|it| it["text"].as_str()).collect()
    };
    let guard = text(&proposed);
    assert!(guard.contains("if _is_zq(code):") && guard.contains("raise LookupError(\"withdrawn\")"), "{guard}");
    // A helper that would write is stopped, so it holds nowhere.
    let mut fitted = events.iter().filter(|event| event.to_string().contains("\"conditions\""));
    assert!(!fitted.any(|event| text(event).contains("_zq_wipe")));
}
