"""From a browser's request to a page: the sign-in cookie, and the guard against forged forms."""

import hmac
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal
from urllib.parse import quote, urlencode

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from tieout.errors import NotPermittedError
from tieout.evidence.kinds.token import Token, TokenRole
from tieout.server import observing, reading
from tieout.server.console import rendering
from tieout.store import requests
from tieout.views.requests import RequestStatus
from tieout.workspace.access import signing_in
from tieout.workspace.local import LocalWorkspace
from tieout.workspace.reviewing import Vouched
from tieout.workspace.runtime import Runtime
from tieout.workspace.workspace import Workspace

SIGN_IN = "/sign-in"

_MAX_FORM_BYTES = 64 * 1024
_MOST_COUNTED = 100


@dataclass(frozen=True)
class Visit:
    runtime: Runtime
    request: Request
    cookie: str
    """Everyone has one, so that the sign-in form is guarded too. Signing in replaces it."""
    token: Token | None
    fields: dict[str, str]
    """The form of a POST, or the query of a GET."""

    @property
    def workspace(self) -> Workspace:
        return LocalWorkspace(self.runtime)

    @property
    def may_decide(self) -> bool:
        return self.token is not None and self.token.role is TokenRole.REVIEWER

    def reviewer(self) -> Vouched:
        if self.token is None or not self.may_decide:
            raise NotPermittedError("only a reviewer decides; sign in with a reviewer's token")
        return Vouched(self.token.name, "console", self.token.id)

    def number(self, name: str) -> int | None:
        return reading.whole_number(self.fields[name], name) if name in self.fields else None

    def show(self, template: str, code: int = 200, **values: object) -> Response:
        waiting = 0
        if self.token:
            with self.runtime.database.reading() as db:
                waiting = len(requests.find(db, status=RequestStatus.PENDING, limit=_MOST_COUNTED))
        return rendering.page(
            template,
            code,
            None,
            visit=self,
            csrf=_csrf(self.cookie),
            now=self.runtime.clock(),
            waiting=waiting if waiting < _MOST_COUNTED else f"{_MOST_COUNTED - 1}+",
            **values,
        )

    def set_cookie(self, response: Response, cookie: str) -> Response:
        """Lax, so that a link in a notice opens the request. It ends with the browser's session."""
        secure = self.request.scope["scheme"] == "https"
        response.set_cookie(_cookie_name(self.request), cookie, secure=secure, httponly=True, samesite="lax")
        return response


@dataclass(frozen=True)
class ConsolePage:
    """The handler takes the visit, then the parts of the path that vary."""

    method: Literal["GET", "POST"]
    path: str
    handler: Callable[..., Response]

    async def answer(self, runtime: Runtime, request: Request) -> Response:
        cookie, token = request.cookies.get(_cookie_name(request), ""), None
        if re.fullmatch("[0-9a-f]{64}", cookie):
            token = await run_in_threadpool(signing_in.signed_in, runtime, cookie)
        else:
            cookie = signing_in.new_cookie()
        observing.note_of(request).token = token
        if token is None and self.path != SIGN_IN:
            return redirect(SIGN_IN, next=None if self.path in ("/", "/sign-out") else _address(request))
        if self.method == "GET":
            fields = reading.fields(request.scope["query_string"], "query")
        else:
            fields = reading.fields(await reading.body(request, _MAX_FORM_BYTES), "form")
            _check_own_form(request, cookie, fields.get("csrf", ""))
        visit = Visit(runtime, request, cookie, token, fields)
        return await run_in_threadpool(self.handler, visit, *request.path_params.values())


class Pages(list[ConsolePage]):
    def at(self, method: Literal["GET", "POST"], path: str) -> Callable[[Callable[..., Response]], None]:
        return lambda handler: self.append(ConsolePage(method, path, handler))


def redirect(path: str, **query: str | None) -> Response:
    given = urlencode({name: value for name, value in query.items() if value})
    return RedirectResponse(f"{path}?{given}" if given else path, 303)


def _address(request: Request) -> str:
    query = request.scope["query_string"].decode("latin-1")
    return quote(request.scope["path"]) + (f"?{query}" if query else "")


def _cookie_name(request: Request) -> str:
    """With the prefix, a browser lets no neighbouring host set the cookie."""
    return "__Host-tieout" if request.scope["scheme"] == "https" else "tieout"


def _csrf(cookie: str) -> str:
    return hmac.new(cookie.encode(), b"tieout form", "sha256").hexdigest()


def _check_own_form(request: Request, cookie: str, given: str) -> None:
    """Another port of this host shares its cookies, so the browser's word on the origin counts too."""
    is_ours = request.headers.get("sec-fetch-site", "same-origin") in ("same-origin", "none")
    if not (is_ours and hmac.compare_digest(given.encode(), _csrf(cookie).encode())):
        raise NotPermittedError(
            "this form is out of date or came from another site, so nothing was done; load its page again"
        )
