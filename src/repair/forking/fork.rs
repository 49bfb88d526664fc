//! A fork: other tokens at one place in existing code, and where they are worth trying.

use std::ops::Range;

use crate::code::{Language, identifiers, in_word, indent_of};
use crate::repair::brief::{Brief, weight};
use crate::session::Token;
use crate::session::token::{text_of, with_offsets};
use crate::weights::forks::{EACH_TOKEN_FURTHER, OFFSHOOT, RENAMING, SIGNATURE};

pub const ALTERNATIVES: usize = 3;
/// How far into what grew from a fork it may be forked again, in tokens.
const DEPTH: usize = 14;

#[derive(Clone, Debug)]
pub struct Fork {
    /// The bytes of the token that is replaced.
    pub old: Range<usize>,
    /// What stands there instead: one token, or more in a fork of a fork.
    pub new: Vec<Token>,
    pub promise: f32,
}

/// Every fork of the brief's text, as `tokens` read it, most promising first: by the
/// alternative's probability, and by how suspicious its line is.
pub fn rank(brief: &Brief, tokens: &[Token]) -> Vec<Fork> {
    let mut forks = Vec::new();
    let mut line = 0;
    for (at, token) in with_offsets(tokens) {
        let old = at..at + token.text.len();
        let next_line = line + token.text.matches('\n').count();
        let heat = [line, next_line].iter().filter_map(|&line| brief.heat.get(line)).fold(0.0f32, |a, &b| a.max(b));
        let weight = match old.end < brief.syntax.body {
            _ if brief.is_prose(old.end - token.text.trim_start().len()) => 0.0,
            true if !brief.text[old.end..brief.syntax.body].trim().is_empty() => SIGNATURE,
            _ => weight(heat),
        };
        let alternatives = token.alternatives().filter(|choice| {
            weight > 0.0 && changes_code(&brief.text[..at], &token.text, &choice.text, brief.language)
        });
        forks.extend(alternatives.take(ALTERNATIVES).map(|choice| Fork {
            old: old.clone(),
            new: vec![token.instead(choice)],
            promise: choice.p * weight * if renames(&brief.text, &old, &choice.text) { RENAMING } else { 1.0 },
        }));
        line = next_line;
    }
    sort(&mut forks);
    forks
}

/// Whether `new` would only give another name to a variable that begins here and is used later.
pub fn renames(text: &str, old: &Range<usize>, new: &str) -> bool {
    const STATEMENTS: [&str; 9] = ["if", "for", "while", "try", "return", "raise", "throw", "break", "continue"];
    let new = new.trim_start();
    let word = text[old.clone()].trim_start();
    let start = text[..old.end - word.len()].trim_end_matches(in_word);
    let end = text[old.end..].trim_start_matches(in_word);
    let name = &text[start.len()..text.len() - end.len()];
    let mentions = |text: &str, name: &str| identifiers(text).any(|other| other == name);
    let is_variable = word.starts_with(in_word) && !start.ends_with('.') && !end.starts_with('(');
    is_variable
        && (new.starts_with(in_word) || start.len() + word.len() < old.end)
        && !STATEMENTS.iter().any(|keyword| [new, name].contains(keyword))
        && (end.trim_start().starts_with(['=', ',']) || end.starts_with(" in ") || end.starts_with(" :="))
        && !mentions(start, name)
        && !mentions(start, new)
        && mentions(end, name)
}

pub fn sort(forks: &mut [Fork]) {
    forks.sort_by(|a, b| b.promise.total_cmp(&a.promise));
}

impl Fork {
    pub fn text(&self) -> String {
        text_of(&self.new)
    }

    /// The forks of what grew from this one.
    pub fn offshoots(&self, grown: &[Token], language: &Language) -> Vec<Fork> {
        let mut forks = Vec::new();
        for (index, token) in grown.iter().enumerate().take(DEPTH.min(grown.len().saturating_sub(1))) {
            // The wording of a message is not worth a fork.
            if grown[..index].iter().any(|before| ["raise", "throw", "panic"].contains(&before.text.trim())) {
                break;
            }
            let before = self.text() + &text_of(&grown[..index]);
            let alternatives =
                token.alternatives().filter(|choice| changes_code(&before, &token.text, &choice.text, language));
            forks.extend(alternatives.take(ALTERNATIVES).map(|choice| Fork {
                old: self.old.clone(),
                new: [&self.new, &grown[..index], &[token.instead(choice)]].concat(),
                promise: self.promise
                    * OFFSHOOT
                    * (choice.p / token.p.max(1e-6)).min(1.0)
                    * EACH_TOKEN_FURTHER.powi(index as i32),
            }));
        }
        forks
    }
}

/// Not just other spacing or quotes, a comment, or the end of the reply. Indentation is code, wherever
/// the line break before it is: in the token, or in the text `before` it.
pub fn changes_code(before: &str, old: &str, new: &str, language: &Language) -> bool {
    let essence = |token: &str| {
        let indent =
            [&before[before.trim_end().len()..], token].concat().rsplit_once('\n').map(|(_, rest)| indent_of(rest));
        (token.replace([' ', '\t', '\n'], "").replace('\'', "\""), indent)
    };
    let start = new.trim_start();
    essence(old) != essence(new)
        && !start.starts_with('`')
        && !language.prose_openers.iter().any(|opener| start.starts_with(opener))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_indentation_is_a_fork_whichever_token_has_the_line_break() {
        let changes = |before, old, new| changes_code(before, old, new, Language::of("a.py").unwrap());
        assert!(changes("x()", "\n       ", "\n   ") && changes("x()\n", "       ", "   "));
        assert!(changes("x()\n", "\t\treturn", "\treturn"));
        assert!(!changes("x =", " ", "  ") && !changes("x(", ")\n", ")\n\n") && !changes("x()\n   ", " 'a", " \"a"));
    }
}
