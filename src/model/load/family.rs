//! The architectures that the decoder runs, and the refusal of others before they are downloaded.

use anyhow::Result;

use crate::error::refuse;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Architecture {
    /// Also SmolLM2, DeepSeek-Coder and Mistral.
    Llama,
    SmolLm3,
    Granite,
    /// Ministral 3 and Devstral.
    Mistral3,
    Qwen2,
    Qwen3,
    Qwen3Moe,
    /// Also Phi-4-mini.
    Phi3,
    /// The first Gemma, which CodeGemma is.
    Gemma,
    Gemma3,
}

/// Each with GGUF's `general.architecture`, and the other names that transformers' `model_type` has for it.
const NAMES: [(Architecture, &str, &[&str]); 10] = [
    (Architecture::Llama, "llama", &["mistral"]),
    (Architecture::SmolLm3, "smollm3", &[]),
    (Architecture::Granite, "granite", &["granitemoehybrid"]),
    (Architecture::Mistral3, "mistral3", &["ministral3"]),
    (Architecture::Qwen2, "qwen2", &[]),
    (Architecture::Qwen3, "qwen3", &[]),
    (Architecture::Qwen3Moe, "qwen3moe", &["qwen3_moe"]),
    (Architecture::Phi3, "phi3", &[]),
    (Architecture::Gemma, "gemma", &[]),
    (Architecture::Gemma3, "gemma3", &["gemma3_text"]),
];

impl Architecture {
    pub fn named(name: &str) -> Result<Self> {
        let found = NAMES.iter().find(|(_, own, others)| *own == name || others.contains(&name));
        found.map(|(family, ..)| *family).ok_or_else(|| {
            unsupported(format!(
                "its architecture is `{name}`, and aprt runs {}",
                NAMES.map(|(_, own, _)| own).join(", ")
            ))
        })
    }

    pub fn architecture(self) -> &'static str {
        NAMES.iter().find(|(family, ..)| *family == self).map_or("", |(_, name, _)| name)
    }

    /// GGUF stores such a head's rotary pairs side by side; elsewhere they lie half a turn's width apart.
    pub fn interleaves_rope(self) -> bool {
        matches!(self, Architecture::Llama | Architecture::SmolLm3 | Architecture::Granite | Architecture::Mistral3)
    }

    pub fn is_gemma(self) -> bool {
        matches!(self, Architecture::Gemma | Architecture::Gemma3)
    }
}

/// The model is sound, so fetching it again would not help.
pub fn unsupported(what: impl std::fmt::Display) -> anyhow::Error {
    refuse(
        format!("aprt cannot run this model: {what}"),
        "choose a model from `aprt models list`, or serve this one and pass --server URL",
    )
}

/// Refuses a GGUF file for what its first bytes say, wherever they are cut.
pub fn vet_header(start: &[u8]) -> Result<()> {
    // A key is followed by its type, which for text is 8, and by the text's length.
    let text = |key: &str| {
        let entry = [key.as_bytes(), &8u32.to_le_bytes()].concat();
        let at = start.windows(entry.len()).position(|window| window == entry)?;
        let (length, rest) = start[at + entry.len()..].split_first_chunk()?;
        str::from_utf8(rest.get(..usize::try_from(u64::from_le_bytes(*length)).ok()?)?).ok()
    };
    text("general.architecture").map(Architecture::named).transpose()?;
    if text("tokenizer.ggml.model") == Some("gpt2") {
        text("tokenizer.ggml.pre").map(crate::model::text::word_patterns).transpose()?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_header_is_judged_wherever_it_is_cut() {
        let file = std::fs::read(crate::model::tests::in_repo("tests/fixtures/families/llama3/model.gguf")).unwrap();
        assert!((0..1500).all(|cut| vet_header(&file[..cut]).is_ok()));
        for (known, other) in [(&b"llama"[..], "mamba"), (b"llama-bpe", "chameleon")] {
            let mut start = file[..1500].to_vec();
            let at = file.windows(known.len()).position(|own| own == known).unwrap();
            start[at..at + known.len()].copy_from_slice(other.as_bytes());
            assert!(vet_header(&start).unwrap_err().to_string().contains(other));
        }
    }
}
