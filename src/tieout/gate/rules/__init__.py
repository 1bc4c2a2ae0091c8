"""The kinds of rule. Each file holds one kind's options, what it remembers and how it decides."""

from tieout.gate.rules import (
    budget,
    confirmation,
    drift,
    hazard,
    missing_facts,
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
    drift.Drifts,
    sequence.Sequences,
    budget.Budgets,
    quote.Quotes,
    confirmation.Confirmations,
    replies.Replies,
]
