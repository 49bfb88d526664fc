"""Splits a blog's posts into pages."""


def page_count(items, size):
    """The number of pages that `items` posts fill, `size` to a page."""
    if items == 0:
        return 1
    return (items + size - 1) // size


def paginate(posts, page, size):
    """The posts on one page. Pages count from 1."""
    if page < 1 or page > page_count(len(posts), size):
        raise IndexError(f"there is no page {page}")
    start = (page + 1) * size
    end = start + size
    return posts[start:end]


def footer(posts, page, size):
    """The line under a page, such as "Page 2 of 3"."""
    return f"Page {page} of {page_count(len(posts), size)}"
