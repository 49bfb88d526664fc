//! Mends the place where a given text ends and the model's begins.
//!
//! A text that stops after `):` tells a model whose tokenizer has `):\n` that the line goes on. So the
//! text's last tokens are taken back, and the model writes them again in tokens of its own choice.

use super::Piece;

/// Tokens that are taken back.
pub const TAKEN_BACK: usize = 2;

/// The end of the given text, which the model has yet to write.
#[derive(Clone, Default)]
pub struct Owed(pub Vec<u8>);

impl Owed {
    /// For a tokenizer that is out of reach: the signs and spaces that end the text.
    pub fn at_end_of(text: &str) -> Self {
        let code = text.trim_end();
        let kept = code.trim_end_matches(|c: char| c.is_ascii_punctuation() && c != '_');
        // A sign takes the space before it along.
        let kept = if kept.len() < code.len() { kept.strip_suffix(' ').unwrap_or(kept) } else { kept };
        Owed(text[kept.len()..].into())
    }

    pub fn is_paid(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a token writes all that is owed, or leaves only white space, which a word may take with it.
    /// The given text's last name or operator stays as it is: `<` does not become `<=`.
    pub fn admits(&self, bytes: &[u8]) -> bool {
        let is_in_word = |byte: &u8| byte.is_ascii_alphanumeric() || *byte == b'_' || !byte.is_ascii();
        let is_in_operator = |byte: &u8| b"+-*/%<>=!&|^".contains(byte);
        match (bytes.strip_prefix(&*self.0), self.0.strip_prefix(bytes)) {
            (Some(more), _) => !self.0.last().zip(more.first()).is_some_and(|(last, next)| {
                is_in_word(last) && is_in_word(next) || is_in_operator(last) && is_in_operator(next)
            }),
            (_, Some(rest)) => !bytes.is_empty() && rest.iter().all(u8::is_ascii_whitespace),
            _ => false,
        }
    }

    /// Counts a token against what is owed. If it goes beyond that, returns the rest of it and of the
    /// choices that agree with the text, each with its probability among those.
    pub fn pay(&mut self, piece: Piece, top: Vec<Piece>) -> Option<(Piece, Vec<Piece>)> {
        if self.is_paid() {
            return Some((piece, top));
        }
        let owed = std::mem::take(&mut self.0);
        if let Some(rest) = owed.strip_prefix(&*piece.bytes) {
            self.0 = rest.into();
            return None;
        }
        let others = top.iter().filter(|other| other.bytes != piece.bytes && other.bytes.starts_with(&owed));
        let total = (piece.p + others.map(|other| other.p).sum::<f32>()).max(f32::MIN_POSITIVE);
        let beyond = |piece: &Piece| {
            let bytes = piece.bytes.strip_prefix(&*owed).filter(|rest| !rest.is_empty())?;
            Some(Piece { bytes: bytes.into(), p: piece.p / total })
        };
        Some((beyond(&piece)?, top.iter().filter_map(beyond).collect()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_that_begins_in_the_prompt_is_cut_with_its_choices() {
        let piece = |(text, p): (&str, f32)| Piece { bytes: text.into(), p };
        let top = [("):\n", 0.3), (",", 0.5), ("):\n\n", 0.1), ("):", 0.1)].map(piece);
        let (own, top) = Owed("):".into()).pay(top[0].clone(), top.into()).unwrap();
        let shown = |piece: &Piece| format!("{:?} {:.1}", String::from_utf8_lossy(&piece.bytes), piece.p);
        assert_eq!(shown(&own), r#""\n" 0.6"#);
        assert_eq!(top.iter().map(shown).collect::<Vec<_>>(), [r#""\n" 0.6"#, r#""\n\n" 0.2"#]);
    }
}
