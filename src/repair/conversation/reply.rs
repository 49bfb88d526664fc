//! Reads a reply of the repair loop: its edits, the code that it asks for, and its questions.

use std::ops::Range;

use crate::code::Language;

/// Old lines and new ones.
#[derive(Debug, Default, PartialEq)]
pub struct Block {
    /// None if the model has named no file so far.
    pub path: Option<String>,
    pub old: String,
    pub new: String,
    /// Where `new` stands in the reply.
    pub bytes: Range<usize>,
}

#[derive(Debug, Default, PartialEq)]
pub struct Parsed {
    pub blocks: Vec<Block>,
    /// It ends in the middle of a block.
    pub is_unfinished: bool,
    pub wanted: Vec<String>,
    pub questions: Vec<String>,
    /// Why it is the test that should change.
    pub outdated: Option<String>,
}

enum Place {
    Outside,
    Old(Block),
    New(Block),
}

/// Models miscount the marks.
fn is_mark(line: &str, mark: char, word: &str) -> bool {
    let rest = line.trim_end().trim_start_matches(mark);
    (5..=9).contains(&(line.trim_end().len() - rest.len())) && rest.trim().eq_ignore_ascii_case(word)
}

pub fn is_start_of_block(line: &str) -> bool {
    is_mark(line, '<', "SEARCH")
}

pub fn is_end_of_block(line: &str) -> bool {
    is_mark(line, '>', "REPLACE")
}

pub fn parse(reply: &str) -> Parsed {
    let mut parsed = Parsed::default();
    let mut place = Place::Outside;
    let mut path = None;
    let mut end = 0;
    for line in reply.split_inclusive('\n') {
        end += line.len();
        place = match place {
            Place::Outside if is_start_of_block(line) => Place::Old(Block { path: path.clone(), ..Block::default() }),
            Place::Outside => {
                if let Some(names) = labelled(line, "show:") {
                    parsed
                        .wanted
                        .extend(names.split(',').map(|name| name.trim_matches([' ', '`', '(', ')', '.']).into()));
                } else if let Some(question) = labelled(line, "question:") {
                    parsed.questions.push(question.into());
                } else if let Some(reason) = labelled(line, "outdated:") {
                    parsed.outdated = Some(reason.into());
                } else if let Some(named) = path_in(line) {
                    path = Some(named.into());
                }
                Place::Outside
            }
            // With just so many marks, since a heading in a docstring is underlined alike.
            Place::Old(block) if line.trim_end() == "=======" => Place::New(Block { bytes: end..end, ..block }),
            Place::Old(block) => Place::Old(Block { old: block.old + &as_in_a_file(line), ..block }),
            Place::New(block) if is_end_of_block(line) => {
                parsed.blocks.push(block);
                Place::Outside
            }
            Place::New(block) => {
                Place::New(Block { new: block.new + &as_in_a_file(line), bytes: block.bytes.start..end, ..block })
            }
        };
    }
    parsed.is_unfinished = !matches!(place, Place::Outside);
    parsed.wanted.retain(|name| !name.is_empty());
    parsed
}

/// A server is sent a zero-width space in whatever looks like a special token, and may repeat it.
fn as_in_a_file(line: &str) -> String {
    line.replace("<\u{200b}", "<").replace("\r\n", "\n")
}

/// What follows a label, which may be in a list or in bold.
fn labelled<'a>(line: &'a str, label: &str) -> Option<&'a str> {
    let line = line.trim().trim_start_matches(['-', '*', ' ']);
    let (start, rest) = line.split_at_checked(label.len())?;
    start.eq_ignore_ascii_case(label).then(|| rest.trim_matches(['*', ' '])).filter(|rest| !rest.is_empty())
}

/// A line that is only a file's name, perhaps as a heading or with its line's number.
fn path_in(line: &str) -> Option<&str> {
    let line = line.trim().trim_start_matches("File:").trim_matches(['#', '*', '`', ' ', ':']);
    let path = line.split([',', ':']).next()?.trim_matches(['*', '`']).trim_start_matches("./");
    let has_extension =
        path.rsplit_once('.').is_some_and(|(_, end)| !end.is_empty() && end.chars().all(char::is_alphanumeric));
    let is_prose = path.contains(' ') && (Language::of(path).is_none() || !path.split(' ').next()?.contains('/'));
    (has_extension && !is_prose).then_some(path)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn blocks_are_read_fenced_or_not() {
        let reply = "Cause: see a.py\n\n### `src/a.py`, line 3\n```python\n<<<<<<< SEARCH\nx = 1\n=======\nx = 2\r\n>>>>>>> REPLACE\n```\n\
            <<<<<< SEARCH\ny\n=======\n>>>>>>>> REPLACE\n- **Question:** Should x be 2?\nShow: `f()`, b.py\n";
        let parsed = parse(reply);
        let blocks = Vec::from_iter(parsed.blocks.iter().map(|it| (it.path.as_deref(), &*it.old, &*it.new)));
        assert_eq!(blocks, [(Some("src/a.py"), "x = 1\n", "x = 2\n"), (Some("src/a.py"), "y\n", "")]);
        assert_eq!(&reply[parsed.blocks[0].bytes.clone()], "x = 2\r\n");
        assert_eq!((parsed.questions, parsed.wanted), (vec!["Should x be 2?".into()], vec!["f".into(), "b.py".into()]));
        assert!(!parsed.is_unfinished && parse("a.py\n<<<<<<< SEARCH\nx\n=======\ny").is_unfinished);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_lines_come_back_as_they_were(
            prose in "(\\PC{0,9}\n){0,3}", old in "([ -~é]{0,6}\n){0,3}", new in "([ -~é]{0,6}\n){0,3}",
        ) {
            let reply = format!("{prose}a.py\n<<<<<<< SEARCH\n{old}=======\n{new}>>>>>>> REPLACE");
            let [block] = &parse(&reply).blocks[..] else { panic!("{reply}") };
            prop_assert_eq!((block.path.as_deref(), &block.old, &block.new), (Some("a.py"), &old, &new));
            prop_assert_eq!(&reply[block.bytes.clone()], new);
        }
    }
}
