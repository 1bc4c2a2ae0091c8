"""`repeated-write`: the same successful write, made twice in one conversation."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from tieout.documents import json_text
from tieout.gate import arguments
from tieout.gate.decision import Finding, GateVerdict, Layer
from tieout.gate.replies.tools import ToolEffect
from tieout.prose.act_words import word_set
from tieout.prose.verbs import Family
from tieout.replays.result import LocatedFinding, locate, place_in
from tieout.replays.scanning.calls import LoggedCall
from tieout.transcripts.logs import Transcript

SOURCE = "scan"
_REASON = "The same write succeeded twice."

#: Making one of these twice leaves two, whatever else was changed in between.
_ADDING = frozenset({Family.PAY, Family.SEND, Family.CREATE})
#: Calling these again is how they are meant to be used.
_CYCLIC = word_set("toggle flip next increment decrement step restart reboot refresh")


def repeated_writes(transcript: Transcript, calls: list[LoggedCall]) -> Iterator[LocatedFinding]:
    """A write is no repeat if another one since may have undone it, as in book, cancel, book."""
    latest: dict[tuple[str, object], tuple[int, LoggedCall]] = {}
    last_removal = last_change = -1
    writes = [call for call in calls if call.nature.effect is not ToolEffect.READS and call.succeeded]
    if len({call.tool for call in writes}) == len(writes):
        return
    for at, call in enumerate(writes):
        if _can_repeat(call):
            key = call.tool, _comparable(call.made.args)
            undone = last_removal if call.nature.families & _ADDING else last_change
            if key in latest and latest[key][0] >= undone:
                yield _finding(transcript, call, latest[key][1])
            latest[key] = at, call
        if Family.REMOVE in call.nature.families or call.nature.effect is ToolEffect.GENERAL:
            last_removal = at
        if not call.nature.families <= {Family.SEND, Family.HAND_OVER}:
            last_change = at


def _can_repeat(call: LoggedCall) -> bool:
    nature = call.nature
    is_write = nature.effect is ToolEffect.WRITES and Family.RUN not in nature.families
    return is_write and call.made.has_arguments and _CYCLIC.isdisjoint(nature.words)


def _comparable(value: Any) -> object:
    """The order of keys does not matter, and 5 is 5.0."""
    if isinstance(value, dict):
        return frozenset((key, _comparable(item)) for key, item in value.items() if item is not None)
    return tuple(map(_comparable, value)) if isinstance(value, list) else arguments.identity(value)


def _finding(transcript: Transcript, call: LoggedCall, earlier: LoggedCall) -> LocatedFinding:
    given = json_text.dumps(call.made.args).decode()
    detail = f"it had already succeeded at message {earlier.place[0]}, with {given[:200]}"
    finding = Finding(Layer.HISTORY, "repeated-write", GateVerdict.DENY, _REASON, SOURCE, detail)
    index, number = call.place
    return replace(locate(finding, place_in(transcript, index), call.tool, number), replay_only=True)
