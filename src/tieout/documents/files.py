"""Bytes and text from files, within a size limit, and files written whole or not at all."""

import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from tieout.documents import encodings
from tieout.errors import InputError

MIB = 1024 * 1024
MAX_BYTES = 32 * MIB
STDIN = "-"

StrPath = str | os.PathLike[str]


def display_name(path: StrPath) -> str:
    """What messages call this file."""
    return "standard input" if path == STDIN else os.fspath(path)


@contextmanager
def open_binary(path: StrPath) -> Iterator[BinaryIO]:
    """Open a file, or standard input for `-`."""
    if path == STDIN:
        yield sys.stdin.buffer
        return
    try:
        stream = Path(path).open("rb")  # noqa: SIM115 - only the opening belongs in the try
    except (OSError, ValueError) as error:
        raise InputError(f"{display_name(path)}: cannot be read: {_cause(error)}") from error
    with stream:
        yield stream


def read_bytes(path: StrPath, limit: int = MAX_BYTES) -> bytes:
    """A file's bytes. Reading stops soon after the `limit`, past which the file is refused."""
    chunks, size = [], 0
    with open_binary(path) as stream:
        while size <= limit and (chunk := stream.read(4 * MIB)):
            chunks.append(chunk)
            size += len(chunk)
    check_size(size, display_name(path), limit)
    return b"".join(chunks)


def check_size(size: int, name: str, limit: int = MAX_BYTES) -> None:
    """Raises InputError if `size` bytes are more than the `limit`."""
    if size > limit:
        raise InputError(f"{name}: larger than the limit of {limit / MIB:g} MiB")


def read_text(path: StrPath, limit: int = MAX_BYTES) -> str:
    """A file's text, with every kind of line end as a newline."""
    text = encodings.decode(read_bytes(path, limit), display_name(path))
    return text.replace("\r\n", "\n").replace("\r", "\n")


@contextmanager
def write_atomically(path: StrPath, *, private: bool = False, replace: bool = True) -> Iterator[BinaryIO]:
    """Write a file that appears complete and durable, or not at all. `-` is standard output.

    A private file has mode 0600 from its first byte.
    """
    if path == STDIN:
        yield sys.stdout.buffer
        sys.stdout.buffer.flush()
        return
    target = Path(os.path.realpath(path))
    scratch = target.parent / f".{target.name[:100]}.{os.urandom(6).hex()}.part"
    try:
        if replace and Path(path).exists() and not Path(path).is_file():
            with Path(path).open("wb") as device:  # A pipe or device is written to, never replaced.
                yield device
            return
        flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
        with os.fdopen(os.open(scratch, flags, 0o600 if private else 0o666), "wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        if replace:
            scratch.replace(target)
        else:
            os.link(scratch, target)
        _sync_folder(target.parent)
    except FileExistsError as error:
        raise InputError(f"{os.fspath(path)}: already exists, and will not be overwritten") from error
    except OSError as error:
        raise InputError(f"{os.fspath(path)}: cannot be written: {_cause(error)}") from error
    finally:
        if os.path.lexists(scratch):
            scratch.unlink()


def _sync_folder(folder: Path) -> None:
    if os.name == "posix":
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def _cause(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error)).lower()


def check_inputs(*inputs: object) -> None:
    """Refuse before any work to take several inputs from standard input."""
    if inputs.count(STDIN) > 1:
        raise InputError("only one file can come from standard input")


def check_outputs(inputs: Sequence[StrPath | None], outputs: Sequence[StrPath | None]) -> None:
    """Refuse before any work to write over an input, twice to one file, or where no file can be."""
    taken = {os.path.realpath(path) for path in inputs if path not in (None, STDIN) and path}
    for path in outputs:
        if path is None:
            continue
        target = Path(os.path.realpath(path))
        if str(target) in taken:
            raise InputError(f"{path}: is already an input or an output of this command; name another file")
        if path != STDIN and (target.is_dir() or not target.parent.is_dir()):
            cause = "it is a folder" if target.is_dir() else "its folder does not exist"
            raise InputError(f"{path}: cannot be written: {cause}")
        if path != STDIN and not os.access(target if target.exists() else target.parent, os.W_OK):
            raise InputError(f"{path}: cannot be written: permission denied")
        taken.add(str(target))
