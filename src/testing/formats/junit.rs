//! JUnit's XML reports, in the dialects of the many tools that write them.

use anyhow::Result;
use roxmltree::{Document, Node, ParsingOptions};

#[derive(Debug, PartialEq)]
pub enum Outcome {
    Passed,
    Skipped,
    Failed,
}

#[derive(Debug)]
pub struct Case {
    pub class: String,
    pub name: String,
    pub outcome: Outcome,
    pub seconds: f64,
    pub message: String,
    /// The failure's text, then what the test printed.
    pub text: String,
}

/// Every `testcase`, whatever is around it.
pub fn parse(xml: &str) -> Result<Vec<Case>> {
    // Tools copy a test's output as it is, colours and all, which XML does not allow.
    let xml = xml.trim_start().replace(|c: char| c.is_ascii_control() && !c.is_ascii_whitespace() || c == '\x0c', "");
    let xml = ["&#27;", "&#x1B;", "&#x1b;", "&#0;"].iter().fold(xml, |xml, forbidden| xml.replace(forbidden, ""));
    let document = Document::parse_with_options(&xml, ParsingOptions { allow_dtd: true, ..ParsingOptions::default() })?;
    Ok(document.descendants().filter(|node| node.has_tag_name("testcase")).map(case).collect())
}

fn case(node: Node) -> Case {
    let parts = |names: &'static [&str]| node.children().filter(move |child| names.contains(&child.tag_name().name()));
    let attribute = |name| node.attribute(name).unwrap_or_default();
    let problem = parts(&["failure", "error"]).next();
    let outcome = match attribute("status") {
        _ if problem.is_some() => Outcome::Failed,
        "fail" | "failed" => Outcome::Failed,
        "notrun" | "disabled" | "skipped" => Outcome::Skipped,
        _ if parts(&["skipped"]).next().is_some() => Outcome::Skipped,
        _ => Outcome::Passed,
    };
    let texts = parts(&["failure", "error"]).chain(parts(&["system-out", "system-err"])).filter_map(|part| part.text());
    Case {
        class: attribute("classname").into(),
        name: attribute("name").into(),
        outcome,
        seconds: attribute("time")
            .replace(',', "")
            .parse::<f64>()
            .ok()
            .filter(|time| (0.0..1e6).contains(time))
            .unwrap_or(0.0),
        message: problem.and_then(|problem| problem.attribute("message")).unwrap_or_default().into(),
        text: texts.map(str::trim).collect::<Vec<_>>().join("\n"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::code::decode;

    const REPORT: &str = "<?xml version=\"1.0\"?>\n<testsuite><testcase classname=\"a.B\" name=\"é\" time=\"1,200.5\"/>\n\
        <testcase name=\"b\"><system-out>out</system-out><error message=\"1 &lt; 2\"><![CDATA[\x1b[31mtrace]]></error></testcase>\n\
        <testcase name=\"c\" time=\"NaN\"><skipped/></testcase><testcase name=\"d\"><flakyFailure/></testcase></testsuite>\n";

    #[test]
    fn reads_a_report_however_it_was_saved() {
        let utf16: Vec<u8> = format!("\u{feff}{REPORT}").encode_utf16().flat_map(u16::to_le_bytes).collect();
        let latin1 = REPORT.chars().map(|c| c as u8).collect();
        for bytes in [REPORT.into(), format!("\u{feff}\n{}", REPORT.replace('\n', "\r\n")).into(), utf16, latin1] {
            let cases = parse(&decode(bytes)).unwrap();
            let outcomes: Vec<_> = cases.iter().map(|case| (&*case.name, &case.outcome, case.seconds)).collect();
            use Outcome::*;
            assert_eq!(
                outcomes,
                [("é", &Passed, 1200.5), ("b", &Failed, 0.0), ("c", &Skipped, 0.0), ("d", &Passed, 0.0)]
            );
            assert_eq!((&*cases[1].message, &*cases[1].text), ("1 < 2", "[31mtrace\nout"));
        }
    }

    proptest::proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn a_report_that_is_cut_short_is_an_error(cut in 0..REPORT.len() - 1) {
            assert!(parse(&decode(REPORT.as_bytes()[..cut].into())).is_err());
        }
    }
}
