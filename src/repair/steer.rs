//! What the user asks of the model directly.

use std::ops::Range;

use super::brief::Brief;
use super::forking::fork::Fork;
use super::forking::splice::Splice;
use super::rewriting::rewrite::Rewrite;
use crate::assess::Unfit;
use crate::code::{differing, line_around};
use crate::context::{Context, EngineHandle};
use crate::prompts::Variables;
use crate::session::token::{slice, text_of, with_offsets, words};
use crate::session::{CandidateId, Event, Origin, Proposal, Session, Site, SuspectId, Token, Way};
use crate::world::{Branch, ModelError, Reply};
use crate::{question, seed};

/// Puts `text` in place of the token at `old`, and lets the model go on: first to the end of the
/// line, with the rest kept, and then to the end of the function.
pub fn branch_at(cx: &mut Context, site: Site, old: Range<usize>, text: &str) -> Reply<()> {
    let session = cx.engine.session();
    let Some(brief) = Brief::new(&session, site).filter(|brief| brief.text.get(old.clone()).is_some()) else {
        return Ok(());
    };
    let tokens = session.tokens(site);
    // The prompt that gave the probabilities on screen has this very prefix cached.
    let own = session.author(site).and_then(|own| session.exchanges.get(own.origin.exchange?));
    let own = own.filter(|exchange| {
        let mut guidance = session.hints.iter().chain(&brief.variables.questions);
        // A prompt of the repair loop asks for an edit, and not for the function.
        !exchange.prompt.opening.is_empty()
            && exchange.questions == brief.questions
            && guidance.all(|text| exchange.prompt.user.contains(text))
    });
    let prompt = own.map_or_else(|| brief.blind_prompt(cx.prompts), |exchange| Ok(exchange.prompt.clone()))?;
    drop(session);

    let top =
        with_offsets(&tokens).find(|(at, _)| *at == old.start).map(|(_, token)| token.top.clone()).unwrap_or_default();
    let p = top.iter().find(|choice| choice.text == text).map_or(1.0, |choice| choice.p);
    let fork = Fork { old: old.clone(), new: vec![Token { text: text.into(), p, top }], promise: p };
    let engine = cx.engine;
    let exchange = cx.record(&prompt, &brief.questions);
    let proposal = |(range, tokens, share): Splice| Proposal {
        site,
        range,
        tokens,
        origin: Origin::new(Way::User, Some(exchange)),
        prior: p * share,
    };
    let parses = |proposal: &Proposal| proposal.apply(&brief.text).is_some_and(|text| brief.parses(&text));
    let candidate = |proposal| match engine.propose(proposal) {
        Ok(id) | Err(Unfit::Duplicate(id)) => Some(id),
        Err(_) => None,
    };
    // The user's own token is tested first, as it is, while the model goes on from it.
    let as_typed = fork.swap().map(proposal).filter(parses).and_then(candidate);
    let from =
        if brief.window.contains(&old.start) { brief.window.start } else { line_around(&brief.text, old.start).start };
    let until = |grown: &str| fork.is_complete(&brief.text, grown, brief.language);
    let mut splices = Vec::new();
    cx.working(format!("continuing from your branch in {}", brief.variables.function));
    let grown = cx.model.extend(
        &prompt,
        &[Branch::greedy(brief.omitted.from(&brief.text[from..old.start]) + text, &until, 64).after(&fork.new)],
        &mut |growth| {
            engine.emit(Event::Growing { site, at: old.start, tokens: [&fork.new, growth.tokens].concat() });
            if growth.done {
                engine.emit(Event::Replied { exchange, text: [text, &text_of(growth.tokens)].concat() });
                splices = fork.splices(&brief.text, growth.tokens, brief.language);
            }
        },
    );
    if let Err(ModelError::CannotScore) = grown {
        if !as_typed.is_some_and(|id| point_at(engine, id)) {
            let text =
                "that does not parse, and only a local model can continue from it; `aprt models pull` downloads one";
            engine.emit(Event::Noted { text: text.into() });
        }
        return Ok(());
    }
    grown?;
    let grown = splices.into_iter().map(proposal).filter(parses).filter_map(candidate);
    let candidates: Vec<CandidateId> = as_typed.into_iter().chain(grown).collect();
    let mut pointed = candidates.into_iter().any(|id| point_at(engine, id));

    if brief.is_whole() {
        let start = [slice(&tokens, 0..old.start), fork.new.clone()].concat();
        let written = Rewrite::resume(&brief, prompt, exchange).complete(cx, &[(start, None)])?;
        pointed = pointed || written.iter().filter_map(|written| written.candidate).any(|id| point_at(engine, id));
    }
    if !pointed {
        engine.emit(Event::Noted { text: "that branch produced no new code that parses".into() });
    }
    Ok(())
}

/// Shows the user what became of their branch, unless that is a candidate that they have rejected.
fn point_at(engine: &dyn EngineHandle, candidate: CandidateId) -> bool {
    let is_wanted = engine.session().candidate(candidate).is_some_and(|candidate| !candidate.rejected);
    if is_wanted {
        engine.emit(Event::Pointed { candidate });
    }
    is_wanted
}

/// The user's own text for the code at `site`.
pub fn edited(session: &Session, site: Site, text: &str) -> Proposal {
    let new = format!("{}\n", text.trim_end());
    // Only what differs is replaced, so the rest keeps its colours.
    let (range, written) = differing(session.text(site), &new);
    Proposal { site, range, tokens: words(&new[written]), origin: Origin::new(Way::User, None), prior: 1.0 }
}

/// Adds questions about a suspect. The first set is the likeliest; later ones are sampled, each
/// with the next template.
pub fn ask_again(cx: &mut Context, suspect: SuspectId) -> Reply<()> {
    let Some(brief) = Brief::new(&cx.engine.session(), Site { suspect, parent: None }) else { return Ok(()) };
    let mut known = cx.engine.session().questions.clone();
    known.retain(|question| question.suspect == Some(suspect));
    let templates = question::first_templates(cx)?;
    let template = templates[known.len().div_ceil(5) % templates.len()].clone();
    let seed = (!known.is_empty()).then(|| seed::derive(cx.seed, known.len() as u64));
    for question in question::ask(cx, suspect, &Variables { template, ..brief.variables }, seed)? {
        if known.iter().all(|old| old.text != question.text) {
            cx.engine.emit(Event::Questioned { index: None, question });
        }
    }
    Ok(())
}
