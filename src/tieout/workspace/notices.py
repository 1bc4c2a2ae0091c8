"""Delivers the outbox through Apprise: at least once to each target, and never in a verdict's way."""

import datetime as dt
import logging
import threading
from hashlib import sha256

import msgspec

from tieout.environment import secrets
from tieout.errors import TieoutError, UnavailableError
from tieout.store import outbox
from tieout.store.database import Database
from tieout.store.outbox import Notice
from tieout.values import timestamps

_LEASE = dt.timedelta(minutes=2)
_FIRST_WAIT, _LONGEST_WAIT = 5, 3600
_POLL_SECONDS = 5.0

_log = logging.getLogger("tieout.notices")


class Courier:
    def __init__(self, database: Database, targets: list[str]) -> None:
        self._database, self.targets = database, targets
        self._thread: threading.Thread | None = None
        self._starting = threading.Lock()
        self._woken, self._stopped = threading.Event(), False

    def wake(self) -> None:
        """Deliver, and go on retrying, in a background thread."""
        if self.targets:
            self._woken.set()
            with self._starting:
                if self._thread is None or not self._thread.is_alive():
                    self._thread = threading.Thread(target=self._run, name="tieout-notices", daemon=True)
                    self._thread.start()

    def stop(self) -> None:
        """Gives a delivery under way a moment to finish. What is left stays in the outbox."""
        self._stopped = True
        self._woken.set()
        if self._thread is not None:
            self._thread.join(_POLL_SECONDS)

    def waiting(self) -> list[Notice]:
        with self._database.reading() as db:
            return outbox.waiting(db)

    def deliver(self, *, early: bool = False) -> int:
        """Try each notice that is due, or with `early` each that waits. Gives the number delivered."""
        delivered = 0
        for notice in self.waiting() if self.targets else []:
            if (early or _is_due(notice)) and self._lease(notice):
                attempted = self._attempt(notice)
                with self._database.writing() as db:
                    outbox.update(db, attempted)
                delivered += attempted.due is None
        return delivered

    def _run(self) -> None:
        while True:
            self._woken.clear()
            last_round = self._stopped
            try:
                self.deliver()
            except TieoutError as error:
                _log.warning("notices wait: %s", error)
            if last_round:
                return
            self._woken.wait(_POLL_SECONDS)

    def _lease(self, notice: Notice) -> bool:
        """Keep other processes off it for a while. If this one dies, the notice falls due again."""
        with self._database.writing() as db:
            if outbox.get(db, notice.entry) != notice:
                return False
            outbox.update(
                db, msgspec.structs.replace(notice, due=timestamps.stamp(timestamps.utc_now() + _LEASE))
            )
        return True

    def _attempt(self, notice: Notice) -> Notice:
        reached, errors = notice.reached.split(), []
        for number, target in enumerate(self.targets, 1):
            name = sha256(target.encode()).hexdigest()[:16]
            if name not in reached:
                try:
                    _send(notice, target)
                    reached.append(name)
                except UnavailableError as error:
                    errors.append(f"notify target {number}: {error}")
        wait = dt.timedelta(seconds=min(_FIRST_WAIT << min(notice.attempts, 10), _LONGEST_WAIT))
        return msgspec.structs.replace(
            notice,
            due=timestamps.stamp(timestamps.utc_now() + wait) if errors else None,
            attempts=notice.attempts + 1,
            reached=" ".join(reached),
            error="; ".join(errors) or None,
        )


def _is_due(notice: Notice) -> bool:
    """A time further off than any wait means that the clock has been set back since."""
    ahead = (timestamps.parse(notice.due or "") - timestamps.utc_now()).total_seconds()
    return not 0 < ahead <= _LONGEST_WAIT


def _send(notice: Notice, target: str) -> None:
    import apprise

    sender = apprise.Apprise()
    if not sender.add(secrets.expand(target)):
        raise UnavailableError("not a URL that Apprise knows")
    if not sender.notify(title=notice.title, body=notice.body, body_format=apprise.NotifyFormat.TEXT):
        raise UnavailableError("it did not take the notice")
