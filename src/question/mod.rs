//! D-QURE's questions about a function's logic, and the templates that make the model ask them.

mod ask;
mod templates;

pub use ask::{answered, ask, pseudocode};
pub use templates::{first_templates, pair, refine};
