//! The weights and the forward pass.

use std::sync::atomic::AtomicBool;

use candle_core::{Device, Result, Tensor};
use candle_nn::ops::rms_norm;

use super::cache::{Cache, Sight};
use super::matrix::Matrix;
use super::rope::Rope;
use super::tree::Batch;
use super::{Backend, check};
use crate::model::kernels::{pointwise, with_floats};
use crate::model::load::{Family, Gguf, Shape, Stored};
use crate::world::Reply;

struct Layer {
    attention_norm: Tensor,
    q: Projection,
    k: Projection,
    v: Projection,
    output: Matrix,
    ffn_norm: Tensor,
    gate: Matrix,
    up: Matrix,
    down: Matrix,
}

/// Qwen2 adds a bias to its heads, and Qwen3 normalises them.
struct Projection {
    matrix: Matrix,
    bias: Option<Tensor>,
    norm: Option<Tensor>,
}

pub struct Network {
    /// Stays in the file: a pass reads only its own tokens' rows.
    embedding: Stored,
    layers: Vec<Layer>,
    norm: Tensor,
    head: Matrix,
    rope: Rope,
    pub shape: Shape,
    device: Device,
    pub kernels: bool,
}

impl Network {
    /// The final hidden state of each row.
    pub fn forward(&self, batch: &Batch, caches: &mut [Cache], interrupt: &AtomicBool) -> Reply<Tensor> {
        let eps = self.shape.eps;
        let turn = self.rope.at(&batch.positions, &self.device)?;
        let mut sight = Sight::new(&batch.view);
        let mut x = self.embedding.select(&batch.tokens)?.to_device(&self.device)?;
        if self.shape.family == Family::Gemma {
            x = (x * (self.shape.hidden as f64).sqrt())?;
        }
        for (layer, cache) in self.layers.iter().zip(caches) {
            check(interrupt)?;
            let h = rms_norm(&x, &layer.attention_norm, eps)?;
            let [q, k, v] = Matrix::apply_all([&layer.q.matrix, &layer.k.matrix, &layer.v.matrix], &h)?;
            let q = turn.apply(&self.heads(q, &layer.q)?)?;
            let k = turn.apply(&self.heads(k, &layer.k)?)?;
            let mixed = cache.attend(&q, &k, &self.heads(v, &layer.v)?, &mut sight)?;
            x = (x + layer.output.apply(&mixed)?)?;

            let h = rms_norm(&x, &layer.ffn_norm, eps)?;
            let [gate, up] = Matrix::apply_all([&layer.gate, &layer.up], &h)?;
            x = (x + layer.down.apply(&self.gated(&gate, &up)?)?)?;
        }
        Ok(rms_norm(&x, &self.norm, eps)?)
    }

    pub fn logits(&self, states: &Tensor) -> Result<Tensor> {
        self.head.apply(states)
    }

    /// [row, head · dim] to [row, head, dim].
    fn heads(&self, mut x: Tensor, projection: &Projection) -> Result<Tensor> {
        if let Some(bias) = &projection.bias {
            x = x.broadcast_add(bias)?;
        }
        let x = x.reshape((x.dim(0)?, (), self.shape.head_dim))?;
        match &projection.norm {
            Some(norm) => rms_norm(&x, norm, self.shape.eps),
            None => Ok(x),
        }
    }

    fn gated(&self, gate: &Tensor, up: &Tensor) -> Result<Tensor> {
        let gelu = self.shape.family == Family::Gemma;
        if self.kernels && self.shape.ffn.is_multiple_of(8) {
            let activation = if gelu { pointwise::GELU } else { pointwise::SILU };
            let out = with_floats(gate, |gate| with_floats(up, |up| pointwise::gated(activation, gate, up)))??;
            return Tensor::from_vec(out, gate.shape(), gate.device());
        }
        (if gelu { gate.gelu()? } else { gate.silu()? }) * up
    }

    pub fn load(file: &Gguf, shape: &Shape, backend: &Backend) -> anyhow::Result<Self> {
        let Shape { hidden, ffn, head_dim, vocabulary, .. } = *shape;
        let matrix = |name: &str, rows, columns| anyhow::Ok(Matrix::new(file.tensor(name, rows, columns)?, backend)?);
        let vector = |name: &str, size| {
            anyhow::Ok(file.tensor(name, 1, size)?.select(&[0])?.squeeze(0)?.to_device(&backend.device)?)
        };
        let optional = |name: &str, size| file.has(name).then(|| vector(name, size)).transpose();
        let layer = |index: usize| {
            let weight = |part: &str| format!("blk.{index}.{part}.weight");
            let projection = |part: &str, heads: usize| {
                anyhow::Ok(Projection {
                    matrix: matrix(&weight(part), heads * head_dim, hidden)?,
                    bias: optional(&format!("blk.{index}.{part}.bias"), heads * head_dim)?,
                    norm: optional(&weight(&format!("{part}_norm")), head_dim)?,
                })
            };
            anyhow::Ok(Layer {
                attention_norm: vector(&weight("attn_norm"), hidden)?,
                q: projection("attn_q", shape.heads)?,
                k: projection("attn_k", shape.kv_heads)?,
                v: projection("attn_v", shape.kv_heads)?,
                output: matrix(&weight("attn_output"), hidden, shape.heads * head_dim)?,
                ffn_norm: vector(&weight("ffn_norm"), hidden)?,
                gate: matrix(&weight("ffn_gate"), ffn, hidden)?,
                up: matrix(&weight("ffn_up"), ffn, hidden)?,
                down: matrix(&weight("ffn_down"), hidden, ffn)?,
            })
        };
        let divisors = optional("rope_freqs.weight", head_dim / 2)?.map(|divisors| divisors.to_vec1()).transpose()?;
        let head = if file.has("output.weight") { "output.weight" } else { "token_embd.weight" };
        Ok(Network {
            embedding: file.tensor("token_embd.weight", vocabulary, hidden)?,
            layers: (0..shape.layers).map(layer).collect::<anyhow::Result<_>>()?,
            norm: vector("output_norm.weight", hidden)?,
            head: matrix(head, vocabulary, hidden)?,
            rope: Rope::new(shape, &divisors.unwrap_or_default()),
            shape: shape.clone(),
            device: backend.device.clone(),
            kernels: backend.kernels,
        })
    }
}
