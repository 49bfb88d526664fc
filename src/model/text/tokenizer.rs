//! Prompts to token ids, and token ids to bytes.

use std::collections::HashMap;

use anyhow::{Context, Result};
use tokenizers::{DecoderWrapper, PostProcessorWrapper};

use super::heal::{Owed, TAKEN_BACK};
use super::{Part, Piece, Template, vocabulary};
use crate::error::contain;
use crate::model::load::Gguf;
use crate::session::Prompt;

pub struct Tokenizer {
    inner: tokenizers::Tokenizer,
    template: Template,
    /// Tokens that are markup rather than text. Any of them ends a reply.
    special: HashMap<u32, String>,
    /// Tokens that are matched whole and stored as they are written.
    verbatim: HashMap<u32, String>,
    bos: Option<u32>,
    byte_level: bool,
}

pub struct Encoded {
    pub ids: Vec<u32>,
    /// For each of the final tokens that reach into the reply's text, where in it they end.
    pub ends: Vec<usize>,
    /// The start of the first of those, where that belongs to the prompt.
    pub overlap: Owed,
}

impl Tokenizer {
    pub fn load(file: &Gguf) -> Result<Self> {
        let mut inner = contain(|| vocabulary::build(file)).context("its tokenizer")?;
        inner.set_encode_special_tokens(true);
        inner.with_post_processor(None::<PostProcessorWrapper>).with_padding(None);
        inner.with_truncation(None).map_err(anyhow::Error::msg)?;

        let id = |name: &str| file.number(&format!("tokenizer.ggml.{name}_token_id")).map(|id| id as u32);
        let text = |name: &str| id(name).and_then(|id| inner.id_to_token(id)).unwrap_or_default();
        let mut special = HashMap::new();
        let mut verbatim = HashMap::new();
        for (id, token) in inner.get_added_tokens_decoder() {
            // Some files fail to mark their turn markers as special.
            let marker = token.special || token.content.ends_with("_of_turn>") || token.content.starts_with("<|");
            if marker { &mut special } else { &mut verbatim }.insert(id, token.content);
        }
        special.extend(["bos", "eos", "eot"].into_iter().filter_map(|name| Some((id(name)?, text(name)))));
        special.retain(|_, text| !text.is_empty());
        let template = Template::new(file.text("tokenizer.chat_template"), &text("bos"), &text("eos"))?;
        let markers = special.values().map(|text| tokenizers::AddedToken::from(text, true));
        let usually_has_bos = file.text("tokenizer.ggml.model") == Some("llama")
            || file.text("tokenizer.ggml.pre").is_some_and(vocabulary::is_like_llama3);
        let bos = id("bos").filter(|_| file.flag("tokenizer.ggml.add_bos_token").unwrap_or(usually_has_bos));
        inner.add_special_tokens(markers).map_err(anyhow::Error::msg)?;
        let byte_level = matches!(inner.get_decoder(), Some(DecoderWrapper::ByteLevel(_)));
        Ok(Tokenizer { inner, template, special, verbatim, bos, byte_level })
    }

    #[cfg(test)]
    pub fn bos(&self) -> Option<u32> {
        self.bos
    }

    /// Special tokens in `text` stay text.
    pub fn plain(&self, text: &str) -> Result<Vec<u32>> {
        Ok(self.encoding(text)?.get_ids().to_vec())
    }

    fn encoding(&self, text: &str) -> Result<tokenizers::Encoding> {
        contain(|| self.inner.encode(text, false).map_err(anyhow::Error::msg)).context("the tokenizer failed")
    }

    /// Encodes the prompt up to its last special token. What follows that is returned as text,
    /// because it has to be cut into tokens together with the reply.
    pub fn frame(&self, prompt: &Prompt) -> Result<Frame<'_>> {
        let mut ids = Vec::new();
        let mut tail = String::new();
        for part in self.template.parts(prompt)? {
            let mut rest = match &part {
                Part::Frame(frame) => frame.as_str(),
                Part::Content(content) => {
                    tail.push_str(content);
                    continue;
                }
            };
            while let Some((at, id, length)) = self.first_special(rest) {
                tail.push_str(&rest[..at]);
                ids.extend(self.plain(&std::mem::take(&mut tail))?);
                ids.push(id);
                rest = &rest[at + length..];
            }
            tail.push_str(rest);
        }
        ids.splice(..0, self.bos.filter(|bos| ids.first() != Some(bos)));
        Ok(Frame { tokenizer: self, ids, tail: tail + &prompt.opening })
    }

    fn first_special(&self, text: &str) -> Option<(usize, u32, usize)> {
        let found = self.special.iter().filter_map(|(&id, token)| Some((text.find(token)?, id, token.len())));
        found.min_by_key(|&(at, id, length)| (at, std::cmp::Reverse(length), id))
    }

    /// Shortens `ids` for healing. Returns the text of what it took.
    pub fn take_back(&self, ids: &mut Vec<u32>) -> Owed {
        let count = ids.iter().skip(1).rev().take(TAKEN_BACK).take_while(|&&id| !self.bytes(id).is_empty()).count();
        Owed(ids.drain(ids.len() - count..).flat_map(|id| self.bytes(id)).collect())
    }

    pub fn pieces(&self, choices: &[(u32, f32)]) -> Vec<Piece> {
        choices.iter().map(|&(id, p)| Piece { bytes: self.bytes(id), p }).collect()
    }

    /// Empty for a token that ends the reply.
    pub fn bytes(&self, id: u32) -> Vec<u8> {
        let Some(token) = self.inner.id_to_token(id).filter(|_| !self.special.contains_key(&id)) else {
            return Vec::new();
        };
        if self.byte_level && !self.verbatim.contains_key(&id) {
            return token.chars().filter_map(byte_of).collect();
        }
        let escaped = token.strip_prefix("<0x").and_then(|rest| rest.strip_suffix('>'));
        match escaped.and_then(|hex| u8::from_str_radix(hex, 16).ok()) {
            Some(byte) => vec![byte],
            None => token.replace('▁', " ").into_bytes(),
        }
    }
}

pub struct Frame<'a> {
    tokenizer: &'a Tokenizer,
    ids: Vec<u32>,
    tail: String,
}

impl Frame<'_> {
    /// The whole prompt, followed by `reply`.
    pub fn with(&self, reply: &str) -> Result<Encoded> {
        let encoding = self.tokenizer.encoding(&format!("{}{reply}", self.tail))?;
        let mut offsets = encoding.get_offsets().iter().skip_while(|&&(_, end)| end <= self.tail.len()).peekable();
        let overlap = offsets.peek().and_then(|&&(start, _)| self.tail.get(start..)).unwrap_or_default();
        let ends = offsets.map(|&(_, end)| end.saturating_sub(self.tail.len())).collect();
        Ok(Encoded { ids: [&self.ids, encoding.get_ids()].concat(), ends, overlap: Owed(overlap.into()) })
    }
}

/// Byte-level BPE writes printable Latin-1 as itself, and the other bytes, in order, from U+0100.
fn byte_of(letter: char) -> Option<u8> {
    match u32::from(letter).checked_sub(256) {
        None => Some(letter as u8),
        Some(index) => (0..=0x20).chain(0x7f..=0xa0).chain([0xad]).nth(index as usize),
    }
}
