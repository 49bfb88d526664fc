//! Where a test expected one text and got another, makes the same change to the function's strings.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use similar::{Algorithm, DiffTag, capture_diff_slices, diff_ratio};

use crate::code;
use crate::context::{Context, Step};
use crate::repair::brief::Brief;
use crate::repair::stream::Stream;
use crate::session::token::words;
use crate::session::{Origin, Proposal, Way};
use crate::weights::priors::{self, LIKE_TEXTS};
use crate::world::Reply;

/// Texts of a failure that are compared, and patches made of them.
const MOST_TEXTS: usize = 24;
const MOST_PATCHES: usize = 16;

pub struct Expected;

impl Stream for Expected {
    fn step(&mut self, cx: &mut Context, brief: &Brief) -> Reply<Step> {
        // A report has the values near its end.
        let lines = brief.failure.message.lines().chain(brief.failure.report.lines().rev());
        let mut texts = Vec::new();
        for text in lines.take(200).flat_map(quoted) {
            texts.extend((texts.len() < MOST_TEXTS && !texts.contains(&text)).then_some(text));
        }
        let mut patches = Vec::new();
        for (index, a) in texts.iter().enumerate() {
            // Runners disagree on which side is the expected one.
            for (got, wanted) in texts[..index].iter().flat_map(|b| [(a, b), (b, a)]) {
                for text in carry_over(brief, got, wanted) {
                    let is_new = text != brief.text && !patches.contains(&text);
                    patches.extend((is_new && patches.len() < MOST_PATCHES).then_some(text));
                }
            }
        }
        let proposal = |text: String| Proposal {
            site: brief.site,
            range: 0..brief.text.len(),
            tokens: words(&text),
            origin: Origin::new(Way::Expected, None),
            prior: priors::EDIT,
        };
        patches.into_iter().for_each(|text| _ = cx.desk.propose(proposal(text)));
        Ok(Step::Done)
    }
}

/// A line of a diff, or what stands in quotes or angle brackets.
fn quoted(line: &str) -> impl Iterator<Item = &str> {
    static TEXT: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"^\s*[-+] (.+)$|'([^']+)'|"([^"]+)"|<([^<>]+)>"#).expect("a valid pattern"));
    let found = TEXT.captures_iter(line).filter_map(|groups| Some(groups.iter().skip(1).flatten().next()?.as_str()));
    found.filter(|text| text.len() < 1000)
}

/// Words, and each space by itself, since a string may end in the middle of some padding.
fn pieces(text: &str) -> Vec<&str> {
    code::words(text).flat_map(|word| word.split_inclusive(' ')).collect()
}

/// The function with what differs between two like texts changed in the strings that `got` holds:
/// in each alone, and in all of them.
fn carry_over(brief: &Brief, got: &str, wanted: &str) -> Vec<String> {
    let [old, new] = [got, wanted].map(pieces);
    let ops = capture_diff_slices(Algorithm::Myers, &old, &new);
    if got == wanted || diff_ratio(&ops, old.len(), new.len()) < LIKE_TEXTS {
        return Vec::new();
    }
    // A string's counterpart: the words that take its place, with any that are new at its edges.
    let counterpart = |literal: &String| {
        let own = pieces(literal);
        let start = old.windows(own.len().max(1)).position(|run| run == own)?;
        let (span, mut text) = (start..start + own.len(), String::new());
        for (tag, from, to) in ops.iter().map(|op| op.as_tag_tuple()) {
            if tag == DiffTag::Equal {
                text.extend(from.filter(|at| span.contains(at)).map(|at| old[at]));
            } else if span.start <= from.start && from.end <= span.end {
                text.extend(new[to].iter().copied());
            } else if from.start < span.end && span.start < from.end {
                return None;
            }
        }
        (text != *literal).then(|| (literal.clone(), text))
    };
    let literals: BTreeSet<&String> = brief.syntax.literals.iter().collect();
    let changes: Vec<(String, String)> = literals.into_iter().filter_map(counterpart).take(MOST_PATCHES).collect();
    let change = |text: String, (old, new): &(String, String)| {
        let requoted =
            |text: String, quote| text.replace(&format!("{quote}{old}{quote}"), &format!("{quote}{new}{quote}"));
        match ['"', '\'', '`'].into_iter().fold(text.clone(), requoted) {
            // A part of a template has no quotes of its own.
            same if same == text && old.len() > 2 => {
                let (head, body) = text.split_at(text.floor_char_boundary(brief.syntax.body));
                [head, &body.replace(old, new)].concat()
            }
            changed => changed,
        }
    };
    let alone = changes.iter().map(|one| change(brief.text.clone(), one));
    alone.chain([changes.iter().fold(brief.text.clone(), change)]).collect()
}
