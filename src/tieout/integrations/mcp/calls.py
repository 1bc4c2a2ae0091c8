"""A conversation's tool calls, each followed from its check to its last result.

One call can take several requests. A server may answer `input_required`, on which the client calls again
with the input; or with a task, whose result the client asks for later.
"""

import threading
from collections.abc import Hashable
from typing import Any

from tieout.documents.digests import digest_of
from tieout.integrations.clearance import UNCHECKED, Clearance, clear
from tieout.integrations.mcp.catalog import Ask, Catalog
from tieout.integrations.mcp.conversations import Conversations
from tieout.integrations.mcp.replies import CONNECTION_CLOSED
from tieout.integrations.mcp.requests import Sent

_MOST_UNFINISHED = 1024
#: JSON-RPC's internal error, and the codes that the official SDKs give a closed connection and a time-out.
_NO_ANSWER_CODES = (-32603, CONNECTION_CLOSED, -32001, 408)


class ProxiedCalls:
    """The calls of one session. Those that name no conversation share the session's."""

    def __init__(self, conversations: Conversations, catalog: Catalog) -> None:
        self._conversations, self._unnamed, self.catalog = conversations, conversations.open(None), catalog
        self._lock = threading.Lock()
        self._unfinished: dict[Hashable, list[Clearance]] = {}

    def check(self, sent: Sent, header_value: str | None, ask: Ask | None) -> Clearance:
        """The next round of an allowed call keeps its clearance, so it is counted and reviewed once."""
        params, named = sent.params, self._conversations.named_by(sent, header_value)
        state = params.get("requestState")
        is_round = state is not None or params.get("inputResponses") is not None
        if is_round and (clearance := self._take(_round(params, state))):
            return clearance
        args, doubts = self.catalog.as_read(params, ask)
        if doubts:
            return Clearance(f"{UNCHECKED}: {doubts[0]}.")
        conversation = self._unnamed if named is None else self._conversations.open(named)
        return clear(conversation, {"tool": params["name"], "args": args})

    def answered(self, clearance: Clearance, params: dict[str, Any], result: Any) -> None:
        """Take the result of a `tools/call`."""
        if type(result) is not dict:
            return
        task = result if result.get("resultType") == "task" else result.get("task")
        if result.get("resultType") == "input_required":
            self._keep(_round(params, result.get("requestState")), clearance)
        elif type(task) is dict and type(task.get("taskId")) is str:
            self._keep(task["taskId"], clearance)
        else:
            _finish(clearance, result)

    def polled(self, method: str, task_id: str, answer: Any) -> None:
        """Take the result of `tasks/result` (2025-11-25) or `tasks/get` (where since then it holds all)."""
        if type(answer) is not dict:
            return
        result = answer if method == "tasks/result" else answer.get("result")
        if type(result) is dict and (clearance := self._take(task_id)):
            _finish(clearance, result)
        elif answer.get("status") == "failed" and (clearance := self._take(task_id)):
            record_error(clearance, answer.get("error") or {"message": answer.get("statusMessage")})

    def _keep(self, key: Hashable, clearance: Clearance) -> None:
        """A call that is forgotten here stays counted, and its next round is checked as a new call."""
        with self._lock:
            self._unfinished.setdefault(key, []).append(clearance)
            if len(self._unfinished) > _MOST_UNFINISHED:
                del self._unfinished[next(iter(self._unfinished))]

    def _take(self, key: Hashable) -> Clearance | None:
        with self._lock:
            waiting = self._unfinished.pop(key, [])
            if waiting[1:]:
                self._unfinished[key] = waiting[1:]
        return waiting[0] if waiting else None


def record_error(clearance: Clearance, error: Any) -> None:
    """Take a JSON-RPC error. Unless its code says that the outcome is unknown, its words decide."""
    if type(error) is not dict or error.get("code") in _NO_ANSWER_CODES:
        clearance.record_unknown()
    else:
        clearance.record(error.get("message"), failed=True)


def _round(params: dict[str, Any], state: object) -> str:
    return digest_of([params["name"], params.get("arguments") or {}, state])


def _finish(clearance: Clearance, result: dict[str, Any]) -> None:
    if result.get("isError") is True:
        clearance.record(_value({"content": result.get("content")}) or _value(result), failed=True)
    elif result.get("resultType", "complete") == "complete":
        clearance.record(_value(result))


def _value(result: dict[str, Any]) -> object:
    """What the tool returned, short of the protocol's wrapping."""
    structured, content = result.get("structuredContent"), result.get("content")
    if structured is not None:
        # Before 2026-07-28 it had to be an object, so SDKs put a list or a text under "result".
        return (
            structured["result"]
            if type(structured) is dict and list(structured) == ["result"]
            else structured
        )
    blocks = content if type(content) is list else []
    texts = [block["text"] for block in blocks if type(block) is dict and type(block.get("text")) is str]
    # They also write a list of records as one block for each.
    if len(texts) > 1 and all(text.startswith("{") for text in texts):
        return f"[{','.join(texts)}]"
    return "\n".join(texts)
