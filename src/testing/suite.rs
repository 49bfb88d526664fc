//! A test command and where it runs, with what the runners need to recognise one.

use std::path::{Path, PathBuf};

pub const GIVE_COMMAND: &str = "give the test command after --, as in `aprt -- pytest tests/` or `aprt -- npm test`";

#[derive(Clone, Debug)]
pub struct Suite {
    pub root: PathBuf,
    /// Where the command runs, relative to the root.
    pub folder: PathBuf,
    pub command: Vec<String>,
}

impl Suite {
    pub(super) fn at(root: &Path, folder: &Path, words: &[&str]) -> Self {
        let folder = folder.strip_prefix(root).unwrap_or(Path::new("")).into();
        Suite { root: root.into(), folder, command: words.iter().map(|&word| word.into()).collect() }
    }

    /// Where the command runs, in the user's tree.
    pub(super) fn here(&self) -> PathBuf {
        self.root.join(&self.folder).components().collect()
    }
}

/// A program's name without its folder or extension.
pub fn program_name(word: &str) -> &str {
    let name = word.rsplit(['/', '\\']).next().unwrap_or(word);
    [".exe", ".cmd", ".bat"].iter().find_map(|extension| name.strip_suffix(extension)).unwrap_or(name)
}

pub fn has_any(folder: &Path, names: &[&str]) -> bool {
    names.iter().any(|name| folder.join(name).is_file())
}

/// The highest folder of the project, from `folder` up, that has one of these files.
pub fn topmost<'a>(folder: &'a Path, root: &Path, names: &[&str]) -> Option<&'a Path> {
    folder.ancestors().filter(|above| above.starts_with(root) && has_any(above, names)).last()
}
