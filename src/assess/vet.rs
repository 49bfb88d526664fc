//! Decides whether a proposal is worth a test run.

use std::collections::BTreeMap;

use super::warnings::of_draft;
use crate::code::{Syntax, is_stub};
use crate::secrets;
use crate::session::{Body, CandidateId, Draft, Proposal, Reason, Session, Site, SuspectId, Way};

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

/// The warnings that it would have as a candidate.
pub fn vet(session: &Session, proposal: &Proposal) -> Result<Vec<String>, Unfit> {
    let site = proposal.site;
    let suspect = session.suspects.get(site.suspect).ok_or(Unfit::Malformed)?;
    let old = &suspect.code.text;
    let language = suspect.code.language().ok_or(Unfit::Malformed)?;
    let text = proposal.apply(session.text(site)).ok_or(Unfit::Malformed)?;
    let before = language.syntax(old);
    let after = language.syntax(&text);
    if after.fingerprint == before.fingerprint {
        return Err(Unfit::Unchanged);
    }
    // A model may repeat what stood for a secret in its prompt.
    let is_typed = proposal.origin.way == Way::User && proposal.origin.exchange.is_none();
    if !is_typed && text.matches(secrets::MARK).count() > old.matches(secrets::MARK).count() {
        return Err(Unfit::Malformed);
    }
    // The user's own text is theirs to get wrong, and the test's output will tell them why.
    if proposal.origin.way != Way::User {
        // The grammar may not know all of the language, so what it could not parse may stay.
        let renamed = before.name.is_some() && after.name != before.name;
        let is_unwritten = suspect.reasons.has(&Reason::Unwritten) && text.lines().any(is_stub);
        if renamed || is_unwritten || after.errors > before.errors {
            return Err(Unfit::Malformed);
        }
        if own_tests(&text, &after) != own_tests(old, &before)
            || language.escapes.iter().any(|escape| text.matches(escape).count() > old.matches(escape).count())
        {
            return Err(Unfit::Escapes);
        }
    }
    if let Some(parent) = site.parent.filter(|_| language.syntax(session.text(site)).fingerprint == after.fingerprint) {
        return Err(Unfit::Duplicate(parent));
    }
    let others = elsewhere(session, site);
    let duplicate = session.candidates.iter().find(|other| {
        let same = |draft: &&Draft| draft.site.suspect == site.suspect && draft.fingerprint == after.fingerprint;
        other.draft().filter(same).is_some_and(|draft| elsewhere(session, draft.site) == others)
    });
    if let Some(duplicate) = duplicate {
        return Err(Unfit::Duplicate(duplicate.id));
    }
    let mut found = of_draft(suspect, &text, language, session.targets());
    let inherited = session.lineage(site.parent).find(|ancestor| ancestor.suspect() != Some(site.suspect));
    found.extend(inherited.into_iter().flat_map(|ancestor| ancestor.warnings.clone()));
    Ok(found)
}

/// The tests that stand inside code: examples in its docs, and the marks of inline tests.
fn own_tests<'a>(text: &'a str, syntax: &Syntax) -> Vec<&'a str> {
    let docstrings = syntax.prose.iter().map(|bytes| &text[bytes.clone()]).filter(|prose| prose.contains(">>> "));
    let marks = ["///", "//!", "#[doc", "#[cfg(test", "#[test", "#[ignore", "#[should_panic", ">>> "];
    let lines = text.lines().filter(|line| marks.iter().any(|mark| line.trim_start().starts_with(mark)));
    docstrings.flat_map(str::lines).chain(lines).map(str::trim).collect()
}

/// What a site's patch does beside its own suspect.
#[derive(Default, PartialEq)]
struct Elsewhere {
    fingerprints: BTreeMap<SuspectId, u64>,
    /// The whole patch that it builds on.
    offered: Option<CandidateId>,
}

fn elsewhere(session: &Session, site: Site) -> Elsewhere {
    let mut others = Elsewhere::default();
    for candidate in session.lineage(site.parent) {
        match &candidate.body {
            Body::Draft(draft) if draft.site.suspect == site.suspect => {}
            Body::Draft(draft) => _ = others.fingerprints.entry(draft.site.suspect).or_insert(draft.fingerprint),
            Body::Patch(_) => others.offered = Some(candidate.id),
        }
    }
    others
}
