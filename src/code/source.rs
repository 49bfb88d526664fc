//! A file's bytes as text, and back, without disturbing any line that did not change.

use anyhow::{Context, Result};
use similar::{Algorithm, DiffTag, capture_diff_slices};

const BOM: &[u8] = b"\xef\xbb\xbf";

pub struct Source {
    bytes: Vec<u8>,
    /// With no byte order mark, `\n` for every line ending, and one after the last line.
    pub text: String,
    /// Anything that is not UTF-8 is read as Latin-1, which gives every byte back as it was.
    latin1: bool,
}

impl Source {
    pub fn decode(bytes: Vec<u8>) -> Self {
        let body = bytes.strip_prefix(BOM).unwrap_or(&bytes);
        let (text, latin1) = match std::str::from_utf8(body) {
            Ok(text) => (text.to_owned(), false),
            Err(_) => (body.iter().map(|&byte| char::from(byte)).collect(), true),
        };
        let mut text = text.replace("\r\n", "\n");
        if !text.is_empty() && !text.ends_with('\n') {
            text.push('\n');
        }
        Source { bytes, text, latin1 }
    }

    /// The bytes of the file with `text` for its text. A new line ends as the line before it does.
    pub fn encode(&self, text: &str) -> Result<Vec<u8>> {
        let body = self.bytes.strip_prefix(BOM).unwrap_or(&self.bytes);
        let raw: Vec<&[u8]> = body.split_inclusive(|&byte| byte == b'\n').collect();
        let ending = |line: usize| -> &[u8] {
            let nearest = raw.iter().take(line + 1).rfind(|line| line.ends_with(b"\n"));
            if nearest.is_some_and(|line| line.ends_with(b"\r\n")) { b"\r\n" } else { b"\n" }
        };
        let (old, new): (Vec<&str>, Vec<&str>) =
            (self.text.split_terminator('\n').collect(), text.split_terminator('\n').collect());
        let mut lines: Vec<(Vec<u8>, &[u8])> = Vec::with_capacity(new.len());
        for op in capture_diff_slices(Algorithm::Myers, &old, &new) {
            let from = op.old_range();
            for (offset, line) in new[op.new_range()].iter().enumerate() {
                let same = op.tag() == DiffTag::Equal;
                let model =
                    if same { from.start + offset } else { (from.start + offset).min(from.end.saturating_sub(1)) };
                lines.push((self.encode_line(line)?, ending(model)));
            }
        }
        if let Some(last) = lines.last_mut().filter(|_| !body.ends_with(b"\n")) {
            last.1 = b"";
        }
        let mut bytes = self.bytes[..self.bytes.len() - body.len()].to_vec();
        bytes.extend(lines.iter().flat_map(|(line, ending)| line.iter().chain(*ending)));
        Ok(bytes)
    }

    fn encode_line(&self, line: &str) -> Result<Vec<u8>> {
        if !self.latin1 {
            return Ok(line.into());
        }
        line.chars()
            .map(|c| u8::try_from(c).ok().with_context(|| format!("the file is not UTF-8 and cannot hold {c}")))
            .collect()
    }
}

/// A file that is only read, such as a report: UTF-8, UTF-16 with a byte order mark, or else Latin-1.
pub fn decode(bytes: Vec<u8>) -> String {
    let wide = |unit: fn([u8; 2]) -> u16| {
        String::from_utf16_lossy(&bytes[2..].as_chunks().0.iter().map(|&pair| unit(pair)).collect::<Vec<_>>()).into()
    };
    let narrow = match bytes[..] {
        [0xff, 0xfe, ..] => wide(u16::from_le_bytes),
        [0xfe, 0xff, ..] => wide(u16::from_be_bytes),
        _ => bytes,
    };
    Source::decode(narrow).text
}
