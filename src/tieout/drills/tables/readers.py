"""From a user's file to a side: takes its digest and tells the formats apart, by content before name."""

import gzip
import hashlib
import re
import shutil
import zlib
from collections.abc import Callable, Collection
from concurrent.futures import Executor
from pathlib import Path

from tieout.documents import encodings, files
from tieout.drills.tables.engine import Engine
from tieout.drills.tables.formats import csv_file, json_file, parquet_file
from tieout.drills.tables.plan import File
from tieout.drills.tables.side import Side
from tieout.errors import InputError

_ZIP, _OLD_EXCEL, _GZIP = b"PK\x03\x04", b"\xd0\xcf\x11\xe0", b"\x1f\x8b"


class Reader:
    def __init__(self, engine: Engine, hasher: Executor) -> None:
        self._engine, self._hasher = engine, hasher
        self._copies: dict[str, Path] = {}

    def open(self, source: File, key: Collection[str], *, careful: bool = False) -> Side:
        """`key` helps to find the header. With `careful`, a fault in the file is found and named now."""
        engine, name = self._engine, files.display_name(source.path)
        path = self._local(source.path)
        sha256 = self._digest(path, name)
        head = _head(path)
        if head.startswith(_GZIP):
            head = _head(path := self._unzipped(path, name))
        start = head.decode(encodings.of_document(head[:4]), "replace").lstrip()
        suffix = Path(name.lower().removesuffix(".gz")).suffix
        if head.startswith((_ZIP, _OLD_EXCEL)):
            from tieout.drills.tables.formats import workbook

            side = workbook.read(engine, path, name, source, key)
        elif head.startswith(b"PAR1") and (b"\x15" in head[4:8] or suffix == ".parquet"):
            side = parquet_file.read(engine, path, name, source, careful=careful)
        elif suffix in (".xlsx", ".xlsm", ".xlsb", ".ods", ".parquet"):
            raise InputError(f"{name}: damaged, or not the kind of file that its name says")
        elif re.match(r'\{\s*["}]|\[\s*[{\]]', start) or suffix in (".json", ".jsonl", ".ndjson"):
            side = json_file.read(engine, path, name, source)
        else:
            side = csv_file.read(engine, path, name, source, key, careful=careful)
        side.sha256 = lambda _: sha256()
        return side

    def _local(self, path: str) -> Path:
        """A file that can be read many times, under a name that DuckDB cannot take for a pattern or URL."""
        if path not in self._copies:
            local = self._engine.scratch_file()
            with files.open_binary(path) as stream:
                if path == files.STDIN or not Path(path).is_file() or not _linked(local, Path(path)):
                    with local.open("wb") as copy:
                        shutil.copyfileobj(stream, copy)
            self._copies[path] = local
        return self._copies[path]

    def _unzipped(self, path: Path, name: str) -> Path:
        local = self._engine.scratch_file()
        try:
            with gzip.open(path) as stream, local.open("wb") as copy:
                shutil.copyfileobj(stream, copy)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"{name}: the gzip data is damaged or cut off") from error
        return local

    def _digest(self, path: Path, name: str) -> Callable[[], str]:
        """Start on a file's digest. Asking for it also checks that the file stood still meanwhile."""

        def state() -> tuple[int, ...]:
            found = path.stat()
            return found.st_ino, found.st_size, found.st_mtime_ns

        def work() -> str:
            # Between blocks this thread waits for Python's lock, so `file_digest` with its small ones idles.
            sha256 = hashlib.sha256()
            with path.open("rb") as stream:
                while block := stream.read(8 * files.MIB):
                    sha256.update(block)
            return sha256.hexdigest()

        before, future = state(), self._hasher.submit(work)

        def result() -> str:
            sha256 = future.result()
            if state() != before:
                raise InputError(f"{name}: changed while it was being read")
            return sha256

        return result


def _head(path: Path) -> bytes:
    with path.open("rb") as stream:
        return stream.read(4096)


def _linked(link: Path, target: Path) -> bool:
    try:
        link.symlink_to(target.resolve())
    except OSError:  # Windows allows links to few.
        return False
    return True
