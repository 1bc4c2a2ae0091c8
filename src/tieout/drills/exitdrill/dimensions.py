"""An ExitDrill export held against its baseline, dimension by dimension."""

from collections.abc import Callable, Iterator
from operator import attrgetter
from pathlib import Path
from typing import Any

from tieout.documents import files, json_text
from tieout.drills.differences import Difference, Record
from tieout.drills.exitdrill import attachments, documents
from tieout.drills.exitdrill.documents import (
    Attachment,
    Baseline,
    Entity,
    ExpectedAttachment,
    ExpectedEntity,
    Export,
)
from tieout.drills.receipt import EXITDRILL, Coverage, Dimension, Measurement
from tieout.drills.watcher import Watcher
from tieout.errors import InputError

Identity = tuple[str, ...]
#: Why an item is invalid: a reason, a field, and its value in the baseline and in the export.
Fault = tuple[str, str, str | None, str | None]
#: The faults of an exported item, given the expected one if there is one.
Inspect = Callable[[Any, Any], Iterator[Fault]]


def measure(
    baseline_path: files.StrPath,
    export_path: files.StrPath,
    attachment_root: files.StrPath | None,
    record: Record | None,
    watcher: Watcher,
) -> Measurement:
    watcher.begin("reading the baseline")
    baseline, baseline_sha256 = documents.load(baseline_path, Baseline)
    watcher.begin("reading the export")
    export, export_sha256 = documents.load(export_path, Export)
    export_name = files.display_name(export_path)
    _check_pair(baseline, export, files.display_name(baseline_path), export_name)
    inspections: dict[str, Inspect] = {"entities": _field_faults}
    if attachment_root is not None:
        if not Path(attachment_root).is_dir():
            raise InputError(f"{attachment_root}: not a folder, so it cannot be the attachment root")
        root = Path(attachment_root).resolve()
        inspections["attachments"] = lambda item, expected: _byte_faults(item, expected, root)
    elif export.attachments:
        raise InputError(f"{export_name}: lists attachments; name their folder with --attachment-root")
    entities = {(entity.type, entity.id) for entity in export.entities}
    dimensions = []
    for name in EXITDRILL.dimensions:
        watcher.begin(f"comparing {name}")
        dimensions.append(_dimension(name, baseline, export, entities, inspections.get(name), record))
    return Measurement(
        format=EXITDRILL,
        drill_id=baseline.drill_id,
        source_system=baseline.source_system,
        baseline_sha256=baseline_sha256,
        export_sha256=export_sha256,
        dimensions=tuple(dimensions),
    )


def _check_pair(baseline: Baseline, export: Export, baseline_name: str, export_name: str) -> None:
    for field in ("drill_id", "source_system"):
        ours, theirs = getattr(export, field), getattr(baseline, field)
        if ours != theirs:
            raise InputError(
                f"{export_name}: {field}: is {ours!r:.140}, but {theirs!r:.140} in {baseline_name}"
            )
    if baseline.made(baseline_name) > export.made(export_name):
        raise InputError(f"{export_name}: exported_at: is earlier than captured_at in {baseline_name}")


def _dimension(
    name: str,
    baseline: Baseline,
    export: Export,
    entities: set[tuple[str, str]],
    inspect: Inspect | None,
    record: Record | None,
) -> Dimension:
    expected, exported = _by_identity(getattr(baseline, name)), _by_identity(getattr(export, name))
    restored = invalid = 0
    for identity, item in exported.items():
        faults = _dangling(item, entities)
        restored += not faults
        if inspect:
            faults += inspect(item, expected.get(identity))
        invalid += bool(faults)
        if record and faults:
            record(Difference(name, "invalid", _label(item), *fault) for fault in faults)
    if record:
        missing = (item for identity, item in expected.items() if identity not in exported)
        record(Difference(name, "missing", _label(item), "not in the export") for item in missing)
        extra = (item for identity, item in exported.items() if identity not in expected)
        record(Difference(name, "extra", _label(item), "not in the baseline") for item in extra)
    return Dimension.of(
        name,
        Coverage(getattr(baseline.coverage, name).strip()),
        expected=len(expected),
        exported=len(exported),
        found=sum(identity in expected for identity in exported),
        restored=restored,
        invalid=invalid,
    )


def _by_identity(items: list[documents.Item]) -> dict[Identity, documents.Item]:
    return dict(zip(map(attrgetter(*items[0].IDENTITY), items), items, strict=True)) if items else {}


def _label(item: documents.Item) -> str:
    return ", ".join(f"{field}={getattr(item, field)}" for field in item.IDENTITY)


def _dangling(item: documents.Item, entities: set[tuple[str, str]]) -> list[Fault]:
    return [
        ("refers to no exported entity", f"{end}_id", None, entity[1])
        for end in item.REFERENCES
        if (entity := (getattr(item, f"{end}_type"), getattr(item, f"{end}_id"))) not in entities
    ]


def _field_faults(entity: Entity, expected: ExpectedEntity | None) -> Iterator[Fault]:
    for field in expected.required_fields if expected else ():
        if not field.accepts(value := entity.fields.get(field.name)):
            wanted, found = (json_text.dumps(side).decode() for side in (field.expected_value, value))
            present = field.name in entity.fields
            yield "differs" if present else "omitted", field.name, wanted, found if present else None


def _byte_faults(attachment: Attachment, expected: ExpectedAttachment | None, root: Path) -> Iterator[Fault]:
    try:
        found = attachments.sha256(root, attachment.relative_path)
    except attachments.UnreadableError as error:
        yield str(error), "relative_path", None, attachment.relative_path
        return
    if expected and found != expected.content_sha256:
        yield "the bytes are not the baseline's", "content_sha256", expected.content_sha256, found
    elif found != attachment.content_sha256:
        yield "the bytes are not what the export says", "content_sha256", None, attachment.content_sha256
