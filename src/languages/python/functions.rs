//! Functions and members in Python.

use crate::diagnose::toolkit::{Functions, Signature};

pub struct Python;

impl Functions for Python {
    fn has_keyword_arguments(&self) -> bool {
        true
    }

    fn has_names_in_strings(&self) -> bool {
        true
    }

    fn header(&self, signature: &Signature) -> Option<String> {
        Some(format!(
            "{}def {}({})",
            signature.if_static("@staticmethod\n"),
            signature.name,
            signature.list(Some("self"))
        ))
    }

    fn formatted(&self, function: &str, indent: &str) -> String {
        let gap = if indent.is_empty() { "\n\n" } else { "\n" };
        format!("{gap}{indent}{function}\n")
    }
}
