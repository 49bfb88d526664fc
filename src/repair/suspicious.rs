//! Which tokens to suggest to a user who wants to branch.

use super::brief::Brief;
use super::forking::fork::{ALTERNATIVES, rank};
use super::rewriting::uncertainty;
use crate::session::token::with_offsets;
use crate::session::{Session, Site, Token};

/// The indices of the three tokens of a site most worth a fork: by `rank` in code that the model
/// has read, and by TokenRepair's score in code that it wrote.
pub fn suspicious_tokens(session: &Session, site: Site, tokens: &[Token]) -> Vec<usize> {
    let written = session.author(site).filter(|own| own.origin.way.rewrites());
    if let Some(candidate) = written {
        let ranked = uncertainty::suspicious(tokens, 0, session.text(Site { parent: candidate.parent(), ..site }));
        return ranked.into_iter().take(uncertainty::TOP_K).collect();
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
