//! Has functions called again with other arguments, while tests run. Only Python's can be.

use crate::code::{Change, Edit, Patch, Region, indent_of};
use crate::session::Snapshot;
use crate::trace::Behaviour;
use crate::wire;
use crate::world::{Probe, Ran, TestRun, Tester};

const RUNTIME: &str = "(__import__('sys').__dict__.get('aprt_replay') or __import__('runpy').run_path(__import__('os').environ['APRT_TRACE'] + '/aprt_replay.py')['visit'])";
/// The runtime stops well before this.
const EXTRA_SECONDS: f64 = 6.0;

pub struct Replay<'a> {
    pub snapshot: &'a Snapshot,
    pub patch: &'a Patch,
    /// As the patch leaves them.
    pub functions: &'a [Region],
}

impl Replay<'_> {
    /// Adds what these tests lead to. Whether they pass does not matter.
    pub fn run(&self, tester: &mut dyn Tester, tests: &[&TestRun], passing: bool, into: &mut Behaviour) -> Ran<()> {
        let visits: Patch = self.functions.iter().filter_map(with_visit).collect();
        if visits.changes.is_empty() || tests.is_empty() {
            return Ok(());
        }
        let probe = Probe {
            only: Some(tests.iter().map(|test| test.id.clone()).collect()),
            recording: Some(vec![("aprt_replay.py".into(), include_str!("runtime/aprt_replay.py").into())]),
            timeout: EXTRA_SECONDS + 4.0 * tests.iter().filter_map(|test| test.seconds).sum::<f64>(),
            ..Probe::default()
        };
        let seen = tester.run(self.snapshot, &self.patch.then(&visits), &probe)?;
        wire::read_samples(&seen.recorded, passing).for_each(|(key, sample)| into.add(key, sample));
        Ok(())
    }
}

/// The function with a first statement that calls the runtime.
fn with_visit(function: &Region) -> Option<Change> {
    let language = function.language().filter(|language| language.name == "python")?;
    let syntax = language.syntax(&function.text);
    let (head, body) = function.text.split_at(syntax.name.map(|_| syntax.body)?);
    let call = format!("{RUNTIME}({})", wire::quoted(function.function.as_ref()?));
    let text = match head.ends_with('\n') {
        true => format!("{head}{}{call}\n{body}", &body[..indent_of(body)]),
        false => format!("{head}{call}; {body}"),
    };
    Some(Change::Edit(Edit { region: function.clone(), text }))
}
