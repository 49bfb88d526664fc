//! Steps and calls in words, for the screen, the story and the questions.

use super::compare::Parting;
use super::map::{SiteId, SiteKind};
use super::run::{CallId, StepId, Trace};
use super::secrets::show;
use super::value::Value;

#[derive(Clone, Copy)]
pub struct Words<'a> {
    pub trace: &'a Trace,
    /// On the user's own screen nothing is hidden.
    pub hides_secrets: bool,
    /// Letters for one value.
    pub room: usize,
}

/// Both ends of a value tell more than its middle.
pub fn shorten(text: &str, room: usize) -> String {
    let letters: Vec<char> = text.chars().collect();
    if letters.len() <= room.max(4) {
        return text.into();
    }
    let tail = room / 4;
    letters[..room.max(4) - tail - 1].iter().chain(&['…']).chain(&letters[letters.len() - tail..]).collect()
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
        let lines = self.trace.site(step).lines.clone().take(6).map(|line| self.trace.map.line(file, line).trim());
        self.text(&lines.collect::<Vec<_>>().join(" "))
    }

    /// As in `page_count(21, 10)`.
    pub fn signature(&self, call: CallId) -> String {
        let arguments = self.trace.arguments(call).filter(|(name, _)| !["self", "cls"].contains(name));
        let arguments: Vec<String> = arguments.map(|(name, value)| self.value(name, value)).collect();
        let is_known = self.trace.calls[call].arguments.len() == self.trace.routine(call).parameters.len();
        format!(
            "{}({})",
            self.trace.routine(call).short_name(),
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
            _ if self.trace.error_at(id).is_some() => Some("raises".into()),
            (SiteKind::If, Some(held), _) => Some(held.to_string()),
            (SiteKind::Loop, Some(false), _) => Some("ends".into()),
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
            (SiteKind::Loop, Some(true)) => "took another turn".into(),
            (SiteKind::Loop, _) => "took no further turn".into(),
            (SiteKind::If, Some(held)) => format!("was {held}"),
            (SiteKind::If | SiteKind::Switch, _) => "chose another way".into(),
            _ if self.trace.calls[self.trace.steps[step].call].raised.is_some() => "raised an error".into(),
            _ => "ended the call".into(),
        };
        format!("`{}` on line {} {what}", shorten(&self.text(&site.text), 2 * self.room), site.lines.start)
    }

    /// Why a site did not run in a call.
    pub fn why_not(&self, call: CallId, site: SiteId) -> Option<(StepId, String)> {
        let blocker = self.trace.blocker(call, site)?;
        let inputs = self.inputs(blocker);
        Some((blocker, format!("{}{}{inputs}", self.decision(blocker), if inputs.is_empty() { "" } else { ": " })))
    }

    /// The passing call, and where the failing one leaves its way. `theirs` words the passing run.
    pub fn parting(&self, theirs: &Words, parting: &Parting) -> String {
        let side = |words: &Words, step: StepId| match words.trace.beside(step, 1) {
            _ if let (SiteKind::If, Some(held)) = (words.trace.site(step).kind, words.trace.steps[step].held) => {
                held.to_string()
            }
            Some(next) => format!("on to line {}", words.trace.line(next)),
            None => words.outcome(step).unwrap_or("ends".into()),
        };
        let place = match parting.fork {
            Some((own, other)) => format!(
                "parts at line {}: there {}, here {}",
                self.trace.line(own),
                side(theirs, other),
                side(self, own)
            ),
            None => "runs the same lines".into(),
        };
        format!("{} {place}", theirs.call(parting.other))
    }
}
