//! The instructions that make the model ask questions, and how better ones are bred from them.

use crate::context::Context;
use crate::prompts::Variables;
use crate::seed;
use crate::world::{Branch, Reply};

/// Templates to a cycle.
const K: usize = 5;
/// Learned ones among the first cycle's.
const MOST_LEARNED: usize = 3;
const OPENER: &str = "Ask one short question about";

/// Those that led to accepted patches in this project, then the built-in ones. Never empty.
pub fn first_templates(cx: &Context) -> Reply<Vec<String>> {
    let built_in = cx.prompts.render("templates", &Variables::default(), "")?.user;
    let mut templates: Vec<String> = cx.engine.session().templates.iter().take(MOST_LEARNED).cloned().collect();
    for line in built_in.lines().map(str::trim).filter(|line| !line.is_empty()).chain([OPENER]) {
        if templates.len() < K && !templates.iter().any(|known| known == line) {
            templates.push(line.into());
        }
    }
    Ok(templates)
}

/// The better and the worse of the two that differ most in score. If `close`, the difference is
/// divided by 1 + their normalised edit distance.
pub fn pair(scored: &[(String, f64)], close: bool) -> Option<(&str, &str)> {
    let telling = |((better, high), (worse, low)): &(&(String, f64), &(String, f64))| {
        let distance = if close { 1.0 - strsim::normalized_levenshtein(better, worse) } else { 0.0 };
        (high - low) / (1.0 + distance)
    };
    let pairs = scored.iter().flat_map(|a| scored.iter().map(move |b| (a, b))).filter(|(a, b)| a.0 != b.0);
    pairs.max_by(|a, b| telling(a).total_cmp(&telling(b))).map(|(better, worse)| (&*better.0, &*worse.0))
}

/// New templates that keep what `better` has. If the model writes none, `better` itself.
pub fn refine(cx: &mut Context, better: &str, worse: &str, seed: u64) -> Reply<Vec<String>> {
    cx.working("tuning the prompts for questions".into());
    let variables = Variables { better: better.into(), worse: worse.into(), ..Variables::default() };
    let until = |text: &str| text.contains(['.', '?', '\n']);
    let branch = |index| Branch { seed: Some(seed::derive(seed, index)), ..Branch::greedy(OPENER.into(), &until, 28) };
    let prompt = cx.prompts.render("refine", &variables, "")?;
    let mut templates = Vec::new();
    for reply in cx.write(&prompt, &(0..K as u64).map(branch).collect::<Vec<_>>())? {
        let text = format!("{}.", reply.split(['.', '?', '\n']).next().unwrap_or_default().trim_end());
        if text.len() > OPENER.len() + 5 && text != worse && !templates.contains(&text) {
            templates.push(text);
        }
    }
    Ok(if templates.is_empty() { vec![better.into()] } else { templates })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_pair_is_close_in_words_and_far_in_score() {
        // aaaa and aaab: 0.7 / 1.25 = 0.56. aaaa and zzzz: 0.9 / 2 = 0.45.
        let scored = [("aaab", 0.2), ("zzzz", 0.0), ("aaaa", 0.9)].map(|(text, score)| (text.to_owned(), score));
        assert_eq!(pair(&scored, true), Some(("aaaa", "aaab")));
        assert_eq!(pair(&scored, false), Some(("aaaa", "zzzz")));
        assert_eq!(pair(&scored[..1], true), None);
    }
}
