"""The kinds of rule. Each file holds one kind's options, what it remembers and how it decides."""

from tieout.gate.rules import (
    budget,
    confirmation,
    drift,
    fact_schema,
    hazard,
    missing_facts,
    origin,
    quote,
    rego,
    replies,
    schema,
    sequence,
)
from tieout.gate.rules.kind import RuleKind

KINDS: list[type[RuleKind]] = [
    schema.Schemas,
    rego.RegoRules,
    hazard.Hazards,
    missing_facts.MissingFacts,
    fact_schema.FactSchemas,
    drift.Drifts,
    sequence.Sequences,
    budget.Budgets,
    origin.Origins,
    quote.Quotes,
    confirmation.Confirmations,
    replies.Replies,
]
