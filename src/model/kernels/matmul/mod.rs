//! Quantized weights times a batch of tokens.
//!
//! Two vectors' worth of rows by 256 columns are unpacked once, into the first-level cache, and every
//! token is multiplied against those panels in 8-bit arithmetic. One token is bound by memory; further
//! tokens cost only their multiplications, which is what makes branches cheap.
#![allow(unsafe_op_in_unsafe_fn)]

#[cfg(target_arch = "aarch64")]
mod arm;
mod instructions;
mod merge;
mod span;
mod unpack;
mod vector;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::time::Instant;

use candle_core::quantized::GgmlDType;
use rayon::prelude::*;

pub use self::instructions::Weights;
use self::instructions::{Instructions, Multiply, Task};
use self::span::{Quantize, Span};
use self::unpack::{Format, Panel, Part, Q4K, Q4Zero, Q5K, Q5Zero, Q6K, Q8Zero};
use self::vector::{Bytes, Rows, Vector};
use super::lanes::dispatch;

const COLUMNS: usize = 256;
/// A multiple of every kernel's rows.
const ROWS: usize = 32;

/// For one token, and the rows of two panels.
type Totals<I> = [<<I as Instructions>::Vector as Vector>::Floats; 2];

/// `Instructions`, as a value.
#[derive(Clone, Copy)]
struct Kernel {
    name: &'static str,
    rows: usize,
    /// See `merge`.
    merges: bool,
    is_present: fn() -> bool,
    for_format: fn(GgmlDType) -> Option<Multiply>,
    spin: unsafe fn(usize) -> usize,
}

impl Kernel {
    const fn of<I: Instructions>() -> Self {
        let for_format = |dtype| -> Option<Multiply> {
            Some(match dtype {
                GgmlDType::Q4K => I::run::<Q4K>,
                GgmlDType::Q5K => I::run::<Q5K>,
                GgmlDType::Q6K => I::run::<Q6K>,
                GgmlDType::Q4_0 => I::run::<Q4Zero>,
                GgmlDType::Q5_0 => I::run::<Q5Zero>,
                GgmlDType::Q8_0 => I::run::<Q8Zero>,
                _ => return None,
            })
        };
        let merges = matches!(I::BYTES, Bytes::Unsigned);
        Kernel {
            name: I::NAME,
            merges,
            rows: 2 * I::Vector::LANES,
            is_present: I::is_present,
            for_format,
            spin: I::spin,
        }
    }
}

/// The instructions that this processor has, fastest first.
fn present() -> impl Iterator<Item = Kernel> {
    #[cfg(target_arch = "x86_64")]
    let all = x86::ALL;
    #[cfg(target_arch = "aarch64")]
    let all = arm::ALL;
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    let all: [Kernel; 0] = [];
    all.into_iter().filter(|kernel| (kernel.is_present)())
}

/// The name of the instructions that are used here.
pub fn instructions() -> Option<&'static str> {
    Some(present().next()?.name)
}

/// The most products a second that those can make on all threads, with nothing to load or to scale.
pub fn limit() -> Option<f64> {
    let kernel = present().next()?;
    let start = Instant::now();
    // SAFETY: the instructions are present.
    let products: usize = rayon::broadcast(|_| unsafe { (kernel.spin)(1 << 25) }).into_iter().sum();
    Some(products as f64 / start.elapsed().as_secs_f64())
}

/// Brings the bytes in from memory and does no more. Several places at once keep more reads in flight.
pub fn touch(bytes: &[u8]) -> u8 {
    const STREAMS: usize = 8;
    let lines = bytes.as_chunks::<64>().0;
    let length = lines.len() / STREAMS;
    (0..length).fold(0, |sum, i| (0..STREAMS).fold(sum, |sum, stream| sum ^ lines[stream * length + i][0]))
}

impl<'a> Weights<'a> {
    pub fn new(bytes: &'a [u8], dtype: GgmlDType, rows: usize, columns: usize) -> Option<Self> {
        present().find_map(|kernel| Weights::with(kernel, bytes, dtype, rows, columns))
    }

    fn with(kernel: Kernel, bytes: &'a [u8], dtype: GgmlDType, rows: usize, columns: usize) -> Option<Self> {
        let whole = rows.is_multiple_of(kernel.rows) && columns.is_multiple_of(dtype.block_size());
        let size = rows * (columns / dtype.block_size()) * dtype.type_size();
        let run = (kernel.for_format)(dtype)?;
        let merges = kernel.merges && dtype != GgmlDType::Q8_0 && columns.is_multiple_of(COLUMNS);
        (whole && size > 0 && bytes.len() == size).then_some(Weights { bytes, rows, columns, merges, run })
    }
}

/// `input` is [token][column], and each result [token][row]. The matrices have equal widths.
pub fn multiply<const N: usize>(matrices: [Weights; N], input: &[f32]) -> [Vec<f32>; N] {
    let columns = matrices[0].columns;
    assert!(matrices.iter().all(|matrix| matrix.columns == columns));
    let tokens = input.len() / columns;
    let merges = tokens >= merge::FEWEST_TOKENS && matrices.iter().all(|matrix| matrix.merges);
    let spans: Vec<Span> = (0..columns.div_ceil(COLUMNS) * tokens)
        .into_par_iter()
        .with_min_len(128)
        .map(|i| {
            dispatch(Quantize { numbers: &input[i % tokens * columns..][..columns][i / tokens * COLUMNS..], merges })
        })
        .collect();

    let mut results = matrices.map(|matrix| Vec::with_capacity(tokens * matrix.rows));
    let all_rows: usize = matrices.iter().map(|matrix| matrix.rows).sum();
    let share = all_rows.div_ceil(16 * rayon::current_num_threads()).next_multiple_of(ROWS);
    let mut tasks = Vec::new();
    for (&weights, result) in matrices.iter().zip(&mut results) {
        let out = result.as_mut_ptr();
        for start in (0..weights.rows).step_by(share) {
            tasks.push(Task {
                weights,
                rows: start..weights.rows.min(start + share),
                spans: &spans,
                tokens,
                merges,
                out,
            });
        }
    }
    // SAFETY: `Weights::new` checked the instructions and the size of the bytes.
    tasks.par_iter().with_max_len(1).for_each(|task| unsafe { (task.weights.run)(task) });
    for (weights, result) in matrices.iter().zip(&mut results) {
        // SAFETY: the tasks have written every row of every token.
        unsafe { result.set_len(tokens * weights.rows) };
    }
    results
}

// SAFETY: tasks write to disjoint rows of `out`.
unsafe impl Sync for Task<'_> {}

#[inline(always)]
unsafe fn run<I: Instructions, F: Format>(task: &Task) {
    match I::BYTES == Bytes::Unsigned && task.merges {
        true => run_as::<I, F, true>(task),
        false => run_as::<I, F, false>(task),
    }
}

#[inline(always)]
unsafe fn run_as<I: Instructions, F: Format, const MERGED: bool>(task: &Task) {
    let Weights { bytes, rows, columns, .. } = task.weights;
    let stride = bytes.len() / rows;
    let lanes = I::Vector::LANES;
    let zero = [I::Vector::float(0.0); 2];
    let mut panels: [Panel<I::Vector>; 2] = std::mem::zeroed();
    let mut totals = vec![zero; task.tokens];
    let tiles = task.tokens.div_ceil(I::TOKENS);
    for row in task.rows.clone().step_by(2 * lanes) {
        let first = bytes.as_ptr().add(row * stride);
        totals.fill(zero);
        for (index, spans) in task.spans.chunks(task.tokens).enumerate() {
            let blocks = (columns - index * COLUMNS).min(COLUMNS) / 32;
            let next = first.wrapping_add(2 * lanes * (stride + index * F::BYTES));
            for plane in 0..F::planes(I::BYTES) {
                for (half, panel) in panels.iter_mut().enumerate() {
                    let first = first.add(lanes * half * stride + index * F::BYTES);
                    let ahead = next.wrapping_add(half * lanes * F::BYTES);
                    F::unpack(Rows { first, stride, ahead }, Part { blocks, plane, bytes: I::BYTES }, panel);
                    if MERGED {
                        merge::merge::<_, F>(panel);
                    }
                }
                let groups = blocks * 8 / F::STEPS;
                let mut done = 0;
                for left in (1..=tiles).rev() {
                    let spans = &spans[done..];
                    let totals = &mut totals[done..];
                    done += match (spans.len() as u32).div_ceil(left as u32) {
                        1 => tile::<I, F, MERGED, 1>(&panels, groups, spans, totals),
                        2 => tile::<I, F, MERGED, 2>(&panels, groups, spans, totals),
                        3 => tile::<I, F, MERGED, 3>(&panels, groups, spans, totals),
                        6 if I::TOKENS >= 6 => tile::<I, F, MERGED, 6>(&panels, groups, spans, totals),
                        5 if I::TOKENS >= 5 => tile::<I, F, MERGED, 5>(&panels, groups, spans, totals),
                        _ => tile::<I, F, MERGED, 4>(&panels, groups, spans, totals),
                    };
                }
            }
        }
        for (token, total) in totals.iter().enumerate() {
            task.out.add(token * rows + row).cast::<Totals<I>>().write_unaligned(*total);
        }
    }
}

/// Adds the products of the first T tokens with both panels to their totals, and returns T.
#[inline(always)]
unsafe fn tile<I: Instructions, F: Format, const MERGED: bool, const T: usize>(
    panels: &[Panel<I::Vector>; 2],
    groups: usize,
    spans: &[Span],
    totals: &mut [Totals<I>],
) -> usize {
    let (Some(spans), Some(totals)) = (spans.first_chunk::<T>(), totals.first_chunk_mut::<T>()) else { return 0 };
    if MERGED {
        let mut sums = [[I::Vector::splat(0); 2]; T];
        for group in 0..8 {
            let dots = I::dots::<Q8Zero, T>(panels, group, spans);
            for t in 0..T {
                sums[t] = [sums[t][0].add(dots[t][0]), sums[t][1].add(dots[t][1])];
            }
        }
        for t in 0..T {
            for half in 0..2 {
                let scale = I::Vector::mul(I::Vector::float(spans[t].scales[0]), panels[half].scales[0]);
                let total =
                    I::Vector::fma(I::Vector::float(spans[t].sums[0]), panels[half].offsets[0], totals[t][half]);
                totals[t][half] = I::Vector::fma(sums[t][half].floats(), scale, total);
            }
        }
        return T;
    }
    for group in 0..groups.min(64 / F::STEPS) {
        let dots = I::dots::<F, T>(panels, group, spans);
        for t in 0..T {
            let scale = I::Vector::float(spans[t].scales[group * F::STEPS / 8]);
            let sum = I::Vector::float(if F::STEPS == 8 { spans[t].sums[group] } else { spans[t].half_sums[group] });
            for half in 0..2 {
                let scale = I::Vector::mul(scale, panels[half].scales[group]);
                let total = I::Vector::fma(sum, panels[half].offsets[group], totals[t][half]);
                totals[t][half] = I::Vector::fma(dots[t][half].floats(), scale, total);
            }
        }
    }
    T
}

#[cfg(test)]
mod tests {
    use candle_core::quantized::QTensor;
    use candle_core::{Device, Tensor};

    use super::super::noise;
    use super::*;

    fn check(dtype: GgmlDType, weights: Vec<f32>, input: Vec<f32>, columns: usize) {
        let (rows, tokens) = (weights.len() / columns, input.len() / columns);
        let weights = Tensor::from_vec(weights, (rows, columns), &Device::Cpu).unwrap();
        let weights = QTensor::quantize(&weights, dtype).unwrap();
        let exact = Tensor::from_slice(&input, (tokens, columns), &Device::Cpu).unwrap();
        let exact = exact.matmul(&weights.dequantize(&Device::Cpu).unwrap().t().unwrap()).unwrap();
        let exact: Vec<f32> = exact.flatten_all().unwrap().to_vec1().unwrap();
        let bytes = weights.data().unwrap();
        assert!(present().count() > 0, "this processor has none of the kernels' instructions");
        for kernel in present() {
            let [ours] = multiply([Weights::with(kernel, &bytes, dtype, rows, columns).unwrap()], &input);
            assert_eq!(ours.len(), exact.len());
            for (ours, exact) in ours.iter().zip(&exact) {
                assert!(
                    (ours - exact).abs() < 0.17,
                    "{}, {dtype:?}, {tokens} tokens: {ours} is not {exact}",
                    kernel.name
                );
            }
        }
    }

    #[test]
    fn every_format_matches_the_dequantized_product() {
        use GgmlDType as D;
        for (dtype, columns) in
            [(D::Q4K, 512), (D::Q5K, 512), (D::Q6K, 512), (D::Q4_0, 352), (D::Q5_0, 352), (D::Q8_0, 352)]
        {
            for tokens in [1, 2, 3, 4, 5, 6, 9, 16, merge::FEWEST_TOKENS + 1] {
                check(dtype, noise(1, 64 * columns), noise(2, tokens * columns), columns);
            }
            // The largest quants against the largest inputs would overflow too long a run.
            let extreme = (0..32 * columns).map(|i| if i % 32 == 31 { -1.0 } else { 0.97 });
            for tokens in [1, merge::FEWEST_TOKENS] {
                check(dtype, extreme.clone().collect(), vec![1.0; tokens * columns], columns);
            }
        }
    }
}
