//! The templates in `prompts/`, and the parts of a failure that go into them.

use std::sync::LazyLock;

use anyhow::Result;
use minijinja::Environment;
use minijinja::syntax::SyntaxConfig;
use minijinja::value::Serde;
use regex::Regex;
use serde::Serialize;

use crate::code::{Language, cut_middle, indent_of};
use crate::embedded;
use crate::error::OrRefuse;
use crate::session::{Failure, Fit, Prompt, Session};

macro_rules! templates {
    ($($name:literal),*) => { [$(($name, include_str!(concat!("../prompts/", $name, ".jinja")))),*] };
}

const HINT: &str = "correct that file in the prompts folder of your config, or remove it";
/// Reading is most of the model's time, so a test is cut to the lines that lead to its failure.
const TEST_BYTES: usize = 500;
const LINES_AFTER: usize = 2;
const MESSAGE_BYTES: usize = 400;

/// What a template can use. Whatever does not apply is empty.
///
/// There are no recorded values. As a comment before the faulty line, they and the error made the start of a fix
/// likelier to SmolLM2-1.7B in 3 of 14 real bugs, and less likely in 11.
#[derive(Clone, Default, Serialize)]
pub struct Variables {
    pub language: String,
    pub test: String,
    pub failure: String,
    pub hints: Vec<String>,
    pub function: String,
    pub file: String,
    pub code: String,
    pub feedback: String,
    pub questions: Vec<String>,
    pub question: String,
    pub functions: Vec<Summary>,
    pub classes: Vec<Summary>,
    /// Further failing tests of the same class or file, and the test code that they call.
    pub tests: Vec<String>,
    pub helpers: Vec<String>,
    pub behaviour: String,
    pub causes: Vec<String>,
    pub doc: String,
    /// The lines to rewrite, if not the whole function.
    pub hunk: String,
    pub pseudocode: String,
    /// The instruction for asking questions, and the two that a new one is made from.
    pub template: String,
    pub better: String,
    pub worse: String,
}

#[derive(Clone, Default, Serialize)]
pub struct Summary {
    pub name: String,
    pub summary: String,
    pub code: String,
}

impl Variables {
    pub fn of(failure: &Failure, session: &Session) -> Self {
        let language = failure.source.as_ref().and_then(|source| Language::of(&source.file));
        Variables {
            language: language.map_or("", |language| language.name).into(),
            test: test_excerpt(failure, session.fit()),
            failure: brief_message(failure),
            hints: session.hints.clone(),
            ..Variables::default()
        }
    }
}

/// What `context.jinja` can use.
#[derive(Default, Serialize)]
pub struct Overview {
    pub failures: Vec<FailureText>,
    /// The names of the failing tests beyond those.
    pub more_failures: Vec<String>,
    pub diagnosis: String,
    /// A diff that takes the guilty commit back.
    pub take_back: String,
    pub story: String,
    pub code: Vec<Listing>,
    /// Suspects that there was no room for, as `path: name`.
    pub more_code: Vec<String>,
    /// The user has named the code that may be changed.
    pub is_confined: bool,
}

#[derive(Serialize)]
pub struct FailureText {
    pub name: String,
    pub error: String,
    pub code: Vec<Listing>,
}

/// Some lines of a file.
#[derive(Default, Serialize)]
pub struct Listing {
    pub file: String,
    pub line: u32,
    pub text: String,
    /// Its imports, and the header and fields of its class.
    pub context: String,
    /// A call of it in the failing run, with the result.
    pub call: String,
    /// Its text in the last commit, if it has changed since.
    pub committed: String,
}

/// What `turn.jinja` can use: all that has happened since the model's last reply.
#[derive(Default, Serialize)]
pub struct News {
    /// Why its edit could not be tested.
    pub problem: String,
    pub verdict: String,
    pub error: String,
    /// What it asked for, and of that what does not exist.
    pub code: Vec<Listing>,
    pub unknown: Vec<String>,
    pub hints: Vec<String>,
    /// Those that the user has switched on, and off again.
    pub questions: Vec<String>,
    pub withdrawn: Vec<String>,
    /// Patches that the user has rejected, and one that they want to go on from.
    pub rejected: Vec<String>,
    pub base: String,
    pub pinned: Vec<Listing>,
    pub dismissed: Vec<String>,
}

/// What `patch.jinja` can use.
#[derive(Serialize)]
pub struct UnderReview {
    pub test: String,
    pub error: String,
    /// The start of the failing test's file, and that test.
    pub tests: Vec<Listing>,
    pub diffs: Vec<Listing>,
    pub code: Vec<Listing>,
}

/// What `run.jinja` can use.
#[derive(Serialize)]
pub struct AboutTheRun {
    pub steps: Vec<String>,
    /// Without one, the cause is asked for.
    pub question: Option<String>,
}

pub struct Prompts(Environment<'static>);

impl Prompts {
    pub fn load() -> Result<Self> {
        let mut environment = Environment::new();
        environment.set_syntax(
            SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).keep_trailing_newline(true).build()?,
        );
        environment.set_fuel(Some(1_000_000));
        let repairing = templates!("failure", "questions", "code", "write", "rewrite");
        let asking = templates!("pseudocode", "templates", "answer", "ask", "relevance", "refine");
        let locating = templates!("behaviour", "causes", "analysis", "class", "document", "choose", "review", "pick");
        let conversing =
            templates!("instructions", "context", "turn", "intent", "reviewer", "patch", "explainer", "run");
        for (name, built_in) in repairing.into_iter().chain(asking).chain(locating).chain(conversing) {
            let source = embedded::overridable(&format!("prompts/{name}.jinja"), built_in)?;
            environment
                .add_template_owned(name, source)
                .or_refuse(format!("the prompt {name}.jinja is wrong"), HINT)?;
        }
        Ok(Prompts(environment))
    }

    /// A template with variables of its own.
    pub fn text(&self, name: &str, variables: &impl Serialize) -> Result<String> {
        let text = self.0.get_template(name)?.render(Serde(variables));
        Ok(text.or_refuse(format!("the prompt {name}.jinja is wrong"), HINT)?.trim().into())
    }

    pub fn render(&self, name: &str, variables: &Variables, opening: &str) -> Result<Prompt> {
        let user = self.text(name, variables)?;
        Ok(Prompt {
            earlier: Vec::new(),
            system: "You are an expert programmer.".into(),
            user,
            opening: opening.into(),
        })
    }
}

pub fn brief_message(failure: &Failure) -> String {
    let message = &failure.message;
    let noise = |line: &&str| {
        line.trim().is_empty()
            || line.trim_start().starts_with(['?', '^'])
            || line.contains("Use -v")
            || line.contains("use '-vv'")
    };
    let lines = message.lines().filter(|line| !noise(line)).take(8).map(|line| cut_middle(line, MESSAGE_BYTES / 2));
    // An object's address differs from run to run, which would change every probability.
    static ADDRESS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r" at 0x[0-9a-fA-F]+| id='\d+'|0xc[0-9a-f]{9}\b|pytest-\d+/").expect("a valid pattern")
    });
    cut_middle(&ADDRESS.replace_all(&lines.collect::<Vec<_>>().join("\n"), ""), MESSAGE_BYTES)
}

/// The test's first line, and as many lines as fit before the one that failed, and a few after it.
pub fn test_excerpt(failure: &Failure, fit: Fit) -> String {
    let Some(source) = &failure.source else { return String::new() };
    let margin = source.text.lines().filter(|line| !line.trim().is_empty()).map(indent_of).min().unwrap_or(0);
    let lines: Vec<String> =
        source.text.lines().map(|line| cut_middle(line.get(margin..).unwrap_or_default(), 200)).collect();
    let Some(last) = lines.len().checked_sub(1) else { return String::new() };
    let failing = failure.failing_line().map_or(0, |line| (line - source.line) as usize).min(last);
    // Without a line that failed, all are as likely to matter.
    let last = if failure.failing_line().is_some() { last.min(failing + fit.room(LINES_AFTER)) } else { last };
    let lines = &lines[..=last];
    let mut from = failing;
    let mut to = failing;
    let mut size = lines[failing].len();
    for step in 0..3 * lines.len() {
        let backwards = from > 0 && (step % 3 != 0 || to == last);
        let Some(next) = lines
            .get(if backwards { from - 1 } else { to + 1 })
            .filter(|next| size + next.len() <= fit.room(TEST_BYTES))
        else {
            break;
        };
        size += next.len() + 1;
        if backwards { from -= 1 } else { to += 1 }
    }
    let gap = format!("{}...", " ".repeat(indent_of(&lines[from])));
    let head = [&lines[0], &gap].into_iter().take(from.min(2));
    head.chain(&lines[from..=to]).filter(|line| !line.trim().is_empty()).cloned().collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::session::{Excerpt, Frame, Pace};

    #[test]
    fn a_long_test_keeps_its_name_and_its_failing_line() {
        let body: String = (0..200).map(|i| format!("        assert f({i}) == {i}\n")).collect();
        let source = Some(Excerpt { file: "t.py".into(), line: 10, text: format!("    def test_f(self):\n{body}") });
        let failure = Failure { source, frames: vec![Frame { file: "t.py".into(), line: 111 }], ..Failure::default() };
        for (reading, room) in [(20.0, TEST_BYTES / 2), (100.0, TEST_BYTES), (2000.0, 2 * TEST_BYTES)] {
            let excerpt = test_excerpt(&failure, Fit::of(Pace { reading, writing: 10.0 }));
            assert!(
                excerpt.starts_with("def test_f(self):\n    ...\n") && excerpt.contains("    assert f(100) == 100\n"),
                "{excerpt}"
            );
            assert!(excerpt.len().abs_diff(room) < 50, "{excerpt}");
        }
    }
}
