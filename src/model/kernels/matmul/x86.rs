//! The matrix kernel's instructions on x86-64: AVX2, AVX-VNNI, and AVX-512 with VNNI.
#![allow(unsafe_op_in_unsafe_fn)]

use std::arch::asm;
use std::arch::x86_64::*;
use std::hint::black_box;

use super::super::lanes::has_avx2;
use super::Kernel;
use super::instructions::{Instructions, Task};
use super::span::Span;
use super::unpack::{Format, Panel};
use super::vector::{Bytes, Rows, Vector, methods, unroll};

pub(super) const ALL: [Kernel; 3] = [Kernel::of::<Avx512Vnni>(), Kernel::of::<AvxVnni>(), Kernel::of::<Avx2>()];

/// Four rows of four lanes to four columns, within each 128 bits.
macro_rules! transpose {
    ($rows:expr, $low32:ident, $high32:ident, $low64:ident, $high64:ident) => {{
        let [r0, r1, r2, r3] = $rows;
        let a = $low32(r0, r1);
        let b = $low32(r2, r3);
        let c = $high32(r0, r1);
        let d = $high32(r2, r3);
        [$low64(a, b), $high64(a, b), $low64(c, d), $high64(c, d)]
    }};
}

#[inline(always)]
unsafe fn two_rows(rows: Rows, row: usize, at: usize) -> __m256i {
    _mm256_loadu2_m128i(rows.at(row + 4, at).cast(), rows.at(row, at).cast())
}

#[inline(always)]
unsafe fn four_rows(rows: Rows, row: usize, at: usize) -> __m512i {
    let x = _mm512_castsi256_si512(two_rows(rows, row, at));
    let x = _mm512_inserti32x4::<2>(x, _mm_loadu_si128(rows.at(row + 8, at).cast()));
    _mm512_inserti32x4::<3>(x, _mm_loadu_si128(rows.at(row + 12, at).cast()))
}

impl Vector for __m256i {
    const LANES: usize = 8;
    type Floats = __m256;

    methods! {
        fn read(rows: Rows, at: usize) -> [Self; 4] = transpose!(
            [two_rows(rows, 0, at), two_rows(rows, 1, at), two_rows(rows, 2, at), two_rows(rows, 3, at)],
            _mm256_unpacklo_epi32, _mm256_unpackhi_epi32, _mm256_unpacklo_epi64, _mm256_unpackhi_epi64
        );
        fn splat(x: i32) -> Self = _mm256_set1_epi32(x);
        fn add(self, other: Self) -> Self = _mm256_add_epi32(self, other);
        fn and(self, other: Self) -> Self = _mm256_and_si256(self, other);
        fn or(self, other: Self) -> Self = _mm256_or_si256(self, other);
        fn xor(self, other: Self) -> Self = _mm256_xor_si256(self, other);
        fn times(self, other: Self) -> Self = _mm256_mullo_epi32(self, other);
        fn left(self, bits: usize) -> Self = _mm256_sll_epi32(self, _mm_cvtsi32_si128(bits as i32));
        fn right(self, bits: usize) -> Self = _mm256_sra_epi32(self, _mm_cvtsi32_si128(bits as i32));
        fn floats(self) -> __m256 = _mm256_cvtepi32_ps(self);
        fn halves(self) -> __m256 =
            _mm256_cvtph_ps(_mm_packus_epi32(_mm256_castsi256_si128(self), _mm256_extracti128_si256::<1>(self)));
        fn float(x: f32) -> __m256 = _mm256_set1_ps(x);
        fn mul(a: __m256, b: __m256) -> __m256 = _mm256_mul_ps(a, b);
        fn fma(a: __m256, b: __m256, c: __m256) -> __m256 = _mm256_fmadd_ps(a, b, c);
        fn prefetch(at: *const u8) = _mm_prefetch::<_MM_HINT_T0>(at.cast());
    }
}

impl Vector for __m512i {
    const LANES: usize = 16;
    type Floats = __m512;

    methods! {
        fn read(rows: Rows, at: usize) -> [Self; 4] = transpose!(
            [four_rows(rows, 0, at), four_rows(rows, 1, at), four_rows(rows, 2, at), four_rows(rows, 3, at)],
            _mm512_unpacklo_epi32, _mm512_unpackhi_epi32, _mm512_unpacklo_epi64, _mm512_unpackhi_epi64
        );
        fn splat(x: i32) -> Self = _mm512_set1_epi32(x);
        fn add(self, other: Self) -> Self = _mm512_add_epi32(self, other);
        fn and(self, other: Self) -> Self = _mm512_and_si512(self, other);
        fn or(self, other: Self) -> Self = _mm512_or_si512(self, other);
        fn xor(self, other: Self) -> Self = _mm512_xor_si512(self, other);
        fn times(self, other: Self) -> Self = _mm512_mullo_epi32(self, other);
        fn left(self, bits: usize) -> Self = _mm512_sll_epi32(self, _mm_cvtsi32_si128(bits as i32));
        fn right(self, bits: usize) -> Self = _mm512_sra_epi32(self, _mm_cvtsi32_si128(bits as i32));
        fn floats(self) -> __m512 = _mm512_cvtepi32_ps(self);
        fn halves(self) -> __m512 = _mm512_cvtph_ps(_mm512_cvtepi32_epi16(self));
        fn float(x: f32) -> __m512 = _mm512_set1_ps(x);
        fn mul(a: __m512, b: __m512) -> __m512 = _mm512_mul_ps(a, b);
        fn fma(a: __m512, b: __m512, c: __m512) -> __m512 = _mm512_fmadd_ps(a, b, c);
        fn prefetch(at: *const u8) = _mm_prefetch::<_MM_HINT_T0>(at.cast());
    }
}

/// `dot` adds the products of four bytes to each lane. After `run` steps, `widen` adds those sums
/// to the totals.
macro_rules! instructions {
    (
        $type:ident, $name:literal, $features:literal, $present:expr, $vector:ty, $bytes:ident, tokens: $tokens:literal,
        dot: |$sum:ident, $w:ident, $x:ident| $dot:expr, run: $run:expr, widen: |$total:ident| $widen:expr
    ) => {
        struct $type;

        impl Instructions for $type {
            const NAME: &str = $name;
            const BYTES: Bytes = Bytes::$bytes;
            const TOKENS: usize = $tokens;
            type Vector = $vector;

            fn is_present() -> bool {
                has_avx2() && $present
            }

            #[inline(always)]
            unsafe fn dots<F: Format, const T: usize>(
                panels: &[Panel<$vector>; 2],
                group: usize,
                spans: &[Span; T],
            ) -> [[$vector; 2]; T] {
                let mut totals = [[<$vector>::splat(0); 2]; T];
                let mut sums = totals;
                unroll!(i < F::STEPS => {
                    let step = group * F::STEPS + i;
                    for t in 0..T {
                        let $x = <$vector>::splat(spans[t].quants[step].as_ptr().cast::<i32>().read());
                        for half in 0..2 {
                            let $sum = sums[t][half];
                            let $w = panels[half].quants[step];
                            let $sum = $dot;
                            let $total = totals[t][half];
                            sums[t][half] = $sum;
                            if (i + 1).is_multiple_of($run) {
                                (totals[t][half], sums[t][half]) = ($widen, <$vector>::splat(0));
                            }
                        }
                    }
                });
                totals
            }

            #[target_feature(enable = $features)]
            unsafe fn run<F: Format>(task: &Task) {
                super::run::<Self, F>(task)
            }

            #[target_feature(enable = $features)]
            unsafe fn spin(rounds: usize) -> usize {
                let mut sums = black_box([<$vector>::splat(0); 12]);
                let $x = black_box(sums[0]);
                for _ in 0..rounds {
                    for slot in &mut sums {
                        let ($sum, $w) = (*slot, *slot);
                        *slot = $dot;
                    }
                }
                rounds * black_box(sums).len() * size_of::<$vector>()
            }
        }
    };
}

instructions!(
    Avx2, "AVX2", "avx2,fma,f16c", true, __m256i, Narrow, tokens: 4,
    dot: |sum, w, x| in_order(_mm256_add_epi16(sum, _mm256_maddubs_epi16(w, x))),
    run: F::RUN, widen: |total| _mm256_add_epi32(total, _mm256_madd_epi16(sum, _mm256_set1_epi16(1)))
);
instructions!(
    AvxVnni, "AVX-VNNI", "avx2,fma,f16c,avxvnni", is_x86_feature_detected!("avxvnni"), __m256i, Unsigned, tokens: 5,
    dot: |sum, w, x| _mm256_dpbusd_avx_epi32(sum, w, x),
    run: F::STEPS, widen: |total| _mm256_add_epi32(total, sum)
);
instructions!(
    Avx512Vnni, "AVX-512 VNNI", "avx2,fma,f16c,avx512f,avx512vnni", is_x86_feature_detected!("avx512vnni"), __m512i,
    Unsigned, tokens: 6,
    dot: |sum, w, x| _mm512_dpbusd_epi32(sum, w, x),
    run: F::STEPS, widen: |total| _mm512_add_epi32(total, sum)
);

/// Keeps the compiler from regrouping a chain of additions into a tree, which spills registers.
#[inline]
#[target_feature(enable = "avx2")]
fn in_order(mut sum: __m256i) -> __m256i {
    // SAFETY: the assembly is empty.
    unsafe { asm!("/* {0} */", inout(ymm_reg) sum, options(nomem, nostack, preserves_flags)) };
    sum
}
