//! What the tools of Rust say is wrong, and what follows from that.

use crate::diagnose::toolkit::{
    Case, Complaint, Errors, Messages, Remedy, Shape, Splice, needed_by_the_build, pattern,
};
use crate::session::Diagnosis;

pub struct Rust;

impl Errors for Rust {
    fn messages(&self) -> Messages {
        Messages {
            no_module: &[r"file not found for module '‹M›'", r"can't find crate for '‹M›'"],
            unused_import: &[r"unused imports?: '‹M›'"],
            private: &[r"'‹N›' (?:of \w+ '[^']+' )?is private$"],
            missing: &[
                r"cannot find [\w ,]+ '‹N›' in (?:this scope|\w+ '‹O›')",
                r"use of (?:undeclared [\w ]+|unresolved module or unlinked crate) '‹N›'",
                r"could not find '‹N›' in (?:'‹O›')?",
                r"unresolved imports? '(?:‹O›::)?‹N›'",
                r"no [\w ]+ '‹N›' (?:found for [\w ]+|on type) '(?:&(?:mut )?)*‹O›",
                r"'‹O›' (?:has no|does not have a) field named '‹N›'",
                r"method '‹N›' is not a member of trait '‹O›'",
            ],
            ..Messages::default()
        }
    }

    fn build_errors(&self) -> &'static [&'static str] {
        &[r"^error(?:\[E[0-9]+\])?: ‹TEXT›\n +--> ‹PATH›):‹LINE›:[0-9]+"]
    }

    fn misuses(&self, case: &Case) -> Vec<Remedy> {
        case.without_receiver("self.").into_iter().collect()
    }

    fn conversions(&self, case: &Case) -> Vec<Remedy> {
        let mismatch = r"cannot (add|subtract|multiply|divide) '([fiu][0-9]+|[iu]size)' \w+ '([fiu][0-9]+|[iu]size)'";
        let Some([verb, first, second]) = case.parts(mismatch) else { return Vec::new() };
        let (sign, left, right) = match verb {
            "add" => (r"\+", second, first),
            "subtract" => ("-", second, first),
            "divide" => ("/", first, second),
            _ => (r"\*", first, second),
        };
        let (side, kind) = if right.starts_with('f') && !left.starts_with('f') { (1, right) } else { (2, left) };
        let operand = r"(?:[\w.:]|\([^()]*\))+";
        let operation = pattern(&format!("({operand}) {sign}=? ({operand})"));
        let ends = operation.captures_iter(case.line()).filter_map(|operands| Some(operands.get(side)?.end()));
        ends.map(|end| case.build_remedy(Splice::insert(case.file, case.start() + end, format!(" as {kind}"))))
            .collect()
    }

    fn missing_module<'a>(&self, complaint: &'a Complaint) -> Option<&'a str> {
        match &complaint.shape {
            Shape::NoModule { module } if !complaint.text.contains("file not found") => Some(module),
            Shape::Missing { name, owner } if owner.is_empty() && complaint.text.contains("import") => Some(name),
            _ => None,
        }
    }

    fn of_build_tool(&self, output: &str) -> Option<Diagnosis> {
        needed_by_the_build(output, "no matching package named `([^`]+)`")
    }
}
