"""Verifies a bundle or an exported ledger from files alone: no workspace, database or network."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import Any, Literal

import msgspec

from tieout.documents import files, json_text
from tieout.errors import EvidenceError, InputError
from tieout.evidence import checkpoints, entries
from tieout.evidence.bundles import Bundle, check_bundle
from tieout.evidence.checkpoints import Checkpoint
from tieout.evidence.ledger_check import LedgerCheck, RewrittenError
from tieout.evidence.trust import Key, KeyState, Trust

MAX_LINE_BYTES = 384 * files.MIB  # The largest statement, in base64.

Document = files.StrPath | Mapping[str, Any]

#: How another of tieout's files starts. Anything else that fails to parse may be damaged evidence.
_OTHER_FILE = re.compile(
    rb'\A(?:\{\s*"format": ?"tieout/(?P<format>trust|key)/v1"|[^{\n]+\n[0-9]+\r?\n[A-Za-z0-9+/]{43}=)'
)


class Verification(msgspec.Struct, frozen=True, kw_only=True):
    verified: bool
    kind: Literal["bundle", "ledger"]
    sound: int
    """How many entries were found sound; in a ledger, those before the first bad one."""
    bad_entry: int | None = None
    reason: str | None = None
    entries: dict[str, int] = {}
    """The sound entries by kind."""
    warnings: list[str] = []

    def __bool__(self) -> bool:
        return self.verified


class _Line(entries.Entry, frozen=True, omit_defaults=True):
    checkpoint: str | msgspec.UnsetType = msgspec.UNSET


def verify(evidence: Document, trust: Document, checkpoint: files.StrPath | None = None) -> Verification:
    """Check a bundle or an exported ledger against the keys in `trust`, and recompute every score.

    `evidence` and `trust` are files or JSON data. `checkpoint`, a file or its text, is one that you took
    earlier: the evidence must extend it. Tampering is a result; evidence that this version cannot check
    raises UnavailableError.
    """
    if [evidence, trust, checkpoint].count(files.STDIN) > 1:
        raise InputError("only one file can come from standard input")
    if isinstance(trust, Mapping):
        trusted = Trust.read(trust, "trust")
    else:
        trusted = Trust.read(json_text.load(trust), files.display_name(trust))
    if isinstance(evidence, Mapping):
        lines: Iterator[bytes] = iter([json_text.dumps(evidence)])
    else:
        lines = (line for _, line in json_text.load_lines(evidence, MAX_LINE_BYTES))
    first = next(lines, b"")
    is_bundle = b'"format"' in first or first.strip() == b"{"
    start = [first, *islice(lines, 3)]
    if other := _OTHER_FILE.search(b"".join(line[:200] for line in start)):
        what = f"a {other['format'].decode()} file" if other["format"] else "a checkpoint"
        raise InputError(f"{_name(evidence)}: is {what}, where a bundle or an exported ledger was expected")
    lines, note = chain(start[1:], lines), None if checkpoint is None else read_checkpoint(checkpoint)
    try:
        held = None if note is None else checkpoints.verify(note, trusted)
    except EvidenceError as error:
        return Verification(
            verified=False,
            kind="bundle" if is_bundle else "ledger",
            sound=0,
            reason=f"your checkpoint: {error}",
        )
    if is_bundle:
        return _verify_bundle(b"".join(chain([first], lines)), trusted, held)
    return _verify_ledger(chain([first], lines) if first else (), trusted, held)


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


def _name(document: Document) -> str:
    return "evidence" if isinstance(document, Mapping) else files.display_name(document)


def _verify_bundle(data: bytes, trust: Trust, held: Checkpoint | None) -> Verification:
    bundle = None
    try:
        bundle = _decode_strictly(data, Bundle)
        checked = check_bundle(bundle, trust, held)
    except EvidenceError as error:
        index = bundle.entry.index if bundle else None
        return Verification(verified=False, kind="bundle", sound=0, bad_entry=index, reason=str(error))
    keys = [*checked.keys, checkpoints.verify(bundle.checkpoint, trust).signer]
    return Verification(
        verified=True, kind="bundle", sound=1, entries={bundle.entry.kind: 1}, warnings=_revoked(keys)
    )


def _verify_ledger(lines: Iterable[bytes], trust: Trust, held: Checkpoint | None) -> Verification:
    check, kinds, closing = LedgerCheck(trust, held), Counter[str](), None
    try:
        for data in lines:
            if closing is not None:
                raise EvidenceError("it stands after the closing checkpoint")
            line = _decode_strictly(data, _Line)
            check.add(line)
            kinds[line.kind] += 1
            closing = None if line.checkpoint is msgspec.UNSET else line.checkpoint
        check.finish(closing)
    except RewrittenError as error:
        return Verification(verified=False, kind="ledger", sound=0, reason=f"history was rewritten: {error}")
    except EvidenceError as error:
        sound = check.tree.size
        return Verification(
            verified=False,
            kind="ledger",
            sound=sound,
            bad_entry=sound,
            reason=str(error),
            entries=dict(kinds),
        )
    return Verification(
        verified=True,
        kind="ledger",
        sound=check.tree.size,
        entries=dict(kinds),
        warnings=_revoked(check.used.values()),
    )


def _decode_strictly(data: bytes, kind: type[entries.T]) -> entries.T:
    """Text that the struct does not account for, such as a repeated key, could mislead another reader."""
    value = entries.decode(data, kind)
    if data.count(b'"') != json_text.dumps(value).count(b'"'):
        raise EvidenceError("it has a repeated or unknown key")
    return value


def _revoked(keys: Iterable[Key]) -> list[str]:
    return [
        f"a key of {key.name} that signed here was revoked at {key.until}; whoever holds it could backdate, "
        "so check against a checkpoint from before it was lost"
        for key in dict.fromkeys(keys)
        if key.state is KeyState.REVOKED
    ]
