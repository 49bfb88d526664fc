//! JavaScript and TypeScript. Each file carries the runtime as a string, so it needs no import.

use tree_sitter::Node;

use crate::code::File;
use crate::code::tree::{children, text_of, walk};
use crate::record::probes::dialect::{
    Dialect, Frame, Framing, Insert, Question, Setting, as_arguments, at_the_end, root_of,
};
use crate::record::probes::names::Variable;
use crate::trace::Mark;
use crate::wire;

pub struct JavaScript;

/// The runner moves these calls above the imports, or the library sends their functions elsewhere.
const ELSEWHERE: [&str; 6] = ["jest.mock", "vi.mock", "vi.hoisted", ".evaluate", ".$eval", ".$$eval"];

/// A function's body may declare a function's name again, which the block of a `try` may not.
fn redeclares(frame: &Frame) -> bool {
    let is_function = |statement: &Node| statement.kind().ends_with("function_declaration");
    let functions = children(frame.body).into_iter().filter(is_function);
    let mut names: Vec<&str> =
        functions.filter_map(|function| Some(frame.text(function.child_by_field_name("name")?))).collect();
    let mut found = false;
    names.sort_unstable();
    walk(frame.body, |node, _| {
        let is_var = node.parent().is_some_and(|parent| parent.kind() == "variable_declaration");
        found |= is_var && node.child_by_field_name("name").is_some_and(|name| names.contains(&frame.text(name)));
        !names.is_empty() && !node.kind().contains("function")
    });
    found || names.windows(2).any(|pair| pair[0] == pair[1])
}

/// A function whose text is sent to a worker finds no recorder there, and reports nothing.
fn new_call(frame: &Frame) -> String {
    let recorder = format!("aprtRecord{}", frame.file_number);
    let (any, never) = if frame.file.language.name == "typescript" { (":any", " as never") } else { ("", "") };
    let idle = format!("{{on(){{}},isAsked(){{}},result(value{any}){{return value}},raised(){{}},end(){{}}}}{never}");
    format!("typeof {recorder}==\"function\"?{recorder}().enter({}):{idle}", frame.number())
}

impl Dialect for JavaScript {
    fn is_sent_elsewhere(&self, node: Node, text: &str) -> bool {
        let callee = node.child_by_field_name("function").filter(|callee| callee.kind() == "member_expression");
        callee.is_some_and(|callee| ELSEWHERE.iter().any(|name| text_of(callee, text).ends_with(name)))
    }

    fn functions(&self) -> &'static [&'static str] {
        &[
            "function_declaration",
            "generator_function_declaration",
            "function_expression",
            "generator_function",
            "arrow_function",
            "method_definition",
        ]
    }

    fn frame(&self, frame: &Frame, entry: &str) -> Option<Framing> {
        // A callback of one expression says no more than the line that has it.
        let is_callback = frame.node.parent().is_some_and(|parent| parent.kind() == "arguments");
        let call = frame.number();
        ((frame.body.kind() == "statement_block" || !is_callback) && !redeclares(frame)).then(|| Framing {
            open: format!(";const aprt{call}={};{entry}", new_call(frame)),
            after_super: ";try{".into(),
            close: format!(
                "}}catch(aprtError){{aprt{call}.raised(aprtError);throw aprtError}}finally{{aprt{call}.end()}}"
            ),
            ..Framing::default()
        })
    }

    /// No `try` can go around imports and exports.
    fn top_level(&self, frame: &Frame, entry: &str) -> Option<Framing> {
        let open = format!(";const aprt{}={};{entry}", frame.number(), new_call(frame));
        (!frame.file.language.is_embedded).then(|| Framing { open, ..Framing::default() })
    }

    fn evaluates(&self) -> bool {
        true
    }

    fn evaluation(&self, frame: &Frame, Question { visit, expression, .. }: &Question) -> String {
        let call = format!("aprt{}", frame.number());
        let code = wire::quoted(&format!("({expression}\n)"));
        format!(
            " if({call}.isAsked({visit}))try{{{call}.put(\"v\",0,[eval({code})])}}catch(aprtError){{{call}.put(\"v\",1,[aprtError])}};"
        )
    }

    fn report(&self, frame: &Frame, mark: Mark, place: usize, names: &[String]) -> String {
        let values: String = names.iter().map(|name| format!(",[{}]", as_arguments(name))).collect();
        // A variable may be read before it is initialised.
        let call = frame.number();
        let mark = mark.letter();
        format!(
            " if(aprt{call}.on())try{{aprt{call}.put(\"{mark}\",{place}{values})}}catch(aprtError){{aprt{call}.put(\"{mark}\",{place})}};"
        )
    }

    fn result(&self, frame: &Frame, value: Node) -> Option<(String, String)> {
        let keyword = if value == frame.body { "return" } else { "" };
        Some((format!("{keyword} aprt{}.result((", frame.number()), "))".into()))
    }

    fn showable<'a>(&self, name: &'a str, root: Option<&Variable>) -> Option<&'a str> {
        (!name.contains('[') && (root.is_some() || root_of(name) == "this")).then_some(name)
    }

    fn install(&self, file: &File, number: usize, root: Node, Setting { map, .. }: &Setting) -> Vec<Insert> {
        if !map.has_probes(&file.path) {
            return Vec::new();
        }
        let (result, global) = match file.language.name {
            "typescript" => (
                ":{enter(routine:number):{on():boolean;isAsked(visit:number):boolean;put(...values:unknown[]):boolean;result<T>(value:T):T;raised(error:unknown):void;end():void}}",
                "(globalThis as any)",
            ),
            _ => ("", "globalThis"),
        };
        // Only a direct `eval` can ask for `require` in a file that may be a module, or be type-checked.
        let runtime = wire::quoted(&format!("{}\nreturn recorder(require);", include_str!("runtime/record.js")));
        let load = format!("{global}.Function(\"require\",{runtime})(eval(\"typeof require=='function'&&require\"))");
        let key = format!("{global}[{global}.Symbol.for(\"aprt\")]");
        let keep = format!("{global}.Object.defineProperty({global},{global}.Symbol.for(\"aprt\"),{{value:{load}}})");
        let text = format!("\n;function aprtRecord{number}(){result}{{if(!{key}){keep};return {key}}}\n");
        vec![if file.language.is_embedded { Insert { at: root.end_byte(), text } } else { at_the_end(file, text) }]
    }
}
