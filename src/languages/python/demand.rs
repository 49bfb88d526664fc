//! What a failing Python test spells out, at the line where it stopped, that the code should do.

use std::sync::LazyLock;

use regex::Regex;

use crate::code::indent_of;
use crate::record::hooks::Demand;
use crate::session::Failure;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

static ERROR: LazyLock<Regex> = LazyLock::new(|| pattern(r"[rR]aises(?:Regex)?\(\s*\(?(?:\w+\.)*([A-Z]\w*)"));
static WORDS: LazyLock<Regex> = LazyLock::new(|| pattern(r#"^\s*,\s*(?:match=)?r?["']\^?([\w ,:;/-]+)\$?["']"#));
static VALUE: LazyLock<Regex> =
    LazyLock::new(|| pattern(r#"(?:==|\bis|assertEqual\(.*,) (None|False|True|0|b?""|b?''|\[\]|\{\}|\(\))\)?\s*$"#));

pub fn demand(failure: &Failure) -> Option<Demand> {
    let source = failure.source.as_ref()?;
    let lines: Vec<&str> = source.text.split_inclusive('\n').collect();
    let index = failure.reached()?.checked_sub(source.line)? as usize;
    let line = *lines.get(index)?;
    // The call that raised another error is inside the `with`.
    let opener = lines[..index].iter().rposition(|above| {
        indent_of(above) < indent_of(line) && !above.trim().is_empty() && !above.trim().starts_with(')')
    });
    let error = [index].into_iter().chain(opener).find_map(|at| {
        let rest = lines[at..].concat();
        let found = ERROR.captures(&rest).filter(|found| found.get_match().start() < lines[at].len())?;
        let words = WORDS.captures(&rest[found.get_match().end()..]).map(|words| words[1].to_owned());
        Some((found[1].to_owned(), words))
    });
    let value = VALUE.captures(line).filter(|_| line.contains("assert")).map(|found| found[1].to_owned());
    let (error, words) = error.unzip();
    Some(Demand { error, words: words.flatten(), value })
}

pub fn exits(demand: &Demand, about: &str) -> Vec<String> {
    let name = about.rsplit('.').next().unwrap_or(about).trim_matches('_');
    let message = match &demand.words {
        Some(words) => format!("\"{words}\""),
        None if about.is_empty() => String::new(),
        None => format!("f\"invalid {name}: {{{about}!r}}\""),
    };
    let raise = demand.error.iter().map(|error| format!("raise {error}({message})"));
    raise.chain(demand.value.iter().map(|value| format!("return {value}"))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::{Excerpt, Frame};

    #[test]
    fn the_line_at_which_a_test_stopped_says_how_the_code_should_leave() {
        let text = "def test_it():\n    assert join([]) == ''\n    with pytest.raises(\n        shop.Closed, match='too late'\n    \
            ):\n        buy(1)\n    self.assertRaises(KeyError, buy, 2)\n    assert buy(3) == 30\n";
        let exits = |line| {
            let source = Some(Excerpt { file: "t.py".into(), line: 10, text: text.into() });
            let frames = vec![Frame { file: "t.py".into(), line }];
            exits(&demand(&Failure { source, frames, ..Failure::default() }).unwrap_or_default(), "self._size")
        };
        assert_eq!(exits(11), ["return ''"]);
        assert_eq!([exits(12), exits(15)], [["raise Closed(\"too late\")"]; 2]);
        assert_eq!(exits(16), ["raise KeyError(f\"invalid size: {self._size!r}\")"]);
        assert!(exits(17).is_empty() && exits(3).is_empty() && exits(40).is_empty());
    }
}
