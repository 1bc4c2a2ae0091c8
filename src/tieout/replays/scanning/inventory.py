"""Which tools the logs hold, and how each was used."""

from collections import Counter, defaultdict

import msgspec

from tieout.gate.replies.tools import ToolEffect, read_tool
from tieout.replays.scanning.calls import LoggedCall
from tieout.replays.scanning.shapes import Shape
from tieout.transcripts.logs import Transcript
from tieout.transcripts.results import CallOutcome


class Argument(msgspec.Struct, frozen=True):
    """One argument of a tool."""

    name: str
    types: list[str]
    calls: int
    """How many calls gave it."""


class ToolUse(msgspec.Struct, frozen=True):
    """One tool that was called, or that the logs say the model was offered."""

    name: str
    effect: ToolEffect
    """As read from its name and description."""
    writes: bool
    calls: int
    failures: int
    unknown: int
    """Calls with no result, or with one that does not say whether they took effect."""
    conversations: int
    arguments: list[Argument]


class Inventory:
    """Adds up conversations as they stream by."""

    def __init__(self) -> None:
        self._descriptions: dict[str, str] = {}
        self._outcomes = defaultdict[str, Counter[CallOutcome]](Counter)
        self._conversations = Counter[str]()
        self._arguments = defaultdict[str, Shape](Shape)

    def add(self, transcript: Transcript, calls: list[LoggedCall]) -> None:
        """Take one conversation and its calls."""
        for name, description in transcript.tools.items():
            self._descriptions[name] = self._descriptions.get(name) or description
        self._conversations.update({call.tool for call in calls})
        for call in calls:
            self._outcomes[call.tool][call.outcome] += 1
            if call.made.has_arguments:
                self._arguments[call.tool].add(call.made.args)

    def tools(self) -> list[ToolUse]:
        """The most called first."""
        found = map(self._use, self._conversations.keys() | self._descriptions.keys())
        return sorted(found, key=lambda tool: (-tool.calls, tool.name))

    def _use(self, name: str) -> ToolUse:
        effect, outcomes = read_tool(name, self._descriptions.get(name, "")).effect, self._outcomes[name]
        fields = self._arguments[name].fields or {}
        return ToolUse(
            name=name,
            effect=effect,
            writes=effect is ToolEffect.WRITES,
            calls=outcomes.total(),
            failures=outcomes[CallOutcome.FAILED],
            unknown=outcomes[CallOutcome.UNKNOWN],
            conversations=self._conversations[name],
            arguments=[Argument(key, sorted(shape.types), shape.count) for key, shape in fields.items()],
        )
