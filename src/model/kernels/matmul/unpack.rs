//! Unpacks GGUF's quantized blocks into the one form that the matrix kernel multiplies.
//!
//! Rows are transposed as they are read, so that each 32-bit lane belongs to one row.
//! That is cheap enough to do on every pass, which lets the weights stay in the mapped file:
//! nothing is repacked at load time, and there is no second copy.
//!
//! SAFETY of the whole file: the callers run with the vector's instructions, and give whole blocks.
#![allow(unsafe_op_in_unsafe_fn)]

use super::vector::{Bytes, Rows, Vector};

/// Up to 256 columns of a vector's rows. In each group of columns, weight = scale · quant + offset.
pub struct Panel<V: Vector> {
    /// Four quants to a lane.
    pub quants: [V; 64],
    pub scales: [V::Floats; 16],
    pub offsets: [V::Floats; 16],
}

pub trait Format {
    /// Bytes for 256 columns.
    const BYTES: usize;
    /// Of its quants.
    const LARGEST: f32;
    /// Vectors of quants in a group.
    const STEPS: usize = 8;
    /// Steps whose products fit in 16 bits: 2 · RUN · largest quant · 127 < 2¹⁵.
    #[cfg_attr(not(target_arch = "x86_64"), expect(dead_code))]
    const RUN: usize = 8;

    /// Quants that are too wide for the instructions are split into planes, whose products add up.
    fn planes(_: Bytes) -> usize {
        1
    }

    /// Fills `panel` from `part.blocks` runs of 32 columns.
    unsafe fn unpack<V: Vector>(rows: Rows, part: Part, panel: &mut Panel<V>);
}

#[derive(Clone, Copy)]
pub struct Part {
    pub blocks: usize,
    pub plane: usize,
    pub bytes: Bytes,
}

/// (x >> shift) & mask, in each lane.
#[inline(always)]
unsafe fn bits<V: Vector>(x: V, shift: usize, mask: i32) -> V {
    x.right(shift).and(V::splat(mask))
}

/// The low nibble of each byte, or the high one.
#[inline(always)]
unsafe fn nibbles<V: Vector>(x: V, which: usize) -> V {
    bits(x, 4 * which, 0x0f0f_0f0f)
}

#[inline(always)]
unsafe fn join<V: Vector>(low: V, high: V) -> V {
    low.or(high.left(4))
}

/// The half-precision number in the low or high half of each lane.
#[inline(always)]
unsafe fn half<V: Vector>(x: V, which: usize) -> V::Floats {
    bits(x, 16 * which, 0xffff).halves()
}

#[inline(always)]
unsafe fn times<V: Vector>(x: V::Floats, factor: f32) -> V::Floats {
    V::mul(x, V::float(factor))
}

/// Q4_K and Q5_K start alike: two factors, then eight scales and minimums of six bits each.
#[inline(always)]
unsafe fn six_bit_scales<V: Vector>(rows: Rows, panel: &mut Panel<V>) {
    let [factors, scales, minimums, rest] = rows.read::<V>(0);
    let tables = [(scales, half(factors, 0)), (minimums, times::<V>(half(factors, 1), -1.0))];
    for (which, out) in [&mut panel.scales, &mut panel.offsets].into_iter().enumerate() {
        let (low, factor) = tables[which];
        let high = join(nibbles(rest, which), bits(low, 6, 0x0303_0303));
        for i in 0..4 {
            out[i] = V::mul(factor, bits(low, 8 * i, 63).floats());
            out[i + 4] = V::mul(factor, bits(high, 8 * i, 63).floats());
        }
    }
}

pub struct Q4K;

impl Format for Q4K {
    const BYTES: usize = 144;
    const LARGEST: f32 = 15.0;

    #[inline(always)]
    unsafe fn unpack<V: Vector>(rows: Rows, _: Part, panel: &mut Panel<V>) {
        six_bit_scales(rows, panel);
        for part in 0..8 {
            for (i, packed) in rows.read::<V>(16 + 16 * part).into_iter().enumerate() {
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
    const LARGEST: f32 = 31.0;
    const RUN: usize = 4;

    #[inline(always)]
    unsafe fn unpack<V: Vector>(rows: Rows, _: Part, panel: &mut Panel<V>) {
        six_bit_scales(rows, panel);
        for side in 0..2 {
            let high = rows.read::<V>(16 + 16 * side);
            for pair in 0..4 {
                let low = rows.read::<V>(48 + 32 * pair + 16 * side);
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
    const LARGEST: f32 = 63.0;
    const STEPS: usize = 4;
    const RUN: usize = 2;

    #[inline(always)]
    unsafe fn unpack<V: Vector>(rows: Rows, _: Part, panel: &mut Panel<V>) {
        let scales = rows.read::<V>(192);
        let factor = half(rows.read::<V>(194)[3], 1);
        for group in 0..16 {
            let byte = scales[group / 4].left(24 - 8 * (group % 4)).right(24);
            panel.scales[group] = V::mul(factor, byte.floats());
            panel.offsets[group] = times::<V>(panel.scales[group], -32.0);
        }
        for part in 0..4 {
            let page = part / 2;
            let side = part % 2;
            let high = rows.read::<V>(128 + 16 * part);
            for column in 0..2 {
                let low = rows.read::<V>(64 * page + 32 * column + 16 * side);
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
    const LARGEST: f32 = 15.0;

    #[inline(always)]
    unsafe fn unpack<V: Vector>(rows: Rows, part: Part, panel: &mut Panel<V>) {
        for block in 0..part.blocks {
            panel.scales[block] = half(rows.read::<V>(18 * block)[0], 0);
            panel.offsets[block] = times::<V>(panel.scales[block], -8.0);
            let packed = rows.read::<V>(18 * block + 2);
            for step in 0..8 {
                panel.quants[8 * block + step] = nibbles(packed[step % 4], step / 4);
            }
        }
    }
}

pub struct Q5Zero;

impl Format for Q5Zero {
    const BYTES: usize = 8 * 22;
    const LARGEST: f32 = 31.0;
    const RUN: usize = 4;

    #[inline(always)]
    unsafe fn unpack<V: Vector>(rows: Rows, part: Part, panel: &mut Panel<V>) {
        for block in 0..part.blocks {
            panel.scales[block] = half(rows.read::<V>(22 * block)[0], 0);
            panel.offsets[block] = times::<V>(panel.scales[block], -16.0);
            let high = rows.read::<V>(22 * block + 2)[0];
            let low = rows.read::<V>(22 * block + 6);
            for step in 0..8 {
                // The product moves bit k of a nibble to the bottom of byte k.
                let spread = bits(high, 4 * step, 15).times(V::splat(0x0020_4081));
                panel.quants[8 * block + step] = join(nibbles(low[step % 4], step / 4), bits(spread, 0, 0x0101_0101));
            }
        }
    }
}

pub struct Q8Zero;

impl Format for Q8Zero {
    const BYTES: usize = 8 * 34;
    const LARGEST: f32 = 255.0;

    #[inline(always)]
    fn planes(bytes: Bytes) -> usize {
        if bytes == Bytes::Narrow { 2 } else { 1 }
    }

    /// In planes, quant + 128 = low nibble + 16 · high nibble.
    #[inline(always)]
    unsafe fn unpack<V: Vector>(rows: Rows, Part { blocks, plane, bytes }: Part, panel: &mut Panel<V>) {
        let (scale, offset) = if bytes == Bytes::Signed { (1.0, 0.0) } else { [(1.0, -128.0), (16.0, 0.0)][plane] };
        for block in 0..blocks {
            let factor = half(rows.read::<V>(34 * block)[0], 0);
            panel.scales[block] = times::<V>(factor, scale);
            panel.offsets[block] = times::<V>(factor, offset);
            for side in 0..2 {
                for (i, signed) in rows.read::<V>(34 * block + 2 + 16 * side).into_iter().enumerate() {
                    let unsigned = signed.xor(V::splat(i32::from_ne_bytes([0x80; 4])));
                    panel.quants[8 * block + 4 * side + i] = match bytes {
                        Bytes::Narrow => nibbles(unsigned, plane),
                        Bytes::Unsigned => unsigned,
                        Bytes::Signed => signed,
                    };
                }
            }
        }
    }
}
