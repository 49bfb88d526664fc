//! The folder in which a program with probes finds its instructions and leaves its reports.

use std::fs::{self, File};
use std::io::Read;
use std::path::PathBuf;

use anyhow::Result;

use super::mirror;

/// Each process bounds its own reports, but a test may start any number of them.
const MOST_BYTES: u64 = 24 << 20;

/// Removed when dropped, since values may be secrets.
pub struct Folder(PathBuf);

impl Folder {
    pub fn fill(path: PathBuf, files: &[(String, String)]) -> Result<Self> {
        mirror::remove(&path)?;
        fs::create_dir_all(&path)?;
        files.iter().try_for_each(|(name, text)| fs::write(path.join(name), text))?;
        Ok(Folder(path))
    }

    /// Oldest first.
    pub fn logs(&self) -> Result<Vec<Vec<u8>>> {
        let entries =
            fs::read_dir(&self.0)?.flatten().filter(|entry| entry.path().extension().is_some_and(|end| end == "log"));
        let mut paths: Vec<_> =
            entries.map(|entry| (entry.metadata().and_then(|file| file.created()).ok(), entry.path())).collect();
        paths.sort();
        let mut left = MOST_BYTES;
        let read = |(_, path)| {
            let mut log = Vec::new();
            left -= File::open::<PathBuf>(path)?.take(left).read_to_end(&mut log)? as u64;
            Ok(log)
        };
        paths.into_iter().map(read).collect()
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = mirror::remove(&self.0);
    }
}
