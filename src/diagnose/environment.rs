//! Failures for which the code may not be to blame: a missing variable, service, program or file.
//!
//! The same errors come of plain bugs, such as a misspelt name or a handler for the wrong error. So the
//! environment is to blame only if the test itself asked for the thing, or the project says that it needs it.

use crate::code::Ecosystem;
use std::rc::Rc;

use super::complaint::{Complaint, pattern};
use super::sources::{Sources, name_of, stem_of};
use crate::code::{File, Language, identifiers};
use crate::session::{Diagnosis, Failure, Kind};

/// The usual ports of services.
const SERVICES: [(&str, &str); 6] = [
    ("5432", "PostgreSQL"),
    ("3306", "MySQL"),
    ("6379", "Redis"),
    ("27017", "MongoDB"),
    ("5672", "RabbitMQ"),
    ("9092", "Kafka"),
];
/// Files that are no source code, in which to look for what a project needs.
const MOST_READ: usize = 200;

pub struct Blame {
    pub diagnosis: Diagnosis,
    /// If not, it is a guess, and the search goes on.
    pub is_proven: bool,
}

impl Blame {
    pub fn new(text: String, command: Option<String>, is_proven: bool) -> Self {
        let command = command.filter(|_| is_proven);
        let text = command.as_ref().map_or(text.clone(), |command| format!("{text}; `{command}` would fix that"));
        Blame { diagnosis: Diagnosis { command, ..Diagnosis::new(Kind::Environment, text) }, is_proven }
    }
}

/// A word from the tests' output goes into a command only if a shell reads it as just that word.
pub fn is_plain(word: &str) -> bool {
    !word.starts_with('-') && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./@".contains(c))
}

/// The files that a failure passed through, outermost first, each with its line.
fn stack(sources: &Sources, failure: &Failure) -> Vec<(Rc<File>, u32)> {
    let frames = failure.place.iter().chain(&failure.frames);
    frames.filter_map(|frame| Some((sources.file(&frame.file)?, frame.line))).collect()
}

/// Whether the failing test's file has such words, by which it may bring the error about itself.
pub fn is_staged(sources: &Sources, failure: &Failure, words: &str) -> bool {
    let words = pattern(words);
    stack(sources, failure).iter().any(|(file, line)| file.is_test_line(*line) && words.is_match(&file.text))
}

/// The test made such a call itself, with none of the project's code in between.
fn is_tests_own(sources: &Sources, failure: &Failure, call: &str) -> bool {
    stack(sources, failure).iter().all(|(file, line)| file.is_test_line(*line)) && is_staged(sources, failure, call)
}

/// The code that failed has a handler, which may have been meant for this error.
fn is_handled(sources: &Sources, failure: &Failure) -> bool {
    stack(sources, failure).iter().filter_map(|(file, line)| file.function_at(*line)).any(|function| {
        !function.test && identifiers(&function.region().text).any(|word| ["except", "catch"].contains(&word))
    })
}

/// The project's docs or settings name it.
fn is_declared(sources: &Sources, name: &str) -> bool {
    let word = pattern(&format!(r"(?:^|[^0-9A-Za-z_-]){}(?:$|[^0-9A-Za-z_-])", regex::escape(name)));
    let others =
        sources.paths().iter().filter(|path| Language::of(path).is_none() && !Language::belongs_to_tests(path));
    others.take(MOST_READ).filter_map(|path| sources.text(path)).any(|text| word.is_match(&text))
}

pub fn of_failure(sources: &Sources, failure: &Failure, complaint: &Complaint) -> Option<Blame> {
    let words = format!("{}\n{}", failure.message, failure.report);
    let blame = service(sources, failure, &words)
        .or_else(|| variable(sources, failure, complaint, &words))
        .or_else(|| file(sources, failure, complaint, &words))?;
    // A comparison that fails may only quote such an error.
    let is_comparison = pattern(r"^(?i:assert|expect)|AssertionError|AssertionFailed|\b(want|expected)\b");
    let is_in_doubt = is_comparison.is_match(&failure.message) || is_handled(sources, failure);
    Some(if is_in_doubt { Blame { is_proven: false, ..blame } } else { blame })
}

fn service(sources: &Sources, failure: &Failure, words: &str) -> Option<Blame> {
    let refusal = r"[cC]onnection ?[rR]efused|ECONNREFUSED|ConnectException|EAI_AGAIN|ENOTFOUND|UnknownHostException|name resolution|no such host";
    if !pattern(refusal).is_match(words) || is_staged(sources, failure, refusal) {
        return None;
    }
    let address =
        pattern(r"(localhost|[0-9]+(?:\.[0-9]+){3}|::1)(?:\)?:|['\x22]\)?, (?:port[= ])?)([0-9]{2,5})").captures(words);
    let is_own = is_tests_own(sources, failure, r"(?i)connect|dial|urlopen|fetch\(|new socket");
    let Some((_, [host, port])) = address.map(|found| found.extract()) else {
        return Some(Blame::new("the test needs a service that does not answer".into(), None, is_own));
    };
    let known = SERVICES.iter().find(|(usual, _)| *usual == port).map(|(_, name)| *name);
    let name = known.unwrap_or("a service");
    let text = format!(
        "the test needs {name} at {host}:{port}, but nothing is listening there; start it, and run the tests again"
    );
    // A test that starts a server, or stands in for one, needs no other.
    let has_server = is_staged(sources, failure, r"(?i)listen|bind\(|server|mock|patch|stub|fake");
    Some(Blame::new(text, None, is_own || !has_server && (known.is_some() || is_declared(sources, port))))
}

/// A variable counts if the error names it, or if it is read with no default just where the error is.
fn variable(sources: &Sources, failure: &Failure, complaint: &Complaint, words: &str) -> Option<Blame> {
    let read = pattern(
        r#"(?:environ\[|environ\.get\(|[gG]etenv\(|LookupEnv\(|env::var(?:_os)?\(|env!\(|process\.env\[)["']([A-Za-z_][0-9A-Za-z_]*)["'][)\]]|process\.env\.([A-Z_][0-9A-Z_]*)"#,
    );
    let sets_any = r"(?i:(?:set|del|put|unset|clear|stub)_?env|(?:set|remove)_var|patch\.dict|environ\.(?:pop|clear|update|setdefault)|del os\.environ|delete process\.env)|(?:environ|process\.env)\S* = ";
    if is_staged(sources, failure, sets_any) {
        return None;
    }
    let is_void =
        pattern(r"NullPointer|is null|NotPresent|NoneType|undefined|null not valid|from null|parsing \x22\x22")
            .is_match(&failure.message);
    let frames = failure.frames.iter().rev().chain(&complaint.at).chain(&failure.place);
    let near: Vec<_> = frames.filter_map(|frame| Some((sources.file(&frame.file)?, frame.line))).collect();
    let all = near.first().map(|(file, _)| sources.mentioning(file.language.ecosystem, "nv")).unwrap_or_default();
    for file in &all {
        for found in read.captures_iter(&file.text) {
            let whole = found.get(0)?;
            let name = found.extract::<1>().1[0];
            let line = file.line_of(whole.start());
            let rest = file.text[whole.end()..].lines().next().unwrap_or_default();
            let has_default =
                ["||", "??", " or ", "unwrap_or", ".ok()", "is_ok", "= "].iter().any(|sign| rest.contains(sign));
            let held =
                identifiers(file.line(line).split('=').next().unwrap_or_default()).last().filter(|held| held.len() > 2);
            let is_at_the_error = near.first().is_some_and(|(own, at)| {
                own.path == file.path && (*at == line || held.is_some_and(|held| own.line(*at).contains(held)))
            });
            let is_named = identifiers(&failure.message).any(|word| word == name)
                || words.contains(&format!("KeyError: '{name}'"));
            // A test that sets the variable itself is not short of it.
            let sets = pattern(&format!(r#"(?i:setenv|set_var|putenv)\(["']{name}["']|{name}["']?\]? = "#));
            let is_set = || {
                sources.repository.variables().iter().any(|own| own == name)
                    || all.iter().any(|other| other.is_test() && sets.is_match(&other.text))
            };
            if (is_named || is_void && is_at_the_error && !has_default) && !is_set() {
                let is_asked_for = file.is_test_line(line) || is_declared(sources, name);
                let is_proven = is_asked_for || is_named && !is_misspelt(sources, name, &all);
                return Some(Blame::new(
                    format!("the variable {name} is not set"),
                    Some(format!("export {name}=…")),
                    is_proven,
                ));
            }
        }
    }
    None
}

/// The environment or the project has a name that is nearly this one.
fn is_misspelt(sources: &Sources, name: &str, code: &[Rc<File>]) -> bool {
    let is_near = |other: &str| {
        other != name
            && other.len().abs_diff(name.len()) <= 2
            && strsim::osa_distance(other, name) <= 1 + name.len() / 10
    };
    let others = sources.paths().iter().filter(|path| Language::of(path).is_none()).take(MOST_READ);
    let mut texts = others.filter_map(|path| sources.text(path)).chain(code.iter().map(|file| file.text.clone()));
    sources.repository.variables().iter().any(|own| is_near(own)) || texts.any(|text| identifiers(&text).any(is_near))
}

fn file(sources: &Sources, failure: &Failure, complaint: &Complaint, words: &str) -> Option<Blame> {
    if is_staged(sources, failure, "FileNotFound|NoSuchFile|ENOENT|ErrNotExist|ErrorKind::NotFound") {
        return None;
    }
    let said = |regex: &str| Some(pattern(regex).captures(words)?.iter().flatten().last()?.as_str().to_owned());
    let program = said(
        r#"exec: "([^"]+)": executable file not found|Cannot run program "([^"]+)"|spawn(?:Sync)? (\S+) ENOENT|([^\s:]+): (?:command )?not found\n"#,
    );
    let named = said(
        r#"No such file or directory: '([^']+)'|no such file or directory, \w+ '([^']+)'|(?:open|stat) (\S+): no such file|NoSuchFileException: (\S+)|FileNotFoundException: (\S+) \("#,
    );
    // Rust's error has no path, so it is the one on the line that failed.
    let on_the_line = || {
        let file = complaint.file(sources).filter(|_| words.contains("kind: NotFound"))?;
        let near = file.text.get(file.start_of(complaint.line().saturating_sub(3))..complaint.bytes(&file).end)?;
        Some(pattern(r#"(?:new|open|read\w*|join)\("([^"]+)"\)"#).captures_iter(near).last()?[1].to_owned())
    };
    let path = program.clone().or(named).or_else(on_the_line).filter(|path| is_plain(path))?;
    let name = name_of(&path);
    let ecosystem = Ecosystem::of(&complaint.at.as_ref().or(failure.place.as_ref())?.file)?;
    let spelt: Vec<_> = sources.mentioning(ecosystem, name);
    let spawns = |file: &File| {
        file.text
            .lines()
            .any(|line| line.contains(name) && (line.contains("subprocess") || line.contains("Command::new")))
    };
    if program.is_some() || words.contains("subprocess.py") || spelt.iter().any(|file| spawns(file)) {
        let is_own =
            is_tests_own(sources, failure, r"subprocess|Command(::new)?\(|spawn|execFile|execSync|ProcessBuilder");
        let text = format!("the program {name} is not installed, or is not on the PATH");
        return Some(Blame::new(text, None, is_own || is_declared(sources, name)));
    }
    // A path that the code got wrong, or a file that it should have written, is a bug.
    let writes = pattern(r#"(?i)write|create|dump|save|mkdir|tmp|temp|["'][wa]b?["']"#);
    let is_output =
        spelt.iter().flat_map(|file| file.text.lines()).any(|line| line.contains(name) && writes.is_match(line));
    let is_elsewhere = sources
        .paths()
        .iter()
        .any(|own| name_of(own) == name || stem_of(own) == stem_of(name) && Ecosystem::of(own).is_none());
    if spelt.is_empty() || is_output || is_elsewhere || path.contains("/tmp") && !words.contains("/aprt/") {
        return None;
    }
    let path = path.trim_start_matches("./");
    if sources.repository.has_file(path) {
        let text = format!(
            "the test reads {path}, which is missing from aprt's copy of the project; list it under `link` in aprt.toml"
        );
        return Some(Blame::new(text, None, true));
    }
    let commits = sources.repository.commits(1);
    let is_committed = commits.first().is_some_and(|last| sources.repository.text_in(&last.id, path).is_some());
    let is_own = is_tests_own(sources, failure, r"(?i)\bopen\(|read_?(text|bytes|to_string|file|all|string)");
    // The code may be meant to do without a file that the test names.
    let is_needed = is_declared(sources, name) && !spelt.iter().any(|file| file.is_test());
    let text = format!("the test reads the file {path}, which does not exist");
    Some(Blame::new(text, is_committed.then(|| format!("git restore {path}")), is_committed || is_own || is_needed))
}
