//! Decides whether a proposal is worth a test run, and makes it a candidate.

use std::collections::BTreeMap;

use super::warnings::warnings;
use crate::session::{Board, CandidateId, Event, Origin, Proposal, Session, Site, SuspectId};

#[derive(Debug, PartialEq)]
pub enum Unfit {
    /// It has the syntax tree of the code as it stands.
    Unchanged,
    Duplicate(CandidateId),
    /// It does not parse as the same function.
    Malformed,
    /// It could pass by ending or skipping the tests.
    Escapes,
}

pub fn propose(board: &Board, proposal: Proposal) -> Result<CandidateId, Unfit> {
    board.decide(|session| match vet(session, &proposal) {
        Ok(warnings) => {
            let id = session.candidates.len() + 1;
            (Some(Event::Proposed { id, proposal, warnings }), Ok(id))
        }
        Err(unfit) => (None, Err(unfit)),
    })
}

fn vet(session: &Session, proposal: &Proposal) -> Result<Vec<String>, Unfit> {
    let site = proposal.site;
    let suspect = session.suspects.get(site.suspect).ok_or(Unfit::Malformed)?;
    let (old, language) = (&suspect.function.text, suspect.function.language().ok_or(Unfit::Malformed)?);
    let text = proposal.apply(session.text(site)).ok_or(Unfit::Malformed)?;
    let (before, after) = (language.syntax(old), language.syntax(&text));
    if after.fingerprint == before.fingerprint {
        return Err(Unfit::Unchanged);
    }
    // The user's own text is theirs to get wrong, and the test's output will tell them why.
    if proposal.origin != Origin::User {
        // The grammar may not know all of the language, so what it could not parse may stay.
        let renamed = before.name.is_some() && after.name != before.name;
        if renamed || after.errors > before.errors {
            return Err(Unfit::Malformed);
        }
        let doctests = |text: &str| text.lines().filter(|line| line.trim_start().starts_with(">>> ")).count();
        if doctests(&text) != doctests(old)
            || language.escapes.iter().any(|escape| text.matches(escape).count() > old.matches(escape).count())
        {
            return Err(Unfit::Escapes);
        }
    }
    let same_function = |id: SuspectId, fingerprint| id == site.suspect && fingerprint == after.fingerprint;
    let mut twins =
        session.candidates.iter().filter(|other| same_function(other.proposal.site.suspect, other.fingerprint));
    if let Some(twin) = twins.find(|twin| elsewhere(session, twin.site()) == elsewhere(session, site)) {
        return Err(Unfit::Duplicate(twin.id));
    }
    let mut found = warnings(suspect, &text, language, session.targets());
    let inherited = session.lineage(site.parent).filter(|ancestor| ancestor.proposal.site.suspect != site.suspect);
    found.extend(inherited.take(1).flat_map(|ancestor| ancestor.warnings.clone()));
    Ok(found)
}

/// What a site's patch does to other functions.
fn elsewhere(session: &Session, site: Site) -> BTreeMap<SuspectId, u64> {
    let mut others = BTreeMap::new();
    for candidate in session.lineage(site.parent).filter(|candidate| candidate.proposal.site.suspect != site.suspect) {
        others.entry(candidate.proposal.site.suspect).or_insert(candidate.fingerprint);
    }
    others
}
