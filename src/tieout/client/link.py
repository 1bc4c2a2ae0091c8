"""One server, and the rules for asking it again."""

import os
import random
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import TypeVar
from urllib.parse import quote

import httpx
import msgspec

from tieout.client import problems
from tieout.client.wire import Endpoint, Given, Input, Lines, Page, Paging, Result
from tieout.documents import files, json_text
from tieout.errors import (
    ConflictError,
    EvidenceError,
    InputError,
    NotFoundError,
    TieoutError,
    UnavailableError,
    UnknownOutcomeError,
)
from tieout.evidence import entries
from tieout.views.entries import MAX_PAGE

Query = TypeVar("Query", bound=Paging)

_FIRST_PAUSE, _LONGEST_PAUSE, _CONNECT_SECONDS = 0.2, 5.0, 5.0
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout, httpx.PoolTimeout)


class Link:
    """Safe to share between threads, and to use after a fork."""

    def __init__(self, url: str, token: str, timeout: float, retries: int) -> None:
        self._url, self._retries = _address(url), retries
        self._token = token.strip().removeprefix("\ufeff") if isinstance(token, str) else ""
        if not (self._token and self._token.isascii() and self._token.isprintable()):
            raise InputError("token: expected the text that `tieout token add` prints")
        if retries < 0 or not timeout > 0:
            raise InputError("timeout must be more than 0, and retries 0 or more")
        self._timeout = httpx.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS))
        self._start()

    def _start(self) -> None:
        headers = {"authorization": f"Bearer {self._token}", "content-type": "application/json"}
        self._http = httpx.Client(base_url=self._url, headers=headers, timeout=self._timeout)
        self._pid = os.getpid()

    def close(self) -> None:
        """Close the connections, unless they belong to the parent of a fork."""
        if self._pid == os.getpid():
            self._http.close()

    def call(
        self,
        endpoint: Endpoint[Given, Result],
        given: Given,
        target: object = None,
        *,
        repeatable: bool = True,
        done: Callable[[], Result | None] = lambda: None,
    ) -> Result:
        """Ask until there is an answer. `target` is the part of the path that varies.

        A write that is not `repeatable` is sent again only if it cannot have arrived. A repeat may conflict
        with its own first try, whose answer was lost: `done` then gives the result, if it is there.
        """
        request, in_doubt = self._request(endpoint, given, target), False
        for is_last in self._attempts():
            try:
                return self._result(self._send(request), endpoint.result)
            except ConflictError:
                if in_doubt and (result := _look_up(done)) is not None:
                    return result
                raise
            except UnavailableError as error:
                in_doubt = in_doubt or isinstance(error, UnknownOutcomeError)
                if in_doubt and (is_last or not repeatable):
                    raise UnknownOutcomeError(f"{error}; the server may have acted on the call") from error
                if is_last:
                    raise
        raise AssertionError

    def every(
        self, endpoint: Endpoint[Query, Page[Result]], query: Query, target: object = None
    ) -> list[Result]:
        """The items of all pages."""
        page = self.call(endpoint, query := msgspec.structs.replace(query, limit=MAX_PAGE), target)
        items = list(page.items)
        while page.next is not None:
            page = self.call(endpoint, msgspec.structs.replace(query, cursor=page.next), target)
            items += page.items
        return items

    def stream(self, endpoint: Endpoint[Input, Lines]) -> Iterator[bytes]:
        """Asked again only until the first byte."""
        for is_last in self._attempts():
            try:
                response = self._send(self._request(endpoint, Input(), None), stream=True)
                break
            except UnavailableError:
                if is_last:
                    raise
        with closing(response):
            try:
                yield from response.iter_bytes()
            except httpx.RequestError as error:
                raise UnavailableError(f"{self._url}: the answer was cut off") from error

    def _attempts(self) -> Iterator[bool]:
        """Whether each is the last, with a growing pause between them."""
        for number in range(self._retries + 1):
            if number:
                time.sleep(
                    min(_FIRST_PAUSE * 2 ** min(number - 1, 8), _LONGEST_PAUSE) * random.uniform(0.5, 1)
                )
            yield number == self._retries

    def _request(self, endpoint: Endpoint[Given, Result], given: Given, target: object) -> httpx.Request:
        if self._pid != os.getpid():  # On a connection shared with the parent, answers could be swapped.
            self._start()
        path = endpoint.path
        if endpoint.parameter:
            segment = quote(str(target), safe="", errors="replace")
            if not segment.strip(".") or "/" in str(target) or len(segment) > 1024:
                raise NotFoundError(f"nothing has the {endpoint.parameter} {target!r:.80}")
            path = path.format_map({endpoint.parameter: segment})
        data = json_text.dumps(given)
        if endpoint.method == "POST":
            files.check_size(len(data), "the request", endpoint.limit)
            return self._http.build_request("POST", path, content=data)
        try:
            return self._http.build_request("GET", path, params=msgspec.json.decode(data))
        except httpx.InvalidURL as error:
            raise InputError(f"the request: {error}") from error

    def _send(self, request: httpx.Request, *, stream: bool = False) -> httpx.Response:
        in_doubt = UnknownOutcomeError if request.method == "POST" else UnavailableError
        try:
            response = self._http.send(request, stream=stream)
            if response.is_success:
                return response
            response.read()
        except _NEVER_SENT as error:
            raise UnavailableError(f"{self._url}: cannot be reached: {error}") from error
        except httpx.RequestError as error:
            raise in_doubt(f"{self._url}: no answer: {str(error) or type(error).__name__}") from error
        try:
            problem = msgspec.json.decode(response.content, type=problems.Problem)
        except (msgspec.MsgspecError, UnicodeError):
            # From a proxy, or from some other server.
            raise (in_doubt if problems.is_temporary(response.status_code) else InputError)(
                f"{self._url}: answered {response.status_code} {response.reason_phrase}, "
                "and not as tieout does"
            ) from None
        raise problems.as_error(problem)

    def _result(self, response: httpx.Response, kind: type[Result]) -> Result:
        try:
            return entries.decode(response.content, kind)
        except EvidenceError as error:
            raise InputError(f"{self._url}: the answer is not a tieout server's ({error})") from error


def _look_up(done: Callable[[], Result | None]) -> Result | None:
    try:
        return done()
    except TieoutError as error:
        raise UnknownOutcomeError(f"{error}; the server may have acted on the call") from error


def _address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url.strip())
    except (httpx.InvalidURL, AttributeError, UnicodeError):
        address = httpx.URL()
    # The text is not repeated: it may be the token, given in the wrong place.
    if address.scheme not in ("http", "https") or not address.host or address.userinfo or address.query:
        raise InputError("url: expected the server's address, such as https://tieout.example.com")
    return address
