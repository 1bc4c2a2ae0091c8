"""The options that rules which count calls share."""

from collections.abc import Iterator
from typing import Any

from tieout.documents import json_text
from tieout.gate import arguments
from tieout.gate.rules.kind import Rule
from tieout.gate.settings import Name


class CountingRule(Rule, frozen=True, kw_only=True):
    same: tuple[Name, ...] = ()
    """The rule counts apart for each value of these arguments."""

    def argument_paths(self) -> Iterator[tuple[str, str]]:
        return (("same", path) for path in self.same)

    def tally_key(self, role: str, args: dict[str, Any]) -> str:
        """Stored conversations hold these keys, so their spelling cannot change."""
        same = [
            [arguments.identity(value) for value in arguments.values_at(args, path)] for path in self.same
        ]
        return json_text.dumps([role, self.id, *same]).decode()
