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
mod loaded;
mod local;
mod memory;
mod pace;
mod paired;
mod server;
mod store;
#[cfg(test)]
mod tests;
mod text;
mod trial;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use anyhow::Result;

use self::decoder::Backend;
pub use self::device::limit_threads;
pub use self::loaded::Loaded;
use self::local::Local;
#[cfg(any(test, fuzzing))]
pub use self::server::fuzz as fuzz_reply;
pub use self::store::catalogue;
pub use self::store::{Dialogue, ModelStore, Ready, Wanted};
use crate::config::{DeviceName, Options};
use crate::session::ModelInfo;

/// A model that can be loaded with no further question to the user.
#[derive(Clone)]
pub enum Source {
    File(Ready),
    Server(String),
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
    let path = ready.path.clone();
    let load = move |backend: &Backend| Local::load(&path, backend, interrupt.clone());
    if device.backend.device.is_cpu() {
        return Ok((load(&device.backend)?, device));
    }
    let verdict = trial::Verdict::of(device.name, &ready.path);
    if options.device.unwrap_or_default() != DeviceName::Auto {
        verdict.forget();
        return Ok((load(&device.backend)?, device));
    }
    let cpu = Backend::new(candle_core::Device::Cpu, device.backend.threads);
    Ok(match trial::open(load, [device.backend.clone(), cpu.clone()], verdict)? {
        (model, None) => (model, device),
        (model, Some(why)) => {
            (model, device::Chosen { backend: cpu, name: "cpu", note: Some(set_aside(device.name, &why)) })
        }
    })
}

fn set_aside(gpu: &str, why: &str) -> String {
    format!("using the CPU instead of {gpu}, because {why}; pass --device {gpu} once to try it again")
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
    let kernels = kernels::matmul::instructions().unwrap_or("candle's kernels");
    let cpu = format!("cpu, {} threads, {kernels}", chosen.backend.threads);
    if chosen.backend.device.is_cpu() {
        return Ok((cpu, chosen.note));
    }
    let is_auto = options.device.unwrap_or_default() == DeviceName::Auto;
    let ready = wanted(options).ok().and_then(|wanted| wanted.ready(&ModelStore::from_environment()));
    Ok(match ready.and_then(|ready| trial::Verdict::of(chosen.name, &ready.path).read()) {
        _ if !is_auto => (chosen.name.into(), None),
        None => (format!("{}, if it agrees with the CPU on the model and is faster", chosen.name), None),
        Some(None) => (format!("{}, which agrees with the CPU on the model and is faster", chosen.name), None),
        Some(Some(why)) => (cpu, Some(set_aside(chosen.name, &why))),
    })
}

/// A target for the fuzzer. The bytes are a header, and noughts stand for the weights.
#[cfg(any(test, fuzzing))]
pub fn fuzz(header: &[u8]) {
    let _ = load::vet_header(header);
    let file = tempfile::NamedTempFile::new().expect("a temporary file");
    std::fs::write(&file, header).and_then(|()| file.as_file().set_len(1 << 20)).expect("room for it");
    static BACKEND: std::sync::LazyLock<Backend> =
        std::sync::LazyLock::new(|| Backend::new(candle_core::Device::Cpu, 1));
    let _ = Local::load(file.path(), &BACKEND, Arc::default());
}
