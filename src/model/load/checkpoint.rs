//! Converts a transformers checkpoint (safetensors, sharded or not) to a quantized GGUF file.

use std::f64::consts::TAU;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use candle_core::quantized::gguf_file::{self, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::safetensors::MmapedSafetensors;
use candle_core::{DType, Device, Tensor};
use indicatif::ProgressBar;
use rayon::prelude::*;
use serde::Deserialize;
use serde_json::Value as Json;

use super::Family;
use crate::error::contain;

#[derive(Deserialize)]
struct Config {
    model_type: String,
    num_hidden_layers: u32,
    hidden_size: u32,
    intermediate_size: u32,
    num_attention_heads: u32,
    num_key_value_heads: Option<u32>,
    head_dim: Option<u32>,
    max_position_embeddings: u32,
    rms_norm_eps: f32,
    rope_theta: Option<f64>,
    /// transformers 5 renamed `rope_scaling`, and moved `rope_theta` into it.
    rope_scaling: Option<Json>,
    rope_parameters: Option<Json>,
}

impl Config {
    fn head_dim(&self) -> u32 {
        self.head_dim.unwrap_or(self.hidden_size / self.num_attention_heads.max(1))
    }

    fn rope(&self, key: &str) -> &Json {
        self.rope_scaling.as_ref().or(self.rope_parameters.as_ref()).map_or(&Json::Null, |rope| &rope[key])
    }

    fn rope_base(&self) -> f64 {
        self.rope_theta.or(self.rope("rope_theta").as_f64()).unwrap_or(10_000.0)
    }

    fn rope_number(&self, key: &str) -> Result<f64> {
        self.rope(key).as_f64().with_context(|| format!("its RoPE scaling lacks {key}"))
    }

    /// Llama 3 slows long waves down by `factor`, keeps short ones, and blends those between.
    fn llama3_divisors(&self) -> Result<Vec<f32>> {
        let (low, high) = (self.rope_number("low_freq_factor")?, self.rope_number("high_freq_factor")?);
        let (factor, context) = (self.rope_number("factor")?, self.rope_number("original_max_position_embeddings")?);
        let divisor = |i: u32| {
            let wavelength = TAU * self.rope_base().powf(f64::from(2 * i) / f64::from(self.head_dim()));
            let kept = ((context / wavelength - low) / (high - low)).clamp(0.0, 1.0);
            ((1.0 - kept) / factor + kept).recip() as f32
        };
        Ok((0..self.head_dim().min(4096) / 2).map(divisor).collect())
    }
}

/// Writes `target` whole or not at all.
pub fn convert(folder: &Path, target: &Path, progress: &ProgressBar) -> Result<()> {
    let json = read_json(folder, "config.json")?;
    let family = Family::named(json["model_type"].as_str().unwrap_or("unnamed"))?;
    ensure!(
        json["quantization_config"].is_null(),
        "its weights are already quantized, in a form that aprt cannot read"
    );
    let config = Config::deserialize(&json).context("config.json")?;
    let mut metadata = describe(&config);
    metadata.extend(describe_tokenizer(folder, &json)?);

    let mut tensors = quantize(folder, &config, family, progress)?;
    match config.rope("rope_type").as_str().or(config.rope("type").as_str()).unwrap_or("default") {
        "default" => {}
        "linear" => {
            let factor = Value::F32(config.rope_number("factor")? as f32);
            metadata.push((format!("{}.rope.scaling.factor", config.model_type), factor));
        }
        "llama3" => {
            let divisors = Tensor::new(config.llama3_divisors()?, &Device::Cpu)?;
            tensors.push(("rope_freqs.weight".into(), QTensor::quantize(&divisors, GgmlDType::F32)?));
        }
        other => bail!("its RoPE scaling, {other}, is not supported"),
    }

    let parent = target.parent().context("the converted file has no folder")?;
    std::fs::create_dir_all(parent)?;
    let mut out = BufWriter::new(tempfile::NamedTempFile::new_in(parent)?);
    let metadata: Vec<_> = metadata.iter().map(|(key, value)| (key.as_str(), value)).collect();
    let tensors: Vec<_> = tensors.iter().map(|(name, tensor)| (name.as_str(), tensor)).collect();
    gguf_file::write(&mut out, &metadata, &tensors)?;
    out.flush()?;
    let file = out.into_parts().0;
    file.as_file().sync_all()?;
    file.persist(target)?;
    Ok(())
}

fn read_text(folder: &Path, name: &str) -> Result<String> {
    let text = std::fs::read_to_string(folder.join(name)).context(name.to_owned())?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn read_json(folder: &Path, name: &str) -> Result<Json> {
    serde_json::from_str(&read_text(folder, name)?).context(name.to_owned())
}

fn describe(config: &Config) -> Vec<(String, Value)> {
    let entries = [
        ("block_count", Value::U32(config.num_hidden_layers)),
        ("context_length", Value::U32(config.max_position_embeddings)),
        ("embedding_length", Value::U32(config.hidden_size)),
        ("feed_forward_length", Value::U32(config.intermediate_size)),
        ("attention.head_count", Value::U32(config.num_attention_heads)),
        ("attention.head_count_kv", Value::U32(config.num_key_value_heads.unwrap_or(config.num_attention_heads))),
        ("attention.key_length", Value::U32(config.head_dim())),
        ("attention.layer_norm_rms_epsilon", Value::F32(config.rms_norm_eps)),
        ("rope.dimension_count", Value::U32(config.head_dim())),
        ("rope.freq_base", Value::F32(config.rope_base() as f32)),
    ];
    let entries = entries.into_iter().map(|(key, value)| (format!("{}.{key}", config.model_type), value));
    entries.chain([("general.architecture".into(), Value::String(config.model_type.clone()))]).collect()
}

fn describe_tokenizer(folder: &Path, config: &Json) -> Result<Vec<(String, Value)>> {
    let text = read_text(folder, "tokenizer.json")?;
    let tokenizer =
        contain(|| text.parse::<tokenizers::Tokenizer>().map_err(anyhow::Error::msg)).context("tokenizer.json")?;
    let settings = read_json(folder, "tokenizer_config.json").unwrap_or_default();
    let special = |key: &str| {
        let named = settings[key].as_str().or(settings[key]["content"].as_str());
        named
            .and_then(|name| tokenizer.token_to_id(name))
            .or_else(|| config[format!("{key}_id")].as_u64()?.try_into().ok())
    };
    let (bos, eos) = (special("bos_token"), special("eos_token"));
    let starts_with_bos = tokenizer.encode("a", true).is_ok_and(|encoded| encoded.get_ids().first().copied() == bos);
    let add_bos = starts_with_bos || settings["add_bos_token"] == true;
    let template = read_text(folder, "chat_template.jinja").ok().or(settings["chat_template"].as_str().map(Into::into));
    let entries = [
        ("tokenizer.huggingface.json", Some(Value::String(text))),
        ("tokenizer.chat_template", template.map(Value::String)),
        ("tokenizer.ggml.bos_token_id", bos.map(Value::U32)),
        ("tokenizer.ggml.eos_token_id", eos.map(Value::U32)),
        ("tokenizer.ggml.add_bos_token", Some(Value::Bool(add_bos))),
    ];
    Ok(entries.into_iter().filter_map(|(key, value)| Some((key.into(), value?))).collect())
}

fn shards(folder: &Path) -> Result<Vec<PathBuf>> {
    const INDEX: &str = "model.safetensors.index.json";
    if !folder.join(INDEX).exists() {
        return Ok(vec![folder.join("model.safetensors")]);
    }
    let index = read_json(folder, INDEX)?;
    let names = index["weight_map"].as_object().with_context(|| format!("{INDEX} has no weight_map"))?;
    let names: std::collections::BTreeSet<_> = names.values().filter_map(Json::as_str).collect();
    Ok(names.into_iter().map(|name| folder.join(name)).collect())
}

fn quantize(folder: &Path, config: &Config, family: Family, progress: &ProgressBar) -> Result<Vec<(String, QTensor)>> {
    // SAFETY: as for any mapped file, nobody may rewrite it in place while we run.
    let weights = unsafe { MmapedSafetensors::multi(&shards(folder)?) }
        .context("its weights are missing, truncated or damaged")?;
    let sizes = weights.tensors().into_iter().map(|(name, view)| (name, view.shape().iter().product::<usize>() as u64));
    let mut sources: Vec<_> = sizes.filter_map(|(name, size)| Some((rename(&name)?, name, size))).collect();
    sources.sort();
    let parameters = sources.iter().map(|(_, _, size)| size).sum();
    let tied = sources.iter().all(|(name, ..)| name != "output.weight");
    progress.set_length(parameters);
    let convert = |(name, source, size): &(String, String, u64)| {
        let mut tensor = weights.load(source, &Device::Cpu)?.to_dtype(DType::F32)?;
        if family == Family::Gemma && name.ends_with("norm.weight") {
            tensor = (tensor + 1.0)?;
        }
        if family.interleaves_rope() && (name.contains("attn_q.") || name.contains("attn_k.")) {
            let half = config.head_dim() as usize / 2;
            let heads = tensor.dim(0)?.checked_div(2 * half).context("its heads have no size")?;
            tensor = tensor.reshape((heads, 2, half, ()))?.transpose(1, 2)?.reshape(tensor.shape())?;
        }
        let dtype = match tensor.dims() {
            _ if *size < 1 << 16 => GgmlDType::F32,
            [_, columns] if columns.is_multiple_of(256) && parameters > SMALL => {
                mixture(name, config.num_hidden_layers, tied)
            }
            [_, columns] if columns.is_multiple_of(32) => GgmlDType::Q8_0,
            _ => GgmlDType::F32,
        };
        let quantized = QTensor::quantize(&tensor, dtype)?;
        progress.inc(*size);
        Ok((name.clone(), quantized))
    };
    sources.par_iter().with_max_len(1).map(|source| contain(|| convert(source))).collect()
}

/// Models below this many parameters lose too much at four bits, and are fast at eight.
const SMALL: u64 = 1_000_000_000;

/// Four bits, and six where errors hurt most: the head, and the values and down projections of
/// the first, the last and every third layer. This is the mixture known as Q4_K_M.
fn mixture(name: &str, layers: u32, tied: bool) -> GgmlDType {
    let sensitive = match name.split('.').collect::<Vec<_>>()[..] {
        ["output", _] => true,
        ["token_embd", _] => tied,
        ["blk", layer, "attn_v" | "ffn_down", _] => {
            layer.parse().is_ok_and(|i: u32| i < layers / 8 || i >= layers - layers / 8 || (i - layers / 8) % 3 == 2)
        }
        _ => false,
    };
    if sensitive { GgmlDType::Q6K } else { GgmlDType::Q4K }
}

/// GGUF's name for a transformers tensor, if the decoder uses it.
fn rename(name: &str) -> Option<String> {
    let (path, kind) = name.trim_start_matches("model.").rsplit_once('.')?;
    let (layer, part) = match path.strip_prefix("layers.") {
        Some(rest) => rest.split_once('.').map(|(layer, part)| (format!("blk.{layer}."), part))?,
        None => (String::new(), path),
    };
    let part = match part {
        "embed_tokens" => "token_embd",
        "norm" => "output_norm",
        "lm_head" => "output",
        "input_layernorm" => "attn_norm",
        "self_attn.q_proj" => "attn_q",
        "self_attn.k_proj" => "attn_k",
        "self_attn.v_proj" => "attn_v",
        "self_attn.o_proj" => "attn_output",
        "self_attn.q_norm" => "attn_q_norm",
        "self_attn.k_norm" => "attn_k_norm",
        "post_attention_layernorm" => "ffn_norm",
        "mlp.gate_proj" => "ffn_gate",
        "mlp.up_proj" => "ffn_up",
        "mlp.down_proj" => "ffn_down",
        _ => return None,
    };
    Some(format!("{layer}{part}.{kind}"))
}
