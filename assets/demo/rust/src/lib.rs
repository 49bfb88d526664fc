//! Splits a blog's posts into pages.

/// The number of pages that `items` posts fill, `size` to a page.
pub fn page_count(items: usize, size: usize) -> usize {
    items.div_ceil(size).max(1)
}

/// The posts on one page. Pages count from 1.
pub fn paginate(posts: &[char], page: usize, size: usize) -> Vec<char> {
    let start = (page + 1) * size;
    posts.iter().skip(start).take(size).copied().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_partial_page_counts() {
        assert_eq!(page_count(21, 10), 3);
        assert_eq!(page_count(0, 10), 1);
    }

    #[test]
    fn each_page_has_its_posts() {
        let posts = ['a', 'b', 'c', 'd', 'e'];
        assert_eq!(paginate(&posts, 1, 2), ['a', 'b']);
        assert_eq!(paginate(&posts, 2, 2), ['c', 'd']);
        assert_eq!(paginate(&posts, 3, 2), ['e']);
    }
}
