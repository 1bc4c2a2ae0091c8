"""The signs by which the last page that was read says that a feed goes on."""

import difflib
import re
from collections.abc import Collection, Iterator, Mapping
from decimal import Decimal
from typing import Any

import msgspec

from tieout.documents import pointers
from tieout.scoring.source_spec import SourceSpec
from tieout.tables.header import column_key

# Names, as `_bare` gives them.
_HAS_MORE = re.compile(
    "(?:has|is)?more(?:pages|results|records|items|data|available|itemsincollection)?|hasnext(?:page)?"
    "|(?:is)?truncated|incompleteresults"
)
_OUTRIGHT = re.compile("hasmore(?:pages|results|records|items)?|hasnextpage")
_IS_LAST = re.compile("(?:is)?last(?:page)?|done|endofstream")
_NEXT = re.compile(
    "(?:odata)?next(?:page|records|results|continuation)?(?:ur[il]|link|href|cursor|token|offset|marker|number"
    "|key|id|start|batch)?|lastevaluatedkey"
)
#: Some feeds give one of these on their last page too, or repeat the one that they were sent.
_TOKEN = re.compile(
    "(?:end|after|page)?cursor(?:mark)?|(?:ms)?continu(?:e|ation)(?:token|key)?"
    "|(?:page|paging|pagination|resumption)token|offset|marker|bookmark|after|startingafter|scrollid"
)
_PAGE_COUNT = re.compile("(?:wp|pagination)?(?:totalpages|pagecount)|lastpage|(?:nb|num|numberof)?pages")
_ROW_COUNT = re.compile(
    "total(?:count|items|elements|results|records|entries|rows|hits|size)(?:count)?|odatacount|numfound|nbhits"
    "|(?:records?|results?|items?|rows?)count|recordstotal|wptotal|paginationtotal"
)
_PAGE_SIZE = re.compile("(?:items|hits)?perpage|pagesize|limit|maxresults|top")
_POSITION = re.compile(f"(?:current)?page|offset|skip|startat|{_PAGE_SIZE.pattern}")
_PAGING = re.compile(
    "links|meta|metadata|page|pages|pager|paging|pagination|(?:page|result|search)?info|responsemetadata"
    "|cursors?|total"
)
#: Beside these, or where it is the sum of the rows' amounts, a bare `total` is money.
_OF_A_BILL = re.compile("currency(?:code)?|subtotal|tax|vat|discount|shipping")
_AMOUNT = re.compile("amount|price|total|cost")
_PAGE_ADDRESS = re.compile(r"[?&](?:page|offset|cursor|after|skip|start)\w*=\w", re.IGNORECASE)
_LEADS_NO_FURTHER = re.compile(
    "(?:self|first|last|prev|previous|current)(?:page)?(?:ur[il]|link)?|href|ur[il]"
)


class PagesRead(msgspec.Struct, frozen=True, kw_only=True):
    """How far a feed was read. `page`, `headers` and `query` are those of the last page."""

    pages: int
    rows: Collection[Any]
    rows_on_page: int
    page: Any
    headers: Mapping[str, str]
    query: Mapping[str, str]


class _Field(msgspec.Struct, frozen=True):
    place: str
    key: str
    value: Any


def sign_of_more(reading: PagesRead, spec: SourceSpec) -> str | None:
    """The field or header that tells of more than was read, if there is one."""
    body = list(_around_the_list(reading.page, spec.at or ""))
    fields = [*body, *_headers(reading.headers)]
    if sure := next((field for field in fields if _says_more(field, reading)), None):
        return sure.place
    if any(_says_last(field, reading) for field in fields):
        return None
    likely = (
        field.place for field in fields if _leads_on(field, reading) or _counts_more(field, body, reading)
    )
    return next(likely, None) or _misnamed_next(body, reading, spec) or _full_page(fields, reading, spec)


def flags_more(page: Any, spec: SourceSpec) -> bool:
    """Whether a record says outright that its list goes on. Any weaker sign may be a field of its own."""
    fields = _around_the_list(page, spec.at or "")
    return any(field.value is True and _OUTRIGHT.fullmatch(field.key) for field in fields)


def _around_the_list(page: Any, at: str) -> Iterator[_Field]:
    """The fields of the page, and of each object on the way to its list."""
    place = ""
    for part in [*pointers.parts(at), ""]:
        if not isinstance(page, dict):
            break
        yield from _fields(page, place)
        page, place = page.get(part), f"{place}/{pointers.escape(part)}"


def _fields(fields: dict[str, Any], place: str) -> Iterator[_Field]:
    for name, value in fields.items():
        key, here = _bare(name), f"{place}/{pointers.escape(name)}"
        if key == "total" and isinstance(value, dict) and "relation" in value:  # As Elasticsearch counts.
            yield _Field(here, "totalcount", value.get("value"))
        elif isinstance(value, dict) and _PAGING.fullmatch(key):
            yield from _fields(value, here)
        elif isinstance(value, list) and key in ("links", "link") and any(map(_is_next_link, value)):
            yield _Field(here, "next", True)
        else:
            yield _Field(here, key, _typed(value))


def _headers(headers: Mapping[str, str]) -> Iterator[_Field]:
    for name, text in headers.items():
        key = _bare(name).removeprefix("x")
        if key == "contentrange":
            key, text = "totalcount", "" if text.startswith("bytes") else text.rpartition("/")[2]
        yield _Field(f"the header {name}", key, _typed(text))


def _typed(value: object) -> object:
    """Headers, and some feeds, write counts and flags as text."""
    if not isinstance(value, str):
        return value
    if re.fullmatch("-?[0-9]{1,18}", value):
        return int(value)
    return {"true": True, "false": False, "null": None}.get(value.lower(), value)


def _says_more(field: _Field, reading: PagesRead) -> bool:
    if type(field.value) is int and _PAGE_COUNT.fullmatch(field.key):
        return field.value > reading.pages
    if type(field.value) is int and _ROW_COUNT.fullmatch(field.key):
        return field.value > len(reading.rows)
    if _IS_LAST.fullmatch(field.key):
        return field.value is False
    return bool(field.value and _HAS_MORE.fullmatch(field.key))


def _says_last(field: _Field, reading: PagesRead) -> bool:
    """A count is not enough for this, since some feeds count only the page's own rows."""
    if type(field.value) is int and _PAGE_COUNT.fullmatch(field.key):
        return field.value == reading.pages
    if field.key in ("incompleteresults", "done"):
        return False
    return bool(
        (field.value is False and _HAS_MORE.fullmatch(field.key))
        or (field.value is True and _IS_LAST.fullmatch(field.key))
    )


def _leads_on(field: _Field, reading: PagesRead) -> bool:
    if not field.value or field.value == -1:
        return False
    if _NEXT.fullmatch(field.key):
        return True
    if _TOKEN.fullmatch(field.key):
        is_position = type(field.value) is int and field.value == len(reading.rows) - reading.rows_on_page
        return (
            bool(reading.rows_on_page) and not is_position and str(field.value) not in reading.query.values()
        )
    is_address = isinstance(field.value, str) and _PAGE_ADDRESS.search(field.value)
    return bool(is_address) and reading.pages == 1 and not _LEADS_NO_FURTHER.fullmatch(field.key)


def _counts_more(field: _Field, body: list[_Field], reading: PagesRead) -> bool:
    if (
        field.key not in ("total", "count")
        or type(field.value) is not int
        or field.value <= len(reading.rows)
    ):
        return False
    if field.key == "count" or any(_POSITION.fullmatch(other.key) for other in body):
        return True
    return not any(_OF_A_BILL.fullmatch(other.key) for other in body) and field.value not in _sums(
        reading.rows
    )


def _sums(rows: Collection[Any]) -> Collection[int | Decimal]:
    sums: dict[str, int | Decimal] = {}
    for row in rows:
        for name, value in row.items() if isinstance(row, dict) else ():
            if type(value) in (int, Decimal) and _AMOUNT.search(name.lower()):
                sums[name] = sums.get(name, 0) + value
    return sums.values()


def _misnamed_next(body: list[_Field], reading: PagesRead, spec: SourceSpec) -> str | None:
    """A filled field that is called almost as the profile's `next`, which has led nowhere."""
    if not spec.next or reading.pages > 1 or any(field.place == spec.next for field in body):
        return None
    filled = {field.key: field.place for field in body if field.value and type(field.value) in (str, int)}
    alike = difflib.get_close_matches(_bare(pointers.parts(spec.next)[-1]), filled, 1, 0.75)
    return filled[alike[0]] if alike else None


def _full_page(fields: list[_Field], reading: PagesRead, spec: SourceSpec) -> str | None:
    """An only page with as many rows as a page may hold, where nothing says that they are all."""
    for field in fields:
        is_total = field.key == "total" or _ROW_COUNT.fullmatch(field.key)
        if is_total or field.place == spec.next or _NEXT.fullmatch(field.key):
            return None
    asked = (_Field(f"the query's {name}", _bare(name), _typed(text)) for name, text in reading.query.items())
    sizes = (field for field in (*fields, *asked) if _PAGE_SIZE.fullmatch(field.key))
    full = next((field for field in sizes if field.value == len(reading.rows) > 1), None)
    is_alone = reading.pages == 1 and "link" not in reading.headers
    return f"a page that is full by {full.place}" if full and is_alone else None


def _is_next_link(link: object) -> bool:
    return isinstance(link, dict) and "next" in (link.get("rel"), link.get("relation"))


def _bare(name: str) -> str:
    return re.sub("[-.@$]", "", column_key(name))
