"""From a connection's name to its source."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import msgspec

from tieout.documents import shapes
from tieout.environment import references, secrets
from tieout.errors import InputError, UnavailableError
from tieout.scoring.source_spec import SourceSpec
from tieout.sources import file
from tieout.sources.function import FunctionSource
from tieout.sources.source import Source, Subject
from tieout.tables.columns import Conventions, DateOrder
from tieout.values.numbers import DecimalMark

#: The options of a [source] table that each kind of connection reads, beside `connection` and `timeout`.
_OPTIONS = {
    "database": {"query", "objects", "lists", "json"},
    "feed": {"path", "at", "where", "next", "next_parameter", "max_pages"},
    "file": {"at", "where"},
    "function": set(),
    "tieout:snapshots": {"profile"},
}
_EVERY_OPTION = sorted(set().union(*_OPTIONS.values()))


class Connection(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """An entry under [connections]. Text alone is the `url`."""

    url: str
    headers: dict[str, str] = {}
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    encoding: str | None = None

    def __post_init__(self) -> None:
        self.conventions()

    def conventions(self) -> Conventions:
        """How to read a CSV file. Raises ValueError for an unknown encoding."""
        return Conventions(self.decimal, self.dates, self.encoding)


class Connections:
    """The sources that a workspace knows. Each is opened when first read."""

    def __init__(
        self,
        settings: Mapping[str, str | Connection | Callable[..., Any]],
        folder: Path,
        own: Mapping[str, Source] | None = None,
    ) -> None:
        self._settings = {
            name: Connection(value) if isinstance(value, str) else value for name, value in settings.items()
        }
        self._folder = folder
        self._own = dict(own or {})
        self._open = dict(self._own)
        self._last_suited: SourceSpec | None = None

    def read(self, spec: SourceSpec, subject: Subject) -> object | None:
        """As `Source.read`, with the connection's name in any error."""
        try:
            if spec is not self._last_suited and (fault := self.fault(spec)):
                raise UnavailableError(fault[1])
            self._last_suited = spec
            if spec.connection not in self._open:
                self._open[spec.connection] = self._source(self._settings[spec.connection])
            return self._open[spec.connection].read(spec, subject)
        except (UnavailableError, InputError) as error:
            raise UnavailableError(f"source {spec.connection!r}: {error}") from error

    def __contains__(self, name: str) -> bool:
        return name in self._settings or name in self._own

    def fault(self, spec: SourceSpec) -> tuple[str, str] | None:
        """The option that does not suit the connection and why, if there is one."""
        name = spec.connection
        if name not in self:
            advice = shapes.suggestion(name, [*self._settings, *self._own])
            return "connection", f"tieout.toml has no such name under [connections]; {advice}"
        kind = name if name in self._own else _kind(self._settings[name])
        if kind is None:
            return (
                "connection",
                "it is no database or http(s) URL, .json, .csv or .tsv file, or python:module:function",
            )
        allowed = _OPTIONS.get(kind, set())
        for option in _EVERY_OPTION:
            if getattr(spec, option) and option not in allowed:
                return option, f"{option} does not apply to {kind if name in self._own else f'a {kind}'}"
        if kind == "database" and not (spec.query or spec.objects or spec.lists):
            return "query", "a database needs a query"
        if kind == "tieout:snapshots" and not spec.profile:
            return "profile", "say which profile's snapshots to read"
        return None

    def _source(self, setting: Connection | Callable[..., Any]) -> Source:
        if not isinstance(setting, Connection):
            return FunctionSource(setting)
        kind = _kind(setting)
        if kind == "database":
            from tieout.sources.sql import SqlSource

            return SqlSource(setting.url, self._folder)
        if kind == "feed":
            from tieout.sources.feed import FeedSource

            return FeedSource(setting.url, setting.headers)
        address = secrets.expand(setting.url)
        if kind == "function":
            return FunctionSource(references.resolve(address.removeprefix("python:"), self._folder))
        return file.FileSource(self._folder / Path(address).expanduser(), setting.conventions())


def _kind(setting: Connection | Callable[..., Any]) -> str | None:
    if not isinstance(setting, Connection):
        return "function"
    address = secrets.expand(setting.url) if setting.url.startswith("${") else setting.url
    if address.startswith("python:"):
        return "function"
    if address.startswith(("http://", "https://")):
        return "feed"
    if "://" in address:
        return "database"
    return "file" if address.lower().endswith(file.SUFFIXES) else None
