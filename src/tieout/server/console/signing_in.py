"""Signing in and out. A reviewer whose sign-in ended under a form gets that form back."""

import ipaddress
import re
from dataclasses import replace
from urllib.parse import unquote

from starlette.responses import Response

from tieout.errors import InputError, NotPermittedError
from tieout.server.console import reviews
from tieout.server.console.visits import SIGN_IN, Pages, Visit, redirect
from tieout.workspace.access import signing_in

PAGES = Pages()
at = PAGES.at

_OWN_ADDRESS = re.compile(r"/(?!/)[\w./?=&%+@:~-]*", re.ASCII)
_FORMS = {"requests": reviews.request_page, "agents": reviews.agent_page}


@at("GET", SIGN_IN)
def sign_in_form(visit: Visit) -> Response:
    if visit.token:
        return redirect(_next(visit))
    return visit.ask_to_sign_in(_next(visit))


def _again(visit: Visit, error: InputError) -> Response:
    """The first click of two has signed in, and with that put the form out of date."""
    return _go_on(visit) if visit.token else visit.ask_to_sign_in(_next(visit), 403, str(error))


@at("POST", SIGN_IN, again=_again)
def sign_in(visit: Visit) -> Response:
    try:
        cookie = signing_in.sign_in(visit.runtime, visit.fields.get("token", ""), _client(visit))
    except NotPermittedError as error:
        response = visit.ask_to_sign_in(_next(visit), 403, str(error))
        if isinstance(error, signing_in.ThrottledError):
            response.status_code, response.headers["retry-after"] = 429, str(error.seconds)
        return response
    signed_in = replace(visit, cookie=cookie, token=signing_in.signed_in(visit.runtime, cookie))
    return visit.set_cookie(_go_on(signed_in), cookie)


@at("POST", "/sign-out")
def sign_out(visit: Visit) -> Response:
    signing_in.sign_out(visit.runtime, visit.cookie)
    return visit.set_cookie(redirect(SIGN_IN), signing_in.new_cookie())


def _go_on(visit: Visit) -> Response:
    """A kept reason goes straight into its form: in an address it would reach logs and the history."""
    section, _, target = _next(visit).removeprefix("/").partition("/")
    if "reason" in visit.fields and section in _FORMS:
        return _FORMS[section](visit, unquote(target))
    return redirect(_next(visit))


def _next(visit: Visit) -> str:
    """Where to go after signing in: never to another site."""
    wanted = visit.fields.get("next", "")
    return wanted if _OWN_ADDRESS.fullmatch(wanted) else "/"


def _client(visit: Visit) -> str:
    """Whom a failed sign-in counts against. One IPv6 machine commonly has a whole /64."""
    try:
        address = ipaddress.ip_address(visit.request.client.host if visit.request.client else "")
    except ValueError:
        return "unknown"
    if isinstance(address, ipaddress.IPv6Address):
        return str(address.ipv4_mapped or ipaddress.IPv6Network((int(address), 64), strict=False))
    return str(address)
