//! AgentFL's last stage: each method is reviewed alone, and one is picked.

use super::navigate::{listed, name_one};
use super::test_group::executed;
use super::test_group::{TestGroup, reweigh};
use crate::context::Context;
use crate::prompts::Variables;
use crate::session::{Reason, SuspectId};
use crate::weights::agentfl;
use crate::world::Reply;

/// Bytes of a function under review.
const CODE: usize = 700;

pub struct Review {
    suspect: SuspectId,
    name: String,
    /// P(Yes) against P(No).
    faulty: f32,
    why: String,
}

/// Task 6.
pub fn review(cx: &mut Context, group: &TestGroup, suspect: SuspectId) -> Reply<Review> {
    let session = cx.engine.session();
    let name = session.suspects[suspect].code.label().to_owned();
    let variables = Variables {
        function: name.clone(),
        code: executed(&session.suspects[suspect], CODE),
        ..group.variables(&session)
    };
    drop(session);
    cx.working(format!("reviewing {name}"));
    let prompt = cx.prompts.render("review", &variables, "")?;
    let faulty = cx.choose(&prompt, &["Yes", "No"])?[0];
    // Made to quote the code, a small model speaks of this function. Left free, it repeats the causes.
    let verdict = if faulty >= 0.5 { "Yes, because the line `" } else { "No, because it" };
    let reply = cx.sentences(&prompt, &[verdict], 22)?.concat();
    let why = reply.split_once("because ").map_or(&*reply, |(_, why)| why).trim_end_matches('.').to_owned();
    cx.engine.rescore(suspect, 1.0, Some(Reason::Reviewed { faulty: faulty >= 0.5, why: why.clone() }));
    Ok(Review { suspect, name, faulty, why })
}

/// Task 7, across all runs.
pub fn pick(cx: &mut Context, first: &TestGroup, reviews: &[Review]) -> Reply<()> {
    if reviews.len() < 2 {
        return Ok(());
    }
    cx.working("picking a suspect".into());
    let functions = listed(reviews.iter().map(|review| (&*review.name, &*review.why)));
    let variables = Variables { functions: functions.clone(), ..first.variables(&cx.engine.session()) };
    let share = name_one(cx, "pick", &variables, &functions)?;
    let review = |id| reviews.iter().find(|review| review.suspect == id);
    reweigh(cx.engine, agentfl::REVIEW, |id| Some(review(id)?.faulty));
    reweigh(cx.engine, agentfl::PICK, |id| share(&review(id)?.name));
    Ok(())
}
