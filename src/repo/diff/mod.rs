//! Git's diff format, written and read.

mod hunks;
mod read;
mod write;

#[cfg(any(test, fuzzing))]
pub use self::read::read;
pub use self::read::{Diff, LARGEST, read_given, read_text};
pub use self::write::write;
