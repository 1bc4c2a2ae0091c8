"""A profile's rules, laid over the columns of a baseline."""

from collections.abc import Callable

import msgspec

from tieout.documents import shapes
from tieout.drills.tables.fields import EQUAL
from tieout.drills.tables.side import Side
from tieout.scoring import rules
from tieout.scoring.paths import FieldPath
from tieout.scoring.profile import Profile
from tieout.scoring.rules import FieldRule, Node
from tieout.tables.header import find_column


class ColumnRules:
    def __init__(self, profile: Profile | None, baseline: Side, warn: Callable[[str], None]) -> None:
        self.timezone = profile.timezone if profile else "UTC"
        self._profile, self._baseline = profile, baseline
        self._rules: list[FieldRule] = []
        self._root = EQUAL
        if profile:
            for rule in profile.rules:
                path = self._in_baseline(rule.path)
                if path and isinstance(path[0], str) and path[0] not in baseline.columns and baseline.columns:
                    advice = shapes.suggestion(path[0], baseline.columns)
                    warn(f"{profile.document.name}: {baseline.name} has no column {path[0]!r}; {advice}")
                self._rules.append(msgspec.structs.replace(rule, path=path))
            # All that the baseline holds is expected, which a claim's profile says by a weight on the whole.
            self._root = rules.build(
                [FieldRule(path=(), weight=profile.default), *self._rules], profile.default
            )

    def node(self, column: str) -> Node:
        return self._root.keys.get(column, self._root.other)

    def type_of(self, column: str) -> str | None:
        """The type that the profile gives a column."""
        return self.node(column).tolerance.type if self._profile else None

    def counts(self, column: str) -> bool:
        """Whether anything in a column is compared."""
        inside = self._baseline.columns[column].nested and any(len(rule.path) > 1 for rule in self._rules)
        return bool(self.node(column).weight or inside)

    def scope(self) -> object:
        """All that could change a count. A weight cannot, unless it is "ignore"; nor can layout or order."""
        if not self._profile:
            return None
        lines = sorted(map(_line, self._rules), key=repr)
        return {"timezone": self.timezone, "default": bool(self._profile.default), "rules": lines}

    def _in_baseline(self, path: FieldPath) -> FieldPath:
        """A path that starts with the column's name as the baseline spells it, which may hold dots."""
        names = [step for step in path if isinstance(step, str)]
        columns, table = self._baseline.columns, self._baseline.name
        if names and len(names) == len(path) and (column := find_column(".".join(names), columns, table)):
            return (column,)
        if path and isinstance(path[0], str) and (column := find_column(path[0], columns, table)):
            return (column, *path[1:])
        return path


def _line(rule: FieldRule) -> dict[str, object]:
    options = {name: value for name, value in msgspec.structs.asdict(rule).items() if value is not None}
    for name in options.keys() & {"relative", "absolute", "seconds"}:
        options[name] = list(map(str, options[name].as_integer_ratio()))
    if "weight" in options:
        options["weight"] = bool(rule.weight)
    options["path"] = [step if isinstance(step, str | int) else [step.value] for step in rule.path]
    return options
