//! Rust.

mod errors;
mod functions;
mod imports;
mod probes;
mod switch;
mod syntax;

use crate::diagnose::toolkit::Rules;
use crate::record::probes::dialect::Recorder;

inventory::submit!(syntax::RUST);
inventory::submit!(Recorder { ecosystem: syntax::RUST.ecosystem, dialect: &probes::Rust });
inventory::submit!(Rules {
    ecosystem: syntax::RUST.ecosystem,
    errors: &errors::Rust,
    functions: &functions::Rust,
    imports: &imports::Rust,
});
