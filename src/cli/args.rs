//! The command line.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use crate::config::Options;

const EXAMPLES: &str = "\
Examples:
  aprt                                 find the failing tests and fix them, interactively
  aprt -- pytest tests/test_pages.py   the same, with your own test command
  aprt explain --no-model              print what the failing test did, with its values
  aprt --no-model -- python app.py     step through any program's run
  aprt fix --apply-if-strong           print a patch, and apply it if the evidence for it is strong
  aprt fix --at blog/pages.py:8        when you know where the bug is
  aprt check                           check that the uncommitted change passes without cheating
  aprt demo                            try it on a small buggy project

Exit codes: 0 done, 1 no patch passes, 2 cannot run, 3 no test fails,
4 a checked patch passes but is suspicious or wrong, 130 interrupted.";

/// A debugger that repairs code. Run it when a test fails.
///
/// It records the failing test in a scratch copy of your project, shows its values, ranks the suspect
/// functions, and tests the patches that a model proposes. The model runs on your machine, or on a server that
/// you name. Your files change only when you accept a patch, and `aprt undo` reverts it.
#[derive(Parser)]
#[command(version, after_long_help = EXAMPLES, max_term_width = 100)]
pub struct Args {
    #[command(subcommand)]
    pub action: Option<Action>,
    /// Show the run and the suspects without a model
    #[arg(long)]
    pub no_model: bool,
    /// Download the model without asking
    #[arg(long, short, global = true, hide_short_help = true, help_heading = "Model")]
    pub yes: bool,
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Print every event as a line of JSON; with --json, the result is the last line
    #[arg(long, global = true, hide_short_help = true, help_heading = "Output")]
    pub events: bool,
    /// Start from the failing tests or the stack trace in a log, such as one from CI; - is standard input
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true, help_heading = "Tests")]
    pub log: Option<PathBuf>,
    /// Start again whenever a source file changes
    #[arg(long, global = true)]
    pub watch: bool,
    /// Test your own patch first. It is a diff in git's format, with paths from the project's root
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true, help_heading = "Search")]
    pub patch: Option<PathBuf>,
    /// At the end, write the session and its recording to one file, for `aprt open`
    #[arg(long, global = true, value_name = "FILE", hide_short_help = true, help_heading = "Output")]
    pub export: Option<PathBuf>,
    #[command(flatten)]
    pub options: Options,
    #[command(flatten)]
    pub tests: Tests,
}

#[derive(clap::Args)]
pub struct Tests {
    /// How to run the tests or a program [default: detected]
    #[arg(last = true, value_name = "TEST COMMAND")]
    pub command: Vec<String>,
}

#[derive(clap::Args, Default)]
pub struct Saves {
    /// Write a Markdown report, as for a pull request
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// Write the patch to a file, for `git apply`
    ///
    /// The file is empty if there is no patch.
    #[arg(long, value_name = "FILE")]
    pub save_patch: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Look {
    /// Use only values, coverage and recent changes
    #[arg(long)]
    pub no_model: bool,
    /// Print `file:line:column: message` for an editor
    #[arg(long, conflicts_with_all = ["json", "events"])]
    pub quickfix: bool,
    #[command(flatten)]
    pub tests: Tests,
}

#[derive(Subcommand)]
pub enum Action {
    /// Find a patch and print it, without the interactive screen
    Fix {
        /// Also write the patch to your files
        #[arg(long)]
        apply: bool,
        /// Write it only if the evidence for it is strong
        #[arg(long, conflicts_with = "apply")]
        apply_if_strong: bool,
        /// If a test is out of date, make the patch update the test
        #[arg(long)]
        update_tests: bool,
        /// Fix only simple errors, such as a missing import
        #[arg(long)]
        no_model: bool,
        #[command(flatten)]
        saves: Saves,
        #[command(flatten)]
        tests: Tests,
    },
    /// Print what the failing test did, with its values
    ///
    /// The command may be any program. One that succeeds is shown too, as is a passing test that --test names; the exit code
    /// is then 3. A large model also gives the cause in two sentences.
    Explain {
        /// Ask a large model about the run
        #[arg(long, value_name = "QUESTION", conflicts_with_all = ["no_model", "quickfix"])]
        ask: Option<String>,
        #[command(flatten)]
        look: Look,
    },
    /// Rank the functions that may be at fault
    Locate(Look),
    /// Test and review a diff, or the uncommitted change
    ///
    /// It says which tests the patch fixes and breaks, and whether it cheats on them. Your files do not change, and
    /// no model is needed. It exits with 0 if the patch passes the tests, with 1 if not, and with 4 if it passes but is
    /// suspicious or wrong. With --server or --model, a large model also writes tests to find bugs in it.
    Check {
        /// A diff file, - for stdin, or commits as in main..HEAD
        ///
        /// The diff may be applied already.
        diff: Option<PathBuf>,
        /// Use no model, which is the default
        #[arg(long, conflicts_with_all = ["model", "server"])]
        no_model: bool,
        #[command(flatten)]
        saves: Saves,
        #[command(flatten)]
        tests: Tests,
    },
    /// Run an MCP server for a coding agent
    Mcp {
        #[command(flatten)]
        tests: Tests,
    },
    /// Revert the last accepted patch
    Undo,
    /// Apply the last reverted patch again
    Redo,
    /// Try aprt on a small buggy project, in a scratch folder
    Demo {
        /// Print the patch, as `aprt fix` does
        #[arg(long)]
        headless: bool,
        /// Of the project [default: python if pytest is installed, else rust]
        #[arg(long, value_parser = ["python", "rust"])]
        language: Option<String>,
    },
    /// Reopen the last session that proposed a patch
    Resume,
    /// View a session that --export wrote
    ///
    /// It needs no model, and runs nothing.
    Open {
        /// The exported session
        file: PathBuf,
    },
    /// Check the setup, and say how to get what is missing
    Doctor {
        #[command(flatten)]
        tests: Tests,
    },
    /// List, download, remove and time models
    #[command(subcommand)]
    Models(Models),
    /// Delete scratch copies and caches
    ///
    /// Models, sessions and the undo history stay.
    Clean,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the man page, as in `aprt man | man -l -`
    Man,
}

#[derive(Subcommand)]
pub enum Models {
    /// List the models that aprt knows, and which are downloaded
    List,
    /// Download a model, or the default one
    Pull {
        /// As for --model
        name: Option<String>,
    },
    /// Delete what aprt downloaded or made for a model
    Remove {
        /// As for --model
        name: String,
    },
    /// Measure how fast a model runs here
    Bench {
        /// As for --model
        name: Option<String>,
        /// Time rewriting a function instead, and how soon a branch interrupts a prefill
        #[arg(long)]
        rewrite: bool,
    },
    /// Compare the GPU's results with the CPU's, and time it
    ///
    /// It uses a 7B model with random weights, which takes 5 GB.
    Check {
        /// Fewer layers make a smaller, quicker model
        #[arg(long, default_value_t = 28, value_parser = clap::value_parser!(u16).range(1..=128))]
        layers: u16,
        /// Write the model to this new GGUF file, and leave it there
        #[arg(long, value_name = "FILE")]
        keep: Option<PathBuf>,
    },
}
