//! How each compiled language reads the switch, and chooses by it.

use crate::code::{Language, WholeFile};

/// The environment's variable that holds the number of the variant to run.
pub const SWITCH: &str = "APRT_SWITCH";

pub struct Switch {
    /// The first line of a function, in which statements can be parsed by themselves.
    pub function: &'static str,
    /// Words in the signature of a function that the compiler may run.
    pub constants: &'static [&'static str],
    /// Before a file.
    pub prelude: &'static str,
    /// After a body's opening brace. With the number `$`, the function ends the program.
    pub enter: &'static str,
    /// Before its closing brace, without and with results.
    pub leave: [&'static str; 2],
    /// Before the old statements. `$` is the variants' numbers as a pattern, and `#` as a row of noughts and ones.
    pub head: &'static str,
    /// Before those of the variant `$`.
    pub arm: &'static str,
    pub tail: &'static str,
}

const RUST: Switch = Switch {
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
};

/// Not a `switch`, which a `break` would leave.
const GO: Switch = Switch {
    function: "func f() {",
    constants: &[],
    prelude: "",
    enter: r#"if aprtSwitch == $ { panic("switched off") }"#,
    // Else a variant with no last `return` would be reported at the brace.
    leave: ["", r#"panic("missing return")"#],
    head: r##"if "#"[aprtSwitch] == '0' {"##,
    arm: "} else if aprtSwitch == $ {",
    tail: "}",
};

const C: Switch = Switch {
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
};

impl Switch {
    pub fn of(language: &Language) -> Option<&'static Switch> {
        match language.name {
            "rust" => Some(&RUST),
            "go" => Some(&GO),
            "c" | "cpp" => Some(&C),
            _ => None,
        }
    }
}

/// The file that gives the package of a Go file its switch.
pub fn for_package(path: &str, text: &str) -> Option<WholeFile> {
    let clause = text.lines().find(|line| line.starts_with("package ")).filter(|_| path.ends_with(".go"))?;
    let folder = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
    let read = format!("for _, digit := range aprtos.Getenv({SWITCH:?}) {{ number = 10*number + int(digit-'0') }}");
    let text = format!("{clause}\nimport aprtos \"os\"\nvar aprtSwitch = func() (number int) {{ {read}; return }}()\n");
    Some(WholeFile { path: format!("{folder}aprt_switch.go"), text, executable: false })
}
