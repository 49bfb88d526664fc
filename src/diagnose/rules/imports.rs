//! How a language imports and exports.

use std::ops::Range;

use crate::code::{Definition, File};
use crate::diagnose::imports::item::{Import, ImportKind, ImportSpec};
use crate::diagnose::imports::paths::module_stem;
use crate::diagnose::sources::{Sources, Splice, name_of};

pub trait Imports: Sync {
    /// Patterns for a statement, with the groups `module`, `whole`, `list`, `one` and `static`.
    fn patterns(&self) -> &'static [&'static str] {
        &[]
    }

    /// Each line is a module, and then the names that are imported from it. A module after `*` is
    /// imported whole. Those after the line `others` are not part of the language.
    fn library(&self) -> &'static str {
        ""
    }

    /// An import copies in a whole file, and binds no name.
    fn is_textual(&self) -> bool {
        false
    }

    /// A module is a folder. Its files see each other's names, and others import all of it and qualify them.
    fn has_folders_as_modules(&self) -> bool {
        false
    }

    /// A folder's files see each other's types, and a type's members can be imported.
    fn has_folders_as_packages(&self) -> bool {
        false
    }

    /// A module is declared and used as a name in the code, so to move its file is to rename it.
    fn has_modules_as_names(&self) -> bool {
        false
    }

    /// To import a name that is not there is no error.
    fn fails_silently(&self) -> bool {
        false
    }

    /// See `modules::resolves_to`.
    fn resolves_to(&self, _user: &str, _module: &str, _path: &str) -> bool {
        false
    }

    /// See `modules::name`.
    fn module_name(&self, _: &Sources, _user: &str, _target: &File, _like: Option<&str>) -> Option<String> {
        None
    }

    /// See `modules::qualifier`.
    fn qualifier<'a>(&self, file: &'a File) -> &'a str {
        name_of(module_stem(&file.path))
    }

    /// The import of a name from a module that is not the project's. `is_whole` says that it is the module's own name.
    fn of_library(&self, _: &File, module: &str, is_whole: bool, name: &str) -> ImportSpec {
        if is_whole {
            ImportSpec::new(module, ImportKind::Whole, "")
        } else {
            ImportSpec::new(module, ImportKind::Named, name)
        }
    }

    /// The import of one of the project's definitions, whose `home` is called `module`.
    fn of_definition(&self, module: &str, _home: &File, definition: &Definition) -> Option<ImportSpec> {
        Some(ImportSpec::new(module, ImportKind::Named, &definition.name))
    }

    /// The import of one of the project's modules under its own `name`.
    fn of_module(&self, _module: &str, _name: &str, _home: &File) -> Option<ImportSpec> {
        None
    }

    /// Whether a name that is found nowhere else may be that of an installed package.
    fn may_be_a_package(&self, _: &Sources, _: &File, _name: &str) -> bool {
        false
    }

    /// Whether it makes no difference which of these imports is taken.
    fn are_alike(&self, _: &[&ImportSpec]) -> bool {
        false
    }

    fn render(&self, _: &File, _: &ImportSpec) -> Option<String> {
        None
    }

    /// The lines for the first import of a file, which go above the line `below`.
    fn render_first(&self, statement: &str, _below: &str) -> String {
        format!("{statement}\n")
    }

    /// Whether an import for a name on this line may go beside this one.
    fn may_go_beside(&self, file: &File, import: &Import, _line: u32) -> bool {
        import.indent(file) == 0
    }

    /// The order within a group of imports.
    fn sort_key(&self, wanted: &ImportSpec) -> (bool, String) {
        (false, format!("{}.", wanted.module))
    }

    /// What stands between groups of imports.
    fn gap(&self) -> &'static str {
        "\n"
    }

    /// Where a file's only import must become a block to take a second: the block of both lines.
    fn render_block(&self, _: &File, _only: &Import, _lines: [&str; 2], _is_one_group: bool) -> Option<String> {
        None
    }

    /// Where one name stands without brackets: what takes its place when there are two.
    fn render_list(&self, _items: [&str; 2]) -> Option<String> {
        None
    }

    /// The reverse, for a list of which only `kept` is left.
    fn collapse_list(&self, _: &File, _: &Import, _kept: &str) -> Option<Splice> {
        None
    }

    /// Where a file names modules, if that is not only in its imports.
    fn mentions_of_modules(&self, _: &File) -> Option<Vec<Range<usize>>> {
        None
    }

    /// What takes the place of the module at `at`, once the file that was qualified as `from` is `to` in `module`.
    fn moved(&self, _: &File, _at: &Range<usize>, module: String, _from: &str, _to: &str) -> Option<String> {
        Some(module)
    }

    /// Makes a definition visible to other files. Nothing, if it is already.
    fn export(&self, _: &File, _: &Definition) -> Vec<Splice> {
        Vec::new()
    }

    /// Whether a name that was public in `old` must be given out by it, now that it lives in this module.
    fn is_hidden(&self, _old: &File, _name: &str, _front: &File, _module: &str) -> bool {
        false
    }

    /// Whether this file of the project is the one that `module` asks for a name of `home`. None to go by `resolves_to`.
    fn is_asked(&self, _module: &str, _home: &File, _path: &str) -> Option<bool> {
        None
    }

    /// How a file that stands for a folder spells the modules in it, if it has none to go by.
    fn like_a_neighbour(&self) -> Option<&'static str> {
        None
    }

    /// Has a file give out a name that it takes from another.
    fn pass_on(&self, _front: &File, _: &ImportSpec) -> Vec<Splice> {
        Vec::new()
    }
}
