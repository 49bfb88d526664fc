//! What of a session may leave the machine.

use super::{Event, Failure, Session};
use crate::trace::{Secrets, Value};

impl Session {
    /// An event without the secrets that the recordings have seen. Source code stays as it is.
    pub fn disclosed(&self, mut event: Event) -> Event {
        let mut texts: Vec<&mut String> = Vec::new();
        match &mut event {
            Event::Started { root, options, .. } => {
                *root = root.file_name().unwrap_or_default().into();
                **options = crate::config::Options { hint: std::mem::take(&mut options.hint), ..Default::default() };
            }
            Event::Reproduced { baseline } => {
                texts.push(&mut baseline.log);
                texts.extend(baseline.targets.iter_mut().chain(&mut baseline.others).flat_map(output_of));
            }
            Event::Judged { verdict, .. } => texts.extend(verdict.failure.iter_mut().flat_map(output_of)),
            Event::Diagnosed { diagnosis } => texts.push(&mut diagnosis.text),
            Event::Grounded { groundwork } => texts.extend(groundwork.mends.iter_mut().map(|mends| &mut mends.text)),
            Event::Analysed { analysis } => texts.extend(analysis.causes.iter_mut().chain([&mut analysis.behaviour])),
            Event::Questioned { question, .. } => texts.push(&mut question.text),
            Event::Prompted { exchange } => texts.extend([&mut exchange.prompt.user, &mut exchange.prompt.opening]),
            Event::Replied { text, .. } | Event::Warned { text } | Event::Noted { text } => texts.push(text),
            Event::Failed { error } => texts.push(&mut error.cause),
            _ => {}
        }
        texts.into_iter().for_each(|text| *text = self.without_secrets(text));
        event
    }
}

/// A frame's variables may have secrets that no recording has seen, so those also go by their names.
fn output_of(failure: &mut Failure) -> impl Iterator<Item = &mut String> {
    let values = failure.locals.iter_mut().flat_map(|locals| &mut locals.values).map(|(name, value)| {
        *value = Secrets::default().show(name, &Value::plain(&**value));
        value
    });
    values.chain([&mut failure.message, &mut failure.report])
}
