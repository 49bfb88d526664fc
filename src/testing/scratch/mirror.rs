//! Makes one folder a copy of another, touching only what differs.

use std::collections::{HashMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Context, Result};
use rayon::prelude::*;

use crate::error::refuse;
use crate::repo::Stamp;
use crate::testing::suite::has_any;

/// A larger file is copied only where the file system can share its blocks.
const LARGEST_COPY: u64 = 1 << 30;
const SMALL: u64 = 64 << 10;
/// What git needs to answer a test's questions. The objects are borrowed, read-only.
const GIT_FILES: [&str; 8] = ["HEAD", "config", "index", "info", "packed-refs", "refs", "reftable", "shallow"];
const NEVER_COPIED: [&str; 6] = [".hg", ".jj", "__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache"];
pub const GRADLE: &[&str] = &["build.gradle", "build.gradle.kts", "settings.gradle", "settings.gradle.kts"];
/// Tools write these inside `node_modules`.
const PACKAGE_CACHES: [&str; 3] = [".cache", ".vite", ".vite-temp"];

type Entry = (String, (Stamp, Stamp));

/// For each file, the stamps of the original and of the copy when they were last the same.
pub type Manifest = HashMap<String, (Stamp, Stamp)>;

pub struct Mirror<'a> {
    pub from: &'a Path,
    pub to: &'a Path,
    /// aprt's own folders, in case they lie within `from`.
    pub skip: &'a [PathBuf],
    /// What the user wants linked rather than copied.
    pub linked: &'a [PathBuf],
    pub known: &'a Manifest,
}

#[derive(Clone, Copy)]
enum Mode {
    Copy,
    /// Inside `node_modules`: each package is linked, and a workspace's links are re-aimed.
    Packages,
    Git,
}

impl Mirror<'_> {
    pub fn sync(&self) -> Result<Manifest> {
        Ok(self.folder(Path::new(""), Mode::Copy)?.into_iter().collect())
    }

    fn folder(&self, path: &Path, mode: Mode) -> Result<Vec<Entry>> {
        let copy = self.to.join(path);
        if !fs::symlink_metadata(&copy).is_ok_and(|found| found.is_dir()) {
            remove(&copy)?;
            fs::create_dir_all(&copy)?;
        }
        // A folder that the user cannot read is no use to their tests either.
        let entries = fs::read_dir(self.from.join(path)).into_iter().flatten().flatten();
        let wanted = |entry: &fs::DirEntry| {
            let among = |names: &[&str]| names.iter().any(|name| entry.file_name() == *name);
            match mode {
                Mode::Copy => {
                    !among(&NEVER_COPIED) && !self.builds_in(path, entry) && !self.skip.contains(&entry.path())
                }
                Mode::Packages => !among(&PACKAGE_CACHES),
                Mode::Git => among(&GIT_FILES),
            }
        };
        let entries: Vec<(OsString, Metadata)> =
            entries.filter(wanted).filter_map(|entry| Some((entry.file_name(), entry.metadata().ok()?))).collect();
        let names: HashSet<&OsString> = entries.iter().map(|(name, _)| name).collect();
        for stray in fs::read_dir(&copy)?
            .flatten()
            .filter(|entry| !names.contains(&entry.file_name()) && !self.builds_in(path, entry))
        {
            remove(&stray.path())?;
        }
        let each = entries.par_iter().map(|(name, original)| self.entry(&path.join(name), original, mode));
        Ok(each.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
    }

    /// The copy keeps a build of its own there, from run to run.
    fn builds_in(&self, folder: &Path, entry: &fs::DirEntry) -> bool {
        let has = |folder, manifests| has_any(&self.from.join::<&Path>(folder), manifests);
        // A Gradle subproject needs no script of its own.
        let in_gradle =
            || self.from.join(folder).join("src").is_dir() && folder.ancestors().any(|above| has(above, GRADLE));
        match entry.file_name().to_str() {
            Some("target") => has(folder, &["pom.xml"]),
            Some(".tox") => has(folder, &["tox.ini", "tox.toml", "pyproject.toml", "setup.cfg"]),
            Some(".nox") => has(folder, &["noxfile.py"]),
            Some("build" | ".gradle") => has(folder, GRADLE) || in_gradle(),
            _ => false,
        }
    }

    fn entry(&self, path: &Path, metadata: &Metadata, mode: Mode) -> Result<Vec<Entry>> {
        let original = self.from.join(path);
        let copy = self.to.join(path);
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let has = |marker| original.join(marker).exists();
        let done = match mode {
            _ if name == ".git" => return self.git(path, metadata),
            _ if self.linked.iter().any(|linked| linked == path) => link(&original, &copy),
            _ if metadata.is_symlink() => link(&self.reaim(&original), &copy),
            Mode::Packages if metadata.is_dir() && name.starts_with('@') => return self.folder(path, mode),
            Mode::Packages => link(&original, &copy),
            _ if metadata.is_dir() => match &*name {
                "node_modules" => return self.folder(path, Mode::Packages),
                _ if has("pyvenv.cfg") || has("conda-meta") => link(&original, &copy),
                // A build folder, such as Cargo's `target`.
                _ if has("CACHEDIR.TAG") || has("CMakeCache.txt") && !has("CMakeLists.txt") => remove(&copy),
                _ => return self.folder(path, Mode::Copy),
            },
            _ if !metadata.is_file() => remove(&copy),

            _ => {
                return self.file(path, metadata).with_context(|| format!("cannot copy {}", original.display()));
            }
        };
        done.map(|()| Vec::new()).with_context(|| format!("cannot copy {}", original.display()))
    }

    /// The copy's `.git` is always a folder of its own, with no setting that would lead git to the user's tree.
    fn git(&self, path: &Path, metadata: &Metadata) -> Result<Vec<Entry>> {
        let original = self.from.join(path);
        let copy = self.to.join(path);
        let named = |base: &Path, file: &Path, label: &str| {
            let text = fs::read_to_string(file).ok()?;
            dunce::canonicalize(base.join(text.strip_prefix(label)?.trim())).ok()
        };
        let own = if metadata.is_dir() {
            Some(original.clone())
        } else {
            named(original.parent().unwrap_or(self.from), &original, "gitdir:")
        };
        let shared = own.as_ref().map(|own| named(own, &own.join("commondir"), "").unwrap_or(own.clone()));
        let config = shared.as_ref().and_then(|shared| fs::read_to_string(shared.join("config")).ok());
        let (Some(own), Some(shared), Some(config)) = (own, shared, config) else {
            return Ok(remove(&copy).map(|()| Vec::new())?);
        };
        let leads_away = |line: &&str| {
            let key = line.split('=').next().unwrap_or_default().trim().to_lowercase();
            ["worktree", "worktreeconfig"].contains(&&*key) || key == "bare" && line.contains("true")
        };
        let entries = if shared == original && !config.lines().any(|line| leads_away(&line)) {
            self.folder(path, Mode::Git)?
        } else {
            Mirror { from: &shared, to: &copy, skip: &[], linked: &[], known: &Manifest::new() }
                .folder(Path::new(""), Mode::Git)?;
            for name in ["HEAD", "index"].into_iter().filter(|name| own.join(name).is_file()) {
                remove(&copy.join(name))?;
                fs::copy(own.join(name), copy.join(name))?;
            }
            remove(&copy.join("config"))?;
            fs::write(copy.join("config"), Vec::from_iter(config.lines().filter(|line| !leads_away(line))).join("\n"))?;
            Vec::new()
        };
        fs::create_dir_all(copy.join("objects/info"))?;
        fs::write(copy.join("objects/info/alternates"), shared.join("objects").as_os_str().as_encoded_bytes())?;
        Ok(entries)
    }

    fn file(&self, path: &Path, original: &Metadata) -> Result<Vec<Entry>> {
        let key = path.to_string_lossy().into_owned();
        let copy = self.to.join(path);
        let stamps = || fs::symlink_metadata(&copy).ok().map(|copy| (Stamp::of(original), Stamp::of(&copy)));
        let found = stamps();
        if found.is_some() && found.as_ref() == self.known.get(&key) {
            return Ok(found.map(|found| (key, found)).into_iter().collect());
        }
        if found.is_some() {
            remove(&copy)?;
        }
        // A failed attempt to share blocks costs more than copying a small file.
        let shared = original.len() > SMALL && reflink_copy::reflink(self.from.join(path), &copy).is_ok();
        let copied = match shared {
            true => Ok(()),
            false if original.len() > LARGEST_COPY => {
                let hint = format!("if no test writes to it, name it or its folder in aprt.toml: link = [{path:?}]");
                return Err(refuse("it is larger than 1 GB", hint));
            }
            false => fs::copy(self.from.join(path), &copy).map(drop),
        };
        match copied {
            Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::PermissionDenied) => {
                return Ok(Vec::new());
            }
            other => other?,
        };
        // A first copy keeps its time, so that make sees the same order of files. A replacement
        // must look newer than anything that was built from what it replaces.
        let time = if found.is_some() || !self.known.is_empty() { SystemTime::now() } else { original.modified()? };
        File::options().read(true).write(cfg!(windows)).open(&copy)?.set_modified(time).ok();
        Ok(stamps().map(|stamps| (key, stamps)).into_iter().collect())
    }

    /// Where the copy of a link should point: into the copy, if the original points into the tree.
    fn reaim(&self, link: &Path) -> PathBuf {
        let written = fs::read_link(link).unwrap_or_default();
        let Ok(target) = dunce::canonicalize(link) else { return written };
        target.strip_prefix(self.from).map_or(target.clone(), |inside| self.to.join(inside))
    }
}

pub fn link(target: &Path, at: &Path) -> io::Result<()> {
    if fs::read_link(at).is_ok_and(|current| current == target) {
        return Ok(());
    }
    remove(at)?;
    #[cfg(unix)]
    return std::os::unix::fs::symlink(target, at);
    #[cfg(windows)]
    return if target.is_dir() {
        std::os::windows::fs::symlink_dir(target, at).or_else(|error| junction(target, at).map_err(|_| error))
    } else {
        std::os::windows::fs::symlink_file(target, at).or_else(|_| fs::copy(target, at).map(drop))
    };
}

/// Windows allows symbolic links only in Developer Mode, but junctions to anyone.
#[cfg(windows)]
fn junction(target: &Path, at: &Path) -> io::Result<()> {
    use std::os::windows::process::CommandExt;
    // As variables, since cmd would expand a `%` in the paths themselves.
    let mut command = std::process::Command::new("cmd");
    command.raw_arg(r#"/d /v:off /c mklink /J "%APRT_AT%" "%APRT_TARGET%""#);
    command.env("APRT_AT", std::path::absolute(at)?).env("APRT_TARGET", std::path::absolute(target)?).output()?;
    fs::symlink_metadata(at).map(drop)
}

/// Never follows a link.
pub fn remove(path: &Path) -> io::Result<()> {
    match fs::symlink_metadata(path) {
        Ok(found) if found.is_dir() => fs::remove_dir_all(path),
        Ok(_) => fs::remove_file(path).or_else(|_| fs::remove_dir(path)),
        Err(_) => Ok(()),
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn copies_links_and_catches_up() {
        let temp = tempfile::tempdir().unwrap();
        let from = dunce::canonicalize(temp.path()).unwrap().join("from");
        let to = temp.path().join("to");
        for path in [
            "a.py",
            "gone.py",
            "lib/x.js",
            ".hg/store",
            "env/pyvenv.cfg",
            "target/CACHEDIR.TAG",
            "node_modules/dep/i.js",
        ] {
            fs::create_dir_all(from.join(path).parent().unwrap()).unwrap();
            fs::write(from.join(path), "1").unwrap();
        }
        link(Path::new("../lib"), &from.join("node_modules/ours")).unwrap();
        let known = Mirror { from: &from, to: &to, skip: &[], linked: &[], known: &Manifest::new() }.sync().unwrap();
        assert!(!to.join(".hg").exists() && !to.join("target").exists());
        let links = ["env", "node_modules/dep", "node_modules/ours"].map(|path| fs::read_link(to.join(path)).unwrap());
        assert_eq!(links, [from.join("env"), from.join("node_modules/dep"), to.join("lib")]);

        fs::write(to.join("a.py"), "patched").unwrap();
        fs::write(to.join("left by a test"), "").unwrap();
        fs::remove_file(from.join("gone.py")).unwrap();
        let again = Mirror { from: &from, to: &to, skip: &[], linked: &[], known: &known }.sync().unwrap();
        assert_eq!(fs::read_to_string(to.join("a.py")).unwrap(), "1");
        assert!(!to.join("gone.py").exists() && !to.join("left by a test").exists());
        assert_eq!(again["lib/x.js"], known["lib/x.js"]);
    }
}
