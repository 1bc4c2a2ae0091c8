"""Sign-ins to the console: a token is shown once, and a cookie stands for it afterwards."""

import datetime as dt
import math
import secrets

from sqlalchemy import Connection

from tieout.errors import NotPermittedError
from tieout.evidence.kinds.token import Token, TokenRole
from tieout.store import ledger, sign_ins
from tieout.store import tokens as token_rows
from tieout.values import timestamps
from tieout.values.plurals import counted
from tieout.workspace.access import tokens
from tieout.workspace.runtime import Runtime

LIFETIME = dt.timedelta(hours=12)

_FREE_FAILURES, _LONGEST_WAIT = 3, 60
_FORGOTTEN_AFTER = dt.timedelta(minutes=15)


class ThrottledError(NotPermittedError):
    """The address has failed too often, and must wait whatever token it shows."""

    def __init__(self, seconds: int) -> None:
        super().__init__(f"too many failed sign-ins; try again in {counted(seconds, 'second')}")
        self.seconds = seconds


def new_cookie() -> str:
    return secrets.token_hex(32)


def sign_in(runtime: Runtime, secret: str, address: str) -> str:
    """The cookie of a new sign-in."""
    now = runtime.clock()
    with runtime.database.reading() as db:
        _failures(db, address, now)  # A flood from one address then never takes the write lock.
    try:
        outcome: Token | NotPermittedError = _person(tokens.authenticate(runtime, secret))
    except NotPermittedError as refusal:
        outcome = refusal
    cookie, time = new_cookie(), timestamps.stamp(now)
    with runtime.database.writing() as db:
        sign_ins.sweep(db, time, timestamps.stamp(now - _FORGOTTEN_AFTER))
        failures = _failures(db, address, now)  # Again under the lock, or parallel tries would count as one.
        if isinstance(outcome, Token):
            expires, entry = timestamps.stamp(now + LIFETIME), ledger.head(db).size - 1
            sign_ins.insert(db, tokens.digest(cookie), outcome.id, expires, entry)
            return cookie
        sign_ins.set_failures(db, address, failures + 1, time)
    raise outcome


def signed_in(runtime: Runtime, cookie: str) -> Token | None:
    """A sign-in ends with its token."""
    with runtime.reading() as view:
        visit = sign_ins.find(view.db, tokens.digest(cookie))
        if visit is None or runtime.has_expired(view, visit.expires, lambda: visit.entry):
            return None
        found = token_rows.find(view.db, visit.token)
        return found[0] if found and tokens.state(runtime, view, found[0]) == "active" else None


def sign_out(runtime: Runtime, cookie: str) -> None:
    with runtime.database.writing() as db:
        sign_ins.delete(db, tokens.digest(cookie))


def _person(token: Token) -> Token:
    if token.role is TokenRole.AGENT:
        raise NotPermittedError("this is an agent's token, and the console is for people")
    return token


def _failures(db: Connection, address: str, now: dt.datetime) -> int:
    """The address's recent failures. Past the free ones it must wait 2 seconds, then 4, up to a minute."""
    count, last = sign_ins.failures(db, address) or (0, "")
    if count >= _FREE_FAILURES:
        wait = min(2 << min(count - _FREE_FAILURES, 8), _LONGEST_WAIT)
        left = wait - abs((now - timestamps.parse(last)).total_seconds())  # Servers' clocks differ.
        if left > 0:
            raise ThrottledError(math.ceil(left))
    return count
