//! Keeps the testers busy with edits that the run speaks for, in places that the model has yet to read.

use super::{NEED_A_CACHED_PROMPT, Search};
use crate::context::Context;
use crate::record::hooks;
use crate::repair::brief::Brief;
use crate::session::Site;
use crate::weights::scouting::EVENNESS;

const MOST_SITES: usize = 8;
/// Each takes up to four test runs to prepare, so only so many more are begun at a step of the model's.
const SITES_A_STEP: usize = 2;
/// As many candidates may wait as can be tested in this many seconds, within these bounds.
const SECONDS: f64 = 4.0;
const WAITING: (usize, usize) = (10, 24);

impl Search {
    /// Each site comes with its weight.
    pub(super) fn scout(&mut self, cx: &Context, sites: &[(Site, f32)]) {
        let mut sites = Vec::from_iter(sites.iter().map(|&(site, weight)| (site, weight.powf(EVENNESS))));
        sites.sort_by(|a, b| b.1.total_cmp(&a.1));
        let session = cx.engine.session();
        let waiting = session.pending().count();
        let left = cx.engine.room().0;
        // The engine has no more room than the budget leaves, of which the model keeps most.
        let most = cx.tests_in(SECONDS).unwrap_or(0).clamp(WAITING.0, WAITING.1).min(left / 8);
        let room = most.saturating_sub(waiting);
        let mut to_begin = if self.steps == 0 { 1 } else { SITES_A_STEP.min(room) };
        let brief = |&(site, weight): &(Site, f32)| {
            let is_begun = NEED_A_CACHED_PROMPT.iter().any(|&way| self.generators.contains_key(&(site, way)));
            to_begin = to_begin.checked_sub(usize::from(!is_begun))?;
            Some((
                Brief::new(&session, site).filter(|_| hooks(&session.suspects[site.suspect].code).is_some())?,
                weight,
            ))
        };
        let briefs = Vec::from_iter(sites.iter().take(MOST_SITES).filter_map(brief));
        drop(session);
        briefs.iter().for_each(|(brief, _)| self.prepare(cx, brief));
        for _ in 0..room {
            let generators =
                briefs.iter().flat_map(|(brief, weight)| NEED_A_CACHED_PROMPT.map(|way| (brief, weight, way)));
            let offers = generators.filter_map(|(brief, weight, way)| {
                Some((
                    weight * self.generators.get_mut(&(brief.site, way))?.generator.best_offer(cx, brief)?,
                    brief,
                    way,
                ))
            });
            let Some((_, brief, way)) = offers.max_by(|a, b| a.0.total_cmp(&b.0)) else { return };
            self.generators.entry((brief.site, way)).and_modify(|running| running.generator.offer(cx, brief));
        }
    }
}
