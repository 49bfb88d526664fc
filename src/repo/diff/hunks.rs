//! Makes a diff as people and agents hand it over into one that a strict parser takes.

use std::borrow::Cow;
use std::fmt::Write;
use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use regex::Regex;

/// The line of a hunk whose header has none. No file is so long, so its context has to find the place.
const NOWHERE: usize = 100_000_000;

/// Without its colours, and with hunk headers that count their lines rightly.
pub fn tidy(text: &str) -> Result<String> {
    let text = without_colours(text);
    let lines = Vec::from_iter(text.split_inclusive('\n'));
    let mut tidied = String::new();
    // Where the last hunk of this file ends, on the old side and the new.
    let mut ends = [0, 0];
    let mut index = 0;
    while let Some(line) = lines.get(index) {
        index += 1;
        if !line.starts_with("@@") {
            ends = if line.starts_with("+++ ") { [0, 0] } else { ends };
            // A link or a submodule that stays one has its mode only here, where diffy does not look.
            let mode = line.strip_prefix("index ").and_then(|rest| rest.split_whitespace().nth(1));
            tidied.extend(
                mode.filter(|mode| !mode.starts_with("100")).map(|mode| format!("old mode {mode}\nnew mode {mode}\n")),
            );
            tidied += line;
            continue;
        }
        let stated = ranges(line);
        let rest = &lines[index..];
        let length = match stated.and_then(|ranges| counted_length(rest, ranges.map(|(_, count)| count))) {
            Some(length) => length,
            None => apparent_length(rest, index)?,
        };
        let body = &rest[..length];
        let counts = ['+', '-'].map(|other| body.iter().filter(|line| !line.starts_with([other, '\\'])).count());
        let starts = [0, 1].map(|side| stated.map_or(NOWHERE, |ranges| ranges[side].0.min(NOWHERE)).max(ends[side]));
        ends = [0, 1].map(|side| starts[side] + counts[side]);
        writeln!(tidied, "@@ -{},{} +{},{} @@", starts[0], counts[0], starts[1], counts[1])?;
        for line in body {
            // Editors take the space from an empty line of context.
            tidied.extend([if is_empty(line) { " " } else { "" }, line]);
        }
        index += length;
    }
    Ok(tidied)
}

fn without_colours(text: &str) -> Cow<'_, str> {
    static COLOURED: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^\x1b\[[0-9;]*m(diff |--- |@@)").expect("a valid pattern"));
    static COLOUR: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\x1b\[[0-9;]*m").expect("a valid pattern"));
    if COLOURED.is_match(text) { COLOUR.replace_all(text, "") } else { text.into() }
}

/// The first line and the count of each side.
fn ranges(header: &str) -> Option<[(usize, usize); 2]> {
    let range = |word: &str| {
        let (start, count) = word.split_once(',').unwrap_or((word, "1"));
        Some((start.strip_prefix(['-', '+'])?.parse().ok()?, count.parse().ok()?))
    };
    let mut words = header.split_whitespace().skip(1).map(range);
    Some([words.next()??, words.next()??])
}

fn is_empty(line: &str) -> bool {
    ["\n", "\r\n"].contains(&line)
}

fn is_in_a_hunk(line: &str) -> bool {
    line.starts_with([' ', '+', '-', '\\']) || is_empty(line)
}

/// Whether another hunk or file begins here, or the diff ends, as in a mail or in Markdown.
fn is_boundary(lines: &[&str]) -> bool {
    match lines {
        [old, new, ..] if old.starts_with("--- ") && new.starts_with("+++ ") => true,
        [line, ..] => {
            ["--", "---"].contains(&line.trim_end()) || ["@@", "diff ", "```"].iter().any(|it| line.starts_with(it))
        }
        [] => true,
    }
}

/// How many of these lines the hunk has, if its header counts them rightly.
fn counted_length(lines: &[&str], [mut old, mut new]: [usize; 2]) -> Option<usize> {
    let mut length = 0;
    while old > 0 || new > 0 || lines.get(length).is_some_and(|line| line.starts_with('\\')) {
        let line = lines.get(length).filter(|line| is_in_a_hunk(line))?;
        // A header that counts too many must not take in the names of the next file.
        if is_boundary(&lines[length..])
            && lines.get(length + 2).is_some_and(|third| third.starts_with("@@"))
            && line.starts_with("--- a/")
        {
            return None;
        }
        old = old.checked_sub(usize::from(!line.starts_with(['+', '\\'])))?;
        new = new.checked_sub(usize::from(!line.starts_with(['-', '\\'])))?;
        length += 1;
    }
    let mut beyond = (length..lines.len()).take_while(|&at| !is_boundary(&lines[at..]) && is_in_a_hunk(lines[at]));
    (!beyond.any(|at| lines[at].starts_with(['+', '-']))).then_some(length)
}

/// The same by the look of the lines. `header` is the number of the line before them.
fn apparent_length(lines: &[&str], header: usize) -> Result<usize> {
    let end = (0..lines.len()).find(|&at| is_boundary(&lines[at..])).unwrap_or(lines.len());
    let length = lines[..end].iter().take_while(|line| is_in_a_hunk(line)).count();
    if lines[length..end].iter().any(|line| line.starts_with(['+', '-'])) {
        bail!("line {} is inside a hunk, but does not begin with a space, `+` or `-`", header + length + 1);
    }
    ensure!(lines[..length].iter().all(|line| line.ends_with('\n')), "it ends in the middle of a line");
    Ok(length - lines[..length].iter().rev().take_while(|line| is_empty(line)).count())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const NAMES: &str = "--- a/f\n+++ b/f\n";

    #[test]
    fn no_line_is_dropped_for_a_wrong_header() {
        let body = " a\n\n-b\n+c\n+d\n";
        for header in ["@@ -7,3 +7,4 @@ f()", "@@ -7,2 +7,2 @@", "@@ -7 +7 @@", "@@ -7,9 +7,9 @@"] {
            let tidied = tidy(&format!("{NAMES}{header}\n{body}{NAMES}@@ -1 +1 @@\n-x\n+y\n")).unwrap();
            assert_eq!(tidied, format!("{NAMES}@@ -7,3 +7,4 @@\n a\n \n-b\n+c\n+d\n{NAMES}@@ -1,1 +1,1 @@\n-x\n+y\n"));
        }
        assert!(tidy("@@\n a\nb\n+c\n").unwrap_err().to_string().contains("line 3"));
        assert!(tidy("@@ -1,4 +1,4 @@\n a\n-b").unwrap_err().to_string().contains("ends in the middle"));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_right_hunk_keeps_its_lines_whatever_they_say(body in prop::collection::vec("[-+ ](-- a|\\+\\+ b|-|@@|é|)\n", 1..6)) {
            let [old, new] = ['+', '-'].map(|other| body.iter().filter(|line| !line.starts_with(other)).count());
            let diff = format!("{NAMES}@@ -3,{old} +3,{new} @@\n{}-- \n2.39\n", body.concat());
            prop_assert_eq!(tidy(&diff).unwrap(), diff);
        }
    }
}
