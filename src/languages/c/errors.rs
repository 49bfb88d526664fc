//! What the tools of C and C++ say is wrong, and what follows from that.

use crate::diagnose::toolkit::{Case, Errors, Messages, Remedy, Splice, homes, name_of, needed_by_the_build};
use crate::session::Diagnosis;

pub struct C;

impl Errors for C {
    fn messages(&self) -> Messages {
        Messages {
            undefined: &[r"undefined reference to '(?:\w+::)*?(?:‹O›::)?‹N›(?:\[[^\]]*\])?[(']"],
            no_module: &[r"^'?‹M›(?:: No such file or directory|' file not found)"],
            missing: &[
                r"'‹N›' is not a member of '‹O›'",
                r"'(?:\w+ )*‹O›'(?: \{[^}]*\})? has no member named '‹N›'",
                r"no (?:member|type|template) named '‹N›' in (?:namespace )?'‹O›'",
                r"'‹N›' in namespace '‹O›' does not name",
                r"'(?:‹O›::)?‹N›' (?:was not declared|undeclared|does not name a type|has not been declared)",
                r"(?:unknown type name|implicit declaration of function|undeclared (?:identifier|function)) '‹N›'",
                r"'std::‹N›(?:<.*>)? \w+' has (?:initializer but )?incomplete type",
                r"no declaration matches '.*?‹O›::‹N›\(",
            ],
            ..Messages::default()
        }
    }

    fn build_errors(&self) -> &'static [&'static str] {
        &["(?P<text>undefined reference to .+)"]
    }

    fn misuses(&self, case: &Case) -> Vec<Remedy> {
        let mut found = Vec::from_iter(without_std(case));
        if case.says("invalid use of (?:non-static )?member") {
            found.extend(case.uncalled());
        }
        found
    }

    /// `.` for `->`, and the reverse.
    fn conversions(&self, case: &Case) -> Vec<Remedy> {
        let mut found = Vec::new();
        if let Some([member, owner]) = case.parts(r"request for member '(\w+)' in '(.+?)', which is of pointer type") {
            found.extend(case.replace(&format!("{owner}.{member}"), format!("{owner}->{member}")));
        }
        if case.says("(?:base operand|invalid type argument) of '->'|is not a pointer; did you mean") {
            let arrows = case.line().match_indices("->").map(|(at, _)| case.start() + at);
            found.extend(arrows.map(|at| Splice::new(case.file, at..at + 2, ".")));
        }
        found.into_iter().map(|splice| case.build_remedy(splice)).collect()
    }

    fn may_be_own(&self, module: &str, path: &str) -> Option<bool> {
        Some(name_of(path) == name_of(module))
    }

    fn of_build_tool(&self, output: &str) -> Option<Diagnosis> {
        needed_by_the_build(output, r#"provided by\s+"([^"]+)"|Could NOT find (\S+)"#)
    }
}

fn without_std(case: &Case) -> Option<Remedy> {
    let name = case.missing().filter(|name| case.file.language.name == "cpp" && !homes(case.file, name).is_empty())?;
    let bare = case.bare_uses(name).into_iter().filter(|at| !case.file.text[..at.start].ends_with("::"));
    let splices = bare.map(|at| Splice::insert(case.file, at.start, "std::")).collect();
    Some(case.remedy_here(&format!("has {name} where it means std::{name}"), splices))
}
