//! The folders that aprt keeps its own files in. None of them is inside a project.

use std::path::{Path, PathBuf};

use directories::{BaseDirs, ProjectDirs};
use sha2::Digest;

pub fn variable(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from)
}

pub fn home() -> PathBuf {
    BaseDirs::new().map_or_else(std::env::temp_dir, |dirs| dirs.home_dir().into())
}

/// `APRT_HOME` moves all three folders under one.
fn folder(name: &str, usual: fn(&ProjectDirs) -> &Path) -> PathBuf {
    if cfg!(test) {
        return std::env::temp_dir().join("aprt-unit-tests").join(name);
    }
    let usual = || {
        ProjectDirs::from("", "", "aprt").map_or_else(|| home().join(".aprt").join(name), |dirs| usual(&dirs).into())
    };
    variable("APRT_HOME").and_then(|home| std::path::absolute(home.join(name)).ok()).unwrap_or_else(usual)
}

/// `config.toml`, and the user's themes and prompts.
pub fn config() -> PathBuf {
    folder("config", ProjectDirs::config_dir)
}

/// Scratch copies: anything here can be made again.
pub fn cache() -> PathBuf {
    folder("cache", ProjectDirs::cache_dir)
}

/// Hugging Face's own folder, which other tools share.
pub fn models() -> PathBuf {
    let cache = || variable("XDG_CACHE_HOME").unwrap_or_else(|| home().join(".cache"));
    variable("HF_HOME").unwrap_or_else(|| cache().join("huggingface"))
}

/// The programs that drive test runners.
pub fn drivers() -> PathBuf {
    cache().join("drivers")
}

/// Docs that the model wrote.
pub fn docs() -> PathBuf {
    cache().join("docs")
}

/// The demo, and other files that are needed only while aprt runs.
pub fn temporary() -> PathBuf {
    cache().join("tmp")
}

fn all_data() -> PathBuf {
    folder("data", ProjectDirs::data_local_dir)
}

/// A project's session logs and undo journal.
pub fn data(root: &Path) -> PathBuf {
    all_data().join("projects").join(project_key(root))
}

/// Closes the folders that hold copies and logs to other users, with what earlier releases left there.
/// A folder that cannot be made holds nothing, and whatever needs it says so.
pub fn make_private() -> std::io::Result<()> {
    #[cfg(unix)]
    for folder in [cache(), all_data()].into_iter().filter(|folder| std::fs::create_dir_all(folder).is_ok()) {
        use std::os::unix::fs::PermissionsExt;
        let mode = folder.metadata()?.permissions().mode();
        if mode & 0o077 != 0 {
            std::fs::set_permissions(&folder, std::fs::Permissions::from_mode(mode & !0o077))
                .map_err(|error| std::io::Error::other(format!("{}: {error}", folder.display())))?;
        }
    }
    Ok(())
}

/// A folder name that is readable, and different for every project.
pub fn project_key(root: &Path) -> String {
    let name = root.file_name().unwrap_or_default().to_string_lossy();
    let name: String = name.chars().filter(char::is_ascii_alphanumeric).take(24).collect();
    format!("{name}-{}", digest(root.as_os_str().as_encoded_bytes()))
}

/// Sixteen hex digits that stay the same from release to release.
pub fn digest(bytes: impl AsRef<[u8]>) -> String {
    format!("{:.16x}", sha2::Sha256::digest(bytes))
}
