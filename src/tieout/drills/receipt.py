"""Receipts: the counts of one drill, with nothing in them of its records."""

import datetime as dt
from collections.abc import Iterator, Sequence
from enum import StrEnum
from operator import attrgetter
from typing import Annotated, Literal

import msgspec

from tieout.documents import files, json_text, shapes
from tieout.documents.digests import digest_of
from tieout.errors import InputError

MAX_BYTES = 2 * files.MIB
#: The version of the rules by which tables are read and compared. docs/receipts.md lists the differences.
RULES_VERSION = 2
COUNTS = (
    "expected_count",
    "exported_count",
    "restored_count",
    "missing_count",
    "extra_count",
    "invalid_count",
)

Count = Annotated[int, msgspec.Meta(ge=0)]
Digest = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{64}\Z")]
Name = Annotated[str, msgspec.Meta(pattern=r"\S")]


class AlteredError(InputError):
    """A receipt has the right fields, and they contradict each other or the checksum."""


class Coverage(StrEnum):
    """How much of a dimension the baseline is declared to hold."""

    COMPLETE = "complete"
    PARTIAL = "partial"
    UNAVAILABLE = "unavailable"


class DrillStatus(StrEnum):
    """Worst first."""

    FAIL = "fail"
    INDETERMINATE = "indeterminate"
    FINDING = "finding"
    PASS = "pass"


class Overall(StrEnum):
    """The worst status of any dimension, by the same member names."""

    FAIL = "not_structurally_restorable"
    INDETERMINATE = "indeterminate"
    FINDING = "structurally_restorable_with_findings"
    PASS = "structurally_restorable"


class Format(msgspec.Struct, frozen=True):
    """The fixed parts of one kind of receipt. Where `dimensions` is empty, each drill names its own."""

    receipt_version: str
    result_version: str
    comparison_version: str
    decision_scope: str
    limitations: tuple[str, ...]
    dimensions: tuple[str, ...] = ()


EXITDRILL = Format(
    "exitdrill/receipt/v0.3",
    "exitdrill/drill-result/v0.3",
    "exitdrill/receipt-comparison/v0.1",
    "offline_structural_exit_drill_only",
    (
        "does_not_prove_operational_equivalence",
        "does_not_prove_vendor_deletion",
        "does_not_authenticate_export_or_baseline",
        "field_value_equivalence_limited_to_declared_required_fields",
        "does_not_verify_permission_principal_identity",
    ),
    ("entities", "relationships", "attachments", "permissions", "audit_events"),
)
TABLES = Format(
    "tieout/receipt/v1",
    "tieout/drill-result/v1",
    "tieout/receipt-comparison/v1",
    "offline_table_drill_only",
    (
        "does_not_prove_operational_equivalence",
        "does_not_authenticate_export_or_baseline",
        "field_value_equivalence_limited_to_baseline_columns_and_field_rules",
        "coverage_is_declared_not_verified",
    ),
)
_FORMATS = {kind.receipt_version: kind for kind in (EXITDRILL, TABLES)}


class Dimension(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    name: Name
    coverage: Coverage
    status: DrillStatus
    expected_count: Count
    exported_count: Count
    restored_count: Count
    missing_count: Count
    extra_count: Count
    invalid_count: Count

    @classmethod
    def of(
        cls,
        name: str,
        coverage: Coverage,
        *,
        expected: int,
        exported: int,
        found: int,
        restored: int,
        invalid: int,
    ) -> "Dimension":
        """`found` counts the expected items that the export has."""
        missing, extra = expected - found, exported - found
        status = _status(coverage, missing + invalid, extra)
        return cls(name, coverage, status, expected, exported, restored, missing, extra, invalid)


class Payload(msgspec.Struct, frozen=True, forbid_unknown_fields=True, kw_only=True):
    """What the checksum covers. Only a table drill has `rules_sha256`."""

    schema_version: str
    decision_scope: str
    drill_id: Name
    source_system: Name
    baseline_sha256: Digest
    export_sha256: Digest
    rules_sha256: Digest | msgspec.UnsetType = msgspec.UNSET
    overall_status: Overall
    observed_remediation_signals: Count
    dimensions: tuple[Dimension, ...]
    trust_limitations: tuple[str, ...]


class ReceiptEnvelope(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """What the checksum does not cover, and no comparison reads."""

    claimed_generated_at: Name
    signature_status: Literal["not_signed"]
    trusted_time: bool
    rules_version: Annotated[int, msgspec.Meta(ge=1)] | msgspec.UnsetType = msgspec.UNSET
    """Only a table drill has one, and version 1 wrote none."""


class Receipt(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The result of a drill. Its fields are those of the file."""

    schema_version: str
    envelope: ReceiptEnvelope
    payload: Payload
    payload_sha256: Digest

    @classmethod
    def load(cls, path: files.StrPath) -> "Receipt":
        """Read a receipt, and check its fields, its arithmetic and its checksum."""
        return checked(json_text.load(path, MAX_BYTES), files.display_name(path))

    def save(self, path: files.StrPath) -> None:
        """Write the file whole or not at all."""
        with files.write_atomically(path) as stream:
            stream.write(json_text.dumps_pretty(self))

    @property
    def status(self) -> DrillStatus:
        """The worst status of any dimension."""
        return DrillStatus[self.payload.overall_status.name]

    @property
    def dimensions(self) -> dict[str, Dimension]:
        """By name, in an order that does not depend on the file's."""
        by_name = {dimension.name: dimension for dimension in self.payload.dimensions}
        return {name: by_name[name] for name in format_of(self).dimensions or sorted(by_name)}


class Measurement(msgspec.Struct, frozen=True, kw_only=True):
    """What a drill found, before it has a time and a checksum."""

    format: Format
    drill_id: str
    source_system: str
    baseline_sha256: str
    export_sha256: str
    rules_sha256: str | msgspec.UnsetType = msgspec.UNSET
    dimensions: tuple[Dimension, ...]


def issue(found: Measurement, now: dt.datetime) -> Receipt:
    payload = Payload(
        schema_version=found.format.result_version,
        decision_scope=found.format.decision_scope,
        drill_id=found.drill_id,
        source_system=found.source_system,
        baseline_sha256=found.baseline_sha256,
        export_sha256=found.export_sha256,
        rules_sha256=found.rules_sha256,
        overall_status=_overall(found.dimensions),
        observed_remediation_signals=_signals(found.dimensions),
        dimensions=found.dimensions,
        trust_limitations=found.format.limitations,
    )
    version = RULES_VERSION if found.format is TABLES else msgspec.UNSET
    envelope = ReceiptEnvelope(now.isoformat(timespec="seconds"), "not_signed", False, version)
    return checked(
        Receipt(found.format.receipt_version, envelope, payload, digest_of(payload)), "the receipt"
    )


def checked(value: object, name: str) -> Receipt:
    """A receipt, or its plain value, once it has passed every check that needs no other file."""
    if isinstance(value, Receipt):
        value = json_text.loads(json_text.dumps(value), name, limit=MAX_BYTES)
    version = value.get("schema_version") if isinstance(value, dict) else None
    if not isinstance(version, str) or version not in _FORMATS:
        raise InputError(
            f"{name}: not a receipt: schema_version is {version!r:.80}, not {' or '.join(_FORMATS)}"
        )
    receipt = shapes.convert(value, Receipt, name)
    for place, cause in _contradictions(receipt):
        raise AlteredError(f"{name}: {place}: {cause}")
    return receipt


def disagreements(first: Receipt, second: Receipt) -> list[str]:
    """Each field of the payload in which two receipts differ, with both values."""
    one, other = _flat(first), _flat(second)
    return [
        f"{name} is {one.get(name, 'absent')}, not {other.get(name, 'absent')}"
        for name in one | other
        if one.get(name) != other.get(name)
    ]


def rules_version(receipt: Receipt) -> int:
    """The version of the rules that made a receipt. Those for ExitDrill's files have only one."""
    stated = receipt.envelope.rules_version
    return 1 if stated is msgspec.UNSET else stated


def differs_by_rules(claimed: Receipt, again: Receipt) -> bool:
    """Whether other rules could explain why the same inputs gave another result when they were run again."""
    inputs = attrgetter("schema_version", "drill_id", "source_system", "baseline_sha256", "export_sha256")
    return (
        format_of(claimed) is TABLES
        and rules_version(claimed) != rules_version(again)
        and inputs(claimed.payload) == inputs(again.payload)
        and claimed.dimensions.keys() == again.dimensions.keys()
    )


def _flat(receipt: Receipt) -> dict[str, object]:
    fields: dict[str, object] = msgspec.to_builtins(receipt.payload)
    del fields["dimensions"], fields["trust_limitations"]  # The version fixes the limitations.
    for name, dimension in receipt.dimensions.items():
        fields |= {f"{name}.{part}": getattr(dimension, part) for part in ("coverage", *COUNTS)}
    return fields


def format_of(receipt: Receipt) -> Format:
    return _FORMATS[receipt.schema_version]


def _status(coverage: Coverage, lost: int, extra: int) -> DrillStatus:
    if lost:
        return DrillStatus.FAIL
    if coverage is not Coverage.COMPLETE:
        return DrillStatus.INDETERMINATE
    return DrillStatus.FINDING if extra else DrillStatus.PASS


def _overall(dimensions: Sequence[Dimension]) -> Overall:
    return Overall[min((dimension.status for dimension in dimensions), key=list(DrillStatus).index).name]


def _signals(dimensions: Sequence[Dimension]) -> int:
    return sum(dimension.missing_count + dimension.invalid_count for dimension in dimensions)


def _contradictions(receipt: Receipt) -> Iterator[tuple[str, str]]:
    """Each check may rely on those before it, so take only the first."""
    kind, payload = format_of(receipt), receipt.payload
    if receipt.envelope.trusted_time:
        yield "envelope.trusted_time", "must be false: nothing vouches for a receipt's time"
    fixed = {
        "schema_version": kind.result_version,
        "decision_scope": kind.decision_scope,
        "trust_limitations": kind.limitations,
    }
    for field, value in fixed.items():
        if getattr(payload, field) != value:
            yield f"payload.{field}", f"must be {json_text.dumps(value).decode()}"
    if (payload.rules_sha256 is msgspec.UNSET) == (kind is TABLES):
        yield "payload.rules_sha256", f"belongs in every {TABLES.receipt_version} and in no other receipt"
    names = [dimension.name for dimension in payload.dimensions]
    if not names or sorted(names) != sorted(kind.dimensions or set(names)):
        yield "payload.dimensions", f"must hold {', '.join(kind.dimensions) or 'one or more'}, each once"
    for index, dimension in enumerate(payload.dimensions):
        for cause in _miscounts(dimension, kind):
            yield f"payload.dimensions[{index}]", cause
    if payload.overall_status is not _overall(payload.dimensions):
        yield "payload.overall_status", f"the dimensions give {_overall(payload.dimensions)}"
    if payload.observed_remediation_signals != _signals(payload.dimensions):
        yield "payload.observed_remediation_signals", f"the dimensions give {_signals(payload.dimensions)}"
    if receipt.payload_sha256 != digest_of(payload):
        yield "payload_sha256", "is not the checksum of the payload, so one of them was changed"


def _miscounts(counts: Dimension, kind: Format) -> Iterator[str]:
    if counts.missing_count > counts.expected_count:
        yield "more items are missing than were expected"
    if max(counts.restored_count, counts.extra_count, counts.invalid_count) > counts.exported_count:
        yield "more items are restored, extra or invalid than were exported"
    if counts.expected_count - counts.missing_count != counts.exported_count - counts.extra_count:
        yield "expected less missing must equal exported less extra"
    if kind is TABLES and not counts.expected_count and counts.coverage is Coverage.COMPLETE:
        yield "an empty baseline cannot have complete coverage"
    status = _status(counts.coverage, counts.missing_count + counts.invalid_count, counts.extra_count)
    if counts.status is not status:
        yield f"the status is {counts.status}, where the counts and coverage give {status}"
