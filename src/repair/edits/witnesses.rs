//! The tests whose runs say which edits of a Python function are worth a test.

use crate::code::Region;
use crate::context::{Context, Ticket};
use crate::record::Watched;
use crate::repair::brief::Brief;
use crate::world::TestRun;

const MOST_FAILING: usize = 3;
const QUICK_SECONDS: f64 = 2.0;

pub struct Witnesses {
    pub function: Region,
    pub failing: Vec<TestRun>,
    pub passing: Vec<TestRun>,
}

impl Witnesses {
    /// None for other code, and in a run that is to be repeatable, since the runtimes go by the clock.
    pub fn of(cx: &Context, brief: &Brief) -> Option<Self> {
        let is_function = brief.language.name == "python" && brief.syntax.name.is_some();
        let goal = cx.desk.goal().filter(|goal| is_function && goal.selectable && !cx.repeatable)?;
        let session = cx.desk.session();
        let suspect = &session.suspects[brief.site.suspect];
        let fixed = brief.site.parent.map_or(&[][..], |parent| session.candidates[parent].fixed());
        let runs_it = suspect.targets.iter().filter_map(|&index| goal.targets.get(index));
        let is_open = |test: &&TestRun| !fixed.contains(&test.id) && test.seconds.is_some_and(|it| it < QUICK_SECONDS);
        let failing: Vec<TestRun> = runs_it.filter(is_open).take(MOST_FAILING).cloned().collect();
        let passing = goal.nearest_passing(&suspect.code).into_iter().cloned().collect();
        (!failing.is_empty()).then(|| Witnesses { function: session.region(brief.site).0, failing, passing })
    }
}

pub fn start(cx: &Context, brief: &Brief, watched: Option<Watched>) -> Option<Ticket> {
    let Watched { text, probe } = watched.filter(|watched| watched.probe.only.iter().any(|only| !only.is_empty()))?;
    cx.try_out(brief.site, text, probe)
}
