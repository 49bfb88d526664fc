//! How a compiled language reads the switch, and chooses by it.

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
    /// A block that no longer jumps has another type, and the error would be reported outside it.
    pub blocks_have_types: bool,
    /// From the path and the text of a file that has a switch, those of a file that it needs beside it.
    pub companion: fn(&str, &str) -> Option<(String, String)>,
}
