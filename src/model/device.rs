//! Chooses the processor that runs the model.

use std::path::Path;

use anyhow::Result;
use candle_core::Device;

use super::decoder::Backend;
use super::memory;
use crate::config::{DeviceName, Options};
use crate::error::{contain, refuse};

/// As in `Cargo.toml`. An Intel Mac must ask for it, since candle's kernels are written for Apple's GPUs.
const METAL: bool = cfg!(any(feature = "metal", all(target_os = "macos", target_arch = "aarch64")));

pub struct Chosen {
    pub backend: Backend,
    pub name: &'static str,
    /// Why this is not a GPU, where the user would expect one.
    pub note: Option<String>,
}

impl Chosen {
    pub fn is_gpu_with_room(&self, weights: u64) -> bool {
        !self.backend.device.is_cpu() && has_room(&self.backend.device, weights)
    }
}

/// `weights` is the size of the model, which an automatic choice must have room for.
pub fn choose(options: &Options, weights: u64) -> Result<Chosen> {
    let wanted = options.device.unwrap_or_default();
    let threads = options.threads.unwrap_or_else(default_threads);
    let chosen = |device, name, note| Ok(Chosen { backend: Backend::new(device, threads), name, note });
    let gpu = match wanted {
        DeviceName::Cpu => None,
        DeviceName::Cuda => Some("cuda"),
        DeviceName::Metal => Some("metal"),
        DeviceName::Auto if cfg!(feature = "cuda") => Some("cuda"),
        DeviceName::Auto if METAL => Some("metal"),
        DeviceName::Auto => {
            let advice =
                |gpu| format!("this machine has a GPU, but this build uses the CPU alone; {}", how_to_get(gpu));
            return chosen(Device::Cpu, "cpu", hardware().map(advice));
        }
    };
    let Some(gpu) = gpu else { return chosen(Device::Cpu, "cpu", None) };
    if ![("cuda", cfg!(feature = "cuda")), ("metal", METAL)].contains(&(gpu, true)) {
        return Err(refuse(
            format!("this build of aprt has no {gpu} support"),
            format!("{}, or pass --device cpu", how_to_get(gpu)),
        ));
    }
    let device = contain(|| Ok(if gpu == "cuda" { cuda() } else { Device::new_metal(0) }?));
    // Under RUST_BACKTRACE, candle puts a backtrace after the message.
    let device = device.map_err(|error| error.to_string().lines().next().unwrap_or_default().to_owned());
    match (device, wanted == DeviceName::Auto) {
        (Ok(device), true) if !has_room(&device, weights) => chosen(
            Device::Cpu,
            "cpu",
            Some(format!("using the CPU, because the {gpu} device has too little free memory for this model")),
        ),
        (Ok(device), _) => chosen(device, gpu, None),
        (Err(error), true) => {
            chosen(Device::Cpu, "cpu", Some(format!("using the CPU, because {gpu} did not start: {error}")))
        }
        (Err(error), false) => {
            Err(refuse(format!("{gpu} did not start: {error}"), "check the GPU's driver, or pass --device cpu"))
        }
    }
}

/// With one stream for all threads. `Device::new_cuda` gives each thread its own, so what an
/// interrupted pass has queued could run alongside the next pass, in the same cache and workspace.
fn cuda() -> candle_core::Result<Device> {
    let device = Device::new_cuda_with_stream(0)?;
    // SAFETY: the events order work between streams, and this device's tensors meet only one.
    #[cfg(feature = "cuda")]
    unsafe {
        device.as_cuda_device()?.disable_event_tracking();
    }
    Ok(device)
}

/// Room for the weights, the token cache and a pass's intermediate results.
fn has_room(device: &Device, weights: u64) -> bool {
    memory::available(device) > weights + weights / 8 + (1 << 30)
}

fn how_to_get(gpu: &str) -> String {
    format!("install the GPU build with `cargo install --locked --path . --features {gpu}` in aprt's source folder")
}

/// The feature that this machine's GPU needs.
fn hardware() -> Option<&'static str> {
    let nvidia = ["/proc/driver/nvidia/version", "/usr/lib/wsl/lib/libcuda.so", r"C:\Windows\System32\nvcuda.dll"];
    nvidia.iter().any(|path| Path::new(path).exists()).then_some("cuda")
}

/// Physical cores, within what the process may use: a second thread on a core adds nothing.
fn default_threads() -> usize {
    candle_core::utils::get_num_threads().min(std::thread::available_parallelism().map_or(1, usize::from))
}

/// candle has threads of its own, for the weights that our kernels do not take, and reads their number
/// from the environment. The tests must not inherit that.
///
/// # Safety
/// No other thread may use the environment meanwhile.
pub unsafe fn limit_threads(options: &Options) {
    const NAME: &str = "CANDLE_NUM_THREADS";
    let threads = options.threads.unwrap_or_else(default_threads);
    if threads != candle_core::utils::get_num_threads() && std::env::var_os(NAME).is_none() {
        // SAFETY: by the caller's promise.
        unsafe {
            std::env::set_var(NAME, threads.to_string());
            candle_core::utils::barrier_pool();
            std::env::remove_var(NAME);
        }
    }
}
