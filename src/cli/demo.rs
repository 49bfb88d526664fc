//! `aprt demo`: a small buggy project, laid out afresh in aprt's cache.

use std::fs;

use anyhow::Result;

use super::output::tell;
use crate::error::{OrRefuse, refuse};
use crate::paths;
use crate::repo::Project;
use crate::testing::Suite;

macro_rules! files {
    ($language:literal: $($path:literal),*) => { &[$(($path, include_str!(concat!("../../assets/demo/", $language, "/", $path)))),*] };
}

/// Cargo would leave a folder with a `Cargo.toml` out of aprt's own package, hence the `.in`.
const DEMOS: [(&str, &[(&str, &str)]); 2] = [
    ("python", files!("python": "pyproject.toml", "blog/__init__.py", "blog/pages.py", "tests/test_pages.py")),
    ("rust", files!("rust": "Cargo.toml.in", "src/lib.rs")),
];

pub fn lay_out(language: Option<&str>) -> Result<Project> {
    for (name, files) in DEMOS.iter().filter(|(name, _)| language.is_none_or(|language| language == *name)) {
        let root = paths::temporary().join(name).join("blog");
        for (path, text) in *files {
            let path = root.join(path.trim_end_matches(".in"));
            let written = fs::create_dir_all(path.parent().unwrap_or(&root)).and_then(|()| fs::write(&path, text));
            written.or_refuse(
                format!("cannot write {}", path.display()),
                "set APRT_HOME to a folder that you can write",
            )?;
        }
        let project = Project::new(dunce::canonicalize(root)?, Default::default());
        match Suite::detect(&project.root, &project.folder, &[]) {
            Ok(_) => {
                tell(&format!("the demo is in {}", project.root.display()));
                return Ok(project);
            }
            Err(error) if language.is_some() => return Err(error),
            Err(_) => {}
        }
    }
    Err(refuse(
        "the demo needs pytest or cargo, and neither is here",
        "install one of them, for instance with `pip install pytest`",
    ))
}
