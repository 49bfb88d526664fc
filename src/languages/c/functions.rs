//! Functions and members in C and C++.

use std::rc::Rc;

use crate::code::{File, Function, identifiers, shared_start};
use crate::diagnose::toolkit::{Declared, Functions, Home, Signature, Types, pattern, stem_of};

pub struct C;

impl Functions for C {
    fn has_bare_members(&self) -> bool {
        true
    }

    fn types(&self) -> Types {
        Types { whole: "int", fraction: "double", text: "std::string", truth: "bool", nothing: "void" }
    }

    fn parameter_name<'a>(&self, declared: &'a str) -> Option<(usize, &'a str)> {
        let name = identifiers(declared.split('[').next()?).last()?;
        Some((declared.rfind(name)?, name))
    }

    fn empty_value(&self, file: &File, type_name: &str) -> Option<&'static str> {
        match () {
            () if type_name.starts_with("bool") => Some("false"),
            () => (file.language.name == "c" && type_name.contains('*')).then_some("NULL"),
        }
    }

    fn parameter(&self, name: &str, type_name: &str, _: &str) -> String {
        format!("{type_name} {name}")
    }

    fn header(&self, signature: &Signature) -> Option<String> {
        let Signature { name, result, .. } = signature;
        Some(format!("{}{result} {name}({})", signature.if_static("static "), signature.list(None)))
    }

    /// The header's source file. One header may serve many, and then it is the one with the most similar name of a function.
    fn home_of_declared(&self, Declared { sources, file: header, definition, .. }: &Declared) -> Option<Home> {
        let own = sources.paths().iter().find(|path| stem_of(path) == stem_of(&header.path) && path.contains(".c"));
        let likeness =
            |file: &Rc<File>| file.functions().iter().map(|own| shared_start(own.short_name(), &definition.name)).max();
        let nearest = || {
            let files = sources.mentioning(header.language.ecosystem, "").into_iter();
            files.filter(|file| file.path.contains(".c") && !file.is_test()).max_by_key(likeness)
        };
        Some(Home { file: own.map_or_else(nearest, |path| sources.file(path))?, class: String::new() })
    }

    /// With its class, and without default arguments.
    fn header_of_declared(&self, Declared { definition, line, class, .. }: &Declared, home: &Home) -> String {
        let name = &definition.name;
        let owner = if definition.is_member && !home.is_a_class() { format!("{class}::") } else { String::new() };
        pattern(r" = [^,)]+").replace_all(&line.replacen(&format!("{name}("), &format!("{owner}{name}("), 1), "").into()
    }

    /// A function of the file may stand in a namespace, as its methods do.
    fn last_sibling<'a>(&self, home: &'a Home) -> Option<&'a Function> {
        home.siblings().last().or(home.file.functions().last().filter(|last| !home.is_a_class() && !last.test))
    }
}
