"""The signs by which the last page that was read says that a feed goes on."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from tieout.documents import pointers
from tieout.tables.header import column_key

#: Names as `_bare` gives them.
_MORE = re.compile(
    "(?:odata)?next(?:page|records|continuation)?(?:ur[il]|link|cursor|token|offset|marker|number)?"
    "|(?:has)?more(?:pages|results|records|items)?|hasnext(?:page)?|(?:is)?truncated|lastevaluatedkey"
)
_IS_LAST = re.compile("(?:is)?last(?:page)?")
_PAGE_COUNT = re.compile("(?:wp|pagination)?(?:totalpages|pagecount)|lastpage")
_ROW_COUNT = re.compile("total(?:count|items|elements|results|records|entries)|odatacount")
#: A bare `total` may be a sum of money, so it counts rows only beside one of these.
_POSITION = re.compile("(?:current|per)?page|pagesize|limit|offset|skip|startat")
_PAGING = re.compile("links|meta|metadata|page|pages|paging|pagination|pageinfo|responsemetadata")


def in_headers(headers: Mapping[str, str], pages: int, rows: int) -> str | None:
    """The header that tells of more than the `pages` and `rows` that were read, if there is one."""
    for name, text in headers.items():
        key = _bare(name).removeprefix("x")
        if key == "contentrange":
            key, text = "totalcount", "" if text.startswith("bytes") else text.rpartition("/")[2]
        value = int(text) if re.fullmatch("[0-9]{1,18}", text) else text
        if text.lower() not in ("false", "null") and _says_more(key, value, pages, rows):
            return f"the header {name}"
    return None


def in_body(page: Any, at: str, pages: int, rows: int) -> str | None:
    """A pointer to such a field, in the page or in any object on the way to its list."""
    place = ""
    for part in [*pointers.parts(at), ""]:
        if not isinstance(page, dict):
            break
        if sign := next(_signs(page, place, pages, rows), None):
            return sign
        page, place = page.get(part), f"{place}/{pointers.escape(part)}"
    return None


def _signs(fields: dict[str, Any], place: str, pages: int, rows: int) -> Iterator[str]:
    has_position = any(_POSITION.fullmatch(_bare(name)) for name in fields)
    for name, value in fields.items():
        key, here = _bare(name), f"{place}/{pointers.escape(name)}"
        if _says_more(
            "totalcount" if has_position and key in ("total", "count") else key, value, pages, rows
        ):
            yield here
        elif isinstance(value, dict) and _PAGING.fullmatch(key):
            yield from _signs(value, here, pages, rows)
        elif isinstance(value, list) and key in ("links", "link") and any(map(_is_next_link, value)):
            yield here


def _says_more(key: str, value: object, pages: int, rows: int) -> bool:
    if type(value) is int and _PAGE_COUNT.fullmatch(key):
        return value > pages
    if type(value) is int and _ROW_COUNT.fullmatch(key):
        return value > rows
    return value is False if _IS_LAST.fullmatch(key) else bool(value and _MORE.fullmatch(key))


def _is_next_link(link: object) -> bool:
    return isinstance(link, dict) and "next" in (link.get("rel"), link.get("relation"))


def _bare(name: str) -> str:
    return re.sub("[-.@]", "", column_key(name))
