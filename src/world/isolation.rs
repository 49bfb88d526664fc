//! Finds the tests that are not self-contained: those that end differently when they are isolated.

use std::collections::{BTreeSet, HashMap};
use std::mem::discriminant;
use std::sync::LazyLock;

use regex::Regex;

use super::observation::{Observation, State, TestResult};
use super::tester::{Probe, RunError, RunResult};
use crate::code::identifiers;
use crate::session::{Failure, Outside};

/// The words of an error that isolation would cause.
static DENIAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?i)connection ?refused|ECONNREFUSED|ConnectException|network is unreachable|ENETUNREACH|EAI_AGAIN|name resolution|UnknownHost|no such host|read-only file ?system|readonly database|EROFS|permission denied|EACCES|operation not permitted",
    )
    .expect("a valid pattern")
});

/// Runs the tests on code that a person wrote, which is the same each time.
pub type Rerun<'a> = &'a mut dyn FnMut(&Probe) -> RunResult<Observation>;

/// Those of `usual` that end differently when `probe` is run in isolation.
pub fn find_outside(run: Rerun, probe: &Probe, usual: &[&TestResult]) -> RunResult<Option<Outside>> {
    let isolated = Probe { outside: false, ..probe.clone() };
    let first = match run(&isolated) {
        Err(RunError::Conflict(why)) => {
            let tests = usual.iter().map(|result| result.id.clone()).collect();
            return Ok(Some(Outside { tests, obstacle: Some(why), ..Outside::default() }));
        }
        seen => seen?,
    };
    let in_first = by_id(&first);
    let mut differing = usual.to_vec();
    differing.retain(|result| !ends_the_same(result, in_first.get(&*result.id).copied()));
    if differing.is_empty() {
        return Ok(None);
    }
    // Chance, or a time in a message, can make a difference too.
    let again = run(&Probe { outside: true, ..probe.clone() })?;
    let second = run(&isolated)?;
    let [again, second] = [&again, &second].map(by_id);
    differing.retain(|result| {
        let Some(&outside) = again.get(&*result.id) else { return false };
        let is_alike = if ends_the_same(result, Some(outside)) { ends_the_same } else { ends_alike };
        ![&in_first, &second].iter().any(|inside| is_alike(outside, inside.get(&*result.id).copied()))
    });
    let tests = Vec::from_iter(differing.iter().map(|result| result.id.clone()));
    let is_new = |result: &&TestResult| tests.contains(&result.id) || usual.iter().all(|own| own.id != result.id);
    let reaches = reached(first.failed().filter(is_new).filter_map(TestResult::failure));
    Ok((!tests.is_empty()).then_some(Outside { tests, reaches, obstacle: None }))
}

/// For an isolated run that has none to be compared with: the tests that seem to have been kept from something.
pub fn denied<'a>(results: impl Iterator<Item = &'a TestResult>) -> Option<Outside> {
    let failures = Vec::from_iter(results.filter_map(TestResult::failure).filter(|failure| is_denied(failure)));
    let tests = Vec::from_iter(failures.iter().map(|failure| failure.id.clone()));
    (!tests.is_empty()).then(|| Outside { tests, reaches: reached(failures.into_iter()), obstacle: None })
}

fn by_id(seen: &Observation) -> HashMap<&str, &TestResult> {
    seen.results.iter().map(|result| (&*result.id, result)).collect()
}

fn is_denied(failure: &Failure) -> bool {
    DENIAL.is_match(&failure.message) || DENIAL.is_match(&failure.report)
}

fn kind(failure: &Failure) -> (Option<&str>, bool) {
    (identifiers(&failure.message).next().filter(|word| word.ends_with("Error")), is_denied(failure))
}

/// It is the same for failures at the same place and with the same kind of error.
pub fn signature(failure: &Failure) -> String {
    format!("{:?}", (kind(failure), failure.frames.last()))
}

/// In the same state, and if that is a failure, with the same `signature`.
fn ends_alike(usual: &TestResult, other: Option<&TestResult>) -> bool {
    match (&usual.state, other.map(|other| &other.state)) {
        (State::Failed(usual), Some(State::Failed(other))) => signature(usual) == signature(other),
        // Which file a parallel build reports first is chance.
        (State::Unbuilt(usual), Some(State::Unbuilt(other))) => kind(usual) == kind(other),
        (usual, other) => other.is_some_and(|other| discriminant(usual) == discriminant(other)),
    }
}

/// With the same message too.
fn ends_the_same(usual: &TestResult, other: Option<&TestResult>) -> bool {
    let message = |result: &TestResult| match &result.state {
        State::Failed(failure) => Some(failure.essence()),
        _ => None,
    };
    ends_alike(usual, other) && message(usual) == other.and_then(message)
}

/// The addresses that the failures mention, and the paths that they were denied. Where there is none, the error.
fn reached<'a>(failures: impl Iterator<Item = &'a Failure>) -> Vec<String> {
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        let host = r"localhost|\d+(?:\.\d+){3}|(?:[a-z][\w-]*\.)+(?:com|org|net|io|dev|local|internal)";
        Regex::new(&format!(r#"({host})['")]*(?::|, (?:port[ =])?)(\d{{2,5}})\b"#)).expect("a valid pattern")
    });
    static PATH: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"[\s'"](/[^\s'":,]*[^\s'":,.])"#).expect("a valid pattern"));
    let mut places = BTreeSet::new();
    for failure in failures {
        let variables = failure.locals.iter().flat_map(|locals| &locals.values).map(|(_, value)| value);
        let texts = Vec::from_iter([&failure.message, &failure.report].into_iter().chain(variables));
        let addresses = texts.iter().flat_map(|text| ADDRESS.captures_iter(text));
        let mut own = Vec::from_iter(addresses.map(|found| format!("{}:{}", &found[1], &found[2])));
        let denials = texts.iter().flat_map(|text| text.lines()).filter(|line| DENIAL.is_match(line));
        own.extend(denials.flat_map(|line| PATH.captures_iter(line)).map(|found| found[1].to_owned()));
        if own.is_empty() {
            let error = texts.iter().find_map(|text| DENIAL.find(text));
            let is_of_files =
                |error: &str| ["read", "erofs", "permi", "eacces"].iter().any(|word| error.contains(word));
            let kind = |error: &str| if is_of_files(&error.to_lowercase()) { "a file or a socket" } else { "a server" };
            own.extend(error.map(|error| kind(error.as_str()).to_owned()));
        }
        places.extend(own);
    }
    places.into_iter().collect()
}
