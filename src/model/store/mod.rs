//! Finds the model that the user means, and fetches it if they agree.

pub mod catalogue;
mod disk;
mod download;
mod hub;

use std::path::{Path, PathBuf};

use anyhow::Result;
use indicatif::{DecimalBytes, ProgressBar, ProgressStyle};

use self::catalogue::Entry;
pub use self::disk::ModelStore;
use self::hub::{Hub, Listing, Unlisted};
use super::load::convert;
use crate::error::{OrRefuse, refuse};

/// A GGUF file that is ready to load.
#[derive(Clone, Debug)]
pub struct Ready {
    pub name: String,
    pub path: PathBuf,
}

pub enum Wanted {
    File(PathBuf),
    Folder(PathBuf),
    /// In order of preference.
    Hub(Vec<Entry>),
}

/// Where a download is explained and agreed to.
pub trait Dialogue {
    fn tell(&mut self, news: &str);
    /// Fails unless the user agrees.
    fn ask(&mut self, question: &str) -> Result<()>;
}

impl Wanted {
    /// `gpu_fits` says whether a GPU has room for so many bytes of weights.
    pub fn parse(model: Option<&str>, gpu_fits: impl Fn(u64) -> bool) -> Result<Self> {
        let entries = catalogue::entries()?;
        let Some(model) = model else {
            let usable = |entry: &Entry| entry.default && (!entry.needs_gpu || gpu_fits(entry.megabytes * 1_000_000));
            return Ok(Wanted::Hub(entries.into_iter().filter(usable).collect()));
        };
        let path = Path::new(model);
        if let Some(entry) = entries
            .into_iter()
            .find(|entry| entry.name.eq_ignore_ascii_case(model) || entry.repo.eq_ignore_ascii_case(model))
        {
            Ok(Wanted::Hub(vec![entry]))
        } else if path.is_dir() {
            Self::in_folder(path)
        } else if path.is_file() && path.extension().is_some_and(|extension| extension == "safetensors") {
            Self::in_folder(&dunce::canonicalize(path.with_file_name("."))?)
        } else if path.is_file() {
            Ok(Wanted::File(std::path::absolute(path)?))
        } else {
            let hint = "give a name from `aprt models list`, a Hugging Face id such as owner/name, a GGUF file or a model folder";
            Entry::on_hub(model)
                .map(|entry| Wanted::Hub(vec![entry]))
                .ok_or_else(|| refuse(format!("there is no model `{model}`"), hint))
        }
    }

    /// A checkpoint, or a folder of GGUF files as LM Studio keeps them.
    fn in_folder(folder: &Path) -> Result<Self> {
        let folder = dunce::canonicalize(folder)?;
        let names = disk::names_in(&folder);
        match hub::best_gguf(names.iter().map(String::as_str)) {
            _ if hub::is_checkpoint(names.iter().map(String::as_str)) => Ok(Wanted::Folder(folder)),
            Some(name) => Ok(Wanted::File(folder.join(name))),
            None => Err(refuse(
                format!("{} holds no model", folder.display()),
                "a model folder has a .gguf file, or config.json, tokenizer.json and .safetensors files",
            )),
        }
    }

    /// The model, if it needs neither the network nor converting.
    pub fn ready(&self, store: &ModelStore) -> Option<Ready> {
        match self {
            Wanted::File(path) => Some(Ready { name: stem(path), path: path.clone() }),
            Wanted::Folder(folder) => Some(converted_folder(folder, store)).filter(|ready| ready.path.is_file()),
            Wanted::Hub(entries) => {
                entries.iter().find_map(|entry| Some(Ready { name: entry.name.clone(), path: store.find(entry)? }))
            }
        }
    }

    pub fn fetch(&self, store: &ModelStore, dialogue: &mut dyn Dialogue) -> Result<Ready> {
        match (self.ready(store), self) {
            (Some(ready), _) => Ok(ready),
            (None, Wanted::Hub(entries)) => fetch_first(entries, store, dialogue),
            (None, Wanted::Folder(folder) | Wanted::File(folder)) => {
                quantize(folder, converted_folder(folder, store), dialogue)
            }
        }
    }
}

fn stem(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.trim_end_matches(".gguf").chars().take(48).collect()
}

fn converted_folder(folder: &Path, store: &ModelStore) -> Ready {
    Ready { name: stem(folder), path: store.converted_folder(folder) }
}

fn fetch_first(entries: &[Entry], store: &ModelStore, dialogue: &mut dyn Dialogue) -> Result<Ready> {
    if let Some((entry, folder)) = entries.iter().find_map(|entry| Some((entry, store.checkpoint(entry)?))) {
        return quantize(&folder, Ready { name: entry.name.clone(), path: store.converted(entry) }, dialogue);
    }
    let hub = Hub::from_environment();
    let mut refusal = String::from("the catalogue has no default model");
    for (index, entry) in entries.iter().enumerate() {
        let known = hub.rejected_token().is_some();
        let published = entry.published().and_then(|own| Some((hub.list(&own).ok()?, own)));
        let listed = published.map_or_else(|| hub.list(entry).map(|listing| (listing, entry.clone())), Ok);
        if let Some(place) = hub.rejected_token().filter(|_| !known) {
            dialogue.tell(&format!("{} rejects the token in {place}, so it is asked without one", hub.host()));
        }
        match listed {
            Ok((listing, source)) => return fetch(&hub, &source, &listing, store, dialogue),
            Err(Unlisted::Failed(error)) => return Err(error),
            Err(Unlisted::Refused(why)) => refusal = format!("Hugging Face does not serve {}: {why}", entry.repo),
        }
        if let Some(next) = entries.get(index + 1) {
            dialogue.tell(&format!("{refusal}; the next choice is {}", next.name));
        }
    }
    let token = hub.rejected_token().map_or("HF_TOKEN".into(), |place| format!("a new token in {place}"));
    Err(refuse(
        refusal,
        format!("check the name; a gated model needs {token} and its licence accepted; `aprt models list` has others"),
    ))
}

fn fetch(
    hub: &Hub,
    entry: &Entry,
    listing: &Listing,
    store: &ModelStore,
    dialogue: &mut dyn Dialogue,
) -> Result<Ready> {
    let missing: u64 = listing.files.iter().map(|file| download::missing(file, &store.blob(entry, &file.hash))).sum();
    let total: u64 = listing.files.iter().map(|file| file.size).sum();
    let checkpoint = listing.files.iter().any(|file| file.name.ends_with(".safetensors"));
    // A quantized copy takes at most 8.5 bits for each 16 of the checkpoint.
    store.ensure_room(missing + if checkpoint { total * 17 / 32 } else { 0 })?;
    let licence = listing.licence.as_deref().or(entry.licence.as_deref()).unwrap_or("not stated");
    dialogue.ask(&format!(
        "download {} ({}, licence {licence}) from {}",
        entry.repo,
        DecimalBytes(missing),
        hub.host()
    ))?;

    let bar = progress("downloading", "{decimal_bytes}/{decimal_total_bytes} {decimal_bytes_per_sec}", total);
    for file in &listing.files {
        let blob = store.blob(entry, &file.hash);
        if !blob.is_file() {
            store.note_download(entry, &file.hash)?;
        }
        download::fetch(hub, &hub.url(&entry.repo, &listing.commit, &file.name), file, &blob, &bar)?;
    }
    bar.finish_and_clear();
    let folder = store.record(entry, listing)?;
    let name = entry.name.clone();
    match listing.files.first().filter(|_| !checkpoint) {
        Some(first) => Ok(Ready { name, path: folder.join(&first.name) }),
        None => quantize(&folder, Ready { name, path: store.converted(entry) }, dialogue),
    }
}

fn quantize(folder: &Path, ready: Ready, dialogue: &mut dyn Dialogue) -> Result<Ready> {
    dialogue.tell(&format!("quantizing {} to make it smaller and faster; this is done once", ready.name));
    let bar = progress("quantizing", "{percent}%", 0);
    let converted = convert(folder, &ready.path, &bar);
    bar.finish_and_clear();
    converted.or_refuse(
        format!("cannot use the model in {}", folder.display()),
        "download it again, or choose another with --model",
    )?;
    Ok(ready)
}

fn progress(doing: &str, figures: &str, length: u64) -> ProgressBar {
    let style = ProgressStyle::with_template(&format!("{doing} {{wide_bar}} {figures}, {{eta}} left"));
    ProgressBar::new(length).with_style(style.unwrap_or_else(|_| ProgressStyle::default_bar()))
}
