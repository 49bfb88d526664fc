//! The text formats: Go's cover profiles, and LCOV. `resolve` gives the project's name for a file.

use std::collections::BTreeMap;

use super::collect;
use crate::world::Lines;

/// No block of real code is longer.
const LONGEST_BLOCK: usize = 10_000;

/// Lines such as `example.org/m/a.go:3.20,5.2 1 1`: a block, its statements, and how often it ran.
pub fn go(profile: &str, resolve: impl Fn(&str) -> Option<String>) -> Lines {
    let block = |line: &str| {
        let (file, rest) = line.rsplit_once(':')?;
        let numbers: Vec<u32> = rest.split(['.', ',', ' ']).map_while(|number| number.parse().ok()).collect();
        let [first, _, last, _, _, (1..)] = numbers[..] else { return None };
        let file = resolve(file)?;
        Some((first..=last).take(LONGEST_BLOCK).map(move |line| (file.clone(), line)))
    };
    collect(profile.lines().filter_map(block).flatten())
}

/// By the name of the test, which most tools leave empty.
pub fn lcov(tracefile: &str, resolve: impl Fn(&str) -> Option<String>) -> BTreeMap<String, Lines> {
    let mut tests = BTreeMap::<&str, Vec<_>>::new();
    let mut test = "";
    let mut file = None;
    for (key, value) in tracefile.lines().filter_map(|line| line.trim().split_once(':')) {
        match (key, &value.split(',').collect::<Vec<_>>()[..]) {
            ("TN", _) => test = value,
            ("SF", _) => file = resolve(value),
            ("DA", [line, count, ..]) if count.parse::<f64>().is_ok_and(|count| count > 0.0) => {
                tests.entry(test).or_default().extend(file.clone().zip(line.parse().ok()))
            }
            _ => {}
        }
    }
    tests.into_iter().map(|(test, executed)| (test.into(), collect(executed))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn own(file: &str) -> Option<String> {
        file.strip_prefix("m/").map(Into::into)
    }

    #[test]
    fn only_executed_lines_of_the_project_count() {
        let expected = Lines::from([("a.go".into(), vec![3, 4])]);
        assert_eq!(go("mode: set\nm/a.go:3.20,4.2 1 1\nm/a.go:5.1,6.2 1 0\nother/b.go:1.1,2.2 1 1\n", own), expected);
        let tests =
            lcov("TN:t\r\nSF:m/a.go\r\nDA:4,1,xyz\r\nDA:3,2\r\nDA:5,0\r\nend_of_record\r\nSF:b\r\nDA:1,1\r\n", own);
        assert_eq!(tests, [("t".into(), expected)].into());
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_text_gives_sorted_lines(text in r"(m/a:|SF:m/a|DA:|[0-9]{1,10}|[., \n]|\PC){0,60}") {
            let all = lcov(&text, own).into_values().chain([go(&text, own)]);
            assert!(all.flat_map(Lines::into_values).all(|lines| lines.is_sorted()));
        }
    }
}
