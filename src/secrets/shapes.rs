//! Knows a secret by what stands around it: a name, a URL, a header, or the form of a well-known token.

use std::collections::BTreeSet;
use std::ops::Range;
use std::sync::{LazyLock, OnceLock};

use aho_corasick::AhoCorasick;
use regex::{Regex, bytes};
use serde::Deserialize;

use super::names::{is_secret_value, says_nothing};

/// It takes any long value beside a word such as "token", which the names here judge better.
const TOO_BROAD: &str = "generic-api-key";

/// One of gitleaks's. Its entropies and exceptions are left out: they spare a scanner false alarms,
/// which cost little here.
#[derive(Deserialize)]
struct Rule {
    id: String,
    regex: Option<String>,
    /// One of these is in any text that it matches.
    #[serde(default)]
    keywords: Vec<String>,
    /// It is for files of a kind.
    path: Option<String>,
    /// Compiling them all would take a second.
    #[serde(skip)]
    compiled: OnceLock<Option<bytes::Regex>>,
}

impl Rule {
    fn pattern(&self) -> Option<&bytes::Regex> {
        let compile = || bytes::RegexBuilder::new(self.regex.as_ref()?).unicode(false).build().ok();
        self.compiled.get_or_init(compile).as_ref()
    }
}

struct Rules {
    rules: Vec<Rule>,
    keywords: AhoCorasick,
    /// The rule of each keyword.
    owners: Vec<usize>,
}

static RULES: LazyLock<Rules> = LazyLock::new(|| {
    #[derive(Deserialize)]
    struct File {
        rules: Vec<Rule>,
    }
    let File { mut rules } = toml::from_str(include_str!("../../assets/gitleaks/gitleaks.toml")).expect("valid rules");
    rules.retain(|rule| rule.path.is_none() && rule.id != TOO_BROAD);
    let keywords = rules.iter().flat_map(|rule| &rule.keywords);
    let keywords = AhoCorasick::builder().ascii_case_insensitive(true).build(keywords).expect("few keywords");
    let owners = rules.iter().enumerate().flat_map(|(index, rule)| rule.keywords.iter().map(move |_| index)).collect();
    Rules { rules, keywords, owners }
});

/// In no order. `is_variable` says of a name and a value whether they are of the environment.
pub fn find(text: &str, is_variable: &dyn Fn((&str, &str)) -> bool) -> Vec<Range<usize>> {
    let mut found = [named(text, is_variable), in_addresses(text), well_known(text)].concat();
    found.retain(|range| text.get(range.clone()).is_some_and(|secret| !says_nothing(secret)));
    found
}

/// As in `password='…'`, `"token": "…"` and `pwd=…`. The value may be cut short.
fn named(text: &str, is_variable: &dyn Fn((&str, &str)) -> bool) -> Vec<Range<usize>> {
    static PAIR: LazyLock<Regex> = LazyLock::new(|| {
        let quoted = r#"["']?\]? ?(?:=>|:=|=|:) ?(?:Some\(|b)?(?:"((?:[^"\\\n]|\\.)*)|'((?:[^'\\\n]|\\.)*))"#;
        let bare = r#"[=:]([^\s"'&;,(){}\[\]<>=:/][^\s"'&;,(){}\[\]<>]*)"#;
        Regex::new(&format!("([A-Za-z_][0-9A-Za-z_-]*)(?:{quoted}|{bare})")).expect("a valid pattern")
    });
    let mut found = Vec::new();
    let mut from = 0;
    while let Some(pair) = PAIR.captures_at(text, from) {
        let Some((name, value)) = pair.get(1).zip(pair.iter().skip(2).flatten().next()) else { break };
        // Without quotes it may be code, as in `login(password=given)`.
        let is_data = pair.get(4).is_none() || value.as_str().contains(|c: char| c.is_ascii_digit());
        // A URL has only its password to hide.
        let is_secret =
            is_data && is_secret_value(name.as_str(), value.as_str()) && in_addresses(value.as_str()).is_empty();
        if is_secret || is_variable((name.as_str(), value.as_str())) {
            found.push(value.range());
        }
        // A value may hold further pairs, but not so many that reading it again for each would count.
        from = if is_secret || value.len() > 2000 { value.end() } else { value.start() };
    }
    found
}

/// A URL's password, and what a header has after the name of its scheme. A private key may be cut short.
pub fn in_addresses(text: &str) -> Vec<Range<usize>> {
    static PATTERN: LazyLock<Regex> = LazyLock::new(|| {
        let url = r#"://[^\s:/@"']*:([^\s/"']+)@|://([0-9A-Za-z_-]{20,})@"#;
        let header = r"(?:[Bb]earer|Basic) ([0-9A-Za-z._~+/-]*(?:[0-9]|[a-z][A-Z])[0-9A-Za-z._~+/=-]{6,})";
        let key =
            r"-----BEGIN[ A-Z0-9]*PRIVATE KEY[ A-Z]*-----((?:\s|\\n)+[0-9A-Za-z+/=]{16}(?:[0-9A-Za-z+/=]|\r?\n|\\n)*)";
        Regex::new(&[url, header, key].join("|")).expect("a valid pattern")
    });
    let secrets = PATTERN.captures_iter(text).filter_map(|found| found.iter().skip(1).flatten().next());
    // A template is code, as in `://{user}:{password}@`.
    secrets.filter(|secret| !secret.as_str().starts_with(['{', '$', '%'])).map(|secret| secret.range()).collect()
}

fn well_known(text: &str) -> Vec<Range<usize>> {
    // No rule takes fewer letters, and most texts are shorter.
    if text.len() < 16 {
        return Vec::new();
    }
    let Rules { rules, keywords, owners } = &*RULES;
    let due = BTreeSet::from_iter(keywords.find_overlapping_iter(text).map(|found| owners[found.pattern().as_usize()]));
    let matches = due.into_iter().filter_map(|index| rules[index].pattern());
    let matches = matches.flat_map(|pattern| pattern.captures_iter(text.as_bytes()));
    // The longest group is the secret, where a rule has any.
    let secret = |found: bytes::Captures| {
        let group = found.iter().skip(1).flatten().max_by_key(bytes::Match::len).filter(|group| group.len() >= 16);
        Some(group.or(found.get(0))?.range())
    };
    matches.filter_map(secret).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_rule_compiles() {
        let rules = &super::RULES.rules;
        assert!(rules.len() > 200);
        let broken = rules.iter().filter(|rule| rule.pattern().is_none() || rule.keywords.is_empty());
        assert_eq!(Vec::from_iter(broken.map(|rule| &*rule.id)), [""; 0]);
    }
}
