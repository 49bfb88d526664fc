//! Quantized weights times a batch of tokens, for x86-64 with AVX2.
//!
//! Sixteen rows by 256 columns are unpacked once, into the first-level cache, and every token
//! is multiplied against that panel in 8-bit arithmetic. One token is bound by memory; further
//! tokens cost only their multiplications, which is what makes branches cheap.
#![allow(unsafe_op_in_unsafe_fn)]

use std::arch::x86_64::*;

use candle_core::quantized::GgmlDType;
use rayon::prelude::*;

use super::lanes::has_avx2;
use super::unpack::{Format, Panel, Q4K, Q4Zero, Q5K, Q5Zero, Q6K, Q8Zero, Rows};

const ROWS: usize = 16;
const COLUMNS: usize = 256;

/// A matrix that this processor can multiply in place.
#[derive(Clone, Copy)]
pub struct Weights<'a> {
    bytes: &'a [u8],
    rows: usize,
    columns: usize,
    kernel: unsafe fn(&Task),
}

impl<'a> Weights<'a> {
    pub fn new(bytes: &'a [u8], dtype: GgmlDType, rows: usize, columns: usize) -> Option<Self> {
        let kernel = if !has_avx2() {
            None
        } else if is_x86_feature_detected!("avx512vnni") && is_x86_feature_detected!("avx512vl") {
            kernel_for::<Avx512Vnni>(dtype)
        } else if is_x86_feature_detected!("avxvnni") {
            kernel_for::<AvxVnni>(dtype)
        } else {
            kernel_for::<Avx2>(dtype)
        }?;
        let whole = rows.is_multiple_of(ROWS) && columns.is_multiple_of(dtype.block_size());
        let size = rows * (columns / dtype.block_size()) * dtype.type_size();
        (whole && size > 0 && bytes.len() == size).then_some(Weights { bytes, rows, columns, kernel })
    }
}

fn kernel_for<I: Instructions>(dtype: GgmlDType) -> Option<unsafe fn(&Task)> {
    Some(match dtype {
        GgmlDType::Q4K => I::run::<Q4K>,
        GgmlDType::Q5K => I::run::<Q5K>,
        GgmlDType::Q6K => I::run::<Q6K>,
        GgmlDType::Q4_0 => I::run::<Q4Zero>,
        GgmlDType::Q5_0 => I::run::<Q5Zero>,
        GgmlDType::Q8_0 => I::run::<Q8Zero>,
        _ => return None,
    })
}

/// `input` is [token][column], and each result [token][row]. The matrices have equal widths.
pub fn multiply<const N: usize>(matrices: [Weights; N], input: &[f32]) -> [Vec<f32>; N] {
    let columns = matrices[0].columns;
    assert!(matrices.iter().all(|matrix| matrix.columns == columns));
    let tokens = input.len() / columns;
    let spans: Vec<Span> = (0..columns.div_ceil(COLUMNS) * tokens)
        .into_par_iter()
        .with_min_len(128)
        .map(|i| {
            let rest = &input[i % tokens * columns..][..columns][i / tokens * COLUMNS..];
            // SAFETY: a `Weights` exists, so the processor has AVX2.
            unsafe { Span::quantize(&rest[..rest.len().min(COLUMNS)]) }
        })
        .collect();

    let mut results = matrices.map(|matrix| vec![0.0; tokens * matrix.rows]);
    let all_rows: usize = matrices.iter().map(|matrix| matrix.rows).sum();
    let share = all_rows.div_ceil(16 * rayon::current_num_threads()).next_multiple_of(ROWS);
    let mut tasks = Vec::new();
    for (&weights, result) in matrices.iter().zip(&mut results) {
        let out = result.as_mut_ptr();
        for start in (0..weights.rows).step_by(share) {
            tasks.push(Task { weights, rows: start..weights.rows.min(start + share), spans: &spans, tokens, out });
        }
    }
    // SAFETY: `Weights::new` checked the instructions and the size of the bytes.
    tasks.par_iter().with_max_len(1).for_each(|task| unsafe { (task.weights.kernel)(task) });
    results
}

struct Task<'a> {
    weights: Weights<'a>,
    rows: std::ops::Range<usize>,
    /// [run of 256 columns][token]
    spans: &'a [Span],
    tokens: usize,
    out: *mut f32,
}

// SAFETY: tasks write to disjoint rows of `out`.
unsafe impl Sync for Task<'_> {}

/// Up to 256 numbers of one token, as bytes with a scale for every 32.
#[repr(C, align(64))]
struct Span {
    quants: [i32; 64],
    scales: [f32; 8],
    /// The sums of every 32 and of every 16 numbers, which the weights' offsets multiply.
    sums: [f32; 8],
    half_sums: [f32; 16],
}

impl Span {
    #[target_feature(enable = "avx2,fma")]
    fn quantize(input: &[f32]) -> Span {
        let mut span = Span { quants: [0; 64], scales: [0.0; 8], sums: [0.0; 8], half_sums: [0.0; 16] };
        for (block, xs) in input.as_chunks::<32>().0.iter().enumerate() {
            // Without its sign, a float orders as its bits do.
            let largest = f32::from_bits(xs.iter().fold(0, |max, x| max.max(x.to_bits() & !(1 << 31))));
            let scale = largest.max(1e-30) / 127.0;
            // SAFETY: the loads and the store are within 32 floats and 32 bytes.
            let sums: [i64; 4] = unsafe {
                let round = |at| {
                    _mm256_cvtps_epi32(_mm256_mul_ps(
                        _mm256_loadu_ps(xs.as_ptr().add(at)),
                        _mm256_set1_ps(scale.recip()),
                    ))
                };
                let bytes = _mm256_packs_epi16(
                    _mm256_packs_epi32(round(0), round(8)),
                    _mm256_packs_epi32(round(16), round(24)),
                );
                let bytes = _mm256_permutevar8x32_epi32(bytes, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
                _mm256_storeu_si256(span.quants[8 * block..][..8].as_mut_ptr().cast(), bytes);
                std::mem::transmute(_mm256_sad_epu8(
                    _mm256_xor_si256(bytes, _mm256_set1_epi8(-128)),
                    _mm256_setzero_si256(),
                ))
            };
            let halves = [0, 2].map(|i| (sums[i] + sums[i + 1] - 16 * 128) as f32 * scale);
            span.scales[block] = scale;
            span.sums[block] = halves[0] + halves[1];
            span.half_sums[2 * block..][..2].copy_from_slice(&halves);
        }
        span
    }
}

trait Instructions {
    /// Whether `dot` adds into 32-bit lanes. Otherwise it adds into pairs of 16-bit ones.
    const WIDE: bool;
    unsafe fn dot(sum: __m256i, unsigned: __m256i, signed: __m256i) -> __m256i;
    unsafe fn run<F: Format>(task: &Task);
}

macro_rules! instructions {
    ($name:ident, $features:literal, wide: $wide:literal, |$sum:ident, $w:ident, $x:ident| $dot:expr) => {
        struct $name;

        impl Instructions for $name {
            const WIDE: bool = $wide;

            #[inline(always)]
            unsafe fn dot($sum: __m256i, $w: __m256i, $x: __m256i) -> __m256i {
                $dot
            }

            #[target_feature(enable = $features)]
            unsafe fn run<F: Format>(task: &Task) {
                run::<Self, F>(task)
            }
        }
    };
}

instructions!(Avx2, "avx2,fma,f16c", wide: false, |sum, w, x| in_order(_mm256_add_epi16(sum, _mm256_maddubs_epi16(w, x))));
instructions!(AvxVnni, "avx2,fma,f16c,avxvnni", wide: true, |sum, w, x| _mm256_dpbusd_avx_epi32(sum, w, x));
instructions!(Avx512Vnni, "avx2,fma,f16c,avx512vnni,avx512vl", wide: true, |sum, w, x| _mm256_dpbusd_epi32(sum, w, x));

/// Keeps the compiler from regrouping a chain of additions into a tree, which spills registers.
#[inline]
#[target_feature(enable = "avx2")]
fn in_order(mut sum: __m256i) -> __m256i {
    // SAFETY: the assembly is empty.
    unsafe { std::arch::asm!("/* {0} */", inout(ymm_reg) sum, options(nomem, nostack, preserves_flags)) };
    sum
}

#[inline(always)]
unsafe fn run<I: Instructions, F: Format>(task: &Task) {
    let Weights { bytes, rows, columns, .. } = task.weights;
    let stride = bytes.len() / rows;
    let mut panels: [Panel; 2] = std::mem::zeroed();
    let mut totals = vec![[_mm256_setzero_ps(); 2]; task.tokens];
    for row in task.rows.clone().step_by(ROWS) {
        let first = bytes.as_ptr().add(row * stride);
        totals.fill([_mm256_setzero_ps(); 2]);
        for (index, spans) in task.spans.chunks(task.tokens).enumerate() {
            let blocks = (columns - index * COLUMNS).min(COLUMNS) / 32;
            let groups = blocks * 8 / F::STEPS;
            // Sixteen rows read side by side defeat the hardware's prefetching, so the next
            // sixteen are fetched front to back, a little with each group.
            let mut ahead = first.wrapping_add(ROWS * (stride + index * F::BYTES));
            for plane in 0..F::PLANES {
                for (half, panel) in panels.iter_mut().enumerate() {
                    let first = first.add(8 * half * stride + index * F::BYTES);
                    F::unpack(Rows { first, stride }, blocks, plane, panel);
                }
                let mut done = 0;
                while done < task.tokens {
                    let (spans, totals) = (&spans[done..], &mut totals[done..]);
                    let ahead = (done == 0).then_some(&mut ahead);
                    done += match spans.len() {
                        1 => tile::<I, F, 1>(&panels, groups, spans, totals, ahead),
                        2 => tile::<I, F, 2>(&panels, groups, spans, totals, ahead),
                        3 | 5 | 6 | 9 => tile::<I, F, 3>(&panels, groups, spans, totals, ahead),
                        _ => tile::<I, F, 4>(&panels, groups, spans, totals, ahead),
                    };
                }
            }
        }
        for (token, total) in totals.iter().enumerate() {
            task.out.add(token * rows + row).cast::<[__m256; 2]>().write_unaligned(*total);
        }
    }
}

/// The compiler would leave these few steps a loop, which costs a fifth of the speed.
macro_rules! unroll {
    ($i:ident in [$($value:literal),*] if $wanted:expr => $body:block) => {$({
        let $i: usize = $value;
        if $wanted $body
    })*};
}

/// Adds the products of the first T tokens with both panels to their totals, and returns T.
#[inline(always)]
unsafe fn tile<I: Instructions, F: Format, const T: usize>(
    panels: &[Panel; 2],
    groups: usize,
    spans: &[Span],
    totals: &mut [[__m256; 2]],
    mut ahead: Option<&mut *const u8>,
) -> usize {
    let (spans, totals) = (&spans[..T], &mut totals[..T]);
    let run = if I::WIDE { F::STEPS } else { F::RUN };
    for group in 0..groups.min(64 / F::STEPS) {
        if let Some(ahead) = &mut ahead {
            let bytes = ROWS * F::BYTES * F::STEPS / 64 / F::PLANES;
            for line in 0..bytes.div_ceil(64) {
                _mm_prefetch::<_MM_HINT_T0>(ahead.wrapping_add(64 * line).cast());
            }
            **ahead = ahead.wrapping_add(bytes);
        }
        let mut dots = [[_mm256_setzero_si256(); 2]; T];
        let mut sums = dots;
        unroll!(i in [0, 1, 2, 3, 4, 5, 6, 7] if i < F::STEPS => {
            let step = group * F::STEPS + i;
            for t in 0..T {
                let x = _mm256_set1_epi32(spans[t].quants[step]);
                for half in 0..2 {
                    let sum = I::dot(sums[t][half], panels[half].quants[step], x);
                    sums[t][half] = sum;
                    if (i + 1).is_multiple_of(run) {
                        let wide = if I::WIDE { sum } else { _mm256_madd_epi16(sum, _mm256_set1_epi16(1)) };
                        dots[t][half] = _mm256_add_epi32(dots[t][half], wide);
                        sums[t][half] = _mm256_setzero_si256();
                    }
                }
            }
        });
        for t in 0..T {
            let scale = _mm256_set1_ps(spans[t].scales[group * F::STEPS / 8]);
            let sum = _mm256_set1_ps(if F::STEPS == 8 { spans[t].sums[group] } else { spans[t].half_sums[group] });
            for half in 0..2 {
                let scale = _mm256_mul_ps(scale, panels[half].scales[group]);
                let total = _mm256_fmadd_ps(sum, panels[half].offsets[group], totals[t][half]);
                totals[t][half] = _mm256_fmadd_ps(_mm256_cvtepi32_ps(dots[t][half]), scale, total);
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

    // What VNNI computes, so that the wide path runs on processors without it.
    instructions!(EmulatedVnni, "avx2,fma,f16c", wide: true, |sum, w, x| {
        _mm256_add_epi32(sum, _mm256_madd_epi16(_mm256_maddubs_epi16(w, x), _mm256_set1_epi16(1)))
    });

    fn check(dtype: GgmlDType, weights: Vec<f32>, input: Vec<f32>, columns: usize) {
        let (rows, tokens) = (weights.len() / columns, input.len() / columns);
        let weights = Tensor::from_vec(weights, (rows, columns), &Device::Cpu).unwrap();
        let weights = QTensor::quantize(&weights, dtype).unwrap();
        let exact = Tensor::from_slice(&input, (tokens, columns), &Device::Cpu).unwrap();
        let exact = exact.matmul(&weights.dequantize(&Device::Cpu).unwrap().t().unwrap()).unwrap();
        let exact: Vec<f32> = exact.flatten_all().unwrap().to_vec1().unwrap();
        let bytes = weights.data().unwrap();
        let best = Weights::new(&bytes, dtype, rows, columns).unwrap();
        for kernel in [best.kernel, kernel_for::<Avx2>(dtype).unwrap(), kernel_for::<EmulatedVnni>(dtype).unwrap()] {
            let [ours] = multiply([Weights { kernel, ..best }], &input);
            assert_eq!(ours.len(), exact.len());
            for (ours, exact) in ours.iter().zip(&exact) {
                assert!((ours - exact).abs() < 0.15, "{dtype:?}, {tokens} tokens: {ours} is not {exact}");
            }
        }
    }

    #[test]
    fn every_format_matches_the_dequantized_product() {
        use GgmlDType as D;
        for (dtype, columns) in
            [(D::Q4K, 512), (D::Q5K, 512), (D::Q6K, 512), (D::Q4_0, 352), (D::Q5_0, 352), (D::Q8_0, 352)]
        {
            for tokens in [1, 2, 5, 9, 16] {
                check(dtype, noise(1, 48 * columns), noise(2, tokens * columns), columns);
            }
            // The largest quants against the largest inputs would overflow too long a run.
            let extreme = (0..16 * columns).map(|i| if i % 32 == 31 { -1.0 } else { 0.97 });
            check(dtype, extreme.collect(), vec![1.0; columns], columns);
        }
    }
}
