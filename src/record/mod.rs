//! Runs tests once more with probes in their code, and checks that this changed nothing.
//!
//! A recording is a patch and a folder, so runners know nothing of it. `record/probes` finds each function's
//! statements with tree-sitter, notes what they read and write, and puts calls to a runtime around them without
//! moving a line. A probe looks only at what its own statement names, before it runs and after, which is why it
//! nearly always compiles. Python's runtime needs no probes, and finds the same statements by their lines.
//!
//! `APRT_TRACE` names the folder. A runtime counts its reports, and its file `window-N` has three numbers: it
//! keeps those up to the first, and from the second to the third. N is 0; or in Rust and Java, where each file
//! has a runtime of its own, the file's number; or 1 for the tests of C and C++. Each process appends to a
//! `.log`, unbuffered, so that a crash or a kill loses nothing.
//!
//! A line is a mark, a thread, a call's number, a place, and then values, with tabs between. The place is a
//! statement's number for `s` (about to run), `w` (has run) and `t` (a loop's turn), and a function's for `c`
//! (called), `r` (returned), `x` (raised) and `e` (ended). `g` is a gap: in one call, or with call 0 and the
//! count so far as its thread, in the runtime N that is its place. `v` answers a `Question`, with place 1 for an error. A value is JSON: `null` if it cannot be read,
//! a text, `[text, length]`, `[open, close, length, [[label, value], …]]`, or `{"debug": text}`.

mod calls;
mod facts;
pub mod hooks;
pub mod probes;
mod replay;
#[cfg(test)]
pub mod tests;

use crate::config::Expectation;
use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;
use std::time::Instant;

use regex::Regex;

pub use self::calls::add_calls;
pub use self::facts::{Visit, visits};
pub use self::probes::Subject;
pub use self::probes::dialect::{Question, evaluates, hooks, mark_of_needed_files};
use self::probes::{Probed, Refusals};
pub use self::replay::Replay;
use crate::code::{File, Patch};
use crate::session::{Failure, FailureKind, Frame, Snapshot};
use crate::trace::{Recording, SiteKind, Slice, StepId, TOP_LEVEL, Trace, learn_secrets};
use crate::wire;
pub use crate::wire::{read_sifted as sifted, versions_to_json as versions};
use crate::world::{Observation, Probe, RunResult, State, Tester};

/// Reports that are kept of the start of a run, and of its end. There are about two to a step.
const HEAD: u64 = 12_000;
const TAIL: u64 = 8_000;
/// Where test code is counted apart, more of it is kept, since it shows where the failure lies.
const HEAD_OF_TESTS: u64 = 40_000;
/// The second run may be longer than the first said.
const TAIL_ROOM: u64 = 3 * TAIL;
/// A run that takes longer than this is not repeated for the sake of its end.
const REPEATABLE_SECONDS: f64 = 20.0;
/// A compiler may find its objections in several passes.
const MOST_BUILDS: usize = 4;
const MOST_NAMED_LINES: usize = 4;

pub struct Request<'a> {
    pub snapshot: &'a Snapshot,
    /// The subjects' texts have it already.
    pub patch: &'a Patch,
    pub subjects: &'a [Subject],
    /// Gives any other file of the project.
    pub read: &'a dyn Fn(&str) -> Option<String>,
    pub tests: &'a [String],
    /// See `Probe::outside`.
    pub outside: bool,
    /// They do by themselves what they do in the suite. If not, that is run up to its first failure.
    pub selectable: bool,
    /// How the first of them fails without probes, if it does.
    pub failure: Option<&'a Failure>,
    /// That failure may be only that a value is not as the user has said it should be.
    pub expectation: Option<&'a Expectation>,
    /// How long they take without probes, unless they hang.
    pub seconds: Option<f64>,
}

/// Whatever goes wrong with the probes is a note in an empty recording.
pub fn record(tester: &mut dyn Tester, request: &Request) -> RunResult<Recording> {
    let start = Instant::now();
    let mut builds = 0;
    let mut refusals = Refusals::new();
    let (probed, mut observation) = loop {
        let probed = probes::probe(request.subjects, &refusals, request.read);
        let observation = run(tester, request, &probed, &BTreeMap::new())?;
        builds += 1;
        let Some(error) = observation.results.iter().find_map(|result| unbuilt(&result.state)) else {
            break (probed, observation);
        };
        if builds == MOST_BUILDS || !learn(&mut refusals, request.subjects, &[&error.report, &observation.log]) {
            let cause = error.message.lines().next().unwrap_or_default();
            return Ok(unrecorded(format!(
                "the run is not recorded, because the instrumented code does not build: {cause}"
            )));
        }
    };
    let mut read = wire::read_trace(&request.tests.join(", "), probed.map.clone(), &observation.recorded);
    let can_repeat = !read.counts.is_empty() && !has_hung(&observation) && observation.seconds < REPEATABLE_SECONDS;
    let mut has_end = false;
    if let Some(failure) = request.failure.filter(|_| can_repeat) {
        // An assertion that fails need not end the test. If it does, the end is what is wanted.
        let failed_at = reported_step(&read.trace, failure)
            .and_then(|step| read.trace.beside(step, 1))
            .filter(|&next| !read.trace.steps[next].after_gap);
        let failed_at = failed_at.map_or(usize::MAX, usize::from);
        let start = |(&stream, counts): (&usize, &Vec<(usize, u64)>)| {
            let (_, count) = counts.iter().find(|(steps, _)| *steps > failed_at).or(counts.last())?;
            Some((stream, count.saturating_sub(TAIL).max(HEAD)))
        };
        let starts = read.counts.iter().filter_map(start).collect();
        drop(read);
        let second = run(tester, request, &probed, &starts)?;
        has_end = !has_hung(&second);
        observation = if has_end { second } else { observation };
        read = wire::read_trace(&request.tests.join(", "), probed.map.clone(), &observation.recorded);
    }
    if read.trace.steps.is_empty() {
        return Ok(unrecorded(
            "nothing was recorded: the test calls no project function that aprt can instrument".into(),
        ));
    }
    let mut notes = omissions(&read, has_end, &refusals);
    notes.extend(unprobed(&read.trace, &probed.unprobed, request.subjects));
    let recorded = request.failure.and_then(|failure| failure_like(failure, &observation));
    let change = request.failure.and_then(|failure| change_of_outcome(failure, recorded.as_ref()));
    // Probes can change how a runner finds its frames, so the failure without them is the guide.
    let guide = recorded.as_ref().map(|now| request.failure.filter(|failure| failure.id == now.id).unwrap_or(now));
    let slice = guide.and_then(|failure| {
        let reported = reported_step(&read.trace, failure);
        let mut slice = Slice::new(&read.trace, reported.or(read.trace.steps.last_key())?, &failure.message);
        // With only the start of a run, the failing line may be one that ran earlier, and went well.
        let is_earlier = |step| !read.counts.is_empty() && !has_end && read.trace.error_at(step).is_none();
        slice.is_guess = reported.is_none_or(|step| is_earlier(step) && !read.trace.routine_of(step).test);
        Some(slice)
    });
    let expectation = request.expectation.filter(|own| request.failure.is_some_and(|failure| failure.id == own.test));
    let unmet = expectation.and_then(|own| read.trace.look_up(own).filter(|(_, value)| !value.reads_as(&own.value)));
    notes.splice(0..0, change.filter(|_| unmet.is_none()));
    let slice = unmet.map(|(step, value)| Slice::of_value(&read.trace, step, value)).or(slice);
    learn_secrets(&read.trace);
    Ok(Recording {
        slice: slice.unwrap_or_default(),
        trace: read.trace,
        notes,
        seconds: start.elapsed().as_secs_f64(),
        builds,
        answer: read.answer,
    })
}

/// What the fuzzer's traces are read against.
#[cfg(any(test, fuzzing))]
pub fn sample_map() -> crate::trace::Map {
    static MAP: LazyLock<crate::trace::Map> = LazyLock::new(|| {
        let file = File::new("pages.py", include_str!("../../tests/fixtures/recorded/python/pages.py").into());
        probes::probe(&Vec::from_iter(file.map(|file| Subject::new(file, None))), &Refusals::new(), &|_| None).map
    });
    MAP.clone()
}

pub fn unrecorded(why: String) -> Recording {
    Recording { notes: vec![why], ..Recording::default() }
}

fn has_hung(observation: &Observation) -> bool {
    observation.results.iter().any(|result| matches!(result.state, State::Hung(_)))
}

fn unbuilt(state: &State) -> Option<&Failure> {
    if let State::Unbuilt(failure) = state { Some(failure) } else { None }
}

/// `starts` says for each stream of reports where its end begins.
fn run(
    tester: &mut dyn Tester,
    request: &Request,
    probed: &Probed,
    starts: &BTreeMap<usize, u64>,
) -> RunResult<Observation> {
    let window = |stream: usize| {
        let (start, end) = starts.get(&stream).map_or((0, 0), |&start| (start, start + TAIL_ROOM));
        let is_of_tests = probed.map.routines.iter().all(|routine| routine.stream != stream || routine.test);
        (format!("window-{stream}"), format!("{} {start} {end}", if is_of_tests { HEAD_OF_TESTS } else { HEAD }))
    };
    let inputs = probed.inputs.iter().cloned().chain((0..=probed.map.files.len()).map(window)).collect();
    let abilities = tester.abilities();
    // The start of a hang shows as much as the rest of it.
    let timeout =
        request.seconds.map_or(2.0, |seconds| (2.0 * abilities.timeout + 30.0 * seconds).min(60.0).max(2.0 * seconds));
    let probe = Probe {
        only: request.selectable.then(|| request.tests.into()),
        stop: !request.selectable,
        recording: Some(inputs),
        outside: request.outside,
        baseline: true,
        timeout: if request.selectable { timeout } else { timeout.max(abilities.timeout) },
        ..Probe::default()
    };
    let patch = request.patch.changes.iter().chain(&probed.patch.changes).cloned().collect();
    tester.run(request.snapshot, &patch, &probe)
}

/// Takes in the lines that a compiler's output names. False if it names none.
fn learn(refusals: &mut Refusals, subjects: &[Subject], outputs: &[&String]) -> bool {
    // `a.rs:3:9`, Maven's `A.java:[3,9]` and TypeScript's `a.ts(3,9)`.
    static PLACE: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"([^\s/\\:(\[]+\.\w+)(?::\[?|\()(\d+)").expect("a valid pattern"));
    let mut named = std::collections::BTreeSet::new();
    for found in outputs.iter().flat_map(|output| PLACE.captures_iter(output)) {
        let name = &found[1];
        let line = found[2].parse::<u32>().unwrap_or(u32::MAX);
        // A runtime at the file's end is named too, in the notes to an error.
        let has =
            |file: &&File| file.path.rsplit('/').next() == Some(name) && line as usize <= file.text.lines().count();
        named.extend(subjects.iter().map(|subject| &subject.file).filter(has).map(|file| (&file.path, line)));
    }
    named.iter().for_each(|&(path, line)| *refusals.entry(path.clone()).or_default().entry(line).or_default() += 1);
    !named.is_empty()
}

fn omissions(read: &wire::ReadTrace, has_end: bool, refusals: &Refusals) -> Vec<String> {
    let mut notes = Vec::new();
    if let Some(total) = read.counts.values().flatten().map(|(_, count)| count).max() {
        let kept = if has_end { "its start and the steps before the failure are" } else { "its start is" };
        notes.push(format!("the run is long (about {} steps), so only {kept} kept", total / 2));
    }
    if let Some(name) = read.long_calls.first() {
        notes.push(format!("a call of {name} is long, so only its first steps and its last step are kept"));
    }
    let refused: usize = refusals.values().map(BTreeMap::len).sum();
    notes.extend((refused > 0).then(|| {
        format!("the compiler rejected the instrumentation on {refused} of the lines, so their values are missing")
    }));
    notes
}

/// Names the lines that ran and have no step. Without coverage, those are the ones in functions that were called.
fn unprobed(trace: &Trace, lines: &[(String, u32)], subjects: &[Subject]) -> Option<String> {
    let called = BTreeSet::from_iter(trace.calls.iter().map(|call| call.routine));
    let is_in_a_call = |(path, line): &&(String, u32)| {
        let mut routines = called.iter().map(|&id| &trace.map.routines[id]).filter(|own| own.name != TOP_LEVEL);
        routines.any(|own| own.file == *path && own.lines.contains(line))
    };
    let is_covered = |path: &String| subjects.iter().any(|own| own.file.path == *path && own.lines.is_some());
    let lines = Vec::from_iter(lines.iter().filter(|place| is_covered(&place.0) || is_in_a_call(place)));
    let named = Vec::from_iter(lines.iter().take(MOST_NAMED_LINES).map(|(path, line)| format!("{path}:{line}")));
    let more = lines.len() - named.len();
    let more = if more > 0 { format!(" and {more} more lines") } else { String::new() };
    (!named.is_empty()).then(|| format!("aprt cannot record the steps at {}{more}", named.join(", ")))
}

fn failure_like(failure: &Failure, observation: &Observation) -> Option<Failure> {
    observation.failed().find(|result| result.id == failure.id).or(observation.failed().next())?.to_failure()
}

/// What differs from the failure without probes, if anything does.
fn change_of_outcome(failure: &Failure, recorded: Option<&Failure>) -> Option<String> {
    match recorded {
        Some(now) if now.id != failure.id => {
            Some(format!("the test cannot be run by itself, so the values are those of {}", now.id))
        }
        None => {
            Some("recording changed the outcome: the test did not fail, so these values do not show the failure".into())
        }
        Some(now)
            if now.kind == failure.kind && (now.kind == FailureKind::Hung || now.essence() == failure.essence()) =>
        {
            None
        }
        Some(now) => {
            let said = now.message.lines().next().unwrap_or_default();
            match wire::before_probes(said) {
                // The error quotes code, and is the same but for the probes in that.
                Some(start) if !start.is_empty() && failure.message.starts_with(start) => None,
                Some(_) => Some("recording changed the outcome: the test failed in aprt's instrumentation".into()),
                None => Some(format!("recording changed the outcome: the test failed with `{said}`")),
            }
        }
    }
}

/// The step at which the test failed, if there is a sign of it: the last at the innermost frame that
/// has one, or else where a test program first counted a failure.
fn reported_step(trace: &Trace, failure: &Failure) -> Option<StepId> {
    let is_at = |step: StepId, frame: &Frame| {
        trace.site(step).lines.contains(&frame.line) && trace.routine_of(step).file == frame.file
    };
    let mut frames = failure.frames.iter().rev().filter(|_| failure.kind != FailureKind::Hung);
    match frames.find_map(|frame| trace.steps.keys().rfind(|&step| is_at(step, frame))) {
        // `with raises(…)` fails when its block has ended.
        Some(step) if trace.site(step).kind == SiteKind::Enclosure => {
            trace.calls[trace.steps[step].call].steps.last().copied()
        }
        Some(step) => Some(first_reported(trace, step, &failure.message)),
        None => first_counted(trace),
    }
}

/// A call such as Go's `t.Errorf` lets the test go on, so of its turns the message begins with one
/// that need not be the last.
fn first_reported(trace: &Trace, last: StepId, message: &str) -> StepId {
    let goes_on = trace.site(last).kind == SiteKind::Effect && trace.calls[trace.steps[last].call].raised.is_none();
    let first_line = message.lines().next().unwrap_or_default();
    let shown = |&step: &StepId| {
        trace.read(step).filter(|(_, value)| first_line.contains(value.text.trim_matches('"'))).count()
    };
    trace.turns(last).into_iter().filter(|_| goes_on).max_by_key(shown).unwrap_or(last)
}

/// Where the variable that a test program ends with was first changed from an earlier value.
fn first_counted(trace: &Trace) -> Option<StepId> {
    let last = trace
        .steps
        .last_key()
        .filter(|&last| trace.routine_of(last).test && trace.site(last).kind == SiteKind::Return)?;
    trace.site(last).reads.iter().find_map(|name| {
        let earlier =
            |&step: &StepId| trace.origin(step, name).filter(|&writer| trace.site(writer).reads.contains(name));
        std::iter::successors(earlier(&last), earlier).last()
    })
}
