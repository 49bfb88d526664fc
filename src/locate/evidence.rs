//! Ranks functions with no model: by coverage, the stack, names and recent changes.

use std::collections::HashMap;

use super::calls;
use crate::code::{File, Function, identifiers, name_words};
use crate::session::{Failure, Suspect};
use crate::world::{Goal, TestRun};

const MOST_SUSPECTS: usize = 30;

// What each kind of evidence adds to a function's Ochiai score, which is at most 1.
const RAISED_HERE: f32 = 0.35;
const ON_THE_STACK: f32 = 0.1;
const CALLED_ON_THE_FAILING_LINE: f32 = 0.15;
const IN_THE_TESTS_NAME: f32 = 0.2;
/// The test is named after the function's class or file.
const TESTS_ITS_OWNER: f32 = 0.1;
const IN_THE_MESSAGE: f32 = 0.1;
const UNCOMMITTED: f32 = 0.5;
const IN_THE_LAST_COMMIT: f32 = 0.15;
/// The sum that is shown as a score of 1.
const CERTAIN: f32 = 2.2;

/// A file's text in the last commit, and in the one before. Empty where it did not exist.
pub struct Past {
    pub committed: String,
    pub previous: Option<String>,
}

pub struct Evidence<'a> {
    /// In the order of the goal's targets.
    pub failures: &'a [Failure],
    pub goal: &'a Goal,
    pub files: &'a [File],
}

/// How many failing and passing tests execute each line of a file.
type Spectrum = HashMap<u32, (u32, u32)>;

impl<'a> Evidence<'a> {
    fn file(&self, path: &str) -> Option<&'a File> {
        self.files.iter().find(|file| file.path == path)
    }

    /// The code that the failing tests run or may run, each with a score and a reason for when
    /// there is no coverage.
    pub fn candidates(&self) -> Vec<(Function, f32, &'static str)> {
        let mut found: Vec<(Function, f32, &str)> = Vec::new();
        let mut add = |function: &Function, score, reason| {
            let is_test = |failure: &Failure| {
                failure.source.as_ref().is_some_and(|test| test.file == function.file && test.line == function.line)
            };
            let overlaps = |other: &Function| {
                other.file == function.file
                    && (other.lines().contains(&function.line) || function.lines().contains(&other.line))
            };
            if !function.test && !self.failures.iter().any(is_test) && !found.iter().any(|(other, ..)| overlaps(other))
            {
                found.push((function.clone(), score, reason));
            }
        };
        for (path, spectrum) in self.spectra() {
            let runs = |function: &&Function| function.lines().any(|line| spectrum.contains_key(&line));
            self.file(path)
                .into_iter()
                .flat_map(File::functions)
                .filter(runs)
                .for_each(|function| add(function, 0.0, ""));
        }
        for (failure, _) in
            self.failures.iter().zip(&self.goal.targets).filter(|(_, run)| run.lines.is_empty()).take(20)
        {
            let start = failure.source.as_ref().map_or(&failure.report, |source| &source.text);
            for (_, function, distance) in calls::reachable(start, self.files) {
                add(
                    function,
                    0.7 * 0.7f32.powi(distance as i32),
                    if distance == 0 { "the test names it" } else { "reachable from the test" },
                );
            }
        }
        for failure in self.failures {
            for (depth, frame) in failure.frames.iter().rev().enumerate() {
                let code = self.file(&frame.file).and_then(|file| file.code_at(frame.line));
                // A doctest's frame lies in a comment.
                let is_prose = |code: &Function| {
                    let line =
                        code.text.lines().nth((frame.line - code.line) as usize).unwrap_or_default().trim_start();
                    code.language()
                        .is_some_and(|language| language.prose_openers.iter().any(|opener| line.starts_with(opener)))
                };
                code.filter(|code| !code.is_module() || depth == 0 && !is_prose(code))
                    .inspect(|code| add(code, 0.6, ""));
            }
        }
        found
    }

    /// Only lines that a failing test executes. Sorted, so that the ranking can be repeated.
    fn spectra(&self) -> std::collections::BTreeMap<&'a str, Spectrum> {
        let mut spectra = std::collections::BTreeMap::<&str, Spectrum>::new();
        for (path, lines) in self.goal.targets.iter().flat_map(|test| &*test.lines) {
            let spectrum = spectra.entry(path).or_default();
            lines.iter().for_each(|&line| spectrum.entry(line).or_default().0 += 1);
        }
        for (path, lines) in self.goal.passing.iter().flat_map(|test| &*test.lines) {
            if let Some(spectrum) = spectra.get_mut(path.as_str()) {
                lines.iter().for_each(|line| _ = spectrum.get_mut(line).map(|counts| counts.1 += 1));
            }
        }
        spectra
    }

    /// Best first.
    pub fn rank(&self, candidates: Vec<(Function, f32, &str)>, past: &HashMap<String, Past>) -> Vec<Suspect> {
        let spectra = self.spectra();
        let weigh = |(function, score, reason): (Function, f32, &str)| {
            let mut suspect = Suspect::in_file(function, None, score, reason);
            if let Some(spectrum) = spectra.get(suspect.function.file.as_str()) {
                self.cover(&mut suspect, spectrum);
            }
            self.connect(&mut suspect);
            if let Some(past) = past.get(&suspect.function.file) {
                date(&mut suspect, past);
            }
            suspect.score = (suspect.score / CERTAIN).min(1.0);
            suspect
        };
        let mut suspects: Vec<Suspect> = candidates.into_iter().map(weigh).collect();
        suspects.sort_by(|a, b| b.score.total_cmp(&a.score));
        suspects.truncate(MOST_SUSPECTS);
        suspects.iter_mut().for_each(|suspect| suspect.describe(self.file(&suspect.function.file)));
        suspects
    }

    /// Ochiai: failing / √(all failing · (failing + passing)). A function has its best line's.
    fn cover(&self, suspect: &mut Suspect, spectrum: &Spectrum) {
        let all = self.goal.targets.iter().filter(|test| !test.lines.is_empty()).count() as f32;
        let ochiai = |&(failing, passing): &(u32, u32)| failing as f32 / (all * (failing + passing) as f32).sqrt();
        let function = &suspect.function;
        let counts: Vec<Option<&(u32, u32)>> = function.lines().map(|line| spectrum.get(&line)).collect();
        let Some(best) = counts.iter().flatten().max_by(|a, b| ochiai(a).total_cmp(&ochiai(b))) else { return };
        let own = function.lines();
        let runs = |test: &TestRun| {
            test.lines.get(&function.file).is_some_and(|lines| lines.iter().any(|line| own.contains(line)))
        };
        suspect.targets = (0..self.goal.targets.len()).filter(|&index| runs(&self.goal.targets[index])).collect();
        suspect.passing = self.goal.passing.iter().filter(|test| runs(test)).count();
        suspect.heat = counts.iter().map(|counts| counts.map_or(0.0, |counts| ochiai(counts) / ochiai(best))).collect();
        // Among equals, more code that runs is more room for the fault.
        suspect.score = ochiai(best) * (1.0 + 0.02 * (counts.iter().flatten().count() as f32).ln());
        suspect.reason = format!("run by {} failing and {} passing", best.0, best.1);
    }

    /// What the failures themselves say of the function.
    fn connect(&self, suspect: &mut Suspect) {
        let function = suspect.function.clone();
        let inside =
            |frame: &&crate::session::Frame| frame.file == function.file && function.lines().contains(&frame.line);
        let any = |holds: &dyn Fn(&Failure) -> bool| self.failures.iter().any(holds);
        if any(&|failure| failure.frames.last().iter().any(inside)) {
            add(suspect, RAISED_HERE, "the error is raised here");
        } else if any(&|failure| failure.frames.iter().any(|frame| inside(&frame))) {
            add(suspect, ON_THE_STACK, "on the stack");
        }
        let name = function.short_name();
        let failing_line = |failure: &Failure| {
            let (source, line) = failure.source.as_ref().zip(failure.failing_line())?;
            Some(identifiers(source.text.lines().nth((line - source.line) as usize)?).any(|word| word == name))
        };
        if any(&|failure| failing_line(failure) == Some(true)) {
            add(suspect, CALLED_ON_THE_FAILING_LINE, "called on the failing line");
        }
        let (own, stem) = (name_words(name), function.file.rsplit('/').next().and_then(|name| name.split('.').next()));
        let owner = name_words(Some(function.class()).filter(|class| !class.is_empty()).or(stem).unwrap_or_default());
        let holds = |text: &str, words: &[String]| {
            !words.is_empty() && name_words(text).windows(words.len()).any(|run| run == words)
        };
        let unparameterised = |failure: &Failure| failure.id.split('[').next().unwrap_or_default().to_owned();
        if any(&|failure| holds(unparameterised(failure).rsplit("::").next().unwrap_or_default(), &own)) {
            add(suspect, IN_THE_TESTS_NAME, "in the test's name");
        }
        if any(&|failure| holds(&unparameterised(failure), &owner)) {
            suspect.score += TESTS_ITS_OWNER;
        }
        let speaks_of_it = |failure: &Failure| {
            let said = name_words(&failure.message);
            own.len() > 1 && own.iter().all(|word| said.contains(word))
        };
        if self.failures.iter().take(20).any(speaks_of_it) {
            add(suspect, IN_THE_MESSAGE, "the error speaks of it");
        }
    }
}

fn date(suspect: &mut Suspect, past: &Past) {
    let function = suspect.function.clone();
    let lacks = |text: &str| !text.contains(&function.text);
    if lacks(&past.committed) {
        add(suspect, UNCOMMITTED, "has uncommitted changes");
        let old = File::new(&function.file, past.committed.clone());
        suspect.committed = old.and_then(|old| Some(old.text[old.find(&function)?].into()));
    } else if past.previous.as_deref().is_some_and(lacks) {
        add(suspect, IN_THE_LAST_COMMIT, "changed in the last commit");
    }
}

fn add(suspect: &mut Suspect, score: f32, reason: &str) {
    suspect.score += score;
    suspect.reason = suspect.reason_with(reason);
}
