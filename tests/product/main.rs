//! Tests of the real binary, with real git, real test runners and a real model.
#![cfg(unix)]

mod architecture;
mod assessment;
mod bad_input;
mod check;
mod conversation;
mod edits;
mod everyday;
mod guided;
mod headless;
mod help;
mod http;
mod hub;
mod interface;
mod isolation;
mod languages;
mod neighbours;
mod patches;
mod programs;
mod project;
mod recording;
mod releases;
mod safety;
mod secrets;
mod servers;
mod setups;
mod slow_suite;
mod statements;
mod story;
mod terminal;
mod values;
