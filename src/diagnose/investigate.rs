//! The diagnoses that take more than a run's errors: after which test a test fails, through which
//! change, or through which piece of data.

use super::inquiry::{Findings, Inquiry};
use super::sources::Sources;
use super::{culprit, data, order};
use crate::world::Ran;

pub fn investigate(mut inquiry: Inquiry) -> Ran<Findings> {
    let sources = Sources::new(inquiry.repository);
    if let Some((target, before)) = inquiry.goal.leading_up.split_last() {
        return order::find(&mut inquiry, &sources, target, before);
    }
    let mut found = culprit::find(&mut inquiry, &sources)?;
    found.guesses.extend(data::guesses(&inquiry, &sources));
    Ok(found)
}
