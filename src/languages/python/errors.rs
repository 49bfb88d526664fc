//! What the tools of Python say is wrong, and what follows from that.

use std::rc::Rc;

use crate::code::{Definition, File};
use crate::diagnose::toolkit::{
    Case, Errors, Messages, Package, Remedy, Sources, Splice, is_plain, is_standard, name_of, pattern, stem_of,
};

/// Modules that are installed under another name.
const DISTRIBUTIONS: &str = "yaml=PyYAML PIL=Pillow cv2=opencv-python sklearn=scikit-learn bs4=beautifulsoup4 \
    dateutil=python-dateutil dotenv=python-dotenv jwt=PyJWT attr=attrs serial=pyserial git=GitPython \
    Crypto=pycryptodome OpenSSL=pyOpenSSL skimage=scikit-image";

pub struct Python;

impl Errors for Python {
    fn messages(&self) -> Messages {
        Messages {
            undefined: &[r"abstract class ‹O› with(?:out an implementation for)? abstract methods? '?‹N›"],
            no_module: &[r"No module named '‹M›'"],
            missing: &[
                r"cannot import name '‹N›' from '‹O›'",
                r"'‹O›' (?:object )?has no attribute '‹N›'",
                r"does not have the attribute '‹N›'",
                r"name '‹N›' is not defined",
            ],
            syntax: &["IndentationError|TabError"],
            ..Messages::default()
        }
    }

    fn misuses(&self, case: &Case) -> Vec<Remedy> {
        let mut found = Vec::from_iter(case.without_receiver("self."));
        found.extend(without_self_parameter(case));
        if case.says("'await' outside async") {
            found.extend(case.not_async(|line| line.find("def ")));
        }
        if case.says("'(?:method|function|builtin_function_or_method)'|bound method|is not iterable") {
            found.extend(case.uncalled());
        }
        if case.says("object is not callable") {
            found.extend(case.not_a_function());
        }
        if case.log.contains("coroutine") {
            found.extend(case.unawaited(false));
        }
        found
    }

    fn may_be_own(&self, module: &str, path: &str) -> Option<bool> {
        let top = module.split('.').next()?;
        Some(path.split('/').any(|part| stem_of(part) == top) && path.ends_with(".py"))
    }

    fn package(&self, package: &Package) -> Option<(String, Option<String>)> {
        let module = package.module;
        // Python names a module inside a package only if it has found the package.
        if is_standard(super::syntax::PYTHON.ecosystem, module) || module.contains('.') {
            return None;
        }
        let command = requirement(package.sources, module).map(|(manifest, name)| match () {
            () if package.manifest("uv.lock").is_some() => "uv sync --all-extras".into(),
            () if package.manifest("poetry.lock").is_some() => "poetry install".into(),
            () if manifest.ends_with(".txt") && is_plain(&manifest) => format!("pip install -r {manifest}"),
            () => format!("pip install {name}"),
        });
        Some((module.into(), command))
    }
}

fn without_self_parameter(case: &Case) -> Vec<Remedy> {
    let Some([name]) = case.parts(r"(\w+)\(\) takes [0-9]+ positional arguments? but") else { return Vec::new() };
    let remedy = |(home, definition): (Rc<File>, Definition)| {
        let open = definition.at + name.len() + 1;
        let rest =
            home.text.get(open..).filter(|rest| definition.is_member && !rest.trim_start().starts_with("self"))?;
        let splice = Splice::insert(&home, open, if rest.starts_with(')') { "self" } else { "self, " });
        Some(case.remedy(format!("the method {name} has no `self` parameter"), vec![splice]))
    };
    case.sources.definitions(case.file.language.ecosystem, name).into_iter().filter_map(remedy).collect()
}

/// The file that asks for a module's package, and the name that it has there.
fn requirement(sources: &Sources, module: &str) -> Option<(String, String)> {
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
