//! Failures for which the code is not to blame: a missing package, variable, service, program or file.

use super::complaint::{Complaint, Shape, pattern};
use super::imports::modules::{home, means};
use super::library;
use super::sources::{Family, Sources, name_of, stem_of};
use crate::code::File;
use crate::session::{Diagnosis, Failure, Kind};

/// Python modules that are installed under another name.
const DISTRIBUTIONS: &str = "yaml=PyYAML PIL=Pillow cv2=opencv-python sklearn=scikit-learn bs4=beautifulsoup4 \
    dateutil=python-dateutil dotenv=python-dotenv jwt=PyJWT attr=attrs serial=pyserial git=GitPython \
    Crypto=pycryptodome OpenSSL=pyOpenSSL skimage=scikit-image";

fn diagnosis(text: String, command: Option<String>) -> Option<Diagnosis> {
    let text = command.as_ref().map_or(text.clone(), |command| format!("{text}; `{command}` would mend that"));
    Some(Diagnosis { command, ..Diagnosis::new(Kind::Environment, text) })
}

/// A word from the tests' output goes into a command only if a shell reads it as just that word.
fn is_plain(word: &str) -> bool {
    !word.starts_with('-') && word.chars().all(|c| c.is_ascii_alphanumeric() || "_-./@".contains(c))
}

pub fn package(sources: &Sources, complaint: &Complaint) -> Option<Diagnosis> {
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
    {
        return None;
    }
    let has = |manifest| home(sources, user, manifest).map(|(_, text)| text.to_lowercase());
    let (name, command) = match family {
        Family::Python if library::is_standard(family, top) => return None,
        Family::Python => {
            let name =
                DISTRIBUTIONS.split(' ').find_map(|pair| pair.strip_prefix(top)?.strip_prefix('=')).unwrap_or(top);
            let declares = |manifest| {
                has(manifest)
                    .is_some_and(|text| text.replace('_', "-").contains(&name.to_lowercase().replace('_', "-")))
            };
            let command = match (has("uv.lock"), has("poetry.lock"), declares("pyproject.toml")) {
                (Some(_), _, true) => "uv sync --all-extras".into(),
                (Some(_), _, false) => format!("uv add {name}"),
                (_, Some(_), true) => "poetry install".into(),
                (_, Some(_), false) => format!("poetry add {name}"),
                _ if declares("requirements.txt") => "pip install -r requirements.txt".into(),
                _ => format!("pip install {name}"),
            };
            (name.to_owned(), Some(command))
        }
        Family::Script => {
            let name =
                module.splitn(3, '/').take(if module.starts_with('@') { 2 } else { 1 }).collect::<Vec<_>>().join("/");
            let (tool, add) = if has("pnpm-lock.yaml").is_some() {
                ("pnpm", "add")
            } else if has("yarn.lock").is_some() {
                ("yarn", "add")
            } else {
                ("npm", "install")
            };
            let is_declared = has("package.json").is_some_and(|text| text.contains(&format!("\"{name}\":")));
            (name.clone(), Some(if is_declared { format!("{tool} install") } else { format!("{tool} {add} {name}") }))
        }
        Family::Go if !top.is_empty() && !module.contains('.') => return None,
        Family::Go => (module.clone(), Some(format!("go get {module}"))),
        Family::Rust if complaint.text.contains("file not found") => return None,
        Family::Rust => (module.clone(), Some(format!("cargo add {module}"))),
        Family::Java if !module.contains('.') => return None,
        Family::Java => {
            return diagnosis(
                format!("no dependency has the package {module}; add its library to the build file"),
                None,
            );
        }
        Family::C => {
            return diagnosis(
                format!("the header {module} is not installed; install the development package of its library"),
                None,
            );
        }
    };
    diagnosis(format!("the package {name} is not installed"), command)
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
        return diagnosis(format!("the package {module} is not installed"), Some(format!("go get {module}")));
    }
    let name = said(
        r#"provided by\s+"([^"]+)"|Could NOT find (\S+)|no matching package named `([^`]+)`|Could not find artifact (\S+)|(?:artifacts? could not be resolved|Could not find):? (\S+:\S+:[^\s,]*[^\s,.:])"#,
    )?;
    diagnosis(format!("the build needs the package {name}, which is not installed"), None)
}

pub fn of_failure(sources: &Sources, failure: &Failure, complaint: &Complaint) -> Option<Diagnosis> {
    let words = format!("{}\n{}", failure.message, failure.report);
    service(&words)
        .or_else(|| variable(sources, failure, complaint, &words))
        .or_else(|| file(sources, failure, complaint, &words))
}

fn service(words: &str) -> Option<Diagnosis> {
    let refused = pattern(
        r"[cC]onnection ?[rR]efused|ECONNREFUSED|java\.net\.ConnectException|EAI_AGAIN|ENOTFOUND|UnknownHostException|name resolution|no such host",
    );
    refused.find(words)?;
    let address =
        pattern(r"(localhost|[0-9]+(?:\.[0-9]+){3}|::1)(?::|['\x22], (?:port=)?)([0-9]{2,5})").captures(words);
    let Some((_, [host, port])) = address.map(|found| found.extract()) else {
        return diagnosis(
            "the test needs a service that does not answer; start it, and run the tests again".into(),
            None,
        );
    };
    let known = [
        ("5432", "PostgreSQL"),
        ("3306", "MySQL"),
        ("6379", "Redis"),
        ("27017", "MongoDB"),
        ("5672", "RabbitMQ"),
        ("9092", "Kafka"),
    ];
    let name = known.iter().find(|(usual, _)| *usual == port).map_or("a service", |(_, name)| name);
    diagnosis(
        format!("the test needs {name} at {host}:{port}, where nothing listens; start it, and run the tests again"),
        None,
    )
}

/// A variable counts if the error names it, or if it is read with no default just where the error is.
fn variable(sources: &Sources, failure: &Failure, complaint: &Complaint, words: &str) -> Option<Diagnosis> {
    let read = pattern(
        r#"(?:environ\[|environ\.get\(|[gG]etenv\(|LookupEnv\(|env::var(?:_os)?\(|env!\(|process\.env\[)["']([A-Za-z_][0-9A-Za-z_]*)["'][)\]]|process\.env\.([A-Z_][0-9A-Z_]*)"#,
    );
    let is_void =
        pattern(r"NullPointer|is null|NotPresent|NoneType|undefined|null not valid|from null|parsing \x22\x22")
            .is_match(&failure.message);
    let frames = failure.frames.iter().rev().chain(&complaint.at).chain(&failure.place);
    let near: Vec<_> = frames.filter_map(|frame| Some((sources.file(&frame.file)?, frame.line))).collect();
    let all = near.first().map(|(file, _)| sources.mentioning(Family::around(file.language), "nv")).unwrap_or_default();
    for file in &all {
        for found in read.captures_iter(&file.text) {
            let (whole, name) = (found.get(0)?, found.extract::<1>().1[0]);
            let line = file.line_of(whole.start());
            let rest = file.text[whole.end()..].lines().next().unwrap_or_default();
            let has_default =
                ["||", "??", " or ", "unwrap_or", ".ok()", "is_ok", "= "].iter().any(|sign| rest.contains(sign));
            let held = crate::code::identifiers(file.line(line).split('=').next().unwrap_or_default())
                .last()
                .filter(|held| held.len() > 2);
            let is_at_the_error = near.first().is_some_and(|(own, at)| {
                own.path == file.path && (*at == line || held.is_some_and(|held| own.line(*at).contains(held)))
            });
            let is_named = crate::code::identifiers(&failure.message).any(|word| word == name)
                || words.contains(&format!("KeyError: '{name}'"));
            // A test that sets the variable itself is not short of it.
            let sets = pattern(&format!(r#"(?i:setenv|set_var|putenv)\(["']{name}["']|{name}["']?\]? = "#));
            let is_set = || {
                sources.repository.has_variable(name)
                    || all.iter().any(|other| other.is_test() && sets.is_match(&other.text))
            };
            if (is_named || is_void && is_at_the_error && !has_default) && !is_set() {
                return diagnosis(format!("the variable {name} is not set"), Some(format!("export {name}=…")));
            }
        }
    }
    None
}

fn file(sources: &Sources, failure: &Failure, complaint: &Complaint, words: &str) -> Option<Diagnosis> {
    let said = |regex: &str| Some(pattern(regex).captures(words)?.iter().flatten().last()?.as_str().to_owned());
    let program = said(
        r#"exec: "([^"]+)": executable file not found|Cannot run program "([^"]+)"|spawn(?:Sync)? (\S+) ENOENT|([^\s:]+): (?:command )?not found\n"#,
    );
    let named = said(
        r#"No such file or directory: '([^']+)'|no such file or directory, \w+ '([^']+)'|(?:open|stat) (\S+): no such file|NoSuchFileException: (\S+)|FileNotFoundException: (\S+) \("#,
    );
    // Rust's error has no path, so it is the one on the line that failed.
    let on_the_line = || {
        let file = complaint.file(sources).filter(|_| words.contains("kind: NotFound"))?;
        let near = file.text.get(file.start_of(complaint.line().saturating_sub(3))..complaint.bytes(&file).end)?;
        Some(pattern(r#"(?:new|open|read\w*|join)\("([^"]+)"\)"#).captures_iter(near).last()?[1].to_owned())
    };
    let path = program.clone().or(named).or_else(on_the_line).filter(|path| is_plain(path))?;
    let (name, family) = (name_of(&path), Family::of(&complaint.at.as_ref().or(failure.place.as_ref())?.file)?);
    let spelt: Vec<_> = sources.mentioning(family, name);
    let spawns = |file: &File| {
        file.text
            .lines()
            .any(|line| line.contains(name) && (line.contains("subprocess") || line.contains("Command::new")))
    };
    if program.is_some() || words.contains("subprocess.py") || spelt.iter().any(|file| spawns(file)) {
        return diagnosis(format!("the program {name} is not installed, or is not on the PATH"), None);
    }
    // A path that the code got wrong, or a file that it should have written, is a bug.
    let writes = pattern(r#"(?i)write|create|dump|save|mkdir|tmp|temp|["'][wa]b?["']"#);
    let is_output =
        spelt.iter().flat_map(|file| file.text.lines()).any(|line| line.contains(name) && writes.is_match(line));
    let is_elsewhere = sources
        .paths()
        .iter()
        .any(|own| name_of(own) == name || stem_of(own) == stem_of(name) && Family::of(own).is_none());
    if spelt.is_empty() || is_output || is_elsewhere || path.contains("/tmp") && !words.contains("/aprt/") {
        return None;
    }
    let path = path.trim_start_matches("./");
    if sources.repository.has_file(path) {
        return diagnosis(
            format!("the test reads {path}, which git ignores, so aprt's copy lacks it"),
            Some(format!("aprt --link {path}")),
        );
    }
    let commits = sources.repository.commits(1);
    let is_committed = commits.first().is_some_and(|last| sources.repository.text_in(&last.id, path).is_some());
    diagnosis(
        format!("the test reads the file {path}, which does not exist"),
        is_committed.then(|| format!("git restore {path}")),
    )
}
