//! The matrix kernel's instructions on 64-bit ARM: NEON's dot product, and its matrix product (i8mm).
//!
//! Both are written in assembly, since their intrinsics are not stable.
#![allow(unsafe_op_in_unsafe_fn)]

use std::arch::aarch64::*;
use std::arch::{asm, is_aarch64_feature_detected};
use std::hint::black_box;

use super::super::lanes::neon::widen;
use super::Kernel;
use super::instructions::{Instructions, Task};
use super::span::Span;
use super::unpack::{Format, Panel};
use super::vector::{Bytes, Rows, Vector, methods, unroll};

pub(super) const ALL: [Kernel; 2] = [Kernel::of::<I8mm>(), Kernel::of::<DotProduct>()];

#[inline(always)]
unsafe fn load<T>(from: *const T) -> int32x4_t {
    from.cast::<int32x4_t>().read_unaligned()
}

/// The low halves of both, and their high halves.
#[inline(always)]
unsafe fn pair_up(a: int32x4_t, b: int32x4_t) -> [int32x4_t; 2] {
    [vcombine_s32(vget_low_s32(a), vget_low_s32(b)), vcombine_s32(vget_high_s32(a), vget_high_s32(b))]
}

impl Vector for int32x4_t {
    const LANES: usize = 4;
    type Floats = float32x4_t;

    methods! {
        fn read(rows: Rows, at: usize) -> [Self; 4] = {
            let [r0, r1, r2, r3] = [0, 1, 2, 3].map(|row| load(rows.at(row, at)));
            let [a, b] = pair_up(vzip1q_s32(r0, r1), vzip1q_s32(r2, r3));
            let [c, d] = pair_up(vzip2q_s32(r0, r1), vzip2q_s32(r2, r3));
            [a, b, c, d]
        };
        fn splat(x: i32) -> Self = vdupq_n_s32(x);
        fn add(self, other: Self) -> Self = vaddq_s32(self, other);
        fn and(self, other: Self) -> Self = vandq_s32(self, other);
        fn or(self, other: Self) -> Self = vorrq_s32(self, other);
        fn xor(self, other: Self) -> Self = veorq_s32(self, other);
        fn times(self, other: Self) -> Self = vmulq_s32(self, other);
        fn left(self, bits: usize) -> Self = vshlq_s32(self, vdupq_n_s32(bits as i32));
        fn right(self, bits: usize) -> Self = vshlq_s32(self, vdupq_n_s32(-(bits as i32)));
        fn floats(self) -> float32x4_t = vcvtq_f32_s32(self);
        fn halves(self) -> float32x4_t = widen(vreinterpret_u16_s16(vmovn_s32(self)));
        fn float(x: f32) -> float32x4_t = vdupq_n_f32(x);
        fn mul(a: float32x4_t, b: float32x4_t) -> float32x4_t = vmulq_f32(a, b);
        fn fma(a: float32x4_t, b: float32x4_t, c: float32x4_t) -> float32x4_t = vfmaq_f32(c, a, b);
        fn prefetch(at: *const u8) = asm!("prfm pldl1keep, [{}]", in(reg) at, options(readonly, nostack, preserves_flags));
    }
}

/// Adds to each lane the products of its four bytes of `w` with those of one lane of `x`.
#[inline]
#[target_feature(enable = "dotprod")]
unsafe fn sdot<const LANE: usize>(mut sum: int32x4_t, w: int32x4_t, x: int32x4_t) -> int32x4_t {
    asm!(
        "sdot {:v}.4s, {:v}.16b, {:v}.4b[{}]", inout(vreg) sum, in(vreg) w, in(vreg) x, const LANE,
        options(pure, nomem, nostack, preserves_flags)
    );
    sum
}

/// Adds the products of two tokens with two rows, each of eight bytes. The sums are [token][row].
#[inline]
#[target_feature(enable = "i8mm")]
unsafe fn smmla(mut sums: int32x4_t, w: int32x4_t, x: int32x4_t) -> int32x4_t {
    asm!(
        "smmla {:v}.4s, {:v}.16b, {:v}.16b", inout(vreg) sums, in(vreg) x, in(vreg) w,
        options(pure, nomem, nostack, preserves_flags)
    );
    sums
}

macro_rules! entry_points {
    ($features:literal, $instruction:expr, products: $products:literal) => {
        #[target_feature(enable = $features)]
        unsafe fn run<F: Format>(task: &Task) {
            super::run::<Self, F>(task)
        }

        #[target_feature(enable = $features)]
        unsafe fn spin(rounds: usize) -> usize {
            let mut sums = black_box([vdupq_n_s32(0); 16]);
            let x = black_box(sums[0]);
            for _ in 0..rounds {
                for sum in &mut sums {
                    *sum = $instruction(*sum, x, x);
                }
            }
            rounds * black_box(sums).len() * $products
        }
    };
}

struct DotProduct;

impl Instructions for DotProduct {
    const NAME: &str = "NEON dot product";
    const BYTES: Bytes = Bytes::Signed;
    const TOKENS: usize = 6;
    type Vector = int32x4_t;

    fn is_present() -> bool {
        is_aarch64_feature_detected!("dotprod")
    }

    #[inline(always)]
    unsafe fn dots<F: Format, const T: usize>(
        panels: &[Panel<int32x4_t>; 2],
        group: usize,
        spans: &[Span; T],
    ) -> [[int32x4_t; 2]; T] {
        let mut sums = [[vdupq_n_s32(0); 2]; T];
        unroll!(i < F::STEPS / 4 => {
            let step = group * F::STEPS + 4 * i;
            for t in 0..T {
                let x = load(spans[t].quants[step..step + 4].as_ptr());
                for half in 0..2 {
                    let w = &panels[half].quants[step..step + 4];
                    sums[t][half] = sdot::<3>(sdot::<2>(sdot::<1>(sdot::<0>(sums[t][half], w[0], x), w[1], x), w[2], x), w[3], x);
                }
            }
        });
        sums
    }

    entry_points!("dotprod", sdot::<0>, products: 16);
}

struct I8mm;

impl Instructions for I8mm {
    const NAME: &str = "NEON i8mm";
    const BYTES: Bytes = Bytes::Signed;
    const TOKENS: usize = 6;
    type Vector = int32x4_t;

    fn is_present() -> bool {
        DotProduct::is_present() && is_aarch64_feature_detected!("i8mm")
    }

    /// Tokens go in pairs, and an odd one by the dot product.
    #[inline(always)]
    unsafe fn dots<F: Format, const T: usize>(
        panels: &[Panel<int32x4_t>; 2],
        group: usize,
        spans: &[Span; T],
    ) -> [[int32x4_t; 2]; T] {
        // For tokens t and t + 1, sums[t] has a panel's first two rows and sums[t + 1] its others.
        let mut sums = [[vdupq_n_s32(0); 2]; T];
        unroll!(i < F::STEPS / 4 => {
            let step = group * F::STEPS + 4 * i;
            unroll!(pair < T / 2 => {
                let t = 2 * pair;
                let xs = pair_up(load(spans[t].quants[step..step + 4].as_ptr()), load(spans[t + 1].quants[step..step + 4].as_ptr()));
                for half in 0..2 {
                    for (w, x) in panels[half].quants[step..step + 4].chunks_exact(2).zip(xs) {
                        sums[t][half] = smmla(sums[t][half], vzip1q_s32(w[0], w[1]), x);
                        sums[t + 1][half] = smmla(sums[t + 1][half], vzip2q_s32(w[0], w[1]), x);
                    }
                }
            });
        });
        for [first, second] in sums.as_chunks_mut().0 {
            for half in 0..2 {
                [first[half], second[half]] = pair_up(first[half], second[half]);
            }
        }
        if T % 2 == 1 {
            [sums[T - 1]] = DotProduct::dots::<F, 1>(panels, group, std::array::from_ref(&spans[T - 1]));
        }
        sums
    }

    entry_points!("dotprod,i8mm", smmla, products: 32);
}
