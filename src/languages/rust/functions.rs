//! Functions and members in Rust.

use crate::code::{File, Function, identifiers};
use crate::diagnose::toolkit::{Functions, Home, Signature, Types};

pub struct Rust;

impl Functions for Rust {
    fn has_fields_as_keys(&self) -> bool {
        true
    }

    fn has_arrows_for_results(&self) -> bool {
        true
    }

    fn types(&self) -> Types {
        Types { whole: "usize", fraction: "f64", text: "String", truth: "bool", nothing: "" }
    }

    fn empty_value(&self, _: &File, type_name: &str) -> Option<&'static str> {
        type_name.starts_with("Option<").then_some("None")
    }

    fn usual_whole<'a>(&self, file: &'a File) -> Option<&'a str> {
        identifiers(&file.text).find(|word| ["u8", "u32", "u64", "i32", "i64", "usize"].contains(word))
    }

    fn parameter(&self, name: &str, type_name: &str, argument: &str) -> String {
        format!("{name}: {}", if argument.starts_with('"') { "&str" } else { type_name })
    }

    fn header(&self, signature: &Signature) -> Option<String> {
        let Signature { name, result, .. } = signature;
        Some(match *result {
            "" => format!("pub fn {name}({})", signature.list(Some("&mut self"))),
            _ => format!("pub fn {name}({}) -> {result}", signature.list(Some("&self"))),
        })
    }

    /// Not in the implementation of a trait.
    fn last_sibling<'a>(&self, home: &'a Home) -> Option<&'a Function> {
        let is_of_a_trait = |sibling: &Function| {
            let block = home.file.text[..home.file.start_of(sibling.line)].rsplit("\nimpl").next();
            block.and_then(|block| block.lines().next()).is_some_and(|line| line.contains(" for "))
        };
        home.siblings().filter(|sibling| !is_of_a_trait(sibling)).last()
    }
}
