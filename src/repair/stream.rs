//! What the search expects of a method.

use super::brief::Brief;
use crate::context::{Context, Step};
use crate::world::Reply;

/// One method at work on one site. A step that is interrupted can be taken again.
pub trait Stream {
    fn step(&mut self, cx: &mut Context, brief: &Brief) -> Reply<Step>;

    /// The prior of the best that it has left to propose, where it knows.
    fn best_left(&self) -> Option<f32> {
        None
    }
}
