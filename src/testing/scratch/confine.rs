//! Limits on any test run: where it may write, and how much of the machine it may take. `sandbox` has the stricter ones.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use super::mirror::GRADLE;
use crate::paths;

/// Whether this system can confine writes.
pub static AVAILABLE: LazyLock<bool> = LazyLock::new(|| {
    #[cfg(target_os = "linux")]
    return linux::rules(&[]).is_ok();
    #[cfg(not(target_os = "linux"))]
    return false;
});

/// For each build tool's cache: the variable that moves it, where in the home folder it is otherwise,
/// the folders in it that must exist, and the manifests of a project that needs it.
const CACHES: [(&str, &str, &[&str], &[&str]); 9] = [
    ("XDG_CACHE_HOME", ".cache", &["pip", "uv", "virtualenv"], &["tox.ini", "noxfile.py", "uv.lock"]),
    ("CCACHE_DIR", ".cache/ccache", &[""], &["CMakeLists.txt"]),
    ("COREPACK_HOME", ".cache/node/corepack", &[""], &["pnpm-lock.yaml", "yarn.lock"]),
    ("CARGO_HOME", ".cargo", &["registry", "git"], &["Cargo.toml"]),
    ("GOCACHE", ".cache/go-build", &[""], &["go.mod"]),
    ("GOMODCACHE", "go/pkg", &[""], &["go.mod"]),
    ("MAVEN_USER_HOME", ".m2", &[""], &["pom.xml"]),
    ("GRADLE_USER_HOME", ".gradle", &[""], GRADLE),
    ("npm_config_cache", ".npm", &[""], &["package.json"]),
];
/// What lies in a cache's folder and is no cache.
const CARGO_SETTINGS: [&str; 6] = ["bin", "env", "config", "config.toml", "credentials", "credentials.toml"];

fn place(variable: &str, usual: &str) -> PathBuf {
    let in_cache = usual.strip_prefix(".cache/").map(|name| place("XDG_CACHE_HOME", ".cache").join(name));
    paths::variable(variable).or(in_cache).unwrap_or_else(|| paths::home().join(usual))
}

/// A right can be given only to a folder that exists, and on a fresh machine none of these does.
pub fn make_caches<'a>(origin: &Path, files: impl Iterator<Item = &'a String>) {
    let names: HashSet<&str> = files.filter_map(|file| file.rsplit('/').next()).collect();
    for (variable, usual, folders, manifests) in CACHES {
        let needed = folders.iter().filter(|_| manifests.iter().any(|manifest| names.contains(manifest)));
        let outside = needed
            .map(|folder| place(variable, usual).join(folder))
            .filter(|it| it.is_absolute() && !it.starts_with(origin));
        outside.for_each(|folder| _ = std::fs::create_dir_all(folder));
    }
}

/// The copy, temporary folders and build caches. Of those, never the user's tree, and of the caches
/// neither the models, nor aprt's other files, nor programs and their settings.
pub fn writable(slot: &Path, origin: &Path) -> Vec<PathBuf> {
    let kept = kept(origin);
    let caches = real(CACHES.map(|(variable, usual, ..)| place(variable, usual)).into());
    let temporary = real(
        [std::env::temp_dir()].into_iter().chain(["/tmp", "/var/tmp", "/dev", "/proc"].map(PathBuf::from)).collect(),
    );
    let others = temporary.flat_map(|folder| without(folder, &[origin.into()]));
    caches.flat_map(|folder| without(folder, &kept)).chain(others).chain([slot.into()]).collect()
}

/// The build tools' own folders, without those that they share with other programs.
pub fn build_caches(origin: &Path) -> Vec<PathBuf> {
    let folders = CACHES
        .iter()
        .flat_map(|(variable, usual, folders, _)| folders.iter().map(|folder| place(variable, usual).join(folder)));
    let kept = kept(origin);
    real(folders.collect()).flat_map(|folder| without(folder, &kept)).collect()
}

/// Where tests and other programs alike keep files. None of them lies in another.
pub fn shared_folders() -> Vec<PathBuf> {
    let mut folders = vec![std::env::temp_dir(), place("XDG_CACHE_HOME", ".cache")];
    folders.extend(["/tmp", "/var/tmp", "/dev/shm"].map(PathBuf::from));
    let mut folders = Vec::from_iter(real(folders));
    folders.sort();
    folders.dedup_by(|inner, outer| inner.starts_with(outer));
    folders
}

fn real(folders: Vec<PathBuf>) -> impl Iterator<Item = PathBuf> {
    folders.into_iter().filter_map(|folder| dunce::canonicalize(folder).ok())
}

fn kept(origin: &Path) -> Vec<PathBuf> {
    let mut kept = vec![origin.into(), paths::cache(), paths::models()];
    kept.extend(paths::variable("HF_HUB_CACHE").into_iter().chain(paths::variable("VIRTUAL_ENV")));
    kept.extend(CARGO_SETTINGS.map(|name| place("CARGO_HOME", ".cargo").join(name)));
    kept.extend(std::env::split_paths(&std::env::var_os("PATH").unwrap_or_default()));
    real(kept).collect()
}

/// A right covers all that lies under a folder, so one that holds something `kept` is given entry by entry.
fn without(folder: PathBuf, kept: &[PathBuf]) -> Vec<PathBuf> {
    const MOST: usize = 2000;
    if kept.iter().any(|kept| folder.starts_with(kept)) {
        Vec::new()
    } else if kept.iter().any(|kept| kept.starts_with(&folder)) {
        let entries = std::fs::read_dir(folder).into_iter().flatten().flatten().take(MOST);
        let plain = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
        plain.flat_map(|entry| without(entry.path(), kept)).collect()
    } else {
        vec![folder]
    }
}

/// With `writable`, the command and all that it starts can write nowhere else.
#[cfg(unix)]
pub fn confine(command: &mut Command, writable: Option<&[PathBuf]>) {
    use std::os::unix::process::CommandExt;
    // This limit counts all of the user's threads, and the machine's count is a bound on those.
    let load = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    let running = load.split(['/', ' ']).nth(4).and_then(|count| count.parse::<u64>().ok());
    let limits = [
        (libc::RLIMIT_DATA, *crate::testing::memory::MOST),
        (libc::RLIMIT_FSIZE, 4 << 30),
        (libc::RLIMIT_CORE, 0),
        (libc::RLIMIT_NPROC, running.map_or(u64::MAX, |running| running + 4096)),
    ];
    #[cfg(target_os = "linux")]
    let mut rules = writable.filter(|_| *AVAILABLE).map(linux::rules);
    #[cfg(not(target_os = "linux"))]
    let _ = writable;
    let restrict = move || {
        for (resource, most) in limits {
            let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
            // SAFETY: `limit` outlives both calls. A limit that the system refuses stays as it was.
            unsafe {
                if libc::getrlimit(resource, &mut limit) == 0 {
                    limit.rlim_cur = limit.rlim_cur.min(most as libc::rlim_t);
                    libc::setrlimit(resource, &limit);
                }
            }
        }
        #[cfg(target_os = "linux")]
        if rules.take().is_some_and(|rules| rules.and_then(landlock::RulesetCreated::restrict_self).is_err()) {
            return Err(std::io::ErrorKind::PermissionDenied.into());
        }
        Ok(())
    };
    // SAFETY: the closure makes only system calls.
    unsafe { command.pre_exec(restrict) };
}

#[cfg(not(unix))]
pub fn confine(_: &mut Command, _: Option<&[PathBuf]>) {}

#[cfg(target_os = "linux")]
mod linux {
    use landlock::{
        ABI, AccessFs, CompatLevel, Compatible, Ruleset, RulesetAttr, RulesetCreated, RulesetCreatedAttr, RulesetError,
        path_beneath_rules,
    };

    /// Landlock's third version (Linux 6.2) is the first that governs truncation too.
    pub fn rules(writable: &[std::path::PathBuf]) -> Result<RulesetCreated, RulesetError> {
        let writing = AccessFs::from_write(ABI::V3);
        let rules = Ruleset::default().set_compatibility(CompatLevel::HardRequirement).handle_access(writing)?;
        rules.create()?.add_rules(path_beneath_rules(writable, writing))
    }
}
