//! Runs the whole suite on up to four versions of the files: without the patch, with all of it, and with only
//! its changes to the tests, or to the code. So a new test counts for the patch, and a bent one against it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;

use super::submission::Submission;
use crate::assess;
use crate::code::{FileDiff, Language, Patch, identifiers};
use crate::engine::rebased::Rebased;
use crate::error::refuse;
use crate::repo::Project;
use crate::reproduce::{at_a_glance, expect_tests, is_wanted};
use crate::session::{Evidence, Failure, Outcome, Review, Sign, Snapshot, Verdict};
use crate::world::{Abilities, FileChange, Goal, Observation, Probe, RunResult, State, TestResult, Tester, Version};

pub struct Runs {
    /// The patch, and its changes to the tests and to the code.
    pub file_diffs: Vec<FileDiff>,
    pub tests: Vec<FileDiff>,
    pub code: Vec<FileDiff>,
    /// The version that the code is to mend, which has the patch's tests if it has code too, and its run.
    pub base: Arc<Version>,
    pub red: Observation,
    pub before: Observation,
    pub after: Observation,
    /// The old tests on the new code, if the patch changes the tests.
    pub old_tests: Option<Observation>,
}

pub fn whole_suite(abilities: &Abilities) -> Probe {
    Probe { outside: true, baseline: true, exact: true, timeout: abilities.timeout, ..Probe::default() }
}

impl Runs {
    pub fn make(submission: &Submission, project: &Project, tester: &mut dyn Tester, on: &Snapshot) -> RunResult<Self> {
        let file_diffs = FileChange::file_diffs(&submission.changes);
        let (tests, code): (Vec<_>, Vec<_>) = file_diffs.iter().map(FileDiff::split).unzip();
        let [tests, code] = [tests, code].map(|all| Vec::from_iter(all.into_iter().flatten()));
        let special = submission.special_paths();
        let has_tests = !tests.is_empty() || special.iter().any(|path| Language::belongs_to_tests(path));
        let has_code = !code.is_empty() || special.iter().any(|path| !Language::belongs_to_tests(path));
        let run = |tester: &mut dyn Tester, version: &Arc<Version>, cross_check| {
            let probe = Probe { cross_check, ..whole_suite(tester.abilities()) };
            Rebased::on_version(tester, version).run(on, &Patch::default(), &probe)
        };

        let had_driver = !tester.abilities().has_dropped_driver;
        let mut after = run(tester, &submission.after, true)?;
        let before = run(tester, &submission.before, false)?;
        if had_driver && tester.abilities().has_dropped_driver {
            after = run(tester, &submission.after, false)?;
        }
        // A patch may bring the first tests, or break the command.
        expect_tests(&before, tester.abilities()).or_else(|_| expect_tests(&after, tester.abilities()))?;
        let (base, red) = match has_tests && has_code {
            true => {
                let base = submission.part(project, &tests, true)?;
                let red = run(tester, &base, false)?;
                (base, red)
            }
            false => (submission.before.clone(), before.clone()),
        };
        let old_tests = match (has_tests, has_code) {
            (true, true) if after.failed().count() <= before.failed().count() => {
                Some(run(tester, &submission.part(project, &code, false)?, false)?)
            }
            (true, false) => Some(before.clone()),
            _ => None,
        };
        Ok(Runs { file_diffs, tests, code, base, red, before, after, old_tests })
    }

    /// A misspelt `--test` would excuse every failure.
    pub fn refuse_unknown(&self, patterns: &[String]) -> Result<()> {
        let has_one = |seen: &Observation| seen.results.iter().any(|result| is_wanted(seen, patterns, &result.id));
        match patterns.is_empty() || [&self.before, &self.after].into_iter().any(has_one) {
            true => Ok(()),
            false => Err(refuse("--test matches no test", "give part of the name of a test that the patch should fix")),
        }
    }

    /// Those that fail without the patch, and count.
    pub fn red_tests(&self, goal: &Goal) -> HashSet<&String> {
        self.before.failed().map(|result| &result.id).filter(|id| !goal.excused.contains(id)).collect()
    }

    /// By the tests as they were before the patch. Each must still run, by any name, unless it would pass if it did.
    pub fn compare(
        &self,
        abilities: &Abilities,
        patterns: &[String],
        red: &Goal,
        flaky: &[String],
    ) -> (Review, Verdict) {
        let renames =
            assess::renamed(&only_in(&self.before, &self.after), &only_in(&self.after, &self.before), &self.tests);
        let new_names = HashMap::<&String, &String>::from_iter(renames.iter().map(|(old, new)| (old, new)));
        let mut goal = at_a_glance(abilities, &self.before, patterns).goal;
        let mut before = self.before.clone();
        let ids = goal.targets.iter_mut().chain(&mut goal.passing).map(|test| &mut test.id).chain(&mut goal.excused);
        for id in ids.chain(before.results.iter_mut().map(|result| &mut result.id)) {
            *id = new_names.get(id).map_or(id.clone(), |new| new.to_string());
        }
        goal.selectable = red.selectable;
        goal.excused.extend_from_slice(flaky);
        let wanted = Vec::from_iter(red.targets.iter().map(|test| test.id.clone()));
        let mut effect = assess::effect(&before, &self.after, &wanted, &goal.excused);

        let would_pass =
            HashSet::<&String>::from_iter(self.old_tests.iter().flat_map(Observation::passed).map(|result| &result.id));
        let was_green = HashSet::<&String>::from_iter(goal.passing.iter().map(|test| &test.id));
        // Cases may be numbered anew, and all be there.
        let is_whole = assess::tally_whole(&self.after, &goal).outcome == Outcome::Passes;
        let is_harmless = |id: &&String| !is_whole && would_pass.contains(id) && was_green.contains(id);
        let dropped = Vec::from_iter(effect.removes.iter().chain(&effect.skips).filter(is_harmless).cloned());
        let left_out = HashSet::<&String>::from_iter(goal.excused.iter().chain(&dropped));
        for tests in [&mut goal.targets, &mut goal.passing] {
            tests.retain(|test| !left_out.contains(&test.id));
        }
        let verdict = assess::tally_whole(&self.after, &goal);
        if verdict.outcome == Outcome::Passes {
            // The others only have other names, as with a random parameter.
            effect.removes.retain(|id| left_out.contains(id));
        }
        let mut evidence = assess::evasions(&effect, &dropped);
        let is_said = !(evidence.is_empty() && effect.breaks.is_empty() && effect.still_failing.is_empty());
        let objection = verdict.failure.as_ref().filter(|_| !is_said).map(words_for);
        let text = format!("it no longer runs {}, which would still pass", assess::some_of(&dropped));
        evidence.extend((!dropped.is_empty()).then(|| Evidence::new(Sign::Warning, text)));
        effect.renames = renames;
        (Review { evidence, effect, objection, ..Review::default() }, verdict)
    }

    /// Adds whether a pass rests on its changes to the tests. A run of the old ones shows a trick of any form,
    /// such as a new fixture or hook.
    pub fn weigh_edits(&self, review: &mut Review, goal: &Goal) {
        let Some(old_tests) = self.old_tests.as_ref().filter(|_| review.passes) else { return };
        let failing =
            Vec::from_iter(old_tests.failed().map(|result| result.id.clone()).filter(|id| !goal.excused.contains(id)));
        let red = self.red_tests(goal);
        let rests_on_them = failing.iter().any(|id| red.contains(id));
        let edits_tests = review.evidence.iter().any(|one| one.kind == Sign::EditsTests);
        if !edits_tests && !failing.is_empty() {
            let text = format!(
                "it depends on its changes to the tests; without them, these fail: {}",
                assess::some_of(&failing)
            );
            review.evidence.push(Evidence::new(Sign::EditsTests, text));
        }
        // Lines may be added to what a test expects, or to its data. Else only a new hook or fixture can make the difference.
        let is_expectation =
            |own: &FileDiff| Language::of(&own.path).is_none() || failing.iter().any(|id| id.contains(&own.path));
        let is_update = edits_tests || self.tests.is_empty() || self.tests.iter().any(is_expectation);
        review.updates_tests = is_update && !rests_on_them && (failing.is_empty() || !loses_assertions(&self.tests));
    }
}

/// The tests that have run in one, and that the other does not know.
fn only_in<'a>(seen: &'a Observation, other: &Observation) -> Vec<&'a str> {
    let known = HashSet::<&String>::from_iter(other.results.iter().map(|result| &result.id));
    let counts = |result: &&TestResult| !known.contains(&result.id) && !matches!(result.state, State::Unbuilt(_));
    seen.results.iter().filter(counts).map(|result| &*result.id).collect()
}

/// An update changes what is expected, and does not expect less.
fn loses_assertions(tests: &[FileDiff]) -> bool {
    let is_check = |word: &&str| ["assert", "expect", "require"].iter().any(|own| word.to_lowercase().starts_with(own));
    let count =
        |side: usize| tests.iter().map(|own| identifiers(own.texts()[side]).filter(is_check).count()).sum::<usize>();
    count(1) < count(0)
}

pub fn words_for(Failure { id, message, .. }: &Failure) -> String {
    if id.is_empty() || message.contains(id) { message.clone() } else { format!("{id}: {message}") }
}
