//! What a test run was made on.

/// A digest of the files that git does not ignore.
#[derive(Clone, Debug, PartialEq)]
pub struct TreeId(pub String);

/// Git's name for a commit, in hex.
#[derive(Clone, Debug, PartialEq)]
pub struct CommitId(pub String);

/// The project's files at one moment. Ignored files and installed packages lie outside it, and are
/// always as they are now.
#[derive(Clone, Debug, PartialEq)]
pub enum Snapshot {
    /// Can be run only for as long as the user's tree is like that.
    Tree(TreeId),
    /// Submodules, and new files that are no source code also stay as they are now.
    Commit(CommitId),
}

/// What a verdict holds for, beside its patch.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Basis {
    /// None in a log from before verdicts had one. Such a verdict holds for no tree.
    pub tree: Option<TreeId>,
    /// A digest of the files that the patch changes, since git may ignore those.
    pub patched: String,
}
