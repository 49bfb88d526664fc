//! Logits against other implementations.

use std::path::Path;

use candle_core::quantized::gguf_file::Content;
use candle_transformers::models::quantized_llama::ModelWeights;
use serde::Deserialize;

use candle_core::Device;

use super::*;
use crate::model::load::convert;
use crate::model::tests::{SMALL, backend, in_repo};
use crate::model::text::Tokenizer;
use crate::session::Prompt;

const FAMILIES: [&str; 14] = [
    "llama3",
    "deepseek",
    "mistral",
    "smollm3",
    "granite",
    "granite4",
    "ministral",
    "qwen2",
    "yarn",
    "qwen3",
    "qwen3moe",
    "phi4",
    "gemma",
    "gemma3",
];

fn load(path: &Path, kernels: bool, slots: usize) -> Decoder {
    let file = Gguf::open(path).unwrap();
    Decoder::load(&file, &Shape::read(&file).unwrap(), &backend(kernels), slots, Arc::default()).unwrap()
}

/// For each sequence, the logits at its last positions.
fn logits(decoder: &mut Decoder, sequences: &[&[u32]], last: usize) -> Vec<Vec<f32>> {
    let paths = decoder.compute(&sequences.iter().map(|tokens| Query { tokens, last }).collect::<Vec<_>>()).unwrap();
    paths
        .iter()
        .map(|path| decoder.logits(&path[path.len() - last..]).unwrap().flatten_all().unwrap().to_vec1().unwrap())
        .collect()
}

fn largest_gap(a: &[f32], b: &[f32]) -> f32 {
    assert!(a.len() == b.len() && a.iter().all(|x| x.is_finite()));
    a.iter().zip(b).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max)
}

/// Dropping any one of a family's quirks moves some logit by more than 0.5.
#[test]
fn every_family_matches_transformers_and_llama_cpp() {
    #[derive(Deserialize)]
    struct Expected {
        text: String,
        tokens: Vec<u32>,
        transformers: Vec<Vec<f32>>,
        llama_cpp: Vec<Vec<f32>>,
    }
    for family in FAMILIES {
        let folder = in_repo("tests/fixtures/families").join(family);
        let scratch = tempfile::tempdir().unwrap();
        let expected: Expected = serde_json::from_slice(&std::fs::read(folder.join("expected.json")).unwrap()).unwrap();
        let gguf = folder.join(if family == "qwen2" { "model-00002-of-00002.gguf" } else { "model.gguf" });
        let converted = scratch.path().join("converted.gguf");
        convert(&folder, &converted, &indicatif::ProgressBar::hidden()).unwrap();
        for (path, reference) in [(&gguf, &expected.llama_cpp), (&converted, &expected.transformers)] {
            for kernels in [true, false] {
                let gap =
                    largest_gap(&logits(&mut load(path, kernels, 64), &[&expected.tokens], 3)[0], &reference.concat());
                assert!(gap < 0.03, "{path:?} of {family}, kernels {kernels}: {gap}");
            }
            let tokenizer = Tokenizer::load(&Gguf::open(path).unwrap()).unwrap();
            let plain = tokenizer.plain(&expected.text).unwrap();
            let bos = expected.tokens.strip_suffix(&plain[..]).unwrap();
            assert_eq!(tokenizer.bos(), bos.first().copied(), "{path:?} of {family}");
            let framed = tokenizer.frame(&Prompt::default()).unwrap().with("").unwrap().ids;
            assert!(bos.iter().all(|bos| framed[0] == *bos && framed[1] != *bos));
        }
    }
}

#[test]
fn a_real_model_matches_candle_transformers() {
    let tokens =
        Tokenizer::load(&Gguf::open(&SMALL).unwrap()).unwrap().plain(&crate::model::tests::GCD.repeat(2)).unwrap();
    let mut file = std::fs::File::open(&*SMALL).unwrap();
    let mut reference = ModelWeights::from_gguf(Content::read(&mut file).unwrap(), &mut file, &Device::Cpu).unwrap();
    for length in [7, tokens.len()] {
        let input = Tensor::new(&tokens[..length], &Device::Cpu).unwrap().unsqueeze(0).unwrap();
        let expected: Vec<f32> = reference.forward(&input, 0).unwrap().flatten_all().unwrap().to_vec1().unwrap();
        let ours = logits(&mut load(&SMALL, true, 128), &[&tokens[..length]], 1).concat();
        // What all logits have in common changes no probability.
        let shift = (ours.iter().sum::<f32>() - expected.iter().sum::<f32>()) / ours.len() as f32;
        let mean = ours.iter().zip(&expected).map(|(a, b)| (a - b - shift).abs()).sum::<f32>() / ours.len() as f32;
        // Logits span about 30. Both sides round activations to eight bits, at different points.
        assert!(mean < 0.25 && largest_gap(&ours, &expected) < 1.5, "{length}: {mean}");
    }
}

#[test]
fn sharing_and_evicting_change_no_result() {
    let path = in_repo("tests/fixtures/families/qwen3/model.gguf");
    let draw = |seed: u64, length: u64| (0..length).map(move |i| (crate::seed::derive(seed, i) % 200) as u32);
    for kernels in [true, false] {
        let mut shared = load(&path, kernels, 160);
        for round in 0..12 {
            let branch =
                |branch: u64| draw(round % 3, 70 - 9 * branch).chain(draw(100 * round + branch, 5 + round)).collect();
            let branches: Vec<Vec<u32>> = (0..4).map(branch).collect();
            let screen = logits(&mut shared, &branches.iter().map(Vec::as_slice).collect::<Vec<_>>(), 2);
            for (tokens, screen) in branches.iter().zip(screen) {
                assert!(largest_gap(&screen, &logits(&mut load(&path, kernels, 96), &[tokens], 2)[0]) < 0.02);
            }
        }
        let crowd: Vec<Vec<u32>> = (50..54).map(|seed| draw(seed, 60).collect()).collect();
        assert!(matches!(
            shared.predict(&crowd.iter().map(|tokens| Query { tokens, last: 1 }).collect::<Vec<_>>()),
            Err(ModelError::TooLong(_))
        ));
    }
}
