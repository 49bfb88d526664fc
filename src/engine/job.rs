//! What to repair and with what, and the chores around it that need no running engine.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use notify::Watcher;

use crate::code::{Edit, Function, Language};
use crate::config::Options;
use crate::error::OrRefuse;
use crate::model::Source;
use crate::paths;
use crate::repo::{self, Project};
use crate::testing::{Suite, Worker};
use crate::world::{FileChange, Tester};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Stops once the suspects are ranked.
    Locate,
    /// Stops at the first patch that passes.
    Fix,
    /// Asks questions early, and looks for a better patch after the first.
    Interactive,
}

#[derive(Clone)]
pub struct Job {
    pub project: Project,
    pub options: Options,
    pub mode: Mode,
    /// Without one, only the evidence is ranked.
    pub model: Option<Source>,
}

impl Job {
    pub fn suite(&self) -> Result<Suite> {
        Suite::detect(&self.project.root, &self.project.folder, &self.options.command)
    }

    /// Whether any test fails. Worth knowing before a model is downloaded.
    pub fn is_red(&self) -> Result<bool> {
        let mut worker = Worker::open(&self.suite()?, &self.options, Arc::default())?;
        Ok(!worker.reproduce()?.baseline.targets.is_empty())
    }

    /// Every function of the project that may be patched.
    pub fn functions(&self) -> Vec<Function> {
        let files = self
            .project
            .sources()
            .into_iter()
            .filter_map(|path| self.project.file(&path))
            .filter(|file| !file.is_test());
        files.flat_map(|file| file.functions().to_vec()).filter(|function| !function.test).collect()
    }

    /// The edits as a diff. If they are `applied` already, it leads up to the files as they are.
    pub fn patch(&self, edits: &[Edit], applied: bool) -> Result<Vec<u8>> {
        if !applied {
            return repo::diff(&self.project.changes(edits)?);
        }
        let back = |edit: &Edit| Edit {
            function: Function { text: edit.text.clone(), ..edit.function.clone() },
            text: edit.function.text.clone(),
        };
        let changes = self.project.changes(&edits.iter().map(back).collect::<Vec<_>>())?;
        repo::diff(
            &changes
                .into_iter()
                .map(|change| FileChange { path: change.path, before: change.after, after: change.before })
                .collect::<Vec<_>>(),
        )
    }

    /// Saves both outside the user's tree, and returns the patch's path.
    pub fn export(&self, patch: &[u8], account: &str) -> Result<PathBuf> {
        let folder = paths::data(&self.project.root).join("exports");
        let path = folder.join(format!("{:.8}.patch", paths::digest(patch)));
        std::fs::create_dir_all(folder)?;
        std::fs::write(&path, patch)?;
        std::fs::write(path.with_extension("md"), account)?;
        Ok(path)
    }

    /// Calls `changed` when a source file changes, for as long as the result is kept.
    pub fn watch(&self, changed: impl Fn() + Send + 'static) -> Result<notify::RecommendedWatcher> {
        let project = self.project.clone();
        let is_source = move |path: &PathBuf| project.relative(path).is_some_and(|path| Language::of(&path).is_some());
        let mut watcher = notify::recommended_watcher(move |event: notify::Result<notify::Event>| {
            if event.is_ok_and(|event| !event.kind.is_access() && event.paths.iter().any(&is_source)) {
                changed();
            }
        })?;
        // Only the folders with sources: a recursive watch would take in builds and environments.
        let files = self.project.sources().into_iter().map(|path| self.project.root.join(path));
        let folders: std::collections::BTreeSet<PathBuf> =
            files.filter_map(|file| Some(file.parent()?.into())).collect();
        for folder in folders {
            let watched = watcher.watch(&folder, notify::RecursiveMode::NonRecursive);
            watched.or_refuse(
                format!("cannot watch {}", folder.display()),
                "raise the system's limit on watches, or leave out --watch",
            )?;
        }
        Ok(watcher)
    }
}
