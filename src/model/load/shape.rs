//! What kind of network a file holds, and how large.

use anyhow::{Context, Result, ensure};

use super::{Architecture, Gguf, Rotary};

#[derive(Clone, Debug)]
pub struct Shape {
    pub family: Architecture,
    pub layers: usize,
    pub hidden: usize,
    /// Of each expert, if there are several.
    pub ffn: usize,
    pub experts: usize,
    /// How many of them a token takes.
    pub chosen_experts: usize,
    pub heads: usize,
    pub kv_heads: usize,
    pub head_dim: usize,
    pub vocabulary: usize,
    pub context: usize,
    /// How many tokens a near-sighted layer sees.
    pub window: Option<usize>,
    pub eps: f32,
    pub scales: Scales,
    pub rotary: Rotary,
}

/// Factors that are 1 in most models.
#[derive(Clone, Copy, Debug)]
pub struct Scales {
    pub embedding: f64,
    /// Beside the usual one over the root of the head's size.
    pub attention: f64,
    /// Of what a layer adds to the hidden state.
    pub residual: f64,
    pub logits: f64,
}

/// What a layer's attention sees of positions.
#[derive(Clone, Copy, PartialEq)]
pub enum Reach {
    Far,
    /// Only the window, with a rotation of its own.
    Near,
    /// All tokens, with no rotation.
    Unordered,
}

impl Shape {
    pub fn read(file: &Gguf) -> Result<Self> {
        let name = file.text("general.architecture").context("it names no architecture")?;
        let family = Architecture::named(name)?;
        let factor = |key: &str| file.setting(key).filter(|&factor| factor > 0.0);
        let size = |key: &str| file.setting(key).filter(|size| (1.0..2e7).contains(size)).map(|size| size as usize);
        let required = |key: &str| size(key).with_context(|| format!("{name}.{key} is missing or impossible"));
        let layers = required("block_count")?;
        let hidden = required("embedding_length")?;
        let heads = required("attention.head_count")?;
        let head_dim = size("attention.key_length").unwrap_or(hidden / heads);
        let kv_heads = size("attention.head_count_kv").unwrap_or(heads);
        ensure!(heads.is_multiple_of(kv_heads), "its {heads} heads cannot share {kv_heads} key heads");
        ensure!(head_dim > 0 && head_dim.is_multiple_of(2), "its heads have an odd size");
        let experts = size("expert_count").unwrap_or(1);
        // Tables and caches are sized from these numbers, so the weights must bear them out first.
        file.tensor(&format!("blk.{}.attn_output.weight", layers - 1), hidden, heads * head_dim)?;
        let down = format!("blk.0.ffn_down{}.weight", if experts > 1 { "_exps" } else { "" });
        let ffn = file.size_of(&down).map_or(0, |(_, columns)| columns);
        file.tensor(&down, experts * hidden, ffn)?;

        // No key says so, but the largest Gemma 3 scales by another size than its heads have.
        let usual = (family == Architecture::Gemma3 && layers == 62).then(|| (heads as f64 / hidden as f64).sqrt());
        let scales = Scales {
            embedding: factor("embedding_scale").unwrap_or(if family.is_gemma() {
                (hidden as f64).sqrt()
            } else {
                1.0
            }),
            attention: factor("attention.scale").or(usual).map_or(1.0, |scale| scale * (head_dim as f64).sqrt()),
            residual: factor("residual_scale").unwrap_or(1.0),
            logits: factor("logit_scale").map_or(1.0, f64::recip),
        };
        let rotary = Rotary::read(file, family, head_dim)?;
        Ok(Shape {
            family,
            layers,
            hidden,
            ffn,
            experts,
            chosen_experts: if experts > 1 { required("expert_used_count")?.min(experts) } else { 1 },
            heads,
            kv_heads,
            head_dim,
            vocabulary: file.size_of("token_embd.weight").context("it has no weights")?.0,
            context: required("context_length")?.min(rotary.longest),
            window: size("attention.sliding_window").filter(|_| family == Architecture::Gemma3),
            eps: file.setting("attention.layer_norm_rms_epsilon").unwrap_or(1e-6) as f32,
            scales,
            rotary,
        })
    }

    pub fn reach(&self, layer: usize) -> Reach {
        match self.family {
            Architecture::SmolLm3 if layer % 4 == 3 => Reach::Unordered,
            Architecture::Gemma3 if layer % 6 != 5 && self.window.is_some() => Reach::Near,
            _ => Reach::Far,
        }
    }

    /// Keys and values in half precision, and the final hidden state.
    pub fn bytes_per_token(&self) -> u64 {
        (4 * self.layers * self.kv_heads * self.head_dim + 4 * self.hidden) as u64
    }

    /// The weights that a token is multiplied by if it predicts nothing.
    pub fn weights_to_read(&self) -> usize {
        let attention = 2 * (self.heads + self.kv_heads) * self.head_dim;
        self.hidden * (self.layers * attention + self.layers.saturating_sub(1) * 3 * self.chosen_experts * self.ffn)
    }
}
