//! Screens many candidates with one build, a schema, in which a variable chooses among them.
//! It can only reject: what survives is judged by itself.

use std::collections::BTreeSet;
use std::time::Instant;

use super::judge::Judge;
use super::refusals::{Refusals, refusals};
use super::trial::{Reach, Trial};
use crate::code::{Patch, Region, Schema, Variant, cut_middle, line_after, says_the_same};
use crate::session::{CandidateId, Failure, FailureKind, Outcome, Snapshot, Verdict};
use crate::world::{Abilities, Goal, Observation, Probe, RunError, RunResult, State, Tester};

/// Bytes of variants in one schema. A compiler's time grows faster than a function does.
const LARGEST: usize = 80_000;
/// A compiler finds its objections in several passes, and some only by halving.
const MOST_BUILDS: usize = 8;
/// After so many seconds of runs the rest go back to the queue, where more urgent work may wait.
const LONGEST: f64 = 8.0;
/// Beside `Batch::patience`, a variant has so many times what the tests take without it.
const MOST_SLOWDOWN: f64 = 4.0;
/// Bytes of a failure's report that are kept, since there are thousands.
const REPORT: usize = 1_000;

/// What has become of a candidate. One that has none was not looked at.
#[derive(Debug)]
pub enum Screening {
    Judged(Box<Verdict>),
    /// It passes the tests that were run.
    Survives,
    /// No schema can hold it.
    Apart,
    /// It was slow, or may be what the compiler objects to.
    Doubtful,
}

#[derive(Default)]
pub struct Screened {
    pub fates: Vec<(CandidateId, Screening)>,
    /// Functions for which a schema tells nothing, as when they run while the project is built.
    pub unswitchable: Vec<Region>,
    /// What the variants' own runs took.
    pub seconds: f64,
}

pub struct Batch<'a> {
    pub tester: &'a mut dyn Tester,
    pub snapshot: &'a Snapshot,
    pub goal: &'a Goal,
    /// How the targets fail without a patch.
    pub failures: &'a [Failure],
    /// Most promising first.
    pub candidates: &'a [(CandidateId, Patch)],
    pub read: &'a dyn Fn(&str) -> Option<String>,
    /// Seconds that a variant has at least. One that takes longer gets a build of its own.
    pub patience: f64,
}

/// A variant with its number, which is its candidate's place in the batch, from 1.
type Numbered<'a> = (usize, &'a Variant);

impl Batch<'_> {
    pub fn screen(mut self, judge: &mut Judge) -> RunResult<Screened> {
        let mut screened = Screened::default();
        let mut variants = Vec::new();
        let mut size = 0;
        for (number, (id, patch)) in (1..).zip(self.candidates) {
            match Variant::of(patch) {
                None => screened.fates.push((*id, Screening::Apart)),
                Some(variant) if size < LARGEST => {
                    size += variant.size();
                    variants.push((number, variant));
                }
                Some(_) => {}
            }
        }
        let all = Vec::from_iter(variants.iter().map(|(number, variant)| (*number, variant)));
        let mut open = vec![all.clone()];
        let mut has_built = false;
        for _ in 0..MOST_BUILDS {
            open.retain(|variants| !variants.is_empty());
            let Some(mut variants) = open.pop() else { return Ok(screened) };
            let Some(schema) = Schema::new(&variants, self.read) else {
                screened.fates.extend(variants.iter().map(|(number, _)| (self.id(*number), Screening::Apart)));
                continue;
            };
            let Some(control) = self.control(judge, &schema, 0)? else { break };
            if !control.results.iter().any(|result| matches!(result.state, State::Unbuilt(_))) {
                has_built = true;
                self.run(judge, &schema, &control, &variants, &mut screened)?;
                continue;
            }
            let Refusals { refused, named } = refusals(&control.log, &schema);
            variants.retain(|(number, _)| !refused.contains_key(number) && !named.contains(number));
            if refused.is_empty() && named.is_empty() {
                match variants[..] {
                    [(number, _)] => screened.fates.push((self.id(number), Screening::Doubtful)),
                    _ => open.extend([variants.split_off(variants.len() / 2), variants]),
                }
                continue;
            }
            screened.fates.extend(named.into_iter().map(|number| (self.id(number), Screening::Doubtful)));
            screened.fates.extend(refused.into_iter().map(|(number, error)| (self.id(number), unbuildable(error))));
            open.push(variants);
        }
        screened.fates.extend(open.iter().flatten().map(|(number, _)| (self.id(*number), Screening::Doubtful)));
        let functions = all.iter().flat_map(|(_, variant)| variant.functions()).filter(|_| !has_built);
        screened.unswitchable.extend(functions.cloned());
        Ok(screened)
    }

    fn id(&self, number: usize) -> CandidateId {
        self.candidates[number - 1].0
    }

    /// The first targets, with the switch at a number that is no variant's. None if a schema cannot be run at all.
    fn control(&mut self, judge: &Judge, schema: &Schema, number: usize) -> RunResult<Option<Observation>> {
        let first = judge.first_targets(self.goal, &schema.patch);
        let only = self.goal.selectable.then(|| first.iter().map(|test| test.id.clone()).collect());
        let hangs = first.iter().any(|test| test.seconds.is_none());
        let timeout = if hangs { self.patience } else { self.tester.abilities().timeout };
        let probe = Probe { only, timeout, switch: Some(number), ..Probe::default() };
        match self.tester.run(self.snapshot, &schema.patch, &probe) {
            Err(RunError::Moved) => Err(RunError::Moved),
            seen => Ok(seen.ok()),
        }
    }

    fn run(
        &mut self,
        judge: &mut Judge,
        schema: &Schema,
        control: &Observation,
        variants: &[Numbered],
        screened: &mut Screened,
    ) -> RunResult<()> {
        let is_faithful = self.fails_as_before(control);
        let mut unswitched = Vec::new();
        for (function, tripwire) in &schema.tripwires {
            let switch_works = is_faithful
                && (judge.has_switched(self.snapshot).contains(&(function.file.clone(), function.line))
                    || self.control(judge, schema, *tripwire)?.is_some_and(|seen| !ends_alike(&seen, control)));
            match switch_works {
                true => _ = judge.has_switched(self.snapshot).insert((function.file.clone(), function.line)),
                false => unswitched.push(function.clone()),
            }
        }
        let slowest = control.results.iter().filter(|it| matches!(it.state, State::Failed(_))).map(|it| it.seconds);
        let start = Instant::now();
        let patience = self.patience + MOST_SLOWDOWN * slowest.fold(0.0, f64::max);
        let switched =
            variants.iter().filter(|(_, variant)| variant.functions().all(|function| !unswitched.contains(function)));
        for &(number, _) in switched.take_while(|_| start.elapsed().as_secs_f64() < LONGEST) {
            let (id, patch) = &self.candidates[number - 1];
            let goal = self.goal;
            let tester = &mut Switched { tester: self.tester, schema, number, goal, patience, was_slow: false };
            let mut verdict = judge.screen(&mut Trial {
                tester,
                snapshot: self.snapshot,
                patch,
                goal,
                reach: Reach::Isolated,
                stage: &mut |_| {},
            })?;
            verdict.failure.iter_mut().for_each(|failure| failure.report = cut_middle(&failure.report, REPORT));
            let fate = match verdict.outcome {
                Outcome::Passes | Outcome::Partial => Screening::Survives,
                _ if tester.was_slow && !verdict.fixed.is_empty() => Screening::Survives,
                // The schema is built, so it was the start that took too long.
                Outcome::Unbuildable => Screening::Doubtful,
                _ if tester.was_slow => Screening::Doubtful,
                _ => Screening::Judged(verdict.into()),
            };
            screened.fates.push((*id, fate));
        }
        screened.seconds += start.elapsed().as_secs_f64();
        screened.unswitchable.extend(unswitched);
        Ok(())
    }

    fn fails_as_before(&self, control: &Observation) -> bool {
        let now = |before: &Failure| control.results.iter().find(|result| result.id == before.id);
        let is_alike = |before: &Failure| {
            now(before).and_then(|now| now.failure()).is_some_and(|now| says_the_same(headline(now), headline(before)))
        };
        self.failures.iter().any(is_alike) && self.failures.iter().filter_map(now).all(|now| now.failure().is_some())
    }
}

fn headline(failure: &Failure) -> &str {
    failure.message.lines().next().unwrap_or_default()
}

fn ends_alike(a: &Observation, b: &Observation) -> bool {
    let said = |seen: &Observation| {
        let failures = seen.failed().filter_map(|result| Some([&*result.id, headline(result.failure()?)].concat()));
        String::from_iter(BTreeSet::from_iter(failures))
    };
    says_the_same(&said(a), &said(b))
}

fn unbuildable(message: String) -> Screening {
    let failure = Some(Failure { kind: FailureKind::Unbuilt, message, ..Failure::default() });
    Screening::Judged(Box::new(Verdict {
        outcome: Outcome::Unbuildable,
        fixed: Vec::new(),
        passed: 0,
        failed: 1,
        failure,
        unmet: None,
    }))
}

/// Runs a schema as if it were one variant's patch, or no patch.
struct Switched<'a> {
    tester: &'a mut dyn Tester,
    schema: &'a Schema,
    number: usize,
    goal: &'a Goal,
    /// The seconds that a target has in the schema.
    patience: f64,
    was_slow: bool,
}

impl Tester for Switched<'_> {
    fn abilities(&self) -> &Abilities {
        self.tester.abilities()
    }

    fn run(&mut self, snapshot: &Snapshot, patch: &Patch, probe: &Probe) -> RunResult<Observation> {
        let is_target = |id: &String| self.goal.targets.iter().any(|target| target.id == *id);
        let only_targets = probe.only.as_ref().is_some_and(|ids| ids.iter().all(is_target));
        let timeout = if only_targets { probe.timeout.min(self.patience) } else { probe.timeout };
        let switch = Some(if patch.changes.is_empty() { 0 } else { self.number });
        let mut seen = self.tester.run(snapshot, &self.schema.patch, &Probe { switch, timeout, ..probe.clone() })?;
        for result in &mut seen.results {
            self.was_slow |= matches!(result.state, State::Hung(_));
            let (State::Failed(failure) | State::Hung(failure)) = &mut result.state else { continue };
            for frame in &mut failure.frames {
                let line = self.schema.line(&frame.file, frame.line).map_or(frame.line, |line| line.number);
                frame.line =
                    line_after(patch.edits().filter(|edit| edit.region.lines().end <= line), &frame.file, line);
            }
        }
        Ok(seen)
    }
}
