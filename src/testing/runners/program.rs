//! Tells a program, such as `python app.py` or `cargo run`, from a command that runs tests.

use crate::code::{File, decode, identifiers};
use crate::testing::suite::{Suite, program_name};

const STARTERS: [[&str; 2]; 3] = [["cargo", "run"], ["go", "run"], ["npm", "start"]];
/// A script with one of these in its name is a test.
const TESTING: [&str; 4] = ["test", "check", "verify", "spec"];

impl Suite {
    /// The project's files that the command names, relative to the root.
    pub fn scripts(&self) -> Vec<String> {
        let modules = self.command.windows(2).filter(|pair| pair[0] == "-m").map(|pair| pair[1].replace('.', "/"));
        let modules = modules
            .flat_map(|path| [format!("{path}.py"), format!("{path}/__main__.py"), format!("src/{path}/__main__.py")]);
        let inside = |word: String| {
            let path = dunce::canonicalize(self.here().join(word)).ok().filter(|path| path.is_file())?;
            let parts = path.strip_prefix(&self.root).ok()?.iter().map(|part| part.to_str());
            Some(parts.collect::<Option<Vec<_>>>()?.join("/"))
        };
        self.command.iter().cloned().chain(modules).filter_map(inside).collect()
    }

    /// For a command that no runner knows.
    pub(in crate::testing) fn is_program(&self) -> bool {
        let read = |path: String| File::new(&path, decode(std::fs::read(self.root.join(&path)).ok()?));
        match (&self.command[..], self.scripts().into_iter().find_map(read)) {
            (_, Some(script)) => !has_checks(script),
            ([tool, verb, ..], _) => STARTERS.contains(&[program_name(tool), verb]),
            _ => false,
        }
    }
}

fn has_checks(mut script: File) -> bool {
    script.script = true;
    let name = script.path.rsplit('/').next().unwrap_or_default();
    let asserts = |line: &str| {
        identifiers(line).any(|word| word.starts_with("assert")) || line.trim_start().starts_with("expect(")
    };
    let is_outside_the_code = |line: u32| script.function_at(line).is_none_or(|function| function.test);
    script.is_test()
        || TESTING.iter().any(|word| name.contains(word))
        || (1..).zip(script.text.lines()).any(|(line, text)| asserts(text) && is_outside_the_code(line))
}
