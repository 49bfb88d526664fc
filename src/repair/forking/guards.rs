//! Forks that begin a new `if`, or a handler for the error. Fixes add one far more often than a
//! model would write one, so its opinion counts for little.

use super::fork::{Fork, sort};
use crate::code::{identifiers, in_word, indent_of};
use crate::repair::brief::Brief;
use crate::session::Token;
use crate::session::token::{with_offsets, words};
use crate::weights::forks::{GUARD_ELSEWHERE, OPINION_ON_GUARDS, TOLD_GUARD, TOLD_GUARD_ELSEWHERE, UNEXPECTED_GUARD};

/// Variables of the line that raised whose values become conditions.
const MOST_VALUES: usize = 3;

/// One before each line that runs. Most go before the first line, or at one that raised.
pub fn forks(brief: &Brief, tokens: &[Token]) -> Vec<Fork> {
    let (text, mut forks, mut open) = (&brief.text, Vec::new(), false);
    let (raised, cases) = (brief.raised.last().copied(), cases(brief));
    let starts =
        text.split_inclusive('\n').scan(0, |end, line| Some((std::mem::replace(end, *end + line.len()), line)));
    for (index, (start, line)) in starts.enumerate().filter(|(_, (start, _))| *start >= brief.syntax.body) {
        let (code, first) = (line.trim(), start + indent_of(line));
        if code.is_empty() || brief.is_prose(first + 1) {
            continue;
        }
        let continued = std::mem::replace(&mut open, code.ends_with([',', '(', '[', '\\']));
        let keyword = match identifiers(code).next().filter(|word| code.starts_with(word)) {
            _ if continued || !brief.window.contains(&start) => continue,
            Some("elif" | "else") if brief.language.block_opener == ':' => "elif",
            None | Some("else" | "except" | "finally" | "case") => continue,
            Some(_) => "if",
        };
        let here = with_offsets(tokens).find(|(at, token)| at + token.text.len() > first);
        let expected = here.and_then(|(_, token)| token.top.iter().find(|choice| choice.text.trim() == keyword));
        let leads_to_error = brief.raised.contains(&index) || keyword == "elif" && raised == Some(index + 1);
        let is_likely = leads_to_error || start == brief.syntax.body;
        let mut add = |new, promise| forks.push(Fork { old: first..first, new, promise });
        let weight =
            brief.weight_at(first) * expected.map_or(UNEXPECTED_GUARD, |choice| choice.p).powf(OPINION_ON_GUARDS);
        add(vec![Token::given(keyword)], weight * if is_likely { 1.0 } else { GUARD_ELSEWHERE });

        let is_known = |name: &str| is_likely && identifiers(&text[..first]).any(|word| word == name);
        for (_, condition) in cases.iter().filter(|(name, _)| is_known(name)) {
            let opener = brief.language.idioms.conditional.replacen("if", keyword, 1).replace('$', condition);
            add(words(&opener), if leads_to_error { TOLD_GUARD } else { TOLD_GUARD_ELSEWHERE });
        }
        if raised == Some(index) && !open && !code.ends_with(brief.language.block_opener) {
            handler(brief, code, &text[start..first]).inspect(|handler| add(words(handler), TOLD_GUARD));
        }
    }
    sort(&mut forks);
    forks
}

/// Each variable of the line that raised, with a condition that its value met there.
fn cases(brief: &Brief) -> Vec<(&str, String)> {
    let line = brief.raised.last().and_then(|&index| brief.text.lines().nth(index)).unwrap_or_default();
    let used = brief.values.iter().filter(|(name, _)| name != "self" && identifiers(line).any(|word| word == name));
    used.filter_map(|(name, value)| Some((&**name, brief.language.idioms.case(name, value)?)))
        .take(MOST_VALUES)
        .collect()
}

/// The statement in a `try`, up to where the handler of the failure's error begins.
fn handler(brief: &Brief, statement: &str, indent: &str) -> Option<String> {
    let (opener, catcher) = brief.language.idioms.handler?;
    let error = brief.failure.message.split(':').next().filter(|name| name.chars().all(in_word))?;
    let is_thrown = error.ends_with("Error") && error != "AssertionError" && !statement.starts_with("raise");
    is_thrown
        .then(|| format!("{}\n{indent}{}", brief.language.nest(opener, statement, indent), catcher.replace('$', error)))
}
