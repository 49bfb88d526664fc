//! Paths, and the manifests and declarations that modules are named by.

use crate::diagnose::sources::{Sources, folder_of};

/// `path` as seen from `folder`, with its `.` and `..` followed.
pub fn joined(folder: &str, path: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => _ = parts.pop(),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// How many folders to go up from `folder`, and the way down from there.
pub fn route<'a>(folder: &str, path: &'a str) -> (usize, Vec<&'a str>) {
    let (from, to): (Vec<&str>, Vec<&str>) = (folder.split_terminator('/').collect(), path.split('/').collect());
    let shared = from.iter().zip(&to).take_while(|(from, to)| from == to).count();
    (from.len() - shared, to[shared..].into())
}

/// Without its extension, and a folder for the file that stands for one.
pub fn module_stem(path: &str) -> &str {
    let stem = path.rsplit_once('.').filter(|(_, end)| !end.contains('/')).map_or(path, |(stem, _)| stem);
    ["/__init__", "/index", "/mod", "/lib", "/main"].iter().find_map(|own| stem.strip_suffix(own)).unwrap_or(stem)
}

/// The nearest folder above a file that has this manifest, and its text.
pub fn find_manifest<'a>(sources: &Sources, path: &'a str, manifest: &str) -> Option<(&'a str, String)> {
    let mut folders = std::iter::successors(Some(folder_of(path)), |own| (!own.is_empty()).then(|| folder_of(own)));
    folders.find_map(|folder| Some((folder, sources.text(&joined(folder, manifest))?)))
}

/// The word after the first line's start that is this keyword.
pub fn declared<'a>(text: &'a str, keyword: &str) -> Option<&'a str> {
    let rest = text.lines().find_map(|line| line.strip_prefix(keyword))?;
    rest.split([' ', ';', '"', '=']).find(|word| !word.is_empty())
}

/// In whole parts.
pub fn ends_with(path: &str, tail: &str) -> bool {
    path == tail || path.ends_with(&format!("/{tail}"))
}
