//! A place that the user names with `--at`.

use anyhow::Result;

use crate::code::{File, Function, Region};
use crate::error::refuse;
use crate::session::{Reason, Suspect};
use crate::weights;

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

    fn line(&self) -> Option<u32> {
        if let Within::Line(line) = self.within { Some(line) } else { None }
    }

    pub fn regions(&self, file: &File) -> Result<Vec<Region>> {
        let all = file.functions().iter();
        let (found, wanted): (Vec<Region>, _) = match self.within {
            Within::Line(line) => (file.code_at(line).into_iter().collect(), format!("line {line}")),
            Within::Anywhere => (
                all.filter(|function| file.is_test() || !function.test).map(Function::region).collect(),
                "functions".into(),
            ),
            Within::Function(name) => {
                let name = name.replace("::", ".");
                let exact = file.functions().iter().any(|function| function.name == name);
                let matches = |function: &&Function| {
                    if exact { function.name == name } else { function.name.ends_with(&format!(".{name}")) }
                };
                (all.filter(matches).map(Function::region).collect(), format!("function `{name}`"))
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

/// All that the user has named: each region once, with the lines named in it.
#[derive(Default)]
pub struct Named(Vec<(Region, Vec<u32>)>);

impl Named {
    pub fn add(&mut self, place: &Place, file: &File) -> Result<()> {
        for region in place.regions(file)? {
            // Two lines outside any function have regions that differ, and yet may share lines.
            let same = |known: &Region| match place.line() {
                Some(line) => known.file == region.file && known.lines().contains(&line),
                None => *known == region,
            };
            match self.0.iter_mut().find(|(known, _)| same(known)) {
                Some((_, lines)) => lines.extend(place.line().filter(|line| !lines.contains(line))),
                None => {
                    self.0.push((self.without_known_lines(region, place.line()), place.line().into_iter().collect()))
                }
            }
        }
        Ok(())
    }

    fn without_known_lines(&self, mut region: Region, named: Option<u32>) -> Region {
        let Some(named) = named.filter(|_| region.function.is_none()) else { return region };
        let others = || self.regions().filter(|other| other.file == region.file).map(Region::lines);
        let first = others().map(|lines| lines.end).filter(|&end| end <= named).fold(region.line, u32::max);
        let end = others().map(|lines| lines.start).filter(|&start| start > named).fold(region.lines().end, u32::min);
        let lines =
            region.text.split_inclusive('\n').zip(region.line..).filter(|(_, line)| (first..end).contains(line));
        (region.text, region.line) = (lines.map(|(text, _)| text).collect(), first);
        region
    }

    pub fn regions(&self) -> impl Iterator<Item = &Region> {
        self.0.iter().map(|(region, _)| region)
    }

    /// A line that the user names is the hottest of its region.
    pub fn point(&self, suspect: &mut Suspect) {
        let Some((region, lines)) = self.0.iter().find(|(region, _)| *region == suspect.code) else { return };
        // A function's first line names all of it.
        let lines: Vec<u32> = lines.iter().copied().filter(|&line| line != region.line).collect();
        if let [first, rest @ ..] = &lines[..] {
            suspect.pointed = rest.is_empty().then_some((first - region.line) as usize);
            let others = |index: usize| weights::heat::NOT_NAMED * suspect.heat.get(index).copied().unwrap_or(1.0);
            let heat = |(index, line)| if lines.contains(&line) { 1.0 } else { others(index) };
            suspect.heat = region.lines().enumerate().map(heat).collect();
        }
        suspect.reasons.0.insert(0, Reason::Named);
    }
}
