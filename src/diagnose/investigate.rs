//! The diagnoses that take more than a run's errors: after which test a test fails, through which
//! change, or through which piece of data.

use super::inquiry::{Findings, Guess, Inquiry};
use super::sources::Sources;
use super::{culprit, data, order};
use crate::world::RunResult;

pub fn investigate(mut inquiry: Inquiry) -> RunResult<Findings> {
    let sources = Sources::new(inquiry.repository);
    if let Some((target, before)) = inquiry.goal.leading_up.split_last() {
        return order::find(&mut inquiry, &sources, target, before);
    }
    let mut found = culprit::find(&mut inquiry, &sources)?;
    // Data that the guilty change did not touch was good enough before it.
    let is_open = |guess: &Guess| found.guilty.is_empty() || found.guilty.contains(&guess.suspect);
    let data: Vec<Guess> = data::guesses(&inquiry, &sources).into_iter().filter(is_open).collect();
    found.guesses.extend(data);
    Ok(found)
}
