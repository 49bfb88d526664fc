"""Reads the data types of well-known libraries, each through its library's own class.

A subclass of the program's may override anything, so no method is looked up on the value.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

from aprt_objects import of_class, per_class

MOST = 12


class Content(NamedTuple):
    start: str
    end: str
    length: int
    items: Iterable[tuple[str, Any]]


class Text(NamedTuple):
    text: str


def unlabelled(items: Iterable[Any]) -> Iterable[tuple[str, Any]]:
    return (("", item) for item in items)


def rows(array: Any) -> Content:
    first = array[:MOST]
    return Content(
        "[", "]", len(array), unlabelled(map(rows, first) if array.ndim > 1 else first)
    )


def array(base: Any, value: Any) -> Any:
    plain = base.view(value, base)
    if not plain.ndim:
        return plain[()]
    return rows(plain)._replace(start="array([", end=f"], shape={plain.shape})")


def scalar(base: Any, value: Any) -> Any:
    kind = base.__dict__["dtype"].__get__(value).kind
    # These have no equal among Python's own types.
    if kind in "mM" or isinstance(item := base.item(value), base):
        return Text(str(value))
    return item


def frame(base: Any, value: Any) -> Content:
    plain = base(value, copy=False)
    height, width = plain.shape

    def column(index: int) -> tuple[str, Content]:
        cells = unlabelled(plain.iloc[:3, index].tolist())
        return f"{name(plain.columns[index])}: ", Content("[", "]", height, cells)

    columns = map(column, range(width))
    return Content("DataFrame({", f"}}, shape={plain.shape})", width, columns)


def series(base: Any, value: Any) -> Content:
    plain = base(value, copy=False)
    items = ((f"{name(key)}: ", item) for key, item in plain.iloc[:MOST].items())
    return Content("Series({", f"}}, shape={plain.shape})", len(plain), items)


def name(key: Any) -> str:
    """The label of a row or a column, which may be any object."""
    if type(key) is tuple:
        return f"({', '.join(map(name, key))})"
    package = str(of_class(type(key), "__module__")).partition(".")[0]
    is_known = package in ("builtins", "datetime", "numpy", "pandas")
    return repr(key) if type(key) is str else str(key) if is_known else "…"


def index(base: Any, value: Any) -> Content:
    items = unlabelled(
        base.tolist(base.take(value, range(min(MOST, base.__len__(value)))))
    )
    return Content("Index([", "])", base.__len__(value), items)


def row(base: Any, value: Any) -> Content:
    is_sqlite = base.__module__ == "sqlite3"
    names = base.keys(value) if is_sqlite else base._fields.__get__(value)
    items = zip((f"{column}=" for column in names), base.__iter__(value))
    return Content("Row(", ")", len(names), items)


def printed(base: Any, value: Any) -> Text:
    return Text(base.__repr__(value))


# By the package and the name of a class.
READERS: dict[tuple[str, str], Callable[[Any, Any], Any]] = {
    ("numpy", "ndarray"): array,
    ("numpy", "generic"): scalar,
    ("numpy", "dtype"): printed,
    ("pandas", "DataFrame"): frame,
    ("pandas", "Series"): series,
    ("pandas", "Index"): index,
    ("pandas", "NaTType"): printed,
    ("pandas", "NAType"): printed,
    ("pandas", "Timedelta"): printed,
    ("pandas", "Period"): printed,
    ("sqlalchemy", "Row"): row,
    ("sqlite3", "Row"): row,
}


@per_class
def reader(kind: type, _: str) -> Any:
    """How to read a value of this class, and the library's class, if there is one."""
    for base in of_class(kind, "__mro__"):
        package = str(of_class(base, "__module__")).partition(".")[0]
        read = READERS.get((package, of_class(base, "__name__")))
        if read:
            return read, base
    return None
