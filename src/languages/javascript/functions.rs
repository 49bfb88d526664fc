//! Functions and members in JavaScript and TypeScript.

use crate::diagnose::toolkit::{Functions, Signature};

pub struct JavaScript;

impl Functions for JavaScript {
    fn errors_name_the_variable(&self) -> bool {
        true
    }

    fn header(&self, signature: &Signature) -> Option<String> {
        let keyword = if signature.home.is_a_class() { signature.if_static("static ") } else { "function " };
        Some(format!("{keyword}{}({})", signature.name, signature.list(None)))
    }
}
