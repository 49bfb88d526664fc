//! Go.

mod errors;
mod functions;
mod imports;
mod probes;
mod switch;
mod syntax;

use crate::diagnose::toolkit::Rules;
use crate::record::probes::dialect::Recorder;

inventory::submit!(syntax::GO);
inventory::submit!(Recorder { ecosystem: syntax::GO.ecosystem, dialect: &probes::Go });
inventory::submit!(Rules {
    ecosystem: syntax::GO.ecosystem,
    errors: &errors::Go,
    functions: &functions::Go,
    imports: &imports::Go,
});
