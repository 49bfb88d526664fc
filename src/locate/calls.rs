//! Where there is no coverage: the functions that a test can reach, going by names alone.

use std::collections::HashSet;

use crate::code::{File, Function, identifiers};

const DEEPEST: usize = 4;
const MOST: usize = 200;

/// Each function with its distance from the text `start`, nearest first.
pub fn reachable<'a>(start: &'a str, files: &'a [File]) -> Vec<(&'a File, &'a Function, usize)> {
    let mut reached = Vec::new();
    let mut known = HashSet::new();
    let mut texts = vec![start];
    for distance in 0..DEEPEST {
        let names: HashSet<&str> = texts.drain(..).flat_map(identifiers).filter(|name| known.insert(*name)).collect();
        // Only a file that seems to define one of the names is parsed.
        for file in files.iter().filter(|file| file.language.definitions(&file.text).any(|name| names.contains(name))) {
            for function in file.functions() {
                // Naming a class calls its constructor and, through operators, its special methods.
                let special = (function.short_name().starts_with("__") || function.short_name() == "constructor")
                    && function.name.split('.').any(|class| names.contains(class));
                if (names.contains(function.short_name()) || special) && reached.len() < MOST {
                    texts.push(&function.text);
                    reached.push((file, function, distance));
                }
            }
        }
    }
    reached
}
