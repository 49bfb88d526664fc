//! Tests that need something outside the copy, and so cannot judge an isolated patch.

/// Tests that are named in a message.
const MOST_NAMED: usize = 3;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Outside {
    /// They end differently when they are isolated.
    pub tests: Vec<String>,
    /// What they were kept from, as far as their errors tell: addresses and paths.
    pub reaches: Vec<String>,
    /// If no test can be isolated on this system, why not.
    pub obstacle: Option<String>,
}

impl Outside {
    /// As in "test_orders reaches outside aprt's copy of the project, to localhost:5432".
    pub fn describe(&self) -> String {
        if let Some(why) = &self.obstacle {
            return format!("aprt cannot isolate tests on this system: {why}");
        }
        let verb = if self.tests.len() == 1 { "reaches" } else { "reach" };
        let places = if self.reaches.is_empty() { String::new() } else { format!(", to {}", listed(&self.reaches)) };
        format!("{} {verb} outside aprt's copy of the project{places}", listed(&self.tests))
    }

    pub fn question(&self) -> String {
        let risk = "A wrong patch could change or delete anything that the tests can access";
        format!("{}. {risk}. Let aprt test its patches outside the sandbox, for this project?", self.describe())
    }
}

fn listed(names: &[String]) -> String {
    match names.split_at_checked(MOST_NAMED) {
        Some((named, rest @ [_, ..])) => format!("{} and {} more", named.join(", "), rest.len()),
        _ => names.join(", "),
    }
}
