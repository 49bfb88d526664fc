//! Source code as plain data: syntax trees, functions and splicing.

mod calls;
mod conditions;
mod constant;
mod context;
mod docs;
mod file;
mod file_diff;
mod function;
mod idioms;
mod idle;
mod language;
mod lookup;
mod meaning;
mod mutations;
mod names;
mod nearby;
mod parts;
mod patch;
mod pins;
mod region;
mod schema;
mod source;
mod syntax;
#[cfg(test)]
mod tests;
mod text;

/// For code that walks syntax trees itself.
pub mod tree {
    pub use super::language::{children, code_children, text_of, walk};
}

pub use calls::Call;
pub use conditions::{Condition, Spot, rest_of_block};
pub use docs::Docs;
pub use file::File;
pub use file_diff::FileDiff;
pub use function::Function;
pub use idioms::Idioms;
pub use language::{Ecosystem, Language, Role, is_stub};
pub use lookup::List;
pub use mutations::{Mutation, Surroundings};
pub use names::{Class, Definition, Lexeme, Sort};
pub use nearby::{Nearby, own_member};
pub use parts::{Difference, differences, taken_back};
pub use patch::{Change, Edit, Patch, WholeFile, line_after};
pub use pins::Pin;
pub use region::Region;
pub use schema::switch::Switch;
pub use schema::{SWITCH, Schema, Variant};
pub use source::{Source, decode};
pub use syntax::Syntax;
pub use text::{
    cut_middle, differing, edit_size, identifiers, in_word, indent_of, line_around, line_start, name_words,
    says_the_same, shared_start, words,
};
