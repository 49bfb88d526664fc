//! Small edits of a regular expression.

use std::collections::BTreeSet;
use std::ops::Range;

use super::complaint::pattern;

/// Whether a string seems to be a regular expression, by its text.
pub fn is_pattern(text: &str) -> bool {
    [r"\d", r"\w", r"\s", "[^", "a-z", "A-Z", "0-9", "(?:", "(?P"].iter().any(|mark| text.contains(mark))
}

/// Each with a cost. `inputs` are the strings of the failure, which the expression may have to match.
pub fn edits(old: &str, inputs: &[String]) -> Vec<(u32, String)> {
    let mut found = Vec::new();
    let mut swap = |cost: u32, range: Range<usize>, new: &str| {
        found.push((cost, [&old[..range.start], new, &old[range.end..]].concat()));
    };
    for count in pattern(r"[{,]([0-9]{1,3})|-([1-8])\]|\[([1-9])-").captures_iter(old) {
        let Some(count) = count.iter().flatten().last() else { continue };
        let number: u32 = count.as_str().parse().unwrap_or(0);
        [number + 1, number.saturating_sub(1)].iter().for_each(|other| swap(3, count.range(), &other.to_string()));
    }
    let set = pattern(r"^\\+[dws]$|^\[");
    // An escape, a class, the end of a group or any character; and how often it may stand.
    for parts in pattern(r"(\\{1,2}.|\[(?:\\.|[^\]\\])+\]|\(\?|.)([*+?]\??)?").captures_iter(old) {
        let Some(atom) = parts.get(1).filter(|atom| !["(", "(?", "|", "^", "$"].contains(&atom.as_str())) else {
            continue;
        };
        let times = parts.get(2).map_or(atom.end()..atom.end(), |times| times.range());
        let is_set = set.is_match(atom.as_str());
        let others: &[(u32, &str)] = match &old[times.clone()] {
            "" if old[times.end..].starts_with('{') => &[],
            "" if is_set => &[(3, "+"), (4, "?"), (4, "*")],
            "" if atom.as_str() == ")" => &[(3, "?"), (4, "+")],
            "" if atom.as_str().ends_with(['-', '+', '.', ' ', '/']) => &[(4, "?")],
            "*" => &[(3, "+"), (4, "*?")],
            "+" => &[(3, "*"), (4, "+?")],
            "?" => &[(4, ""), (4, "*")],
            "*?" => &[(3, "*")],
            "+?" => &[(3, "+")],
            _ => &[],
        };
        others.iter().for_each(|(cost, other)| swap(*cost, times.clone(), other));
        if atom.as_str() == "." && times.is_empty() {
            swap(4, atom.range(), r"\.");
        }
        if let Some(members) =
            atom.as_str().strip_prefix('[').filter(|members| members.len() > 1 && !members.starts_with('^'))
        {
            // A hyphen is itself only at the end.
            let end = atom.end() - if members.ends_with("-]") { 2 } else { 1 };
            lacking(atom.as_str(), inputs).iter().for_each(|member| swap(3, end..end, member));
        }
    }
    if !old.ends_with('$') {
        swap(4, old.len()..old.len(), "$");
    }
    if !old.starts_with('^') {
        swap(4, 0..0, "^");
    }
    found
}

/// What the inputs have and a class does not: whole ranges of letters and digits, and single signs.
fn lacking(class: &str, inputs: &[String]) -> BTreeSet<String> {
    let Ok(compiled) = regex::Regex::new(class) else { return BTreeSet::new() };
    let letters = if class.to_lowercase().contains("a-f") { ["a-f", "A-F"] } else { ["a-z", "A-Z"] };
    let member = |letter: char| match letter {
        'a'..='z' => Some(letters[0].into()),
        'A'..='Z' => Some(letters[1].into()),
        '0'..='9' => Some("0-9".into()),
        _ => (letter.is_ascii_punctuation() && !"\\[]^\"'`/".contains(letter)).then(|| letter.into()),
    };
    let all = inputs.iter().flat_map(|input| input.chars());
    all.filter(|letter| !compiled.is_match(&letter.to_string())).filter_map(member).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn the_usual_mistakes_are_undone() {
        for (wrong, input, right) in [
            (r"^[a-z]+$", "a_b", r"^[a-z_]+$"),
            (r"#[0-9a-f]{6}", "#FF0000", r"#[0-9a-fA-F]{6}"),
            (r"[\w-]+", "a.b", r"[\w.-]+"),
            (r"(\d+)(\.\d+)", "3", r"(\d+)(\.\d+)?"),
            (r"v\d", "v10", r"v\d+"),
            (r"<(.*)>", "<a><b>", r"<(.*?)>"),
            (r"^\d{4}", "12345", r"^\d{4}$"),
        ] {
            assert!(edits(wrong, &[input.into()]).iter().any(|(_, edit)| edit == right), "{right}");
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_text_has_edits_that_differ_from_it_by_little(old in r"[\[\]\\()?*+{}1é.^a-]{0,12}", input in "\\PC{0,4}") {
            prop_assert!(edits(&old, &[input]).iter().all(|(_, edit)| edit.len().abs_diff(old.len()) <= 3));
        }
    }
}
