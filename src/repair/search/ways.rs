//! The ways of making patches: which a method has, what each promises, and its generator.

use crate::config::{Method, Part};
use crate::context::Context;
use crate::repair::edits::conditions::Conditions;
use crate::repair::edits::mutations::Mutations;
use crate::repair::edits::revert::Revert;
use crate::repair::forking::branch::Branching;
use crate::repair::generator::Generator;
use crate::repair::rewriting::baselines::Baseline;
use crate::repair::rewriting::dqure::Dqure;
use crate::repair::rewriting::tokenrepair::TokenRepair;
use crate::repair::rewriting::write::Write;
use crate::session::{Session, Site, Way};
use crate::weights::ways::{self, Priority};

pub fn of(method: Method, cx: &Context) -> Vec<Way> {
    match method {
        Method::Auto => {
            let optional = [
                (Way::Mutations, Part::Mutations),
                (Way::Conditions, Part::Conditions),
                (Way::Reread, Part::Rereading),
            ];
            let wanted = optional.into_iter().filter_map(|(way, part)| cx.has(part).then_some(way));
            [Way::Revert, Way::Write, Way::Branch, Way::TokenRepair, Way::Dqure].into_iter().chain(wanted).collect()
        }
        Method::Loop => Vec::new(),
        Method::Branch => vec![Way::Branch],
        Method::Tokenrepair => vec![Way::TokenRepair],
        Method::Dqure => vec![Way::Dqure],
        Method::Sample => vec![Way::Sample],
        Method::Chat => vec![Way::Chat],
    }
}

/// What a way's next step at a site promises for its cost, after `steps` of them.
pub fn priority(way: Way, session: &Session, site: Site, steps: i32) -> f32 {
    let size = session.text(site).len() as f32;
    let lines = session.suspects[site.suspect].extent() as f32;
    let fit = session.fit();
    let rewriting = fit.writing * (fit.writing * ways::SHORT_BYTES / size).min(1.0);
    let (Priority { first, steepness }, share) = match way {
        Way::Revert => return ways::FREE,
        Way::Write => (ways::WRITE, 1.0),
        Way::Dqure if session.is_guided() => (ways::ANSWERED, 1.0),
        Way::Branch => (ways::BRANCH, 1.0),
        Way::Mutations => (ways::MUTATIONS, 1.0),
        Way::Conditions => (ways::CONDITIONS, 1.0),
        Way::Reread => (ways::REREAD, fit.reading),
        Way::TokenRepair => (ways::TOKENREPAIR, rewriting),
        Way::Dqure | Way::Sample | Way::Chat => (ways::REWRITE, rewriting),
        _ => return 0.0,
    };
    let reading = if steps == 0 { (fit.reading * ways::LONG_BYTES / size).min(1.0).sqrt() } else { 1.0 };
    reading * (first * share) / (1.0 + steps as f32 * (ways::FEW_LINES / lines).max(1.0)).powf(steepness)
}

/// None for the user, the diagnosis and the repair loop, which the search cannot step.
pub fn generator(way: Way, method: Method) -> Option<Box<dyn Generator>> {
    Some(match way {
        Way::Branch | Way::Reread => Box::new(Branching::new(way)),
        Way::Revert => Box::new(Revert),
        Way::Conditions => Box::<Conditions>::default(),
        Way::Mutations => Box::new(Mutations::new(way, Vec::new())),
        Way::TokenRepair => Box::<TokenRepair>::default(),
        Way::Dqure => Box::new(Dqure::new(method == Method::Auto)),
        Way::Sample | Way::Chat => Box::new(Baseline::new(way)),
        Way::Write => Box::<Write>::default(),
        _ => return None,
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::Pace;
    use crate::session::fixture::{session, site};

    #[test]
    fn a_slow_model_forks_and_a_fast_one_also_rewrites() {
        let beside_forks = |way, reading, writing| {
            let mut session = session();
            session.model.as_mut().unwrap().pace = Some(Pace { reading, writing });
            priority(way, &session, site(None), 1) / priority(Way::Branch, &session, site(None), 1)
        };
        for way in [Way::Reread, Way::TokenRepair] {
            let [slow, usual, fast] =
                [(20.0, 4.0), (90.0, 15.0), (3000.0, 100.0)].map(|(r, w)| beside_forks(way, r, w));
            assert!(slow < usual && usual < fast, "{way:?}: {slow} {usual} {fast}");
        }
    }
}
