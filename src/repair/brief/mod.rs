//! Everything that a method needs to know about the code it is to repair.

pub mod hunk;
pub mod omitted;

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;

use anyhow::Result;

use self::hunk::Hunk;
use self::omitted::Omitted;
use crate::code::{Language, Nearby, Region, Syntax, identifiers, line_around, own_member};
use crate::prompts::{Prompts, Variables};
use crate::record::hooks;
use crate::record::hooks::{Demand, Hooks};
use crate::session::token::words;
use crate::session::{
    Failure, Frame, Outcome, Prompt, QuestionId, Reason, RecordingKey, Session, Site, Suspect, Token,
};
use crate::trace::Recording;
use crate::weights;
use crate::world::{Model, Reply};

/// A longer function is read through a window around its most suspicious line, and not rewritten.
const WINDOW: usize = 6000;
/// A longer docstring is cut to half of this. Cutting shorter ones, with their examples, delays fixes.
const DOCSTRING: usize = 600;
/// A body of up to so many bytes is rewritten whole.
const SHORT_BODY: usize = 1500;
const MOST_LEADS: usize = 4;
/// Of those that the failing test names.
const MOST_CONSTANTS: usize = 3;

#[derive(Clone)]
pub struct Brief {
    pub site: Site,
    pub language: &'static Language,
    pub text: String,
    pub syntax: Syntax,
    /// The whole lines of `text` that the model sees.
    pub window: Range<usize>,
    /// The end of a long docstring, which it does not see.
    pub omitted: Omitted,
    /// For each line of `text`, from 0 to 1.
    pub heat: Vec<f32>,
    /// Where `text` has its line breaks.
    breaks: Vec<usize>,
    /// The lines of `text` that the run points to, best first.
    leads: Vec<usize>,
    pub failure: Failure,
    pub demand: Demand,
    pub hooks: Option<&'static dyn Hooks>,
    /// With the fields that the recording has seen among the members, and the test's constants among the file's.
    pub nearby: Nearby,
    /// What rewrites are confined to, if not the whole function.
    pub hunk: Option<Hunk>,
    pub variables: Variables,
    /// The questions in `variables`.
    pub questions: Vec<QuestionId>,
    /// The reply up to the window.
    pub opening: String,
}

impl Brief {
    pub fn new(session: &Session, site: Site) -> Option<Self> {
        let suspect = session.suspects.get(site.suspect)?;
        let language = suspect.code.language()?;
        let text = session.text(site).to_owned();
        let (failure, seen) = failure(session, site)?;
        let line_of = |frame: &Frame| line_at(session, site, seen, frame);
        let raised: Vec<usize> = failure.frames.iter().filter_map(line_of).collect();
        let syntax = language.syntax(&text);
        let mut heat = heat(suspect, &text, session.targets());
        if site.parent.is_some() {
            heat.iter_mut().for_each(|line| *line = line.max(weights::heat::UNDER_A_PATCH));
            raised.iter().for_each(|&index| heat[index] = 1.0);
        }
        // A stub has only its docstring to go by, and a missing case its neighbours.
        let rooms = if suspect.reasons.has(&Reason::Unwritten) { [WINDOW / 2; 2] } else { [WINDOW, DOCSTRING] };
        let [code, docstring] = rooms.map(|room| session.fit().room(room));
        let window = window(&text, &heat, code);
        let omitted = Omitted::of(&text, &syntax, &window, docstring);
        let whole = window.len() == text.len() && syntax.name.is_some();
        let pointed = suspect.pointed.filter(|_| text == suspect.code.text);
        let hunk = pointed.or((!whole).then(|| hottest(&heat))).map(|line| Hunk::at_line(&text, line));
        let skipped = if window.start > 0 {
            format!("{}\n{} ...\n", &text[line_around(&text, 0)], language.prose_openers[0])
        } else {
            String::new()
        };
        // The model's own choice of questions steers D-QURE alone, until the user has had a say.
        let steered = session.answered();
        let brief = Brief {
            leads: leads(session, site, &raised),
            failure: failure.clone(),
            demand: hooks(&suspect.code).and_then(|hooks| hooks.demand(failure)).unwrap_or_default(),
            hooks: hooks(&suspect.code),
            nearby: nearby(session, site, failure),
            breaks: text.match_indices('\n').map(|(at, _)| at).collect(),
            variables: Variables {
                language: language.name.into(),
                function: suspect.code.label().into(),
                file: suspect.code.file.clone(),
                doc: suspect.docs.own.clone(),
                code: omitted.from(text[window.clone()].trim_end()),
                ..Variables::of(failure, session)
            },
            opening: format!("```{}\n{}{skipped}", language.name, suspect.context),
            questions: Vec::new(),
            site,
            language,
            text,
            syntax,
            window,
            omitted,
            heat,
            hunk,
        };
        Some(if steered { brief.with_questions(session) } else { brief })
    }

    pub fn with_questions(&self, session: &Session) -> Self {
        let mut brief = Brief { questions: session.relevant_questions(self.site.suspect), ..self.clone() };
        brief.variables.questions =
            brief.questions.iter().map(|&index| session.questions[index].with_answer()).collect();
        brief
    }

    /// What the model reads before the byte `at`.
    pub fn shown_before(&self, at: usize) -> Option<String> {
        Some(self.omitted.from(self.text.get(self.window.start..at)?))
    }

    /// Where the last line ends that the failing tests run, or else the window.
    pub fn end_of_run(&self) -> usize {
        let end = self.heat.iter().rposition(|&heat| heat > 0.0).and_then(|line| self.breaks.get(line));
        end.map(|end| end + 1)
            .filter(|end| self.window.contains(end) && *end > self.syntax.body)
            .unwrap_or(self.window.end)
    }

    /// All of `text`, with the model's probabilities from the window's start up to the byte `end`.
    pub fn read(&self, model: &mut dyn Model, prompt: &Prompt, end: usize) -> Reply<Vec<Token>> {
        let read = model.score(prompt, &self.shown_before(end).unwrap_or_default())?;
        let tokens = [words(&self.text[..self.window.start]), read].concat();
        Ok([self.omitted.restore(tokens), words(&self.text[end..])].concat())
    }

    /// Whether another version of the text parses no worse.
    pub fn parses(&self, text: &str) -> bool {
        self.language.syntax(text).errors <= self.syntax.errors
    }

    /// Whether `new` at the byte `at` begins a member that the object does not have.
    pub fn invents(&self, at: usize, new: &str) -> bool {
        let text = [&self.text[line_around(&self.text, at).start..at], new].concat();
        let members = &self.nearby.members;
        own_member(&text)
            .is_some_and(|start| !members.is_empty() && !members.iter().any(|name| name.starts_with(start)))
    }

    /// Whether the byte `at` lies inside a comment or docstring, after its first.
    pub fn is_prose(&self, at: usize) -> bool {
        self.syntax.prose.iter().any(|prose| prose.start < at && at < prose.end)
    }

    /// How much a change is worth on the line that holds the byte `at`.
    pub fn weight_at(&self, at: usize) -> f32 {
        let line = self.breaks.partition_point(|&before| before < at);
        weight(self.heat.get(line).copied().unwrap_or(0.0))
    }

    /// Whether a failing test may run the line that holds the byte `at`.
    pub fn runs_at(&self, at: usize) -> bool {
        self.weight_at(at) > weights::heat::WORTH_IF_NOT_RUN
    }

    /// Whether the run points to the first line of these bytes.
    pub fn is_a_lead(&self, bytes: &Range<usize>) -> bool {
        self.leads.contains(&self.breaks.partition_point(|&before| before < bytes.start))
    }

    /// What rewrites take in turn: the statements that the run points to, unless the function is
    /// short, or the user or the window has set its hunk. Never empty.
    pub fn hunks(&self, by_the_run: bool) -> Vec<Option<Hunk>> {
        let is_long = self.text.len().saturating_sub(self.syntax.body) > SHORT_BODY;
        if !by_the_run || !is_long || self.hunk.is_some() || self.leads.is_empty() {
            return vec![self.hunk.clone()];
        }
        self.leads.iter().map(|&line| Some(Hunk::at_statement(self.language, &self.text, line))).collect()
    }

    pub fn confined_to(&self, hunk: Option<Hunk>) -> Self {
        Brief { hunk, ..self.clone() }
    }

    /// Whether it is one function that the model sees all of.
    pub fn is_whole(&self) -> bool {
        self.window.len() == self.text.len() && self.syntax.name.is_some()
    }

    /// Asks for the function without showing it.
    pub fn blind_prompt(&self, prompts: &Prompts) -> Result<Prompt> {
        prompts.render("write", &self.variables, &self.opening)
    }
}

/// Lines that the failing tests do not execute come after nearly all others.
pub fn weight(heat: f32) -> f32 {
    use weights::heat::{WORTH_IF_NOT_RUN, WORTH_IF_RUN};
    if heat > 0.0 { WORTH_IF_RUN + (1.0 - WORTH_IF_RUN) * heat * heat } else { WORTH_IF_NOT_RUN }
}

/// What was forced with success, where the error was raised, the steps nearest to the failure, the hottest line.
fn leads(session: &Session, site: Site, raised: &[usize]) -> Vec<usize> {
    let suspect = &session.suspects[site.suspect];
    let focus =
        session.recording(RecordingKey::FIRST).and_then(|it| Some(it.trace.line(session.focus(it, site.suspect)?)));
    let feeding =
        session.recording(RecordingKey::FIRST).map(|it| lines_that_feed(it, &suspect.code)).unwrap_or_default();
    let later = focus.into_iter().chain(suspect.hottest_line).chain(feeding);
    // The lines are those of the code as it stands.
    let index = |line: u32| {
        let is_known = session.text(site) == suspect.code.text && suspect.code.lines().contains(&line);
        is_known.then(|| (line - suspect.code.line) as usize).filter(|&index| index > 0)
    };
    let forced = suspect.reasons.forced().filter_map(|(line, _)| index(line));
    let mut seen = HashSet::new();
    let all = forced.chain(raised.last().copied()).chain(later.filter_map(index));
    all.filter(|&line| seen.insert(line)).take(MOST_LEADS).collect()
}

/// The lines of some code on which the failure depends, nearest to it first.
fn lines_that_feed(Recording { trace, slice, .. }: &Recording, code: &Region) -> Vec<u32> {
    let Some(focus) = slice.focus(trace, &code.file, &code.lines()) else { return Vec::new() };
    let steps = trace.calls[trace.steps[focus].call].steps.iter().rev();
    let mut lines = Vec::from_iter(steps.filter_map(|&step| Some((slice.distance(step)?, trace.line(step)))));
    lines.sort_by_key(|(distance, _)| *distance);
    lines.into_iter().map(|(_, line)| line).collect()
}

fn nearby(session: &Session, site: Site, failure: &Failure) -> Nearby {
    let mut nearby = session.suspects[site.suspect].nearby.clone();
    let is_constant = |name: &&str| name.len() > 2 && name.is_ascii() && !name.contains(char::is_lowercase);
    let named = failure.source.iter().flat_map(|test| identifiers(&test.text)).filter(is_constant);
    let named = BTreeSet::from_iter(named.filter(|name| nearby.constants.iter().all(|known| known != name)));
    nearby.constants.extend(named.into_iter().take(MOST_CONSTANTS).map(String::from));
    let seen = || {
        let recording = session.recording(RecordingKey::FIRST).filter(|_| !nearby.members.is_empty())?;
        let call = recording.trace.steps[session.focus(recording, site.suspect)?].call;
        let (_, object) = recording.trace.arguments(call).find(|(name, _)| *name == "self")?;
        Some(
            object
                .children
                .iter()
                .map(|(name, _)| name.clone())
                .filter(|name| !nearby.members.contains(name))
                .collect(),
        )
    };
    let inherited: Vec<String> = seen().unwrap_or_default();
    nearby.members.extend(inherited);
    nearby
}

/// The code whose lines a failure's frames count.
#[derive(Clone, Copy)]
enum Seen {
    Unpatched,
    Patched,
}

/// The failure to show the model: one that is not fixed yet, and that runs this function.
fn failure(session: &Session, site: Site) -> Option<(&Failure, Seen)> {
    let partial = session
        .lineage(site.parent)
        .find(|candidate| candidate.is(Outcome::Partial) || session.headway(candidate) > 0)
        .and_then(|candidate| candidate.verdict());
    let open = |failure: &&Failure| partial.is_none_or(|verdict| !verdict.fixed.contains(&failure.id));
    let runs_it = session.suspects[site.suspect].targets.iter().filter_map(|&index| session.targets().get(index));
    let remaining = runs_it.chain(session.targets()).find(open);
    // After a partial fix the same test may fail in a new way, and a fixed build reveals tests.
    let fresh = partial
        .and_then(|verdict| verdict.failure.as_ref())
        .filter(|fresh| remaining.is_none_or(|old| old.id == fresh.id));
    let target = remaining.or(session.targets().first()).map(|target| (target, Seen::Unpatched));
    fresh.map(|fresh| (fresh, Seen::Patched)).or(target)
}

/// Which line of the site's text a frame is in.
fn line_at(session: &Session, site: Site, seen: Seen, frame: &Frame) -> Option<usize> {
    let code = Some(&session.suspects[site.suspect].code).filter(|code| code.file == frame.file)?;
    let lines = session.text(site).lines();
    match seen {
        Seen::Unpatched => {
            let index = frame.line.checked_sub(code.line)? as usize;
            let line = code.text.lines().nth(index)?;
            lines.enumerate().filter(|(_, new)| *new == line).map(|(at, _)| at).min_by_key(|at| at.abs_diff(index))
        }
        Seen::Patched => {
            let patch = site.parent.map(|parent| session.patch(parent)).unwrap_or_default();
            let index = frame.line.checked_sub(patch.line_after(&code.file, code.line))? as usize;
            (index < lines.count()).then_some(index)
        }
    }
}

/// Coverage has no event for a line such as `else:`, so a line is as hot as its hottest neighbour
/// allows. A line that a patch wrote has not been measured, and counts as hot.
fn heat(suspect: &Suspect, text: &str, failures: &[Failure]) -> Vec<f32> {
    let function = &suspect.code;
    let original: Vec<&str> = function.text.lines().collect();
    let on_stack = |index: usize| {
        failures
            .iter()
            .flat_map(|failure| &failure.frames)
            .any(|frame| frame.file == function.file && frame.line == function.line + index as u32)
    };
    let traced = (0..original.len()).any(on_stack);
    let measured = |index: usize| {
        let at = |index: Option<usize>| index.and_then(|index| suspect.heat.get(index)).copied().unwrap_or(0.0);
        let before = (0..index).rev().find(|&before| !original[before].trim().is_empty());
        match () {
            () if on_stack(index) => 1.0,
            () if suspect.heat.is_empty() => {
                if traced {
                    weights::heat::OFF_THE_STACK
                } else {
                    1.0
                }
            }
            () => at(Some(index))
                .max(weights::heat::NEIGHBOUR * at(before))
                .max(weights::heat::NEIGHBOUR * at(Some(index + 1))),
        }
    };
    let line_heat = |(index, line): (usize, &str)| {
        let same = (0..original.len()).filter(|&old| original[old] == line);
        if original.get(index) == Some(&line) {
            measured(index)
        } else {
            same.min_by_key(|old| old.abs_diff(index)).map_or(1.0, measured)
        }
    };
    text.lines().enumerate().map(line_heat).collect()
}

/// Of equals the middle one, whose window holds the most of the others.
fn hottest(heat: &[f32]) -> usize {
    let most = heat.iter().copied().fold(0.0, f32::max);
    let lines: Vec<usize> = (0..heat.len()).filter(|&line| heat[line] == most).collect();
    lines.get(lines.len() / 2).copied().unwrap_or(0)
}

fn window(text: &str, heat: &[f32], room: usize) -> Range<usize> {
    if text.len() <= room {
        return 0..text.len();
    }
    let centre: usize = text.split_inclusive('\n').take(hottest(heat)).map(str::len).sum();
    let from = centre.saturating_sub(room / 2).min(text.len() - room);
    let start = line_around(text, from).start;
    let end = line_around(text, from + room).start;
    start..text.floor_char_boundary(if end > start { end } else { text.len() }.min(start + 2 * room))
}
