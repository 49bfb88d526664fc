//! The rules of `docs/architecture.md` that can be read off the source.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use regex::Regex;

use crate::project::{files_in, in_repo};

const DATA: &str = "code session trace config error ids secrets seed weights";
/// Each module, and the modules that it may use beside `DATA`.
const LAYERS: [(&str, &str); 21] = [
    ("cli", "tui mcp view runtime engine model repo testing wire world paths"),
    ("mcp", "view runtime engine model repo wire world"),
    ("tui", "view runtime engine repair wire embedded paths"),
    (
        "engine",
        "context reproduce diagnose record locate question repair assess prompts model testing repo wire world embedded paths",
    ),
    ("languages", "diagnose record wire"),
    ("reproduce", "world"),
    ("diagnose", "world"),
    ("record", "wire world"),
    ("locate", "context prompts world"),
    ("question", "context prompts world"),
    ("repair", "context diagnose record locate question assess prompts view world"),
    ("assess", "record world"),
    ("context", "assess prompts world"),
    ("model", "world embedded paths"),
    ("testing", "repo world paths"),
    ("repo", "world paths"),
    ("wire", "world"),
    ("world", ""),
    ("session", ""),
    ("trace", ""),
    ("code", ""),
];

/// The product's code in a module, without its tests.
fn sources(module: &str) -> Vec<(String, String)> {
    let files = files_in(&in_repo("src").join(module))
        .into_iter()
        .filter(|path| path.extension().is_some_and(|extension| extension == "rs"));
    let product = files.filter(|path| {
        !path.parent().unwrap().ends_with("runtime")
            && !["tests.rs", "fixture.rs", "faults.rs", "fuzz.rs"].iter().any(|name| path.ends_with(name))
    });
    let read = |path: std::path::PathBuf| {
        (
            path.display().to_string(),
            std::fs::read_to_string(path).unwrap().split("\nmod tests {").next().unwrap().to_owned(),
        )
    };
    let sources: Vec<_> = product.map(read).collect();
    assert!(!sources.is_empty());
    sources
}

#[test]
fn modules_use_only_the_layers_below_them() {
    let used = Regex::new(r"crate::(\{[^}]*\}|\w+)").unwrap();
    for (module, allowed) in LAYERS {
        for (path, text) in sources(module) {
            for name in used
                .captures_iter(&text)
                .flat_map(|found| found[1].split(['{', '}', ',', ' ']).map(str::to_owned).collect::<Vec<_>>())
            {
                assert!(
                    name.is_empty() || [module, allowed, DATA].join(" ").split(' ').any(|known| known == name),
                    "{path} uses {name}"
                );
            }
        }
    }
}

#[test]
fn the_world_is_reached_only_where_it_should_be() {
    let pure = [
        "reproduce",
        "diagnose",
        "locate",
        "question",
        "repair",
        "assess",
        "context",
        "wire",
        "session",
        "code",
        "world",
        "record",
        "trace",
        "languages",
    ];
    for (module, _) in LAYERS {
        let mut forbidden = if pure.contains(&module) {
            vec!["std::fs", "std::process", "std::net", "std::io", "std::env"]
        } else {
            Vec::new()
        };
        forbidden.extend(
            [("model", "candle"), ("model", "ureq"), ("repo", "git2")]
                .into_iter()
                .filter(|(owner, _)| *owner != module)
                .map(|(_, name)| name),
        );
        // What is stored or printed has types of its own.
        forbidden.extend((pure.contains(&module) && module != "wire").then_some("serde"));
        for (path, text) in sources(module) {
            // The code that is written into the user's program has a `std` of its own.
            let text = text.replace("aprt_std::", "");
            forbidden.iter().for_each(|name| assert!(!text.contains(name), "{path} names {name}"));
        }
    }
}

#[test]
fn no_stage_names_a_language() {
    let named = Regex::new(r#""(python|rust|javascript|typescript|go|java|c|cpp)""#).unwrap();
    assert!(sources("languages").iter().any(|(_, text)| named.is_match(text)));
    for module in "code reproduce diagnose record locate question repair assess engine session trace".split(' ') {
        for (path, text) in sources(module) {
            assert!(!named.is_match(&text), "{path} names a language");
        }
    }
}

/// The files that a file names by a path, such as `super::scratch::{Scratch, mirror}`.
fn imports(file: &Path, text: &str) -> BTreeSet<PathBuf> {
    let own = if file.ends_with("mod.rs") { file.parent().unwrap().to_owned() } else { file.with_extension("") };
    let file_of =
        |module: &Path| [module.with_extension("rs"), module.join("mod.rs")].into_iter().find(|file| file.is_file());
    let mut files = BTreeSet::new();
    for found in Regex::new(r"\b((?:crate|super|self)(?:::\w+)*)(?:::\{([^}]*)\})?").unwrap().captures_iter(text) {
        let names = found.get(2).map_or("", |names| names.as_str()).split(',');
        for path in names.map(|name| format!("{}::{}", &found[1], name.trim())).filter(|_| found[0].contains("::")) {
            let module = path.split("::").fold(own.clone(), |module, step| match step {
                "crate" => in_repo("src"),
                "super" => module.parent().unwrap().into(),
                "self" | "" => module,
                name => module.join(name),
            });
            files.extend(module.ancestors().find_map(file_of).filter(|other| other != file));
        }
    }
    files
}

/// What is left once all that imports nothing has been taken away, again and again.
fn circles(mut graph: BTreeMap<PathBuf, BTreeSet<PathBuf>>) -> Vec<PathBuf> {
    while let Some(leaf) = graph.iter().find(|(_, uses)| !uses.iter().any(|used| graph.contains_key(used))) {
        graph.remove(&leaf.0.clone());
    }
    graph.into_keys().collect()
}

#[test]
fn no_folders_and_no_files_import_each_other_in_a_circle() {
    let none = Vec::<PathBuf>::new();
    let graph =
        |module| sources(module).into_iter().map(|(path, text)| (PathBuf::from(&path), imports(path.as_ref(), &text)));
    let folders =
        std::fs::read_dir(in_repo("src")).unwrap().map(|entry| entry.unwrap()).filter(|it| it.path().is_dir());
    for folder in Vec::from_iter(folders.map(|folder| folder.file_name().into_string().unwrap())) {
        let files =
            sources(&folder).into_iter().map(|(path, text)| (PathBuf::from(&path), imports(path.as_ref(), &text)));
        let files: BTreeMap<_, _> = files.collect();
        assert!(files.values().any(|uses| !uses.is_empty()), "{folder}");
        assert_eq!(circles(files), none);
    }
    let top = |file: &PathBuf| PathBuf::from(file.strip_prefix(in_repo("src")).unwrap().iter().next().unwrap());
    let uses = |module| {
        graph(module)
            .flat_map(|(_, files)| files)
            .map(|file| top(&file))
            .filter(|used| *used != Path::new(module))
            .collect()
    };
    assert_eq!(circles(LAYERS.map(|(module, _)| (module.into(), uses(module))).into()), none);
    let pair = [("a", "b"), ("b", "a")].map(|(file, used)| (file.into(), [used.into()].into()));
    assert_eq!(circles(pair.into()).len(), 2);
}
