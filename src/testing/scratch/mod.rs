//! A copy of the project to run tests in. It stays warm between runs, with its build folder.

pub mod confine;
pub mod mirror;
mod output;
pub mod recording;
pub mod sandbox;
pub mod upkeep;

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::path::{Component, Path, PathBuf};
use std::process::Command;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock};
use std::time::{Instant, SystemTime};

use anyhow::{Context, Result, ensure};
use regex::Regex;

use self::mirror::{Manifest, Mirror};
use self::sandbox::{Folders, Sandbox};
use crate::code::SWITCH;
use crate::config::Options;
use crate::error::OrRefuse;
use crate::testing::formats::suggestions::FIX_IT_VARIABLES;
use crate::world::{FileChange, Special};
use crate::{paths, repo};

/// The copy lies this deep in its slot, which leaves room for path dependencies such as `../lib`.
const NESTING: &str = if cfg!(windows) { r"up\up\up" } else { "up/up/up" };
/// A tree of up to this many files is synced before every run, in a few milliseconds.
const ALWAYS_SYNCED: usize = 3000;

pub struct Scratch {
    /// The user's tree.
    pub origin: PathBuf,
    pub root: PathBuf,
    /// Where commands start.
    pub folder: PathBuf,
    /// For aprt's own files, outside the copy.
    pub slot: PathBuf,
    pub cancel: Arc<AtomicBool>,
    manifest: Manifest,
    linked: Vec<PathBuf>,
    pub confined: bool,
    /// Commands run in it, if there is one.
    sandbox: Option<Sandbox>,
    /// Kept while commands run outside it.
    idle_sandbox: Option<Sandbox>,
    /// The patch that is written now.
    written: Vec<FileChange>,
    written_at: Option<SystemTime>,
    /// Counts the changes to what a build would make.
    revision: u64,
    /// See `Probe::switch`.
    pub switch: Option<usize>,
    /// Before this, another sync would cost too large a share of the time.
    next_sync: Instant,
    _lock: File,
}

/// What a runner knows of its last build, until the copy has other sources.
#[derive(Default)]
pub struct Built<T>(u64, T);

impl<T: Default> Built<T> {
    pub fn of(&mut self, scratch: &Scratch) -> &mut T {
        if self.0 != scratch.revision {
            *self = Built(scratch.revision, T::default());
        }
        &mut self.1
    }
}

impl Scratch {
    /// The first of the project's copies that nobody else is using, brought up to date.
    pub fn claim(origin: &Path, folder: &Path, options: &Options, cancel: Arc<AtomicBool>) -> Result<Self> {
        let claim = || {
            let (slot, lock) = upkeep::claim(origin)?;
            let root = slot.join(NESTING).join(origin.file_name().unwrap_or(OsStr::new("root")));
            let manifest = fs::read(slot.join("manifest.json"))
                .ok()
                .and_then(|json| serde_json::from_slice(&json).ok())
                .unwrap_or_default();
            mirror::remove(&slot.join("tmp"))?;
            fs::create_dir_all(slot.join("tmp"))?;
            let mut scratch = Scratch {
                origin: origin.into(),
                folder: root.join(folder),
                root,
                slot,
                cancel,
                manifest,
                linked: options.link.clone(),
                confined: !options.no_confine,
                sandbox: None,
                idle_sandbox: None,
                written: Vec::new(),
                written_at: None,
                revision: 0,
                switch: None,
                next_sync: Instant::now(),
                _lock: lock,
            };
            scratch.sync()?;
            scratch.link_neighbours();
            confine::make_caches(origin, scratch.files());
            anyhow::Ok(scratch)
        };
        let scratch = claim().or_refuse(
            "cannot make a scratch copy of the project",
            "free some space with `aprt clean`, or set APRT_HOME to another folder",
        )?;
        std::thread::spawn(upkeep::prune);
        Ok(scratch)
    }

    /// Makes the copy equal to the user's tree again, whatever a patch or a test has done to it.
    /// Returns the files that it copied.
    fn sync(&mut self) -> Result<Vec<String>> {
        let start = Instant::now();
        let skip = [paths::cache(), paths::data(&self.origin)].map(|path| dunce::canonicalize(&path).unwrap_or(path));
        let manifest =
            Mirror { from: &self.origin, to: &self.root, skip: &skip, linked: &self.linked, known: &self.manifest }
                .sync()?;
        let written = std::mem::take(&mut self.written);
        let known = self.manifest.keys().chain(written.iter().map(|change| &change.path));
        known.filter(|path| !manifest.contains_key(*path)).try_for_each(|path| self.remove_built_copies(path))?;
        let copied = manifest.iter().filter(|(path, stamps)| self.manifest.get(*path) != Some(stamps));
        let copied = copied.map(|(path, _)| path.clone()).collect();
        if manifest != self.manifest {
            fs::write(self.slot.join("manifest.json"), serde_json::to_vec(&manifest)?)?;
            self.manifest = manifest;
        }
        self.next_sync = Instant::now() + 10 * start.elapsed();
        Ok(copied)
    }

    /// Links what the project's manifests name outside the project.
    fn link_neighbours(&self) {
        static OUTWARD: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r#"(?:["':]|=> )(\.\./[^"'\n]+)"#).expect("a valid pattern"));
        let is_manifest = |path: &&String| {
            ["Cargo.toml", "pyproject.toml", "package.json", "go.mod"].iter().any(|name| path.ends_with(name))
        };
        for manifest in self.manifest.keys().filter(is_manifest) {
            for found in OUTWARD.captures_iter(&fs::read_to_string(self.origin.join(manifest)).unwrap_or_default()) {
                // The whole neighbour is linked, since a crate may inherit from its workspace.
                let mut original = self.origin.clone();
                let mut copy = self.root.clone();
                for part in Path::new(manifest).with_file_name(&found[1]).components() {
                    if part == Component::ParentDir {
                        let _ = (original.pop(), copy.pop());
                        continue;
                    }
                    (original, copy) = (original.join(part), copy.join(part));
                    if !copy.starts_with(&self.root) {
                        if copy.starts_with(self.slot.join("up")) && !self.root.starts_with(&copy) && original.exists()
                        {
                            let _ = mirror::link(&original, &copy);
                        }
                        break;
                    }
                }
            }
        }
    }

    /// Makes the copy the user's tree with this patch. What the last run left behind is cleared
    /// away too: always if `exactly`, and otherwise as often as the tree's size allows.
    pub fn prepare(&mut self, patch: &[FileChange], exactly: bool) -> Result<()> {
        let mut again = self.written == patch;
        self.revision += u64::from(!again || exactly);
        if exactly || self.manifest.len() <= ALWAYS_SYNCED || Instant::now() >= self.next_sync {
            again &= self
                .sync()?
                .iter()
                .all(|restored| patch.iter().any(|change| Path::new(&change.path) == Path::new(restored)));
        }
        // The same patch keeps its time, so that its later stages need no new build. But it must
        // be newer than any object file that was put back.
        let time = self.written_at.filter(|_| again).unwrap_or_else(SystemTime::now);
        self.written_at = Some(time);
        // What a write that fails leaves behind, only a sync can clear away.
        let next_sync = std::mem::replace(&mut self.next_sync, Instant::now());
        for change in std::mem::take(&mut self.written) {
            self.write(&change, change.before.as_deref(), time)?;
        }
        // A file may take the place of a folder, so what goes goes first.
        let (gone, kept): (Vec<_>, Vec<_>) = patch.iter().partition(|change| change.after.is_none());
        gone.into_iter().chain(kept).try_for_each(|change| self.write(change, change.after.as_deref(), time))?;
        (self.written, self.next_sync) = (patch.into(), next_sync);
        self.link_target();
        Ok(())
    }

    /// A test may run a program that it knows to be under `target/debug`.
    fn link_target(&self) {
        let is_in_the_copy =
            |folder: &&Path| dunce::canonicalize(folder).is_ok_and(|real| real.starts_with(&self.root));
        let above = self.folder.ancestors().take_while(|folder| folder.starts_with(&self.root)).filter(is_in_the_copy);
        for target in above.filter(|folder| folder.join("Cargo.toml").is_file()).map(|folder| folder.join("target")) {
            if fs::symlink_metadata(&target).is_err() && fs::create_dir_all(self.slot.join("target")).is_ok() {
                let _ = mirror::link(&self.slot.join("target"), &target);
            }
        }
    }

    /// After `prepare`, whose next call takes these back.
    pub fn write_special(&mut self, all: &[(String, Special)]) -> Result<()> {
        for (name, special) in all {
            self.next_sync = Instant::now();
            let path = self.place(name)?;
            let change = FileChange { path: name.clone(), ..FileChange::default() };
            match special {
                Special::Absent => self.write(&change, None, SystemTime::now())?,
                Special::Binary(bytes) => self.write(&change, Some(bytes), SystemTime::now())?,
                Special::Link(target) => {
                    fs::create_dir_all(path.parent().unwrap_or(&self.root))?;
                    mirror::link(target.as_ref(), &path)?;
                }
                Special::Executable(is_executable) => {
                    let is_file = fs::symlink_metadata(&path).is_ok_and(|found| found.is_file());
                    let permissions = repo::permissions(if *is_executable { 0o755 } else { 0o644 }).filter(|_| is_file);
                    permissions.map_or(Ok(()), |permissions| fs::set_permissions(path, permissions))?;
                }
            }
        }
        Ok(())
    }

    /// The path in the copy of a file that may be written.
    fn place(&self, name: &str) -> Result<PathBuf> {
        let path = self.root.join(name);
        let existing = path.ancestors().skip(1).find(|folder| folder.exists()).context("a file has a folder")?;
        ensure!(
            dunce::canonicalize(existing)?.starts_with(&self.root),
            "the path of {} contains a symlink",
            path.display()
        );
        Ok(path)
    }

    fn write(&self, change: &FileChange, content: Option<&[u8]>, time: SystemTime) -> Result<()> {
        let path = self.place(&change.path)?;
        let permissions = fs::metadata(&path).ok().filter(fs::Metadata::is_file).map(|file| file.permissions());
        mirror::remove(&path)?;
        let Some(content) = content else {
            self.remove_built_copies(&change.path)?;
            // Python would import an empty folder as a package.
            let mut folders = path.ancestors().skip(1).take_while(|folder| !self.folder.starts_with(folder));
            let _ = folders.try_for_each(fs::remove_dir);
            return Ok(());
        };
        fs::create_dir_all(path.parent().unwrap_or(&self.root))?;
        fs::write(&path, content)?;
        // The file system's clock is coarse, and a build tool must see this as newer than its output.
        File::options().write(true).open(&path)?.set_modified(time)?;
        let permissions = permissions.or(change.mode.and_then(repo::permissions));
        Ok(permissions.map_or(Ok(()), |permissions| fs::set_permissions(path, permissions))?)
    }

    /// Maven keeps its copy of a resource that has gone, and tests would still find that.
    fn remove_built_copies(&self, path: &str) -> std::io::Result<()> {
        for (sources, built) in
            [("src/main/resources/", "target/classes/"), ("src/test/resources/", "target/test-classes/")]
        {
            if let Some((module, inside)) = path.split_once(sources) {
                let copy = self.root.join(module).join(built).join(inside);
                if dunce::canonicalize(&copy).is_ok_and(|real| real.starts_with(&self.root)) {
                    mirror::remove(&copy)?;
                }
            }
        }
        Ok(())
    }

    /// Text with each mention of the user's tree turned into one of the copy.
    pub fn reaim(&self, text: &OsStr) -> OsString {
        let Some(text) = text.to_str() else { return text.into() };
        let origin = self.origin.to_string_lossy();
        let root = self.root.to_string_lossy();
        // The shell may know the tree by a name with a link in it.
        let depth = self.folder.components().count() - self.root.components().count();
        let alias = paths::variable("PWD").and_then(|folder| Some(folder.ancestors().nth(depth)?.to_owned()));
        let alias = alias.filter(|alias| dunce::canonicalize(alias).is_ok_and(|real| real == self.origin));
        let names = alias.iter().map(|alias| alias.to_string_lossy()).chain([origin]);
        let names: Vec<String> = names.filter(|name| text.contains(&**name)).map(|name| regex::escape(&name)).collect();
        if names.is_empty() {
            return text.into();
        }
        match Regex::new(&format!(r#"(^|[\s:;="'])(?:{})($|[/\\\s:;"'])"#, names.join("|"))) {
            Ok(pattern) => pattern
                .replace_all(text, |found: &regex::Captures| format!("{}{root}{}", &found[1], &found[2]))
                .into_owned()
                .into(),
            Err(_) => text.into(),
        }
    }

    /// From here on, commands run in a sandbox. A `fresh` one has no temporary file of an earlier run.
    pub fn isolate(&mut self, fresh: bool) -> Result<()> {
        let known = self.sandbox.take().or(self.idle_sandbox.take()).filter(|_| !fresh);
        self.sandbox = Some(match known {
            Some(sandbox) => sandbox,
            None => Sandbox::new(&Folders::of(&self.slot, &self.origin)?)?,
        });
        Ok(())
    }

    /// From here on, commands can reach what the user's own would.
    pub fn stop_isolating(&mut self) {
        self.idle_sandbox = self.sandbox.take().or(self.idle_sandbox.take());
    }

    /// A command that runs in the copy and leaves nothing in the user's tree.
    pub fn command(&self, words: &[String]) -> Command {
        let mut words = words.iter().map(|word| self.reaim(word.as_ref()));
        let program = PathBuf::from(words.next().unwrap_or_default());
        // Build folders are not copied, so a program may exist in the user's tree alone.
        let program = match program.components().count() {
            // `Command` would look for an `.exe` alone, and npm and Maven are `.cmd` files.
            1 if cfg!(windows) => which::which(&program).unwrap_or(program),
            1 => program,
            _ => Some(self.folder.join(&program))
                .filter(|path| path.exists())
                .unwrap_or_else(|| self.original(&self.folder.join(&program))),
        };
        let mut command = self.restricted(&program);
        command.args(words).current_dir(&self.folder);
        let origin = self.origin.file_name().unwrap_or_default().to_string_lossy();
        let keeps = |name: &str| name.ends_with("HOME") || name.starts_with("APRT_");
        for (name, value) in std::env::vars_os()
            .filter(|(name, value)| value.to_string_lossy().contains(&*origin) && !keeps(&name.to_string_lossy()))
        {
            command.env(name, self.reaim(&value));
        }
        for name in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "PYTHONPYCACHEPREFIX", "APRT_API_KEY"] {
            command.env_remove(name);
        }
        command
            .envs(FIX_IT_VARIABLES.into_iter().filter(|(name, _)| std::env::var_os(name).is_none()))
            .env("PWD", &self.folder)
            .env("GIT_CEILING_DIRECTORIES", &self.slot)
            .env("APRT_TRACE", self.trace_folder())
            // nyc would write to the home folder.
            .env("SPAWN_WRAP_SHIM_ROOT", self.slot.join("tmp"))
            .envs(self.switch.map(|number| (SWITCH, number.to_string())));
        command
            .env("CARGO_TARGET_DIR", self.slot.join("target"))
            .env("CARGO_BUILD_BUILD_DIR", self.slot.join("target"));
        // A `.pyc` is keyed on size and whole seconds, so it would hide a patch. uv would install
        // the copy into the user's environment.
        command.envs([
            ("PYTHONDONTWRITEBYTECODE", "1"),
            ("UV_NO_SYNC", "1"),
            ("CARGO_TERM_COLOR", "never"),
            ("INSTA_UPDATE", "no"),
        ]);
        command.env_remove("UPDATE_EXPECT");
        // Into a pipe, Python would write in the system's code page.
        if cfg!(windows) && std::env::var_os("PYTHONIOENCODING").is_none() {
            command.env("PYTHONIOENCODING", "utf-8:backslashreplace");
        }
        command
    }

    /// In the sandbox or confined, and with a temporary folder that it may write to.
    fn restricted(&self, program: &Path) -> Command {
        let mut command = self.sandbox.as_ref().map_or_else(|| Command::new(program), |it| it.command(program));
        let writable = if self.sandbox.is_none() { confine::writable(&self.slot, &self.origin) } else { Vec::new() };
        confine::confine(&mut command, (self.confined && self.sandbox.is_none()).then_some(&writable));
        // A folder of the system's is better where it is allowed: tests count on a short, plain path, as for a socket.
        let is_open = |folder: &Path| {
            dunce::canonicalize(folder).is_ok_and(|folder| match &self.sandbox {
                Some(sandbox) => sandbox.has_private(&folder),
                None => writable.contains(&folder),
            })
        };
        let is_usable = |folder: &PathBuf| is_open(folder) && tempfile::tempfile_in(folder).is_ok();
        let temp = || Some(PathBuf::from("/var/tmp")).filter(is_usable).unwrap_or_else(|| self.slot.join("tmp"));
        if !is_open(&std::env::temp_dir()) {
            command.env("TMPDIR", temp());
        }
        // A JVM has its own idea of the folder, whatever `TMPDIR` says. The user's own options come later, and so win.
        if (cfg!(target_os = "linux") || self.sandbox.is_some()) && !is_open("/tmp".as_ref()) {
            let theirs = std::env::var("JAVA_TOOL_OPTIONS").unwrap_or_default();
            command.env("JAVA_TOOL_OPTIONS", format!("-Djava.io.tmpdir=\"{}\" {theirs}", temp().display()));
        }
        command
    }

    /// Named to every command, since a warm process outlasts the run that starts it.
    pub fn trace_folder(&self) -> PathBuf {
        self.slot.join("tmp/aprt-trace")
    }

    /// The place in the user's tree of one in the copy.
    pub fn original(&self, path: &Path) -> PathBuf {
        path.strip_prefix(&self.root).map_or(path.into(), |inside| self.origin.join(inside))
    }

    pub fn files(&self) -> impl Iterator<Item = &String> {
        self.manifest.keys()
    }
}
