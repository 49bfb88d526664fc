//! Whether a text parses, and how badly if not.

use crate::code::{File, tree};

pub fn parses(file: &File) -> bool {
    damage(file, &file.text).0 == 0
}

/// How badly a text parses: its errors, and the bytes that they span.
pub fn damage(file: &File, text: &str) -> (usize, usize) {
    let Some(parsed) = file.language.parse(text) else { return (usize::MAX, 0) };
    let mut damage = (0, 0);
    tree::walk(parsed.root_node(), |node, _| {
        if node.is_error() || node.is_missing() || (file.language.is_invalid)(node, text) {
            damage = (damage.0 + 1, damage.1 + node.byte_range().len());
        }
        true
    });
    damage
}
