//! The project's files and their history, to read.

use crate::session::CommitId;

#[derive(Clone, Debug)]
pub struct Commit {
    pub id: CommitId,
    pub subject: String,
}

pub trait Repository {
    /// The files that git does not ignore.
    fn paths(&self) -> Vec<String>;

    /// None for a file that is absent or very large.
    fn text(&self, path: &str) -> Option<String>;

    /// The last commit and its first parents, newest first.
    fn commits(&self, most: usize) -> Vec<Commit>;

    fn text_in(&self, commit: &CommitId, path: &str) -> Option<String>;

    /// The files that differ between two commits, or between one and the files as they are.
    fn changed(&self, from: &CommitId, to: Option<&CommitId>) -> Vec<String>;

    /// Whether the tests would find this file, ignored or not.
    fn has_file(&self, path: &str) -> bool;

    /// The names of the variables that have a value in the tests' environment.
    fn variables(&self) -> Vec<String>;
}
