//! Syntax colours from syntect, worked out on a thread of their own so that no frame waits.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::sync::{Arc, mpsc};

use parking_lot::Mutex;
use syntect::easy::ScopeRegionIterator;
use syntect::parsing::{ParseState, Scope, ScopeStack, SyntaxSet};

use crate::code::Language;
use crate::error::contain;

/// syntect's scopes, and the theme's for them. The first that matches counts.
const CLASSES: [(&str, &str); 11] = [
    ("comment", "syntax.comment"),
    ("string", "syntax.string"),
    ("constant", "syntax.constant"),
    ("keyword.operator.logical", "syntax.keyword"),
    ("keyword.operator", ""),
    ("keyword", "syntax.keyword"),
    ("storage", "syntax.keyword"),
    ("entity.name.function", "syntax.function"),
    ("support.function", "syntax.function"),
    ("entity.name", "syntax.type"),
    ("support.type", "syntax.type"),
];
const LONGEST_LINE: usize = 500;

/// Where each run of a line ends, and its theme scope.
pub type Runs = Arc<[(usize, &'static str)]>;

pub struct Highlighter {
    /// By the line's text: candidates share nearly all their lines, so a new one never flickers.
    lines: Arc<Mutex<HashMap<String, Runs>>>,
    asked: Mutex<(HashSet<u64>, RandomState)>,
    requests: mpsc::Sender<(String, String)>,
}

impl Highlighter {
    /// `done` is called whenever more lines have colours.
    pub fn new(done: impl Fn() + Send + 'static) -> Self {
        let (lines, (requests, inbox)) = (Arc::<Mutex<HashMap<_, _>>>::default(), mpsc::channel::<(String, String)>());
        let shared = lines.clone();
        std::thread::spawn(move || {
            let syntaxes = SyntaxSet::load_defaults_newlines();
            for (path, text) in inbox {
                let coloured = contain(|| Ok(colour(&syntaxes, &path, &text))).ok().flatten().unwrap_or_default();
                shared.lock().extend(coloured);
                done();
            }
        });
        Highlighter { lines, asked: Default::default(), requests }
    }

    pub fn request(&self, path: &str, text: &str) {
        let (asked, hasher) = &mut *self.asked.lock();
        if asked.insert(hasher.hash_one(text)) {
            let _ = self.requests.send((path.into(), text.into()));
        }
    }

    /// Empty until the line has been coloured.
    pub fn line(&self, line: &str) -> Runs {
        self.lines.lock().get(line).cloned().unwrap_or_default()
    }
}

fn colour(syntaxes: &SyntaxSet, path: &str, text: &str) -> Option<Vec<(String, Runs)>> {
    let classes: Vec<(Scope, &str)> =
        CLASSES.iter().filter_map(|(scope, class)| Some((Scope::new(scope).ok()?, *class))).collect();
    let language = Language::of(path)?;
    let syntax =
        [language.name, language.ecosystem.name].into_iter().find_map(|name| syntaxes.find_syntax_by_token(name))?;
    let mut state = ParseState::new(syntax);
    let mut stack = ScopeStack::new();
    let mut lines = Vec::new();
    for line in text.split_inclusive('\n').filter(|line| line.len() <= LONGEST_LINE) {
        let changes = state.parse_line(line, syntaxes).ok()?;
        let mut runs = Vec::new();
        let mut end = 0;
        for (region, change) in ScopeRegionIterator::new(&changes, line) {
            stack.apply(change).ok()?;
            end += region.len();
            let class =
                classes.iter().find(|(class, _)| stack.as_slice().iter().any(|scope| class.is_prefix_of(*scope)));
            runs.push((end, class.map_or("", |(_, class)| class)));
        }
        lines.push((line.trim_end_matches('\n').into(), runs.into()));
    }
    Some(lines)
}
