//! What the search expects of a method.

use super::brief::Brief;
use crate::context::{Context, Step};
use crate::world::Reply;

/// One method at work on one site. A step that is interrupted can be taken again.
pub trait Generator {
    fn step(&mut self, cx: &mut Context, brief: &Brief) -> Reply<Step>;

    /// Asks for the test runs that its first step will need, while the model reads the code.
    fn prepare(&mut self, _: &Context, _: &Brief) {}

    /// The weight of the best edit that is worth a test without the model's opinion, once those runs have ended.
    fn best_offer(&mut self, _: &Context, _: &Brief) -> Option<f32> {
        None
    }

    /// Proposes that edit.
    fn offer(&mut self, _: &Context, _: &Brief) {}

    /// The prior of the best that it has left to propose, where it knows.
    fn best_left(&self) -> Option<f32> {
        None
    }
}
