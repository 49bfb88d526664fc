//! What aprt stores and prints: the session log, `--events` and `--json`.
//!
//! These types are a promise to scripts and to saved sessions. Fields and events may be added, with
//! a default for logs that lack them; none may be renamed, dropped or given another meaning. The
//! types that the search thinks in are free to change.

mod assessment;
mod code;
mod diagnosis;
mod event;
mod mirror;
mod probes;
mod recording;
mod result;
mod search;
mod testing;
#[cfg(test)]
mod tests;

pub use event::{LOG_VERSION, from_line, to_line};
pub use probes::{ReadTrace, map_to_json, quoted, read_samples, read_sifted, read_trace, versions_to_json};
pub use result::{Group, OtherPatches, RESULT_VERSION, Rival, Summary, SummaryStatus};
