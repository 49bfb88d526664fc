//! What aprt stores and prints: the session log, an exported session, `--events` and `--json`.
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
mod review;
mod search;
pub mod shared;
mod testing;
#[cfg(test)]
mod tests;

pub use assessment::evidence;
pub use diagnosis::Diagnosis;
pub use event::{LOG_VERSION, from_line, to_line, to_public_line};
pub use probes::{
    ReadTrace, before_probes, map_to_json, question_to_json, quoted, read_samples, read_sifted, read_trace,
    versions_to_json,
};
pub use result::{Group, OtherPatches, RESULT_VERSION, Refuted, Rival, Summary, SummaryStatus};
pub use review::Checked;
