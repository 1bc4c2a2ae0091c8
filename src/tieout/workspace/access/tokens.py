"""Bearer tokens: making them, revoking them, and telling whose one is."""

import datetime as dt
import hmac
import re
import secrets
from hashlib import sha256
from pathlib import Path
from typing import Literal

import msgspec

from tieout.documents import files, json_text, json_values, shapes
from tieout.errors import ConflictError, InputError, NotAuthenticatedError, NotFoundError
from tieout.evidence.kinds.token import TOKEN, Token, TokenChange, TokenRole
from tieout.store import tokens
from tieout.store.registry import Registry
from tieout.values import timestamps
from tieout.workspace.access.key_files import removed_on_failure
from tieout.workspace.ledger.recording import Recording
from tieout.workspace.names import check_name, check_reason
from tieout.workspace.runtime import Runtime, View

MAX_CONTEXT_BYTES = files.MIB

_SECRET = re.compile(r"tieout_(?P<id>[0-9a-f]{12})_[0-9a-f]{64}")
_KEY_HOLDERS = (TokenRole.AGENT, TokenRole.REVIEWER)

State = Literal["active", "expired", "revoked", "keyless"]


def add(
    runtime: Runtime,
    name: str,
    role: str | None = None,
    *,
    context: object = None,
    conversation: str | None = None,
    any_conversation: bool = False,
    lifetime: dt.timedelta | None = None,
    out: files.StrPath | None = None,
) -> tuple[Token, str]:
    """A new token and its secret, which is also written to `out` if that is given.

    An agent's token keeps to one conversation, by default a new one, because a fresh conversation has
    fresh caps.
    """
    check_name(name, "the holder's name")
    trusted = json_values.plain({} if context is None else context, "context", finite=True)
    if not isinstance(trusted, dict):
        raise InputError('context: expected an object such as {"role": "trader"}')
    files.check_size(len(json_text.dumps(trusted)), "context", MAX_CONTEXT_BYTES)
    if conversation is not None:
        check_name(conversation, "the conversation's id")
        if any_conversation:
            raise InputError("give either --conversation or --any-conversation")
    if lifetime is not None and not lifetime:
        raise InputError("a token must last longer than 0 seconds")

    token_id = secrets.token_hex(6)
    secret = f"tieout_{token_id}_{secrets.token_hex(32)}"
    with removed_on_failure() as written, runtime.recording() as recording:
        its_role = _role(recording.registry, name, role)
        is_agent = its_role is TokenRole.AGENT
        if not is_agent and (trusted or conversation or any_conversation):
            raise InputError("only an agent's token has a context or a conversation")
        token = Token(
            id=token_id,
            name=name,
            role=its_role,
            context=trusted,
            conversation=(conversation or token_id) if is_agent and not any_conversation else None,
            created=recording.time,
            expires=None if lifetime is None else timestamps.stamp(recording.now + lifetime),
        )
        tokens.insert(recording.db, token, digest(secret), _record(recording, token, "added"))
        if out is not None:
            with files.write_atomically(out, private=True, replace=False) as stream:
                stream.write(f"{secret}\n".encode())
            written.append(Path(out))
    return token, secret


def revoke(runtime: Runtime, token_id: str, reason: str) -> Token:
    """`token_id` may also be the whole secret, as found in a log."""
    reason = check_reason(reason)
    if whole := _SECRET.fullmatch(token_id.strip()):
        token_id = whole["id"]
    with runtime.recording() as recording:
        found = tokens.find(recording.db, token_id)
        if found is None:
            raise NotFoundError(f"no token has the id {token_id[:19]!r}; `tieout token list` shows them")
        if found[0].revoked:
            raise ConflictError(f"the token {token_id} is already revoked")
        token = msgspec.structs.replace(found[0], revoked=recording.time)
        tokens.update(recording.db, token)
        _record(recording, token, f"revoked: {reason}", reason)
    return token


def states(runtime: Runtime) -> list[tuple[Token, State]]:
    """Every token, oldest first."""
    with runtime.reading() as view:
        return [(token, state(runtime, view, token)) for token in tokens.every(view.db)]


def authenticate(runtime: Runtime, secret: str) -> Token:
    """Asks the database each time, so that a revocation holds at once on every server."""
    whole = _SECRET.fullmatch(secret.strip())
    if whole is None:
        raise NotAuthenticatedError("this is not a token as `tieout token add` prints one")
    with runtime.reading() as view:
        found = runtime.tokens.find(view.db, view.head.last_hash, whole["id"])
        if found is None or not hmac.compare_digest(found[1], digest(whole[0])):
            raise NotAuthenticatedError("this token is not known here")
        token = found[0]
        standing = state(runtime, view, token)
    if standing == "keyless":
        raise NotAuthenticatedError(f"{token.name} has no key in force, so this token does not count")
    if standing != "active":
        raise NotAuthenticatedError(f"this token is {standing}")
    return token


def state(runtime: Runtime, view: View, token: Token) -> State:
    """Revoking all of a holder's keys is how one is removed, so that must end their tokens too."""
    if token.revoked:
        return "revoked"
    if token.expires and runtime.has_expired(view, token.expires, lambda: tokens.entry_of(view.db, token.id)):
        return "expired"
    if token.role not in _KEY_HOLDERS or token.name in view.registry.active_keys:
        return "active"
    time = runtime.latest_time(view.head)
    in_force = any(key.name == token.name and key.may_sign(time) for key in view.registry.trust.keys.values())
    return "active" if in_force else "keyless"


def digest(secret: str) -> str:
    """A plain hash is enough: a secret is 256 random bits, which no dictionary holds."""
    return sha256(secret.encode()).hexdigest()


def _role(registry: Registry, name: str, given: str | None) -> TokenRole:
    held = registry.roles.get(name)
    if given is None and str(held) not in _KEY_HOLDERS:
        raise NotFoundError(
            f"no agent or reviewer is called {name!r}; for anyone else give --role auditor or --role admin"
        )
    role = shapes.convert(given or str(held), TokenRole, "role")
    if role in _KEY_HOLDERS and held != role.value:
        raise NotFoundError(
            f"no {role} is called {name!r}; register one first: tieout {role} add NAME --key-out FILE"
        )
    if held == TokenRole.AGENT.value and role is not TokenRole.AGENT:
        raise ConflictError(f"{name} is an agent, and an {role}'s token would let it read the records")
    return role


def _record(recording: Recording, token: Token, what: str, reason: str | None = None) -> int:
    summary = f"{token.role} token {token.id} of {token.name} {what}"
    agent = token.name if token.role is TokenRole.AGENT else None
    return recording.append(TOKEN, TokenChange(token, reason), summary, agent=agent)
