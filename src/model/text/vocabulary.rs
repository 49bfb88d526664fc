//! Builds a tokenizer from the vocabulary inside a GGUF file.

use std::collections::HashMap;

use tokenizers::models::bpe::{BPE, Merges, Vocab};
use tokenizers::normalizers::{self, NFC, Prepend, Replace};
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::pre_tokenizers::sequence::Sequence;
use tokenizers::pre_tokenizers::split::{Split, SplitPattern};
use tokenizers::{AddedToken, NormalizerWrapper, PreTokenizerWrapper, Result, SplitDelimiterBehavior, Tokenizer};

use crate::model::load::Gguf;

/// Values of `tokenizer.ggml.token_type`.
const NORMAL: u8 = 1;
const UNKNOWN: u8 = 2;
const CONTROL: u8 = 3;
const USER_DEFINED: u8 = 4;

pub fn build(file: &Gguf) -> Result<Tokenizer> {
    if let Some(json) = file.text("tokenizer.huggingface.json") {
        return json.parse();
    }
    let tokens = file.texts("tokenizer.ggml.tokens");
    let mut kinds: Vec<u8> = file.numbers("tokenizer.ggml.token_type").into_iter().map(|kind| kind as u8).collect();
    kinds.resize(tokens.len(), NORMAL);
    let vocabulary: Vocab = tokens.iter().zip(0..).map(|(token, id)| ((*token).to_owned(), id)).collect();
    let mut tokenizer = match file.text("tokenizer.ggml.model") {
        Some("gpt2") => byte_level(file, vocabulary)?,
        Some("llama") => sentence_piece(file, vocabulary, &tokens, &kinds)?,
        other => return Err(format!("its kind, {}, is not supported", other.unwrap_or("none")).into()),
    };
    let added = tokens.iter().zip(kinds).filter(|(_, kind)| matches!(*kind, UNKNOWN | CONTROL | USER_DEFINED));
    tokenizer
        .add_tokens(added.map(|(token, kind)| AddedToken::from(*token, kind != USER_DEFINED).normalized(false)))?;
    Ok(tokenizer)
}

/// The patterns that cut text into words, by the name in `tokenizer.ggml.pre`.
fn word_patterns(name: &str) -> Option<Vec<String>> {
    let gpt2 = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";
    let gpt4 = |number: &str| {
        format!(
            r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{{L}}\p{{N}}]?\p{{L}}+|{number}| ?[^\s\p{{L}}\p{{N}}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
        )
    };
    Some(match name {
        "default" | "gpt-2" => vec![gpt2.into()],
        "smollm" | "starcoder" => vec![r"\p{N}".into(), gpt2.into()],
        "llama-bpe" | "llama3" | "llama-v3" => vec![gpt4(r"\p{N}{1,3}")],
        "qwen2" | "deepseek-r1-qwen" => vec![gpt4(r"\p{N}")],
        "deepseek-coder" => {
            [r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", r"[\u0800-\u9fa5\uac00-\ud7ff]+", r"\p{N}"].map(Into::into).into()
        }
        _ => return None,
    })
}

fn byte_level(file: &Gguf, vocabulary: Vocab) -> Result<Tokenizer> {
    // DeepSeek-Coder's first files are older than this key.
    let guess = if vocabulary.contains_key("<｜fim▁hole｜>") { "deepseek-coder" } else { "default" };
    let name = file.text("tokenizer.ggml.pre").unwrap_or(guess);
    let patterns = word_patterns(name).ok_or_else(|| format!("its way of cutting words, {name}, is not supported"))?;
    let merges = file.texts("tokenizer.ggml.merges").into_iter().filter_map(|merge| merge.split_once(' '));
    let merges = merges.map(|(left, right)| (left.into(), right.into())).collect();
    let model = BPE::builder().vocab_and_merges(vocabulary, merges).ignore_merges(name.starts_with("llama"));

    let split = |pattern| Ok(Split::new(SplitPattern::Regex(pattern), SplitDelimiterBehavior::Isolated, false)?.into());
    let mut steps: Vec<PreTokenizerWrapper> = patterns.into_iter().map(split).collect::<Result<_>>()?;
    steps.push(ByteLevel::new(false, false, false).into());
    let mut tokenizer = Tokenizer::new(model.build()?);
    tokenizer.with_pre_tokenizer(Some(Sequence::new(steps))).with_decoder(Some(ByteLevel::default()));
    tokenizer.with_normalizer(name.contains("qwen").then_some(NFC))?;
    Ok(tokenizer)
}

/// SentencePiece joins whichever neighbours make the piece with the best score. As a list of
/// merges, that is every way to cut a piece in two, in order of the piece's score.
fn sentence_piece(file: &Gguf, vocabulary: Vocab, tokens: &[&str], kinds: &[u8]) -> Result<Tokenizer> {
    let scored = tokens.iter().zip(kinds).zip(file.numbers("tokenizer.ggml.scores"));
    let mut pieces: Vec<(&str, f64)> =
        scored.filter(|((_, kind), _)| **kind == NORMAL).map(|((piece, _), score)| (*piece, score)).collect();
    let known: HashMap<&str, f64> = pieces.iter().copied().collect();
    pieces.sort_by(|a, b| b.1.total_cmp(&a.1));
    let cuts = pieces.iter().flat_map(|(piece, _)| piece.char_indices().skip(1).map(|(at, _)| piece.split_at(at)));
    let cuts = cuts.filter(|(left, right)| known.contains_key(left) && known.contains_key(right));
    let merges: Merges = cuts.map(|(left, right)| (left.into(), right.into())).collect();

    let mut steps: Vec<NormalizerWrapper> = vec![Replace::new(" ", "▁")?.into()];
    if file.flag("tokenizer.ggml.add_space_prefix").unwrap_or(file.text("general.architecture") != Some("gemma")) {
        steps.push(Prepend::new("▁".into()).into());
    }
    let mut tokenizer =
        Tokenizer::new(BPE::builder().vocab_and_merges(vocabulary, merges).byte_fallback(true).build()?);
    tokenizer.with_normalizer(Some(normalizers::Sequence::new(steps)))?;
    Ok(tokenizer)
}
