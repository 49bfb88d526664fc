//! Makes candidates of whole patches: the user's own, and the repair loop's.

use super::Control;
use crate::code::{Change, Edit, FileDiff, Patch, Region, line_start};
use crate::engine::job::Mode;
use crate::session::{Body, CandidateId, Event, Origin, Reason, Site, Suspect, SuspectId, Way};
use crate::world::FileChange;
use crate::{assess, repair};

/// A patch to more functions has no tokens to branch at.
const MOST_FUNCTIONS: usize = 8;

impl Control {
    pub(super) fn offer_own(&mut self, patch: Patch) {
        let patch = if self.job.mode == Mode::Interactive { self.by_function(patch) } else { patch };
        let id = self.session.candidates.next_key();
        let warnings = assess::warnings(&patch);
        if let [Change::Edit(edit)] = &patch.changes[..]
            && let Some(suspect) = self.session.suspects.position(|known| edit.is_of(&known.code))
        {
            let proposal = repair::edited(&self.session, Site { suspect, parent: None }, &edit.text);
            let warnings = assess::vet(&self.session, &proposal).unwrap_or(warnings);
            self.emit(Event::Proposed { id, proposal, warnings });
        } else if !patch.changes.is_empty() {
            self.emit(Event::Offered { id, patch, origin: Origin::new(Way::User, None), warnings });
        }
    }

    /// See `EngineHandle::offer`.
    pub fn offer_whole(&mut self, patch: Patch, origin: Origin) -> Result<CandidateId, String> {
        let project = self.project(&Patch::default());
        project.changes(&patch).map_err(|error| format!("{error:#}"))?;
        if let Some(path) = patch.paths().into_iter().find(|path| project.is_generated(path)) {
            return Err(format!("{path} is generated or ignored, so a change to it would not last"));
        }
        let patch = self.by_function(patch);
        let is_it = |body: &Body| matches!(body, Body::Patch(other) if *other == patch);
        let known = self.session.candidates.position(|own| !own.outdated && is_it(&own.body));
        Ok(known.unwrap_or_else(|| {
            let id = self.session.candidates.next_key();
            self.emit(Event::Offered { id, warnings: assess::warnings(&patch), patch, origin });
            id
        }))
    }

    /// The same patch, with each function that it changes as a suspect and an edit of its own.
    fn by_function(&mut self, patch: Patch) -> Patch {
        let project = self.project(&Patch::default());
        let file_diffs = |patch: &Patch| FileChange::file_diffs(&project.changes(patch).unwrap_or_default());
        let whole = file_diffs(&patch);
        let mut rest = whole.clone();
        let functions = Vec::from_iter(rest.iter_mut().flat_map(take_functions));
        let edits = functions.iter().cloned().map(|(region, text)| Change::Edit(Edit { region, text }));
        let divided: Patch = FileDiff::patch(&rest).changes.into_iter().chain(edits).collect();
        if !(1..=MOST_FUNCTIONS).contains(&functions.len()) || file_diffs(&divided) != whole {
            return patch;
        }
        for (code, _) in functions {
            self.suspect_for(code, Reason::Patched);
        }
        divided
    }

    /// `reason` is for code that is no suspect yet.
    pub(super) fn suspect_for(&mut self, code: Region, reason: Reason) -> SuspectId {
        let next = self.session.suspects.next_key();
        let known = self.session.suspects.position(|known| known.code == code);
        if known.is_none() {
            let file = self.project(&Patch::default()).file(&code.file);
            let new = Suspect::new(code, 0.0, Some(reason)).described(file.as_ref());
            self.emit(Event::Suspected { suspect: Box::new(new) });
        }
        known.unwrap_or(next)
    }
}

/// Takes the changes to functions out of a revision. Gives each function as it was, and its new text.
fn take_functions(file_diff: &mut FileDiff) -> Vec<(Region, String)> {
    let Some([old, new]) = file_diff.files().filter(|_| file_diff.renamed_from.is_none()) else { return Vec::new() };
    let mut rest = new.text.clone();
    let mut taken = Vec::<(Region, String)>::new();
    // A new function with an old one's name, as an overload has, stays in the rest.
    let is_alone =
        |name: &Option<String>| new.functions().iter().filter(|own| Some(&own.name) == name.as_ref()).count() == 1;
    for assess::Changed { old, new, .. } in assess::Changed::of_files(&old, &new).into_iter().rev() {
        let start = line_start(&rest, new.line).filter(|&start| rest[start..].starts_with(&new.text));
        if let Some(start) = start.filter(|_| is_alone(&new.function)) {
            rest.replace_range(start..start + new.text.len(), &old.text);
            taken.insert(0, (old, new.text));
        }
    }
    file_diff.new = file_diff.new.take().map(|_| rest);
    taken
}
