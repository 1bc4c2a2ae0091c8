"""Which files are logs, and how the parts of a rotated log belong together."""

import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from tieout.documents import files
from tieout.errors import InputError

#: Rotation puts a count or a date after the name, as in `chat.jsonl.1` or `chat.jsonl-20250301.gz`.
_LOG_NAME = re.compile(
    r"\.(?:json|jsonl|ndjson)(?P<rotation>[.-](?P<mark>\d[\dT_:.-]*?)(?:\.gz)?|\.gz)?$", re.IGNORECASE
)
_LONGEST_COUNT = 3


def find_logs(paths: Iterable[files.StrPath]) -> list[str]:
    """The files named, and the logs in the folders named, each once. Refuses what is not there."""
    found: dict[object, str] = {}
    for path in map(str, paths):
        if path == files.STDIN:
            found[path] = path
        elif Path(path).is_dir():
            inside = [file for file in sorted(Path(path).rglob("*")) if _is_log(file, Path(path))]
            if not inside:
                raise InputError(f"{path}: holds no .json, .jsonl or .ndjson file, gzipped or not")
            for file in inside:
                found.setdefault(file.resolve(), str(file))
        else:
            if not Path(path).is_fifo():  # Opening a pipe just to look would end it.
                with files.open_binary(path):
                    pass
            found.setdefault(Path(path).resolve(), path)
    return list(found.values())


def _is_log(file: Path, folder: Path) -> bool:
    hidden = any(part.startswith(".") for part in file.relative_to(folder).parts)
    return _LOG_NAME.search(file.name) is not None and not hidden and file.is_file()


def before_rotation(path: str) -> tuple[str, str]:
    """The name under which a log was written, and the count or date that rotation added, if any."""
    found = _LOG_NAME.search(path)
    return (path[: found.start("rotation")], found["mark"]) if found and found["mark"] else (path, "")


def ages(paths: Sequence[str]) -> list[int]:
    """Each file's place in time, the oldest first, for logs that hold no times.

    An order that is not the alphabet's was chosen, and is kept. Otherwise `2` comes before `10` in a name.
    """
    is_chosen = list(paths) not in (sorted(paths), sorted(paths, key=Path))
    order = paths if is_chosen else sorted(paths, key=_age)
    places = {path: place for place, path in enumerate(order)}
    return [places[path] for path in paths]


def _age(path: str) -> tuple[list[str], bool, int, str]:
    name, mark = before_rotation(path)
    count = int(mark) if mark.isdecimal() and len(mark) <= _LONGEST_COUNT else 0  # The highest is the oldest.
    return (
        [part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", name)],
        not mark,
        -count,
        mark,
    )
