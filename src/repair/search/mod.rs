//! Shares the model among methods and suspects: each step goes to the generator that promises most.

mod naturalness;
mod scouting;
mod sites;
mod ways;

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use self::sites::sites;
use super::brief::Brief;
use super::edits::sweep::Sweep;
use super::generator::Generator;
use super::steer::ask_again;
use crate::code::identifiers;
use crate::config::{Method, Part};
use crate::context::{Context, Step};
use crate::locate::{Agent, Forcing, History};
use crate::session::{Event, Reason, Session, Site, Way};
use crate::weights::findings::IN_A_HINT;
use crate::weights::sites::EACH_RANK;
use crate::weights::sweep::FALLOFF;
use crate::weights::ways::{EXPLAINING, HOPEFUL_PRIOR, LOCATING, WORTH_STARTING};
use crate::world::{ModelError, Reply};

/// A generator that brings nothing new this many times in a row has run dry.
const DRY_STEPS: u32 = 12;
/// These are cheap only once the function has been read.
const NEED_A_CACHED_PROMPT: [Way; 2] = [Way::Mutations, Way::Conditions];

struct Running {
    generator: Box<dyn Generator>,
    steps: i32,
    dry: u32,
}

#[derive(Clone, Copy)]
enum Choice {
    Generator(Site, Way),
    Locate,
}

/// The search for one set of failures in one tree.
#[derive(Default)]
pub struct Search {
    method: Method,
    /// Ask questions early, for someone to read.
    interactive: bool,
    /// The hints and answers that the generators' prompts hold.
    guidance: Vec<String>,
    generators: HashMap<(Site, Way), Running>,
    agent: Agent,
    history: History,
    forcing: Forcing,
    sweep: Sweep,
    steps: usize,
    /// How many candidates there were at the start. A resumed search must not draw the same samples.
    earlier: Option<usize>,
}

impl Search {
    pub fn new(method: Method, interactive: bool) -> Self {
        Search { method, interactive, ..Search::default() }
    }

    pub fn step(&mut self, cx: &mut Context) -> Reply<Step> {
        let history =
            if self.method == Method::Auto && !cx.has(Part::Diagnosis) { self.history.step(cx) } else { Step::Done };
        let forcing =
            if self.method == Method::Auto && cx.has(Part::Conditions) { self.forcing.step(cx) } else { Step::Done };
        let session = cx.engine.session();
        cx.seed = cx.seed.wrapping_add((*self.earlier.get_or_insert(session.candidates.len()) as u64) << 32);
        self.follow_guidance(cx, &session);
        drop(session);
        let session = cx.engine.session();
        let ranked = |at_rank| sites(&session, self.method == Method::Auto, at_rank);
        let sites = ranked(|rank| EACH_RANK.powf(rank));
        let swept = ranked(|rank| (1.0 + rank).powf(-FALLOFF));
        let unasked = session.questions.is_empty();
        drop(session);
        if self.method == Method::Auto && cx.has(Part::Mutations) {
            self.sweep.step(cx, &swept);
        }
        if self.method == Method::Auto && cx.has(Part::Scouting) && !cx.repeatable {
            self.scout(cx, &swept);
        }
        let order = self.order(cx, &cx.engine.session(), &sites);
        if let (true, Some((site, _))) = (self.interactive && self.steps == 1 && unasked, sites.first()) {
            match ask_again(cx, site.suspect) {
                Err(ModelError::TooLong(_)) => {}
                asked => asked?,
            }
            self.steps += 1;
            return Ok(Step::Worked);
        }
        if naturalness::step(cx)? == Step::Worked {
            return Ok(Step::Worked);
        }

        let mut waiting = None;
        for (priority, choice) in order {
            if waiting.is_some_and(|best: f32| priority < WORTH_STARTING * best) {
                break;
            }
            let step = match choice {
                Choice::Generator(site, way) => self.advance(cx, site, way)?,
                Choice::Locate => self.agent.step(cx)?,
            };
            match step {
                Step::Worked => {
                    self.steps += 1;
                    return Ok(Step::Worked);
                }
                Step::Waiting => waiting = waiting.or(Some(priority)),
                Step::Done => {}
            }
        }
        Ok(if waiting.is_some() || forcing == Step::Waiting { Step::Waiting } else { history })
    }

    /// Generators start again when the user's words for their prompts have changed.
    fn follow_guidance(&mut self, cx: &Context, session: &Session) {
        let answers = session.questions.iter().filter(|question| question.relevant && session.answered());
        let guidance: Vec<String> =
            session.hints.iter().chain(answers.map(|question| &question.text)).cloned().collect();
        if guidance != self.guidance {
            self.guidance = guidance;
            self.generators.clear();
            for (id, suspect) in session.suspects.iter_enumerated() {
                if session.hints.iter().any(|hint| mentions(hint, suspect.code.short_label())) {
                    cx.engine.rescore(id, IN_A_HINT, Some(Reason::InHint));
                }
            }
        }
    }

    /// Most promising first.
    fn order(&self, cx: &Context, session: &Session, sites: &[(Site, f32)]) -> Vec<(f32, Choice)> {
        let mut order = Vec::new();
        for way in ways::of(self.method, cx) {
            for &(site, weight) in sites {
                if NEED_A_CACHED_PROMPT.contains(&way) && !self.generators.contains_key(&(site, Way::Branch)) {
                    continue;
                }
                if way == Way::Mutations && self.sweep.covers(site) {
                    continue;
                }
                if way == Way::Write && !session.suspects[site.suspect].reasons.has(&Reason::Unwritten) {
                    continue;
                }
                let running = self.generators.get(&(site, way));
                let (steps, dry) = running.map_or((0, 0), |running| (running.steps, running.dry));
                let best_left = running.and_then(|running| running.generator.best_left());
                let left = best_left.map_or(1.0, |best| (best / HOPEFUL_PRIOR).min(1.0));
                let priority = weight * left.sqrt() * ways::priority(way, session, site, steps);
                order.extend((dry < DRY_STEPS).then_some((priority, Choice::Generator(site, way))));
            }
        }
        if self.method == Method::Auto && cx.has(Part::Agentfl) && (session.suspects.len() > 1 || self.interactive) {
            let explained = session.analyses.iter().any(|analysis| !analysis.causes.is_empty());
            order.push((if self.interactive { EXPLAINING[usize::from(explained)] } else { LOCATING }, Choice::Locate));
        }
        order.sort_by(|a, b| b.0.total_cmp(&a.0));
        order
    }

    fn prepare(&mut self, cx: &Context, brief: &Brief) {
        for way in ways::of(self.method, cx).into_iter().filter(|way| NEED_A_CACHED_PROMPT.contains(way)) {
            if let Entry::Vacant(place) = self.generators.entry((brief.site, way))
                && let Some(mut generator) = ways::generator(way, self.method)
            {
                generator.prepare(cx, brief);
                place.insert(Running { generator, steps: 0, dry: 0 });
            }
        }
    }

    fn advance(&mut self, cx: &mut Context, site: Site, way: Way) -> Reply<Step> {
        let session = cx.engine.session();
        let brief = Brief::new(&session, site);
        let before = session.queued;
        drop(session);
        if let (Way::Branch, Some(brief)) = (way, &brief) {
            self.prepare(cx, brief);
        }
        let running = match self.generators.entry((site, way)) {
            Entry::Occupied(running) => running.into_mut(),
            Entry::Vacant(place) => {
                let Some(generator) = ways::generator(way, self.method) else { return Ok(Step::Done) };
                place.insert(Running { generator, steps: 0, dry: 0 })
            }
        };
        let warn = |cx: &Context, text: String| {
            cx.engine.emit(Event::Warned { text });
            Step::Done
        };
        let step = match brief {
            None => Step::Done,
            Some(brief) => match running.generator.step(cx, &brief) {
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
                running.dry = if cx.engine.session().queued > before { 0 } else { running.dry + 1 };
            }
            Step::Done => running.dry = DRY_STEPS,
            Step::Waiting => {}
        }
        Ok(step)
    }
}

/// Whether a hint speaks of a function. A short name may match by accident, so it must be written as code.
fn mentions(hint: &str, name: &str) -> bool {
    let is_code = hint.contains(&format!("`{name}")) || hint.contains(&format!("{name}("));
    identifiers(hint).any(|word| word == name) && (name.len() > 3 || is_code)
}
