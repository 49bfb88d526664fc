//! Which flags each command's help lists. Every flag is accepted before or after any command.

use clap::{Arg, Command, CommandFactory};

use super::args::Args;

const DEVICE: &str = "device threads";
const MODEL: &str = "model server device threads";
const SEARCH: &str = "hint method without budget time_limit token_limit seed jobs";
const TESTS: &str = "test test_timeout junit lcov no_confine";
const OUTPUT: &str = "json events export";

/// The ids of the shared flags that a command heeds.
fn heeded(command: &str) -> &'static [&'static str] {
    match command {
        "fix" => &[MODEL, SEARCH, TESTS, OUTPUT, "yes at allow_outside log patch"],
        "explain" | "locate" => &[MODEL, TESTS, OUTPUT, "yes at hint without time_limit seed log"],
        "check" => &[MODEL, TESTS, "yes without allow_outside json"],
        "mcp" => &[MODEL, SEARCH, TESTS, "at allow_outside"],
        "demo" => &[MODEL, SEARCH, OUTPUT, "yes theme watch"],
        "resume" => &[MODEL, SEARCH, TESTS, "yes at allow_outside theme watch patch export"],
        "open" => &["json events theme"],
        "doctor" => &[MODEL, "junit lcov no_confine allow_outside json"],
        "models pull" | "models bench" => &[DEVICE, "yes json"],
        "models check" => &[DEVICE, "json"],
        "completions" | "man" => &[],
        _ => &["json"],
    }
}

pub fn command() -> Command {
    let root = Args::command();
    let shared = Vec::from_iter(root.get_arguments().filter(|flag| flag.is_global_set()).cloned());
    root.mut_subcommands(|command| with_flags(command, "", &shared))
}

/// A command's own copy of a flag takes the place of the one that it would inherit.
fn with_flags(command: Command, parent: &str, shared: &[Arg]) -> Command {
    let name = [parent, command.get_name()].join(" ").trim().to_owned();
    let ids = Vec::from_iter(heeded(&name).iter().flat_map(|ids| ids.split(' ')));
    // The command's own flags come first.
    let own = |flag: &Arg| {
        flag.clone().hide(!ids.contains(&flag.get_id().as_str())).display_order(100 + flag.get_display_order())
    };
    command.args(shared.iter().map(own)).mut_subcommands(|command| with_flags(command, &name, shared))
}
