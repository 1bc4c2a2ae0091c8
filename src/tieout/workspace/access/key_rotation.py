"""Holders and their keys: pending, active, deprecated for a day, then archived; or revoked at once."""

import datetime as dt
from pathlib import Path

from msgspec.structs import replace

from tieout.documents import files, shapes
from tieout.errors import ConflictError, NotFoundError
from tieout.evidence import dsse, keys
from tieout.evidence.kinds.key import KEY, KeyChange
from tieout.evidence.public_keys import key_id as id_of
from tieout.evidence.public_keys import public_bytes
from tieout.evidence.trust import SERVICES, Key, KeyState, Role
from tieout.store import registry as registry_rows
from tieout.store.registry import Registry
from tieout.values import timestamps
from tieout.workspace.access.key_files import check_not_given, check_one_given, removed_on_failure
from tieout.workspace.ledger.recording import Recording
from tieout.workspace.names import check_name, check_reason
from tieout.workspace.runtime import Runtime

GRACE = dt.timedelta(hours=24)
ROTATE_AFTER_DAYS = 90


def add_holder(
    runtime: Runtime, name: str, role: Role, key_out: files.StrPath | None, public_key: str | None
) -> Key:
    """Agents and reviewers share one set of names, and a key has one holder, so none reviews itself."""
    check_name(name, f"the {role}'s name")
    with removed_on_failure() as written, runtime.recording() as recording:
        for taken, its_role in recording.registry.roles.items():
            if taken.casefold() == name.casefold():
                raise ConflictError(
                    f"the name {taken} is taken by the {its_role}; `tieout key rotate` gives it a new key"
                )
        key = new_key(runtime, recording, name, role, key_out, public_key, written)
        registry_rows.add_holder(recording.db, name, role)
        record_change(recording, [replace(key, state=KeyState.ACTIVE)], f"{role} {name} added")
    return recording.registry.trust.keys[key.id]


def rotate_key(
    runtime: Runtime, name: str, key_out: files.StrPath | None, public_key: str | None, pending: bool
) -> Key:
    with removed_on_failure() as written, runtime.recording() as recording:
        roles = recording.registry.roles
        if name not in roles:
            raise NotFoundError(f"no key holder is called {name!r:.80}; {shapes.suggestion(name, roles)}")
        key = new_key(runtime, recording, name, roles[name], key_out, public_key, written)
        if pending:
            record_change(recording, [key], f"pending key for {name}")
        else:
            _activate(runtime, recording, key)
    return recording.registry.trust.keys[key.id]


def activate_key(runtime: Runtime, key_id: str) -> Key:
    with runtime.recording() as recording:
        key = _find(recording, key_id)
        if key.state is not KeyState.PENDING:
            raise ConflictError(f"the key {key.id} is {key.state}, and only a pending key can be activated")
        _activate(runtime, recording, key)
    return recording.registry.trust.keys[key.id]


def revoke_key(runtime: Runtime, key_id: str, reason: str) -> Key:
    reason = check_reason(reason)
    with runtime.recording() as recording:
        key = _find(recording, key_id)
        if key.state is KeyState.REVOKED:
            raise ConflictError(f"the key {key.id} is already revoked")
        if key.role in SERVICES and key.state is KeyState.ACTIVE:
            raise ConflictError(
                f"the {key.name} needs a key: run `tieout key rotate {key.name}`, then revoke this one"
            )
        revoked = replace(
            key, state=KeyState.REVOKED, until=min(key.until or recording.latest_time, recording.latest_time)
        )
        record_change(recording, [revoked], f"key of {key.name} revoked: {reason}", reason)
    return revoked


def overdue(registry: Registry, key: Key, now: dt.datetime) -> list[str]:
    """Warnings about this key and the two that sign its verdicts."""
    used = (key, registry.active_keys[Role.RECONCILER], registry.active_keys[Role.ATTESTOR])
    return [warning for each in used if (warning := age_warning(each, now))]


def age_warning(key: Key, now: dt.datetime) -> str | None:
    days = (now - dt.datetime.fromisoformat(key.since)).days
    if key.state is KeyState.ACTIVE and days >= ROTATE_AFTER_DAYS and not is_unheld(key):
        return f"the key of {key.name} is {days} days old; replace it with `tieout key rotate {key.name}`"
    return None


def is_unheld(key: Key) -> bool:
    """Whether it only stands in for the key of an agent that was added without one."""
    return key.role is Role.AGENT and key.public_key == keys.unheld_public_key(key.name)


def new_key(
    runtime: Runtime,
    recording: Recording,
    name: str,
    role: Role,
    key_out: files.StrPath | None,
    public_key: str | None,
    written: list[Path],
) -> Key:
    """A pending key, made here or given by its public half."""
    if role in SERVICES:
        check_not_given(name, key_out)
    else:
        check_one_given(key_out, public_key)
    if key_out is not None:
        public_key = keys.Signer.create(name, key_out).public_key
        written.append(Path(key_out))
    elif public_key is None:
        signer = runtime.service_keys.create(name)
        public_key = signer.public_key
        written.append(runtime.service_keys.path(signer.key_id))
    raw = public_bytes(public_key)
    if known := recording.registry.trust.keys.get(id_of(raw)):
        raise ConflictError(f"this key is already that of {known.name}, and a key has one holder")
    return Key(id_of(raw), name, role, dsse.to_base64(raw), KeyState.PENDING, recording.time)


def record_change(recording: Recording, changed: list[Key], summary: str, reason: str | None = None) -> None:
    """Signed by the reconciler's key as it is afterwards, so that a lost one can be replaced."""
    for key in changed:
        registry_rows.put_key(recording.db, key)
    recording.reload_registry()
    agent = changed[0].name if changed[0].role is Role.AGENT else None
    recording.append(KEY, KeyChange(changed, reason), summary, agent=agent)


def _activate(runtime: Runtime, recording: Recording, key: Key) -> None:
    if key.role in SERVICES:
        keys.sign_bytes(runtime.service_keys.signer(key), b"tieout: can this key sign?")
    changed = [replace(key, state=KeyState.ACTIVE, since=recording.time)]
    if old := recording.registry.active_keys.get(key.name):
        until = max(timestamps.stamp(recording.now + GRACE), recording.latest_time)
        changed.append(replace(old, state=KeyState.DEPRECATED, until=until))
    record_change(recording, changed, f"key of {key.name} rotated")


def _find(recording: Recording, key_id: str) -> Key:
    if key_id not in recording.registry.trust.keys:
        raise NotFoundError(f"no key has the id {key_id!r:.80}; `tieout key list` shows them")
    return recording.registry.trust.keys[key_id].as_of(recording.latest_time)
