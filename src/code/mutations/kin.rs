//! Edits that make a function more like another that does nearly the same, since a change often reaches only one.

use std::collections::BTreeMap;
use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::Mutation;
use crate::code::{Language, differences, identifiers, indent_of, name_words, words};
use crate::weights::mutations;

/// That are taken over, or given up, at once.
const MOST_LINES: usize = 8;
/// Of one gap.
const MOST_STATEMENTS: usize = 16;
/// A shorter word may be part of another by chance.
const TELLING_NAME: usize = 4;

/// A line of code in a function's body.
struct Line<'a> {
    /// With its line break.
    bytes: Range<usize>,
    indent: &'a str,
    code: &'a str,
}

impl Line<'_> {
    /// A branch is the same wherever it stands in a chain.
    fn essence(&self) -> &str {
        self.code.strip_prefix("el").filter(|rest| rest.starts_with("if ")).unwrap_or(self.code)
    }

    fn is_branch(&self) -> bool {
        self.essence().starts_with("if ") && self.code.ends_with(':')
    }
}

fn lines<'a>(language: &Language, text: &'a str) -> Vec<Line<'a>> {
    let syntax = language.syntax(text);
    let all = text.split_inclusive('\n').scan(0, |end, line| {
        let start = std::mem::replace(end, *end + line.len());
        let (indent, code) = line.split_at(indent_of(line));
        Some(Line { bytes: start..*end, indent, code: code.trim_end() })
    });
    let is_prose = |line: &Line| syntax.prose.iter().any(|own| own.contains(&(line.bytes.start + line.indent.len())));
    all.filter(|line| line.bytes.end > syntax.body && !line.code.is_empty() && !is_prose(line)).collect()
}

/// With the other's names as they are, and with this function's in their place.
pub(super) fn edits(language: &Language, text: &str, other: &str) -> Vec<Mutation> {
    let own = lines(language, text);
    let renamed = renamed(language, [text, other]);
    let mut found = towards(&own, &lines(language, &renamed));
    let as_they_are = if renamed == other { Vec::new() } else { towards(&own, &lines(language, other)) };
    found.extend(
        as_they_are
            .into_iter()
            .map(|mutation| Mutation { weight: mutation.weight * mutations::KIN_UNRENAMED, ..mutation }),
    );
    found.retain(|mutation| text[mutation.range.clone()] != mutation.text);
    let share = (mutations::FEW_DIFFERENCES / found.len() as f32).sqrt().min(1.0);
    found.into_iter().map(|mutation| Mutation { weight: mutation.weight * share, ..mutation }).collect()
}

/// The other's text, in which each name that this function lacks is the one that most often stands in its place.
/// The word in which their own names differ, as in `set_width` and `set_height`, is changed within longer ones too.
fn renamed(language: &Language, texts: [&str; 2]) -> String {
    let [ours, theirs] = texts.map(|text| Vec::from_iter(lines(language, text).iter().map(Line::essence)).join("\n"));
    let mut votes = BTreeMap::<(&str, &str), usize>::new();
    for one in differences(words(&theirs), words(&ours)) {
        let (from, to) = (&theirs[one.old], &ours[one.new]);
        let is_name = |word: &str| identifiers(word).next() == Some(word);
        if is_name(from) && is_name(to) && !identifiers(&ours).any(|word| word == from) {
            *votes.entry((from, to)).or_default() += 1;
        }
    }
    let [own_name, other_name] = texts.map(|text| name_words(&language.syntax(text).name.unwrap_or_default()));
    let unlike = Vec::from_iter(other_name.iter().zip(&own_name).filter(|(from, to)| from != to));
    let rename = |word: &str| match unlike[..] {
        [(from, to)] if from.len() >= TELLING_NAME && word.to_lowercase().contains(from) => {
            word.replace(from, to).replace(&from.to_uppercase(), &to.to_uppercase())
        }
        _ => {
            let voted = votes.iter().filter(|((from, _), _)| *from == word).max_by_key(|(_, count)| **count);
            voted.map_or(word, |((_, to), _)| to).into()
        }
    };
    words(texts[1]).map(rename).collect()
}

fn towards(own: &[Line], theirs: &[Line]) -> Vec<Mutation> {
    let (Some(first), Some(their_first)) = (own.first(), theirs.first()) else { return Vec::new() };
    let [old, new] = [own, theirs].map(|lines| Vec::from_iter(lines.iter().map(Line::essence)));
    // The last two lines that are the same, which say how the other's indentation is to change.
    let mut found = Vec::new();
    let mut level = (first, their_first);
    let mut at = (0, 0);
    for op in capture_diff_slices(Algorithm::Myers, &old, &new) {
        let end = (at.0 + op.old_range().len(), at.1 + op.new_range().len());
        if op.tag() == DiffTag::Equal {
            level = (&own[end.0 - 1], &theirs[end.1 - 1]);
        } else {
            let start = own[..at.0].last().map_or(first.bytes.start, |line| line.bytes.end);
            let gap = Gap { start, old: &own[at.0..end.0], next: own.get(end.0), level };
            found.extend(gap.edits(&theirs[at.1..end.1]));
        }
        at = end;
    }
    found
}

/// Where the function has other lines than its kin, or none.
struct Gap<'a> {
    /// The end of the line before.
    start: usize,
    old: &'a [Line<'a>],
    next: Option<&'a Line<'a>>,
    level: (&'a Line<'a>, &'a Line<'a>),
}

impl Gap<'_> {
    fn edits(&self, new: &[Line]) -> Vec<Mutation> {
        let mut found = Vec::new();
        let end = self.old.last().map_or(self.start, |line| line.bytes.end);
        let mut add = |range: Range<usize>, text: String, weight: f32| found.push(Mutation { range, text, weight });
        if (1..=MOST_LINES).contains(&new.len()) && self.old.len() <= MOST_LINES {
            add(
                self.old.first().map_or(end, |line| line.bytes.start)..end,
                indented(new, self.level),
                mutations::KIN_LINES,
            );
        }
        for statement in statements(new).filter(|lines| lines.len() <= MOST_LINES).take(MOST_STATEMENTS) {
            let text = indented(statement, self.level);
            [self.start, end].into_iter().for_each(|at| add(at..at, text.clone(), mutations::KIN_STATEMENT));
            let chains = self.old.iter().chain(self.next).filter(|line| line.is_branch() && statement[0].is_branch());
            for line in chains.take(MOST_LINES) {
                let rest = indented(&statement[1..], (line, &statement[0]));
                let head = statement[0].essence();
                let start = line.bytes.start + line.indent.len();
                let at = start + line.code.len() - line.essence().len();
                add(at..at, format!("{head}\n{rest}{}el", line.indent), mutations::KIN_STATEMENT);
            }
        }
        for (line, other) in self.old.iter().filter_map(|line| Some((line, likest(line, new)?))) {
            let start = line.bytes.start + line.indent.len();
            add(start..start + line.code.len(), other.into(), mutations::KIN_LINES);
            for one in differences(words(line.code), words(other)) {
                add(start + one.old.start..start + one.old.end, other[one.new].into(), mutations::KIN_WORDS);
            }
        }
        found
    }
}

/// The other's lines, moved as far as it takes to put the second of `level` under the first.
fn indented(lines: &[Line], (own, theirs): (&Line, &Line)) -> String {
    let blank = if own.indent.starts_with('\t') { "\t" } else { " " };
    let width = |line: &Line| (line.indent.len() + own.indent.len()).saturating_sub(theirs.indent.len());
    lines.iter().map(|line| format!("{}{}\n", blank.repeat(width(line)), line.code)).collect()
}

/// Each line with those that it governs, and the bracket that ends them.
fn statements<'a>(lines: &'a [Line<'a>]) -> impl Iterator<Item = &'a [Line<'a>]> {
    let closes = |line: &Line| line.code.starts_with([')', ']', '}']);
    lines.iter().enumerate().filter(move |(_, line)| !closes(line)).map(move |(index, first)| {
        let belongs =
            |line: &&Line| line.indent.len() > first.indent.len() || line.indent == first.indent && closes(line);
        &lines[index..=index + lines[index + 1..].iter().take_while(belongs).count()]
    })
}

fn likest<'a>(line: &Line, others: &[Line<'a>]) -> Option<&'a str> {
    let scored = others.iter().map(|other| (strsim::sorensen_dice(line.code, other.code) as f32, other.code));
    scored
        .filter(|(likeness, _)| *likeness >= mutations::LIKE_LINES)
        .max_by(|a, b| a.0.total_cmp(&b.0))
        .map(|best| best.1)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn texts(path: &str, text: &str, other: &str) -> Vec<String> {
        edits(Language::of(path).unwrap(), text, other).iter().map(|mutation| mutation.apply(text)).collect()
    }

    #[test]
    fn a_function_gets_the_branch_the_check_and_the_words_of_its_kin() {
        let other = "    def set_width(self, value):\n        'Docs.'\n        if is_auto(value):\n            width = 0\n        \
            elif is_text(value):\n            width = parse(value.strip(), 10)\n        check(width, MAX_WIDTH)\n        \
            self.store(width)\n";
        let text = "def set_height(self, value):\n    if is_text(value):\n        height = parse(value, 16)\n    \
            self.store(height)\n";
        let all = texts("a.py", text, other);
        for (old, new) in [
            ("if is_text", "if is_auto(value):\n        height = 0\n    elif is_text"),
            ("    self.store", "    check(height, MAX_HEIGHT)\n    self.store"),
            ("value, 16", "value.strip(), 16"),
        ] {
            assert!(all.contains(&text.replace(old, new)), "{new} in {all:#?}");
        }
    }

    #[test]
    fn a_block_comes_with_its_brace() {
        let other = "func max(xs []int) int {\n\tif len(xs) == 0 {\n\t\treturn 0\n\t}\n\treturn last(sorted(xs))\n}\n";
        let text = "func min(xs []int) int {\n\treturn first(sorted(xs))\n}\n";
        let wanted = text.replace("\treturn", "\tif len(xs) == 0 {\n\t\treturn 0\n\t}\n\treturn");
        assert!(texts("a.go", text, other).contains(&wanted));
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn every_edit_fits_its_text(bodies in prop::array::uniform2("(if |elif |[abé():\t\u{a0}\r ]|\n ){0,30}")) {
            let [text, other] = bodies.map(|body| format!("def f(a):\n {body}"));
            prop_assert!(!texts("a.py", &text, &other).contains(&text));
        }
    }
}
