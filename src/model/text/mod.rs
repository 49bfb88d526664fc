//! Between text and token ids.

mod heal;
mod pieces;
mod template;
#[cfg(test)]
pub mod tests;
mod tokenizer;
mod vocabulary;

pub use heal::Owed;
pub use pieces::{Piece, Transcript};
pub use template::{Part, Template, parts_around};
pub use tokenizer::Tokenizer;
pub use vocabulary::word_patterns;
