"""tieout.toml: where a workspace keeps things, and how it reaches the systems of record."""

import os
from pathlib import Path
from typing import Annotated, Any

import msgspec

from tieout.documents import files
from tieout.documents.toml_text import TomlDocument
from tieout.errors import InputError
from tieout.evidence.kinds.escalation import FaultLimit
from tieout.evidence.kinds.kind import MOST_FAULTS, FaultKind
from tieout.sources.connections import Connection
from tieout.values import durations

FILE_NAME = "tieout.toml"
STATE_FOLDER = ".tieout"
LOCK_TIMEOUT = 15.0

TEMPLATE = """\
# A tieout workspace. Every setting is optional. Paths are relative to this file.
# Write a secret as ${NAME}, and it is read from that environment variable.

# The store; TIEOUT_DATABASE_URL overrides it. For a team: "postgresql://tieout:${PASSWORD}@host/tieout"
# database = "sqlite:///.tieout/tieout.db"

# Policies by name. The server offers only these, and the console shows how much of their limits is used.
# policies.refunds = "my-policy"

# Where reviewers are told of requests and decisions, as Apprise URLs.
# notify = ["${REVIEWERS_CHAT_URL}"]

# Ask the reviewers about an agent with this many false replies, denials or LOGGED verdicts in this time.
# repeat_offenders = { faults = 5, within = "24h" }

# `tieout erase` with no selector erases what is older than this.
# retention = "365d"

# Systems of record, under the names that profiles use.
# connections.books = "sqlite:///books.db"
"""


class RepeatOffenders(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    faults: Annotated[int, msgspec.Meta(ge=1, le=MOST_FAULTS)]
    within: Any
    count: Annotated[tuple[FaultKind, ...], msgspec.Meta(min_length=1)] = tuple(FaultKind)


class WorkspaceSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    database: str = f"sqlite:///{STATE_FOLDER}/tieout.db"
    keys: str = f"{STATE_FOLDER}/keys"
    key_service: str | None = None
    lock_timeout: Any = None
    notify: list[str] = []
    connections: dict[str, str | Connection] = {}
    policies: dict[str, str] = {}
    agents: dict[str, Any] = {}
    repeat_offenders: RepeatOffenders | None = None
    retention: Any = None


class Config:
    def __init__(self, path: Path, document: TomlDocument) -> None:
        self.path, self.folder, self.document = path, path.parent, document
        self.settings = document.convert(WorkspaceSettings)
        self.database = os.environ.get("TIEOUT_DATABASE_URL") or self.settings.database
        self.keys = self.folder / Path(self.settings.keys).expanduser()
        self.lock_timeout = durations.setting(document, "lock_timeout", default=LOCK_TIMEOUT)
        #: In seconds; 0 if there is none.
        self.retention = durations.setting(document, "retention", default=0)
        self.fault_limit = _fault_limit(document, self.settings.repeat_offenders)

    @classmethod
    def load(cls, given: files.StrPath | None) -> "Config":
        if (path := find(given)) is None:
            raise InputError(f"no {FILE_NAME} in this folder or above; run `tieout init`, or give --config")
        return cls(path, TomlDocument.load(path))


def _fault_limit(document: TomlDocument, setting: RepeatOffenders | None) -> FaultLimit | None:
    if setting is None:
        return None
    seconds = durations.positive_setting(document, "repeat_offenders", "within", default=0)
    return FaultLimit(faults=setting.faults, seconds=seconds, count=setting.count)


def find(given: files.StrPath | None) -> Path | None:
    """The file or folder given, else TIEOUT_CONFIG, else the nearest from the current folder upwards."""
    if path := named_path(given):
        return path
    here = Path.cwd()
    return next((file for folder in (here, *here.parents) if (file := folder / FILE_NAME).is_file()), None)


def named_path(given: files.StrPath | None) -> Path | None:
    given = given or os.environ.get("TIEOUT_CONFIG")
    if not given:
        return None
    path = Path(given).absolute()
    is_file = path.is_file() or (path.suffix == ".toml" and not path.is_dir())
    return path if is_file else path / FILE_NAME
