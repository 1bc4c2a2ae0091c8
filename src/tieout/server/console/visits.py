"""From a browser's request to a page: the sign-in cookie, and the guard against forged forms."""

import hmac
import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal
from urllib.parse import quote, urlencode

from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response

from tieout.client import problems
from tieout.errors import InputError, NotPermittedError
from tieout.evidence.kinds.token import Token, TokenRole
from tieout.server import observing, reading
from tieout.server.console import rendering
from tieout.server.policies import ServedPolicies
from tieout.store import requests
from tieout.views.requests import RequestStatus
from tieout.workspace.access import signing_in
from tieout.workspace.local import LocalWorkspace
from tieout.workspace.reviewing import Vouched
from tieout.workspace.runtime import Runtime
from tieout.workspace.workspace import Workspace

SIGN_IN = "/sign-in"
#: How many rows a page of a list has.
PAGE = 50

_MAX_FORM_BYTES = 64 * 1024
_MOST_COUNTED = 100


@dataclass(frozen=True)
class Visit:
    runtime: Runtime
    policies: ServedPolicies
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

    @property
    def typed_reason(self) -> str:
        """The reason in the form that was just sent. A link cannot put words in a reviewer's mouth."""
        return self.fields.get("reason", "") if self.request.method == "POST" else ""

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

    def ask_to_sign_in(self, next: str, code: int = 200, error: str | None = None) -> Response:
        """The sign-in form, which carries a typed reason along."""
        return self.set_cookie(self.show("sign_in.html", code, next=next, error=error), self.cookie)

    def set_cookie(self, response: Response, cookie: str) -> Response:
        """Lax, so that a link in a notice opens the request. It ends with the browser's session."""
        secure = self.request.scope["scheme"] == "https"
        response.set_cookie(_cookie_name(self.request), cookie, secure=secure, httponly=True, samesite="lax")
        return response


Handler = Callable[..., Response]


@dataclass(frozen=True)
class ConsolePage:
    """The handler takes the visit, then the parts of the path that vary."""

    method: Literal["GET", "POST"]
    path: str
    handler: Handler
    again: Handler | None
    """Shows the page of a form that was out of date, with what was typed. It also takes the `error`."""

    async def answer(self, runtime: Runtime, policies: ServedPolicies, request: Request) -> Response:
        cookie, token = request.cookies.get(_cookie_name(request), ""), None
        if re.fullmatch("[0-9a-f]{64}", cookie):
            token = await run_in_threadpool(signing_in.signed_in, runtime, cookie)
        else:
            cookie = signing_in.new_cookie()
        observing.note_of(request).token = token
        if self.method == "GET":
            fields = reading.fields(request.scope["query_string"], "query")
        else:
            fields = reading.fields(await reading.body(request, _MAX_FORM_BYTES), "form")
        return await run_in_threadpool(self._run, Visit(runtime, policies, request, cookie, token, fields))

    def _run(self, visit: Visit) -> Response:
        parts = visit.request.path_params.values()
        if visit.token is None and self.path != SIGN_IN:
            if self.again and _is_from_our_page(visit):
                deed = "decided" if "reason" in visit.fields else "done"
                error = f"your sign-in had ended, so nothing was {deed}"
                return visit.ask_to_sign_in(quote(visit.request.scope["path"]), 403, error)
            return redirect(
                SIGN_IN, next=None if self.path in ("/", "/sign-out") else _address(visit.request)
            )
        if self.method == "GET" or _is_current_form(visit):
            return self.handler(visit, *parts)
        refusal = "this form is out of date or came from another site, so nothing was done"
        if self.again and _is_from_our_page(visit):
            return self.again(visit, *parts, error=NotPermittedError(f"{refusal}; send it again"))
        raise NotPermittedError(f"{refusal}; load its page again")


class Pages(list[ConsolePage]):
    def at(
        self, method: Literal["GET", "POST"], path: str, again: Handler | None = None
    ) -> Callable[[Handler], None]:
        return lambda handler: self.append(ConsolePage(method, path, handler, again))


def outcome(error: InputError | None) -> dict[str, Any]:
    """The status and the message of a page that may have to report an error."""
    return {"code": problems.from_error(error).status if error else 200, "error": error and str(error)}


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


def _is_from_our_page(visit: Visit) -> bool:
    """Another port of this host shares its cookies, so the browser's word on the origin counts too."""
    is_ours = visit.request.headers.get("sec-fetch-site", "same-origin") in ("same-origin", "none")
    return is_ours and "csrf" in visit.fields


def _is_current_form(visit: Visit) -> bool:
    given = visit.fields.get("csrf", "")
    return _is_from_our_page(visit) and hmac.compare_digest(given.encode(), _csrf(visit.cookie).encode())
