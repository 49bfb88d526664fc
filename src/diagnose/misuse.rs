//! Errors whose shape gives the edit: a missing `await`, `new`, `self` or pair of brackets, or a typo.

use std::ops::Range;

use super::complaint::{Complaint, Shape, pattern};
use super::parameters::calls;
use super::remedy::{Proof, Remedy};
use super::sources::{Family, Sources, Splice};
use crate::code::{Class, File, Sort, in_word, indent_of};
use crate::session::Kind;

/// Edits to try for one error.
const MOST: usize = 4;

pub fn remedies(sources: &Sources, complaint: &Complaint, log: &str) -> Vec<Remedy> {
    let Some(file) = complaint.file(sources) else { return Vec::new() };
    let (family, text) = (Family::around(file.language), complaint.text.replace(['‘', '’', '`'], "'"));
    let proof = if complaint.is_of_build { Proof::CleanLine } else { Proof::TestPasses };
    let remedy = |text: String, splices| Remedy::new(Kind::Misuse, text, splices, proof);
    let said = |regex: &str| Some(pattern(regex).captures(&text)?.iter().flatten().last()?.as_str().to_owned());
    let on_line =
        |name: &str| file.uses(name).filter(|at| complaint.bytes(&file).contains(&at.start)).collect::<Vec<_>>();
    let (place, mut found) = (complaint.place(), Vec::new());

    let missing = if let Shape::Missing { name, .. } = &complaint.shape { Some(name.clone()) } else { None };
    let is_class = |name: &String| family == Family::Java && name.starts_with(char::is_uppercase);
    if let Some(class) = said(r"constructor (\S+) cannot be invoked without").or(missing.clone().filter(is_class)) {
        let mut users = sources.mentioning(family, &class);
        users.sort_by_key(|user| user.path != file.path);
        let is_bare = |user: &File, at: usize| !user.text[..start_of_chain(user, at)].ends_with("new ");
        let bare = users.iter().flat_map(|user| {
            calls(user, &class)
                .into_iter()
                .filter(|(at, _)| is_bare(user, *at))
                .map(|(at, _)| Splice::insert(user, start_of_chain(user, at), "new "))
        });
        let splices: Vec<Splice> = bare.collect();
        found.extend((!splices.is_empty()).then(|| remedy(format!("{class} is called without `new`"), splices)));
    } else if family == Family::Java && text.contains("illegal start") {
        let at =
            file.line(complaint.line()).find("<>(").map(|at| start_of_chain(&file, complaint.bytes(&file).start + at));
        found.extend(at.map(|at| {
            remedy(format!("{place} makes an object without `new`"), vec![Splice::insert(&file, at, "new ")])
        }));
    }
    if let Some(name) = &missing {
        let own = match family {
            Family::Script => Some("this."),
            Family::Python | Family::Rust => Some("self."),
            _ => None,
        };
        let bare: Vec<_> = on_line(name).into_iter().filter(|at| !file.text[..at.start].ends_with('.')).collect();
        if let Some(own) =
            own.filter(|_| !bare.is_empty() && file.definitions().any(|own| own.is_member && own.name == *name))
        {
            let splices = bare.iter().map(|at| Splice::insert(&file, at.start, own)).collect();
            found.push(remedy(format!("{place} has {name} where it means {own}{name}"), splices));
        }
        if family == Family::Go
            && let Some(at) = bare.iter().find(|at| file.text[at.end..].starts_with(" = "))
        {
            found.push(remedy(
                format!("{place} assigns to {name} without declaring it"),
                vec![Splice::insert(&file, at.end + 1, ":")],
            ));
        }
        if family == Family::C
            && !bare.is_empty()
            && !super::library::homes(&file, name).is_empty()
            && file.language.name == "cpp"
        {
            let splices = bare
                .iter()
                .filter(|at| !file.text[..at.start].ends_with("::"))
                .map(|at| Splice::insert(&file, at.start, "std::"));
            found.push(remedy(format!("{place} has {name} where it means std::{name}"), splices.collect()));
        }
    }
    if let Some(name) = said(r"(\w+)\(\) takes [0-9]+ positional arguments? but") {
        for (home, definition) in sources.definitions(family, &name).iter().filter(|(_, own)| own.is_member) {
            let open = definition.at + name.len() + 1;
            let Some(rest) = home.text.get(open..).filter(|rest| !rest.trim_start().starts_with("self")) else {
                continue;
            };
            let own = if rest.starts_with(')') { "self" } else { "self, " };
            found.push(remedy(
                format!("the method {name} has no `self` parameter"),
                vec![Splice::insert(home, open, own)],
            ));
        }
    }
    if let Some(at) = file.line(complaint.line()).find(":=").map(|at| complaint.bytes(&file).start + at) {
        let unused = said(r"not used: (\w+)|(\w+) declared (?:and|but) not used");
        if text.contains("no new variables") || unused.is_some() {
            found.push(remedy(
                format!("{place} declares again with `:=` where it means to assign"),
                vec![Splice::new(&file, at..at + 1, "")],
            ));
        }
        for own in unused.iter().flat_map(|name| on_line(name)).filter(|own| own.start < at) {
            let is_alone = file.text[complaint.bytes(&file).start..at].trim() == &file.text[own.clone()];
            let splice = match is_alone {
                true => Splice::new(&file, complaint.bytes(&file), ""),
                false
                    if file.text[own.end..at].trim().is_empty()
                        && file.text[..own.start].ends_with(", ")
                        && file.text[at..].starts_with(":= range") =>
                {
                    Splice::new(&file, own.start - 2..own.end, "")
                }
                false => Splice::new(&file, own, "_"),
            };
            found.push(Remedy::new(Kind::Build, super::syntax::unbuilt(complaint), vec![splice], Proof::CleanLine));
        }
    }
    if text.contains("Assignment to constant variable") {
        let name = crate::code::identifiers(file.line(complaint.line())).next().unwrap_or_default();
        let at = file.text[..complaint.bytes(&file).start].rfind(&format!("const {name} "));
        found.extend(at.map(|at| {
            remedy(format!("{place} assigns to {name}, which is `const`"), vec![Splice::new(&file, at..at + 5, "let")])
        }));
    }
    if said(r"'await' outside async|await is only valid in async|Unexpected reserved word|'await' expressions are only")
        .is_some()
        && let Some(function) = file.function_at(complaint.line())
    {
        let (line, start) = (file.line(function.line), file.start_of(function.line));
        let at = ["def ", "function"]
            .iter()
            .find_map(|keyword| line.find(keyword))
            .or(line.find("= (").map(|at| at + 2))
            .unwrap_or(indent_of(line));
        found.push(remedy(
            format!("{} awaits, and is not `async`", function.name),
            vec![Splice::insert(&file, start + at, "async ")],
        ));
    }
    if said(r"'(?:method|function|builtin_function_or_method)'|bound method|\[Function|is not iterable|\(value of type func|invalid use of (?:non-static )?member").is_some() || family == Family::Java && missing.is_some() {
        found.extend(uncalled(sources, &file, complaint).into_iter().map(|(name, splice)| remedy(format!("{name} is used as a value and never called"), vec![splice])));
    }
    if said(r"object is not callable").is_some() || missing.is_some() && family == Family::Script {
        let line = complaint.bytes(&file);
        for (at, _) in file.text[line.clone()]
            .match_indices("()")
            .filter(|(at, _)| missing.as_ref().is_none_or(|name| file.text[..line.start + at].ends_with(name)))
        {
            found.push(remedy(
                format!("{place} calls something that is not a function"),
                vec![Splice::new(&file, line.start + at..line.start + at + 2, "")],
            ));
        }
    }
    if !family.is_compiled() && !complaint.is_of_build {
        let shows = ["coroutine", "Promise"].iter().any(|word| log.contains(word));
        found.extend(
            unawaited(sources, family)
                .into_iter()
                .filter(|_| shows || family == Family::Script)
                .map(|(text, splice)| remedy(text, vec![splice])),
        );
    }
    found.retain(|remedy| !remedy.splices.is_empty());
    found.truncate(MOST);
    found
}

/// Where `a.b.c` begins, from a byte in or just after `c`.
fn start_of_chain(file: &File, at: usize) -> usize {
    file.text[..at].trim_end_matches(|c| in_word(c) || matches!(c, '.' | '#' | '$')).len()
}

/// Functions that are named without brackets, in the function that failed or in one that called it.
fn uncalled(sources: &Sources, file: &File, complaint: &Complaint) -> Vec<(String, Splice)> {
    const BUILT_IN: &str = "items keys values lower upper strip split read pop copy now today length size entries";
    let family = Family::around(file.language);
    let mut found = Vec::new();
    let callers =
        file.function_at(complaint.line()).map(|own| sources.mentioning(family, &format!("{}(", own.short_name())));
    let own = file.function_at(complaint.line()).map_or(complaint.line()..complaint.line() + 1, |own| own.lines());
    let near = callers
        .iter()
        .flatten()
        .filter(|caller| !complaint.is_of_build && caller.path != file.path && !caller.is_test())
        .take(5);
    for user in [file].into_iter().chain(near.map(|caller| &**caller)) {
        for word in user
            .names()
            .lexemes
            .iter()
            .filter(|word| word.class == Class::Name && user.text[..word.range.start].ends_with(['.', '>']))
        {
            let (name, line) = (user.spelling(word), user.line_of(word.range.start));
            let is_near = user.path != file.path
                || if complaint.is_of_build {
                    line == complaint.line()
                } else {
                    own.contains(&line) || !file.is_test()
                };
            let is_function = || {
                sources.definitions(family, name).iter().any(|(home, own)| {
                    own.sort == Sort::Function
                        && !home.text[..own.at]
                            .rsplit("\n\n")
                            .next()
                            .is_some_and(|above| above.contains("property") || above.ends_with("get "))
                })
            };
            let is_here = user.path == file.path && line == complaint.line();
            let is_plain =
                !user.text[word.range.end..].starts_with(['(', '<']) && !user.text[word.range.end..].starts_with(" = ");
            if is_near
                && is_plain
                && user.function_at(line).is_some()
                && (is_here && BUILT_IN.split(' ').any(|own| own == name) || is_function())
            {
                found.push((!is_here, name.to_owned(), Splice::insert(user, word.range.end, "()")));
            }
        }
    }
    found.sort_by_key(|(is_far, ..)| *is_far);
    found.into_iter().map(|(_, name, splice)| (name, splice)).collect()
}

/// Calls of the project's async functions, in others, whose result is not waited for.
fn unawaited(sources: &Sources, family: Family) -> Vec<(String, Splice)> {
    let is_async = |function: &crate::code::Function| {
        function.text.lines().take(3).any(|line| line.contains("async ") && line.contains(function.short_name()))
            || function.test && function.text.contains("async ")
    };
    let files = sources.mentioning(family, "async ");
    let names = files
        .iter()
        .flat_map(|file| file.functions())
        .filter(|own| !own.test && is_async(own))
        .map(|own| own.short_name());
    let mut found = Vec::new();
    for name in
        names.chain(["sleep", "readFile", "writeFile", "all", "gather"]).collect::<std::collections::BTreeSet<_>>()
    {
        for file in &files {
            for (at, list) in calls(file, name) {
                let (start, line) = (start_of_chain(file, at), file.line_of(at));
                let (before, after) = (&file.text[file.start_of(line)..start], &file.text[list.inside.end + 1..]);
                let is_handled =
                    ["await", "=>", "create_task", "gather", "async "].iter().any(|word| before.contains(word))
                        || [".then", ".catch", ".finally"].iter().any(|method| after.starts_with(method))
                        || family == Family::Script && before.trim() == "return"
                        || name == "all" && &file.text[start..at] != "Promise.";
                if !is_handled && file.function_at(line).is_some_and(is_async) {
                    let call = &file.text[start..=list.inside.end];
                    let awaited =
                        if after.starts_with(['.', '[']) { format!("(await {call})") } else { format!("await {call}") };
                    let text = format!("{}:{line} calls {name} without `await`", file.path);
                    found.push((text, Splice::new(file, start..list.inside.end + 1, awaited)));
                }
            }
        }
    }
    found
}

/// For a missing name that is a letter or two away from one that the project has.
pub fn typo(sources: &Sources, complaint: &Complaint, name: &str) -> Vec<Remedy> {
    let Some(file) = complaint.file(sources) else { return Vec::new() };
    let uses: Vec<Range<usize>> = file.uses(name).collect();
    let distance = |other: &str| {
        let [ours, theirs] = [name, other].map(|word| word.to_lowercase().replace('_', "").chars().collect::<Vec<_>>());
        let ops = similar::capture_diff_slices(similar::Algorithm::Myers, &ours, &theirs);
        ops.iter()
            .filter(|op| op.tag() != similar::DiffTag::Equal)
            .map(|op| op.old_range().len().max(op.new_range().len()))
            .sum::<usize>()
    };
    let mut near: Vec<(usize, bool, String)> = Vec::new();
    for other in sources.mentioning(Family::around(file.language), name.get(..1).unwrap_or_default()).iter().take(300) {
        let words = crate::code::identifiers(&other.text).chain(crate::code::identifiers(&complaint.text));
        let alike = words.filter(|word| {
            *word != name
                && word.len().abs_diff(name.len()) < 3
                && word.get(..1).map(str::to_lowercase) == name.get(..1).map(str::to_lowercase)
        });
        for word in alike.collect::<std::collections::BTreeSet<_>>() {
            let is_code = || other.uses(word).next().is_some() || complaint.text.contains(word);
            near.extend(
                (distance(word) <= (name.len() / 3).min(2) && is_code())
                    .then(|| (distance(word), other.path != file.path, word.to_owned())),
            );
        }
    }
    near.sort();
    near.dedup_by(|a, b| a.2 == b.2);
    let proof = if complaint.is_of_build { Proof::CleanLine } else { Proof::TestPasses };
    let remedy = |(.., meant): (_, _, String)| {
        let splices = uses.iter().map(|at| Splice::new(&file, at.clone(), &*meant)).collect();
        Remedy::new(Kind::Misuse, format!("{} has {name} where it means {meant}", complaint.place()), splices, proof)
    };
    // A test that names something new is asking for it.
    near.into_iter().take(2).filter(|_| !uses.is_empty() && !file.is_test_line(complaint.line())).map(remedy).collect()
}
