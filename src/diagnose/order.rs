//! Finds the test after which another fails.

use super::complaint::pattern;
use super::inquiry::{Findings, Inquiry};
use super::sources::Sources;
use crate::code::{File, Function, Patch, Sort, identifiers};
use crate::session::{Diagnosis, Failure, Kind};
use crate::world::RunResult;

pub fn find(inquiry: &mut Inquiry, sources: &Sources, target: &String, before: &[String]) -> RunResult<Findings> {
    let polluter = polluter(before, &mut |tests| {
        let only = Some([tests, std::slice::from_ref(target)].concat());
        let seen = inquiry.run(inquiry.snapshot, &Patch::default(), only)?;
        Ok(seen.map(|seen| seen.failed().any(|result| result.id == *target)))
    })?;
    let is_settled =
        polluter.is_some_and(|test| meddles(sources, test)) && !inquiry.failures.iter().any(holds_for_any_state);
    let why = if is_settled { ", which leaves shared state changed" } else { "" };
    let text = format!(
        "{} passes by itself, and fails after {}{why}",
        short(target),
        polluter.map_or("other tests", |id| short(id))
    );
    Ok(Findings { diagnosis: Some(Diagnosis::new(Kind::Order, text)), is_settled, ..Findings::default() })
}

/// A check that has a shared constant on both of its sides should hold whatever another test has made of that.
fn holds_for_any_state(failure: &Failure) -> bool {
    let line = || {
        let (source, line) = failure.source.as_ref().zip(failure.failing_line())?;
        source.text.lines().nth(line.checked_sub(source.line)? as usize)?.split_once("==")
    };
    let is_shared = |name: &&str| name.len() > 1 && *name == name.to_uppercase();
    line().is_some_and(|(left, right)| {
        identifiers(left).filter(is_shared).any(|name| identifiers(right).any(|it| it == name))
    })
}

fn short(id: &str) -> &str {
    id.rsplit("::").next().unwrap_or_default()
}

/// The last of the tests that must come before the target for it to fail. `fails_after` runs some
/// of them and then the target, and gives None when there is no time left.
fn polluter<'a>(
    before: &'a [String],
    fails_after: &mut dyn FnMut(&[String]) -> RunResult<Option<bool>>,
) -> RunResult<Option<&'a String>> {
    let mut tests = before;
    while tests.len() > 1 {
        let (earlier, later) = tests.split_at(tests.len() / 2);
        tests = match fails_after(later)? {
            Some(true) => later,
            Some(false) => earlier,
            None => return Ok(None),
        };
    }
    Ok(if fails_after(tests)? == Some(true) { tests.first() } else { None })
}

/// Whether the test itself changes what other tests share. If not, the code may be leaking state.
fn meddles(sources: &Sources, id: &str) -> bool {
    let name = id.split('[').next().unwrap_or_default().rsplit([':', '#', '>']).next().unwrap_or_default().trim();
    let name = if name.contains(' ') { name } else { name.rsplit('.').next().unwrap_or_default() };
    let files = sources
        .paths()
        .iter()
        .filter_map(|path| sources.file(path))
        .filter(|file| !name.is_empty() && file.text.contains(name));
    files.into_iter().any(|file| {
        let line = file.text.find(name).map_or(0, |at| file.line_of(at));
        let own = file.functions().iter().find(|own| own.short_name() == name).map(|own: &Function| own.text.clone());
        let body =
            own.unwrap_or_else(|| file.text[file.start_of(line)..].split("\n})").next().unwrap_or_default().into());
        file.is_test_line(line) && changes_shared_state(sources, &file, &body)
    })
}

fn changes_shared_state(sources: &Sources, file: &File, body: &str) -> bool {
    let is_local = |name: &str| {
        ["self", "this"].contains(&name)
            || pattern(&format!(r"(?:\w |, ){name}\b[^=\n(]*=[^=]|\b{name} :=")).is_match(body)
            || file.language.assignment_declares && body.contains(&format!(" {name} = "))
    };
    let is_data =
        |name: &str| sources.definitions(file.language.ecosystem, name).iter().any(|(_, own)| own.sort == Sort::Data);
    let assignments = pattern(
        r"(?m)^\s*(?:del |delete )?([A-Za-z_][0-9A-Za-z_]*)(?:[^=\n (]* [-+]?= |[\w.:]*(?:\.|::)(?:set|Set|register|Register|put|append|push|add|clear|update|pop|remove|chdir)\w*\()",
    );
    let assigns = assignments.captures_iter(body).any(|found| !is_local(&found[1]));
    assigns
        || identifiers(body).any(|word| {
            word.len() > 3
                && (word.starts_with("set_")
                    || word.starts_with("Set")
                    || word.starts_with("register")
                    || is_data(word) && (word == word.to_uppercase() || assignments.is_match(body)))
        })
}
