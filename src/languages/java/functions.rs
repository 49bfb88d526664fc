//! Functions and members in Java.

use crate::code::identifiers;
use crate::diagnose::toolkit::{Declared, Functions, Home, Signature, Types};

pub struct Java;

impl Functions for Java {
    fn has_bare_members(&self) -> bool {
        true
    }

    fn types(&self) -> Types {
        Types { whole: "int", fraction: "double", text: "String", truth: "boolean", nothing: "void" }
    }

    fn parameter_name<'a>(&self, declared: &'a str) -> Option<(usize, &'a str)> {
        let name = identifiers(declared).last()?;
        Some((declared.rfind(name)?, name))
    }

    fn parameter(&self, name: &str, type_name: &str, _: &str) -> String {
        format!("{type_name} {name}")
    }

    fn header(&self, signature: &Signature) -> Option<String> {
        let Signature { name, result, .. } = signature;
        Some(format!("public {}{result} {name}({})", signature.if_static("static "), signature.list(None)))
    }

    fn header_of_declared(&self, declared: &Declared, _: &Home) -> String {
        format!(
            "@Override\npublic {}",
            declared.line.replace("abstract ", "").replace("public ", "").replace("protected ", "")
        )
    }
}
