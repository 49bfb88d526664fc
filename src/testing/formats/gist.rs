//! The lines that say most in the output of a tool that aprt does not know.

use std::sync::LazyLock;

use regex::Regex;

use crate::code::{cut_middle, identifiers};

/// How a program's run ended with an error that it did not handle.
#[derive(Clone, Copy)]
pub struct Crash<'a> {
    pub message: &'a str,
    /// The output from where that begins.
    pub report: &'a str,
}

/// The last Python traceback, or else the first panic or stack trace of Rust, Go, Java or Node.js.
pub fn crash(output: &str) -> Option<Crash<'_>> {
    static CRASH: LazyLock<Regex> = LazyLock::new(|| {
        let forms = [
            r"Traceback \(most recent call last\):\r?\n(?:[ \t].*\n)+(\S.*)",
            r"thread '.*'.* panicked at .*:\r?\n(.+)",
            r"^(?:panic|fatal error): (.+)",
            r#"^Exception in thread ".*?" (.+)"#,
            r"^(\w*(?:Error|Exception)\b.*)\n(?:.*\n){0,20}? +at ",
        ];
        Regex::new(&format!("(?m){}", forms.join("|"))).expect("a valid pattern")
    });
    let start = output.rfind("Traceback (most recent call last):").unwrap_or(0);
    let found = CRASH.captures_at(output, start)?;
    let (_, [message]) = found.extract();
    Some(Crash { message: message.trim_end(), report: &output[found.get(0)?.start()..] })
}

/// Unity, for one, names the place of every test, as in `a.c:3:test_x:PASS`.
pub(super) fn is_of_a_pass(line: &str) -> bool {
    line.trim_end().ends_with(":PASS") || line.contains(":IGNORE")
}

/// The lines that speak of failing, or else the last ones.
pub fn gist(log: &str) -> Option<String> {
    let lines: Vec<&str> =
        log.lines().map(str::trim_end).filter(|line| line.chars().any(char::is_alphanumeric)).collect();
    let telling = |line: &&str| {
        let is_of_a_pass = is_of_a_pass(line);
        let line = line.to_lowercase();
        // A check that passes may well be about an error.
        let passes = matches!(identifiers(&line).next(), Some("pass" | "passed" | "ok"));
        !passes
            && !is_of_a_pass
            && ["assert", "error", "expected", "fail", "panicked", "left:", "right:"]
                .iter()
                .any(|word| line.contains(word))
    };
    let verdict = |line: &&str| identifiers(line).next().is_some_and(|word| word.eq_ignore_ascii_case("fail"));
    let mut chosen: Vec<&str> = lines.iter().copied().filter(telling).collect();
    chosen.sort_by_key(|line| !verdict(line));
    chosen.truncate(6);
    if chosen.is_empty() {
        chosen = lines[lines.len().saturating_sub(4)..].into();
    }
    (!chosen.is_empty()).then(|| cut_middle(&chosen.join("\n"), 2_000))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_crash_has_its_message_in_each_language() {
        for (output, message) in [
            (
                "error: none\nTraceback (most recent call last):\n  File \"a.py\", line 1\n    f()\nKeyError: 'a'\n",
                "KeyError: 'a'",
            ),
            (
                "warning: x\n --> a.rs:1\nthread 'main' (7) panicked at a.rs:2:5:\nno such row\nnote: run with",
                "no such row",
            ),
            ("panic: runtime error: index out of range\n\ngoroutine 1", "runtime error: index out of range"),
            ("a.js:2\n  x.y\n    ^\n\nTypeError: no y\n    at f (a.js:2:5)\n", "TypeError: no y"),
            ("Exception in thread \"main\" java.lang.Error: no\n\tat A.f(A.java:2)\n", "java.lang.Error: no"),
        ] {
            assert_eq!(crash(output).unwrap().message, message);
        }
    }
}
