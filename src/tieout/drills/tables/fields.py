"""Whether two cells agree. This is the rule; `verdicts` only gets to the same answers sooner."""

import re
from collections.abc import Iterable
from decimal import Decimal
from itertools import product
from typing import Any

import msgspec

from tieout.documents import json_text
from tieout.documents.json_values import EXACT
from tieout.drills.tables.side import Column
from tieout.errors import InputError
from tieout.scoring import matching, rules
from tieout.scoring.matching import Tolerance
from tieout.scoring.result import Reason
from tieout.scoring.walk import Walk
from tieout.tables.columns import ColumnType
from tieout.values.instants import Zone
from tieout.values.numbers import units_differ
from tieout.values.spellings import Spelling

#: The rules inside an object or a list when there is no profile.
EQUAL = rules.build([rules.FieldRule(path=(), weight=rules.MEDIUM, type="exact")], rules.MEDIUM)

#: How Python writes a float with a point, and any unit from its cell's format. A long whole number may be
#: an id, and is never rounded.
LONG_FRACTION = r"([^-0-9]*)(-?[0-9]{1,16}\.[0-9]{0,20}[1-9](?:e[-+][0-9]{1,3})?)([^0-9]*)"


class ComparedField(msgspec.Struct, frozen=True, kw_only=True):
    """A column of the baseline, its counterpart if the export has one, and the rules for the two."""

    name: str
    baseline: Column
    export: Column | None
    node: rules.Node
    timezone: str

    @property
    def kind(self) -> ColumnType:
        return self.baseline.form.kind

    @property
    def tolerance(self) -> Tolerance | None:
        """None where values must be equal."""
        return None if self.node.tolerance.type == "exact" else self.node.tolerance

    @property
    def nested(self) -> bool:
        return self.baseline.nested or (self.kind == "text" and bool(self.export and self.export.nested))

    @property
    def may_have_currencies(self) -> bool:
        """Whether both sides have numbers that are more than bare digits."""
        return self.kind in ("integer", "float") and all(
            column and column.spellings - {Spelling.INTEGER} for column in (self.baseline, self.export)
        )

    def mismatch(self, baseline: str | None, export: str | None) -> str | None:
        """Why two cells do not agree, or None if they do. A workbook's number also counts as it is shown."""
        if self.export is None:
            return Reason.OMITTED
        pairs = product(_readings(self.baseline, baseline), _readings(self.export, export))
        reasons = [self._mismatch(*pair) for pair in pairs]
        return reasons[0] if all(reasons) else None

    def _mismatch(self, record: Any, claim: Any) -> str | None:
        zone = Zone(self.timezone)
        if self.nested and isinstance(whole := _parsed(record), dict | list):
            return self._nested_mismatch(_parsed(claim), whole, zone)
        if self.tolerance is None:
            is_equal = identity(claim, self.kind, zone) == identity(record, self.kind, zone)
            if is_equal and self.kind in ("integer", "float"):
                is_equal = not units_differ(matching.number(claim), matching.number(record))
            return None if is_equal else Reason.DIFFERS
        rule = matching.rule_for(record, self.tolerance.type or ("string" if self.kind == "text" else None))
        return matching.mismatch(claim, record, rule, self.tolerance, zone)

    def _nested_mismatch(self, claim: Any, record: Any, zone: Zone) -> str | None:
        walk = Walk(zone)
        try:
            walk.compare(claim, record, self.node, self.name, 1)
        except ValueError as error:
            raise InputError(f"cannot compare: {error}") from error
        return next((f"{leaf.path}: {leaf.reason}" for leaf in walk.fields if not leaf.match), None)


def exported(fields: Iterable[ComparedField]) -> list[Column]:
    """The export's columns for those of the fields that it has."""
    return [field.export for field in fields if field.export]


def _readings(column: Column, cell: str | None) -> list[Any]:
    if column.has_hidden_digits and cell and (found := re.fullmatch(LONG_FRACTION, cell)):
        return [column.value(cell), column.value(f"{found[1]}{as_shown(float(found[2]))}{found[3]}")]
    return [column.value(cell)]


def as_shown(number: float) -> str:
    """A number in the 15 digits that a spreadsheet shows and exports, in which 1.1 times 3 is 3.3."""
    return f"{Decimal(f'{number:.15g}'):f}"


def identity(value: Any, kind: ColumnType, zone: Zone) -> str | None:
    """Text that two values of a column share just when they are equal. A time gives its microseconds."""
    if value is None or kind == "text":
        return value  # type: ignore[no-any-return]
    amount = None
    if kind in ("date", "timestamp"):
        instant = zone.instant(value)
        amount = None if instant is None else EXACT.scaleb(instant, 6)
    elif kind != "boolean" and not (isinstance(value, str) and re.match(r"\W*(?<!\.)0[0-9]", value)):
        amount = matching.number(value)  # But 007 is text.
    if amount is not None:
        return f"{EXACT.normalize(amount or Decimal(0)):f}"
    return f"'{value}" if isinstance(value, str) else matching.as_text(value)


def _parsed(cell: Any) -> Any:
    """The object or list that a cell spells, or else the cell."""
    try:
        return (
            json_text.loads(cell, "cell") if isinstance(cell, str) and cell.startswith(("{", "[")) else cell
        )
    except InputError:
        return cell
