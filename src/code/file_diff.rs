//! A patch seen file by file, with the whole text before it and after.

use std::ops::Range;

use super::file::File;
use super::language::Language;
use super::parts::{Difference, differences, taken_back};
use super::patch::{Change, Patch, WholeFile};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct FileDiff {
    pub path: String,
    pub renamed_from: Option<String>,
    /// None is no file.
    pub old: Option<String>,
    pub new: Option<String>,
    pub executable: bool,
}

impl FileDiff {
    pub fn patch<'a>(all: impl IntoIterator<Item = &'a FileDiff>) -> Patch {
        all.into_iter().flat_map(FileDiff::changes).collect()
    }

    fn changes(&self) -> Vec<Change> {
        let FileDiff { path, renamed_from, old, new, executable } = self.clone();
        let rename = renamed_from.map(|from| Change::Rename { from, to: path.clone() });
        match (old, new) {
            (Some(old), Some(new)) => rename.into_iter().chain(Patch::between(&path, &old, &new).changes).collect(),
            (None, Some(text)) => vec![Change::Add(WholeFile { path, text, executable })],
            (Some(text), None) => vec![Change::Remove(WholeFile { path, text, executable })],
            (None, None) => Vec::new(),
        }
    }

    /// The old and the new, with no file as an empty one.
    pub fn texts(&self) -> [&str; 2] {
        [&self.old, &self.new].map(|text| text.as_deref().unwrap_or_default())
    }

    /// The same as source code.
    pub fn files(&self) -> Option<[File; 2]> {
        let [old, new] = self.texts().map(|text| File::new(&self.path, text.into()));
        Some([old?, new?])
    }

    /// Each run of changed lines.
    pub fn hunks(&self) -> Vec<Difference> {
        let [old, new] = self.texts();
        differences(old.split_inclusive('\n'), new.split_inclusive('\n'))
    }

    /// With some of its hunks, given in their order, taken back.
    pub fn without<'a>(&self, hunks: impl IntoIterator<Item = &'a Difference>) -> FileDiff {
        let [old, new] = self.texts();
        FileDiff { new: Some(taken_back(old, new, hunks)), ..self.clone() }
    }

    /// Tests, or their data.
    pub fn is_of_tests(&self) -> bool {
        [&self.path].into_iter().chain(&self.renamed_from).any(|path| Language::belongs_to_tests(path))
    }

    /// What it does to the tests and to the code, each as if the other were not there.
    pub fn split(&self) -> (Option<FileDiff>, Option<FileDiff>) {
        let is_in_place = self.renamed_from.is_none() && self.old.is_some() && self.new.is_some();
        let files = self.files();
        if self.is_of_tests() || files.iter().flatten().any(File::is_test) {
            return (Some(self.clone()), None);
        }
        let Some([old, new]) = files.filter(|_| is_in_place) else { return (None, Some(self.clone())) };
        let is_of_tests = |hunk: &Difference| is_test_code(&old, &hunk.old) && is_test_code(&new, &hunk.new);
        let (mut of_tests, mut of_code): (Vec<_>, Vec<_>) = self.hunks().into_iter().partition(is_of_tests);
        // Blank lines are no reason to run the tests and the code apart.
        let [before, after] = self.texts();
        let is_blank =
            |hunk: &Difference| [&before[hunk.old.clone()], &after[hunk.new.clone()]].concat().trim().is_empty();
        if !of_code.is_empty() && of_tests.iter().all(is_blank) {
            (of_tests, of_code) = (Vec::new(), self.hunks());
        }
        let only = |own: &[Difference], others: &[Difference]| (!own.is_empty()).then(|| self.without(others));
        (only(&of_tests, &of_code), only(&of_code, &of_tests))
    }
}

/// A test's marks stand above it, outside its own lines.
fn is_test_code(file: &File, bytes: &Range<usize>) -> bool {
    let says_little = |line: u32| file.line(line).trim().is_empty() || file.line(line).trim_start().starts_with("#[");
    let mut lines = file.line_of(bytes.start)..file.line_of(bytes.end);
    lines.all(|line| {
        file.is_test_line(line) || says_little(line) && file.is_test_line(line + 1) || file.line(line).trim().is_empty()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn inline_tests_are_parted_from_the_code_around_them() {
        let old = "fn f() -> u8 {\n    1\n}\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn a() {\n        assert!(f() > 0);\n    }\n}\n";
        let fixed = |text: &str| text.replace("    1\n", "    2\n");
        let stricter = |text: &str| text.replace("> 0", "> 1");
        let file_diff =
            |new| FileDiff { path: "a.rs".into(), old: Some(old.into()), new: Some(new), ..FileDiff::default() };
        let (tests, code) = file_diff(fixed(&stricter(old))).split();
        assert_eq!((tests, code), (Some(file_diff(stricter(old))), Some(file_diff(fixed(old)))));
    }
}
