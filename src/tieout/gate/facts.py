"""The knowledge graph, and finding the few facts that bear on one action."""

from collections.abc import Callable, Iterator
from functools import lru_cache
from typing import Any

import msgspec

from tieout.documents import json_values, shapes
from tieout.errors import InputError, UnavailableError
from tieout.gate import arguments
from tieout.gate.action import Action
from tieout.gate.phrases import Phrases, Wording
from tieout.gate.settings import FactKind
from tieout.gate.tool_names import names_tool
from tieout.sources.source import Source

Records = dict[str, dict[str, Any]]
#: What sources have answered during one decision, by kind and id: a record, or why there is none.
LookedUp = dict[tuple[str, str], dict[str, Any] | str]
#: Gives the record of a kind and an id that an earlier tool result taught, if one did.
LearnedRecord = Callable[[str, str], dict[str, Any] | None]

_MOST_RECORDS, _MOST_LOOK_UPS = 10_000, 100


class Missing(msgspec.Struct, frozen=True):
    """A record of this kind that an action needs, and why it could not be had."""

    kind: str
    cause: str


class Facts(msgspec.Struct, frozen=True, omit_defaults=True):
    """The records that bear on one action."""

    entities: Records = {}
    """What the action names."""
    records: dict[str, Records] = {}
    """By kind: what the action names, and what those records refer to."""
    missing: list[Missing] = []


class Graph(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The file of `[facts] file`: entities by id, and relations as (from, relation, to)."""

    entities: Records = {}
    relations: list[tuple[str, str, str]] = []

    def neighbours(self) -> dict[str, dict[str, list[str]]]:
        """`data.graph`. Every node is a key, or Rego's graph.reachable would leave it out."""
        nodes = [*self.entities, *(node for start, _, end in self.relations for node in (start, end))]
        graph: dict[str, dict[str, list[str]]] = {}
        for start, relation, end in dict.fromkeys(self.relations):
            if relation not in graph:
                graph[relation] = {node: [] for node in nodes}
            graph[relation][start].append(end)
        return graph


def read_graph(value: object, name: str) -> Graph:
    """Entities and relations, or a plain object of records keyed by id."""
    if isinstance(value, dict) and value.keys() & {"entities", "relations"}:
        graph = shapes.convert(value, Graph, name)
        return Graph(read_records(graph.entities, None, name), graph.relations)
    return Graph(read_records(value, None, name))


def read_records(value: Any, key: str | None, name: str) -> Records:
    """Records keyed by id, or a list of records that hold their id at `key`."""
    if isinstance(value, list) and key:
        records: Records = {}
        for index, record in enumerate(value):
            ids = arguments.ids_at(record, key)
            if len(ids) != 1 or ids[0] in records:
                raise InputError(f"{name}: [{index}]: needs a {key} that no other record has")
            records[ids[0]] = record
        value = records
    if not isinstance(value, dict):
        raise InputError(f"{name}: expected an object of records keyed by id, or a list and a 'key'")
    for record_id, record in value.items():
        if not isinstance(record, dict):
            raise InputError(f"{name}: {record_id[:80]}: a record must be an object")
        aliases = record.get("aliases") or []
        if not isinstance(aliases, list) or not all(isinstance(alias, str) for alias in aliases):
            raise InputError(f"{name}: {record_id[:80]}.aliases: expected a list of text")
    return value


class Knowledge:
    """Facts from files and sources. The work for one action does not grow with their number."""

    def __init__(
        self, entities: Records, kinds: dict[str, FactKind], filed: dict[str, Records], source: Source | None
    ) -> None:
        self._entities, self._kinds, self._filed, self._source = entities, kinds, filed, source
        self._kinds_for = lru_cache(maxsize=1024)(self._applying)
        shelves: dict[str | None, Records] = {None: entities, **filed}  # type: ignore[dict-item]
        self._names = Phrases(
            (name, (kind, record_id), True)
            for kind, records in shelves.items()
            for record_id, record in records.items()
            for name in (record_id, *(record.get("aliases") or ()))
        )

    def gather(self, action: Action, wording: Wording, learned: LearnedRecord, looked_up: LookedUp) -> Facts:
        """The facts for an action."""
        kinds = self._kinds_for(action.tool)
        if not (kinds or self._entities):
            return Facts()
        entities: Records = {}
        records: dict[str, Records] = {}
        missing: list[Missing] = []
        #: Kind, id, and whether it must be known. The list grows as records refer to others.
        wanted = list(self._named_by_arguments(action, kinds, missing))
        may_link = self._entities or not self._filed.keys().isdisjoint(kinds)
        for (kind, name), _, _ in self._names.find(wording.folded) if may_link else ():
            if kind is None:
                entities[name] = self._entities[name]
            elif kind in kinds:
                wanted.append((kind, name, False))
        wanted = list(dict.fromkeys(wanted))
        linked, seen = len(wanted), set()
        for position, (kind, name, needed) in enumerate(wanted):
            if (kind, name, needed) in seen:
                continue
            seen.add((kind, name, needed))
            if len(seen) > _MOST_RECORDS:
                missing.append(Missing(kind, f"the action leads to more than {_MOST_RECORDS} records"))
                break
            record = self._record(kind, name, learned, looked_up)
            if isinstance(record, str):
                missing += [Missing(kind, record)] if needed else []
                continue
            records.setdefault(kind, {})[name] = record
            if position < linked:
                entities.setdefault(name, record)
            for path, other in self._kinds[kind].refers.items():
                if other in kinds:
                    wanted += [(other, other_id, needed) for other_id in arguments.ids_at(record, path)]
        return Facts(entities, records, missing)

    def add(
        self, facts: Facts, wanted: list[tuple[str, str]], learned: LearnedRecord, looked_up: LookedUp
    ) -> Facts:
        """With the records of these kinds and ids too. Only one that could not be asked for is missing."""
        if not wanted:
            return facts
        records, missing = {kind: dict(held) for kind, held in facts.records.items()}, list(facts.missing)
        for kind, name in dict.fromkeys(wanted):
            record = self._record(kind, name, learned, looked_up)
            if not isinstance(record, str):
                records.setdefault(kind, {})[name] = record
            elif record != _unknown(kind, name):
                missing.append(Missing(kind, record))
        return Facts(facts.entities, records, missing)

    def _applying(self, tool: str | None) -> dict[str, FactKind]:
        kinds = self._kinds.items()
        return {name: kind for name, kind in kinds if kind.tools is None or names_tool(kind.tools, tool)}

    def _named_by_arguments(
        self, action: Action, kinds: dict[str, FactKind], missing: list[Missing]
    ) -> Iterator[tuple[str, str, bool]]:
        for name, kind in kinds.items():
            if not kind.arguments:
                continue
            ids = [found for path in kind.arguments for found in arguments.ids_at(action.args, path)]
            if kind.tools and not ids:
                missing.append(Missing(name, f"the call has no {' or '.join(kind.arguments)}"))
            # A tool that fetches or makes the record cannot be asked to know it beforehand.
            needed = bool(kind.file or kind.source or kind.tools) or not names_tool(kind.results, action.tool)
            yield from ((name, record_id, needed) for record_id in ids)

    def _record(
        self, kind: str, name: str, learned: LearnedRecord, looked_up: LookedUp
    ) -> dict[str, Any] | str:
        if self._kinds[kind].source:
            if (kind, name) not in looked_up:
                if len(looked_up) >= _MOST_LOOK_UPS:
                    return f"the action needs more than {_MOST_LOOK_UPS} look-ups"
                looked_up[kind, name] = self._look_up(kind, name, looked_up)
            return looked_up[kind, name]
        if (record := learned(kind, name)) is None:
            record = self._filed.get(kind, {}).get(name)
        return _unknown(kind, name) if record is None else record

    def _look_up(self, kind: str, name: str, looked_up: LookedUp) -> dict[str, Any] | str:
        spec = self._kinds[kind].source
        assert spec is not None
        if self._source is None:
            return f"the connection {spec.connection!r} was not given to the gate"
        if (kind, "") in looked_up and name:  # One time-out a decision is enough.
            return looked_up[kind, ""]
        try:
            record = json_values.plain(
                self._source.read(spec, {"id": name}), f"{kind} {name!r:.80}", finite=True
            )
        except (UnavailableError, InputError) as error:
            looked_up[kind, ""] = str(error)
            return str(error)
        if record is None:
            return _unknown(kind, name)
        return record if isinstance(record, dict) else f"the source's answer for {name!r:.80} is not a record"


def _unknown(kind: str, name: str) -> str:
    return f"{name!r:.80} is not among the {kind}"


def records_in(result: object, kind: FactKind, asked: list[str]) -> Iterator[tuple[str, dict[str, Any]]]:
    """The records in a tool's result, by id. `asked` holds the ids that the call's arguments named."""
    for record in result if isinstance(result, list) else [result]:
        if isinstance(record, dict):
            ids = arguments.ids_at(record, kind.key) if kind.key else asked if record is result else []
            if len(ids) == 1:
                yield ids[0], record
