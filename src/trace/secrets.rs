//! The values that must not leave the screen: those of names such as `password`, under any name.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use aho_corasick::{AhoCorasick, MatchKind};

use super::run::Trace;
use super::value::{Shared, Value};
use crate::code::name_words;

const HIDDEN: &str = "<hidden>";
/// A name with one of these words in it, or with two that join to one, holds a secret.
const WORDS: &str = "password passwd pwd passphrase secret credential authorization auth cookie apikey privatekey \
    accesskey signingkey sessionid dsn";
/// A parser has these too, so only a string or a number counts, and not an object or a list of them.
const TOKEN: &str = "token";
/// A shorter text is looked for only with its quotes, or it would be found in every other word.
const TELLING_LENGTH: usize = 6;
/// A long secret may be cut anywhere, so it is found by so much of its start, and ends at a quote.
const KNOWN_START: usize = 16;

#[derive(Debug, Default)]
pub struct Secrets(Option<AhoCorasick>);

fn has_secret_word(name: &str) -> bool {
    let words = name_words(name);
    let mut joined = words.iter().cloned().chain(words.windows(2).map(<[String]>::concat));
    joined.any(|word| WORDS.split(' ').any(|secret| word == secret || word.strip_suffix('s') == Some(secret)))
}

/// Whether a string of this name is one.
pub fn is_secret(name: &str) -> bool {
    let own = name.rsplit(['.', '>']).next().unwrap_or(name);
    has_secret_word(name) || name_words(own).iter().any(|word| word == TOKEN)
}

/// The one value inside `Some("…")` or `Optional("…")` goes by the same name.
fn hides(name: &str, value: &Value) -> bool {
    let is_plain = |value: &Value| value.children.is_empty() && (value.length.is_none() || !value.is_whole());
    has_secret_word(name)
        || is_secret(name) && (is_plain(value) || matches!(&value.children[..], [(_, only)] if is_plain(only)))
}

impl Secrets {
    pub fn of(trace: &Trace) -> Self {
        let in_steps = trace.steps.keys().flat_map(|step| trace.read(step).chain(trace.written(step)));
        let results = trace
            .calls
            .iter_enumerated()
            .filter_map(|(id, call)| Some((trace.routine(id).short_name(), call.returned.as_ref()?)));
        let named = in_steps.chain(trace.calls.keys().flat_map(|call| trace.arguments(call))).chain(results);
        let mut stack: Vec<(&str, bool, &Shared)> = named.map(|(name, value)| (name, false, value)).collect();
        let (mut seen, mut texts) = (HashSet::new(), BTreeSet::new());
        while let Some((name, inside, value)) = stack.pop() {
            if seen.insert((name, inside, Arc::as_ptr(value))) {
                let secret = inside || hides(name, value);
                texts.extend(telling(value).filter(|_| secret));
                stack.extend(value.children.iter().map(|(name, child)| (&**name, secret, child)));
            }
        }
        let starts = texts.iter().map(|text| &text[..text.ceil_char_boundary(KNOWN_START)]);
        Secrets(AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(starts).ok())
    }

    pub fn hide(&self, text: &str) -> String {
        let (mut hidden, mut rest) = (String::new(), text);
        while let Some(found) = self.0.as_ref().and_then(|secrets| secrets.find(rest)) {
            hidden.extend([&rest[..found.start()], HIDDEN]);
            rest = &rest[found.end()..];
            if found.len() >= KNOWN_START {
                rest = rest.trim_start_matches(|letter| !['"', '\'', '\n'].contains(&letter));
            }
        }
        hidden + rest
    }

    /// A value's text, under the name that it has here.
    pub fn show(&self, name: &str, value: &Value) -> String {
        let says_little = value.is_nothing() || ["true", "false", "null"].contains(&&*value.text.to_lowercase());
        if hides(name, value) && !says_little { HIDDEN.into() } else { self.hide(&value.text) }
    }
}

/// The text by which a value that has no parts is recognised.
fn telling(value: &Value) -> Option<String> {
    let text = Some(&*value.text).filter(|_| value.children.is_empty())?;
    let quoted = text.find(['"', '\'']).map(|quote| text[quote..].trim_matches(['"', '\'', '…']));
    match quoted {
        Some(inside) if inside.len() >= TELLING_LENGTH => Some(inside.into()),
        Some(inside) => (!inside.is_empty()).then(|| text.into()),
        None => (text.len() >= 4 && text.bytes().all(|byte| byte.is_ascii_digit())).then(|| text.into()),
    }
}
