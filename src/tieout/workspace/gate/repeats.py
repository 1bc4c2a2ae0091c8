"""Each message stands once in the ledger. A later entry that rests on it points to where it stands.

An entry's hash covers every entry before it, so such a pointer fixes the text as firmly as a copy would.
"""

from collections.abc import Callable, Iterator
from copy import deepcopy
from decimal import Decimal
from functools import lru_cache
from typing import Any

import msgspec
from sqlalchemy import Connection

from tieout.documents import json_text
from tieout.errors import EvidenceError
from tieout.evidence import entries
from tieout.evidence.entries import Entry
from tieout.evidence.kinds.gate import GATE, Path, Repeat
from tieout.gate.case import Inputs
from tieout.store import conversations, quoted_texts
from tieout.workspace.gate.entry import RecordedDecision

#: A rule may recall ids and names too, and a pointer to one of those would be longer than the text.
_SHORTEST_RECALLED = 24
_PLAIN = msgspec.json.Decoder(float_hook=Decimal)


def without_repeats(
    db: Connection, conversation: str, entry: int, inputs: Inputs
) -> tuple[object, list[Repeat]]:
    """The `past` for a new entry, with an empty string for each text that the ledger already holds."""
    past, text = inputs.past, inputs.action.text
    body = {"past": _PLAIN.decode(json_text.dumps(past))}
    texts: list[tuple[Path, str]] = [(("action", "text"), text)] if text else []
    for number, turn in enumerate(past.dialogue.turns if past.dialogue else ()):
        texts.append((("past", "dialogue", "turns", number, "text"), turn.text))
    texts += _strings(body["past"].get("recalled"), ("past", "recalled"))
    keys = [conversations.row_key(conversation, text) for _, text in texts]
    known, first, repeats = quoted_texts.get(db, conversation, list(set(keys))), {}, []
    for key, (path, _) in zip(keys, texts, strict=True):
        if key not in known:
            first[key] = json_text.dumps(path).decode()
            known[key] = entry, first[key]
        elif path[0] == "past":  # The action is what the entry is about, so it stays whole.
            _put(body, path, "")
            repeats.append(Repeat(path, known[key][0], msgspec.json.decode(known[key][1], type=Path)))
    quoted_texts.insert(db, conversation, entry, first)
    return body["past"], repeats


class DecisionReader:
    """Reads gate entries whole. `entry_at` gives an earlier entry, or raises NotFoundError."""

    def __init__(self, entry_at: Callable[[int], Entry]) -> None:
        self._entry_at = entry_at
        self._body_at = lru_cache(maxsize=128)(self._read_body)

    def read(self, entry: Entry) -> RecordedDecision:
        """Raises NotFoundError if an entry that it points to is not at hand."""
        try:
            statement = entries.stored_statement(entry)
            decided = statement.body(RecordedDecision)
            return self.restored(entry.index, statement.body(dict)) if decided.repeats else decided
        except EvidenceError as error:
            raise EvidenceError(f"entry {entry.index}: {error}") from error

    def restored(self, index: int, body: dict[str, Any]) -> RecordedDecision:
        """The same from the body of the entry at `index`, as JSON data."""
        body = deepcopy(body)
        try:
            for repeat in msgspec.convert(body.get("repeats", ()), tuple[Repeat, ...]):
                if repeat.entry > index:
                    raise LookupError(repeat.entry)
                source = body if repeat.entry == index else self._body_at(repeat.entry)
                _put(body, repeat.at, _at(source, repeat.source))
            return msgspec.convert(body, RecordedDecision)
        except (LookupError, TypeError, msgspec.ValidationError) as error:
            raise EvidenceError("it points to a text that the ledger does not hold there") from error

    def _read_body(self, index: int) -> dict[str, Any]:
        entry = self._entry_at(index)
        return entries.stored_statement(entry).body(dict) if entry.kind == GATE.name else {}


def _strings(value: object, path: Path) -> Iterator[tuple[Path, str]]:
    if isinstance(value, str) and len(value) >= _SHORTEST_RECALLED:
        yield path, value
    elif isinstance(value, dict):
        for key, item in value.items():
            yield from _strings(item, (*path, key))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield from _strings(item, (*path, index))


def _at(value: Any, path: Path) -> Any:
    for step in path:
        value = value[step]
    return value


def _put(body: dict[str, Any], path: Path, text: str) -> None:
    _at(body, path[:-1])[path[-1]] = text
