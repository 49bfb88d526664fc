//! From pseudocode to ranked questions, and their relevance to the failure.

use crate::config::Part;
use crate::context::Context;
use crate::prompts::Variables;
use crate::seed;
use crate::session::{Question, SuspectId};
use crate::world::{Branch, ModelError, Reply};

/// Each question is opened with other words. A small model then writes five different ones, in
/// one batch, where a list would repeat itself or lose its format.
/// All of them ask what is meant to happen, since the recording shows what does.
const OPENERS: [&str; 5] =
    ["Should the function", "What should happen when", "Should the result", "Is it intended that", "Should we"];
const ANSWER_TOKENS: usize = 56;
const TOKENS: usize = 32;
const PSEUDOCODE_TOKENS: usize = 80;
/// A small model calls almost anything relevant, so only its best few count.
const MOST_RELEVANT: usize = 2;

/// Whole steps only.
pub fn pseudocode(cx: &mut Context, variables: &Variables) -> Reply<String> {
    cx.working(format!("writing pseudocode for {}", variables.function));
    let until = |text: &str| text.contains("\n\n") || text.contains("```");
    let prompt = cx.prompts.render("pseudocode", variables, "")?;
    let reply = cx.write(&prompt, &[Branch::greedy("1.".into(), &until, PSEUDOCODE_TOKENS)])?.concat();
    let end = ["\n\n", "```"].iter().filter_map(|end| reply.find(end)).min().or(reply.rfind('\n'));
    Ok(reply[..end.unwrap_or(reply.len())].trim().into())
}

/// The questions that `variables.template` gives, most relevant first. Without a seed they are
/// the likeliest ones.
pub fn ask(cx: &mut Context, suspect: SuspectId, variables: &Variables, seed: Option<u64>) -> Reply<Vec<Question>> {
    cx.working(format!("asking about {}", variables.function));
    let until = |text: &str| text.contains(['?', '\n']);
    let branch = |(index, opener): (u64, &str)| Branch {
        seed: seed.map(|seed| seed::derive(seed, index)),
        ..Branch::greedy(opener.into(), &until, TOKENS)
    };
    let prompt = cx.prompts.render("ask", variables, "")?;
    let replies = cx.write(&prompt, &(0..).zip(OPENERS).map(branch).collect::<Vec<_>>())?;

    let filters = cx.has(Part::Relevance);
    let mut weighed = Vec::new();
    for text in replies.iter().filter_map(|reply| tidy(reply)) {
        if weighed.iter().any(|(_, known)| *known == text) {
            continue;
        }
        let prompt = cx.prompts.render("relevance", &Variables { question: text.clone(), ..variables.clone() }, "")?;
        let yes = match filters.then(|| cx.choose(&prompt, &["Yes", "No"])) {
            None | Some(Err(ModelError::CannotScore)) => 0.5,
            Some(shares) => shares?[0],
        };
        weighed.push((yes, text));
    }
    weighed.sort_by(|a, b| b.0.total_cmp(&a.0));
    let question = |(rank, (yes, text)): (usize, (f32, String))| Question {
        text,
        relevant: !filters || yes >= 0.5 && rank < MOST_RELEVANT,
        suspect: Some(suspect),
        by_user: false,
        template: Some(variables.template.clone()),
        seen: None,
    };
    Ok(weighed.into_iter().enumerate().map(question).collect())
}

/// Each of `variables.questions` with the model's answer. A rewrite has no room to think, and ignores a bare question.
pub fn answered(cx: &mut Context, variables: &Variables) -> Reply<Vec<String>> {
    if variables.questions.is_empty() {
        return Ok(Vec::new());
    }
    let prompt = cx.prompts.render("answer", variables, "")?;
    let until = |text: &str| text.trim_start().contains('\n');
    let branch = |question| Branch::greedy(format!("Question: {question}\nAnswer:"), &until, ANSWER_TOKENS);
    let replies = cx.write(&prompt, &Vec::from_iter(variables.questions.iter().map(branch)))?;
    let with_answer = |(question, reply): (&String, String)| {
        let answer = reply.split_once("\nAnswer:").and_then(|(_, rest)| rest.trim_start().lines().next()).unwrap_or("");
        // Whole sentences only.
        let end = format!("{answer} ").rfind(". ").map_or(0, |stop| stop + 1);
        format!("{question} {}", &answer[..end]).trim_end().into()
    };
    Ok(variables.questions.iter().zip(replies).map(with_answer).collect())
}

/// One line that ends in a question mark, whatever the model made of it.
fn tidy(reply: &str) -> Option<String> {
    let text = reply.split(['?', '\n']).next()?.trim_end_matches([' ', '.', ',', ':']);
    (text.split_whitespace().count() > 3).then(|| format!("{text}?"))
}
