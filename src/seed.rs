//! Random numbers that depend on a seed and a position alone, so that a run can be repeated
//! however its work is batched or interrupted.

/// The `index`-th output of SplitMix64.
pub fn derive(seed: u64, index: u64) -> u64 {
    let mut z = seed.wrapping_add(index.wrapping_add(1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// In [0, 1).
pub fn uniform(seed: u64, index: u64) -> f32 {
    (derive(seed, index) >> 40) as f32 / (1 << 24) as f32
}
