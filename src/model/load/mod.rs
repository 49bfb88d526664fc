//! Model files. The decoder reads GGUF alone; safetensors are converted to it once.

mod checkpoint;
mod gguf;
mod shape;

pub use checkpoint::convert;
pub use gguf::{Gguf, Stored, split_parts};
pub use shape::{Family, Shape};
