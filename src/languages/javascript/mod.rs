//! JavaScript and TypeScript.

mod errors;
mod functions;
mod imports;
mod probes;
mod syntax;

use crate::diagnose::toolkit::Rules;
use crate::record::probes::dialect::Recorder;

inventory::submit!(syntax::JAVASCRIPT);
inventory::submit!(syntax::TYPESCRIPT);
inventory::submit!(syntax::TSX);
inventory::submit!(syntax::COMPONENT);
inventory::submit!(Recorder { ecosystem: syntax::JAVASCRIPT.ecosystem, dialect: &probes::JavaScript });
inventory::submit!(Rules {
    ecosystem: syntax::JAVASCRIPT.ecosystem,
    errors: &errors::JavaScript,
    functions: &functions::JavaScript,
    imports: &imports::JavaScript,
});
