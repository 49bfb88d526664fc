//! Eight floats at a time, in AVX2 or in plain Rust, so that a kernel is written once.

use std::array::from_fn;

use half::f16;

pub trait Lanes: Copy {
    fn splat(x: f32) -> Self;
    fn load(from: &[f32; 8]) -> Self;
    fn widen(from: &[f16; 8]) -> Self;
    fn array(self) -> [f32; 8];
    fn add(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    fn div(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    /// self · b + c
    fn fma(self, b: Self, c: Self) -> Self;
    /// Exactly 0 below about -88, so that a masked score has no weight.
    fn exp(self) -> Self;
}

pub trait Kernel {
    type Output;
    /// Mark it `#[inline(always)]`, or it is compiled without the vector instructions.
    fn run<V: Lanes>(self) -> Self::Output;
}

pub fn dispatch<K: Kernel>(kernel: K) -> K::Output {
    #[cfg(target_arch = "x86_64")]
    if has_avx2() {
        // SAFETY: the processor has the instructions.
        return unsafe { avx2::run(kernel) };
    }
    kernel.run::<[f32; 8]>()
}

#[cfg(target_arch = "x86_64")]
pub fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c")
}

impl Lanes for [f32; 8] {
    fn splat(x: f32) -> Self {
        [x; 8]
    }
    fn load(from: &[f32; 8]) -> Self {
        *from
    }
    fn widen(from: &[f16; 8]) -> Self {
        // Moves the bits into place and rescales the exponent. Unlike `to_f32` this vectorises,
        // and it is exact for every finite value.
        from.map(|half| {
            let bits = u32::from(half.to_bits());
            f32::from_bits((bits & 0x8000) << 16 | (bits & 0x7fff) << 13) * f32::from_bits(0x7780_0000)
        })
    }
    fn array(self) -> [f32; 8] {
        self
    }
    fn add(self, other: Self) -> Self {
        from_fn(|i| self[i] + other[i])
    }
    fn mul(self, other: Self) -> Self {
        from_fn(|i| self[i] * other[i])
    }
    fn div(self, other: Self) -> Self {
        from_fn(|i| self[i] / other[i])
    }
    fn max(self, other: Self) -> Self {
        from_fn(|i| self[i].max(other[i]))
    }
    fn fma(self, b: Self, c: Self) -> Self {
        from_fn(|i| self[i] * b[i] + c[i])
    }
    fn exp(self) -> Self {
        self.map(|x| if x < -88.0 { 0.0 } else { x.min(88.0).exp() })
    }
}

#[cfg(target_arch = "x86_64")]
mod avx2 {
    use std::arch::x86_64::*;
    use std::f32::consts::{LN_2, LOG2_E};

    use super::{Kernel, Lanes, f16};

    #[target_feature(enable = "avx2,fma,f16c")]
    pub fn run<K: Kernel>(kernel: K) -> K::Output {
        kernel.run::<Avx2>()
    }

    /// SAFETY of every method: the type is private, and only `run` names it.
    #[derive(Clone, Copy)]
    struct Avx2(__m256);

    macro_rules! binary {
        ($($name:ident = $instruction:ident),*) => {$(
            #[inline(always)]
            fn $name(self, other: Self) -> Self {
                Self(unsafe { $instruction(self.0, other.0) })
            }
        )*};
    }

    impl Lanes for Avx2 {
        binary!(add = _mm256_add_ps, mul = _mm256_mul_ps, div = _mm256_div_ps, max = _mm256_max_ps);

        #[inline(always)]
        fn splat(x: f32) -> Self {
            Self(unsafe { _mm256_set1_ps(x) })
        }
        #[inline(always)]
        fn load(from: &[f32; 8]) -> Self {
            Self(unsafe { _mm256_loadu_ps(from.as_ptr()) })
        }
        #[inline(always)]
        fn widen(from: &[f16; 8]) -> Self {
            Self(unsafe { _mm256_cvtph_ps(_mm_loadu_si128(from.as_ptr().cast())) })
        }
        #[inline(always)]
        fn array(self) -> [f32; 8] {
            unsafe { std::mem::transmute(self.0) }
        }
        #[inline(always)]
        fn fma(self, b: Self, c: Self) -> Self {
            Self(unsafe { _mm256_fmadd_ps(self.0, b.0, c.0) })
        }
        #[inline(always)]
        fn exp(self) -> Self {
            // e^x = 2^n · e^r, with n = round(x / ln 2) and e^r from its series. At the lower
            // bound n is -127, whose power of two has the bits of 0.
            unsafe {
                let x = Self(_mm256_min_ps(self.max(Self::splat(-88.0)).0, _mm256_set1_ps(88.0)));
                let n = _mm256_cvtps_epi32(x.mul(Self::splat(LOG2_E)).0);
                let r = Self(_mm256_cvtepi32_ps(n)).fma(Self::splat(-LN_2), x);
                let mut series = Self::splat(1.0 / 720.0);
                for term in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
                    series = series.fma(r, Self::splat(term));
                }
                let power = _mm256_slli_epi32::<23>(_mm256_add_epi32(n, _mm256_set1_epi32(127)));
                series.mul(Self(_mm256_castsi256_ps(power)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Probe([f32; 8]);

    impl Kernel for Probe {
        type Output = [[f32; 8]; 2];
        #[inline(always)]
        fn run<V: Lanes>(self) -> Self::Output {
            [V::load(&self.0).exp().array(), V::widen(&self.0.map(|x| f16::from_f32(x.max(-9e3)))).array()]
        }
    }

    #[test]
    fn both_kinds_of_lanes_match_the_standard_library() {
        let xs = [f32::NEG_INFINITY, -200.0, -20.5, -1.0, 0.0, 1e-6, 0.3, 12.0];
        for [exp, wide] in [dispatch(Probe(xs)), Probe(xs).run::<[f32; 8]>()] {
            for i in 0..8 {
                assert!((exp[i] - xs[i].exp()).abs() <= 1e-5 * xs[i].exp(), "exp({}) = {}", xs[i], exp[i]);
                assert_eq!(wide[i], f16::from_f32(xs[i].max(-9e3)).to_f32());
            }
        }
    }
}
