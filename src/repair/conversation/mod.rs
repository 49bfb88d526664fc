//! The repair loop: the model is shown the failure and the suspects, gives an edit, and hears what that did.

mod colours;
mod constrained;
pub mod edit;
pub mod explain;
mod forks;
mod guidance;
mod overview;
pub mod reply;
pub mod review;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::task::Poll;

use self::constrained::Writer;
use self::guidance::Guidance;
use self::overview::{look_up, overview};
use self::review::Review;
use crate::code::Patch;
use crate::config::Part;
use crate::context::Context;
use crate::prompts::{News, Variables};
use crate::seed;
use crate::session::token::text_of;
use crate::session::{
    Candidate, CandidateId, Event, Evidence, ExchangeId, ModelInfo, Origin, Outcome, Prompt, Question, Session, Sign,
    SuspectId, Token, Way,
};
use crate::world::{Answer, ModelError, Reply};

/// What the model is said to be doing while a reply is on its way.
pub const ASKING: &str = "asking the model for the cause and a patch";
/// Replies in a row that lead to no pass and no progress, after which the loop gives up. The user's word renews them.
const MOST_MISSES: usize = 6;
/// A conversation that has gone wrong so often begins again, since a model keeps to its first idea.
const MISSES_OF_A_CONVERSATION: usize = 3;
/// Up to this turn of a conversation, to ask for code is no miss.
const MOST_FREE_TURNS: usize = 4;
/// Less code than this shows nothing.
const LEAST_ROOM: usize = 1_500;
const MOST_WANTED: usize = 6;
const MOST_QUESTIONS: usize = 5;
const MOST_IMPORTS: usize = 3;

/// Bytes of the first message, and tokens of a reply. A large model may spend most of those on thoughts.
#[derive(Clone, Copy)]
struct Sizes {
    room: usize,
    reply: usize,
}

impl Sizes {
    fn of(model: Option<&ModelInfo>) -> Self {
        match model {
            Some(model) if model.is_small() && !model.chat_only => Sizes { room: 4_000, reply: 500 },
            Some(model) if !model.served => Sizes { room: 12_000, reply: 1_000 },
            _ => Sizes { room: 20_000, reply: 12_000 },
        }
    }

    /// False if there is no less.
    fn shrink(&mut self) -> bool {
        match self.reply {
            2_001.. => self.reply = 2_000,
            _ => *self = Sizes { room: self.room / 2, reply: (self.reply / 2).max(400) },
        }
        self.room >= LEAST_ROOM
    }
}

pub enum Progress {
    Worked,
    Waiting,
    /// Nothing is to be done unless the user says more.
    Passed,
    GaveUp,
}

/// The model's last reply, and what has become of it.
struct Attempt {
    prompt: Prompt,
    exchange: ExchangeId,
    tokens: Vec<Token>,
    /// Or why there is none. That is empty if it only asked for code or blamed the test.
    candidate: Result<CandidateId, String>,
    wanted: Vec<String>,
    /// None until it has been forked.
    forks: Option<Vec<CandidateId>>,
    /// What the candidate was before each import was added to it. Python tells of one at a time.
    without_imports: Vec<CandidateId>,
    /// The model has yet to hear that its pass has failed a test of the review.
    is_contradicted: bool,
}

/// A step that is interrupted changes nothing, and can be taken again.
#[derive(Default)]
pub struct RepairLoop {
    last: Option<Attempt>,
    /// What the user had said when the model was last asked.
    told: Option<Guidance>,
    sizes: Option<Sizes>,
    misses: usize,
    requests: u64,
    /// The most failing tests that an attempt has fixed.
    most_fixed: usize,
    reviews: BTreeMap<CandidateId, Review>,
    /// A pass whose review has sent the model back to work. That is done once, since the review may be wrong.
    sent_back: Option<CandidateId>,
}

impl RepairLoop {
    pub fn step(&mut self, cx: &mut Context) -> Reply<Progress> {
        let session = cx.engine.session();
        let guidance = Guidance::of(&session);
        let is_steered = guidance != *self.told.get_or_insert_with(|| guidance.clone());
        let last = self.last.as_ref();
        let candidate =
            last.and_then(|last| session.candidate(*last.candidate.as_ref().ok()?)).filter(|own| !own.rejected);
        let forks = last.iter().flat_map(|last| last.forks.iter().flatten()).filter_map(|&id| session.candidate(id));
        let tried = Vec::from_iter(candidate.into_iter().chain(forks).filter(|own| !own.rejected));
        let is_open = |own: &&Candidate| own.verdict().is_none() || own.is(Outcome::Passes) && own.assessment.is_none();
        let is_good = |own: &&Candidate| {
            own.is(Outcome::Unverified) || own.is(Outcome::Passes) && own.objections().next().is_none()
        };
        if tried.iter().any(is_open) && !is_steered {
            return Ok(Progress::Waiting);
        }
        // A resumed session may have its pass already.
        let earlier = session.fixes().filter(|pass| last.is_none() && pass.is_reasoned());
        let good = Vec::from_iter(tried.iter().copied().filter(is_good).chain(earlier));
        if let Some(pass) = good.first().filter(|_| !is_steered && !last.is_some_and(|last| last.is_contradicted)) {
            let progress = self.review(cx, pass)?;
            if let Progress::Passed = progress {
                good.iter().try_for_each(|pass| colours::by_reading(cx, pass.id))?;
            }
            return Ok(progress);
        }
        if !is_steered && candidate.is_some() && last.is_some_and(|last| last.forks.is_none()) {
            drop(session);
            return if self.add_imports(cx) { Ok(Progress::Worked) } else { self.fork(cx) };
        }
        let fixed = candidate.filter(|own| own.is(Outcome::Partial)).map_or(0, |own| own.fixed().len());
        if is_steered || fixed > self.most_fixed {
            self.misses = 0;
            self.most_fixed = self.most_fixed.max(fixed);
        }
        if self.misses >= MOST_MISSES {
            self.sent_back.into_iter().for_each(|pass| cx.engine.reviewed(pass, None, true));
            return Ok(Progress::GaveUp);
        }
        let sizes = *self.sizes.get_or_insert(Sizes::of(session.model.as_ref()));
        let prompt = self.next_prompt(cx, &session, &guidance, sizes.room)?;
        drop(session);
        self.ask(cx, prompt, guidance, sizes)
    }

    /// A small model's tests would say nothing.
    fn review(&mut self, cx: &mut Context, pass: &Candidate) -> Reply<Progress> {
        let is_capable = cx.engine.session().model.as_ref().is_some_and(|model| !model.is_small());
        let is_reviewed = pass.evidence().any(|one| one.kind.is_of_a_review());
        let is_due =
            is_capable && cx.has(Part::Assessment) && cx.has(Part::Review) && pass.is(Outcome::Passes) && !is_reviewed;
        let review = match self.reviews.entry(pass.id) {
            Entry::Occupied(begun) => begun.into_mut(),
            Entry::Vacant(place) => place.insert(if is_due { Review::begin(cx, pass.id)? } else { Review::default() }),
        };
        let Poll::Ready(findings) = review.findings(cx) else { return Ok(Progress::Waiting) };
        let is_contradicted = findings.as_ref().is_some_and(|findings| findings.kind == Sign::Contradicted);
        let goes_back =
            self.last.as_mut().filter(|_| is_contradicted && self.sent_back.is_none() && self.misses < MOST_MISSES);
        let Some(last) = goes_back else {
            cx.engine.reviewed(pass.id, findings, true);
            return Ok(Progress::Passed);
        };
        last.candidate = Ok(pass.id);
        last.is_contradicted = true;
        self.sent_back = Some(pass.id);
        last.forks = Some(Vec::new());
        cx.engine.reviewed(pass.id, findings, false);
        Ok(Progress::Worked)
    }

    fn next_prompt(&self, cx: &Context, session: &Session, guidance: &Guidance, room: usize) -> Reply<Prompt> {
        let goes_on = |last: &&Attempt| self.misses != MISSES_OF_A_CONVERSATION || !last.wanted.is_empty();
        let Some(last) = self.last.as_ref().filter(goes_on) else {
            let news = cx.prompts.text("turn", &guidance.since(&Guidance::default(), session, room / 2))?;
            return opening(cx, session, room, &news);
        };
        let mut news = guidance.since(self.told.as_ref().unwrap_or(guidance), session, room / 2);
        match &last.candidate {
            Ok(id) => {
                // An import that does not load was a wrong guess, of which the model knows nothing.
                let own = last.without_imports.last().filter(|_| session.candidates[*id].is(Outcome::Unbuildable));
                report(&session.candidates[*own.unwrap_or(id)], &mut news, room / 8);
            }
            Err(problem) => news.problem = problem.clone(),
        }
        if let Some(repository) = cx.engine.repository(Patch::default()) {
            for wanted in &last.wanted {
                let found = look_up(session, &*repository, wanted, room / last.wanted.len().max(2));
                news.unknown.extend(found.is_empty().then(|| wanted.clone()));
                news.code.extend(found);
            }
        }
        let mut prompt = last.prompt.clone();
        let asked = std::mem::replace(&mut prompt.user, cx.prompts.text("turn", &news)?);
        // Some APIs refuse an empty message.
        let reply = Some(text_of(&last.tokens).trim().to_owned()).filter(|text| !text.is_empty());
        prompt.earlier.push((asked, reply.unwrap_or("…".into())));
        if prompt.user.is_empty() {
            prompt.user = "Give your patch again, or a better one.".into();
        }
        Ok(prompt)
    }

    fn ask(&mut self, cx: &mut Context, prompt: Prompt, guidance: Guidance, mut sizes: Sizes) -> Reply<Progress> {
        cx.working(ASKING.into());
        let exchange = cx.record(&prompt, &guidance.questions());
        // The likeliest reply to the same words is known.
        let is_known = !cx.engine.session().exchanges[exchange].replies.is_empty();
        let seed = (is_known || self.misses >= MISSES_OF_A_CONVERSATION).then(|| seed::derive(cx.seed, self.requests));
        let Answer { tokens, is_cut } = match answer(cx, &prompt, sizes.reply, seed) {
            Err(ModelError::TooLong(why)) => {
                if !prompt.earlier.is_empty() {
                    self.misses += 1;
                } else if !sizes.shrink() {
                    cx.engine.emit(Event::Warned { text: format!("cannot ask the model for a patch: {why}") });
                    self.misses = MOST_MISSES;
                }
                (self.last, self.sizes, self.told) = (None, Some(sizes), Some(guidance));
                return Ok(Progress::Worked);
            }
            answer => answer?,
        };
        let text = text_of(&tokens);
        let mut parsed = reply::parse(&text);
        cx.engine.emit(Event::Replied { exchange, text });
        parsed.wanted.truncate(MOST_WANTED);
        let origin = Origin::new(Way::Loop, Some(exchange));
        let next = cx.engine.session().candidates.next_key();
        let candidate = match cx.engine.repository(Patch::default()) {
            _ if parsed.is_unfinished || is_cut && parsed.blocks.is_empty() => {
                Err("your reply broke off. Keep it short, and end each block with >>>>>>> REPLACE.".into())
            }
            Some(repository) if !parsed.blocks.is_empty() => {
                edit::propose(cx.engine, &*repository, &parsed.blocks, &tokens, origin)
            }
            _ if !parsed.wanted.is_empty() || parsed.outdated.is_some() => Err(String::new()),
            _ => Err("your reply has no SEARCH/REPLACE block, and asks for no code.".into()),
        };
        if let Some(known) = candidate.as_ref().ok().filter(|&&id| id < next) {
            cx.engine.emit(Event::Noted { text: format!("the model proposed #{known} again") });
        }
        let session = cx.engine.session();
        let about = candidate.as_ref().ok().and_then(|&id| Some(session.sites(id).first()?.suspect));
        drop(session);
        add_questions(cx, parsed.questions, about);
        cx.working(String::new());
        let only_asks = candidate.as_ref().is_err_and(String::is_empty);
        self.misses += usize::from(!only_asks || prompt.earlier.len() >= MOST_FREE_TURNS);
        if let Some(reason) = parsed.outdated.filter(|_| parsed.blocks.is_empty()) {
            cx.engine.emit(Event::Warned { text: format!("the model thinks that the test is out of date: {reason}") });
            self.misses = MOST_MISSES;
        }
        self.last = Some(Attempt {
            prompt,
            exchange,
            tokens,
            candidate,
            wanted: parsed.wanted,
            forks: None,
            without_imports: Vec::new(),
            is_contradicted: false,
        });
        self.told = Some(guidance);
        self.requests += 1;
        Ok(Progress::Worked)
    }

    /// False if the last edit has forgotten none.
    fn add_imports(&mut self, cx: &Context) -> bool {
        let Some(last) = self.last.as_mut().filter(|last| last.without_imports.len() < MOST_IMPORTS) else {
            return false;
        };
        let Ok(id) = last.candidate else { return false };
        let origin = Origin::new(Way::Loop, Some(last.exchange));
        let Some(whole) = edit::with_imports(cx.engine, id, &last.tokens, origin) else { return false };
        last.candidate = Ok(whole);
        last.without_imports.push(id);
        true
    }

    fn fork(&mut self, cx: &mut Context) -> Reply<Progress> {
        let (Some(last), Some(repository)) = (&mut self.last, cx.engine.repository(Patch::default())) else {
            return Ok(Progress::GaveUp);
        };
        cx.working("trying other tokens where the model was least sure".into());
        let forks = match forks::of(cx, &last.prompt, &last.tokens) {
            Err(ModelError::TooLong(_) | ModelError::CannotScore) => Vec::new(),
            forks => forks?,
        };
        let origin = Origin::new(Way::LoopFork, Some(last.exchange));
        let propose = |tokens: &Vec<Token>| {
            edit::propose(cx.engine, &*repository, &reply::parse(&text_of(tokens)).blocks, tokens, origin).ok()
        };
        last.forks = Some(forks.iter().filter_map(propose).collect());
        Ok(Progress::Worked)
    }
}

fn answer(cx: &mut Context, prompt: &Prompt, limit: usize, seed: Option<u64>) -> Reply<Answer> {
    let model = cx.engine.session().model.clone().filter(|model| !model.chat_only);
    match (model, cx.engine.repository(Patch::default())) {
        (Some(model), Some(files)) if model.is_small() => Writer::new(cx, &*files, prompt, limit, seed).in_form(),
        (Some(model), Some(files)) if !model.served => Writer::new(cx, &*files, prompt, limit, seed).freely(),
        _ => cx.model.answer(prompt, limit, seed),
    }
}

/// The first message. What does not change comes first, so that a server's cache holds.
fn opening(cx: &Context, session: &Session, room: usize, end: &str) -> Reply<Prompt> {
    let context = cx.prompts.text("context", &overview(session, room))?;
    let system = cx.prompts.text("instructions", &Variables::default())?;
    Ok(Prompt { system, user: format!("{context}\n\n{end}").trim_end().into(), ..Prompt::default() })
}

/// What the tests made of the model's edit.
fn report(candidate: &Candidate, news: &mut News, room: usize) {
    let Some(verdict) = candidate.verdict().filter(|_| !candidate.rejected) else { return };
    let objections = Vec::from_iter(candidate.objections().map(|one| &*one.text)).join("; ");
    let contradiction = candidate.evidence().find(|one| one.kind == Sign::Contradicted);
    let test = verdict.failure.as_ref().map_or("", |failure| &failure.id);
    news.verdict = match verdict.outcome {
        Outcome::Passes if candidate.is_refuted() => {
            format!("Your patch passes, but it is wrong: {objections}. Mend the cause.")
        }
        Outcome::Passes if !objections.is_empty() => {
            format!("Your patch passes, but it seems to get round the tests: {objections}. Mend the cause.")
        }
        Outcome::Passes if let Some(Evidence { text, .. }) = contradiction => {
            format!(
                "Your patch passes. But in a review, {text}\nIf that test is right, give a better patch, and else the same again."
            )
        }
        Outcome::Passes | Outcome::Unverified => "Your patch passes the tests.".into(),
        Outcome::Partial => {
            format!("Your patch fixes {} of the failing tests, and {test} still fails:", verdict.fixed.len())
        }
        Outcome::Fails => format!("With your patch, {test} still fails:"),
        Outcome::Breaks => format!("Your patch breaks {test}, which passed before:"),
        Outcome::Hangs => format!("With your patch, {test} does not end:"),
        Outcome::Unbuildable => "With your patch, the code does not build or load:".into(),
        Outcome::Conflicts => "Your patch could not be tested:".into(),
    };
    news.error = verdict.failure.iter().map(|failure| overview::error(failure, room)).collect();
}

/// They are off until the user switches one on. With no suspect, they go with the best.
fn add_questions(cx: &Context, texts: Vec<String>, about: Option<SuspectId>) {
    let session = cx.engine.session();
    let suspect = about.or(session.ranked_suspects().first().copied());
    let fresh =
        Vec::from_iter(texts.into_iter().filter(|text| session.questions.iter().all(|known| known.text != *text)));
    drop(session);
    for text in fresh.into_iter().take(MOST_QUESTIONS) {
        let question = Question { text, relevant: false, suspect, by_user: false, template: None, seen: None };
        cx.engine.emit(Event::Questioned { index: None, question });
    }
}

/// Has the model ask what the authors of a suspect intend.
pub fn ask_about_intent(cx: &mut Context, suspect: SuspectId) -> Reply<()> {
    let session = cx.engine.session();
    let Some(about) = session.suspects.get(suspect) else { return Ok(()) };
    let questions = session.questions.iter().map(|question| question.text.clone()).collect();
    let variables = Variables { function: about.code.label().into(), questions, ..Variables::default() };
    let sizes = Sizes::of(session.model.as_ref());
    let prompt = opening(cx, &session, sizes.room, &cx.prompts.text("intent", &variables)?)?;
    drop(session);
    cx.working(format!("asking about {}", variables.function));
    let exchange = cx.record(&prompt, &[]);
    let text = text_of(&cx.model.answer(&prompt, sizes.reply, None)?.tokens);
    let questions = reply::parse(&text).questions;
    cx.engine.emit(Event::Replied { exchange, text });
    add_questions(cx, questions, Some(suspect));
    Ok(())
}
