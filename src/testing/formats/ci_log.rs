//! Finds the failing tests and the stack trace in the log of a job that ran elsewhere.

use std::sync::LazyLock;

use regex::Regex;

use super::frames;
use super::gist::{crash, gist};
use crate::session::Frame;

const MOST_TESTS: usize = 30;

#[derive(Debug, PartialEq)]
pub struct CiLog {
    /// A part of each one's name that aprt's name for it has too.
    pub tests: Vec<String>,
    pub message: Option<String>,
    /// Outermost first.
    pub frames: Vec<Frame>,
}

/// Colours, and what a service puts before each line: a time, and for `gh run view` the job and the step.
static NOISE: LazyLock<Regex> = LazyLock::new(|| {
    let time = r"\[?\d{4}-\d\d-\d\dT[\d:.]+Z\]? (?:\d\d[OE][ +])?";
    Regex::new(&format!(r"(?m)\x1b\[[0-9;]*[A-Za-z]|\r|^(?:[^\t\n]*\t[^\t\n]*\t)?\x{{feff}}?{time}"))
        .expect("a valid pattern")
});

static FAILING: LazyLock<Regex> = LazyLock::new(|| {
    let forms = [
        r"^(?:FAILED|ERROR) (\S+::[^\s\[]+)",                          // pytest
        r"^(?:FAIL|ERROR): (\w+) \(",                                  // unittest
        r"^\s*--- FAIL: (\w+)",                                        // go test
        r"^test (\S+) \.\.\. FAILED",                                  // cargo test
        r"^\s+FAIL \[.*?\] .*?(\S+)$",                                 // nextest
        r"^\s+● (?:.* › )?([^›\n]+)\n\n",                              // Jest
        r"^ FAIL .* > ([^>\n]+)$",                                     // Vitest
        r"^\s*(?:not ok \d+ -|✖) (.+?)(?: \([\d.]+ ?ms\))?$",          // node:test
        r"^  \d+\) .*\n(?: {5,}.*\n)*? {5,}(\S.*):$",                  // Mocha
        r"^\[ERROR\] (?:[\w$]+\.)*(\w+)\S* .*<<< (?:FAILURE|ERROR)!$", // Surefire
        r"^\w+ > (?:.* > )?(\w+).* FAILED$",                           // Gradle
        r"^\[  FAILED  \] (\w+\.\w+)",                                 // GoogleTest
        r"^\s+\d+ - (\S+) \((?:Failed|SEGFAULT|Subprocess aborted)\)", // CTest
    ];
    Regex::new(&format!("(?m){}", forms.join("|"))).expect("a valid pattern")
});

/// `paths` are the project's files.
pub fn read(text: &str, paths: &[String]) -> CiLog {
    let text = &*NOISE.replace_all(text, "");
    let mut tests: Vec<String> = Vec::new();
    for name in FAILING.captures_iter(text).map(|found| found.extract::<1>().1[0].trim()) {
        if tests.len() < MOST_TESTS && name != "failing tests:" && !tests.iter().any(|known| known == name) {
            tests.push(name.into());
        }
    }
    let crash = crash(text);
    let frames = frames::in_output(crash.map_or(text, |crash| crash.report), |mention| resolve(mention, paths));
    CiLog { tests, message: crash.map(|crash| crash.message.into()).or_else(|| gist(text)), frames }
}

/// The project lay in another folder there, and Java names a file without any.
fn resolve(mention: &str, paths: &[String]) -> Option<String> {
    let mention = format!("/{}", mention.replace('\\', "/").trim_start_matches("./"));
    let is_of_a_library =
        ["/node_modules/", "/.cargo/", "/rustc/", "/lib/python", "/pkg/mod/"].iter().any(|part| mention.contains(part));
    let ends = paths.iter().filter(|path| !is_of_a_library && mention.ends_with(&format!("/{path}")));
    let mut namesakes = paths.iter().filter(|path| path.ends_with(&mention));
    ends.max_by_key(|path| path.len()).or_else(|| namesakes.next().filter(|_| namesakes.next().is_none())).cloned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_failing_tests_of_each_runner_are_found() {
        for (text, name) in [
            ("test\tRun\t2026-01-02T03:04:05.1Z \x1b[31mFAILED\x1b[0m t/a.py::test_x[1] - no\r\n", "t/a.py::test_x"),
            ("FAIL: test_x (a.Case.test_x)\n", "test_x"),
            ("--- FAIL: TestX (0.00s)\n    --- FAIL: TestX/a (0.00s)\n", "TestX"),
            ("test a::b ... ok\ntest a::x ... FAILED\n", "a::x"),
            ("        FAIL [   0.004s] (1/2) pages a::x\n", "a::x"),
            ("  ● pages › has a last one\n\n", "has a last one"),
            (" FAIL  a.test.ts > pages > has a last one\n", "has a last one"),
            ("✖ has a last one (1.2ms)\n✖ failing tests:\n", "has a last one"),
            ("  1) pages\n       has a last one:\n     Error: no\n", "has a last one"),
            ("[ERROR] blog.PagesTest.last -- Time elapsed: 0.01 s <<< FAILURE!\n", "last"),
            ("PagesTest > last() FAILED\n", "last"),
            ("[  FAILED  ] Pages.Last (0 ms)\n[  FAILED  ] 1 test, listed below:\n", "Pages.Last"),
            ("\t  2 - pages (Failed)\n", "pages"),
        ] {
            assert_eq!(read(text, &[]).tests, [name], "{text}");
        }
    }

    #[test]
    fn a_trace_from_another_machine_leads_to_the_projects_files() {
        let text = "Traceback (most recent call last):\n  File \"/srv/app/shop/cart.py\", line 3, in f\n  \
            File \"/usr/lib/python3/json/cart.py\", line 9, in g\nKeyError: 'a'\n";
        let log = read(text, &["cart.py".into(), "shop/cart.py".into()]);
        assert_eq!(log.frames, [Frame { file: "shop/cart.py".into(), line: 3 }]);
        assert_eq!(log.message.unwrap(), "KeyError: 'a'");
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_text_is_a_log(text in r"(FAILED a::b|--- FAIL: |  1\) |a\.py:|[0-9]{1,12}|\n|\PC| ){0,200}") {
            assert!(read(&text, &["a.py".into()]).tests.len() <= MOST_TESTS);
        }
    }
}
