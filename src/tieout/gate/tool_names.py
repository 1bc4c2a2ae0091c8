"""Which tools a name in policy.toml covers. Frameworks change a tool's case, and put prefixes on it."""

import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import TypeVar

import msgspec

T = TypeVar("T")
Options = TypeVar("Options", bound=msgspec.Struct)

#: What ends a prefix, as in `shop.refund` and `mcp__shop__refund`. One underscore or hyphen joins words.
_PREFIX_END = re.compile(r"(?:[./:]|__++)++(?=.)")
_MOST_PREFIXES = 16
#: Some models number their calls in the name, as in `functions.refund:0`.
_CALL_NUMBER = re.compile(r"(?<=.):[0-9]{1,9}$")


class _ExactNames(tuple[str, ...]):
    """Names in a policy that says `exact_names = true`."""


def exactly(options: Options) -> Options:
    """The same options, with lists of names that cover only tools of those very names."""
    lists = {name: value for name, value in msgspec.structs.asdict(options).items() if type(value) is tuple}
    return msgspec.structs.replace(options, **{name: _ExactNames(value) for name, value in lists.items()})


def bare_name(tool: str) -> str:
    """Without prefixes, and in lower case."""
    return _spellings(tool)[-1]


@lru_cache(maxsize=4096, typed=True)
def names_tool(patterns: tuple[str, ...], tool: str | None) -> bool:
    """Whether a list of tools has this one, by name or by a pattern such as `update_*`."""
    if tool is None:
        return False
    names: tuple[str, ...] = (tool,)
    if not isinstance(patterns, _ExactNames):
        names, patterns = _spellings(tool), tuple(pattern.lower() for pattern in patterns)
    return any(
        name == pattern or ("*" in pattern and fnmatchcase(name, pattern))
        for name in names
        for pattern in patterns
    )


class ByTool(Mapping[str, T]):
    """A table with one entry for each tool. A tool finds the entry that names it most fully."""

    def __init__(self, entries: Mapping[str, T], *, exact: bool) -> None:
        self._entries = entries
        self._lowered = {} if exact else {name.lower(): entry for name, entry in entries.items()}

    def __getitem__(self, tool: str) -> T:
        if tool in self._entries:
            return self._entries[tool]
        for name in _spellings(tool) if self._lowered else ():
            if name in self._lowered:
                return self._lowered[name]
        raise KeyError(tool)

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)


@lru_cache(maxsize=4096)
def _spellings(tool: str) -> tuple[str, ...]:
    """The name in lower case, then without padding or a call's number, then without each further prefix."""
    name = _CALL_NUMBER.sub("", tool.strip().lower())
    starts = [found.end() for found in _PREFIX_END.finditer(name)]
    return tuple(dict.fromkeys([tool.lower(), name, *(name[start:] for start in starts[-_MOST_PREFIXES:])]))
