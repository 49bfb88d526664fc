//! Makes candidates of the user's own patch.

use super::Control;
use crate::code::{Patch, Region, Revision, line_start};
use crate::engine::job::Mode;
use crate::session::{Event, Origin, Reason, Site, Suspect, SuspectId, Way};
use crate::world::FileChange;
use crate::{assess, repair};

/// A patch to more functions is shown whole.
const MOST_FUNCTIONS: usize = 4;

impl Control {
    /// In the interface each function that it changes is a step of its own, with tokens to branch at.
    pub(super) fn offer_own(&mut self, patch: Patch) {
        let changes = (self.job.mode == Mode::Interactive).then(|| self.job.project.changes(&patch).ok()).flatten();
        let mut revisions = FileChange::revisions(&changes.unwrap_or_default());
        let functions = Vec::from_iter(revisions.iter_mut().flat_map(take_functions));
        let in_steps = (1..=MOST_FUNCTIONS).contains(&functions.len());
        let (rest, origin) = (if in_steps { Revision::patch(&revisions) } else { patch }, Origin::new(Way::User, None));
        let (warnings, mut parent) = (assess::warnings(&rest), None);
        if !rest.changes.is_empty() {
            let id = *parent.insert(self.session.candidates.next_key());
            self.emit(Event::Offered { id, patch: rest, origin, warnings: warnings.clone() });
        }
        for (code, text) in functions.into_iter().filter(|_| in_steps) {
            let site = Site { suspect: self.suspect_for(code), parent };
            let (id, proposal) = (self.session.candidates.next_key(), repair::edited(&self.session, site, &text));
            let warnings = assess::vet(&self.session, &proposal).unwrap_or_else(|_| warnings.clone());
            self.emit(Event::Proposed { id, proposal, warnings });
            parent = Some(id);
        }
    }

    pub(super) fn suspect_for(&mut self, code: Region) -> SuspectId {
        let (known, next) =
            (self.session.suspects.position(|known| known.code == code), self.session.suspects.next_key());
        if known.is_none() {
            let file = self.job.on(&self.session.groundwork.patch).project.file(&code.file);
            let new = Suspect::new(code, 0.0, Some(Reason::Chosen)).described(file.as_ref());
            self.emit(Event::Suspected { suspect: Box::new(new) });
        }
        known.unwrap_or(next)
    }
}

/// Takes the changes to functions out of a revision. Gives each function as it was, and its new text.
fn take_functions(revision: &mut Revision) -> Vec<(Region, String)> {
    let Some([old, new]) = revision.files().filter(|_| revision.renamed_from.is_none()) else { return Vec::new() };
    let (mut rest, mut taken) = (new.text.clone(), Vec::<(Region, String)>::new());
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
    revision.new = revision.new.take().map(|_| rest);
    taken
}
