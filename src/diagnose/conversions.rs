//! Type errors whose message says what is needed, where the compiler suggests no edit.

use super::complaint::{Complaint, pattern};
use super::remedy::{Proof, Remedy};
use super::sources::{Sources, Splice};
use super::syntax::unbuilt;
use crate::session::Kind;

/// Go's types that a value converts to and keeps its meaning.
const NUMBERS: &str = r"u?int[0-9]*|float(?:32|64)|byte|rune|time\.Duration";

pub fn remedies(sources: &Sources, complaint: &Complaint) -> Vec<Remedy> {
    let Some(file) = complaint.file(sources).filter(|_| complaint.is_of_build) else { return Vec::new() };
    let (text, line, start) =
        (complaint.text.replace(['‘', '’'], "'"), file.line(complaint.line()), complaint.bytes(&file).start);
    let said = |regex: &str| {
        Some(
            pattern(regex)
                .captures(&text)?
                .iter()
                .skip(1)
                .flatten()
                .map(|part| part.as_str().to_owned())
                .collect::<Vec<_>>(),
        )
    };
    let replace = |old: &str, new: String| {
        Some(Splice::new(&file, line.rfind(old).map(|at| start + at..start + at + old.len())?, new))
    };
    let mut found = Vec::new();
    if let Some([member, owner]) = said(r"request for member '(\w+)' in '(.+?)', which is of pointer type").as_deref() {
        found.extend(replace(&format!("{owner}.{member}"), format!("{owner}->{member}")));
    }
    if said(r"(?:base operand|invalid type argument) of '->'|is not a pointer; did you mean").is_some() {
        found.extend(line.match_indices("->").map(|(at, _)| Splice::new(&file, start + at..start + at + 2, ".")));
    }
    if let Some([value, from, to]) = said(r"cannot use (.+?) \(.*type (\S+)\) as (\S+) value").as_deref() {
        let is_number = |kind: &str| pattern(&format!("^(?:{NUMBERS})$")).is_match(kind);
        let converted = match (&**from, &**to) {
            _ if to.strip_prefix('*') == Some(from) => Some(format!("&{value}")),
            _ if from.strip_prefix('*') == Some(to) => {
                Some(value.strip_prefix('&').map_or(format!("*{value}"), String::from))
            }
            ("string", "[]byte") | ("[]byte" | "[]rune", "string") => Some(format!("{to}({value})")),
            _ => (is_number(from) && is_number(to)).then(|| format!("{to}({value})")),
        };
        found.extend(converted.and_then(|new| replace(value, new)));
    }
    if let Some([whole, first, second]) =
        said(&format!(r"invalid operation: (.+) \(mismatched types ({NUMBERS}) and ({NUMBERS})\)")).as_deref()
    {
        for sign in pattern(r" [-+*/%<>=!]=? ").find_iter(whole) {
            let (left, right) = (&whole[..sign.start()], &whole[sign.end()..]);
            let mut ways = [(right, first), (left, second)];
            // The narrower side is widened first.
            ways.sort_by_key(|(_, kind)| !kind.contains("float") && !kind.contains("64"));
            let converted = |(side, kind): (&str, &String)| {
                replace(
                    side,
                    if side.starts_with('(') && side.ends_with(')') {
                        format!("{kind}{side}")
                    } else {
                        format!("{kind}({side})")
                    },
                )
            };
            found.extend(
                ways.into_iter()
                    .filter(|(side, _)| side.matches('(').count() == side.matches(')').count())
                    .filter_map(converted),
            );
        }
    }
    if let Some([verb, first, second]) =
        said(r"cannot (add|subtract|multiply|divide) `([fiu][0-9]+|[iu]size)` \w+ `([fiu][0-9]+|[iu]size)`").as_deref()
    {
        let (sign, left, right) = match &**verb {
            "add" => (r"\+", second, first),
            "subtract" => ("-", second, first),
            other => (if other == "divide" { "/" } else { r"\*" }, first, second),
        };
        let operand = r"(?:[\w.:]|\([^()]*\))+";
        for operands in pattern(&format!("({operand}) {sign}=? ({operand})")).captures_iter(line) {
            let (side, kind) = if right.starts_with('f') && !left.starts_with('f') { (1, right) } else { (2, left) };
            found.extend(operands.get(side).map(|own| Splice::insert(&file, start + own.end(), format!(" as {kind}"))));
        }
    }
    if let Some([from, to]) = said(r"lossy conversion from (\w+) to (\w+)").as_deref()
        && let Some(value) = pattern(r"(?:= |return )(.+);").captures(line).and_then(|own| own.get(1))
    {
        let bracketed = if value.as_str().contains(' ') && !value.as_str().ends_with(')') {
            format!("({})", value.as_str())
        } else {
            value.as_str().into()
        };
        found.extend(replace(&format!(" {to} "), format!(" {from} ")));
        found.push(Splice::new(&file, start + value.start()..start + value.end(), format!("({to}) {bracketed}")));
    }
    if let Some([error]) = said(r"unreported exception (?:\w+\.)*(\w+);").as_deref()
        && let Some(function) = file.function_at(complaint.line())
        && let Some(head) = function.text.split_once(" {").map(|(head, _)| head)
    {
        let joint = if head.contains("throws ") { "," } else { " throws" };
        found.push(Splice::insert(&file, file.start_of(function.line) + head.len(), format!("{joint} {error}")));
    }
    let proof = if text.contains("unreported") { Proof::ErrorGone } else { Proof::CleanLine };
    found.into_iter().take(3).map(|splice| Remedy::new(Kind::Build, unbuilt(complaint), vec![splice], proof)).collect()
}
