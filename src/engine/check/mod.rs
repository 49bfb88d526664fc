//! `aprt check`: tests and assesses a patch that was made elsewhere. It takes one tester, and no loop.

mod runs;
mod submission;

use std::sync::Arc;

use anyhow::Result;

use self::runs::{Runs, whole_suite, words_for};
pub use self::submission::Submission;
use super::examination::examine;
use super::job::Job;
use super::rebased::Rebased;
use super::recording_plan::Plan;
use super::survey::find_test;
use crate::assess::{self, Changed, Judge, Observed, Reach, Subject, Trial};
use crate::code::{FileDiff, Language, Patch};
use crate::diagnose;
use crate::error::refuse;
use crate::model::Loaded;
use crate::prompts::Prompts;
use crate::repair::review;
use crate::repo::{Project, Tree};
use crate::reproduce::{Reproduction, at_a_glance, outside_targets, reproduce};
use crate::session::token::text_of;
use crate::session::{
    Event, Evidence, Excerpt, Failure, Outcome, Record, RecordingKey, Review, Sign, Snapshot, Verdict,
};
use crate::world::{FileChange, Goal, ModelError, Probe, RunError, RunResult, Tester, Version};

/// Failures whose source is searched for the values that the patch has.
const MOST_READ: usize = 20;
/// Lines above a test that may hold its cases.
const MOST_ABOVE: u32 = 80;

pub struct Check<'a> {
    pub job: &'a Job,
    pub submission: &'a Submission,
    /// The failing run is to be recorded even if the patch passes.
    pub with_values: bool,
    /// Hears of each stage as it begins.
    pub progress: &'a dyn Fn(&str),
}

/// What remains of the patch once its tests are there, and all that it is examined with.
struct Rest<'a> {
    /// Its files are read as they are with those tests.
    job: Job,
    tester: Rebased<'a>,
    on: &'a Snapshot,
    subject: Subject,
    goal: Goal,
    judge: Judge,
}

impl Check<'_> {
    /// A `model` is asked for tests of a patch that passes.
    pub fn run(&self, tester: &mut dyn Tester, tree: &Tree, model: Option<Loaded>) -> Result<Review> {
        self.job.project.learn_secrets();
        let id = tree.look().id;
        match self.review(tester, &Snapshot::Tree(id.clone()), model) {
            Ok(mut review) if tree.look().id == id => {
                review.session.root = self.job.project.root.clone();
                review.session.tree = Some(id);
                Ok(review)
            }
            Ok(_) | Err(RunError::Moved) => {
                Err(refuse("your files changed while the tests ran", "check again when they have stopped changing"))
            }
            Err(RunError::Conflict(why)) => Err(refuse(why, "make the patch against your files as they are")),
            Err(RunError::Failed(error)) => Err(error),
        }
    }

    fn review(&self, tester: &mut dyn Tester, on: &Snapshot, model: Option<Loaded>) -> RunResult<Review> {
        let Job { project, options, .. } = self.job;
        (self.progress)("running the tests without the patch, and with it");
        let runs = Runs::make(self.submission, project, tester, on)?;
        let job = Job { project: project.reading(&runs.base.files), ..self.job.clone() };
        let Reproduction { baseline, goal, mut warnings, .. } = self.reproduce(tester, on, &runs, &job.project)?;
        let was_red = !runs.red_tests(&goal).is_empty();
        let (mut review, verdict) = runs.compare(tester.abilities(), &options.test, &goal, &baseline.flaky);
        review.evidence.extend(assess::conduct(&runs.file_diffs, &baseline.targets, was_red));
        review.evidence.extend(self.generated(&runs.file_diffs));

        let file_diffs = FileChange::file_diffs(&FileChange::between(&runs.base.files, &self.submission.after.files));
        let changed = file_diffs
            .iter()
            .filter_map(FileDiff::files)
            .flat_map(|[old, new]| Changed::of_files(&old, &new))
            .collect();
        let failures = baseline.targets.iter().take(MOST_READ).cloned().collect();
        let subject =
            Subject { patch: FileDiff::patch(&file_diffs), changed, entry: None, failures, file_diffs, was_red };
        let base = Arc::new(Version { files: runs.base.files.clone(), special: self.submission.after.special.clone() });
        let mut rest =
            Rest { job, tester: Rebased::on_version(tester, &base), on, subject, goal, judge: Judge::default() };

        if verdict.outcome == Outcome::Passes {
            (self.progress)("checking for flaky tests");
            let verdict = rest.confirm(
                verdict,
                base.special == runs.base.special && (!runs.code.is_empty() || review.effect.renames.is_empty()),
            )?;
            review.passes = verdict.outcome == Outcome::Passes;
            review.objection = verdict.failure.filter(|_| !review.passes).map(|failure| words_for(&failure));
        }
        runs.weigh_edits(&mut review, &rest.goal);
        if let Some(evidence) = rest.edited_script(&runs.file_diffs, &baseline.command) {
            review.updates_tests = false;
            review.evidence.push(evidence);
        }
        if review.passes {
            (self.progress)("assessing the patch");
            self.assess(&mut review, &mut rest, &runs, model, &mut warnings)?;
        }

        let left_out = &self.submission.left_out;
        warnings.extend(
            left_out.iter().map(|path| {
                format!("{path} is tested as it is on disk, because the patch does not include its content")
            }),
        );
        let mut events =
            Vec::from_iter(warnings.into_iter().chain(options.unknown_parts()).map(|text| Event::Warned { text }));
        events.extend(diagnose::general(&baseline.targets).map(|diagnosis| Event::Diagnosed { diagnosis }));
        // Only a recording knows which values in a failure's message are secrets.
        if self.with_values || !review.passes {
            events.extend(rest.record_failure(&runs.file_diffs)?);
        }
        events.push(Event::Reproduced { baseline });
        events.into_iter().for_each(|event| review.session.apply(&Record { at: 0.0, event }));
        Ok(review)
    }

    fn reproduce(
        &self,
        tester: &mut dyn Tester,
        on: &Snapshot,
        runs: &Runs,
        base: &Project,
    ) -> RunResult<Reproduction> {
        let patterns = &self.job.options.test;
        let mut reproduction = reproduce(&mut Rebased::on_version(tester, &runs.base), on, &runs.red, patterns)?;
        let Reproduction { baseline, goal, .. } = &mut reproduction;
        runs.refuse_unknown(patterns)?;
        if !baseline.flaky.is_empty() && goal.targets.is_empty() && goal.passing.is_empty() {
            let cause = format!(
                "no test is left to check the patch, since all are flaky: {}",
                assess::some_of(&baseline.flaky)
            );
            return Err(refuse(cause, "make the tests deterministic").into());
        }
        baseline.targets.iter_mut().take(MOST_READ).for_each(|failure| failure.source = with_cases(base, failure));
        baseline.targets.iter().for_each(Failure::learn_secrets);
        Ok(reproduction)
    }

    fn assess(
        &self,
        review: &mut Review,
        rest: &mut Rest,
        runs: &Runs,
        model: Option<Loaded>,
        warnings: &mut Vec<String>,
    ) -> RunResult<()> {
        let mut found = Vec::from_iter(unnoticed(&mut rest.tester, rest.on, &rest.subject.patch, &runs.code)?);
        let mut observed = Observed::default();
        if rest.goal.targets.is_empty() {
            found.push(Evidence::new(Sign::Thin, "no test fails without it, so no test shows what it fixes"));
            found.extend(rest.untested_lines(runs)?);
        } else if !runs.code.is_empty() {
            rest.goal.outside = outside_targets(&mut rest.tester, rest.on, &runs.red, &rest.goal)?;
            observed = rest.examine(assess::observe)?;
            found.extend_from_slice(&observed.evidence);
            if !observed.is_refuted() {
                found.extend(rest.examine(|exam| assess::challenge(exam, &observed.behaviour))?.evidence);
                found.extend(rest.examine(|exam| assess::surplus(exam, None))?);
            }
            if let Some(model) = model.filter(|_| !found.iter().any(|one| one.kind.refutes())) {
                (self.progress)(review::REVIEWING);
                match rest.have_reviewed(model)? {
                    Ok(findings) => found.push(findings),
                    Err(why) => warnings.push(format!("the model's review is inconclusive: {why}")),
                }
            }
        }
        review.evidence.extend(found);
        review.confidence = Some(assess::conclude(&mut review.evidence, true, &observed));
        Ok(())
    }

    fn generated(&self, file_diffs: &[FileDiff]) -> Option<Evidence> {
        let is_generated =
            |own: &&FileDiff| Language::of(&own.path).is_some() && self.job.project.is_generated(&own.path);
        let text = format!(
            "{} is generated or ignored, so a change to it may not last",
            file_diffs.iter().find(is_generated)?.path
        );
        Some(Evidence::new(Sign::Warning, text))
    }
}

impl Rest<'_> {
    fn examine<T>(&mut self, work: impl FnOnce(&mut assess::Exam) -> RunResult<T>) -> RunResult<T> {
        examine(&self.subject, &mut self.tester, &self.job, &mut self.judge, self.on, &self.goal, work)
    }

    /// The tests `can_be_repeated`, with the rest and without it, if that is all text and leaves their names alone.
    fn confirm(&mut self, pass: Verdict, can_be_repeated: bool) -> RunResult<Verdict> {
        let tester = &mut self.tester;
        let patch = &self.subject.patch;
        let trial = &mut Trial {
            tester,
            snapshot: self.on,
            patch,
            goal: &self.goal,
            reach: Reach::Outside,
            stage: &mut |_| {},
        };
        match if can_be_repeated { self.judge.rule_out_luck(trial)? } else { None } {
            Some(unlucky) => Ok(unlucky),
            None => trial.heed_the_command(pass),
        }
    }

    /// Of a command that aprt knows only by its exit code.
    fn edited_script(&self, file_diffs: &[FileDiff], command: &[String]) -> Option<Evidence> {
        if self.tester.abilities().selects_tests() || self.goal.targets.is_empty() {
            return None;
        }
        let scripts = self.job.scripts(command);
        let edited =
            file_diffs.iter().find(|own| scripts.contains(&own.path) || Language::is_test_setting(&own.path))?;
        Some(Evidence::new(Sign::EditsTests, format!("it changes {}, which may decide which tests run", edited.path)))
    }

    /// For a patch that mends no test. It may still have dead code, or an error that the project's checkers find.
    fn untested_lines(&mut self, runs: &Runs) -> RunResult<Vec<Evidence>> {
        if !runs.code.iter().any(|own| Language::of(&own.path).is_some()) {
            return Ok(Vec::new());
        }
        let probe = Probe { coverage: true, ..whole_suite(self.tester.abilities()) };
        let seen = self.tester.run(self.on, &self.subject.patch, &probe)?;
        let mut lines = seen.lines;
        for (path, own) in seen.results.iter().flat_map(|result| result.lines.iter()) {
            lines.entry(path.clone()).or_default().extend(own);
        }
        let mut found = assess::unrun(&self.subject.file_diffs, &lines);
        found.extend(self.subject.changed.iter().find_map(assess::at_sight));
        found.extend(self.examine(assess::lint)?);
        self.goal = at_a_glance(self.tester.abilities(), &runs.after, &self.job.options.test).goal;
        found.extend(self.examine(|exam| assess::surplus(exam, Some(&lines)))?);
        Ok(found)
    }

    /// What the model's own tests show of the patch, or why they show nothing.
    fn have_reviewed(&mut self, Loaded { mut model, info, .. }: Loaded) -> RunResult<Result<Evidence, String>> {
        let Subject { patch, failures, file_diffs, .. } = &self.subject;
        if let Some(why) = self
            .goal
            .outside
            .as_ref()
            .map(|outside| outside.describe())
            .or(info.is_small().then(|| "the model is too small to write tests".into()))
        {
            return Ok(Err(why));
        }
        let files = self.job.project.supposing(patch);
        let prompt =
            |failure| review::prompt(&Prompts::load()?, failure, file_diffs, &files).map_err(ModelError::into_error);
        let Some((failure, prompt)) = failures.first().zip(failures.first().map(prompt).transpose()?.flatten()) else {
            return Ok(Err("the failing test's code was not found".into()));
        };
        let reply = model.answer(&prompt, review::REPLY, None).map_err(ModelError::into_error)?;
        let Some(tests) = review::tests_in(&text_of(&reply.tokens), failure, &files) else {
            return Ok(Err("its reply adds no test".into()));
        };
        let probe = assess::review::probe(&self.goal);
        let mut run = |patch: &Patch| match self.tester.run(self.on, patch, &probe) {
            Err(RunError::Conflict(_)) => Ok(Default::default()),
            seen => seen,
        };
        let findings = assess::review::findings(&run(&patch.then(&tests))?, &run(&tests)?, &self.goal);
        Ok(findings.ok_or_else(|| "its tests do not build, or pass without the patch too".into()))
    }

    fn record_failure(&mut self, file_diffs: &[FileDiff]) -> RunResult<Option<Event>> {
        let first = self.subject.failures.first().zip(self.goal.targets.first());
        let Some((failure, run)) = first.filter(|_| self.job.records()) else { return Ok(None) };
        let edited = FileDiff::patch(file_diffs);
        let plan = Plan::of_failure(failure, &self.goal, run, edited.edits().map(|edit| &edit.region));
        Ok(Some(Event::Recorded {
            key: RecordingKey::FIRST,
            recording: plan.record(&mut self.tester, &self.job, self.on)?,
        }))
    }
}

/// A test's source, with the table of cases that may stand above it.
fn with_cases(project: &Project, failure: &Failure) -> Option<Excerpt> {
    let test = find_test(project, failure)?;
    let file = project.file(&test.file)?;
    let above = (test.line.saturating_sub(MOST_ABOVE).max(1)..test.line).rev();
    let line = above.take_while(|&line| file.function_at(line).is_none() && !file.line(line).trim().is_empty()).last();
    let line = line.unwrap_or(test.line);
    Some(Excerpt {
        line,
        text: [&file.text[file.start_of(line)..file.start_of(test.line)], &test.text].concat(),
        ..test
    })
}

/// Of a command that aprt knows only by its exit code: whether it would pass whatever the patched code said.
fn unnoticed(tester: &mut dyn Tester, on: &Snapshot, patch: &Patch, code: &[FileDiff]) -> RunResult<Option<Evidence>> {
    let sources = code.iter().filter(|own| own.new.is_some() && Language::of(&own.path).is_some());
    let paths = Vec::from_iter(sources.map(|own| own.path.clone()));
    if tester.abilities().selects_tests() || paths.is_empty() {
        return Ok(None);
    }
    let ruined = patch.then(&Patch::ruining(paths.iter().map(String::as_str)));
    if tester.run(on, &ruined, &whole_suite(tester.abilities()))?.failed().next().is_some() {
        return Ok(None);
    }
    let text = format!("the test command does not use aprt's copy of {}", assess::some_of(&paths));
    match tester.abilities().has_dropped_driver {
        true => {
            Err(refuse(text, "remove the absolute path to the project from the tests or their configuration").into())
        }
        false => Ok(Some(Evidence::new(Sign::Thin, format!("{text}, so it says nothing about the patch")))),
    }
}
