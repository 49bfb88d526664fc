//! The user's project. Only `journal` writes its files.

#[cfg(all(test, target_os = "linux"))]
mod faults;
mod history;
mod journal;
mod patch;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use anyhow::Result;
use git2::Repository;

pub use self::journal::Journal;
pub use self::patch::{basis, diff};
use crate::code::{File, Language, Source};
use crate::error::OrRefuse;

/// A larger source file is generated or data, and is not searched.
pub const LARGEST_SOURCE: u64 = 2 << 20;

const MANIFESTS: &str = "aprt.toml pyproject.toml setup.py setup.cfg pytest.ini tox.ini Cargo.toml package.json go.mod \
    pom.xml build.gradle build.gradle.kts settings.gradle settings.gradle.kts CMakeLists.txt";

#[derive(Clone, Debug)]
pub struct Project {
    /// With no symbolic links in it.
    pub root: PathBuf,
    /// Where aprt was started, relative to the root.
    pub folder: PathBuf,
}

impl Project {
    /// The git work tree around `start`; without one, the nearest folder with a manifest.
    pub fn around(start: &Path) -> Result<Self> {
        let start = dunce::canonicalize(start)
            .or_refuse("cannot open the current folder", "change to your project's folder")?;
        // Looking for `.git` also finds the repositories that libgit2 cannot open. A home folder
        // under git holds its owner's settings, and is not the project.
        let home = dunce::canonicalize(crate::paths::home()).unwrap_or_default();
        let above = || start.ancestors().take_while(|folder| *folder != home);
        let work_tree = above().find(|folder| folder.join(".git").exists());
        let has_manifest = |folder: &&Path| MANIFESTS.split(' ').any(|name| folder.join(name).is_file());
        // A module's parent has a manifest too, and the module may not build without it.
        let outermost = || above().skip_while(|folder| !has_manifest(folder)).take_while(has_manifest).last();
        let root = work_tree.or_else(outermost).unwrap_or(&start).to_owned();
        Ok(Project { folder: start.strip_prefix(&root)?.into(), root })
    }

    fn git(&self) -> Option<Repository> {
        Repository::open(&self.root).ok()
    }

    /// The path of a file of the project, as sessions name it.
    pub fn relative(&self, path: &Path) -> Option<String> {
        let parts: Option<Vec<&str>> = path.strip_prefix(&self.root).ok()?.iter().map(|part| part.to_str()).collect();
        Some(parts?.join("/"))
    }

    /// The path on disk, if it is an ordinary file that no link leads to. Nothing else is patched.
    fn real(&self, path: &str) -> Option<PathBuf> {
        let path = self.root.join(path);
        dunce::canonicalize(&path).ok().filter(|real| *real == path && real.starts_with(&self.root) && real.is_file())
    }

    pub fn file(&self, path: &str) -> Option<File> {
        Language::of(path)?;
        let real = self.real(path).filter(|real| real.metadata().is_ok_and(|file| file.len() <= LARGEST_SOURCE))?;
        File::new(path, Source::decode(std::fs::read(real).ok()?).text)
    }

    /// The source files that git does not ignore, nearest to the starting folder first.
    pub fn sources(&self) -> Vec<String> {
        let own = |entry: &ignore::DirEntry| {
            !entry.file_type().is_some_and(|kind| kind.is_dir())
                || entry.file_name() != "node_modules"
                    && !["pyvenv.cfg", "CACHEDIR.TAG"].iter().any(|mark| entry.path().join(mark).exists())
        };
        let entries = ignore::WalkBuilder::new(&self.root).require_git(false).filter_entry(own).build().flatten();
        let mut paths: Vec<String> = entries
            .filter_map(|entry| self.relative(entry.path()))
            .filter(|path| Language::of(path).is_some())
            .collect();
        paths.sort_by_cached_key(|path| (!Path::new(path).starts_with(&self.folder), path.clone()));
        paths
    }
}
