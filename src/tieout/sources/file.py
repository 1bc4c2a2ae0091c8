"""A record from a JSON or CSV file."""

import time
from functools import partial
from pathlib import Path
from typing import Any

from tieout.documents import files, json_text
from tieout.errors import InputError, UnavailableError
from tieout.scoring.source_spec import SourceSpec
from tieout.sources.selection import select, wanted_cells
from tieout.sources.source import Subject, within
from tieout.sources.table import find_row
from tieout.tables.columns import Conventions
from tieout.tables.rows import read_rows

SUFFIXES = (".json", ".csv", ".tsv")
MAX_BYTES = 256 * files.MIB

_COARSEST_CLOCK = 2.0  # A file changed twice within this many seconds may keep its time stamp.
_MOST_KEPT = 4  # Readings of one table, by different keys.


class FileSource:
    """Keeps the parsed file for as long as it is unchanged."""

    def __init__(self, path: Path, conventions: Conventions) -> None:
        self._path, self._conventions = path, conventions
        self._is_table = path.suffix.lower() != ".json"
        self._cached: tuple[object, dict[tuple[str, ...], Any]] = (None, {})

    def read(self, spec: SourceSpec, subject: Subject) -> object | None:
        """As `Source.read`."""
        wanted = wanted_cells(spec, subject) if self._is_table and not spec.at else {}
        try:
            document = within(spec.timeout, partial(self._document, tuple(sorted(wanted))))
        except OSError as error:
            raise UnavailableError(f"{self._path.name}: {error.strerror}") from None
        except InputError as error:
            raise UnavailableError(str(error).replace(str(self._path), self._path.name)) from error
        if wanted:
            return find_row(document, wanted, self._path.name)
        return select(document.rows if self._is_table else document, spec, subject)

    def _version(self) -> tuple[int, int, int, int]:
        status = self._path.stat()
        return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino

    def _document(self, key: tuple[str, ...]) -> Any:
        """`key` names the columns that pick a table's row, which help to find its header."""
        version, (cached_version, documents) = self._version(), self._cached
        documents = documents if version == cached_version else {}
        if key in documents:
            return documents[key]
        files.check_size(version[2], self._path.name, MAX_BYTES)
        settled = time.time() - version[0] / 1e9 > _COARSEST_CLOCK
        if self._is_table:
            document = read_rows(self._path, self._conventions, key)
        else:
            document = json_text.load(self._path, MAX_BYTES)
        if self._version() != version:
            raise UnavailableError(f"{self._path.name} changed while it was read")
        if settled:
            self._cached = version, dict([*documents.items(), (key, document)][-_MOST_KEPT:])
        return document
