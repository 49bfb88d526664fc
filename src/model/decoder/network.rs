//! The weights and the forward pass.

use std::sync::atomic::AtomicBool;

use candle_core::{Device, Result, Tensor};
use candle_nn::ops::rms_norm;

use super::backend::{Backend, check};
use super::cache::{Cache, Sight};
use super::feed::Feed;
use super::matrix::Matrix;
use super::rope::Turn;
use super::tree::Batch;
use crate::model::kernels::with_floats;
use crate::model::load::{Gguf, Reach, Shape, Stored};
use crate::world::Reply;

struct Layer {
    attention_norm: Tensor,
    q: Projection,
    k: Projection,
    v: Projection,
    output: Matrix,
    ffn_norm: Tensor,
    feed: Feed,
    /// Gemma 3 also normalises what each half adds.
    after: [Option<Tensor>; 2],
}

/// Qwen2 adds a bias to its heads, and Qwen3 and Gemma 3 normalise them.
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
    pub shape: Shape,
    device: Device,
    pub kernels: bool,
}

fn scaled(x: Tensor, factor: f64) -> Result<Tensor> {
    if factor == 1.0 { Ok(x) } else { x * factor }
}

impl Network {
    /// Each row's state before the last layer's second half, which only a prediction needs.
    pub fn forward(&self, batch: &Batch, caches: &mut [Cache], interrupt: &AtomicBool) -> Reply<Tensor> {
        let Shape { eps, scales, .. } = self.shape;
        // For each reach, made when a layer first needs it.
        let mut outlooks: [Option<(Turn, Sight)>; 3] = Default::default();
        let mut x = scaled(self.embedding.select(&batch.tokens)?.to_device(&self.device)?, scales.embedding)?;
        for (index, (layer, cache)) in self.layers.iter().zip(caches).enumerate() {
            check(interrupt)?;
            let reach = self.shape.reach(index);
            let (turn, sight) = match &mut outlooks[reach as usize] {
                Some(known) => known,
                unknown => {
                    let view = batch.near.as_ref().filter(|_| reach == Reach::Near).unwrap_or(&batch.view);
                    unknown.insert((Turn::new(&self.shape, reach, &batch.positions, &self.device)?, Sight::new(view)))
                }
            };
            let h = rms_norm(&x, &layer.attention_norm, eps)?;
            let [q, k, v] = Matrix::apply_all([&layer.q.matrix, &layer.k.matrix, &layer.v.matrix], &h)?;
            let q = turn.queries(&self.heads(q, &layer.q)?)?;
            let k = turn.keys(&self.heads(k, &layer.k)?)?;
            let mixed = cache.attend(&q, &k, &self.heads(v, &layer.v)?, sight)?;
            x = self.add(&x, layer.output.apply(&mixed)?, &layer.after[0])?;
            if index + 1 < self.layers.len() {
                x = self.feed(&x, layer)?;
            }
        }
        Ok(x)
    }

    pub fn logits(&self, states: &Tensor) -> Result<Tensor> {
        let x = self.layers.last().map_or(Ok(states.clone()), |layer| self.feed(states, layer))?;
        self.head.apply(&scaled(rms_norm(&x, &self.norm, self.shape.eps)?, self.shape.scales.logits)?)
    }

    fn feed(&self, x: &Tensor, layer: &Layer) -> Result<Tensor> {
        self.add(x, layer.feed.apply(&rms_norm(x, &layer.ffn_norm, self.shape.eps)?)?, &layer.after[1])
    }

    fn add(&self, x: &Tensor, y: Tensor, norm: &Option<Tensor>) -> Result<Tensor> {
        let y = norm.as_ref().map_or(Ok(y.clone()), |norm| rms_norm(&y, norm, self.shape.eps))?;
        let share = self.shape.scales.residual;
        if !self.kernels {
            return x + scaled(y, share)?;
        }
        // candle would wake threads of its own for this, which then spin beside ours.
        let sum = |x: &[f32], y: &[f32]| x.iter().zip(y).map(|(x, y)| x + y * share as f32).collect();
        Tensor::from_vec(with_floats(x, |x| with_floats(&y, |y| sum(x, y)))??, x.shape(), x.device())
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

    pub fn load(file: &Gguf, shape: &Shape, backend: &Backend) -> anyhow::Result<Self> {
        let Shape { hidden, head_dim, vocabulary, heads, kv_heads, .. } = *shape;
        let matrix = |name: &str, rows, columns| anyhow::Ok(Matrix::new(file.tensor(name, rows, columns)?, backend)?);
        let vector = |name: &str, size| {
            anyhow::Ok(file.tensor(name, 1, size)?.select(&[0])?.squeeze(0)?.to_device(&backend.device)?)
        };
        let optional = |name: &str, size| file.has(name).then(|| vector(name, size)).transpose();
        let layer = |index: usize| {
            let weight = |part: &str| format!("blk.{index}.{part}.weight");
            // Phi keeps all three in one matrix, where this one's heads come after `before` others.
            let projection = |part: &str, before: usize, own: usize| {
                let stored = match file.tensor(&weight("attn_qkv"), (heads + 2 * kv_heads) * head_dim, hidden) {
                    Ok(all) => all.band(before * head_dim, own * head_dim),
                    Err(_) => file.tensor(&weight(part), own * head_dim, hidden)?,
                };
                anyhow::Ok(Projection {
                    matrix: Matrix::new(stored, backend)?,
                    bias: optional(&format!("blk.{index}.{part}.bias"), own * head_dim)?,
                    norm: optional(&weight(&format!("{part}_norm")), head_dim)?,
                })
            };
            anyhow::Ok(Layer {
                attention_norm: vector(&weight("attn_norm"), hidden)?,
                q: projection("attn_q", 0, heads)?,
                k: projection("attn_k", heads, kv_heads)?,
                v: projection("attn_v", heads + kv_heads, kv_heads)?,
                output: matrix(&weight("attn_output"), hidden, heads * head_dim)?,
                ffn_norm: vector(&weight("ffn_norm"), hidden)?,
                feed: Feed::load(file, index, shape, backend)?,
                after: [optional(&weight("post_attention_norm"), hidden)?, optional(&weight("post_ffw_norm"), hidden)?],
            })
        };
        let head = if file.has("output.weight") { "output.weight" } else { "token_embd.weight" };
        Ok(Network {
            embedding: file.tensor("token_embd.weight", vocabulary, hidden)?,
            layers: (0..shape.layers).map(layer).collect::<anyhow::Result<_>>()?,
            norm: vector("output_norm.weight", hidden)?,
            head: matrix(head, vocabulary, hidden)?,
            shape: shape.clone(),
            device: backend.device.clone(),
            kernels: backend.kernels,
        })
    }
}
