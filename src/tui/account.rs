//! An account of a patch in Markdown, for a pull request.

use std::fmt::Write;

use crate::session::{Candidate, Outcome, Session, Take};
use crate::view::{self, inert};

/// Between more backticks than the text has in a row, so that it stays text.
fn quoted(text: &str, least: usize, separator: &str, language: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(least.max(longest + 1));
    format!(
        "{fence}{language}{separator}{}{separator}{fence}",
        inert(text.replace("\r\n", "\n").trim_end_matches('\n'))
    )
}

pub fn markdown(session: &Session, candidate: &Candidate, patch: &str) -> Result<String, std::fmt::Error> {
    let code = |text: &str| quoted(&text.replace('\n', " "), 1, if text.contains('`') { " " } else { "" }, "");
    let suspect = candidate.suspect().map(|id| &session.suspects[id]);
    let files = view::files(&session.whole_patch(candidate.id));
    let mut out =
        format!("## Fix {}\n\n### The failure\n", code(suspect.map_or(&files, |suspect| suspect.code.label())));
    if let Some(diagnosis) = view::diagnosis(session) {
        writeln!(out, "\n{}", code(&diagnosis))?;
    }
    for failure in session.targets().iter().take(5) {
        writeln!(
            out,
            "\n{}\n\n{}",
            code(&failure.id),
            quoted(&session.without_secrets(&failure.message), 3, "\n", "")
        )?;
    }
    if session.recording(Take::FIRST).is_some_and(|recording| !recording.trace.steps.is_empty()) {
        writeln!(out, "\n### What the run did\n\n{}", quoted(&view::story(session, 110).join("\n"), 3, "\n", ""))?;
    }
    writeln!(out, "\n### The patch\n")?;
    if let Some(suspect) = suspect {
        writeln!(out, "{} in {}: {}.\n", code(suspect.code.label()), code(&suspect.code.file), suspect.reasons)?;
    }
    writeln!(out, "{}\n", quoted(patch, 3, "\n", "diff"))?;
    let verdict = if candidate.is(Outcome::Passes) { "It passes the tests" } else { "It has **not** passed the tests" };
    let command = session.baseline.as_ref().map(|baseline| baseline.command.join(" ")).unwrap_or_default();
    writeln!(out, "{verdict} ({}) under {}.", view::status(candidate), code(&command))?;
    let evidence = view::evidence(candidate);
    if !evidence.is_empty() {
        writeln!(out, "\n### The evidence\n")?;
        evidence.iter().try_for_each(|(_, line)| writeln!(out, "- {}", code(line)))?;
    }
    let questions = candidate
        .origin
        .exchange
        .and_then(|index| session.exchanges.get(index))
        .into_iter()
        .flat_map(|exchange| &exchange.questions);
    let guidance: Vec<&String> =
        questions.filter_map(|&index| Some(&session.questions.get(index)?.text)).chain(&session.hints).collect();
    if !guidance.is_empty() {
        writeln!(out, "\n### What guided it\n")?;
        guidance.iter().try_for_each(|text| writeln!(out, "- {}", code(text)))?;
    }
    let model = session.model.as_ref().map(|model| format!(" and {}", code(&model.name))).unwrap_or_default();
    writeln!(out, "\nFound with aprt{model}, among {} tested.", view::count(session.tested(), "candidate"))?;
    Ok(out)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_close_its_own_fence() {
        assert_eq!(quoted("a\n```\n# b\n", 3, "\n", "diff"), "````diff\na\n```\n# b\n````");
    }

    #[test]
    fn tells_the_whole_story() {
        let session = crate::session::fixture::session();
        insta::assert_snapshot!(markdown(&session, session.best().unwrap(), "-old\n+new\n").unwrap());
    }
}
