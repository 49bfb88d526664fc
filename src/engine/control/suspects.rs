//! Squares the session's suspects with a new survey. Each keeps its number, score and candidates
//! for as long as its text is the same.

use crate::code::{Function, Region};
use crate::engine::job::Job;
use crate::repo::Project;
use crate::session::{Event, Mark, Session, Suspect, SuspectId};

pub fn square(session: &Session, mut fresh: Vec<Suspect>, job: &Job) -> Vec<Event> {
    let mut events = Vec::new();
    let (dismissed, live): (Vec<_>, Vec<_>) =
        session.suspects.iter_enumerated().partition(|(_, old)| old.mark == Mark::Dismissed);
    for (id, old) in live {
        let counterpart = take_counterpart(&mut fresh, &old.code);
        match counterpart.or_else(|| unmeasured(&job.project, old)) {
            Some(new) if new.code.text == old.code.text => events.extend(remeasured(id, old, new)),
            new => {
                let name = old.code.label();
                let text =
                    format!("{name} has changed since this session began; the search continues with its new code");
                events.extend([Event::Warned { text }, Event::Marked { suspect: id, mark: Mark::Dismissed }]);
                events.extend(new.map(|new| Event::Suspected { suspect: Box::new(new) }));
            }
        }
    }
    dismissed.into_iter().for_each(|(_, old)| _ = take_counterpart(&mut fresh, &old.code));
    // A line that `--at` named may be one of other code by now.
    if session.suspects.is_empty() || job.options.at.is_empty() {
        events.extend(fresh.into_iter().map(|new| Event::Suspected { suspect: Box::new(new) }));
    }
    events
}

/// The suspects of a preview were ranked with no passing test, so their scores give way to the survey's.
pub fn rescore(session: &Session, fresh: &[Suspect]) -> Vec<Event> {
    let rescored = |(suspect, old): (SuspectId, &Suspect)| {
        let new = fresh.iter().find(|new| new.code == old.code);
        let (score, reasons) = new.map_or((0.0, old.reasons.clone()), |new| (new.score, new.reasons.clone()));
        Event::Rescored { suspect, score, reasons }
    };
    session.suspects.iter_enumerated().map(rescored).collect()
}

fn take_counterpart(fresh: &mut Vec<Suspect>, old: &Region) -> Option<Suspect> {
    let is_same = |new: &Region| {
        (&new.file, &new.function) == (&old.file, &old.function)
            && (new.function.is_some() || new.text == old.text || new.overlaps(old))
    };
    let distance = |new: &Region| (new.text != old.text, new.line.abs_diff(old.line));
    let index = (0..fresh.len()).filter(|&at| is_same(&fresh[at].code)).min_by_key(|&at| distance(&fresh[at].code))?;
    Some(fresh.remove(index))
}

/// A suspect that the survey did not rank, as its file has it now.
fn unmeasured(project: &Project, old: &Suspect) -> Option<Suspect> {
    let file = project.file(&old.code.file)?;
    let moved = || {
        let line = 1 + file.text[..file.text.find(&old.code.text)?].matches('\n').count() as u32;
        Some(Region { line, ..old.code.clone() })
    };
    let code = file.namesake(&old.code).map(Function::region).or_else(moved)?;
    Some(match code.text == old.code.text {
        true => Suspect { code, ..old.clone() },
        false => Suspect { reasons: old.reasons.clone(), ..Suspect::new(code, old.score, None) }.described(Some(&file)),
    })
}

fn remeasured(suspect: SuspectId, old: &Suspect, new: Suspect) -> Option<Event> {
    let Suspect { code: Region { line, .. }, heat, targets, passing, .. } = new;
    let differs = (line, &heat, &targets, passing) != (old.code.line, &old.heat, &old.targets, old.passing);
    differs.then_some(Event::Remeasured { suspect, line, heat, targets, passing })
}
