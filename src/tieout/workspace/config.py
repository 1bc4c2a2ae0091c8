"""tieout.toml: where a workspace keeps things, and how it reaches the systems of record."""

import os
from pathlib import Path
from typing import Any

import msgspec

from tieout.documents import files
from tieout.documents.toml_text import TomlDocument
from tieout.errors import InputError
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

# Where reviewers are told of requests and decisions, as Apprise URLs.
# notify = ["${REVIEWERS_CHAT_URL}"]

# Systems of record, under the names that profiles use.
# connections.books = "sqlite:///books.db"
"""


class WorkspaceSettings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    database: str = f"sqlite:///{STATE_FOLDER}/tieout.db"
    keys: str = f"{STATE_FOLDER}/keys"
    key_service: str | None = None
    lock_timeout: Any = None
    notify: list[str] = []
    connections: dict[str, str | Connection] = {}
    policies: dict[str, str] = {}
    agents: dict[str, Any] = {}


class Config:
    def __init__(self, path: Path, document: TomlDocument) -> None:
        self.path, self.folder, self.document = path, path.parent, document
        self.settings = document.convert(WorkspaceSettings)
        self.database = os.environ.get("TIEOUT_DATABASE_URL") or self.settings.database
        self.keys = self.folder / Path(self.settings.keys).expanduser()
        self.lock_timeout = durations.setting(document, "lock_timeout", default=LOCK_TIMEOUT)

    @classmethod
    def load(cls, given: files.StrPath | None) -> "Config":
        if (path := find(given)) is None:
            raise InputError(f"no {FILE_NAME} in this folder or above; run `tieout init`, or give --config")
        return cls(path, TomlDocument.load(path))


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
