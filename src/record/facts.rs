//! Which of many conditions held at each spot of a function, in one test run.

use std::collections::BTreeMap;

/// One time that a test came to a spot.
#[derive(Debug, PartialEq)]
pub struct Visit {
    pub spot: usize,
    /// For each condition. None where it raises an error.
    pub holds: Vec<Option<bool>>,
    /// The same for the spot's own condition, if it is one.
    pub own: Option<bool>,
}

/// Each kind of visit once.
pub fn visits(logs: &[Vec<u8>]) -> Vec<Visit> {
    let mut outcomes = BTreeMap::<(usize, &str), Vec<bool>>::new();
    for line in logs.iter().filter_map(|log| str::from_utf8(log).ok()).flat_map(str::lines) {
        let mut fields = line.split(' ');
        if let (Some(Ok(spot)), Some(letters)) = (fields.next().map(str::parse), fields.next()) {
            outcomes.entry((spot, letters)).or_default().extend(fields.next().map(|own| own == "1"));
        }
    }
    let visits = |((spot, letters), owns): ((usize, &str), Vec<bool>)| {
        let holds: Vec<_> = letters.chars().map(|letter| (letter != 'e').then_some(letter == '1')).collect();
        let owns = if owns.is_empty() { vec![None] } else { owns.into_iter().map(Some).collect() };
        owns.into_iter().map(move |own| Visit { spot, holds: holds.clone(), own })
    };
    outcomes.into_iter().flat_map(visits).collect()
}
