"""The bytes of attachments, read only from inside their root."""

import hashlib
import os
import stat
from pathlib import Path

# A pipe must not block the opening, and a link put there since the check must not be followed.
_FLAGS = os.O_RDONLY | sum(getattr(os, flag, 0) for flag in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))


class UnreadableError(Exception):
    """The message says why an attachment has no digest."""


def sha256(root: Path, relative_path: str) -> str:
    """The digest of a regular file under `root`, which must itself be resolved."""
    if Path(relative_path).is_absolute():
        raise UnreadableError("the path is not relative")
    try:
        path = (root / relative_path).resolve(strict=True)
        if not path.is_relative_to(root):
            raise UnreadableError("the path leaves the attachment root")
        if not path.is_file():
            raise UnreadableError("not a regular file")
        with os.fdopen(os.open(path, _FLAGS), "rb") as stream:
            if not stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
                raise UnreadableError("not a regular file")
            return hashlib.file_digest(stream, "sha256").hexdigest()
    except (
        OSError,
        ValueError,
        RuntimeError,
    ) as error:  # Python 3.11 gives RuntimeError for a loop of links.
        raise UnreadableError("the file cannot be read") from error
