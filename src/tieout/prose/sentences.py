"""Where sentences start and end. The end of a line ends one too, unless the line was only wrapped."""

import re

_ABBREVIATIONS = (
    "e.g", "i.e", "vs", "approx", "incl", "excl", "Rs", "Mr", "Mrs", "Ms", "Dr", "Prof", "St", "Apt",
    "Jan", "Feb", "Mar", "Apr", "Jun", "Jul", "Aug", "Sep", "Sept", "Oct", "Nov", "Dec",
)  # fmt: skip
_NOT_ABBREVIATED = "".join(rf"(?<!\b{re.escape(word)}\.)" for word in _ABBREVIATIONS)
_NOT_A_NUMBERED_ITEM = (
    r"(?<!^\d\.)(?<!^\d\d\.)(?<!^[ >] \d\.)(?<!^   \d\.)(?<!^    \d\.)(?<!^\*\*\d\.)(?<!# \d\.)"
)
# It opens with a set of characters, which the engine finds without trying the rest at every place.
_END = re.compile(
    r"[.!?\n](?:(?<=\n)(?:(?<![a-z,]\n)|(?![a-z]+[ ,.])|(?P<field>(?=[a-z][a-z\d ]{0,40}:)))"
    rf"|(?=[*_\"”’)~]{{0,3}}+ ){_NOT_ABBREVIATED}{_NOT_A_NUMBERED_ITEM}[*_\"”’)~]{{0,3}}+ ++"
    r"(?:(?=[^a-z\d\n|])|(?<![A-Z]\. )(?<!\.[a-z]\. )(?<!etc\. )(?<!\.\. )(?<![\"”’)] )(?=[a-z])))",
    re.MULTILINE,
)


def sentence_starts(text: str) -> list[int]:
    """The offsets at which sentences start, from 0. Each runs to the next, with the space after it."""
    ends = _END.finditer(text)
    return [0, *[one.end() for one in ends if one.lastgroup is None or _ends_a_field(text, one.start())]]


def _ends_a_field(text: str, end: int) -> bool:
    """Lines such as `status: sent` and `sent to: Ann` are two fields, and no wrapped sentence."""
    return ": " in text[text.rfind("\n", 0, end) + 1 : end]
