//! The secrets in a recorded run: the values of names such as `password`, and all that those hold.

use std::collections::HashSet;
use std::sync::Arc;

use super::run::Trace;
use super::value::{Shared, Value};
use crate::secrets::{self, HIDDEN, has_secret_word, is_secret, is_secret_value};

/// What lies in `Some("…")` or in a tuple goes by the same name.
fn hides(name: &str, value: &Value) -> bool {
    let is_one = |value: &Value| value.children.is_empty() && is_secret_value(name, &value.text);
    let is_wrapper = value.children.len() == 1 || value.text.starts_with('(');
    match value.children[..] {
        [] => !value.is_nothing() && is_one(value),
        _ => has_secret_word(name) || is_wrapper && value.children.iter().any(|(_, item)| is_one(item)),
    }
}

/// A value's text, under the name that it has here.
pub fn show(name: &str, value: &Value) -> String {
    match value.children[..] {
        _ if hides(name, value) => HIDDEN.into(),
        [] if !value.is_nothing() => secrets::show(name, &value.text),
        _ => secrets::hide(&value.text),
    }
}

/// Has them hidden from now on, under any name. Says whether there are any.
pub fn learn_secrets(trace: &Trace) -> bool {
    let in_steps = trace.steps.keys().flat_map(|step| trace.read(step).chain(trace.written(step)));
    let results = trace
        .calls
        .iter_enumerated()
        .filter_map(|(id, call)| Some((trace.routine(id).short_name(), call.returned.as_ref()?)));
    // As in `value = environ["DB_PASSWORD"]`.
    let keys: Vec<Option<&str>> = trace.map.sites.iter().map(|site| secret_key(&site.text)).collect();
    let looked_up = trace.steps.iter_enumerated().filter_map(|(id, step)| Some((id, keys[usize::from(step.site)]?)));
    let looked_up = looked_up.flat_map(|(step, key)| {
        let made = trace.written(step).map(|(_, value)| value).chain(&trace.steps[step].result);
        made.filter(|value| value.children.is_empty()).map(move |value| (key, value))
    });
    let named =
        in_steps.chain(trace.calls.keys().flat_map(|call| trace.arguments(call))).chain(results).chain(looked_up);
    let mut stack: Vec<(&str, bool, &Shared)> = named.map(|(name, value)| (name, false, value)).collect();
    let mut seen = HashSet::new();
    let mut has_any = false;
    while let Some((name, inside, value)) = stack.pop() {
        if seen.insert((name, inside, Arc::as_ptr(value))) {
            let secret = inside || hides(name, value);
            match value.children[..] {
                [] if secret => secrets::learn_value(name, &value.text),
                [] => secrets::learn_from(&value.text),
                _ => stack.extend(value.children.iter().map(|(name, child)| (&**name, secret, child))),
            }
            has_any |= secret;
        }
    }
    has_any
}

/// A string in some code that is the key of a lookup, and a secret's name.
fn secret_key(code: &str) -> Option<&str> {
    let parts: Vec<&str> = code.split(['"', '\'']).collect();
    let is_key = |around: &&[&str]| around[0].ends_with(['[', '(']) && !around[1].contains(' ') && is_secret(around[1]);
    parts.windows(2).step_by(2).find(is_key).map(|around| around[1])
}
