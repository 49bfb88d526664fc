//! Errors whose shape gives the edit: a missing `await`, `new`, `self` or pair of brackets, or a typo.

use crate::code::Ecosystem;
use std::ops::Range;

use super::complaint::{Complaint, Shape, pattern};
use super::parameters::calls;
use super::remedy::{Proof, Remedy};
use super::rules::errors::Case;
use super::sources::{Sources, Splice};
use crate::code::{Class, File, Sort, in_word, indent_of};
use crate::session::Kind;

/// Edits to try for one error.
const MOST: usize = 4;
const MOST_CONVERSIONS: usize = 3;

pub fn remedies(sources: &Sources, complaint: &Complaint, log: &str) -> Vec<Remedy> {
    let Some(file) = complaint.file(sources) else { return Vec::new() };
    let mut found = file.rules().errors.misuses(&Case::new(sources, complaint, &file, log));
    found.retain(|remedy| !remedy.splices.is_empty());
    found.truncate(MOST);
    found
}

/// For a type error whose message says what is needed, where the compiler suggests no edit.
pub fn conversions(sources: &Sources, complaint: &Complaint) -> Vec<Remedy> {
    let Some(file) = complaint.file(sources).filter(|_| complaint.is_of_build) else { return Vec::new() };
    let mut found = file.rules().errors.conversions(&Case::new(sources, complaint, &file, ""));
    found.truncate(MOST_CONVERSIONS);
    found
}

impl<'a> Case<'a> {
    fn new(sources: &'a Sources, complaint: &'a Complaint, file: &'a File, log: &'a str) -> Self {
        Case { sources, complaint, file, text: complaint.text.replace(['‘', '’', '`'], "'"), log }
    }

    pub fn says(&self, regex: &str) -> bool {
        pattern(regex).is_match(&self.text)
    }

    /// The groups of a pattern that have matched the message.
    pub fn parts<const N: usize>(&self, regex: &str) -> Option<[&str; N]> {
        let found = pattern(regex).captures(&self.text)?;
        Vec::from_iter(found.iter().skip(1).flatten().map(|part| part.as_str())).try_into().ok()
    }

    /// The name that it finds missing.
    pub fn missing(&self) -> Option<&str> {
        if let Shape::Missing { name, .. } = &self.complaint.shape { Some(name) } else { None }
    }

    pub fn line(&self) -> &str {
        self.file.line(self.complaint.line())
    }

    /// The byte at which that line starts.
    pub fn start(&self) -> usize {
        self.complaint.bytes(self.file).start
    }

    /// Where a name stands on that line with no dot before it.
    pub fn bare_uses(&self, name: &str) -> Vec<Range<usize>> {
        let line = self.complaint.bytes(self.file);
        self.file
            .uses(name)
            .filter(|at| line.contains(&at.start) && !self.file.text[..at.start].ends_with('.'))
            .collect()
    }

    /// Replaces the last place on that line that has `old`.
    pub fn replace(&self, old: &str, new: String) -> Option<Splice> {
        let start = self.start() + self.line().rfind(old)?;
        Some(Splice::new(self.file, start..start + old.len(), new))
    }

    pub fn remedy(&self, text: String, splices: Vec<Splice>) -> Remedy {
        let proof = if self.complaint.is_of_build { Proof::CleanLine } else { Proof::TestPasses };
        Remedy::new(Kind::Misuse, text, splices, proof)
    }

    /// The same, with the error's place before the text.
    pub fn remedy_here(&self, text: &str, splices: Vec<Splice>) -> Remedy {
        self.remedy(format!("{} {text}", self.complaint.place()), splices)
    }

    /// One that is told in the compiler's own words.
    pub fn build_remedy(&self, splice: Splice) -> Remedy {
        Remedy::new(Kind::Build, super::syntax::unbuilt(self.complaint), vec![splice], Proof::CleanLine)
    }

    pub fn without_new(&self, class: &str) -> Remedy {
        let mut users = self.sources.mentioning(self.file.language.ecosystem, class);
        users.sort_by_key(|user| user.path != self.file.path);
        let mut splices = Vec::new();
        for user in &users {
            let starts = calls(user, class).into_iter().map(|(at, _)| start_of_chain(user, at));
            let bare = starts.filter(|&start| !user.text[..start].ends_with("new "));
            splices.extend(bare.map(|start| Splice::insert(user, start, "new ")));
        }
        self.remedy(format!("{class} is called without `new`"), splices)
    }

    /// For a member that is used without the `receiver`, such as `self.`.
    pub fn without_receiver(&self, receiver: &str) -> Option<Remedy> {
        let name =
            self.missing().filter(|name| self.file.definitions().any(|own| own.is_member && own.name == *name))?;
        let splices = self.bare_uses(name).iter().map(|at| Splice::insert(self.file, at.start, receiver)).collect();
        Some(self.remedy_here(&format!("uses {name} where it should use {receiver}{name}"), splices))
    }

    /// For an `await` in a function that is not `async`. `place` finds where that word goes in its first line.
    pub fn not_async(&self, place: impl Fn(&str) -> Option<usize>) -> Option<Remedy> {
        let function = self.file.function_at(self.complaint.line())?;
        let line = self.file.line(function.line);
        let at = self.file.start_of(function.line) + place(line).unwrap_or(indent_of(line));
        let text = format!("{} uses `await`, but is not `async`", function.name);
        Some(self.remedy(text, vec![Splice::insert(self.file, at, "async ")]))
    }

    pub fn uncalled(&self) -> Vec<Remedy> {
        let remedy = |(name, splice)| self.remedy(format!("{name} is used as a value and never called"), vec![splice]);
        uncalled(self.sources, self.file, self.complaint).into_iter().map(remedy).collect()
    }

    /// Takes the brackets from each call on the line, or from those of the missing name.
    pub fn not_a_function(&self) -> Vec<Remedy> {
        let brackets = self.line().match_indices("()").map(|(at, _)| self.start() + at);
        let is_meant = |&at: &usize| self.missing().is_none_or(|name| self.file.text[..at].ends_with(name));
        let text = "calls something that is not a function";
        brackets
            .filter(is_meant)
            .map(|at| self.remedy_here(text, vec![Splice::new(self.file, at..at + 2, "")]))
            .collect()
    }

    /// `returning_awaits` says that to return a call's result waits for it too.
    pub fn unawaited(&self, returning_awaits: bool) -> Vec<Remedy> {
        if self.complaint.is_of_build {
            return Vec::new();
        }
        let found = unawaited(self.sources, self.file.language.ecosystem, returning_awaits);
        found.into_iter().map(|(text, splice)| self.remedy(text, vec![splice])).collect()
    }
}

/// Where `a.b.c` begins, from a byte in or just after `c`.
pub fn start_of_chain(file: &File, at: usize) -> usize {
    file.text[..at].trim_end_matches(|c| in_word(c) || matches!(c, '.' | '#' | '$')).len()
}

/// Functions that are named without brackets, in the function that failed or in one that called it.
fn uncalled(sources: &Sources, file: &File, complaint: &Complaint) -> Vec<(String, Splice)> {
    const BUILT_IN: &str = "items keys values lower upper strip split read pop copy now today length size entries";
    let ecosystem = file.language.ecosystem;
    let mut found = Vec::new();
    let callers =
        file.function_at(complaint.line()).map(|own| sources.mentioning(ecosystem, &format!("{}(", own.short_name())));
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
            let name = user.spelling(word);
            let line = user.line_of(word.range.start);
            let is_near = user.path != file.path
                || if complaint.is_of_build {
                    line == complaint.line()
                } else {
                    own.contains(&line) || !file.is_test()
                };
            let is_function = || {
                sources.definitions(ecosystem, name).iter().any(|(home, own)| {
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
fn unawaited(sources: &Sources, ecosystem: Ecosystem, returning_awaits: bool) -> Vec<(String, Splice)> {
    let is_async = |function: &crate::code::Function| {
        function.text.lines().take(3).any(|line| line.contains("async ") && line.contains(function.short_name()))
            || function.test && function.text.contains("async ")
    };
    let files = sources.mentioning(ecosystem, "async ");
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
                let start = start_of_chain(file, at);
                let line = file.line_of(at);
                let before = &file.text[file.start_of(line)..start];
                let after = &file.text[list.inside.end + 1..];
                let is_handled =
                    ["await", "=>", "create_task", "gather", "async "].iter().any(|word| before.contains(word))
                        || [".then", ".catch", ".finally"].iter().any(|method| after.starts_with(method))
                        || returning_awaits && before.trim() == "return"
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
    for other in sources.mentioning(file.language.ecosystem, name.get(..1).unwrap_or_default()).iter().take(300) {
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
        Remedy::new(
            Kind::Misuse,
            format!("{} uses {name} where it should use {meant}", complaint.place()),
            splices,
            proof,
        )
    };
    // A test that names something new is asking for it.
    near.into_iter().take(2).filter(|_| !uses.is_empty() && !file.is_test_line(complaint.line())).map(remedy).collect()
}
