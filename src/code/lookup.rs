//! Finds definitions, uses and bracketed lists among the words of a file.

use std::ops::Range;

use super::file::File;
use super::names::{Class, Definition, Lexeme, Sort};

/// A list in brackets, such as a call's arguments.
pub struct List {
    pub items: Vec<Range<usize>>,
    /// The bytes between the brackets.
    pub inside: Range<usize>,
}

impl File {
    pub fn spelling(&self, lexeme: &Lexeme) -> &str {
        self.text.get(lexeme.range.clone()).unwrap_or_default()
    }

    /// Without the local ones.
    pub fn definitions(&self) -> impl Iterator<Item = &Definition> {
        self.names().definitions.iter().filter(|definition| definition.sort != Sort::Local)
    }

    /// Where a name stands in the code, and not in a string or a comment.
    pub fn uses<'a>(&'a self, name: &'a str) -> impl Iterator<Item = Range<usize>> + 'a {
        let lexemes = if self.text.contains(name) { &self.names().lexemes[..] } else { &[] };
        let is_it = move |lexeme: &&Lexeme| lexeme.class == Class::Name && self.spelling(lexeme) == name;
        lexemes.iter().filter(is_it).map(|lexeme| lexeme.range.clone())
    }

    /// The list that the bracket at this byte opens. With `generics`, `<` and `>` are brackets too.
    pub fn list_at(&self, open: usize, generics: bool) -> Option<List> {
        let lexemes = &self.names().lexemes;
        let first = lexemes.binary_search_by_key(&open, |lexeme| lexeme.range.start).ok()?;
        let mut depth = 0;
        let mut items = Vec::new();
        let mut item = None::<Range<usize>>;
        for lexeme in lexemes[first + 1..].iter().filter(|lexeme| lexeme.class != Class::Prose) {
            match if lexeme.class == Class::Sign { self.spelling(lexeme) } else { "" } {
                ")" | "]" | "}" if depth == 0 => {
                    items.extend(item);
                    return Some(List { items, inside: open + 1..lexeme.range.start });
                }
                "," if depth == 0 => {
                    items.extend(item.take());
                    continue;
                }
                "(" | "[" | "{" | "${" => depth += 1,
                ")" | "]" | "}" => depth -= 1,
                "<" if generics => depth += 1,
                ">" if generics && depth > 0 => depth -= 1,
                _ => {}
            }
            item.get_or_insert(lexeme.range.clone()).end = lexeme.range.end;
        }
        None
    }
}
