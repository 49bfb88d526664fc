//! What the tools of JavaScript and TypeScript say is wrong, and what follows from that.

use crate::code::identifiers;
use crate::diagnose::toolkit::{Case, Errors, Messages, Package, Remedy, Splice};

pub struct JavaScript;

impl Errors for JavaScript {
    fn messages(&self) -> Messages {
        Messages {
            no_module: &[r"Cannot find (?:module|package) '‹M›'", r"(?:Failed to (?:load url|resolve import)) '?‹M›"],
            private: &[r"declares '‹N›' locally, but it is not exported"],
            missing: &[
                r"(?:ReferenceError: |^)‹N› is not defined",
                r"module '‹O›' does not provide an export named '‹N›'",
                r"Named export '‹N›' not found",
                r"(?:‹O›\.)?‹N›\)? is not a (?:function|constructor)",
                r"Module ''‹O›'' has no exported member '‹N›'",
                r"Property '‹N›' does not exist on type '‹O›'",
                r"Cannot find name '‹N›'",
            ],
            syntax: &["PARSE_ERROR|Transform failed|Failed to parse"],
            ..Messages::default()
        }
    }

    fn build_errors(&self) -> &'static [&'static str] {
        &[r"^‹PATH›\.tsx?)[(:]‹LINE›[,:][0-9]+\)?(?::| -) error TS[0-9]+: ‹TEXT›"]
    }

    fn misuses(&self, case: &Case) -> Vec<Remedy> {
        let class = case.parts(r"constructor (\S+) cannot be invoked without");
        let mut found = Vec::from_iter(class.map(|[class]| case.without_new(class)));
        found.extend(case.without_receiver("this."));
        if case.says("Assignment to constant variable") {
            found.extend(constant(case));
        }
        if case.says("await is only valid in async|Unexpected reserved word|'await' expressions are only") {
            found.extend(case.not_async(|line| line.find("function").or(line.find("= (").map(|at| at + 2))));
        }
        if case.says(r"\[Function|is not iterable|'function'") {
            found.extend(case.uncalled());
        }
        if case.missing().is_some() {
            found.extend(case.not_a_function());
        }
        found.extend(case.unawaited(true));
        found
    }

    /// Node gives a relative import as a path from the root.
    fn may_be_own(&self, module: &str, path: &str) -> Option<bool> {
        Some(module.split_once('/').is_some_and(|(top, _)| path.starts_with(&format!("{top}/"))))
    }

    fn package(&self, package: &Package) -> Option<(String, Option<String>)> {
        let parts = if package.module.starts_with('@') { 2 } else { 1 };
        let name = Vec::from_iter(package.module.splitn(3, '/').take(parts)).join("/");
        // If the package is there, the path inside it is wrong.
        if package.sources.repository.has_file(&format!("node_modules/{name}")) {
            return None;
        }
        let tool = match () {
            () if package.manifest("pnpm-lock.yaml").is_some() => "pnpm",
            () if package.manifest("yarn.lock").is_some() => "yarn",
            () => "npm",
        };
        let is_declared = package.manifest("package.json").is_some_and(|text| text.contains(&format!("\"{name}\":")));
        Some((name, is_declared.then(|| format!("{tool} install"))))
    }
}

fn constant(case: &Case) -> Option<Remedy> {
    let name = identifiers(case.line()).next()?;
    let at = case.file.text[..case.start()].rfind(&format!("const {name} "))?;
    let splice = Splice::new(case.file, at..at + "const".len(), "let");
    Some(case.remedy_here(&format!("assigns to {name}, which is `const`"), vec![splice]))
}
