//! What a GoogleTest program prints.

use crate::testing::scratch::Scratch;
use crate::world::{State, TestResult};

#[derive(Debug, PartialEq)]
struct Case<'a> {
    name: &'a str,
    /// `OK`, `FAILED` or `SKIPPED`. Empty if the program ended within it.
    word: &'a str,
    output: &'a str,
    seconds: f64,
}

fn parse(output: &str) -> Vec<Case<'_>> {
    fn case(section: &str) -> Case<'_> {
        let (name, rest) = section.split_once('\n').unwrap_or((section, ""));
        let ends = ["[       OK ] ", "[  FAILED  ] ", "[  SKIPPED ] "]
            .map(|end| Some((rest.find(&[end, name].concat())?, end)));
        let (at, end) = ends.into_iter().flatten().min().unwrap_or((rest.len(), ""));
        let time = rest[at..]
            .lines()
            .next()
            .and_then(|line| line.rsplit_once('(')?.1.strip_suffix(" ms)")?.parse::<u32>().ok());
        Case {
            name,
            word: end.trim_matches(['[', ']', ' ']),
            output: &rest[..at],
            seconds: f64::from(time.unwrap_or(0)) / 1e3,
        }
    }
    output.split("[ RUN      ] ").skip(1).map(case).collect()
}

/// The first failed assertion, without its place.
pub fn message(output: &str) -> Option<&str> {
    let (_, text) = output.split_once(": Failure\n")?;
    let end = [text.find(": Failure\n").and_then(|next| text[..next].rfind('\n')), text.find("\n[  FAILED  ]")];
    Some(text[..end.into_iter().flatten().min().unwrap_or(text.len())].trim())
}

/// Each test's result, its id starting with `prefix`. `hung` is the seconds after which the program
/// was stopped, if it was.
pub fn results(scratch: &Scratch, prefix: &str, output: &str, hung: Option<f64>) -> Vec<TestResult> {
    let result = |Case { name, word, output, seconds }| {
        let id = [prefix, name].concat();
        let state = match (word, hung) {
            ("OK", _) => State::Passed,
            ("SKIPPED", _) => State::Skipped,
            ("", Some(seconds)) => State::hung(scratch, &id, seconds, output),
            ("", None) => {
                State::Failed(scratch.failure(&id, &format!("the program ended during this test\n{output}"), output))
            }
            _ => State::Failed(scratch.failure(&id, message(output).unwrap_or(output), output)),
        };
        TestResult { seconds, ..TestResult::new(&id, state) }
    };
    parse(output).into_iter().map(result).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_each_test() {
        let cases = parse(
            "[ RUN      ] A.b\nx[       OK ] A.b (1500 ms)\n[ RUN      ] I/A.c/0\nt.cc:3: Failure\nno\nt.cc:4: Failure\nnor\n\
             [  FAILED  ] I/A.c/0, where GetParam() = (1, 2) (0 ms)\n[ RUN      ] A.d\n",
        );
        let words: Vec<_> = cases.iter().map(|case| (case.name, case.word, case.seconds)).collect();
        assert_eq!(words, [("A.b", "OK", 1.5), ("I/A.c/0", "FAILED", 0.0), ("A.d", "", 0.0)]);
        assert_eq!(message(cases[1].output), Some("no"));
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_output_is_read(output in r"(\[ RUN      \] |\[       OK \] |\n\[  FAILED  \] |: Failure\n|\(| ms\)|é|\n){0,40}") {
            assert!(parse(&output).iter().all(|case| output.contains(message(case.output).unwrap_or(case.name))));
        }
    }
}
