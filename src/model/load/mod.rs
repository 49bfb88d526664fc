//! Model files. The decoder reads GGUF alone; safetensors are converted to it once.

mod checkpoint;
mod config;
mod family;
mod gguf;
mod rotary;
mod shape;

pub use checkpoint::convert;
pub use config::vet_config;
pub use family::{Architecture, unsupported, vet_header};
pub use gguf::{Gguf, Stored, split_parts};
pub use rotary::Rotary;
pub use shape::{Reach, Shape};
