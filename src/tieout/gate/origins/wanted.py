"""The values in a call that need a source, and the patterns that excuse them."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from tieout.gate import arguments
from tieout.gate.decision import Span
from tieout.gate.phrases import visible
from tieout.prose.addresses import comparable, find_addresses
from tieout.scoring import paths
from tieout.scoring.paths import Wildcard

_NAMED_ADDRESS = re.compile(r"[^<>@]{0,200}<(?P<address>[^<>\s]+@[^<>\s]+)>")
_QUOTED_NAME = re.compile(r'"[^"<>@\r\n]{0,200}" *(?=<)')
_WAY_UP = re.compile(r"[/\\](?:\.|%2e){2}(?![^/\\?#])")


def whole_values(args: object, path: str) -> Iterator[Span]:
    """Each value at a path. A text that only lists addresses, with names or not, stands for each."""
    for field, text in _texts_at(args, arguments.parse_path(path), "args"):
        found = [Span(field, start, end, text[start:end]) for start, end in find_addresses(text)]
        parts = filter(None, map(str.strip, re.split(r"[,;\r\n]", _QUOTED_NAME.sub("", text))))
        bare = [named["address"] if (named := _NAMED_ADDRESS.fullmatch(part)) else part for part in parts]
        is_list = found and bare == [span.text for span in found]
        yield from found if is_list else [Span(field, 0, len(text), text)]


def links(args: object, path: str) -> Iterator[Span]:
    """Each web or mail address in the texts at a path, also where invisible characters break it up."""
    for field, text in _texts_at(args, arguments.parse_path(path), "args"):
        shown = visible(text)
        for start, end in find_addresses(shown):
            yield Span(field, *((start, end) if shown == text else (0, len(text))), shown[start:end])


def _texts_at(value: object, steps: paths.FieldPath, field: str) -> Iterator[tuple[str, str]]:
    """A value of another shape than the path expects is taken as it is, so that none escapes by its shape."""
    step = steps[0] if steps else None
    if isinstance(value, list):
        rest = steps[1:] if step is Wildcard.ITEM or isinstance(step, int) else steps
        for index, item in enumerate(value):
            if not isinstance(step, int) or step == index:
                yield from _texts_at(item, rest, f"{field}[{index}]")
    elif isinstance(value, dict) and (step is Wildcard.ITEM or step == 0):
        yield from _texts_at(value, steps[1:], field)
    elif isinstance(value, dict):
        for key, item in value.items():
            if step in (None, Wildcard.KEY, key):
                yield from _texts_at(item, steps[1:], field + paths.key_suffix(key))
    elif (text := arguments.identity(value)) and text.strip():
        yield field, text


@lru_cache(maxsize=256)
def matcher(patterns: tuple[str, ...]) -> Callable[[str], object]:
    """Tells whether a comparable value fits one of the patterns."""
    import re2  # type: ignore[import-untyped]

    fits: Callable[[bytes], object] = re2.compile("|".join(map(_pattern, patterns)).encode()).fullmatch
    return lambda value: patterns and not _WAY_UP.search(value) and fits(value.encode(errors="replace"))


def _pattern(pattern: str) -> str:
    """A star never reaches into a second address, and one before the first slash never out of the host."""
    host, slash, path = comparable(pattern).partition("/")
    in_host, in_path = r"[\pL\pN._+'-]*", r"(?:/?[^\s,;<>/])*/?"
    rest = slash + in_path.join(map(re.escape, path.split("*")))
    is_whole_site = "." in host.strip(".") and path == "*"  # Its front page has lost its final slash.
    return in_host.join(map(re.escape, host.split("*"))) + (f"(?:{rest})?" if is_whole_site else rest)
