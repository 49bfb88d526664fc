//! Which tokens to suggest to a user who wants to branch.

use super::brief::Brief;
use super::forking::fork::{ALTERNATIVES, rank};
use super::rewriting::uncertainty;
use crate::session::token::with_offsets;
use crate::session::{Session, Site, Token};

/// The indices of the three tokens of a site most worth a fork: by `rank` in code that the model
/// has read, and by TokenRepair's score in code that it wrote.
pub fn suspicious_tokens(session: &Session, site: Site, tokens: &[Token]) -> Vec<usize> {
    let written = session.author(site).filter(|own| own.origin.way.rewrites()).and_then(|own| own.draft());
    if let Some(draft) = written {
        let departure = uncertainty::departure(tokens, session.text(draft.site));
        return uncertainty::suspicious(tokens, departure.unwrap_or(0));
    }
    let forks = Brief::new(session, site).map(|brief| rank(&brief, tokens)).unwrap_or_default();
    let mut best = Vec::new();
    for index in forks
        .iter()
        .take(3 * ALTERNATIVES)
        .filter_map(|fork| with_offsets(tokens).position(|(at, _)| at == fork.old.start))
    {
        if best.len() < 3 && !best.contains(&index) {
            best.push(index);
        }
    }
    best
}
