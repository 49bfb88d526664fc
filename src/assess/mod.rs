//! Is a patch worth a test, what do the tests say of it, and is its pass to be trusted?

mod judge;
mod tally;
mod vet;
mod warnings;

pub use judge::{Judge, Trial};
pub use tally::tally_whole;
pub use vet::{Unfit, vet};
pub use warnings::of_patch as warnings;
