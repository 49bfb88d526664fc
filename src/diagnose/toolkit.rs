//! What a folder of `languages` uses to answer the diagnosis.

pub use super::complaint::{Complaint, Shape, pattern};
pub use super::environment::{Blame, is_plain};
pub use super::imports::exports::{after_last, import_and_list, listed};
pub use super::imports::item::{Import, ImportKind, ImportSpec};
pub use super::imports::paths::{declared, ends_with, find_manifest, joined, module_stem, route};
pub use super::imports::statement::{imports, join};
pub use super::library::{homes, is_standard};
pub use super::misuse::start_of_chain;
pub use super::packages::{needed_by_the_build, not_installed, package_in};
pub use super::remedy::{Proof, Remedy};
pub use super::rules::Rules;
pub use super::rules::errors::{Case, Errors, Messages, Package};
pub use super::rules::functions::{Declared, Functions, Home, Signature, Types};
pub use super::rules::imports::Imports;
pub use super::sources::{Sources, Splice, folder_of, name_of, stem_of};
