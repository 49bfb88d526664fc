//! AgentFL's last stage: each method is reviewed alone, and one is picked.

use super::agent::{Run, reweigh};
use super::navigate::{listed, name_one};
use crate::code::{cut_middle, indent_of};
use crate::context::Context;
use crate::prompts::Variables;
use crate::session::{Reason, Suspect, SuspectId};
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

/// The signature and the lines that the failing tests run, without prose. Where there is not room
/// for all of them, the hottest.
pub fn executed(suspect: &Suspect, room: usize) -> String {
    let text = &suspect.code.text;
    let prose = suspect.code.language().map(|language| language.syntax(text).prose).unwrap_or_default();
    let (mut lines, mut at) = (Vec::new(), 0);
    for (index, line) in text.split_inclusive('\n').enumerate() {
        let is_code = !line.trim().is_empty() && !prose.iter().any(|prose| prose.contains(&(at + indent_of(line))));
        let heat = if index == 0 { 2.0 } else { suspect.heat.get(index).copied().unwrap_or(1.0) };
        let line_text = cut_middle(line[indent_of(line).min(indent_of(text))..].trim_end(), 160);
        lines.extend((is_code && heat > 0.0).then_some((index, heat, line_text)));
        at += line.len();
    }
    lines.sort_by(|a, b| b.1.total_cmp(&a.1));
    let mut size = 0;
    lines.retain(|(.., line)| {
        // Indentation is one token, however deep.
        size += line.trim_start().len() + 4;
        size <= room
    });
    lines.sort_by_key(|&(index, ..)| index);
    lines.into_iter().map(|(.., line)| line).collect::<Vec<_>>().join("\n")
}

/// Task 6.
pub fn review(cx: &mut Context, run: &Run, suspect: SuspectId) -> Reply<Review> {
    let session = cx.desk.session();
    let name = session.suspects[suspect].code.label().to_owned();
    let variables = Variables {
        function: name.clone(),
        code: executed(&session.suspects[suspect], CODE),
        ..run.variables(&session)
    };
    drop(session);
    cx.working(format!("reviewing {name}"));
    let prompt = cx.prompts.render("review", &variables, "")?;
    let faulty = cx.choose(&prompt, &["Yes", "No"])?[0];
    // Made to quote the code, a small model speaks of this function. Left free, it repeats the causes.
    let verdict = if faulty >= 0.5 { "Yes, because the line `" } else { "No, because it" };
    let reply = cx.sentences(&prompt, &[verdict], 22)?.concat();
    let why = reply.split_once("because ").map_or(&*reply, |(_, why)| why).trim_end_matches('.').to_owned();
    cx.desk.rescore(suspect, 1.0, Some(Reason::Reviewed { faulty: faulty >= 0.5, why: why.clone() }));
    Ok(Review { suspect, name, faulty, why })
}

/// Task 7, across all runs.
pub fn pick(cx: &mut Context, first: &Run, reviews: &[Review]) -> Reply<()> {
    if reviews.len() < 2 {
        return Ok(());
    }
    cx.working("picking a suspect".into());
    let functions = listed(reviews.iter().map(|review| (&*review.name, &*review.why)));
    let variables = Variables { functions: functions.clone(), ..first.variables(&cx.desk.session()) };
    let share = name_one(cx, "pick", &variables, &functions)?;
    let review = |id| reviews.iter().find(|review| review.suspect == id);
    reweigh(cx.desk, agentfl::REVIEW, |id| Some(review(id)?.faulty));
    reweigh(cx.desk, agentfl::PICK, |id| share(&review(id)?.name));
    Ok(())
}
