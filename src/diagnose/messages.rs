//! Reads what compilers and runtimes say is wrong.

use super::complaint::{Complaint, Shape, pattern};
use super::rules;
use super::rules::errors::Messages;
use super::sources::Sources;
use crate::code::Ecosystem;
use crate::session::{Failure, FailureKind, Frame};
use crate::world::Observation;
use regex::Regex;
use std::sync::LazyLock;

const MOST: usize = 200;

/// The words for a syntax error that most compilers share.
const SYNTAX: [&str; 4] = [
    r"SyntaxError|syntax error",
    r"^expected (?:'|one of|expression|identifier|item|initializer|primary|declaration|unqualified|operand)",
    r"(?:'|<\w+>) expected|unclosed|missing ','",
    r"closing delimiter|missing terminating|not terminated|at end of input|is not allowed here",
];

/// From a name and its owner.
type Make = fn(String, String) -> Shape;

type Part = fn(Messages) -> &'static [&'static str];

/// In the order in which they are tried.
const SHAPES: [(Make, Part); 6] = [
    (|name, owner| Shape::Undefined { name, owner }, |all| all.undefined),
    (|module, _| Shape::NoModule { module }, |all| all.no_module),
    (|module, _| Shape::UnusedImport { module }, |all| all.unused_import),
    (|name, _| Shape::Private { name }, |all| all.private),
    (|name, owner| Shape::Missing { name, owner }, |all| all.missing),
    (|_, _| Shape::Syntax, |all| all.syntax),
];

/// What a message says, and whose words those are.
fn read(text: &str) -> Option<(Shape, Option<Ecosystem>)> {
    static PATTERNS: LazyLock<Vec<(Make, Option<Ecosystem>, Regex)>> = LazyLock::new(|| {
        let groups = [("‹N›", r"(?P<name>[\w$#]+)"), ("‹O›", r"(?P<owner>[\w$.:/@-]+)"), ("‹M›", r"(?P<name>[^\s']+)")];
        // Unicode's classes take far longer to compile than every run spends on matching.
        let compile = |text: &str| pattern(&filled(text, &groups).replace(r"\w", "[[:word:]]"));
        let mut all = Vec::new();
        for (make, part) in SHAPES {
            for rules in rules::all() {
                all.extend(
                    part(rules.errors.messages()).iter().map(|text| (make, Some(rules.ecosystem), compile(text))),
                );
            }
        }
        all.extend(SYNTAX.map(|text| ((|_, _| Shape::Syntax) as Make, None, compile(text))));
        all
    });
    let text = text.replace(['‘', '’', '`', '"'], "'");
    PATTERNS.iter().find_map(|(make, speaker, pattern)| {
        let found = pattern.captures(&text)?;
        let part = |name| found.name(name).map_or("", |part| part.as_str()).to_owned();
        Some((make(part("name"), part("owner")), *speaker))
    })
}

fn filled(pattern: &str, groups: &[(&str, &str)]) -> String {
    groups.iter().fold(pattern.into(), |pattern, (mark, group)| pattern.replace(mark, group))
}

pub fn shape_of(text: &str) -> Shape {
    read(text).map_or(Shape::Other, |(shape, _)| shape)
}

/// The language whose tools say this, for a message that names no file.
pub fn speaker(text: &str) -> Option<Ecosystem> {
    read(text)?.1
}

/// In the order in which they were made.
pub fn complaints(failures: &[Failure], seen: &Observation, sources: &Sources) -> Vec<Complaint> {
    let is_unbuilt = |failure: &Failure| failure.kind == FailureKind::Unbuilt;
    let frames: Vec<Frame> = failures.iter().take(MOST).flat_map(|failure| failure.frames.clone()).collect();
    // A command that aprt has no runner for does not tell a build from a test.
    let may_be_unbuilt = !failures.is_empty() && seen.passed().next().is_none() || failures.iter().any(is_unbuilt);
    let log = if may_be_unbuilt { &*seen.log } else { "" };
    let mut found = of_compilers(log, &|mention| sources.resolve(mention, &frames));
    let is_told = |failure: &&Failure| !found.is_empty() && (is_unbuilt(failure) || failures.len() == 1);
    let others = failures.iter().take(MOST).filter(|failure| !is_told(failure));
    found.extend(others.map(|failure| of_failure(failure, &seen.log, sources)).collect::<Vec<_>>());
    let mut distinct = Vec::new();
    for complaint in found.into_iter().take(MOST) {
        if !distinct.contains(&complaint) {
            distinct.push(complaint);
        }
    }
    distinct
}

fn of_compilers(log: &str, resolve: &dyn Fn(&str) -> Option<String>) -> Vec<Complaint> {
    static ERRORS: LazyLock<Vec<Regex>> = LazyLock::new(|| {
        // Some compilers name the symbol on lines of their own, after the code and a caret.
        let text = r"(?P<text>.+)(?P<more>(?:(?:\n.*\n *\^)?\n(?:\[ERROR\])? +(?:symbol|location|reason): .+)*)";
        let groups = [("‹PATH›", r"(?P<path>[^:\n]+?"), ("‹LINE›", "(?P<line>[0-9]+)"), ("‹TEXT›", text)];
        let own = rules::all().into_iter().flat_map(|rules| rules.errors.build_errors());
        let all = own.chain([&"^ *‹PATH›):‹LINE›(?::[0-9]+)?: (?:fatal )?error: ‹TEXT›"]);
        all.map(|error| pattern(&format!("(?m){}", filled(error, &groups)))).collect()
    });
    let complaint = |found: regex::Captures| {
        let part = |name| found.name(name).map_or("", |part| part.as_str());
        let at = match part("path") {
            "" => None,
            path => Some(Frame { file: resolve(path)?, line: part("line").parse().ok()? }),
        };
        let text = part("text").trim().to_owned();
        let shape = shape_of(&format!("{text}{}", part("more").replace('\n', " ")));
        Some(Complaint { shape, text, at, is_of_build: true })
    };
    ERRORS.iter().flat_map(|error| error.captures_iter(log).take(MOST)).filter_map(complaint).collect()
}

fn of_failure(failure: &Failure, log: &str, sources: &Sources) -> Complaint {
    static RAISED: LazyLock<Regex> = LazyLock::new(|| pattern(r"(?m)^(?:E +|# )?([A-Za-z.]*Error\b.*:.+)"));
    static IMPORTER: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"(?:imported from |' from '|Require stack:\n- )([^\s']+)"));
    static UNPARSED: LazyLock<Regex> =
        LazyLock::new(|| pattern(r#"(?m)File "([^"\n]+)", line ([0-9]+)$|^(?:# )?(?:file://)?([^\s:]+):([0-9]+)$"#));
    let mut text = failure.message.lines().next().unwrap_or_default().to_owned();
    let mut shape = shape_of(&text);
    // A file that does not load may be reported as no more than that.
    let report = if failure.report.contains("Error") { &failure.report } else { log };
    if shape == Shape::Other && !text.contains("Error") && !text.contains("assert") {
        let raised = RAISED.captures_iter(report).map(|found| (shape_of(&found[1]), found[1].to_owned()));
        (shape, text) = raised.take(MOST).find(|(shape, _)| *shape != Shape::Other).unwrap_or((shape, text));
    }
    // A file that does not parse or link is in no frame of the stack.
    let unparsed = UNPARSED.captures_iter(report).filter(|_| shape == Shape::Syntax || text.contains("export"));
    let place = |found: regex::Captures| {
        let (_, [path, line]) = found.extract();
        Some(Frame { file: sources.resolve(path, &failure.frames)?, line: line.parse().ok()? })
    };
    let importer = || {
        let named = IMPORTER.captures(&failure.message).map_or(&*failure.id, |found| found.extract::<1>().1[0]);
        Some(Frame { file: sources.resolve(named, &[])?, line: 1 })
    };
    let named = unparsed.filter_map(place).last();
    let on_the_stack = failure.frames.last().or(failure.place.as_ref());
    let is_of_build = failure.kind == FailureKind::Unbuilt;
    // Sound code says the same of a text that it is given or makes: JSON, SQL, or source of its own.
    let is_sound = |frame: &Frame| sources.file(&frame.file).is_some_and(|file| super::damage::parses(&file));
    if shape == Shape::Syntax && !is_of_build && named.is_none() && on_the_stack.is_some_and(is_sound) {
        shape = Shape::Other;
    }
    Complaint { shape, text, at: named.or(on_the_stack.cloned()).or_else(importer), is_of_build }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_toolchain_s_words_for_a_missing_name_give_the_name_and_its_owner() {
        for (text, name, owner) in [
            ("NameError: name 'json' is not defined", "json", ""),
            ("AttributeError: 'Cart' object has no attribute 'clear'", "clear", "Cart"),
            ("TypeError: this.subtotal is not a function", "subtotal", "this"),
            ("undefined: price.Format", "Format", "price"),
            (
                "cannot find symbol  symbol:   method subtotal()  location: variable cart of type shop.Cart",
                "subtotal",
                "shop.Cart",
            ),
            ("‘accumulate’ is not a member of ‘std’", "accumulate", "std"),
            ("no field `items` on type `&Cart`", "items", "Cart"),
            ("unresolved import `crate::money::discount`", "discount", "crate::money"),
        ] {
            assert_eq!(shape_of(text), Shape::Missing { name: name.into(), owner: owner.into() }, "{text}");
        }
        for text in ["assert 3 == 4", "AssertionFailedError: a.txt ==> expected: <5> but was: <6>"] {
            assert_eq!(shape_of(text), Shape::Other, "{text}");
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_log_gives_complaints_with_words(log in r"(a\.go|:|[0-9]{1,12}|: error: |\[ERROR\] |\n| --> |error: x|\PC){0,80}") {
            let found = of_compilers(&log, &|path| Some(path.into()));
            assert!(found.iter().all(|complaint| log.contains(&complaint.text)));
        }
    }
}
