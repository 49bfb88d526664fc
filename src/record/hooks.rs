//! What a language must offer for its functions to be asked questions while their tests run.

use crate::code::{Condition, Region, Spot};
use crate::world::{Probe, TestRun};

/// The runtimes stop well before this.
const EXTRA_SECONDS: f64 = 6.0;

/// A function's text with calls of a runtime, and the names and texts of the files that the runtime needs.
pub struct Hooked {
    pub text: String,
    pub files: Vec<(String, String)>,
}

impl Hooked {
    pub fn new(text: String, files: &[(&str, &str)]) -> Self {
        Hooked { text, files: files.iter().map(|&(name, text)| (name.into(), text.into())).collect() }
    }

    pub fn probe(&self, tests: &[&TestRun]) -> Probe {
        Probe {
            only: Some(tests.iter().map(|test| test.id.clone()).collect()),
            recording: Some(self.files.clone()),
            timeout: EXTRA_SECONDS + 4.0 * tests.iter().filter_map(|test| test.seconds).sum::<f64>(),
            ..Probe::default()
        }
    }
}

pub trait Hooks: Sync {
    /// Each call is made again with other arguments. `wire::read_samples` reads the log.
    fn replaying(&self, function: &Region) -> Option<Hooked>;

    /// Each call is made again with each of the `versions`. `wire::read_sifted` reads the log.
    fn sifting(&self, function: &Region, versions: &str) -> Option<Hooked>;

    /// The conditions are evaluated at each spot. `record::visits` reads the log.
    fn watching(&self, function: &str, spots: &[Spot], conditions: &[Condition]) -> Hooked;
}
