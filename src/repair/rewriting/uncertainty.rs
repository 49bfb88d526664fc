//! TokenRepair's equations.

use crate::code::{Language, line_around};
use crate::repair::forking::fork::{changes_code, renames};
use crate::session::token::{text_of, with_offsets};
use crate::session::{Choice, Token};
use crate::weights::forks::{LATER_TOKEN, LESSER_CHOICE};

/// Tokens to branch at, and alternatives at each.
pub const TOP_K: usize = 3;

/// U = 1 − (p₁ − p₂), kept above zero so that its logarithm exists.
pub fn uncertainty(token: &Token) -> f32 {
    let p = |rank: usize| token.top.get(rank).map(|choice| choice.p);
    (1.0 - (p(0).unwrap_or(1.0) - p(1).unwrap_or(0.0))).max(1e-6)
}

/// The index of the first token that is not the old code's, white space aside. The paper's
/// patches are one hunk; in a whole function this plays the part of their first token.
pub fn departure(tokens: &[Token], old: &str) -> Option<usize> {
    let mut old = old.chars().filter(|c| !c.is_whitespace());
    let differs = tokens
        .iter()
        .position(|token| token.text.chars().filter(|c| !c.is_whitespace()).any(|c| old.next() != Some(c)));
    differs.or_else(|| old.next().and(tokens.len().checked_sub(1)))
}

/// The suspicious tokens from `first` on, best first. A token is suspicious where the uncertainty rises,
/// by U(n) · ln(U(n) / U(n−1)) · αⁿ. The paper is told the faulty hunk. Here any line may be it, so n counts
/// from where a line departs from the `old` code, and is 0 where the model has only copied.
pub fn suspicious(tokens: &[Token], first: usize, old: &str) -> Vec<usize> {
    let text = text_of(tokens);
    let mut previous = 1e-6;
    let mut current_line = None;
    let mut n = 0;
    let mut scored = Vec::new();
    for (index, (start, token)) in with_offsets(tokens).enumerate().filter(|(_, (_, it))| !it.text.trim().is_empty()) {
        let end = start + token.text.trim_end().len();
        let line = line_around(&text, end - 1).start;
        if current_line.replace(line) != Some(line) {
            n = 0;
        }
        // The same for the likeliest token. Any other is suspicious however sure the model was of that one.
        let now = uncertainty(token).max(token.doubt());
        if index >= first && now > previous {
            // As a logarithm, because αⁿ underflows in a long line.
            scored.push(((now * (now / previous).ln()).ln() + n as f32 * LATER_TOKEN.ln(), index));
        }
        let so_far = text[line..end].trim_start();
        n += usize::from(n > 0 || !old.lines().any(|known| known.trim_start().starts_with(so_far)));
        previous = now;
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().map(|(_, index)| index).collect()
}

/// The tokens from `first` on, in a blind order.
pub fn at_random(tokens: &[Token], first: usize, seed: u64) -> Vec<usize> {
    let mut visible: Vec<usize> =
        (first..tokens.len()).filter(|&index| !tokens[index].text.trim().is_empty()).collect();
    visible.sort_by_key(|&index| crate::seed::derive(seed, index as u64));
    visible
}

/// The starts of the forks at these positions, in their order: the text up to there, and another token.
/// One that could only give another spelling of the same code is left out.
pub fn forks(tokens: &[Token], positions: &[usize], language: &Language) -> Vec<Vec<Token>> {
    let text = text_of(tokens);
    let starts = Vec::from_iter(with_offsets(tokens).map(|(start, _)| start));
    let prose = language.syntax(&text).prose;
    let mut found = Vec::new();
    for &index in positions {
        let token = &tokens[index];
        let bytes = starts[index]..starts[index] + token.text.len();
        if prose.iter().any(|prose| prose.contains(&(bytes.end - token.text.trim_start().len()))) {
            continue;
        }
        let is_other_code = |choice: &&Choice| {
            changes_code(&text[..bytes.start], &token.text, &choice.text, language)
                && !renames(&text, &bytes, &choice.text)
        };
        let least = token.alternatives().next().map_or(0.0, |likeliest| LESSER_CHOICE * likeliest.p);
        let others = token.alternatives().filter(is_other_code).take_while(|choice| choice.p >= least);
        found.extend(others.take(TOP_K).map(|choice| [&tokens[..index], &[token.instead(choice)]].concat()));
    }
    found
}

/// Keeps the items whose key is the most common one, and on a tie all that are tied.
pub fn vote<T, K: PartialEq>(items: Vec<T>, key: impl Fn(&T) -> K) -> Vec<T> {
    let keys: Vec<K> = items.iter().map(key).collect();
    let votes: Vec<usize> = keys.iter().map(|key| keys.iter().filter(|other| *other == key).count()).collect();
    let most = votes.iter().copied().max();
    items.into_iter().zip(votes).filter(|(_, votes)| Some(*votes) == most).map(|(item, _)| item).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::token::words;

    fn token(text: &str, first: f32, second: f32) -> Token {
        Token { text: text.into(), p: first, top: [first, second].map(|p| Choice { text: text.into(), p }).into() }
    }

    #[test]
    fn scores_match_values_worked_out_by_hand() {
        // U is 0.1, 0.4, (space), 0.2, 0.9, 0.95, 0.1, 1.0. The rises score 0.4·ln 4 = 0.555,
        // 0.9·ln 4.5 / 4 = 0.338, 0.95·ln 1.056 / 8 = 0.006 and ln 10 / 32 = 0.072.
        let margins = [("a", 0.9), ("b", 0.6), (" ", 0.0), ("c", 0.8), ("d", 0.1), ("e", 0.05), ("f", 0.9), ("g", 0.0)];
        let tokens = margins.map(|(text, margin)| token(text, 0.05 + margin, 0.05));
        assert!((uncertainty(&tokens[1]) - 0.4).abs() < 1e-6);
        assert_eq!(suspicious(&tokens, 1, "a"), [1, 4, 7, 5]);
        // Where it has only copied, a late token counts as much as an early one.
        assert_eq!(suspicious(&tokens, 1, "ab cdefg"), [7, 4, 1, 5]);
        assert_eq!(uncertainty(&token("x", 1.0, 0.0)), 1e-6);
        let blind: Vec<_> = (0..20).map(|seed| at_random(&tokens, 1, seed)).collect();
        assert!(
            blind.iter().all(|picks| picks.len() == 6 && !picks.contains(&0) && !picks.contains(&2))
                && blind[0] != blind[1]
        );
    }

    #[test]
    fn another_name_spacing_or_comment_is_no_fork() {
        let code = "def f(xs):\n    idx = 0  # first\n    return xs[idx] + 1\n";
        let others = [("idx", "id", 0.4), ("first", "last", 0.4), ("=", " =", 0.4), ("+", "-", 0.1)];
        let tokens = crate::session::fixture::read(code, &others);
        let positions = [" idx =", " first", " =", " +"].map(|text| {
            with_offsets(&tokens)
                .position(|(start, token)| start + token.text.len() > code.find(text).unwrap() + 1)
                .unwrap()
        });
        let starts = forks(&tokens, &positions, Language::of("a.py").unwrap());
        assert!(matches!(&starts[..], [only] if text_of(only).ends_with("xs[idx] -")), "{starts:?}");
    }

    #[test]
    fn departure_ignores_spacing() {
        assert_eq!(departure(&words("a  + b"), "a+c"), Some(4));
        assert_eq!(departure(&words("a + b\n"), "a+b"), None);
        assert_eq!(departure(&words("a\n"), "a+b"), Some(1));
    }

    #[test]
    fn a_tie_keeps_everyone() {
        assert_eq!(vote(vec!["ab", "cd", "ax"], |text| &text[..1]), ["ab", "ax"]);
        assert_eq!(vote(vec!["ab", "cd"], |text| &text[..1]), ["ab", "cd"]);
    }
}
