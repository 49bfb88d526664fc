//! Guesses the next tokens of a rewrite from the text that it rewrites.

/// A pass costs about as much for three rows as for one, and past this many the rows wasted by a
/// wrong guess outweigh the passes saved.
const MOST: usize = 32;

/// What follows, in `draft`, the longest match with the end of `written`. The longer that match,
/// the more is proposed, up to `room` tokens.
pub fn propose<'a>(written: &[u32], draft: &'a [u32], room: usize) -> &'a [u32] {
    let matched = |end: usize| {
        draft[..end].iter().rev().zip(written.iter().rev()).take(4 * MOST).take_while(|(a, b)| a == b).count()
    };
    // Of equal matches the earliest is kept.
    let Some((length, start)) = (1..draft.len()).rev().map(|end| (matched(end), end)).max_by_key(|&(length, _)| length)
    else {
        return &[];
    };
    &draft[start..draft.len().min(start + (2 * length).min(MOST).min(room))]
}

#[cfg(test)]
mod tests {
    use super::propose;

    #[test]
    fn follows_the_longest_match() {
        let draft = [1, 2, 3, 9, 2, 3, 4, 5, 6, 7, 8];
        assert_eq!(propose(&[0, 9, 2, 3], &draft, 99), [4, 5, 6, 7, 8]);
        assert_eq!(propose(&[0, 3], &draft, 99), [9, 2]);
        assert_eq!(propose(&[9, 2, 3], &draft, 1), [4]);
        assert!(propose(&[0], &draft, 99).is_empty());
        assert!(propose(&[1], &[], 99).is_empty());
    }
}
