//! TokenRepair's equations.

use crate::session::Token;
use crate::weights::forks::LATER_TOKEN;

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

/// The most suspicious tokens from `first` on, best first. A token is suspicious where the
/// uncertainty rises, by U(n) · ln(U(n) / U(n−1)) · αⁿ, with n counted from `first`.
pub fn suspicious(tokens: &[Token], first: usize) -> Vec<usize> {
    let visible = (0..tokens.len()).filter(|&index| !tokens[index].text.trim().is_empty());
    let mut previous = visible.clone().rfind(|&index| index < first).map_or(1e-6, |index| uncertainty(&tokens[index]));
    let mut scored = Vec::new();
    for (n, index) in visible.filter(|&index| index >= first).enumerate() {
        let now = uncertainty(&tokens[index]);
        if now > previous {
            // As a logarithm, because αⁿ underflows in a long function.
            scored.push(((now * (now / previous).ln()).ln() + n as f32 * LATER_TOKEN.ln(), index));
        }
        previous = now;
    }
    scored.sort_by(|a, b| b.0.total_cmp(&a.0));
    scored.into_iter().take(TOP_K).map(|(_, index)| index).collect()
}

/// As many tokens from `first` on, chosen blindly.
pub fn at_random(tokens: &[Token], first: usize, seed: u64) -> Vec<usize> {
    let mut visible: Vec<usize> =
        (first..tokens.len()).filter(|&index| !tokens[index].text.trim().is_empty()).collect();
    visible.sort_by_key(|&index| crate::seed::derive(seed, index as u64));
    visible.truncate(TOP_K);
    visible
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
    use crate::session::Choice;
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
        assert_eq!(suspicious(&tokens, 1), [1, 4, 7]);
        assert_eq!(uncertainty(&token("x", 1.0, 0.0)), 1e-6);
        let blind: Vec<_> = (0..20).map(|seed| at_random(&tokens, 1, seed)).collect();
        assert!(
            blind.iter().all(|picks| picks.len() == 3 && !picks.contains(&0) && !picks.contains(&2))
                && blind[0] != blind[1]
        );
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
