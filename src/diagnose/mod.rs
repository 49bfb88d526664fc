//! Says what kind of failure it is, and settles the kinds that need no search.
//!
//! `mend` works from the errors of a run. `investigate` asks the tests about the history and the data.

mod complaint;
mod culprit;
mod damage;
mod data;
mod environment;
mod general;
mod hunks;
mod imports;
mod inquiry;
mod investigate;
mod library;
mod mend;
mod messages;
mod misuse;
mod moves;
mod order;
mod outdated;
mod packages;
mod parameters;
mod patterns;
mod remedy;
mod rename;
mod rules;
mod signature;
mod sources;
mod stub;
mod syntax;
pub mod toolkit;

pub use self::general::{general, of_data, several};
pub use self::imports::forgotten_imports;
pub use self::inquiry::{Findings, Guess, Inquiry};
pub use self::investigate::investigate;
pub use self::mend::{Mended, Mender};
#[cfg(any(test, fuzzing))]
pub use self::messages::shape_of;
pub use self::packages::of_build_tool;
