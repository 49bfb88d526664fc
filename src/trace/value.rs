//! A value as it was at one moment, in one shallow form for all languages.

use std::sync::Arc;

/// Equal values are kept once.
pub type Shared = Arc<Value>;

#[derive(Debug, Default, PartialEq)]
pub struct Value {
    /// In the language's own notation, with `…` wherever something is left out.
    pub text: String,
    /// How many items or characters it really has.
    pub length: Option<usize>,
    /// The first of its items or fields, each with its index, key or name.
    pub children: Vec<(String, Shared)>,
}

impl Value {
    pub fn plain(text: impl Into<String>) -> Self {
        Value { text: text.into(), ..Value::default() }
    }

    /// Each label ends in what the language puts before the value, as in `size=`. An item has none.
    pub fn composite(open: &str, close: &str, length: usize, items: Vec<(String, Shared)>) -> Self {
        let shown = items.iter().map(|(label, value)| format!("{label}{}", value.text));
        let inside: Vec<String> = shown.chain((items.len() < length).then(|| "…".into())).collect();
        let name =
            |(index, (label, value)): (usize, (String, Shared))| match label.trim_end_matches([' ', ':', '=', '>']) {
                "" => (index.to_string(), value),
                name => (name.into(), value),
            };
        Value {
            text: format!("{open}{}{close}", inside.join(", ")),
            length: Some(length),
            children: items.into_iter().enumerate().map(name).collect(),
        }
    }

    /// From what Rust's `Debug` prints, which may be cut short.
    pub fn from_debug(text: &str) -> Self {
        let inside =
            text.find(['(', '[', '{']).filter(|_| !text.starts_with(['"', '\''])).map(|open| &text[open + 1..]);
        let child = |(index, item): (usize, &str)| match split_outside(item, ':').as_slice() {
            [name, _, ..] if item[name.len()..].starts_with(": ") => {
                (name.to_string(), Arc::new(Value::from_debug(&item[name.len() + 2..])))
            }
            _ => (index.to_string(), Arc::new(Value::from_debug(item))),
        };
        let items = inside.map(|inside| split_outside(inside, ',')).unwrap_or_default();
        let items = items.into_iter().map(str::trim).filter(|item| !item.is_empty() && *item != "…");
        let children: Vec<_> = items.enumerate().map(child).collect();
        let length = (inside.is_some() && !text.ends_with('…')).then_some(children.len());
        Value { text: text.into(), length, children }
    }

    /// If so, an equal text means an equal value.
    pub fn is_whole(&self) -> bool {
        !self.text.contains('…')
    }

    /// It shows only what kind of thing it is, so another that looks the same may be any other.
    pub fn is_placeholder(&self) -> bool {
        let is_text = self.text.contains(['"', '\'']);
        self.children.is_empty() && (!self.is_whole() && !is_text || self.text == "[Function]")
    }

    /// How often a value lies within it, under this key if one is given.
    pub(super) fn count(&self, value: &Value, key: Option<&str>) -> usize {
        let within = |(name, child): &(String, Shared)| {
            let is_it = **child == *value && key.is_none_or(|key| key == unquoted(name));
            usize::from(is_it) + child.count(value, key)
        };
        self.children.iter().map(within).sum()
    }

    /// What a function gives that has nothing to give.
    pub fn is_nothing(&self) -> bool {
        matches!(&*self.text, "None" | "undefined" | "()" | "Ok(())" | "nil")
    }

    /// So common that two of them say nothing of where either came from.
    pub fn is_commonplace(&self) -> bool {
        let words = ["true", "false", "True", "False", "null", "NULL", "nullptr"];
        self.text.len() <= 2 || self.is_nothing() || words.contains(&&*self.text)
    }
}

pub(super) fn unquoted(text: &str) -> &str {
    text.trim_matches(['"', '\''])
}

/// Splits at each separator that lies in no bracket or quote, up to a bracket that closes nothing.
fn split_outside(text: &str, separator: char) -> Vec<&str> {
    let mut parts = Vec::new();
    let mut start = 0;
    let mut end = text.len();
    let mut depth = 0;
    let mut quote = None;
    let mut escaped = false;
    for (at, letter) in text.char_indices() {
        match (quote, letter) {
            _ if std::mem::take(&mut escaped) => {}
            (Some(_), '\\') => escaped = true,
            (Some(open), _) => quote = (letter != open).then_some(open),
            (None, '"' | '\'') => quote = Some(letter),
            (None, '(' | '[' | '{') => depth += 1,
            (None, ')' | ']' | '}') if depth == 0 => {
                end = at;
                break;
            }
            (None, ')' | ']' | '}') => depth -= 1,
            _ if letter == separator && depth == 0 => {
                parts.push(&text[start..at]);
                start = at + 1;
            }
            _ => {}
        }
    }
    parts.push(&text[start..end]);
    parts
}
