"""What an agent is about to do."""

from typing import Any

import msgspec

from tieout.documents import files, json_text, json_values, shapes
from tieout.errors import InputError
from tieout.transcripts.messages import Message, read_messages
from tieout.values import instants

MAX_BYTES = 4 * files.MIB


class Action(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A call of a `tool` with its `args`, a `text` that the agent wrote, or both."""

    agent: str | None = None
    tool: str | None = None
    args: dict[str, Any] = {}
    text: str = ""
    context: dict[str, Any] = {}
    now: str | None = None
    """In RFC 3339, in UTC."""
    reply: bool | None = None
    """True if the `text` is about to be shown to the customer."""
    unchecked: bool | None = None
    """True for a call that has run already, out of the gate's reach. It is only put on record."""

    @property
    def is_reply(self) -> bool:
        """Whether the `text` is about to be shown to the customer."""
        return self.reply is True

    def as_stored(self) -> dict[str, Any]:
        """The form in a ledger entry, which has the keys `reply` and `unchecked` only where they are true."""
        fields = msgspec.structs.asdict(self)
        if not self.is_reply:
            del fields["reply"]
        if not self.unchecked:
            del fields["unchecked"]
        return fields

    def as_written(self) -> dict[str, Any]:
        """The form that `read_action` takes."""
        return self.as_stored() | ({"reply": self.text, "text": ""} if self.is_reply else {})


class _Written(Action, frozen=True, forbid_unknown_fields=True):
    """Only for messages about a faulty action, which should know every key."""

    history: list[Any] = []


def read_action(value: object, name: str = "action") -> tuple[Action, list[Message]]:
    """An action, and the messages of its `history`. Null stands for an absent key."""
    given = value.copy() if type(value) is dict else _as_object(value, name)
    history = given.pop("history", None)
    fields = json_values.plain(given, name, finite=True)
    if None in fields.values():
        fields = {key: item for key, item in fields.items() if item is not None}
    files.check_size(len(json_text.dumps(fields)), name, MAX_BYTES)
    if "now" in fields:
        fields["now"] = _instant(fields["now"], name)
    if "reply" in fields:
        fields = _as_reply(fields, name)
    try:
        action = msgspec.convert(fields, Action)
    except msgspec.ValidationError:
        action = shapes.convert(fields, _Written, name)
    if action.tool == "" or not (action.tool or action.text or action.is_reply):
        raise InputError(f"{name}: an action needs the name of a 'tool', or a 'text' or a 'reply'")
    return action, [] if history is None else read_messages(history, f"{name}: history")


def _as_object(value: object, name: str) -> dict[str, Any]:
    try:
        given = json_values.outermost(value)
    except ValueError as error:
        raise InputError(f"{name}: {error}") from error
    if type(given) is not dict:
        raise InputError(f'{name}: expected an object such as {{"tool": "refund", "args": {{...}}}}')
    return given.copy()


def _as_reply(fields: dict[str, Any], name: str) -> dict[str, Any]:
    if not isinstance(fields["reply"], str):
        raise InputError(f"{name}: reply: expected the text that the customer is about to see")
    for key in ("tool", "args", "text"):
        if fields.get(key):
            raise InputError(f"{name}: a 'reply' cannot have a {key!r}; check a call as an action of its own")
    return fields | {"text": fields["reply"], "reply": True}


def _instant(value: object, name: str) -> str:
    instant = instants.Zone().instant(value) if isinstance(value, str) else None
    if instant is None:
        raise InputError(f'{name}: now: expected a time such as "2025-03-01T09:30:00Z"')
    return instants.as_utc(instant)
