//! How much memory there is, and how much of it the token cache may take.

use anyhow::Result;
use candle_core::Device;
use indicatif::DecimalBytes;

use super::kernels::attention::BLOCK;
use super::load::Shape;
use crate::error::refuse;

/// The cache grows to this if memory allows, or to the size of the weights: a larger model has longer conversations.
const BUDGET: u64 = 1500 << 20;
/// Fewer tokens than this would not hold a prompt and its branches.
const FEWEST: u64 = 2048;
const MOST: u64 = 32768;

/// Free bytes where `device` keeps its weights.
pub fn available(device: &Device) -> u64 {
    #[cfg(feature = "cuda")]
    if device.is_cuda() {
        return candle_core::cuda::cudarc::driver::result::mem_get_info().map_or(0, |(free, _)| free as u64);
    }
    // A system that will not say is given the benefit of the doubt.
    let Ok(mut system) = sysinfo::System::new() else { return u64::MAX };
    system.refresh_memory();
    // macOS compresses and pages out on demand, so it reports far less than can be had.
    let free = if cfg!(target_os = "macos") || device.is_metal() {
        system.total_memory() * 2 / 3
    } else {
        system.available_memory()
    };
    // A container's page cache counts as used but is given back, so its limit is what binds.
    system.cgroup_limits().map_or(free, |limits| free.min(limits.total_memory.saturating_sub(limits.rss)))
}

pub fn cache_slots(weights: u64, shape: &Shape, available: u64) -> Result<usize> {
    let per_token = shape.bytes_per_token();
    let needed = weights.saturating_add(FEWEST * per_token);
    if needed > available {
        let cause =
            format!("the model needs {} of memory, and {} is free", DecimalBytes(needed), DecimalBytes(available));
        return Err(refuse(cause, "close other programs, or choose a smaller model from `aprt models list`"));
    }
    Ok((BUDGET.max(weights).min((available - weights) / 2) / per_token).clamp(FEWEST, MOST) as usize)
}

/// Metal rounds each buffer up to a power of two, so the slots are those that fill the next smaller.
pub fn within_a_power_of_two(slots: usize, shape: &Shape) -> usize {
    let each = (shape.kv_heads * shape.head_dim).max(1);
    let fitting = (1 << (slots * each).ilog2()) / each;
    (fitting / BLOCK * BLOCK).max(FEWEST as usize)
}
