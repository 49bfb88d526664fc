//! A package that is not installed. Only one that the project declares is to blame, and only that is advised.

use super::complaint::{Complaint, Shape, pattern};
use super::environment::{Blame, is_plain, is_staged};
use super::imports::modules::{home, means};
use super::library;
use super::sources::{Family, Sources, name_of, stem_of};
use crate::session::{Diagnosis, Failure, Kind};

/// Python modules that are installed under another name.
const DISTRIBUTIONS: &str = "yaml=PyYAML PIL=Pillow cv2=opencv-python sklearn=scikit-learn bs4=beautifulsoup4 \
    dateutil=python-dateutil dotenv=python-dotenv jwt=PyJWT attr=attrs serial=pyserial git=GitPython \
    Crypto=pycryptodome OpenSSL=pyOpenSSL skimage=scikit-image";

pub fn missing(sources: &Sources, failure: &Failure, complaint: &Complaint) -> Option<Blame> {
    let family = complaint.at.as_ref().and_then(|at| Family::of(&at.file));
    let module = match &complaint.shape {
        Shape::NoModule { module } => module,
        Shape::Missing { name, owner }
            if family == Some(Family::Rust) && owner.is_empty() && complaint.text.contains("import") =>
        {
            name
        }
        _ => return None,
    };
    let user = complaint.at.as_ref().map_or("", |at| &at.file);
    let family = family.unwrap_or(if complaint.text.contains("named") { Family::Python } else { Family::Script });
    let top = module.split('.').next().unwrap_or_default();
    let is_own = |path: &String| match family {
        Family::Python => path.split('/').any(|part| stem_of(part) == top) && path.ends_with(".py"),
        Family::C => name_of(path) == name_of(module),
        // Node gives a relative import as a path from the root.
        Family::Script => module.split_once('/').is_some_and(|(top, _)| path.starts_with(&format!("{top}/"))),
        _ => Family::of(path) == Some(family) && means(user, module, path),
    };
    if sources.paths().iter().any(is_own)
        || module.starts_with(['.', '/', '#', '~'])
        || module.starts_with("@/")
        || !is_plain(module)
        || is_staged(sources, failure, "ImportError|ModuleNotFoundError|sys\\.(modules|path)")
    {
        return None;
    }
    let has = |manifest| home(sources, user, manifest).map(|(_, text)| text);
    let (name, command) = match family {
        // Python names a module inside a package only if it has found the package.
        Family::Python if library::is_standard(family, top) || module.contains('.') => return None,
        Family::Python => {
            let command = declared_in_python(sources, module).map(|(manifest, name)| match () {
                () if has("uv.lock").is_some() => "uv sync --all-extras".into(),
                () if has("poetry.lock").is_some() => "poetry install".into(),
                () if manifest.ends_with(".txt") && is_plain(&manifest) => format!("pip install -r {manifest}"),
                () => format!("pip install {name}"),
            });
            (module.clone(), command)
        }
        Family::Script => {
            let name =
                module.splitn(3, '/').take(if module.starts_with('@') { 2 } else { 1 }).collect::<Vec<_>>().join("/");
            let tool = match () {
                () if has("pnpm-lock.yaml").is_some() => "pnpm",
                () if has("yarn.lock").is_some() => "yarn",
                () => "npm",
            };
            let is_declared = has("package.json").is_some_and(|text| text.contains(&format!("\"{name}\":")));
            // If the package is there, the path inside it is wrong.
            if sources.repository.has_file(&format!("node_modules/{name}")) {
                return None;
            }
            (name, is_declared.then(|| format!("{tool} install")))
        }
        Family::Go if !module.contains('.') => return None,
        Family::Go => (module.clone(), go_command(&complaint.text, module)),
        Family::Rust if complaint.text.contains("file not found") => return None,
        Family::Java if !module.contains('.') => return None,
        // Their build tools fetch or find what is declared before they compile.
        Family::Rust | Family::Java | Family::C => (module.clone(), None),
    };
    Some(not_installed(&name, command))
}

/// With a command if the project declares it.
fn not_installed(name: &str, command: Option<String>) -> Blame {
    match command {
        Some(command) => Blame::new(format!("the package {name} is not installed"), Some(command), true),
        None => Blame::new(
            format!("{name} is not installed, nor does the project declare it, so it may be misspelt"),
            None,
            false,
        ),
    }
}

/// The file that asks for a module's package, and the name that it has there.
fn declared_in_python(sources: &Sources, module: &str) -> Option<(String, String)> {
    let known = DISTRIBUTIONS.split(' ').find_map(|pair| pair.strip_prefix(module)?.strip_prefix('='));
    let normal = |name: &str| name.to_lowercase().replace(['_', '.'], "-");
    let name = normal(known.unwrap_or(module));
    let spellings = [format!("python-{name}"), format!("{name}-binary"), name];
    // A requirement begins a string or a line, as in `"rich>=13"` and `rich = "^13"`.
    let requirement = pattern(r#"(?m)(?:^[ \t]*|["'])([A-Za-z0-9][A-Za-z0-9_.-]*) *(?:$|["'<>=!~;@\[#(\\])"#);
    let is_manifest = |path: &&String| {
        path.contains("requirements") && path.ends_with(".txt")
            || ["pyproject.toml", "setup.py", "setup.cfg", "Pipfile", "tox.ini"].contains(&name_of(path))
    };
    sources.paths().iter().filter(is_manifest).find_map(|path| {
        let text = sources.text(path)?;
        let mut names = requirement.captures_iter(&text).map(|found| found[1].to_owned());
        Some((path.clone(), names.find(|name| spellings.contains(&normal(name)))?))
    })
}

/// Go asks for a checksum only of a module that `go.mod` requires.
fn go_command(output: &str, module: &str) -> Option<String> {
    output.contains("go.sum entry").then(|| format!("go get {module}"))
}

/// From what a build tool printed when it gave up before compiling.
pub fn of_build_tool(output: &str) -> Option<Diagnosis> {
    let said = |regex: &str| {
        Some(pattern(regex).captures(output)?.iter().flatten().last()?.as_str().to_owned())
            .filter(|word| is_plain(&word.replace(':', "")))
    };
    if let Some(module) = said(
        r"(?:no required module provides|go.sum entry for module providing|cannot find module providing) package ([^\s;:]+)",
    ) {
        let Blame { diagnosis, is_proven } = not_installed(&module, go_command(output, &module));
        return Some(if is_proven { diagnosis } else { Diagnosis { kind: Kind::Import, ..diagnosis } });
    }
    let name = said(
        r#"provided by\s+"([^"]+)"|Could NOT find (\S+)|no matching package named `([^`]+)`|Could not find artifact (\S+)|(?:artifacts? could not be resolved|Could not find):? (\S+:\S+:[^\s,]*[^\s,.:])"#,
    )?;
    Some(Diagnosis::new(Kind::Environment, format!("the build needs the package {name}, which is not installed")))
}
