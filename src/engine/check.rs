//! `aprt check`: tests and assesses a patch that was made elsewhere. It takes one tester, and no model.
//!
//! The tests run on up to four versions of the files: without the patch, with all of it, and with only
//! its changes to the tests, or to the code. So a new test counts for the patch, and a bent one against it.

use anyhow::Result;

use super::examination::Examiner;
use super::job::Job;
use super::rebased::Rebased;
use super::recording_plan::Plan;
use super::survey::find_test;
use crate::assess::{self, Changed, Judge, Reach, Subject, Trial};
use crate::code::{FileDiff, Language, Patch, decode, identifiers};
use crate::config::PROJECT_FILE;
use crate::diagnose;
use crate::error::{OrRefuse, refuse};
use crate::repo::{Project, Tree};
use crate::reproduce::{Reproduction, at_a_glance, expect_tests, is_wanted, outside_targets, reproduce};
use crate::session::{
    Event, Evidence, Excerpt, Failure, Outcome, Record, RecordingKey, Review, Sign, Snapshot, Verdict,
};
use crate::world::{FileChange, Goal, Observation, Probe, RunError, RunResult, Tester};

/// Failures whose source is searched for the values that the patch has.
const MOST_READ: usize = 20;
/// Lines above a test that may hold its cases.
const MOST_ABOVE: u32 = 80;

/// A patch, and how the user's files stand to it.
pub struct Submission {
    pub changes: Vec<FileChange>,
    /// None if the files have it already.
    pending: Option<Patch>,
}

impl Submission {
    /// `name` says where the diff came from.
    pub fn of_diff(project: &Project, patch: Patch, name: &str) -> Result<Self> {
        let back = project.changes(&patch.reversed()).ok().filter(|back| !back.is_empty() && !project.lacks(&patch));
        match back {
            Some(back) => Ok(Submission { changes: FileChange::reversed(&back), pending: None }),
            None => Ok(Submission { changes: project.fit(&patch, name)?, pending: Some(patch) }),
        }
    }

    pub fn uncommitted(job: &Job) -> Result<Self> {
        let hint = "give a diff, as in `aprt check fix.patch` or `git diff main | aprt check`";
        let head = job.project.head().ok_or_else(|| refuse("there is no commit to compare your files with", hint))?;
        let mut back = job.tree().uncommitted(&head).or_refuse("cannot read the uncommitted change", hint)?;
        back.retain(|change| change.before != change.after && change.is_text());
        match back.is_empty() {
            true => Err(refuse("there is no uncommitted change to check", hint)),
            false => Ok(Submission { changes: FileChange::reversed(&back), pending: None }),
        }
    }

    /// A patch has no say in how it is tested, so the project's configuration is taken as it was before.
    pub fn job_before(&self, job: Job) -> Result<Job> {
        match self.changes.iter().find(|change| change.path == PROJECT_FILE) {
            Some(change) => job.with_settings(&decode(change.before.clone().unwrap_or_default())),
            None => Ok(job),
        }
    }
}

pub struct Check<'a> {
    pub job: &'a Job,
    pub submission: &'a Submission,
    /// The failing run is to be recorded even if the patch passes.
    pub with_values: bool,
    /// Hears of each stage as it begins.
    pub progress: &'a dyn Fn(&str),
}

/// The runs of the whole suite.
struct Runs {
    before: Observation,
    /// With the patch's changes to the tests alone.
    red: Observation,
    after: Observation,
}

impl Runs {
    /// A misspelt `--test` would excuse every failure.
    fn refuse_unknown(&self, patterns: &[String]) -> Result<()> {
        let has_one = |seen: &Observation| seen.results.iter().any(|result| is_wanted(seen, patterns, &result.id));
        match patterns.is_empty() || [&self.before, &self.after].into_iter().any(has_one) {
            true => Ok(()),
            false => Err(refuse("--test matches no test", "give part of the name of one that the patch should mend")),
        }
    }
}

impl Check<'_> {
    pub fn run(&self, tester: &mut dyn Tester, tree: &Tree) -> Result<Review> {
        self.job.project.learn_secrets();
        let id = tree.look().id;
        match self.review(tester, &Snapshot::Tree(id.clone())) {
            Ok(mut review) if tree.look().id == id => {
                (review.session.root, review.session.tree) = (self.job.project.root.clone(), Some(id));
                Ok(review)
            }
            Ok(_) | Err(RunError::Moved) => {
                Err(refuse("your files changed while the tests ran", "check again when they are at rest"))
            }
            Err(RunError::Conflict(why)) => Err(refuse(why, "make the patch against your files as they are")),
            Err(RunError::Failed(error)) => Err(error),
        }
    }

    fn review(&self, tester: &mut dyn Tester, on: &Snapshot) -> RunResult<Review> {
        let (Job { project, options, .. }, Submission { changes, pending }) = (self.job, self.submission);
        let file_diffs = FileChange::file_diffs(changes);
        let (tests, code): (Vec<_>, Vec<_>) = file_diffs.iter().map(FileDiff::split).unzip();
        let [tests, code] = [tests, code].map(|all| Vec::from_iter(all.into_iter().flatten()));
        let unpatched = if pending.is_some() { Vec::new() } else { FileChange::reversed(changes) };
        let tested = project.changes_on(unpatched.clone(), &FileDiff::patch(&tests))?;
        let whole = whole_suite(tester);
        let patch = pending.clone().unwrap_or_default();

        (self.progress)("running the tests without the patch, and with it");
        let had_driver = !tester.abilities().has_dropped_driver;
        let mut after = tester.run(on, &patch, &Probe { cross_check: true, ..whole.clone() })?;
        let before = Rebased::on_files(tester, project, &unpatched).run(on, &Patch::default(), &whole)?;
        if had_driver && tester.abilities().has_dropped_driver {
            after = tester.run(on, &patch, &whole_suite(tester))?;
        }
        expect_tests(if pending.is_some() { &before } else { &after }, tester.abilities())?;
        let whole = whole_suite(tester);
        let red = match (&tests[..], &code[..]) {
            ([], _) | (_, []) => before.clone(),
            _ => Rebased::on_files(tester, project, &tested).run(on, &Patch::default(), &whole)?,
        };
        let runs = Runs { before, red, after };
        let base = if code.is_empty() { &unpatched } else { &tested };
        let Reproduction { mut baseline, mut goal, warnings, .. } =
            reproduce(&mut Rebased::on_files(tester, project, base), on, &runs.red, &options.test)?;
        runs.refuse_unknown(&options.test)?;
        if !baseline.flaky.is_empty() && goal.targets.is_empty() && goal.passing.is_empty() {
            let cause = format!(
                "no test is left to check the patch, since all are flaky: {}",
                assess::some_of(&baseline.flaky)
            );
            return Err(refuse(cause, "make the tests end the same way every time").into());
        }
        let job = Job { project: project.reading(base), ..self.job.clone() };
        baseline
            .targets
            .iter_mut()
            .take(MOST_READ)
            .for_each(|failure| failure.source = with_cases(&job.project, failure));

        baseline.targets.iter().for_each(Failure::learn_secrets);

        // What remains of the patch on that base.
        let rest = FileChange::file_diffs(&FileChange::between(base, &project.changes(&patch)?));
        let rest_patch = FileDiff::patch(&rest);
        let (mut review, verdict) = self.compare(tester, &runs, &goal, &baseline.flaky);
        review.evidence.extend(assess::conduct(&file_diffs, &baseline.targets));
        review.evidence.extend(self.generated(&file_diffs));
        let mut judge = Judge::default();
        if verdict.outcome == Outcome::Passes {
            (self.progress)("ruling out luck");
            let rebased = &mut Rebased::on_files(tester, project, base);
            let trial = &mut Trial {
                tester: rebased,
                snapshot: on,
                patch: &rest_patch,
                goal: &goal,
                reach: Reach::Outside,
                stage: &mut |_| {},
            };
            let verdict = match judge.rule_out_luck(trial)? {
                Some(unlucky) => unlucky,
                None => trial.heed_the_command(verdict)?,
            };
            review.passes = verdict.outcome == Outcome::Passes;
            review.objection = verdict.failure.filter(|_| !review.passes).map(|failure| words_for(&failure));
        }
        if review.passes {
            let rebased = &mut Rebased::on_files(tester, project, base);
            review.evidence.extend(unnoticed(rebased, on, &rest_patch, &code)?);
        }
        let edits_tests = review.evidence.iter().any(|one| one.kind == Sign::EditsTests);
        let was_red = |id: &String| runs.before.failed().any(|result| result.id == *id) && !goal.excused.contains(id);
        let mut rests_on_tests = runs.before.failed().any(|result| was_red(&result.id));
        if review.passes && !tests.is_empty() && (rests_on_tests || !edits_tests) {
            let old_tests = match code.is_empty() {
                true => runs.before.clone(),
                false => Rebased::on_files(tester, project, &unpatched).run(on, &FileDiff::patch(&code), &whole)?,
            };
            rests_on_tests = old_tests.failed().any(|result| was_red(&result.id));
            review.evidence.extend(leans_on_its_tests(&old_tests, &goal).filter(|_| !edits_tests));
        }
        // With no edit to an old test, only a new hook or fixture can make the difference.
        review.updates_tests = edits_tests && !rests_on_tests && !loses_assertions(&tests);
        if !tester.abilities().selects_tests() && !goal.targets.is_empty() {
            let scripts = self.job.scripts(&baseline.command);
            let edited =
                file_diffs.iter().find(|own| scripts.contains(&own.path) || Language::is_test_setting(&own.path));
            let text = edited.map(|own| format!("it changes {}, which may decide which tests run", own.path));
            review.updates_tests &= text.is_none();
            review.evidence.extend(text.map(|text| Evidence::new(Sign::EditsTests, text)));
        }

        let tester = &mut Rebased::on_files(tester, project, base);
        if review.passes && !goal.targets.is_empty() && !code.is_empty() {
            (self.progress)("assessing the patch");
            goal.outside = outside_targets(tester, on, &runs.red, &goal)?;
            let changed = rest.iter().filter_map(FileDiff::files).flat_map(|[old, new]| Changed::of_files(&old, &new));
            let changed = changed.collect();
            let failures = baseline.targets.iter().take(MOST_READ).cloned().collect();
            let subject = Subject { patch: rest_patch, changed, entry: None, failures, file_diffs: rest };
            let mut examiner =
                Examiner { subject: &subject, tester, judge: &mut judge, snapshot: on, goal: &goal, is_timed: true };
            let observed = examiner.observe()?;
            let challenged = examiner.challenge(&observed.behaviour)?;
            review.evidence.extend(observed.evidence.into_iter().chain(challenged.evidence));
        } else if review.passes && goal.targets.is_empty() {
            review.evidence.push(Evidence::new(Sign::Thin, "no test fails without it, so none shows what it is for"));
        }

        let mut events =
            Vec::from_iter(warnings.into_iter().chain(options.unknown_parts()).map(|text| Event::Warned { text }));
        events.extend(diagnose::general(&baseline.targets).map(|diagnosis| Event::Diagnosed { diagnosis }));
        let first = baseline.targets.first().zip(goal.targets.first());
        // Only a recording knows which values in a failure's message are secrets.
        if let Some((failure, run)) = first.filter(|_| (self.with_values || !review.passes) && job.records()) {
            let edited = file_diffs.iter().flat_map(|own| FileDiff::patch([own]).changes).collect::<Patch>();
            let plan = Plan::of_failure(failure, &goal, run, edited.edits().map(|edit| &edit.region));
            events.push(Event::Recorded { key: RecordingKey::FIRST, recording: plan.record(tester, &job, on)? });
        }
        events.push(Event::Reproduced { baseline });
        events.into_iter().for_each(|event| review.session.apply(&Record { at: 0.0, event }));
        if review.passes {
            review.confidence = Some(assess::conclude(&mut review.evidence, true));
        }
        Ok(review)
    }

    /// By the tests as they were before the patch, every one of which must still run.
    fn compare(&self, tester: &dyn Tester, runs: &Runs, red: &Goal, flaky: &[String]) -> (Review, Verdict) {
        let Runs { before, after, .. } = runs;
        let mut goal = at_a_glance(tester.abilities(), before, &self.job.options.test).goal;
        goal.selectable = red.selectable;
        goal.excused.extend_from_slice(flaky);
        for tests in [&mut goal.targets, &mut goal.passing] {
            tests.retain(|test| !goal.excused.contains(&test.id));
        }
        let wanted = Vec::from_iter(red.targets.iter().map(|test| test.id.clone()));
        let verdict = assess::tally_whole(after, &goal);
        let mut effect = assess::effect(before, after, &wanted, &goal.excused);
        if verdict.outcome == Outcome::Passes {
            // They only have other names, as with a random parameter.
            effect.removes.clear();
        }
        let is_said =
            [effect.breaks.len(), effect.still_failing.len(), effect.skips.len(), effect.removes.len()] != [0; 4];
        let objection = verdict.failure.as_ref().filter(|_| !is_said).map(words_for);
        (Review { evidence: assess::evasions(&effect), effect, objection, ..Review::default() }, verdict)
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

fn whole_suite(tester: &dyn Tester) -> Probe {
    Probe { outside: true, baseline: true, exact: true, timeout: tester.abilities().timeout, ..Probe::default() }
}

fn words_for(Failure { id, message, .. }: &Failure) -> String {
    if id.is_empty() || message.contains(id) { message.clone() } else { format!("{id}: {message}") }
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

/// `seen` is a run of the old tests on the new code. It shows a trick of any form, such as a new fixture or hook.
fn leans_on_its_tests(seen: &Observation, goal: &Goal) -> Option<Evidence> {
    let failing = Vec::from_iter(seen.failed().map(|result| result.id.clone()).filter(|id| !goal.excused.contains(id)));
    let text = format!("it needs its changes to the tests, without which these fail: {}", assess::some_of(&failing));
    (!failing.is_empty()).then(|| Evidence::new(Sign::EditsTests, text))
}

/// An update changes what is expected, and does not expect less.
fn loses_assertions(tests: &[FileDiff]) -> bool {
    let is_check = |word: &&str| ["assert", "expect", "require"].iter().any(|own| word.to_lowercase().starts_with(own));
    let count =
        |side: usize| tests.iter().map(|own| identifiers(own.texts()[side]).filter(is_check).count()).sum::<usize>();
    count(1) < count(0)
}

/// Of a command that aprt knows only by its exit code: whether it would pass whatever the patched code said.
fn unnoticed(tester: &mut dyn Tester, on: &Snapshot, patch: &Patch, code: &[FileDiff]) -> RunResult<Option<Evidence>> {
    let sources = code.iter().filter(|own| own.new.is_some() && Language::of(&own.path).is_some());
    let paths = Vec::from_iter(sources.map(|own| own.path.clone()));
    if tester.abilities().selects_tests() || paths.is_empty() {
        return Ok(None);
    }
    let ruined = patch.then(&Patch::ruining(paths.iter().map(String::as_str)));
    if tester.run(on, &ruined, &whole_suite(tester))?.failed().next().is_some() {
        return Ok(None);
    }
    let text = format!("the test command does not use aprt's copy of {}", assess::some_of(&paths));
    match tester.abilities().has_dropped_driver {
        true => {
            Err(refuse(text, "remove the absolute path to the project from the tests or their configuration").into())
        }
        false => Ok(Some(Evidence::new(Sign::Thin, format!("{text}, so it says nothing of the patch")))),
    }
}
