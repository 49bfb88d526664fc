//! The rules of `docs/architecture.md` that can be read off the source.

use regex::Regex;

use crate::project::{files_in, in_repo};

const DATA: &str = "code session config error seed";
/// Each module, and the modules that it may use beside `DATA`.
const LAYERS: [(&str, &str); 12] = [
    ("cli", "tui view runtime engine model repo testing paths"),
    ("tui", "view runtime engine repair embedded paths"),
    ("engine", "context locate repair prompts model testing repo world paths"),
    ("locate", "context prompts world"),
    ("question", "context prompts world"),
    ("repair", "context locate question prompts world"),
    ("model", "world embedded paths"),
    ("testing", "world paths"),
    ("repo", "world locate paths"),
    ("world", ""),
    ("session", ""),
    ("code", ""),
];

/// The product's code in a module, without its tests.
fn sources(module: &str) -> Vec<(String, String)> {
    let files = files_in(&in_repo("src").join(module))
        .into_iter()
        .filter(|path| path.extension().is_some_and(|extension| extension == "rs"));
    let product = files.filter(|path| !["tests.rs", "fixture.rs", "faults.rs"].iter().any(|name| path.ends_with(name)));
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
    let pure = ["locate", "question", "repair", "session", "code", "world"];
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
        for (path, text) in sources(module) {
            forbidden.iter().for_each(|name| assert!(!text.contains(name), "{path} names {name}"));
        }
    }
}
