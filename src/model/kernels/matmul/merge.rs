//! For many tokens at once: rounds a panel to eight bits under one scale, so that all its columns add up in integers.
//!
//! That saves three operations in eleven for each token, and adds about a hundredth to the variance of a four-bit
//! weight's error. The tokens then have one scale for 256 numbers too, as they do in llama.cpp.
#![allow(unsafe_op_in_unsafe_fn)]

use super::unpack::{Format, Panel};
use super::vector::Vector;

/// Fewer tokens than this do not pay for the rounding.
pub const FEWEST_TOKENS: usize = 24;
const MOST_LANES: usize = 16;
/// Added to a float of modest size, it leaves the nearest integer in the low bits.
const ROUNDER: f32 = 12_582_912.0;

#[inline(always)]
unsafe fn lanes<V: Vector>(floats: &V::Floats) -> &[f32] {
    std::slice::from_raw_parts((&raw const *floats).cast(), V::LANES)
}

#[inline(always)]
unsafe fn vector<T, V>(lanes: [T; MOST_LANES]) -> V {
    lanes.as_ptr().cast::<V>().read_unaligned()
}

/// Afterwards the first scale and the first offset hold for every group.
#[inline(always)]
pub unsafe fn merge<V: Vector, F: Format>(panel: &mut Panel<V>) {
    let (mut low, mut high) = ([f32::MAX; MOST_LANES], [f32::MIN; MOST_LANES]);
    let [least, most] = [|a: f32, b: f32| if a < b { a } else { b }, |a: f32, b: f32| if a > b { a } else { b }];
    for group in 0..64 / F::STEPS {
        let (scales, offsets) = (lanes::<V>(&panel.scales[group]), lanes::<V>(&panel.offsets[group]));
        for lane in 0..V::LANES {
            let end = scales[lane].mul_add(F::LARGEST, offsets[lane]);
            low[lane] = least(low[lane], least(offsets[lane], end));
            high[lane] = most(high[lane], most(offsets[lane], end));
        }
    }
    let steps: [f32; MOST_LANES] = std::array::from_fn(|lane| most(high[lane] - low[lane], 1e-30) / 255.0);
    let gains = steps.map(|step| 256.0 / step);
    let integer = |x: f32| (x + ROUNDER).to_bits().wrapping_sub(ROUNDER.to_bits());
    let even = V::splat(0x00ff_00ff);
    for group in 0..64 / F::STEPS {
        // In 256ths of a step, two quants at a time.
        let (mut factors, mut terms) = ([0; MOST_LANES], [0; MOST_LANES]);
        let (scales, offsets) = (lanes::<V>(&panel.scales[group]), lanes::<V>(&panel.offsets[group]));
        for lane in 0..V::LANES {
            factors[lane] = integer(scales[lane] * gains[lane]);
            terms[lane] = integer((offsets[lane] - low[lane]).mul_add(gains[lane], 128.0)).wrapping_mul(0x0001_0001);
        }
        let (factor, term): (V, V) = (vector(factors), vector(terms));
        for quants in &mut panel.quants[group * F::STEPS..][..F::STEPS] {
            let evens = quants.and(even).times(factor).add(term);
            let odds = quants.right(8).and(even).times(factor).add(term);
            *quants = evens.right(8).and(even).or(odds.and(even.left(8)));
        }
    }
    (panel.scales[0], panel.offsets[0]) = (vector(steps), vector(low));
}
