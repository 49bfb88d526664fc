//! What a patch must achieve.

use std::sync::Arc;

use super::observation::Lines;
use crate::code::Region;
use crate::session::Outside;

const NEAREST_TESTS: usize = 6;
const QUICK_SECONDS: f64 = 1.0;
/// A quick target takes at most so many seconds, and so many times what the quickest does.
const NEARLY_QUICKEST: (f64, f64) = (0.1, 2.0);

/// One test on the code as it stands.
#[derive(Clone, Debug, Default)]
pub struct TestRun {
    pub id: String,
    /// None if it hung, or never started.
    pub seconds: Option<f64>,
    pub hung: bool,
    /// The seconds that it took in the suite, which are endless if it hung.
    pub cost: f64,
    /// Empty without coverage.
    pub lines: Arc<Lines>,
    /// The line of its own file at which it failed.
    pub reached: Option<u32>,
    /// As in `TestResult`.
    pub cases: usize,
    pub disabled: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Goal {
    /// These must come to pass.
    pub targets: Vec<TestRun>,
    /// These must still pass.
    pub passing: Vec<TestRun>,
    /// These fail or flake already, and are not to be repaired.
    pub excused: Vec<String>,
    /// How long the whole command may take, if it got far enough to tell.
    pub seconds: Option<f64>,
    /// The targets fail in the same way when they are run by themselves.
    pub selectable: bool,
    /// How many runs have seen them fail.
    pub failing_runs: usize,
    /// What they execute only when no test has run before them, as for a cache or a shared fixture.
    pub earlier: Lines,
    /// If a target passes by itself: all the tests, with it last and those before it nearest.
    pub leading_up: Vec<String>,
    /// The targets that end differently when they are isolated, if there are any.
    pub outside: Option<Outside>,
}

impl Goal {
    pub fn knows(&self, id: &str) -> bool {
        self.targets.iter().chain(&self.passing).any(|test| test.id == id) || self.excused.iter().any(|own| own == id)
    }

    /// The same, but that nothing is asked of these tests, which passed.
    pub fn excusing(&self, tests: &[String]) -> Goal {
        let mut goal = self.clone();
        goal.passing.retain(|test| !tests.contains(&test.id));
        goal.excused.extend_from_slice(tests);
        goal
    }

    /// Most patches fail these too, and so need not wait for the others, such as a doctest that has to be compiled.
    pub fn quick_targets(&self) -> Vec<&TestRun> {
        let least = self.targets.iter().map(|test| test.cost).fold(f64::INFINITY, f64::min);
        self.targets.iter().filter(|test| test.cost <= NEARLY_QUICKEST.0 + NEARLY_QUICKEST.1 * least).collect()
    }

    /// Quick tests that pass and run some code, those first that run most of what the failure runs there.
    pub fn nearest_passing(&self, code: &Region) -> Vec<&TestRun> {
        let span = code.lines();
        let within = |run: &TestRun| {
            run.lines
                .get(&code.file)
                .into_iter()
                .flatten()
                .copied()
                .filter(|line| span.contains(line))
                .collect::<Vec<_>>()
        };
        let failing = self.targets.iter().map(within).find(|lines| !lines.is_empty()).unwrap_or_default();
        let mut runs: Vec<&TestRun> = self.passing.iter().filter(|run| !within(run).is_empty()).collect();
        runs.retain(|run| run.seconds.is_some_and(|seconds| seconds <= QUICK_SECONDS));
        runs.sort_by_cached_key(|run| {
            std::cmp::Reverse(within(run).iter().filter(|line| failing.contains(line)).count())
        });
        runs.truncate(NEAREST_TESTS);
        runs
    }
}
