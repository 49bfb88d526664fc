//! Shares the model among methods and suspects: each step goes to the stream that promises most.

mod natural;
mod sites;

use std::collections::HashMap;

use self::sites::sites;
use crate::config::{Method, Part};
use crate::context::{Context, Step};
use crate::locate::Agent;
use crate::repair::brief::Brief;
use crate::repair::edits::expected::Expected;
use crate::repair::edits::revert::Revert;
use crate::repair::edits::slips::Slips;
use crate::repair::forking::branch::{Branching, Reading};
use crate::repair::rewriting::baselines::Baseline;
use crate::repair::rewriting::dqure::Dqure;
use crate::repair::rewriting::tokenrepair::TokenRepair;
use crate::repair::steer::ask_again;
use crate::repair::stream::Stream;
use crate::session::{Event, Origin, Site};
use crate::world::{ModelError, Reply};

/// A stream that brings nothing new this many times in a row has run dry.
const DRY_STEPS: u32 = 12;
/// Few fixes have a lower prior, so a stream promises less once its best is below it.
const HOPEFUL: f32 = 0.05;
/// Beyond this many bytes, a rewrite of a function promises less the longer it is.
const SHORT: usize = 400;
/// And beyond this many, so does the first step of any stream that has to read it.
const LONG: usize = 1600;
/// What a task of AgentFL promises to the search, and to someone who reads what it finds: first
/// the possible causes, and then the rest.
const LOCATING: f32 = 0.01;
const EXPLAINING: [f32; 2] = [0.4, 0.15];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Way {
    Revert,
    Expected,
    Branch,
    Slips,
    Guards,
    Reread,
    TokenRepair,
    Dqure,
    Sample,
    Chat,
}

impl Way {
    /// What its next step promises for its cost, after `steps` of them on a function of `size`
    /// bytes and so many `lines` of code. The order follows the figures in `docs/benchmarks.md`.
    fn promise(self, answered: bool, steps: i32, size: usize, lines: usize) -> f32 {
        let rewriting = (SHORT as f32 / size as f32).min(1.0);
        let (first, steepness) = match self {
            // The user's answers should show in the very next patch.
            Way::Dqure if answered => (2.0, 2.0),
            // They need no model, so their candidates are tested while the model reads.
            Way::Revert | Way::Expected => (10.0, 0.0),
            Way::Branch => (1.0, 1.6),
            Way::Slips => (1.6, 1.3),
            Way::Guards => (0.32, 1.2),
            Way::Reread => (0.28, 1.2),
            Way::TokenRepair => (0.14 * rewriting, 0.7),
            Way::Dqure | Way::Sample | Way::Chat => (0.05 * rewriting, 0.7),
        };
        let reading = if steps == 0 && steepness > 0.0 { (LONG as f32 / size as f32).min(1.0).sqrt() } else { 1.0 };
        // A function of a line or two has soon given all that it has.
        reading * first / (1.0 + steps as f32 * (5.0 / lines as f32).max(1.0)).powf(steepness)
    }

    fn stream(self, method: Method) -> Box<dyn Stream> {
        match self {
            Way::Branch => Box::new(Branching::new(Reading::Blind)),
            Way::Guards => Box::new(Branching::new(Reading::Guards)),
            Way::Expected => Box::new(Expected),
            Way::Revert => Box::new(Revert),
            Way::Slips => Box::<Slips>::default(),
            Way::Reread => Box::new(Branching::new(Reading::Shown)),
            Way::TokenRepair => Box::<TokenRepair>::default(),
            Way::Dqure => Box::new(Dqure::new(method == Method::Auto)),
            Way::Sample => Box::new(Baseline::new(Origin::Sample)),
            Way::Chat => Box::new(Baseline::new(Origin::Chat)),
        }
    }
}

struct Running {
    stream: Box<dyn Stream>,
    steps: i32,
    dry: u32,
}

pub struct Search {
    method: Method,
    /// Ask questions early, for someone to read.
    interactive: bool,
    /// The hints and answers that the streams' prompts hold.
    guidance: Vec<String>,
    streams: HashMap<(Site, Way), Running>,
    agent: Agent,
    steps: usize,
    /// How many candidates there were at the start. A resumed search must not draw the same samples.
    earlier: Option<usize>,
}

impl Search {
    pub fn new(method: Method, interactive: bool) -> Self {
        Search {
            method,
            interactive,
            guidance: Vec::new(),
            streams: HashMap::new(),
            agent: Agent::default(),
            steps: 0,
            earlier: None,
        }
    }

    fn ways(&self, cx: &Context) -> Vec<Way> {
        match self.method {
            Method::Auto => {
                let optional = [
                    (Way::Expected, Part::Slips),
                    (Way::Slips, Part::Slips),
                    (Way::Guards, Part::Guards),
                    (Way::Reread, Part::Rereading),
                ];
                let wanted = optional.into_iter().filter_map(|(way, part)| cx.has(part).then_some(way));
                [Way::Revert, Way::Branch, Way::TokenRepair, Way::Dqure].into_iter().chain(wanted).collect()
            }
            Method::Branch => vec![Way::Branch],
            Method::Tokenrepair => vec![Way::TokenRepair],
            Method::Dqure => vec![Way::Dqure],
            Method::Sample => vec![Way::Sample],
            Method::Chat => vec![Way::Chat],
        }
    }

    pub fn step(&mut self, cx: &mut Context) -> Reply<Step> {
        let session = cx.board.session();
        cx.seed = cx.seed.wrapping_add((*self.earlier.get_or_insert(session.candidates.len()) as u64) << 32);
        let answered = session.answered();
        let answers =
            session.questions.iter().filter(|question| answered && question.relevant).map(|question| &question.text);
        let guidance: Vec<String> = session.hints.iter().chain(answers).cloned().collect();
        if guidance != self.guidance {
            self.guidance = guidance;
            self.streams.clear();
        }
        let (sites, unasked, choice) =
            (sites(&session, self.method == Method::Auto), session.questions.is_empty(), session.suspects.len() > 1);
        drop(session);
        if let (true, Some((site, _))) = (self.interactive && self.steps == 1 && unasked, sites.first()) {
            match ask_again(cx, site.suspect) {
                Err(ModelError::TooLong(_)) => {}
                asked => asked?,
            }
            self.steps += 1;
            return Ok(Step::Worked);
        }
        if natural::step(cx)? == Step::Worked {
            return Ok(Step::Worked);
        }

        // Without a stream, the step is AgentFL's.
        let mut order: Vec<(f32, Option<(Site, Way)>)> = Vec::new();
        for way in self.ways(cx) {
            for &(site, weight) in &sites {
                // Slips are cheap once the function has been read.
                if way == Way::Slips && !self.streams.contains_key(&(site, Way::Branch)) {
                    continue;
                }
                let running = self.streams.get(&(site, way));
                let (steps, dry) = running.map_or((0, 0), |running| (running.steps, running.dry));
                let left = running.and_then(|running| running.stream.best_left()).map_or(1.0, |best| best / HOPEFUL);
                let session = cx.board.session();
                let (size, lines) = (session.text(site).len(), session.suspects[site.suspect].extent());
                let promise = weight * left.min(1.0).sqrt() * way.promise(answered, steps, size, lines);
                order.extend((dry < DRY_STEPS).then_some((promise, Some((site, way)))));
            }
        }
        if self.method == Method::Auto && cx.has(Part::Agentfl) && (choice || self.interactive) {
            let explained = cx.board.session().analyses.iter().any(|analysis| !analysis.causes.is_empty());
            order.push((if self.interactive { EXPLAINING[usize::from(explained)] } else { LOCATING }, None));
        }
        order.sort_by(|a, b| b.0.total_cmp(&a.0));
        let mut waiting = None;
        for (promise, stream) in order {
            // Rather wait a moment for a verdict than start something long and unpromising.
            if waiting.is_some_and(|best: f32| promise < 0.3 * best) {
                break;
            }
            let step = match stream {
                Some((site, way)) => self.advance(cx, site, way)?,
                None => self.agent.step(cx)?,
            };
            match step {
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

    fn advance(&mut self, cx: &mut Context, site: Site, way: Way) -> Reply<Step> {
        let fresh = || Running { stream: way.stream(self.method), steps: 0, dry: 0 };
        let running = self.streams.entry((site, way)).or_insert_with(fresh);
        let session = cx.board.session();
        let (brief, before) = (Brief::new(&session, site), session.candidates.len());
        drop(session);
        let warn = |cx: &Context, text: String| {
            cx.board.emit(Event::Warned { text });
            Step::Done
        };
        let step = match brief {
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
