//! Shares the model among methods and suspects: each step goes to the stream that promises most.

use std::collections::HashMap;

use super::branch::Branching;
use super::brief::Brief;
use super::rounds::Rounds;
use super::tokenrepair::TokenRepair;
use super::{Context, Step, Stream, ask_again};
use crate::config::Method;
use crate::session::{Event, Mark, Origin, Session, Site};
use crate::world::{ModelError, Reply};

/// A stream that brings nothing new this many times in a row has run dry.
const DRY_STEPS: u32 = 12;

/// What a method's first step promises for its cost, and the share of that left after each step.
fn promise(method: Method, answered: bool) -> (f32, f32) {
    match method {
        // The user's answers should show in the very next patch.
        Method::Dqure if answered => (2.0, 0.3),
        Method::Auto | Method::Branch => (1.0, 0.55),
        Method::Tokenrepair => (0.08, 0.75),
        Method::Dqure | Method::Sample | Method::Chat => (0.04, 0.75),
    }
}

struct Running {
    stream: Box<dyn Stream>,
    steps: i32,
    dry: u32,
}

pub struct Search {
    methods: Vec<Method>,
    /// Ask questions early, for someone to read.
    interactive: bool,
    /// The hints and answers that the streams' prompts hold.
    guidance: Vec<String>,
    streams: HashMap<(Site, Method), Running>,
    steps: usize,
}

impl Search {
    pub fn new(method: Method, interactive: bool) -> Self {
        let methods = if method == Method::Auto {
            vec![Method::Branch, Method::Tokenrepair, Method::Dqure]
        } else {
            vec![method]
        };
        Search { methods, interactive, guidance: Vec::new(), streams: HashMap::new(), steps: 0 }
    }

    pub fn step(&mut self, cx: &mut Context) -> Reply<Step> {
        let session = cx.board.session();
        let answered = session.questions.iter().any(|question| question.by_user);
        let answers =
            session.questions.iter().filter(|question| answered && question.relevant).map(|question| &question.text);
        let guidance: Vec<String> = session.hints.iter().chain(answers).cloned().collect();
        if guidance != self.guidance {
            self.guidance = guidance;
            self.streams.clear();
        }
        let sites = sites(&session);
        let unasked = session.questions.is_empty();
        drop(session);
        if let (true, Some((site, _))) = (self.interactive && self.steps == 1 && unasked, sites.first()) {
            match ask_again(cx, site.suspect) {
                Err(ModelError::TooLong(_)) => {}
                asked => asked?,
            }
            self.steps += 1;
            return Ok(Step::Worked);
        }

        let mut order: Vec<(f32, Site, Method)> = Vec::new();
        for (&method, &(site, weight)) in
            self.methods.iter().flat_map(|method| sites.iter().map(move |site| (method, site)))
        {
            let (first, decay) = promise(method, answered);
            match self.streams.get(&(site, method)) {
                Some(running) if running.dry >= DRY_STEPS => {}
                running => {
                    order.push((weight * first * decay.powi(running.map_or(0, |running| running.steps)), site, method))
                }
            }
        }
        order.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut waiting = None;
        for (promise, site, method) in order {
            // Rather wait a moment for a verdict than start something long and unpromising.
            if waiting.is_some_and(|best: f32| promise < 0.3 * best) {
                break;
            }
            match self.advance(cx, site, method)? {
                Step::Worked => {
                    self.steps += 1;
                    return Ok(Step::Worked);
                }
                Step::Waiting => waiting = waiting.or(Some(promise)),
                Step::Done => {}
            }
        }
        Ok(if waiting.is_some() { Step::Waiting } else { Step::Done })
    }

    fn advance(&mut self, cx: &mut Context, site: Site, method: Method) -> Reply<Step> {
        let running =
            self.streams.entry((site, method)).or_insert_with(|| Running { stream: stream(method), steps: 0, dry: 0 });
        let session = cx.board.session();
        let (brief, before) = (Brief::new(&session, site), session.candidates.len());
        drop(session);
        let warn = |cx: &Context, text: String| {
            cx.board.emit(Event::Warned { text });
            Step::Done
        };
        let step = match brief.filter(|brief| method == Method::Branch || brief.can_rewrite()) {
            None => Step::Done,
            Some(brief) => match running.stream.step(cx, &brief) {
                Err(error @ ModelError::TooLong(_)) => {
                    warn(cx, format!("{} was skipped: {error}", brief.variables.function))
                }
                Err(error @ ModelError::CannotScore) => warn(cx, format!("the branch method is off: {error}")),
                step => step?,
            },
        };
        match step {
            Step::Worked => {
                running.steps += 1;
                running.dry = if cx.board.session().candidates.len() > before { 0 } else { running.dry + 1 };
            }
            Step::Done => running.dry = DRY_STEPS,
            Step::Waiting => {}
        }
        Ok(step)
    }
}

fn stream(method: Method) -> Box<dyn Stream> {
    match method {
        Method::Auto | Method::Branch => Box::<Branching>::default(),
        Method::Tokenrepair => Box::<TokenRepair>::default(),
        Method::Dqure => Box::new(Rounds::new(Origin::Dqure)),
        Method::Sample => Box::new(Rounds::new(Origin::Sample)),
        Method::Chat => Box::new(Rounds::new(Origin::Chat)),
    }
}

/// Where to look, each with a weight: the suspects as they stand, and on top of a partial fix.
fn sites(session: &Session) -> Vec<(Site, f32)> {
    let ranked: Vec<usize> =
        session.ranked_suspects().into_iter().filter(|&id| session.suspects[id].mark != Mark::Dismissed).collect();
    let chosen = session.base.and_then(|id| session.candidate(id));
    let base = chosen.or(session.best_partial().filter(|_| session.best().is_none()));
    // A partial fix may be a wrong one, so the original code keeps a share.
    let original = match (chosen, base) {
        (Some(_), _) => 0.01,
        (None, Some(_)) => 0.4,
        (None, None) => 1.0,
    };
    let mut sites = Vec::new();
    for (parent, share) in base.map(|base| (Some(base), 1.0)).into_iter().chain([(None, original)]) {
        let fixed = parent.and_then(|base| base.verdict()).map_or(&[][..], |verdict| &verdict.fixed);
        let open = |&index: &usize| session.targets().get(index).is_some_and(|target| !fixed.contains(&target.id));
        let involved = |id: &&usize| {
            session.suspects[**id].targets.is_empty()
                || session.suspects[**id].targets.iter().any(open)
                || chosen.is_some()
        };
        let best = ranked.iter().filter(involved).map(|&id| session.suspects[id].score).fold(1e-6, f32::max);
        for (rank, &suspect) in ranked.iter().filter(involved).enumerate() {
            let weight = match session.suspects[suspect].mark {
                Mark::Pinned => 100.0,
                _ => (session.suspects[suspect].score / best).max(0.05).powi(2) * 0.75f32.powi(rank as i32),
            };
            sites.push((Site { suspect, parent: parent.map(|base| base.id) }, share * weight));
        }
    }
    sites
}
