"""The records that tools' results have taught a conversation."""

from typing import Any

from tieout.documents import json_text
from tieout.gate import arguments, facts
from tieout.gate.memory import Memory
from tieout.gate.settings import FactKind
from tieout.gate.state import Effects
from tieout.gate.tool_names import names_tool

Record = dict[str, Any]


class Learned:
    """Each record has a key of its own, so a decision reads only those that its action leads to."""

    def __init__(self, kinds: dict[str, FactKind], memory: Memory) -> None:
        self._kinds, self._trusted = kinds, memory.trusted
        self._records = memory.part("records")
        #: The fields that calls have set, which outrank stale results.
        self._corrections = memory.part("corrections")

    def record(self, kind: str, name: str) -> Record | None:
        """The latest record of this kind and id that a result gave, if any did."""
        return self._records.get(_key(kind, name), Record)

    def put(self, kind: str, name: str, record: Record) -> None:
        """Take a record as if a result had given it."""
        self._records.put(_key(kind, name), record)

    def effects(self, tool: str, args: dict[str, Any]) -> Effects:
        """What such a call will teach. The agent's own report does not replace what a file says."""
        effects = Effects()
        for name, kind in self._kinds.items():
            if names_tool(kind.results, tool) and not kind.source and (self._trusted or not kind.file):
                effects.teaches[name] = [
                    one for path in kind.arguments for one in arguments.ids_at(args, path)
                ]
                if kind.stale and (given := {field: args[field] for field in kind.stale if field in args}):
                    effects.sets[name] = given
        return effects

    def learn(self, effects: Effects, result: object) -> None:
        """Keep the records in the result of a call that succeeded."""
        for name, asked in effects.teaches.items():
            kind = self._kinds.get(name)
            found = list(facts.records_in(result, kind, asked)) if kind else []
            keys = [_key(name, record_id) for record_id, _ in found]
            corrections = self._corrections.get_many(keys, Record) if kind and kind.stale else {}
            for key, (_, record) in zip(keys, found, strict=True):
                if given := effects.sets.get(name):
                    corrections[key] = corrections.get(key, {}) | given
                    self._corrections.put(key, corrections[key])
                self._records.put(key, record | corrections.get(key, {}))


def _key(kind: str, name: str) -> str:
    return json_text.dumps([kind, name]).decode()
