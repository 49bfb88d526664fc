//! aprt: a terminal debugger that repairs code. `docs/architecture.md` has the map.

mod assess;
mod cli;
mod code;
mod config;
mod context;
mod diagnose;
mod embedded;
mod engine;
mod error;
#[cfg(any(test, fuzzing))]
mod fuzz;
mod ids;
mod languages;
mod locate;
mod mcp;
mod model;
mod paths;
mod prompts;
mod question;
mod record;
mod repair;
mod repo;
mod reproduce;
mod runtime;
mod secrets;
mod seed;
mod session;
mod testing;
mod trace;
mod tui;
mod view;
mod weights;
mod wire;
mod world;

fn main() -> std::process::ExitCode {
    #[cfg(fuzzing)]
    return fuzz::main();
    cli::main()
}

/// Property tests give the same cases on every run.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    Config { rng_seed: RngSeed::Fixed(0), failure_persistence: None, ..Config::default() }
}
