//! Python.

mod demand;
mod errors;
mod functions;
mod hooks;
mod imports;
mod probes;
mod syntax;

use crate::diagnose::toolkit::Rules;
use crate::record::probes::dialect::Recorder;

inventory::submit!(syntax::PYTHON);
inventory::submit!(Recorder { ecosystem: syntax::PYTHON.ecosystem, dialect: &probes::Python });
inventory::submit!(Rules {
    ecosystem: syntax::PYTHON.ecosystem,
    errors: &errors::Python,
    functions: &functions::Python,
    imports: &imports::Python,
});
