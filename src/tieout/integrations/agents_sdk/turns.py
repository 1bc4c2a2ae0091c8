"""One request to the model, as the gate must hear it."""

from dataclasses import dataclass
from typing import Any

from agents import ItemHelpers

from tieout.errors import InputError
from tieout.integrations.speakers import handed_over
from tieout.transcripts.messages import ToolCall, read_messages


@dataclass(frozen=True)
class ModelTurn:
    """`history` is the model's instructions and input."""

    history: list[Any]
    by_subagent: bool


class Tasks:
    """The user's messages that a handoff's filter added. No person speaks in the middle of a run."""

    def __init__(self) -> None:
        self._added: set[str] = set()

    def note(self, before: list[Any], after: list[Any]) -> None:
        """Take the model's input on each side of a handoff."""
        self._added |= set(map(_user_text, after)) - set(map(_user_text, before)) - {""}

    def marked(self, items: list[Any]) -> list[Any]:
        """The input, with those messages marked as an agent's."""
        if not self._added:
            return items
        return [handed_over(text) if (text := _user_text(item)) in self._added else item for item in items]


def texts_in(output: list[Any]) -> list[str]:
    """What a response says to the user."""
    return [ItemHelpers.extract_text(item) or "" for item in output if item.type == "message"]


def ungated_items(output: list[Any]) -> list[Any]:
    """A response's items that are neither words nor calls of functions, such as a hosted tool's call."""
    others = (item for item in output if item.type not in ("message", "function_call", "reasoning"))
    return [item.model_dump(exclude_unset=True) for item in others]


def calls_in(items: list[Any]) -> list[ToolCall]:
    """What cannot be read here is reported by the next check, which takes the same items."""
    try:
        return [call for message in read_messages(items, "output") for call in message.calls]
    except InputError:
        return []


def _user_text(item: Any) -> str:
    if not (isinstance(item, dict) and item.get("role") == "user"):
        return ""
    content = item.get("content") or ""
    return content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)
