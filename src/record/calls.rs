//! What some functions gave in a recorded run, for the languages whose calls cannot be replayed.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::Regex;
use sha2::{Digest, Sha256};

use crate::code::Region;
use crate::trace::{Behaviour, CallId, Recording, Sample};

const VALUE_LETTERS: usize = 60;

/// Calls that look alike and end differently depend on more than was recorded, and are left out.
pub fn add_calls(recording: &Recording, functions: &[Region], of_passing: bool, into: &mut Behaviour) {
    let trace = &recording.trace;
    let is_wanted = |call: &CallId| {
        let routine = trace.routine(*call);
        functions.iter().any(|own| own.file == routine.file && own.short_label() == routine.short_name())
    };
    let mut samples = BTreeMap::<String, Option<Sample>>::new();
    for (key, sample) in trace.calls.keys().filter(is_wanted).filter_map(|call| sample(recording, call, of_passing)) {
        let known = samples.entry(key).or_insert_with(|| Some(sample.clone()));
        known.take_if(|known| known.digest != sample.digest);
    }
    samples
        .into_iter()
        .filter_map(|(key, sample)| Some((key, sample?)))
        .for_each(|(key, sample)| into.add(key, sample));
}

fn sample(recording: &Recording, id: CallId, of_passing: bool) -> Option<(String, Sample)> {
    let trace = &recording.trace;
    let call = &trace.calls[id];
    let arguments = call.arguments.iter().map(|value| Some(&*value.as_ref()?.text)).collect::<Option<Vec<_>>>()?;
    if arguments.len() != trace.routine(id).parameters.len() {
        return None;
    }
    let result = call.raised.as_ref().or(call.returned.as_ref())?;
    let name = trace.routine(id).short_name();
    let [public, private] = [recording.public(VALUE_LETTERS), recording.on_screen(VALUE_LETTERS)];
    let raises = call.raised.is_some();
    let sample = Sample {
        call: public.signature(id),
        text: public.value(name, result),
        digest: if raises { String::new() } else { digest(&result.text) },
        raises,
        message: if raises { public.text(&result.text) } else { String::new() },
        of_passing,
        is_secret: public.call(id) != private.call(id),
        ..Sample::default()
    };
    Some((digest(&format!("{}({})", trace.routine(id).name, arguments.join(", "))), sample))
}

/// The same for texts that differ only in their addresses. It may be stored, which a secret must not be.
fn digest(text: &str) -> String {
    static ADDRESS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"0x[0-9a-f]{6,}|@[0-9a-f]{5,}").expect("a valid pattern"));
    format!("{:.16x}", Sha256::digest(&*ADDRESS.replace_all(text, "")))
}
