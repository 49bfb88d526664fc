//! Implements `Model`: our decoder on candle, its loaders, the hub, and clients for servers.

pub mod bench;
pub mod check;
mod decoder;
mod device;
mod draft;
mod growing;
mod http;
mod kernels;
mod load;
mod local;
mod memory;
mod pace;
mod paired;
mod server;
mod store;
#[cfg(test)]
mod tests;
mod text;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;

pub use self::device::limit_threads;
use self::local::Local;
pub use self::store::catalogue;
pub use self::store::{Dialogue, ModelStore, Ready, Wanted};
use crate::config::Options;
use crate::session::ModelInfo;
use crate::world::Model;

/// A model that can be loaded with no further question to the user.
#[derive(Clone)]
pub enum Source {
    File(Ready),
    Server(String),
}

pub struct Loaded {
    pub model: Box<dyn Model + Send>,
    pub info: ModelInfo,
    /// What the user should know: why it is not on a GPU, or what a server cannot do.
    pub notes: Vec<String>,
}

impl Source {
    /// Setting `interrupt` makes any call of the model return early.
    pub fn load(&self, options: &Options, interrupt: Arc<AtomicBool>) -> Result<Loaded> {
        match self {
            Source::Server(url) => server::connect(url, options.model.as_deref(), interrupt),
            Source::File(ready) => {
                let (mut model, device) = open(ready, options, interrupt)?;
                let pace = model.decoder.undisturbed(|decoder| pace::measure(decoder, &device.backend)).ok();
                let info = ModelInfo {
                    name: ready.name.clone(),
                    device: device.name.into(),
                    served: false,
                    remote: None,
                    pace,
                    billions: Some(model.billions),
                    chat_only: false,
                };
                let plain =
                    (!model.has_template).then(|| "the model has no chat template, so it gets plain prompts".into());
                Ok(Loaded { model: Box::new(model), info, notes: device.note.into_iter().chain(plain).collect() })
            }
        }
    }
}

fn open(ready: &Ready, options: &Options, interrupt: Arc<AtomicBool>) -> Result<(Local, device::Chosen)> {
    let device = device::choose(options, ready.path.metadata().map_or(0, |file| file.len()))?;
    Ok((Local::load(&ready.path, &device.backend, interrupt)?, device))
}

/// The model that the options name, or the defaults that suit this machine.
pub fn wanted(options: &Options) -> Result<Wanted> {
    Wanted::parse(options.model.as_deref(), |weights| {
        device::choose(options, weights).is_ok_and(|chosen| chosen.is_gpu_with_room(weights))
    })
}

/// Fetches the model. Of the defaults, that is the one which should fix most in a minute here.
pub fn fetch(wanted: Wanted, options: &Options, store: &ModelStore, dialogue: &mut dyn Dialogue) -> Result<Ready> {
    match wanted {
        Wanted::Hub(_) if let Some(ready) = wanted.ready(store) => Ok(ready),
        Wanted::Hub(entries) if options.model.is_none() => {
            let chosen = device::choose(options, 0)?;
            let (ranked, advice) = pace::recommend(entries, pace::products_a_second(&chosen.backend)?);
            advice.into_iter().for_each(|advice| dialogue.tell(&advice));
            Wanted::Hub(ranked).fetch(store, dialogue)
        }
        named => named.fetch(store, dialogue),
    }
}

/// The device that would be used, in words, and any advice about it.
pub fn describe_device(options: &Options) -> Result<(String, Option<String>)> {
    let chosen = device::choose(options, 0)?;
    let name = if chosen.backend.device.is_cpu() {
        let kernels = kernels::matmul::instructions().unwrap_or("candle's kernels");
        format!("cpu, {} threads, {kernels}", chosen.backend.threads)
    } else {
        chosen.name.into()
    };
    Ok((name, chosen.note))
}

/// A target for the fuzzer. The bytes are a header, and noughts stand for the weights.
#[cfg(any(test, fuzzing))]
pub fn fuzz(header: &[u8]) {
    let _ = load::vet_header(header);
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    std::fs::write(&file, header).and_then(|()| file.as_file().set_len(1 << 20)).expect("room for it");
    static BACKEND: std::sync::LazyLock<decoder::Backend> =
        std::sync::LazyLock::new(|| decoder::Backend::new(candle_core::Device::Cpu, 1));
    let _ = Local::load(file.path(), &BACKEND, Arc::default());
}
