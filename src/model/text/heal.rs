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
    pub fn is_paid(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether a token writes all that is owed, or leaves only white space, which a word may take with it.
    pub fn admits(&self, bytes: &[u8]) -> bool {
        let leaves_space = |rest: &[u8]| !bytes.is_empty() && rest.iter().all(u8::is_ascii_whitespace);
        bytes.starts_with(&self.0) || self.0.strip_prefix(bytes).is_some_and(leaves_space)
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
