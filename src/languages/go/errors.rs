//! What the tools of Go say is wrong, and what follows from that.

use crate::diagnose::toolkit::{
    Blame, Case, Errors, Messages, Package, Remedy, Splice, not_installed, package_in, pattern,
};
use crate::session::{Diagnosis, Kind};

/// The types that a value converts to and keeps its meaning.
const NUMBERS: &str = r"u?int[0-9]*|float(?:32|64)|byte|rune|time\.Duration";

pub struct Go;

impl Errors for Go {
    fn messages(&self) -> Messages {
        Messages {
            undefined: &[r"‹O› does not implement .*missing (?:method )?‹N›(?: method)?\)"],
            no_module: &[
                r"no required module provides package ‹M›;",
                r"missing go.sum entry for module providing package ‹M›",
                r"cannot find module providing package ‹M›:",
                r"package ‹M› is not in (?:std|GOROOT)",
            ],
            unused_import: &[r"'‹M›' imported (?:as \w+ )?and not used", r"imported and not used: '‹M›'"],
            missing: &[
                r"undefined: (?:‹O›\.)?‹N›",
                r"\(type \*?‹O› has no field or method ‹N›",
                r"unknown field '?‹N›'? in struct literal of type ‹O›",
            ],
            ..Messages::default()
        }
    }

    fn build_errors(&self) -> &'static [&'static str] {
        &[r"^(?:vet: )?‹PATH›\.go):‹LINE›:[0-9]+: ‹TEXT›"]
    }

    fn misuses(&self, case: &Case) -> Vec<Remedy> {
        let mut found = Vec::from_iter(undeclared(case));
        found.extend(needless_declaration(case));
        if case.says(r"\(value of type func") {
            found.extend(case.uncalled());
        }
        found
    }

    fn conversions(&self, case: &Case) -> Vec<Remedy> {
        converted_value(case)
            .into_iter()
            .chain(converted_operands(case))
            .map(|splice| case.build_remedy(splice))
            .collect()
    }

    fn package(&self, package: &Package) -> Option<(String, Option<String>)> {
        let module = package.module;
        module.contains('.').then(|| (module.into(), command(&package.complaint.text, module)))
    }

    fn of_build_tool(&self, output: &str) -> Option<Diagnosis> {
        let words = "(?:no required module provides|go.sum entry for module providing|cannot find module providing)";
        let module = package_in(output, &format!(r"{words} package ([^\s;:]+)"))?;
        let Blame { diagnosis, is_proven } = not_installed(&module, command(output, &module));
        Some(if is_proven { diagnosis } else { Diagnosis { kind: Kind::Import, ..diagnosis } })
    }
}

/// Go asks for a checksum only of a module that `go.mod` requires.
fn command(output: &str, module: &str) -> Option<String> {
    output.contains("go.sum entry").then(|| format!("go get {module}"))
}

/// `=` for `:=`.
fn undeclared(case: &Case) -> Option<Remedy> {
    let name = case.missing()?;
    let at = case.bare_uses(name).into_iter().find(|at| case.file.text[at.end..].starts_with(" = "))?;
    let splice = Splice::insert(case.file, at.end + 1, ":");
    Some(case.remedy_here(&format!("assigns to {name} without declaring it"), vec![splice]))
}

/// `:=` for `=`, or a variable that is not used.
fn needless_declaration(case: &Case) -> Vec<Remedy> {
    let file = case.file;
    let Some(sign) = case.line().find(":=").map(|at| case.start() + at) else { return Vec::new() };
    let unused = case.parts(r"not used: (\w+)|(\w+) declared (?:and|but) not used");
    let mut found = Vec::new();
    if case.says("no new variables") || unused.is_some() {
        let text = "declares again with `:=` where it means to assign";
        found.push(case.remedy_here(text, vec![Splice::new(file, sign..sign + 1, "")]));
    }
    for name in unused.into_iter().flat_map(|[name]| case.bare_uses(name)).filter(|name| name.start < sign) {
        let is_alone = file.text[case.start()..sign].trim() == &file.text[name.clone()];
        let is_last_of_a_range = file.text[name.end..sign].trim().is_empty()
            && file.text[..name.start].ends_with(", ")
            && file.text[sign..].starts_with(":= range");
        found.push(case.build_remedy(match () {
            () if is_alone => Splice::new(file, case.complaint.bytes(file), ""),
            () if is_last_of_a_range => Splice::new(file, name.start - ", ".len()..name.end, ""),
            () => Splice::new(file, name, "_"),
        }));
    }
    found
}

fn converted_value(case: &Case) -> Option<Splice> {
    let [value, from, to] = case.parts(r"cannot use (.+?) \(.*type (\S+)\) as (\S+) value")?;
    let is_number = |kind: &str| pattern(&format!("^(?:{NUMBERS})$")).is_match(kind);
    let converted = match (from, to) {
        _ if to.strip_prefix('*') == Some(from) => format!("&{value}"),
        _ if from.strip_prefix('*') == Some(to) => value.strip_prefix('&').map_or(format!("*{value}"), String::from),
        ("string", "[]byte") | ("[]byte" | "[]rune", "string") => format!("{to}({value})"),
        _ if is_number(from) && is_number(to) => format!("{to}({value})"),
        _ => return None,
    };
    case.replace(value, converted)
}

fn converted_operands(case: &Case) -> Vec<Splice> {
    let mismatch = format!(r"invalid operation: (.+) \(mismatched types ({NUMBERS}) and ({NUMBERS})\)");
    let Some([operation, first, second]) = case.parts(&mismatch) else { return Vec::new() };
    let mut found = Vec::new();
    for sign in pattern(r" [-+*/%<>=!]=? ").find_iter(operation) {
        let mut ways = [(&operation[sign.end()..], first), (&operation[..sign.start()], second)];
        // The narrower side is widened first.
        ways.sort_by_key(|(_, kind)| !kind.contains("float") && !kind.contains("64"));
        for (side, kind) in ways.into_iter().filter(|(side, _)| side.matches('(').count() == side.matches(')').count())
        {
            let is_bracketed = side.starts_with('(') && side.ends_with(')');
            found.extend(
                case.replace(side, if is_bracketed { format!("{kind}{side}") } else { format!("{kind}({side})") }),
            );
        }
    }
    found
}
