//! Finds the places that a tool's output mentions.

use std::sync::LazyLock;

use regex::Regex;

use super::gist::is_of_a_pass;
use crate::session::Frame;

const MOST: usize = 50;

/// Python's `File "a.py", line 3`, and nearly everyone else's `a.rs:3`.
static PLACE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"File "([^"\n]+)", line (\d+)|((?:[A-Za-z]:\\)?[^\s:"'`()\[\]<>,=]+\.[A-Za-z]+):(\d+)"#)
        .expect("a valid pattern")
});

/// The places that `resolve` knows as files of the project, outermost frame first.
pub fn in_output(output: &str, mut resolve: impl FnMut(&str) -> Option<String>) -> Vec<Frame> {
    let mut frames = Vec::new();
    let mut innermost_first = true;
    let lines = output.lines().filter(|line| !is_of_a_pass(line));
    for found in lines.flat_map(|line| PLACE.captures_iter(line)).take(20 * MOST) {
        let (_, [path, line]) = found.extract();
        let frame = resolve(path).zip(line.parse().ok()).map(|(file, line)| Frame { file, line });
        if let Some(frame) = frame.filter(|frame| !frames.contains(frame) && frames.len() < MOST) {
            innermost_first &= found.get(1).is_none();
            frames.push(frame);
        }
    }
    if innermost_first {
        frames.reverse();
    }
    frames
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(output: &str, expected: &[(&str, u32)]) {
        let frames =
            in_output(output, |path| (!path.starts_with("/usr")).then(|| path.trim_start_matches("./").into()));
        assert_eq!(frames.iter().map(|frame| (frame.file.as_str(), frame.line)).collect::<Vec<_>>(), expected);
    }

    #[test]
    fn both_orders_become_outermost_first() {
        check(
            "  File \"my tests.py\", line 9, in t\n  File \"/usr/x.py\", line 1\n  File \"a.py\", line 2, in f",
            &[("my tests.py", 9), ("a.py", 2)],
        );
        check(
            "panicked at src/a.rs:2:5:\n at ./src/a.rs:2:5\n at ./tests/t.rs:9:1\n at x.rs:99999999999",
            &[("tests/t.rs", 9), ("src/a.rs", 2)],
        );
    }

    #[test]
    fn a_test_that_passed_is_no_frame() {
        check("t.c:9:test_a:PASS\nt.c:21:test_b:FAIL: Expected 1 Was 2\nt.c:30:test_c:PASS\n", &[("t.c", 21)]);
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_output_gives_a_bounded_list(output in r#"(File "|a\.py|", line |[0-9]{1,12}|:|\PC| ){0,200}"#) {
            assert!(in_output(&output, |path| Some(path.into())).len() <= MOST);
        }
    }
}
