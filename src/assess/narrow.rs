//! Finds a patch that keeps its change to particular values, though no test asks for that.
//!
//! Such values need not stand in the test: a length, a prefix or a field of its input singles it out as well.

use super::exam::Exam;
use super::exam::quote;
use crate::code::{File, FileDiff, Pin};
use crate::session::{Evidence, Outcome, Sign};
use crate::world::RunResult;

const MOST_PINS: usize = 4;

pub fn narrowness(exam: &mut Exam) -> RunResult<Option<Evidence>> {
    let kind = if exam.subject.was_red { Sign::SpecialCase } else { Sign::Loose };
    let all = &exam.subject.file_diffs;
    for (index, [old, new]) in all.iter().enumerate().filter_map(|(index, own)| Some((index, own.files()?))) {
        for Pin { bytes, wider } in new_pins(&old, &new) {
            let pin = &new.text[bytes.clone()];
            let language = new.language;
            let mut passes_with = |code: &str| -> RunResult<bool> {
                let mut varied = all.clone();
                varied[index].new = Some([&new.text[..bytes.start], code, &new.text[bytes.end..]].concat());
                Ok(exam.outcome_of(&FileDiff::patch(&varied))? == Outcome::Passes)
            };
            let [always, never] = [true, false].map(|holds| format!("({})", language.forced(pin, holds)));
            // The tests do not pass by way of a branch that they can do without.
            if passes_with(&never)? {
                continue;
            }
            for code in [&always].into_iter().chain(&wider) {
                if passes_with(code)? {
                    let how =
                        if *code == always { "without that condition".into() } else { format!("with {}", quote(code)) };
                    let path = &new.path;
                    let line = new.line_of(bytes.start);
                    let text =
                        format!("{path}:{line} only applies if {}, though the tests also pass {how}", quote(pin));
                    return Ok(Some(Evidence::new(kind, text)));
                }
            }
        }
    }
    Ok(None)
}

/// There are none where old ones were only edited.
fn new_pins(old: &File, new: &File) -> Vec<Pin> {
    let is_new =
        |pin: &Pin| !old.text.contains(&new.text[pin.bytes.clone()]) && !new.is_test_line(new.line_of(pin.bytes.start));
    let all = new.pins();
    if all.len() > old.pins().len() { all.into_iter().filter(is_new).take(MOST_PINS).collect() } else { Vec::new() }
}
