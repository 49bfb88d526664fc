//! Mends what needs no search, one step after another, and keeps each step that the tests bear out.

use crate::code::Ecosystem;
use std::cmp::Ordering;
use std::rc::Rc;

use super::complaint::{Complaint, Shape};
use super::environment::Blame;
use super::general::is_raised;
use super::messages::complaints;
use super::outdated::Outdated;
use super::remedy::{Proof, Remedy};
use super::sources::{Sources, Splice};
use super::{environment, imports, misuse, moves, outdated, packages, rename, signature, stub, syntax};
use crate::code::{File, Patch};
use crate::session::{BasePatch, Diagnosis, Failure, FailureKind, Kind, Way};
use crate::world::{Observation, Repository, RunError, RunResult, State};

const MOST_STEPS: usize = 16;
/// Bytes, beyond which a second step is only counted.
const LONGEST_SUMMARY: usize = 130;
/// Errors of one run for which remedies are sought.
const MOST_COMPLAINTS: usize = 12;

/// Runs the user's whole test command with a patch.
pub type RunTests<'a> = &'a mut dyn FnMut(&Patch) -> RunResult<Observation>;

pub struct Mender<'a> {
    pub repository: &'a dyn Repository,
    pub run: RunTests<'a>,
    /// Whether a failing test is one to repair.
    pub wanted: &'a dyn Fn(&str) -> bool,
    /// Once this is false, nothing more is mended.
    pub has_time: &'a dyn Fn() -> bool,
}

pub struct Mended {
    pub base_patch: BasePatch,
    /// The tests with the base patch.
    pub seen: Observation,
    /// What is wrong now, if the failures alone tell.
    pub diagnosis: Option<Diagnosis>,
    /// The run has proved that no search could help.
    pub is_blameless: bool,
    /// What may be the cause, though the run has not proved it.
    pub guess: Option<String>,
    /// Patches that only the user can choose, on top of the base patch, and the tests with each.
    pub offers: Vec<(Way, Patch, Observation)>,
}

/// What the tests have borne out.
struct Step<'a> {
    stage: Stage<'a>,
    diagnoses: Vec<Diagnosis>,
    /// See `BasePatch::doubts`.
    doubts: Vec<String>,
}

type Attempt<'a> = Vec<(&'a Complaint, &'a Remedy)>;

/// The files at one step, and what the tests say of them.
struct Stage<'a> {
    sources: Sources<'a>,
    seen: Observation,
    complaints: Vec<Complaint>,
}

impl<'a> Mender<'a> {
    /// `first` is the run of the files as they are.
    pub fn mend(mut self, first: Observation) -> RunResult<Mended> {
        let failures: Vec<String> = self.failures(&first).into_iter().map(|failure| failure.id).collect();
        let mut stage = self.stage(Sources::new(self.repository), first);
        let mut steps = Vec::<Diagnosis>::new();
        let mut doubts = Vec::new();
        while !stage.complaints.is_empty()
            && steps.len() < MOST_STEPS
            && !self.blame(&stage).is_some_and(|it| it.is_proven)
        {
            let Some(step) = self.step(&stage)? else { break };
            stage = step.stage;
            steps.extend(step.diagnoses);
            doubts.extend(step.doubts);
        }
        let mut diagnosis = None;
        let mut guess = None;
        let mut offers = Vec::new();
        match self.blame(&stage) {
            Some(Blame { diagnosis: proven, is_proven: true }) => diagnosis = Some(proven),
            unproven => guess = unproven.map(|blame| blame.diagnosis.text),
        }
        let mut is_blameless = diagnosis.is_some();
        let now = self.failures(&stage.seen);
        let outdated = (!is_blameless && !now.is_empty()).then(|| outdated::find(&stage.sources, &now)).flatten();
        if let Some(Outdated { diagnosis: found, update, take_back, is_shown }) = outdated
            && let Some((patch, seen)) = self.passing(&stage, &update)?
        {
            offers.push((Way::TestUpdate, patch, seen));
            offers.extend(self.passing(&stage, &take_back)?.map(|(patch, seen)| (Way::TakeBack, patch, seen)));
            (diagnosis, is_blameless) = (Some(found), is_shown);
        }
        let (stubs, mends): (Vec<_>, Vec<_>) = steps.into_iter().partition(|step| step.kind == Kind::MissingCode);
        let diagnosis = diagnosis
            .or(stubs.into_iter().next())
            .or_else(|| stage.complaints.first().and_then(|first| words(&stage.sources, first)));
        let patch = stage.sources.patch();
        let failures = if patch.changes.is_empty() { Vec::new() } else { failures };
        Ok(Mended {
            base_patch: BasePatch { patch, mends: sum_up(mends), failures, doubts },
            seen: stage.seen,
            diagnosis,
            is_blameless,
            guess,
            offers,
        })
    }

    /// Some edits as a patch on top of the stage, and the tests with it, if all of those pass.
    fn passing(&mut self, stage: &Stage<'a>, splices: &[Splice]) -> RunResult<Option<(Patch, Observation)>> {
        let next = if splices.is_empty() { None } else { self.trial(stage, splices, true)? };
        let Some(next) = next.filter(|next| next.complaints.is_empty() && keeps(stage, next)) else { return Ok(None) };
        let since = |path: &str| {
            let [old, new] = [stage, &next].map(|own| own.sources.text(path).unwrap_or_default());
            Patch::between(path, &old, &new).changes
        };
        let paths = std::collections::BTreeSet::from_iter(splices.iter().map(|splice| &*splice.path));
        Ok(Some((paths.into_iter().flat_map(since).collect(), next.seen)))
    }

    fn failures(&self, seen: &Observation) -> Vec<Failure> {
        let is_wanted = |failure: &Failure| failure.kind == FailureKind::Unbuilt || (self.wanted)(&failure.id);
        seen.failed().filter_map(|result| result.to_failure()).filter(is_wanted).collect()
    }

    fn stage(&self, sources: Sources<'a>, seen: Observation) -> Stage<'a> {
        Stage { complaints: complaints(&self.failures(&seen), &seen, &sources), sources, seen }
    }

    /// The environment's fault, if it explains every failure.
    fn blame(&self, Stage { sources, seen, .. }: &Stage) -> Option<Blame> {
        let of = |failure: &Failure| {
            let own = complaints(std::slice::from_ref(failure), seen, sources);
            let moved = |complaint: &Complaint| matches!(&complaint.shape, Shape::NoModule { module } if moves::of_file(sources, complaint, module).is_some());
            let package = own
                .iter()
                .filter(|complaint| !moved(complaint))
                .find_map(|complaint| packages::missing(sources, failure, complaint));
            package.or_else(|| environment::of_failure(sources, failure, own.first()?))
        };
        self.failures(seen)
            .iter()
            .take(MOST_COMPLAINTS)
            .map(of)
            .collect::<Option<Vec<_>>>()?
            .into_iter()
            .min_by_key(|blame| blame.is_proven)
    }

    /// None if the patch does not fit, or if time is up and the run is not `owed`.
    fn trial(&mut self, stage: &Stage<'a>, splices: &[Splice], owed: bool) -> RunResult<Option<Stage<'a>>> {
        let sources = stage.sources.with(splices);
        if !(self.has_time)() && !owed {
            return Ok(None);
        }
        match (self.run)(&sources.patch()) {
            Ok(seen) => Ok(Some(self.stage(sources, seen))),
            Err(RunError::Moved) => Err(RunError::Moved),
            Err(RunError::Conflict(_) | RunError::Failed(_)) => Ok(None),
        }
    }

    fn step(&mut self, stage: &Stage<'a>) -> RunResult<Option<Step<'a>>> {
        if !(self.has_time)() {
            return Ok(None);
        }
        let mut distinct: Vec<&Complaint> = Vec::new();
        for complaint in &stage.complaints {
            let is_duplicate = |other: &&Complaint| {
                other.is_like(complaint) && (other.at == complaint.at || matches!(other.shape, Shape::Missing { .. }))
            };
            // After a syntax error, the rest of a file's errors are noise.
            let is_noise = |other: &&Complaint| {
                other.shape == Shape::Syntax
                    && other.file(&stage.sources).map(|file| file.path.clone())
                        == complaint.at.as_ref().map(|at| at.file.clone())
            };
            if distinct.len() < MOST_COMPLAINTS && !distinct.iter().any(|other| is_duplicate(other) || is_noise(other))
            {
                distinct.push(complaint);
            }
        }
        let silent = rename::silent(&stage.sources).into_iter().chain(moves::silent(&stage.sources));
        let mut history = signature::stale_calls(&stage.sources);
        history.extend(silent.map(|remedy| (String::new(), remedy)));
        let plans: Vec<(&Complaint, Vec<Remedy>)> =
            distinct.into_iter().map(|complaint| (complaint, remedies(stage, complaint, &history))).collect();

        // One build can settle many errors.
        let mut batch: Attempt = Vec::new();
        for (complaint, remedy) in
            plans.iter().filter_map(|(complaint, remedies)| Some((*complaint, remedies.first()?)))
        {
            let touches = |(_, other): &(_, &Remedy)| {
                other.splices.iter().any(|theirs| {
                    remedy.splices.iter().any(|ours| {
                        ours.overlaps(theirs) || ours.path == theirs.path && ours.range.start == theirs.range.start
                    })
                })
            };
            let is_sure = remedy.proof == Proof::ErrorGone && remedy.diagnosis.kind != Kind::MissingCode;
            // What a rename or a move leaves undone is seen only once it is finished.
            let follows =
                batch.first().is_some_and(|(_, first)| matches!(first.diagnosis.kind, Kind::Rename | Kind::Move));
            batch.extend((is_sure && !follows && !batch.iter().any(touches)).then_some((complaint, remedy)));
        }
        let alone =
            plans.iter().flat_map(|(complaint, remedies)| remedies.iter().map(|remedy| vec![(*complaint, remedy)]));
        let mut tried = Vec::<Vec<Splice>>::new();
        let mut is_steady = false;
        for attempt in (batch.len() > 1).then_some(batch).into_iter().chain(alone) {
            let splices: Vec<Splice> = attempt.iter().flat_map(|(_, remedy)| remedy.splices.clone()).collect();
            if tried.contains(&splices) {
                continue;
            }
            // A flaky test would bear out any guess.
            if !is_steady && attempt.iter().any(|(_, remedy)| remedy.proof == Proof::TestPasses) {
                let again = self.trial(stage, &[], false)?;
                is_steady = again.is_some_and(|again| again.seen.failed().count() == stage.seen.failed().count());
                if !is_steady {
                    return Ok(None);
                }
            }
            let Some(next) = self.trial(stage, &splices, false)? else { continue };
            let holds = |(complaint, remedy): &(&Complaint, &Remedy)| bears_out(stage, &next, complaint, remedy);
            if keeps(stage, &next) && attempt.iter().all(holds) && next.sources.patch() != stage.sources.patch() {
                let Some(mut doubts) = self.other_imports(stage, &next, &attempt, &plans, &tried)? else {
                    tried.push(splices);
                    continue;
                };
                let renames = attempt.iter().filter(|(_, remedy)| remedy.diagnosis.kind == Kind::Rename);
                doubts.extend(renames.filter_map(|(_, remedy)| rename::doubt(&stage.sources, &remedy.splices)));
                let diagnoses = attempt.into_iter().map(|(_, remedy)| remedy.diagnosis.clone()).collect();
                return Ok(Some(Step { stage: next, diagnoses, doubts }));
            }
            tried.push(splices);
        }
        Ok(None)
    }

    /// For each import of an attempt whose name has several homes: another that the tests do not rule out.
    /// None if they prefer another.
    fn other_imports(
        &mut self,
        before: &Stage<'a>,
        after: &Stage<'a>,
        attempt: &Attempt,
        plans: &[(&Complaint, Vec<Remedy>)],
        tried: &[Vec<Splice>],
    ) -> RunResult<Option<Vec<String>>> {
        let is_import = |remedy: &Remedy| remedy.diagnosis.kind == Kind::Import;
        // The compiler's own remedy may be the same import in another place.
        let written =
            |remedy: &Remedy| String::from_iter(remedy.splices.iter().flat_map(|it| it.text.split_whitespace()));
        let mut doubts = Vec::new();
        for (index, &(complaint, chosen)) in
            attempt.iter().enumerate().filter(|(_, (_, it))| is_import(it) && !it.is_decided)
        {
            let all = plans.iter().filter(|(own, _)| std::ptr::eq(*own, complaint)).flat_map(|(_, remedies)| remedies);
            for other in
                all.filter(|it| is_import(it) && written(it) != written(chosen) && !tried.contains(&it.splices))
            {
                let mut instead = attempt.clone();
                instead[index].1 = other;
                let splices = Vec::from_iter(instead.iter().flat_map(|(_, remedy)| remedy.splices.clone()));
                let next = self.trial(before, &splices, true)?.filter(|next| bears_out(before, next, complaint, other));
                let order = next.map(|next| next.seen.passed().count().cmp(&after.seen.passed().count()));
                if order == Some(Ordering::Greater) {
                    return Ok(None);
                }
                if order == Some(Ordering::Equal) {
                    let line = other.splices.first().map_or("", |splice| splice.text.trim());
                    doubts.push(format!(
                        "the name is defined in several places, and the tests do equally well with `{line}`"
                    ));
                    break;
                }
            }
        }
        Ok(Some(doubts))
    }
}

/// Likeliest first. `history` has the remedies that no error asks for, each with the name that it is about.
fn remedies(
    Stage { sources, seen, complaints }: &Stage,
    complaint: &Complaint,
    history: &[(String, Remedy)],
) -> Vec<Remedy> {
    let mut found = Vec::new();
    let suggested = syntax::suggested(sources, complaint, &seen.suggestions);
    let ecosystem = complaint.at.as_ref().and_then(|at| Ecosystem::of(&at.file));
    match &complaint.shape {
        // "undefined is not a function" names nothing.
        Shape::Missing { name, owner } if name != "undefined" => {
            let alike: Vec<&Complaint> = complaints
                .iter()
                .filter(|other| matches!(&other.shape, Shape::Missing { name: own, .. } if own == name))
                .collect();
            found.extend(rename::finish(sources, complaint, name, &alike));
            found.extend(ecosystem.and_then(|ecosystem| moves::of_definition(sources, ecosystem, name)));
            // Whatever else would pass takes the user's change back.
            if found.is_empty() {
                let (own, others): (Vec<_>, Vec<_>) = misuse::remedies(sources, complaint, &seen.log)
                    .into_iter()
                    .partition(|remedy| remedy.diagnosis.text.contains(&**name));
                found.extend(
                    own.into_iter()
                        .chain(imports::missing(sources, complaint, name, owner))
                        .chain(suggested)
                        .chain(others),
                );
                found.extend(misuse::typo(sources, complaint, name));
                let is_defined = |ecosystem| {
                    sources.definitions(ecosystem, name).iter().any(|(_, own)| !own.is_member && owner.is_empty())
                };
                found.extend(
                    stub::missing(sources, complaint, name, owner)
                        .into_iter()
                        .filter(|_| !ecosystem.is_some_and(is_defined)),
                );
            }
        }
        Shape::Undefined { name, owner } => {
            found.extend(rename::finish(sources, complaint, name, &[]));
            found.extend(stub::undefined(sources, complaint, name, owner));
        }
        Shape::Private { name } => {
            let own = ecosystem.map(|ecosystem| sources.definitions(ecosystem, name)).unwrap_or_default();
            let remedy = |(home, definition): &(Rc<File>, _)| {
                Remedy::new(
                    Kind::Import,
                    format!("{name} is private"),
                    home.rules().imports.export(home, definition),
                    Proof::ErrorGone,
                )
            };
            found.extend(own.iter().map(remedy));
        }
        Shape::NoModule { module } => {
            found.extend(
                moves::of_file(sources, complaint, module)
                    .into_iter()
                    .chain(moves::of_importer(sources, complaint, module)),
            );
        }
        Shape::UnusedImport { module } => found.extend(imports::unused(sources, complaint, module)),
        Shape::Syntax => {
            found.extend(suggested.into_iter().chain(misuse::remedies(sources, complaint, &seen.log)));
            found.extend(syntax::repaired(sources, complaint));
        }
        Shape::Missing { .. } | Shape::Other => {
            let line = complaint
                .file(sources)
                .map(|file| {
                    file.text[file.start_of(complaint.line().saturating_sub(3))..complaint.bytes(&file).end].to_owned()
                })
                .unwrap_or_default();
            let is_about = |name: &String| {
                !complaint.is_of_build || !name.is_empty() && (line.contains(name) || complaint.text.contains(name))
            };
            found.extend(history.iter().filter(|(name, _)| is_about(name)).map(|(_, remedy)| Remedy {
                proof: if complaint.is_of_build { Proof::CleanLine } else { Proof::TestPasses },
                ..remedy.clone()
            }));
            found.extend(suggested.into_iter().chain(misuse::remedies(sources, complaint, &seen.log)));
            found.extend(misuse::conversions(sources, complaint));
            found.extend(stub::case(sources, complaint));
        }
    }
    found.retain(|remedy| !remedy.splices.is_empty());
    found
}

/// No test that passed has come to fail, and a build that worked still does.
fn keeps(before: &Stage, after: &Stage) -> bool {
    let passed: std::collections::HashSet<&String> = before.seen.passed().map(|result| &result.id).collect();
    let is_unbuilt = |stage: &Stage| stage.seen.results.iter().any(|result| matches!(result.state, State::Unbuilt(_)));
    let has_run = after.seen.passed().chain(after.seen.failed()).next().is_some();
    has_run
        && !after.seen.failed().any(|result| passed.contains(&result.id))
        && (is_unbuilt(before) || !is_unbuilt(after))
}

fn bears_out(before: &Stage, after: &Stage, complaint: &Complaint, remedy: &Remedy) -> bool {
    let count = |stage: &Stage| stage.complaints.iter().filter(|other| other.is_like(complaint)).count();
    let gains = after.seen.passed().count() > before.seen.passed().count();
    let fresh = || after.complaints.iter().filter(|new| !before.complaints.iter().any(|old| old.is_like(new)));
    // Whether a new error stands on a line that the remedy wrote, or where the old one stood.
    let is_on = |new: &Complaint, written_only: bool| {
        let (Some(now), Some(then)) = (new.file(&after.sources), new.file(&before.sources)) else { return false };
        let line = now.line(new.line());
        !then.text.contains(line)
            || !written_only
                && complaint
                    .file(&before.sources)
                    .is_some_and(|own| own.path == now.path && own.line(complaint.line()) == line)
    };
    let is_gone = count(after) < count(before);
    match remedy.proof {
        _ if after.complaints.is_empty() => true,
        Proof::TestPasses => gains,
        Proof::CleanLine => {
            is_gone && !fresh().any(|new| is_on(new, false) && (new.is_of_build || !matches!(new.shape, Shape::Other)))
        }
        Proof::ErrorGone => match remedy.diagnosis.kind {
            Kind::Import => {
                is_gone
                    && !fresh().any(|new| {
                        is_on(new, true) && new.shape != Shape::Other
                            || matches!(new.shape, Shape::UnusedImport { .. }) && is_on(new, true)
                            || new.text.contains("circular")
                    })
            }
            Kind::MissingCode => is_gone && !after.complaints.iter().any(|new| new.is_of_build && is_on(new, false)),
            _ => {
                is_gone
                    && !fresh().any(|new| {
                        new.shape == Shape::Syntax
                            && (is_on(new, false)
                                || new.at.as_ref().map(|at| &at.file) == complaint.at.as_ref().map(|at| &at.file)
                                    && new.line() <= complaint.line() + 1)
                    })
            }
        },
    }
}

/// What can be said of an error that has not been mended.
fn words(sources: &Sources, complaint: &Complaint) -> Option<Diagnosis> {
    let file = complaint.file(sources);
    let function = file.as_ref().and_then(|file| {
        file.function_at(complaint.line()).filter(|own| !own.test && crate::code::is_stub(file.line(complaint.line())))
    });
    match function {
        Some(function) if !complaint.is_of_build => Some(Diagnosis::new(
            Kind::MissingCode,
            format!("{} is still a stub, at {}", function.name, complaint.place()),
        )),
        _ if complaint.is_of_build && is_raised(&complaint.text) => None,
        _ => (complaint.is_of_build || complaint.shape == Shape::Syntax)
            .then(|| Diagnosis::new(Kind::Build, syntax::unbuilt(complaint))),
    }
}

/// The first step, and how many more there were.
fn sum_up(mut steps: Vec<Diagnosis>) -> Option<Diagnosis> {
    steps.dedup();
    let first = steps.first()?.clone();
    Some(match &steps[1..] {
        rest if rest.is_empty() || first.kind == Kind::Move && rest.iter().all(|step| step.kind == Kind::Import) => {
            first
        }
        [second] if first.text.len() + second.text.len() < LONGEST_SUMMARY => first.then(second.clone()),
        rest => Diagnosis { text: format!("{} ({} more to fix after that)", first.text, rest.len()), ..first },
    })
}
