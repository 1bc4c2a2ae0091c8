"""Finds a request's route, and sends its answer or its failure with the headers that every answer has.

Starlette's application would do this in five layers, which are slow beside a gate decision.
"""

from collections.abc import Awaitable, Callable, Mapping
from http import HTTPStatus

from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import compile_path
from starlette.types import Receive, Scope, Send

from tieout.client.problems import Problem
from tieout.errors import InputError
from tieout.server import observing, routing
from tieout.server.console import rendering

Answer = Callable[[Request], Awaitable[Response]]

_HEADERS = {
    b"content-security-policy": (
        b"default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
        b"base-uri 'none'; frame-ancestors 'none'"
    ),
    b"x-content-type-options": b"nosniff",
    b"referrer-policy": b"same-origin",
    b"cross-origin-opener-policy": b"same-origin",
    b"cache-control": b"no-store",
}


class Dispatcher:
    """`answers` goes by the path's template and then by method. The paths are tried in its order."""

    def __init__(self, answers: Mapping[str, Mapping[str, Answer]], observer: observing.Observer) -> None:
        self._observer = observer
        self._routes = [
            (
                compile_path(path)[0],
                path,
                {**methods, "HEAD": methods["GET"]} if "GET" in methods else methods,
            )
            for path, methods in answers.items()
        ]

    async def serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        note = self._observer.begin(request)
        try:
            response = await self._respond(request, note)
            given = dict(response.raw_headers)
            response.raw_headers += [usual for usual in _HEADERS.items() if usual[0] not in given]
            note.status = response.status_code
            await response(scope, receive, send)
        except Exception as error:  # uvicorn would log its message, which may quote a claim.
            note.error = error
        finally:
            self._observer.end(request, note)

    async def _respond(self, request: Request, note: observing.Note) -> Response:
        try:
            return await self._find(request.scope, note)(request)
        except Exception as error:
            return _failure(request, note, error)

    def _find(self, scope: Scope, note: observing.Note) -> Answer:
        allowed: list[str] = []
        for pattern, path, methods in self._routes:
            if found := pattern.match(scope["path"]):
                if scope["method"] in methods:
                    note.route, scope["path_params"] = path, found.groupdict()
                    return methods[scope["method"]]
                allowed += methods
        raise HTTPException(405, headers={"allow": ", ".join(allowed)}) if allowed else HTTPException(404)


def _failure(request: Request, note: observing.Note, error: Exception) -> Response:
    """Programs get problem details, and people a page."""
    if isinstance(error, HTTPException):
        problem = Problem(
            "about:blank", HTTPStatus(error.status_code).phrase, error.status_code, error.detail
        )
        headers = dict(error.headers or {})
    else:
        if not isinstance(error, InputError):
            note.error = error
        problem, headers = routing.problem_of(request, error)
    path = request.scope["path"]
    if path.startswith("/v1/") or path in observing.PROBES:
        return routing.problem_response(problem, headers)
    return rendering.page("failure.html", problem.status, headers, problem=problem)
