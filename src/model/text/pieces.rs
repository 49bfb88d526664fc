//! Joins a model's tokens, which are bytes, into tokens of whole characters.

use crate::session::{Choice, Token};

/// A token's bytes and probability. The end of the reply has no bytes.
#[derive(Clone)]
pub struct Piece {
    pub bytes: Vec<u8>,
    pub p: f32,
}

#[derive(Default)]
pub struct Transcript {
    pub tokens: Vec<Token>,
    pub text: String,
    /// The start of a character, and the choices where it began.
    partial: Option<(Piece, Vec<Choice>)>,
}

impl Transcript {
    pub fn push(&mut self, piece: Piece, top: impl IntoIterator<Item = Piece>) {
        let (piece, top) = match self.partial.take() {
            Some((start, top)) => (Piece { bytes: [start.bytes, piece.bytes].concat(), p: start.p * piece.p }, top),
            None => {
                let choice =
                    |piece: Piece| Choice { text: String::from_utf8(piece.bytes).unwrap_or_default(), p: piece.p };
                (piece, top.into_iter().take(Token::CHOICES).map(choice).collect())
            }
        };
        let unfinished = std::str::from_utf8(&piece.bytes).is_err_and(|error| error.error_len().is_none());
        if unfinished || piece.bytes.is_empty() {
            self.partial = Some((piece, top));
        } else {
            let text = String::from_utf8_lossy(&piece.bytes).into_owned();
            self.text.push_str(&text);
            self.tokens.push(Token { text, p: piece.p, top });
        }
    }

    pub fn push_given(&mut self, text: &str) {
        if !text.is_empty() {
            self.push(Piece { bytes: text.into(), p: 1.0 }, []);
        }
    }

    pub fn drop_partial(&mut self) {
        self.partial = None;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tokens_that_split_a_character_become_one() {
        let mut transcript = Transcript::default();
        for bytes in [&b"a"[..], b" \xe4\xb8", b"\xad", b"\xff"] {
            transcript.push(Piece { bytes: bytes.into(), p: 0.5 }, []);
        }
        let tokens: Vec<_> = transcript.tokens.iter().map(|token| (token.text.as_str(), token.p)).collect();
        assert_eq!(tokens, [("a", 0.5), (" 中", 0.25), ("\u{fffd}", 0.5)]);
    }
}
