//! Compares what the same calls give with a patch and without it.

use crate::session::{Evidence, Sign};
use crate::trace::{Behaviour, Sample, clearest, contrast};
use crate::weights::assessment::{ENOUGH_MENDED, ENOUGH_STOPPED, MOST_CHANGED};

/// A call with the patch, and without it.
type Pair<'a> = (&'a Sample, &'a Sample);

pub struct Comparison<'a> {
    pairs: Vec<Pair<'a>>,
    /// The failing tests' own calls that the patch changes, each with its key.
    mended: Vec<(&'a str, Pair<'a>)>,
}

fn differs((now, old): &Pair) -> bool {
    now.digest != old.digest
}

fn example<'a>(pairs: impl Iterator<Item = Pair<'a>>) -> Option<String> {
    clearest(pairs).map(|(now, old)| contrast(now, old))
}

impl<'a> Comparison<'a> {
    pub fn new(now: &'a Behaviour, before: &'a Behaviour) -> Self {
        let keyed = now.0.iter().filter_map(|(key, own)| Some((&**key, (own, before.0.get(key)?))));
        let is_mended = |(_, pair): &(_, Pair)| {
            let (now, old) = pair;
            !now.of_passing && !now.is_varied() && (differs(pair) || now.text != old.text)
        };
        Comparison { pairs: now.shared(before).collect(), mended: keyed.filter(is_mended).collect() }
    }

    fn changed(&self) -> impl Iterator<Item = Pair<'a>> {
        self.pairs.iter().copied().filter(differs)
    }

    /// `accidents` are those of the language.
    pub fn refutation(&self, accidents: &[&str]) -> Option<Evidence> {
        let is_accident = |sample: &Sample| accidents.iter().any(|words| sample.message.contains(words));
        if let Some((_, (now, _))) = self.mended.iter().find(|(_, (now, old))| is_accident(now) && !is_accident(old)) {
            let text = match now.is_secret {
                true => "the error that the test expects is raised by accident".into(),
                false => format!("`{}` raises its error by accident: {}", now.call, now.message),
            };
            return Some(Evidence::new(Sign::WrongError, text));
        }
        let example = example(self.changed().filter(|(now, _)| now.is_documented && now.raises))?;
        Some(Evidence::new(Sign::RejectsValid, format!("an example in the docs no longer works: {example}")))
    }

    fn neighbours(&self, of: &str) -> Vec<Pair<'a>> {
        self.pairs.iter().copied().filter(|(now, _)| now.varies.as_ref().is_some_and(|(key, _)| key == of)).collect()
    }

    /// A fix of the cause also mends the calls like the failing one, and a new guard lets the others through.
    pub fn near_the_failure(&self) -> Option<Evidence> {
        let mut likewise = Vec::new();
        for (key, (mended, failed)) in &self.mended {
            let neighbours = self.neighbours(key);
            let fails_alike =
                |sample: &Sample| sample.raises && sample.message == failed.message && sample.text == failed.text;
            if let Some((now, _)) = clearest(
                neighbours.iter().copied().filter(|(now, old)| !mended.raises && fails_alike(now) && fails_alike(old)),
            ) {
                let call =
                    if now.is_secret { "a call similar to the failing one".into() } else { format!("`{}`", now.call) };
                return Some(Evidence::new(Sign::Unmended, format!("{call} still raises the same {}", now.text)));
            }
            let worked = Vec::from_iter(neighbours.iter().copied().filter(|(_, old)| !old.raises));
            if mended.raises && worked.len() >= ENOUGH_STOPPED && worked.iter().all(|(now, _)| now.raises) {
                let text = format!(
                    "all {} calls similar to the failing one now raise too: {}",
                    worked.len(),
                    example(worked.into_iter())?
                );
                return Some(Evidence::new(Sign::Disturbs, text));
            }
            likewise.extend(neighbours.into_iter().filter(|pair| differs(pair) && pair.0.raises == mended.raises));
        }
        let count = Some(likewise.len()).filter(|&count| count >= ENOUGH_MENDED)?;
        let text = format!(
            "it is not specific to the test: {count} similar calls change too; {}",
            example(likewise.into_iter())?
        );
        Some(Evidence::new(Sign::Generalises, text))
    }

    /// A fix should leave most of what worked as it was.
    pub fn near_the_passing(&self) -> Option<Evidence> {
        // Where the old code refuses a varied call, that is likely no call that anyone makes.
        let counts = |(now, old): &Pair| now.of_passing && !(old.raises && (old.is_varied() || old.is_documented));
        let total = self.pairs.iter().copied().filter(counts).count();
        let changed = Vec::from_iter(self.changed().filter(counts));
        let is_meant =
            |error: &str| self.pairs.iter().any(|(now, _)| now.raises && !now.is_varied() && now.text == error);
        let example =
            |wanted: &dyn Fn(&Sample) -> bool| example(changed.iter().copied().filter(|(now, _)| wanted(now)));
        let count = changed.len();
        let (kind, text) = match () {
            () if let Some(example) = example(&|now| !now.is_varied()) => {
                (Sign::Disturbs, format!("it changes a call that a passing test makes: {example}"))
            }
            () if let Some(example) = example(&|now| now.raises && !is_meant(&now.text)) => {
                (Sign::Disturbs, format!("in a call similar to a passing test's, {example}"))
            }
            () if let Some(example) = example(&|_| true) => (
                if count as f32 > MOST_CHANGED * total as f32 { Sign::Disturbs } else { Sign::Changes },
                format!("it changes {count} of {total} calls similar to those in the passing tests: {example}"),
            ),
            () => return None,
        };
        Some(Evidence::new(kind, text))
    }

    pub fn untested_call(&self) -> Option<String> {
        example(self.changed().filter(|(now, _)| now.is_varied() && !now.is_secret))
    }
}
