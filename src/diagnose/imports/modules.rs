//! Between a file of the project and the name by which another file imports it.

use crate::code::File;
use crate::diagnose::sources::{Family, Sources, folder_of, name_of, stem_of};

/// `path` as seen from `folder`, with its `.` and `..` followed.
fn joined(folder: &str, path: &str) -> String {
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
fn route<'a>(folder: &str, path: &'a str) -> (usize, Vec<&'a str>) {
    let (from, to): (Vec<&str>, Vec<&str>) = (folder.split_terminator('/').collect(), path.split('/').collect());
    let shared = from.iter().zip(&to).take_while(|(from, to)| from == to).count();
    (from.len() - shared, to[shared..].into())
}

/// Without its extension, and a folder for the file that stands for one.
fn bare(path: &str) -> &str {
    let stem = path.rsplit_once('.').filter(|(_, end)| !end.contains('/')).map_or(path, |(stem, _)| stem);
    ["/__init__", "/index", "/mod", "/lib", "/main"].iter().find_map(|own| stem.strip_suffix(own)).unwrap_or(stem)
}

/// The nearest folder above a file that has this manifest, and its text.
pub fn home<'a>(sources: &Sources, path: &'a str, manifest: &str) -> Option<(&'a str, String)> {
    let mut folders = std::iter::successors(Some(folder_of(path)), |own| (!own.is_empty()).then(|| folder_of(own)));
    folders.find_map(|folder| Some((folder, sources.text(&joined(folder, manifest))?)))
}

/// The word after the first line's start that is this keyword.
pub fn declared<'a>(text: &'a str, keyword: &str) -> Option<&'a str> {
    let rest = text.lines().find_map(|line| line.strip_prefix(keyword))?;
    rest.split([' ', ';', '"', '=']).find(|word| !word.is_empty())
}

/// Whether `module`, as `user` spells it, is the file at `path`, which need not exist any more.
pub fn means(user: &str, module: &str, path: &str) -> bool {
    let ends_with = |whole: &str, tail: &str| whole == tail || whole.ends_with(&format!("/{tail}"));
    match Family::of(user) {
        Some(Family::Python) => {
            let (name, dots) =
                (module.trim_start_matches('.').replace('.', "/"), module.find(|c| c != '.').unwrap_or(module.len()));
            match dots {
                0 => ends_with(bare(path), &name),
                _ => bare(path) == joined(folder_of(user), &("../".repeat(dots - 1) + &name)),
            }
        }
        Some(Family::Script) => {
            let named = joined(folder_of(user), module);
            module.starts_with('.') && [&*named, bare(&named)].contains(&bare(path))
        }
        Some(Family::Rust) => name_of(bare(path)) == module.rsplit("::").next().unwrap_or_default(),
        Some(Family::Go) => ends_with(module, folder_of(path)),
        Some(Family::Java) => [folder_of(path), bare(path)].iter().any(|own| ends_with(own, &module.replace('.', "/"))),
        _ => {
            let header = module.trim_matches(['"', '<', '>']);
            ends_with(path, header) || path == joined(folder_of(user), header)
        }
    }
}

/// What `user` calls the module in `target`. It is spelt `like` one that the file imports already.
pub fn name(sources: &Sources, user: &str, target: &File, like: Option<&str>) -> Option<String> {
    let (path, folder) = (&*target.path, folder_of(user));
    Some(match Family::of(user)? {
        Family::Python if like.is_some_and(|like| like.starts_with('.')) => {
            let (up, down) = route(folder, bare(path));
            ".".repeat(up + 1) + &down.join(".")
        }
        Family::Python => {
            let is_package = |own: &&str| !own.is_empty() && sources.has(&format!("{own}/__init__.py"));
            let above =
                std::iter::successors(Some(folder_of(path)), |own| Some(folder_of(own))).find(|own| !is_package(own));
            let top = like.and_then(|like| path.find(&format!("{}/", like.split('.').next()?)));
            bare(path).get(top.unwrap_or(above?.len())..)?.trim_start_matches('/').replace('/', ".")
        }
        Family::Script => {
            let extension = like.map_or(Some("js"), |like| name_of(like).rsplit_once('.').map(|(_, end)| end));
            let spelt = match extension.filter(|end| end.ends_with("js") || end.ends_with("ts")) {
                Some(end) => format!("{}.{end}", path.rsplit_once('.')?.0),
                None => bare(path).into(),
            };
            let (up, down) = route(folder, &spelt);
            (if up == 0 { "./".into() } else { "../".repeat(up) }) + &down.join("/")
        }
        Family::Rust => {
            let (root, manifest) = home(sources, path, "Cargo.toml")?;
            let inside = joined(root, "src");
            let own =
                if user.starts_with(&inside) { "crate".into() } else { declared(&manifest, "name")?.replace('-', "_") };
            own + &bare(path).strip_prefix(&inside)?.replace('/', "::")
        }
        Family::Go => {
            let (root, manifest) = home(sources, path, "go.mod")?;
            joined(declared(&manifest, "module ")?, folder_of(path).strip_prefix(root)?)
        }
        Family::Java => declared(&target.text, "package ")?.into(),
        Family::C => {
            let (up, down) = route(folder, path);
            let from_root = ["include/", "src/"].iter().find_map(|root| path.split_once(root)).map(|(_, rest)| rest);
            let is_near = up == 0 || like.is_some_and(|like| like.contains("../"));
            let spelt = if is_near { "../".repeat(up) + &down.join("/") } else { from_root.unwrap_or(path).into() };
            if like.is_some_and(|like| like.starts_with('<')) { format!("<{spelt}>") } else { format!("\"{spelt}\"") }
        }
    })
}

/// What stands before a name that is used through its module or class.
pub fn qualifier(file: &File) -> &str {
    let package = declared(&file.text, "package ").filter(|_| file.language.name == "go");
    package.unwrap_or(if file.language.name == "java" { stem_of(&file.path) } else { name_of(bare(&file.path)) })
}
