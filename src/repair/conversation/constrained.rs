//! Has a model whose reply can be continued write it piece by piece, so that its old lines are ones that exist.

use super::reply::{self, is_end_of_block, is_start_of_block};
use crate::code::Region;
use crate::context::Context;
use crate::seed;
use crate::session::token::{slice, text_of, words};
use crate::session::{Mark, Prompt, Token};
use crate::world::{Answer, Branch, ModelError, Reply, Repository};

const DIVIDER: &str = "=======";
const CAUSE_TOKENS: usize = 120;
/// A small model is offered the files of so many suspects.
const MOST_OFFERED: usize = 4;
/// Old lines that are less like any of the suspects' were meant for other code.
const LEAST_LIKENESS: f64 = 0.7;

pub struct Writer<'a, 'cx> {
    cx: &'a mut Context<'cx>,
    repository: &'a dyn Repository,
    prompt: &'a Prompt,
    seed: Option<u64>,
    /// The suspects' code, best first.
    shown: Vec<Region>,
    tokens: Vec<Token>,
    /// Tokens that it may still write.
    left: usize,
}

impl<'a, 'cx> Writer<'a, 'cx> {
    pub fn new(
        cx: &'a mut Context<'cx>,
        repository: &'a dyn Repository,
        prompt: &'a Prompt,
        limit: usize,
        seed: Option<u64>,
    ) -> Self {
        let session = cx.engine.session();
        let suspects = session.ranked_suspects().into_iter().map(|id| &session.suspects[id]);
        let shown = suspects.filter(|own| own.mark != Mark::Dismissed).map(|own| own.code.clone()).collect();
        Writer { cx, repository, prompt, seed, shown, tokens: Vec::new(), left: limit }
    }

    /// Any reply that the model likes.
    pub fn freely(mut self) -> Reply<Answer> {
        loop {
            let (prose, goes_on) = self.lines_until(&is_start_of_block, self.left)?;
            self.tokens.extend(prose);
            if !goes_on {
                return Ok(self.into_answer());
            }
            self.block(LEAST_LIKENESS)?;
        }
    }

    /// A cause and one block. A small model keeps to no form unless it is begun for it.
    pub fn in_form(mut self) -> Reply<Answer> {
        self.say("Cause:");
        let cause = self.grow(&|text| text.trim_start().contains('\n'), CAUSE_TOKENS)?;
        let text = text_of(&cause);
        let start = text.len() - text.trim_start().len();
        let end = text[start..].find('\n').map_or(text.len(), |end| start + end);
        self.say(&format!(" {}\n\n", &text[start..end]));

        let mut files = Vec::<&str>::new();
        for code in self.shown.iter().take(MOST_OFFERED) {
            files.extend((!files.contains(&&*code.file)).then_some(&*code.file));
        }
        let begun = Prompt { opening: text_of(&self.tokens), ..self.prompt.clone() };
        let weights = match (files.len() > 1).then(|| self.cx.model.weigh(&begun, &files)) {
            // Only the first file then has one.
            None | Some(Err(ModelError::CannotScore)) => vec![0.0],
            Some(weights) => weights?,
        };
        let likeliest = files.iter().zip(weights).max_by(|a, b| a.1.total_cmp(&b.1));
        let line = likeliest.map(|(file, _)| format!("{file}\n")).unwrap_or_default();
        self.say(&line);
        self.block(0.0)?;
        Ok(self.into_answer())
    }

    fn into_answer(self) -> Answer {
        Answer { tokens: self.tokens, is_cut: self.left == 0 }
    }

    fn block(&mut self, least_likeness: f64) -> Reply<()> {
        let is_mark = |line: &str| line.trim_end() == DIVIDER || is_end_of_block(line) || is_start_of_block(line);
        self.say("<<<<<<< SEARCH\n");
        let written = text_of(&self.lines_until(&|line| is_mark(line) || line.starts_with("```"), self.left / 2)?.0);
        let empty_block = format!("{}{DIVIDER}\n>>>>>>> REPLACE\n", text_of(&self.tokens));
        let path = reply::parse(&empty_block).blocks.pop().and_then(|block| block.path).unwrap_or_default();
        let text = self.repository.text(&path).unwrap_or_default();
        let is_there = written.ends_with('\n') && format!("\n{text}").matches(&format!("\n{written}")).count() == 1;
        let shown = self.shown.iter().filter(|code| code.file == path && !is_there);
        let old = nearest(shown, &text, &written, least_likeness).unwrap_or(written);
        let line_break = if old.is_empty() || old.ends_with('\n') { "" } else { "\n" };
        self.say(&format!("{old}{line_break}{DIVIDER}\n"));
        let (new, _) =
            self.lines_until(&|line| is_mark(line) || line.starts_with("```") && !text.contains("```"), self.left)?;
        self.tokens.extend(new);
        if self.left > 0 {
            let line_break = if text_of(&self.tokens).ends_with('\n') { "" } else { "\n" };
            self.say(&format!("{line_break}>>>>>>> REPLACE\n"));
        }
        Ok(())
    }

    fn say(&mut self, text: &str) {
        self.tokens.extend(words(text));
    }

    /// What it writes before the first line that `ends` it, and whether there was such a line.
    fn lines_until(&mut self, ends: &dyn Fn(&str) -> bool, most: usize) -> Reply<(Vec<Token>, bool)> {
        let is_whole_end = |line: &str| line.ends_with('\n') && ends(line);
        let tokens = self.grow(&|text| text.split_inclusive('\n').any(is_whole_end), most)?;
        let text = text_of(&tokens);
        let kept: usize = text.split_inclusive('\n').take_while(|line| !ends(line)).map(str::len).sum();
        Ok((slice(&tokens, 0..kept), kept < text.len()))
    }

    fn grow(&mut self, until: &dyn Fn(&str) -> bool, most: usize) -> Reply<Vec<Token>> {
        let mut tokens = Vec::new();
        let limit = most.min(self.left);
        if limit == 0 {
            return Ok(tokens);
        }
        let seed = self.seed.map(|seed| seed::derive(seed, self.tokens.len() as u64));
        let draft = Some(self.prompt.first_message());
        let branch = Branch { seed, draft, ..Branch::greedy(text_of(&self.tokens), until, limit) };
        self.cx.model.extend(self.prompt, &[branch], &mut |growth| {
            if growth.done {
                tokens = growth.tokens.to_vec();
            }
        })?;
        self.left = self.left.saturating_sub(tokens.len());
        Ok(tokens)
    }
}

/// The lines of some code that are most like the `written` ones, with as many before them as make them unique in the `file`.
fn nearest<'a>(shown: impl Iterator<Item = &'a Region>, file: &str, written: &str, least: f64) -> Option<String> {
    let bare = |text: &str| String::from_iter(text.split_whitespace());
    let wanted = bare(written);
    let mut best: Option<(f64, String)> = None;
    for code in shown {
        let lines = Vec::from_iter(code.text.split_inclusive('\n'));
        let count = written.trim().lines().count().clamp(1, lines.len().max(1));
        for (start, window) in lines.windows(count).enumerate() {
            let likeness = strsim::sorensen_dice(&bare(&window.concat()), &wanted);
            if likeness >= least && best.as_ref().is_none_or(|(most, _)| likeness > *most) {
                let mut longer = (0..=start).rev().map(|first| lines[first..start + count].concat());
                best = Some((likeness, longer.find(|text| file.matches(text).count() == 1).unwrap_or(window.concat())));
            }
        }
    }
    best.map(|(_, lines)| lines).filter(|_| !wanted.is_empty() || least == 0.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn misquoted_lines_become_the_real_ones() {
        let text = "def f(a):\n    if a < limit:\n        return 0\n    a += 1\n    if a > 9:\n        return 0\n";
        let code = Region { file: "a.py".into(), line: 1, text: text.into(), test: false, function: None };
        let real = |written| nearest([&code].into_iter(), text, written, LEAST_LIKENESS);
        assert_eq!(real("if a <= limit:\n").as_deref(), Some("    if a < limit:\n"));
        assert_eq!(real("return 0\n").as_deref(), Some("    if a < limit:\n        return 0\n"));
        assert_eq!([real("import os\n"), real("")], [None, None]);
    }
}
