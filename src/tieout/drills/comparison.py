"""Two receipts of the same scope, count by count. Comments number the rules as in docs/receipts.md."""

from collections.abc import Mapping
from enum import StrEnum
from typing import Any, Literal

import msgspec

from tieout.documents import files
from tieout.documents.json_values import plain
from tieout.drills.receipt import (
    COUNTS,
    EXITDRILL,
    TABLES,
    Coverage,
    Dimension,
    DrillStatus,
    Receipt,
    checked,
    format_of,
)

LIMITATIONS = (  # 8 and 9
    "inputs_are_unsigned_and_unauthenticated",
    "comparison_output_is_unsigned_and_unauthenticated",
    "aggregate_only_cannot_observe_record_identity_churn",
    "operand_order_is_caller_supplied_unverified",
    "does_not_bind_export_generation_or_evaluator_version",
    "does_not_prove_operational_equivalence",
)
_LOSS_SIGNALS = ("missing_count", "invalid_count")

ReceiptLike = Receipt | Mapping[str, Any] | files.StrPath


class Assessment(StrEnum):
    INCREASED = "observed_loss_signals_increased"
    DECREASED = "observed_loss_signals_decreased"
    MIXED = "mixed_loss_signal_change"
    UNCHANGED = "no_observed_loss_signal_change"
    UNCERTAIN = "uncertain"


_SUMMARY_KEYS = {
    Assessment.INCREASED: "observed_loss_signal_increases",
    Assessment.DECREASED: "observed_loss_signal_decreases",
    Assessment.MIXED: "mixed_loss_signal_changes",
    Assessment.UNCHANGED: "no_observed_loss_signal_change",
    Assessment.UNCERTAIN: "uncertain",
}


class Operand(msgspec.Struct, frozen=True):
    """Which receipt stood on one side."""

    receipt_schema_version: str
    result_schema_version: str
    drill_id: str
    source_system: str
    baseline_sha256: str
    export_sha256: str
    payload_sha256: str
    rules_sha256: str | msgspec.UnsetType


class Change(msgspec.Struct, frozen=True, kw_only=True):
    """How one dimension moved."""

    name: str
    coverage: Coverage
    assessment: Assessment
    count_deltas: dict[str, int]
    observed_loss_signal_increases: list[str]
    observed_loss_signal_decreases: list[str]
    extra_count_transition: str
    reference_status: DrillStatus
    candidate_status: DrillStatus
    status_transition: Literal["changed", "unchanged"]


class Comparison(msgspec.Struct, frozen=True, kw_only=True):
    """What changed from a reference receipt to a candidate. Its fields are those of `compare --json`."""

    schema_version: str
    decision_scope: str = "offline_aggregate_receipt_change_only"
    comparability: Literal["comparable", "incomparable"]
    incomparable_reasons: list[str]
    scope_checks: dict[str, bool]
    ordering_basis: str = "caller_supplied_unverified"
    measurement_relationship: Literal["duplicate_payload", "distinct_payloads"]
    reference: Operand
    candidate: Operand
    dimensions: list[Change]
    summary: dict[str, list[str]]
    limitations: tuple[str, ...] = LIMITATIONS

    @property
    def comparable(self) -> bool:
        return self.comparability == "comparable"

    @property
    def loss_signal_increased(self) -> bool:
        """Whether any missing or invalid count rose, in a mixed or uncertain dimension too."""
        return any(change.observed_loss_signal_increases for change in self.dimensions)


def compare(reference: ReceiptLike, candidate: ReceiptLike) -> Comparison:
    """Compare two receipts, each given as a `Receipt`, a path or a parsed file."""
    # 1 and 2: both are checked, and their envelopes are not read again.
    before, after = _receipt(reference, "reference"), _receipt(candidate, "candidate")
    kind = EXITDRILL if format_of(before) is format_of(after) is EXITDRILL else TABLES
    # 3
    scope, other = _scope(before), _scope(after)
    equal = {part: scope[part] == other[part] for part in scope if kind is TABLES or part != "rules_sha256"}
    # 4
    reasons = [f"{part}_changed" for part, same in equal.items() if not same]
    pairs = zip(before.dimensions.values(), after.dimensions.values(), strict=True)
    changes = [] if reasons else [_change(*pair) for pair in pairs]
    same_payload = before.payload_sha256 == after.payload_sha256
    return Comparison(
        schema_version=kind.comparison_version,
        comparability="incomparable" if reasons else "comparable",
        incomparable_reasons=reasons,
        scope_checks={f"{part}_equal": same for part, same in equal.items()},
        measurement_relationship="duplicate_payload" if same_payload else "distinct_payloads",
        reference=_operand(before),
        candidate=_operand(after),
        dimensions=changes,
        summary={
            key: [change.name for change in changes if change.assessment is assessment]
            for assessment, key in _SUMMARY_KEYS.items()
        },
    )


def _receipt(given: ReceiptLike, role: str) -> Receipt:
    if isinstance(given, Receipt):
        return checked(given, role)
    return checked(plain(given, role), role) if isinstance(given, Mapping) else Receipt.load(given)


def _scope(receipt: Receipt) -> dict[str, object]:
    payload = receipt.payload
    return {
        "baseline_sha256": payload.baseline_sha256,
        "drill_id": payload.drill_id,
        "source_system": payload.source_system,
        "receipt_schema_version": receipt.schema_version,
        "result_schema_version": payload.schema_version,
        "decision_scope": payload.decision_scope,
        "dimension_coverage": {counts.name: counts.coverage for counts in payload.dimensions},
        "dimension_expected_counts": {counts.name: counts.expected_count for counts in payload.dimensions},
        "trust_limitations": payload.trust_limitations,
        "rules_sha256": payload.rules_sha256,
    }


def _operand(receipt: Receipt) -> Operand:
    payload = receipt.payload
    return Operand(
        receipt.schema_version,
        payload.schema_version,
        payload.drill_id,
        payload.source_system,
        payload.baseline_sha256,
        payload.export_sha256,
        receipt.payload_sha256,
        payload.rules_sha256,
    )


def _change(before: Dimension, after: Dimension) -> Change:
    # 5
    deltas = {count: getattr(after, count) - getattr(before, count) for count in COUNTS}
    # 6
    rose = [f"{count}_increased" for count in _LOSS_SIGNALS if deltas[count] > 0]
    fell = [f"{count}_decreased" for count in _LOSS_SIGNALS if deltas[count] < 0]
    if before.coverage is not Coverage.COMPLETE:  # 7
        assessment = Assessment.UNCERTAIN
    elif rose:
        assessment = Assessment.MIXED if fell else Assessment.INCREASED
    else:
        assessment = Assessment.DECREASED if fell else Assessment.UNCHANGED
    return Change(
        name=before.name,
        coverage=before.coverage,
        assessment=assessment,
        count_deltas=deltas,
        observed_loss_signal_increases=rose,
        observed_loss_signal_decreases=fell,
        extra_count_transition=_extra_transition(before.extra_count, after.extra_count),
        reference_status=before.status,
        candidate_status=after.status,
        status_transition="unchanged" if before.status is after.status else "changed",
    )


def _extra_transition(before: int, after: int) -> str:
    if before == after:
        return "unchanged"
    if after > before:
        return "increased" if before else "changed_from_zero"
    return "decreased" if after else "returned_to_zero"
