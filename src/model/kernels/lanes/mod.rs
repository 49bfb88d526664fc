//! Sixteen floats at a time, in vector instructions or in plain Rust, so that a kernel is written once.

#[cfg(target_arch = "aarch64")]
pub mod neon;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::array::from_fn;
use std::f32::consts::{LN_2, LOG2_E};

use half::f16;

/// Added to a small float, this rounds it and leaves the integer in the low bits.
const ROUNDER: f32 = 12_582_912.0;

#[cfg(target_arch = "x86_64")]
pub fn has_avx2() -> bool {
    is_x86_feature_detected!("avx2") && is_x86_feature_detected!("fma") && is_x86_feature_detected!("f16c")
}

pub trait Lanes: Copy {
    /// How many running sums to keep in registers.
    const SUMS: usize = 4;

    fn splat(x: f32) -> Self;
    fn load(from: &[f32; 16]) -> Self;
    fn widen(from: &[f16; 16]) -> Self;
    fn array(self) -> [f32; 16];
    fn add(self, other: Self) -> Self;
    fn mul(self, other: Self) -> Self;
    fn div(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn min(self, other: Self) -> Self;
    /// self · b + c
    fn fma(self, b: Self, c: Self) -> Self;
    /// The low bits of each lane, moved into its exponent.
    fn raise(self) -> Self;

    /// Each rounded. They lie within ±127.
    #[inline(always)]
    fn bytes(self) -> [i8; 16] {
        let rounded = self.add(Self::splat(ROUNDER)).array();
        let mut bytes = [0; 16];
        for (byte, x) in bytes.iter_mut().zip(rounded) {
            *byte = x.to_bits() as i8;
        }
        bytes
    }

    /// Exactly 0 below about -88, so that a masked score has no weight.
    #[inline(always)]
    fn exp(self) -> Self {
        // e^x = 2^n · e^r, with n = round(x / ln 2) and e^r from its series. At the lower
        // bound n is -127, whose power of two has the bits of 0.
        let x = self.max(Self::splat(-88.0)).min(Self::splat(88.0));
        let biased = x.fma(Self::splat(LOG2_E), Self::splat(ROUNDER + 127.0));
        let r = biased.add(Self::splat(-ROUNDER - 127.0)).fma(Self::splat(-LN_2), x);
        let mut series = Self::splat(1.0 / 720.0);
        for term in [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0] {
            series = series.fma(r, Self::splat(term));
        }
        series.mul(biased.raise())
    }
}

pub trait Kernel {
    type Output;
    /// Mark it `#[inline(always)]`, or it is compiled without the vector instructions.
    fn run<V: Lanes>(self) -> Self::Output;
}

pub fn dispatch<K: Kernel>(kernel: K) -> K::Output {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the processor has the instructions.
    if x86::has_avx512() {
        return unsafe { x86::with_avx512(kernel) };
    } else if has_avx2() {
        return unsafe { x86::with_avx2(kernel) };
    }
    #[cfg(target_arch = "aarch64")]
    if std::arch::is_aarch64_feature_detected!("neon") {
        return kernel.run::<neon::Neon>();
    }
    kernel.run::<[f32; 16]>()
}

/// `Lanes` for a type that wraps an array of registers, from what is done to one of them.
macro_rules! registers {
    (
        $type:ident[$($i:literal),*], splat: $splat:ident, widen: $widen:ident, fma: $fma:ident, raise: $raise:ident,
        $($name:ident: $instruction:ident),* $(; $extra:item)?
    ) => {
        impl Lanes for $type {
            $($extra)?
            registers!(@binary [$($i),*] $($name: $instruction)*);

            #[inline(always)]
            fn splat(x: f32) -> Self {
                Self([unsafe { $splat(x) }; _])
            }
            #[inline(always)]
            fn load(from: &[f32; 16]) -> Self {
                unsafe { from.as_ptr().cast::<Self>().read_unaligned() }
            }
            #[inline(always)]
            fn widen(from: &[f16; 16]) -> Self {
                let halves: [_; [$($i),*].len()] = unsafe { from.as_ptr().cast::<[_; _]>().read_unaligned() };
                Self([$(unsafe { $widen(halves[$i]) }),*])
            }
            #[inline(always)]
            fn array(self) -> [f32; 16] {
                unsafe { std::mem::transmute(self.0) }
            }
            #[inline(always)]
            fn fma(self, b: Self, c: Self) -> Self {
                Self([$(unsafe { $fma(self.0[$i], b.0[$i], c.0[$i]) }),*])
            }
            #[inline(always)]
            fn raise(self) -> Self {
                Self([$(unsafe { $raise(self.0[$i]) }),*])
            }
        }
    };
    (@binary $indices:tt $($name:ident: $instruction:ident)*) => {
        $(registers!(@one $indices $name $instruction);)*
    };
    (@one [$($i:literal),*] $name:ident $instruction:ident) => {
        #[inline(always)]
        fn $name(self, other: Self) -> Self {
            Self([$(unsafe { $instruction(self.0[$i], other.0[$i]) }),*])
        }
    };
}

use registers;

impl Lanes for [f32; 16] {
    fn splat(x: f32) -> Self {
        [x; 16]
    }
    fn load(from: &[f32; 16]) -> Self {
        *from
    }
    fn widen(from: &[f16; 16]) -> Self {
        // Moves the bits into place and rescales the exponent. Unlike `to_f32` this vectorises,
        // and it is exact for every finite value.
        from.map(|half| {
            let bits = u32::from(half.to_bits());
            f32::from_bits((bits & 0x8000) << 16 | (bits & 0x7fff) << 13) * f32::from_bits(0x7780_0000)
        })
    }
    fn array(self) -> [f32; 16] {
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
    fn min(self, other: Self) -> Self {
        from_fn(|i| self[i].min(other[i]))
    }
    fn fma(self, b: Self, c: Self) -> Self {
        from_fn(|i| self[i] * b[i] + c[i])
    }
    fn raise(self) -> Self {
        self.map(|x| f32::from_bits(x.to_bits() << 23))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Probe([f32; 16]);

    impl Kernel for Probe {
        type Output = ([f32; 16], [f32; 16], [i8; 16]);
        #[inline(always)]
        fn run<V: Lanes>(self) -> Self::Output {
            let finite = self.0.map(|x| x.max(-127.0));
            (V::load(&self.0).exp().array(), V::widen(&finite.map(f16::from_f32)).array(), V::load(&finite).bytes())
        }
    }

    #[test]
    fn all_kinds_of_lanes_match_the_standard_library() {
        let edges = [f32::NEG_INFINITY, -200.0, -20.5, -1.0, 0.0, 1e-6, 0.3, 12.0];
        let xs: [f32; 16] = from_fn(|i| edges.get(i).copied().unwrap_or(1.7 * i as f32));
        #[allow(unused_mut)]
        let mut results = vec![dispatch(Probe(xs)), Probe(xs).run::<[f32; 16]>()];
        #[cfg(target_arch = "x86_64")]
        results.extend(has_avx2().then(|| unsafe { x86::with_avx2(Probe(xs)) }));
        for (exp, wide, bytes) in results {
            for (i, x) in xs.into_iter().enumerate() {
                assert!((exp[i] - x.exp()).abs() <= 1e-5 * x.exp(), "exp({x}) = {}", exp[i]);
                assert_eq!(wide[i], f16::from_f32(x.max(-127.0)).to_f32());
                assert_eq!(f32::from(bytes[i]), x.max(-127.0).round_ties_even());
            }
        }
    }
}
