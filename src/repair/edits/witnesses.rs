//! The tests whose runs say which edits of a function are worth a test.

use crate::context::Awaited;
use std::task::{Poll, ready};

use crate::code::Region;
use crate::context::Context;
use crate::record::hooks;
use crate::record::hooks::{Hooked, Hooks};
use crate::repair::brief::Brief;
use crate::world::TestRun;

const MOST_FAILING: usize = 3;
const QUICK_SECONDS: f64 = 2.0;

struct Witnesses {
    function: Region,
    failing: Vec<TestRun>,
    passing: Vec<TestRun>,
}

impl Witnesses {
    /// None for code that is no function, and in a run that is to be repeatable, since the runtimes go by the clock.
    fn of(cx: &Context, brief: &Brief) -> Option<Self> {
        let is_function = brief.syntax.name.is_some();
        let goal = cx.engine.goal().filter(|goal| is_function && goal.selectable && !cx.repeatable)?;
        let session = cx.engine.session();
        let suspect = &session.suspects[brief.site.suspect];
        let fixed = brief.site.parent.map_or(&[][..], |parent| session.candidates[parent].fixed());
        let runs_it = suspect.targets.iter().filter_map(|&index| goal.targets.get(index));
        let is_open = |test: &&TestRun| !fixed.contains(&test.id) && test.seconds.is_some_and(|it| it < QUICK_SECONDS);
        let failing: Vec<TestRun> = runs_it.filter(is_open).take(MOST_FAILING).cloned().collect();
        let passing = goal.nearest_passing(&suspect.code).into_iter().cloned().collect();
        (!failing.is_empty()).then(|| Witnesses { function: session.region(brief.site).0, failing, passing })
    }
}

/// Two runs with a watched function: of the failing tests, and of the passing ones if there are any.
pub struct Watch(Awaited);

impl Watch {
    pub fn start(cx: &Context, brief: &Brief, hook: impl Fn(&dyn Hooks, &Region) -> Option<Hooked>) -> Option<Self> {
        let Witnesses { function, failing, passing } = Witnesses::of(cx, brief)?;
        let hooked = hook(hooks(&function)?, &function)?;
        let start = |tests: &[TestRun]| {
            let probe = (!tests.is_empty()).then(|| hooked.probe(&Vec::from_iter(tests)))?;
            cx.try_out(brief.site, hooked.text.clone(), probe)
        };
        let first = start(&failing)?;
        Some(Watch(Awaited::new([first].into_iter().chain(start(&passing)))))
    }

    /// What each run has logged. A run that went wrong has logged nothing.
    pub fn poll(&mut self, cx: &Context) -> Poll<[Vec<Vec<u8>>; 2]> {
        let mut logs = ready!(self.0.poll(cx.engine)).into_iter().map(|seen| seen.recorded);
        Poll::Ready([(); 2].map(|()| logs.next().unwrap_or_default()))
    }
}
