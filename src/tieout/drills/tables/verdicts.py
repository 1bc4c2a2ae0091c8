"""Two cells compared in SQL. It decides only what is beyond doubt, and leaves the rest to `fields`."""

from decimal import Decimal

from tieout.drills.tables import operands
from tieout.drills.tables.engine import fits, literal
from tieout.drills.tables.fields import LONG_FRACTION, ComparedField
from tieout.drills.tables.side import Column
from tieout.scoring.matching import NEAR_ZERO, Tolerance
from tieout.values.spellings import PADDING

#: A row's verdict is the greatest of its cells'.
MATCH, OPEN, WRONG = 0, 1, 2

_DAY = 86_400_000_000
#: A hundred times the rounding of the few operations on doubles. Nearer a limit, they decide nothing.
_MARGIN = "1e-13"
_EXACT_DECIMAL = r"-?[0-9]{1,20}(?:\.[0-9]{1,12})?"


class CellVerdicts:
    """Nested selections that work out verdicts. DuckDB repeats work inside CASE, so each step is named."""

    def __init__(self) -> None:
        self._layers: list[dict[str, str]] = [{}, {}, {}, {}]

    def over(self, query: str) -> str:
        for layer in filter(None, self._layers):
            query = f"select *, {', '.join(f'{sql} as {name}' for name, sql in layer.items())} from ({query})"
        return query

    def add(self, field: ComparedField, baseline: Column, export: Column) -> str:
        """The name of the verdict for two columns of the query."""
        same = written_alike(baseline, export)
        if field.node.optional and export.presence:
            same += f" or coalesce({export.sql}, {export.presence}) is null"
        same = self._let(0, same)
        if field.nested:
            return self._let(3, f"case when {same} then {MATCH} else {OPEN} end")
        if field.kind in ("integer", "float"):
            agree = self._numbers(field, baseline, export, same)
            if field.may_have_currencies:  # Only Python knows which signs can mean the same.
                units = [self._let(1, operands.unit(column), same) for column in (baseline, export)]
                agree = f"if({units[0]} != {units[1]}, null, {agree})"
        elif field.kind in ("date", "timestamp"):
            agree = self._times(field, baseline, export, same)
        elif field.kind == "time":
            agree = "null::boolean"
        elif field.kind == "boolean":
            agree = f"{_truth(baseline, field)} = {_truth(export, field)}"
        else:
            agree = (
                f"{operands.folded(baseline.text)} = {operands.folded(export.text)}"
                if field.tolerance
                else "false"
            )
        for column in (baseline, export):
            if column.has_hidden_digits:
                is_long = f"strlen({column.text}) > 15 and {fits(column.text, LONG_FRACTION)}"
                agree = f"nullif({agree}, if({is_long}, false, null))"
        filled = f"trim(coalesce({baseline.text}, {export.text}), {literal(PADDING)}) != ''"
        return self._let(
            3,
            f"case when {same} then {MATCH} when {_cell(baseline)} is null or {_cell(export)} is null "
            f"then if({filled}, {WRONG}, {OPEN}) "
            f"else coalesce({WRONG} - {WRONG} * ({agree})::integer, {OPEN}) end",
        )

    def _let(self, layer: int, sql: str, unless: str | None = None) -> str:
        name = f"step{layer}_{len(self._layers[layer])}"
        self._layers[layer][name] = f"case when not {unless} then {sql} end" if unless else sql
        return name

    def _numbers(self, field: ComparedField, baseline: Column, export: Column, same: str) -> str:
        (record, record_text), (claim, claim_text) = (
            self._number(column, same) for column in (baseline, export)
        )
        # Two numbers of up to 15 digits never share a double, and a double stands for its shortest spelling.
        short = " and ".join(
            "true" if column.native == "DOUBLE" else f"strlen({text}) <= 15"
            for column, text in ((baseline, record_text), (export, claim_text))
        )
        equal = (
            f"when {record} = {claim} then case when {short} then true "
            f"when {record_text} = {claim_text} then true"
        )
        if field.kind == "integer" or not field.tolerance:
            return f"case when {record} != {claim} then false {equal} end end"
        limit, distance = _limit(field.tolerance, record), f"abs({claim} - {record})"
        margin = f"{_MARGIN} * (abs({claim}) + abs({record}) + {limit})"
        return (
            f"case when {distance} < {limit} - {margin} then true "
            f"when {distance} > {limit} + {margin} then false "
            f"{equal} end else {_on_the_limit(field.tolerance, record_text, claim_text)} end"
        )

    def _number(self, column: Column, same: str) -> tuple[str, str]:
        """A number as a double, and as text."""
        if column.native == "DOUBLE":
            usable = (
                f"{column.sql} = 0 or abs({column.sql}) between 1e-150 and 1e150"  # Neither NaN nor infinity.
            )
            return self._let(2, f"case when {usable} then {column.sql} end", same), column.text
        text = self._let(1, operands.digits(column), same)
        return self._let(2, f"cast({text} as double)"), text

    def _times(self, field: ComparedField, baseline: Column, export: Column, same: str) -> str:
        walls = [self._let(1, operands.wall_time(column), same) for column in (baseline, export)]
        instants = [
            self._let(2, operands.instant(column), f"({same} or {wall} is not null)")
            for column, wall in zip((baseline, export), walls, strict=True)
        ]
        by_day = field.tolerance is not None and field.kind == "date"
        limit = (
            min(int(field.tolerance.seconds.scaleb(6).to_integral("ROUND_FLOOR")), 2**62)
            if field.tolerance
            else 0
        )

        def agree(first: str, second: str) -> str:
            if by_day:  # Counted from long ago, since SQL divides towards zero.
                return f"({first} + {10**6 * _DAY}) // {_DAY} = ({second} + {10**6 * _DAY}) // {_DAY}"
            return f"abs({first} - {second}) <= {limit}"

        if field.timezone == "UTC":
            return agree(
                *(f"coalesce({wall}, {moment})" for wall, moment in zip(walls, instants, strict=True))
            )
        # Only Python has the rules of the zone.
        return agree(*walls) if by_day else f"if({walls[0]} = {walls[1]}, true, {agree(*instants)})"


def _cell(column: Column) -> str:
    return column.sql if column.native else column.text


def written_alike(baseline: Column, export: Column) -> str:
    """Whether two cells are written alike and read alike. It is never null."""
    if baseline.native and baseline.native == export.native and baseline.form.kind != "text":
        return f"{baseline.sql} is not distinct from {export.sql}"
    if baseline.form == export.form and (
        baseline.form.kind == "text" or not (baseline.native or export.native)
    ):
        return f"{baseline.text} is not distinct from {export.text}"
    return f"({_cell(baseline)} is null and {_cell(export)} is null)"


def _truth(column: Column, field: ComparedField) -> str:
    numeric = " when '1' then true when '0' then false" if field.tolerance and field.tolerance.type else ""
    return f"case lower({column.text}) when 'true' then true when 'false' then false{numeric} end"


def _limit(tolerance: Tolerance, record: str) -> str:
    amount = tolerance.relative if tolerance.absolute is None else tolerance.absolute
    if amount and not Decimal("1e-100") < amount < Decimal("1e100"):
        return "null::double"
    if tolerance.absolute is not None:
        return f"{float(amount):.17e}"
    return f"({float(amount):.17e} * greatest(abs({record}), {float(NEAR_ZERO):e}))"


def _on_the_limit(tolerance: Tolerance, record: str, claim: str) -> str:
    """Whole columns can be off by exactly the cent that is allowed, which is too many cells for Python."""
    if tolerance.absolute is None:
        return "null"
    numbers = (claim, record, f"'{tolerance.absolute:f}'")
    exact = [f"try_cast({number} as decimal(36, 12))" for number in numbers]
    fit = " and ".join(fits(number, _EXACT_DECIMAL) for number in numbers)
    return f"case when {fit} then abs({exact[0]} - {exact[1]}) <= {exact[2]} end"
