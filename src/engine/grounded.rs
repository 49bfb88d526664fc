//! The tests of a tree that has its groundwork made.

use crate::code::Patch;
use crate::session::Snapshot;
use crate::world::{Abilities, Observation, Probe, Ran, Tester};

pub struct Grounded<'a> {
    pub tester: &'a mut dyn Tester,
    pub groundwork: &'a Patch,
    /// No person wrote the groundwork, so without consent every run that has it is isolated.
    pub allows_outside: bool,
}

impl Tester for Grounded<'_> {
    fn abilities(&self) -> &Abilities {
        self.tester.abilities()
    }

    fn run(&mut self, snapshot: &Snapshot, patch: &Patch, probe: &Probe) -> Ran<Observation> {
        match snapshot {
            Snapshot::Tree(_) => {
                let outside = probe.outside && (self.allows_outside || self.groundwork.changes.is_empty());
                self.tester.run(snapshot, &self.groundwork.then(patch), &Probe { outside, ..probe.clone() })
            }
            Snapshot::Commit(_) => self.tester.run(snapshot, patch, probe),
        }
    }
}
