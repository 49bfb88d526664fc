//! The coverage of C and C++, from gcov.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;

use crate::testing::formats::collect;
use crate::testing::process;
use crate::testing::scratch::Scratch;
use crate::world::Lines;

const FILES: [(&str, &str); 2] =
    [("coverage.cmake", include_str!("coverage.cmake")), ("dump.c", include_str!("dump.c"))];

pub fn advice() -> Option<String> {
    which::which("gcov").is_err().then(|| "for coverage, install gcov, which comes with gcc".into())
}

/// The argument of `cmake` that instruments a build.
pub fn cmake_setting(scratch: &Scratch) -> Result<String> {
    FILES.iter().try_for_each(|(name, text)| fs::write(scratch.slot.join(name), text))?;
    Ok(format!("-DCMAKE_PROJECT_INCLUDE={}", scratch.slot.join(FILES[0].0).display()))
}

fn counts(build: &Path) -> Vec<PathBuf> {
    let files =
        ignore::WalkBuilder::new(build).standard_filters(false).build().flatten().map(|entry| entry.into_path());
    files.filter(|file| file.extension().is_some_and(|extension| extension == "gcda")).collect()
}

/// A test that runs for longer than `seconds` writes its counts before it is killed.
pub fn begin(tests: &mut Command, build: &Path, seconds: f64) {
    counts(build).iter().for_each(|file| _ = fs::remove_file(file));
    tests.env("APRT_ALARM", (seconds as u32).max(1).to_string());
}

pub fn read(scratch: &Scratch, build: &Path) -> Result<Lines> {
    let mut executed = Vec::new();
    let program = fs::read_to_string(build.join("aprt-gcov")).unwrap_or_default();
    let program = if Path::new(&program).is_file() { &program } else { "gcov" };
    for files in counts(build).chunks(8) {
        let mut gcov = Command::new(program);
        gcov.args(program.contains("llvm-cov").then_some("gcov"));
        gcov.args(["--stdout", "--relative-only", "--source-prefix"]).arg(&scratch.root).args(files).current_dir(build);
        // It quotes every header again for each file, which is more than the usual cap on output would keep.
        let mut listing = String::new();
        process::watch(gcov, &scratch.cancel, |lines| {
            listing.push_str(lines);
            None
        })?;
        executed.extend(parse(&listing, |file| scratch.resolve(&scratch.root.join(file).to_string_lossy())));
    }
    Ok(collect(executed))
}

/// Lines such as `   3*:   12:  return a;`, each file starting with `-: 0:Source:a.c`.
pub fn parse(listing: &str, resolve: impl Fn(&str) -> Option<String>) -> Vec<(String, u32)> {
    let mut executed = Vec::new();
    let mut file = None;
    for line in listing.lines() {
        match line.splitn(3, ':').map(str::trim).collect::<Vec<_>>()[..] {
            [_, "0", header] => file = header.strip_prefix("Source:").map_or(file, &resolve),
            [count, number, _] if count.starts_with(|c: char| matches!(c, '1'..='9')) => {
                executed.extend(file.clone().zip(number.parse().ok()))
            }
            _ => {}
        }
    }
    executed
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_a_listing() {
        let listing = "  -:  0:Source:a.c\n  -:  0:Runs:1\n  -:  1:// a: b\n 3*:  2:f();\n#####:  3:g();\n  -:  0:Source:/usr/b.h\n  1:  7:h();\n";
        assert_eq!(parse(listing, |file| (file == "a.c").then(|| file.into())), [("a.c".into(), 2)]);
    }
}
