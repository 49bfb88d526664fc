//! The search where the run points: forced conditions, conditions that fit, and slips that are sifted.

use serde_json::Value as Json;

use crate::project::Project;

/// The events of a search in which the model proposes no guard of its own.
fn search(code: &str, tests: &str, without: &str) -> (Json, Vec<Json>) {
    let project = Project::new(&[("shop.py", code), ("test_shop.py", &format!("from shop import *\n{tests}"))]);
    project.configure("");
    let run =
        project.run(&format!("fix --events --time-limit 90 --without assessment,guards,rereading,agentfl,{without}"));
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
