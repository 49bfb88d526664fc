//! The user's project. Only `journal` writes its files.

pub mod diff;
mod dotenv;
#[cfg(all(test, target_os = "linux"))]
mod faults;
mod history;
mod journal;
mod merge;
mod patch;
mod project;
mod reading;
mod stamp;
#[cfg(test)]
mod tests;
mod tree;
mod version;

pub use self::journal::{Journal, Recovery};
pub use self::project::{LARGEST_SOURCE, Project};
pub use self::stamp::{Stamp, permissions};
pub use self::tree::{Look, Tree};
