//! Lanes in AVX2 and AVX-512.
//!
//! SAFETY of every method: the types are private, and only the functions that enable their
//! instructions name them.

use std::arch::x86_64::*;

use super::{Kernel, Lanes, f16, has_avx2, registers};

pub fn has_avx512() -> bool {
    has_avx2() && is_x86_feature_detected!("avx512bw") && is_x86_feature_detected!("avx512vl")
}

#[target_feature(enable = "avx2,fma,f16c")]
pub fn with_avx2<K: Kernel>(kernel: K) -> K::Output {
    kernel.run::<Avx2>()
}

#[target_feature(enable = "avx2,fma,f16c,avx512f,avx512bw,avx512vl")]
pub fn with_avx512<K: Kernel>(kernel: K) -> K::Output {
    kernel.run::<Avx512>()
}

#[derive(Clone, Copy)]
struct Avx2([__m256; 2]);

#[inline]
#[target_feature(enable = "avx2")]
fn raise_8(x: __m256) -> __m256 {
    _mm256_castsi256_ps(_mm256_slli_epi32::<23>(_mm256_castps_si256(x)))
}

registers!(
    Avx2[0, 1], splat: _mm256_set1_ps, widen: _mm256_cvtph_ps, fma: _mm256_fmadd_ps, raise: raise_8,
    add: _mm256_add_ps, mul: _mm256_mul_ps, div: _mm256_div_ps, max: _mm256_max_ps, min: _mm256_min_ps
);

#[derive(Clone, Copy)]
struct Avx512([__m512; 1]);

#[inline]
#[target_feature(enable = "avx512f")]
fn raise_16(x: __m512) -> __m512 {
    _mm512_castsi512_ps(_mm512_slli_epi32::<23>(_mm512_castps_si512(x)))
}

registers!(
    Avx512[0], splat: _mm512_set1_ps, widen: _mm512_cvtph_ps, fma: _mm512_fmadd_ps, raise: raise_16,
    add: _mm512_add_ps, mul: _mm512_mul_ps, div: _mm512_div_ps, max: _mm512_max_ps, min: _mm512_min_ps;
    const SUMS: usize = 8;
);
