//! What the diagnosis asks of a language. Every question has a default, so a new language can begin with none.

pub mod errors;
pub mod functions;
pub mod imports;

use self::errors::Errors;
use self::functions::Functions;
use self::imports::Imports;
use crate::code::{Ecosystem, File};

/// What a folder of `languages` submits.
pub struct Rules {
    pub ecosystem: Ecosystem,
    pub errors: &'static dyn Errors,
    pub functions: &'static dyn Functions,
    pub imports: &'static dyn Imports,
}

inventory::collect!(Rules);

struct Defaults;

impl Errors for Defaults {}
impl Functions for Defaults {}
impl Imports for Defaults {}

static DEFAULTS: Rules = Rules {
    ecosystem: Ecosystem { name: "", is_compiled: false },
    errors: &Defaults,
    functions: &Defaults,
    imports: &Defaults,
};

/// In the order of their names, since the linker's is not defined.
pub fn all() -> Vec<&'static Rules> {
    let mut all = Vec::from_iter(inventory::iter::<Rules>);
    all.sort_by_key(|rules| rules.ecosystem.name);
    all
}

impl Ecosystem {
    pub fn rules(self) -> &'static Rules {
        inventory::iter::<Rules>.into_iter().find(|rules| rules.ecosystem == self).unwrap_or(&DEFAULTS)
    }
}

impl File {
    pub fn rules(&self) -> &'static Rules {
        self.language.ecosystem.rules()
    }
}
