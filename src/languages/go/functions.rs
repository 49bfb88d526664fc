//! Functions and members in Go.

use crate::code::identifiers;
use crate::diagnose::toolkit::{Declared, Functions, Home, Signature, Types};

pub struct Go;

impl Functions for Go {
    fn has_methods_apart(&self) -> bool {
        true
    }

    fn has_fields_as_keys(&self) -> bool {
        true
    }

    fn types(&self) -> Types {
        Types { whole: "int", fraction: "float64", text: "string", truth: "bool", nothing: "" }
    }

    fn parameter_name<'a>(&self, declared: &'a str) -> Option<(usize, &'a str)> {
        let name = identifiers(declared).next()?;
        Some((declared.find(name)?, name))
    }

    fn parameter(&self, name: &str, type_name: &str, _: &str) -> String {
        format!("{name} {type_name}")
    }

    fn header(&self, signature: &Signature) -> Option<String> {
        let Signature { home, name, result, .. } = signature;
        let receiver = if home.is_a_class() { receiver(home) + " " } else { String::new() };
        Some(format!("func {receiver}{name}({}) {result}", signature.list(None)))
    }

    fn header_of_declared(&self, Declared { definition, line, .. }: &Declared, home: &Home) -> String {
        let name = &definition.name;
        let method =
            line.rsplit_once(&format!(") {name}(")).map_or((*line).into(), |(_, rest)| format!("{name}({rest}"));
        format!("func {} {method}", receiver(home))
    }

    fn formatted(&self, function: &str, indent: &str) -> String {
        format!("\n{indent}{}\n", function.replace("\n    ", "\n\t"))
    }
}

/// As the other methods have it.
fn receiver(home: &Home) -> String {
    let own = home.siblings().find_map(|sibling| sibling.text.strip_prefix("func ")?.split_inclusive(')').next());
    let letter = home.class.to_lowercase().chars().next().unwrap_or('x');
    own.map_or_else(|| format!("({letter} *{})", home.class), String::from)
}
