//! Imports in Java.

use std::ops::Range;

use crate::code::{Definition, File, Sort};
use crate::diagnose::toolkit::{
    ImportKind, ImportSpec, Imports, Sources, declared, ends_with, folder_of, module_stem, stem_of,
};

pub struct Java;

impl Imports for Java {
    fn patterns(&self) -> &'static [&'static str] {
        &[r"import\s+(?P<static>static\s+)?(?P<module>\S+)\.(?P<one>[^.;]+);"]
    }

    fn library(&self) -> &'static str {
        include_str!("names.txt")
    }

    fn has_folders_as_packages(&self) -> bool {
        true
    }

    fn resolves_to(&self, _: &str, module: &str, path: &str) -> bool {
        [folder_of(path), module_stem(path)].iter().any(|own| ends_with(own, &module.replace('.', "/")))
    }

    fn module_name(&self, _: &Sources, _: &str, target: &File, _: Option<&str>) -> Option<String> {
        Some(declared(&target.text, "package ")?.into())
    }

    fn qualifier<'a>(&self, file: &'a File) -> &'a str {
        stem_of(&file.path)
    }

    fn of_library(&self, _: &File, module: &str, _: bool, name: &str) -> ImportSpec {
        ImportSpec::new(
            module,
            if name.starts_with(char::is_lowercase) { ImportKind::Static } else { ImportKind::Named },
            name,
        )
    }

    fn of_definition(&self, module: &str, home: &File, definition: &Definition) -> Option<ImportSpec> {
        if !definition.is_member {
            return Some(ImportSpec::new(module, ImportKind::Named, &definition.name));
        }
        let form = if definition.sort == Sort::Type { ImportKind::Named } else { ImportKind::Static };
        Some(ImportSpec::new(&format!("{module}.{}", self.qualifier(home)), form, &definition.name))
    }

    fn render(&self, _: &File, ImportSpec { module, form, item }: &ImportSpec) -> Option<String> {
        Some(format!("import {}{module}.{item};", if *form == ImportKind::Static { "static " } else { "" }))
    }

    fn sort_key(&self, wanted: &ImportSpec) -> (bool, String) {
        (false, format!("{}.{}", wanted.module, wanted.item))
    }

    /// The module is the class's package, or for a member the class itself.
    fn moved(&self, user: &File, at: &Range<usize>, module: String, from: &str, to: &str) -> Option<String> {
        if user.text[at.clone()].ends_with(from) {
            return Some(format!("{module}.{to}"));
        }
        let rest = &user.text[at.end..];
        (rest.starts_with(&format!(".{from};")) || rest.starts_with(".*")).then_some(module)
    }
}
