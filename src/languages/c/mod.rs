//! C and C++.

mod errors;
mod functions;
mod imports;
mod probes;
mod switch;
pub mod syntax;

use crate::diagnose::toolkit::Rules;
use crate::record::probes::dialect::Recorder;

inventory::submit!(syntax::C);
inventory::submit!(syntax::CPP);
inventory::submit!(Recorder { ecosystem: syntax::C.ecosystem, dialect: &probes::C });
inventory::submit!(Rules {
    ecosystem: syntax::C.ecosystem,
    errors: &errors::C,
    functions: &functions::C,
    imports: &imports::C,
});
