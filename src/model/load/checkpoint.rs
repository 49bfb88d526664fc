//! Converts a transformers checkpoint (safetensors, sharded or not) to a quantized GGUF file.

use std::collections::BTreeMap;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use candle_core::quantized::ggml_file::qtensor_from_ggml;
use candle_core::quantized::gguf_file::{self, Value};
use candle_core::quantized::{GgmlDType, QTensor};
use candle_core::safetensors::MmapedSafetensors;
use candle_core::{DType, Device, Tensor};
use indicatif::ProgressBar;
use rayon::prelude::*;
use serde_json::Value as Json;

use super::Architecture;
use super::config::Config;
use crate::error::contain;

/// Writes `target` whole or not at all.
pub fn convert(folder: &Path, target: &Path, progress: &ProgressBar) -> Result<()> {
    let config = Config::read(&read_json(folder, "config.json")?)?;
    let (mut metadata, tables) = config.describe()?;
    metadata.extend(describe_tokenizer(folder, &config)?);
    let mut tensors = quantize(folder, &config, progress)?;
    for (name, table) in tables {
        tensors.push((name.into(), QTensor::quantize(&Tensor::new(table, &Device::Cpu)?, GgmlDType::F32)?));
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

fn describe_tokenizer(folder: &Path, config: &Config) -> Result<Vec<(String, Value)>> {
    let text = read_text(folder, "tokenizer.json")?;
    let tokenizer =
        contain(|| text.parse::<tokenizers::Tokenizer>().map_err(anyhow::Error::msg)).context("tokenizer.json")?;
    let settings = read_json(folder, "tokenizer_config.json").unwrap_or_default();
    let special = |key: &str| {
        let named = settings[key].as_str().or(settings[key]["content"].as_str());
        named
            .and_then(|name| tokenizer.token_to_id(name))
            .or_else(|| config.get(&format!("{key}_id")).as_u64()?.try_into().ok())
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

fn quantize(folder: &Path, config: &Config, progress: &ProgressBar) -> Result<Vec<(String, QTensor)>> {
    let shards = shards(folder)?;
    // SAFETY: as for any mapped file, nobody may rewrite it in place while we run.
    let map = || unsafe { MmapedSafetensors::multi(&shards) }.context("its weights are missing, truncated or damaged");
    let weights = map()?;
    // The experts of a layer are stacked in one tensor.
    let mut sources = BTreeMap::<String, BTreeMap<usize, String>>::new();
    let mut parameters = 0;
    for (source, view) in weights.tensors() {
        if let Some((name, expert)) = rename(&source, config.family) {
            parameters += view.shape().iter().product::<usize>() as u64;
            sources.entry(name).or_default().insert(expert, source);
        }
    }
    let tied = !sources.contains_key("output.weight");
    progress.set_length(parameters);
    let convert = |(name, experts): &(String, BTreeMap<usize, String>)| {
        // Mapped anew, so that the pages that have been read do not stay in memory.
        let weights = map()?;
        let parts = experts.values().map(|source| weights.load(source, &Device::Cpu)).collect::<Result<Vec<_>, _>>()?;
        let mut tensor = Tensor::cat(&parts, 0)?;
        drop((parts, weights));
        if config.family.is_gemma() && name.ends_with("norm.weight") {
            tensor = (tensor.to_dtype(DType::F32)? + 1.0)?;
        }
        if config.family.interleaves_rope() && (name.contains("attn_q.") || name.contains("attn_k.")) {
            let half = config.head_dim / 2;
            let heads = tensor.dim(0)?.checked_div(2 * half).context("its heads have no size")?;
            tensor = tensor.reshape((heads, 2, half, ()))?.transpose(1, 2)?.reshape(tensor.shape())?;
        }
        let size = tensor.elem_count() as u64;
        let dtype = match tensor.dims() {
            _ if size < 1 << 16 || name.contains("ffn_gate_inp") => GgmlDType::F32,
            [.., _, columns] if columns.is_multiple_of(256) && parameters > SMALL => mixture(name, config.layers, tied),
            [.., _, columns] if columns.is_multiple_of(32) => GgmlDType::Q8_0,
            _ => GgmlDType::F32,
        };
        Ok((name.clone(), in_bands(&tensor, dtype, progress)?))
    };
    // The embedding and the head are the largest, so they come while little else is held.
    let mut sources = Vec::from_iter(sources);
    sources.sort_by_key(|(name, _)| name.starts_with("blk."));
    sources.iter().map(|source| contain(|| convert(source))).collect()
}

/// A few rows at a time on every core, so that the whole is never there in 32 bits.
fn in_bands(tensor: &Tensor, dtype: GgmlDType, progress: &ProgressBar) -> Result<QTensor> {
    const BAND: usize = 1 << 19;
    let rows = tensor.reshape(((), tensor.dim(candle_core::D::Minus1)?))?;
    let quantize = |band: &Tensor| {
        let quantized = contain(|| Ok(QTensor::quantize(&band.force_contiguous()?.to_dtype(DType::F32)?, dtype)?))?;
        progress.inc(band.elem_count() as u64);
        anyhow::Ok(quantized.data()?.into_owned())
    };
    let bands = rows.chunk(tensor.elem_count().div_ceil(BAND).max(1), 0)?;
    let bytes = bands.par_iter().map(quantize).collect::<Result<Vec<_>>>()?.concat();
    Ok(qtensor_from_ggml(dtype, &bytes, tensor.dims().into(), &Device::Cpu)?)
}

/// Models below this many parameters lose too much at four bits, and are fast at eight.
const SMALL: u64 = 1_000_000_000;

/// Four bits, and six where errors hurt most: the head, and the values and down projections of
/// the first, the last and every third layer. This is the mixture known as Q4_K_M.
fn mixture(name: &str, layers: u32, tied: bool) -> GgmlDType {
    let sensitive = match name.split('.').collect::<Vec<_>>()[..] {
        ["output", _] => true,
        ["token_embd", _] => tied,
        ["blk", layer, "attn_v" | "ffn_down" | "ffn_down_exps", _] => {
            layer.parse().is_ok_and(|i: u32| i < layers / 8 || i >= layers - layers / 8 || (i - layers / 8) % 3 == 2)
        }
        _ => false,
    };
    if sensitive { GgmlDType::Q6K } else { GgmlDType::Q4K }
}

/// GGUF's name for a transformers tensor, if the decoder uses it, and which expert's it is.
fn rename(name: &str, family: Architecture) -> Option<(String, usize)> {
    let name = name.replace("language_model.", "");
    let name = name.trim_start_matches("model.");
    let (path, kind) =
        name.strip_suffix(".bias").map_or((name.trim_end_matches(".weight"), "weight"), |path| (path, "bias"));
    let (layer, part) = match path.strip_prefix("layers.") {
        Some(rest) => rest.split_once('.').map(|(layer, part)| (format!("blk.{layer}."), part))?,
        None => (String::new(), path),
    };
    let (expert, part) = match part.strip_prefix("mlp.experts.").and_then(|rest| rest.split_once('.')) {
        Some((expert, part)) => (expert.parse().ok()?, &*format!("mlp.experts.{part}")),
        None => (0, part),
    };
    let part = match part {
        "embed_tokens" => "token_embd",
        "norm" => "output_norm",
        "lm_head" => "output",
        "input_layernorm" => "attn_norm",
        "self_attn.q_proj" => "attn_q",
        "self_attn.k_proj" => "attn_k",
        "self_attn.v_proj" => "attn_v",
        "self_attn.qkv_proj" => "attn_qkv",
        "self_attn.o_proj" => "attn_output",
        "self_attn.q_norm" => "attn_q_norm",
        "self_attn.k_norm" => "attn_k_norm",
        "post_attention_layernorm" if family == Architecture::Gemma3 => "post_attention_norm",
        "post_attention_layernorm" | "pre_feedforward_layernorm" => "ffn_norm",
        "post_feedforward_layernorm" => "post_ffw_norm",
        "mlp.gate_proj" => "ffn_gate",
        "mlp.up_proj" | "mlp.gate_up_proj" | "shared_mlp.input_linear" => "ffn_up",
        "mlp.down_proj" | "shared_mlp.output_linear" => "ffn_down",
        "mlp.gate" => "ffn_gate_inp",
        "mlp.experts.gate_proj" => "ffn_gate_exps",
        "mlp.experts.up_proj" | "mlp.experts.gate_up_proj" => "ffn_up_exps",
        "mlp.experts.down_proj" => "ffn_down_exps",
        _ => return None,
    };
    Some((format!("{layer}{part}.{kind}"), expert))
}
