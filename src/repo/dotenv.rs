//! The `.env` files of a project that git does not have.

use ignore::WalkBuilder;
use ignore::overrides::OverrideBuilder;

use super::project::{LARGEST_SOURCE, Project, is_installed_or_built};
use crate::{code, secrets};

const NAMES: [&str; 4] = [".env", ".env.*", ".envrc", "*.env"];

impl Project {
    /// Has what they say hidden from now on.
    pub fn learn_secrets(&self) {
        // Such a rule goes before those of git, and leaves the ignored folders out all the same.
        let mut wanted = OverrideBuilder::new(&self.root);
        NAMES.iter().for_each(|name| _ = wanted.add(name));
        let Ok(wanted) = wanted.build() else { return };
        let mut walk = WalkBuilder::new(&self.root);
        walk.hidden(false).ignore(false).require_git(false).overrides(wanted);
        walk.filter_entry(|entry| entry.file_name() != ".git" && !is_installed_or_built(entry));
        let is_small = |path: &std::path::PathBuf| {
            path.metadata().is_ok_and(|file| file.is_file() && file.len() <= LARGEST_SOURCE)
        };
        let index = std::cell::LazyCell::new(|| self.git()?.index().ok());
        for path in walk.build().flatten().map(ignore::DirEntry::into_path).filter(is_small) {
            let inside = path.strip_prefix(&self.root).unwrap_or(&path);
            if index.as_ref().is_none_or(|index| index.get_path(inside, 0).is_none()) {
                secrets::learn_dotenv(&code::decode(std::fs::read(&path).unwrap_or_default()));
            }
        }
    }
}
