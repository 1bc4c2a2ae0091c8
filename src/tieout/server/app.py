"""The ASGI application: the API, the console, and the routes that operators watch."""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from functools import partial
from http import HTTPStatus

import anyio.to_thread
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from tieout.client.problems import Problem
from tieout.errors import InputError, TieoutError
from tieout.evidence.trust import SERVICES
from tieout.server import api, gates, observing, openapi, routing
from tieout.server.console import pages, rendering
from tieout.server.policies import ServedPolicies
from tieout.workspace.ledger import indexing
from tieout.workspace.runtime import Runtime

Answer = Callable[[Request], Awaitable[Response]]

OPERATIONS = [*api.OPERATIONS, *gates.OPERATIONS]

#: A claim may keep its thread for its profile's whole `settle` time.
_THREADS = 200
_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; "
        "base-uri 'none'; frame-ancestors 'none'"
    ),
    "x-content-type-options": "nosniff",
    "referrer-policy": "same-origin",
    "cross-origin-opener-policy": "same-origin",
    "cache-control": "no-store",
}


def create(runtime: Runtime, policies: ServedPolicies) -> ASGIApp:
    """Refuses a workspace whose keys cannot be loaded."""
    _check_ready(runtime)
    observer, description = observing.Observer(runtime, policies), openapi.describe(OPERATIONS)
    service = routing.Service(runtime, policies)

    async def alive(_: Request) -> Response:
        return JSONResponse({"status": "alive"})

    async def ready(_: Request) -> Response:
        await run_in_threadpool(_check_ready, runtime)
        return JSONResponse({"status": "ready"})

    async def described(_: Request) -> Response:
        return JSONResponse(description)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        anyio.to_thread.current_default_thread_limiter().total_tokens = _THREADS
        runtime.courier.wake()
        with indexing.in_background(runtime):
            yield
        service.batches.close()
        observer.close()

    answers: dict[str, dict[str, Answer]] = {
        "/healthz": {"GET": alive},
        "/readyz": {"GET": ready},
        "/metrics": {"GET": lambda _: run_in_threadpool(observer.metrics)},
        "/openapi.json": {"GET": described},
        "/console.css": {"GET": rendering.asset},
        "/icon.svg": {"GET": rendering.asset},
    }
    for each in OPERATIONS:
        answers.setdefault(each.endpoint.path, {})[each.endpoint.method] = partial(each.answer, service)
    for page in pages.PAGES:
        answers.setdefault(page.path, {})[page.method] = partial(page.answer, runtime, policies)
    # Routes are tried in turn, and the gate's get the most requests.
    busiest_first = sorted(answers, key=lambda path: not path.startswith("/v1/gates/"))
    app = Starlette(
        routes=[_route(path, answers[path]) for path in busiest_first],
        exception_handlers=dict.fromkeys([TieoutError, HTTPException, Exception], _failure),
        lifespan=lifespan,
    )
    app.router.redirect_slashes = False
    return observer.around(_with_headers(app))


def _check_ready(runtime: Runtime) -> None:
    with runtime.reading() as view:
        for role in SERVICES:
            runtime.service_keys.signer(view.registry.active_keys[role])


def _route(path: str, by_method: dict[str, Answer]) -> Route:
    async def answer(request: Request) -> Response:
        observing.note_of(request).route = path
        return await by_method["GET" if request.method == "HEAD" else request.method](request)

    return Route(path, answer, methods=list(by_method))


async def _failure(request: Request, error: Exception) -> Response:
    """Programs get problem details, and people a page."""
    if isinstance(error, HTTPException):
        problem = Problem(
            "about:blank", HTTPStatus(error.status_code).phrase, error.status_code, error.detail
        )
        headers = dict(error.headers or {})
    else:
        if not isinstance(error, InputError):
            observing.note_of(request).error = error
        problem, headers = routing.problem_of(request, error)
    path = request.scope["path"]
    if path.startswith("/v1/") or path in observing.PROBES:
        return routing.problem_response(problem, headers)
    return rendering.page("failure.html", problem.status, headers, problem=problem)


def _with_headers(app: ASGIApp) -> ASGIApp:
    usual = [(name.encode(), value.encode()) for name, value in _HEADERS.items()]

    async def guarded(scope: Scope, receive: Receive, send: Send) -> None:
        async def sending(message: Message) -> None:
            if message["type"] == "http.response.start":
                given = {name for name, _ in message["headers"]}
                message["headers"] = [*message["headers"], *(each for each in usual if each[0] not in given)]
            await send(message)

        await app(scope, receive, sending)

    return guarded
