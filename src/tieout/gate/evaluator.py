"""A policy joined to its facts."""

from pathlib import Path

import msgspec

from tieout.documents.files import StrPath
from tieout.errors import InputError
from tieout.gate import layers, lint
from tieout.gate.action import Action
from tieout.gate.bundle import SETTINGS, PolicyBundle, read_policy
from tieout.gate.case import Case, Inputs
from tieout.gate.decision import Decision
from tieout.gate.facts import Graph, Knowledge, LookedUp, Records, read_graph, read_records
from tieout.gate.history import History
from tieout.gate.phrases import Wording
from tieout.gate.policy import Policy
from tieout.gate.settings import read_kinds, read_settings
from tieout.gate.state import Past
from tieout.sources.connections import Connections


class Evaluator:
    """A policy with its facts: the one way from an action to a decision."""

    def __init__(
        self, path: StrPath, facts: StrPath | None, connections: Connections | None, *, warn: bool = True
    ) -> None:
        location = Path(path)
        location = location.parent if location.name == SETTINGS and location.is_file() else location
        self._bundle, document = read_policy(location, None if facts is None else Path(facts))
        settings, folder = read_settings(document), Path(facts or location)
        kinds, values, contents = read_kinds(document, settings), self._bundle.facts, self._bundle.contents
        file = settings.facts.get("file")
        self.graph = Graph() if file is None else read_graph(values.get(file), str(folder / file))
        if self.graph.relations:
            if "graph" in contents.data:
                raise InputError(f"{location / 'data.json'}: data.graph is taken by the relations of {file}")
            contents = msgspec.structs.replace(
                contents, data=contents.data | {"graph": self.graph.neighbours()}
            )
        self.filed: dict[str, Records] = {}
        for name, kind in kinds.items():
            if kind.file:
                self.filed[name] = read_records(values.get(kind.file), kind.key, str(folder / kind.file))
            if kind.source and connections and (fault := connections.fault(kind.source)):
                raise document.error(("facts", name, "source", fault[0]), fault[1])
        self.policy = Policy(contents, document, self._bundle.compiled)
        self.knowledge = Knowledge(self.graph.entities, kinds, self.filed, connections)
        if warn:
            lint.warn_of_errors(self.policy)

    def bundle(self) -> PolicyBundle:
        """The policy with its facts and its compiled Rego, as `policy build` writes it."""
        return msgspec.structs.replace(self._bundle, compiled=self.policy.rego)

    def evaluate(
        self,
        action: Action,
        history: History,
        call_id: str | None,
        looked_up: LookedUp,
        past: Past | None = None,
        earlier: Case | None = None,
    ) -> tuple[Decision, Case]:
        """A decision and all that went into it. The history is left as it is.

        `past` spares asking the history again, if the caller already has. `earlier` is this action's
        case from before the history moved, which spares running Rego again on the same facts.
        """
        case = self.case(action, history, past or history.past(action, call_id), looked_up)
        if earlier and earlier.facts == case.facts:
            case.reuse(earlier, self.policy.ask_rego)
        return layers.decide(self.policy, case), case

    def case(self, action: Action, history: History, past: Past, looked_up: LookedUp) -> Case:
        """All that a decision on this action would depend on."""
        wording = Wording(action)
        facts = self.knowledge.gather(action, wording, history.learned.record, looked_up)
        if action.is_reply:
            wanted = [one for kind in self.policy.rule_kinds for one in kind.records_wanted(action, past)]
            facts = self.knowledge.add(facts, wanted, history.learned.record, looked_up)
        return Case(Inputs(action, past, facts), wording)
