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
from tieout.scoring.source_spec import SourceSpec
from tieout.sources.selection import select
from tieout.sources.source import Subject, fill, within

_MISSING: Any = object()


class FeedSource:
    """Sends GET alone, and follows no redirect: one could carry the headers to another host."""

    def __init__(self, url: str, headers: Mapping[str, str]) -> None:
        self._url, self._headers = url, headers
        self._client = httpx.Client()

    def read(self, spec: SourceSpec, subject: Subject) -> object | None:
        try:
            document = within(spec.timeout, partial(self._fetch, spec, subject))
        except httpx.TimeoutException:
            raise UnavailableError(f"no answer in {spec.timeout:g} seconds") from None
        except (httpx.LocalProtocolError, httpx.InvalidURL, UnicodeError):
            # Their messages quote the header or URL at fault, in escaped forms that would hide a secret.
            raise UnavailableError("the URL or a header holds a character that HTTP does not allow") from None
        except (httpx.HTTPError, InputError) as error:
            cause = secrets.conceal(str(error) or type(error).__name__, self._url, *self._headers.values())
            raise UnavailableError(cause) from None
        return None if document is _MISSING else select(document, spec, subject)

    def _fetch(self, spec: SourceSpec, subject: Subject) -> Any:
        deadline = time.monotonic() + spec.timeout
        headers = {"Accept": "application/json", "Cache-Control": "no-cache"}
        headers |= {name: secrets.expand(value) for name, value in self._headers.items()}
        url = _address(secrets.expand(self._url), fill(spec.path or "", subject, _segment))
        with self._client.stream("GET", url, headers=headers, timeout=spec.timeout) as response:
            if response.status_code == 404 and "{" in (spec.path or ""):
                return _MISSING
            if response.status_code != 200:
                raise UnavailableError(f"the feed answered with status {response.status_code}")
            body = bytearray()
            for chunk in response.iter_bytes():
                body += chunk
                files.check_size(len(body), "the feed's answer")
                if time.monotonic() > deadline:
                    raise httpx.ReadTimeout("")
        return json_text.loads(bytes(body), "the feed's answer")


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
