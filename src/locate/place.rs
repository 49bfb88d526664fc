//! A place that the user names with `--at`.

use anyhow::Result;

use crate::code::{File, Function};
use crate::error::refuse;

pub struct Place<'a> {
    pub path: &'a str,
    within: Within<'a>,
}

enum Within<'a> {
    Line(u32),
    Function(&'a str),
    Anywhere,
}

impl<'a> Place<'a> {
    /// `FILE:LINE`, `FILE:LINE:COLUMN` as compilers print it, `FILE::function`, or a whole file.
    pub fn parse(text: &'a str) -> Self {
        let numbered = |text: &'a str| text.rsplit_once(':').and_then(|(path, line)| Some((path, line.parse().ok()?)));
        match (text.split_once("::"), numbered(text)) {
            (Some((path, name)), _) => Place { path, within: Within::Function(name) },
            (_, Some(last)) => {
                let (path, line) = numbered(last.0).unwrap_or(last);
                Place { path, within: Within::Line(line) }
            }
            _ => Place { path: text, within: Within::Anywhere },
        }
    }

    pub fn line(&self) -> Option<u32> {
        if let Within::Line(line) = self.within { Some(line) } else { None }
    }

    pub fn functions(&self, file: &File) -> Result<Vec<Function>> {
        let all = file.functions().iter().cloned();
        let (found, wanted): (Vec<Function>, _) = match self.within {
            Within::Line(line) => (file.code_at(line).into_iter().collect(), format!("line {line}")),
            Within::Anywhere => (all.filter(|function| file.is_test() || !function.test).collect(), "functions".into()),
            Within::Function(name) => {
                let name = name.replace("::", ".");
                let exact = file.functions().iter().any(|function| function.name == name);
                let matches = |function: &Function| {
                    if exact { function.name == name } else { function.name.ends_with(&format!(".{name}")) }
                };
                (all.filter(matches).collect(), format!("function `{name}`"))
            }
        };
        if !found.is_empty() {
            return Ok(found);
        }
        let likeness =
            |function: &&Function| strsim::levenshtein(&format!("function `{}`", function.short_name()), &wanted);
        let hint = match (file.functions().iter().min_by_key(likeness), &self.within) {
            (Some(nearest), Within::Function(_)) => format!("did you mean --at {}::{}?", self.path, nearest.name),
            _ => "give --at FILE:LINE or --at FILE::function".into(),
        };
        Err(refuse(format!("{} has no {wanted}", file.path), hint))
    }
}
