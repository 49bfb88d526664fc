//! Steps and calls in words, for the screen, the story and the questions.

use super::compare::Parting;
use super::map::{SiteId, SiteKind, TOP_LEVEL};
use super::run::{CallId, StepId, Trace};
use super::secrets::show;
use super::value::Value;

/// So many are shown of one statement.
pub const STATEMENT_LINES: u32 = 12;
/// A heading's arguments share the room of so many values, but each keeps some letters.
const HEADING_VALUES: usize = 2;
const LEAST_LETTERS: usize = 20;

#[derive(Clone, Copy)]
pub struct Words<'a> {
    pub trace: &'a Trace,
    /// On the user's own screen nothing is hidden.
    pub hides_secrets: bool,
    /// Letters for one value.
    pub room: usize,
}

/// A value in brackets keeps its start, and its brackets are closed. Any other text keeps both ends. A word is left out
/// rather than cut, unless it is most of what is kept.
pub fn shorten(text: &str, room: usize) -> String {
    let letters: Vec<char> = text.chars().collect();
    let room = room.max(4);
    if letters.len() <= room {
        return text.into();
    }
    let is_in_a_word = |&at: &usize| {
        letters.get(at - 1..=at).is_some_and(|pair| pair.iter().all(|c| c.is_alphanumeric() || *c == '_'))
    };
    let word_start = |end: usize| (end.div_ceil(2)..=end).rev().find(|at| !is_in_a_word(at)).unwrap_or(end);
    let closed = |end: usize| {
        let head = String::from_iter(&letters[..word_start(end)]);
        let closers = closers(&head);
        (!closers.is_empty()).then(|| format!("{}…{closers}", head.trim_end_matches('…')))
    };
    let mut closed = (1..room).rev().filter(|_| text.ends_with([')', ']', '}'])).map_while(closed);
    closed.find(|own| own.chars().count() <= room).unwrap_or_else(|| {
        let tail = letters.len() - room / 4;
        let tail = (tail..letters.len()).find(|at| !is_in_a_word(at)).unwrap_or(tail);
        letters[..word_start(room - room / 4 - 1)].iter().chain(&['…']).chain(&letters[tail..]).collect()
    })
}

/// What closes the brackets and the quote that are open at the end of a text.
fn closers(text: &str) -> String {
    let mut open = Vec::new();
    let mut letters = text.chars();
    while let Some(letter) = letters.next() {
        match letter {
            '\\' => _ = letters.next(),
            _ if open.last() == Some(&letter) => _ = open.pop(),
            _ if matches!(open.last(), Some('"' | '\'')) => {}
            '"' | '\'' => open.push(letter),
            _ => open.extend("([{".find(letter).map(|at| [')', ']', '}'][at])),
        }
    }
    open.into_iter().rev().collect()
}

impl Words<'_> {
    pub fn text(&self, text: &str) -> String {
        if self.hides_secrets { crate::secrets::hide(text) } else { text.into() }
    }

    pub fn value(&self, name: &str, value: &Value) -> String {
        shorten(&if self.hides_secrets { show(name, value) } else { value.text.clone() }, self.room)
    }

    /// A step's statement, on one line.
    pub fn code(&self, step: StepId) -> String {
        let file = &self.trace.routine_of(step).file;
        let lines = &self.trace.site(step).lines;
        let shown = lines.clone().take(STATEMENT_LINES as usize).map(|line| self.trace.map.line(file, line).trim());
        let is_comment = |line: &&str| line.starts_with("# ") || line.starts_with("//");
        // Joined, a comment would seem to take in the lines after it.
        let shown = shown.filter(|line| !is_comment(line)).map(|line| {
            let comment = ["  # ", " // "].iter().find_map(|mark| line.split_once(mark));
            comment
                .filter(|(code, _)| lines.len() > 1 && !closers(code).contains(['"', '\'']))
                .map_or(line, |(code, _)| code)
        });
        self.text(&Vec::from_iter(shown.chain((lines.len() > STATEMENT_LINES as usize).then_some("…"))).join(" "))
    }

    /// As in `Pager.count(items=21, size=10)`.
    pub fn heading(&self, call: CallId) -> String {
        let routine = self.trace.routine(call);
        let is_receiver = |name: &str| name == "self" || name == "cls" && routine.name.contains('.');
        let arguments = Vec::from_iter(self.trace.arguments(call).filter(|(name, _)| !is_receiver(name)));
        let share = self.room.saturating_mul(HEADING_VALUES) / arguments.len().max(1);
        let words = Words { room: share.max(LEAST_LETTERS).min(self.room), ..*self };
        let arguments =
            Vec::from_iter(arguments.iter().map(|(name, value)| format!("{name}={}", words.value(name, value))));
        match () {
            () if routine.name == TOP_LEVEL => "the top level".into(),
            () if routine.test && routine.name.ends_with("<closure>") => "the test".into(),
            () if routine.test && arguments.is_empty() => routine.name.clone(),
            () if self.trace.calls[call].arguments.len() != routine.parameters.len() => format!("{}(…)", routine.name),
            () => format!("{}({})", routine.name, arguments.join(", ")),
        }
    }

    /// The same with its end, as in `Pager.count(items=21, size=10) → 2`.
    pub fn whole_call(&self, call: CallId) -> String {
        let ending = self.ending(call).filter(|_| self.trace.routine(call).name != TOP_LEVEL);
        Vec::from_iter([self.heading(call)].into_iter().chain(ending)).join(" ")
    }

    /// As in `page_count(21, 10)`.
    pub fn signature(&self, call: CallId) -> String {
        let arguments = self.trace.arguments(call).filter(|(name, _)| !["self", "cls"].contains(name));
        let arguments: Vec<String> = arguments.map(|(name, value)| self.value(name, value)).collect();
        let is_known = self.trace.calls[call].arguments.len() == self.trace.routine(call).parameters.len();
        format!(
            "{}({})",
            self.trace.routine(call).short_title(),
            if is_known { arguments.join(", ") } else { "…".into() }
        )
    }

    /// As in `→ 2`, or `raised KeyError('a')`.
    pub fn ending(&self, id: CallId) -> Option<String> {
        let call = &self.trace.calls[id];
        let name = self.trace.routine(id).short_name();
        let raised = call.raised.as_ref().map(|error| format!("raised {}", self.value("", error)));
        raised.or_else(|| Some(format!("→ {}", self.value(name, call.returned.as_ref()?))))
    }

    /// As in `page_count(21, 10) → 2`.
    pub fn call(&self, call: CallId) -> String {
        [self.signature(call)].into_iter().chain(self.ending(call)).collect::<Vec<_>>().join(" ")
    }

    /// What came of a step, if that is more than its variables: `→ 2`, or `false`.
    pub fn outcome(&self, id: StepId) -> Option<String> {
        let step = &self.trace.steps[id];
        let name = self.trace.routine_of(id).short_name();
        match (self.trace.site(id).kind, step.held, &step.result) {
            _ if self.trace.error_at(id).is_some() => Some("raises an error".into()),
            (SiteKind::If, Some(held), _) => Some(held.to_string()),
            (SiteKind::Loop, Some(false), _) => Some("the loop ends".into()),
            (kind, _, Some(result)) if kind == SiteKind::Return || !result.is_nothing() => {
                Some(format!("→ {}", self.value(name, result)))
            }
            _ => None,
        }
    }

    /// As in `start=4  size=2`.
    pub fn variables(&self, step: StepId) -> Vec<String> {
        self.trace.values(step).into_iter().map(|(name, value)| format!("{name}={}", self.value(name, value))).collect()
    }

    /// All that stands beside a step's line.
    pub fn beside(&self, step: StepId) -> String {
        self.outcome(step).into_iter().chain(self.variables(step)).collect::<Vec<_>>().join("  ")
    }

    /// As in "items is 21, size is 10": what went into a step.
    pub fn inputs(&self, step: StepId) -> String {
        let calls = self.trace.steps[step].calls.iter().rev().take(2).rev().map(|&call| self.call(call));
        let read = self.trace.read(step).take(4).map(|(name, value)| format!("{name} is {}", self.value(name, value)));
        calls.chain(read).collect::<Vec<_>>().join(", ")
    }

    /// As in "`items == 0` on line 6 was false".
    pub fn decision(&self, step: StepId) -> String {
        let site = self.trace.site(step);
        let what = match (site.kind, self.trace.steps[step].held) {
            (SiteKind::Loop, Some(true)) => "ran another iteration".into(),
            (SiteKind::Loop, _) => "ended the loop".into(),
            (SiteKind::If, Some(held)) => format!("was {held}"),
            (SiteKind::If | SiteKind::Switch, _) => "took another branch".into(),
            _ if self.trace.calls[self.trace.steps[step].call].raised.is_some() => "raised an error".into(),
            _ => "exited early".into(),
        };
        format!("`{}` on line {} {what}", shorten(&self.text(&site.text), 2 * self.room), site.lines.start)
    }

    /// Why a site did not run in a call.
    pub fn why_not(&self, call: CallId, site: SiteId) -> Option<(StepId, String)> {
        let blocker = self.trace.blocker(call, site)?;
        let inputs = self.inputs(blocker);
        Some((blocker, format!("{}{}{inputs}", self.decision(blocker), if inputs.is_empty() { "" } else { ": " })))
    }

    /// The call that passed, and where the failing one diverges from it. `theirs` is of the run with that call.
    pub fn parting(&self, theirs: &Words, parting: &Parting) -> String {
        let side = |words: &Words, step: StepId| match words.trace.beside(step, 1) {
            _ if let (SiteKind::If, Some(held)) = (words.trace.site(step).kind, words.trace.steps[step].held) => {
                format!("evaluates the condition to {held}")
            }
            Some(next) => format!("continues to line {}", words.trace.line(next)),
            None if words.trace.error_at(step).is_some() => "raises an error".into(),
            None => "returns".into(),
        };
        let place = match parting.fork {
            Some((own, other)) => format!(
                "at line {} it {}, but the failing call {}",
                self.trace.line(own),
                side(theirs, other),
                side(self, own)
            ),
            None => "it runs the same lines".into(),
        };
        let source = if std::ptr::eq(self.trace, theirs.trace) { "earlier in this test" } else { "in a passing test" };
        format!("{source}, {}; {place}", theirs.call(parting.other))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_value_still_reads_as_one() {
        assert_eq!(shorten("[Row(name='ann lee', age=3), Row(name='bo')]", 20), "[Row(name='ann …')]");
        assert_eq!(shorten("{'one': [1, 2, 3], 'two': [4, 5, 6]}", 22), "{'one': [1, 2, 3], …}");
        assert_eq!(shorten("'the quick brown fox jumps'", 20), "'the quick …'");
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn it_fits_its_room(text in r#"[a-c \[\](){}'"\\é…]{0,60}"#, room in 0..40usize) {
            assert!(shorten(&text, room).chars().count() <= room.max(4));
        }
    }
}
