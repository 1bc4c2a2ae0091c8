"""Makes a new workspace."""

import json
import os
import re
from pathlib import Path

from msgspec.structs import replace

from tieout.documents import files
from tieout.documents.toml_text import TomlDocument
from tieout.errors import ConflictError, InputError
from tieout.evidence.trust import SERVICES, KeyState
from tieout.store import registry
from tieout.workspace import config
from tieout.workspace.access import key_rotation
from tieout.workspace.access.key_files import removed_on_failure
from tieout.workspace.config import Config
from tieout.workspace.runtime import Runtime


def create_workspace(path: Path, *, database: str | None = None, origin: str | None = None) -> Config:
    """Keeps a tieout.toml that is already there, and refuses a database that holds a workspace."""
    if origin is not None and not re.fullmatch(r"[\w./:-]{1,128}", origin, re.ASCII):
        raise InputError("an origin is like example.com/agents: up to 128 letters, digits and _ . / : -")
    is_new = not path.exists()
    if is_new:
        setting = f"\ndatabase = {json.dumps(database, ensure_ascii=False)}\n" if database else ""
        settings = Config(path, TomlDocument(config.TEMPLATE + setting, str(path)))
    elif database:
        raise InputError(f"{path} already exists; set the database there")
    else:
        settings = Config.load(path)
    runtime = Runtime(settings)
    try:
        if runtime.database.exists():
            raise ConflictError(f"{runtime.database.name} already holds a workspace")
        _make_state_folder(path.parent / config.STATE_FOLDER)
        with removed_on_failure() as written, runtime.database.creating() as db:
            registry.start(db, origin or f"tieout/{os.urandom(12).hex()}")
            with runtime.recording_on(db) as recording:
                first_keys = []
                for role in SERVICES:
                    registry.add_holder(db, role.value, role)
                    key = key_rotation.new_key(runtime, recording, role.value, role, None, None, written)
                    first_keys.append(replace(key, state=KeyState.ACTIVE))
                key_rotation.record_change(recording, first_keys, "workspace created")
            if is_new:
                with files.write_atomically(path, replace=False) as stream:
                    stream.write(settings.document.text.encode())
                written.append(path)
    finally:
        runtime.close()
    return settings


def _make_state_folder(folder: Path) -> None:
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        (folder / ".gitignore").write_text(
            "# Private keys and the database stay out of version control.\n*\n"
        )
    except OSError as error:
        raise InputError(f"{folder}: cannot be created: {error.strerror}") from error
