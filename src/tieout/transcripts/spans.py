"""Conversations from OpenTelemetry GenAI spans in OTLP JSON.

A conversation's spans may lie anywhere in a file, so they wait in a temporary database until its end.
"""

import re
import sqlite3
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from tieout.documents import json_text
from tieout.errors import InputError
from tieout.transcripts import threads
from tieout.transcripts.messages import Message, read_messages, stamped

_INPUT, _OUTPUT = "gen_ai.input.messages", "gen_ai.output.messages"
_START = "start"
_FAILED = (2, "STATUS_CODE_ERROR")
_NUMBERED = re.compile(r"gen_ai\.(prompt|completion)\.(\d{1,6})\.(?:tool_calls\.(\d{1,6})\.)?(.+)")

Span = dict[str, Any]


class SpanStore:
    def __init__(self) -> None:
        self._database = sqlite3.connect("")
        self._database.executescript(
            "create table spans (trace, own_thread, start, line, body);"
            "create table traces (trace primary key, thread)"
        )

    def add(self, export: dict[str, Any], line: int) -> None:
        """Keep the GenAI spans of one export request. Raises ValueError if it is not shaped like one."""
        try:
            spans = [
                (str(span.get("traceId")), int(span.get("startTimeUnixNano", 0)), _attributes(span))
                for resource in export["resourceSpans"]
                for scope in resource.get("scopeSpans", ())
                for span in scope.get("spans", ())
            ]
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise ValueError(
                "'resourceSpans' does not hold spans in the form that OTLP gives them"
            ) from error
        for trace, start, span in spans:
            thread = str(span.get("gen_ai.conversation.id") or "") or None
            if thread:
                self._database.execute("insert or ignore into traces values (?, ?)", (trace, thread))
            if any(key.startswith("gen_ai.") for key in span):
                row = (
                    trace,
                    thread,
                    f"{start:020}",
                    line,
                    json_text.dumps(span | {_START: str(start) if start else None}),
                )
                self._database.execute("insert into spans values (?, ?, ?, ?, ?)", row)

    def groups(self) -> Iterator[tuple[int, str, list[Span]]]:
        """Each conversation's first line, id and spans in time order. The first to start comes first."""
        rows = self._database.execute(
            "select coalesce(own_thread, thread, trace) as id, line, body"
            " from spans left join traces using (trace)"
            " order by min(start) over (partition by coalesce(own_thread, thread, trace)),"
            " id, start, spans.rowid"
        )
        for thread, group in groupby(rows, lambda row: row[0]):
            found = list(group)
            yield (
                min(row[1] for row in found),
                str(thread),
                [json_text.loads(row[2], "span") for row in found],
            )

    def close(self) -> None:
        self._database.close()


def conversation(spans: list[Span]) -> list[Message]:
    """The messages that these spans record. Empty where content capture was off."""
    requests = [(span, _request(span)) for span in spans]
    # An agent's span sums up the model calls beneath it, so it counts only where they hold nothing.
    detailed = any(request and not _sums_up(span) for span, request in requests)
    sent = {result.call_id for _, request in requests for message in request for result in message.results}
    thread: list[Message] = []
    for span, request in requests:
        if span.get("gen_ai.operation.name") == "execute_tool":
            thread += stamped(_tool_run(span, thread, sent), span[_START])
        elif not (detailed and _sums_up(span)):
            threads.extend(thread, stamped(request, span[_START]))
    return thread


def _sums_up(span: Span) -> bool:
    return span.get("gen_ai.operation.name") in ("invoke_agent", "invoke_workflow")


def _request(span: Span) -> list[Message]:
    if _INPUT not in span and _OUTPUT not in span:
        return read_messages(_numbered(span), "gen_ai.prompt")
    instructions = span.get("gen_ai.system_instructions")
    system = [{"role": "system", "parts": _decoded(instructions)}] if instructions else []
    inputs, outputs = (_messages(span, key) for key in (_INPUT, _OUTPUT))
    # Several outputs are alternative choices, of which an agent acts on the first.
    return read_messages(system, "gen_ai.system_instructions") + inputs + outputs[:1]


def _messages(span: Span, key: str) -> list[Message]:
    value = span.get(key) or []
    return read_messages(json_text.loads(value, key) if type(value) is str else value, key)


def _tool_run(span: Span, thread: list[Message], sent: set[str]) -> list[Message]:
    """The call and result in a tool's span, as far as no model request holds them."""
    call_id, name = str(span.get("gen_ai.tool.call.id") or ""), span.get("gen_ai.tool.name")
    asked = [call for message in thread for call in message.calls if call.name == name]
    known = next((call for call in reversed(asked) if call_id in ("", call.id)), None)
    items: list[dict[str, Any]] = []
    if known:
        call_id = known.id
    elif "gen_ai.tool.call.arguments" in span:
        call = {"id": call_id, "name": name, "arguments": span["gen_ai.tool.call.arguments"]}
        items.append({"role": "assistant", "tool_calls": [call]})
    result, failed = span.get("gen_ai.tool.call.result"), span.get("error.type")
    if (known or items) and not (known and call_id in sent) and (result is not None or failed):
        items.append({"role": "tool", "id": call_id, "name": name, "content": result, "error": failed})
    return read_messages(items, "execute_tool")


def _numbered(span: Span) -> list[dict[str, Any]]:
    """Messages in the older flat attributes, such as `gen_ai.prompt.0.role`."""
    messages: dict[tuple[bool, int], dict[str, Any]] = {}
    calls: dict[tuple[bool, int], dict[int, dict[str, Any]]] = {}
    for key, value in span.items():
        if found := _NUMBERED.fullmatch(key):
            place = found[1] == "completion", int(found[2])
            target = messages.setdefault(place, {"role": "assistant"})
            if found[3]:
                target = calls.setdefault(place, {}).setdefault(int(found[3]), {})
            target[found[4].removeprefix("function.")] = value
    for place, numbered in calls.items():
        messages[place]["tool_calls"] = [numbered[index] for index in sorted(numbered)]
    return [messages[place] for place in sorted(messages) if place <= (True, 0)]


def _decoded(value: Any) -> Any:
    try:
        return json_text.loads(value, "attribute") if type(value) is str and value[0] == "[" else value
    except InputError:
        return value


def _attributes(span: dict[str, Any]) -> Span:
    """The attributes of a span and of its events, where some SDKs put the messages."""
    found = {
        pair["key"]: _any_value(pair.get("value", {}))
        for holder in (*span.get("events", ()), span)
        for pair in holder.get("attributes", ())
        if pair["key"].startswith(("gen_ai.", "error.type"))
    }
    if span.get("status", {}).get("code") in _FAILED:
        found.setdefault("error.type", "error")
    return found


def _any_value(value: dict[str, Any]) -> Any:
    if "arrayValue" in value:
        return [_any_value(item) for item in value["arrayValue"].get("values", ())]
    if "kvlistValue" in value:
        pairs = value["kvlistValue"].get("values", ())
        return {pair["key"]: _any_value(pair.get("value", {})) for pair in pairs}
    if "intValue" in value:  # Written as text, since it has 64 bits.
        return int(value["intValue"])
    return next(iter(value.values()), None)
