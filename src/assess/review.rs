//! Runs the tests that a model has written to find fault with a patch. Only what those runs show counts.

use crate::code::cut_middle;
use crate::session::{Evidence, Sign};
use crate::world::{Goal, Observation, Probe, State, TestResult};

/// It is isolated, since no person wrote the tests.
pub fn probe(goal: &Goal) -> Probe {
    Probe { timeout: goal.seconds.map_or(20.0, |seconds| 10.0 + 4.0 * seconds), ..Probe::default() }
}

/// From two runs with the new tests: with the patch, and without it.
pub fn findings(patched: &Observation, unpatched: &Observation, goal: &Goal) -> Option<Evidence> {
    let is_new =
        |result: &&TestResult| !goal.knows(&result.id) && !matches!(result.state, State::Unbuilt(_) | State::Skipped);
    let new = Vec::from_iter(patched.results.iter().filter(is_new));
    let title = |id: &str| id.rsplit("::").next().unwrap_or(id).to_owned();
    let failed_before = |id: &str| unpatched.failed().any(|result| result.id == id);
    if let Some((id, failure)) = new.iter().find_map(|result| Some((&result.id, result.failure()?))) {
        let when =
            if failed_before(id) { "both with and without the patch" } else { "with the patch, and passes without it" };
        let message = cut_middle(failure.message.lines().next().unwrap_or_default(), 200);
        let text = format!("the model's test {} fails {when}: {message}", title(id));
        return Some(Evidence::new(Sign::Contradicted, text));
    }
    let mended = new.iter().filter(|result| failed_before(&result.id)).count();
    let text = format!(
        "it passes all the tests that the model wrote to try to break it; the old code fails {mended} of {}",
        new.len()
    );
    (mended > 0).then(|| Evidence::new(Sign::Confirmed, text))
}
