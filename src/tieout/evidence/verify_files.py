"""`tieout.verify`: reads an auditor's files, and hands their data to the code that decides."""

import io
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, Literal

from tieout.documents import files, json_records, json_text
from tieout.documents.json_records import Damage, JsonFile, JsonRecord, UnparsedLine
from tieout.errors import EvidenceError, InputError
from tieout.evidence import checkpoints
from tieout.evidence.trust import Trust
from tieout.evidence.verification import Unparsed, Verification, verify_bundle, verify_ledger
from tieout.spread import Spread, in_turn

MAX_LINE_BYTES = 384 * files.MIB  # The largest statement, in base64.

Document = files.StrPath | Mapping[str, Any]

#: How another of tieout's files starts. Anything else that fails to parse may be damaged evidence.
_OTHER_FILE = re.compile(r'\A(?:\{\s*"format": ?"tieout/(?P<format>trust|key)/v1"|[^{\n]+\n[0-9]+\n)')
_ZIP_MARK = "PK\x03\x04"


def verify(evidence: Document, trust: Document, checkpoint: files.StrPath | None = None) -> Verification:
    """Check a bundle or an exported ledger against the keys in `trust`, and recompute every score.

    `evidence` and `trust` are files or JSON data. `checkpoint`, a file or its text, is one that you took
    earlier: the evidence must extend it. Tampering is a result; evidence that this version cannot check
    raises UnavailableError.
    """
    return verify_with(in_turn, evidence, trust, checkpoint)


def verify_with(
    spread: Spread, evidence: Document, trust: Document, checkpoint: files.StrPath | None
) -> Verification:
    """`verify`, with the checks of a ledger's single entries left to `spread`."""
    files.check_inputs(evidence, trust, checkpoint)
    if isinstance(trust, Mapping):
        trusted = Trust.read(trust, "trust")
    else:
        trusted = Trust.read(json_text.load(trust), files.display_name(trust))
    note = None if checkpoint is None else read_checkpoint(checkpoint)
    if isinstance(evidence, Mapping):
        return _verify(
            JsonFile(io.BytesIO(json_text.dumps(evidence)), "evidence", MAX_LINE_BYTES), trusted, note, spread
        )
    with json_records.opened(evidence, MAX_LINE_BYTES) as file:
        return _verify(file, trusted, note, spread)


def _verify(file: JsonFile, trust: Trust, note: str | None, spread: Spread) -> Verification:
    records = file.unparsed()
    first = list(islice(records, 1))
    if file.start.startswith(_ZIP_MARK):
        raise InputError(f"{file.name}: is a ZIP file; unpack it, and verify the ledger.jsonl that it holds")
    if other := _OTHER_FILE.search(file.start):
        what = f"a {other['format']} file" if other["format"] else "a checkpoint"
        raise InputError(f"{file.name}: is {what}, where a bundle or an exported ledger was expected")
    kind: Literal["bundle", "ledger"] = "bundle" if first and _is_bundle(first[0], file) else "ledger"
    try:
        held = None if note is None else checkpoints.verify(note, trust)
    except EvidenceError as error:
        return Verification(verified=False, kind=kind, sound=0, reason=f"your checkpoint: {error}")
    values = map(_value, chain(first, records))
    if kind == "bundle":
        return verify_bundle(values, trust, held)
    return verify_ledger(values, trust, held, spread)


def _is_bundle(first: JsonRecord | UnparsedLine | Damage, file: JsonFile) -> bool:
    if isinstance(first, UnparsedLine):
        first = first.parse()
    if isinstance(first, Damage):
        return '"format"' in file.start
    return isinstance(first.value, dict) and "format" in first.value


def _value(record: JsonRecord | UnparsedLine | Damage) -> object:
    if isinstance(record, UnparsedLine):
        return _LineOfFile(record.file, record.line, record.text)
    if isinstance(record, Damage):
        raise EvidenceError(f"malformed: {record.message}")
    return record.value


@dataclass
class _LineOfFile(Unparsed):
    file: str
    line: int
    text: str

    def parse(self) -> object:
        return _value(UnparsedLine(self.file, self.line, self.text).parse())


def read_checkpoint(source: files.StrPath) -> str:
    """A checkpoint from its text or a file, as saved from either form of `tieout ledger checkpoint`."""
    is_text = isinstance(source, str) and "\n" in source
    text = os.fspath(source) if is_text else files.read_text(source, files.MIB)
    if text.lstrip().startswith("{"):
        text = str(json_text.loads(text, "checkpoint").get("checkpoint"))
    note = "".join(f"{line.rstrip()}\n" for line in text.strip().splitlines())
    try:
        checkpoints.stated_size(note)
    except EvidenceError as error:
        raise InputError(f"{'checkpoint' if is_text else files.display_name(source)}: {error}") from error
    return note
