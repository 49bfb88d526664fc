//! Options, from flags, the project's `aprt.toml` and the user's `config.toml`, in that order.

use clap::builder::{PossibleValue, StringValueParser, TypedValueParser};
use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use anyhow::Result;
use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};

use crate::error::{OrRefuse, refuse};
use crate::{embedded, paths};

/// In the project's root.
pub const PROJECT_FILE: &str = "aprt.toml";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Method {
    /// With a large model, `loop` first; then a mix of the other methods
    #[default]
    Auto,
    /// Show the model the failure and the suspects, test its edit, and tell it what that did
    Loop,
    /// Branch from the existing code at tokens that the model finds unlikely
    Branch,
    /// Rewrite the function, then branch from the rewrite at its most uncertain tokens
    Tokenrepair,
    /// Ask questions about the function, then rewrite it with the relevant ones
    Dqure,
    /// Independent rewrites
    Sample,
    /// Rewrites that see the last attempt's test output
    Chat,
}

/// A part of a method that can be turned off, to measure what it adds.
#[derive(Clone, Copy, Debug, PartialEq, ValueEnum)]
pub enum Part {
    /// Diagnosing the kind of failure, and the patches that need no model
    Diagnosis,
    /// Recording the failing test, and all that follows from its values
    Recording,
    /// Minimizing and reviewing the patches that pass; without it, none is rated strong
    Assessment,
    /// Having a large model write tests of its own patch
    Review,
    /// auto: all of AgentFL, so suspects are ranked by evidence alone
    Agentfl,
    /// AgentFL: describing the tests' behaviour
    Behaviour,
    /// AgentFL: listing possible causes
    Causes,
    /// AgentFL: writing docs
    Docs,
    /// TokenRepair: the vote on first tokens
    Voting,
    /// TokenRepair: choosing positions by uncertainty, rather than at random
    Uncertainty,
    /// TokenRepair: dropping retries whose first changed token is no more certain than before
    Quality,
    /// D-QURE: the pseudocode
    Pseudocode,
    /// D-QURE: leaving out questions that are not relevant
    Relevance,
    /// D-QURE: refining the question templates
    Refinement,
    /// D-QURE: refining the closest pair of templates, rather than the best and the worst
    Closeness,
    /// auto: small edits made without the model, such as changing an operator
    #[value(name = "slips")]
    Mutations,
    /// auto: edits that use names from the file and the error, and dropping branches that invent a member
    Nearby,
    /// auto: replaying recorded calls, to test only the small edits that change a result
    Sifting,
    /// auto: forcing conditions, and adding those that fit the values of the tests
    Conditions,
    /// auto: testing the small edits that the recorded values suggest before the model ranks them
    Scouting,
    /// Building many candidates of Rust, Go, C or C++ into one program
    Schemata,
    /// TokenRepair and D-QURE: rewriting the lines that the run points to, rather than the function
    Hunks,
    /// auto: branching again after showing the model the whole function
    Rereading,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DeviceName {
    #[default]
    Auto,
    Cpu,
    Cuda,
    Metal,
}

#[derive(Clone, Debug, Default, PartialEq, Args, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields, rename_all = "kebab-case")]
pub struct Options {
    /// The model to use
    ///
    /// A name from `aprt models list`, a Hugging Face id, a GGUF file or a model folder. With --server, the name
    /// that the server has for it.
    #[arg(long, global = true)]
    pub model: Option<String>,
    /// Send your code to a model on this server
    ///
    /// Any OpenAI-compatible endpoint works. A key is read from APRT_API_KEY.
    #[arg(long, global = true, value_name = "URL")]
    pub server: Option<String>,
    /// Stop once a server has read and written this many tokens in the repair loop [default: 200000]
    #[arg(long, global = true, value_name = "N", hide_short_help = true, help_heading = "Model")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token_limit: Option<usize>,
    /// Where the model runs [default: auto]
    #[arg(long, global = true, hide_short_help = true, help_heading = "Model")]
    pub device: Option<DeviceName>,
    /// Threads for the model [default: physical cores]
    #[arg(long, global = true, value_name = "N", hide_short_help = true, help_heading = "Model")]
    pub threads: Option<usize>,

    /// Use only the tests with PATTERN in their name
    ///
    /// May be repeated.
    #[arg(long, global = true, value_name = "PATTERN")]
    pub test: Vec<String>,
    /// Look for the bug only in FILE:LINE, FILE::function or FILE
    ///
    /// May be repeated.
    #[arg(long, global = true, value_name = "PLACE")]
    pub at: Vec<String>,
    /// Tell the model something that you know
    ///
    /// May be repeated.
    #[arg(long, global = true, value_name = "TEXT")]
    pub hint: Vec<String>,
    /// How to look for a patch [default: auto]
    #[arg(long, global = true, hide_short_help = true, help_heading = "Research")]
    pub method: Option<Method>,
    /// Turn off one part of the search; may be repeated
    #[arg(
        long,
        global = true,
        value_name = "PART",
        value_parser = AnyPart,
        value_delimiter = ',',
        hide_short_help = true,
        help_heading = "Research"
    )]
    pub without: Vec<String>,
    /// Stop after N candidates [default: none; 50 for a method from a paper, unless --time-limit is given]
    #[arg(long, global = true, value_name = "N", hide_short_help = true, help_heading = "Research")]
    pub budget: Option<usize>,
    /// Stop searching after this long [default: 300]
    ///
    /// It is counted once the model is loaded and the tests have run.
    #[arg(long, global = true, value_name = "SECONDS")]
    pub time_limit: Option<f64>,
    /// The random seed. With --jobs 1 and a --budget, the same seed repeats a search [default: 0]
    #[arg(long, global = true, value_name = "N", hide_short_help = true, help_heading = "Research")]
    pub seed: Option<u64>,

    /// Candidates tested at once, each in its own copy [default: a quarter of the cores, 1 to 4]
    #[arg(long, global = true, value_name = "N", hide_short_help = true, help_heading = "Tests")]
    pub jobs: Option<usize>,
    /// A test that runs longer counts as hanging [default: 10 or 20 by the runner, 60 for a whole command]
    #[arg(long, global = true, value_name = "SECONDS", hide_short_help = true, help_heading = "Tests")]
    pub test_timeout: Option<f64>,

    /// The JUnit XML file, or folder of them, that the test command writes
    #[arg(long, global = true, value_name = "PATH", hide_short_help = true, help_heading = "Tests")]
    pub junit: Option<PathBuf>,
    /// The LCOV file that the test command writes
    #[arg(long, global = true, value_name = "PATH", hide_short_help = true, help_heading = "Tests")]
    pub lcov: Option<PathBuf>,

    /// Let your own tests write outside the scratch copy, temporary folders and build caches
    #[arg(long, global = true, hide_short_help = true, help_heading = "Tests")]
    pub no_confine: bool,
    /// Run aprt's patches against tests that use things outside the scratch copy, such as a database
    #[arg(long, global = true, hide_short_help = true, help_heading = "Tests")]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub allow_outside: bool,

    /// dark, light, high-contrast, colour-blind, mono, or a theme of your own [default: dark]
    #[arg(long, global = true, value_name = "NAME", hide_short_help = true, help_heading = "Output")]
    pub theme: Option<String>,

    #[arg(skip)]
    pub command: Vec<String>,
    /// Files and folders that the scratch copy links to rather than copies.
    #[arg(skip)]
    pub link: Vec<PathBuf>,
    /// Action by key.
    #[arg(skip)]
    pub keys: BTreeMap<String, String>,
    /// Projects whose `aprt.toml` may name a server or any model, and bind keys.
    #[arg(skip)]
    pub trusted: Vec<PathBuf>,
    /// Only the interface sets this.
    #[arg(skip)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expectation: Option<Expectation>,
}

/// What the user says that a value of a run should be. The test fails for as long as it is not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Expectation {
    pub test: String,
    pub file: String,
    pub function: String,
    /// The function's text at the time.
    pub source: String,
    /// Which call of it, which line of that text, and which time that the line runs, each from 0. Without a line, the call's result.
    pub call: usize,
    pub line: Option<usize>,
    pub turn: usize,
    /// A variable, or empty for a result; and then the keys and fields that lead into it.
    pub name: String,
    pub parts: Vec<String>,
    pub value: String,
}

/// Takes any name, and offers those of the parts. One that aprt does not have is left out already.
#[derive(Clone)]
struct AnyPart;

impl TypedValueParser for AnyPart {
    type Value = String;

    fn parse_ref(
        &self,
        command: &clap::Command,
        arg: Option<&clap::Arg>,
        value: &OsStr,
    ) -> Result<String, clap::Error> {
        StringValueParser::new().parse_ref(command, arg, value)
    }

    fn possible_values(&self) -> Option<Box<dyn Iterator<Item = PossibleValue> + '_>> {
        Some(Box::new(Part::value_variants().iter().filter_map(Part::to_possible_value)))
    }
}

impl Options {
    pub fn parts_left_out(&self) -> Vec<Part> {
        self.without.iter().filter_map(|name| Part::from_str(name, false).ok()).collect()
    }

    pub fn leaves_out(&self, part: Part) -> bool {
        // A value is looked up in one candidate's build at a time.
        self.parts_left_out().contains(&part) || part == Part::Schemata && self.expectation.is_some()
    }

    /// A warning for each name in `without` that is no part.
    pub fn unknown_parts(&self) -> impl Iterator<Item = String> {
        let unknown = self.without.iter().filter(|name| Part::from_str(name, false).is_err());
        unknown.map(|name| format!("--without {name} is ignored: `aprt --help` lists the valid names"))
    }

    /// Fills what the flags leave open. `settings` is the text of the project's file, and `in_catalogue` says which
    /// model names a project may choose.
    pub fn complete(self, root: &Path, settings: &str, in_catalogue: impl Fn(&str) -> bool) -> Result<Self> {
        let user_file = paths::config().join("config.toml");
        let user = Options { expectation: None, ..Self::read(&user_file)? };
        let mut project = Self::parse(settings, &root.join(PROJECT_FILE))?;
        if !user.trusted.iter().any(|trusted| dunce::canonicalize(trusted).is_ok_and(|trusted| trusted == root)) {
            // A key that accepts a patch is the user's to choose.
            project.keys.clear();
            let open = self.server.is_none() && self.model.is_none();
            let server = project.server.as_ref().filter(|_| open);
            let model = project.model.as_ref().filter(|model| open && !in_catalogue(model));
            let asks = server
                .map(|url| format!("sends your code to {url}"))
                .or(model.map(|model| format!("chooses the model {model}")));
            if let Some(asks) = asks {
                let hint = format!(
                    "choose yourself with --server or --model, or add `trusted = [{root:?}]` to {}",
                    user_file.display()
                );
                return Err(refuse(format!("this project's aprt.toml {asks}, which needs your consent"), hint));
            }
        }
        self.or(Options { no_confine: false, allow_outside: false, token_limit: None, expectation: None, ..project })
            .or(user)
            .checked()
    }

    /// For a resumed session: the flags, then what it was started with. Keys, colours and consent are as the
    /// user has them now.
    pub fn resumed(self, saved: Self) -> Result<Self> {
        let Options { keys, theme, allow_outside, .. } = Self::read(&paths::config().join("config.toml"))?;
        self.or(Options { keys, theme, allow_outside, ..Options::default() })
            .or(Options { allow_outside: false, ..saved })
            .checked()
    }

    fn read(path: &Path) -> Result<Self> {
        Self::parse(&embedded::read_optional(path)?.unwrap_or_default(), path)
    }

    fn parse(text: &str, path: &Path) -> Result<Self> {
        toml::from_str(text).or_refuse(path.display(), "correct that line; docs/reference.md lists the keys")
    }

    /// Each option from `self`, or else from `other`.
    pub fn or(self, other: Self) -> Self {
        let either = |ours: Vec<String>, theirs| if ours.is_empty() { theirs } else { ours };
        // A model and a server are one choice: naming a model must never send code elsewhere.
        let (model, server) = if self.model.is_some() || self.server.is_some() {
            (self.model, self.server)
        } else {
            (other.model, other.server)
        };
        Options {
            model,
            server,
            token_limit: self.token_limit.or(other.token_limit),
            device: self.device.or(other.device),
            threads: self.threads.or(other.threads),
            test: either(self.test, other.test),
            at: either(self.at, other.at),
            hint: either(self.hint, other.hint),
            method: self.method.or(other.method),
            without: if self.without.is_empty() { other.without } else { self.without },
            budget: self.budget.or(other.budget),
            time_limit: self.time_limit.or(other.time_limit),
            seed: self.seed.or(other.seed),
            jobs: self.jobs.or(other.jobs),
            test_timeout: self.test_timeout.or(other.test_timeout),
            junit: self.junit.or(other.junit),
            lcov: self.lcov.or(other.lcov),
            no_confine: self.no_confine || other.no_confine,
            allow_outside: self.allow_outside || other.allow_outside,
            theme: self.theme.or(other.theme),
            command: either(self.command, other.command),
            link: [self.link, other.link].concat(),
            keys: other.keys.into_iter().chain(self.keys).collect(),
            trusted: Vec::new(),
            expectation: self.expectation.or(other.expectation),
        }
    }

    pub fn checked(self) -> Result<Self> {
        let count = |count: Option<usize>| count.map(|count| count as f64);
        let numbers = [
            ("threads", count(self.threads), 1024.0),
            ("token-limit", count(self.token_limit), 1e9),
            ("jobs", count(self.jobs), 256.0),
            ("budget", count(self.budget), 1e9),
            ("time-limit", self.time_limit, 1e7),
            ("test-timeout", self.test_timeout, 1e6),
        ];
        for (name, value, most) in numbers {
            if let Some(value) = value.filter(|&value| !(value > 0.0 && value <= most)) {
                return Err(refuse(
                    format!("{name} cannot be {value}"),
                    format!("give a number above 0 and up to {most}"),
                ));
            }
        }
        if self.server.as_ref().is_some_and(|url| url.contains(['@', '?'])) {
            return Err(refuse(
                "the server's URL holds credentials or a query, which would be logged",
                "put the key in APRT_API_KEY",
            ));
        }
        Ok(self)
    }

    /// The methods from papers have the papers' budget, unless a time limit is given alone.
    pub fn budget(&self) -> Option<usize> {
        let from_paper = !matches!(self.method.unwrap_or_default(), Method::Auto | Method::Loop | Method::Branch);
        self.budget.or((from_paper && self.time_limit.is_none()).then_some(50))
    }

    pub fn token_limit(&self) -> usize {
        self.token_limit.unwrap_or(200_000)
    }

    pub fn time_limit(&self) -> f64 {
        self.time_limit.unwrap_or(300.0)
    }

    pub fn jobs(&self) -> usize {
        self.jobs
            .unwrap_or_else(|| std::thread::available_parallelism().map_or(1, |cores| (cores.get() / 4).clamp(1, 4)))
    }
}
