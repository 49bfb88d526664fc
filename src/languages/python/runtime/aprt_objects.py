"""Reads what objects and classes have stored, and runs none of their code."""

from __future__ import annotations

import itertools
import types
from collections.abc import Callable
from typing import Any

MISSING = object()
# What libraries keep in an object for themselves.
BOOKKEEPING = ("_sa_", "__pydantic_", "_prefetched_objects_cache")


def of_class(kind: type, name: str) -> Any:
    """An attribute of a class, whatever its metaclass does."""
    return type.__dict__[name].__get__(kind)


def per_class(find: Callable[[type, str], Any]) -> Callable[[type, str], Any]:
    """Remembers by identity, since hashing a class would ask its metaclass."""
    known: dict[tuple[int, str], tuple[type, Any]] = {}

    def remembered(kind: type, name: str) -> Any:
        entry = known.get((id(kind), name))
        if entry is None:
            entry = known[id(kind), name] = (kind, find(kind, name))
        return entry[1]

    return remembered


def inherited(kind: type, name: str) -> Any:
    for base in of_class(kind, "__mro__"):
        found = of_class(base, "__dict__").get(name, MISSING)
        if found is not MISSING:
            return found
    return MISSING


# Unlike a class's constants, how it stores things does not change.
machinery = per_class(inherited)


@per_class
def slots(kind: type, _: str) -> Any:
    bases = [of_class(base, "__dict__") for base in of_class(kind, "__mro__")]
    members = (pair for base in bases if "__slots__" in base for pair in base.items())
    return [(n, m) for n, m in members if type(m) is types.MemberDescriptorType]


def own_fields(value: Any) -> dict[str, Any]:
    getter = machinery(type(value), "__dict__")
    if type(getter) in (types.GetSetDescriptorType, types.MemberDescriptorType):
        fields = getter.__get__(value)
        if type(fields) in (dict, types.MappingProxyType):
            return fields  # type: ignore[no-any-return]
    return {}


def attribute(value: Any, name: str) -> Any:
    """What is stored under a name. A property has nothing."""
    declared = inherited(type(value), name)
    if type(declared) is types.MemberDescriptorType:
        try:
            return declared.__get__(value)
        except AttributeError:
            return MISSING
    if machinery(type(declared), "__set__") is not MISSING:
        return MISSING
    if machinery(type(declared), "__get__") is not MISSING:
        declared = MISSING
    return own_fields(value).get(name, declared)


def is_bookkeeping(name: Any, value: Any) -> bool:
    if type(name) is str and name.startswith(BOOKKEEPING):
        return True
    return bool(of_class(type(value), "__name__") == "ModelState")


def stored(value: Any, most: int) -> tuple[int, list[tuple[str, Any]]]:
    """How many fields an object has, and the first of them."""
    fields = []
    for name, member in slots(type(value), ""):
        try:
            fields.append((name, member.__get__(value)))
        except AttributeError:
            continue
    own = own_fields(value)
    length = len(fields) + len(own)
    fields += itertools.islice(own.items(), most + len(BOOKKEEPING))
    kept = [field for field in fields if not is_bookkeeping(*field)]
    labelled = [(name + "=" if type(name) is str else "", item) for name, item in kept]
    return length - len(fields) + len(kept), labelled
