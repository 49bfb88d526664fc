//! The steps that need an exponential of every number: gating and softmax.

use rayon::prelude::*;

use super::lanes::{Kernel, Lanes, dispatch};

/// x · σ(linear · x + cubic · x³): SiLU, and the tanh form of GELU, are both of this shape.
#[derive(Clone, Copy)]
pub struct Sigmoidal {
    linear: f32,
    cubic: f32,
}

pub const SILU: Sigmoidal = Sigmoidal { linear: 1.0, cubic: 0.0 };
/// 2·√(2/π), and that times 0.044715.
pub const GELU: Sigmoidal = Sigmoidal { linear: 1.595_769, cubic: 0.071_354_81 };

/// activation(gate) · up. The length is a multiple of 16.
pub fn gated(activation: Sigmoidal, gate: &[f32], up: &[f32]) -> Vec<f32> {
    const TASK: usize = 16384;
    let mut out = vec![0.0; gate.len()];
    let tasks = out.par_chunks_mut(TASK).zip(gate.par_chunks(TASK).zip(up.par_chunks(TASK)));
    tasks.for_each(|(out, (gate, up))| dispatch(Gate { activation, gate, up, out }));
    out
}

struct Gate<'a> {
    activation: Sigmoidal,
    gate: &'a [f32],
    up: &'a [f32],
    out: &'a mut [f32],
}

impl Kernel for Gate<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes>(self) {
        let (linear, cubic) = (V::splat(-self.activation.linear), V::splat(-self.activation.cubic));
        let inputs = self.gate.as_chunks().0.iter().zip(self.up.as_chunks().0);
        for (out, (x, up)) in self.out.as_chunks_mut().0.iter_mut().zip(inputs) {
            let x = V::load(x);
            let decay = x.mul(x).fma(cubic, linear).mul(x).exp();
            *out = x.mul(V::load(up)).div(decay.add(V::splat(1.0))).array();
        }
    }
}

/// Replaces each x by e^(x − max) and returns their sum. The length is a multiple of 16.
#[inline(always)]
pub fn exponentiate<V: Lanes>(xs: &mut [f32]) -> f32 {
    let xs = xs.as_chunks_mut().0;
    let mut max = V::splat(f32::MIN);
    for x in xs.iter() {
        max = max.max(V::load(x));
    }
    let shift = V::splat(-max.array().into_iter().fold(f32::MIN, f32::max));
    let mut sum = V::splat(0.0);
    for x in xs {
        let e = V::load(x).add(shift).exp();
        sum = sum.add(e);
        *x = e.array();
    }
    sum.array().iter().sum()
}

pub fn softmax(logits: &[f32]) -> Vec<f32> {
    struct Softmax<'a>(&'a mut [f32]);

    impl Kernel for Softmax<'_> {
        type Output = ();

        #[inline(always)]
        fn run<V: Lanes>(self) {
            let share = exponentiate::<V>(self.0).recip();
            self.0.iter_mut().for_each(|x| *x *= share);
        }
    }

    let mut padded = Vec::with_capacity(logits.len() + 16);
    padded.extend(logits);
    padded.resize(logits.len().next_multiple_of(16), f32::NEG_INFINITY);
    dispatch(Softmax(&mut padded));
    padded.truncate(logits.len());
    padded
}
