"""The codes of receipts and comparisons in plain words, for terminals and reports alike."""

from typing import Literal, NamedTuple

from tieout.drills.comparison import Assessment, Comparison
from tieout.drills.receipt import DrillStatus


class Phrase(NamedTuple):
    text: str
    tone: Literal["good", "caution", "bad", ""]


STATUSES = {
    DrillStatus.FAIL: Phrase(
        "Something that the baseline holds is missing from the export, or invalid.", "bad"
    ),
    DrillStatus.INDETERMINATE: Phrase(
        "No loss was seen, but the baseline is empty or not complete.", "caution"
    ),
    DrillStatus.FINDING: Phrase("The export has all that the baseline holds, and more.", "caution"),
    DrillStatus.PASS: Phrase("The export has all that the baseline holds.", "good"),
}
ASSESSMENTS = {
    Assessment.INCREASED: Phrase("loss signals rose", "bad"),
    Assessment.DECREASED: Phrase("loss signals fell", "good"),
    Assessment.MIXED: Phrase("mixed: one rose, one fell", "caution"),
    Assessment.UNCHANGED: Phrase("loss signals unchanged", ""),
    Assessment.UNCERTAIN: Phrase("uncertain: coverage is not complete", "caution"),
}
COUNTS = (
    "Missing items are in the baseline alone, and extra ones in the export alone. Invalid ones differ, or "
    "refer to something that the export lacks. Restored ones are exported with every reference intact."
)
COMPARABLE = "The scope is the same. Each change is the candidate's count less the reference's."
INCOMPARABLE = "The receipts measure different things, so no change is given."
DUPLICATE = "Both receipts hold the very same result, so this may be one measurement twice."
REASONS = {
    "baseline_sha256_changed": "The baselines differ.",
    "drill_id_changed": "The drills have different ids.",
    "source_system_changed": "The source systems differ.",
    "receipt_schema_version_changed": "The receipts are of different kinds or versions.",
    "result_schema_version_changed": "Their results are of different kinds or versions.",
    "decision_scope_changed": "They answer different questions.",
    "dimension_coverage_changed": "The dimensions or their declared coverage differ.",
    "dimension_expected_counts_changed": "The dimensions or their expected counts differ.",
    "trust_limitations_changed": "They state different limitations.",
    "rules_sha256_changed": "The keys, references or field rules differ.",
}
LIMITATIONS = {
    "does_not_prove_operational_equivalence": "Counts do not show that the data works in another system.",
    "does_not_prove_vendor_deletion": "Nothing here shows that a vendor deleted its copy.",
    "does_not_authenticate_export_or_baseline": "Nothing here shows who made the baseline or the export.",
    "field_value_equivalence_limited_to_declared_required_fields": (
        "Only the fields that the baseline requires were compared."
    ),
    "does_not_verify_permission_principal_identity": (
        "A permission's holder was matched by id alone; nobody checked who that is."
    ),
    "field_value_equivalence_limited_to_baseline_columns_and_field_rules": (
        "Only the baseline's columns were compared, and only as closely as the field rules ask."
    ),
    "coverage_is_declared_not_verified": (
        "Coverage is what the drill's author declared. What the baseline lacks cannot be missed."
    ),
    "inputs_are_unsigned_and_unauthenticated": "The receipts are not signed: anyone could have written them.",
    "comparison_output_is_unsigned_and_unauthenticated": "This comparison is not signed either.",
    "aggregate_only_cannot_observe_record_identity_churn": (
        "Equal counts can hide different records: one may be back while another is lost."
    ),
    "operand_order_is_caller_supplied_unverified": (
        "The caller chose which receipt is the reference. Times inside receipts were ignored."
    ),
    "does_not_bind_export_generation_or_evaluator_version": (
        "Receipts record neither the export method nor the evaluator's version, so a change shows no cause."
    ),
}


def headline(comparison: Comparison, reference: str, candidate: str) -> Phrase:
    """Whether losses rose from one named receipt to the other. Dimensions are never summed into a score."""
    sides = f"from the reference ({reference}) to the candidate ({candidate})"
    changes = comparison.dimensions
    if not comparison.comparable:
        return Phrase(f"Whether losses rose {sides} cannot be told.", "caution")
    fell = any(change.observed_loss_signal_decreases for change in changes)
    if comparison.loss_signal_increased:
        return Phrase(f"Losses rose {sides}{', though some fell' if fell else ''}.", "bad")
    if any(change.assessment is Assessment.UNCERTAIN for change in changes):
        return Phrase(f"No counted loss rose {sides}, but coverage is not complete.", "caution")
    if fell:
        return Phrase(f"Losses fell {sides}, and none rose.", "good")
    return Phrase(f"Losses neither rose nor fell {sides}.", "")


def signed(delta: int) -> str:
    return f"{delta:+,}" if delta else "0"
