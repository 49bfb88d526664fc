//! The values that must not leave the screen: those of names such as `password`, under any name.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use aho_corasick::AhoCorasick;

use super::run::Trace;
use super::value::{Shared, Value};
use crate::code::name_words;

const HIDDEN: &str = "<hidden>";
/// A name holds a secret if one of its words, or two in a row, end in one of these.
const WORDS: &str = "password passwd passphrase secret credential authorization cookie apikey privatekey accesskey \
    signingkey sessionid";
/// These count only as a whole word.
const SHORT_WORDS: [&str; 3] = ["pwd", "auth", "dsn"];
/// A parser has these too, so only a string or a number counts, and not an object or a list of them.
const TOKEN: &str = "token";
/// A shorter text is looked for only with its quotes, or it would be found in every other word.
const TELLING_LENGTH: usize = 6;
/// A secret may be cut anywhere, so any so many of its letters in a row are hidden.
const PIECE: usize = 8;

#[derive(Clone, Debug, Default)]
pub struct Secrets {
    texts: BTreeSet<String>,
    finder: Option<AhoCorasick>,
}

fn words(name: &str) -> Vec<String> {
    name_words(name).iter().map(|word| word.trim_end_matches(char::is_numeric).into()).collect()
}

fn has_secret_word(name: &str) -> bool {
    let words = words(name);
    let is_one =
        |word: &str| WORDS.split(' ').any(|secret| word.ends_with(secret) || word.strip_suffix('s') == Some(secret));
    words.iter().any(|word| is_one(word) || SHORT_WORDS.contains(&&**word))
        || words.windows(2).any(|pair| !is_one(&pair[1]) && is_one(&pair.concat()))
}

/// Whether a string of this name is one.
pub fn is_secret(name: &str) -> bool {
    let own = name.rsplit(['.', '>']).next().unwrap_or(name);
    has_secret_word(name) || words(own).iter().any(|word| word.ends_with(TOKEN))
}

/// Whether a text stands for a secret, with nothing else in it.
pub fn is_hidden(text: &str) -> bool {
    text.trim_matches(['"', '\'']) == HIDDEN
}

/// What lies in `Some("…")` or in a tuple goes by the same name.
fn hides(name: &str, value: &Value) -> bool {
    let is_plain = |value: &Value| value.children.is_empty() && (value.length.is_none() || !value.is_whole());
    let is_wrapper = value.children.len() == 1 || value.text.starts_with('(');
    has_secret_word(name)
        || is_secret(name) && (is_plain(value) || is_wrapper && value.children.iter().all(|(_, item)| is_plain(item)))
}

impl Secrets {
    pub fn is_empty(&self) -> bool {
        self.texts.is_empty()
    }

    pub fn of(trace: &Trace) -> Self {
        let in_steps = trace.steps.keys().flat_map(|step| trace.read(step).chain(trace.written(step)));
        let results = trace
            .calls
            .iter_enumerated()
            .filter_map(|(id, call)| Some((trace.routine(id).short_name(), call.returned.as_ref()?)));
        // As in `value = environ["DB_PASSWORD"]`.
        let keys: Vec<Option<&str>> = trace.map.sites.iter().map(|site| secret_key(&site.text)).collect();
        let looked_up =
            trace.steps.iter_enumerated().filter_map(|(id, step)| Some((id, keys[usize::from(step.site)]?)));
        let looked_up = looked_up.flat_map(|(step, key)| {
            let made = trace.written(step).map(|(_, value)| value).chain(&trace.steps[step].result);
            made.filter(|value| value.children.is_empty()).map(move |value| (key, value))
        });
        let named =
            in_steps.chain(trace.calls.keys().flat_map(|call| trace.arguments(call))).chain(results).chain(looked_up);
        let mut stack: Vec<(&str, bool, &Shared)> = named.map(|(name, value)| (name, false, value)).collect();
        let (mut seen, mut texts) = (HashSet::new(), BTreeSet::new());
        while let Some((name, inside, value)) = stack.pop() {
            if seen.insert((name, inside, Arc::as_ptr(value))) {
                let secret = inside || hides(name, value);
                if secret && value.children.is_empty() {
                    texts.extend(telling(name, &value.text));
                }
                stack.extend(value.children.iter().map(|(name, child)| (&**name, secret, child)));
            }
        }
        Secrets { finder: AhoCorasick::new(&texts).ok(), texts }
    }

    pub fn add(&mut self, more: &Secrets) {
        if !more.texts.is_subset(&self.texts) {
            self.texts.extend(more.texts.iter().cloned());
            self.finder = AhoCorasick::new(&self.texts).ok();
        }
    }

    pub fn hide(&self, text: &str) -> String {
        let mut found: Vec<_> = self
            .finder
            .iter()
            .flat_map(|secrets| secrets.find_overlapping_iter(text))
            .map(|found| found.range())
            .collect();
        found.sort_by_key(|range| range.start);
        let (mut hidden, mut done) = (String::new(), None);
        for range in found {
            if done.is_none_or(|done| range.start > done) {
                hidden.extend([&text[done.unwrap_or(0)..range.start], HIDDEN]);
            }
            done = done.max(Some(range.end));
        }
        hidden + &text[done.unwrap_or(0)..]
    }

    /// A value's text, under the name that it has here.
    pub fn show(&self, name: &str, value: &Value) -> String {
        let says_little = value.is_nothing() || ["true", "false", "null"].contains(&&*value.text.to_lowercase());
        if hides(name, value) && !says_little { HIDDEN.into() } else { self.hide(&value.text) }
    }
}

/// A string in some code that is the key of a lookup, and a secret's name.
fn secret_key(code: &str) -> Option<&str> {
    let parts: Vec<&str> = code.split(['"', '\'']).collect();
    let is_key = |around: &&[&str]| around[0].ends_with(['[', '(']) && !around[1].contains(' ') && is_secret(around[1]);
    parts.windows(2).step_by(2).find(is_key).map(|around| around[1])
}

/// The texts by which a value that has no parts is recognised.
fn telling(name: &str, text: &str) -> Vec<String> {
    let Some(quote) = text.find(['"', '\'']) else {
        return match text.bytes().all(|byte| byte.is_ascii_digit()) {
            true if text.len() >= 4 => vec![text.into()],
            true => vec![format!("{name}={text}"), format!("{name}: {text}")],
            false => Vec::new(),
        };
    };
    let inside = text[quote..].trim_matches(['"', '\'', '…']);
    if inside.len() < TELLING_LENGTH {
        return (!inside.is_empty()).then(|| text.into()).into_iter().collect();
    }
    // A message has it without the escapes of a literal.
    let unescaped = inside.split("\\\\").map(|part| part.replace('\\', "")).collect::<Vec<_>>().join("\\");
    let pieces = |text: &str| {
        let letters: Vec<char> = text.chars().collect();
        letters.windows(PIECE.min(letters.len()).max(1)).map(String::from_iter).collect::<Vec<_>>()
    };
    [pieces(inside), pieces(&unescaped)].concat()
}
