"""What an auditor takes away: the public keys, checkpoints, bundles and the whole ledger."""

from collections.abc import Iterator

from msgspec.structs import asdict
from sqlalchemy import Connection

from tieout.documents import json_text
from tieout.errors import ConflictError, ErasedError, EvidenceError, InputError, UnavailableError
from tieout.evidence import checkpoints, merkle, signing
from tieout.evidence.bundles import Bundle, Consistency
from tieout.evidence.kinds.erasure import remains_of
from tieout.evidence.trust import KeyState, Role, TrustFile
from tieout.store import ledger, registry
from tieout.workspace.runtime import Runtime, View

_PAGE = 100


def trust_file(runtime: Runtime) -> TrustFile:
    """Pending keys are listed too, so that an auditor's copy still serves once they are active."""
    with runtime.reading() as view:
        time = runtime.latest_time(view.head)
    keys = [key.as_of(time) for key in view.registry.trust.keys.values()]
    return TrustFile("tieout/trust/v1", view.registry.origin, keys)


def checkpoint(runtime: Runtime) -> str:
    with runtime.database.reading() as db:
        return _checkpoint(runtime, db, ledger.size(db))


def bundle(runtime: Runtime, index: int | None, since: str | None) -> Bundle:
    """An entry, by default the newest, with proofs that all come from one snapshot."""
    with runtime.reading() as view:
        size = view.head.size
        entry = ledger.get(view.db, size - 1 if index is None else index)
        if entry.is_erased:
            raise ErasedError(
                f"entry {entry.index} was erased; only an export of the whole ledger can show that"
            )
        consistency = None
        if since is not None:
            try:
                old_size = checkpoints.stated_size(since)
            except EvidenceError as error:
                raise InputError(str(error)) from error
            if not 0 < old_size <= size:
                raise ConflictError(f"that checkpoint is of {old_size} entries, and this ledger has {size}")
            consistency = Consistency(old_size, _proof(view, merkle.consistency_spans(old_size, size)))
        inclusion = _proof(view, merkle.inclusion_spans(entry.index, size))
        return Bundle("tieout/bundle/v1", entry, _checkpoint(runtime, view.db, size), inclusion, consistency)


def ledger_lines(runtime: Runtime) -> Iterator[bytes]:
    """One entry a line. The last also carries a checkpoint, by which a cut-off copy is known.

    Only an erasure changes an entry, so pages read in separate transactions make one snapshot without one.
    """
    with runtime.database.reading() as db:
        size = ledger.size(db)
        closing = _checkpoint(runtime, db, size)
    for start in range(0, size, _PAGE):
        with runtime.database.reading() as db:
            page = ledger.between(db, start, min(start + _PAGE, size))
        for entry in page:
            if entry.is_erased and remains_of(entry).erasure >= size and _has_grown(runtime, size):
                raise UnavailableError(
                    "entries were erased while the ledger was being exported; export it again"
                )
            yield (
                json_text.dumps(asdict(entry) | {"checkpoint": closing} if entry.index == size - 1 else entry)
                + b"\n"
            )


def _has_grown(runtime: Runtime, size: int) -> bool:
    with runtime.database.reading() as db:
        return ledger.size(db) > size


def _checkpoint(runtime: Runtime, db: Connection, size: int) -> str:
    """It reads through no index, so that the ledger can be saved from a database with a damaged one."""
    trust = registry.read_trust(db)
    [key] = (key for key in trust.keys.values() if key.role is Role.ATTESTOR and key.state is KeyState.ACTIVE)
    root = ledger.frontier(db, size).root()
    return signing.sign_checkpoint(runtime.service_keys.signer(key), trust.origin, size, root)


def _proof(view: View, spans: list[merkle.Span]) -> list[str]:
    return [digest.hex() for digest in ledger.span_hashes(view.db, spans)]
