//! The model reranks the short list from names and docs, as in AgentFL. It removes no suspect.

use crate::code::{Function, cut_middle};
use crate::prompts::{Prompts, Summary, Variables};
use crate::session::{Board, Event, Exchange};
use crate::world::{Model, Reply};

const OPENING: &str = "The bug is in";
const SHORT_LIST: usize = 8;
/// The most that the model's choice adds, as a share of the best score.
const WEIGHT: f32 = 0.25;

pub fn choose(model: &mut dyn Model, board: &Board, prompts: &Prompts) -> Reply<()> {
    let session = board.session().clone();
    let ids: Vec<usize> = session.ranked_suspects().into_iter().take(SHORT_LIST).collect();
    let (Some(failure), [best, _, ..]) = (session.targets().first(), &ids[..]) else { return Ok(()) };
    if session.exchanges.iter().any(|exchange| exchange.prompt.opening == OPENING) {
        return Ok(());
    }
    let mut functions: Vec<Summary> = ids.iter().map(|&id| summary(&session.suspects[id].function)).collect();
    // A model favours the first of a list, and the evidence is counted already.
    functions.sort_by(|a, b| a.name.cmp(&b.name));
    let prompt =
        prompts.render("choose", &Variables { functions, ..Variables::of(failure, &session.hints) }, OPENING)?;
    board.emit(Event::Working { on: "choosing among the suspects".into() });
    board.emit(Event::Prompted {
        exchange: Exchange { prompt: prompt.clone(), questions: Vec::new(), replies: Vec::new() },
    });

    let answers: Vec<String> = ids.iter().map(|&id| format!(" `{}`", session.suspects[id].function.name)).collect();
    let weights = model.weigh(&prompt, &answers.iter().map(String::as_str).collect::<Vec<_>>())?;
    let most = weights.iter().copied().fold(f32::MIN, f32::max);
    let total: f32 = weights.iter().map(|weight| (weight - most).exp()).sum();
    for (&id, weight) in ids.iter().zip(weights) {
        let (suspect, p) = (&session.suspects[id], (weight - most).exp() / total);
        let reason =
            if weight == most { format!("{}; the model's choice", suspect.reason) } else { suspect.reason.clone() };
        board.emit(Event::Rescored {
            suspect: id,
            score: (suspect.score + WEIGHT * p * session.suspects[*best].score).min(1.0),
            reason,
        });
    }
    Ok(())
}

/// With the first line of its docstring.
fn summary(function: &Function) -> Summary {
    let syntax = function.language().map(|language| language.syntax(&function.text));
    let doc = syntax.and_then(|syntax| syntax.prose.into_iter().find(|prose| prose.start < syntax.body));
    let lines = doc.iter().flat_map(|doc| function.text[doc.clone()].lines());
    let first = lines.map(|line| line.trim_matches(|c: char| !c.is_alphanumeric())).find(|line| line.len() > 1);
    Summary { name: function.name.clone(), summary: cut_middle(first.unwrap_or_default(), 100) }
}
