//! A transformers `config.json`, as GGUF's settings.

use std::f64::consts::TAU;

use anyhow::{Context, Result};
use candle_core::quantized::gguf_file::Value;
use serde_json::{Value as Json, json};

use super::Architecture;
use super::family::unsupported;

/// GGUF's key, and transformers' names for it.
const SIZES: [(&str, &[&str]); 9] = [
    ("block_count", &["num_hidden_layers"]),
    ("context_length", &["max_position_embeddings"]),
    ("embedding_length", &["hidden_size"]),
    ("attention.head_count", &["num_attention_heads"]),
    ("attention.head_count_kv", &["num_key_value_heads"]),
    ("attention.sliding_window", &["sliding_window"]),
    ("expert_count", &["num_experts", "num_local_experts"]),
    ("expert_used_count", &["num_experts_per_tok"]),
    ("rope.scaling.original_context_length", &["original_max_position_embeddings"]),
];
const FACTORS: [(&str, &str); 10] = [
    ("attention.layer_norm_rms_epsilon", "rms_norm_eps"),
    ("attention.scale", "attention_multiplier"),
    ("attention.temperature_scale", "llama_4_scaling_beta"),
    ("embedding_scale", "embedding_multiplier"),
    ("residual_scale", "residual_multiplier"),
    ("logit_scale", "logits_scaling"),
    ("rope.freq_base", "rope_theta"),
    ("rope.freq_base_swa", "rope_local_base_freq"),
    ("rope.scaling.yarn_beta_fast", "beta_fast"),
    ("rope.scaling.yarn_beta_slow", "beta_slow"),
];

pub struct Config {
    pub family: Architecture,
    pub layers: u32,
    pub head_dim: usize,
    /// The numbers of a head that turn.
    turning: usize,
    /// With the text model's settings and those of RoPE brought to the top.
    flat: Json,
}

/// GGUF's settings, and its tables of RoPE.
type Described = (Vec<(String, Value)>, Vec<(&'static str, Vec<f32>)>);

/// Refuses a checkpoint that could not be converted.
pub fn vet_config(json: &Json) -> Result<()> {
    Config::read(json)?.describe().map(drop)
}

impl Config {
    pub fn read(json: &Json) -> Result<Self> {
        let family = Architecture::named(json["model_type"].as_str().unwrap_or("unnamed"))?;
        // A published config leaves out what transformers takes for granted.
        let mut flat = match family {
            Architecture::Gemma3 => json!({
                "num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256, "sliding_window": 4096,
                "max_position_embeddings": 131_072, "rope_theta": 1e6, "query_pre_attn_scalar": 256,
            }),
            _ => json!({}),
        };
        let text = if json["text_config"].is_object() { &json["text_config"] } else { json };
        // transformers 5 renamed `rope_scaling`, and has one for each kind of layer.
        let rope = &text["rope_parameters"];
        let near = json!({"rope_local_base_freq": rope["sliding_attention"]["rope_theta"]});
        for part in [json, text, &text["rope_scaling"], rope, &rope["full_attention"], &near] {
            for (key, value) in part.as_object().into_iter().flatten().filter(|(_, value)| !value.is_null()) {
                flat[key] = value.clone();
            }
        }
        if !flat["quantization_config"].is_null() {
            return Err(unsupported("its weights are quantized in a form other than GGUF's"));
        }
        let mut kinds = flat["layer_types"].as_array().into_iter().flatten().filter_map(Json::as_str);
        if let Some(kind) = kinds.find(|kind| !matches!(*kind, "attention" | "full_attention" | "sliding_attention")) {
            return Err(unsupported(format!("it has {kind} layers, which cannot be forked")));
        }
        if family == Architecture::Granite && flat["num_local_experts"].as_u64().is_some_and(|count| count > 0) {
            return Err(unsupported("it is a mixture of experts other than Qwen3's"));
        }
        let size = |key: &str| {
            let size = flat[key].as_u64().filter(|size| (1..1 << 20).contains(size));
            size.map(|size| size as usize).with_context(|| format!("config.json lacks {key}"))
        };
        let head_dim = size("head_dim").or_else(|_| anyhow::Ok(size("hidden_size")? / size("num_attention_heads")?))?;
        let turning = (head_dim as f64 * flat["partial_rotary_factor"].as_f64().unwrap_or(1.0).min(1.0)) as usize;
        Ok(Config { family, layers: size("num_hidden_layers")? as u32, head_dim, turning, flat })
    }

    pub fn get(&self, key: &str) -> &Json {
        &self.flat[key]
    }

    fn number(&self, key: &str) -> Result<f64> {
        self.flat[key].as_f64().with_context(|| format!("config.json lacks {key}"))
    }

    pub fn describe(&self) -> Result<Described> {
        let whole = |size: u64| Value::U32(size as u32);
        let real = |number: f64| Value::F32(number as f32);
        let mut settings = vec![
            ("attention.key_length", whole(self.head_dim as u64)),
            ("rope.dimension_count", whole(self.turning as u64)),
        ];
        let size = |names: &[&str]| names.iter().find_map(|name| self.flat[name].as_u64());
        settings.extend(SIZES.into_iter().filter_map(|(key, names)| Some((key, whole(size(names)?)))));
        settings.extend(FACTORS.into_iter().filter_map(|(key, name)| Some((key, real(self.flat[name].as_f64()?)))));
        settings
            .extend(self.flat["query_pre_attn_scalar"].as_f64().map(|size| ("attention.scale", real(size.powf(-0.5)))));

        let mut tables = Vec::new();
        let stated = self.flat["attention_factor"].as_f64();
        match self.flat["rope_type"].as_str().or(self.flat["type"].as_str()).unwrap_or("default") {
            "default" => {}
            "linear" => settings.push(("rope.scaling.factor", real(self.number("factor")?))),
            "llama3" => tables.push(("rope_freqs.weight", self.llama3_divisors()?)),
            _ if self.flat["short_factor"].is_array() => {
                let original = self.number("original_max_position_embeddings")?;
                let stretch =
                    self.number("factor").or(self.number("max_position_embeddings").map(|all| all / original))?;
                let magnitude = stated.unwrap_or((1.0 + stretch.max(1.0).ln() / original.ln()).sqrt());
                settings.push(("rope.scaling.attn_factor", real(magnitude)));
                tables.push(("rope_factors_short.weight", serde_json::from_value(self.flat["short_factor"].clone())?));
            }
            "yarn" => {
                let factor = self.number("factor")?;
                let gain = |weight: f64| 1.0 + 0.1 * weight * factor.max(1.0).ln();
                let magnitude = match (self.number("mscale"), self.number("mscale_all_dim")) {
                    (Ok(own), Ok(all)) if own * all != 0.0 => gain(own) / gain(all),
                    _ => gain(1.0),
                };
                settings.extend([
                    ("rope.scaling.type", Value::String("yarn".into())),
                    ("rope.scaling.factor", real(factor)),
                    ("rope.scaling.attn_factor", real(stated.unwrap_or(magnitude) / gain(1.0))),
                ]);
            }
            other => return Err(unsupported(format!("its RoPE scaling is {other}"))),
        }
        let name = self.family.architecture();
        let settings = settings.into_iter().map(|(key, value)| (format!("{name}.{key}"), value));
        Ok((settings.chain([("general.architecture".into(), Value::String(name.into()))]).collect(), tables))
    }

    /// Llama 3 slows long waves down by `factor`, keeps short ones, and blends those between.
    fn llama3_divisors(&self) -> Result<Vec<f32>> {
        let (low, high) = (self.number("low_freq_factor")?, self.number("high_freq_factor")?);
        let (factor, context) = (self.number("factor")?, self.number("original_max_position_embeddings")?);
        let base = self.number("rope_theta").unwrap_or(10_000.0);
        let divisor = |i: usize| {
            let wavelength = TAU * base.powf(2.0 * i as f64 / self.turning as f64);
            let kept = ((context / wavelength - low) / (high - low)).clamp(0.0, 1.0);
            ((1.0 - kept) / factor + kept).recip() as f32
        };
        Ok((0..self.turning / 2).map(divisor).collect())
    }
}
