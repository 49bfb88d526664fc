//! Source code as plain data: syntax trees, functions and splicing. A language is one file here.

mod file;
mod language;
mod python;
mod rust;
mod source;
#[cfg(test)]
mod tests;
mod text;

pub use file::{Edit, File, Function};
pub use language::{Language, Syntax};
pub use source::Source;
pub use text::{cut_middle, edit_size, identifiers, indent_of, line_around, shared_start, words};
