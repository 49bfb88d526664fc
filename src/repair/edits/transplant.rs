//! Moves an edit that fixed a test onto other versions of the code. It needs no model.
//!
//! The patch that the search builds on may have fixed its tests by chance, so an edit on top of it is
//! tried without it too. And two edits that fix different tests are tried together.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::code;
use crate::session::token::slice;
use crate::session::{Candidate, CandidateId, Origin, Outcome, Proposal, Session, Site, Verdict, Way};
use crate::weights::priors;

/// What to propose for a verdict, before the session has it.
pub fn follow_up(session: &Session, id: CandidateId, verdict: &Verdict) -> Vec<Proposal> {
    let own = session.candidate(id).filter(|own| !own.rejected && own.origin.way != Way::User);
    let Some((candidate, draft)) = own.and_then(|own| Some((own, own.draft()?))) else { return Vec::new() };
    let bases = [without_base(session, draft.site, verdict), beside_best(session, draft.site, verdict)];
    bases.into_iter().flatten().filter_map(|site| onto(session, candidate, site)).collect()
}

fn without_base(session: &Session, site: Site, verdict: &Verdict) -> Option<Site> {
    let base = session.candidate(site.parent?)?;
    // What the user chose to build on stays.
    let is_theirs = session.base.is_some() || base.origin.way == Way::User;
    (!is_theirs && adds_to(verdict, base.verdict()?)).then_some(Site { parent: base.parent(), ..site })
}

fn beside_best(session: &Session, site: Site, verdict: &Verdict) -> Option<Site> {
    let best = session.best_partial().filter(|_| verdict.outcome == Outcome::Partial)?;
    let other = best.verdict()?;
    let is_above = session.lineage(site.parent).any(|ancestor| ancestor.id == best.id);
    (!is_above && adds_to(verdict, other) && adds_to(other, verdict)).then_some(Site { parent: Some(best.id), ..site })
}

/// Whether it passes, or fixes a test that `other` does not.
fn adds_to(verdict: &Verdict, other: &Verdict) -> bool {
    verdict.outcome == Outcome::Passes || verdict.fixed.iter().any(|test| !other.fixed.contains(test))
}

fn onto(session: &Session, candidate: &Candidate, site: Site) -> Option<Proposal> {
    let own = candidate.draft()?;
    let (replaced, written) = code::differing(session.text(own.site), &own.text);
    let range = same_place(session.text(own.site), session.text(site), &replaced)?;
    let tokens = slice(&session.tokens(candidate.site()?), written);
    Some(Proposal { site, range, tokens, origin: Origin { moved: true, ..candidate.origin }, prior: priors::MOVED })
}

/// Where `to` has these bytes of `from`, unless the two differ there.
fn same_place(from: &str, to: &str, range: &Range<usize>) -> Option<Range<usize>> {
    let [old, new] = [from, to].map(|text| code::words(text).collect::<Vec<_>>());
    let offset = |words: &[&str], index: usize| words[..index].iter().map(|word| word.len()).sum::<usize>();
    capture_diff_slices(Algorithm::Myers, &old, &new).into_iter().find_map(|op| {
        let (tag, kept, moved) = op.as_tag_tuple();
        let (start, target) = (offset(&old, kept.start), offset(&new, moved.start));
        let holds = tag == DiffTag::Equal && start <= range.start && range.end <= offset(&old, kept.end);
        holds.then(|| range.start - start + target..range.end - start + target)
    })
}
