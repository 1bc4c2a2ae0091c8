"""`exitdrill/baseline/v0.3` and `exitdrill/export/v0.1`, read and checked."""

import datetime as dt
import hashlib
import re
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import Any, ClassVar, Literal, TypeVar

import msgspec

from tieout.documents import encodings, files, json_text, shapes
from tieout.drills.receipt import EXITDRILL, Coverage
from tieout.errors import InputError

MAX_BYTES = 512 * files.MIB

# ExitDrill reads a number with a point as a binary float, and its results are the standard here.
Scalar = str | bool | int | float | None

_IDENTIFIER = re.compile(r"[A-Za-z0-9][A-Za-z0-9._:/-]{0,127}")
_NOT_AN_IDENTIFIER = (
    "is not an identifier: up to 128 of A-Z, a-z, 0-9 and ._:/-, starting with a letter or digit"
)
_TEXT_RULES = {
    "content_sha256": (re.compile("[0-9a-f]{64}"), "is not a SHA-256 digest in lower-case hexadecimal"),
    **dict.fromkeys(
        ("source_system", "relative_path", "captured_at", "exported_at", "occurred_at"),
        (re.compile(r"\S(?:.*\S)?", re.DOTALL), "is blank"),
    ),
}
_TYPES = {"string": (str,), "number": (int, float), "boolean": (bool,)}


class Item(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    #: The fields that make two items the same one.
    IDENTITY: ClassVar[tuple[str, ...]]
    #: The fields that no two items of a document share, where those are fewer.
    UNIQUE: ClassVar[tuple[str, ...]] = ()
    #: Each reference to an entity, as the prefix of its `_type` and `_id` fields.
    REFERENCES: ClassVar[tuple[str, ...]] = ()


class RequiredField(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    name: str
    type: str
    expected_value: Scalar

    def accepts(self, value: Scalar) -> bool:
        return type(value) in _TYPES[self.type] and value == self.expected_value


class ExpectedEntity(Item):
    IDENTITY = ("type", "id")
    type: str
    id: str
    required_fields: list[RequiredField]


class Entity(Item):
    IDENTITY = ("type", "id")
    type: str
    id: str
    fields: dict[str, Scalar]


class Relationship(Item):
    IDENTITY = ("type", "from_type", "from_id", "to_type", "to_id")
    REFERENCES = ("from", "to")
    type: str
    from_type: str
    from_id: str
    to_type: str
    to_id: str


class ExpectedAttachment(Item):
    IDENTITY = ("id", "owner_type", "owner_id")
    UNIQUE = ("id",)
    REFERENCES = ("owner",)
    id: str
    owner_type: str
    owner_id: str
    content_sha256: str


class Attachment(ExpectedAttachment):
    relative_path: str


class Permission(Item):
    IDENTITY = ("principal_id", "scope_type", "scope_id", "role")
    REFERENCES = ("scope",)
    principal_id: str
    scope_type: str
    scope_id: str
    role: str


class AuditEvent(Item):
    IDENTITY = ("event_id", "object_type", "object_id", "action", "occurred_at")
    UNIQUE = ("event_id",)
    REFERENCES = ("object",)
    event_id: str
    object_type: str
    object_id: str
    action: str
    occurred_at: str


class _Coverages(msgspec.Struct, forbid_unknown_fields=True):
    entities: str
    relationships: str
    attachments: str
    permissions: str
    audit_events: str


class _Document(msgspec.Struct, forbid_unknown_fields=True):
    #: The field that says when the document was made.
    TIME: ClassVar[str]
    drill_id: str
    source_system: str
    relationships: list[Relationship]
    permissions: list[Permission]
    audit_events: list[AuditEvent]

    def made(self, name: str) -> dt.datetime:
        return _instant(getattr(self, self.TIME), f"{name}: {self.TIME}")


class Baseline(_Document):
    TIME = "captured_at"
    schema_version: Literal["exitdrill/baseline/v0.3"]
    captured_at: str
    coverage: _Coverages
    entities: list[ExpectedEntity]
    attachments: list[ExpectedAttachment]


class Export(_Document):
    TIME = "exported_at"
    schema_version: Literal["exitdrill/export/v0.1"]
    exported_at: str
    entities: list[Entity]
    attachments: list[Attachment]


D = TypeVar("D", Baseline, Export)


def load(path: files.StrPath, kind: type[D]) -> tuple[D, str]:
    """A document with the space around its names trimmed, and the digest of its file."""
    name, data = files.display_name(path), files.read_bytes(path, MAX_BYTES)
    sha256 = hashlib.sha256(data).hexdigest()
    document = _decode(data, kind, name)
    del data
    for place, cause in _faults(document):
        raise InputError(f"{name}: {place}: {cause}")
    made = document.made(name)
    for index, event in enumerate(document.audit_events):
        place = f"{name}: audit_events[{index}].occurred_at"
        if _instant(event.occurred_at, place) > made:
            raise InputError(f"{place}: is later than the document's own {document.TIME}")
    return document, sha256


def _decode(data: bytes, kind: type[D], name: str) -> D:
    """Straight into structs, which take a third of the memory of plain values, unless there is doubt."""
    try:
        document = msgspec.json.decode(data, type=kind)
        # As in json_text.loads: a repeated key that was dropped took a colon with it.
        if data.count(b":") == msgspec.json.encode(document).count(b":") and b"\\u003" not in data:
            return document
    except (msgspec.MsgspecError, ValueError):
        pass
    if data[:4096].decode(encodings.of_document(data[:4]), "replace").lstrip()[:1] not in ("{", ""):
        raise InputError(f"{name}: not an ExitDrill document; for a table, name its key column with --key")
    value = json_text.loads(data, name, limit=MAX_BYTES)
    role = kind.__name__.lower()
    version = value.get("schema_version") if isinstance(value, dict) else None
    if not str(version).startswith(f"exitdrill/{role}/"):
        raise InputError(
            f"{name}: not an ExitDrill {role}: schema_version is {version!r:.80}; "
            "for a table, name its key column with --key"
        )
    shapes.convert(value, kind, name)
    try:
        return msgspec.json.decode(json_text.dumps(value), type=kind)
    except msgspec.ValidationError as error:
        raise InputError(f"{name}: {error}") from error


def _faults(document: Baseline | Export) -> Iterator[tuple[str, str]]:
    """Each check may rely on those before it, so take only the first."""
    for _, field, cause in _trim([document]):
        yield field, cause
    for dimension in EXITDRILL.dimensions:
        items: list[Item] = getattr(document, dimension)
        for index, field, cause in _trim(items):
            yield f"{dimension}[{index}].{field}", cause
        if items:
            identify, first = attrgetter(*(items[0].UNIQUE or items[0].IDENTITY)), dict[object, int]()
            for index, item in enumerate(items):
                if (earlier := first.setdefault(identify(item), index)) != index:
                    yield f"{dimension}[{index}]", f"repeats {dimension}[{earlier}]"
    yield from _baseline_faults(document) if isinstance(document, Baseline) else _export_faults(document)


def _baseline_faults(baseline: Baseline) -> Iterator[tuple[str, str]]:
    for dimension, coverage in msgspec.structs.asdict(baseline.coverage).items():
        if coverage.strip() not in set(Coverage):
            advice = shapes.suggestion(coverage, map(str, Coverage))
            yield f"coverage.{dimension}", f"{coverage!r:.80} is not known; {advice}"
    known: dict[str, str] = {}  # The same few names recur in every entity: check and keep each once.
    for index, entity in enumerate(baseline.entities):
        names = set()
        for position, field in enumerate(entity.required_fields):
            cause, value = None, field.expected_value
            if field.name not in known and not _IDENTIFIER.fullmatch(field.name.strip()):
                cause = f"the name {field.name!r:.80} {_NOT_AN_IDENTIFIER}"
            field.name, field.type = known.setdefault(field.name, field.name.strip()), field.type.strip()
            if field.type not in _TYPES:
                cause = f"the type {field.type!r:.80} is not known; {shapes.suggestion(field.type, _TYPES)}"
            elif type(value) not in _TYPES[field.type] or (type(value) is str and not value.strip()):
                cause = f"expected_value is blank or not a {field.type}"
            elif field.name in names:
                cause = f"the name {field.name!r} is repeated"
            if cause:
                yield f"entities[{index}].required_fields[{position}]", cause
            names.add(field.name)


def _export_faults(export: Export) -> Iterator[tuple[str, str]]:
    known: set[str] = set()
    for index, entity in enumerate(export.entities):
        for name in entity.fields.keys() - known:
            if not _IDENTIFIER.fullmatch(name):
                yield f"entities[{index}].fields", f"the name {name!r:.80} {_NOT_AN_IDENTIFIER}"
            known.add(name)


def _trim(structs: Sequence[Any]) -> Iterator[tuple[int, str, str]]:
    """Trim the text fields of structs of one type, and give the index, field and cause of each bad one."""
    fields = msgspec.structs.fields(structs[0]) if structs else ()
    for field in (field.name for field in fields if field.type is str):
        pattern, cause = _TEXT_RULES.get(field, (_IDENTIFIER, _NOT_AN_IDENTIFIER))
        for index, text in enumerate(map(attrgetter(field), structs)):
            if not pattern.fullmatch(text):
                setattr(structs[index], field, text.strip())
                if not pattern.fullmatch(text.strip()):
                    yield index, field, f"{text!r:.80} {cause}"


def _instant(text: str, place: str) -> dt.datetime:
    try:
        instant = dt.datetime.fromisoformat(text)
    except ValueError:
        raise InputError(f"{place}: {text!r:.80} is not an ISO 8601 time") from None
    if instant.tzinfo is None:
        raise InputError(f"{place}: {text!r} has no offset; end it with Z, or with one such as +02:00")
    return instant
