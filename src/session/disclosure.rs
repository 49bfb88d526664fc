//! The secrets in a session's failures and code, where a search of each text alone would not find or fit them.

use super::token::{Token, text_of, with_offsets};
use super::{Event, Failure};
use crate::secrets;

impl Failure {
    /// Has the secrets that it shows hidden from now on, wherever else they turn up.
    pub fn learn_secrets(&self) {
        let code = self.source.iter().chain(&self.helpers).map(|excerpt| &excerpt.text);
        [&self.message, &self.report].into_iter().chain(code).for_each(|text| secrets::learn_from(text));
        for (name, value) in self.locals.iter().flat_map(|locals| &locals.values) {
            secrets::learn_from(value);
            if secrets::is_secret_value(name, value) {
                secrets::learn_value(name, value);
            }
        }
    }

    fn hide_variables(&mut self) {
        for (name, value) in self.locals.iter_mut().flat_map(|locals| &mut locals.values) {
            *value = secrets::show(name, value);
        }
    }
}

impl Event {
    /// Ready for `secrets::to_json`. Variables are hidden by their names, and code keeps its length.
    pub fn disclosed(mut self) -> Event {
        match &mut self {
            Event::Reproduced { baseline } => {
                baseline.targets.iter_mut().chain(&mut baseline.others).for_each(Failure::hide_variables)
            }
            Event::Judged { verdict, .. } => verdict.failure.iter_mut().for_each(Failure::hide_variables),
            Event::Suspected { suspect } => suspect.code.text = secrets::mask(&suspect.code.text),
            Event::Read { tokens, .. } | Event::Growing { tokens, .. } | Event::Coloured { tokens, .. } => mask(tokens),
            Event::Proposed { proposal, .. } => mask(&mut proposal.tokens),
            _ => {}
        }
        self
    }
}

fn mask(tokens: &mut [Token]) {
    let masked = secrets::mask(&text_of(tokens));
    let starts = Vec::from_iter(with_offsets(tokens).map(|(start, _)| start));
    for (token, start) in tokens.iter_mut().zip(starts) {
        let text = &masked[start..start + token.text.len()];
        if text != token.text {
            *token = Token::given(text);
        }
    }
}
