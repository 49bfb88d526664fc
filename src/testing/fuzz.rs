//! See `crate::fuzz`.

use std::sync::LazyLock;

use super::driver::events;
use super::formats::{gist, gtest, junit, profile, suggestions};
use super::runners::{cargo, ctest, go};
use super::scratch::Scratch;
use crate::config::Options;
use crate::session::Failure;

/// The failures that any of them finds.
pub fn read_as_every_tool(output: &str) -> Vec<Failure> {
    static SCRATCH: LazyLock<Scratch> = LazyLock::new(|| {
        let project = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/recorded/rust");
        Scratch::claim(project.as_ref(), "".as_ref(), &Options::default(), Default::default()).expect("a copy")
    });
    let own = |path: &str| Some(path.to_owned());
    let _ = (junit::parse(output), gist::gist(output), profile::go(output, own), profile::lcov(output, own));
    let _ = (suggestions::of_rustc(output, &own), suggestions::of_c(output, &own));
    let _ = (cargo::libtest::parse(output), cargo::nextest::parse(output), ctest::gcov::parse(output, own));
    let _ = (go::parse(output), go::message(output), ctest::first_error(output), cargo::common::first_error(output));
    let driven = events::read(output.as_bytes(), false, String::new(), &SCRATCH).results;
    let results = driven.into_iter().chain(gtest::results(&SCRATCH, "", output, None));
    let panic = SCRATCH.failure("test", &cargo::common::panic_message(output), output);
    results.filter_map(|result| result.to_failure()).chain([panic]).collect()
}
