"""Ids in prose: `#W2378156`, `credit_card_4421486`, `INV-2024-001`, `ann@example.com`."""

import re

import msgspec

SHORTEST, LONGEST = 5, 100

#: A run of letters and digits, with the marks that ids and addresses have inside them.
TOKEN = re.compile(r"[A-Za-z0-9]++(?:(?:[_.@+-]|\\_)[A-Za-z0-9]++)*+")
# Only a token with a digit or an @ can be an id, and these are quick to find.
_CANDIDATE = re.compile(r"[0-9@][A-Za-z0-9_.@+\\-]*+")
_OPENING = re.compile(r"[A-Za-z0-9_.+\\-]++")
_SHAPES = (
    r"\d{6,}",
    r"[^@]+@[^@]+\.[A-Za-z]{2,}",
    r"(?=.*\d)(?=.*[A-Z_])(?![A-Z][a-z]+-)[\w-]+",
    r"[a-z]+-?\d{4,}",
    r"(?=.*\d)(?=.*[a-f])(?:[0-9a-f]{7,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12})",
)
_ID = re.compile("|".join(_SHAPES))
_MEASURE = re.compile(r"\d[\d.:-]*(?:T[\d.-]+Z?|-?[A-Za-z]{1,3}|-[A-Za-z-]+)|[A-Z]{3}\d+\.\d+")
_EXAMPLE = re.compile(
    r"\b(?:e\.g|example|for instance|such as|format|like)\b[^.\n]*(?:\.,? ?)?[^.\n]{0,30}$", re.IGNORECASE
)
_EXAMPLE_REACH = 50


class Identifier(msgspec.Struct, frozen=True):
    """`name` has no leading # and none of Markdown's backslashes."""

    name: str
    start: int
    end: int


def find_identifiers(text: str) -> list[Identifier]:
    """In order of place. A code of letters alone cannot be told from a word, so it is not found."""
    found, backwards = [], text[::-1]
    for candidate in _CANDIDATE.finditer(text):
        start, end = candidate.span()
        if opening := _OPENING.match(backwards, len(text) - start):
            start -= len(opening[0])
        for token in TOKEN.finditer(text, start, end) if end - start >= SHORTEST else ():
            if is_identifier(name := token[0].replace("\\", "")):
                found.append(Identifier(name, *token.span()))
    return found


def is_identifier(token: str) -> bool:
    """Whether a whole token has the shape of an id, and not that of a word, a date or a measure."""
    return SHORTEST <= len(token) <= LONGEST and bool(_ID.fullmatch(token)) and not _MEASURE.fullmatch(token)


def is_example(text: str, start: int) -> bool:
    """Whether what stands at `start` only shows a format, as after "e.g." or "such as"."""
    return bool(_EXAMPLE.search(text[max(0, start - _EXAMPLE_REACH) : start]))
