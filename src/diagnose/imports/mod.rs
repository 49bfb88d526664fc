//! Names that are not imported or not exported, and imports that are not used.

mod exports;
mod forgotten;
pub mod modules;
mod sought;
pub mod statement;

pub use self::exports::export;
pub use self::forgotten::forgotten_imports;
pub use self::sought::{import_of, missing, passed_on, restyled, unused};
