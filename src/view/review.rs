//! What `aprt check` says.

use super::{confidence, count, signed};
use crate::code::cut_middle;
use crate::session::{Confidence, Failure, Review, Sign};

/// Tests of each kind.
const MOST_LISTED: usize = 10;

/// It goes on from "the patch".
pub fn verdict(review: &Review) -> String {
    match (review.confidence, review.is_flagged()) {
        (None, false) => "does not pass the tests".into(),
        (None, true) => "does not pass the tests, and seems to game them".into(),
        (Some(Confidence::Refuted), _) => "passes the tests, but is refuted".into(),
        (Some(_), true) => "passes the tests, but seems to game them".into(),
        (Some(own), false) => format!("passes the tests, and the evidence for it is {}", confidence(own)),
    }
}

pub fn effect(review: &Review) -> Vec<String> {
    let effect = &review.effect;
    let mut lines = Vec::new();
    let failure = |own: &Failure| {
        let message = own.message.lines().next().unwrap_or_default();
        format!("{}: {}", own.id, cut_middle(message, 160))
    };
    let kinds = [
        ("fixes", effect.mends.clone()),
        ("breaks", effect.breaks.iter().map(failure).collect()),
        ("still fails", effect.still_failing.iter().map(failure).collect()),
        ("skips", effect.skips.clone()),
        ("removes", effect.removes.clone()),
        ("adds", effect.adds.clone()),
        ("renames", effect.renames.iter().map(|(from, to)| format!("{from} to {to}")).collect()),
    ];
    for (verb, tests) in kinds {
        lines.extend(tests.iter().take(MOST_LISTED).map(|test| format!("{verb} {test}")));
        lines.extend((tests.len() > MOST_LISTED).then(|| format!("{verb} {} more", tests.len() - MOST_LISTED)));
    }
    lines.extend(review.objection.clone());
    lines.push(format!("passes {} in total", count(effect.passed, "test")));
    lines
}

pub fn page(review: &Review) -> String {
    let (untested, evidence): (Vec<_>, Vec<_>) =
        review.evidence.iter().cloned().partition(|one| one.kind == Sign::Unneeded);
    let lines = effect(review).into_iter().chain(signed(&evidence).into_iter().map(|(_, line)| line));
    let mut page = lines.fold(format!("the patch {}\n", verdict(review)), |page, line| format!("{page}  {line}\n"));
    if !untested.is_empty() {
        page += "\nchanges that no test depends on (these do not count against the patch):\n";
        page.extend(untested.iter().map(|one| format!("  {}\n", one.text)));
    }
    page
}
