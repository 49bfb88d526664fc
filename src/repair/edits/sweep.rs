//! Keeps the testers busy with mutations that the model has not seen, where testing one costs less than weighing it.

use std::collections::HashMap;

use super::mutations::find;
use crate::code::Mutation;
use crate::context::Context;
use crate::repair::brief::Brief;
use crate::session::token::words;
use crate::session::{Origin, Proposal, Site, Way};
use crate::weights::priors;
use crate::weights::sweep::{COVERED, EVENNESS, FLOOR, USUAL_WEIGHT};

#[derive(Default)]
pub struct Sweep {
    /// Those of each site that are still to be proposed, best last.
    left: HashMap<Site, Vec<Mutation>>,
    /// A factor for each site's mutations: the more it has, the less likely each is.
    thinning: HashMap<Site, f32>,
}

impl Sweep {
    /// Proposes the best of all sites, as many as there is room for. Each site comes with its weight.
    pub fn step(&mut self, cx: &Context, sites: &[(Site, f32)]) {
        let (mut room, suspects) = cx.engine.room();
        self.left.retain(|site, _| suspects.contains(&site.suspect));
        let sites = Vec::from_iter(sites.iter().filter(|(site, _)| suspects.contains(&site.suspect)));
        while room > 0 {
            // No mutation weighs more than 1, so a site's are found only once they might be the best.
            let best_of = |site: &Site| {
                self.left.get(site).map_or(Some(1.0), |left| Some(left.last()?.weight * self.thinning[site]))
            };
            let worths =
                sites.iter().filter_map(|(site, weight)| Some((*site, weight.powf(EVENNESS) * best_of(site)?)));
            let Some((site, _)) = worths.max_by(|a, b| a.1.total_cmp(&b.1)) else { return };
            let Some(left) = self.left.get_mut(&site) else {
                let brief = Brief::new(&cx.engine.session(), site);
                let mutations = brief.map(|brief| find(cx, &brief)).unwrap_or_default();
                let all: f32 = mutations.iter().map(|mutation| mutation.weight).sum();
                self.thinning.insert(site, (USUAL_WEIGHT / all).sqrt().min(1.0));
                self.left
                    .insert(site, mutations.into_iter().filter(|mutation| mutation.weight > FLOOR).rev().collect());
                continue;
            };
            let Some(Mutation { range, text, weight }) = left.pop() else { return };
            let tokens = words(&text);
            let origin = Origin::new(Way::Mutations, None);
            let prior = (priors::EDIT * weight * self.thinning[&site]).min(1.0);
            let proposal = Proposal { site, range, tokens, origin, prior };
            room -= usize::from(cx.engine.propose(proposal).is_ok());
        }
    }

    /// Whether the model's opinion of a site's mutations would come too late to be of use.
    pub fn covers(&self, site: Site) -> bool {
        self.left.get(&site).is_some_and(|left| left.last().is_none_or(|best| best.weight < COVERED))
    }
}
