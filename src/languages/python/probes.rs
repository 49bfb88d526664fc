//! Python reports on itself through `sys.settrace`, so a file only has to start the runtime.

use crate::record::hooks::Hooks;
use tree_sitter::Node;

use crate::code::File;
use crate::code::tree::{children, walk};
use crate::record::probes::dialect::{Dialect, Frame, Framing, Insert, Setting, Support, at_the_end};
use crate::record::probes::names::Variable;
use crate::trace::{Map, Mark, WriteKind};
use crate::wire;

pub struct Python;

/// The module may have an `exec` or a `compile` of its own.
const START: &str = "\n'APRT_TRACE' in __import__('os').environ and (lambda path, own: own.exec(own.compile(__import__('pathlib').Path(path).read_bytes(), path, 'exec'), {'__name__': 'aprt_record'}))(__import__('os').environ['APRT_TRACE'] + '/aprt_record.py', __import__('builtins'))\n";

const RUNTIME: [(&str, &str); 5] = [
    ("aprt_record.py", include_str!("runtime/aprt_record.py")),
    ("aprt_values.py", include_str!("runtime/aprt_values.py")),
    ("aprt_libraries.py", include_str!("runtime/aprt_libraries.py")),
    ("aprt_objects.py", include_str!("runtime/aprt_objects.py")),
    ("sitecustomize.py", include_str!("runtime/sitecustomize.py")),
];

impl Dialect for Python {
    /// Whatever a function assigns is its own, unless it says otherwise.
    fn find_locals(&self, frame: &Frame, map: &mut Map) {
        let mut foreign = Vec::new();
        walk(frame.body, |node, _| {
            if ["global_statement", "nonlocal_statement"].contains(&node.kind()) {
                foreign.extend(children(node).into_iter().map(|name| frame.text(name)));
            }
            node.kind() != "function_definition"
        });
        let routine = &mut map.routines[frame.routine];
        let writes = routine.sites.iter().flat_map(|&site| &map.sites[site].writes);
        let own = writes.filter(|write| {
            write.kind == WriteKind::Whole && !write.name.contains('.') && !foreign.contains(&&*write.name)
        });
        routine.locals.extend(own.map(|write| write.name.clone()));
    }

    fn hooks(&self) -> Option<&'static dyn Hooks> {
        Some(&super::hooks::Python)
    }

    fn functions(&self) -> &'static [&'static str] {
        &["function_definition"]
    }

    fn top_level(&self, _: &Frame, _: &str) -> Option<Framing> {
        Some(Framing::default())
    }

    fn evaluates(&self) -> bool {
        true
    }

    fn is_traced(&self) -> bool {
        true
    }

    fn frame(&self, _: &Frame, _: &str) -> Option<Framing> {
        Some(Framing::default())
    }

    fn report(&self, _: &Frame, _: Mark, _: usize, _: &[String]) -> String {
        String::new()
    }

    fn result(&self, _: &Frame, _: Node) -> Option<(String, String)> {
        None
    }

    fn showable<'a>(&self, name: &'a str, _: Option<&Variable>) -> Option<&'a str> {
        Some(name).filter(|name| !name.contains('['))
    }

    /// At the end of the test's own file, the imports are over. A doctest has no such file, and a
    /// script has done its work by its end, so then the project's files start it.
    fn install(&self, file: &File, _: usize, _: Node, Setting { map, has_script, .. }: &Setting) -> Vec<Insert> {
        let is_imported_test = |path: &String| map.routines.iter().any(|routine| routine.test && routine.file == *path);
        let starts = is_imported_test(&file.path) || !map.files.keys().any(is_imported_test) || *has_script;
        starts.then(|| at_the_end(file, START.into())).into_iter().collect()
    }

    fn support(&self, Setting { map, .. }: &Setting) -> Support {
        let runtime = RUNTIME.into_iter().map(|(name, text)| (name.into(), text.into()));
        Support { inputs: runtime.chain([("map.json".into(), wire::map_to_json(map))]).collect(), ..Support::default() }
    }
}
