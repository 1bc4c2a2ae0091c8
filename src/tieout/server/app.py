"""The ASGI application: the API, the console, and the routes that operators watch."""

from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager
from functools import partial

import anyio.to_thread
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Router
from starlette.types import ASGIApp, Receive, Scope, Send

from tieout.evidence.trust import SERVICES
from tieout.server import api, gates, observing, openapi, routing
from tieout.server.console import pages, rendering
from tieout.server.dispatch import Answer, Dispatcher
from tieout.server.policies import ServedPolicies
from tieout.workspace.ledger import indexing
from tieout.workspace.runtime import Runtime

OPERATIONS = [*api.OPERATIONS, *gates.OPERATIONS]

#: A claim may keep its thread for its profile's whole `settle` time.
_THREADS = 200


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
    async def lifespan(_: object) -> AsyncIterator[None]:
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
    dispatcher = Dispatcher({path: answers[path] for path in busiest_first}, observer)
    start_and_stop = Router(lifespan=lifespan)

    def app(scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        return (dispatcher.serve if scope["type"] == "http" else start_and_stop)(scope, receive, send)

    return app


def _check_ready(runtime: Runtime) -> None:
    with runtime.reading() as view:
        for role in SERVICES:
            runtime.service_keys.signer(view.registry.active_keys[role])
