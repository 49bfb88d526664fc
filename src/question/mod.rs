//! D-QURE's questions about a function's logic, and the templates that make the model ask them.

mod ask;
mod seen;
mod templates;

pub use ask::{ask, pseudocode};
pub use seen::from_recording;
pub use templates::{first_templates, pair, refine};
