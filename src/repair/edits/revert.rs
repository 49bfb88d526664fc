//! Takes back each uncommitted change to a function by itself: the fault is often in one of them.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::code::edit_size;
use crate::context::{Context, Step};
use crate::repair::brief::Brief;
use crate::repair::generator::Generator;
use crate::session::token::words;
use crate::session::{Origin, Proposal, Way};
use crate::weights::priors::{self, SMALL_EDIT_WORDS};
use crate::world::Reply;

/// With more than this, the function is new work rather than changed.
const MOST: usize = 16;

pub struct Revert;

impl Generator for Revert {
    fn step(&mut self, cx: &mut Context, brief: &Brief) -> Reply<Step> {
        let Some(committed) = cx.engine.session().suspects[brief.site.suspect].committed.clone() else {
            return Ok(Step::Done);
        };
        let [now, then] = [&brief.text, &committed].map(|text| text.split_inclusive('\n').collect::<Vec<_>>());
        let offset = |line: usize| now[..line].iter().map(|line| line.len()).sum::<usize>();
        let mut reverts = Vec::new();
        for (tag, ours, theirs) in capture_diff_slices(Algorithm::Myers, &now, &then).iter().map(|op| op.as_tag_tuple())
        {
            if tag != DiffTag::Equal {
                reverts.extend(
                    ours.clone().zip(theirs.clone()).map(|(ours, theirs)| (ours..ours + 1, theirs..theirs + 1)),
                );
                reverts.push((ours, theirs));
            }
        }
        // To take back more than a slip is no fix, and the diagnosis offers it under its own name.
        let is_mutation = |(ours, theirs): &(Range<usize>, Range<usize>)| {
            ours.is_empty()
                || edit_size(&now[ours.clone()].concat(), &then[theirs.clone()].concat()) <= SMALL_EDIT_WORDS
        };
        for (ours, theirs) in reverts.into_iter().filter(is_mutation).take(MOST) {
            let range = offset(ours.start)..offset(ours.end);
            let tokens = words(&then[theirs].concat());
            let origin = Origin::new(Way::Revert, None);
            let _ = cx.engine.propose(Proposal { site: brief.site, range, tokens, origin, prior: priors::EDIT });
        }
        Ok(Step::Done)
    }
}
