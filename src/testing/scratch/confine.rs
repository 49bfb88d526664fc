//! Limits on code that a model wrote: where it may write, and how much of the machine it may take.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::paths;

/// Whether this system can confine writes.
pub static AVAILABLE: LazyLock<bool> = LazyLock::new(|| {
    #[cfg(target_os = "linux")]
    return linux::rules(&[]).is_ok();
    #[cfg(not(target_os = "linux"))]
    return false;
});

/// The variable that moves each build tool's cache, and where in the home folder it is otherwise.
const CACHES: [(&str, &str); 7] = [
    ("XDG_CACHE_HOME", ".cache"),
    ("CARGO_HOME", ".cargo"),
    ("GOCACHE", ".cache/go-build"),
    ("GOMODCACHE", "go/pkg"),
    ("MAVEN_USER_HOME", ".m2"),
    ("GRADLE_USER_HOME", ".gradle"),
    ("npm_config_cache", ".npm"),
];

/// The copy, temporary folders and build caches, less the user's tree if it lies in one of them.
pub fn writable(slot: &Path, origin: &Path) -> Vec<PathBuf> {
    let in_home = |variable, usual| paths::variable(variable).unwrap_or_else(|| paths::home().join(usual));
    let caches = CACHES.into_iter().map(|(variable, usual)| in_home(variable, usual)).chain([std::env::temp_dir()]);
    let folders = caches.chain(["/tmp", "/var/tmp", "/dev", "/proc"].map(PathBuf::from));
    let others = folders.filter_map(|folder| dunce::canonicalize(folder).ok());
    others.flat_map(|folder| without(folder, origin)).chain([slot.into()]).collect()
}

/// A right covers all that lies under a folder, so one that holds `origin` is given entry by entry.
fn without(folder: PathBuf, origin: &Path) -> Vec<PathBuf> {
    const MOST: usize = 2000;
    if folder.starts_with(origin) {
        Vec::new()
    } else if origin.starts_with(&folder) {
        let entries = std::fs::read_dir(folder).into_iter().flatten().flatten().take(MOST);
        let plain = entries.filter(|entry| entry.file_type().is_ok_and(|kind| !kind.is_symlink()));
        plain.flat_map(|entry| without(entry.path(), origin)).collect()
    } else {
        vec![folder]
    }
}

/// With `writable`, the command and all that it starts can write nowhere else.
#[cfg(unix)]
pub fn confine(command: &mut Command, writable: Option<&[PathBuf]>) {
    use std::os::unix::process::CommandExt;
    // A third of the machine for a process, but never too little for a compiler.
    static MEMORY: LazyLock<u64> = LazyLock::new(|| {
        let total = sysinfo::System::new().map_or(0, |mut system| {
            system.refresh_memory();
            system.total_memory()
        });
        (total / 3).max(4 << 30)
    });
    // This limit counts all of the user's threads, and the machine's count is a bound on those.
    let load = std::fs::read_to_string("/proc/loadavg").unwrap_or_default();
    let running = load.split(['/', ' ']).nth(4).and_then(|count| count.parse::<u64>().ok());
    let limits = [
        (libc::RLIMIT_DATA, *MEMORY),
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
