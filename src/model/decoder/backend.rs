//! Where the decoder runs, and how it is stopped.

use std::sync::atomic::{AtomicBool, Ordering};

use candle_core::Device;

use crate::world::{ModelError, Reply};

/// Where the decoder runs.
#[derive(Clone)]
pub struct Backend {
    pub device: Device,
    /// Use our CPU kernels where they apply. Off, everything goes through candle's operations,
    /// as it does on a GPU.
    pub kernels: bool,
    pub threads: usize,
}

impl Backend {
    pub fn new(device: Device, threads: usize) -> Self {
        Backend { kernels: device.is_cpu(), device, threads }
    }
}

pub fn check(interrupt: &AtomicBool) -> Reply<()> {
    if interrupt.load(Ordering::Relaxed) { Err(ModelError::Interrupted) } else { Ok(()) }
}
