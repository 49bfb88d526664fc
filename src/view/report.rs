//! An account of a search or a check in Markdown, for a pull request or a job's summary.
//!
//! Whatever comes from the project stands in code spans and blocks, where it stays text and has its secrets
//! hidden. Only the patch is exact.

use crate::code::cut_middle;
use crate::secrets;
use crate::session::{Bearing, Candidate, Outcome, RecordingKey, Review, Session};
use crate::view::{self, inert};

/// Bytes. A comment on GitHub holds 65,536 letters.
const LONGEST_PATCH: usize = 30_000;
const LONGEST_TEXT: usize = 1_500;
const MOST_FAILURES: usize = 5;

/// Between more backticks than the text has in a row.
fn quoted(text: &str, least: usize, separator: &str, language: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(least.max(longest + 1));
    format!(
        "{fence}{language}{separator}{}{separator}{fence}",
        inert(text.replace("\r\n", "\n").trim_end_matches('\n'))
    )
}

fn code(text: &str) -> String {
    let text = cut_middle(&secrets::hide(text).replace('\n', " "), LONGEST_TEXT);
    quoted(&text, 1, if text.contains('`') || text.is_empty() { " " } else { "" }, "")
}

fn block(text: &str) -> String {
    quoted(&secrets::hide(text), 3, "\n", "")
}

fn diff(patch: &str) -> String {
    quoted(&cut_middle(patch, LONGEST_PATCH), 3, "\n", "diff")
}

fn list<T: AsRef<str>>(items: impl IntoIterator<Item = T>) -> String {
    Vec::from_iter(items.into_iter().map(|item| format!("- {}", code(item.as_ref())))).join("\n")
}

/// Nothing, unless one of its paragraphs has something to say.
fn section(title: &str, paragraphs: impl IntoIterator<Item = String>) -> Vec<String> {
    let paragraphs = Vec::from_iter(paragraphs.into_iter().filter(|text| !text.is_empty()));
    (!paragraphs.is_empty()).then(|| format!("### {title}")).into_iter().chain(paragraphs).collect()
}

fn page(title: String, sections: impl IntoIterator<Item = Vec<String>>) -> String {
    Vec::from_iter([format!("## {title}")].into_iter().chain(sections.into_iter().flatten())).join("\n\n") + "\n"
}

fn failure(session: &Session) -> Vec<String> {
    let failures = session
        .targets()
        .iter()
        .take(MOST_FAILURES)
        .flat_map(|failure| [code(&failure.id), block(&cut_middle(&failure.message, LONGEST_TEXT))]);
    let is_recorded = session.recording(RecordingKey::FIRST).is_some_and(|recording| !recording.trace.steps.is_empty());
    let story = is_recorded.then(|| block(&view::story(session, 110).join("\n")));
    let diagnosis = view::diagnosis(session).map(|text| code(&text));
    [section("The failure", diagnosis.into_iter().chain(failures)), section("What the run did", story)].concat()
}

fn evidence(lines: Vec<(Bearing, String)>) -> Vec<String> {
    section("The evidence", [list(lines.into_iter().map(|(_, line)| line))])
}

fn command(session: &Session) -> String {
    code(&session.baseline.as_ref().map(|baseline| baseline.command.join(" ")).unwrap_or_default())
}

pub fn of_a_patch(session: &Session, candidate: &Candidate, patch: &str) -> String {
    let suspect = candidate.suspect().map(|id| &session.suspects[id]);
    let files = view::files(&session.whole_patch(candidate.id));
    let place = suspect.map(|own| {
        format!("{} in {}: {}.", code(own.code.title()), code(&own.code.file), code(&own.reasons.to_string()))
    });
    let verdict = if candidate.is(Outcome::Passes) { "It passes the tests" } else { "It has **not** passed the tests" };
    let verdict = format!("{verdict} ({}) under {}.", view::status(candidate), command(session));
    let exchange = candidate.origin.exchange.and_then(|id| session.exchanges.get(id));
    let questions = exchange.iter().flat_map(|exchange| &exchange.questions);
    let guidance = questions.filter_map(|&id| Some(&session.questions.get(id)?.text)).chain(&session.hints);
    let model = session.model.as_ref().map(|model| format!(" and {}", code(&model.name))).unwrap_or_default();
    page(
        format!("Fix {}", code(suspect.map_or(&files, |suspect| suspect.code.title()))),
        [
            failure(session),
            section(
                "The patch",
                place
                    .into_iter()
                    .chain(view::cause(session, candidate).as_deref().map(code))
                    .chain([diff(patch), verdict]),
            ),
            evidence(view::evidence(candidate)),
            section("Hints and questions used", [list(guidance)]),
            vec![format!("Found with aprt{model}, among {} tested.", view::count(session.tested(), "candidate"))],
        ],
    )
}

pub fn of_no_patch(session: &Session) -> String {
    let why = match (&session.error, session.stopped) {
        (Some(error), _) => {
            let cause = &error.cause;
            block(&cut_middle(&format!("error: {cause}\nhint: {}", error.hint), LONGEST_TEXT))
        }
        (_, why) => format!(
            "After {}, {}.",
            view::count(session.tested(), "candidate"),
            why.map_or("aprt was stopped", view::stop)
        ),
    };
    let outside = session.outside.as_ref().map(|outside| code(&outside.describe()));
    page(
        "No patch".into(),
        [
            vec![why],
            Vec::from_iter(outside),
            section("Refuted", [list(session.refuted().map(|own| view::refutation(session, own)))]),
            failure(session),
            section("Suspects", [list(view::suspects(session).take(3))]),
        ],
    )
}

pub fn of_a_review(review: &Review, patch: &str) -> String {
    page(
        format!("The patch {}", view::review::verdict(review)),
        [
            section(&format!("The tests, under {}", command(&review.session)), [list(view::review::effect(review))]),
            evidence(view::signed(&review.evidence)),
            failure(&review.session),
            section("The patch", [diff(patch)]),
        ],
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_close_its_own_fence() {
        assert_eq!(quoted("a\n```\n# b\n", 3, "\n", "diff"), "````diff\na\n```\n# b\n````");
        assert_eq!(code("`a\n\n<b> @c"), "`` `a  <b> @c ``");
    }

    #[test]
    fn tells_the_whole_story() {
        let session = crate::session::fixture::session();
        insta::assert_snapshot!(of_a_patch(&session, session.best().unwrap(), "-old\n+new\n"));
    }
}
