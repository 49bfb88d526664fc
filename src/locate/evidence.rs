//! Ranks functions with no model: by coverage, the stack, names and recent changes.

use std::collections::{BTreeSet, HashMap};

use super::calls;
use crate::code::{File, Function, Region, identifiers, name_words};
use crate::session::{Failure, Frame, Reason, Reasons, Suspect};
use crate::trace::{Recording, Role, StepId};
use crate::weights::{evidence as weights, roles};
use crate::world::{Goal, Past, TestRun};

const MOST_SUSPECTS: usize = 30;
/// How a test shows a value on purpose.
const SHOWS: [&str; 3] = ["repr", "format!", "to_string"];

pub struct Ranker<'a> {
    /// In the order of the goal's targets.
    pub failures: &'a [Failure],
    pub goal: &'a Goal,
    pub files: &'a [File],
    /// Of the first failure.
    pub recording: Option<&'a Recording>,
}

/// How many failing and passing tests execute each line of a file.
type Spectrum = HashMap<u32, (u32, u32)>;

impl<'a> Ranker<'a> {
    fn file(&self, path: &str) -> Option<&'a File> {
        self.files.iter().find(|file| file.path == path)
    }

    /// The code that the failing tests run or may run, each with a score and a reason for when
    /// there is no coverage.
    pub fn candidates(&self) -> Vec<Suspect> {
        let mut found: Vec<Suspect> = Vec::new();
        let mut add = |code: Region, score, reason| {
            let is_test = |failure: &Failure| {
                failure.source.as_ref().is_some_and(|test| test.file == code.file && test.line == code.line)
            };
            let is_known = found.iter().any(|other| other.code.overlaps(&code));
            if !code.test && !self.failures.iter().any(is_test) && !is_known {
                found.push(Suspect::new(code, score, reason));
            }
        };
        for (path, spectrum) in self.spectra() {
            let runs = |function: &&Function| function.lines().any(|line| spectrum.contains_key(&line));
            let functions = self.file(path).into_iter().flat_map(File::functions);
            functions.filter(runs).for_each(|function| add(function.region(), 0.0, None));
        }
        for (path, lines) in &self.goal.earlier {
            let functions = self.file(path).into_iter().flat_map(File::functions);
            for function in functions.filter(|function| lines.iter().any(|line| function.lines().contains(line))) {
                add(function.region(), weights::RAN_EARLIER, Some(Reason::RanEarlier));
            }
        }
        let uncovered = self.failures.iter().zip(&self.goal.targets).filter(|(_, run)| run.lines.is_empty());
        for (failure, _) in uncovered.take(20) {
            let start = failure.source.as_ref().map_or(&failure.report, |source| &source.text);
            for (_, function, distance) in calls::reachable(start, self.files) {
                let score = weights::NAMED_BY_THE_TEST * weights::EACH_CALL_FURTHER.powi(distance as i32);
                let reason = if distance == 0 { Reason::NamedByTest } else { Reason::Reachable };
                add(function.region(), score, failure.source.as_ref().map(|_| reason));
            }
        }
        for trace in self.recording.iter().map(|recording| &recording.trace) {
            for routine in trace.calls.iter().map(|call| call.routine).collect::<BTreeSet<_>>() {
                let routine = &trace.map.routines[routine];
                let function = self.file(&routine.file).and_then(|file| file.function_at(routine.lines.start));
                function.inspect(|function| add(function.region(), weights::ONLY_ON_THE_STACK, None));
            }
        }
        if let Some(Recording { trace, slice, .. }) = self.recording {
            let steps = slice.carriers.iter().chain(&slice.conditions).rev();
            // As at a script's top level.
            for &step in steps {
                let file =
                    self.file(&trace.routine_of(step).file).filter(|file| file.function_at(trace.line(step)).is_none());
                let code = file.and_then(|file| file.code_at(trace.line(step)));
                code.into_iter().for_each(|code| add(code, weights::ONLY_ON_THE_STACK, None));
            }
        }
        for failure in self.failures {
            for (depth, frame) in failure.frames.iter().rev().enumerate() {
                let Some(code) = self.file(&frame.file).and_then(|file| file.code_at(frame.line)) else { continue };
                // The lines of Rust's doctests are only roughly those of their file.
                let is_a_doctest = failure.id.starts_with(&format!("{} - ", frame.file)) || is_prose(&code, frame.line);
                if code.function.is_some() || depth == 0 && !is_a_doctest {
                    add(code, weights::ONLY_ON_THE_STACK, None);
                }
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
    pub fn rank(&self, candidates: Vec<Suspect>, past: &HashMap<String, Past>) -> Vec<Suspect> {
        let spectra = self.spectra();
        let particular = self.particular_steps();
        let likeness = if self.has_only_output() { self.likeness(&candidates) } else { Vec::new() };
        let weigh = |(index, mut suspect): (usize, Suspect)| {
            if let Some(spectrum) = spectra.get(suspect.code.file.as_str()) {
                self.cover(&mut suspect, spectrum);
            }
            self.connect(&mut suspect);
            suspect.score += weights::LIKE_THE_OUTPUT * likeness.get(index).unwrap_or(&0.0);
            self.trace_back(&mut suspect);
            if self.only_reports(&suspect) {
                suspect.score *= weights::ONLY_REPORTS;
            }
            let code = &suspect.code;
            if particular.iter().any(|&(file, line)| file == code.file && code.lines().contains(&line)) {
                suspect.score *= roles::ONLY_FOR_THE_FAILURE;
            }
            if let Some(past) = past.get(&suspect.code.file) {
                date(&mut suspect, past);
            }
            suspect.score = (suspect.score / weights::CERTAIN).min(1.0);
            suspect
        };
        let mut suspects: Vec<Suspect> = candidates.into_iter().enumerate().map(weigh).collect();
        suspects.sort_by(|a, b| b.score.total_cmp(&a.score));
        suspects.truncate(MOST_SUSPECTS);
        let describe = |suspect: Suspect| {
            let file = self.file(&suspect.code.file);
            suspect.described(file)
        };
        suspects.into_iter().map(describe).collect()
    }

    /// Ochiai: failing / √(all failing · (failing + passing)). A function has its best line's.
    fn cover(&self, suspect: &mut Suspect, spectrum: &Spectrum) {
        let all = self.goal.targets.iter().filter(|test| !test.lines.is_empty()).count() as f32;
        let ochiai = |&(failing, passing): &(u32, u32)| failing as f32 / (all * (failing + passing) as f32).sqrt();
        let code = &suspect.code;
        let counts: Vec<Option<&(u32, u32)>> = code.lines().map(|line| spectrum.get(&line)).collect();
        let Some(best) = counts.iter().flatten().max_by(|a, b| ochiai(a).total_cmp(&ochiai(b))) else { return };
        let own = code.lines();
        let runs = |test: &TestRun| {
            test.lines.get(&code.file).is_some_and(|lines| lines.iter().any(|line| own.contains(line)))
        };
        suspect.targets = (0..self.goal.targets.len()).filter(|&index| runs(&self.goal.targets[index])).collect();
        suspect.passing = self.goal.passing.iter().filter(|test| runs(test)).count();
        suspect.heat = counts.iter().map(|counts| counts.map_or(0.0, |counts| ochiai(counts) / ochiai(best))).collect();
        suspect.score = ochiai(best) * (1.0 + weights::ROOM * (counts.iter().flatten().count() as f32).ln());
        suspect.reasons = Reasons(vec![Reason::Covered { failing: best.0, passing: best.1 }]);
    }

    /// Where a suite is one test, its other checks stand in for passing tests: these are the lines of
    /// the slice that ran for none of them.
    fn particular_steps(&self) -> BTreeSet<(&'a str, u32)> {
        let Some(Recording { trace, slice, .. }) = self.recording.filter(|_| self.goal.passing.is_empty()) else {
            return BTreeSet::new();
        };
        let passed = slice.sites_that_passed(trace);
        let particular = slice.steps().filter(|&step| !passed.is_empty() && !passed.contains(&trace.steps[step].site));
        particular.map(|step| (&*trace.routine_of(step).file, trace.line(step))).collect()
    }

    /// What the recording says of the code, which becomes its first reason.
    fn trace_back(&self, suspect: &mut Suspect) {
        let Some(recording @ Recording { trace, slice, .. }) = self.recording else { return };
        let code = &suspect.code;
        let is_run = suspect.targets.contains(&0);
        let (factor, reason) = match slice.role(trace, &code.file, &code.lines()) {
            _ if slice.start.is_none() || self.has_only_output() => return,
            // Without coverage, the recording is all that says what ran.
            None if !trace.is_cut
                && trace.map.files.contains_key(&code.file)
                && self.goal.targets.iter().all(|test| test.lines.is_empty()) =>
            {
                return suspect.score *= roles::NOT_RUN;
            }
            None if trace.is_cut => return suspect.score *= roles::LEFT_OUT,
            None => return suspect.score *= if is_run { roles::UNRECORDED } else { roles::OF_ANOTHER_FAILURE },
            Some(_) if self.was_running_at_the_crash(code) => (roles::MADE, Reason::OnStack),
            Some(Role::Raised) => (roles::MADE, Reason::RaisedHere),
            Some(Role::Made(value)) => {
                (roles::MADE, Reason::Made { value: recording.public(24).value(code.short_label(), &value) })
            }
            Some(Role::Fed) => (roles::FED, Reason::Feeds),
            Some(Role::Steered) => (roles::STEERED, Reason::Steers),
            Some(Role::Summed) => (roles::SUMMED, Reason::Sums),
            Some(Role::CalledIt) => (roles::CALLED_IT, Reason::OnStack),
            Some(Role::PassedOn) => (roles::PASSED_ON, Reason::PassesOn),
            Some(Role::Unrelated) => (roles::UNRELATED, Reason::Unrelated),
        };
        if factor == roles::MADE && suspect.reasons.has(&Reason::RanEarlier) {
            suspect.score = suspect.score.max(weights::MADE_IT_EARLIER);
        }
        let nearness = slice
            .distance_to(trace, &code.file, &code.lines())
            .map_or(0.0, |links| roles::NEAR / (roles::NEAR + links as f32));
        suspect.score *= factor * (1.0 + roles::NEARNESS * nearness);
        suspect.reasons.0.retain(|other| *other != reason);
        suspect.reasons.0.insert(0, reason);
    }

    /// As when a script compares what a program has printed: the run ends as usual, and nothing says where it went wrong.
    fn has_only_output(&self) -> bool {
        self.recording.is_some_and(|Recording { trace, slice, .. }| {
            let has_ended = |last: StepId| trace.calls[trace.steps[last].call].returned.is_some();
            slice.is_guess && trace.is_cut && slice.start.is_some_and(has_ended)
        })
    }

    /// For each suspect, from 0 to 1: how many of the messages' words its name has, the rare ones counting most.
    fn likeness(&self, suspects: &[Suspect]) -> Vec<f32> {
        let said = BTreeSet::from_iter(self.failures.iter().take(20).flat_map(|failure| name_words(&failure.message)));
        let names = Vec::from_iter(suspects.iter().map(|own| BTreeSet::from_iter(name_words(own.code.short_label()))));
        let rarity =
            |word: &String| (names.len() as f32 / names.iter().filter(|name| name.contains(word)).count() as f32).ln();
        let scores = Vec::from_iter(names.iter().map(|name| name.intersection(&said).map(rarity).sum::<f32>()));
        let best = scores.iter().copied().fold(f32::EPSILON, f32::max);
        scores.into_iter().map(|score| score / best).collect()
    }

    /// A crash leaves no frames, but the calls that were open at the last recorded step stand in for them.
    fn was_running_at_the_crash(&self, code: &Region) -> bool {
        let has_no_frames = self.failures.first().is_some_and(|failure| failure.frames.is_empty());
        self.recording.filter(|it| has_no_frames && it.slice.is_guess).is_some_and(
            |Recording { trace, slice, .. }| {
                let last = slice.start.filter(|&last| trace.calls[trace.steps[last].call].returned.is_none());
                let mut stack = last.into_iter().flat_map(|last| trace.callers(last).chain([last]));
                stack.any(|step| trace.lies_in(step, &code.file, &code.lines()))
            },
        )
    }

    /// What the failures themselves say of the code.
    fn connect(&self, suspect: &mut Suspect) {
        let code = suspect.code.clone();
        let inside = |frame: &&Frame| frame.file == code.file && code.lines().contains(&frame.line);
        let any = |holds: &dyn Fn(&Failure) -> bool| self.failures.iter().any(holds);
        if any(&|failure| failure.frames.last().iter().any(inside)) {
            add(suspect, weights::RAISED_HERE, Reason::RaisedHere);
        } else if any(&|failure| failure.frames.iter().any(|frame| inside(&frame))) {
            add(suspect, weights::ON_THE_STACK, Reason::OnStack);
        } else if self.was_running_at_the_crash(&code) {
            add(suspect, weights::RAISED_HERE, Reason::OnStack);
        }
        let name = code.function.as_ref().map_or("", |_| code.short_label());
        let failing_line = |failure: &Failure| {
            let (source, line) = failure.source.as_ref().zip(failure.failing_line())?;
            Some(identifiers(source.text.lines().nth((line - source.line) as usize)?).any(|word| word == name))
        };
        if any(&|failure| failing_line(failure) == Some(true)) {
            add(suspect, weights::CALLED_ON_THE_FAILING_LINE, Reason::CalledOnFailingLine);
        }
        let own = name_words(name);
        let stem = code.file.rsplit('/').next().and_then(|name| name.split('.').next());
        let owner = name_words(Some(code.class()).filter(|class| !class.is_empty()).or(stem).unwrap_or_default());
        let holds = |text: &str, words: &[String]| {
            !words.is_empty() && name_words(text).windows(words.len()).any(|run| run == words)
        };
        let unparameterised = |failure: &Failure| failure.id.split('[').next().unwrap_or_default().to_owned();
        let names_it =
            |failure: &Failure| holds(unparameterised(failure).rsplit("::").next().unwrap_or_default(), &own);
        if own != ["test"] && any(&names_it) {
            add(suspect, weights::IN_THE_TESTS_NAME, Reason::InTestName);
        }
        if any(&|failure| holds(&unparameterised(failure), &owner)) {
            suspect.score += weights::TESTS_ITS_OWNER;
        }
        let speaks_of_it = |failure: &Failure| {
            let said = name_words(&failure.message);
            own.len() > 1 && own.iter().all(|word| said.contains(word))
        };
        if self.failures.iter().take(20).any(speaks_of_it) {
            add(suspect, weights::IN_THE_MESSAGE, Reason::InMessage);
        }
        if name == "__init__" && any(&|it| it.message.contains(&format!("'{}' object has no attribute", code.class())))
        {
            add(suspect, weights::LEFT_OUT_A_FIELD, Reason::InMessage);
        }
    }

    /// Code that shows a value runs for a failure's message, and so in no passing test. A `drop` runs as a panic unwinds.
    fn only_reports(&self, Suspect { code, reasons, .. }: &Suspect) -> bool {
        let shows = |test: &str| SHOWS.iter().any(|word| test.contains(word));
        let has_a_part = |reason: &Reason| matches!(reason, Reason::RaisedHere | Reason::Made { .. });
        ["__repr__", "fmt", "drop"].contains(&code.short_label())
            && self
                .failures
                .first()
                .is_some_and(|failure| failure.source.as_ref().is_some_and(|test| !shows(&test.text)))
            && !reasons.0.iter().any(has_a_part)
    }
}

/// A doctest's frame lies in a comment.
fn is_prose(code: &Region, line: u32) -> bool {
    let line = code.text.lines().nth((line - code.line) as usize).unwrap_or_default().trim_start();
    code.language().is_some_and(|language| language.prose_openers.iter().any(|opener| line.starts_with(opener)))
}

fn date(suspect: &mut Suspect, past: &Past) {
    let code = suspect.code.clone();
    let lacks = |text: &str| !text.contains(&code.text);
    if lacks(&past.committed) {
        add(suspect, weights::UNCOMMITTED, Reason::Uncommitted);
        let old = File::new(&code.file, past.committed.clone());
        suspect.committed = old.and_then(|old| Some(old.namesake(&code)?.text.clone()));
    } else if past.previous.as_deref().is_some_and(lacks) {
        add(suspect, weights::IN_THE_LAST_COMMIT, Reason::InLastCommit);
    }
}

fn add(suspect: &mut Suspect, score: f32, reason: Reason) {
    suspect.score += score;
    suspect.reasons.add(reason);
}
