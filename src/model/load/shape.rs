//! What kind of network a file holds, and how large.

use anyhow::{Context, Result, ensure};

use super::Gguf;
use crate::error::refuse;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    /// Also SmolLM2 and DeepSeek-Coder.
    Llama,
    Qwen2,
    Qwen3,
    /// The first Gemma, which CodeGemma is.
    Gemma,
}

impl Family {
    /// GGUF's `general.architecture` and transformers' `model_type` agree on these names.
    pub fn named(name: &str) -> Result<Self> {
        match name {
            "llama" => Ok(Family::Llama),
            "qwen2" => Ok(Family::Qwen2),
            "qwen3" => Ok(Family::Qwen3),
            "gemma" => Ok(Family::Gemma),
            _ => Err(refuse(
                format!("the model's architecture is `{name}`, and aprt runs llama, qwen2, qwen3 and gemma"),
                "choose a model from `aprt models list`, or serve this one and pass --server URL",
            )),
        }
    }

    /// GGUF stores a Llama head's rotary pairs side by side; elsewhere they lie half a head apart.
    pub fn interleaves_rope(self) -> bool {
        self == Family::Llama
    }
}

#[derive(Clone, Debug)]
pub struct Shape {
    pub family: Family,
    pub layers: usize,
    pub hidden: usize,
    pub ffn: usize,
    pub heads: usize,
    pub kv_heads: usize,
    pub head_dim: usize,
    pub vocabulary: usize,
    pub context: usize,
    pub eps: f32,
    pub rope_base: f64,
    /// Positions are divided by this.
    pub rope_scale: f64,
}

impl Shape {
    pub fn read(file: &Gguf) -> Result<Self> {
        let name = file.text("general.architecture").context("it names no architecture")?;
        let family = Family::named(name)?;
        let number = |key: &str| file.number(&format!("{name}.{key}"));
        let size = |key: &str| number(key).filter(|size| (1.0..2e7).contains(size)).map(|size| size as usize);
        let required = |key: &str| size(key).with_context(|| format!("{name}.{key} is missing or impossible"));
        let (hidden, heads) = (required("embedding_length")?, required("attention.head_count")?);
        let rope_scale = match file.text(&format!("{name}.rope.scaling.type")).unwrap_or("linear") {
            "linear" => number("rope.scaling.factor").or(number("rope.scale_linear")).filter(|&scale| scale > 0.0),
            "none" => None,
            other => anyhow::bail!("its RoPE scaling, {other}, is not supported"),
        };
        let shape = Shape {
            family,
            layers: required("block_count")?,
            hidden,
            ffn: required("feed_forward_length")?,
            heads,
            kv_heads: size("attention.head_count_kv").unwrap_or(heads),
            head_dim: size("attention.key_length").unwrap_or(hidden / heads),
            vocabulary: file.rows("token_embd.weight").filter(|&rows| rows > 0).context("it has no weights")?,
            context: required("context_length")?,
            eps: number("attention.layer_norm_rms_epsilon").unwrap_or(1e-6) as f32,
            rope_base: number("rope.freq_base").unwrap_or(10_000.0),
            rope_scale: rope_scale.unwrap_or(1.0),
        };
        ensure!(heads.is_multiple_of(shape.kv_heads), "its {heads} heads cannot share {} key heads", shape.kv_heads);
        ensure!(shape.head_dim > 0 && shape.head_dim.is_multiple_of(2), "its heads have an odd size");
        ensure!(
            size("rope.dimension_count").is_none_or(|rotated| rotated == shape.head_dim),
            "partial RoPE is not supported"
        );
        // The cache is sized from these numbers, so the weights must bear them out first.
        file.tensor(&format!("blk.{}.attn_k.weight", shape.layers - 1), shape.kv_heads * shape.head_dim, hidden)?;
        Ok(shape)
    }

    /// Keys and values in half precision, and the final hidden state.
    pub fn bytes_per_token(&self) -> u64 {
        (4 * self.layers * self.kv_heads * self.head_dim + 4 * self.hidden) as u64
    }
}
