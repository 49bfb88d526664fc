//! A candidate's text and patch, from those that it came from.

use super::{Body, Candidate, CandidateId, Session, Site, SuspectId, Token, token};
use crate::code::{Change, Edit, Patch, Region};

impl Session {
    /// The candidate and those that it came from, nearest first.
    pub fn lineage(&self, id: Option<CandidateId>) -> impl Iterator<Item = &Candidate> {
        let find = |id: Option<CandidateId>| self.candidate(id?);
        std::iter::successors(find(id), move |candidate| find(candidate.parent()))
    }

    /// The site's parent, if it is this suspect that the parent changed.
    pub fn author(&self, site: Site) -> Option<&Candidate> {
        self.candidate(site.parent?).filter(|parent| self.version(parent, site.suspect).is_some())
    }

    /// The text that a candidate itself gives a suspect.
    fn version<'a>(&self, candidate: &'a Candidate, suspect: SuspectId) -> Option<&'a str> {
        match &candidate.body {
            Body::Draft(draft) => (draft.site.suspect == suspect).then_some(&*draft.text),
            Body::Patch(patch) => {
                let code = &self.suspects.get(suspect)?.code;
                patch.edits().find(|edit| edit.is_of(code)).map(|edit| &*edit.text)
            }
        }
    }

    /// Each suspect that a candidate or its parents have changed, as the candidate has it, in the order of the files.
    pub fn sites(&self, id: CandidateId) -> Vec<Site> {
        let is_changed = |&suspect: &SuspectId| self.lineage(Some(id)).any(|own| self.version(own, suspect).is_some());
        let mut changed = Vec::from_iter(self.suspects.keys().filter(is_changed));
        changed.sort_by_key(|&id| (&self.suspects[id].code.file, self.suspects[id].code.line));
        changed.into_iter().map(|suspect| Site { suspect, parent: Some(id) }).collect()
    }

    pub fn text(&self, site: Site) -> &str {
        let original = || self.suspects.get(site.suspect).map_or("", |suspect| &suspect.code.text);
        self.lineage(site.parent).find_map(|own| self.version(own, site.suspect)).unwrap_or_else(original)
    }

    /// The site's text, each token with the doubt that it had where it was written.
    pub fn tokens(&self, site: Site) -> Vec<Token> {
        let Some(suspect) = self.suspects.get(site.suspect) else { return Vec::new() };
        let original =
            if suspect.reading.is_empty() { token::words(&suspect.code.text) } else { suspect.reading.clone() };
        let lineage = Vec::from_iter(self.lineage(site.parent));
        lineage.into_iter().rev().fold(original, |tokens, candidate| {
            let Some(text) = self.version(candidate, site.suspect) else { return tokens };
            match (candidate.coloured(text), candidate.draft()) {
                (Some(coloured), _) => coloured.clone(),
                (_, Some(draft)) => token::splice(&tokens, &draft.range, &draft.tokens),
                _ => token::words(text),
            }
        })
    }

    /// All that accepting the candidate does to the user's files.
    pub fn whole_patch(&self, id: CandidateId) -> Patch {
        self.base_patch.patch.then(&self.patch(id))
    }

    /// All that the candidate changes on top of the base patch. Its own change comes last.
    pub fn patch(&self, id: CandidateId) -> Patch {
        let mut seen = Vec::new();
        let mut changes = Vec::new();
        for candidate in self.lineage(Some(id)) {
            match &candidate.body {
                Body::Patch(patch) => {
                    let is_replaced =
                        |edit: &Edit| seen.iter().any(|&id: &SuspectId| edit.is_of(&self.suspects[id].code));
                    let kept = patch.changes.iter().rev().filter(|change| !change.edit().is_some_and(is_replaced));
                    changes.extend(kept.cloned());
                }
                Body::Draft(draft) if seen.contains(&draft.site.suspect) => {}
                Body::Draft(draft) => {
                    seen.push(draft.site.suspect);
                    let region = self.suspects[draft.site.suspect].code.clone();
                    changes.push(Change::Edit(Edit { region, text: draft.text.clone() }));
                }
            }
        }
        changes.into_iter().rev().collect()
    }

    /// A site's code, at its line in the files as its parent leaves them; and the parent's patch.
    pub fn region(&self, site: Site) -> (Region, Patch) {
        let base = site.parent.map(|id| self.patch(id)).unwrap_or_default();
        let code = &self.suspects[site.suspect].code;
        (Region { line: base.line_after(&code.file, code.line), text: self.text(site).into(), ..code.clone() }, base)
    }

    /// The templates of the questions that were in a candidate's prompts.
    pub fn templates_behind(&self, id: CandidateId) -> impl Iterator<Item = &String> {
        let exchanges = self.lineage(Some(id)).filter_map(|candidate| self.exchanges.get(candidate.origin.exchange?));
        exchanges.flat_map(|exchange| &exchange.questions).filter_map(|&id| self.questions.get(id)?.template.as_ref())
    }
}
