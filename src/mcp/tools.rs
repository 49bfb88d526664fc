//! The tools and their arguments. The comments on those are what an agent reads.

use anyhow::Result;
use rmcp::model::{JsonObject, Tool, ToolAnnotations};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::error::OrRefuse;

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Look {
    /// Only the failing tests whose name contains this. If there are none, `explain` records a passing one.
    pub test: String,
    /// Run the whole suite again, though no file has changed.
    pub fresh: bool,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Fix {
    /// Only the failing tests whose name contains this.
    pub test: String,
    /// Patch only here: FILE:LINE, FILE::function or FILE.
    pub at: String,
    /// What you know of the bug, for the model.
    pub hint: String,
    /// Seconds of search; 0 is the project's setting, or else 45.
    pub time_limit: f64,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Check {
    /// A unified diff, with paths from the project's root. Without it, the uncommitted change is checked.
    pub patch: String,
    /// Of the tests that fail without the patch, only those whose name contains this have to pass.
    pub test: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Call {
    /// A call's number, from an earlier reply.
    pub call: Option<usize>,
    /// Or a function's name, for its call that is nearest to the failure. With neither, the call in which it went wrong.
    pub function: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Origin {
    /// A variable or field, such as `total` or `self.size`. Without it, the wrong value that the test saw.
    pub name: String,
    /// Use its value from the last time that this line ran. Without it, its last value in the call.
    pub line: Option<u32>,
    /// A call's number, from an earlier reply.
    pub call: Option<usize>,
    /// Or a function's name. With neither, the call nearest to the failure that has the name.
    pub function: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Search {
    /// A value or a part of one, such as `-1` or `alice`; or the name of a variable, a field or a function.
    pub text: String,
}

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Evaluate {
    /// In the program's own language.
    pub expression: String,
    /// Just before this line last ran in the call. Without it, before the call's last step.
    pub line: Option<u32>,
    /// A call's number, from an earlier reply.
    pub call: Option<usize>,
    /// Or a function's name. With neither, the call nearest to the failure that has the line.
    pub function: String,
}

pub enum Request {
    Explain(Look),
    Locate(Look),
    Fix(Fix),
    Check(Check),
    Call(Call),
    Origin(Origin),
    Search(Search),
    Evaluate(Evaluate),
    /// Of the tool's last reply.
    Page(usize),
}

pub fn all() -> Vec<Tool> {
    vec![
        tool::<Look>(
            "explain",
            "Runs the tests, and explains the first failure: the kind of failure, the wrong value traced \
             back to the line that produced it, and the values in that call. Needs no model.",
        ),
        tool::<Look>("locate", "Ranks the functions that may be at fault for the failing tests, with the reasons."),
        tool::<Fix>(
            "fix",
            "Searches with a small local model for a patch that passes the tests, and returns it as a diff with the \
             evidence for and against it. Nothing is applied. A patch that passes may still be wrong.",
        ),
        tool::<Check>(
            "check",
            "Tests a diff, or the uncommitted change: which tests it fixes and breaks, whether it games them, and \
             which of its lines no test needs. Nothing is applied.",
        ),
        tool::<Call>(
            "call",
            "Shows one call in the run that `explain` recorded: its arguments, each line with its values, and its result.",
        ),
        tool::<Origin>(
            "origin",
            "Traces a value in the run that `explain` recorded back to the line that produced it.",
        ),
        tool::<Search>(
            "search",
            "Searches the recorded run for a value or a name. The steps that produce it are listed first.",
        ),
        tool::<Evaluate>(
            "evaluate",
            "Evaluates an expression at a step of the recorded run, by rerunning to that step in a sandbox. Python, JavaScript and TypeScript only.",
        ),
    ]
}

fn tool<T: JsonSchema + 'static>(name: &'static str, description: &'static str) -> Tool {
    let mut tool = Tool::new(name, description, JsonObject::new()).with_input_schema::<T>();
    let page = "A later page of this tool's last reply, which says how many it has. Nothing is run again.";
    if let Some(properties) = std::sync::Arc::make_mut(&mut tool.input_schema).get_mut("properties") {
        properties["page"] = json!({"type": "integer", "minimum": 1, "default": 1, "description": page});
    }
    tool.with_annotations(ToolAnnotations::new().read_only(true).open_world(false))
}

/// None if there is no such tool.
pub fn parse(name: &str, mut arguments: JsonObject) -> Option<Result<Request>> {
    arguments.retain(|_, value| !value.is_null());
    let page = serde_json::from_value::<usize>(arguments.remove("page").unwrap_or(1.into()));
    let arguments = serde_json::Value::Object(arguments);
    let request = match name {
        "explain" => serde_json::from_value(arguments).map(Request::Explain),
        "locate" => serde_json::from_value(arguments).map(Request::Locate),
        "fix" => serde_json::from_value(arguments).map(Request::Fix),
        "check" => serde_json::from_value(arguments).map(Request::Check),
        "call" => serde_json::from_value(arguments).map(Request::Call),
        "origin" => serde_json::from_value(arguments).map(Request::Origin),
        "search" => serde_json::from_value(arguments).map(Request::Search),
        "evaluate" => serde_json::from_value(arguments).map(Request::Evaluate),
        _ => return None,
    };
    let request = page.and_then(|page| if page == 1 { request } else { Ok(Request::Page(page)) });
    Some(request.or_refuse(format!("`{name}` cannot take these arguments"), "see the tool's input schema"))
}
