"""The outcome of verifying a bundle or a whole ledger. It takes JSON data, and reads no file or clock."""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from typing import Literal

import msgspec
from msgspec.structs import replace

from tieout.documents import json_text
from tieout.errors import EvidenceError, TieoutError
from tieout.evidence import checkpoints, entries
from tieout.evidence.bundles import Bundle, check_bundle
from tieout.evidence.checkpoints import Checkpoint
from tieout.evidence.dsse import Envelope
from tieout.evidence.entry_check import Checked, check_entry
from tieout.evidence.ledger_check import LedgerCheck, RewrittenError, UnexplainedError
from tieout.evidence.trust import Key, KeyState, Trust
from tieout.spread import Spread, in_turn

_CHECKED_ENVELOPE = Envelope(entries.PAYLOAD_TYPE, "", ())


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
    erased: int = 0
    """How many of the sound entries could not be read, because a reviewer had their content erased."""

    def __bool__(self) -> bool:
        return self.verified


class Unparsed(ABC):
    """JSON text in place of a value, so that whichever process checks the value also parses it."""

    text: str

    @abstractmethod
    def parse(self) -> object:
        """The value. Raises EvidenceError, with the text's place in its file, if it is not valid JSON."""


class Line(entries.Entry, frozen=True, omit_defaults=True):
    """A line of an exported ledger. The last one also holds the closing checkpoint."""

    checkpoint: str | msgspec.UnsetType = msgspec.UNSET


def verify_bundle(values: Iterable[object], trust: Trust, held: Checkpoint | None) -> Verification:
    """`values` are all that the file holds. Here and below, reading them may raise EvidenceError."""
    bundle = None
    try:
        for value in map(_parsed, values):
            if bundle is not None:
                raise EvidenceError("more text follows the bundle")
            bundle = _convert_strictly(value, Bundle)
        assert bundle is not None  # The caller saw its start.
        checked = check_bundle(bundle, trust, held)
    except EvidenceError as error:
        index = bundle.entry.index if bundle else None
        return Verification(verified=False, kind="bundle", sound=0, bad_entry=index, reason=str(error))
    keys = [*checked.keys, checkpoints.verify(bundle.checkpoint, trust).signer]
    return Verification(
        verified=True, kind="bundle", sound=1, entries={bundle.entry.kind: 1}, warnings=_revoked(keys)
    )


def verify_ledger(
    values: Iterable[object], trust: Trust, held: Checkpoint | None, spread: Spread = in_turn
) -> Verification:
    """`spread` has each line checked on its own. What depends on other lines is checked here, in order."""
    check, kinds, closing = LedgerCheck(trust, held), Counter[str](), None
    try:
        for value, alone in spread(lambda value: _check_alone(value, trust), values):
            if closing is not None:
                _parsed(value)  # If it cannot even be read, that is the better reason.
                raise EvidenceError("it stands after the closing checkpoint")
            line, checked = alone or (_line(value), None)
            check.add(line, checked)
            kinds[line.kind] += 1
            closing = None if line.checkpoint is msgspec.UNSET else line.checkpoint
        check.finish(closing)
    except RewrittenError as error:
        return Verification(verified=False, kind="ledger", sound=0, reason=f"history was rewritten: {error}")
    except UnexplainedError as error:
        return Verification(
            verified=False, kind="ledger", sound=error.index, bad_entry=error.index, reason=str(error)
        )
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
    warnings = _revoked(check.used.values())
    return Verification(
        verified=True,
        kind="ledger",
        sound=check.tree.size,
        entries=dict(kinds),
        warnings=warnings,
        erased=check.erased,
    )


def _check_alone(value: object, trust: Trust) -> tuple[Line, Checked] | None:
    """None unless the line is sound on its own. A bad line is checked again in its turn, for the reason.

    The result may have to cross to another process, so it lacks what the later steps do not read.
    """
    try:
        line = _line(value)
        checked = check_entry(line, trust)
    except TieoutError:
        return None
    body = checked.kind.without_bulk(checked.body)
    return replace(line, envelope=_CHECKED_ENVELOPE), replace(checked, body=body)


def _line(value: object) -> Line:
    """A line that is spelt byte for byte as an export writes it can hide nothing, and is read in one pass."""
    if isinstance(value, Unparsed):
        with suppress(EvidenceError, UnicodeError):
            text = value.text.encode()
            if json_text.dumps(line := entries.decode(text, Line)) == text:
                return line
    return _convert_strictly(_parsed(value), Line)


def _parsed(value: object) -> object:
    return value.parse() if isinstance(value, Unparsed) else value


def _convert_strictly(value: object, kind: type[entries.T]) -> entries.T:
    """A key that the struct does not account for could mislead another reader."""
    try:
        converted = msgspec.convert(value, kind)
    except msgspec.ValidationError as error:
        raise EvidenceError(f"malformed: {str(error)[:200]}") from error
    if json_text.dumps(value, sort_keys=True) != json_text.dumps(converted, sort_keys=True):
        raise EvidenceError("it has an unknown key, or lacks one")
    return converted


def _revoked(keys: Iterable[Key]) -> list[str]:
    return [
        f"a key of {key.name} that signed here was revoked at {key.until}; whoever holds it could backdate, "
        "so check against a checkpoint from before it was lost"
        for key in dict.fromkeys(keys)
        if key.state is KeyState.REVOKED
    ]
