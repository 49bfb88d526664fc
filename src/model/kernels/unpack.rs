//! Unpacks GGUF's quantized blocks into the one form that the matrix kernel multiplies.
//!
//! Eight rows are transposed as they are read, so that each 32-bit lane belongs to one row.
//! That is cheap enough to do on every pass, which lets the weights stay in the mapped file:
//! nothing is repacked at load time, and there is no second copy.
//!
//! SAFETY of the whole file: the callers run with AVX2 and F16C, and give whole blocks.
#![allow(unsafe_op_in_unsafe_fn)]

use std::arch::x86_64::*;

/// Up to 256 columns of eight rows. In each group of columns, weight = scale · quant + offset.
#[derive(Clone, Copy)]
pub struct Panel {
    /// Four unsigned quants to a lane.
    pub quants: [__m256i; 64],
    pub scales: [__m256; 16],
    pub offsets: [__m256; 16],
}

/// The same place in eight consecutive rows.
#[derive(Clone, Copy)]
pub struct Rows {
    pub first: *const u8,
    pub stride: usize,
}

pub trait Format {
    /// Bytes for 256 columns.
    const BYTES: usize;
    /// Vectors of quants in a group.
    const STEPS: usize = 8;
    /// Steps whose products fit in 16 bits: 2 · RUN · largest quant · 127 < 2¹⁵.
    const RUN: usize = 8;
    /// Quants too wide for any run are split into planes, whose products add up.
    const PLANES: usize = 1;

    /// Fills `panel` from `blocks` runs of 32 columns.
    unsafe fn unpack(rows: Rows, blocks: usize, plane: usize, panel: &mut Panel);
}

impl Rows {
    /// Sixteen bytes of each row, as four vectors with a row in each lane.
    #[inline(always)]
    unsafe fn read(self, at: usize) -> [__m256i; 4] {
        let (r0, r1, r2, r3) = (self.pair(0, at), self.pair(1, at), self.pair(2, at), self.pair(3, at));
        let (a, b) = (_mm256_unpacklo_epi32(r0, r1), _mm256_unpacklo_epi32(r2, r3));
        let (c, d) = (_mm256_unpackhi_epi32(r0, r1), _mm256_unpackhi_epi32(r2, r3));
        [
            _mm256_unpacklo_epi64(a, b),
            _mm256_unpackhi_epi64(a, b),
            _mm256_unpacklo_epi64(c, d),
            _mm256_unpackhi_epi64(c, d),
        ]
    }

    #[inline(always)]
    unsafe fn pair(self, row: usize, at: usize) -> __m256i {
        let low = self.first.add(row * self.stride + at);
        _mm256_loadu2_m128i(low.add(4 * self.stride).cast(), low.cast())
    }
}

/// (x >> shift) & mask, in each lane.
#[inline(always)]
unsafe fn bits(x: __m256i, shift: usize, mask: i32) -> __m256i {
    _mm256_and_si256(_mm256_srl_epi32(x, _mm_cvtsi32_si128(shift as i32)), _mm256_set1_epi32(mask))
}

/// The low nibble of each byte, or the high one.
#[inline(always)]
unsafe fn nibbles(x: __m256i, which: usize) -> __m256i {
    bits(x, 4 * which, 0x0f0f_0f0f)
}

#[inline(always)]
unsafe fn join(low: __m256i, high: __m256i) -> __m256i {
    _mm256_or_si256(low, _mm256_slli_epi32::<4>(high))
}

/// The half-precision number in the low or high half of each lane.
#[inline(always)]
unsafe fn half(x: __m256i, which: usize) -> __m256 {
    let x = bits(x, 16 * which, 0xffff);
    _mm256_cvtph_ps(_mm_packus_epi32(_mm256_castsi256_si128(x), _mm256_extracti128_si256::<1>(x)))
}

#[inline(always)]
unsafe fn times(x: __m256, factor: f32) -> __m256 {
    _mm256_mul_ps(x, _mm256_set1_ps(factor))
}

/// Q4_K and Q5_K start alike: two factors, then eight scales and minimums of six bits each.
#[inline(always)]
unsafe fn six_bit_scales(rows: Rows, panel: &mut Panel) {
    let [factors, scales, minimums, rest] = rows.read(0);
    let tables = [(scales, half(factors, 0)), (minimums, times(half(factors, 1), -1.0))];
    for (which, out) in [&mut panel.scales, &mut panel.offsets].into_iter().enumerate() {
        let (low, factor) = tables[which];
        let high = join(nibbles(rest, which), bits(low, 6, 0x0303_0303));
        for i in 0..4 {
            out[i] = _mm256_mul_ps(factor, _mm256_cvtepi32_ps(bits(low, 8 * i, 63)));
            out[i + 4] = _mm256_mul_ps(factor, _mm256_cvtepi32_ps(bits(high, 8 * i, 63)));
        }
    }
}

pub struct Q4K;

impl Format for Q4K {
    const BYTES: usize = 144;

    #[inline(always)]
    unsafe fn unpack(rows: Rows, _: usize, _: usize, panel: &mut Panel) {
        six_bit_scales(rows, panel);
        for part in 0..8 {
            for (i, packed) in rows.read(16 + 16 * part).into_iter().enumerate() {
                let step = part / 2 * 16 + part % 2 * 4 + i;
                panel.quants[step] = nibbles(packed, 0);
                panel.quants[step + 8] = nibbles(packed, 1);
            }
        }
    }
}

pub struct Q5K;

impl Format for Q5K {
    const BYTES: usize = 176;
    const RUN: usize = 4;

    #[inline(always)]
    unsafe fn unpack(rows: Rows, _: usize, _: usize, panel: &mut Panel) {
        six_bit_scales(rows, panel);
        for side in 0..2 {
            let high = rows.read(16 + 16 * side);
            for pair in 0..4 {
                let low = rows.read(48 + 32 * pair + 16 * side);
                for i in 0..4 {
                    for which in 0..2 {
                        let group = 2 * pair + which;
                        panel.quants[8 * group + 4 * side + i] =
                            join(nibbles(low[i], which), bits(high[i], group, 0x0101_0101));
                    }
                }
            }
        }
    }
}

pub struct Q6K;

impl Format for Q6K {
    const BYTES: usize = 210;
    const STEPS: usize = 4;
    const RUN: usize = 2;

    #[inline(always)]
    unsafe fn unpack(rows: Rows, _: usize, _: usize, panel: &mut Panel) {
        let (scales, factor) = (rows.read(192), half(rows.read(194)[3], 1));
        for group in 0..16 {
            let byte = _mm256_sll_epi32(scales[group / 4], _mm_cvtsi32_si128(24 - 8 * (group % 4) as i32));
            panel.scales[group] = _mm256_mul_ps(factor, _mm256_cvtepi32_ps(_mm256_srai_epi32::<24>(byte)));
            panel.offsets[group] = times(panel.scales[group], -32.0);
        }
        for part in 0..4 {
            let (page, side) = (part / 2, part % 2);
            let high = rows.read(128 + 16 * part);
            for column in 0..2 {
                let low = rows.read(64 * page + 32 * column + 16 * side);
                for i in 0..4 {
                    for which in 0..2 {
                        let quarter = column + 2 * which;
                        panel.quants[32 * page + 8 * quarter + 4 * side + i] =
                            join(nibbles(low[i], which), bits(high[i], 2 * quarter, 0x0303_0303));
                    }
                }
            }
        }
    }
}

pub struct Q4Zero;

impl Format for Q4Zero {
    const BYTES: usize = 8 * 18;

    #[inline(always)]
    unsafe fn unpack(rows: Rows, blocks: usize, _: usize, panel: &mut Panel) {
        for block in 0..blocks {
            panel.scales[block] = half(rows.read(18 * block)[0], 0);
            panel.offsets[block] = times(panel.scales[block], -8.0);
            let packed = rows.read(18 * block + 2);
            for step in 0..8 {
                panel.quants[8 * block + step] = nibbles(packed[step % 4], step / 4);
            }
        }
    }
}

pub struct Q5Zero;

impl Format for Q5Zero {
    const BYTES: usize = 8 * 22;
    const RUN: usize = 4;

    #[inline(always)]
    unsafe fn unpack(rows: Rows, blocks: usize, _: usize, panel: &mut Panel) {
        for block in 0..blocks {
            panel.scales[block] = half(rows.read(22 * block)[0], 0);
            panel.offsets[block] = times(panel.scales[block], -16.0);
            let (high, low) = (rows.read(22 * block + 2)[0], rows.read(22 * block + 6));
            for step in 0..8 {
                // The product moves bit k of a nibble to the bottom of byte k.
                let spread = _mm256_mullo_epi32(bits(high, 4 * step, 15), _mm256_set1_epi32(0x0020_4081));
                panel.quants[8 * block + step] = join(nibbles(low[step % 4], step / 4), bits(spread, 0, 0x0101_0101));
            }
        }
    }
}

pub struct Q8Zero;

impl Format for Q8Zero {
    const BYTES: usize = 8 * 34;
    const PLANES: usize = 2;

    /// quant + 128 = low nibble + 16 · high nibble
    #[inline(always)]
    unsafe fn unpack(rows: Rows, blocks: usize, plane: usize, panel: &mut Panel) {
        let (scale, offset) = [(1.0, -128.0), (16.0, 0.0)][plane];
        for block in 0..blocks {
            let factor = half(rows.read(34 * block)[0], 0);
            panel.scales[block] = times(factor, scale);
            panel.offsets[block] = times(factor, offset);
            for side in 0..2 {
                for (i, signed) in rows.read(34 * block + 2 + 16 * side).into_iter().enumerate() {
                    panel.quants[8 * block + 4 * side + i] =
                        nibbles(_mm256_xor_si256(signed, _mm256_set1_epi8(-128)), plane);
                }
            }
        }
    }
}
