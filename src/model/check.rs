//! Checks a device against the CPU, on a model of Qwen2.5-Coder-7B's shape with random weights.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::Result;
use candle_core::quantized::gguf_file::{self, Value};
use candle_core::quantized::{GgmlDType, QTensor, ggml_file};
use candle_core::{Device, Tensor};

use super::bench::{Figures, rates};
use super::decoder::{Backend, Decoder, Prediction, Query};
use super::device;
use super::load::{Gguf, Shape};
use crate::config::Options;
use crate::error::{OrRefuse, refuse};
use crate::world::ModelError;
use crate::{paths, seed};

const HIDDEN: usize = 3584;
const FFN: usize = 18944;
const KV: usize = 512;
const VOCABULARY: usize = 152_064;
/// For the mean difference of log-probabilities. Each side rounds its activations to eight bits
/// in its own way; unrelated outputs would differ by more than 2.
pub(super) const TOLERANCE: f64 = 0.25;
/// The same, for a device against itself.
const OWN_TOLERANCE: f64 = 0.05;
/// Slots of a cache that evicts nothing here, and of one that `forks` overflows.
const ROOMY: usize = 4096;
const CRAMPED: usize = 224;
/// Tokens of the prefill that is interrupted: several passes on the CPU.
const PREFILL: u64 = 160;

/// Without a GPU, this checks candle's operations against our kernels. The model is written to
/// `keep`, if that is given, and left there.
pub fn run(options: &Options, layers: usize, keep: Option<&Path>, figures: Figures) -> Result<&'static str> {
    let chosen = device::choose(options, 0)?;
    let temporary;
    let path: &Path = match keep {
        Some(path) => {
            File::create_new(path).or_refuse(format!("cannot create {}", path.display()), "give --keep a new file")?;
            path
        }
        None => {
            std::fs::create_dir_all(paths::temporary())?;
            temporary = tempfile::NamedTempFile::new_in(paths::temporary())?.into_temp_path();
            &temporary
        }
    };
    write_model(path, layers)?;
    let file = Gguf::open(path)?;
    let interrupt = Arc::<AtomicBool>::default();
    let load = |backend: &Backend, slots| Decoder::load(&file, &Shape::read(&file)?, backend, slots, interrupt.clone());
    let mut judge = |name: &str, difference: f64, tolerance: f64, fault: &str| {
        figures(name, difference);
        if difference.is_nan() || difference > tolerance {
            let hint = "pass --device cpu, and report this with the name of your GPU";
            return Err(refuse(format!("{} {fault}", chosen.name), hint));
        }
        Ok(())
    };

    let mut cpu = load(&Backend::new(Device::Cpu, chosen.backend.threads), ROOMY)?;
    let backend = Backend { kernels: false, ..chosen.backend.clone() };
    let mut decoder = load(&backend, CRAMPED)?;
    let plain = difference(&passes(&mut cpu)?, &passes(&mut decoder)?);
    judge("difference_from_cpu", plain, TOLERANCE, "disagrees with the CPU")?;
    let forked = difference(&forks(&mut cpu)?, &forks(&mut decoder)?);
    judge("difference_in_forks", forked, TOLERANCE, "disagrees with the CPU once its cache is full")?;
    let resumed = resuming(&mut decoder, &interrupt)?;
    judge("difference_on_resuming", resumed, OWN_TOLERANCE, "disagrees with itself after an interruption")?;

    drop((cpu, decoder));
    rates(&mut load(&backend, ROOMY)?, &[1, 9, 16, 64], figures).map_err(ModelError::into_error)?;
    Ok(chosen.name)
}

/// The mean difference of log-probabilities, at the likeliest token or at the one that follows.
pub(super) fn difference(expected: &[Prediction], found: &[Prediction]) -> f64 {
    let gap = |a: f32, b: f32| f64::from((a / b).ln().abs());
    let gaps = expected.iter().zip(found).map(|(expected, found)| {
        let best = found.top.iter().find(|(token, _)| *token == expected.top[0].0);
        gap(expected.next, found.next).max(best.map_or(2.0, |&(_, p)| gap(p, expected.top[0].1)))
    });
    gaps.sum::<f64>() / expected.len() as f64
}

fn draw(seed: u64, count: u64) -> Vec<u32> {
    (0..count).map(|index| (seed::derive(seed, index) % VOCABULARY as u64) as u32).collect()
}

fn predict(decoder: &mut Decoder, sequences: &[Vec<u32>], last: usize) -> Result<Vec<Prediction>> {
    let queries: Vec<Query> = sequences.iter().map(|tokens| Query { tokens, last }).collect();
    Ok(decoder.predict(&queries).map_err(ModelError::into_error)?.concat())
}

/// A prefill, then passes of 1, 5 and 16 rows, which take different paths on a GPU.
fn passes(decoder: &mut Decoder) -> Result<Vec<Prediction>> {
    let prompt = draw(0, 40);
    let mut all = predict(decoder, std::slice::from_ref(&prompt), 16)?;
    for count in [1, 5, 16] {
        let branch = |branch: u64| [prompt[..20 + branch as usize].to_vec(), draw(100 * count + branch, 1)].concat();
        all.extend(predict(decoder, &(0..count).map(branch).collect::<Vec<_>>(), 1)?);
    }
    Ok(all)
}

/// Three generations of forks from each of three trunks, which overflow a cramped cache, and then
/// from the first trunk again. They are short, since among many keys a wrong one would not show.
fn forks(decoder: &mut Decoder) -> Result<Vec<Prediction>> {
    // At the parent's end, or a token before it.
    let fork = |parent: &[u32], branch: usize| {
        let seed = u64::from(parent[parent.len() - 1]) * 3 + branch as u64;
        [parent[..parent.len() - branch % 2].to_vec(), draw(seed, 2)].concat()
    };
    let mut all = Vec::new();
    for trunk in [1, 2, 3, 1] {
        let mut generation = vec![draw(trunk, 4)];
        for _ in 0..3 {
            generation = generation.iter().flat_map(|parent| [0, 1, 2].map(|branch| fork(parent, branch))).collect();
            all.extend(predict(decoder, &generation, 1)?);
        }
    }
    Ok(all)
}

/// How far a prefill that was interrupted and resumed is from one that was left alone.
fn resuming(decoder: &mut Decoder, interrupt: &AtomicBool) -> Result<f64> {
    decoder.forget_all_but(&[]);
    let start = Instant::now();
    predict(decoder, &[draw(10, PREFILL)], 1)?;
    let whole = start.elapsed();
    // A GPU has been sent a pass long before it is done with it, so the moment is searched for.
    for halvings in 1..=12 {
        // New tokens, or the slots would hold the right values before they were computed.
        let prompt = [draw(10 + u64::from(halvings), PREFILL)];
        decoder.forget_all_but(&[]);
        if is_cut_short(decoder, &prompt[0], interrupt, whole / 2u32.pow(halvings))? {
            let resumed = predict(decoder, &prompt, 32)?;
            decoder.forget_all_but(&[]);
            return Ok(difference(&predict(decoder, &prompt, 32)?, &resumed));
        }
    }
    Err(refuse("every prefill was over before it could be interrupted", "pass more --layers"))
}

/// Interrupts a prefill from another thread, and tells whether that left tokens to compute.
fn is_cut_short(decoder: &mut Decoder, tokens: &[u32], interrupt: &AtomicBool, delay: Duration) -> Result<bool> {
    let outcome = std::thread::scope(|scope| {
        scope.spawn(|| {
            std::thread::sleep(delay);
            interrupt.store(true, Ordering::SeqCst);
        });
        // It asks for no prediction, so only a pass can be interrupted.
        decoder.predict(&[Query { tokens, last: 0 }])
    });
    interrupt.store(false, Ordering::SeqCst);
    match outcome {
        Ok(_) => Ok(false),
        Err(ModelError::Interrupted) => Ok(true),
        Err(error) => Err(error.into_error()),
    }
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
        ("vocab_size", VOCABULARY),
    ];
    let mut metadata: Vec<(String, Value)> =
        sizes.map(|(key, size)| (format!("qwen2.{key}"), Value::U32(size as u32))).into();
    // llama.cpp needs all of these, with these types, to load the file.
    metadata.extend([
        ("general.architecture".into(), Value::String("qwen2".into())),
        ("tokenizer.ggml.model".into(), Value::String("none".into())),
        ("qwen2.rope.freq_base".into(), Value::F32(1e6)),
        ("qwen2.attention.layer_norm_rms_epsilon".into(), Value::F32(1e-6)),
    ]);

    let mut out = BufWriter::new(File::create(path)?);
    let metadata: Vec<_> = metadata.iter().map(|(key, value)| (key.as_str(), value)).collect();
    gguf_file::write(
        &mut out,
        &metadata,
        &tensors.iter().map(|(name, tensor)| (name.as_str(), *tensor)).collect::<Vec<_>>(),
    )?;
    Ok(out.flush()?)
}
