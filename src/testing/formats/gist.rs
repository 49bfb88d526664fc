//! The lines that say most in the output of a tool that aprt does not know.

use crate::code::{cut_middle, identifiers};

/// The lines that speak of failing, or else the last ones.
pub fn gist(log: &str) -> Option<String> {
    let lines: Vec<&str> =
        log.lines().map(str::trim_end).filter(|line| line.chars().any(char::is_alphanumeric)).collect();
    let telling = |line: &&str| {
        let line = line.to_lowercase();
        // A check that passes may well be about an error.
        let passes = matches!(identifiers(&line).next(), Some("pass" | "passed" | "ok"));
        !passes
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
