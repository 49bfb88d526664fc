//! Builds a tokenizer from the vocabulary inside a GGUF file.

use std::collections::HashMap;

use anyhow::Error;
use tokenizers::models::bpe::{BPE, Merges, Vocab};
use tokenizers::normalizers::{self, NFC, Prepend, Replace};
use tokenizers::pre_tokenizers::byte_level::ByteLevel;
use tokenizers::pre_tokenizers::sequence::Sequence;
use tokenizers::pre_tokenizers::split::{Split, SplitPattern};
use tokenizers::{AddedToken, NormalizerWrapper, PreTokenizerWrapper, Result, SplitDelimiterBehavior, Tokenizer};

use crate::model::load::{Gguf, unsupported};

/// Values of `tokenizer.ggml.token_type`.
const NORMAL: u8 = 1;
const UNKNOWN: u8 = 2;
const CONTROL: u8 = 3;
const USER_DEFINED: u8 = 4;

pub fn build(file: &Gguf) -> anyhow::Result<Tokenizer> {
    if let Some(json) = file.text("tokenizer.huggingface.json") {
        return json.parse().map_err(Error::msg);
    }
    let tokens = file.texts("tokenizer.ggml.tokens");
    let mut kinds: Vec<u8> = file.numbers("tokenizer.ggml.token_type").into_iter().map(|kind| kind as u8).collect();
    kinds.resize(tokens.len(), NORMAL);
    let vocabulary: Vocab = tokens.iter().zip(0..).map(|(token, id)| ((*token).to_owned(), id)).collect();
    let mut tokenizer = match file.text("tokenizer.ggml.model") {
        Some("gpt2") => {
            // DeepSeek-Coder's first files are older than this key.
            let guess = if vocabulary.contains_key("<｜fim▁hole｜>") { "deepseek-coder" } else { "default" };
            let name = file.text("tokenizer.ggml.pre").unwrap_or(guess);
            byte_level(file, vocabulary, name, word_patterns(name)?)
        }
        Some("llama") => sentence_piece(file, vocabulary, &tokens, &kinds),
        Some(other) => return Err(unsupported(format!("its tokenizer is of the kind `{other}`"))),
        None => anyhow::bail!("it is missing"),
    }
    .map_err(Error::msg)?;
    let added = tokens.iter().zip(kinds).filter(|(_, kind)| matches!(*kind, UNKNOWN | CONTROL | USER_DEFINED));
    tokenizer
        .add_tokens(added.map(|(token, kind)| AddedToken::from(*token, kind != USER_DEFINED).normalized(false)))
        .map_err(Error::msg)?;
    Ok(tokenizer)
}

/// The patterns that cut text into words, by the name in `tokenizer.ggml.pre`.
pub fn word_patterns(name: &str) -> anyhow::Result<Vec<String>> {
    const GPT2: &str = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+";
    const ENDING: &str = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)";
    const LEAD: &str = r"[^\r\n\p{L}\p{N}]?";
    let upper = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]";
    let lower = r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]";
    let word = format!(r"{ENDING}|{LEAD}\p{{L}}+");
    let cased = |ending: &str| format!("{LEAD}{upper}*{lower}+{ending}|{LEAD}{upper}+{lower}*{ending}");
    // `after` is what a run of signs takes with it.
    let modern = |word: &str, digits: u8, after: &str| {
        vec![format!(r"{word}|\p{{N}}{{1,{digits}}}| ?[^\s\p{{L}}\p{{N}}]+{after}|\s*[\r\n]+|\s+(?!\S)|\s+")]
    };
    let each = |patterns: &[&str]| patterns.iter().map(|&pattern| pattern.into()).collect();
    Ok(match name {
        "default" => each(&[r"[\p{P}\$\+<=>\^~\|]+", GPT2, r"\p{N}+", "[0-9][0-9][0-9]"]),
        "gpt-2" | "phi-2" | "mellum" => each(&[GPT2]),
        "smollm" | "starcoder" | "refact" | "mellum2" => each(&[r"\p{N}", GPT2]),
        "llama-bpe" | "llama3" | "llama-v3" | "falcon3" | "smaug-bpe" | "dbrx" => modern(&word, 3, r"[\r\n]*"),
        "qwen2" | "deepseek-r1-qwen" => modern(&word, 1, r"[\r\n]*"),
        "seed-coder" => modern(&word, 1, ""),
        "tekken" | "pixtral" => modern(&cased(""), 1, r"[\r\n/]*"),
        "gpt-4o" => modern(&cased(&format!("{ENDING}?")), 3, r"[\r\n/]*"),
        "deepseek-coder" => each(&[r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", r"[\u0800-\u9fa5\uac00-\ud7ff]+", r"\p{N}"]),
        _ => return Err(unsupported(format!("its tokenizer uses the `{name}` pre-tokenizer"))),
    })
}

/// Such a vocabulary takes a word that it has as one token, and its texts begin with a mark.
pub fn is_like_llama3(name: &str) -> bool {
    name.starts_with("llama") || matches!(name, "falcon3" | "tekken" | "pixtral")
}

fn byte_level(file: &Gguf, vocabulary: Vocab, name: &str, patterns: Vec<String>) -> Result<Tokenizer> {
    let merges = file.texts("tokenizer.ggml.merges").into_iter().filter_map(|merge| merge.split_once(' '));
    let merges = merges.map(|(left, right)| (left.into(), right.into())).collect();
    let model = BPE::builder().vocab_and_merges(vocabulary, merges).ignore_merges(is_like_llama3(name));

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
    if file
        .flag("tokenizer.ggml.add_space_prefix")
        .unwrap_or(!matches!(file.text("general.architecture"), Some("gemma" | "gemma3")))
    {
        steps.push(Prepend::new("▁".into()).into());
    }
    let mut tokenizer =
        Tokenizer::new(BPE::builder().vocab_and_merges(vocabulary, merges).byte_fallback(true).build()?);
    tokenizer.with_normalizer(Some(normalizers::Sequence::new(steps)))?;
    Ok(tokenizer)
}
