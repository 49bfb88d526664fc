//! Attention over a tree of cached tokens, read in place.
//!
//! Keys and values are kept in half precision, in strips of 16 numbers: a key strip is one
//! dimension of a block's 16 slots, and a value strip is 16 dimensions of one slot. Both
//! products are then the same loop, a weighted sum of strips, with no horizontal additions.

use half::f16;
use half::slice::{HalfBitsSliceExt, HalfFloatSliceExt};
use rayon::prelude::*;

use super::lanes::{Kernel, Lanes, dispatch};
use super::pointwise::exponentiate;

/// Slots to a block, and numbers to a strip.
pub const BLOCK: usize = 16;
/// Queries that share one reading of the cache.
const TILE: usize = 8;

/// Which cached slots each row of a forward pass attends to.
pub struct View {
    /// The slot that each row writes.
    pub slots: Vec<usize>,
    /// The blocks that any row sees.
    pub blocks: Vec<usize>,
    /// For each row and each of `blocks`, one bit a slot.
    pub masks: Vec<u16>,
}

impl View {
    pub fn mask(&self, row: usize) -> &[u16] {
        &self.masks[row * self.blocks.len()..][..self.blocks.len()]
    }
}

/// One layer's cache. Its pages are untouched, and so cost nothing, until a slot is written.
pub struct Strips {
    /// As bits, because only a vector of integers is zeroed lazily. [block][head][strip]
    keys: Vec<u16>,
    values: Vec<u16>,
    heads: usize,
    dim: usize,
}

impl Strips {
    /// `slots` and `dim` are multiples of `BLOCK`.
    pub fn new(slots: usize, heads: usize, dim: usize) -> Self {
        let size = slots * heads * dim;
        Strips { keys: vec![0; size], values: vec![0; size], heads, dim }
    }

    fn start(&self, block: usize, head: usize) -> usize {
        (block * self.heads + head) * self.dim * BLOCK
    }

    /// `keys` and `values` are [row][head][dim].
    pub fn write(&mut self, slots: &[usize], keys: &[f32], values: &[f32]) {
        let (keys, values) = (narrow(keys), narrow(values));
        for (i, (key, value)) in keys.chunks(self.dim).zip(values.chunks(self.dim)).enumerate() {
            let slot = slots[i / self.heads];
            let start = self.start(slot / BLOCK, i % self.heads);
            let lane = slot % BLOCK;
            let strips = self.keys[start..].as_chunks_mut::<BLOCK>().0;
            strips.iter_mut().zip(key).for_each(|(strip, &x)| strip[lane] = x);
            let strips = self.values[start..].as_chunks_mut::<BLOCK>().0;
            for (part, value) in value.as_chunks().0.iter().enumerate() {
                strips[part * BLOCK + lane] = *value;
            }
        }
    }

    /// `queries` and the result are [row][query head][dim].
    pub fn attend(&self, queries: &[f32], view: &View) -> Vec<f32> {
        let rows = view.slots.len();
        let dim = self.dim;
        let span = queries.len() / rows / self.heads;
        // Regrouped by the head that they read, the queries of a task lie side by side.
        let mut work = transpose(queries, rows, self.heads, span);
        work.par_chunks_mut(rows * span).enumerate().for_each(|(head, work)| {
            work.par_chunks_mut(TILE * dim).enumerate().for_each(|(tile, work)| {
                let masks = (0..work.len() / dim).map(|i| view.mask((tile * TILE + i) * dim / span));
                dispatch(Tile { cache: self, head, blocks: &view.blocks, masks: &masks.collect::<Vec<_>>(), work });
            });
        });
        transpose(&work, self.heads, rows, span)
    }
}

/// Clamped, since an infinity in a masked slot would still poison the sum.
fn narrow(floats: &[f32]) -> Vec<u16> {
    let mut bits = vec![0u16; floats.len()];
    bits.reinterpret_cast_mut::<f16>().convert_from_f32_slice(floats);
    bits.iter_mut().for_each(|x| *x = *x & 0x8000 | (*x & 0x7fff).min(f16::MAX.to_bits()));
    bits
}

/// [a][b][span] to [b][a][span].
fn transpose(from: &[f32], a: usize, b: usize, span: usize) -> Vec<f32> {
    let mut to = Vec::with_capacity(from.len());
    for j in 0..b {
        (0..a).for_each(|i| to.extend_from_slice(&from[(i * b + j) * span..][..span]));
    }
    to
}

struct Tile<'a> {
    cache: &'a Strips,
    head: usize,
    blocks: &'a [usize],
    masks: &'a [&'a [u16]],
    /// Holds the queries, then the results.
    work: &'a mut [f32],
}

impl Kernel for Tile<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes>(self) {
        let mut done = 0;
        while done < self.masks.len() {
            let masks = &self.masks[done..];
            let work = &mut self.work[done * self.cache.dim..];
            let rest = Tile { masks, work, ..self };
            done += match masks.len().min(V::SUMS) {
                1 => rest.attend::<V, 1>(),
                2 | 3 => rest.attend::<V, 2>(),
                4..TILE => rest.attend::<V, 4>(),
                _ => rest.attend::<V, TILE>(),
            };
        }
    }
}

impl Tile<'_> {
    /// For the first Q queries. Returns Q.
    #[inline(always)]
    fn attend<V: Lanes, const Q: usize>(self) -> usize {
        let Tile { cache, head, blocks, masks, work } = self;
        let dim = cache.dim;
        let masks = &masks[..Q];
        let seen: Vec<usize> = (0..blocks.len()).filter(|&b| masks.iter().any(|mask| mask[b] != 0)).collect();
        let width = seen.len() * BLOCK;
        let scale = V::splat((dim as f32).sqrt().recip());

        let mut weights = vec![0.0; Q * width];
        for (i, &b) in seen.iter().enumerate() {
            let keys = &cache.keys[cache.start(blocks[b], head)..][..dim * BLOCK];
            let mut sums = [V::splat(0.0); Q];
            for (part, keys) in keys.as_chunks().0.iter().enumerate() {
                accumulate(&mut sums, &work[part * BLOCK..], dim, keys);
            }
            for q in 0..Q {
                let scores = &mut weights[q * width + i * BLOCK..][..BLOCK];
                store(scores, sums[q], scale);
                if masks[q][b] != u16::MAX {
                    let hidden = (0..BLOCK).filter(|lane| masks[q][b] >> lane & 1 == 0);
                    hidden.for_each(|lane| scores[lane] = f32::NEG_INFINITY);
                }
            }
        }
        let mut shares = [0.0; Q];
        for q in 0..Q {
            shares[q] = exponentiate::<V>(&mut weights[q * width..][..width]).recip();
        }

        let mut totals = vec![[V::splat(0.0); Q]; dim / BLOCK];
        for (i, &b) in seen.iter().enumerate() {
            let values = &cache.values[cache.start(blocks[b], head)..][..dim * BLOCK];
            for (total, values) in totals.iter_mut().zip(values.as_chunks().0) {
                accumulate(total, &weights[i * BLOCK..], width, values);
            }
        }
        for (part, total) in totals.iter().enumerate() {
            for q in 0..Q {
                store(&mut work[q * dim + part * BLOCK..], total[q], V::splat(shares[q]));
            }
        }
        Q
    }
}

/// sums[q] += Σᵢ factors[q · stride + i] · stripᵢ
#[inline(always)]
fn accumulate<V: Lanes, const Q: usize>(
    sums: &mut [V; Q],
    factors: &[f32],
    stride: usize,
    strips: &[u16; BLOCK * BLOCK],
) {
    let factors: [&[f32]; Q] = std::array::from_fn(|q| &factors[q * stride..][..BLOCK]);
    let strips = strips.reinterpret_cast::<f16>().as_chunks::<BLOCK>().0;
    let mut local = *sums;
    for i in 0..BLOCK {
        let strip = V::widen(&strips[i]);
        for q in 0..Q {
            local[q] = strip.fma(V::splat(factors[q][i]), local[q]);
        }
    }
    *sums = local;
}

#[inline(always)]
fn store<V: Lanes>(to: &mut [f32], sums: V, scale: V) {
    to[..BLOCK].copy_from_slice(&sums.mul(scale).array());
}
