//! Other values for a constant, a table's entry or a pattern, from what the tests expected.

use std::ops::Range;

use super::complaint::pattern;
use super::sources::Splice;
use crate::code::{Class, File, Lexeme, identifiers};
use crate::session::Failure;

/// Each with a cost: the lower, the more the failure speaks for it.
pub fn edits(file: &File, bytes: &Range<usize>, failures: &[Failure]) -> Vec<(u32, Splice)> {
    let said: String =
        failures.iter().take(3).map(|failure| format!("{}\n{}\n", failure.message, failing_line(failure))).collect();
    let tests: String = failures.iter().take(3).filter_map(|failure| Some(&*failure.source.as_ref()?.text)).collect();
    let mut numbers: Vec<f64> = Vec::new();
    for found in pattern(r"\b[0-9]+(?:\.[0-9]+)?\b").find_iter(&pattern(r"\S+\.[a-z]+:[0-9:]+").replace_all(&said, ""))
    {
        numbers.extend(found.as_str().parse().ok().filter(|number| numbers.len() < 8 && !numbers.contains(number)));
    }
    let quotes = pattern(r#"'([^'\n]*)'|"([^"\n]*)"|<([^<>\n]*)>"#);
    let texts: Vec<String> =
        quotes.captures_iter(&said).map(|found| found.extract::<1>().1[0].replace(['[', ']'], "")).take(8).collect();
    let words: Vec<&Lexeme> = file
        .names()
        .lexemes
        .iter()
        .filter(|word| bytes.contains(&word.range.start) && word.class != Class::Prose)
        .collect();
    let mut found = Vec::new();
    for (index, word) in words
        .iter()
        .enumerate()
        .skip_while(|(_, word)| !["=", "define"].iter().any(|sign| file.spelling(word).ends_with(sign)))
        .take(2_000)
    {
        let (old, line) = (file.spelling(word), file.line(file.line_of(word.range.start)));
        // In a table, the entry is likelier whose key the test names.
        let key = words[..index]
            .iter()
            .rev()
            .take(5)
            .find(|key| key.class != Class::Sign)
            .map_or("", |key| file.spelling(key));
        let is_named = [&said, &tests].map(|text| identifiers(text).any(|own| own.eq_ignore_ascii_case(key)));
        let apart = if words.len() < 16 || is_named[0] {
            0
        } else if is_named[1] {
            1
        } else {
            2
        };
        let others = match (word.class, old.replace('_', "").parse::<f64>()) {
            (Class::Sign, Ok(number)) if number.is_finite() => other_numbers(old, number, &numbers),
            (Class::Text, _) => {
                other_texts(old, &texts, line.contains("ompile(") || line.to_lowercase().contains("regex"))
            }
            (Class::Sign, _) if file.text[..word.range.start].ends_with('/') => other_texts(old, &texts, true),
            (Class::Sign, _)
                if let Some(at) = ["true", "false", "True", "False"].iter().position(|own| *own == old) =>
            {
                vec![(3, ["false", "true", "False", "True"][at].into())]
            }
            _ => Vec::new(),
        };
        found.extend(
            others
                .into_iter()
                .filter(|(_, new)| new != old)
                .map(|(cost, new)| (cost + apart, Splice::new(file, word.range.clone(), new))),
        );
    }
    found
}

fn failing_line(failure: &Failure) -> &str {
    let line = failure.source.as_ref().zip(failure.failing_line());
    line.and_then(|(source, line)| source.text.lines().nth((line - source.line) as usize)).unwrap_or_default()
}

fn other_numbers(spelt: &str, old: f64, said: &[f64]) -> Vec<(u32, String)> {
    let mut found = vec![(3, old * 10.0), (3, old / 10.0), (3, old + 1.0), (3, old - 1.0)];
    // Runners disagree on which side is the expected one.
    for (&got, &wanted) in
        said.iter().flat_map(|got| said.iter().map(move |wanted| (got, wanted))).take(24).filter(|(a, b)| a != b)
    {
        let is_multiple = old > 1.0 && got > 0.0 && (got / old).fract() == 0.0;
        found.extend((got == old).then_some((0, wanted)));
        found.extend([
            (if is_multiple { 1 } else { 3 }, old * wanted / got),
            (2, old * got / wanted),
            (4, old + wanted - got),
        ]);
    }
    let is_whole = !spelt.contains('.');
    let spell = |(cost, new): (u32, f64)| {
        let text = if is_whole { format!("{new}") } else { format!("{:?}", (new * 1e9).round() / 1e9) };
        (new.is_finite() && new >= 0.0 && (!is_whole || new.fract() == 0.0) && text.len() <= spelt.len() + 3)
            .then_some((cost, text))
    };
    found.into_iter().filter_map(spell).collect()
}

fn other_texts(old: &str, said: &[String], is_pattern: bool) -> Vec<(u32, String)> {
    let mut found = Vec::new();
    for (got, wanted) in
        said.iter().flat_map(|got| said.iter().map(move |wanted| (got, wanted))).filter(|(a, b)| a != b)
    {
        for (at, _) in got.match_indices(old).filter(|_| !old.is_empty()) {
            let new = wanted.strip_prefix(&got[..at]).and_then(|rest| rest.strip_suffix(&got[at + old.len()..]));
            found.extend(
                new.filter(|new| !new.contains(['"', '\'', '\\'])).map(|new| (u32::from(old.len() < 2), new.into())),
            );
        }
    }
    if is_pattern {
        let mut swap =
            |range: Range<usize>, new: &str| found.push((3, [&old[..range.start], new, &old[range.end..]].concat()));
        for count in pattern(r"[{,]([0-9]{1,3})|-([1-8])\]|\[([1-9])-")
            .captures_iter(old)
            .filter_map(|own| own.iter().flatten().last())
        {
            let number: u32 = count.as_str().parse().unwrap_or(0);
            [number + 1, number.saturating_sub(1)].iter().for_each(|other| swap(count.range(), &other.to_string()));
        }
        for (at, sign) in
            old.match_indices(['*', '+']).filter(|(at, _)| old[..*at].ends_with([']', ')', 'd', 'w', 's', '.']))
        {
            swap(at..at + 1, if sign == "*" { "+" } else { "*" });
        }
        for found in
            pattern(r"\\[dws]|\]").find_iter(old).filter(|own| !old[own.end()..].starts_with(['*', '+', '{', '?', ']']))
        {
            swap(found.end()..found.end(), "+");
        }
    }
    found
}
