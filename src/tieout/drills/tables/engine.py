"""A DuckDB database that keeps to a memory limit, spills to a private folder, and downloads nothing."""

import itertools
import os
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import duckdb

from tieout.documents import files
from tieout.drills.watcher import Watcher
from tieout.errors import UnavailableError

_BYTES_PER_THREAD = 128 * files.MIB
_BATCH = 2048


def literal(text: str) -> str:
    """Text as an SQL literal. Users' cells and column names never enter SQL; paths and patterns do."""
    return "'" + text.replace("'", "''") + "'"


def fits(text: str, pattern: str) -> str:
    return f"regexp_full_match({text}, {literal(pattern)})"


class Engine:
    def __init__(
        self, connection: duckdb.DuckDBPyConnection, folder: Path, memory_limit: int, watcher: Watcher
    ) -> None:
        self._connection, self._folder, self._serial = connection, folder, itertools.count()
        self.memory_limit, self.watcher = memory_limit, watcher
        #: How many rows Python wrote for each view that it staged.
        self.staged_rows: dict[str, int] = {}

    def scratch_file(self) -> Path:
        return self._folder / f"file{next(self._serial)}"

    def view(self, query: str) -> str:
        name = f"view{next(self._serial)}"
        self._connection.execute(f"create view {name} as {query}")
        return name

    def table(self, query: str, *more: str) -> str:
        """The rows of all the queries. They run in turn, so each has the memory to itself."""
        name = f"table{next(self._serial)}"
        self._connection.execute(f"create table {name} as {query}")
        for each in more:
            self._connection.execute(f"insert into {name} {each}")
        return name

    @contextmanager
    def in_order(self) -> Iterator[None]:
        """Here a LIMIT gives the rows that come first in a source, not those that a thread reaches first."""
        self._connection.execute("set preserve_insertion_order = true")
        try:
            yield
        finally:
            self._connection.execute("set preserve_insertion_order = false")

    def count(self, relation: str) -> int:
        return int(self.all(f"select count(*) from {relation}")[0][0])

    def all(self, query: str) -> list[tuple[Any, ...]]:
        return self._connection.execute(query).fetchall()

    def stream(self, query: str) -> Iterator[tuple[Any, ...]]:
        """Rows as they come. Use the engine for nothing else until the last."""
        self._connection.execute(query)
        while rows := self._connection.fetchmany(_BATCH):
            yield from rows


@contextmanager
def start(memory_limit: int, watcher: Watcher) -> Iterator[Engine]:
    """Everything that the engine wrote is gone when the block ends."""
    try:
        with tempfile.TemporaryDirectory(prefix="tieout-drill-") as folder:
            settings: dict[str, Any] = {
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "python_enable_replacements": False,
                "preserve_insertion_order": False,
                # DuckDB takes a CSV file for a few rows. So each join is written with its smaller side right.
                "disabled_optimizers": "build_side_probe_side,join_order",
                "memory_limit": f"{memory_limit}B",
                "threads": max(1, min(os.cpu_count() or 1, memory_limit // _BYTES_PER_THREAD)),
                "temp_directory": f"{folder}/spill",
            }
            with duckdb.connect(config=settings) as connection, _reporting(connection, watcher):
                connection.execute("set TimeZone = 'UTC'; set Calendar = 'gregorian'")
                yield Engine(connection, Path(folder), memory_limit, watcher)
    except duckdb.OutOfMemoryException as error:
        raise UnavailableError(
            f"the drill needs more than {memory_limit // files.MIB} MiB of memory, or more room in "
            f"{tempfile.gettempdir()}; raise --memory-mib, or set TMPDIR"
        ) from error
    except (duckdb.IOException, OSError) as error:
        raise UnavailableError(f"the drill could not use its files: {str(error).splitlines()[0]}") from error
    except RuntimeError as error:  # This is how DuckDB reports Ctrl-C.
        if "interrupted" in str(error):
            raise KeyboardInterrupt from None
        raise


@contextmanager
def _reporting(connection: duckdb.DuckDBPyConnection, watcher: Watcher) -> Iterator[None]:
    connection.execute(
        f"set enable_progress_bar = {watcher.shows_progress}; set enable_progress_bar_print = false"
    )
    if not watcher.shows_progress:
        yield
        return
    over = threading.Event()

    def report() -> None:
        while not over.wait(0.2):
            with suppress(duckdb.Error):
                if (percent := connection.query_progress()) >= 0:
                    watcher.advance(percent / 100)

    thread = threading.Thread(target=report, daemon=True)
    thread.start()
    try:
        yield
    finally:
        over.set()
        thread.join()
