"""Compiled policies in the user's cache. A cache that is damaged or read-only costs time and nothing else."""

import hashlib
from contextlib import suppress

from tieout.documents import files
from tieout.environment.programs import cache_folder
from tieout.errors import InputError


def read(name: str) -> bytes | None:
    """What was written under this name, or None if it is absent or damaged."""
    try:
        kept = (cache_folder() / "compiled" / name).read_bytes()
    except (OSError, RuntimeError):  # RuntimeError: the user has no home folder.
        return None
    return kept[32:] if hashlib.sha256(kept[32:]).digest() == kept[:32] else None


def write(name: str, content: bytes) -> None:
    """Keep this under a name, with a checksum, if the cache can be written to."""
    with suppress(OSError, RuntimeError, InputError):
        folder = cache_folder() / "compiled"
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        with files.write_atomically(folder / name, private=True) as stream:
            stream.write(hashlib.sha256(content).digest() + content)
