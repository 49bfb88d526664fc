//! From a failure to the functions that may be at fault.

mod calls;
mod choose;
mod evidence;
mod place;
mod source;
#[cfg(test)]
mod tests;

pub use choose::choose;
pub use evidence::{Evidence, Past};
pub use place::Place;
pub use source::find_test;
