//! The second half of a layer: one gated network, or a choice among many.

use std::collections::BTreeMap;

use candle_core::{Result, Tensor};

use super::backend::Backend;
use super::matrix::Matrix;
use crate::model::kernels::{pointwise, with_floats};
use crate::model::load::{Gguf, Shape};

pub struct Feed {
    experts: Vec<Expert>,
    /// Scores the experts, if there are several. [expert, hidden]
    router: Option<Tensor>,
    chosen: usize,
    gelu: bool,
    kernels: bool,
}

struct Expert {
    gate: Matrix,
    up: Matrix,
    down: Matrix,
}

impl Feed {
    pub fn load(file: &Gguf, layer: usize, shape: &Shape, backend: &Backend) -> anyhow::Result<Self> {
        let Shape { hidden, ffn, experts, .. } = *shape;
        let name = |part: &str| format!("blk.{layer}.ffn_{part}{}.weight", if experts > 1 { "_exps" } else { "" });
        let expert = |index: usize| {
            // Some files keep the gate's rows above those of `up`.
            let (gate, up) = if file.has(&name("gate")) {
                let own = |part| anyhow::Ok(file.tensor(&name(part), experts * ffn, hidden)?.band(index * ffn, ffn));
                (own("gate")?, own("up")?)
            } else {
                let both = file.tensor(&name("up"), experts * 2 * ffn, hidden)?;
                (both.band(2 * index * ffn, ffn), both.band((2 * index + 1) * ffn, ffn))
            };
            let down = file.tensor(&name("down"), experts * hidden, ffn)?.band(index * hidden, hidden);
            let [gate, up, down] = [gate, up, down].map(|stored| Matrix::new(stored, backend));
            anyhow::Ok(Expert { gate: gate?, up: up?, down: down? })
        };
        let router = || {
            let stored = file.tensor(&format!("blk.{layer}.ffn_gate_inp.weight"), experts, hidden)?;
            anyhow::Ok(stored.to_device(&backend.device)?.dequantize(&backend.device)?)
        };
        Ok(Feed {
            experts: (0..experts).map(expert).collect::<anyhow::Result<_>>()?,
            router: (experts > 1).then(router).transpose()?,
            chosen: shape.chosen_experts,
            gelu: shape.family.is_gemma(),
            kernels: backend.kernels && ffn.is_multiple_of(16),
        })
    }

    /// [row, hidden] to the same.
    pub fn apply(&self, x: &Tensor) -> Result<Tensor> {
        let Some(router) = &self.router else { return self.through(0, x) };
        // Each expert's rows, and its share in each.
        let mut work = BTreeMap::<usize, (Vec<u32>, Vec<f32>)>::new();
        for (scores, row) in x.matmul(&router.t()?)?.to_vec2::<f32>()?.into_iter().zip(0..) {
            let mut ranked: Vec<(usize, f32)> = scores.into_iter().enumerate().collect();
            ranked.sort_by(|a, b| b.1.total_cmp(&a.1));
            let (experts, scores): (Vec<usize>, Vec<f32>) = ranked.into_iter().take(self.chosen).unzip();
            for (expert, share) in experts.into_iter().zip(pointwise::softmax(&scores)) {
                work.entry(expert).or_default().extend([(row, share)]);
            }
        }
        let mut all_rows = Vec::new();
        let mut outputs = Vec::new();
        for (expert, (rows, shares)) in work {
            let y = self.through(expert, &x.index_select(&Tensor::new(&rows[..], x.device())?, 0)?)?;
            outputs.push(y.broadcast_mul(&Tensor::from_vec(shares, (rows.len(), 1), x.device())?)?);
            all_rows.extend(rows);
        }
        x.zeros_like()?.index_add(&Tensor::new(all_rows, x.device())?, &Tensor::cat(&outputs, 0)?, 0)
    }

    fn through(&self, expert: usize, x: &Tensor) -> Result<Tensor> {
        let Expert { gate, up, down } = &self.experts[expert];
        let [gate, up] = Matrix::apply_all([gate, up], x)?;
        if !self.kernels {
            return down.apply(&((if self.gelu { gate.gelu()? } else { gate.silu()? }) * up)?);
        }
        let activation = if self.gelu { pointwise::GELU } else { pointwise::SILU };
        let gated = with_floats(&gate, |gate| with_floats(&up, |up| pointwise::gated(activation, gate, up)))??;
        down.apply(&Tensor::from_vec(gated, gate.shape(), gate.device())?)
    }
}
