"""Who and what is trusted now: key holders, their keys, and the profiles."""

import msgspec
from sqlalchemy import Connection, func, select, tuple_

from tieout.documents import shapes
from tieout.errors import NotFoundError
from tieout.evidence.kinds.profile import ProfileText
from tieout.evidence.trust import Key, KeyState, Role, Trust
from tieout.store.tables import holders, keys, profiles, workspace
from tieout.views.registry import Agent, AgentStatus, StoredProfile


class Registry:
    """Small and rarely changed, so a process keeps it for as long as its version stands."""

    def __init__(self, db: Connection) -> None:
        origin, self.version = db.execute(select(workspace)).one()
        self.origin: str = origin
        self.roles: dict[str, Role] = {}
        self.agents: dict[str, Agent] = {}
        for name, role, watched, suspended_by in sorted(
            db.execute(select(holders)), key=lambda row: row.name
        ):
            self.roles[name] = Role(role)
            if role == Role.AGENT:
                status = AgentStatus.SUSPENDED if suspended_by else AgentStatus.ACTIVE
                self.agents[name] = Agent(name, status, watched, suspended_by)
        self.trust = read_trust(db)
        self.active_keys = {key.name: key for key in self.trust.keys.values() if key.state is KeyState.ACTIVE}
        latest = select(profiles.c.name, func.max(profiles.c.version)).group_by(profiles.c.name)
        current = select(*profiles.c["name", "version", "text"]).where(
            tuple_(profiles.c.name, profiles.c.version).in_(latest)
        )
        self.profiles = {found.name: ProfileText(*found) for found in db.execute(current)}

    def agent(self, name: str) -> Agent:
        if name not in self.agents:
            raise NotFoundError(f"no agent is called {name!r:.80}; {shapes.suggestion(name, self.agents)}")
        return self.agents[name]

    def profile(self, name: str) -> ProfileText:
        if name not in self.profiles:
            raise NotFoundError(
                f"no profile is called {name!r:.80}; {shapes.suggestion(name, self.profiles)}"
            )
        return self.profiles[name]


def read_trust(db: Connection) -> Trust:
    """The ledger's name and every key, read through no index."""
    origin, _ = db.execute(select(workspace)).one()
    stored = [msgspec.convert(found, Key, from_attributes=True) for found in db.execute(select(keys))]
    return Trust(origin, sorted(stored, key=lambda key: (key.name, key.since, key.id)))


def start(db: Connection, origin: str) -> None:
    db.execute(workspace.insert().values(origin=origin, registry_version=0))


def add_holder(db: Connection, name: str, role: Role) -> None:
    db.execute(holders.insert().values(name=name, role=role.value, watched=False))
    _changed(db)


def set_standing(db: Connection, agent: str, *, watched: bool, suspended_by: str | None) -> None:
    db.execute(
        holders.update().where(holders.c.name == agent).values(watched=watched, suspended_by=suspended_by)
    )
    _changed(db)


def put_key(db: Connection, key: Key) -> None:
    db.execute(keys.delete().where(keys.c.id == key.id))
    db.execute(keys.insert().values(msgspec.to_builtins(key)))
    _changed(db)


def add_profile(db: Connection, profile: ProfileText, time: str, entry: int) -> None:
    db.execute(profiles.insert().values(time=time, entry=entry, **msgspec.structs.asdict(profile)))
    _changed(db)


def profile_versions(db: Connection, name: str) -> list[StoredProfile]:
    """Oldest first."""
    query = select(profiles).where(profiles.c.name == name).order_by(profiles.c.version)
    return [StoredProfile(**found) for found in db.execute(query).mappings()]


def _changed(db: Connection) -> None:
    db.execute(workspace.update().values(registry_version=workspace.c.registry_version + 1))
