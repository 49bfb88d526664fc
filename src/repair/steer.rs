//! What the user asks of the model directly.

use std::ops::Range;

use super::brief::Brief;
use super::forking::fork::Fork;
use super::forking::splice::Splice;
use super::rewriting::rewrite::Rewrite;
use super::vet::{Unfit, propose};
use crate::code::{differing, line_around};
use crate::context::Context;
use crate::prompts::Variables;
use crate::session::token::{slice, text_of, with_offsets, words};
use crate::session::{Board, CandidateId, Event, Origin, Proposal, Site, SuspectId, Token};
use crate::world::{Branch, Reply};
use crate::{question, seed};

/// Puts `text` in place of the token at `old`, and lets the model go on: first to the end of the
/// line, with the rest kept, and then to the end of the function.
pub fn branch_at(cx: &mut Context, site: Site, old: Range<usize>, text: &str) -> Reply<()> {
    let session = cx.board.session();
    let Some(brief) = Brief::new(&session, site).filter(|brief| brief.text.get(old.clone()).is_some()) else {
        return Ok(());
    };
    let tokens = session.tokens(site);
    // The prompt that gave the probabilities on screen has this very prefix cached.
    let own = session.author(site).and_then(|own| session.exchanges.get(own.proposal.exchange?));
    let own = own.filter(|exchange| {
        let mut guidance = session.hints.iter().chain(&brief.variables.questions);
        exchange.questions == brief.questions && guidance.all(|text| exchange.prompt.user.contains(text))
    });
    let prompt = own.map_or_else(|| brief.blind_prompt(cx.prompts), |exchange| Ok(exchange.prompt.clone()))?;
    drop(session);

    let top =
        with_offsets(&tokens).find(|(at, _)| *at == old.start).map(|(_, token)| token.top.clone()).unwrap_or_default();
    let p = top.iter().find(|choice| choice.text == text).map_or(1.0, |choice| choice.p);
    let fork = Fork { old: old.clone(), new: vec![Token { text: text.into(), p, top }], promise: p };
    let (board, exchange) = (cx.board, cx.record(&prompt, &brief.questions));
    let from =
        if brief.window.contains(&old.start) { brief.window.start } else { line_around(&brief.text, old.start).start };
    let until = |grown: &str| fork.is_complete(&brief.text, grown, brief.language);
    let mut splices = Vec::new();
    cx.working(format!("your branch in {}", brief.variables.function));
    cx.model.extend(
        &prompt,
        &[Branch::greedy([&brief.text[from..old.start], text].concat(), &until, 64)],
        &mut |growth| {
            board.emit(Event::Growing { site, at: old.start, tokens: [&fork.new, growth.tokens].concat() });
            if growth.done {
                board.emit(Event::Replied { exchange, text: [text, &text_of(growth.tokens)].concat() });
                splices = fork.splices(&brief.text, growth.tokens, brief.language);
            }
        },
    )?;
    let proposal = |(range, tokens, share): Splice| Proposal {
        site,
        range,
        tokens,
        origin: Origin::User,
        prior: p * share,
        exchange: Some(exchange),
    };
    let parses = |proposal: &Proposal| proposal.apply(&brief.text).is_some_and(|text| brief.parses(&text));
    let proposals = splices.into_iter().chain(fork.swap()).map(proposal).filter(parses);
    let results: Vec<_> = proposals.map(|proposal| propose(board, proposal)).collect();
    let mut pointed = results.iter().any(|result| point_at(board, result, true));

    if brief.is_whole() {
        let start = [slice(&tokens, 0..old.start), fork.new.clone()].concat();
        let written = Rewrite::resume(&brief, prompt, exchange).complete(cx, &[(start, None)])?;
        pointed =
            pointed || written.iter().filter_map(|written| written.candidate).any(|id| point_at(board, &Ok(id), true));
    }
    if !pointed {
        board.emit(Event::Noted { text: "that branch led to nothing new that parses".into() });
    }
    Ok(())
}

/// Shows the user what became of their proposal. Returns whether there is a candidate to show.
fn point_at(board: &Board, result: &Result<CandidateId, Unfit>, quietly: bool) -> bool {
    let note = match *result {
        Err(Unfit::Duplicate(id)) if board.session().candidate(id).is_some_and(|twin| twin.rejected) => {
            format!("that is #{id}, which you rejected")
        }
        Ok(candidate) | Err(Unfit::Duplicate(candidate)) => {
            board.emit(Event::Pointed { candidate });
            return true;
        }
        Err(_) => "that changes no code".into(),
    };
    if !quietly {
        board.emit(Event::Noted { text: note });
    }
    false
}

/// The user's own text for the function at `site`.
pub fn submit_edit(board: &Board, site: Site, text: &str) {
    let (old, new) = (board.session().text(site).to_owned(), format!("{}\n", text.trim_end()));
    // Only what differs is replaced, so the rest keeps its colours.
    let (range, written) = differing(&old, &new);
    let proposal =
        Proposal { site, range, tokens: words(&new[written]), origin: Origin::User, prior: 1.0, exchange: None };
    point_at(board, &propose(board, proposal), false);
}

/// Adds questions about a suspect. The first set is the likeliest; later ones are sampled, each
/// with the next template.
pub fn ask_again(cx: &mut Context, suspect: SuspectId) -> Reply<()> {
    let Some(brief) = Brief::new(&cx.board.session(), Site { suspect, parent: None }) else { return Ok(()) };
    let mut known = cx.board.session().questions.clone();
    known.retain(|question| question.suspect == Some(suspect));
    let templates = question::first_templates(cx)?;
    let template = templates[known.len().div_ceil(5) % templates.len()].clone();
    let seed = (!known.is_empty()).then(|| seed::derive(cx.seed, known.len() as u64));
    for question in question::ask(cx, suspect, &Variables { template, ..brief.variables }, seed)? {
        if known.iter().all(|old| old.text != question.text) {
            cx.board.emit(Event::Questioned { index: None, question });
        }
    }
    Ok(())
}
