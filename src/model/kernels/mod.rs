//! CPU kernels for the operations where candle's own are the limit.
//!
//! Vector instructions are chosen at run time. Work is spread with rayon rather than with
//! spinning threads, because test processes compete for the same cores.

pub mod attention;
mod lanes;
pub mod matmul;
pub mod pointwise;

use candle_core::{Result, Storage, Tensor, bail};

/// Lends out the numbers of an f32 CPU tensor without copying them.
pub fn with_floats<T>(tensor: &Tensor, work: impl FnOnce(&[f32]) -> T) -> Result<T> {
    let tensor = tensor.contiguous()?;
    let (storage, layout) = tensor.storage_and_layout();
    match (&*storage, layout.contiguous_offsets()) {
        (Storage::Cpu(cpu), Some((start, end))) => Ok(work(&cpu.as_slice::<f32>()?[start..end])),
        _ => bail!("a CPU kernel was given a tensor from another device"),
    }
}

#[cfg(test)]
pub fn noise(seed: u64, count: usize) -> Vec<f32> {
    (0..count).map(|i| crate::seed::uniform(seed, i as u64) * 2.0 - 1.0).collect()
}
