//! Finds the value that the user has pointed at again, in a run of code that may have been patched.

use similar::{DiffOp, TextDiff};

use super::map::SiteKind;
use super::run::{CallId, StepId, Trace};
use super::value::{Shared, Value};
use crate::config::Expectation;

impl Trace {
    fn source(&self, call: CallId) -> String {
        let routine = self.routine(call);
        let lines = self.map.files.get(&routine.file).into_iter().flat_map(|text| text.split_inclusive('\n'));
        lines.skip((routine.lines.start as usize).saturating_sub(1)).take(routine.lines.len()).collect()
    }

    /// That a variable, or with an empty `name` the step's result, should be `value`. `parts` lead into it. None
    /// if steps before this one are left out, so that it could not be found again.
    pub fn expect(&self, step: StepId, name: &str, parts: Vec<String>, value: &str) -> Option<Expectation> {
        let call = self.steps[step].call;
        let routine = self.routine(call);
        let is_whole = !self.steps[..=step].iter().any(|earlier| earlier.after_gap);
        let is_its_end = name.is_empty() && self.site(step).kind == SiteKind::Return;
        is_whole.then(|| Expectation {
            test: self.test.clone(),
            file: routine.file.clone(),
            function: routine.name.clone(),
            source: self.source(call),
            call: self.counterparts(self, call).take_while(|&other| other != call).count(),
            line: (!is_its_end).then(|| self.line(step).saturating_sub(routine.lines.start) as usize),
            turn: self.turns(step).into_iter().take_while(|&turn| turn != step).count(),
            name: name.into(),
            parts,
            value: value.into(),
        })
    }

    /// The step, and the value as it is in this run.
    pub fn look_up(&self, expectation: &Expectation) -> Option<(StepId, &Shared)> {
        let Expectation { file, function, source, call, line, turn, name, parts, .. } = expectation;
        let is_namesake = |&id: &CallId| (&self.routine(id).file, &self.routine(id).name) == (file, function);
        let call = self.calls.keys().filter(is_namesake).nth(*call)?;
        let value_at = |step: StepId| match name.is_empty() {
            true => self.steps[step].result.as_ref(),
            false => self.value_written(step, name).or_else(|| self.value_read(step, name)),
        };
        let mut steps = self.calls[call].steps.iter().copied().filter(|&step| value_at(step).is_some());
        let step = match line {
            None => steps.next_back()?,
            Some(line) => {
                let lines = moved(source, &self.source(call), *line)?;
                let offset = |step: StepId| self.line(step).saturating_sub(self.routine(call).lines.start) as usize;
                let steps = Vec::from_iter(steps.filter(|&step| lines.contains(&offset(step))));
                let last = steps.iter().map(|&step| offset(step)).max()?;
                steps.into_iter().filter(|&step| offset(step) == last).nth(*turn)?
            }
        };
        let inside = |value: &'_ Shared, part: &String| value.children.iter().position(|(name, _)| name == part);
        let value =
            parts.iter().try_fold(value_at(step)?, |value, part| Some(&value.children[inside(value, part)?].1))?;
        Some((step, value))
    }
}

/// The lines of the new text that stand in the place of one of the old, counted from 0.
fn moved(old: &str, new: &str, line: usize) -> Option<std::ops::Range<usize>> {
    let diff = TextDiff::from_lines(old, new);
    let change = diff.ops().iter().find(|change| change.old_range().contains(&line))?;
    let same = change.new_range().start + line - change.old_range().start;
    Some(if matches!(change, DiffOp::Equal { .. }) { same..same + 1 } else { change.new_range() })
}

impl Value {
    /// Whether it is what the user has typed, whichever quotes they used and however they spaced or wrote a number.
    pub fn reads_as(&self, typed: &str) -> bool {
        match (self.text.parse::<f64>(), typed.trim().parse::<f64>()) {
            (Ok(own), Ok(typed)) if self.text.contains(['.', 'e']) && typed.is_finite() => {
                (own - typed).abs() <= 1e-9 * typed.abs()
            }
            _ => plain(&self.text) == plain(typed),
        }
    }
}

/// With one kind of quote, and no spaces outside those.
fn plain(text: &str) -> String {
    let parts = text.split(['"', '\'']).enumerate();
    Vec::from_iter(parts.map(|(index, part)| if index % 2 == 0 { part.replace(' ', "") } else { part.into() }))
        .join("'")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_may_be_typed_in_any_spelling() {
        for (value, typed, is_same) in [
            ("['a b', 2]", "[\"a b\",2]", true),
            ("'a b'", "'ab'", false),
            ("0.30000000000000004", "0.3", true),
            ("12.0", "12", true),
            ("3.5", "inf", false),
            ("12345678901234567", "12345678901234568", false),
            ("'1'", "1", false),
        ] {
            assert_eq!(Value::plain(value).reads_as(typed), is_same, "{value} {typed}");
        }
    }

    #[test]
    fn a_line_is_found_after_a_patch() {
        assert_eq!(moved("a\nb\nc\n", "x\na\nb\nc\n", 1), Some(2..3));
        assert_eq!(moved("a\nb\nc\n", "a\nx\ny\nc\n", 1), Some(1..3));
    }
}
