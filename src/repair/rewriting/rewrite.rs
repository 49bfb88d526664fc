//! Has the model write a function's body, or a hunk of it, anew, with the old body as its draft.

use std::ops::Range;

use crate::assess::Unfit;
use crate::code::{Language, indent_of, line_around};
use crate::context::Context;
use crate::prompts::{Variables, brief_message};
use crate::repair::brief::Brief;
use crate::repair::brief::hunk::Hunk;
use crate::repair::brief::omitted::Omitted;
use crate::repair::forking::splice::block_end;
use crate::seed;
use crate::session::token::{slice, text_of, words};
use crate::session::{
    Candidate, CandidateId, Choice, Event, ExchangeId, Origin, Prompt, Proposal, Session, Site, Token, Way,
};
use crate::weights::priors;
use crate::world::{Branch, ModelError, Reply};

/// A request to rewrite one version of a function.
#[derive(Clone)]
pub struct Rewrite {
    pub site: Site,
    pub old: String,
    hunk: Option<Hunk>,
    /// The bytes at the function's start that the model does not see.
    unseen: usize,
    omitted: Omitted,
    prompt: Prompt,
    exchange: ExchangeId,
    way: Way,
    /// The prompt has the user's own words.
    is_guided: bool,
}

/// A whole function as the model wrote it. Its candidate is None if it was not fit to test.
pub struct Written {
    pub tokens: Vec<Token>,
    pub candidate: Option<CandidateId>,
}

impl Rewrite {
    /// `failed` is an attempt that is to be improved on, with its test output as feedback.
    pub fn new(cx: &Context, brief: &Brief, failed: Option<CandidateId>, way: Way) -> Reply<Self> {
        let session = cx.engine.session();
        let hunk_in = |site| brief.hunk.as_ref().map(|hunk| hunk.within(session.text(site)));
        // A sample may stray from its hunk, and then there is no hunk to improve on.
        let failed = failed.filter(|&id| hunk_in(Site { parent: Some(id), ..brief.site }) != Some(None));
        let site = Site { parent: failed.or(brief.site.parent), ..brief.site };
        let feedback = failed
            .and_then(|id| session.candidate(id)?.verdict()?.failure.as_ref())
            .map(brief_message)
            .unwrap_or_default();
        let old = session.text(site).to_owned();
        let hunk = hunk_in(site).flatten();
        let is_guided = way == Way::Dqure && session.is_guided();
        drop(session);
        let unseen = brief.window.start;
        let after = brief.text.len() - brief.window.end;
        let omitted = brief.omitted.clone();
        let code = omitted.from(old.get(unseen..old.len().saturating_sub(after)).unwrap_or_default().trim_end());
        let hunk = hunk.map_or("", |hunk| old[hunk].trim_end()).into();
        let variables = Variables { code, hunk, feedback, ..brief.variables.clone() };
        // A stub is not worth showing.
        let name = if way == Way::Write { "write" } else { "rewrite" };
        let prompt = cx.prompts.render(name, &variables, &brief.opening)?;
        let exchange = cx.record(&prompt, &brief.questions);
        Ok(Rewrite { site, old, hunk: brief.hunk.clone(), unseen, omitted, prompt, exchange, way, is_guided })
    }

    /// Goes on with the prompt that wrote a candidate.
    pub fn resume(brief: &Brief, prompt: Prompt, exchange: ExchangeId) -> Self {
        let old = brief.text.clone();
        let omitted = brief.omitted.clone();
        Rewrite {
            site: brief.site,
            old,
            hunk: None,
            unseen: 0,
            omitted,
            prompt,
            exchange,
            way: Way::User,
            is_guided: true,
        }
    }

    /// The same prompt, with what it writes filed under `parent`.
    pub fn under(&self, cx: &Context, parent: Option<CandidateId>) -> Self {
        let site = Site { parent: parent.or(self.site.parent), ..self.site };
        Rewrite { site, old: cx.engine.session().text(site).into(), ..self.clone() }
    }

    /// The candidates among these samples.
    pub fn attempts(&self, cx: &mut Context, brief: &Brief, samples: Range<u64>) -> Reply<Vec<CandidateId>> {
        Ok(self.sample(cx, brief, samples)?.into_iter().filter_map(|written| written.candidate).collect())
    }

    /// A sample's number decides its seed. The signature and docstring are given, so the reply
    /// cannot stray from the format.
    pub fn sample(&self, cx: &mut Context, brief: &Brief, samples: Range<u64>) -> Reply<Vec<Written>> {
        let body = self.hunk.as_ref().map_or_else(|| brief.language.syntax(&self.old).body, |hunk| hunk.head.len());
        let signature = &self.old[..body + indent_of(&self.old[body..])];
        let seed = seed::derive(cx.seed, self.way as u64);
        let first = self.first_choices(cx, signature)?;
        let start = |sample| {
            // A stub has no old text to beat, so the likeliest body comes first.
            let seed = (self.way != Way::Write || sample > 0).then(|| seed::derive(seed, sample));
            let first = draw_code(&first, brief.language, seed.map_or(0.0, |seed| seed::uniform(seed, u64::MAX)));
            (words(signature).into_iter().chain(first).collect(), seed)
        };
        self.complete(cx, &samples.map(start).collect::<Vec<_>>())
    }

    /// The old code, as if the model had copied it. None for a hunk, or if the model cannot score.
    pub fn copy(&self, cx: &mut Context, brief: &Brief) -> Reply<Option<Written>> {
        if self.hunk.is_some() {
            return Ok(None);
        }
        match brief.read(cx.model, &self.prompt, brief.window.end) {
            Err(ModelError::CannotScore) => Ok(None),
            tokens => Ok(Some(Written { tokens: tokens?, candidate: None })),
        }
    }

    fn shown(&self, prefix: &str) -> String {
        self.omitted.from(prefix.get(self.unseen..).unwrap_or_default())
    }

    /// The words that may follow `prefix` with no further indentation.
    fn first_choices(&self, cx: &mut Context, prefix: &str) -> Reply<Vec<Choice>> {
        let mut choices = Vec::new();
        let branch = Branch::greedy(self.shown(prefix), &|_| true, 1);
        cx.model.extend(&self.prompt, &[branch], &mut |growth| {
            choices = growth.tokens.first().map(|token| token.top.clone()).unwrap_or_default();
        })?;
        choices.retain(|choice| !choice.text.starts_with(char::is_whitespace));
        Ok(choices)
    }

    /// Finishes the function from each start, and proposes what comes of it.
    pub fn complete(&self, cx: &mut Context, starts: &[(Vec<Token>, Option<u64>)]) -> Reply<Vec<Written>> {
        let prefixes: Vec<String> = starts.iter().map(|(tokens, _)| text_of(tokens)).collect();
        let end = |prefix: &str, grown: &str| self.end(&[prefix, grown].concat(), prefix.len());
        let complete: Vec<_> = prefixes.iter().map(|prefix| |grown: &str| end(prefix, grown).is_some()).collect();
        let kept = self.hunk.as_ref().map_or(0, |hunk| hunk.tail.len());
        // Code has about three bytes to a token, and a fix may add a few lines.
        let branch = |(i, (tokens, seed)): (usize, &(Vec<Token>, Option<u64>))| {
            let limit = self.old.len().saturating_sub(prefixes[i].len() + kept) / 2
                + if self.way == Way::Write { 200 } else { 80 };
            let prefix = self.shown(&prefixes[i]);
            Branch { seed: *seed, draft: self.old.get(self.unseen..), ..Branch::greedy(prefix, &complete[i], limit) }
                .after(tokens)
        };
        let engine = cx.engine;
        let mut written = Vec::new();
        cx.model.extend(&self.prompt, &starts.iter().enumerate().map(branch).collect::<Vec<_>>(), &mut |growth| {
            if !growth.done {
                return;
            }
            let prefix = &prefixes[growth.branch];
            let grown = text_of(growth.tokens);
            engine.emit(Event::Replied { exchange: self.exchange, text: [prefix, &*grown].concat() });
            let Some(end) = end(prefix, &format!("{grown}\n```")) else { return };
            let mut tokens = slice(&[&starts[growth.branch].0, growth.tokens].concat(), 0..end);
            tokens.extend(words(&self.ending()));
            // Sampled text is likelier to be right the less of it the model doubts.
            let certainty = growth.tokens.iter().map(|token| token.p).fold(1.0, f32::min).sqrt();
            let prior = if self.is_guided { priors::GUIDED } else { priors::REWRITE * certainty };
            if self.way != Way::User && self.is_respelt(&engine.session(), &text_of(&tokens)) {
                return written.push(Written { tokens, candidate: None });
            }
            let proposal = Proposal {
                site: self.site,
                range: 0..self.old.len(),
                tokens: tokens.clone(),
                origin: Origin::new(self.way, Some(self.exchange)),
                prior,
            };
            let candidate = match engine.propose(proposal) {
                Ok(id) | Err(Unfit::Duplicate(id)) => Some(id),
                Err(_) => None,
            };
            written.push(Written { tokens, candidate });
        })?;
        Ok(written)
    }

    /// Whether a text is only another spelling of the code or of an earlier rewrite, and so not worth a test.
    fn is_respelt(&self, session: &Session, text: &str) -> bool {
        let Some(language) = session.suspects[self.site.suspect].code.language() else { return false };
        let meaning = language.meaning(text);
        let fingerprint = language.syntax(text).fingerprint;
        let rewrites = session.candidates.iter().filter(|own| own.origin.way.rewrites()).filter_map(Candidate::draft);
        // The very same text is a known candidate, unless that was on top of another patch.
        let others =
            rewrites.filter(|draft| draft.site.suspect == self.site.suspect && draft.fingerprint != fingerprint);
        others.map(|draft| &*draft.text).chain([&*self.old]).any(|other| language.meaning(other) == meaning)
    }

    /// The last line's text from its closing bracket on, if that is how the function ends.
    fn closer(&self) -> Option<&str> {
        let last = &self.old[line_around(&self.old, self.old.len().saturating_sub(1))];
        last.get(indent_of(&self.old)..).filter(|last| last.starts_with(['}', ')', ']']))
    }

    /// Where the model's part ends in `text`, whose first `given` bytes it did not write.
    fn end(&self, text: &str, given: usize) -> Option<usize> {
        // A signature may close on a line of its own, so the search starts after what was given.
        let from = line_around(text, given.saturating_sub(1)).end + 1;
        let indent = indent_of(&self.old);
        match (&self.hunk, self.closer()) {
            (Some(hunk), _) => hunk.end(text),
            // Labels and directives are not indented either, so only the bracket counts.
            (None, Some(closer)) => {
                let close = format!("\n{}{}", &self.old[..indent], &closer[..1]);
                Some(from - 1 + text.get(from - 1..)?.find(&close)? + close.len())
            }
            (None, None) => block_end(text, from, indent),
        }
    }

    /// The old text that follows the model's part.
    fn ending(&self) -> String {
        let tail = self.hunk.as_ref().map(|hunk| format!("\n{}", hunk.tail));
        tail.unwrap_or_else(|| format!("{}\n", self.closer().map_or("", |closer| &closer[1..])))
    }
}

/// A first token that opens no docstring or comment, on which a model would spend half its time.
fn draw_code(top: &[Choice], language: &Language, quantile: f32) -> Option<Token> {
    let is_code = |choice: &&Choice| {
        let word = choice.text.trim();
        !language.prose_openers.iter().any(|opener| word.starts_with(opener) || opener.starts_with(word))
    };
    let mut rest = quantile * top.iter().filter(is_code).map(|choice| choice.p).sum::<f32>();
    let drawn = top.iter().filter(is_code).find(|choice| {
        rest -= choice.p;
        rest <= 0.0
    })?;
    Some(Token { text: drawn.text.clone(), p: drawn.p, top: top.into() })
}
