//! Readers of what tools write: results, coverage and stacks. Several runners share each.

pub mod ci_log;
pub mod frames;
pub mod gist;
pub mod gtest;
pub mod junit;
pub mod llvm;
pub mod profile;
pub mod suggestions;

use std::collections::{BTreeMap, BTreeSet};

use crate::world::Lines;

/// From pairs of a file and a line, in any order.
pub fn collect(executed: impl IntoIterator<Item = (String, u32)>) -> Lines {
    let mut files = BTreeMap::<String, BTreeSet<u32>>::new();
    executed.into_iter().for_each(|(file, line)| _ = files.entry(file).or_default().insert(line));
    files.into_iter().map(|(file, lines)| (file, lines.into_iter().collect())).collect()
}
