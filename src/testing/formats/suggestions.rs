//! The edits that compilers suggest: rustc's in its JSON, and the fix-its of GCC and Clang.

use std::sync::LazyLock;

use regex::Regex;
use serde::Deserialize;

use crate::session::Frame;
use crate::world::{Replacement, Suggestion};

/// These make GCC and Clang print their fix-its, whatever calls them.
pub const FIX_IT_VARIABLES: [(&str, &str); 2] =
    [("GCC_EXTRA_DIAGNOSTIC_OUTPUT", "fixits-v1"), ("CCC_OVERRIDE_OPTIONS", "#+-fdiagnostics-parseable-fixits")];

/// Gives the project's name for a file.
type Resolve<'a> = &'a dyn Fn(&str) -> Option<String>;

#[derive(Deserialize)]
struct Line {
    message: Diagnostic,
}

#[derive(Deserialize)]
struct Diagnostic {
    level: String,
    spans: Vec<Span>,
    children: Vec<Diagnostic>,
}

#[derive(Deserialize)]
struct Span {
    file_name: String,
    line_start: u32,
    line_end: u32,
    column_start: usize,
    column_end: usize,
    is_primary: bool,
    suggested_replacement: Option<String>,
    suggestion_applicability: Option<String>,
}

pub fn of_rustc(output: &str, resolve: Resolve) -> Vec<Suggestion> {
    let mut found = Vec::new();
    let messages = output.lines().filter_map(|line| serde_json::from_str::<Line>(line).ok()).map(|line| line.message);
    for error in messages.filter(|message| message.level == "error") {
        let Some(primary) = error.spans.iter().find(|span| span.is_primary) else { continue };
        let Some(file) = resolve(&primary.file_name) else { continue };
        let replacement = |span: &Span| {
            let (from, to) = ((span.line_start, span.column_start), (span.line_end, span.column_end));
            Some(Replacement { file: resolve(&span.file_name)?, from, to, text: span.suggested_replacement.clone()? })
        };
        for help in &error.children {
            let edits: Vec<Replacement> = help.spans.iter().filter_map(replacement).collect();
            let is_sure = |span: &Span| span.suggestion_applicability.as_deref() == Some("MachineApplicable");
            // Edits that begin at one place are alternatives, and others are made together.
            let are_alternatives = edits.windows(2).all(|pair| pair[0].from == pair[1].from);
            found.extend(edits.chunks(if are_alternatives { 1 } else { edits.len() }).map(|edits| Suggestion {
                error: Frame { file: file.clone(), line: primary.line_start },
                edits: edits.into(),
                is_sure: help.spans.iter().all(is_sure),
            }));
        }
    }
    found
}

pub fn of_c(output: &str, resolve: Resolve) -> Vec<Suggestion> {
    static LINE: LazyLock<Regex> = LazyLock::new(|| {
        let fix_it = r#"fix-it:"(.+)":\{(\d+):(\d+)-(\d+):(\d+)\}:(".*")"#;
        Regex::new(&format!(r"^(?:{fix_it}|(.+?):(\d+):\d+: (?:fatal )?(error|warning|note): )")).expect("a pattern")
    });
    let mut found = Vec::<Suggestion>::new();
    let mut error = None;
    let mut is_new = true;
    for line in output.lines().filter_map(|line| LINE.captures(line)) {
        if let Some(level) = line.get(9) {
            let place = || Some(Frame { file: resolve(&line[7])?, line: line[8].parse().ok()? });
            (error, is_new) = (if level.as_str() == "note" { error } else { place() }, true);
            continue;
        }
        let at = |first: usize| line[first].parse().ok().zip(line[first + 1].parse().ok());
        let edit = || {
            let text = serde_json::from_str(&line[6]).ok()?;
            Some(Replacement { file: resolve(&line[1])?, from: at(2)?, to: at(4)?, text })
        };
        match (edit(), error.clone(), found.last_mut()) {
            (Some(edit), Some(_), Some(last)) if !is_new => last.edits.push(edit),
            (Some(edit), Some(error), _) => found.push(Suggestion { error, edits: vec![edit], is_sure: false }),
            _ => continue,
        }
        is_new = false;
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn fix_its_belong_to_the_error_above_them() {
        let output = "a.cpp:4:3: error: 'vector' is not a member of 'std'\na.cpp:2:1: note: did you forget?\n\
            fix-it:\"a.cpp\":{2:1-2:1}:\"#include <vector>\\n\"\nb.cpp:9:1: error: expected ')'\n\
            fix-it:\"b.cpp\":{9:1-9:1}:\"(\"\nfix-it:\"b.cpp\":{9:5-9:5}:\")\"\n";
        let found = of_c(output, &|path| Some(path.into()));
        let told: Vec<_> = found.iter().map(|one| (one.error.line, one.edits.len(), &*one.edits[0].text)).collect();
        assert_eq!(told, [(4, 1, "#include <vector>\n"), (9, 2, "(")]);
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_output_is_read(output in r#"(fix-it:"a":\{|[0-9]{1,22}|:|-|\}:"|"|a:1:1: error: |\n|\PC){0,60}"#) {
            assert!(of_c(&output, &|path| Some(path.into())).len() <= output.matches("fix-it:").count());
            assert!(of_rustc(&output, &|path| Some(path.into())).is_empty());
        }
    }
}
