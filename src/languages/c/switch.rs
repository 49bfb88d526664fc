//! How one build chooses among many candidates.

use crate::code::Switch;

pub const SWITCH: Switch = Switch {
    function: "void f() {",
    constants: &["constexpr", "consteval"],
    // No header is included, since the file may have to define something before its first.
    prelude: r#"#ifndef APRT_SWITCH
#define APRT_SWITCH
#define APRT_SWITCH_TEXT(words) #words
#define APRT_SWITCH_SYMBOL(prefix, name) APRT_SWITCH_TEXT(prefix) name
extern char *aprt_getenv(const char *) __asm__(APRT_SWITCH_SYMBOL(__USER_LABEL_PREFIX__, "getenv"));
static int aprt_switch;
__attribute__((constructor(101))) static void aprt_read_switch(void) {
    const char *digit = aprt_getenv("APRT_SWITCH");
    while (digit && *digit) aprt_switch = 10 * aprt_switch + *digit++ - '0';
}
#endif"#,
    enter: "if (aprt_switch == $) { __builtin_trap(); } {",
    leave: ["}", "}"],
    head: r##"if ("#"[aprt_switch] == '0') {"##,
    arm: "} else if (aprt_switch == $) {",
    tail: "}",
    blocks_have_types: false,
    companion: |_, _| None,
};
