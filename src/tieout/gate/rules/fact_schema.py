"""A fact's `schema`: Rego skips a rule whose field has another type, so such a record holds the action."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from tieout.gate.case import Case
from tieout.gate.decision import Finding, GateVerdict, Layer
from tieout.gate.facts import Facts
from tieout.gate.json_schemas import Schema
from tieout.gate.rules.kind import RuleKind

if TYPE_CHECKING:
    from tieout.gate.policy import Policy


BAD_FACT = "bad-fact"
#: Stands for the knowledge graph, where the name of a kind of record would.
GRAPH = "file"

_MOST_FINDINGS = 5


class FactSchemas(RuleKind):
    """The schemas under [facts], by kind of record."""

    def __init__(self, policy: "Policy") -> None:
        super().__init__(policy)
        self.schemas = {
            kind: Schema(
                schema, policy.document, ("facts", "schema") if kind == GRAPH else ("facts", kind, "schema")
            )
            for kind, schema in policy.contents.fact_schemas.items()
        }
        self.layers = (Layer.LOGIC,) if self.schemas else ()
        self.judges_words = bool(self.schemas)

    def check(self, case: Case) -> Iterator[Finding]:
        return islice(self._findings(case.facts), _MOST_FINDINGS)

    def _findings(self, facts: Facts) -> Iterator[Finding]:
        # Linked records stand among the entities too, and are held to the schema of their own kind.
        entities = {
            name: entity
            for name, entity in facts.entities.items()
            if not any(records.get(name) == entity for records in facts.records.values())
        }
        for kind, schema in self.schemas.items():
            for name, record in (entities if kind == GRAPH else facts.records.get(kind, {})).items():
                if detail := schema.misfit(record, name):
                    yield Finding(
                        Layer.LOGIC,
                        BAD_FACT,
                        GateVerdict.REVIEW,
                        "A record that the policy needs does not fit its schema.",
                        self.policy.source(*schema.steps),
                        detail,
                        shadow=self.policy.in_shadow(BAD_FACT),
                        unchecked=True,
                    )
