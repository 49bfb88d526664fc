//! A token's numbers, rounded to bytes.

use super::super::lanes::{Kernel, Lanes};

/// Up to 256 numbers of one token, as bytes with a scale for every 32.
#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub struct Span {
    /// Four to a step.
    pub quants: [[i8; 4]; 64],
    pub scales: [f32; 8],
    /// The sums of every 32 and of every 16 numbers, which the weights' offsets multiply.
    pub sums: [f32; 8],
    pub half_sums: [f32; 16],
}

pub struct Quantize<'a> {
    pub numbers: &'a [f32],
    /// All its scales are to be equal, and its first sum that of all.
    pub merges: bool,
}

impl Kernel for Quantize<'_> {
    type Output = Span;

    #[inline(always)]
    fn run<V: Lanes>(self) -> Span {
        let mut span = Span { quants: [[0; 4]; 64], scales: [0.0; 8], sums: [0.0; 8], half_sums: [0.0; 16] };
        let quants = span.quants.as_flattened_mut().as_chunks_mut::<16>().0;
        // Without its sign, a float orders as its bits do.
        let largest = |xs: &[f32]| f32::from_bits(xs.iter().fold(0, |max, x| max.max(x.to_bits() & !(1 << 31))));
        let shared = self.numbers.first_chunk::<256>().filter(|_| self.merges).map(|all| largest(all));
        for (block, xs) in self.numbers.as_chunks::<16>().0.as_chunks::<2>().0.iter().enumerate().take(8) {
            let scale = shared.unwrap_or_else(|| largest(xs.as_flattened())).max(1e-30) / 127.0;
            for half in 0..2 {
                let bytes = V::load(&xs[half]).mul(V::splat(scale.recip())).bytes();
                quants[2 * block + half] = bytes;
                span.half_sums[2 * block + half] = f32::from(bytes.iter().map(|&x| i16::from(x)).sum::<i16>()) * scale;
            }
            span.scales[block] = scale;
            span.sums[block] = span.half_sums[2 * block] + span.half_sums[2 * block + 1];
        }
        if self.merges {
            span.sums[0] = span.sums.iter().sum();
        }
        span
    }
}
