//! How the search is fitted to the model's speed.

use super::Pace;
use crate::weights::pace::{USUAL_READING, USUAL_WRITING};

/// Factors on what is usual. They go in steps, so that the noise in a measurement seldom changes a prompt.
#[derive(Clone, Copy)]
pub struct Fit {
    pub reading: f32,
    pub writing: f32,
}

impl Fit {
    pub const USUAL: Fit = Fit { reading: 1.0, writing: 1.0 };

    pub fn of(pace: Pace) -> Self {
        let factor = |rate: f32, (slow, fast): (f32, f32)| match () {
            () if rate < slow => 0.5,
            () if rate > fast => 2.0,
            () => 1.0,
        };
        Fit { reading: factor(pace.reading, USUAL_READING), writing: factor(pace.writing, USUAL_WRITING) }
    }

    /// The size of a part of a prompt that usually has this one.
    pub fn room(self, usual: usize) -> usize {
        (usual as f32 * self.reading) as usize
    }
}
