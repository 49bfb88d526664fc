//! What the tools of Java say is wrong, and what follows from that.

use crate::diagnose::toolkit::{
    Case, Errors, Messages, Package, Proof, Remedy, Splice, needed_by_the_build, pattern, start_of_chain,
};
use crate::session::Diagnosis;

pub struct Java;

impl Errors for Java {
    fn messages(&self) -> Messages {
        Messages {
            undefined: &[r"‹O› is not abstract and does not override abstract method ‹N›"],
            no_module: &[r"package ‹M› does not exist"],
            missing: &[r"cannot find symbol.*symbol: +\w+ ‹N›(?:.*location: (?:variable \w+ of type|\w+) ‹O›)?"],
            syntax: &["illegal start of|reached end of file|not a statement"],
            ..Messages::default()
        }
    }

    fn build_errors(&self) -> &'static [&'static str] {
        &[r"^\[ERROR\] ‹PATH›\.java):\[‹LINE›,[0-9]+\] (?:error: )?‹TEXT›"]
    }

    fn misuses(&self, case: &Case) -> Vec<Remedy> {
        let mut found = Vec::new();
        if let Some(name) = case.missing() {
            found.extend(name.starts_with(char::is_uppercase).then(|| case.without_new(name)));
            found.extend(case.uncalled());
        } else if let Some(at) = case.line().find("<>(").filter(|_| case.says("illegal start")) {
            let splice = Splice::insert(case.file, start_of_chain(case.file, case.start() + at), "new ");
            found.push(case.remedy_here("makes an object without `new`", vec![splice]));
        }
        found
    }

    fn conversions(&self, case: &Case) -> Vec<Remedy> {
        let mut found = Vec::from_iter(lossy(case).into_iter().map(|splice| case.build_remedy(splice)));
        found.extend(unreported(case).map(|splice| Remedy { proof: Proof::ErrorGone, ..case.build_remedy(splice) }));
        found
    }

    fn package(&self, package: &Package) -> Option<(String, Option<String>)> {
        package.module.contains('.').then(|| (package.module.into(), None))
    }

    fn of_build_tool(&self, output: &str) -> Option<Diagnosis> {
        let unresolved = r"(?:artifacts? could not be resolved|Could not find):? (\S+:\S+:[^\s,]*[^\s,.:])";
        needed_by_the_build(output, &format!(r"Could not find artifact (\S+)|{unresolved}"))
    }
}

/// A wider variable, or a cast.
fn lossy(case: &Case) -> Vec<Splice> {
    let Some([from, to]) = case.parts(r"lossy conversion from (\w+) to (\w+)") else { return Vec::new() };
    let Some(value) = pattern(r"(?:= |return )(.+);").captures(case.line()).and_then(|own| own.get(1)) else {
        return Vec::new();
    };
    let text = value.as_str();
    let cast =
        if text.contains(' ') && !text.ends_with(')') { format!("({to}) ({text})") } else { format!("({to}) {text}") };
    let cast = Splice::new(case.file, case.start() + value.start()..case.start() + value.end(), cast);
    case.replace(&format!(" {to} "), format!(" {from} ")).into_iter().chain([cast]).collect()
}

fn unreported(case: &Case) -> Option<Splice> {
    let [error] = case.parts(r"unreported exception (?:\w+\.)*(\w+);")?;
    let function = case.file.function_at(case.complaint.line())?;
    let (head, _) = function.text.split_once(" {")?;
    let joint = if head.contains("throws ") { "," } else { " throws" };
    Some(Splice::insert(case.file, case.file.start_of(function.line) + head.len(), format!("{joint} {error}")))
}
