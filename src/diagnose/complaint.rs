//! What compilers and runtimes say is wrong, in one form.

use std::ops::Range;
use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

use super::sources::Sources;
use crate::code::File;
use crate::session::{Failure, FailureKind, Frame};
use crate::world::Observation;

const MOST: usize = 200;

#[derive(Clone, Debug, PartialEq)]
pub enum Shape {
    /// A name that is not to be found, in its `owner` if that is not empty.
    Missing {
        name: String,
        owner: String,
    },
    /// It is declared, or an interface asks for it, and has no body.
    Undefined {
        name: String,
        owner: String,
    },
    Private {
        name: String,
    },
    NoModule {
        module: String,
    },
    UnusedImport {
        module: String,
    },
    Syntax,
    Other,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Complaint {
    pub shape: Shape,
    pub text: String,
    pub at: Option<Frame>,
    /// It comes before any test.
    pub is_of_build: bool,
}

pub fn pattern(pattern: &str) -> Regex {
    Regex::new(pattern).expect("a valid pattern")
}

type Make = fn(String, String) -> Shape;

/// `N` stands for the name, `O` for its owner, and `M` for a module. Quotes are all `'`.
const SHAPES: [(Make, &[&str]); 6] = [
    (
        |name, owner| Shape::Undefined { name, owner },
        &[
            r"undefined reference to '(?:\w+::)*?(?:‹O›::)?‹N›(?:\[[^\]]*\])?[(']",
            r"‹O› does not implement .*missing (?:method )?‹N›(?: method)?\)",
            r"‹O› is not abstract and does not override abstract method ‹N›",
            r"abstract class ‹O› with(?:out an implementation for)? abstract methods? '?‹N›",
        ],
    ),
    (
        |module, _| Shape::NoModule { module },
        &[
            r"No module named '‹M›'",
            r"Cannot find (?:module|package) '‹M›'",
            r"(?:Failed to (?:load url|resolve import)) '?‹M›",
            r"no required module provides package ‹M›;",
            r"missing go.sum entry for module providing package ‹M›",
            r"cannot find module providing package ‹M›:",
            r"package ‹M› (?:is not in (?:std|GOROOT)|does not exist)",
            r"^'?‹M›(?:: No such file or directory|' file not found)",
            r"file not found for module '‹M›'",
            r"can't find crate for '‹M›'",
        ],
    ),
    (
        |module, _| Shape::UnusedImport { module },
        &[r"'‹M›' imported (?:as \w+ )?and not used", r"imported and not used: '‹M›'", r"unused imports?: '‹M›'"],
    ),
    (
        |name, _| Shape::Private { name },
        &[r"'‹N›' (?:of \w+ '[^']+' )?is private$", r"declares '‹N›' locally, but it is not exported"],
    ),
    (
        |name, owner| Shape::Missing { name, owner },
        &[
            r"cannot import name '‹N›' from '‹O›'",
            r"'‹O›' (?:object )?has no attribute '‹N›'",
            r"does not have the attribute '‹N›'",
            r"(?:name '|ReferenceError: |^)‹N›'? is not defined",
            r"module '‹O›' does not provide an export named '‹N›'",
            r"Named export '‹N›' not found",
            r"(?:‹O›\.)?‹N›\)? is not a (?:function|constructor)",
            r"Module ''‹O›'' has no exported member '‹N›'",
            r"Property '‹N›' does not exist on type '‹O›'",
            r"Cannot find name '‹N›'",
            r"undefined: (?:‹O›\.)?‹N›",
            r"\(type \*?‹O› has no field or method ‹N›",
            r"unknown field '?‹N›'? in struct literal of type ‹O›",
            r"cannot find symbol.*symbol: +\w+ ‹N›(?:.*location: (?:variable \w+ of type|\w+) ‹O›)?",
            r"'‹N›' is not a member of '‹O›'",
            r"'(?:\w+ )*‹O›'(?: \{[^}]*\})? has no member named '‹N›'",
            r"no (?:member|type|template) named '‹N›' in (?:namespace )?'‹O›'",
            r"'‹N›' in namespace '‹O›' does not name",
            r"'(?:‹O›::)?‹N›' (?:was not declared|undeclared|does not name a type|has not been declared)",
            r"(?:unknown type name|implicit declaration of function|undeclared (?:identifier|function)) '‹N›'",
            r"'std::‹N›(?:<.*>)? \w+' has (?:initializer but )?incomplete type",
            r"no declaration matches '.*?‹O›::‹N›\(",
            r"cannot find [\w ,]+ '‹N›' in (?:this scope|\w+ '‹O›')",
            r"use of (?:undeclared [\w ]+|unresolved module or unlinked crate) '‹N›'",
            r"could not find '‹N›' in (?:'‹O›')?",
            r"unresolved imports? '(?:‹O›::)?‹N›'",
            r"no [\w ]+ '‹N›' (?:found for [\w ]+|on type) '(?:&(?:mut )?)*‹O›",
            r"'‹O›' (?:has no|does not have a) field named '‹N›'",
            r"method '‹N›' is not a member of trait '‹O›'",
        ],
    ),
    (
        |_, _| Shape::Syntax,
        &[
            r"SyntaxError|IndentationError|TabError|syntax error|PARSE_ERROR|Transform failed|Failed to parse",
            r"^expected (?:'|one of|expression|identifier|item|initializer|primary|declaration|unqualified|operand)",
            r"(?:'|<\w+>) expected|illegal start of|reached end of file|not a statement|unclosed|missing ','",
            r"closing delimiter|missing terminating|not terminated|at end of input|is not allowed here",
        ],
    ),
];

pub fn shape_of(text: &str) -> Shape {
    static PATTERNS: LazyLock<Vec<(Make, Regex)>> = LazyLock::new(|| {
        let groups = [("‹N›", r"(?P<name>[\w$#]+)"), ("‹O›", r"(?P<owner>[\w$.:/@-]+)"), ("‹M›", r"(?P<name>[^\s']+)")];
        let compile = |text: &&str| {
            let filled = groups.iter().fold(text.to_string(), |text, (mark, group)| text.replace(mark, group));
            // Unicode's classes take far longer to compile than every run spends on matching.
            pattern(&filled.replace(r"\w", "[[:word:]]"))
        };
        SHAPES.iter().flat_map(|&(make, texts)| texts.iter().map(move |text| (make, compile(text)))).collect()
    });
    let text = text.replace(['‘', '’', '`', '"'], "'");
    let shape = |(make, pattern): &(Make, Regex)| {
        let found = pattern.captures(&text)?;
        let part = |name| found.name(name).map_or("", |part| part.as_str()).to_owned();
        Some(make(part("name"), part("owner")))
    };
    PATTERNS.iter().find_map(shape).unwrap_or(Shape::Other)
}

impl Complaint {
    pub fn file(&self, sources: &Sources) -> Option<Rc<File>> {
        sources.file(&self.at.as_ref()?.file)
    }

    pub fn line(&self) -> u32 {
        self.at.as_ref().map_or(0, |at| at.line)
    }

    /// The bytes of its line in its file.
    pub fn bytes(&self, file: &File) -> Range<usize> {
        file.start_of(self.line())..file.start_of(self.line().saturating_add(1))
    }

    /// As in "cart.py:12".
    pub fn place(&self) -> String {
        self.at.as_ref().map_or_else(|| "the project".into(), |at| format!("{}:{}", at.file, at.line))
    }

    /// The same fault, wherever its line has moved to.
    pub fn is_like(&self, other: &Complaint) -> bool {
        let is_named = !matches!(self.shape, Shape::Syntax | Shape::Other);
        let [ours, theirs] = [self, other].map(|complaint| complaint.at.as_ref().map(|at| &at.file));
        ours == theirs && self.shape == other.shape && (is_named || self.text == other.text)
    }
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
    static ERRORS: LazyLock<[Regex; 6]> = LazyLock::new(|| {
        let (path, line, column, text) = (r"(?P<path>[^:\n]+?", r"(?P<line>[0-9]+)", "[0-9]+", "(?P<text>.+)");
        // Javac names the symbol on lines of its own, after the code and a caret.
        let symbol = r"(?P<more>(?:(?:\n.*\n *\^)?\n(?:\[ERROR\])? +(?:symbol|location|reason): .+)*)";
        [
            format!(r"(?m)^error(?:\[E[0-9]+\])?: {text}\n +--> {path}):{line}:{column}"),
            format!(r"(?m)^\[ERROR\] {path}\.java):\[{line},{column}\] (?:error: )?{text}{symbol}"),
            format!(r"(?m)^ *{path}):{line}(?::{column})?: (?:fatal )?error: {text}{symbol}"),
            format!(r"(?m)^(?:vet: )?{path}\.go):{line}:{column}: {text}"),
            format!(r"(?m)^{path}\.tsx?)[(:]{line}[,:]{column}\)?(?::| -) error TS[0-9]+: {text}"),
            "(?P<text>undefined reference to .+)".into(),
        ]
        .map(|error| pattern(&error))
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
    let (named, on_the_stack) = (unparsed.filter_map(place).last(), failure.frames.last().or(failure.place.as_ref()));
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
