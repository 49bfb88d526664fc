//! Checks a device against the CPU, on a model of Qwen2.5-Coder-7B's shape with random weights.

use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::Result;
use candle_core::quantized::gguf_file::{self, Value};
use candle_core::quantized::{GgmlDType, QTensor, ggml_file};
use candle_core::{Device, Tensor};

use super::bench::{Figures, rates};
use super::decoder::{Backend, Decoder, Prediction, Query};
use super::device;
use super::load::{Gguf, Shape};
use crate::config::Options;
use crate::error::refuse;
use crate::world::ModelError;
use crate::{paths, seed};

const HIDDEN: usize = 3584;
const FFN: usize = 18944;
const KV: usize = 512;
const VOCABULARY: usize = 152_064;
/// For the mean difference of log-probabilities. Each side rounds its activations to eight bits
/// in its own way; unrelated outputs would differ by more than 2.
const TOLERANCE: f64 = 0.25;

/// Without a GPU, this checks candle's operations against our kernels.
pub fn run(options: &Options, layers: usize, figures: Figures) -> Result<&'static str> {
    let chosen = device::choose(options, 0)?;
    std::fs::create_dir_all(paths::temporary())?;
    let path = tempfile::NamedTempFile::new_in(paths::temporary())?.into_temp_path();
    write_model(&path, layers)?;
    let file = Gguf::open(&path)?;
    let load = |backend| Decoder::load(&file, &Shape::read(&file)?, &backend, 2048, Default::default());
    let expected = predictions(&mut load(Backend::new(Device::Cpu, chosen.backend.threads))?)?;
    let mut decoder = load(Backend { kernels: false, ..chosen.backend })?;
    let found = predictions(&mut decoder)?;

    let gap = |a: f32, b: f32| f64::from((a / b).ln().abs());
    let gaps = expected.iter().zip(&found).map(|(expected, found)| {
        let best = found.top.iter().find(|(token, _)| *token == expected.top[0].0);
        gap(expected.next, found.next).max(best.map_or(2.0, |&(_, p)| gap(p, expected.top[0].1)))
    });
    let difference = gaps.sum::<f64>() / expected.len() as f64;
    figures("difference_from_cpu", difference);
    if difference.is_nan() || difference > TOLERANCE {
        return Err(refuse(
            format!("{} disagrees with the CPU", chosen.name),
            "pass --device cpu, and report this with the name of your GPU",
        ));
    }
    rates(&mut decoder, &[1, 9, 16, 64], figures).map_err(ModelError::into_error)?;
    Ok(chosen.name)
}

/// A prefill, then passes of 1, 5 and 16 rows, which take different paths on a GPU.
fn predictions(decoder: &mut Decoder) -> Result<Vec<Prediction>> {
    let token = |index: u64| (seed::derive(0, index) % VOCABULARY as u64) as u32;
    let prompt: Vec<u32> = (0..40).map(token).collect();
    let mut all = decoder.predict(&[Query { tokens: &prompt, last: 16 }]).map_err(ModelError::into_error)?.concat();
    for count in [1, 5, 16] {
        let branches: Vec<Vec<u32>> = (0..count)
            .map(|branch| [&prompt[..20 + branch as usize], &[token(100 * count + branch)]].concat())
            .collect();
        let queries: Vec<Query> = branches.iter().map(|tokens| Query { tokens, last: 1 }).collect();
        all.extend(decoder.predict(&queries).map_err(ModelError::into_error)?.concat());
    }
    Ok(all)
}

/// Quantizing billions of numbers would take minutes, so a matrix is drawn from a pool of blocks.
fn random(rows: usize, columns: usize, dtype: GgmlDType, gain: f32, seed: u64) -> Result<QTensor> {
    let spread = gain * (12.0 / columns as f32).sqrt();
    let pool = Tensor::from_iter((0..1 << 18).map(|index| (seed::uniform(seed, index) - 0.5) * spread), &Device::Cpu)?;
    let pool = QTensor::quantize(&pool, dtype)?;
    let pool = pool.data()?;
    let blocks: Vec<&[u8]> = pool.chunks(dtype.type_size()).collect();
    let drawn = (0..rows * columns / dtype.block_size())
        .map(|index| blocks[seed::derive(seed, index as u64) as usize % blocks.len()]);
    let dims = if rows == 1 { vec![columns] } else { vec![rows, columns] };
    Ok(ggml_file::qtensor_from_ggml(dtype, &drawn.collect::<Vec<_>>().concat(), dims, &Device::Cpu)?)
}

fn write_model(path: &Path, layers: usize) -> Result<()> {
    use GgmlDType::{F32, Q4K, Q6K};
    let norm = QTensor::quantize(&Tensor::ones(HIDDEN, candle_core::DType::F32, &Device::Cpu)?, F32)?;
    // Small outputs keep rounding errors from growing through the layers.
    let parts = [
        ("attn_q.weight", HIDDEN, HIDDEN, Q4K, 1.0),
        ("attn_k.weight", KV, HIDDEN, Q4K, 1.0),
        ("attn_v.weight", KV, HIDDEN, Q6K, 1.0),
        ("attn_q.bias", 1, HIDDEN, F32, 10.0),
        ("attn_k.bias", 1, KV, F32, 10.0),
        ("attn_v.bias", 1, KV, F32, 1.0),
        ("attn_output.weight", HIDDEN, HIDDEN, Q4K, 1.0),
        ("ffn_gate.weight", FFN, HIDDEN, Q4K, 1.0),
        ("ffn_up.weight", FFN, HIDDEN, Q4K, 1.0),
        ("ffn_down.weight", HIDDEN, FFN, Q6K, 0.5),
    ];
    let parts = parts
        .into_iter()
        .zip(1..)
        .map(|((name, rows, columns, dtype, gain), seed)| Ok((name, random(rows, columns, dtype, gain, seed)?)));
    let parts = parts.collect::<Result<Vec<_>>>()?;
    let (embedding, head) = (random(VOCABULARY, HIDDEN, Q4K, 60.0, 20)?, random(VOCABULARY, HIDDEN, Q6K, 2.0, 21)?);
    let mut tensors = vec![
        ("token_embd.weight".to_owned(), &embedding),
        ("output.weight".into(), &head),
        ("output_norm.weight".into(), &norm),
    ];
    for layer in 0..layers {
        let own = parts
            .iter()
            .map(|(name, tensor)| (*name, tensor))
            .chain([("attn_norm.weight", &norm), ("ffn_norm.weight", &norm)]);
        tensors.extend(own.map(|(name, tensor)| (format!("blk.{layer}.{name}"), tensor)));
    }
    let sizes = [
        ("block_count", layers),
        ("context_length", 32768),
        ("embedding_length", HIDDEN),
        ("feed_forward_length", FFN),
        ("attention.head_count", 28),
        ("attention.head_count_kv", 4),
        ("rope.freq_base", 1_000_000),
    ];
    let mut metadata: Vec<(String, Value)> =
        sizes.map(|(key, size)| (format!("qwen2.{key}"), Value::U32(size as u32))).into();
    metadata.push(("general.architecture".into(), Value::String("qwen2".into())));

    let mut out = BufWriter::new(std::fs::File::create(path)?);
    let metadata: Vec<_> = metadata.iter().map(|(key, value)| (key.as_str(), value)).collect();
    gguf_file::write(
        &mut out,
        &metadata,
        &tensors.iter().map(|(name, tensor)| (name.as_str(), *tensor)).collect::<Vec<_>>(),
    )?;
    Ok(out.flush()?)
}
