"""A workspace whose database this process opens itself."""

import datetime as dt
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tieout.documents import files, shapes
from tieout.errors import InputError, NotFoundError
from tieout.evidence import verify_files
from tieout.evidence.keys import Signer, unheld_public_key
from tieout.evidence.kinds.review import Choice
from tieout.evidence.trust import Key, Role
from tieout.scoring.profile import Profile
from tieout.store import requests
from tieout.views.entries import EntryDetail, Listing
from tieout.views.limits import LimitUse
from tieout.views.registry import Agent, StoredProfile
from tieout.views.requests import Request, RequestDetail, RequestStatus
from tieout.views.verdict import Verdict
from tieout.workspace import config as configs
from tieout.workspace import reviewing
from tieout.workspace.access import key_rotation
from tieout.workspace.create import create_workspace
from tieout.workspace.ledger import exports
from tieout.workspace.ledger.search import entry_detail, listings, request_detail
from tieout.workspace.reconcile import profiles, reconciler
from tieout.workspace.runtime import Runtime
from tieout.workspace.workspace import Workspace, as_json

if TYPE_CHECKING:
    from tieout.gate.gate import Gate


def open(
    config: files.StrPath | None = None,
    *,
    create: bool = False,
    connections: Mapping[str, Callable[..., Any]] | None = None,
) -> Workspace:
    """Open the workspace whose tieout.toml, or folder, is `config`; by default the nearest one.

    With `create`, make it first if it is not there. `connections` adds sources that are Python functions:
    each takes the subject as a dict, and returns the record, or None if there is no such subject.
    """
    return LocalWorkspace(open_runtime(config, create=create, connections=connections))


def open_runtime(
    config: files.StrPath | None = None,
    *,
    create: bool = False,
    connections: Mapping[str, Callable[..., Any]] | None = None,
) -> Runtime:
    """As `open`, for the command line and the server, which also call use cases that are not public."""
    if create:
        config = configs.named_path(config) or Path(configs.FILE_NAME).absolute()
        if not config.exists():
            create_workspace(config)
    runtime = Runtime(configs.Config.load(config), connections)
    try:
        if not runtime.database.exists():
            if not create:
                raise InputError(f"{runtime.database.name} holds no workspace; run `tieout init`")
            create_workspace(runtime.config.path)
    except BaseException:
        runtime.close()
        raise
    return runtime


def runtime_of(workspace: object, user: str) -> Runtime:
    """The runtime behind what `open` returned. `user` is whatever cannot work without it."""
    if not isinstance(workspace, LocalWorkspace):
        raise InputError(
            f"{user} needs the database itself: give it what tieout.open() returns, not tieout.connect()"
        )
    return workspace._runtime


class LocalWorkspace(Workspace):
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime

    def close(self) -> None:
        self._runtime.close()

    def reconcile(self, envelope: object) -> Verdict:
        return reconciler.reconcile(self._runtime, envelope)

    def reconcile_many(self, envelopes: Iterable[object]) -> list[Verdict]:
        return reconciler.reconcile_many(self._runtime, envelopes)

    def gate(self, policy: files.StrPath) -> "Gate":
        from tieout.workspace.gate.recorded import open_gate

        return open_gate(self._runtime, policy)

    def limits(self, policy: files.StrPath, *, agent: str | None = None, top: int = 50) -> list[LimitUse]:
        from tieout.workspace.gate.recorded import open_gate

        return open_gate(self._runtime, policy).limits(str(policy), agent, top)

    def add_agent(
        self, name: str, key_out: files.StrPath | None = None, *, public_key: str | None = None
    ) -> Key:
        if key_out is None and public_key is None:
            public_key = unheld_public_key(name)
        return key_rotation.add_holder(self._runtime, name, Role.AGENT, key_out, public_key)

    def add_reviewer(
        self, name: str, key_out: files.StrPath | None = None, *, public_key: str | None = None
    ) -> Key:
        return key_rotation.add_holder(self._runtime, name, Role.REVIEWER, key_out, public_key)

    def agents(self) -> list[Agent]:
        with self._runtime.reading() as view:
            return list(view.registry.agents.values())

    def agent(self, name: str) -> Agent:
        with self._runtime.reading() as view:
            return view.registry.agent(name)

    def put_profile(self, profile: Profile | files.StrPath) -> StoredProfile:
        return profiles.put(self._runtime, profile if isinstance(profile, Profile) else Profile.load(profile))

    def profiles(self) -> list[StoredProfile]:
        with self._runtime.reading() as view:
            names = sorted(view.registry.profiles)
        return [self.profile(name) for name in names]

    def profile(self, name: str, version: int | None = None) -> StoredProfile:
        versions = self.profile_history(name)
        if version is not None and not 1 <= version <= len(versions):
            raise NotFoundError(f"the profile {name} has versions 1 to {len(versions)}")
        return versions[-1 if version is None else version - 1]

    def profile_history(self, name: str) -> list[StoredProfile]:
        return profiles.history(self._runtime, name)

    def requests(self, status: str | None = "pending", *, agent: str | None = None) -> list[Request]:
        wanted = None if status is None else shapes.convert(status, RequestStatus, "status")
        with self._runtime.reading() as view:
            return requests.find(view.db, status=wanted, agent=agent and view.registry.agent(agent).name)

    def request(self, id: str) -> RequestDetail:
        return request_detail(self._runtime, id)

    def approve(self, id: str, *, reviewer: Signer, reason: str, seen: int | None = None) -> Request:
        return reviewing.decide(self._runtime, id, Choice.APPROVE, reviewer, reason, seen)

    def reject(self, id: str, *, reviewer: Signer, reason: str, seen: int | None = None) -> Request:
        return reviewing.decide(self._runtime, id, Choice.REJECT, reviewer, reason, seen)

    def reinstate(self, agent: str, *, reviewer: Signer, reason: str) -> Agent:
        return reviewing.reinstate(self._runtime, agent, reviewer, reason)

    def keys(self) -> list[Key]:
        return exports.trust_file(self._runtime).keys

    def rotate_key(
        self,
        name: str,
        key_out: files.StrPath | None = None,
        *,
        public_key: str | None = None,
        pending: bool = False,
    ) -> Key:
        return key_rotation.rotate_key(self._runtime, name, key_out, public_key, pending)

    def activate_key(self, id: str) -> Key:
        return key_rotation.activate_key(self._runtime, id)

    def revoke_key(self, id: str, *, reason: str) -> Key:
        return key_rotation.revoke_key(self._runtime, id, reason)

    def entries(
        self,
        *,
        agent: str | None = None,
        kind: str | None = None,
        status: str | None = None,
        since: str | dt.datetime | None = None,
        until: str | dt.datetime | None = None,
        search: str | None = None,
        before: int | None = None,
        limit: int = 50,
    ) -> list[Listing]:
        return listings(
            self._runtime,
            agent=agent,
            kind=kind,
            status=status,
            since=since,
            until=until,
            search=search,
            before=before,
            limit=limit,
        )

    def entry(self, index: int) -> EntryDetail:
        return entry_detail(self._runtime, index)

    def bundle(self, index: int | None = None, *, since: files.StrPath | None = None) -> dict[str, Any]:
        earlier = None if since is None else verify_files.read_checkpoint(since)
        return as_json(exports.bundle(self._runtime, index, earlier))

    def trust(self) -> dict[str, Any]:
        return as_json(exports.trust_file(self._runtime))

    def checkpoint(self) -> str:
        return exports.checkpoint(self._runtime)

    def export_ledger(self, path: files.StrPath) -> int:
        count = 0
        with files.write_atomically(path) as stream:
            for line in exports.ledger_lines(self._runtime):
                stream.write(line)
                count += 1
        return count
