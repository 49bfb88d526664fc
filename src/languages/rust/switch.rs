//! How one build chooses among many candidates.

use crate::code::Switch;

pub const SWITCH: Switch = Switch {
    function: "fn f() {",
    constants: &["const fn", "const unsafe fn"],
    prelude: "",
    enter: r#"#![allow(warnings, unused)] extern crate std as aprt_std;
        fn aprt_switch() -> usize {
            static SWITCH: aprt_std::sync::OnceLock<usize> = aprt_std::sync::OnceLock::new();
            *SWITCH.get_or_init(|| aprt_std::env::var("APRT_SWITCH").map_or(0, |text| text.parse().unwrap_or(0)))
        }
        if aprt_switch() == $ { aprt_std::process::abort() }"#,
    leave: ["", ""],
    // The first arm decides the type, so that an error is reported in the variant.
    head: "match aprt_switch() { aprt_number if !matches!(aprt_number, $) => {",
    arm: "} $ => {",
    tail: "} _ => loop {} }",
    blocks_have_types: true,
    companion: |_, _| None,
};
