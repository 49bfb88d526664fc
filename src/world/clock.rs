//! The time, as the loop knows it.

use std::time::Instant;

pub trait Clock: Send + Sync {
    /// Seconds since any fixed moment. They never decrease.
    fn now(&self) -> f64;
}

impl Clock for Instant {
    fn now(&self) -> f64 {
        self.elapsed().as_secs_f64()
    }
}
