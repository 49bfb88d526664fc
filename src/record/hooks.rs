//! What a language must offer for its functions to be asked questions while their tests run.

use crate::code::{Condition, Region, Spot};
use crate::session::Failure;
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

/// What a failing test spells out that the code should do.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Demand {
    /// The class of an error that it waits for.
    pub error: Option<String>,
    /// Plain words that the error must have.
    pub words: Option<String>,
    /// An empty or neutral value that it compares with.
    pub value: Option<String>,
}

pub trait Hooks: Sync {
    /// By the line at which the test stopped.
    fn demand(&self, failure: &Failure) -> Option<Demand>;

    /// Statements that would meet it, for a case in which the variable `about` is at fault.
    fn exits(&self, demand: &Demand, about: &str) -> Vec<String>;

    /// Each call is made again with other arguments. `wire::read_samples` reads the log.
    fn replaying(&self, function: &Region) -> Option<Hooked>;

    /// Each call is made again with each of the `versions`. `wire::read_sifted` reads the log.
    fn sifting(&self, function: &Region, versions: &str) -> Option<Hooked>;

    /// The conditions are evaluated at each spot. `record::visits` reads the log.
    fn watching(&self, function: &str, spots: &[Spot], conditions: &[Condition]) -> Hooked;
}
