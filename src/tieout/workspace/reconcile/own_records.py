"""tieout's own records as sources, for claims about agents, tasks and what was last validated."""

from sqlalchemy import Connection

from tieout.errors import UnavailableError
from tieout.evidence import claims, entries
from tieout.evidence.kinds.verdict import Evidence, Snapshot
from tieout.scoring.matching import as_text
from tieout.scoring.source_spec import SourceSpec
from tieout.sources.source import Source, Subject, parameter
from tieout.store import ledger, reconciliations, tasks
from tieout.store.database import Database
from tieout.store.registry import Registry


def sources(database: Database) -> dict[str, Source]:
    return {
        "tieout:agents": _Agents(database),
        "tieout:snapshots": _Snapshots(database),
        "tieout:tasks": _Tasks(database),
    }


def last_snapshot(db: Connection, profile: str, subject: Subject) -> Snapshot | None:
    index = reconciliations.snapshot_entry(db, profile, claims.subject_digest(dict(subject)))
    if index is None:
        return None
    return Snapshot(index, entries.stored_statement(ledger.get(db, index)).body(Evidence).reading.record)


class _Agents:
    def __init__(self, database: Database) -> None:
        self._database = database

    def read(self, spec: SourceSpec, subject: Subject) -> object | None:
        with self._database.reading() as db:
            agent = Registry(db).agents.get(parameter(subject, "agent"))
            if agent is None:
                return None
            counts = reconciliations.counts(db, agent.name)
        return {"name": agent.name, "status": agent.status.value, "watched": agent.watched, "claims": counts}


class _Snapshots:
    def __init__(self, database: Database) -> None:
        self._database = database

    def read(self, spec: SourceSpec, subject: Subject) -> object | None:
        with self._database.reading() as db:
            snapshot = last_snapshot(db, spec.profile or "", subject)
        if snapshot is None:
            raise UnavailableError(f"no claim about this subject has been certified under {spec.profile}")
        record: object = snapshot.record.restore()
        return record


class _Tasks:
    """One `task`, or how many of an `agent`'s tasks have each status."""

    _FIELDS = ("id", "agent", "profile", "subject", "status", "attempt", "verdict", "submitted", "updated")

    def __init__(self, database: Database) -> None:
        self._database = database

    def read(self, spec: SourceSpec, subject: Subject) -> object | None:
        with self._database.reading() as db:
            if "agent" in subject and "task" not in subject:
                agent = Registry(db).agents.get(subject["agent"])
                return None if agent is None else tasks.counts(db, agent.name)
            row = tasks.look_up(db, as_text(parameter(subject, "task")))
        return None if row is None else {name: getattr(row.task, name) for name in self._FIELDS}
