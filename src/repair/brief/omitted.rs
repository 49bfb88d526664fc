//! The end of a long docstring, which would cost more to read than the code does.

use std::ops::Range;

use crate::code::Syntax;
use crate::session::Token;
use crate::session::token::{splice, words};

#[derive(Clone, Default)]
pub struct Omitted {
    at: usize,
    text: String,
    /// The docstring up to there, by which the place is found in another version.
    kept: String,
}

impl Omitted {
    /// Of a docstring of over `room` bytes, keeps the first line, whole lines within half of that, and the quotes.
    pub fn of(text: &str, syntax: &Syntax, window: &Range<usize>, room: usize) -> Self {
        let omit = |prose: &Range<usize>| {
            let docstring = text.get(prose.clone())?.trim_end();
            let inside = ["\"\"\"", "'''"].iter().find_map(|quotes| docstring.strip_suffix(quotes))?.trim_end();
            let first_word = inside.find(|c: char| !"r\"'".contains(c) && !c.is_whitespace())?;
            let breaks = || inside.match_indices('\n').map(|(at, _)| at).filter(|&at| at > first_word);
            let kept = breaks().take_while(|&at| at <= room / 2).last().or(breaks().next())?;
            let kept = inside[..kept].trim_end().len();
            (inside.len() > room).then(|| Omitted {
                at: prose.start + kept,
                text: inside[kept..].into(),
                kept: inside[..kept].into(),
            })
        };
        let is_seen = |prose: &&Range<usize>| window.start <= prose.start && prose.end <= syntax.body.min(window.end);
        syntax.prose.iter().filter(is_seen).find_map(omit).unwrap_or_default()
    }

    /// Any version of the function, or its start, without the omitted lines.
    pub fn from(&self, text: &str) -> String {
        text.replacen(&[&*self.kept, &self.text].concat(), &self.kept, 1)
    }

    /// Puts them back among the tokens of the function's start.
    pub fn restore(&self, tokens: Vec<Token>) -> Vec<Token> {
        splice(&tokens, &(self.at..self.at), &words(&self.text))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::code::Language;
    use crate::session::token::text_of;

    fn omitted(text: &str, room: usize) -> Omitted {
        Omitted::of(text, &Language::of("a.py").unwrap().syntax(text), &(0..text.len()), room)
    }

    #[test]
    fn a_long_docstring_keeps_its_start_and_its_quotes() {
        let text = "def f():\n    \"\"\"Sums.\n\n    >>> f()\n    1\n    \"\"\"\n    return 1\n";
        assert_eq!(omitted(text, 20).from(text), "def f():\n    \"\"\"Sums.\n    \"\"\"\n    return 1\n");
        assert_eq!(omitted(text, 100).from(text), text);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn what_is_omitted_is_restored_in_its_place(doc in "[aé \n]{0,30}", default in "[aé \n]{0,9}", room in 0usize..20) {
            let text = format!("def f(a='''{default}'''):\n    '''{doc}'''\n    return a\n");
            let omitted = omitted(&text, room);
            prop_assert_eq!(text_of(&omitted.restore(words(&omitted.from(&text)))), text);
        }
    }
}
