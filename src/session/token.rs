//! Text as a model sees it: tokens and their probabilities.

use std::ops::Range;

/// Something that the model could write at one position. The end of the reply has no text.
#[derive(Clone, Debug, PartialEq)]
pub struct Choice {
    pub text: String,
    pub p: f32,
}

/// Whole characters only: tokens that split a character are merged into one.
#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    pub text: String,
    pub p: f32,
    /// The likeliest choices here, best first. Empty where the model was not asked.
    pub top: Vec<Choice>,
}

impl Token {
    /// How many choices a token keeps.
    pub const CHOICES: usize = 6;

    /// Text that the model has no opinion on.
    pub fn given(text: impl Into<String>) -> Self {
        Token { text: text.into(), p: 1.0, top: Vec::new() }
    }

    /// What would stand here, had the model made that choice.
    pub fn instead(&self, choice: &Choice) -> Self {
        Token { text: choice.text.clone(), p: choice.p, top: self.top.clone() }
    }

    pub fn doubt(&self) -> f32 {
        1.0 - self.p
    }

    /// What the model might have written instead, likeliest first.
    pub fn alternatives(&self) -> impl Iterator<Item = &Choice> {
        self.top.iter().filter(|choice| choice.text != self.text && !choice.text.is_empty())
    }
}

pub fn text_of(tokens: &[Token]) -> String {
    tokens.iter().map(|token| token.text.as_str()).collect()
}

/// Each token with the byte offset at which it starts.
pub fn with_offsets(tokens: &[Token]) -> impl Iterator<Item = (usize, &Token)> {
    tokens.iter().scan(0, |end, token| {
        *end += token.text.len();
        Some((*end - token.text.len(), token))
    })
}

/// The tokens of a byte range of the text, trimmed to it.
pub fn slice(tokens: &[Token], range: Range<usize>) -> Vec<Token> {
    let trim = |(start, token): (usize, &Token)| {
        let from = range.start.saturating_sub(start);
        let to = range.end.saturating_sub(start).min(token.text.len());
        let text = token.text.get(from..to).filter(|text| !text.is_empty())?;
        // The choices were for the token's start, so they go when that is cut.
        let top = if from == 0 { token.top.clone() } else { Vec::new() };
        Some(Token { text: text.into(), p: token.p, top })
    };
    with_offsets(tokens).filter_map(trim).collect()
}

pub fn splice(tokens: &[Token], range: &Range<usize>, new: &[Token]) -> Vec<Token> {
    [slice(tokens, 0..range.start), new.to_vec(), slice(tokens, range.end..usize::MAX)].concat()
}

/// Text that the model has not read, cut into words so that a cursor can move through it.
pub fn words(text: &str) -> Vec<Token> {
    crate::code::words(text).map(Token::given).collect()
}
