//! The project's files as the remedies so far have left them, and what they were before.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::rc::Rc;

use crate::code::{Definition, Ecosystem, File, Language, Patch};
use crate::session::{CommitId, Frame};
use crate::world::{Commit, Repository};

/// How far back the history is read.
const MOST_COMMITS: usize = 40;
/// A commit that changes more source files than this is an import or a reformatting.
const MOST_CHANGED: usize = 200;

/// New text for some bytes of a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Splice {
    pub path: String,
    pub range: Range<usize>,
    pub text: String,
}

impl Splice {
    pub fn new(file: &File, range: Range<usize>, text: impl Into<String>) -> Self {
        Splice { path: file.path.clone(), range, text: text.into() }
    }

    pub fn insert(file: &File, at: usize, text: impl Into<String>) -> Self {
        Splice::new(file, at..at, text)
    }

    pub fn overlaps(&self, other: &Splice) -> bool {
        self.path == other.path && self.range.start < other.range.end && other.range.start < self.range.end
    }
}

/// A splice that repeats or overlaps an earlier one, or that does not fit, is left out.
pub fn spliced(text: &str, splices: &[Splice]) -> String {
    let mut kept = Vec::<&Splice>::new();
    for splice in splices.iter().filter(|splice| text.get(splice.range.clone()).is_some()) {
        if !kept.iter().any(|other| *other == splice || other.overlaps(splice)) {
            kept.push(splice);
        }
    }
    kept.sort_by_key(|splice| (splice.range.start, splice.range.end));
    let mut text = text.to_owned();
    kept.iter().rev().for_each(|splice| text.replace_range(splice.range.clone(), &splice.text));
    text
}

/// A source file on each side of a change. It is empty where it is absent.
pub struct Versions {
    pub old: File,
    pub new: File,
}

/// The uncommitted work, or what one commit did.
pub struct Changeset {
    pub commit: Option<Commit>,
    /// The commit that it was made on.
    pub base: CommitId,
    files: OnceCell<Vec<Versions>>,
}

#[derive(Clone)]
pub struct Sources<'a> {
    pub repository: &'a dyn Repository,
    paths: Rc<OnceCell<Vec<String>>>,
    changesets: Rc<OnceCell<Vec<Changeset>>>,
    edited: BTreeMap<String, String>,
    files: RefCell<HashMap<String, Option<Rc<File>>>>,
}

impl<'a> Sources<'a> {
    pub fn new(repository: &'a dyn Repository) -> Self {
        let (paths, changesets, edited, files) = Default::default();
        Sources { repository, paths, changesets, edited, files }
    }

    pub fn paths(&self) -> &[String] {
        self.paths.get_or_init(|| {
            let mut paths = self.repository.paths();
            paths.sort();
            paths
        })
    }

    pub fn has(&self, path: &str) -> bool {
        self.paths().binary_search_by(|other| other.as_str().cmp(path)).is_ok()
    }

    pub fn text(&self, path: &str) -> Option<String> {
        self.edited.get(path).cloned().or_else(|| self.repository.text(path))
    }

    pub fn file(&self, path: &str) -> Option<Rc<File>> {
        let read = || Language::of(path).and_then(|_| File::new(path, self.text(path)?)).map(Rc::new);
        self.files.borrow_mut().entry(path.into()).or_insert_with(read).clone()
    }

    /// The source files of an ecosystem that have this text.
    pub fn mentioning(&self, ecosystem: Ecosystem, text: &str) -> Vec<Rc<File>> {
        let paths = self.paths().iter().filter(|path| Ecosystem::of(path) == Some(ecosystem));
        paths.filter_map(|path| self.file(path)).filter(|file| file.text.contains(text)).collect()
    }

    pub fn definitions(&self, ecosystem: Ecosystem, name: &str) -> Vec<(Rc<File>, Definition)> {
        let own = |file: Rc<File>| {
            let found = file.definitions().filter(|definition| definition.name == name);
            found.map(|definition| (file.clone(), definition.clone())).collect::<Vec<_>>()
        };
        self.mentioning(ecosystem, name).into_iter().flat_map(own).collect()
    }

    /// The project's file that a tool means, from whichever folder it ran in.
    pub fn resolve(&self, mention: &str, known: &[Frame]) -> Option<String> {
        let tail = mention.rsplit("../").next().unwrap_or_default().trim_start_matches("./");
        let is_it = |path: &&String| *path == tail || path.ends_with(&format!("/{tail}"));
        let exact = self.paths().iter().find(|path| *path == tail);
        let found = exact.or_else(|| known.iter().map(|frame| &frame.file).find(is_it));
        found.or_else(|| self.paths().iter().find(is_it)).cloned()
    }

    pub fn with(&self, splices: &[Splice]) -> Self {
        let mut next = self.clone();
        for path in BTreeSet::from_iter(splices.iter().map(|splice| &splice.path)) {
            let own: Vec<Splice> = splices.iter().filter(|splice| splice.path == *path).cloned().collect();
            next.edited.extend(self.text(path).map(|text| (path.clone(), spliced(&text, &own))));
            next.files.get_mut().remove(path);
        }
        next
    }

    /// From the repository's files to these.
    pub fn patch(&self) -> Patch {
        let between = |(path, new): (&String, &String)| {
            Patch::between(path, &self.repository.text(path).unwrap_or_default(), new).changes
        };
        self.edited.iter().flat_map(between).collect()
    }

    /// Newest first. The first is the uncommitted work, even if there is none.
    pub fn changesets(&self) -> &[Changeset] {
        self.changesets.get_or_init(|| {
            let commits = self.repository.commits(MOST_COMMITS);
            let made = [None].into_iter().chain(commits.iter().cloned().map(Some));
            let changeset =
                |(commit, base): (_, &Commit)| Changeset { commit, base: base.id.clone(), files: OnceCell::new() };
            made.zip(&commits).map(changeset).collect()
        })
    }

    pub fn changes<'r>(&self, changeset: &'r Changeset) -> &'r [Versions] {
        changeset.files.get_or_init(|| {
            let repository = self.repository;
            let to = changeset.commit.as_ref().map(|commit| &commit.id);
            let mut paths = repository.changed(&changeset.base, to);
            paths.retain(|path| Language::of(path).is_some());
            let versions = |path: &String| {
                let new = to.map_or_else(|| repository.text(path), |to| repository.text_in(to, path));
                let file = |text: Option<String>| File::new(path, text.unwrap_or_default());
                Some(Versions { old: file(repository.text_in(&changeset.base, path))?, new: file(new)? })
            };
            paths.iter().filter(|_| paths.len() <= MOST_CHANGED).filter_map(versions).collect()
        })
    }
}

pub fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub fn name_of(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

pub fn stem_of(path: &str) -> &str {
    name_of(path).split('.').next().unwrap_or_default()
}
