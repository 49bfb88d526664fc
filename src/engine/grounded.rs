//! The tests of a tree that has its groundwork made.

use crate::code::Patch;
use crate::session::Snapshot;
use crate::world::{Abilities, Observation, Probe, Ran, Tester};

pub struct Grounded<'a> {
    pub tester: &'a mut dyn Tester,
    pub groundwork: &'a Patch,
}

impl Tester for Grounded<'_> {
    fn abilities(&self) -> &Abilities {
        self.tester.abilities()
    }

    fn run(&mut self, snapshot: &Snapshot, patch: &Patch, probe: &Probe) -> Ran<Observation> {
        match snapshot {
            Snapshot::Tree(_) => self.tester.run(snapshot, &self.groundwork.then(patch), probe),
            Snapshot::Commit(_) => self.tester.run(snapshot, patch, probe),
        }
    }
}
