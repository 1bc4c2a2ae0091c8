"""From an HTTP request to a handler and back. Every route under /v1/ passes through here."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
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
from tieout.server.batches import Batches
from tieout.server.policies import ServedPolicies
from tieout.workspace.access import tokens
from tieout.workspace.gate.recorded import RecordedGate
from tieout.workspace.local import LocalWorkspace
from tieout.workspace.runtime import Runtime
from tieout.workspace.workspace import Workspace

AGENT, REVIEWER, AUDITOR, ADMIN = TokenRole
READERS = (REVIEWER, AUDITOR, ADMIN)

LINES_TYPE = "application/x-ndjson"
#: A larger request gets a thread of its own, so that others do not wait while it is read.
_MOST_QUICK_BYTES = 32_000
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
#: Whether a request for this target asks nothing outside the workspace's own database.
IsQuick = Callable[[Mapping[str, RecordedGate], str], bool]


class Service:
    """What all the requests to one server share."""

    def __init__(self, runtime: Runtime, policies: ServedPolicies) -> None:
        self.runtime, self.policies, self.batches = runtime, policies, Batches(runtime.database)
        self.roles_seen: dict[str, TokenRole] = {}
        """By the digest of its secret, the role of each token that was good when it was last used."""

    def authenticate(self, secret: str) -> Token:
        digest = tokens.digest(secret.strip())
        try:
            token = tokens.authenticate(self.runtime, secret)
        except NotAuthenticatedError:
            self.roles_seen.pop(digest, None)
            raise
        self.roles_seen[digest] = token.role
        return token


@dataclass(frozen=True)
class Operation:
    """The handler's name and docstring describe it in /openapi.json."""

    endpoint: Endpoint[Any, Any]
    roles: Collection[TokenRole]
    handler: Handler[Any]
    is_quick: IsQuick | None = None

    async def answer(self, service: Service, request: Request) -> Response:
        """The body is read only for a caller who may use the route, or who could at its last request."""
        secret, target = _bearer(request), next(iter(request.path_params.values()), "")
        admit = partial(self._admit, service, request, secret, target)
        if self._may_share_a_commit(service, request, secret, target):
            small = await reading.body(request, _MOST_QUICK_BYTES)
            try:
                return await service.batches.run(lambda: self._run(admit(), request, small))
            except Exception:
                observing.note_of(request).forget_outcomes()
                raise
        call = await run_in_threadpool(admit)
        body = await reading.body(request, self.endpoint.limit) if self.endpoint.method == "POST" else None
        return await run_in_threadpool(self._run, call, request, body)

    def _may_share_a_commit(self, service: Service, request: Request, secret: str, target: str) -> bool:
        length = request.headers.get("content-length", "")
        return (
            self.is_quick is not None
            and length.isdecimal()
            and int(length[:20]) <= _MOST_QUICK_BYTES
            and service.roles_seen.get(tokens.digest(secret.strip())) in self.roles
            and self.is_quick(service.policies.gates, target)
        )

    def _admit(self, service: Service, request: Request, secret: str, target: str) -> ApiCall:
        note = observing.note_of(request)
        note.forget_outcomes()
        token = note.token = service.authenticate(secret)
        if token.role not in self.roles:
            raise NotPermittedError(
                f"this takes a token of the role {' or '.join(self.roles)}, "
                f"and that of {token.name} is {token.role}"
            )
        return ApiCall(service.runtime, service.policies.gates, token, target, note)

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
    def route(
        self, endpoint: Endpoint[Given, Any], *roles: TokenRole, is_quick: IsQuick | None = None
    ) -> Callable[[Handler[Given]], None]:
        return lambda handler: self.append(Operation(endpoint, roles, handler, is_quick))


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
