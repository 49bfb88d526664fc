//! What to repair and with what, and the chores around it that need no running engine.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;
use notify::Watcher;

use super::consent::Consent;
use crate::assess::Reach;
use crate::code::{Function, Language, Patch, identifiers};
use crate::config::{Method, Options, PROJECT_FILE, Part};
use crate::error::OrRefuse;
use crate::model::{Source, catalogue};
use crate::repo::{Project, Tree, diff};
use crate::session::{Failure, FailureKind, Frame};
use crate::testing::{Suite, Worker};
use crate::world::{Abilities, FileChange};
use crate::{embedded, paths};

#[derive(Clone, Copy, PartialEq)]
pub enum Mode {
    /// Stops once the suspects are ranked.
    Locate,
    /// The same, once a passing call is recorded too.
    Explain,
    /// Stops soon after a patch passes.
    Fix,
    /// Asks questions early, and looks for a better patch after the first.
    Interactive,
}

#[derive(Clone)]
pub struct Job {
    pub project: Project,
    pub options: Options,
    /// Those of the options that the user gave for this run.
    pub flags: Options,
    pub mode: Mode,
    /// Without one, only the evidence is ranked.
    pub model: Option<Source>,
    /// The user's own patch, to be tested before any other.
    pub patch: Option<Patch>,
    /// What became of a write that a crash had cut short.
    pub recovery: Option<String>,
    pub consent: Consent,
    /// Someone would look at one red test before the whole suite has ended.
    pub wants_preview: bool,
    /// The test to preview, however quick the suite is.
    pub was_red: Option<String>,
    /// The user wants the whole suite run, whatever an earlier session has seen of the same files.
    pub is_fresh: bool,
}

impl Job {
    pub fn new(project: Project, options: Options, mode: Mode) -> Self {
        let consent = Consent::stored(&project.root);
        Job {
            project,
            flags: options.clone(),
            options,
            mode,
            model: None,
            patch: None,
            recovery: None,
            consent,
            wants_preview: false,
            was_red: None,
            is_fresh: false,
        }
    }

    /// Whether candidates may meet the tests that reach outside the copy.
    pub fn allows_outside(&self) -> bool {
        self.options.allow_outside || self.consent.is_given()
    }

    /// Where a patch of aprt's own may run.
    pub(super) fn reach(&self) -> Reach {
        if self.allows_outside() { Reach::AsNeeded } else { Reach::Isolated }
    }

    /// A preview would number the suspects of a run that is to be repeatable in another order.
    pub(super) fn previews(&self) -> bool {
        self.wants_preview && self.records() && !self.in_lockstep() && self.options.expectation.is_none()
    }

    pub(super) fn method(&self) -> Method {
        self.options.method.unwrap_or_default()
    }

    pub(super) fn repairs(&self) -> bool {
        matches!(self.mode, Mode::Fix | Mode::Interactive)
    }

    /// With what the flags leave open taken from the project's configuration and the user's.
    pub fn configured(project: Project, flags: Options, mode: Mode) -> Result<Self> {
        let settings = embedded::read_optional(&project.root.join(PROJECT_FILE))?.unwrap_or_default();
        Job::new(project, flags, mode).with_settings(&settings)
    }

    /// With this for the text of the project's configuration.
    pub(super) fn with_settings(self, settings: &str) -> Result<Self> {
        let in_catalogue =
            |name: &str| catalogue::entries().is_ok_and(|all| all.iter().any(|entry| entry.name == name));
        Ok(Job { options: self.flags.clone().complete(&self.project.root, settings, in_catalogue)?, ..self })
    }

    /// With a budget and one job, each step waits for all verdicts, so the run can be repeated.
    pub(super) fn in_lockstep(&self) -> bool {
        self.options.budget.is_some() && self.options.jobs() == 1
    }

    pub(super) fn records(&self) -> bool {
        !self.options.leaves_out(Part::Recording)
    }

    pub(super) fn diagnoses(&self) -> bool {
        // It reads errors and tries earlier commits, neither of which can say anything of a value.
        !self.options.leaves_out(Part::Diagnosis) && self.options.expectation.is_none()
    }

    /// A user who names the place, the patch or the method is told the diagnosis, and gets what they asked for.
    pub(super) fn follows_diagnosis(&self) -> bool {
        let is_auto = self.method() == Method::Auto;
        self.diagnoses() && is_auto && self.options.at.is_empty() && self.patch.is_none()
    }

    /// With the files read as the base patch leaves them.
    pub(super) fn on(&self, base_patch: &Patch) -> Job {
        Job { project: self.project.supposing(base_patch), ..self.clone() }
    }

    /// The project's files that a test command names.
    pub(super) fn scripts(&self, command: &[String]) -> Vec<String> {
        Suite { root: self.project.root.clone(), folder: self.project.folder.clone(), command: command.into() }
            .scripts()
    }

    /// Those whose top level and `main` decide the verdict, and so may not be patched. That is not so in a program,
    /// unless it ends itself there, with an exit code or an error.
    pub(super) fn checking_scripts(&self, abilities: &Abilities, failure: Option<&Failure>) -> Vec<String> {
        let ends_itself = |failure: &Failure| match failure.frames.last() {
            Some(Frame { file, line }) => self.project.file(file).is_some_and(|file| {
                let raises = identifiers(file.line(*line)).any(|word| ["raise", "throw", "panic"].contains(&word));
                raises && file.function_at(*line).is_none_or(|function| function.name == "main")
            }),
            None => failure.kind == FailureKind::Failed && self.options.expectation.is_none(),
        };
        let checks = !abilities.is_program || failure.is_some_and(ends_itself);
        if checks { self.scripts(&abilities.command) } else { Vec::new() }
    }

    /// Whether a run that does not fail is recorded, if the user has named one.
    pub(super) fn shows_passes(&self) -> bool {
        matches!(self.mode, Mode::Explain | Mode::Interactive) && self.records()
    }

    pub fn suite(&self) -> Result<Suite> {
        Suite::detect(&self.project.root, &self.project.folder, &self.options.command)
    }

    pub fn tree(&self) -> Tree {
        Tree::new(self.project.clone(), &self.options.link)
    }

    pub fn worker(&self, tree: Tree, cancel: Arc<AtomicBool>) -> Result<Worker> {
        Worker::open(&self.suite()?, tree, &self.options, cancel)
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

    /// What a patch does to the files as they are. If it is `applied` already, what it did to get there.
    pub fn changes(&self, patch: &Patch, applied: bool) -> Result<Vec<FileChange>> {
        if applied {
            Ok(FileChange::reversed(&self.project.changes(&patch.reversed())?))
        } else {
            self.project.changes(patch)
        }
    }

    /// The same as a diff.
    pub fn diff(&self, patch: &Patch, applied: bool) -> Result<Vec<u8>> {
        diff::write(&self.changes(patch, applied)?)
    }

    /// Saves it outside the user's tree, under a name of its own.
    pub fn export(&self, content: &[u8], extension: &str) -> Result<PathBuf> {
        let folder = paths::data(&self.project.root).join("exports");
        let path = folder.join(format!("{:.8}.{extension}", paths::digest(content)));
        std::fs::create_dir_all(folder)?;
        std::fs::write(&path, content)?;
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
        // But macOS allows few watches, and a recursive one costs it nothing.
        let (folders, depth): (std::collections::BTreeSet<PathBuf>, _) = match cfg!(target_os = "macos") {
            true => ([self.project.root.clone()].into(), notify::RecursiveMode::Recursive),
            false => {
                (files.filter_map(|file| Some(file.parent()?.into())).collect(), notify::RecursiveMode::NonRecursive)
            }
        };
        for folder in folders {
            let watched = watcher.watch(&folder, depth);
            watched.or_refuse(
                format!("cannot watch {}", folder.display()),
                "raise the system's limit on watches, or leave out --watch",
            )?;
        }
        Ok(watcher)
    }
}
