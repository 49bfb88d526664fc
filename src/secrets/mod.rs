//! The one redaction, through which all text goes that leaves the screen.
//!
//! Secrets are learned where they enter: the environment, `.env` files, failures and recordings. What is known
//! holds for the whole process, so that a way out needs no session to hide them, and cannot be given the wrong one.

mod known;
mod names;
mod shapes;
#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::LazyLock;

use parking_lot::RwLock;
use regex::Regex;
use serde_json::Value as Json;

use self::known::Known;
pub use self::names::{MARK, has_secret_word, is_secret, is_secret_value};

pub const HIDDEN: &str = "<hidden>";
/// Fields of JSON that a file is made from, or that are names and digests which a reader goes by.
const EXACT: [&str; 10] = [
    "patch",
    "test_patch",
    "take_back_patch",
    "unverified_patch",
    "tokens",
    "file",
    "path",
    "snapshot",
    "basis",
    "commit",
];

static KNOWN: LazyLock<RwLock<Known>> = LazyLock::new(RwLock::default);

/// A variable of the environment.
pub fn learn_variable(name: &str, value: &str) {
    KNOWN.write().add_variable(name, value);
}

/// The text of a `.env` file that git does not have.
pub fn learn_dotenv(text: &str) {
    KNOWN.write().add_dotenv(text);
}

/// A secret as its language prints it.
pub fn learn_value(name: &str, printed: &str) {
    KNOWN.write().add_printed(name, printed);
}

/// The secrets that a text shows by a name or a shape, so that they are known when they come cut, or without those.
pub fn learn_from(text: &str) {
    let found = shapes::find(text, &|_| false);
    if !found.is_empty() {
        let known = &mut KNOWN.write();
        found.into_iter().for_each(|range| known.add(&text[range]));
    }
}

/// In order, apart from each other, and none over the end of a line.
pub fn find(text: &str) -> Vec<Range<usize>> {
    KNOWN.read().find(text)
}

pub fn replace(text: &str, mut placeholder: impl FnMut(&str) -> String) -> String {
    let mut hidden = String::new();
    let mut done = 0;
    for range in find(text) {
        hidden += &text[done..range.start];
        done = range.end;
        hidden += &placeholder(&text[range]);
    }
    hidden + &text[done..]
}

pub fn hide(text: &str) -> String {
    replace(text, |_| HIDDEN.into())
}

/// For code that is referred to by its bytes, which keep their places.
pub fn mask(text: &str) -> String {
    replace(text, |secret| "*".repeat(secret.len()))
}

/// A variable's value, as its language prints it.
pub fn show(name: &str, printed: &str) -> String {
    let is_of_environment = KNOWN.read().is_variable(name.trim_matches(['"', '\'', ':', '=', ' ']), printed);
    if is_of_environment || is_secret_value(name, printed) { HIDDEN.into() } else { hide(printed) }
}

/// Whether a text stands for a secret, with nothing else in it.
pub fn is_hidden(text: &str) -> bool {
    text.trim_matches(['"', '\'']) == HIDDEN
}

/// As one line of JSON. Every text in it has its secrets hidden, so a new field has too unless it is named here.
pub fn to_json(value: &impl serde::Serialize) -> serde_json::Result<String> {
    // The text is edited, since a tree of values would lose the order of the fields.
    static PART: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#""(?:[^"\\]|\\.)*":?|[\[\]{}]|[^"\[\]{}]+"#).expect("a valid pattern"));
    let json = serde_json::to_string(value)?;
    let mut public = String::with_capacity(json.len());
    // For each list or object that is open: whether the item or the field that it is at is exact.
    let mut exact: Vec<bool> = Vec::new();
    for part in PART.find_iter(&json).map(|part| part.as_str()) {
        match part {
            "[" | "{" => exact.push(false),
            "]" | "}" => _ = exact.pop(),
            _ if let Some((key, is_exact)) = part.strip_suffix("\":").zip(exact.last_mut()) => {
                *is_exact = EXACT.contains(&&key[1..])
            }
            _ if part.starts_with('"') && !exact.contains(&true) => {
                public += &serde_json::to_string(&hide(&serde_json::from_str::<String>(part)?))?;
                continue;
            }
            _ => {}
        }
        public += part;
    }
    Ok(public)
}

/// The same for a tree of values.
pub fn hide_json(json: &Json) -> Json {
    to_json(json).and_then(|text| serde_json::from_str(&text)).unwrap_or_default()
}
