"""A record from a JSON or CSV file."""

import time
from pathlib import Path
from typing import Any

import msgspec

from tieout.documents import files, json_text
from tieout.errors import InputError, UnavailableError
from tieout.scoring.source_spec import SourceSpec
from tieout.sources.selection import select
from tieout.sources.source import Subject, within

SUFFIXES = (".json", ".csv", ".tsv")
MAX_BYTES = 256 * files.MIB

_COARSEST_CLOCK = 2.0  # A file changed twice within this many seconds may keep its time stamp.


class FileSource:
    """Keeps the parsed file for as long as it is unchanged."""

    def __init__(self, path: Path, decimal: str | None, dates: str | None) -> None:
        self._path, self._decimal, self._dates = path, decimal, dates
        self._is_table = path.suffix.lower() != ".json"
        self._cached: tuple[object, Any] = (None, None)

    def read(self, spec: SourceSpec, subject: Subject) -> object | None:
        try:
            document = within(spec.timeout, self._document)
        except OSError as error:
            raise UnavailableError(f"{self._path.name}: {error.strerror}") from None
        except InputError as error:
            raise UnavailableError(str(error).replace(str(self._path), self._path.name)) from error
        if self._is_table and document:
            spec = _with_headers(spec, subject, list(document[0]))
        return select(document, spec, subject)

    def _version(self) -> tuple[int, int, int, int]:
        status = self._path.stat()
        return status.st_ctime_ns, status.st_mtime_ns, status.st_size, status.st_ino

    def _document(self) -> Any:
        version, (cached_version, document) = self._version(), self._cached
        if version == cached_version:
            return document
        files.check_size(version[2], self._path.name, MAX_BYTES)
        settled = time.time() - version[0] / 1e9 > _COARSEST_CLOCK
        if self._is_table:
            from tieout.tables.rows import read_rows

            document = read_rows(self._path, decimal=self._decimal, dates=self._dates)
        else:
            document = json_text.load(self._path, MAX_BYTES)
        if self._version() != version:
            raise UnavailableError(f"{self._path.name} changed while it was read")
        if settled:
            self._cached = version, document
        return document


def _with_headers(spec: SourceSpec, subject: Subject, headers: list[str]) -> SourceSpec:
    """Name the columns as this file's header spells them."""
    from tieout.tables.rows import column_key

    spelled = {column_key(header): header for header in headers}
    where = spec.where or {name: name for name in subject}
    return msgspec.structs.replace(
        spec, where={spelled.get(column_key(column), column): name for column, name in where.items()}
    )
