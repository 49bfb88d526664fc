//! Questions about a function's logic, and their relevance to the failure, as in D-QURE.

use crate::prompts::{Prompts, Variables};
use crate::seed;
use crate::session::token::text_of;
use crate::session::{Board, Event, Exchange, Question, SuspectId};
use crate::world::{Branch, Model, ModelError, Reply};

/// Each question is opened with other words. A small model then writes five different ones, in
/// one batch, where a list would repeat itself or lose its format.
const OPENERS: [&str; 5] = ["Does", "What happens when", "Should", "Is the", "Why does"];
const TOKENS: usize = 32;
/// A small model calls almost anything relevant, so only its best few count.
const MOST_RELEVANT: usize = 2;

/// Adds questions about a suspect to the session, most relevant first. The first set for a
/// suspect is the likeliest; later ones are sampled.
pub fn ask(
    model: &mut dyn Model,
    board: &Board,
    prompts: &Prompts,
    suspect: SuspectId,
    variables: &Variables,
    seed: u64,
) -> Reply<()> {
    board.emit(Event::Working { on: format!("asking about {}", variables.function) });
    let known: Vec<String> = board
        .session()
        .questions
        .iter()
        .filter(|question| question.suspect == Some(suspect))
        .map(|question| question.text.clone())
        .collect();
    let prompt = prompts.render("ask", variables, "")?;
    let until = |text: &str| text.contains(['?', '\n']);
    let branch = |(index, opener): (usize, &&str)| {
        let seed = (!known.is_empty()).then(|| seed::derive(seed, (known.len() * OPENERS.len() + index) as u64));
        Branch { seed, ..Branch::greedy((*opener).into(), &until, TOKENS) }
    };
    let mut replies = vec![String::new(); OPENERS.len()];
    model.extend(&prompt, &OPENERS.iter().enumerate().map(branch).collect::<Vec<_>>(), &mut |growth| {
        replies[growth.branch] = format!("{}{}", OPENERS[growth.branch], text_of(growth.tokens));
    })?;
    board.emit(Event::Prompted { exchange: Exchange { prompt, questions: Vec::new(), replies: replies.clone() } });

    let mut questions: Vec<(f32, String)> = Vec::new();
    for text in replies.iter().filter_map(|reply| tidy(reply)).filter(|text| !known.contains(text)) {
        let prompt = prompts.render("relevance", &Variables { question: text.clone(), ..variables.clone() }, "")?;
        let odds = match model.weigh(&prompt, &["Yes", "No"]) {
            Err(ModelError::CannotScore) => 0.0,
            weights => weights?.into_iter().reduce(|yes, no| yes - no).unwrap_or(0.0),
        };
        let replies = vec![format!("P(Yes) against P(No): {:.2}", odds.exp())];
        board.emit(Event::Prompted { exchange: Exchange { prompt, questions: Vec::new(), replies } });
        questions.push((odds, text));
    }
    questions.sort_by(|a, b| b.0.total_cmp(&a.0));
    for (rank, (odds, text)) in questions.into_iter().enumerate() {
        let question =
            Question { text, relevant: odds >= 0.0 && rank < MOST_RELEVANT, suspect: Some(suspect), by_user: false };
        board.emit(Event::Questioned { index: None, question });
    }
    Ok(())
}

/// One line that ends in a question mark, whatever the model made of it.
fn tidy(reply: &str) -> Option<String> {
    let text = reply.split(['?', '\n']).next()?.trim_end_matches([' ', '.', ',', ':']);
    (text.split_whitespace().count() > 3).then(|| format!("{text}?"))
}
