//! Keeps the testers busy with slips that the model has not seen, where testing one costs less than weighing it.

use std::collections::HashMap;

use super::slips::find;
use crate::code::Slip;
use crate::context::Context;
use crate::repair::brief::Brief;
use crate::session::token::words;
use crate::session::{Origin, Proposal, Site, Way};
use crate::weights::priors;
use crate::weights::sweep::{COVERED, EVENNESS, FLOOR, USUAL_WEIGHT};

#[derive(Default)]
pub struct Sweep {
    /// Those of each site that are still to be proposed, best last.
    left: HashMap<Site, Vec<Slip>>,
    /// A factor for each site's slips: the more it has, the less likely each is.
    thinning: HashMap<Site, f32>,
}

impl Sweep {
    /// Proposes the best of all sites, as many as there is room for. Each site comes with its weight.
    pub fn step(&mut self, cx: &Context, sites: &[(Site, f32)]) {
        let (mut room, suspects) = cx.desk.room();
        self.left.retain(|site, _| suspects.contains(&site.suspect));
        let sites = Vec::from_iter(sites.iter().filter(|(site, _)| suspects.contains(&site.suspect)));
        while room > 0 {
            // No slip weighs more than 1, so a site's are found only once they might be the best.
            let best_of = |site: &Site| {
                self.left.get(site).map_or(Some(1.0), |left| Some(left.last()?.weight * self.thinning[site]))
            };
            let worths =
                sites.iter().filter_map(|(site, weight)| Some((*site, weight.powf(EVENNESS) * best_of(site)?)));
            let Some((site, _)) = worths.max_by(|a, b| a.1.total_cmp(&b.1)) else { return };
            let Some(left) = self.left.get_mut(&site) else {
                let brief = Brief::new(&cx.desk.session(), site);
                let slips = brief.map(|brief| find(cx, &brief)).unwrap_or_default();
                let all: f32 = slips.iter().map(|slip| slip.weight).sum();
                self.thinning.insert(site, (USUAL_WEIGHT / all).sqrt().min(1.0));
                self.left.insert(site, slips.into_iter().filter(|slip| slip.weight > FLOOR).rev().collect());
                continue;
            };
            let Some(Slip { range, text, weight }) = left.pop() else { return };
            let (tokens, origin) = (words(&text), Origin::new(Way::Slips, None));
            let prior = (priors::EDIT * weight * self.thinning[&site]).min(1.0);
            let proposal = Proposal { site, range, tokens, origin, prior };
            room -= usize::from(cx.desk.propose(proposal).is_ok());
        }
    }

    /// Whether the model's opinion of a site's slips would come too late to be of use.
    pub fn covers(&self, site: Site) -> bool {
        self.left.get(&site).is_some_and(|left| left.last().is_none_or(|best| best.weight < COVERED))
    }
}
