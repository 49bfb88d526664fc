import pytest

from blog.pages import footer, page_count, paginate

POSTS = ["a", "b", "c", "d", "e"]


def test_a_partial_page_counts():
    assert page_count(21, 10) == 3


def test_an_empty_blog_has_one_page():
    assert page_count(0, 10) == 1
    assert paginate([], 1, 10) == []


def test_each_page_has_its_posts():
    assert paginate(POSTS, 1, 2) == ["a", "b"]
    assert paginate(POSTS, 2, 2) == ["c", "d"]
    assert paginate(POSTS, 3, 2) == ["e"]


def test_a_page_past_the_end_is_an_error():
    with pytest.raises(IndexError):
        paginate(POSTS, 4, 2)


def test_footer():
    assert footer(POSTS, 2, 2) == "Page 2 of 3"
