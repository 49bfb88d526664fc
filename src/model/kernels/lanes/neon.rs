//! Lanes in NEON.
//!
//! SAFETY of every method: the build's target has these instructions.

use std::arch::aarch64::*;
use std::arch::asm;

use super::{Lanes, f16, registers};

#[derive(Clone, Copy)]
pub struct Neon([float32x4_t; 4]);

/// From the bits of four half-precision numbers.
#[inline]
#[target_feature(enable = "neon")]
pub fn widen(halves: uint16x4_t) -> float32x4_t {
    let floats;
    // SAFETY: it touches only the two registers.
    unsafe { asm!("fcvtl {:v}.4s, {:v}.4h", lateout(vreg) floats, in(vreg) halves, options(pure, nomem, nostack)) };
    floats
}

#[inline]
#[target_feature(enable = "neon")]
fn fma(a: float32x4_t, b: float32x4_t, c: float32x4_t) -> float32x4_t {
    vfmaq_f32(c, a, b)
}

#[inline]
#[target_feature(enable = "neon")]
fn raise(x: float32x4_t) -> float32x4_t {
    vreinterpretq_f32_u32(vshlq_n_u32::<23>(vreinterpretq_u32_f32(x)))
}

registers!(
    Neon[0, 1, 2, 3], splat: vdupq_n_f32, widen: widen, fma: fma, raise: raise,
    add: vaddq_f32, mul: vmulq_f32, div: vdivq_f32, max: vmaxnmq_f32, min: vminnmq_f32
);
