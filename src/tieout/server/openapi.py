"""/openapi.json, derived from the very routes and shapes that the server works with."""

import inspect
from collections.abc import Iterable
from importlib.metadata import version
from typing import Any

import msgspec

from tieout.client import problems
from tieout.client.wire import Input, Lines
from tieout.evidence.dsse import Envelope
from tieout.server.routing import LINES_TYPE, Operation

_SCHEMAS = "#/components/schemas/"
_FAULTS = {
    "400": "The query or body is malformed.",
    "401": "There is no token, or it is unknown, expired or revoked.",
    "403": "The token does not allow this.",
    "404": "Nothing has that name or id.",
    "409": "The present state rules it out.",
    "503": "The database or a key could not be reached.",
}
_BODY_FAULTS = {
    "408": "The body did not arrive whole.",
    "413": "The body is too large.",
    "415": "The body is compressed.",
}
#: Clients are generated from the schemas' names, so a class that was renamed keeps its published name.
_PUBLISHED_NAMES = {
    "CheckpointText": "Checkpoint",
    "GateVerdict": "tieout.gate.decision.Verdict",
    "Signatory": "tieout.governance.finding.Signature",
    "Signature": "tieout.evidence.dsse.Signature",
    "Verdict": "tieout.governance.verdict.Verdict",
    "WhichConversation": "Conversation",
}


def describe(operations: Iterable[Operation]) -> dict[str, Any]:
    operations = list(operations)
    shapes: list[Any] = [problems.Problem, Envelope]
    shapes += [kind for each in operations for kind in (each.endpoint.given, each.endpoint.result)]
    shapes = [kind for kind in shapes if kind not in (Lines, object)]
    references, components = msgspec.json.schema_components(shapes, ref_template=_SCHEMAS + "{name}")
    schemas: dict[Any, Any] = dict(zip(shapes, references, strict=True))
    schemas[object] = {"anyOf": [schemas[Envelope], {}]}
    paths: dict[str, dict[str, Any]] = {}
    for each in operations:
        paths.setdefault(each.endpoint.path, {})[each.endpoint.method.lower()] = _operation(
            each, schemas, components
        )
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "tieout",
            "version": version("tieout"),
            "description": "Gate an agent's actions, reconcile its claims, and review and audit both.",
        },
        "security": [{"token": []}],
        "paths": _portable(paths),
        "components": {
            "schemas": {_published(name): _portable(schema) for name, schema in components.items()},
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer"}},
        },
    }


def _operation(operation: Operation, schemas: dict[Any, Any], components: dict[str, Any]) -> dict[str, Any]:
    endpoint = operation.endpoint
    summary, _, more = (inspect.getdoc(operation.handler) or "").partition("\n\n")
    result = {LINES_TYPE: {}} if endpoint.result is Lines else _content(schemas[endpoint.result])
    problem = _content(schemas[problems.Problem], problems.MEDIA_TYPE)
    faults = _FAULTS | (_BODY_FAULTS if endpoint.method == "POST" else {})
    described: dict[str, Any] = {
        "operationId": operation.handler.__name__,
        "summary": summary,
        "description": f"{more}\n\nRoles: {', '.join(operation.roles)}.".strip(),
        "parameters": [],
        "responses": {"200": {"description": "The result.", "content": result}}
        | {status: {"description": text, "content": problem} for status, text in sorted(faults.items())},
    }
    if name := endpoint.parameter:
        schema = {"type": "integer" if name == "index" else "string"}
        described["parameters"].append({"name": name, "in": "path", "required": True, "schema": schema})
    if endpoint.method == "GET":
        properties = components[schemas[endpoint.given]["$ref"].removeprefix(_SCHEMAS)]["properties"]
        described["parameters"] += [
            {"name": name, "in": "query", "schema": _without_null(schema)}
            for name, schema in properties.items()
        ]
    elif endpoint.given is not Input:
        described["requestBody"] = {"required": True, "content": _content(schemas[endpoint.given])}
    return described


def _content(schema: dict[str, Any], media_type: str = "application/json") -> dict[str, Any]:
    return {media_type: {"schema": schema}}


def _without_null(schema: dict[str, Any]) -> dict[str, Any]:
    """A query cannot say null; it leaves the parameter out."""
    return next((each for each in schema.get("anyOf", []) if each != {"type": "null"}), schema)


def _published(name: str) -> str:
    return _PUBLISHED_NAMES.get(name, name)


def _portable(value: Any) -> Any:
    """With the published names, and with patterns as JavaScript reads them, which has no \\A or \\Z."""
    if isinstance(value, dict):
        if type(title := value.get("title")) is str:
            value = value | {"title": _published(title).rpartition(".")[2]}
        return {key: _portable(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_portable(item) for item in value]
    if isinstance(value, str) and value.startswith(_SCHEMAS):
        return _SCHEMAS + _published(value.removeprefix(_SCHEMAS))
    if isinstance(value, str) and value.startswith(r"\A") and value.endswith(r"\Z"):
        return f"^{value[2:-2]}$"
    return value
