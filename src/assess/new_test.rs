//! The user's answer as a test, written as the failing test is. Only Python has such questions.

use regex::Regex;

use crate::code::{Change, Edit, Region, identifiers, indent_of};
use crate::session::{Answer, Excerpt};

/// It goes after `test`, whose whole file has the text `file`. None if that cannot name what the test needs.
pub fn new_test(answer: &Answer, test: &Excerpt, file: &str) -> Option<Change> {
    let side = answer.chosen().filter(|side| side.is_literal && test.text.contains("def test"))?;
    let (name, arguments) = answer.dilemma.call.split_once('(')?;
    let spelled = Regex::new(&format!(r"((?:\w+\.)*\b{})\b", regex::escape(name))).ok()?;
    let callee = [&*test.text, file].into_iter().find_map(|text| spelled.find(text))?.as_str();
    let call = format!("{callee}({arguments}");
    let expected = &side.text;

    let outer = &test.text[..indent_of(&test.text)];
    let body = test.text.lines().skip(1).find(|line| !line.trim().is_empty())?;
    let inner = &body[..indent_of(body)];
    let step = inner.strip_prefix(outer)?;
    let check = match (side.raises, file.contains("self.assert") && !outer.is_empty()) {
        (false, false) if ["True", "False", "None"].contains(&&**expected) => format!("assert {call} is {expected}"),
        (false, false) => format!("assert {call} == {expected}"),
        (false, true) => format!("self.assertEqual({call}, {expected})"),
        (true, true) => format!("with self.assertRaises({expected}):\n{inner}{step}{call}"),
        (true, false) if file.contains("import pytest") => {
            format!("with pytest.raises({expected}):\n{inner}{step}{call}")
        }
        (true, false) => return None,
    };
    let values = arguments.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).take(4);
    let mut title =
        ["test", name.trim_matches('_')].into_iter().chain(values).collect::<Vec<_>>().join("_").to_lowercase();
    while identifiers(file).any(|known| known == title) {
        title.push_str("_again");
    }
    let (gap, receiver) = if outer.is_empty() { ("\n\n", "") } else { ("\n", "self") };
    let Excerpt { file, line, text } = test.clone();
    let new = format!("{text}{gap}{outer}def {title}({receiver}):\n{inner}{check}\n");
    Some(Change::Edit(Edit { region: Region { file, line, text, test: true, function: None }, text: new }))
}
