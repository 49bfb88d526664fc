//! Where to look: the suspects as they stand, and on top of a candidate that got part of the way.

use crate::session::{Candidate, Mark, Session, Site, SuspectId};
use crate::weights::sites::{BESIDE_THE_CHOSEN, LEAST_SCORE, ON_A_PARTIAL_FIX, ON_HEADWAY, PINNED, ROOMY_LINES};

/// Each with a weight. `venture` adds a patch that only takes a test further. `at_rank` is the share
/// of a suspect that has so many before it.
pub fn sites(session: &Session, venture: bool, at_rank: fn(f32) -> f32) -> Vec<(Site, f32)> {
    let chosen = session.base.and_then(|id| session.candidate(id));
    let open = session.best().is_none();
    let further = session.closest().first().copied().filter(|_| open && venture);
    let bases = match (chosen, session.best_partial().filter(|_| open), further) {
        (Some(chosen), ..) => vec![(Some(chosen), 1.0), (None, BESIDE_THE_CHOSEN)],
        (_, Some(partial), _) => vec![(None, 1.0), (Some(partial), ON_A_PARTIAL_FIX)],
        (.., Some(further)) => vec![(None, 1.0), (Some(further), ON_HEADWAY)],
        _ => vec![(None, 1.0)],
    };
    let on = |(base, share): (Option<&Candidate>, f32)| {
        let weighted = suspects(session, base, chosen.is_some(), at_rank).into_iter();
        let parent = base.map(|base| base.id);
        weighted.map(move |(suspect, weight)| (Site { suspect, parent }, share * weight))
    };
    bases.into_iter().flat_map(on).collect()
}

/// Those that run in a test that `base` leaves failing, or `all`.
fn suspects(session: &Session, base: Option<&Candidate>, all: bool, at_rank: fn(f32) -> f32) -> Vec<(SuspectId, f32)> {
    let fixed = base.and_then(Candidate::verdict).map_or(&[][..], |verdict| &verdict.fixed);
    let open = |&index: &usize| session.targets().get(index).is_some_and(|target| !fixed.contains(&target.id));
    let mut ranked = session.ranked_suspects();
    ranked.retain(|&id| {
        let suspect = &session.suspects[id];
        suspect.mark != Mark::Dismissed && (all || suspect.targets.is_empty() || suspect.targets.iter().any(open))
    });
    let best = ranked.iter().map(|&id| session.suspects[id].score).fold(1e-6, f32::max);
    let mut rank = 0.0;
    let weight = |id: SuspectId| {
        let suspect = &session.suspects[id];
        // One with little room for a fault hardly pushes the next one down.
        let room = (suspect.extent() as f32 / ROOMY_LINES).min(1.0);
        let weight = (suspect.score / best).max(LEAST_SCORE).powi(2) * at_rank(rank) * room.sqrt();
        rank += room;
        (id, if suspect.mark == Mark::Pinned { PINNED } else { weight })
    };
    ranked.into_iter().map(weight).collect()
}
