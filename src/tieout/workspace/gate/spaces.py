"""Which policies share their conversations and limits.

A policy under [policies] has a space of its own, and all other policies share one. A policy stays in the
space where it began when it is later listed, renamed or taken off the list, so nothing that it spent resets.
"""

import os
from pathlib import Path

from sqlalchemy import Connection

from tieout.documents.digests import digest_of
from tieout.gate.bundle import SETTINGS
from tieout.store import policy_spaces
from tieout.store.policy_spaces import Claim
from tieout.workspace.runtime import Runtime


def space_of(runtime: Runtime, name: str, path: Path, digest: str) -> str:
    """The space of the policy with this name, which may be empty, at this path and with this digest."""
    folder = path.parent if path.name == SETTINGS else path
    place = os.fsencode(os.path.relpath(folder.resolve(), runtime.config.folder.resolve())).hex()
    known_as = [digest_of(["path", place]), digest_of(["digest", digest])]
    known_as = [digest_of(["name", name]), *known_as] if name else known_as
    others = runtime.config.settings.policies.keys() - {name}
    with runtime.database.reading() as db:
        space, changes = _claim(db, name, known_as, others)
    if changes:
        with runtime.database.writing() as db:
            space, changes = _claim(db, name, known_as, others)
            if changes:
                policy_spaces.put(db, changes)
    return space


def _claim(db: Connection, name: str, known_as: list[str], others: set[str]) -> tuple[str, dict[str, Claim]]:
    """The space, and the claims to be stored. A path or a digest that another listed policy has stays its."""
    claims = policy_spaces.get(db, known_as)
    free = [known for known in known_as if known not in claims or claims[known].name not in others]
    claim = Claim(next((claims[known].space for known in free if known in claims), name), name)
    return claim.space, {known: claim for known in free if claims.get(known) != claim}
