//! Names that are not imported or not exported, and imports that are not used.

pub mod exports;
mod forgotten;
pub mod item;
pub mod modules;
pub mod paths;
mod sought;
pub mod statement;

pub use self::forgotten::forgotten_imports;
pub use self::sought::{import_of, missing, restyled, unused};
