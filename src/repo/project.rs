//! Where the project is, and which of its files may be read and patched.

use std::fs;
use std::io::ErrorKind;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::stamp;
use crate::code::{File, Language, Source};
use crate::error::OrRefuse;
use crate::world::FileChange;

/// A larger source file is generated or data, and is not searched.
pub const LARGEST_SOURCE: u64 = 2 << 20;

const MANIFESTS: &str = "aprt.toml pyproject.toml setup.py setup.cfg pytest.ini tox.ini Cargo.toml package.json go.mod go.work \
    pom.xml build.gradle build.gradle.kts settings.gradle settings.gradle.kts CMakeLists.txt";

#[derive(Clone, Debug)]
pub struct Project {
    /// With no symbolic links in it.
    pub root: PathBuf,
    /// Where aprt was started, relative to the root.
    pub folder: PathBuf,
    /// Files that are read as these changes would leave them.
    pub(super) supposed: Arc<[FileChange]>,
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
        Ok(Project::new(root.clone(), start.strip_prefix(&root)?.into()))
    }

    pub fn new(root: PathBuf, folder: PathBuf) -> Self {
        Project { root, folder, supposed: Arc::default() }
    }

    /// The path of a file of the project, as sessions name it.
    pub fn relative(&self, path: &Path) -> Option<String> {
        let parts: Option<Vec<&str>> = path.strip_prefix(&self.root).ok()?.iter().map(|part| part.to_str()).collect();
        Some(parts?.join("/"))
    }

    /// The path on disk of a file that a patch may change or add: one within the project, outside
    /// git's own folder, that no link leads to.
    pub(super) fn place(&self, name: &str) -> Result<PathBuf> {
        let path = self.inside(name)?;
        let mut steps = path.ancestors().take_while(|step| *step != self.root);
        ensure!(!steps.any(Path::is_symlink), "{name} is a symlink, or its path contains one");
        Ok(path)
    }

    /// The same for a file that may be a link.
    pub(super) fn inside(&self, name: &str) -> Result<PathBuf> {
        let is_plain = |part: Component| matches!(part, Component::Normal(part) if !part.eq_ignore_ascii_case(".git"));
        ensure!(!name.is_empty() && Path::new(name).components().all(is_plain), "{name} lies outside the project");
        Ok(self.root.join(name))
    }

    /// A file as it is, or as absent, in a change that does nothing to it yet.
    pub(super) fn unchanged(&self, name: &str) -> Result<FileChange> {
        let path = self.place(name)?;
        if let Some(change) = self.supposed.iter().find(|change| change.path == name) {
            return Ok(FileChange { before: change.after.clone(), renamed_from: None, ..change.clone() });
        }
        let (content, mode) = match fs::metadata(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => (None, None),
            found => {
                let found = found.with_context(|| format!("cannot read {name}"))?;
                ensure!(found.is_file(), "{name} is not a file");
                (Some(fs::read(&path).with_context(|| format!("cannot read {name}"))?), stamp::mode(&found))
            }
        };
        Ok(FileChange { path: name.into(), before: content.clone(), after: content, mode, renamed_from: None })
    }

    pub(super) fn read(&self, name: &str) -> Option<Vec<u8>> {
        self.unchanged(name).ok()?.before
    }

    pub fn text(&self, name: &str) -> Option<String> {
        Some(Source::decode(self.read(name)?).text)
    }

    pub fn file(&self, name: &str) -> Option<File> {
        Language::of(name)?;
        if self.place(name).ok()?.metadata().is_ok_and(|file| file.len() > LARGEST_SOURCE) {
            return None;
        }
        File::new(name, self.text(name)?)
    }

    pub(super) fn is_installed_or_built(&self, name: &str) -> bool {
        self.root.join(name).ancestors().take_while(|folder| *folder != self.root).any(is_marked)
    }

    /// The files that git does not ignore, but for hidden ones.
    pub(super) fn files(&self) -> Vec<String> {
        let own = |entry: &ignore::DirEntry| !is_installed_or_built(entry);
        let entries = ignore::WalkBuilder::new(&self.root).require_git(false).filter_entry(own).build().flatten();
        let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| !kind.is_dir()));
        files.filter_map(|entry| self.relative(entry.path())).collect()
    }

    /// The source files that git does not ignore, nearest to the starting folder first.
    pub fn sources(&self) -> Vec<String> {
        let mut paths = self.files();
        paths.retain(|path| Language::of(path).is_some());
        paths.sort_by_cached_key(|path| (!Path::new(path).starts_with(&self.folder), path.clone()));
        paths
    }
}

/// Packages, a virtual environment or a build, whether or not git ignores it.
pub(super) fn is_installed_or_built(entry: &ignore::DirEntry) -> bool {
    entry.depth() > 0 && entry.file_type().is_some_and(|kind| kind.is_dir()) && is_marked(entry.path())
}

fn is_marked(folder: &Path) -> bool {
    folder.ends_with("node_modules")
        || ["pyvenv.cfg", "conda-meta", "CACHEDIR.TAG"].iter().any(|mark| folder.join(mark).exists())
}
