//! The command line.

use std::path::PathBuf;

use clap::{Parser, Subcommand};

use crate::config::Options;

const EXAMPLES: &str = "\
Examples:
  aprt                                 find the failing tests and repair them, interactively
  aprt -- pytest tests/test_pages.py   the same, with your own test command
  aprt explain --no-model              the story of the failing run, with its values
  aprt --no-model -- python app.py     step through any program's run
  aprt fix --apply-if-strong           no interface: print a patch, and apply it if it is strong
  aprt fix --at blog/pages.py:8        when you know where the bug is
  aprt check                           does the uncommitted change pass the tests, and honestly?
  aprt demo                            try it on a small buggy project

Exit codes: 0 done, 1 no patch passes, 2 cannot run, 3 no test fails,
4 a checked patch passes but is flagged or refuted, 130 interrupted.";

/// A debugger that repairs code, with a model that runs on your machine.
///
/// Run it after a test goes red. It records the failing run in a scratch copy, shows its values,
/// ranks the suspect functions, and tests patches as the model proposes them. Your files change only
/// when you accept a patch, and `aprt undo` takes that back.
#[derive(Parser)]
#[command(version, after_help = EXAMPLES, max_term_width = 100)]
pub struct Args {
    #[command(subcommand)]
    pub action: Option<Action>,
    /// Download the model without asking
    #[arg(long, short, global = true)]
    pub yes: bool,
    /// Print one JSON object, for errors too
    #[arg(long, global = true)]
    pub json: bool,
    /// Print every event as a line of JSON; with --json, the result is the last line. Not for check
    #[arg(long, global = true)]
    pub events: bool,
    /// Open the interface with no model: the run, its values and the suspects
    #[arg(long)]
    pub no_model: bool,
    /// Start from the failing tests or the stack trace in a log from elsewhere, such as CI; - is standard input
    #[arg(long, global = true, value_name = "FILE")]
    pub log: Option<PathBuf>,
    /// In the interface, start again whenever a source file changes
    #[arg(long, global = true)]
    pub watch: bool,
    /// Test this diff of your own first, as a candidate like any other. It is in git's format, from the project's root
    #[arg(long, global = true, value_name = "FILE", help_heading = "Search")]
    pub patch: Option<PathBuf>,
    /// At the end, write the session and its recording to one file, for `aprt open`
    #[arg(long, global = true, value_name = "FILE")]
    pub export: Option<PathBuf>,
    #[command(flatten)]
    pub options: Options,
    #[command(flatten)]
    pub tests: Tests,
}

#[derive(clap::Args)]
pub struct Tests {
    /// The command that runs the tests, or a program [default: as the project implies]
    #[arg(last = true, value_name = "TEST COMMAND")]
    pub command: Vec<String>,
}

#[derive(clap::Args, Default)]
pub struct Saves {
    /// Write an account in Markdown, for a job's summary or a pull request
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,
    /// Write the patch as `git apply` takes it; the file is empty if there is none
    #[arg(long, value_name = "FILE")]
    pub save_patch: Option<PathBuf>,
}

#[derive(clap::Args)]
pub struct Look {
    /// Use the recording, coverage, the stack and recent changes alone
    #[arg(long)]
    pub no_model: bool,
    /// Print lines of `file:line:column: message`, for an editor to jump to
    #[arg(long, conflicts_with_all = ["json", "events"])]
    pub quickfix: bool,
    #[command(flatten)]
    pub tests: Tests,
}

#[derive(Subcommand)]
pub enum Action {
    /// Search without the interface, and print the patch
    Fix {
        /// Also write the patch to your files
        #[arg(long)]
        apply: bool,
        /// Write it only if the evidence for it is strong
        #[arg(long, conflicts_with = "apply")]
        apply_if_strong: bool,
        /// If a test is out of date, take its update as the patch
        #[arg(long)]
        update_tests: bool,
        /// Mend only what the diagnosis can, such as an import or a rename
        #[arg(long)]
        no_model: bool,
        #[command(flatten)]
        saves: Saves,
        #[command(flatten)]
        tests: Tests,
    },
    /// Tell what the failing test did, with its values, back to where it went wrong
    ///
    /// The command may be any program. One that succeeds is shown too, as is a passing test that --test names; the exit code
    /// is then 3. A large model also gives the cause in two sentences.
    Explain {
        /// Have a large model answer this question about the run
        #[arg(long, value_name = "QUESTION", conflicts_with_all = ["no_model", "quickfix"])]
        ask: Option<String>,
        #[command(flatten)]
        look: Look,
    },
    /// Rank the functions that may be at fault
    Locate(Look),
    /// Test and assess a diff, or else the uncommitted change, with no model
    ///
    /// It says which tests the patch mends and breaks, and whether it gets round them. Your files do not
    /// change. It exits with 0 if the patch passes the tests, with 1 if not, and with 4 if it passes but is flagged or
    /// refuted. With --server or --model, a large model also writes tests to find fault with it.
    Check {
        /// A diff, which may be applied already, or - for standard input; or a range of commits, such as main..HEAD
        diff: Option<PathBuf>,
        #[command(flatten)]
        saves: Saves,
        #[command(flatten)]
        tests: Tests,
    },
    /// Serve explain, locate, fix and check to an agent, over MCP on standard input and output
    Mcp {
        #[command(flatten)]
        tests: Tests,
    },
    /// Take back the last accepted patch
    Undo,
    /// Apply the last patch that was undone again
    Redo,
    /// Try aprt on a small buggy project, in a scratch folder
    Demo {
        /// As `aprt fix`
        #[arg(long)]
        headless: bool,
        /// [default: python if pytest is installed, else rust]
        #[arg(long, value_parser = ["python", "rust"])]
        language: Option<String>,
    },
    /// Reopen this project's last session that proposed a patch
    Resume,
    /// Look through a session that was exported, here or elsewhere. It needs no model, and runs nothing
    Open { file: PathBuf },
    /// Show what aprt finds here, and how to get what is missing
    Doctor {
        #[command(flatten)]
        tests: Tests,
    },
    /// List, download, remove and time models
    #[command(subcommand)]
    Models(Models),
    /// Remove all scratch copies, generated docs and the demo. Models, sessions and undo journals stay
    Clean,
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Print the manual page, as in `aprt man | man -l -`
    Man,
}

#[derive(Subcommand)]
pub enum Models {
    /// The catalogue, and what is on this machine
    List,
    /// Download a model, or the default one
    Pull { name: Option<String> },
    /// Delete what aprt downloaded or made for a model
    Remove { name: String },
    /// Time the model on the work that a search does
    Bench {
        name: Option<String>,
        /// Time rewriting a function instead, and how soon a branch interrupts a prefill
        #[arg(long)]
        rewrite: bool,
    },
    /// Check the GPU against the CPU, then time it, on a random model of a 7B's shape (5 GB)
    Check {
        /// Fewer layers make a smaller, quicker model
        #[arg(long, default_value_t = 28, value_parser = clap::value_parser!(u16).range(1..=128))]
        layers: u16,
        /// Write the model to this new GGUF file, and leave it there
        #[arg(long, value_name = "FILE")]
        keep: Option<PathBuf>,
    },
}
