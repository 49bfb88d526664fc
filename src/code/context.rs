//! What a reader needs above a function, in few enough tokens to be read for every suspect.

use std::collections::HashSet;

use super::file::File;
use super::function::Function;
use super::{identifiers, indent_of, is_stub, name_words};
use crate::weights::signatures;

/// Imports that are shorter than this together are all shown.
const FEW_IMPORTS: usize = 160;
const MOST_IMPORTS: usize = 6;
const MOST_SIGNATURES: usize = 4;
const LONGEST_LINE: usize = 100;
const LONGEST_SIBLING: usize = 500;

impl File {
    /// The file's imports, the signatures that it may need, its class's header, and its docs if they
    /// are not part of its text.
    pub fn context(&self, function: &Function) -> String {
        let Some(headers) = self.headers(function) else { return String::new() };
        let doc = match self.docs(function).own {
            doc if doc.is_empty() || self.language.block_opener == ':' => String::new(),
            doc => format!("{}// {doc}\n", &function.text[..indent_of(&function.text)]),
        };
        let mentioned: HashSet<&str> = identifiers(&function.text)
            .filter(|word| !matches!(*word, "import" | "from" | "as" | "use" | "include"))
            .collect();
        let parts = [self.imports_for(&mentioned), self.signatures_for(function, &mentioned)];
        let sibling = self.likest_sibling(function).map(|sibling| format!("{}\n", sibling.text)).unwrap_or_default();
        let above: String = parts.iter().filter(|part| !part.is_empty()).map(|part| format!("{part}\n")).collect();
        format!("{above}{headers}{sibling}{doc}")
    }

    /// For a stub: a short neighbour that shares most of its first line, and so shows how it is to be written.
    fn likest_sibling(&self, stub: &Function) -> Option<&Function> {
        let header = |function: &Function| -> HashSet<String> {
            let line = function.text.lines().find(|line| line.contains(function.short_name())).unwrap_or_default();
            identifiers(line).flat_map(stems).collect()
        };
        let own = is_unwritten(stub).then(|| header(stub))?;
        let is_fit = |other: &&Function| {
            other.class() == stub.class() && !other.test && !is_unwritten(other) && other.text.len() <= LONGEST_SIBLING
        };
        self.functions().iter().filter(is_fit).max_by_key(|other| header(other).intersection(&own).count())
    }

    /// A name that nothing uses may be just what the function lacks.
    pub(super) fn is_spare(&self, name: &str) -> bool {
        name.len() > 2 && self.mentions(name) == 1
    }

    fn imports_for(&self, mentioned: &HashSet<&str>) -> String {
        let short = self.imports().iter().map(String::len).sum::<usize>() <= FEW_IMPORTS;
        let wanted = |import: &&String| {
            let is_spare =
                identifiers(import).last().is_some_and(|name| self.is_spare(name)) && !import.contains("__future__");
            short
                || import.len() <= LONGEST_LINE
                    && (is_spare || identifiers(import).any(|word| mentioned.contains(word)))
        };
        self.imports()
            .iter()
            .filter(wanted)
            .take(MOST_IMPORTS)
            .map(|import| format!("{}\n", import.trim_end()))
            .collect()
    }

    /// As comments. A model that knows of no helper makes one up.
    fn signatures_for(&self, function: &Function, mentioned: &HashSet<&str>) -> String {
        let vocabulary: HashSet<String> = mentioned.iter().flat_map(|name| stems(name)).collect();
        let relevance = |other: &Function| {
            let name = other.short_name();
            let words = stems(other.short_name());
            let is_helper = name.starts_with('_') || other.class().is_empty();
            let shared = words.iter().filter(|word| word.len() > 3 && vocabulary.contains(*word)).count();
            match () {
                () if other.test || name == function.short_name() || name.ends_with("__") => 0.0,
                () if mentioned.contains(name) && function.text.contains(&format!("{name}(")) => signatures::CALLED,
                () if name.starts_with('_') && self.is_spare(name) => 1.0,
                // A stub calls nothing yet, and is likeliest to call what is named as it is.
                () if is_unwritten(function) && other.class() == function.class() => {
                    signatures::CALLED + words.iter().filter(|word| vocabulary.contains(*word)).count() as f32
                }
                () if is_helper => signatures::ALIKE * shared as f32 / (words.len() as f32).max(2.0).sqrt(),
                () => 0.0,
            }
        };
        let mut others: Vec<(f32, &Function)> =
            self.functions().iter().map(|other| (relevance(other), other)).collect();
        others.retain(|&(relevance, _)| relevance > signatures::WORTH_SHOWING);
        others.sort_by(|a, b| b.0.total_cmp(&a.0));
        let comment = self.language.prose_openers[0];
        let mut names = HashSet::new();
        let signature = |(_, other): &(f32, &'_ Function)| {
            // Annotations may come first.
            let line = other.text.lines().find(|line| identifiers(line).any(|word| word == other.short_name()))?;
            let line = line.trim().trim_end_matches([self.language.block_opener, ' ']);
            let is_whole = line.contains(')') && line.len() <= LONGEST_LINE;
            (is_whole && names.insert(other.short_name().to_owned())).then(|| format!("{comment} {line}\n"))
        };
        match others.iter().filter_map(signature).take(MOST_SIGNATURES).collect::<String>() {
            none if none.is_empty() => none,
            lines => format!("{comment} Defined in this file:\n{lines}"),
        }
    }
}

fn is_unwritten(function: &Function) -> bool {
    function.text.lines().rev().take(2).any(is_stub) && function.text.len() <= LONGEST_SIBLING
}

fn stems(name: &str) -> Vec<String> {
    name_words(name).iter().map(|word| word.trim_end_matches('s').to_owned()).collect()
}
