//! Java.

mod errors;
mod functions;
mod imports;
mod probes;
mod syntax;

use crate::diagnose::toolkit::Rules;
use crate::record::probes::dialect::Recorder;

inventory::submit!(syntax::JAVA);
inventory::submit!(Recorder { ecosystem: syntax::JAVA.ecosystem, dialect: &probes::Java });
inventory::submit!(Rules {
    ecosystem: syntax::JAVA.ecosystem,
    errors: &errors::Java,
    functions: &functions::Java,
    imports: &imports::Java,
});
