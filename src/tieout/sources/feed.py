"""A record from an HTTP JSON feed."""

import time
from collections.abc import Mapping
from functools import partial
from typing import Any
from urllib.parse import quote

import httpx

from tieout.documents import files, json_text
from tieout.environment import secrets
from tieout.errors import InputError, UnavailableError
from tieout.scoring.source_spec import MAX_PAGES, SourceSpec
from tieout.sources import pages, unread
from tieout.sources.selection import select
from tieout.sources.source import Subject, fill, within

_MISSING: Any = object()


class _Allowance:
    """The time and the bytes that all the pages of one reading have between them."""

    def __init__(self, deadline: float) -> None:
        self._deadline, self._size = deadline, 0

    def spend(self, size: int) -> None:
        self._size += size
        files.check_size(self._size, "the feed's answer")
        if time.monotonic() > self._deadline:
            raise httpx.ReadTimeout("")


class FeedSource:
    """Sends GET alone, and follows no redirect: one could carry the headers to another host."""

    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        self._url, self._headers = url, headers
        self._client = httpx.Client()

    def read(self, spec: SourceSpec, subject: Subject) -> object | None:
        """As `Source.read`. A feed that was not read to its end does not show that a subject is absent."""
        try:
            document, gap = within(spec.timeout, partial(self._read_pages, spec, subject))
        except httpx.TimeoutException:
            raise UnavailableError(f"no answer in {spec.timeout:g} seconds") from None
        except (httpx.LocalProtocolError, httpx.InvalidURL, UnicodeError):
            # Their messages quote the header or URL at fault, in escaped forms that would hide a secret.
            raise UnavailableError("the URL or a header holds a character that HTTP does not allow") from None
        except (httpx.HTTPError, InputError) as error:
            cause = secrets.conceal(str(error) or type(error).__name__, self._url, *self._headers.values())
            raise UnavailableError(cause) from None
        if document is _MISSING:
            return None
        record = select(document, spec, subject)
        if gap and (record is None or isinstance(record, list)):
            raise UnavailableError(gap)
        return record

    def _read_pages(self, spec: SourceSpec, subject: Subject) -> tuple[Any, str | None]:
        """The pages as one document, and why it may lack rows, if the last page gives a reason."""
        allowance = _Allowance(time.monotonic() + spec.timeout)
        base = secrets.expand(self._url)
        first = httpx.URL(_address(base, fill(spec.path or "", subject, _segment)))
        response, document = self._get(first, spec, allowance, may_be_missing="{" in (spec.path or ""))
        if document is _MISSING:
            return document, None
        whole = pages.collection(document, spec, subject)
        if whole is None:
            if pages.holds_a_list(document, spec) and (
                pages.next_address(response, document, spec, first) or unread.flags_more(document, spec)
            ):
                raise UnavailableError(
                    "the feed has further pages; point at the list that they share with at"
                )
            return document, _failure(document)
        page, seen, before = document, {first}, 0
        while address := pages.next_address(response, page, spec, first):
            address = _with_own_query(address, httpx.URL(base))
            _check_may_go_on(address, seen, spec)
            seen.add(address)
            response, page = self._get(address, spec, allowance, may_be_missing=False)
            before = len(whole)
            pages.extend(whole, pages.collection(page, spec, subject))
        reading = unread.PagesRead(
            pages=len(seen),
            rows=whole,
            rows_on_page=len(whole) - before,
            page=page,
            headers=response.headers,
            query=response.url.params,
        )
        return document, _gap(reading, spec)

    def _get(
        self, url: httpx.URL, spec: SourceSpec, allowance: _Allowance, *, may_be_missing: bool
    ) -> tuple[httpx.Response, Any]:
        headers = {"Accept": "application/json", "Cache-Control": "no-cache"}
        headers |= {name: secrets.expand(value) for name, value in self._headers.items()}
        with self._client.stream("GET", url, headers=headers, timeout=spec.timeout) as response:
            if response.status_code == 404 and may_be_missing:
                return response, _MISSING
            if response.status_code != 200:
                raise UnavailableError(f"the feed answered with status {response.status_code}")
            body = bytearray()
            for chunk in response.iter_bytes():
                body += chunk
                allowance.spend(len(chunk))
        return response, json_text.loads(bytes(body), "the feed's answer")


def _gap(reading: unread.PagesRead, spec: SourceSpec) -> str | None:
    if more := unread.sign_of_more(reading, spec):
        return (
            f"the feed was not read to its end: {more} says that there is more; "
            "set next in the profile's [source] to the field that leads to the next page"
        )
    # Beside rows, errors may be about those rows.
    return _failure(reading.page) if not reading.rows_on_page or reading.rows is reading.page else None


def _failure(page: object) -> str | None:
    """GraphQL and many other feeds answer with status 200 when they fail."""
    for name, value in page.items() if isinstance(page, dict) else ():
        is_error = name.lower() in ("error", "errors") and value and type(value) is not int
        if is_error or (name.lower() in ("ok", "success") and value is False):
            return f"the feed answered with no record, and its field {name} says that it failed"
    return None


def _check_may_go_on(address: httpx.URL, seen: set[httpx.URL], spec: SourceSpec) -> None:
    if address in seen:
        raise UnavailableError("the feed was not read to its end: its pages lead in a circle")
    if len(seen) >= (most := spec.max_pages or MAX_PAGES):
        raise UnavailableError(f"the feed was not read to its end: it has more pages than max_pages, {most}")


def _with_own_query(address: httpx.URL, connection: httpx.URL) -> httpx.URL:
    """A feed's links often leave out the key that stands in the connection's own query."""
    lacking = [pair for pair in connection.params.multi_items() if pair[0] not in address.params]
    return address.copy_merge_params(tuple(lacking)) if lacking else address


def _segment(value: str) -> str:
    if value in ("", ".", ".."):
        raise UnavailableError(f"{value!r} cannot stand in a URL's path")
    return quote(value, safe="")


def _address(base: str, path: str) -> str:
    """The path goes between the connection's own path and its query."""
    base, _, base_query = base.partition("?")
    path, _, query = path.partition("?")
    address = f"{base.rstrip('/')}/{path.lstrip('/')}" if path else base
    return "?".join(filter(None, [address, "&".join(filter(None, [base_query, query]))]))
