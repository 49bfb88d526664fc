//! Where models are kept: Hugging Face's own cache, which other tools share, and aprt's folder
//! of quantized copies beside it.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use indicatif::DecimalBytes;

use super::catalogue::Entry;
use super::download::partial;
use super::hub::{Listing, best_gguf, is_checkpoint};
use crate::error::{OrRefuse, refuse};
use crate::model::load::split_parts;
use crate::paths;

/// Raised when `convert` changes its output, so that an older copy is not used.
const CONVERSION: u32 = 1;

pub struct ModelStore {
    hub: PathBuf,
    ours: PathBuf,
}

pub fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut names: Vec<String> = entries
        .filter(|entry| entry.path().exists())
        .filter_map(|entry| entry.file_name().into_string().ok())
        .collect();
    names.sort();
    names
}

impl ModelStore {
    pub fn from_environment() -> Self {
        ModelStore {
            hub: paths::variable("HF_HUB_CACHE").unwrap_or_else(|| paths::models().join("hub")),
            ours: paths::models().join("assets/aprt"),
        }
    }

    fn repo(&self, entry: &Entry) -> PathBuf {
        self.hub.join(format!("models--{}", entry.repo.replace('/', "--")))
    }

    fn own(&self, entry: &Entry) -> PathBuf {
        self.ours.join(entry.repo.replace('/', "--"))
    }

    pub fn blob(&self, entry: &Entry, hash: &str) -> PathBuf {
        self.repo(entry).join("blobs").join(hash)
    }

    fn snapshots(&self, entry: &Entry) -> impl Iterator<Item = PathBuf> {
        let folder = self.repo(entry).join("snapshots");
        names_in(&folder).into_iter().map(move |commit| folder.join(commit))
    }

    pub fn converted(&self, entry: &Entry) -> PathBuf {
        self.own(entry).join(format!("{}.v{CONVERSION}.gguf", entry.repo.rsplit('/').next().unwrap_or_default()))
    }

    /// Named after the folder's files as they are now, so a changed checkpoint is converted anew.
    pub fn converted_folder(&self, folder: &Path) -> PathBuf {
        let stamp = |name: String| {
            fs::metadata(folder.join(&name))
                .ok()
                .filter(|file| file.is_file())
                .map(|file| (name, file.len(), file.modified().ok()))
        };
        let stamps: Vec<_> = names_in(folder).into_iter().filter_map(stamp).collect();
        self.ours.join("folders").join(format!("{}-{CONVERSION}.gguf", paths::digest(format!("{folder:?}{stamps:?}"))))
    }

    /// The GGUF file of an entry that is ready to use.
    pub fn find(&self, entry: &Entry) -> Option<PathBuf> {
        let complete = |folder: PathBuf| {
            let names = names_in(&folder);
            let name = entry.file.as_deref().or_else(|| best_gguf(names.iter().map(String::as_str)))?;
            split_parts(name)
                .unwrap_or(vec![name.into()])
                .iter()
                .all(|part| folder.join(part).is_file())
                .then(|| folder.join(name))
        };
        Some(self.converted(entry))
            .filter(|path| entry.file.is_none() && path.is_file())
            .or_else(|| self.snapshots(entry).find_map(complete))
            .or_else(|| self.find(&entry.published()?))
    }

    /// A whole checkpoint that is here but not converted yet.
    pub fn checkpoint(&self, entry: &Entry) -> Option<PathBuf> {
        self.snapshots(entry).filter(|_| entry.file.is_none()).find(|folder| {
            let names = names_in(folder);
            let shards = || names.iter().filter_map(|name| name.strip_suffix(".safetensors"));
            let expected = shards().find_map(|name| name.rsplit_once("-of-")?.1.parse().ok());
            is_checkpoint(names.iter().map(String::as_str))
                && expected.is_none_or(|count: usize| shards().count() >= count)
                && ["config.json", "tokenizer.json", "tokenizer_config.json"]
                    .iter()
                    .all(|name| folder.join(name).is_file())
        })
    }

    pub fn ensure_room(&self, needed: u64) -> Result<()> {
        let hint = "free some space, or set HF_HOME to a folder on another disk";
        fs::create_dir_all(&self.hub)
            .or_refuse(format!("cannot create {}", self.hub.display()), "set HF_HOME to a folder that you can write")?;
        match fs4::available_space(&self.hub) {
            Ok(free) if free < needed => Err(refuse(
                format!(
                    "the model needs {} in {}, and {} is free",
                    DecimalBytes(needed),
                    self.hub.display(),
                    DecimalBytes(free)
                ),
                hint,
            )),
            _ => Ok(()),
        }
    }

    /// Keeps a receipt, because `remove` may delete only what aprt itself downloaded.
    pub fn note_download(&self, entry: &Entry, hash: &str) -> Result<()> {
        let receipts = self.own(entry).join("downloads");
        fs::create_dir_all(&receipts)?;
        Ok(fs::write(receipts.join(hash), "")?)
    }

    /// Gives the downloaded blobs their names, and returns the folder that has them.
    pub fn record(&self, entry: &Entry, listing: &Listing) -> Result<PathBuf> {
        let folder = self.repo(entry).join("snapshots").join(&listing.commit);
        for file in &listing.files {
            let path = folder.join(&file.name);
            fs::create_dir_all(path.parent().unwrap_or(&folder))?;
            if !path.exists() {
                let _ = fs::remove_file(&path);
                #[cfg(unix)]
                std::os::unix::fs::symlink(
                    format!("{}blobs/{}", "../".repeat(2 + file.name.matches('/').count()), file.hash),
                    path,
                )?;
                #[cfg(not(unix))]
                fs::hard_link(self.blob(entry, &file.hash), path)?;
            }
        }
        fs::create_dir_all(self.repo(entry).join("refs"))?;
        fs::write(self.repo(entry).join("refs/main"), &listing.commit)?;
        Ok(folder)
    }

    /// Returns the bytes freed.
    pub fn remove(&self, entry: &Entry) -> Result<u64> {
        let own = self.own(entry);
        let blobs = names_in(&own.join("downloads")).into_iter().map(|hash| self.blob(entry, &hash));
        let files: Vec<PathBuf> =
            blobs.flat_map(|blob| [partial(&blob), blob]).chain([self.converted(entry)]).collect();
        let freed = files.iter().map(|file| remove_file(file)).sum::<Result<u64>>()?;
        for folder in self.snapshots(entry) {
            for link in fs::read_dir(folder)?.flatten().map(|entry| entry.path()).filter(|link| !link.exists()) {
                fs::remove_file(link)?;
            }
        }
        if own.exists() {
            fs::remove_dir_all(own)?;
        }
        Ok(freed + entry.published().map_or(Ok(0), |published| self.remove(&published))?)
    }

    pub fn remove_converted(&self, folder: &Path) -> Result<u64> {
        remove_file(&self.converted_folder(folder))
    }
}

fn remove_file(path: &Path) -> Result<u64> {
    let Ok(file) = fs::metadata(path) else { return Ok(0) };
    fs::remove_file(path)?;
    Ok(file.len())
}
