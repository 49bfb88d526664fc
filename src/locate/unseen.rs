//! Code that the failure may depend on, though no failing test was seen to run it.

use std::collections::HashSet;

use super::calls::reachable;
use super::evidence::Ranker;
use crate::code::{File, Function, identifiers, name_words};
use crate::session::{Failure, Reason, Suspect};
use crate::weights::evidence as weights;

const MOST: usize = 200;
/// Words of a test that starts another process.
const SPAWNING: [&str; 16] = [
    "subprocess",
    "multiprocessing",
    "ProcessPoolExecutor",
    "Popen",
    "popen",
    "check_output",
    "system",
    "Command",
    "cargo_bin",
    "execSync",
    "execFile",
    "execFileSync",
    "spawn",
    "spawnSync",
    "execa",
    "ProcessBuilder",
];

fn text_of(failure: &Failure) -> impl Iterator<Item = &str> {
    failure.source.iter().chain(&failure.helpers).map(|code| &*code.text)
}

pub fn starts_a_process(failures: &[Failure]) -> bool {
    failures.iter().take(20).flat_map(text_of).flat_map(identifiers).any(|word| SPAWNING.contains(&word))
}

impl Ranker<'_> {
    /// By names alone, and best first. `generated` is code that did run, and `changed` are files with uncommitted work.
    pub fn unseen(&self, generated: &[Suspect], changed: &[String]) -> Vec<Suspect> {
        let own = |file: &&File| !file.is_test() && !generated.iter().any(|built| built.code.file == file.path);
        let functions = || self.files.iter().filter(own).flat_map(File::functions).filter(|function| !function.test);
        let mut found: Vec<(&Function, f32, Reason)> = Vec::new();
        for Suspect { code, .. } in generated {
            let namesakes = functions().filter(|function| code.function.as_ref() == Some(&function.name));
            let reason = || Reason::SourceOf { file: code.file.clone() };
            found.extend(namesakes.map(|function| (function, weights::NAMED_BY_THE_TEST, reason())));
        }
        let tests: String = self.failures.iter().take(20).flat_map(text_of).collect();
        for (start, share) in [(&*tests, 1.0), ("main", weights::THROUGH_MAIN)] {
            for (_, function, distance) in reachable(start, self.files).into_iter().filter(|(file, ..)| own(file)) {
                let score = share * weights::NAMED_BY_THE_TEST * weights::EACH_CALL_FURTHER.powi(distance as i32);
                let is_named = distance == 0 && start != "main";
                found.push((function, score, if is_named { Reason::NamedByTest } else { Reason::Reachable }));
            }
        }
        let said: HashSet<String> = self.failures.iter().take(20).flat_map(|it| name_words(&it.message)).collect();
        let words = &said | &name_words(&tests).into_iter().collect();
        found.extend(functions().map(|function| {
            let shared = name_words(&function.name).iter().filter(|word| words.contains(*word)).count();
            let shared = shared + usize::from(changed.contains(&function.file));
            (function, weights::ANY_FUNCTION + weights::EACH_SHARED_WORD * shared as f32, Reason::InTheProject)
        }));
        found.sort_by(|a, b| b.1.total_cmp(&a.1));
        let mut seen = HashSet::new();
        found.retain(|(function, ..)| !function.test && seen.insert((&function.file, function.line)));
        found
            .into_iter()
            .take(MOST)
            .map(|(function, score, why)| Suspect::new(function.region(), score, Some(why)))
            .collect()
    }
}
