"""Rego's `regex.*` builtins that the module leaves to its host. RE2 has Go's syntax and never backtracks."""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import Any

from tieout.gate.rego.terms import UndefinedError, count, text

_REFERENCE = re.compile(rb"\$(?:(\$)|(\w+)|\{(\w+)\})")


@lru_cache(maxsize=256)
def _compiled(pattern: str) -> Any:
    import re2  # type: ignore[import-untyped]

    options = re2.Options()
    options.log_errors = False
    try:
        return re2.compile(pattern.encode(), options)
    except re2.error as error:
        raise UndefinedError from error


def _matches(pattern: object, subject: bytes) -> Iterator[Any]:
    """As in Go, an empty match straight after another match does not count."""
    compiled, position, last_end = _compiled(text(pattern)), 0, -1
    while position <= len(subject) and (found := compiled.search(subject, position)):
        start, end = found.span()
        if end > start or start != last_end:
            yield found
        position, last_end = end + (end == start), end
        while position < len(subject) and subject[position] & 0xC0 == 0x80:  # Inside a character.
            position += 1


def matches(pattern: str, value: str) -> bool:
    """Whether a pattern matches anywhere in a text."""
    return _compiled(pattern).search(value.encode()) is not None


def find_n(pattern: object, value: object, most: object) -> list[str]:
    """`regex.find_n`: the first matches, or all of them if `most` is negative."""
    _compiled(text(pattern))  # A bad pattern is undefined even where no match is asked for.
    found = islice(_matches(pattern, text(value).encode()), None if count(most) < 0 else count(most))
    return [match.group().decode() for match in found]


def split(pattern: object, value: object) -> list[str]:
    """`regex.split`: the pieces between the matches, as Go cuts them."""
    subject, pieces, start, end = text(value).encode(), [], 0, 0
    for match in _matches(pattern, subject):
        end = match.start()
        if match.end():
            pieces.append(subject[start:end].decode())
        start = match.end()
    if end != len(subject) or (pattern and not subject):
        pieces.append(subject[start:].decode())
    return pieces


def replace(value: object, pattern: object, template: object) -> str:
    """`regex.replace`. In the template, `$1` and `${name}` stand for a match's groups."""
    subject, replacement, pieces, done = text(value).encode(), text(template).encode(), [], 0
    for match in _matches(pattern, subject):
        pieces += [subject[done : match.start()], _expanded(replacement, match)]
        done = match.end()
    return b"".join([*pieces, subject[done:]]).decode()


def _expanded(template: bytes, match: Any) -> bytes:
    def group(reference: re.Match[bytes]) -> bytes:
        if reference[1]:
            return b"$"
        name = reference[2] or reference[3]
        number = int(name) if name.isdigit() else match.re.groupindex.get(name, -1)
        return (match.group(number) or b"") if 0 <= number <= match.re.groups else b""

    return _REFERENCE.sub(group, template)
