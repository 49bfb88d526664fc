//! Rotary position embedding, for rows that each have a position of their own.

use candle_core::{Device, Result, Tensor};
use candle_nn::rotary_emb::{rope, rope_i};

use crate::model::load::Shape;

pub struct Rope {
    frequencies: Vec<f64>,
    interleaved: bool,
}

/// The angles of one forward pass.
pub struct Turn {
    cos: Tensor,
    sin: Tensor,
    interleaved: bool,
}

impl Rope {
    /// `divisors` slow single frequencies down: that is how GGUF stores Llama 3's scaling.
    pub fn new(shape: &Shape, divisors: &[f32]) -> Self {
        let frequency = |i: usize| {
            let divisor = shape.rope_scale * divisors.get(i).map_or(1.0, |&divisor| divisor.into());
            shape.rope_base.powf(-2.0 * i as f64 / shape.head_dim as f64) / divisor
        };
        Rope {
            frequencies: (0..shape.head_dim / 2).map(frequency).collect(),
            interleaved: shape.family.interleaves_rope(),
        }
    }

    pub fn at(&self, positions: &[usize], device: &Device) -> Result<Turn> {
        let table = |wave: fn(f64) -> f64| {
            let rows =
                positions.iter().flat_map(|&at| self.frequencies.iter().map(move |f| wave(at as f64 * f) as f32));
            Tensor::from_vec(rows.collect(), (positions.len(), 1, self.frequencies.len()), device)
        };
        Ok(Turn { cos: table(f64::cos)?, sin: table(f64::sin)?, interleaved: self.interleaved })
    }
}

impl Turn {
    /// `x` is [row, head, dim]. To candle, each row is a sequence of one token.
    pub fn apply(&self, x: &Tensor) -> Result<Tensor> {
        let rotate = if self.interleaved { rope_i } else { rope };
        rotate(&x.unsqueeze(2)?, &self.cos, &self.sin)?.squeeze(2)
    }
}
