"""A conversation cut down to what a reader of its findings needs, with the words at fault marked."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import groupby, takewhile

import msgspec

from tieout.documents import json_text
from tieout.gate.decision import Span
from tieout.replays.result import LocatedFinding, Replay, Value
from tieout.transcripts.logs import Transcript
from tieout.transcripts.messages import Message

_LONGEST_TEXT, _LONGEST_RESULT = 3000, 400
_CALLS_SHOWN = 6
_SPEAKERS = {"system": "Instructions", "user": "Customer", "assistant": "Agent", "tool": "Tool"}

#: Text in pieces, each with whether it is marked.
Marked = list[tuple[str, bool]]


class ShownCall(msgspec.Struct):
    """A call, with the words at fault marked in its arguments."""

    name: str
    args: Marked
    at_fault: bool


class Line(msgspec.Struct):
    """One message, with what was found at it."""

    index: int
    role: str
    speaker: str
    text: Marked
    calls: list[ShownCall]
    results: list[str]
    findings: list[LocatedFinding]
    attempts: list[LocatedFinding]
    unchecked: list[LocatedFinding]
    unsupported: list[Value]


class Excerpt(msgspec.Struct):
    """One conversation as the report shows it. `index` is its place in the `file`."""

    file: str
    index: int
    id: str | None
    stretches: list[tuple[bool, list[Line]]]
    """Runs of messages, each with whether it is shown or folded away."""


def excerpt(transcript: Transcript, part: Replay) -> Excerpt:
    """`part` is the result for this conversation alone."""
    faults = part.findings + part.attempts
    spans, parts = defaultdict[int, list[Span]](list), defaultdict[int, Replay](Replay)
    for name in ("findings", "attempts", "unchecked", "unsupported"):
        for found in getattr(part, name):
            getattr(parts[found.message], name).append(found)
            if found.span:
                earlier = getattr(found, "span_message", None)
                spans[found.message if earlier is None else earlier].append(found.span)
    shown = {index + step for index in (*spans, *parts) for step in (0, 1)}
    shown |= {fault.message - 1 for fault in faults if _is_spoken(transcript.messages, fault.message - 1)}
    for fault in (fault for fault in faults if fault.tool is None):
        shown.update(_calls_behind(transcript.messages, fault.message))
    lines = [_line(at, message, spans[at], parts[at]) for at, message in enumerate(transcript.messages)]
    stretches = [(is_open, list(run)) for is_open, run in groupby(lines, lambda line: line.index in shown)]
    return Excerpt(transcript.file, transcript.index, transcript.id, stretches)


def _is_spoken(messages: list[Message], index: int) -> bool:
    return 0 <= index < len(messages) and messages[index].role in ("user", "assistant")


def _calls_behind(messages: list[Message], reply: int) -> Iterator[int]:
    """The calls and results just before a reply, which it most likely reports on."""
    before = range(min(reply, len(messages)) - 1, max(reply - _CALLS_SHOWN, 0) - 1, -1)
    return takewhile(lambda at: messages[at].calls or messages[at].results, before)


def _line(index: int, message: Message, spans: list[Span], part: Replay) -> Line:
    """`part` holds what was found at this message."""
    in_arguments = [span.text for span in spans if span.field.startswith("args")]
    calls = []
    for number, call in enumerate(message.calls):
        written = call.garbled or json_text.dumps(call.args).decode()
        ranges = [(at, at + len(words)) for words in in_arguments if (at := written.find(words)) >= 0]
        at_fault = any(fault.call == number for fault in part.findings + part.attempts)
        calls.append(ShownCall(call.name, _marked(written, ranges), at_fault))
    return Line(
        index,
        message.role,
        _SPEAKERS[message.role],
        _marked(message.text, ((s.start, s.end) for s in spans if not s.field.startswith("args"))),
        calls,
        [_cut(result.content, _LONGEST_RESULT) for result in message.results],
        part.findings,
        part.attempts,
        part.unchecked,
        part.unsupported,
    )


def _marked(text: str, ranges: Iterable[tuple[int, int]]) -> Marked:
    pieces, done = [], 0
    for start, end in sorted(ranges):
        if end > done:
            pieces += [(_cut(text[done:start], _LONGEST_TEXT), False), (text[max(done, start) : end], True)]
            done = end
    return [piece for piece in (*pieces, (_cut(text[done:], _LONGEST_TEXT), False)) if piece[0]]


def _cut(text: str, size: int) -> str:
    if len(text) <= size:
        return text
    return f"{text[: size // 2]} [{len(text) - size:,} characters left out] {text[-size // 2 :]}"
