//! Is a patch worth a test, what do the tests say of it, and is its pass to be trusted?

mod bypass;
mod challenge;
mod comparison;
mod conduct;
mod confirm;
mod effect;
mod exam;
mod judge;
mod narrow;
mod new_test;
mod observe;
mod refusals;
mod refute;
mod renamed;
pub mod review;
mod screen;
mod surplus;
mod tally;
#[cfg(test)]
mod tests;
mod trial;
mod trim;
mod vet;
mod warnings;
mod weigh;

pub use challenge::{Challenged, challenge};
pub use conduct::conduct;
pub use effect::{effect, evasions, some_of};
pub use exam::{Changed, Exam, Recorder, Subject};
pub use judge::Judge;
pub use new_test::new_test;
pub use observe::{Observed, observe};
pub use refute::{at_sight, lint};
pub use renamed::renamed;
pub use screen::{Batch, Screened, Screening};
pub use surplus::{surplus, unrun};
pub use tally::tally_whole;
pub use trial::{Reach, Trial};
pub use trim::trim;
pub use vet::{Unfit, vet};
pub use warnings::of_patch as warnings;
pub use weigh::{ExamResults, Pass, RankedPasses, conclude};
