//! Which variants of a schema a compiler's errors are about.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::code::Schema;

#[derive(Debug, Default, PartialEq)]
pub struct Refusals {
    /// An error lies within each of these, and says this.
    pub refused: BTreeMap<usize, String>,
    /// An error elsewhere names one of these, as where a value was moved.
    pub named: BTreeSet<usize>,
}

/// The first line of what rustc, a C compiler or Go has to say, with its level, which Go leaves out.
static START: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?:(?:\S.*?:\d+:\d+: )?(?:fatal )?(error|warning)\b|\S.*?\.go:\d+:)").expect("a valid pattern")
});
/// A file and a line, or a line of the same file that rustc quotes.
static PLACE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"([^\s:]+\.\w+):(\d+)|^ *(\d+) +\|").expect("a valid pattern"));

pub fn refusals(log: &str, schema: &Schema) -> Refusals {
    read(log, |path, line| schema.line(path, line)?.variant)
}

fn read(log: &str, variant_at: impl Fn(&str, u32) -> Option<usize>) -> Refusals {
    /// How far the report at hand has been read.
    enum Report<'a> {
        Unplaced(&'a str),
        Elsewhere,
        Settled,
    }
    let mut found = Refusals::default();
    let mut report = Report::Elsewhere;
    let mut path = "";
    for line in log.lines() {
        if let Some(start) = START.captures(line) {
            let is_warning = start.get(1).is_some_and(|level| level.as_str() == "warning");
            let message = &line[start.get(1).map_or(start.get_match().end(), |level| level.start())..];
            report = if is_warning { Report::Settled } else { Report::Unplaced(message) };
        }
        let Some(place) = PLACE.captures(line) else { continue };
        path = place.get(1).map_or(path, |named| named.as_str());
        let number = place.get(2).or(place.get(3)).and_then(|number| number.as_str().parse().ok());
        match (&report, number.and_then(|number| variant_at(path, number))) {
            (Report::Unplaced(message), Some(variant)) => {
                let message = message.trim_start_matches(|c: char| c.is_ascii_digit() || c == ':' || c == ' ');
                found.refused.entry(variant).or_insert_with(|| message.into());
                report = Report::Settled;
            }
            (Report::Unplaced(_), None) => report = Report::Elsewhere,
            (Report::Elsewhere, Some(variant)) => _ = found.named.insert(variant),
            _ => {}
        }
    }
    found.named.retain(|variant| !found.refused.contains_key(variant));
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_error_refuses_the_variant_that_it_lies_in_and_a_warning_none() {
        let log = "warning: unused\n  --> src/a.rs:10:1\nerror[E0308]: mismatched types\n  --> src/a.rs:21:5\n30 |   expected\n\
            error[E0382]: use of moved value\n  --> src/a.rs:3:5\n   |\n41 |  moved here\n\
            ./a.go:50:2: undefined: x\na.c: In function 'f':\na.c:60:1: error: no member\na.c:70:1: warning: unused\n";
        let found = read(log, |_, line| (line >= 10).then_some(line as usize / 10));
        let refused = [(2, "error[E0308]: mismatched types"), (5, "undefined: x"), (6, "error: no member")];
        assert_eq!(found, Refusals { refused: refused.map(|(n, text)| (n, text.into())).into(), named: [4].into() });
    }
}
