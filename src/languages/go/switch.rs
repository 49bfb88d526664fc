//! How one build chooses among many candidates.

use crate::code::{SWITCH as VARIABLE, Switch};

/// Not a `switch`, which a `break` would leave.
pub const SWITCH: Switch = Switch {
    function: "func f() {",
    constants: &[],
    prelude: "",
    enter: r#"if aprtSwitch == $ { panic("switched off") }"#,
    // Else a variant with no last `return` would be reported at the brace.
    leave: ["", r#"panic("missing return")"#],
    head: r##"if "#"[aprtSwitch] == '0' {"##,
    arm: "} else if aprtSwitch == $ {",
    tail: "}",
    blocks_have_types: false,
    companion: for_package,
};

/// The file that gives the package of a Go file its switch.
fn for_package(path: &str, text: &str) -> Option<(String, String)> {
    let clause = text.lines().find(|line| line.starts_with("package "))?;
    let folder = &path[..path.rfind('/').map_or(0, |slash| slash + 1)];
    let read = format!("for _, digit := range aprtos.Getenv({VARIABLE:?}) {{ number = 10*number + int(digit-'0') }}");
    let text = format!("{clause}\nimport aprtos \"os\"\nvar aprtSwitch = func() (number int) {{ {read}; return }}()\n");
    Some((format!("{folder}aprt_switch.go"), text))
}
