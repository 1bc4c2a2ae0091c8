"""From an HTTP request to a handler and back. Every route under /v1/ passes through here."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from typing import Any

import msgspec
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse

from tieout.client import problems
from tieout.client.wire import Endpoint, Given, Input, Lines
from tieout.documents import files, json_text, shapes
from tieout.errors import InputError, NotAuthenticatedError, NotPermittedError, TieoutError
from tieout.evidence.kinds.token import Token, TokenRole
from tieout.server import observing, reading
from tieout.server.policies import ServedPolicies
from tieout.workspace.access import tokens
from tieout.workspace.gate.recorded import RecordedGate
from tieout.workspace.local import LocalWorkspace
from tieout.workspace.runtime import Runtime
from tieout.workspace.workspace import Workspace

AGENT, REVIEWER, AUDITOR, ADMIN = TokenRole
READERS = (REVIEWER, AUDITOR, ADMIN)

LINES_TYPE = "application/x-ndjson"
_SEE_LOG = "the server could not do this; its log says why"


@dataclass(frozen=True)
class ApiCall:
    runtime: Runtime
    gates: Mapping[str, RecordedGate]
    token: Token
    target: str
    """The part of the path that varies."""
    note: observing.Note

    @property
    def workspace(self) -> Workspace:
        return LocalWorkspace(self.runtime)

    @property
    def agent(self) -> str | None:
        """The caller's name, if it is an agent."""
        return self.token.name if self.token.role is AGENT else None


Handler = Callable[[ApiCall, Given], Any]


@dataclass(frozen=True)
class Operation:
    """The handler's name and docstring describe it in /openapi.json."""

    endpoint: Endpoint[Any, Any]
    roles: Collection[TokenRole]
    handler: Handler[Any]

    async def answer(self, runtime: Runtime, policies: ServedPolicies, request: Request) -> Response:
        """The body is read only for a caller who may use the route."""
        note = observing.note_of(request)
        token = note.token = await run_in_threadpool(tokens.authenticate, runtime, _bearer(request))
        if token.role not in self.roles:
            raise NotPermittedError(
                f"this takes a token of the role {' or '.join(self.roles)}, "
                f"and that of {token.name} is {token.role}"
            )
        call = ApiCall(runtime, policies.gates, token, next(iter(request.path_params.values()), ""), note)
        body = await reading.body(request, self.endpoint.limit) if self.endpoint.method == "POST" else None
        return await run_in_threadpool(self._run, call, request, body)

    def _run(self, call: ApiCall, request: Request, body: bytes | None) -> Response:
        kind = self.endpoint.given
        given = reading.query(request, kind if body is None else Input)
        if body is not None and (body or kind is not Input):
            given = shapes.convert(json_text.loads(body, "body", limit=self.endpoint.limit), kind, "body")
        result = self.handler(call, given)
        if self.endpoint.result is Lines:
            return stream_lines(result)
        return Response(json_text.dumps(result), media_type="application/json")


class Operations(list[Operation]):
    def route(self, endpoint: Endpoint[Given, Any], *roles: TokenRole) -> Callable[[Handler[Given]], None]:
        return lambda handler: self.append(Operation(endpoint, roles, handler))


def stream_lines(lines: Iterator[bytes]) -> Response:
    """The first piece is read at once, so that a database that is down gives an error, not an empty file."""

    def piece() -> bytes:
        joined = bytearray()
        while len(joined) < files.MIB and (line := next(lines, None)):
            joined += line
        return bytes(joined)

    return StreamingResponse(chain([piece()], iter(piece, b"")), media_type=LINES_TYPE)


def problem_of(request: Request, error: Exception) -> tuple[problems.Problem, dict[str, str]]:
    """With its headers. Only people are told why the server itself failed: the cause may quote records."""
    problem = problems.from_error(error if isinstance(error, TieoutError) else TieoutError(_SEE_LOG))
    token = observing.note_of(request).token
    if not isinstance(error, InputError) and (token is None or token.role is AGENT):
        problem = msgspec.structs.replace(problem, detail=_SEE_LOG)
    headers = {401: {"www-authenticate": "Bearer"}, 503: {"retry-after": "1"}}
    return problem, headers.get(problem.status, {})


def problem_response(problem: problems.Problem, headers: dict[str, str]) -> Response:
    return Response(json_text.dumps(problem), problem.status, headers, problems.MEDIA_TYPE)


def _bearer(request: Request) -> str:
    scheme, _, secret = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() != "bearer":
        raise NotAuthenticatedError("send a token from `tieout token add` as `Authorization: Bearer TOKEN`")
    return secret
