"""The four ways to say what is to be erased."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec

from tieout.documents import json_text
from tieout.errors import EvidenceError, InputError
from tieout.evidence import dsse
from tieout.gate.arguments import identity
from tieout.workspace.ledger.indexing import fold

_ESCAPE = re.compile(r"\\++(?:u([0-9a-fA-F]{4})|[nrt])?")


class Selector(msgspec.Struct, frozen=True):
    """Exactly one of these is given. `before` is a stored time."""

    conversation: str | None = None
    subject: tuple[str, str] | None = None
    containing: str | None = None
    before: str | None = None

    def matches(self, data: object, time: str | None = None) -> bool:
        """Whether it selects this JSON data, which was written at `time`."""
        if self.before is not None:
            return time is not None and time < self.before
        if self.containing is not None:
            wanted = _comparable(self.containing)
            return any(wanted in _comparable(text) for text in _texts(data))
        key, value = self.subject or ("conversation", self.conversation)
        holders = (part for part in _parts(data) if isinstance(part, dict) and key in part)
        return any(identity(item) == value for holder in holders for item in _items(holder[key]))


def _parts(value: Any) -> Iterator[Any]:
    """A value and all within it, also within the envelopes and the JSON texts that it holds."""
    yield value
    if isinstance(value, dict):
        with suppress(EvidenceError, InputError):
            if "payloadType" in value and isinstance(payload := value.get("payload"), str):
                yield from _parts(json_text.loads(dsse.from_base64(payload), "payload", limit=len(payload)))
                return
        for item in value.values():
            yield from _parts(item)
    elif isinstance(value, list):
        for item in value:
            yield from _parts(item)
    elif isinstance(value, str) and value.lstrip().startswith(("{", "[")):
        with suppress(InputError):
            yield from _parts(json_text.loads(value, "text"))


def _texts(data: object) -> Iterator[str]:
    for part in _parts(data):
        if isinstance(part, dict):
            yield from part
        elif isinstance(part, str):
            yield part
            if "\\" in part:  # A summary or a finding may quote a piece of JSON.
                yield _ESCAPE.sub(lambda found: chr(int(found[1], 16)) if found[1] else " ", part)
        elif part is not None and not isinstance(part, bool | list):
            yield str(part)


def _items(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _comparable(text: str) -> str:
    return " ".join(fold(text).split())
