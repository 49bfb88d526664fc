//! Rotary position embedding, for rows that each have a position of their own.

use candle_core::{Device, Result, Tensor};
use candle_nn::rotary_emb::{rope, rope_i};

use crate::model::load::{Reach, Shape};

/// What one forward pass does to the queries and keys of some layers.
pub struct Turn {
    /// Cosines and sines, unless nothing turns.
    angles: Option<[Tensor; 2]>,
    /// Each row's factor for its queries, unless all are 1.
    gains: Option<Tensor>,
    interleaved: bool,
}

impl Turn {
    pub fn new(shape: &Shape, reach: Reach, positions: &[usize], device: &Device) -> Result<Self> {
        let rotary = &shape.rotary;
        let frequencies = if reach == Reach::Near { &rotary.near_frequencies } else { &rotary.frequencies };
        let table = |wave: fn(f64) -> f64| {
            let row = |&at: &usize| frequencies.iter().map(move |f| (rotary.magnitude * wave(at as f64 * f)) as f32);
            Tensor::from_vec(positions.iter().flat_map(row).collect(), (positions.len(), 1, frequencies.len()), device)
        };
        let heat = |at: usize| 1.0 + rotary.temperature * (at as f64 / rotary.original).floor().ln_1p();
        let gains: Vec<f32> = positions.iter().map(|&at| (shape.scales.attention * heat(at)) as f32).collect();
        let is_scaled = gains.iter().any(|&gain| gain != 1.0);
        Ok(Turn {
            angles: if reach == Reach::Unordered { None } else { Some([table(f64::cos)?, table(f64::sin)?]) },
            gains: is_scaled.then(|| Tensor::from_vec(gains, (positions.len(), 1, 1), device)).transpose()?,
            interleaved: shape.family.interleaves_rope(),
        })
    }

    pub fn queries(&self, x: &Tensor) -> Result<Tensor> {
        let x = self.keys(x)?;
        self.gains.as_ref().map_or(Ok(x.clone()), |gains| x.broadcast_mul(gains))
    }

    /// `x` is [row, head, dim]. To candle, each row is a sequence of one token.
    pub fn keys(&self, x: &Tensor) -> Result<Tensor> {
        let Some([cos, sin]) = &self.angles else { return Ok(x.clone()) };
        let rotate = if self.interleaved { rope_i } else { rope };
        let width = 2 * cos.dim(2)?;
        let turned = rotate(&x.narrow(2, 0, width)?.contiguous()?.unsqueeze(2)?, cos, sin)?.squeeze(2)?;
        match x.dim(2)? - width {
            0 => Ok(turned),
            rest => Tensor::cat(&[turned, x.narrow(2, width, rest)?], 2)?.contiguous(),
        }
    }
}
