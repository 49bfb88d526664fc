//! A branch while it grows: what to ask the decoder, and what to make of its answer.

use anyhow::Result;

use super::decoder::Prediction;
use super::draft::propose;
use super::text::{Owed, Piece, Tokenizer, Transcript};
use crate::seed;
use crate::world::Branch;

pub struct GrowingBranch<'a> {
    tokenizer: &'a Tokenizer,
    branch: &'a Branch<'a>,
    pub ids: Vec<u32>,
    /// The prompt and the prefix, as they are cut when nothing follows.
    given: Vec<u32>,
    owed: Owed,
    draft: Vec<u32>,
    grown: usize,
    pub transcript: Transcript,
    pub done: bool,
}

impl<'a> GrowingBranch<'a> {
    pub fn new(tokenizer: &'a Tokenizer, branch: &'a Branch<'a>, given: Vec<u32>) -> Result<Self> {
        let mut ids = given.clone();
        let owed = if branch.ends_in_choice { Owed::default() } else { tokenizer.take_back(&mut ids) };
        let draft = tokenizer.plain(branch.draft.unwrap_or_default())?;
        let transcript = Transcript::default();
        Ok(GrowingBranch { tokenizer, branch, ids, given, owed, draft, grown: 0, transcript, done: false })
    }

    /// Its tokens and those that probably follow, and after how many of them it wants a prediction.
    pub fn guess(&self) -> (Vec<u32>, usize) {
        // The first token goes alone, because someone may be waiting to see it.
        let next = match self.grown {
            0 => self.given.strip_prefix(&*self.ids).unwrap_or_default(),
            grown => propose(&self.ids, &self.draft, self.branch.limit.saturating_sub(grown + 1)),
        };
        ([&self.ids, next].concat(), next.len() + 1)
    }

    /// Each token is drawn just as it would be without a guess. The predictions after it hold only
    /// while that same token was guessed.
    pub fn grow(&mut self, guess: &[u32], predictions: &[Prediction]) {
        self.done = predictions.is_empty();
        for prediction in predictions {
            let guessed = guess.get(self.ids.len()).copied();
            let Some((id, p)) = self.choose(prediction, guessed) else {
                (self.ids, self.owed) = (self.given.clone(), Owed::default());
                return;
            };
            self.ids.push(id);
            let piece = Piece { bytes: self.tokenizer.bytes(id), p };
            if let Some((piece, top)) = self.owed.pay(piece, self.tokenizer.pieces(&prediction.top)) {
                let ended = piece.bytes.is_empty();
                self.grown += 1;
                self.transcript.push(piece, top);
                self.done = ended || self.grown >= self.branch.limit || (self.branch.until)(&self.transcript.text);
            }
            if self.done || guessed != Some(id) {
                return;
            }
        }
    }

    /// The likeliest token, or a sample. None if the model has no way to write what it owes.
    fn choose(&self, prediction: &Prediction, guessed: Option<u32>) -> Option<(u32, f32)> {
        let mut choices = prediction.top.clone();
        if !self.owed.is_paid() {
            choices.retain(|&(id, _)| Some(id) != guessed && self.owed.admits(&self.tokenizer.bytes(id)));
            choices.extend(guessed.map(|id| (id, prediction.next)));
            choices.sort_by(|a, b| b.1.total_cmp(&a.1));
        }
        let draw = (self.owed.0.len() as u64) << 32 | self.grown as u64;
        let quantile = self.branch.seed.map_or(0.0, |seed| seed::uniform(seed, draw));
        let mut rest = quantile * choices.iter().map(|(_, p)| p).sum::<f32>();
        let drawn = choices.iter().find(|(_, p)| {
            rest -= p;
            rest < 0.0
        });
        drawn.or(choices.first()).copied()
    }
}

#[cfg(test)]
mod tests {
    use std::sync::LazyLock;

    use proptest::prelude::*;

    use super::*;
    use crate::model::load::Gguf;
    use crate::model::tests::SMALL;
    use crate::model::text::tests::FETCHED;
    use crate::session::Prompt;

    static TOKENIZERS: LazyLock<[Tokenizer; 3]> = LazyLock::new(|| {
        [SMALL.clone(), FETCHED.join("ggml-vocab-qwen2.gguf"), FETCHED.join("ggml-vocab-llama-bpe.gguf")]
            .map(|path| Tokenizer::load(&Gguf::open(&path).unwrap()).unwrap())
    });

    /// Grows from `cut` on, with a model that knows only the usual tokens of the whole text. Returns
    /// what it wrote, unless it was shown any other tokens.
    fn grown(tokenizer: &Tokenizer, text: &str, in_prompt: usize, cut: usize) -> Option<String> {
        let frame = tokenizer.frame(&Prompt { opening: text[..in_prompt].into(), ..Prompt::default() }).unwrap();
        let usual = frame.with(&text[in_prompt..]).unwrap().ids;
        let until = |grown: &str| cut + grown.len() >= text.len();
        let branch = Branch { draft: Some(text), ..Branch::greedy(text[in_prompt..cut].into(), &until, 500) };
        let mut growing = GrowingBranch::new(tokenizer, &branch, frame.with(&branch.prefix).unwrap().ids).unwrap();
        while !growing.done {
            let (guess, last) = growing.guess();
            let predict = |length: usize| {
                let next = *usual.strip_prefix(&guess[..length])?.first()?;
                Some(Prediction { top: vec![(next, 1.0)], next: f32::from(guess.get(length) == Some(&next)) })
            };
            let predictions: Vec<_> = (guess.len() + 1 - last..=guess.len()).map_while(predict).collect();
            growing.grow(&guess, &predictions);
        }
        (growing.ids == usual).then_some(growing.transcript.text)
    }

    fn lines() -> impl Strategy<Value = Vec<String>> {
        let indent = proptest::sample::select(vec!["", "  ", "    ", "        ", "\t", "\t\t"]);
        let code = proptest::sample::select(vec![
            "if x is None:",
            "def f(a, b):",
            "return größe[0]",
            "} else {",
            "for (;;) {",
            "y = g(h(1))",
            "try:",
            "x += 1;",
            "s = \"中\"",
            "except KeyError:",
            "}",
            "f(a,",
        ]);
        let line = (indent, code, proptest::sample::select(vec!["\n", "\n", "\n\n"]));
        proptest::collection::vec(line.prop_map(|(indent, code, end)| [indent, code, end].concat()), 3..6)
    }

    proptest! {
            #![proptest_config(crate::seeded())]
            /// Openings and openers end before a line's first word, its indentation or its break.
            #[test]
            fn a_model_goes_on_in_its_own_tokens_wherever_a_line_is_cut(lines in lines(), is_prompt: bool) {
    let text = lines.concat();
    let start = lines[0].len();
    let line = &lines[1];
                for offset in [0, line.len() - line.trim_start().len(), line.trim_end().len()] {
                    let cut = start + offset;
                    for tokenizer in &*TOKENIZERS {
                        let grown = grown(tokenizer, &text, if is_prompt { cut } else { 0 }, cut);
                        prop_assert_eq!(grown.as_deref(), Some(&text[cut..]), "after {:?}", &text[..cut]);
                    }
                }
            }
        }

    #[test]
    fn the_last_name_or_operator_is_not_made_another() {
        for tokenizer in &*TOKENIZERS {
            assert_eq!(grown(tokenizer, "if a <= b:\n", 0, 6), None);
            assert_eq!(grown(tokenizer, "return pages\n", 0, 11), None);
            assert_eq!(grown(tokenizer, "return self.name\n", 0, 12).as_deref(), Some("name\n"));
        }
    }
}
