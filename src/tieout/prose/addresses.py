"""Web and mail addresses in text, and the whole words between them."""

import re
import unicodedata
from collections.abc import Iterator

#: Without a scheme, a path or "www.", a name is taken for a site only if it ends in one of these or in
#: two letters, and those are not the usual ending of a file's name.
_GENERIC = (
    "com|net|org|edu|gov|int|info|biz|app|dev|xyz|top|site|online|shop|store|link|club|cloud|tech|example"
)
_FILE_ENDINGS = "md|py|js|ts|rs|rb|cs|sh|gz|db"

_LABEL = r"[^\W_](?:[\w-]{0,62})"
_REST = r"[^\s<>\"`|\\^{}\[\]]*+"
#: Chinese and Japanese put no space around an address, so a word ends where their scripts begin or end.
_UNSPACED = r"\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u4dbf\u4e00-\u9fff"
_LETTERS = rf"(?:[{_UNSPACED}]++|(?:[^\W{_UNSPACED}]++|[%+-])++)"
_MAILBOX = rf"{_LETTERS}(?:[.'’&=#]{_LETTERS})*+"
_DOMAIN = rf"(?:[{_UNSPACED}]++|[^\W{_UNSPACED}]++|-++(?=\w))"
_MAIL_HOST = rf"{_DOMAIN}(?:\.{_DOMAIN}|-++(?=\w)|(?<=-){_DOMAIN})*+"
_DOTTED_NAME = re.compile(r"[^\W_][\w-]*+(?:\.[\w-]++)*+")
_HOST = re.compile(rf"{_LABEL}(?:\.{_LABEL})++")
_SITE = re.compile(
    rf"(?i:www\.).*|.*\.(?:(?i:{_GENERIC})|(?!{_FILE_ENDINGS})[a-z]{{2}})|[0-9]{{1,3}}(?:\.[0-9]{{1,3}}){{3}}"
)
# Its sets of letters take long to compile, so that is left to the first use. `re` keeps the result.
_PIECE = (
    rf"(?P<link>[A-Za-z]{{2,16}}+://(?:\[[0-9A-Fa-f:.]++\])?{_REST})"
    rf"|(?P<word>{_MAILBOX})"
    rf"(?:(?P<mail>@{_MAIL_HOST})|(?P<path>(?::[0-9]{{1,5}})?[/?](?=[^\s?]){_REST}))?"
)
#: A price, a time or a version, as in `3@5.00`, `meet@5pm` and `lodash@4.17.21`.
_NO_HOST = re.compile(r"@[0-9]{1,6}(?:\.[0-9]{1,6}){0,2}(?i:[ap]m)?")
_CLOSERS = ".,;:!?'’”»*_~"
_SCHEME = re.compile(r"\A[a-z]{2,16}://")


def find_addresses(text: str) -> Iterator[tuple[int, int]]:
    """The start and end of each web or mail address."""
    return ((start, end) for start, end, is_address in _pieces(text) if is_address)


def whole_words(text: str) -> Iterator[str]:
    """Each word or address. No part of an address counts as a word of its own."""
    for start, end, is_address in _pieces(text):
        word = text[start:end]
        yield word if is_address else word.removesuffix("'s").removesuffix("’s")


def comparable(value: str) -> str:
    """Without case and spare spaces. A web address also loses its scheme and a final slash."""
    value = " ".join(unicodedata.normalize("NFC", value.lower()).split())
    if "/" not in value:
        return value
    bare = _SCHEME.sub("", value)
    return bare.removesuffix("/") if bare != value or _HOST.match(bare) else value


def _pieces(text: str) -> Iterator[tuple[int, int, bool]]:
    for found in re.finditer(_PIECE, text):
        start, end = _trimmed(text, *found.span())
        slashes = found["path"] or ("//" if text.endswith("//", 0, start) else None)
        if found["mail"] and _NO_HOST.fullmatch(found["mail"]):
            yield start, end, _is_site(found["word"], None)
            continue
        if found["link"] or found["mail"] or _is_site(found["word"].strip("_"), slashes):
            yield start, end, True
            continue
        if found["path"]:
            yield from ((*word.span(), False) for word in _plain_words(text, *found.span()))
        elif start < end:
            yield start, end, False
        if "." in found[0] or "@" in found[0]:
            yield from ((*place, True) for place in _sites_within(text, start, end))


def _plain_words(text: str, start: int, end: int) -> Iterator[re.Match[str]]:
    return re.compile(_MAILBOX).finditer(text, start, end)


def _sites_within(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """In `and/www.example.com` and `url=example.com`, an address is joined to a word before it."""
    for word in _plain_words(text, start, end):
        if text.startswith("@", word.end()):
            yield word.start(), end
            return
        for name in _DOTTED_NAME.finditer(text, *word.span()):
            if _is_site(name[0], None):
                is_possessive = text[name.end() : end] in ("'s", "’s")
                yield name.start(), name.end() if is_possessive else end
                return


def _is_site(word: str, path: str | None) -> bool:
    if "." not in word or len(word) > 253 or not _HOST.fullmatch(word):
        return False
    return bool(_SITE.fullmatch(word) or (path and word.rpartition(".")[2].isalpha() and word[-2] != "."))


def _trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """Without Markdown's emphasis, and without the punctuation and brackets of the sentence around it."""
    unopened = text.count(")", start, end) - text.count("(", start, end)
    while start < end and (text[end - 1] in _CLOSERS or (text[end - 1] == ")" and unopened > 0)):
        unopened -= text[end - 1] == ")"
        end -= 1
    while start < end and text[start] == "_":
        start += 1
    return start, end
