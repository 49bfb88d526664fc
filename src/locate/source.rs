//! Finds the source of a failing test, and of its helpers.

use crate::code::{File, Function, Region, identifiers};
use crate::session::{Excerpt, Failure};
use crate::world::Lines;

/// By the runner's word, else by the stack, else by the test functions that the failure names.
pub fn find_test(failure: &Failure, files: &[File]) -> Option<Excerpt> {
    let file = |path: &str| files.iter().find(|file| file.path == path);
    let given =
        || failure.place.as_ref().and_then(|place| file(&place.file)?.function_at(place.line).map(Function::region));
    let on_stack = || {
        let code = failure.frames.iter().filter_map(|frame| file(&frame.file)?.code_at(frame.line));
        // A script's last lines only call the test, so a function is the better find.
        code.filter(|code| code.test).min_by_key(|code| code.function.is_none())
    };
    let named = || {
        let failing_lines = failure.report.lines().filter(|line| line.to_lowercase().contains("fail"));
        let names: Vec<&str> =
            identifiers(&failure.id).last().into_iter().chain(failing_lines.flat_map(identifiers)).take(64).collect();
        names.iter().find_map(|name| {
            let mentioning = files.iter().filter(|file| file.text.contains(&format!("{name}(")));
            mentioning
                .flat_map(File::functions)
                .find(|function| function.test && function.short_name() == *name)
                .map(Function::region)
        })
    };
    let Region { file, line, text, .. } = given().or_else(on_stack).or_else(named)?;
    Some(Excerpt { file, line, text })
}

/// The test functions, other than the test itself, that it executes or names.
pub fn find_helpers(failure: &Failure, executed: &Lines, files: &[File]) -> Vec<Excerpt> {
    let Some(test) = &failure.source else { return Vec::new() };
    let used = |function: &&Function| match executed.get(&function.file) {
        Some(lines) => lines.iter().any(|line| *line > function.line && function.lines().contains(line)),
        None => identifiers(&test.text).any(|word| word == function.short_name()),
    };
    let nearby =
        files.iter().filter(|file| file.path == test.file || file.is_test() && executed.contains_key(&file.path));
    let others = nearby.flat_map(File::functions).filter(|function| function.test && function.text != test.text);
    others.filter(used).take(5).cloned().map(|Function { file, line, text, .. }| Excerpt { file, line, text }).collect()
}
